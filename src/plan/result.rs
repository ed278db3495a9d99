//! A whole plan, with the estimates that explain it.

use crate::cost::{Cost, Spending};
use crate::ir::{AssertionId, ObjectId, Point, ProcId, StmtId, UnitId, VarId};
use crate::plan::explain::advice::Step;
use crate::plan::explain::decisions::LoopReport;
use crate::plan::explain::traffic::{Crossing, Traffic};
use crate::plan::guard::other_builds::Stops;
use crate::plan::model::{Kernel, Move, Test};
use crate::plan::select::break_even::Sizes;
use crate::profile::{Guess, LongRun};
use crate::source::Span;
use std::collections::BTreeMap;

const AMPLE_GAIN: f64 = 20.0;
const FAR_FASTER: f64 = 1.5;

#[derive(Debug, Default)]
pub struct Plan {
    /// The statement above which the device starts, if not at its first use.
    pub start_up: Option<StmtId>,
    /// The statement above which each rank of an MPI program takes a GPU of its own.
    pub choice_of_device: Option<StmtId>,
    /// The calls of MPI that get the device's addresses, each with one of its arrays.
    pub direct_messages: Vec<(StmtId, VarId)>,
    /// Whether its directives mix with the user's OpenMP, so that no build may follow both.
    pub excludes_openmp: bool,
    pub kernels: Vec<Kernel>,
    pub moves: Vec<Move>,
    /// What must hold of the constants and assigned sizes, each with the statement above which that is tested.
    pub requirements: Vec<(StmtId, Vec<Test>)>,
    /// The builds that each unit must refuse.
    pub stops: BTreeMap<UnitId, Stops>,
    /// Each procedure that runs on the device, with a procedure that calls it there.
    pub routines: Vec<(ProcId, ProcId)>,
    /// The static variables that those read, each with a line above which it is declared for the device.
    pub declared: Vec<(Span, ObjectId)>,
    /// The scalars that are mapped only to keep launches cheap.
    pub pool_keepers: Vec<(Point, VarId)>,
    /// The assertions that some proof needed.
    pub asserted: Vec<AssertionId>,
    /// The names among the options' parameters that the program does not have.
    pub unknown_params: Vec<String>,
    /// Every loop, in source order.
    pub loops: Vec<LoopReport>,
    /// The statements on whole arrays that stay on the host, each with its part of the predicted serial time.
    pub array_statements: Vec<(StmtId, f64)>,
    /// What the user could do for a faster plan. Each step builds on those before it.
    pub advice: Vec<Step>,
    pub serial: Cost,
    pub offloaded: Cost,
    /// What the serial and the offloaded run take.
    pub spending: [Spending; 2],
    /// The part of the serial time that lies in parallel loops.
    pub parallel_share: f64,
    pub traffic: Traffic,
    /// Each copy over the link, in source order.
    pub crossings: Vec<Crossing>,
    /// The values that the estimate assumed for run-time sizes and step counts, the most important first.
    pub assumed: Vec<(String, f64)>,
    pub guesses: Vec<(StmtId, Guess, f64)>,
    /// What a short run showed, and what was planned for in its place.
    pub long_run: Option<LongRun>,
    /// The sizes from which the plan pays, or from which one would if nothing does.
    pub break_even: Option<Sizes>,
}

impl Plan {
    /// Whether another plan could be far ahead of it.
    pub fn leaves_much(&self) -> bool {
        self.offloaded.seconds > self.serial.seconds / AMPLE_GAIN
    }

    pub fn is_far_ahead_of(&self, other: &Self) -> bool {
        !self.kernels.is_empty() && self.offloaded.seconds * FAR_FASTER < other.offloaded.seconds
    }
}
