//! How a nest maps to ordinary cores: threads on its outer loops, and vectors on its innermost ones.

use crate::cost::{CoresLoad, HostCost, KernelCost};
use crate::ir::StmtId;
use crate::plan::model::{Level, Schedule, SpreadLoop};
use crate::plan::schedule::scheduler::Scheduler;
use crate::profile::{FEW_TRIPS, Vectors};
use crate::target::{Memory, Spreading};

/// The vectors that the host's rates were measured with.
const HOST_VECTOR_BYTES: f64 = 16.0;
/// How much of a wider vector's promise a real loop keeps.
const VECTOR_EFFICIENCY: f64 = 0.5;
/// A thread that asks for work should get at least this much, and there should be this many pieces for each.
const PIECE_S: f64 = 5e-6;
const PIECES_PER_THREAD: f64 = 4.0;

impl Scheduler<'_> {
    /// With more and more of the nest's loops collapsed.
    pub fn thread_options(&self, stmt: StmtId) -> Vec<Schedule> {
        let (context, program) = (self.context, self.context.facts.program);
        let Some(proof) = context.proof(stmt) else { return Vec::new() };
        let array_reductions = match context.options.target.memory {
            Memory::Shared => context.facts.array_reductions(stmt, proof),
            _ => Vec::new(),
        };
        // A loop that a test may keep in order is left to the compiler's own vectors, which make their own tests.
        let widths = program.subtree(stmt).filter(|_| proof.tests.is_empty());
        let widths: Vec<(StmtId, u32)> =
            widths.filter_map(|(id, _)| Some((id, self.vector_width(stmt, id)?))).collect();
        let mut chain = if proof.last_values.is_empty() { self.collapsible(stmt, stmt) } else { Vec::new() };
        chain.retain(|inner| widths.iter().all(|(id, _)| id != inner));
        let option = |depth: usize| {
            let mut loops = vec![self.with_own_variables(stmt, vec![Level::Gang])];
            loops[0].collapsed = chain[..depth].to_vec();
            loops[0].block = self.block_on_demand(&loops[0]);
            for &(id, width) in &widths {
                match id == stmt {
                    true => (loops[0].levels, loops[0].width) = (vec![Level::Gang, Level::Vector], Some(width)),
                    false => loops
                        .push(SpreadLoop { width: Some(width), ..self.with_own_variables(id, vec![Level::Vector]) }),
                }
            }
            Schedule {
                spreading: Spreading::Threads,
                loops,
                array_reductions: array_reductions.clone(),
                ..Schedule::default()
            }
        };
        (0..=chain.len()).map(option).collect()
    }

    /// The elements of a vector, for a loop that gains from them.
    fn vector_width(&self, kernel: StmtId, stmt: StmtId) -> Option<u32> {
        let element_bytes = match self.context.workload[stmt].directed_vectors {
            Vectors::None => return None,
            Vectors::Double => 8.0,
            Vectors::Single => 4.0,
        };
        let is_long =
            self.timing.profile.trips[stmt] >= FEW_TRIPS && !self.context.facts.program.stmts[stmt].is_implicit_loop();
        (is_long && self.context.suits_lanes(kernel, stmt, false)).then(|| self.spreadable(kernel, stmt))??;
        Some(
            ((self.context.machine.cores.as_ref()?.vector_bytes / element_bytes).clamp(1.0, 64.0) as u32)
                .next_power_of_two(),
        )
    }

    /// How many iterations a free thread takes, if they differ in length: the nest is triangular, or a loop in it converges.
    fn block_on_demand(&self, spread: &SpreadLoop) -> Option<u32> {
        let (program, values) = (self.context.facts.program, &self.context.facts.values);
        let counter = values.run_of(spread.stmt)?.index.as_ref()?.sym;
        let is_uneven = |id: StmtId| {
            let index = values.run_of(id).and_then(|run| run.index.as_ref());
            program.early_exit(id).is_some() || index.is_none_or(|index| index.span().mentions(counter))
        };
        program.subtree(spread.stmt.next()).any(|(id, stmt)| stmt.as_loop().is_some() && is_uneven(id)).then_some(())?;
        let iterations = self.iterations(spread);
        let most = iterations / PIECES_PER_THREAD / self.context.machine.cores.as_ref()?.count;
        let wanted = PIECE_S * iterations / self.one_run(spread.stmt).seconds.max(f64::MIN_POSITIVE);
        Some((wanted.min(most).clamp(1.0, 4096.0) as u32).next_power_of_two())
    }

    fn one_run(&self, stmt: StmtId) -> HostCost {
        let mut cost = HostCost::default();
        cost.include(&self.timing.costs[stmt], 1.0 / self.timing.profile.executions[stmt].max(1e-9));
        cost
    }

    /// All but what vectors save and what transfers take.
    pub fn cores_load(&self, schedule: &Schedule) -> CoresLoad {
        let (profile, outer) = (&self.timing.profile, &schedule.loops[0]);
        let reduced = &schedule.array_reductions;
        let atomics = self.context.proof(outer.stmt).into_iter().flat_map(|proof| &proof.atomics);
        let atomics = atomics.filter(|stmt| reduced.iter().all(|array| !array.updates.contains(stmt)));
        let elements = reduced.iter().map(|array| profile.estimate(&array.section.bytes) / size_of::<f64>() as f64);
        CoresLoad {
            serial: self.one_run(outer.stmt),
            pieces: self.iterations(outer),
            reduced: outer.reductions.len() as f64 + elements.sum::<f64>(),
            atomics: atomics.map(|&stmt| profile.executions[stmt]).sum::<f64>()
                / profile.executions[outer.stmt].max(1e-9),
            ..CoresLoad::default()
        }
    }

    pub fn threads_cost(&self, schedule: &Schedule) -> KernelCost {
        let (context, launches) = (self.context, self.timing.profile.executions[schedule.loops[0].stmt].max(1e-9));
        let Some(cores) = &context.machine.cores else { return KernelCost::default() };
        let saved = |spread: &SpreadLoop| {
            let widening = match context.workload[spread.stmt].vectors {
                Vectors::None => f64::from(spread.width?),
                _ => spread.width.map(|_| cores.vector_bytes / HOST_VECTOR_BYTES)?,
            };
            Some(self.timing.costs[spread.stmt].core_s * (1.0 - 1.0 / (VECTOR_EFFICIENCY * widening).max(1.0)))
        };
        let load = self.cores_load(schedule);
        // A loop that waits for its data keeps waiting.
        let saved_s = schedule.loops.iter().filter_map(saved).sum::<f64>() / launches * load.serial.core_s
            / load.serial.seconds.max(f64::MIN_POSITIVE);
        context.machine.cores_cost(cores, &CoresLoad { saved_s, ..load })
    }
}
