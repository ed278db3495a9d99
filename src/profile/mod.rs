//! How often each statement runs and how much it does, estimated without running anything.
//!
//! Nothing here is a fact. Estimates may enter the cost model, never a proof.

mod branches;
mod chains;
mod estimates;
mod fit;
mod frequency;
mod inputs;
mod lines;
mod long_run;
mod measured;
mod operations;
mod rehearsal;
mod rehearsed;
mod reuse;
mod roles;
mod shapes;
mod streams;
mod work;

pub use chains::Chain;
pub use estimates::Assumptions;
pub use frequency::Guess;
pub use inputs::{Certainty, Inputs};
pub use long_run::{Growth, LongRun};
pub use measured::Measured;
pub use operations::Operations;
pub use reuse::{Reuse, hit_rate};
pub use streams::{CACHE_LINE, Stream};
pub use work::{Vectors, Work, Workload, own_statements};

use std::collections::BTreeMap;
use std::sync::Arc;

use self::rehearsal::Rehearsal;
use crate::algebra::{Poly, Sym};
use crate::analysis::Facts;
use crate::ir::{Arena, StmtId};

/// Fewer trips than this only run over the components of one value.
pub const FEW_TRIPS: f64 = 12.0;

#[derive(Debug)]
pub struct Profile {
    estimates: Arena<Sym, f64>,
    /// How often each statement starts in one run of the program.
    pub executions: Arena<StmtId, f64>,
    /// Each loop's mean number of iterations.
    pub trips: Arena<StmtId, f64>,
    /// How often each `If` takes its first branch.
    probabilities: Arena<StmtId, f64>,
    rehearsal: Option<Arc<Rehearsal>>,
    /// The loops whose trip counts no bound gives.
    pub guesses: Vec<(StmtId, Guess)>,
}

impl Profile {
    pub fn new(facts: &Facts, inputs: &Inputs, assumptions: &Assumptions) -> Self {
        frequency::Estimator::new(facts, inputs, assumptions).run()
    }

    /// The inputs that the work hangs on, the most important first, with the values that they have here.
    pub fn assumed(&self, facts: &Facts, inputs: &Inputs) -> Vec<(String, f64)> {
        let rehearsed = inputs.rehearsals.as_ref().zip(self.rehearsal.as_ref());
        let mut listed = rehearsed.map_or(Vec::new(), |(all, own)| all.listed(facts, own));
        // Without callers, or where the rehearsal lost track, a symbol stands for an input.
        let heaviest = self.executions.values().iter().copied().fold(0.0, f64::max);
        let hot = facts.program.loops().filter(|&(id, _)| {
            facts.program.subtree(id).any(|(inner, _)| self.executions[inner] >= 0.01 * heaviest)
                && self.rehearsal.as_ref().is_none_or(|own| own.trips.get(&id).and_then(|tally| tally.mean()).is_none())
        });
        let spans: Vec<Poly> =
            hot.filter_map(|(id, _)| Some(facts.values.run_of(id)?.index.as_ref()?.span())).collect();
        for sym in inputs.behind(facts, &spans) {
            let is_traced = inputs.rehearsals.as_ref().is_some_and(|all| all.inputs_of.contains_key(&sym));
            let Some(name) = facts.name_of(sym).filter(|name| listed.iter().all(|own| own.0 != *name)) else {
                continue;
            };
            if !is_traced && inputs.certainty(&sym.into()) == Certainty::Input {
                listed.push((name, self.estimates[sym]));
            }
        }
        listed.into_iter().map(|(name, value)| (name.into(), value.round())).collect()
    }

    /// The largest of the sizes that the user gave.
    pub fn largest_given(&self, facts: &Facts, inputs: &Inputs, given: &BTreeMap<String, f64>) -> Option<f64> {
        let sizes = inputs.run_time_sizes().filter_map(|sym| given.get(facts.name_of(sym)?).copied());
        let rehearsed = inputs.rehearsals.iter().zip(&self.rehearsal).flat_map(|(all, own)| {
            own.numbers
                .iter()
                .filter(|(number, _)| (all.sizes() & own.given) >> **number & 1 == 1)
                .map(|entry| *entry.1)
        });
        sizes.chain(rehearsed).reduce(f64::max)
    }

    /// Whether the user's values settle a symbol.
    pub fn is_given(&self, facts: &Facts, given: &BTreeMap<String, f64>, sym: Sym) -> bool {
        let is_traced = |own: &Arc<Rehearsal>| {
            own.values.get(&sym).is_some_and(|tally| tally.inputs != 0 && tally.inputs & !own.given == 0)
        };
        facts.name_of(sym).is_some_and(|name| given.contains_key(name))
            || self.rehearsal.as_ref().is_some_and(is_traced)
    }

    /// A typical value.
    pub fn estimate(&self, poly: &Poly) -> f64 {
        poly.evaluate(|sym| self.estimates[sym])
    }
}
