//! The loops that are rightly serial. No advice is about them, and a report shows the nests inside them.
//!
//! A time loop or a convergence loop sweeps over the same arrays again and again. A loop over data, even one that has
//! scratch arrays, stores a fair part of its results where its counter says. These are estimates, and enter no proof.

use crate::algebra::{Poly, Sym};
use crate::analysis::set::Set;
use crate::analysis::values::{Access, Origin, Run};
use crate::ir::StmtId;
use crate::plan::select::search::Search;

/// From this many elements on, a store sweeps over an array and not over the components of a value.
const SWEEP_ELEMENTS: f64 = 64.0;
/// A loop that puts less of its stores where its counter says only keeps a record of its steps.
const RECORDED_SHARE: f64 = 0.01;
/// A loop with more accesses is not searched for scratch arrays.
const MAX_ACCESSES: usize = 500;

impl Search<'_> {
    /// Whether a serial loop has no counter, or does the same sweeps in each iteration.
    pub(super) fn only_repeats(&self, id: StmtId) -> bool {
        let (facts, executions) = (self.context.facts, &self.timing.profile.executions);
        if self.context.proof(id).is_some_and(|proof| proof.atomics.is_empty() && proof.tests.is_empty()) {
            return false;
        }
        let Some(run) = facts.values.run_of(id).filter(|run| run.index.is_some()) else {
            return facts.program.stmts[id].counter().is_none() || self.sweeps_in(id).next().is_some();
        };
        let stores = facts.values.accesses_in(run).iter().filter(|access| access.is_write && !access.is_scalar);
        // A sum into one element is one result, however many terms it has.
        let results = |store: &Access| match store.is_update {
            true => executions[store.stmt].min(executions[id.next()] * self.elements(store, Some(id))),
            false => executions[store.stmt],
        };
        let own: f64 = stores.filter(|store| self.follows(store, run)).map(results).sum();
        let swept: f64 = self.sweeps_in(id).map(results).sum();
        own < RECORDED_SHARE * swept && !self.only_sweeps_scratch(run) || own == 0.0 && run.unwalked_call.is_some()
    }

    /// Whether each iteration fills all those arrays anew, as the batches of a Monte Carlo run do.
    fn only_sweeps_scratch(&self, run: &Run) -> bool {
        let roots: Set<Sym> = self.sweeps_in(run.stmt).map(|store| store.root).collect();
        run.accesses.len() <= MAX_ACCESSES
            && roots.iter().all(|root| self.context.facts.is_filled_first(run, root).is_some())
    }

    /// The stores with which the loops inside a loop go over whole arrays.
    fn sweeps_in(&self, id: StmtId) -> impl Iterator<Item = &Access> {
        let stores =
            self.context.facts.values.inside(id).0.iter().filter(|access| access.is_write && !access.is_scalar);
        let values = &self.context.facts.values;
        // A particle's sums into its neighbours are none.
        let is_scattered_sum = |store: &Access| {
            let innermost = values.scopes.loops(store.scope).next();
            store.is_update && innermost.is_some_and(|run| self.is_computed(store, &values.runs[run]))
        };
        stores.filter(move |store| self.elements(store, Some(id)) >= SWEEP_ELEMENTS && !is_scattered_sum(store))
    }

    /// Whether a loop's counter chooses an access's element, its row, or the range of a loop around it.
    pub(super) fn follows(&self, access: &Access, run: &Run) -> bool {
        let (values, Some(own)) = (&self.context.facts.values, &run.index) else { return false };
        let place = self.place_of(access);
        let starts_from_it = |sym: Sym| {
            let mut around = values.indices_around(access.scope);
            around.any(|index| index.sym == sym && index.bounds().iter().any(|bound| bound.mentions(own.sym)))
        };
        place.symbols().any(|sym| sym == own.sym || starts_from_it(sym))
    }

    /// About how many elements an access reaches in one iteration of a loop, or in a whole run.
    pub(super) fn elements(&self, access: &Access, within: Option<StmtId>) -> f64 {
        let (values, place) = (&self.context.facts.values, self.place_of(access));
        let around = values.scopes.loops(access.scope).map(|run| &values.runs[run]);
        let mut elements = 1.0;
        for (depth, run) in around.take_while(|run| Some(run.stmt) != within).enumerate() {
            if run.index.as_ref().is_some_and(|index| place.mentions(index.sym))
                || depth == 0 && self.is_computed(access, run)
            {
                elements *= self.timing.profile.trips[run.stmt].max(1.0);
            }
        }
        elements
    }

    /// Whether a loop works out an access's subscript, or loads it, in each iteration.
    fn is_computed(&self, access: &Access, run: &Run) -> bool {
        let values = &self.context.facts.values;
        let is_computed =
            |sym: Sym| values.varies_in(sym, run) && !matches!(values.symbols[sym].origin, Origin::Index(_));
        self.place_of(access).symbols().any(is_computed)
    }

    /// What an access's address depends on: its offset, and those of the pointers to its row.
    fn place_of(&self, access: &Access) -> Poly {
        let facts = self.context.facts;
        let slots = std::iter::successors(facts.slot_of(access.root), |slot| facts.slot_of(slot.table));
        slots.take(4).fold(access.offset.clone(), |sum, slot| sum + &slot.offset)
    }
}
