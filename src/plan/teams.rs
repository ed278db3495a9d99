//! A schedule of gangs, workers and lanes, made one of teams, threads and SIMD lanes.

use super::schedule::Scheduler;
use super::{Level, Schedule, SpreadLoop, Spreading};
use crate::ir::{StmtId, StmtKind};

/// The threads that GCC gives a team on a GPU.
const THREADS: u32 = 8;

impl Scheduler<'_> {
    pub(super) fn for_teams(&self, mut schedule: Schedule) -> Schedule {
        let (context, kernel) = (self.context, schedule.loops[0].stmt);
        let is_tested = context.proof(kernel).is_some_and(|proof| !proof.overlaps.is_empty());
        // Only the kernel's own directive has the test that keeps the order on the host.
        schedule.loops.truncate(if is_tested { 1 } else { usize::MAX });
        if is_tested && !schedule.loops[0].levels.contains(&Level::Vector) {
            schedule.loops[0].levels.push(Level::Vector);
        }
        for spread in &mut schedule.loops {
            spread.levels.retain(|&level| level != Level::Vector || self.suits_lanes(kernel, spread.stmt));
            *spread = SpreadLoop {
                collapsed: spread.collapsed.clone(),
                ..self.with_own_variables(spread.stmt, spread.levels.clone())
            };
        }
        schedule.loops.retain(|spread| !spread.levels.is_empty());
        if !schedule.loops.iter().any(|spread| spread.levels.contains(&Level::Worker)) {
            schedule.loops[0].levels.insert(1, Level::Worker);
        }
        let gangs = is_tested.then_some(context.machine.device.resident_gangs as u32);
        Schedule { spreading: Spreading::Teams, gangs, workers: Some(THREADS), vector_length: None, ..schedule }
    }

    /// A lane has next to no stack, and no atomic updates.
    pub(super) fn suits_lanes(&self, kernel: StmtId, stmt: StmtId) -> bool {
        let (context, program) = (self.context, self.context.facts.program);
        let is_plain = program.subtree(stmt).all(|(id, inner)| {
            let is_atomic = context.proof(kernel).is_some_and(|proof| proof.atomics.contains(&id));
            let has_storage = matches!(inner.kind, StmtKind::Declare(var) if !program.is_register(var));
            !is_atomic && !has_storage && inner.as_call().is_none() && !inner.is_implicit_loop()
        });
        is_plain && context.proof(stmt).is_some_and(|proof| proof.scratch.is_empty() && proof.last_values.is_empty())
    }

    /// A loop with all the variables of which each of its iterations needs its own.
    pub(super) fn with_own_variables(&self, stmt: StmtId, levels: Vec<Level>) -> SpreadLoop {
        let (facts, mut spread) = (self.context.facts, SpreadLoop { stmt, levels, ..SpreadLoop::default() });
        if let Some(proof) = self.context.proof(stmt) {
            spread.privates = proof.privates.iter().copied().chain(proof.scratch.iter().map(|entry| entry.0)).collect();
            spread.reductions.clone_from(&proof.reductions);
            spread.last_values.clone_from(&proof.last_values);
            spread.first_values = if facts.surely_runs(stmt) { Vec::new() } else { proof.last_values.clone() };
        }
        spread
    }
}
