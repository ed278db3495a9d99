//! The best selection whose directives can make the tests that it needs.

use tracing::debug;

use crate::plan::data::outcome::Selection;
use crate::plan::guard::directives::{Directives, Finished};
use crate::plan::select::search::{Outcome, Search};
use crate::profile::Assumptions;

impl Search<'_> {
    /// The best selection that needs no test which its directives cannot make, with those directives.
    /// With `--all-safe` it has the outermost candidates, whatever they cost.
    pub fn best_guarded(&mut self, assumptions: &Assumptions) -> (Outcome, Finished) {
        let all_safe = self.context.options.all_safe;
        loop {
            let outcome = if all_safe { self.feasible(&|_| 1.0, true) } else { self.best(true) };
            let (mut doomed, mut question) =
                (if all_safe { Vec::new() } else { self.unguardable(&outcome) }, "whether it pays");
            if doomed.is_empty() {
                let guards = if all_safe { Default::default() } else { self.size_guards(&outcome, assumptions) };
                let directives = Directives::new(self, &outcome, guards);
                if directives.unguardable.is_empty() {
                    let finished = directives.finish();
                    return (outcome, finished);
                }
                (doomed, question) = (directives.unguardable.into_iter().collect(), "whether its arrays are empty");
            }
            debug!("no guard can test {question} for {} kernels", doomed.len());
            let known = self.unguardable.len();
            self.unguardable.extend(doomed.into_iter().map(|index| (index, question)));
            if self.unguardable.len() == known {
                return (self.price(Selection::default()), Finished::default());
            }
        }
    }
}
