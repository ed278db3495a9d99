//! `explain --format html`: one page that needs no other file and runs no script.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::{MAX_LISTED, Report, decision_name, rough, worth_showing};
use crate::analysis::Reason;
use crate::cost::Direction;
use crate::ir::Point;
use crate::plan::{Crossing, Decision, LoopReport, Obstacle, Role, duration};
use crate::source::{FileId, Result, SourceFile, Span};

const MAX_ARRAYS: usize = 60;

fn bytes(count: f64) -> String {
    match [(1e9, "GB"), (1e6, "MB"), (1e3, "kB")].into_iter().find(|(unit, _)| count >= *unit) {
        Some((unit, name)) => format!("{} {name}", rough(count / unit)),
        None => format!("{count:.0} B"),
    }
}

/// A message, with what it has in backticks as code.
fn prose(text: &str) -> Markup {
    html! { @for (at, part) in text.split('`').enumerate() { @if at % 2 == 1 { code { (part) } } @else { (part) } } }
}

/// A message without the times at its end, which have columns of their own.
fn without_times(message: &str) -> &str {
    ["; predicted ", ": predicted "].iter().find_map(|start| message.split_once(start)).map_or(message, |parts| parts.0)
}

impl Report<'_> {
    pub fn html(&self, top: usize) -> Result<String> {
        let (annotated, nests) = (self.annotated_files()?, self.nests());
        let shown = worth_showing(&nests, top);
        let mut ranked = self.ranked();
        ranked.retain(|found| found.decision != Decision::Inside);
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { "genacc report" }
                    style { (PreEscaped(include_str!("page.css"))) }
                }
                body {
                    h1 { "genacc report" }
                    (self.answer())
                    @if !self.plan.kernels.is_empty() { (self.comparison()) }
                    (self.steps())
                    h2 { "Nests" }
                    (self.ranking(&shown))
                    @if shown.len() < nests.len() { p { "And " (nests.len() - shown.len()) " cooler nests." } }
                    @if let Some(line) = self.repeaters() { p.closing { (line) } }
                    h2 { "Roofline" }
                    p { "Each nest is grey on one core, and green on the device if it moves. Its area grows with its share of the serial time. Caches can lift it above a roof, and one that only copies lies in the corner." }
                    (self.roofline(&ranked))
                    h2 { "Transfers" }
                    (self.transfers())
                    @let notes = self.notes();
                    @if !notes.is_empty() { h2 { "Notes" } ul { @for note in notes { li { (prose(&note)) } } } }
                    h2 { "Source" }
                    @for (id, text) in &annotated { (self.listing(*id, text)) }
                }
            }
        };
        Ok(page.into_string() + "\n")
    }

    pub(super) fn anchor(&self, span: Span) -> String {
        format!("f{}l{}", span.file.0, span.line)
    }

    fn link(&self, span: Span) -> Markup {
        // The name alone will do unless another given file has it too.
        let path = &self.sources[span.file].path;
        let is_shared =
            self.sources.given().any(|(id, file)| id != span.file && file.path.file_name() == path.file_name());
        let name = path.file_name().filter(|_| !is_shared).unwrap_or(path.as_os_str());
        self.link_as(span, &format!("{}:{}", name.display(), self.facts.program.users_line(span)))
    }

    /// A long path may break after each folder, and anywhere if it must. Only given files are listed, and so linked.
    fn link_as(&self, span: Span, place: &str) -> Markup {
        let text = html! { @for part in place.split_inclusive('/') { (part) wbr; } };
        html! { @if self.sources[span.file].given { a href={ "#" (self.anchor(span)) } title=(self.place(span)) { (text) } } @else { (text) } }
    }

    fn answer(&self) -> Markup {
        let gain = rough(self.plan.serial.seconds / self.plan.offloaded.seconds.max(f64::MIN_POSITIVE));
        html! {
            p.answer { @if self.plan.kernels.is_empty() { "Nothing moves to the device" } @else { (gain) " times the serial speed, predicted" } }
            @if let Some(line) = self.moved_part() { p.closing { (prose(&line)) } }
            p.closing { (self.summary()) }
        }
    }

    fn steps(&self) -> Markup {
        let (advice, offer) = (&self.plan.advice, self.restructuring_offer());
        html! { @if !advice.is_empty() || offer.is_some() {
            h2 { "Next steps" }
            @if let Some(offer) = offer { p.step { (offer) } }
            @for (at, step) in advice.iter().enumerate() { div.step {
                p { b { "Step " (at + 1) } (self.conditions(at, step)) ": " b { (self.promise(step)) } }
                @for Obstacle { reason, others, .. } in &step.obstacles { div.obstacle {
                    p { (self.link(reason.span)) ": " (prose(&reason.message)) " " code.tag { (reason.code.id()) } }
                    pre { (self.statement(reason.span)) }
                    @if !others.is_empty() { p {
                        "Likewise at "
                        @for (at, &span) in others.iter().take(MAX_LISTED).enumerate() {
                            @if at > 0 { ", " }
                            @if at > 0 && others[at - 1].file == span.file { (self.link_as(span, &self.facts.program.users_line(span).to_string())) }
                            @else { (self.link(span)) }
                        }
                        @if others.len() > MAX_LISTED { " and " (others.len() - MAX_LISTED) " more" }
                    } }
                    p { "What to do: " (prose(self.help(reason))) "." }
                } }
            } }
        } }
    }

    fn comparison(&self) -> Markup {
        let (plan, spent) = (self.plan, self.plan.spending[1]);
        let times = [
            ("host", "host", spent.host_s),
            ("start", "start-up", spent.start_up_s),
            ("link", "transfers", spent.link_s),
            ("offload", "kernels", spent.kernel_s),
        ];
        let bar = |parts: &[(&str, &str, f64)], most: f64| {
            html! { td.bar { @for (class, name, value) in parts { span class=(class) title=(name) style={ "width:" (format!("{:.2}", 100.0 * value / most.max(f64::MIN_POSITIVE))) "%" } {} } } }
        };
        let (seconds, joules) =
            (plan.serial.seconds.max(plan.offloaded.seconds), plan.serial.joules.max(plan.offloaded.joules));
        html! {
            table.bars {
                tr { th { "Time, serial" } td.number { (duration(plan.serial.seconds)) } (bar(&[("host", "host", plan.serial.seconds)], seconds)) }
                tr { th { "Time, offloaded" } td.number { (duration(plan.offloaded.seconds)) } (bar(&times, seconds)) }
                tr { th { "Energy, serial" } td.number { (rough(plan.serial.joules)) " J" } (bar(&[("host", "host", plan.serial.joules)], joules)) }
                tr { th { "Energy, offloaded" } td.number { (rough(plan.offloaded.joules)) " J" } (bar(&[("offload", "host and device", plan.offloaded.joules)], joules)) }
            }
            p { "Offloaded: " @for (class, name, value) in times { span class={ "key " (class) } {} (name) " " (duration(value)) " " } }
        }
    }

    fn ranking(&self, loops: &[&LoopReport]) -> Markup {
        let on_device = |found: &LoopReport| Some(duration(found.nest.as_ref()?.device?.0.seconds));
        html! { div.wide { table {
            tr { th.number { "Share" } th { "Nest" } th { "Runs on" } th.number { "Host" } th.number { "Device" } th { "Reason" } }
            @for found in loops { tr {
                td.number { (format!("{:.1}%", 100.0 * found.share)) }
                td.place { (self.link(found.span)) " " code { (self.facts.program.procs[found.proc].name) } }
                td { span class={ "key " (decision_name(found.decision)) } {} (if found.decision == Decision::Host { "host" } else { "device" }) }
                td.number { (duration(found.share * self.plan.spending[0].host_s)) }
                td.number { (on_device(found).unwrap_or_default()) }
                td.reason { @if let Some(reason) = found.reasons.first() { (prose(without_times(&reason.message))) } }
            } }
        } } }
    }

    fn transfers(&self) -> Markup {
        let program = self.facts.program;
        // One row for each array, the heaviest first.
        let mut arrays: BTreeMap<&str, Vec<&Crossing>> = BTreeMap::new();
        for crossing in self.plan.crossings.iter().filter(|crossing| crossing.bytes > 0.0) {
            arrays.entry(&program.vars[crossing.var].name).or_default().push(crossing);
        }
        let total = |all: &[&Crossing]| all.iter().map(|crossing| crossing.times * crossing.bytes).sum::<f64>();
        let mut arrays: Vec<_> = arrays.into_iter().collect();
        arrays.sort_by(|a, b| total(&b.1).total_cmp(&total(&a.1)));
        html! {
            @if arrays.is_empty() { p { "No array crosses the link." } } @else { div.wide { table {
                tr { @for title in ["Array", "In all", "To the device", "To the host"] { th { (title) } } }
                @for (name, all) in arrays.iter().take(MAX_ARRAYS) { tr {
                    td.name { code { (name) } }
                    td.number { (bytes(total(all))) }
                    @for direction in [Direction::ToDevice, Direction::ToHost] { td.place {
                        @for crossing in all.iter().filter(|crossing| crossing.direction == direction) { div {
                            (if matches!(crossing.point, Point::Before(_)) { "before " } else { "after " })
                            (self.link(program.stmts[crossing.point.stmt()].span))
                            ": " (format!("{:.0}", crossing.times)) " \u{d7} " (bytes(crossing.bytes))
                        } }
                    } }
                } }
            } } }
            @if arrays.len() > MAX_ARRAYS { p { "And " (arrays.len() - MAX_ARRAYS) " lighter arrays." } }
        }
    }

    fn listing(&self, id: FileId, text: &[u8]) -> Markup {
        let (planned, file) = (&self.sources[id], SourceFile::new(self.sources[id].path.clone(), text.to_vec(), true));
        let mut own_lines = (1..=planned.line_count()).filter(|&line| !planned.is_marked(line));
        let loops = || self.plan.loops.iter().filter(|found| found.span.file == id);
        let by_line: BTreeMap<u32, &LoopReport> = loops().rev().map(|found| (found.span.line, found)).collect();
        let lines = (1..=file.line_count())
            .map(|line| (file.line(line).to_str_lossy(), (!file.is_marked(line)).then(|| own_lines.next()).flatten()));
        let kernels = loops().filter(|found| found.decision == Decision::Offload).count();
        // What stops all loops of a nest is said at the outermost.
        let mut said = BTreeSet::new();
        let mut is_new = |reason: &Reason| said.insert((reason.span, reason.message.clone()));
        html! { details open[kernels > 0] {
            summary { code { (file.path.display()) } ": " (loops().count()) " loops, " (kernels) " offloaded" }
            div.source { @for (text, line) in lines { @match line {
                None => div.added { i {} (text) },
                Some(line) => {
                    @let span = Span { file: id, line };
                    div id=(self.anchor(span)) { i { (self.facts.program.users_line(span)) } (text) }
                    @if let Some(found) = by_line.get(&line).filter(|found| found.decision != Decision::Inside) { @for reason in self.reasons(found).into_iter().filter(&mut is_new) {
                        aside class=(decision_name(found.decision)) {
                            b { (reason.code.id()) } " " (prose(&reason.message))
                            @if found.role == Role::Repeater { " \u{2014} it repeats the nests in it, and is rightly serial" }
                            @else if let Some(remedy) = self.remedy(&reason) { " \u{2014} " (prose(remedy)) }
                        }
                    } }
                },
            } } }
        } }
    }
}
