//! What the user asks of a plan.

use crate::cost::{Granularity, Objective};
use crate::profile::Growth;
use crate::source::LineCounts;
use std::collections::BTreeMap;

use crate::source::FileId;
use crate::target::Target;

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub target: Target,
    pub scope: Scope,
    pub objective: Objective,
    pub energy: Granularity,
    /// Also work out the nests' predictions and the break-even sizes, which no decision needs.
    pub explains: bool,
    /// How many steps of advice to work out.
    pub steps: usize,
    /// From a real run, if there was one.
    pub counts: LineCounts,
    /// Set if that run is a short one that stands for a long one.
    pub growth: Option<Growth>,
    /// Offload every outermost parallel nest, whatever it costs.
    pub all_safe: bool,
    pub strict_fp: bool,
    /// MPI can take addresses on the device.
    pub gpu_aware_mpi: bool,
    /// Typical values of run-time sizes, by variable name.
    pub params: BTreeMap<String, f64>,
    /// Those of them that the program must have.
    pub required: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Selector {
    Procedure(String),
    /// The loop that starts on a line, as the user's file numbers it.
    Loop(FileId, u32),
}

#[derive(Clone, Debug, Default)]
pub struct Scope {
    /// If there is such a list, each kernel lies within one of its entries.
    pub only: Option<Vec<Selector>>,
    /// No kernel is, holds or lies within one of these.
    pub skipped: Vec<Selector>,
    /// Those that the program must have, each as the user wrote it.
    pub required: Vec<(Selector, String)>,
}
