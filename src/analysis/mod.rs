//! What is true of a program in every run, and which of its loops that makes parallel.

mod alias;
mod bounds;
pub mod calls;
pub mod claims;
pub mod data_names;
mod dependence;
pub mod device;
pub mod effects;
mod liveness;
pub mod naming;
pub mod points_to;
pub mod reallocation;
mod reason;
mod reductions;
pub mod sections;
pub mod set;
pub mod values;
mod verdict;
mod wrappers;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

pub use self::reason::{Code, Reason};
pub use self::reductions::Reduction;
pub use self::verdict::{Proof, Verdict};
use self::{calls::CallGraph, effects::Effects, liveness::Liveness, points_to::PointsTo, values::Values};
use crate::ir::{Program, StmtId, VarId};

/// The results of the whole-program analyses.
#[derive(Debug)]
pub struct Facts<'a> {
    pub program: &'a Program,
    pub calls: CallGraph,
    pub points_to: PointsTo<'a>,
    pub effects: Effects,
    pub values: Values,
    liveness: Liveness,
    names: naming::NameIndex<'a>,
}

impl<'a> Facts<'a> {
    pub fn new(program: &'a Program) -> Self {
        let calls = CallGraph::new(program);
        let points_to = PointsTo::new(program, &calls);
        let effects = Effects::new(program, &calls, &points_to);
        let (values, (liveness, names)) = rayon::join(
            || Values::new(program, &calls, &points_to, &effects),
            || (Liveness::new(program, &calls, &points_to, &effects), naming::NameIndex::new(program)),
        );
        Self { program, calls, points_to, effects, values, liveness, names }
    }

    /// The verdict on every written loop. `strict_fp` forbids reordering floating-point sums and products.
    pub fn judge_loops(&self, strict_fp: bool) -> FxHashMap<StmtId, Verdict> {
        let loops: Vec<StmtId> =
            self.program.loops().filter(|(_, found)| !found.is_implicit).map(|(id, _)| id).collect();
        loops.into_par_iter().map(|id| (id, self.judge(id, strict_fp))).collect()
    }

    /// A variable's name in backticks, for a message.
    pub fn quoted(&self, var: Option<VarId>) -> String {
        match var.map(|var| self.program.vars[var].name.as_str()) {
            None | Some("") => "a computed address".into(),
            Some(name) => format!("`{name}`"),
        }
    }
}
