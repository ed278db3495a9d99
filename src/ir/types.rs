//! The types of storage as the source declares them, with the members of records.
//!
//! [`Type`] is what one load or store moves. A [`DataType`] also says what a pointer points to and what a record holds,
//! which lets an analysis copy a record member by member, and turn a byte offset back into members and subscripts.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::{Expr, ExprKind, Program, RecordId, Type};

/// A copy of a record follows no more members than this.
const MAX_LEAVES: usize = 64;
/// Nor the elements of a longer array.
const MAX_ELEMENTS: i64 = 8;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum DataType {
    /// `void`, or a type that the front end does not describe.
    #[default]
    Unknown,
    Function,
    Number(Type),
    Pointer(Arc<DataType>),
    /// With its number of elements, if that is stated.
    Array(Arc<DataType>, Option<Expr>),
    Record(RecordId),
}

#[derive(Debug, Default)]
pub struct Record {
    /// In order of offset, without those that share storage.
    pub members: Vec<Member>,
    /// The types of the others.
    pub unlisted: Vec<DataType>,
    /// `None` unless the layout is known.
    pub size: Option<Expr>,
    /// Whether only its own module may name some member.
    pub has_private_members: bool,
}

#[derive(Debug)]
pub struct Member {
    pub name: String,
    pub ty: DataType,
    pub offset: i64,
    /// How much further on it lies in a build whose arrays above it are longer.
    pub shift: Option<Expr>,
}

/// An integer or a pointer in a record.
#[derive(Clone, Debug, PartialEq)]
pub struct Leaf<'a> {
    pub offset: i64,
    pub shifts: Vec<&'a Expr>,
    /// As in [`super::Place`].
    pub field: Option<u32>,
    pub ty: Type,
}

impl DataType {
    /// What an array or a pointer holds.
    pub fn element(&self) -> Option<&Self> {
        match self {
            Self::Pointer(element) | Self::Array(element, _) => Some(element),
            _ => None,
        }
    }

    pub fn record(&self) -> Option<RecordId> {
        if let Self::Record(record) = self { Some(*record) } else { None }
    }

    /// The type of a load of it.
    pub fn scalar(&self) -> Option<Type> {
        match self {
            Self::Number(ty) => Some(*ty),
            Self::Pointer(_) => Some(Type::Pointer),
            _ => None,
        }
    }
}

impl Program {
    /// Whether pointers, arrays and members lead from a type to a function.
    pub fn leads_to_function(&self, ty: &DataType) -> bool {
        let (mut pending, mut seen) = (vec![ty], FxHashSet::default());
        while let Some(next) = pending.pop() {
            match next {
                DataType::Function => return true,
                DataType::Record(id) if seen.insert(*id) => {
                    let record = &self.records[*id];
                    pending.extend(record.members.iter().map(|member| &member.ty).chain(&record.unlisted));
                }
                _ => pending.extend(next.element()),
            }
        }
        false
    }

    /// The fields of all pointers in a record, at any depth. `None` if it has members that are not described.
    pub fn pointer_fields(&self, record: RecordId) -> Option<Vec<u32>> {
        let (mut pending, mut seen, mut fields) = (vec![record], FxHashSet::default(), Vec::new());
        while let Some(record) = pending.pop().map(|id| &self.records[id]) {
            if !record.unlisted.is_empty() || record.size.is_none() {
                return None;
            }
            for member in &record.members {
                let mut ty = &member.ty;
                while let DataType::Array(element, _) = ty {
                    ty = element;
                }
                match ty {
                    DataType::Pointer(_) => fields.push(u32::try_from(member.offset).ok()?),
                    DataType::Record(inner) => pending.extend(seen.insert(*inner).then_some(*inner)),
                    DataType::Number(_) => {}
                    _ => return None,
                }
            }
        }
        fields.sort();
        fields.dedup();
        Some(fields)
    }

    /// The type of the record that a C pointer points to, where its variable or its path declares that.
    pub fn record_behind(&self, pointer: &Expr) -> Option<RecordId> {
        match &pointer.kind {
            ExprKind::Address(place) => place.record,
            ExprKind::Load(place) => self.vars[place.as_scalar().or(place.path)?].c_type().element()?.record(),
            _ => None,
        }
    }

    /// The integers and pointers of a record, also those in its records and in its short arrays.
    pub fn leaves(&self, record: RecordId) -> Vec<Leaf<'_>> {
        let mut leaves = Vec::new();
        self.add_leaves(record, 0, &[], &mut leaves);
        leaves.truncate(MAX_LEAVES);
        leaves
    }

    fn add_leaves<'a>(&'a self, record: RecordId, start: i64, shifts: &[&'a Expr], leaves: &mut Vec<Leaf<'a>>) {
        for member in &self.records[record].members {
            if leaves.len() >= MAX_LEAVES {
                return;
            }
            let offset = start.saturating_add(member.offset);
            let shifts: Vec<&Expr> = shifts.iter().copied().chain(&member.shift).collect();
            let (element, count) = match &member.ty {
                DataType::Record(inner) => {
                    self.add_leaves(*inner, offset, &shifts, leaves);
                    continue;
                }
                DataType::Array(element, Some(Expr { kind: ExprKind::Int(count @ ..=MAX_ELEMENTS), .. })) => {
                    (&**element, *count)
                }
                other => (other, 1),
            };
            let Some(ty) = element.scalar().filter(|ty| ty.is_tracked()) else { continue };
            let (field, size) = (u32::try_from(member.offset).ok(), ty.size().unwrap_or(0));
            leaves.extend((0..count).map(|at| Leaf {
                offset: offset.saturating_add(at * size),
                shifts: shifts.clone(),
                field,
                ty,
            }));
        }
    }
}
