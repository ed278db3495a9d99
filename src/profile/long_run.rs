//! The long, large run that a short one stands for.
//!
//! Inner loops' trips and the branches' shares carry over as measured. The run's step counts and sizes are lower bounds:
//!
//! 1. Each value that the run or the user gives is changed in turn, to see which loops and allocations follow it.
//!    A parallel loop that follows nothing is tied to a size of storage that its trips matched.
//! 2. A *time loop* is a serial loop with a run-time trip count that no other such loop repeats. Whatever bounds it bounds no
//!    inner loop, and a trip of it does a good part of the work of the longest such trip. It gets 1,000 trips, or its cap.
//! 3. A branch that was taken just once, such as the first or the last step's output, is taken once in the long run too.
//!    A routine that each step calls through a pointer keeps its calls a step.
//! 4. The sizes behind hot loops or storage double together, so the grid keeps its shape, until the run is large or
//!    their arrays are full.
//!
//! What the user gives stays. A program that reads nothing has only one run, which stays too.

use std::collections::{BTreeMap, BTreeSet};

use tracing::debug;

use super::{Assumptions, Inputs, Profile};
use crate::algebra::Poly;
use crate::analysis::Facts;
use crate::ir::{Arena, StmtId};

const LONG_RUN_STEPS: f64 = 1000.0;
/// A large run executes this many statements, which takes about a minute, or has this much data.
const LARGE_RUN_STATEMENTS: f64 = 1e11;
const LARGE_RUN_BYTES: f64 = 2e9;
/// However long the run gets, its busiest parallel nest may grow to this many statements.
const LARGE_NEST_STATEMENTS: f64 = 2e7;
const MAX_BYTES_A_STATEMENT: f64 = 16.0;
const MAX_DOUBLINGS: u32 = 26;
/// A size up to this, beside larger ones, counts the components of a value.
const MAX_COMPONENTS: f64 = 5.0;
/// A size matters if one of its loops has this part of the work.
const HOT_SHARE: f64 = 0.05;
/// A loop follows a value if four times the value makes it this much longer.
const LEAST_GROWTH: f64 = 1.2;
/// A routine that a pointer leads to more often than this in a step works on single elements.
const MAX_CALLS_A_STEP: f64 = 20.0;
/// A time loop may run once more, to warm up.
const MAX_STARTS: f64 = 2.0;
/// A loop whose trips do less than this part of the work of the longest ones is set-up.
const LEAST_STEP_SHARE: f64 = 0.2;
/// So is one with less than this part of the short run.
const LEAST_TIME_LOOP_SHARE: f64 = 0.02;
/// The library routines that take numbers from a file or a text.
const READERS: &str =
    "read fread scanf fscanf sscanf atoi atol atoll atof strtol strtoul strtoll strtoull strtod strtof";

/// How far the sizes of a short run are to grow.
#[derive(Clone, Copy, Debug)]
pub enum Growth {
    ToLargeRun,
    Doublings(u32),
}

#[derive(Clone, Copy, Debug)]
pub struct Change {
    pub seen: f64,
    pub planned: f64,
}

#[derive(Clone, Debug, Default)]
pub struct LongRun {
    /// The run's sizes and step counts, by variable name.
    pub values: BTreeMap<String, Change>,
    /// The trips of the time loops that no variable gives.
    pub loops: Vec<(StmtId, Change)>,
    pub doublings: u32,
}

/// What follows a value.
struct Reach {
    loops: BTreeSet<StmtId>,
    has_storage: bool,
}

struct Extrapolation<'a> {
    facts: &'a Facts<'a>,
    inputs: &'a mut Inputs,
    given: &'a BTreeMap<String, f64>,
    is_parallel: &'a dyn Fn(StmtId) -> bool,
    assumptions: Assumptions,
}

