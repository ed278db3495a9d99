//! From a value for each candidate to a set of kernels that work together.

use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::Code;
use crate::ir::{Arena, ProcId, StmtId};
use crate::plan::data::outcome::Selection;
use crate::plan::kernel::candidates::routines_of;
use crate::plan::select::search::{Outcome, Search};

/// More than any real gain.
const FORCED: f64 = 1e100;
pub const MAX_REPAIRS: usize = 12;

impl Search<'_> {
    /// Chooses by `value`, with or without the kernels that keep other kernels' data off the device.
    pub fn repaired(&self, value: &dyn Fn(usize) -> f64, outermost: bool) -> Outcome {
        let mut has_blockers = false;
        let without = self.repair(value, outermost, Some(&mut has_blockers));
        let with = has_blockers.then(|| self.repair(value, outermost, None));
        // Whatever it costs, only a large saving is a reason to leave out a kernel that works.
        let margin = if outermost { 2.0 } else { 1.0 };
        with.filter(|with| with.cost.seconds < margin * without.cost.seconds).unwrap_or(without)
    }

    /// Drops or guards the kernels that turn out not to work, and the blockers if there is a place to say so.
    fn repair(&self, value: &dyn Fn(usize) -> f64, outermost: bool, mut has_blockers: Option<&mut bool>) -> Outcome {
        let (mut dropped, mut guarded) = (BTreeMap::new(), BTreeSet::new());
        for repairs in 0..=MAX_REPAIRS {
            // The last round only takes kernels that need no help.
            let is_allowed = |index: usize| {
                let needs = &self.candidates[index].needs;
                let is_safe = (guarded.contains(&index) || self.candidates[index].sections.iter().all(Option::is_some))
                    && needs.indirection.rows.is_empty()
                    && needs.globals.is_empty();
                !dropped.contains_key(&index)
                    && !self.unguardable.contains_key(&index)
                    && (repairs < MAX_REPAIRS || is_safe)
            };
            let worth = |index: usize| if self.candidates[index].is_forced { FORCED } else { value(index) };
            let chosen = self.choose(&|index| if is_allowed(index) { worth(index) } else { 0.0 }, outermost);
            let outcome = self.price(Selection { chosen, guarded: guarded.clone() });
            let blockers: Vec<_> =
                outcome.data.blockers.iter().filter(|blocker| !self.candidates[blocker.0].is_forced).cloned().collect();
            if let Some(has_blockers) =
                has_blockers.as_mut().filter(|_| !blockers.is_empty() && repairs < MAX_REPAIRS / 2)
            {
                **has_blockers = true;
                dropped.extend(blockers);
                continue;
            }
            let faults = self.faults(&outcome);
            if faults.is_empty() {
                return self.with_statements(Outcome { dropped, ..outcome });
            }
            for (index, reason) in faults {
                match reason.code == Code::UnknownExtent && self.candidates[index].fallback.is_some() {
                    true => _ = guarded.insert(index),
                    false => _ = dropped.insert(index, reason),
                }
            }
        }
        Outcome { dropped, ..self.price(Selection::default()) }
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
