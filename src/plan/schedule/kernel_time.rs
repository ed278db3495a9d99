//! The work of one launch on a GPU under a schedule.

use crate::algebra::Sym;
use crate::analysis::pointers::Locations;
use crate::analysis::set::Set;
use crate::cost::{KernelCost, KernelLoad};
use crate::ir::{StmtId, VarId};
use crate::plan::model::{Level, Schedule, SpreadLoop};
use crate::plan::schedule::scheduler::Scheduler;
use crate::profile::{Stream, hit_rate};

/// The elements assumed for a histogram whose size is not known.
const UNKNOWN_BINS: f64 = 256.0;
/// A load from a line that its thread has just stored to, and that no other lane shares, takes as long as this many scattered stores.
const RELOAD_STORES: f64 = 25.0;
/// Any such load waits for the store to reach the second cache, and then for the answer.
const RELOAD_TRIPS: f64 = 2.0;
/// The private arrays with which `private_launch_s` is measured, and the part of it that is left with few gangs.
const MEASURED_FRAME_BYTES: f64 = 4096.0;
const FEW_GANGS_SHARE: f64 = 0.4;
const DEVICE_LINE: f64 = 128.0;
const MAX_CALL_DEPTH: usize = 4;
/// The registers that any kernel takes, those for each access of its largest statement, and the most that it gets.
const BASE_REGISTERS: f64 = 24.0;
const ACCESS_REGISTERS: f64 = 3.0;
const MAX_REGISTERS: f64 = 255.0;

impl Scheduler<'_> {
    pub fn gangs_cost(&self, schedule: &Schedule) -> KernelCost {
        let (machine, program, profile) = (self.context.machine, self.context.facts.program, &self.timing.profile);
        let Some(outer) = schedule.loops.first() else { return KernelCost::default() };
        let (lanes, workers) =
            (schedule.vector_length.map_or(machine.device.lanes, f64::from), schedule.workers.map_or(1.0, f64::from));
        let gangs = schedule
            .gangs
            .map_or(f64::MAX, f64::from)
            .min(machine.device.resident_gangs)
            .min(self.resident_threads(outer.stmt) / (lanes * workers));
        let width = |level: &Level| match level {
            Level::Gang => gangs,
            Level::Worker => workers,
            Level::Vector => lanes,
        };
        let threads =
            |spread: &SpreadLoop| self.iterations(spread).min(spread.levels.iter().map(width).product()).max(1.0);
        let (mut launch, launches) = (Launch::new(self, schedule), profile.executions[outer.stmt]);
        let is_loop = program.stmts[outer.stmt].as_loop().is_some();
        for (id, _) in program.subtree(outer.stmt).skip(1).filter(|_| is_loop && launches > 0.0) {
            let around = schedule.loops.iter().filter(|spread| spread.stmt != id && program.contains(spread.stmt, id));
            let vector = around.clone().find(|spread| spread.levels.contains(&Level::Vector));
            let lane_loop = vector.map(|spread| spread.collapsed.last().copied().unwrap_or(spread.stmt));
            let idle = (machine.device.lanes / vector.map_or(1.0, threads)).max(1.0);
            let divergence = lane_loop.map_or(1.0, |lane_loop| self.divergence(lane_loop, id));
            let seat = Seat { threads: around.map(threads).product(), idle, divergence, lane_loop };
            let executions = profile.executions[id] / launches;
            launch.add(id, executions, seat, 0);
            if program.as_update(id).is_some_and(|update| {
                self.context.proof(outer.stmt).is_some_and(|proof| proof.atomics.contains(&update.source))
            }) {
                launch.add_atomic(id, executions, seat);
            }
            if let Some(spread) = schedule.loops.iter().find(|spread| spread.stmt == id) {
                let runtime = &machine.compiler;
                let start =
                    if spread.reductions.is_empty() { runtime.vector_loop_s } else { runtime.vector_reduction_s };
                launch.load.serial_seconds += executions / seat.threads * start;
            }
        }
        let reduced_gangs = if outer.reductions.is_empty() { 0.0 } else { gangs };
        // A gang runs on one unit.
        let in_gang: f64 = outer.levels.iter().filter(|&&level| level != Level::Gang).map(width).product();
        let busy_units = ((threads(outer) / in_gang).ceil() / machine.device.units).min(1.0);
        machine.kernel_cost(&KernelLoad { reduced_gangs, idle_units: 1.0 - busy_units, ..launch.load })
    }

    /// Occupancy: a kernel that needs more registers has fewer threads on the device at once.
    fn resident_threads(&self, kernel: StmtId) -> f64 {
        let (device, statements) = (&self.context.machine.device, self.context.facts.program.subtree(kernel));
        let accesses = statements.map(|(id, _)| self.context.workload[id].operations.accesses).fold(0.0, f64::max);
        let registers = (BASE_REGISTERS + ACCESS_REGISTERS * accesses).min(MAX_REGISTERS);
        device.resident_threads * (device.thread_registers / registers).min(1.0)
    }

    /// How much more often the lanes go through a statement than each needs to, since one of them takes its branch.
    fn divergence(&self, lane_loop: StmtId, id: StmtId) -> f64 {
        let (program, executions) = (self.context.facts.program, &self.timing.profile.executions);
        let branches = program.ancestors(id).take_while(|&around| around > lane_loop).filter_map(|branch| {
            let test = program.stmts[branch].parent.filter(|&test| self.context.workload[test].diverges)?;
            Some(executions[branch] / executions[test].max(f64::MIN_POSITIVE))
        });
        let taken = branches.product::<f64>().clamp(1e-9, 1.0);
        (1.0 - (1.0 - taken).powf(self.context.machine.device.lanes)) / taken
    }
}

