//! Single assignments that a selection takes along, where that saves updates.

use crate::plan::select::search::{Outcome, Search};

const MAX_MOVED: usize = 16;

impl Search<'_> {
    pub fn is_statement(&self, index: usize) -> bool {
        let candidate = &self.candidates[index];
        self.context.proof(candidate.stmt).is_none() && candidate.pipeline.is_none()
    }

    /// Adds the assignments that save transfers. Several may have to move before any does.
    pub fn with_statements(&self, outcome: Outcome) -> Outcome {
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
            Some(self.price(selection)).filter(|priced| self.conflicts(priced).is_empty())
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
