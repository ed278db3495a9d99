//! The best selection whose directives can make the tests that it needs.

use crate::plan::data::outcome::Selection;
use crate::plan::guard::directives::{Directives, Finished};
use crate::plan::select::choice::MAX_REPAIRS;
use crate::plan::select::search::{Outcome, Search};
use crate::profile::Assumptions;

impl Search<'_> {
    /// The best selection that needs no test which its directives cannot make, with those directives.
    /// With `--all-safe` it has the outermost candidates, whatever they cost.
    pub fn best_guarded(&mut self, assumptions: &Assumptions) -> (Outcome, Finished) {
        let all_safe = self.context.options.all_safe;
        for _ in 0..MAX_REPAIRS {
            let outcome = if all_safe { self.repaired(&|_| 1.0, true) } else { self.best(true) };
            let doomed = if all_safe { Vec::new() } else { self.unguardable(&outcome) };
            if !doomed.is_empty() {
                self.unguardable.extend(doomed.into_iter().map(|index| (index, "whether it pays")));
                continue;
            }
            let guards = if all_safe { Default::default() } else { self.size_guards(&outcome, assumptions) };
            let directives = Directives::new(self, &outcome, guards);
            if directives.unguardable.is_empty() {
                let finished = directives.finish();
                return (outcome, finished);
            }
            let doomed = directives.unguardable;
            self.unguardable.extend(doomed.into_iter().map(|index| (index, "whether its arrays are empty")));
        }
        (self.price(Selection::default()), Finished::default())
    }
}
