//! The languages and types that a toolchain cannot compile for its device.

use crate::analysis::device::Needs;
use crate::analysis::{Code, Reason};
use crate::ir::{Stmt, StmtId};
use crate::plan::context::Context;

impl Context<'_> {
    pub fn check_language(self, kernel: StmtId, needs: &Needs) -> Result<(), Reason> {
        let (program, can) = (self.facts.program, self.capabilities);
        let refusal = |stmt: StmtId, message| Err(Reason::new(Code::Dialect, program.stmts[stmt].span, message));
        let mut is_c = can.offloads_fortran;
        program.subtree(kernel).for_each(|(_, stmt)| stmt.for_each_var(&mut |var| is_c |= program.vars[var].is_c));
        if !is_c {
            return refusal(kernel, "this machine's compiler offloads only C");
        }
        let called = needs.routines.iter().flat_map(|&(callee, _)| program.statements_of(callee));
        for (id, stmt) in program.subtree(kernel).chain(called).filter(|_| !can.folds_wide_literals) {
            let mut is_wide = false;
            stmt.walk_exprs(&mut |expr| is_wide |= expr.ty.is_extended());
            if is_wide {
                return refusal(
                    id,
                    "this compiler's device has no `long double`, even as a literal; leave its `L` off",
                );
            }
        }
        if can.has_variable_length_arrays {
            return Ok(());
        }
        let lengths = &program.units[program.procs[program.stmts[kernel].proc].unit].variable_lengths;
        let spells_one = |stmt: &Stmt| lengths.iter().any(|at| stmt.positions.contains(at));
        match program.subtree(kernel).rfind(|(_, stmt)| spells_one(stmt)) {
            Some((stmt, _)) => refusal(
                stmt,
                "no kernel of this compiler may spell an array type of a variable length; declare a pointer of that type above the loop",
            ),
            None => Ok(()),
        }
    }
}
