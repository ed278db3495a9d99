//! The model's account of a program, nest by nest.

use rustc_hash::FxHashMap;

use crate::cost::{Bound, Cost, PlainLoad};
use crate::ir::{Arena, StmtId};
use crate::plan::select::break_even::Sizes;
use crate::plan::select::search::Search;
use crate::profile::Assumptions;

/// A loop that could move as a whole, or a serial one that is more than a frame around others.
#[derive(Clone, Debug)]
pub struct Nest {
    pub host: (Cost, Bound),
    /// With its data on the device already. `None` if it cannot be a kernel.
    pub device: Option<(Cost, Bound)>,
    pub runs: f64,
    pub plain: PlainLoad,
    pub break_even: Option<Sizes>,
}

impl Search<'_> {
    pub(super) fn nests(&self, stmts: &[StmtId], assumptions: &Assumptions) -> Vec<Nest> {
        let context = self.context;
        let candidates: Vec<usize> = stmts.iter().filter_map(|&stmt| self.index_of(stmt)).collect();
        let mut break_evens: FxHashMap<usize, Option<Sizes>> =
            candidates.iter().copied().zip(self.nest_break_evens(&candidates, assumptions)).collect();
        let nest = |&stmt: &StmtId| {
            let (host, index) = (self.timing.observed(context, stmt), self.index_of(stmt));
            Nest {
                host: (context.serial_cost(host), host.hottest.1),
                device: index.map(|index| (context.cost(&self.on_device(index)), self.schedules[index].1.bound)),
                runs: self.timing.profile.executions[stmt],
                plain: host.plain,
                break_even: index.and_then(|index| break_evens.remove(&index)?),
            }
        };
        stmts.iter().map(nest).collect()
    }

    /// The serial time that each statement spends in the outermost loops of a kind, in callees too.
    pub(super) fn seconds_in(&self, is_counted: impl Fn(StmtId) -> bool) -> Arena<StmtId, f64> {
        let (facts, program) = (self.context.facts, self.context.facts.program);
        let mut seconds: Arena<StmtId, f64> = program.stmts.table();
        for (id, stmt) in facts.calls.bottom_up().flat_map(|proc| program.statements_of(proc).rev()) {
            seconds[id] += self.share_of_callee(id, &seconds);
            if stmt.as_loop().is_some() && is_counted(id) {
                seconds[id] = self.timing.costs[id].seconds;
            }
            stmt.parent.into_iter().for_each(|parent| seconds[parent] += seconds[id]);
        }
        seconds
    }

    /// For each loop, the serial time of the loops in it and in its callees.
    pub(super) fn seconds_in_inner_loops(&self) -> Arena<StmtId, f64> {
        let (program, in_loops) = (self.context.facts.program, self.seconds_in(|_| true));
        let in_body = |id: StmtId| if program.stmts[id].as_loop().is_some() { in_loops[id.next()] } else { 0.0 };
        program.stmts.ids().map(in_body).collect()
    }

    fn share_of_callee(&self, call: StmtId, seconds: &Arena<StmtId, f64>) -> f64 {
        let executions = &self.timing.profile.executions;
        self.context.callee_body(call).map_or(0.0, |body| {
            seconds[body] * executions[call] / executions[body].max(executions[call]).max(f64::MIN_POSITIVE)
        })
    }

    /// Amdahl's law: the part of the serial time that lies in parallel loops, and so could go.
    pub fn parallel_share(&self) -> f64 {
        let (facts, seconds) = (self.context.facts, self.seconds_in(|id| self.context.proof(id).is_some()));
        let entries = facts.calls.bottom_up().filter(|&proc| facts.calls.nodes[proc].sites.is_empty());
        let parallel: f64 = entries.filter_map(|proc| facts.program.procs[proc].root()).map(|body| seconds[body]).sum();
        (parallel / self.timing.total.seconds.max(f64::MIN_POSITIVE)).clamp(0.0, 1.0)
    }
}
