//! A quick price for each statement, as if all data were on the device already. It compares two forms of one nest.
//! A small Fortran nest on the host pays for fetching its arrays.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::analysis::{Code, Facts, Reason, Rules, Verdict};
use crate::cost::Machine;
use crate::ir::{Arena, Callee, StmtId};
use crate::plan::assemble::assume_sizes;
use crate::plan::context::{Context, with_context};
use crate::plan::host_visits;
use crate::plan::kernel::{candidates, statements};
use crate::plan::model::Test;
use crate::plan::options::Options;
use crate::plan::schedule::scheduler::Scheduler;
use crate::plan::schedule::timing::Timing;
use crate::profile::{Assumptions, Profile};

pub struct Survey {
    pub verdicts: FxHashMap<StmtId, Verdict>,
    pub profile: Profile,
    /// What all runs of each statement add to the objective on the better side, in seconds of the host's work.
    pub seconds: Arena<StmtId, f64>,
    /// The same for the whole program.
    pub total_s: f64,
    /// Whether each loop is best as one kernel.
    pub is_kernel: Arena<StmtId, bool>,
    /// The tests at run time that the proof of each possible kernel rests on.
    pub tests: FxHashMap<StmtId, Vec<Test>>,
    /// What was assumed of a size that nothing gives.
    pub size: f64,
}

impl Survey {
    /// `size` is that of an earlier survey with which this one is to be compared. `known` says which loops are of no
    /// interest, and whether each of those is parallel.
    pub fn new(
        facts: &Facts,
        machine: &Machine,
        options: &Options,
        size: Option<f64>,
        known: &FxHashMap<StmtId, bool>,
    ) -> Self {
        let loops: Vec<StmtId> = facts.written_loops().filter(|id| known.get(id) != Some(&true)).collect();
        // The transformations know nothing of last values.
        let rules = Rules { strict_fp: options.strict_fp, ..Rules::default() };
        let judge = |id: StmtId| match known.contains_key(&id) {
            true => (id, Err(Reason::new(Code::Skipped, facts.program.stmts[id].span, ""))),
            false => (id, facts.judge(id, rules)),
        };
        let verdicts = loops.into_par_iter().map(judge).collect();
        let survey = with_context(facts, &verdicts, machine, options, |context| {
            let given = |size| Assumptions { given: context.options.params.clone(), size, ..Assumptions::default() };
            Self::under(context, &size.map_or_else(|| assume_sizes(context), given), known)
        });
        Self { verdicts, ..survey }
    }

    fn under(context: Context, assumptions: &Assumptions, known: &FxHashMap<StmtId, bool>) -> Self {
        let (facts, program, timing) = (context.facts, context.facts.program, Timing::new(context, assumptions));
        let executions = &timing.profile.executions;
        let on_device = |candidate: &candidates::Candidate| {
            let launch = Scheduler { context, timing: &timing }.best(candidate.stmt).1;
            (candidate.stmt, context.weigh(&(launch.spending * executions[candidate.stmt])))
        };
        let candidates = statements::candidates(context).0;
        let on_device: FxHashMap<StmtId, f64> = candidates.par_iter().map(on_device).collect();
        let (mut seconds, mut gains): (Arena<StmtId, f64>, Arena<StmtId, f64>) =
            (program.stmts.table(), program.stmts.table());
        let is_parallel = |id: StmtId| known.get(&id).copied().unwrap_or_else(|| context.proof(id).is_some());
        let transfers = host_visits::transfer_seconds(context, &timing, &is_parallel);
        let mut is_kernel: Arena<StmtId, bool> = program.stmts.table();
        for (id, stmt) in facts.calls.bottom_up().flat_map(|proc| program.statements_of(proc).rev()) {
            if let Some(body) = context.callee_body(id) {
                let share = executions[id] / executions[body].max(executions[id]).max(f64::MIN_POSITIVE);
                (seconds[id], gains[id]) = (share * seconds[body], share * gains[body]);
            }
            if stmt.as_call().is_some_and(|call| matches!(call.callee, Callee::Library(routine) if routine.allocates()))
            {
                seconds[id] = executions[id] * context.machine.mapping_seconds(0.0, false, false);
                gains[id] = -seconds[id];
            }
            if stmt.as_loop().is_some() || stmt.parent.is_none() {
                let on_host = context.weigh(&timing.costs[id].into());
                gains[id] -= transfers.get(&id).unwrap_or(&0.0);
                let own = on_device.get(&id).map(|device| on_host - device).filter(|&own| own > gains[id]);
                (is_kernel[id], gains[id]) = (own.is_some(), own.unwrap_or(gains[id]));
                seconds[id] = (on_host - gains[id]).max(0.0);
            }
            if let Some(parent) = stmt.parent {
                seconds[parent] += seconds[id];
                gains[parent] += gains[id];
            }
        }
        let entries = facts.calls.bottom_up().filter(|&proc| facts.calls.nodes[proc].sites.is_empty());
        let total_s = entries.filter_map(|proc| program.procs[proc].root()).map(|body| seconds[body]).sum();
        Self {
            verdicts: FxHashMap::default(),
            profile: timing.profile,
            seconds,
            total_s,
            is_kernel,
            tests: candidates.into_iter().map(|candidate| (candidate.stmt, candidate.premises)).collect(),
            size: assumptions.size,
        }
    }
}
