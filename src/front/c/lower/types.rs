//! C's types, with the members of records, and their sizes.

use std::rc::Rc;
use std::sync::Arc;

use bstr::ByteSlice;

use super::declarators::Declared;
use super::{Lowered, Lowerer, unreadable};

use crate::front::tree::Node;
use crate::ir::{self, BinaryOp, Constant, DataType, Expr, ExprKind, RecordId, Type};

#[derive(Clone, Debug, PartialEq)]
pub enum CType {
    Void,
    Arithmetic(Type),
    Pointer(Rc<CType>),
    Array(Rc<CType>, Option<Expr>),
    /// An index into the unit's records.
    Record(usize),
    /// A function, by its result.
    Function(Rc<CType>),
}

impl CType {
    pub const INT: Self = Self::Arithmetic(Type::INT);

    pub fn pointer(target: Self) -> Self {
        Self::Pointer(Rc::new(target))
    }

    pub fn function(result: Self) -> Self {
        Self::Function(Rc::new(result))
    }

    pub fn ir(&self) -> Type {
        match self {
            Self::Arithmetic(ty) => *ty,
            Self::Pointer(_) | Self::Function(_) => Type::Pointer,
            Self::Array(..) | Self::Record(_) => Type::Aggregate,
            Self::Void => Type::INT,
        }
    }

    /// What an array or a pointer holds.
    pub fn element(&self) -> Option<&Self> {
        if let Self::Pointer(element) | Self::Array(element, _) = self { Some(element) } else { None }
    }

    /// The type of a number or of an array's numbers, and the array's dimensions.
    pub fn numbers(&self) -> Option<(Type, usize)> {
        match self {
            Self::Arithmetic(ty) => Some((*ty, 0)),
            Self::Array(element, _) => element.numbers().map(|(ty, rank)| (ty, rank + 1)),
            _ => None,
        }
    }

    /// The type as a parameter or a value has it.
    pub fn decayed(self) -> Self {
        match self {
            Self::Array(element, _) => Self::Pointer(element),
            Self::Function(_) => Self::pointer(self),
            _ => self,
        }
    }
}

/// Qualifiers anywhere in a declaration.
#[derive(Clone, Copy, Debug, Default)]
pub struct Qualifiers {
    pub constant: bool,
    pub volatile: bool,
    pub register: bool,
    pub is_enum: bool,
}

#[derive(Debug, Default)]
pub struct Record<'a> {
    id: RecordId,
    pub members: Vec<Member<'a>>,
    /// Whether some of those belong to a record without a name inside it.
    pub has_anonymous_members: bool,
    /// `None` until the members are known.
    size: Option<Expr>,
    /// Whether the compiler may lay it out differently, so that only its members' order is known.
    is_approximate: bool,
    alignment: i64,
}

#[derive(Clone, Debug)]
pub struct Member<'a> {
    pub name: &'a [u8],
    pub ty: CType,
    pub offset: i64,
    /// How much further on it lies in another build, whose arrays above it are longer.
    pub shift: Option<Expr>,
    /// Whether it shares storage with other members, in a union or as a bit-field.
    pub overlaps: bool,
    pub is_bit_field: bool,
    pub volatile: bool,
}

fn sum(first: Option<Expr>, second: Expr) -> Expr {
    match first {
        Some(first) => Expr::binary(BinaryOp::Add, first, second, Type::LONG),
        None => second,
    }
}

impl<'a> Lowerer<'a> {
    /// A record or an enumeration that stands alone.
    pub(super) fn declare_tag(&mut self, node: Node<'a>) -> Lowered<()> {
        if node.kind() == "enum_specifier" {
            self.enumeration(node).map(drop)
        } else {
            self.tagged_type(node).map(drop)
        }
    }

    pub(super) fn tagged_type(&mut self, node: Node<'a>) -> Lowered<CType> {
        if node.kind() == "enum_specifier" {
            let unknown = || unreadable(node, "an enumeration whose values are unknown");
            return self.enumeration(node)?.map_or_else(unknown, |ty| Ok(CType::Arithmetic(ty)));
        }
        let (tag, body) = (node.field("name").map(|name| self.text(name.start())), node.field("body"));
        let searched = if body.is_some() { 1 } else { self.scopes.len() };
        let known =
            tag.and_then(|tag| self.scopes.iter().rev().take(searched).find_map(|scope| scope.tags.get(tag).copied()));
        let index = known.unwrap_or(self.records.len());
        if known.is_none() {
            self.records
                .push(Record { id: self.linker.program.records.push(ir::Record::default()), ..Record::default() });
            self.scope().tags.extend(tag.map(|tag| (tag, index)));
        }
        if let Some(body) = body {
            let record = Record { id: self.records[index].id, ..self.record(body, node.kind() == "union_specifier")? };
            self.linker.program.records[record.id] = self.described(&record);
            self.records[index] = record;
        }
        Ok(CType::Record(index))
    }

