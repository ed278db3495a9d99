//! How much data passes between two uses of a line, and so which cache still holds it.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{CACHE_LINE, Inputs, Profile, Stream, Workload};
use crate::algebra::Sym;
use crate::analysis::Facts;
use crate::analysis::pointers::Location;
use crate::ir::{Arena, ProcId, StmtId};

/// The size assumed for a table that is read at scattered places, if its own is not known.
const UNKNOWN_TABLE_BYTES: f64 = 1e6;
/// A statement that runs more often than this is taken to sweep an array.
const SWEEP: f64 = 100.0;

/// The share of a working set that a cache keeps: all of it up to half the capacity, and none from twice that.
pub fn hit_rate(bytes: f64, capacity: f64) -> f64 {
    match bytes / capacity {
        ..=0.5 => 1.0,
        2.0.. => 0.0,
        ratio => 0.5 - ratio.log2() / 2.0,
    }
}

#[derive(Debug)]
pub struct Reuse {
    /// The bytes that one iteration of each loop touches, and one call of each procedure body.
    working_sets: Arena<StmtId, f64>,
    /// The bytes that pass between two calls of each procedure.
    between_calls: Arena<ProcId, f64>,
    /// Of the streams that read or write one root in a loop: the largest footprint, and their sum.
    shared: FxHashMap<(StmtId, Sym, bool), (f64, f64)>,
    /// The bytes that the program touches at all.
    pub total_bytes: f64,
    /// The same by the statement that touches them first.
    pub fresh_bytes: FxHashMap<StmtId, f64>,
}

impl Reuse {
    pub fn new(facts: &Facts, inputs: &Inputs, workload: &Workload, profile: &Profile) -> Self {
        let program = facts.program;
        let mut reuse = Self {
            working_sets: program.stmts.table(),
            between_calls: program.procs.table(),
            shared: FxHashMap::default(),
            total_bytes: 0.0,
            fresh_bytes: FxHashMap::default(),
        };
        let (mut widest, mut by_root) = (FxHashMap::<(StmtId, Sym), f64>::default(), FxHashMap::<Sym, f64>::default());
        for (id, work) in workload.iter().filter(|(id, _)| profile.executions[*id] > 0.0) {
            let body = program.procs[program.stmts[id].proc].root();
            for stream in &work.streams {
                let footprints = stream.footprints(profile);
                let units = stream.strides.iter().map(|stride| stride.0).chain(body);
                for (level, (unit, &bytes)) in units.zip(&footprints).enumerate() {
                    let known = widest.entry((unit, stream.root)).or_default();
                    reuse.working_sets[unit] += (bytes - *known).max(0.0);
                    *known = known.max(bytes);
                    if let Some(&whole) = footprints.get(level + 1) {
                        let entry = reuse.shared.entry((unit, stream.root, stream.is_write)).or_default();
                        *entry = (entry.0.max(whole), entry.1 + whole);
                    }
                }
                let known = by_root.entry(stream.root).or_default();
                *known = known.max(if stream.callers_extents.is_some() {
                    f64::MAX
                } else {
                    footprints[footprints.len() - 1]
                });
            }
        }
        let mut touched = touched_bytes(facts, inputs, profile, &by_root);
        reuse.total_bytes = touched.values().sum();
        for id in in_order_of_first_run(facts, profile) {
            let locations =
                workload[id].streams.iter().flat_map(|stream| facts.values.symbols[stream.root].targets.iter());
            let bytes: f64 = locations.filter_map(|location| touched.remove(&location)).sum();
            reuse.fresh_bytes.extend((bytes > 0.0).then_some((id, bytes)));
        }
        reuse.follow_calls(facts, profile);
        reuse
    }

    fn follow_calls(&mut self, facts: &Facts, profile: &Profile) {
        let program = facts.program;
        let units_around = |site: StmtId| {
            program
                .ancestors(site)
                .filter(|&id| program.stmts[id].as_loop().is_some() || program.stmts[id].parent.is_none())
        };
        let bodies: Vec<_> =
            facts.calls.bottom_up().filter_map(|proc| Some((proc, program.procs[proc].root()?))).collect();
        // Callees share their arrays, which only the program's total shows.
        let limit = if facts.calls.main.is_some() && self.total_bytes > 0.0 { self.total_bytes } else { f64::MAX };
        for &(proc, body) in &bodies {
            let sites = facts.calls.nodes[proc].sites.iter().filter(|&&site| !program.contains(body, site));
            for unit in sites.flat_map(|&site| units_around(site)).collect::<FxHashSet<_>>() {
                let sum = (self.working_sets[unit] + self.working_sets[body]).min(limit);
                self.working_sets[unit] = self.working_sets[unit].max(sum);
            }
        }
        for &(proc, body) in bodies.iter().rev() {
            let sites = facts.calls.nodes[proc].sites.iter();
            let busiest = sites.max_by(|&&a, &&b| profile.executions[a].total_cmp(&profile.executions[b]));
            self.between_calls[proc] = match busiest.map(|&site| (site, program.enclosing_loop(site))) {
                Some((_, Some(around))) => self.working_sets[around],
                Some((site, None)) => self.between_calls[program.stmts[site].proc],
                None => 0.0,
            }
            .max(self.working_sets[body]);
        }
    }

