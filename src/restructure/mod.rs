//! Changes to the code itself that let more of it run on the device, or run faster there.
//!
//! Each transformation is proved legal by the analyses, written as an edit of the user's tokens, and priced by `plan`.

mod band;
mod code;
mod draft;
mod reading;
mod regions;
mod scene;
mod search;
mod steps;

use self::draft::Hunk;
pub use self::draft::{Change, Draft};
use self::search::Search;
use crate::analysis::Facts;
use crate::cost::{Cost, Machine};
use crate::ir::Program;
use crate::plan::{Decision, Options, Plan};
use crate::source::{Compiler, FileId, FortranFlags, Result, Sources, Span};

/// The statements that all trials together may read: for a change of the code, and for a hint at one.
const BUDGET: usize = 1_500_000;
const HINT_BUDGET: usize = 150_000;
/// How much cheaper the whole program must get.
const REQUIRED_GAIN: f64 = 1.05;

pub struct Task<'a> {
    /// The user's files.
    pub sources: &'a Sources,
    pub read: &'a dyn Fn(&mut Sources) -> Result<Program>,
    pub is_editable: &'a dyn Fn(FileId) -> bool,
    pub compiler: &'a Compiler,
    pub flags: &'a FortranFlags,
    pub machine: &'a Machine,
    pub options: &'a Options,
}

pub struct Restructuring<'a> {
    pub draft: Draft<'a>,
    /// What the whole program is then predicted to take.
    pub cost: Cost,
}

fn trace(message: impl FnOnce() -> String) {
    if std::env::var_os("GENACC_TRACE").is_some() {
        eprintln!("{}", message());
    }
}

impl<'a> Task<'a> {
    /// The changes that pay, given the plan for the program as it is.
    pub fn restructure(&'a self, plan: &Plan) -> Result<Option<Restructuring<'a>>> {
        self.search(plan, BUDGET, None)
    }

    /// The same for just the loops that something keeps on the host.
    pub fn unblock(&'a self, plan: &Plan) -> Result<Option<Restructuring<'a>>> {
        let blocked = plan.loops.iter().filter(|found| found.decision == Decision::Host).map(|found| found.span);
        let statements = plan.array_statements.iter().map(|entry| entry.0);
        let spans: Vec<Span> = blocked.collect();
        let _ = statements;
        self.search(plan, HINT_BUDGET, Some(&|span| spans.contains(&span)))
    }

    fn search(
        &'a self,
        plan: &Plan,
        budget: usize,
        only: Option<&dyn Fn(Span) -> bool>,
    ) -> Result<Option<Restructuring<'a>>> {
        if !self.options.all_safe && plan.serial.seconds < self.machine.compiler.start_up_s {
            return Ok(None);
        }
        let manners = reading::manners(self);
        let mut draft = Draft::new(self.sources);
        Search { task: self, manners: &manners, budget: budget.into(), only }.run(&mut draft)?;
        while !draft.hunks.is_empty() {
            let (cost, kernels) = self.price(&draft)?;
            let is_used =
                |hunk: &Hunk| kernels.iter().any(|span| span.file == hunk.file && hunk.lines.contains(&span.line));
            trace(|| {
                format!(
                    "whole: {} -> {}; unused {:?}",
                    plan.offloaded.seconds,
                    cost.seconds,
                    draft.hunks.iter().filter(|hunk| !is_used(hunk)).map(|hunk| &hunk.original).collect::<Vec<_>>()
                )
            });
            if draft.hunks.iter().all(is_used) {
                let [after, before] = [cost, plan.offloaded].map(|cost| self.options.objective.score(cost));
                return Ok(
                    (self.options.all_safe || after * REQUIRED_GAIN < before).then_some(Restructuring { draft, cost })
                );
            }
            draft.retain(is_used);
        }
        Ok(None)
    }

    /// A draft's whole plan: what it costs, and where its kernels are.
    fn price(&self, draft: &Draft) -> Result<(Cost, Vec<Span>)> {
        let program = (self.read)(&mut draft.sources())?;
        let plan =
            Plan::new(&Facts::new(&program), self.machine, &Options { explains: false, ..self.options.clone() })?;
        Ok((plan.offloaded, plan.kernels.iter().map(|kernel| program.stmts[kernel.stmt()].span).collect()))
    }
}
