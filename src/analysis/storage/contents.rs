//! What a variable, an expression or a path such as `grid->cells` holds at a point of the finished walk.

use rustc_hash::FxHashSet;

use super::StorageFacts;
use crate::algebra::Poly;
use crate::analysis::pointers::{Cell, Effects, Location, PointsTo};
use crate::analysis::values::{Operation, ScopeKind, State};
use crate::ir::{Base, BinaryOp, Expr, ExprKind, Leaf, Place, Program, StmtId, Type, UnaryOp, VarId};

impl StorageFacts<'_> {
    /// A scalar variable's value, or an aggregate's address.
    pub fn pointer_value(&self, var: VarId, state: &State) -> Option<Poly> {
        let (object, ty) = (self.program.vars[var].object, self.program.vars[var].ty);
        match ty {
            _ if self.program.vars[var].path.is_some() => self.path_value(var, state),
            Type::Aggregate => {
                self.values.addresses.get(&object).map(|&address| Poly::from(address) + self.program.vars[var].offset)
            }
            _ if self.program.is_register(var) => state.register(var).cloned(),
            _ => self.values.stored_value(&self.points_to, object, ty, state),
        }
    }

    /// The value that the walk would have given an expression.
    pub fn value_at(&self, expr: &Expr, state: &State) -> Option<Poly> {
        match &expr.kind {
            ExprKind::Constant(constant) => self.values.constants.get(constant).cloned(),
            ExprKind::Convert(inner) => self.value_at(inner, state),
            ExprKind::Load(place) => {
                place.as_scalar().map_or_else(|| self.content_at(place, state), |var| self.pointer_value(var, state))
            }
            ExprKind::Address(place) => self.address_at(place, state),
            ExprKind::Unary(UnaryOp::Negate, inner) => Some(-&self.value_at(inner, state)?),
            ExprKind::Binary(op, sides) => {
                let (a, b) = (self.value_at(&sides[0], state)?, self.value_at(&sides[1], state)?);
                match op {
                    BinaryOp::Add => Some(a + b),
                    BinaryOp::Subtract => Some(a - b),
                    BinaryOp::Multiply => Some(a * b),
                    _ => self.values.symbols.find_derived(Operation::Binary(*op), a, b),
                }
            }
            _ => self.program.constant_value(expr).map(Poly::from),
        }
    }

    pub fn address_at(&self, place: &Place, state: &State) -> Option<Poly> {
        let base = match &place.base {
            Base::Var(var) => (*self.values.addresses.get(&self.program.vars[*var].object)?).into(),
            Base::Pointer(pointer) => self.value_at(pointer, state)?,
        };
        place.subscripts.iter().try_fold(base + place.offset, |address, subscript| {
            Some(address + self.value_at(&subscript.index, state)? * self.value_at(&subscript.stride, state)?)
        })
    }

    /// From the start of its record, in any build.
    pub fn offset_of_leaf(&self, leaf: &Leaf, state: &State) -> Option<Poly> {
        leaf.shifts.iter().try_fold(Poly::from(leaf.offset), |sum, shift| Some(sum + self.value_at(shift, state)?))
    }

    /// What a record's leaf at an address holds, if the walk gave that a value.
    pub fn leaf_at(&self, address: &Poly, leaf: &Leaf, state: &State) -> Option<Poly> {
        let locations = self.values.symbols[self.values.symbols.root(address)?].targets.clone();
        Some(self.values.content_in(&self.points_to, address.clone(), (locations, leaf.field), leaf.ty, state)?.0)
    }

    /// What a place in memory holds, if the walk gave that a value.
    fn content_at(&self, place: &Place, state: &State) -> Option<Poly> {
        Some(self.values.content_of(&self.points_to, self.address_at(place, state)?, place, state)?.0)
    }

    /// A path's value, where the host surely has it and can read it.
    pub fn path_value(&self, var: VarId, state: &State) -> Option<Poly> {
        let place = &self.program.vars[var].path.as_ref()?.place;
        let is_shared = |location| {
            self.written_in_loops.contains(&(location, None))
                || self.written_in_loops.contains(&(location, place.field))
                || place.field.is_none() && self.written_in_loops.iter().any(|cell| cell.0 == location)
                || self.points_to.has_escaped(location)
                    && self.written_in_loops.iter().any(|cell| cell.0 == Location::Outside)
        };
        if place.ty.is_integer() && self.points_to.locations(place).iter().any(is_shared) {
            return None;
        }
        self.current_path_value(var, state)
    }

    /// The same where the host's copy is known to be current.
    pub fn current_path_value(&self, var: VarId, state: &State) -> Option<Poly> {
        let (values, place) = (&self.values, &self.program.vars[var].path.as_ref()?.place);
        if !place.ty.is_tracked() {
            return None;
        }
        let address = self.address_at(place, state)?;
        let (value, was_stored) = values.content_of(&self.points_to, address.clone(), place, state)?;
        let (root, offset) = values.symbols.split(&address)?;
        let is_fixed = offset.symbols().all(|sym| values.symbols[sym].known.is_some());
        // Only loops may lie between the point and a read, since a test could be what makes the read safe.
        let is_read_anyway = || {
            let mut reads = values.path_reads.get(&var).into_iter().flatten().filter(|(read, _)| *read == value);
            reads.any(|(_, scope)| {
                let mut between =
                    values.scopes.chain(*scope).take_while(|(id, _)| !values.scopes.dominates(*id, state.scope));
                between.all(|(_, scope)| matches!(scope.kind, ScopeKind::Loop(_)))
            })
        };
        let is_record = is_fixed
            && place.named_var().is_some_and(|var| self.program.vars[var].bounds.is_some())
            && matches!(&place.base, Base::Pointer(pointer) if pointer.as_scalar().is_some());
        (was_stored || is_record || is_fixed && self.extent(root).is_some() || is_read_anyway()).then_some(value)
    }
}

/// The places that a loop which could be a kernel writes, so that the host's copy may be stale.
pub(super) fn written_in_loops(program: &Program, effects: &Effects, points_to: &PointsTo) -> FxHashSet<Cell> {
    let (mut cells, mut covered) = (FxHashSet::default(), StmtId::default());
    for (id, _) in program.loops().filter(|(_, found)| found.counter.is_some() && !found.is_implicit) {
        if id < covered {
            continue;
        }
        let summary = effects.within(program, points_to, id);
        if summary.side_effect.is_none() {
            cells.extend(summary.writes.iter());
            covered = program.stmts[id].end;
        }
    }
    cells
}
