//! The code and data that the user's own OpenACC and OpenMP directives govern.
//!
//! OpenMP that the planned build leaves out claims only the places where its own build could not take a line.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::pointers::{Location, Locations, PointerFacts};
use crate::ir::{ProcId, Stmt, StmtId, UserDirective};

/// What the user's own directives claim.
#[derive(Debug, Default)]
pub struct UserClaims {
    pub data: Locations,
    /// What each compute construct copies in and out by itself. That must not be on the device when it starts.
    pub copied: FxHashMap<StmtId, Locations>,
    /// The procedures that run under one, each with such a directive.
    procs: FxHashMap<ProcId, StmtId>,
    /// The statements that have one.
    stmts: FxHashSet<StmtId>,
    /// The statements beside which OpenMP allows no other, each with its directive.
    tied: FxHashMap<StmtId, StmtId>,
}

impl UserClaims {
    /// Those in the planned build.
    pub fn new(facts: &PointerFacts) -> Self {
        let program = facts.program;
        let mut claims = Self::of(facts, |stmt| program.followed_directive(stmt).is_some());
        for (region, stmts) in program.threaded_statements() {
            for id in stmts {
                let is_loop =
                    |inner: &StmtId| program.contains(id, *inner) && program.stmts[*inner].as_loop().is_some();
                let nest = std::iter::successors(Some(id), |outer| Some(outer.next().next()).filter(is_loop));
                claims.tied.extend(nest.take(region.collapsed).skip(1).map(|inner| (inner, id)));
                if region.has(&["workshare"]) {
                    claims.tied.extend(program.subtree(id).map(|(inner, _)| (inner, id)));
                }
            }
        }
        claims
    }

    /// Those in a build that follows all directives.
    pub fn in_any_build(facts: &PointerFacts) -> Self {
        Self::of(facts, |stmt| stmt.user_directive.is_some())
    }

    fn of(facts: &PointerFacts, has_directive: impl Fn(&Stmt) -> bool) -> Self {
        let (program, mut claims) = (facts.program, Self::default());
        let mut data: Vec<Location> = Vec::new();
        for &var in &program.user_managed {
            data.push(Location::Object(program.vars[var].object));
            data.extend(facts.points_to.targets_of_var(var).iter());
        }
        for (id, stmt) in program.stmts.iter().filter(|(_, stmt)| has_directive(stmt)) {
            claims.stmts.insert(id);
            // A data construct manages what it names. A compute construct also maps what it touches.
            if stmt.user_directive == Some(UserDirective::Device) {
                let touched = facts.effects_within(id);
                if program.has_lasting_directives {
                    data.extend(touched.touched());
                } else {
                    claims.copied.insert(id, touched.touched().filter(|&own| own != Location::Text).collect());
                }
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

    pub fn is_copied(&self, facts: &PointerFacts, locations: &Locations) -> bool {
        self.copied.values().any(|own| facts.points_to.may_overlap(own, locations))
    }

    /// The statement with the user's directive under which a statement runs.
    pub fn governing(&self, facts: &PointerFacts, stmt: StmtId) -> Option<StmtId> {
        let program = facts.program;
        let mut around = std::iter::once(stmt).chain(program.ancestors(stmt));
        around
            .find(|id| self.stmts.contains(id))
            .or(self.tied.get(&stmt).copied())
            .or(self.procs.get(&program.stmts[stmt].proc).copied())
    }
}