impl Inputs {
    /// Turns `measured` into the long run. `given` has the user's values.
    pub fn extrapolate(
        &mut self,
        facts: &Facts,
        given: &BTreeMap<String, f64>,
        growth: Growth,
        is_parallel: impl Fn(StmtId) -> bool,
    ) {
        let seen = self.measured.params.clone();
        let assumptions = Assumptions { given: seen.clone(), ..Assumptions::default() };
        let mut run = Extrapolation { facts, inputs: self, given, is_parallel: &is_parallel, assumptions };
        let short = run.profile(&run.assumptions);
        run.assumptions.given.extend(given.clone());
        let mut reaches = run.reaches();
        run.tie_lost_loops(&mut reaches, &seen);
        let time_loops = run.time_loops(&reaches, &short);
        let loops = time_loops.iter().filter_map(|&stmt| Some((stmt, run.lengthen(stmt, &reaches)?))).collect();
        run.keep_exceptions_rare(&short);
        run.repeat_indirect_calls(&time_loops);
        reaches.retain(|_, reach| reach.loops.is_disjoint(&time_loops));
        let sizes = run.sizes(reaches);
        // Without a size that has a name, the planner guesses the others as if there had been no run.
        let has_sizes = !sizes.is_empty();
        let doublings = run.enlarge(sizes, growth, &short);
        let size = has_sizes.then_some(run.assumptions.size);
        let planned = run.assumptions.given;
        let change = |(name, seen): (String, f64)| (name.clone(), Change { seen, planned: planned[&name] });
        let values: BTreeMap<String, Change> = seen.into_iter().map(change).collect();
        self.measured.params = values.iter().map(|(name, change)| (name.clone(), change.planned)).collect();
        self.measured.size = size;
        self.measured.long_run = Some(LongRun { values, loops, doublings });
    }
}

