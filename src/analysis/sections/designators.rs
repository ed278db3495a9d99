//! Text for a pointer that no variable holds: a name in scope, and the members and subscripts that lead from it.
//!
//! The walk knows such a pointer by the address that it was read from, which is a root and a byte offset. The root has a name, or
//! a designator in turn, and the declared type of that turns the offset back into members and subscripts. A subscript that
//! changes after the point in question becomes a loop over all of its values. Only C has designators.

use super::SectionFacts;
use super::naming::NamesInScope;
use super::section::{Extent, Part, Section, Step};
use crate::algebra::{Poly, Sym};
use crate::analysis::values::{Origin, ScopeId, ScopeKind, Trust};
use crate::ir::{DataType, Member, Type, VarId};

/// How many pointers a designator may follow.
const MAX_DEPTH: usize = 6;

#[derive(Clone, Debug)]
pub struct Designator {
    pub var: VarId,
    pub steps: Vec<Step>,
    ty: DataType,
    /// From the root to where it points, in bytes.
    offset: Poly,
    /// How many pointers it stands for.
    pub count: Poly,
    /// The storage that holds the pointers on the way.
    pub holders: Vec<Sym>,
    /// Whether it is a table's first row, which stands for all the rows of its block.
    pub is_first_row: bool,
}

/// What a subscript that changes stands for.
#[derive(Clone, Copy, PartialEq)]
pub enum Slots {
    /// All that its array has, whatever they hold.
    All,
    /// None that is unset: enough of a table's to reach all its rows, or those that the loops up to a scope run over.
    Rows(Option<ScopeId>),
}

impl Designator {
    pub fn section(&self, extent: Extent, bytes: Poly) -> Section {
        Section { var: self.var, part: Part::Behind(self.steps.clone(), extent), bytes, given: Vec::new() }
    }
}

