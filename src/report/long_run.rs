//! The note on a short run, and on the long one that was planned for in its place.

use super::Report;
use crate::ir::StmtId;

/// Of several time loops, one with less of the serial time is not worth naming.
const NOTABLE_SHARE: f64 = 0.05;

impl Report<'_> {
    pub(super) fn long_run_note(&self) -> Option<String> {
        let (run, stmts) = (self.plan.long_run.as_ref()?, &self.facts.program.stmts);
        let is_notable = |stmt: StmtId| {
            self.plan.loops.iter().any(|found| found.span == stmts[stmt].span && found.share >= NOTABLE_SHARE)
        };
        let (mut seen, mut planned) = (Vec::new(), Vec::new());
        for (name, change) in &run.values {
            seen.push(format!("{name} = {}", change.seen));
            if change.planned != change.seen {
                planned.push(format!("{name} = {}", change.planned));
            }
        }
        for (stmt, change) in run.loops.iter().filter(|(stmt, _)| run.loops.len() == 1 || is_notable(*stmt)) {
            let place = self.place(stmts[*stmt].span);
            seen.push(format!("{:.0} trips at {place}", change.seen));
            planned.push(format!("{:.0} trips at {place}", change.planned));
        }
        let (seen, planned) = (seen.join(", "), planned.join(", "));
        Some(match (seen.is_empty(), planned.is_empty()) {
            (true, _) => {
                "the plan takes its trip counts and branches from the run, which showed no run-time size".into()
            }
            (false, true) => format!("the run had {seen}, and the plan is for such a run"),
            (false, false) => format!("the run had {seen}; the plan is for one with {planned}"),
        })
    }
}