impl Extrapolation<'_> {
    fn profile(&self, assumptions: &Assumptions) -> Profile {
        Profile::new(self.facts, self.inputs, assumptions)
    }

    fn bytes(&self, profile: &Profile) -> f64 {
        self.inputs.blocks.iter().map(|(_, size)| profile.estimate(size)).sum()
    }

    fn reaches(&self) -> BTreeMap<String, Reach> {
        let reach = |(name, &value): (&String, &f64)| {
            // Both ways, since storage may stop a loop from growing, and a loop of no trips cannot shrink.
            let [less, more] = [(value / 2.0).floor().max(1.0), 2.0 * value + 1.0].map(|value| {
                let mut changed = self.assumptions.clone();
                changed.given.insert(name.clone(), value);
                self.profile(&changed)
            });
            let loops = self
                .inputs
                .measured
                .loops
                .keys()
                .copied()
                .filter(|&stmt| more.trips[stmt] > LEAST_GROWTH * less.trips[stmt]);
            (name.clone(), Reach { loops: loops.collect(), has_storage: self.bytes(&more) > self.bytes(&less) })
        };
        self.assumptions.given.iter().map(reach).collect()
    }

    fn tie_lost_loops(&mut self, reaches: &mut BTreeMap<String, Reach>, seen: &BTreeMap<String, f64>) {
        let now = self.profile(&self.assumptions);
        let larger = self.profile(&Assumptions { size: 2.0 * self.assumptions.size, ..self.assumptions.clone() });
        let measured = &mut self.inputs.measured;
        for (&stmt, counted) in &measured.loops {
            let is_lost = measured.corrections.contains_key(&stmt)
                && larger.trips[stmt] < LEAST_GROWTH * now.trips[stmt]
                && reaches.values().all(|reach| !reach.loops.contains(&stmt));
            if !is_lost || !(self.is_parallel)(stmt) || counted.trips <= MAX_COMPONENTS {
                continue;
            }
            let matches = |name: &String| {
                seen.get(name).is_some_and(|size| (counted.trips / size).max(size / counted.trips) < LEAST_GROWTH)
            };
            if let Some((name, reach)) = reaches.iter_mut().find(|(name, reach)| reach.has_storage && matches(name)) {
                reach.loops.insert(stmt);
                measured.ties.insert(stmt, (name.clone(), seen[name]));
            }
        }
    }

    fn time_loops(&self, reaches: &BTreeMap<String, Reach>, short: &Profile) -> BTreeSet<StmtId> {
        let measured = &self.inputs.measured;
        let is_open = |stmt: StmtId| measured.corrections.contains_key(&stmt);
        let repeated = self.within(is_open);
        let is_outermost = |stmt: &StmtId| !repeated[*stmt] && measured.loops[stmt].starts <= MAX_STARTS;
        let follows_size = |stmt: &StmtId| {
            reaches.values().any(|reach| reach.loops.contains(stmt) && !reach.loops.iter().all(is_outermost))
        };
        let is_candidate =
            |stmt: &StmtId| is_open(*stmt) && !(self.is_parallel)(*stmt) && is_outermost(stmt) && !follows_size(stmt);
        let (statements, total) = (self.statements(short), short.executions.values().iter().sum::<f64>());
        let is_hot = |stmt: &StmtId| statements[*stmt] >= LEAST_TIME_LOOP_SHARE * total;
        let candidates: Vec<StmtId> = measured.loops.keys().copied().filter(is_candidate).filter(is_hot).collect();
        let per_trip = |stmt: StmtId| statements[stmt] / short.executions[stmt.next()].max(1.0);
        let longest = candidates.iter().map(|&stmt| per_trip(stmt)).fold(0.0, f64::max);
        candidates.into_iter().filter(|&stmt| per_trip(stmt) >= LEAST_STEP_SHARE * longest).collect()
    }

    /// Returns the change of a time loop's trips, unless variables give them.
    fn lengthen(&mut self, stmt: StmtId, reaches: &BTreeMap<String, Reach>) -> Option<Change> {
        let names: Vec<&String> =
            reaches.iter().filter(|(_, reach)| reach.loops.contains(&stmt)).map(|(name, _)| name).collect();
        if names.iter().any(|&name| self.given.contains_key(name)) {
            self.inputs.measured.corrections.remove(&stmt);
            return None;
        }
        if let Some(&name) = names.first() {
            self.assumptions.given.entry(name.clone()).and_modify(|steps| *steps = steps.max(LONG_RUN_STEPS));
            return None;
        }
        let counted = self.inputs.measured.loops[&stmt];
        let (seen, planned) = (counted.trips, counted.cap.unwrap_or(LONG_RUN_STEPS).min(LONG_RUN_STEPS));
        let correction = *self.inputs.measured.corrections.get(&stmt)?;
        // If the estimate was exact without any input, the source fixes the trips.
        if seen <= 0.0 || planned <= seen || correction == 1.0 || !self.reads_input() {
            return None;
        }
        self.inputs.measured.corrections.insert(stmt, correction * planned / seen);
        Some(Change { seen, planned })
    }

    fn reads_input(&self) -> bool {
        let program = self.facts.program;
        let is_reachable = |&id: &StmtId| self.facts.calls.nodes[program.stmts[id].proc].is_reachable;
        let mut routines = program.stmts.ids().filter(is_reachable).filter_map(|id| program.library_callee(id));
        routines.any(|routine| READERS.split(' ').any(|name| name == routine.name))
    }

    fn keep_exceptions_rare(&mut self, short: &Profile) {
        let long = self.profile(&self.assumptions);
        let measured = &mut self.inputs.measured;
        for &test in measured.exceptions.iter().filter(|&&test| long.executions[test] > short.executions[test]) {
            let factor = short.executions[test] / long.executions[test];
            if let Some(share) = measured.probabilities.get_mut(&test) {
                *share = if *share < 0.5 { *share * factor } else { 1.0 - (1.0 - *share) * factor };
            }
        }
    }

    /// The estimate of calls through pointers does not follow a time loop's correction.
    fn repeat_indirect_calls(&mut self, time_loops: &BTreeSet<StmtId>) {
        let long = self.profile(&self.assumptions);
        let measured = &mut self.inputs.measured;
        let seen: f64 = time_loops.iter().map(|stmt| measured.loops[stmt].trips).sum();
        let planned: f64 = time_loops.iter().map(|&stmt| long.trips[stmt]).sum();
        for &(proc, calls) in &measured.indirect_calls {
            if seen > 0.0 && (seen..=MAX_CALLS_A_STEP * seen).contains(&calls) {
                measured.entries.insert(proc, calls * planned / seen);
            }
        }
    }

    /// Those of some values that the work grows with, and those that size its storage. None if there are only the latter.
    fn sizes(&self, mut values: BTreeMap<String, Reach>) -> BTreeMap<String, Reach> {
        let profile = self.profile(&self.assumptions);
        let (statements, total) = (self.statements(&profile), profile.executions.values().iter().sum::<f64>());
        let is_hot = |reach: &Reach| reach.loops.iter().any(|&stmt| statements[stmt] >= HOT_SHARE * total);
        values.retain(|_, reach| {
            reach.has_storage || is_hot(reach) && reach.loops.iter().any(|&stmt| (self.is_parallel)(stmt))
        });
        let seen = &self.assumptions.given;
        let hot = values.iter().filter(|(_, reach)| is_hot(reach)).map(|(name, _)| seen[name]);
        let Some(largest) = hot.reduce(f64::max) else { return BTreeMap::new() };
        values.retain(|name, reach| seen[name] > MAX_COMPONENTS || largest <= MAX_COMPONENTS && is_hot(reach));
        values
    }

    /// Returns how often the sizes were doubled.
    fn enlarge(&mut self, mut sizes: BTreeMap<String, Reach>, growth: Growth, short: &Profile) -> u32 {
        sizes.retain(|name, _| !self.given.contains_key(name));
        let most = if let Growth::Doublings(count) = growth { count } else { MAX_DOUBLINGS };
        let mut now = self.profile(&self.assumptions);
        let (rooms, blocks) = (self.inputs.fixed_rooms(self.facts, &now), self.known_blocks(short, &now));
        let mut done = 0;
        while done < most && !sizes.is_empty() {
            let assumptions = self.doubled(&sizes);
            let next = self.profile(&assumptions);
            let grows = |stmt: &StmtId| next.trips[*stmt] > now.trips[*stmt];
            let is_full =
                |stmt: &StmtId| rooms.get(stmt).copied().flatten().is_some_and(|room| next.trips[*stmt] >= room);
            let count = sizes.len();
            sizes.retain(|_, reach| reach.loops.iter().any(grows) && !reach.loops.iter().any(is_full));
            if sizes.len() < count {
                continue;
            }
            debug!(sizes = ?sizes.keys(), bytes = self.bytes(&next), "doubled");
            if matches!(growth, Growth::ToLargeRun) && self.is_too_large(&next, &now, &blocks) {
                break;
            }
            (self.assumptions, now, done) = (assumptions, next, done + 1);
        }
        done
    }

    /// The sizes that have no name grow along, so that they get their part of the run.
    fn doubled(&self, sizes: &BTreeMap<String, Reach>) -> Assumptions {
        let mut doubled = Assumptions { size: 2.0 * self.assumptions.size, ..self.assumptions.clone() };
        for (_, value) in doubled.given.iter_mut().filter(|(name, _)| sizes.contains_key(*name)) {
            *value *= 2.0;
        }
        doubled
    }

    /// The sizes of the blocks, without those that a wrong guess has made far larger than the short run could have used.
    fn known_blocks(&self, short: &Profile, now: &Profile) -> Vec<Poly> {
        let most = (MAX_BYTES_A_STATEMENT * short.executions.values().iter().sum::<f64>()).max(LARGE_RUN_BYTES / 16.0);
        self.inputs.blocks.iter().map(|(_, size)| size.clone()).filter(|size| now.estimate(size) <= most).collect()
    }

    fn is_too_large(&self, next: &Profile, now: &Profile, blocks: &[Poly]) -> bool {
        if blocks.iter().map(|size| next.estimate(size)).sum::<f64>() > LARGE_RUN_BYTES {
            return true;
        }
        if next.executions.values().iter().sum::<f64>() <= LARGE_RUN_STATEMENTS {
            return false;
        }
        let (before, after) = (self.statements(now), self.statements(next));
        let parallel = self.inputs.measured.loops.keys().copied().filter(|&stmt| (self.is_parallel)(stmt));
        let Some(busiest) = parallel.max_by(|&a, &b| after[a].total_cmp(&after[b])) else { return true };
        let per_run = after[busiest] / next.executions[busiest].max(1.0);
        per_run > LARGE_NEST_STATEMENTS || per_run < 1.5 * before[busiest] / now.executions[busiest].max(1.0)
    }

    /// How many statements all runs of each execute, in its callees too.
    fn statements(&self, profile: &Profile) -> Arena<StmtId, f64> {
        let (program, executions) = (self.facts.program, &profile.executions);
        let mut statements: Arena<StmtId, f64> = program.stmts.table();
        for (id, stmt) in self.facts.calls.bottom_up().flat_map(|proc| program.statements_of(proc).rev()) {
            statements[id] += executions[id];
            if let Some(body) = program.known_callee(id).and_then(|callee| program.procs[callee].root()) {
                statements[id] += statements[body] * executions[id] / executions[body].max(executions[id]).max(1.0);
            }
            if let Some(parent) = stmt.parent {
                statements[parent] += statements[id];
            }
        }
        statements
    }

    /// Whether each statement runs inside one of some loops, perhaps through calls.
    fn within(&self, is_outer: impl Fn(StmtId) -> bool) -> Arena<StmtId, bool> {
        let (program, calls) = (self.facts.program, &self.facts.calls);
        let mut within: Arena<StmtId, bool> = program.stmts.table();
        for (id, stmt) in calls.top_down().flat_map(|proc| program.statements_of(proc)) {
            within[id] = match stmt.parent {
                Some(parent) => within[parent] || is_outer(parent),
                None => calls.nodes[stmt.proc].sites.iter().any(|&site| within[site]),
            };
        }
        within
    }
}
