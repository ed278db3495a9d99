//! The changes to the code that `--restructure` has made, or would make.

use serde_json::{Value, json};

use super::{Report, some_of};
use crate::analysis::{Code, Reason};
use crate::plan::{Decision, LoopReport, duration};
use crate::restructure::{Change, Restructuring};
use crate::source::Span;

impl Report<'_> {
    pub fn applied_restructuring(&self) -> Option<&Restructuring> {
        self.restructuring.filter(|found| found.is_applied)
    }

    fn sentence(&self, change: &Change) -> String {
        let steps = change.reasons.join("; ");
        let Some([before, after]) = change.seconds.map(|seconds| seconds.map(duration)) else {
            return format!("genacc {steps}");
        };
        match self.applied_restructuring().is_some() {
            true => format!("genacc {steps}, for a predicted {after} in place of {before}"),
            false => format!("it would take a predicted {after} in place of {before} if genacc {steps}"),
        }
    }

    /// A loop's own reasons, and the changes that are about it.
    pub fn reasons(&self, found: &LoopReport) -> Vec<Reason> {
        let (line, mut own) = (self.facts.program.users_line(found.span), found.reasons.clone());
        let is_left = found.decision == Decision::Host && !found.launches_kernels;
        if let Some(cause) = self.refusals.get(&Span { line, ..found.span }).filter(|_| is_left) {
            own.push(Reason::new(
                Code::NotRestructured,
                found.span,
                format!("genacc did not change it, because {cause}"),
            ));
        }
        let Some(restructuring) = self.restructuring else { return own };
        let is_about_it = |change: &&Change| match restructuring.is_applied {
            true => found.decision == Decision::Offload && change.lines.contains(&line),
            false => change.span.line == line,
        };
        let code = if restructuring.is_applied { Code::Restructured } else { Code::Restructure };
        let changes = restructuring.changes.iter().filter(|change| change.span.file == found.span.file);
        let added = changes.filter(is_about_it).map(|change| Reason::new(code, found.span, self.sentence(change)));
        own.into_iter().chain(added).collect()
    }

    pub(super) fn restructuring_notes(&self) -> Vec<String> {
        let applied = self.applied_restructuring().into_iter().flat_map(|found| &found.changes);
        applied.map(|change| format!("{}: {}", self.place_of_change(change), self.sentence(change))).collect()
    }

    /// A change counts the user's lines already.
    fn place_of_change(&self, change: &Change) -> String {
        format!("{}:{}", self.path(change.span), change.span.line)
    }

    /// What `--restructure` would gain. The changed program was read, proved and planned for that.
    pub fn restructuring_offer(&self) -> Option<String> {
        let restructuring = self.restructuring.filter(|found| !found.is_applied)?;
        let mut places: Vec<String> = restructuring.changes.iter().map(|change| self.place_of_change(change)).collect();
        places.dedup();
        Some(format!("--restructure would change {}, for {}", some_of(places), self.gain(restructuring.seconds)))
    }

    pub(super) fn restructuring_json(&self) -> Value {
        let change = |change: &Change| {
            json!({
                "file": self.path(change.span),
                "line": change.span.line,
                "steps": change.reasons,
                "before_s": change.seconds.map(|seconds| seconds[0]),
                "after_s": change.seconds.map(|seconds| seconds[1]),
            })
        };
        json!(self.restructuring.map(|found| json!({
            "applied": found.is_applied,
            "before_s": found.seconds[0],
            "after_s": found.seconds[1],
            "changes": found.changes.iter().map(change).collect::<Vec<_>>(),
        })))
    }
}
