//! `explain` for people: the answer and the next steps, then the nests, why they stay, and the model's view.

use std::collections::BTreeSet;
use std::io::{self, Write};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use bstr::ByteSlice;

use super::{Report, decision_name, worth_showing, write_table};
use crate::analysis::{Code, Reason};
use crate::plan::{Decision, LoopReport, Obstacle, Role, Step};
use crate::source::Span;

impl Report<'_> {
    /// Shows the `top` hottest nests, and every offloaded one.
    pub fn text(&self, out: &mut impl Write, top: usize) -> io::Result<()> {
        for line in [self.moved(), Some(self.summary()), self.restructuring_offer()].iter().flatten() {
            writeln!(out, "{line}")?;
        }
        for (at, step) in self.plan.advice.iter().enumerate() {
            self.write_step(out, at, step)?;
        }
        let nests = self.nests();
        let shown = worth_showing(&nests, top);
        self.table(out, &shown)?;
        if shown.len() < nests.len() {
            writeln!(out, "and {} cooler nests; --top N shows more", nests.len() - shown.len())?;
        }
        self.repeaters().iter().try_for_each(|line| writeln!(out, "{line}"))?;
        for found in self.findings(&shown) {
            let is_obstacle = ![Code::Restructure, Code::Restructured].contains(&found.reason.code)
                && self.remedy(&found.reason).is_some();
            let level = if is_obstacle && found.reason.code != Code::Asserted {
                Level::WARNING.with_name("host")
            } else {
                Level::NOTE
            };
            writeln!(out, "\n{}", self.diagnostic(level, &found))?;
        }
        self.nest_table(out, &shown)?;
        writeln!(out)?;
        self.outlook(out)?;
        let notes = self.notes();
        if !notes.is_empty() {
            writeln!(out)?;
        }
        notes.iter().try_for_each(|note| writeln!(out, "note: {note}"))
    }

    fn write_step(&self, out: &mut impl Write, at: usize, step: &Step) -> io::Result<()> {
        writeln!(out, "\nStep {}{}: {}", at + 1, self.conditions(at, step), self.promise(step))?;
        step.obstacles
            .iter()
            .try_for_each(|found| writeln!(out, "{}", self.diagnostic(Level::WARNING.with_name("host"), found)))
    }

    fn table(&self, out: &mut impl Write, loops: &[&LoopReport]) -> io::Result<()> {
        if loops.is_empty() {
            return Ok(());
        }
        let row = |found: &&LoopReport| {
            let reason = found.reasons.first().map_or("", |reason| reason.code.id());
            let function = self.facts.program.procs[found.proc].name.clone();
            let parallel = if found.parallel { "yes" } else { "no" };
            [
                format!("{:5.1}%", 100.0 * found.share),
                self.place(found.span),
                function,
                parallel.into(),
                decision_name(found.decision).into(),
                reason.into(),
            ]
        };
        let header = [" share", "nest", "function", "parallel", "decision", "reason"].map(String::from);
        let rows: Vec<[String; 6]> = std::iter::once(header).chain(loops.iter().map(row)).collect();
        writeln!(out)?;
        write_table(out, &rows)
    }

    /// The reasons that neither the steps nor the table give, with those that are alike joined.
    fn findings(&self, shown: &[&LoopReport]) -> Vec<Obstacle> {
        let least =
            shown.iter().filter(|found| found.decision == Decision::Host).map(|found| found.share).fold(1.0, f64::min);
        let is_shown = |found: &&LoopReport| match found.role {
            Role::Head => shown.iter().any(|other| std::ptr::eq(*other, *found)),
            Role::Frame | Role::Repeater => found.share >= least,
            Role::Part => true,
        };
        let mut all: Vec<Obstacle> = Vec::new();
        for found in self.ranked().into_iter().filter(is_shown) {
            for reason in self.reasons(found).into_iter().filter(|reason| self.is_news(found, reason)) {
                let is_alike = |known: &&mut Obstacle| {
                    known.reason.kind() == reason.kind()
                        && (reason.code != Code::AssumesMacro || known.reason.message == reason.message)
                };
                match all.iter_mut().find(is_alike) {
                    Some(known) if known.reason.span == reason.span || known.others.contains(&reason.span) => {}
                    Some(known) => known.others.push(reason.span),
                    None => all.push(Obstacle { reason, nest: found.span, others: Vec::new() }),
                }
            }
        }
        all.iter_mut().for_each(|found| found.others.sort());
        all
    }

    fn is_news(&self, found: &LoopReport, reason: &Reason) -> bool {
        match (reason.code, found.role) {
            (Code::AssumesMacro, _) => found.decision != Decision::Host,
            (Code::Restructure, _) => true,
            (Code::Offloaded | Code::InnerIsBetter, _) | (_, Role::Part | Role::Repeater) => false,
            // How a loop would be spread says nothing while it stays.
            (Code::Private | Code::Atomic | Code::LastPrivate, _) => found.decision == Decision::Offload,
            (Code::ArraySyntax, _) => !self.is_advised(reason.span),
            _ => found.decision == Decision::Offload || !self.is_advised(reason.span),
        }
    }

    fn diagnostic(&self, level: Level, Obstacle { reason, nest, others }: &Obstacle) -> String {
        let mut marks = vec![(reason.span, AnnotationKind::Primary, "")];
        marks.extend(
            reason
                .related
                .filter(|related| related != nest)
                .map(|related| (related, AnnotationKind::Context, "and here")),
        );
        marks.extend((*nest != reason.span).then_some((*nest, AnnotationKind::Context, "in this loop")));
        let mut seen = BTreeSet::new();
        let files: Vec<_> = marks.iter().map(|mark| mark.0.file).filter(|&file| seen.insert(file)).collect();
        let title = level.primary_title(&reason.message).id(reason.code.id());
        let snippets = files
            .into_iter()
            .map(|file| self.snippet(marks.iter().copied().filter(|mark| mark.0.file == file).collect()));
        let places = self.places(others);
        let likewise = (!others.is_empty()).then(|| Level::NOTE.message(format!("likewise at {places}")));
        let help = self.remedy(reason).map(|remedy| Level::HELP.message(remedy));
        Renderer::styled().render(&[Group::with_title(title).elements(snippets).elements(likewise).elements(help)])
    }

    /// The marked lines of one file, with those between them for the renderer to fold.
    fn snippet(
        &self,
        mut marks: Vec<(Span, AnnotationKind, &'static str)>,
    ) -> Snippet<'static, annotate_snippets::Annotation<'static>> {
        let file = self.users_file(marks[0].0);
        marks.iter_mut().for_each(|mark| mark.0.line = self.facts.program.users_line(mark.0));
        let lines = marks.iter().map(|mark| mark.0.line);
        let (first, last) = (lines.clone().min().unwrap_or(1), lines.max().unwrap_or(1));
        let (mut text, mut annotations) = (String::new(), Vec::new());
        for number in first..=last.min(file.line_count().max(first)) {
            let line = file.line(number).to_str_lossy();
            let start = text.len() + line.len() - line.trim_start().len();
            let code = start..start + line.trim().len();
            for (_, kind, label) in marks.iter().filter(|mark| mark.0.line == number) {
                annotations.push(kind.span(code.clone()).label(Some(*label).filter(|label| !label.is_empty())));
            }
            text += &line;
            text.push('\n');
        }
        Snippet::source(text).path(self.path(marks[0].0)).line_start(first as usize).annotations(annotations)
    }
}
