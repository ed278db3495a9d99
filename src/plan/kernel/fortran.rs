//! The Fortran data that a target cannot map or keep, and what it maps unasked.

use crate::analysis::device::Needs;
use crate::analysis::pointers::{Location, Locations};
use crate::analysis::set::Set;
use crate::analysis::{Code, Proof, Reason};
use crate::ir::{Proc, StmtId, Type, VarId};
use crate::plan::context::Context;

impl Context<'_> {
    /// Whether a directive may keep a variable on the device beyond one kernel. `is_scoped` is for a construct with an end.
    pub fn can_keep(self, var: VarId, is_scoped: bool) -> bool {
        let variable = &self.facts.program.vars[var];
        let Some(bounds) = variable.bounds.as_ref().filter(|_| !self.capabilities.keeps_any_fortran_array) else {
            return true;
        };
        variable.path.is_none()
            && bounds.element != Type::Aggregate
            && (is_scoped || !self.facts.program.has_hidden_pointer(var))
    }

    /// Whether an unseen caller may have put an array with a descriptor on the device. `finalize` would undo that.
    pub fn may_be_entered_by_caller(self, var: VarId, at: StmtId) -> bool {
        let program = self.facts.program;
        let (proc, object) = (program.stmts[at].proc, program.object_of(var));
        let is_own = object.frame == Some(proc) && object.owns_its_target && !program.procs[proc].params.contains(&var);
        self.facts.calls.nodes[proc].runs_under_unknown_callers
            && program.vars[var].bounds.as_ref().is_some_and(|bounds| bounds.has_descriptor)
            && !is_own
    }

    /// Whether OpenMP can declare a kernel's routines, and gfortran map its names.
    pub fn check_for_teams(self, kernel: StmtId, needs: &Needs) -> Result<(), Reason> {
        let (facts, program) = (self.facts, self.facts.program);
        let mut routines = needs.routines.iter().map(|&(callee, _)| &program.procs[callee]);
        let is_above = |proc: &Proc| proc.directive_line.is_some_and(|line| line <= proc.span.line);
        if let Some(proc) = routines.find(|proc| is_above(proc) && proc.line_below.is_none()) {
            return Err(Reason::new(
                Code::Routine,
                proc.span,
                format!("`{}` has no room for a directive below it", proc.name),
            ));
        }
        let may_have_entries = program.procs[program.stmts[kernel].proc].directive_line.is_none();
        for name in needs.data.iter().filter(|name| program.vars[name.var].bounds.is_some()) {
            let holds_pointers = !facts.points_to.held_in(&facts.values.symbols[name.root].targets, None).is_empty();
            let cause = match () {
                _ if program.vars[name.var].path.is_some() || holds_pointers => {
                    "its type has allocatable or pointer components"
                }
                _ if may_have_entries && program.has_hidden_pointer(name.var) => {
                    "a procedure with an ENTRY may not know its size"
                }
                _ => continue,
            };
            let message = format!("gfortran's OpenMP cannot map {}, because {cause}", facts.quoted(Some(name.var)));
            return Err(Reason::new(Code::Dialect, program.stmts[kernel].span, message));
        }
        Ok(())
    }

    /// All of each COMMON block that a kernel names. It is copied as a whole, so none of it may be on the device already.
    pub fn implied_blocks(self, kernel: StmtId, proof: &Proof) -> (Locations, f64) {
        let (program, mut named) = (self.facts.program, Vec::new());
        for (_, stmt) in program.subtree(kernel).filter(|_| !self.capabilities.maps_common_by_member) {
            stmt.for_each_var(&mut |var| named.extend(program.object_of(var).block.filter(|_| !proof.is_private(var))));
        }
        let blocks: Set<u64> = named.into_iter().collect();
        let members = || blocks.iter().flat_map(|block| &self.common_blocks.0[&block]);
        (
            members().map(|(&object, _)| Location::Object(object)).collect(),
            members().map(|(_, &bytes)| bytes as f64).sum(),
        )
    }
}