impl SectionFacts<'_> {
    pub fn named_pointer(&self, var: VarId, offset: Poly) -> Designator {
        let ty = self.program.vars[var].c_type().clone();
        Designator { var, steps: Vec::new(), ty, offset, count: 1.into(), holders: Vec::new(), is_first_row: false }
    }

    /// A pointer into a root's block.
    pub fn designate(&self, root: Sym, at: &NamesInScope, slots: Slots) -> Option<Designator> {
        self.designate_within(root, at, slots, MAX_DEPTH).or_else(|| self.member_holding(root, at))
    }

    /// A member of a record in scope that points into a root's block, although the root was not read from there.
    fn member_holding(&self, root: Sym, at: &NamesInScope) -> Option<Designator> {
        let (program, symbols) = (self.program, &self.values.symbols);
        let search = |var: VarId| {
            let ty = program.vars[var].c_type();
            let record = ty.record().or_else(|| ty.element()?.record()).filter(|_| at.can_name(var))?;
            let address = self.pointer_value(var, at.state)?;
            let (holder, start) = symbols.split(&address)?;
            // A pointer may outlive a callee's record.
            let frame = symbols.object(holder).and_then(|object| program.objects[object].frame);
            if frame.is_some_and(|frame| frame != at.proc) && symbols[holder].born > self.values.entered[at.proc] {
                return None;
            }
            let mut leaves = program.leaves(record).into_iter().filter(|leaf| leaf.ty == Type::Pointer);
            leaves.find_map(|leaf| {
                let within = self.offset_of_leaf(&leaf, at.state)?;
                let (pointee, offset) = symbols.split(&self.leaf_at(&(&address + &within), &leaf, at.state)?)?;
                let named = Some(self.named_pointer(var, start.clone())).filter(|_| pointee == root)?;
                Some(Designator { offset, ..self.slot_in(named, holder, &(&start + within), at, Slots::All)? })
            })
        };
        at.variables().find_map(search)
    }

    fn designate_within(&self, root: Sym, at: &NamesInScope, slots: Slots, depth: usize) -> Option<Designator> {
        let symbols = &self.values.symbols;
        let is_c = |var: VarId| self.program.vars[var].c_type() != &DataType::Unknown;
        if let Some((var, offset)) = at.names_of(root).into_iter().find(|name| is_c(name.0)) {
            return Some(self.named_pointer(var, offset));
        }
        let (Origin::Loaded(address), 1..) = (&symbols[root].origin, depth) else { return None };
        let (holder, offset) = symbols.split(address)?;
        let above = self.designate_within(holder, at, slots, depth - 1)?;
        let Slots::Rows(scope) = slots else { return self.slot_in(above, holder, &offset, at, slots) };
        // Behind a first row, a subscript names another slot than the program's. That only does if all lead into one block.
        let needs_all = above.is_first_row && self.slot_of(root).is_none_or(|slot| slot.stride.is_none());
        if needs_all || self.is_cut_into_rows(root) || at.formula(&(&offset - &above.offset)).is_none() {
            let rows = self.rows_of(above.clone(), holder, root, at);
            if rows.is_some() || scope.is_none() || needs_all {
                return rows;
            }
        }
        self.slot_in(above, holder, &offset, at, slots)
    }

    /// The pointers of a table that lead to all its rows.
    fn rows_of(&self, table: Designator, holder: Sym, row: Sym, at: &NamesInScope) -> Option<Designator> {
        let mut rows = self.first_row(table, holder, at)?;
        if self.is_cut_into_rows(row) {
            return Some(Designator { is_first_row: true, ..rows });
        }
        let fill = self.fill_of(holder).filter(|fill| fill.reaches_end)?;
        let count = self.in_units(&(self.block_size(holder)? - &fill.first), &Type::Pointer.size()?.into())?;
        let Some(Step::Index(first)) = rows.steps.pop() else { return None };
        rows.steps.push(Step::Each(first, at.formula(&count)?));
        Some(Designator { count: rows.count * count, ..rows })
    }

    /// The first pointer that is set in the table at `holder`.
    pub fn first_row(&self, mut table: Designator, holder: Sym, at: &NamesInScope) -> Option<Designator> {
        let from_name = &self.fill_of(holder)?.first - self.offset_in_block(holder)? - &table.offset;
        table.steps.push(Step::Index(at.formula(&self.in_units(&from_name, &Type::Pointer.size()?.into())?)?));
        table.ty = table.ty.element().filter(|ty| matches!(ty, DataType::Pointer(_)))?.clone();
        table.holders.push(holder);
        Some(Designator { offset: 0.into(), is_first_row: false, ..table })
    }

    /// The pointer at an offset from the root that a designator points into.
    pub fn slot_in(
        &self,
        mut found: Designator,
        holder: Sym,
        offset: &Poly,
        at: &NamesInScope,
        slots: Slots,
    ) -> Option<Designator> {
        let mut rest = self.values.symbols.fold(&(offset - &found.offset), Trust::AnyBuild);
        let mut ty = std::mem::take(&mut found.ty);
        let mut is_behind_pointer = false;
        if let DataType::Pointer(element) = &ty {
            let size = self.size_of(element, at)?;
            let index;
            (index, rest) = split_index(&rest, &size)?;
            is_behind_pointer = index.is_zero() && element.record().is_some();
            if !is_behind_pointer {
                let bytes = if found.offset.is_zero() { self.extent(holder) } else { None };
                let count = bytes.and_then(|bytes| self.in_units(&bytes, &size));
                self.add_index(&mut found, &index, count, at, slots)?;
            }
            ty = DataType::clone(element);
        }
        loop {
            ty = match &ty {
                DataType::Pointer(_) if rest.is_zero() => break,
                DataType::Array(element, count) => {
                    let index;
                    (index, rest) = split_index(&rest, &self.size_of(element, at)?)?;
                    self.add_index(
                        &mut found,
                        &index,
                        count.as_ref().and_then(|count| self.size_value(count, at)),
                        at,
                        slots,
                    )?;
                    DataType::clone(element)
                }
                DataType::Record(record) => {
                    let inside = |member: &Member| {
                        let shift = member.shift.as_ref().map_or(Some(0.into()), |shift| self.size_value(shift, at))?;
                        let within = &rest - shift - member.offset;
                        let fixed =
                            within.filter(|term| term.iter().all(|&sym| self.values.symbols[sym].known.is_some()));
                        (self.values.symbols.fold(&fixed, Trust::ThisBuild).as_const()? >= 0).then_some(within)
                    };
                    let mut members = self.program.records[*record].members.iter().rev();
                    let (member, within) = members.find_map(|member| Some((member, inside(member)?)))?;
                    let step = if std::mem::take(&mut is_behind_pointer) { Step::Arrow } else { Step::Member };
                    found.steps.push(step(member.name.clone()));
                    rest = within;
                    member.ty.clone()
                }
                _ => return None,
            };
        }
        found.holders.push(holder);
        Some(Designator { ty, offset: 0.into(), is_first_row: false, ..found })
    }

    fn add_index(
        &self,
        found: &mut Designator,
        index: &Poly,
        count: Option<Poly>,
        at: &NamesInScope,
        slots: Slots,
    ) -> Option<()> {
        if let Some(formula) = at.formula(index) {
            found.steps.push(Step::Index(formula));
            return Some(());
        }
        let (first, count) = match slots {
            Slots::All => (0.into(), count?),
            Slots::Rows(scope) => self.range_read(index, scope?, at)?,
        };
        found.steps.push(Step::Each(at.formula(&first)?, at.formula(&count)?));
        found.count = &found.count * count;
        Some(())
    }

    /// The first value of a subscript and how many it has, if only whole loops lie between a point and the scope that uses it.
    fn range_read(&self, subscript: &Poly, inner: ScopeId, at: &NamesInScope) -> Option<(Poly, Poly)> {
        let (values, mut found) = (&self.values, None);
        for (_, scope) in values.scopes.chain(inner).take_while(|(id, _)| !values.scopes.dominates(*id, at.state.scope))
        {
            let ScopeKind::Loop(run) = scope.kind else { return None };
            let run = &values.runs[run];
            let index = run.index.as_ref()?;
            if run.irregularity.is_some() || self.program.early_exit(run.stmt).is_some() {
                return None;
            }
            if subscript.coefficient_of(index.sym)?.as_const() == Some(1) && index.stride.as_const() == Some(1) {
                found = Some((subscript - Poly::from(index.sym) + index.bounds()[0], index.width() + 1));
            }
        }
        found
    }

    fn size_of(&self, ty: &DataType, at: &NamesInScope) -> Option<Poly> {
        match ty {
            DataType::Array(element, count) => Some(self.size_value(count.as_ref()?, at)? * self.size_of(element, at)?),
            DataType::Record(record) => self.size_value(self.program.records[*record].size.as_ref()?, at),
            _ => ty.scalar()?.size().map(Poly::from),
        }
    }

    /// A block by its bytes, through a pointer to its start that has no elements, as `void *` has none.
    pub fn bytes_of_block(&self, block: Sym, at: &NamesInScope) -> Option<Section> {
        let (pointer, bytes) = (self.designate(block, at, Slots::All)?, self.extent(block)?);
        if pointer.offset.is_zero() { Some(pointer.section(Extent::Bytes(at.formula(&bytes)?), bytes)) } else { None }
    }

    /// An element of a designator that lies in its block, counted in bytes.
    pub fn inside_of(&self, designator: &Designator, root: Sym) -> Option<i64> {
        let bytes = Poly::from(self.bytes_to_inside(root)?) - &designator.offset;
        self.values.symbols.fold(&bytes, Trust::AnyBuild).as_const()
    }
}

/// An offset as whole elements, and what is left within one.
fn split_index(offset: &Poly, size: &Poly) -> Option<(Poly, Poly)> {
    let (mut index, mut rest) = offset.divide(size);
    if let Some(size) = size.as_const().filter(|&size| size > 0) {
        let whole = rest.filter(|term| term.is_empty()).as_const()?.div_euclid(size);
        (index, rest) = (index + whole, rest - whole * size);
    }
    (!index.is_lost()).then_some((index, rest))
}
