//! A schedule of gangs, workers and lanes, made one of teams, threads and SIMD lanes.

use crate::plan::model::{Level, Schedule, SpreadLoop};
use crate::plan::schedule::scheduler::Scheduler;
use crate::target::Spreading;

impl Scheduler<'_> {
    pub fn for_teams(&self, mut schedule: Schedule) -> Schedule {
        let (context, kernel) = (self.context, schedule.loops[0].stmt);
        let is_tested = context.proof(kernel).is_some_and(|proof| !proof.tests.is_empty());
        // Only the kernel's own directive has the test that keeps the order on the host.
        // An inner construct would also take a private member of COMMON for the shared one.
        let own = self.with_own_variables(kernel, Vec::new());
        let mut listed = own.privates.iter().chain(own.reductions.iter().map(|(var, _)| var));
        let is_flat = is_tested || listed.any(|&var| context.facts.program.object_of(var).block.is_some());
        // Only threads that start with the kernel get a pointer to rows of a variable length from Clang 19.
        let has_rows = context.facts.program.captures_variable_length(&[kernel]);
        let has_lanes = context.capabilities.has_simd_lanes;
        let is_flat = is_flat || has_rows && !has_lanes;
        for (at, spread) in schedule.loops.iter_mut().enumerate().filter(|_| has_rows) {
            spread.levels.retain(|&level| level != Level::Worker || at == 0);
        }
        schedule.loops.truncate(if is_flat { 1 } else { usize::MAX });
        if is_flat && !schedule.loops[0].levels.contains(&Level::Vector) {
            schedule.loops[0].levels.push(Level::Vector);
        }
        for spread in &mut schedule.loops {
            if has_lanes {
                let takes_lanes = context.suits_lanes(kernel, spread.stmt, !spread.collapsed.is_empty());
                spread.levels.retain(|&level| level != Level::Vector || takes_lanes);
            } else {
                // All of a team's threads go where its lanes would, so that they still read neighbouring elements.
                spread.levels.retain(|&level| level != Level::Worker);
                if spread.levels.last() == Some(&Level::Vector) {
                    spread.levels.insert(spread.levels.len() - 1, Level::Worker);
                }
            }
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
        Schedule {
            spreading: Spreading::Teams,
            gangs,
            workers: Some(context.capabilities.team_threads),
            vector_length: None,
            ..schedule
        }
    }
}
