//! A plan as people and programs read it.

mod assertions;
mod build;
mod changes;
mod closing;
mod code;
mod diff;
mod forecast;
mod html;
mod json;
mod roofline;
mod sarif;
pub mod suite;
mod summary;
mod text;

pub use code::explanation;
pub use diff::{coloured, patch};
pub use forecast::Standing;

use crate::analysis::Facts;
use crate::cost::Machine;
use crate::emit::Dialect;
use crate::plan::{Decision, Plan};
use crate::restructure::Restructuring;
use crate::source::{Sources, Span};

#[derive(Clone, Copy)]
pub struct Report<'a> {
    /// The text that was planned.
    pub sources: &'a Sources,
    /// The given files as the user has them. Reports show their lines.
    pub originals: &'a Sources,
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
