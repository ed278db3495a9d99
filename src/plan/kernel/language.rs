//! The languages and types that a toolchain cannot compile for its device.

use crate::analysis::{Code, Reason};
use crate::ir::{StmtId, StmtKind};
use crate::plan::context::Context;

impl Context<'_> {
    pub fn check_language(self, kernel: StmtId) -> Result<(), Reason> {
        let (program, can) = (self.facts.program, self.capabilities);
        let mut is_c = false;
        program.subtree(kernel).for_each(|(_, stmt)| stmt.for_each_var(&mut |var| is_c |= program.vars[var].is_c));
        if !can.offloads_fortran && !is_c {
            let message = "this machine's compiler offloads only C";
            return Err(Reason::new(Code::Dialect, program.stmts[kernel].span, message));
        }
        for (_, stmt) in program.subtree(kernel).filter(|_| !can.has_variable_length_arrays) {
            let StmtKind::Declare(var) = stmt.kind else { continue };
            if program.vars[var].element_size.as_ref().is_some_and(|size| program.constant_value(size).is_none()) {
                let name = self.facts.quoted(Some(var));
                let message =
                    format!("{name} has rows of a variable length, which no kernel of this compiler may declare");
                return Err(Reason::new(Code::Dialect, stmt.span, message));
            }
        }
        Ok(())
    }
}
