//! Whether a loop's iterations are safe to run even if the serial program would have stopped before it reached them.
//!
//! The language promises nothing about such iterations: the data behind a sentinel may be anything, and the loop's limit may lie
//! past an array's end. So each access must be proved to stay in its block, each inner loop must count, and no integer division
//! may trap.

use super::DependenceFacts;
use crate::algebra::Poly;
use crate::analysis::values::{Access, Promise, Trust};
use crate::ir::{BinaryOp, ExprKind, StmtId};

impl DependenceFacts<'_> {
    pub fn can_be_speculated(&self, id: StmtId) -> bool {
        let (program, values) = (self.program, &self.values);
        let Some(run) = values.run_of(id).filter(|run| run.unwalked_call.is_none()) else { return false };
        let bodies = self.called_from(&[id]).into_iter().filter_map(|callee| program.procs[callee].root());
        let may_not_end = |stmt: StmtId| values.run_of(stmt).is_some_and(|run| run.regular_index().is_none());
        let mut stmts = bodies.chain([id]).flat_map(|root| program.subtree(root));
        !stmts.any(|(stmt, _)| may_not_end(stmt) || self.may_trap(stmt))
            && values
                .accesses_in(run)
                .iter()
                .all(|access| access.is_scalar || self.stays_in_shape(access) || self.stays_in_block(access))
    }

    fn may_trap(&self, stmt: StmtId) -> bool {
        let mut may_trap = false;
        self.program.stmts[stmt].walk_exprs(&mut |expr| {
            if let ExprKind::Binary(BinaryOp::Divide | BinaryOp::Remainder, sides) = &expr.kind {
                may_trap |= expr.ty.is_integer() && self.program.constant_value(&sides[1]) <= Some(0);
            }
        });
        may_trap
    }

    /// Whether each subscript of a Fortran array provably stays in its dimension. That is linear, where the offset is not.
    fn stays_in_shape(&self, access: &Access) -> bool {
        let (symbols, has_shape) = (&self.values.symbols, |var| self.program.vars[var].bounds.is_some());
        let Some(subscripts) = self.subscripts(access).filter(|_| access.name.is_some_and(has_shape)) else {
            return false;
        };
        let [rest, bytes] = subscripts.rest();
        // Old code declares a dummy of any constant size.
        let is_computed = || symbols.fold(bytes, Trust::ThisBuild).as_const().is_none();
        let is_all = self.extent(access.root).map_or_else(is_computed, |extent| symbols.are_equal(&extent, bytes));
        let margins: Vec<Poly> = access.bounds.iter().flat_map(Promise::margins).collect();
        let known = self.values.facts(access.scope, Trust::ThisBuild, &margins);
        rest.is_zero()
            && is_all
            && access.size.as_ref() == Some(subscripts.element())
            && margins.iter().all(|margin| known.proves_non_negative_by_parts(&symbols.fold(margin, Trust::ThisBuild)))
    }

    fn stays_in_block(&self, access: &Access) -> bool {
        // The member of a record that all iterations share is as safe in one as in another.
        if access.offset.as_const().is_some() && self.values.symbols.block(access.root).is_some() {
            return true;
        }
        let Some((extent, size)) = self.extent(access.root).zip(access.size.as_ref()) else { return false };
        let margins = [access.offset.clone(), extent - &access.offset - size];
        let known = self.values.facts(access.scope, Trust::ThisBuild, &margins);
        margins
            .iter()
            .all(|margin| known.proves_non_negative_by_parts(&self.values.symbols.fold(margin, Trust::ThisBuild)))
    }
}
