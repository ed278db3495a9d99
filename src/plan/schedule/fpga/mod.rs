//! The nests that are better on an FPGA than on the GPU. They keep their order, so they need not be parallel.

use rayon::prelude::*;

use crate::analysis::{Code, Proof};
use crate::cost::{KernelCost, Stage};
use crate::ir::{Slot, StmtId};
use crate::plan::kernel::candidates::Candidate;
use crate::plan::model::{Schedule, SpreadLoop};
use crate::plan::schedule::scheduler::Scheduler;
use crate::profile::own_statements;
use crate::target::Spreading;

/// A nest with less of the serial time is not worth the hours that its synthesis takes.
const LEAST_SHARE: f64 = 0.005;

impl Schedule {
    pub fn pipeline(stmt: StmtId) -> Self {
        Self {
            spreading: Spreading::Pipeline,
            loops: vec![SpreadLoop { stmt, ..SpreadLoop::default() }],
            ..Self::default()
        }
    }
}

impl Scheduler<'_> {
    /// The GPU's candidates, with the FPGA's added or in their place.
    pub fn with_pipelines(&self, mut candidates: Vec<Candidate>) -> Vec<Candidate> {
        let (context, program) = (self.context, self.context.facts.program);
        let is_open = |&stmt: &StmtId| match context.options.all_safe {
            true => candidates
                .iter()
                .all(|other| !program.contains(stmt, other.stmt) && !program.contains(other.stmt, stmt)),
            false => self.timing.share(context, stmt) >= LEAST_SHARE,
        };
        let loops: Vec<StmtId> =
            context.facts.written_loops().filter(|_| context.options.target.has_pipelines).filter(is_open).collect();
        let better = |stmt: StmtId| {
            let pipeline = self.pipeline(stmt)?;
            let own = self.pipeline_cost(stmt)?.spending + context.machine.link_spending(self.copy_seconds(&pipeline));
            let on_gpu = candidates.iter().any(|other| other.stmt == stmt).then(|| self.best(stmt).1.spending);
            on_gpu.is_none_or(|on_gpu| context.weigh(&own) < context.weigh(&on_gpu)).then_some(pipeline)
        };
        let pipelines: Vec<Candidate> = loops.into_par_iter().filter_map(better).collect();
        candidates.retain(|candidate| pipelines.iter().all(|pipeline| pipeline.stmt != candidate.stmt));
        candidates.extend(pipelines);
        candidates.sort_by_key(|candidate| candidate.stmt);
        candidates
    }

    /// A nest that can map all its data by itself.
    fn pipeline(&self, stmt: StmtId) -> Option<Candidate> {
        let (context, site) = (self.context, self.context.facts.program.stmts[stmt].site);
        (site.after.is_some() && site.slot != Slot::AfterLabel).then_some(())?;
        context.check_scope(stmt).ok()?;
        let (needs, results) = context.facts.pipeline_needs(stmt, context.claims)?;
        (needs.indirection.rows.is_empty() && needs.indirection.paths.is_empty()).then_some(())?;
        let candidate = Candidate::new(context, stmt, &Proof::default(), needs).ok()?;
        candidate.sections.iter().all(Option::is_some).then(|| candidate.into_pipeline(results))
    }

    pub fn pipeline_cost(&self, kernel: StmtId) -> Option<KernelCost> {
        self.context.machine.fpga.as_ref()?.launch_cost(&self.stages(kernel))
    }

    /// That of the stage with the most iterations.
    pub fn initiation_interval(&self, kernel: StmtId) -> Option<f64> {
        let busiest = self.stages(kernel).into_iter().max_by(|a, b| a.iterations.total_cmp(&b.iterations))?;
        Some(self.context.machine.fpga.as_ref()?.initiation_interval(&busiest))
    }

    fn stages(&self, kernel: StmtId) -> Vec<Stage> {
        let (context, profile) = (self.context, &self.timing.profile);
        let (program, launches) = (context.facts.program, profile.executions[kernel].max(1e-9));
        let is_independent =
            |stmt: StmtId| context.proof(stmt).is_some_and(|proof| proof.atomics.is_empty() && proof.tests.is_empty());
        let stage = |stmt: StmtId| {
            let refusal = context.verdicts.get(&stmt).and_then(|verdict| verdict.as_ref().err());
            let around = program.enclosing_loop(stmt).filter(|&around| around >= kernel && is_independent(around));
            let mut stage = Stage {
                starts: (profile.executions[stmt] / launches).max(1e-9),
                iterations: profile.executions[stmt.next()] / launches,
                chain: context.workload[stmt].chain,
                waits_for_memory: !is_independent(stmt)
                    && refusal.is_none_or(|reason| matches!(reason.code, Code::UnknownSubscript | Code::MayAlias)),
                is_parallel: is_independent(stmt),
                interleaved: around.map_or(1.0, |around| profile.trips[around]),
                ..Stage::default()
            };
            for id in own_statements(program, stmt) {
                let work = &context.workload[id];
                stage.operations.include(&work.operations, 1.0);
                stage.has_loops |= program.stmts[id].as_loop().is_some();
                let moving = work.streams.iter().filter(|stream| stream.step(profile) != Some(0.0));
                stage.bytes += profile.executions[id] / launches
                    * moving.map(|stream| profile.estimate(&stream.size).abs()).sum::<f64>();
            }
            stage
        };
        program.subtree(kernel).filter(|(_, stmt)| stmt.as_loop().is_some()).map(|(id, _)| stage(id)).collect()
    }
}