    /// The bytes that a statement's stream fetches from beyond each of some caches, in a whole run.
    pub fn missed<const N: usize>(
        &self,
        (stmt, proc): (StmtId, ProcId),
        stream: &Stream,
        profile: &Profile,
        capacities: [f64; N],
    ) -> [f64; N] {
        let (executions, footprints) = (profile.executions[stmt], stream.footprints(profile));
        let extent = stream.extent.as_ref().map(|extent| profile.estimate(extent).abs());
        if stream.step(profile).is_none() {
            let (bytes, table) = (executions * footprints[0].max(CACHE_LINE), extent.unwrap_or(UNKNOWN_TABLE_BYTES));
            return capacities.map(|capacity| bytes * (1.0 - hit_rate(table, capacity)));
        }
        // For each loop: what its runs fetch if an iteration's data stays in the cache, and how large that data is.
        let level = |((unit, _), &bytes): (&(StmtId, _), &f64)| {
            let (largest, sum) = self.shared.get(&(*unit, stream.root, stream.is_write)).copied().unwrap_or_default();
            (bytes * profile.executions[*unit] * largest / sum.max(1e-9), self.working_sets[*unit])
        };
        let levels: SmallVec<[(f64, f64); 4]> = stream.strides.iter().zip(&footprints[1..]).map(level).collect();
        let swept = stream.callers_extents.as_ref().map_or(0.0, |extents| {
            extents.iter().map(|extent| profile.estimate(extent).abs()).reduce(f64::max).unwrap_or(self.total_bytes)
        });
        let without_reuse = executions * footprints[0].max(CACHE_LINE * stream.groups(0.0, profile));
        capacities.map(|capacity| {
            let mut bytes = if levels.is_empty() { executions * footprints[0] } else { without_reuse };
            for (at, &(fetched, working_set)) in levels.iter().enumerate() {
                // Neighbouring elements are used too soon for an inner loop to push their line out.
                let kept = if at == 0 { 1.0 } else { hit_rate(working_set, capacity) };
                bytes -= kept * (bytes - fetched).max(0.0);
            }
            bytes * (1.0 - hit_rate(self.between_calls[proc].max(swept), capacity))
        })
    }
}

/// An allocation is taken to be used whole. A variable may be declared for a larger problem.
fn touched_bytes(
    facts: &Facts,
    inputs: &Inputs,
    profile: &Profile,
    by_root: &FxHashMap<Sym, f64>,
) -> FxHashMap<Location, f64> {
    let mut widest = FxHashMap::<Location, f64>::default();
    for (&root, &bytes) in by_root {
        for location in facts.values.symbols[root].targets.iter() {
            widest.entry(location).and_modify(|known| *known = known.max(bytes)).or_insert(bytes);
        }
    }
    let touched = inputs.blocks.iter().filter_map(|(location, size)| {
        let (used, size) = (widest.remove(&(*location)?)?, profile.estimate(size).max(0.0));
        Some(((*location)?, if matches!(location, Some(Location::Heap(_))) { size } else { size.min(used) }))
    });
    touched.collect()
}

/// The statements that run often enough to sweep an array, each procedure's at its first call.
fn in_order_of_first_run(facts: &Facts, profile: &Profile) -> Vec<StmtId> {
    let (program, mut seen, mut order) = (facts.program, FxHashSet::default(), Vec::new());
    let mut pending: Vec<_> = facts.calls.main.iter().map(|&main| program.statements_of(main)).collect();
    while let Some(statements) = pending.last_mut() {
        let Some((id, _)) = statements.next() else {
            pending.pop();
            continue;
        };
        order.extend((profile.executions[id] > SWEEP).then_some(id));
        let callee = program.known_callee(id).filter(|&callee| profile.executions[id] >= 0.5 && seen.insert(callee));
        pending.extend(callee.map(|callee| program.statements_of(callee)));
    }
    order
}
