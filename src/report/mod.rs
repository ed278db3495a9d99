//! A plan as people and programs read it.

mod advice;
mod annotated;
mod assertions;
mod build;
mod changes;
mod closing;
mod code;
mod diff;
pub mod dump;
mod forecast;
mod html;
mod json;
mod long_run;
mod machines;
mod notes;
mod preprocessing;
mod roofline;
mod sarif;
pub mod suite;
mod summary;
mod text;

pub use code::explanation;
pub use diff::{coloured, patch};
pub use machines::Standing;

pub use self::build::BuildSystem;
use crate::analysis::{Facts, Reason};
use crate::cost::Machine;
use crate::emit::Dialect;
use crate::plan::{Decision, LoopReport, Plan, Role};
use crate::restructure::Restructuring;
use crate::source::{Flags, Language, Sources, Span};

/// How many places a sentence lists.
const MAX_LISTED: usize = 8;

#[derive(Clone, Copy)]
pub struct Report<'a> {
    /// The text that was planned.
    pub sources: &'a Sources,
    /// The given files as the user has them. Reports show their lines.
    pub originals: &'a Sources,
    pub flags: &'a Flags,
    pub build: Option<BuildSystem>,
    /// What reading the program has to say.
    pub input_notes: &'a [String],
    pub restructuring: Option<&'a Restructuring>,
    /// Why `--restructure` has left some lines of the user's alone.
    pub refusals: &'a std::collections::BTreeMap<Span, &'static str>,
    pub dialect: Dialect,
    pub facts: &'a Facts<'a>,
    pub machine: &'a Machine,
    pub plan: &'a Plan,
}

impl Report<'_> {
    fn path(&self, span: Span) -> String {
        self.sources[span.file].path.to_string_lossy().into_owned()
    }

    pub fn place(&self, span: Span) -> String {
        format!("{}:{}", self.path(span), self.facts.program.users_line(span))
    }

    /// Some places in order, with each file named once for its lines.
    fn places(&self, spans: &[Span]) -> String {
        let shown = |(at, &span): (usize, &Span)| match spans[..at].last() {
            Some(last) if last.file == span.file => self.facts.program.users_line(span).to_string(),
            _ => self.place(span),
        };
        some_of(spans.iter().enumerate().map(shown).collect())
    }

    fn offloaded(&self) -> impl Iterator<Item = &LoopReport> {
        self.plan.loops.iter().filter(|found| found.decision == Decision::Offload)
    }

    /// The kernels' part of the predicted serial time.
    fn covered_share(&self) -> f64 {
        // `sum` would give -0 without a kernel.
        self.offloaded().fold(0.0, |sum, found| sum + found.share).min(1.0)
    }

    /// All loops, the hottest first.
    fn ranked(&self) -> Vec<&LoopReport> {
        let mut ranked: Vec<&LoopReport> = self.plan.loops.iter().collect();
        ranked.sort_by(|a, b| b.share.total_cmp(&a.share));
        ranked
    }

    /// The outermost loop of each nest, the hottest first.
    fn nests(&self) -> Vec<&LoopReport> {
        self.ranked().into_iter().filter(|found| found.role == Role::Head).collect()
    }

    /// What to do about a reason, in the language of its file.
    fn help(&self, reason: &Reason) -> &'static str {
        // A file that is not C is Fortran's, or is included by it.
        let is_c = |language| matches!(language, Some(Language::C | Language::CHeader));
        let has_c = || self.sources.given().any(|(_, file)| file.language() == Some(Language::C));
        let is_fortran = !is_c(self.sources[reason.span.file].language()) || !has_c();
        reason.help.unwrap_or(reason.code.remedy_in(is_fortran))
    }

    /// The same, unless that is to do nothing.
    fn remedy(&self, reason: &Reason) -> Option<&'static str> {
        Some(self.help(reason)).filter(|remedy| !remedy.starts_with("nothing"))
    }
}

/// The first `top` loops, and every offloaded one.
fn worth_showing<'a>(ranked: &[&'a LoopReport], top: usize) -> Vec<&'a LoopReport> {
    let shown = ranked.iter().enumerate().filter(|(rank, found)| *rank < top || found.decision == Decision::Offload);
    shown.map(|(_, found)| *found).collect()
}

fn is_wholly_on_host(found: &LoopReport) -> bool {
    found.decision == Decision::Host && !found.launches_kernels
}

/// The first few of a list, and how many more it has.
fn some_of(all: Vec<String>) -> String {
    match all.len() {
        ..=MAX_LISTED => all.join(", "),
        count => format!("{} and {} more", all[..MAX_LISTED].join(", "), count - MAX_LISTED),
    }
}

/// Three significant digits.
fn rough(value: f64) -> String {
    match value {
        0.0 => "0".into(),
        1e-3..1e7 => format!("{value:.*}", (2.0 - value.log10().floor()).max(0.0) as usize),
        _ => format!("{value:.2e}"),
    }
}

fn decision_name(decision: Decision) -> &'static str {
    match decision {
        Decision::Offload => "offload",
        Decision::Inside => "inside",
        Decision::Host => "host",
    }
}

/// Rows with their columns lined up.
fn write_table(out: &mut impl std::io::Write, rows: &[impl AsRef<[String]>]) -> std::io::Result<()> {
    let width = |column: usize| {
        rows.iter().filter_map(|row| Some(row.as_ref().get(column)?.chars().count())).max().unwrap_or(0)
    };
    let widths: Vec<usize> = (0..rows.first().map_or(0, |row| row.as_ref().len())).map(width).collect();
    rows.iter().try_for_each(|row| {
        let cells: Vec<String> =
            row.as_ref().iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}")).collect();
        writeln!(out, "{}", cells.join("  ").trim_end())
    })
}
