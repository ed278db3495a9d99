//! From a value for each candidate to a set of kernels that work together.
//!
//! `choose` is a dynamic program over the loop tree and the call graph: a loop is a kernel if it is worth more than the best choice
//! inside it. Whether a kernel can get its data depends on the other kernels, so `feasible` takes the greatest fixed point.

use std::collections::{BTreeMap, BTreeSet};

use tracing::debug;

use crate::analysis::{Code, Reason};
use crate::ir::{Arena, ProcId, StmtId};
use crate::plan::data::outcome::Selection;
use crate::plan::kernel::candidates::routines_of;
use crate::plan::select::search::{Outcome, Search};

/// More than any real gain.
const FORCED: f64 = 1e100;

impl Search<'_> {
    /// Chooses by `value`, with or without the kernels that keep other kernels' data off the device.
    pub fn feasible(&self, value: &dyn Fn(usize) -> f64, outermost: bool) -> Outcome {
        let (without, has_blockers) = self.greatest_feasible(value, outermost, true);
        if !has_blockers {
            return without;
        }
        let with = self.greatest_feasible(value, outermost, false).0;
        // Whatever it costs, only a large saving is a reason to leave out a kernel that works.
        let margin = if outermost { 2.0 } else { 1.0 };
        if with.cost.seconds < margin * without.cost.seconds { with } else { without }
    }

    /// The best choice among the candidates that placement can serve together, and whether that left out any blocker.
    /// A candidate only ever goes from free to guarded to excluded, so this ends.
    fn greatest_feasible(
        &self,
        value: &dyn Fn(usize) -> f64,
        outermost: bool,
        drops_blockers: bool,
    ) -> (Outcome, bool) {
        let (mut dropped, mut guarded, mut has_blockers) = (BTreeMap::new(), BTreeSet::new(), false);
        loop {
            let worth = |index: usize| match () {
                _ if dropped.contains_key(&index) || self.unguardable.contains_key(&index) => 0.0,
                _ if self.candidates[index].is_forced => FORCED,
                _ => value(index),
            };
            let outcome = self.price(Selection { chosen: self.choose(&worth, outermost), guarded: guarded.clone() });
            let is_chosen = |entry: &(usize, Reason)| outcome.selection.chosen.contains(&entry.0);
            let mut blockers = outcome.data.blockers.clone();
            blockers.retain(|entry| drops_blockers && is_chosen(entry) && !self.candidates[entry.0].is_forced);
            if !blockers.is_empty() {
                has_blockers = true;
                dropped.extend(blockers);
                continue;
            }
            let conflicts = self.conflicts(&outcome);
            if conflicts.is_empty() {
                return (self.with_statements(Outcome { dropped, ..outcome }), has_blockers);
            }
            if !conflicts.iter().any(is_chosen) {
                return (Outcome { dropped, ..self.price(Selection::default()) }, has_blockers);
            }
            for (index, reason) in conflicts {
                let can_guard =
                    self.candidates[index].fallback.is_some() && !outcome.selection.guarded.contains(&index);
                if reason.code == Code::UnknownExtent && can_guard {
                    debug!("s{} needs its fallback: {}", self.candidates[index].stmt.0, reason.message);
                    guarded.insert(index);
                } else {
                    debug!("s{} is excluded: {}", self.candidates[index].stmt.0, reason.message);
                    dropped.insert(index, reason);
                }
            }
        }
    }

    /// The non-nested candidates with the greatest total value, or the outermost ones of any value.
    pub fn choose(&self, value: &dyn Fn(usize) -> f64, outermost: bool) -> BTreeSet<usize> {
        let facts = self.context.facts;
        let (mut chosen, mut totals): (_, Arena<ProcId, f64>) = (BTreeSet::new(), facts.program.procs.table());
        for (proc, root) in facts.calls.bottom_up().filter_map(|proc| Some((proc, facts.program.procs[proc].root()?))) {
            totals[proc] = self.choose_in(root, value, outermost, &totals, &mut chosen)
                / self.timing.profile.executions[root].max(1e-9);
        }
        self.drop_routines(&mut chosen);
        chosen
    }

    pub fn choose_in(
        &self,
        stmt: StmtId,
        value: &dyn Fn(usize) -> f64,
        outermost: bool,
        per_call: &Arena<ProcId, f64>,
        chosen: &mut BTreeSet<usize>,
    ) -> f64 {
        let program = self.context.facts.program;
        let own = self
            .index_of(stmt)
            .map(|index| (index, value(index)))
            .filter(|&(index, value)| value > 0.0 && !self.is_statement(index));
        let called =
            program.known_callee(stmt).map_or(0.0, |callee| per_call[callee] * self.timing.profile.executions[stmt]);
        let inner = called
            + program
                .children(stmt)
                .map(|child| self.choose_in(child, value, outermost, per_call, chosen))
                .sum::<f64>();
        let Some((index, value)) = own.filter(|(_, value)| outermost && inner < FORCED || *value >= inner) else {
            return inner;
        };
        while let Some(&nested) =
            chosen.range(index..).next().filter(|&&other| program.contains(stmt, self.candidates[other].stmt))
        {
            chosen.remove(&nested);
        }
        chosen.insert(index);
        value
    }

    /// A procedure that kernels call cannot launch kernels itself.
    pub fn drop_routines(&self, chosen: &mut BTreeSet<usize>) {
        let routines = routines_of(self.candidates, chosen);
        chosen.retain(|&index| !routines.contains(&self.context.facts.program.stmts[self.candidates[index].stmt].proc));
    }
}
