//! Calls through pointers that can have only one callee.
//!
//! In a whole program, a pointer to a procedure holds one of those whose address the source takes. If only one of them takes
//! a call's arguments, the call is a direct one. That is of use only if it settles every call, and no pointer reaches
//! code that could call it unseen.

use super::{Body, Callee, ProcId, Program, StmtId, StmtKind};

impl Program {
    /// Makes all indirect calls direct, or none. `taken` has the procedures whose address is taken.
    pub(super) fn resolve_indirect_calls(&mut self, taken: &[ProcId]) -> bool {
        if taken.is_empty() || !self.is_closed() || taken.iter().any(|&proc| self.procs[proc].root().is_none()) {
            return false;
        }
        let mut resolved: Vec<(StmtId, ProcId)> = Vec::new();
        for (id, stmt) in self.stmts.iter() {
            let Some(call) = stmt.as_call().filter(|call| matches!(call.callee, Callee::Indirect(_))) else { continue };
            let fits = |proc: &ProcId| {
                let params = self.procs[*proc].params.iter().map(|&param| self.vars[param].ty);
                params.map(|ty| ty.may_hold_pointers()).eq(call.args.iter().map(|arg| arg.ty.may_hold_pointers()))
            };
            let fitting: Vec<ProcId> = taken.iter().copied().filter(fits).collect();
            let [callee] = fitting[..] else { return false };
            resolved.push((id, callee));
        }
        if !taken.iter().all(|proc| resolved.iter().any(|(_, callee)| callee == proc)) {
            return false;
        }
        for (id, callee) in resolved {
            if let StmtKind::Call(call) = &mut self.stmts[id].kind {
                call.callee = Callee::Procedure(callee);
            }
        }
        true
    }

    /// Whether all code that can get or give a pointer to a procedure is readable C in this build.
    fn is_closed(&self) -> bool {
        let is_followed = |callee: &Callee| match callee {
            Callee::Procedure(proc) => self.procs[*proc].root().is_some(),
            Callee::Library(routine) => !routine.is_unpredictable(),
            Callee::Indirect(_) => true,
        };
        !self.has_foreign_files
            && self.procs.values().iter().filter(|proc| proc.is_main).count() == 1
            && self.procs.values().iter().all(|proc| !proc.address_taken && !matches!(proc.body, Body::Opaque { .. }))
            && self.vars.values().iter().all(|var| var.bounds.is_none())
            && self
                .stmts
                .values()
                .iter()
                .all(|stmt| !stmt.is_inactive() && stmt.as_call().is_none_or(|call| is_followed(&call.callee)))
    }
}
