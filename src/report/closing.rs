//! What `annotate` says last: what moved, and what holds the most time back.

use super::Report;
use crate::plan::{Decision, LoopReport};

const MAX_NAMES: usize = 8;
/// A loop with less of the serial time blocks nothing worth a word.
const LEAST_SHARE: f64 = 0.01;

impl Report<'_> {
    pub fn moved(&self) -> Option<String> {
        let kernels: Vec<&LoopReport> =
            self.plan.loops.iter().filter(|found| found.decision == Decision::Offload).collect();
        let (mut names, mut hottest) = (Vec::<String>::new(), kernels.clone());
        hottest.sort_by(|a, b| b.share.total_cmp(&a.share));
        for found in hottest {
            let name = format!("`{}`", self.facts.program.procs[found.proc].name);
            names.extend((!names.contains(&name)).then_some(name));
        }
        let more = names
            .len()
            .checked_sub(MAX_NAMES)
            .filter(|&more| more > 0)
            .map_or(String::new(), |more| format!(" and {more} more"));
        names.truncate(MAX_NAMES);
        let share = 100.0 * kernels.iter().map(|found| found.share).sum::<f64>().min(1.0);
        let gain = super::summary::rough(self.plan.serial.seconds / self.plan.offloaded.seconds.max(f64::MIN_POSITIVE));
        (!kernels.is_empty()).then(|| {
            format!(
                "moved: {share:.0}% of the serial time, in {}{more}; predicted {gain} times the serial speed",
                names.join(", ")
            )
        })
    }

    pub fn largest_blocker(&self) -> Option<String> {
        let stays = |found: &&LoopReport| {
            found.decision == Decision::Host && !found.launches_kernels && !found.reasons.is_empty()
        };
        let most = self.plan.loops.iter().filter(stays).map(|found| found.share).fold(LEAST_SHARE, f64::max);
        // A time loop is as hot as the nest in it, which is the one to look at.
        let hottest = self.plan.loops.iter().filter(stays).filter(|found| found.share >= 0.9 * most);
        let found = hottest.min_by(|a, b| a.share.total_cmp(&b.share))?;
        let reason = found.reasons.first()?;
        Some(format!(
            "largest blocker: {} ({:.0}% of the serial time): {} [{}]",
            self.place(found.span),
            100.0 * found.share,
            reason.message,
            reason.code.id()
        ))
    }
}
