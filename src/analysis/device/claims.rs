//! The code and data that the user's own OpenACC and OpenMP directives govern.

use rustc_hash::FxHashMap;

use crate::analysis::pointers::{Location, Locations, PointerFacts};
use crate::ir::{ProcId, StmtId, UserDirective};

/// What the user's own directives claim.
#[derive(Debug, Default)]
pub struct UserClaims {
    pub data: Locations,
    /// The procedures that run under one, each with such a directive.
    procs: FxHashMap<ProcId, StmtId>,
}

impl UserClaims {
    pub fn new(facts: &PointerFacts) -> Self {
        let (program, mut claims) = (facts.program, Self::default());
        let mut data: Vec<Location> = Vec::new();
        for &var in &program.user_managed {
            data.push(Location::Object(program.vars[var].object));
            data.extend(facts.points_to.targets_of_var(var).iter());
        }
        for (id, stmt) in program.stmts.iter().filter(|(_, stmt)| stmt.user_directive.is_some()) {
            // A data construct manages what it names. A compute construct also maps what it touches.
            if stmt.user_directive == Some(UserDirective::Device) {
                data.extend(facts.effects_within(id).touched());
            }
            claims.procs.extend(program.subtree(id).filter_map(|(call, _)| Some((program.known_callee(call)?, id))));
        }
        for proc in facts.calls.top_down() {
            let own = if program.procs[proc].is_user_routine { program.procs[proc].root() } else { None };
            if let Some(directive) = claims.procs.get(&proc).copied().or(own) {
                claims
                    .procs
                    .extend(facts.calls.nodes[proc].callees.iter().chain([&proc]).map(|&callee| (callee, directive)));
            }
        }
        claims.data = data.into_iter().filter(|&location| location != Location::Text).collect();
        claims
    }

    /// The statement with the user's directive under which a statement runs.
    pub fn governing(&self, facts: &PointerFacts, stmt: StmtId) -> Option<StmtId> {
        let program = facts.program;
        let mut around = std::iter::once(stmt).chain(program.ancestors(stmt));
        around
            .find(|&id| program.stmts[id].user_directive.is_some())
            .or(self.procs.get(&program.stmts[stmt].proc).copied())
    }
}
