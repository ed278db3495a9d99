//! What `annotate` says last: what moved, and what holds the most time back.

use rustc_hash::FxHashSet;

use super::{LEAST_BLOCKING_SHARE, Report, is_wholly_on_host, rough};
use crate::plan::{Decision, LoopReport};

const MAX_NAMES: usize = 8;

impl Report<'_> {
    pub fn moved(&self) -> Option<String> {
        let (mut names, mut seen) = (Vec::new(), FxHashSet::default());
        for found in self.ranked().into_iter().filter(|found| found.decision == Decision::Offload) {
            let name = &self.facts.program.procs[found.proc].name;
            if seen.insert(name) {
                names.push(format!("`{name}`"));
            }
        }
        let names = match names.len() {
            0 => return None,
            1..=MAX_NAMES => names.join(", "),
            count => format!("{} and {} more", names[..MAX_NAMES].join(", "), count - MAX_NAMES),
        };
        let share = 100.0 * self.covered_share();
        let gain = rough(self.plan.serial.seconds / self.plan.offloaded.seconds.max(f64::MIN_POSITIVE));
        Some(format!("moved: {share:.0}% of the serial time, in {names}; predicted {gain} times the serial speed"))
    }

    pub fn largest_blocker(&self) -> Option<String> {
        let stmts = &self.facts.program.stmts;
        let statement = self.plan.array_statements.iter().max_by(|a, b| a.1.total_cmp(&b.1));
        let statement = statement.filter(|entry| entry.1 >= LEAST_BLOCKING_SHARE);
        let (span, share, cause) = match (self.blocking_loop(), statement) {
            (found, Some(&(stmt, share))) if found.is_none_or(|found| found.only_repeats || found.share < share) => {
                (stmts[stmt].span, share, "a statement on whole arrays; --restructure writes it as DO loops".into())
            }
            (found, _) => {
                let found = found?;
                let reason = found.reasons.first()?;
                (found.span, found.share, format!("{} [{}]", reason.message, reason.code.id()))
            }
        };
        Some(format!("largest blocker: {} ({:.0}% of the serial time): {cause}", self.place(span), 100.0 * share))
    }

    /// The loop to look at first. One that only repeats the others, as a time loop does, comes last.
    pub(super) fn blocking_loop(&self) -> Option<&LoopReport> {
        self.hottest_on_host(|found| !found.only_repeats).or_else(|| self.hottest_on_host(|_| true))
    }

    fn hottest_on_host(&self, counts: impl Fn(&LoopReport) -> bool) -> Option<&LoopReport> {
        let stays = |found: &&LoopReport| is_wholly_on_host(found) && !found.reasons.is_empty() && counts(found);
        let most = self.plan.loops.iter().filter(stays).map(|found| found.share).fold(LEAST_BLOCKING_SHARE, f64::max);
        // An outer loop is as hot as the nest in it, which is the one to look at.
        let hottest = self.plan.loops.iter().filter(stays).filter(|found| found.share >= 0.9 * most);
        hottest.min_by(|a, b| a.share.total_cmp(&b.share))
    }
}
