//! The time of one launch under a schedule.

use rustc_hash::FxHashMap;

use super::schedule::Scheduler;
use super::{Level, Schedule, SpreadLoop};
use crate::cost::KernelLoad;
use crate::ir::StmtId;

/// The elements assumed for a histogram whose size is not known.
const UNKNOWN_BINS: f64 = 256.0;

impl Scheduler<'_> {
    /// The seconds of one launch.
    pub fn seconds(&self, schedule: &Schedule) -> f64 {
        let (device, trips) = (&self.context.machine.device, &self.profile.trips);
        let Some(outer) = schedule.loops.first() else { return 0.0 };
        let (lanes, workers) =
            (schedule.vector_length.map_or(device.lanes, f64::from), schedule.workers.map_or(1.0, f64::from));
        let gangs = schedule
            .gangs
            .map_or(f64::MAX, f64::from)
            .min(device.resident_gangs)
            .min(device.resident_threads / (lanes * workers));
        let width = |level: &Level| match level {
            Level::Gang => gangs,
            Level::Worker => workers,
            Level::Vector => lanes,
        };
        let threads = |spread: &SpreadLoop| {
            let iterations: f64 = spread.collapsed.iter().chain([&spread.stmt]).map(|&stmt| trips[stmt]).product();
            iterations.min(spread.levels.iter().map(width).product()).max(1.0)
        };
        let mut pricing =
            Pricing { scheduler: self, kernel: outer.stmt, load: KernelLoad::default(), touched: FxHashMap::default() };
        let launches = self.profile.executions[outer.stmt];
        let program = self.context.facts.program;
        for (id, stmt) in program.subtree(outer.stmt.next()).filter(|_| launches > 0.0) {
            let around = schedule.loops.iter().filter(|spread| spread.stmt != id && program.contains(spread.stmt, id));
            let vector = around.clone().find(|spread| spread.levels.contains(&Level::Vector));
            let lane_loop = vector.map(|spread| spread.collapsed.last().copied().unwrap_or(spread.stmt));
            let idle = (device.lanes / vector.map_or(1.0, threads)).max(1.0);
            let seat = Seat { threads: around.map(threads).product(), idle, lane_loop };
            let executions = self.profile.executions[id] / launches;
            pricing.add(id, executions, seat, 0);
            if program.as_update(id).is_some_and(|update| {
                self.context.proof(outer.stmt).is_some_and(|proof| proof.atomics.contains(&update.source))
            }) {
                pricing.add_atomic(id, executions, seat);
            }
            if stmt.as_loop().is_some() && schedule.loops.iter().any(|spread| spread.stmt == id) {
                pricing.load.serial_vector_loops += executions / seat.threads;
            }
        }
        let memory_bytes = pricing.touched.values().map(|(bytes, extent): &(f64, f64)| bytes.min(*extent)).sum();
        let reduced_gangs = if outer.reductions.is_empty() { 0.0 } else { gangs };
        self.context.machine.kernel_seconds(&KernelLoad { memory_bytes, reduced_gangs, ..pricing.load })
    }
}

/// Where in the hierarchy a statement runs.
#[derive(Clone, Copy)]
struct Seat {
    threads: f64,
    /// How many lanes each working one keeps busy.
    idle: f64,
    /// The loop whose iterations neighbouring lanes take.
    lane_loop: Option<StmtId>,
}

struct Pricing<'a> {
    scheduler: &'a Scheduler<'a>,
    kernel: StmtId,
    load: KernelLoad,
    /// For each root, the bytes that a launch moves and the size of its block.
    touched: FxHashMap<crate::algebra::Sym, (f64, f64)>,
}

impl Pricing<'_> {
    /// Updates of one element take turns.
    fn add_atomic(&mut self, id: StmtId, executions: f64, seat: Seat) {
        let Scheduler { context, profile } = *self.scheduler;
        let Some((stream, place)) = context.workload[id].streams.last().zip(context.facts.program.stmts[id].target())
        else {
            return;
        };
        let moving = stream
            .strides
            .iter()
            .filter(|(stmt, stride)| *stmt >= self.kernel && stride.as_ref().is_none_or(|stride| !stride.is_zero()));
        let elements = stream
            .extent
            .as_ref()
            .map_or(UNKNOWN_BINS, |extent| profile.estimate(extent) / profile.estimate(&stream.size));
        let distinct = moving.map(|(stmt, _)| profile.trips[*stmt]).product::<f64>().min(elements).max(1.0);
        self.load.atomic_seconds +=
            executions / distinct * context.machine.atomic_seconds(place.ty.is_floating(), seat.threads);
    }

    fn add(&mut self, id: StmtId, executions: f64, seat: Seat, depth: usize) {
        const MAX_CALL_DEPTH: usize = 4;
        let Scheduler { context, profile } = *self.scheduler;
        let (work, device, program) = (&context.workload[id], &context.machine.device, context.facts.program);
        self.load.flops += executions * seat.idle * work.flops;
        self.load.integer_operations += executions * seat.idle * work.integer_operations;
        self.load.serial_operations += executions / seat.threads * (work.flops + work.integer_operations);
        self.load.serial_loads +=
            if work.streams.iter().all(|stream| stream.is_repeat) { 0.0 } else { executions / seat.threads };
        for stream in &work.streams {
            let size = profile.estimate(&stream.size);
            let stride = seat.lane_loop.filter(|_| depth == 0).and_then(|stmt| stream.stride_in(stmt, profile));
            // Lanes that read one address share a sector; scattered ones each wait their turn.
            let fetched = stride
                .unwrap_or(f64::MAX)
                .clamp(device.sector_bytes / device.lanes, 4.0 * device.sector_bytes.max(size));
            self.load.cache_bytes += executions * fetched;
            let entry = self
                .touched
                .entry(stream.root)
                .or_insert((0.0, stream.extent.as_ref().map_or(f64::MAX, |extent| 2.0 * profile.estimate(extent))));
            let distinct =
                stream.strides.iter().filter(|(_, stride)| stride.as_ref().is_some_and(|stride| stride.is_zero()));
            let reuse: f64 = distinct
                .filter(|(stmt, _)| depth > 0 || *stmt >= self.kernel)
                .map(|(stmt, _)| profile.trips[*stmt].max(1.0))
                .product();
            entry.0 += if stream.is_repeat { 0.0 } else { executions * size / reuse };
        }
        if let Some(body) = program
            .known_callee(id)
            .and_then(|callee| program.procs[callee].root())
            .filter(|&body| depth < MAX_CALL_DEPTH && profile.executions[body] > 0.0)
        {
            for (inner, _) in program.subtree(body) {
                self.add(inner, executions * profile.executions[inner] / profile.executions[body], seat, depth + 1);
            }
        }
    }
}
