//! The program's structure: its call graph, and what its statements say without any analysis.
//!
//! Calls that can run are the edges of the graph. Its strongly connected components give the order in which the other
//! analyses visit the procedures. Where the given files are not a whole program, each exported procedure has unknown callers.

mod calls;
#[cfg(test)]
mod tests;

use rustc_hash::FxHashSet;

pub use self::calls::{CallGraph, Gap};
use crate::analysis::set::Set;
use crate::ir::{Callee, ObjectId, ProcId, Program, StmtId, VarId};

#[derive(Debug)]
pub struct ProgramFacts<'a> {
    pub program: &'a Program,
    pub calls: CallGraph,
}

impl<'a> ProgramFacts<'a> {
    pub fn new(program: &'a Program) -> Self {
        Self { program, calls: CallGraph::new(program) }
    }

    /// The loops that stand in the source, without those that spell out array syntax.
    pub fn written_loops(&self) -> impl Iterator<Item = StmtId> {
        self.program.loops().filter(|(_, found)| !found.is_implicit).map(|(id, _)| id)
    }

    /// The procedures that some statements call, directly or not.
    pub fn called_from(&self, stmts: &[StmtId]) -> FxHashSet<ProcId> {
        let program = self.program;
        let mut pending: Vec<ProcId> = stmts
            .iter()
            .flat_map(|&stmt| program.subtree(stmt))
            .filter_map(|(id, _)| program.known_callee(id))
            .collect();
        let mut called = FxHashSet::default();
        while let Some(proc) = pending.pop() {
            pending.extend(self.calls.nodes[proc].callees.iter().filter(|_| !called.contains(&proc)));
            called.insert(proc);
        }
        called
    }

    /// The scalars that some statements set, counters included, each once.
    pub fn scalars_set_in(&self, stmts: &[StmtId]) -> Vec<VarId> {
        let all =
            stmts.iter().flat_map(|&stmt| self.program.subtree(stmt)).filter_map(|(_, stmt)| stmt.assigned_scalar());
        all.collect::<Set<_>>().into_iter().collect()
    }

    /// Whether some statements name a variable's storage.
    pub fn is_named_in(&self, var: VarId, stmts: &[StmtId]) -> bool {
        let (vars, mut is_named) = (&self.program.vars, false);
        for (_, stmt) in stmts.iter().flat_map(|&stmt| self.program.subtree(stmt)) {
            stmt.for_each_var(&mut |other| is_named |= vars[other].object == vars[var].object);
        }
        is_named
    }

    pub fn stops(&self, id: StmtId) -> bool {
        self.calls.stops(self.program, id)
    }

    pub fn object_bytes(&self, object: ObjectId) -> Option<i64> {
        self.program.constant_value(self.program.objects[object].size.as_ref()?)
    }

    /// A variable's name in backticks, for a message.
    pub fn quoted(&self, var: Option<VarId>) -> String {
        match var.map(|var| &self.program.vars[var]) {
            Some(var) if !var.is_temporary() => format!("`{}`", var.name),
            _ => "a computed address".into(),
        }
    }

    pub fn callee_name(&self, call: StmtId) -> String {
        match self.program.stmts[call].as_call().map(|call| &call.callee) {
            Some(Callee::Procedure(proc)) => format!("`{}`", self.program.procs[*proc].name),
            Some(Callee::Library(routine)) => format!("`{}`", routine.name),
            _ => "a procedure through a pointer or an argument".into(),
        }
    }
}