/// Where in the hierarchy a statement runs.
#[derive(Clone, Copy)]
struct Seat {
    threads: f64,
    /// How many lanes each working one keeps busy, for want of iterations and because they take other branches.
    idle: f64,
    divergence: f64,
    /// The loop whose iterations neighbouring lanes take.
    lane_loop: Option<StmtId>,
}

/// The load of one launch, added up statement by statement.
struct Launch<'a> {
    scheduler: &'a Scheduler<'a>,
    kernel: StmtId,
    load: KernelLoad,
    /// The private arrays, and their bytes in one thread.
    private: (Locations, f64),
}

impl<'a> Launch<'a> {
    fn new(scheduler: &'a Scheduler, schedule: &Schedule) -> Self {
        let (context, facts) = (scheduler.context, scheduler.context.facts);
        let proofs = schedule.loops.iter().filter_map(|spread| context.proof(spread.stmt));
        let scratch: Set<(VarId, Sym)> = proofs.flat_map(|proof| proof.scratch.iter().copied()).collect();
        let large = || scratch.iter().filter(|entry| !facts.fits_registers(entry.1));
        let private: Locations = large().flat_map(|entry| facts.values.symbols[entry.1].targets.iter()).collect();
        let bytes = large().filter_map(|entry| facts.private_bytes(entry.0)).sum::<i64>() as f64;
        let private_launches = match scheduler.with_fitting_gangs(schedule.clone()).gangs {
            _ if !context.capabilities.copies_frames => f64::from(bytes > 0.0),
            Some(_) => FEW_GANGS_SHARE * bytes / MEASURED_FRAME_BYTES,
            None => bytes / MEASURED_FRAME_BYTES,
        };
        let load = KernelLoad { private_launches, ..KernelLoad::default() };
        Self { scheduler, kernel: schedule.loops[0].stmt, load, private: (private, bytes) }
    }

    /// Updates of one element take turns.
    fn add_atomic(&mut self, id: StmtId, executions: f64, seat: Seat) {
        let (context, profile) = (self.scheduler.context, &self.scheduler.timing.profile);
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
        self.load.atomic_seconds += executions / distinct
            * context.machine.atomic_seconds(place.ty.is_floating(), (seat.threads / distinct).max(1.0));
    }

    fn add(&mut self, id: StmtId, executions: f64, seat: Seat, depth: usize) {
        let (context, profile) = (self.scheduler.context, &self.scheduler.timing.profile);
        let (work, program) = (&context.workload[id], context.facts.program);
        self.load.operations.include(&work.operations, executions * seat.idle * seat.divergence);
        self.load.plain.flops += executions * work.operations.plain_flops();
        let waits = work.streams.iter().map(|stream| self.add_stream(id, stream, executions, seat, depth > 0));
        let wait = waits.fold(0.0, f64::max);
        let is_unrolled = program.enclosing_loop(id).is_some_and(|around| context.workload[around].only_loads);
        let wait = if is_unrolled { wait / context.machine.compiler.unrolling } else { wait };
        self.load.serial_seconds +=
            executions * seat.divergence / seat.threads * (wait + context.machine.thread_seconds(&work.operations));
        if let Some(body) =
            context.callee_body(id).filter(|&body| depth < MAX_CALL_DEPTH && profile.executions[body] > 0.0)
        {
            for (inner, _) in program.subtree(body) {
                self.add(inner, executions * profile.executions[inner] / profile.executions[body], seat, depth + 1);
            }
        }
    }

