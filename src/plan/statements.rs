//! Single assignments as kernels. On the host, one whose elements no update can name would move whole arrays.

use rayon::prelude::*;

use super::Context;
use super::candidates::Candidate;
use super::groundwork::room_at;
use super::search::{Outcome, Search};
use crate::analysis::Proof;
use crate::analysis::points_to::Locations;
use crate::analysis::values::Access;
use crate::ir::{Point, StmtId, StmtKind};

/// How many assignments of a program are looked at, and how many of them one plan may move.
const MAX_CANDIDATES: usize = 64;
const MAX_MOVED: usize = 16;

/// The assignments to the data of `loops` that are worth pricing.
pub fn find(context: Context, loops: &[Candidate]) -> Vec<Candidate> {
    let (facts, program) = (context.facts, context.facts.program);
    let names = loops.iter().flat_map(|candidate| &candidate.needs.data);
    let data: Locations = names.flat_map(|name| facts.values.symbols[name.root].targets.iter()).collect();
    let is_worth_it = |&id: &StmtId| {
        let mut inside = program.subtree(id).filter(|(_, stmt)| !matches!(stmt.kind, StmtKind::Block));
        let is_assignment = |kind: &StmtKind| matches!(kind, StmtKind::Assign(place, _) if place.as_scalar().is_none());
        if program.stmts[id].site.before.is_none()
            || !inside.next().is_some_and(|(_, stmt)| is_assignment(&stmt.kind))
            || inside.next().is_some()
        {
            return false;
        }
        let (accesses, around) = (
            facts.values.accesses_at(id, id),
            program.enclosing_loop(id).and_then(|around| facts.values.run_of(around)),
        );
        let sweeps = |access: &Access| {
            around.is_some_and(|run| {
                access.offset.symbols().any(|sym| facts.values.varies_in(sym, run)) && context.proof(run.stmt).is_some()
            })
        };
        let is_awkward = |access: &Access| {
            access.is_write && access.name.is_some_and(|var| program.is_component(var))
                || facts.vantage(Point::Before(id)).formula(&access.offset).is_none()
        };
        let mut own = accesses.iter().filter(|access| facts.values.symbols[access.root].targets.intersects(&data));
        let room = || room_at(context, id);
        !accesses.iter().any(sweeps) && own.any(is_awkward) && room().before.and(room().after).is_some()
    };
    let all: Vec<StmtId> = program
        .stmts
        .ids()
        .filter(|_| facts.calls.main.is_some() && !data.is_empty())
        .filter(is_worth_it)
        .take(MAX_CANDIDATES)
        .collect();
    let candidate = |id: StmtId| {
        let proof = Proof::default();
        let needs =
            super::candidates::needs_of(context, id, &proof).ok().filter(|needs| needs.indirection.rows.is_empty())?;
        Candidate::new(context, id, &proof, needs).ok()
    };
    all.into_par_iter().filter_map(candidate).collect()
}

impl Search<'_> {
    pub(super) fn is_statement(&self, index: usize) -> bool {
        self.context.facts.program.stmts[self.candidates[index].stmt].as_loop().is_none()
    }

    /// Adds the assignments that save transfers. Several may have to move before any does.
    pub(super) fn with_statements(&self, outcome: Outcome) -> Outcome {
        let (program, executions) = (self.context.facts.program, &self.timing.profile.executions);
        let is_free = |&index: &usize| {
            let stmt = self.candidates[index].stmt;
            self.is_statement(index)
                && executions[stmt] >= 2.0
                && !outcome.selection.chosen.iter().any(|&other| program.contains(self.candidates[other].stmt, stmt))
        };
        let launches = |index: usize| self.device_seconds(index);
        let mut added: Vec<usize> = (0..self.candidates.len())
            .filter(is_free)
            .filter(|&index| launches(index) < outcome.data.seconds)
            .collect();
        added.sort_by(|&a, &b| launches(b).total_cmp(&launches(a)));
        added.truncate(MAX_MOVED);
        let with = |added: &[usize]| {
            let mut selection = outcome.selection.clone();
            selection.chosen.extend(added);
            self.drop_routines(&mut selection.chosen);
            Some(self.price(selection)).filter(|priced| self.faults(priced).is_empty())
        };
        let mut best = (!added.is_empty()).then(|| with(&added)).flatten();
        for index in added.clone() {
            let fewer: Vec<usize> = added.iter().copied().filter(|&other| other != index).collect();
            if let Some(priced) =
                with(&fewer).filter(|priced| best.as_ref().is_none_or(|best| priced.cost.seconds <= best.cost.seconds))
            {
                (best, added) = (Some(priced), fewer);
            }
        }
        match best.filter(|best| {
            !added.is_empty()
                && best.cost.seconds < outcome.cost.seconds
                && best.data.seconds < 0.9 * outcome.data.seconds
        }) {
            Some(best) => Outcome { dropped: outcome.dropped, ..best },
            None => outcome,
        }
    }
}
