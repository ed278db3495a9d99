//! Which nests move to the device, how they are scheduled, where data lives and when it moves.
//!
//! The stages are the folders `kernel`, `schedule`, `data`, `select`, `guard` and `explain`. Each imports only from those before it.

mod assemble;
mod common_blocks;
mod comparison;
mod context;
mod data;
mod explain;
mod guard;
mod host_visits;
mod kernel;
mod model;
mod options;
mod result;
mod rooms;
mod schedule;
mod select;
mod survey;

pub use self::comparison::test_for;
use self::context::with_context;
pub use self::explain::advice::{Obstacle, Step};
pub use self::explain::decisions::{Decision, LoopReport, Role, duration};
pub use self::explain::forecast::Nest;
pub use self::explain::traffic::{Crossing, Traffic};
pub use self::model::{
    Comparison, Kernel, Level, Mapping, Move, MoveKind, NanStep, NanWatch, SpreadLoop, Staging, Test,
};
pub use self::options::{Options, Scope, Selector};
pub use self::result::Plan;
pub use self::schedule::lanes::can_run_on_lanes;
pub use self::select::break_even::Sizes;
pub use self::survey::Survey;
use crate::analysis::Facts;
use crate::cost::Machine;
use crate::source::Result;

impl Plan {
    pub fn new(facts: &Facts, machine: &Machine, options: &Options) -> Result<Self> {
        let verdicts = facts.judge_loops(options.target.rules(options.strict_fp));
        with_context(facts, &verdicts, machine, options, assemble::plan)
    }

    /// Takes the serial run from the plan of the program before it was restructured.
    pub fn against(self, original: &Self) -> Self {
        Self { serial: original.serial, spending: [original.spending[0], self.spending[1]], ..self }
    }
}