    /// Whether a gather beside a long walk brings in a new line for every thread at each step, which pushes the walk's out.
    fn is_evicted(&self, id: StmtId, walk: &Stream) -> bool {
        let (streams, profile) = (&self.scheduler.context.workload[id].streams, &self.scheduler.timing.profile);
        let length = walk.strides.first().zip(walk.step(profile)).map(|((stmt, _), step)| step * profile.trips[*stmt]);
        length.is_some_and(|bytes| bytes > DEVICE_LINE) && streams.iter().any(|stream| stream.step(profile).is_none())
    }

    /// Adds a stream's traffic, and returns what a thread waits for it in one execution.
    fn add_stream(&mut self, id: StmtId, stream: &Stream, executions: f64, seat: Seat, is_in_callee: bool) -> f64 {
        let (context, timing) = (self.scheduler.context, self.scheduler.timing);
        let (device, profile) = (&context.machine.device, &timing.profile);
        let is_atomic = || context.proof(self.kernel).is_some_and(|proof| proof.atomics.contains(&id));
        if context.facts.fits_registers(stream.root) && !is_atomic() {
            return 0.0;
        }
        let (size, step) = (profile.estimate(&stream.size).abs(), stream.step(profile).unwrap_or(f64::MAX));
        let accesses = executions * (1 + stream.neighbours.len()) as f64;
        self.load.bytes[0] += accesses * size;
        self.load.plain.bytes += if step > 0.0 { executions * size } else { 0.0 };
        if context.facts.values.symbols[stream.root].targets.intersects(&self.private.0) {
            let spilled = 1.0 - hit_rate(seat.threads * self.private.1, device.cache_bytes);
            self.load.bytes[1] += accesses * size;
            self.load.bytes[2] += accesses * size * spilled;
            return stream.statements.0 * context.machine.compiler.private_access_s;
        }
        let across = match seat.lane_loop {
            _ if is_in_callee && stream.callers_extents.is_some() => f64::MAX,
            Some(lane_loop) => stream.stride_in(lane_loop, profile).unwrap_or(f64::MAX),
            None => 0.0,
        };
        // A thread that walks on through a sector finds the rest of it in the first cache.
        let is_own_walk = stream.strides.first().is_some_and(|(stmt, _)| Some(*stmt) != seat.lane_loop);
        let is_kept = is_own_walk && !(across >= DEVICE_LINE && self.is_evicted(id, stream));
        let missed = if is_kept || step == 0.0 { (step / device.sector_bytes).min(1.0) } else { 1.0 };
        let fetched = across.clamp(device.sector_bytes / device.lanes.max(1.0), device.sector_bytes.max(size));
        let passed = executions * stream.groups(0.0, profile) * fetched * if stream.is_write { 1.0 } else { missed };
        let place = (id, context.facts.program.stmts[id].proc);
        let [in_run] = timing.reuse.missed(place, stream, profile, [device.cache_bytes]);
        let from_memory = in_run * executions / profile.executions[id].max(f64::MIN_POSITIVE);
        self.load.bytes[1] += passed;
        self.load.bytes[2] += from_memory;
        let scattered = if across > size { accesses * (across / device.sector_bytes).min(1.0) } else { 0.0 };
        let updates_row = !stream.is_write
            && is_own_walk
            && step > 0.0
            && step < DEVICE_LINE
            && context.facts.program.contains(self.kernel, id)
            && context.facts.values.accesses_at(id, id).iter().any(|own| own.is_write && own.root == stream.root)
            && context.facts.program.as_update(id).is_some();
        let reloads = if updates_row { stream.statements.0 } else { stream.reloads };
        self.load.serial_seconds +=
            executions * seat.divergence / seat.threads * reloads * RELOAD_TRIPS * device.cache_latency_s;
        let (count, rate, scattered) = match stream.is_write {
            true => (&mut self.load.scattered_stores, device.scattered_stores_per_s, scattered),
            false if reloads > 0.0 && across > size => {
                let stores = RELOAD_STORES * (across / DEVICE_LINE).min(1.0);
                (&mut self.load.scattered_stores, device.scattered_stores_per_s, stores * executions * reloads)
            }
            false => (&mut self.load.scattered_loads, device.scattered_loads_per_s, scattered),
        };
        *count += scattered;
        let in_turn = scattered / executions.max(f64::MIN_POSITIVE) * device.lanes * device.units / rate;
        let far = (from_memory / passed.max(f64::MIN_POSITIVE)).min(1.0);
        let latency = device.cache_latency_s + far * (device.load_latency_s - device.cache_latency_s);
        in_turn + if stream.is_write { 0.0 } else { missed * latency }
    }
}
