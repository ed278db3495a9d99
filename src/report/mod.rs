//! A plan as people and programs read it.

mod diff;
mod json;
mod summary;
mod text;

pub use diff::patch;

use crate::analysis::Facts;
use crate::cost::Machine;
use crate::plan::{Decision, Plan};
use crate::source::{Sources, Span};

#[derive(Clone, Copy)]
pub struct Report<'a> {
    pub sources: &'a Sources,
    pub facts: &'a Facts<'a>,
    pub machine: &'a Machine,
    pub plan: &'a Plan,
}

impl Report<'_> {
    fn path(&self, span: Span) -> String {
        self.sources[span.file].path.to_string_lossy().into_owned()
    }

    fn place(&self, span: Span) -> String {
        format!("{}:{}", self.path(span), span.line)
    }
}

fn decision_name(decision: Decision) -> &'static str {
    match decision {
        Decision::Offload => "offload",
        Decision::Inside => "inside",
        Decision::Host => "host",
    }
}
