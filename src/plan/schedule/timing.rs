//! The serial program's predicted time, statement by statement.

use tracing::debug;

use crate::cost::{HostCost, HostLoad};
use crate::ir::{Arena, StmtId};
use crate::plan::context::Context;
use crate::profile::{Assumptions, Profile, Reuse, Stream, hit_rate, own_statements};

const PAGE_BYTES: f64 = 4096.0;
/// From this stride on, a processor does not fetch ahead.
const SCATTERED_BYTES: f64 = 1024.0;

pub struct Timing {
    pub profile: Profile,
    pub reuse: Reuse,
    /// What a whole run spends in each loop and each procedure body, callees included.
    pub costs: Arena<StmtId, HostCost>,
    pub total: HostCost,
    /// The bytes that each is the first to touch. A copy from the device would touch them too, so no choice saves that.
    fresh_bytes: Arena<StmtId, f64>,
}

impl Timing {
    pub fn new(context: Context, assumptions: &Assumptions) -> Self {
        let (facts, program) = (context.facts, context.facts.program);
        let profile = Profile::new(facts, context.inputs, assumptions);
        let reuse = Reuse::new(facts, context.inputs, context.workload, &profile);
        let total = context.machine.first_touch_cost(reuse.total_bytes);
        let mut timing =
            Self { profile, reuse, costs: program.stmts.table(), total, fresh_bytes: program.stmts.table() };
        for root in facts.calls.bottom_up().filter_map(|proc| program.procs[proc].root()) {
            let units = program.subtree(root).rev().filter(|(id, stmt)| *id == root || stmt.as_loop().is_some());
            units.for_each(|(unit, _)| timing.add(context, unit));
        }
        timing
    }

    pub fn trace(&self, context: Context) {
        let program = context.facts.program;
        for (id, _) in program.loops().filter(|&(id, _)| self.share(context, id) >= 0.01) {
            let (stmt, profile) = (&program.stmts[id], &self.profile);
            let (starts, trips, seconds) = (profile.executions[id], profile.trips[id], self.costs[id].seconds);
            debug!(
                "{}:{} runs {starts:.1} x {trips:.1}, {seconds:.3} s",
                program.procs[stmt.proc].name, stmt.span.line
            );
        }
        debug!("the serial run takes {:.3} s", self.total.seconds);
    }

    /// A loop's cost as a profiler would see it, with the system's work to hand out fresh memory.
    pub fn observed(&self, context: Context, stmt: StmtId) -> HostCost {
        let mut cost = self.costs[stmt];
        cost.include(&context.machine.first_touch_cost(self.fresh_bytes[stmt]), 1.0);
        cost
    }

    pub fn share(&self, context: Context, stmt: StmtId) -> f64 {
        (self.observed(context, stmt).seconds / self.total.seconds.max(f64::MIN_POSITIVE)).clamp(0.0, 1.0)
    }

    /// One loop's own statements overlap in the processor, so they share one Roofline.
    fn add(&mut self, context: Context, unit: StmtId) {
        let (program, executions) = (context.facts.program, &self.profile.executions);
        let (mut load, mut cost) = (HostLoad::default(), HostCost::default());
        if program.stmts[unit].as_loop().is_some() && !context.workload[unit].is_unrolled {
            (load.starts, load.iterations) = (executions[unit], executions[unit.next()]);
            (load.chain, load.vectors) = (context.workload[unit].chain, context.workload[unit].vectors);
        }
        let mut paged = 0.0;
        for at in own_statements(program, unit).filter(|&at| executions[at] > 0.0) {
            load.operations.include(&context.workload[at].operations, executions[at]);
            for stream in &context.workload[at].streams {
                paged += self.add_stream(context, at, stream, &mut load);
            }
            if let Some(body) = context.callee_body(at) {
                let share = executions[at] / executions[body].max(executions[at]);
                cost.include(&self.costs[body], share);
                self.fresh_bytes[unit] += share * self.fresh_bytes[body];
            }
            cost.include(&self.costs[at], 1.0);
            self.fresh_bytes[unit] += self.fresh_bytes[at] + self.reuse.fresh_bytes.get(&at).unwrap_or(&0.0);
        }
        load.page_walks = paged * (1.0 - hit_rate(paged / load.starts.max(1.0), context.machine.host.tlb_pages));
        load.plain.flops = load.operations.plain_flops();
        let own = context.machine.host_cost(&load);
        cost.include(&own, 1.0);
        self.total.include(&own, 1.0);
        self.costs[unit] = cost;
    }

    /// Returns how often it moves on to another page.
    fn add_stream(&self, context: Context, at: StmtId, stream: &Stream, load: &mut HostLoad) -> f64 {
        let (profile, step) = (&self.profile, stream.step(&self.profile));
        let moves = if step == Some(0.0) { 0.0 } else { profile.executions[at] };
        load.plain.bytes += moves * profile.estimate(&stream.size).abs();
        if stream.is_rewrite {
            return 0.0;
        }
        let place = (at, context.facts.program.stmts[at].proc);
        let [first, second, last] = self.reuse.missed(place, stream, profile, context.machine.host_caches());
        let is_scattered = stream.pace(profile).is_none_or(|pace| pace >= SCATTERED_BYTES);
        let levels = if is_scattered { &mut load.scattered } else { &mut load.streamed };
        for (level, bytes) in levels.iter_mut().zip([first - second, second - last, last]) {
            *level += bytes.max(0.0);
        }
        step.filter(|_| is_scattered).map_or(0.0, |step| moves * (step / PAGE_BYTES).min(1.0))
    }
}
