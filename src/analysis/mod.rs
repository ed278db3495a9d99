//! What is true of a program in every run, and which of its loops that makes parallel.

mod aftermath;
mod alias;
mod array_reductions;
mod assumptions;
mod bounds;
pub mod calls;
mod carving;
pub mod claims;
mod coverage;
pub mod data_names;
mod dependence;
pub mod designators;
pub mod device;
mod displacement;
pub mod effects;
mod environment;
pub mod footprint;
mod globals;
pub mod hull;
pub mod indirect;
mod limits;
mod liveness;
pub mod memo;
pub mod naming;
mod overruns;
mod paths;
pub mod points_to;
mod promises;
pub mod reallocation;
mod reason;
mod reductions;
mod remedies;
mod scalars;
mod scratch;
pub mod sections;
pub mod set;
mod site;
mod stages;
mod stretch;
mod subscripts;
mod switches;
mod tables;
pub mod type_sizes;
pub mod values;
mod verdict;
mod wrappers;

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::array_reductions::ArrayReduction;
pub use self::reason::{Code, Reason};
pub use self::reductions::Reduction;
pub use self::remedies::Condition;
pub use self::stretch::Stretch;
pub use self::verdict::{Proof, Rules, Verdict};
use self::{calls::CallGraph, effects::Effects, liveness::Liveness, points_to::PointsTo, values::Values};
use crate::algebra::Sym;
use crate::ir::{Program, StmtId, VarId};

/// The results of the whole-program analyses.
#[derive(Debug)]
pub struct Facts<'a> {
    pub program: &'a Program,
    pub calls: CallGraph,
    pub points_to: PointsTo<'a>,
    pub effects: Effects,
    pub values: Values,
    environment: environment::Environment,
    liveness: Liveness,
    overruns: overruns::Overruns,
    displacements: displacement::Displacements,
    tables: tables::Tables,
    written_in_loops: FxHashSet<effects::Cell>,
    names: naming::NameIndex<'a>,
    /// Whether a run of statements writes all that it reads of a root.
    fills: memo::Memo<(Sym, StmtId, StmtId), Option<values::Trust>>,
    stages: memo::Memo<(), Option<Arc<stages::Stages>>>,
}

impl<'a> Facts<'a> {
    pub fn new(program: &'a Program) -> Self {
        let calls = CallGraph::new(program);
        let points_to = PointsTo::new(program, &calls);
        let effects = Effects::new(program, &calls, &points_to);
        let (values, (liveness, names)) = rayon::join(
            || Values::new(program, &calls, &points_to, &effects),
            || (Liveness::new(program, &calls, &points_to, &effects), naming::NameIndex::new(program, &points_to)),
        );
        Self {
            environment: environment::Environment::new(program, &calls, &points_to, &effects),
            displacements: displacement::Displacements::new(&values),
            tables: tables::Tables::new(program, &points_to, &values),
            written_in_loops: paths::written_in_loops(program, &effects, &points_to),
            program,
            calls,
            points_to,
            effects,
            values,
            liveness,
            overruns: Default::default(),
            names,
            fills: memo::Memo::new(program),
            stages: memo::Memo::new(program),
        }
    }

    /// The name of the variable that first held a symbol's value.
    pub fn name_of(&self, sym: Sym) -> Option<&'a String> {
        Some(&self.program.vars[self.values.symbols[sym].var?].name)
    }

    /// The verdict on every written loop.
    pub fn judge_loops(&self, rules: Rules) -> FxHashMap<StmtId, Verdict> {
        self.written_loops().collect::<Vec<_>>().into_par_iter().map(|id| (id, self.judge(id, rules))).collect()
    }

    /// The loops that stand in the source, without those that spell out array syntax.
    pub fn written_loops(&self) -> impl Iterator<Item = StmtId> {
        self.program.loops().filter(|(_, found)| !found.is_implicit).map(|(id, _)| id)
    }

    /// A variable's name in backticks, for a message.
    pub fn quoted(&self, var: Option<VarId>) -> String {
        match var.map(|var| &self.program.vars[var]) {
            Some(var) if !var.is_temporary() => format!("`{}`", var.name),
            _ => "a computed address".into(),
        }
    }
}
