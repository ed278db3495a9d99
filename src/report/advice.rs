//! The next steps, in words and as JSON.

use bstr::ByteSlice;
use serde_json::{Value, json};

use super::{Report, is_wholly_on_host, rough};
use crate::analysis::Code;
use crate::plan::{LoopReport, Obstacle, Role, Step};
use crate::source::{SourceFile, Span};

/// A loop with less of the serial time is not worth naming.
const LEAST_SHARE: f64 = 0.01;
/// How many obstacles of a step `annotate` spells out.
const MAX_OBSTACLES: usize = 3;
/// A line of generated code can be of any length.
const MAX_STATEMENT: usize = 160;

impl Report<'_> {
    /// The first step: each statement with its cause and its remedy, then the gain.
    pub fn largest_blocker(&self) -> Option<String> {
        let step = self.plan.advice.first()?;
        let mut lines = Vec::new();
        for (at, Obstacle { reason, others, .. }) in step.obstacles.iter().take(MAX_OBSTACLES).enumerate() {
            let title = if at == 0 { "largest blocker" } else { "  together with" };
            lines.push(format!("{title}: {}: {} [{}]", self.place(reason.span), reason.message, reason.code.id()));
            lines.push(format!("    | {}", self.statement(reason.span)));
            if !others.is_empty() {
                lines.push(format!("    likewise: {}", self.places(others)));
            }
            lines.push(format!("    remedy: {}", self.help(reason)));
        }
        if step.obstacles.len() > MAX_OBSTACLES {
            lines.push(format!(
                "  together with {} more, which `genacc explain` lists",
                step.obstacles.len() - MAX_OBSTACLES
            ));
        }
        lines.push(format!("  gain: {}", self.promise(step)));
        Some(lines.join("\n"))
    }

    /// The whole run before and after a change.
    pub(super) fn gain(&self, [before, after]: [f64; 2]) -> String {
        let speed = rough(self.plan.serial.seconds / after.max(f64::MIN_POSITIVE));
        format!("a predicted {} s in place of {} s, {speed} times the serial speed", rough(after), rough(before))
    }

    pub(super) fn promise(&self, step: &Step) -> String {
        let proviso = if step.is_planned { "" } else { ", if the data can then stay on the device" };
        format!("{}{proviso}", self.gain(step.seconds))
    }

    /// What a step's gain depends on, to follow its number.
    pub(super) fn conditions(&self, at: usize, step: &Step) -> String {
        let order = if at == 0 { String::new() } else { format!(", after step {at}") };
        match step.obstacles.len() {
            1 => order,
            2 => format!("{order}, with both of these"),
            count => format!("{order}, with all {count} of these"),
        }
    }

    /// The file whose lines the user counts.
    pub(super) fn users_file(&self, span: Span) -> &SourceFile {
        let file = &self.sources[span.file];
        if file.given { &self.originals[span.file] } else { file }
    }

    /// A statement's first line, without what could steer a terminal.
    pub(super) fn statement(&self, span: Span) -> String {
        let line = self.users_file(span).line(self.facts.program.users_line(span)).to_str_lossy();
        let shown = line.trim().chars().map(|letter| if letter.is_control() { ' ' } else { letter });
        let more = if line.trim().chars().count() > MAX_STATEMENT { " ..." } else { "" };
        shown.take(MAX_STATEMENT).collect::<String>() + more
    }

    /// Whether some step names a line.
    pub(super) fn is_advised(&self, span: Span) -> bool {
        let mut obstacles = self.plan.advice.iter().flat_map(|step| &step.obstacles);
        obstacles.any(|found| found.reason.span == span || found.others.contains(&span))
    }

    /// The nest of the first step with its reason. Without a step, the hottest nest or array statement on the host.
    pub(super) fn first_obstacle(&self) -> Option<(Span, Code)> {
        if let Some(found) = self.plan.advice.first().and_then(|step| step.obstacles.first()) {
            return Some((found.nest, found.reason.code));
        }
        let nests = self.plan.loops.iter().filter(|found| found.role == Role::Head && is_wholly_on_host(found));
        let nests = nests.filter_map(|found| Some((found.share, found.span, found.reasons.first()?.code)));
        let stmts = &self.facts.program.stmts;
        let statements =
            self.plan.array_statements.iter().map(|&(stmt, share)| (share, stmts[stmt].span, Code::ArraySyntax));
        // An array statement in a nest is as hot as the nest at most, which comes later and so wins a tie.
        let (share, span, code) = statements.chain(nests).max_by(|a, b| a.0.total_cmp(&b.0))?;
        (share >= LEAST_SHARE).then_some((span, code))
    }

    /// The loops that have no row, because they only repeat those that do.
    pub(super) fn repeaters(&self) -> Option<String> {
        let is_listed = |found: &&LoopReport| found.role == Role::Repeater && found.share >= LEAST_SHARE;
        let places: Vec<Span> = self.plan.loops.iter().filter(is_listed).map(|found| found.span).collect();
        if places.is_empty() {
            return None;
        }
        Some(format!("rightly serial around them: {}", self.places(&places)))
    }

    pub(super) fn advice_json(&self) -> Value {
        let place = |span: Span| json!({"file": self.path(span), "line": self.facts.program.users_line(span)});
        let obstacle = |found: &Obstacle| {
            let mut entry = self.reason_json(&found.reason);
            entry["statement"] = self.statement(found.reason.span).into();
            entry["nest"] = place(found.nest);
            entry["likewise"] = found.others.iter().map(|&span| place(span)).collect();
            entry
        };
        let step = |step: &Step| {
            json!({
                "obstacles": step.obstacles.iter().map(obstacle).collect::<Vec<_>>(),
                "before_s": step.seconds[0],
                "after_s": step.seconds[1],
                "placed": step.is_planned,
            })
        };
        self.plan.advice.iter().map(step).collect()
    }
}
