//! The serial program's predicted time, statement by statement.

use super::Context;
use crate::cost::HostLoad;
use crate::ir::{Arena, StmtId};
use crate::profile::{Assumptions, Profile};

pub struct Timing {
    pub profile: Profile,
    /// The seconds that a whole run spends in each loop and each procedure body, callees included.
    pub seconds: Arena<StmtId, f64>,
    pub total: f64,
}

impl Timing {
    pub fn new(context: Context, assumptions: &Assumptions) -> Self {
        let (program, machine) = (context.facts.program, context.machine);
        let profile = Profile::new(context.facts, context.inputs, assumptions);
        let (mut seconds, mut total): (Arena<StmtId, f64>, f64) = (program.stmts.table(), 0.0);
        for root in context.facts.calls.bottom_up().filter_map(|proc| program.procs[proc].root()) {
            // One loop's own statements overlap in the processor, so they share one Roofline.
            let units = program.subtree(root).rev().filter(|(id, stmt)| *id == root || stmt.as_loop().is_some());
            for (unit, whole) in units {
                let (mut load, mut nested, mut at) = (HostLoad::default(), 0.0, unit.next());
                while at < whole.end {
                    let (work, executions) = (&context.workload[at], profile.executions[at]);
                    load.flops += work.flops * executions;
                    load.integer_operations += work.integer_operations * executions;
                    load.accumulations = load.accumulations.max(if work.accumulates { executions } else { 0.0 });
                    work.streams
                        .iter()
                        .for_each(|stream| machine.add_traffic(&mut load, stream.traffic(&profile), executions));
                    if let Some(body) = program.known_callee(at).and_then(|callee| program.procs[callee].root()) {
                        nested += seconds[body] * executions
                            / profile.executions[body].max(executions).max(f64::MIN_POSITIVE);
                    }
                    let is_loop = program.stmts[at].as_loop().is_some();
                    nested += if is_loop { seconds[at] } else { 0.0 };
                    at = if is_loop { program.stmts[at].end } else { at.next() };
                }
                let own = machine.host_seconds(&load);
                (seconds[unit], total) = (own + nested, total + own);
            }
        }
        Self { profile, seconds, total }
    }
}