    fn record(&mut self, body: Node<'a>, is_union: bool) -> Lowered<Record<'a>> {
        let (mut members, mut size, mut alignment) = (Vec::new(), 0_i64, 1);
        // Each array that grows with a constant, by its element's size and its growth.
        let (mut least_step, mut shift) = (i64::MAX, None::<Expr>);
        for field in body.children() {
            let specifiers = self.specifiers(field)?;
            let is_bit_field = field.children().any(|child| child.kind() == "bitfield_clause");
            let declarators: Vec<_> = field.fields("declarator").map(Some).collect();
            for declarator in if declarators.is_empty() { vec![None] } else { declarators } {
                let Declared { name, ty, qualifiers, .. } = self.declarator(declarator, &specifiers)?;
                let (bytes, boundary) = (self.constant_size(&ty).unwrap_or(0), self.alignment(&ty));
                let offset = if is_union { 0 } else { size.saturating_add(boundary - 1) / boundary * boundary };
                (size, alignment) = (size.max(offset.saturating_add(bytes)), alignment.max(boundary));
                let (own_shift, growth) = (shift.clone(), self.growth(&ty).filter(|_| !is_union));
                if let Some((step, growth)) = growth {
                    least_step = least_step.min(step);
                    shift = Some(sum(shift, growth));
                }
                let (overlaps, volatile) = (is_union || is_bit_field, qualifiers.volatile);
                match (name, &ty) {
                    (Some(name), _) => members.push(Member {
                        name: self.text(name),
                        ty,
                        offset,
                        shift: own_shift,
                        overlaps,
                        is_bit_field,
                        volatile,
                    }),
                    (None, CType::Record(inner)) => members.extend(self.records[*inner].members.iter().map(|member| {
                        Member {
                            offset: offset.saturating_add(member.offset),
                            shift: own_shift
                                .clone()
                                .map_or(member.shift.clone(), |own| Some(sum(member.shift.clone(), own))),
                            overlaps: overlaps || member.overlaps,
                            ..member.clone()
                        }
                    })),
                    (None, _) => {}
                }
            }
        }
        let has_anonymous_members = body.children().any(|field| field.field("declarator").is_none());
        let size = size.saturating_add(alignment - 1) / alignment * alignment;
        let is_configurable = |member: &Member| {
            self.size_of(&member.ty).is_some_and(|size| size.any(|part| matches!(part.kind, ExprKind::Constant(_))))
        };
        let is_approximate = self.unit.controls_layout
            || members.iter().any(|member| member.is_bit_field || self.is_approximate(&member.ty));
        // Where padding may change too, the members keep their order and no directive can name the size.
        let has_steady_padding = !is_union && least_step >= alignment;
        let size = match shift {
            _ if is_approximate || !has_steady_padding && members.iter().any(is_configurable) => {
                let constant =
                    self.linker.program.constant(Constant { is_layout: true, ..Constant::new("sizeof", size) });
                Expr::new(ExprKind::Constant(constant), Type::LONG)
            }
            Some(shift) => sum(Some(Expr::int(size)), shift),
            None => Expr::int(size),
        };
        Ok(Record {
            id: RecordId::default(),
            members,
            has_anonymous_members,
            size: Some(size),
            is_approximate,
            alignment,
        })
    }

    fn described(&self, record: &Record) -> ir::Record {
        let (own, others): (Vec<_>, Vec<_>) =
            record.members.iter().partition(|member| !member.overlaps && !member.volatile);
        let describe = |member: &Member| ir::Member {
            name: member.name.to_str_lossy().into_owned(),
            ty: self.data_type(&member.ty),
            offset: member.offset,
            shift: member.shift.clone(),
        };
        ir::Record {
            members: own.into_iter().map(describe).collect(),
            unlisted: others.iter().map(|member| self.data_type(&member.ty)).collect(),
            size: record.size.clone(),
            has_private_members: false,
        }
    }

    pub(super) fn data_type(&self, ty: &CType) -> DataType {
        match ty {
            CType::Void => DataType::Unknown,
            CType::Function(_) => DataType::Function,
            CType::Arithmetic(number) => DataType::Number(*number),
            CType::Pointer(target) => DataType::Pointer(Arc::new(self.data_type(target))),
            CType::Array(element, count) => DataType::Array(Arc::new(self.data_type(element)), count.clone()),
            CType::Record(index) => DataType::Record(self.records[*index].id),
        }
    }

    pub(super) fn record_id(&self, ty: &CType) -> Option<RecordId> {
        if let CType::Record(index) = ty { Some(self.records[*index].id) } else { None }
    }

    /// If a type's size follows a constant: the bytes by which it can change, and how much larger it is than in this build.
    fn growth(&self, ty: &CType) -> Option<(i64, Expr)> {
        let size = self.size_of(ty).filter(|size| size.any(|part| matches!(part.kind, ExprKind::Constant(_))))?;
        let growth = Expr::binary(BinaryOp::Subtract, size, Expr::int(self.constant_size(ty)?), Type::LONG);
        Some((self.alignment(ty), growth))
    }

    pub(super) fn is_approximate(&self, ty: &CType) -> bool {
        match ty {
            CType::Array(element, _) => self.is_approximate(element),
            CType::Record(index) => self.records[*index].is_approximate,
            _ => false,
        }
    }

    pub(super) fn size_of(&self, ty: &CType) -> Option<Expr> {
        match ty {
            CType::Void | CType::Function(_) => None,
            CType::Record(index) => self.records[*index].size.clone(),
            CType::Array(element, extent) => {
                Some(Expr::binary(BinaryOp::Multiply, extent.clone()?, self.size_of(element)?, Type::LONG))
            }
            _ => ty.ir().size().map(Expr::int),
        }
    }

    pub(super) fn row_element_size(&self, table: &CType) -> Option<i64> {
        let CType::Pointer(element) = table.element()? else { return None };
        self.constant_size(element)
    }

    pub(super) fn constant_size(&self, ty: &CType) -> Option<i64> {
        self.linker.program.constant_value(&self.size_of(ty)?)
    }

    pub(super) fn alignment(&self, ty: &CType) -> i64 {
        match ty {
            CType::Array(element, _) => self.alignment(element),
            CType::Record(index) => self.records[*index].alignment.max(1),
            CType::Arithmetic(Type::Complex { bytes }) => i64::from(bytes / 2),
            _ => ty.ir().size().unwrap_or(1),
        }
    }
}
