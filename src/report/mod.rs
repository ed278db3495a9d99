//! A plan as people and programs read it.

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
mod roofline;
mod sarif;
pub mod suite;
mod summary;
mod text;

pub use code::explanation;
pub use diff::{coloured, patch};
pub use machines::Standing;

use crate::analysis::{Code, Facts};
use crate::cost::Machine;
use crate::emit::Dialect;
use crate::plan::{Decision, LoopReport, Plan};
use crate::restructure::Restructuring;
use crate::source::{Flags, Sources, Span};

/// A loop with less of the serial time is not worth naming as a blocker.
const LEAST_BLOCKING_SHARE: f64 = 0.01;

#[derive(Clone, Copy)]
pub struct Report<'a> {
    /// The text that was planned.
    pub sources: &'a Sources,
    /// The given files as the user has them. Reports show their lines.
    pub originals: &'a Sources,
    pub flags: &'a Flags,
    pub restructuring: Option<&'a Restructuring>,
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
}

/// The first `top` loops, and every offloaded one.
fn worth_showing<'a>(ranked: &[&'a LoopReport], top: usize) -> Vec<&'a LoopReport> {
    let shown = ranked.iter().enumerate().filter(|(rank, found)| *rank < top || found.decision == Decision::Offload);
    shown.map(|(_, found)| *found).collect()
}

fn is_wholly_on_host(found: &LoopReport) -> bool {
    found.decision == Decision::Host && !found.launches_kernels
}

/// A code's remedy, unless that is to do nothing.
fn advice(code: Code) -> Option<&'static str> {
    Some(code.remedy()).filter(|remedy| !remedy.starts_with("nothing"))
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
