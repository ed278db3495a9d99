//! What moved, in a line.

use rustc_hash::FxHashSet;

use super::{Report, rough, some_of};
use crate::plan::Decision;

impl Report<'_> {
    pub fn moved(&self) -> Option<String> {
        let gain = rough(self.plan.serial.seconds / self.plan.offloaded.seconds.max(f64::MIN_POSITIVE));
        Some(format!("{}; predicted {gain} times the serial speed", self.moved_part()?))
    }

    pub(super) fn moved_part(&self) -> Option<String> {
        let (mut names, mut seen) = (Vec::new(), FxHashSet::default());
        for found in self.ranked().into_iter().filter(|found| found.decision == Decision::Offload) {
            let name = &self.facts.program.procs[found.proc].name;
            if seen.insert(name) {
                names.push(format!("`{name}`"));
            }
        }
        if names.is_empty() {
            return None;
        }
        let names = some_of(names);
        let share = 100.0 * self.covered_share();
        Some(format!("moved: {share:.0}% of the serial time, in {names}"))
    }
}
