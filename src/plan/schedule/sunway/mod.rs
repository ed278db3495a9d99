//! How a nest maps to cores that each have a small scratchpad: the tile sizes, and how each array gets there.

use std::collections::BTreeMap;

use crate::analysis::Proof;
use crate::analysis::sections::Footprint;
use crate::analysis::values::{Access, Trust};
use crate::cost::{CoresLoad, KernelCost, Scratchpad};
use crate::ir::{Point, StmtId, StmtKind, VarId};
use crate::plan::model::{Level, Schedule, SpreadLoop, Staging};
use crate::plan::schedule::scheduler::Scheduler;
use crate::target::Spreading;

const MAX_TILE: u32 = 1024;
/// The part of the scratchpad that one array may take as a whole, and that the software caches may take together.
const ENTIRE_SHARE: f64 = 0.125;
const CACHES_SHARE: f64 = 0.25;
/// The part of its accesses that the software cache is taken to miss, and the bytes that a miss fetches.
const MISS_RATE: f64 = 0.25;
const CACHE_LINE_BYTES: f64 = 256.0;

struct Array<'a> {
    var: VarId,
    accesses: Vec<&'a Access>,
    footprint: Option<Footprint>,
    /// `None` if each access goes to main memory.
    staging: Option<Staging>,
    /// Whether its elements may change while the nest runs.
    is_written: bool,
}

struct Tiler<'a> {
    scheduler: &'a Scheduler<'a>,
    scratchpad: &'a Scratchpad,
    kernel: StmtId,
    arrays: Vec<Array<'a>>,
    tiles: BTreeMap<StmtId, u32>,
}

impl<'a> Scheduler<'a> {
    pub fn tiled(&self, stmt: StmtId) -> Schedule {
        let mut schedule = Schedule { spreading: Spreading::Tiles, ..Schedule::default() };
        schedule.loops.push(self.with_own_variables(stmt, vec![Level::Gang]));
        let Some(mut tiler) = self.tiler(stmt) else { return schedule };
        tiler.shrink();
        tiler.grow();
        schedule.loops[0].block = tiler.tiles.remove(&stmt);
        let inner =
            tiler.tiles.iter().map(|(&stmt, &tile)| SpreadLoop { stmt, block: Some(tile), ..SpreadLoop::default() });
        schedule.loops.extend(inner);
        schedule.staged = tiler.arrays.into_iter().filter_map(|array| Some((array.var, array.staging?))).collect();
        schedule
    }

    pub fn tiles_cost(&self, schedule: &Schedule) -> KernelCost {
        let (machine, outer) = (self.context.machine, &schedule.loops[0]);
        let Some((mut tiler, cores)) = self.tiler(outer.stmt).zip(machine.cores.as_ref()) else {
            return KernelCost::default();
        };
        tiler.tiles = schedule.loops.iter().filter_map(|spread| Some((spread.stmt, spread.block?))).collect();
        for array in &mut tiler.arrays {
            array.staging = schedule.staged.iter().find(|entry| entry.0 == array.var).map(|entry| entry.1.clone());
        }
        let pieces = (self.iterations(outer) / f64::from(outer.block.unwrap_or(1))).ceil();
        let busy = pieces.clamp(1.0, cores.count.max(1.0));
        let dma_s = tiler.arrays.iter().map(|array| tiler.waiting_seconds(array, busy)).sum();
        machine.cores_cost(cores, &CoresLoad { pieces, dma_s: Some(dma_s), ..self.cores_load(schedule) })
    }

    fn tiler(&'a self, kernel: StmtId) -> Option<Tiler<'a>> {
        let (facts, scratchpad) = (self.context.facts, self.context.machine.scratchpad.as_ref()?);
        let (run, proof) = (facts.values.run_of(kernel)?, self.context.proof(kernel)?);
        let (names, all, at) =
            (facts.outside_names(kernel, proof), facts.values.accesses_in(run), facts.names_at(Point::Before(kernel)));
        let mut arrays = Vec::new();
        for name in &names {
            let accesses: Vec<&Access> =
                all.iter().filter(|access| access.root == name.root && !access.is_scalar).collect();
            let may_meet = |access: &&Access| !facts.never_meet([access.root, name.root], run.start);
            let is_own = |access: &Access| access.name == Some(name.var) && facts.program.contains(kernel, access.stmt);
            let is_written = all.iter().filter(may_meet).any(|access| access.is_write);
            // A copy in the scratchpad is only reached through its own name.
            let is_alone = facts.program.vars[name.var].path.is_none()
                && all.iter().filter(may_meet).all(|access| is_own(access) || !is_written && access.root != name.root);
            let footprint = is_alone.then(|| facts.footprint(run, &accesses)).flatten();
            let whole = facts.whole_section(name.var, name.root, &name.offset, &at);
            let fixed_bytes =
                whole.as_ref().and_then(|whole| facts.values.symbols.fold(&whole.bytes, Trust::AnyBuild).as_const());
            let is_small = fixed_bytes.is_some_and(|bytes| bytes as f64 <= ENTIRE_SHARE * scratchpad.bytes)
                && facts.private_bytes(name.var) == fixed_bytes
                && footprint.as_ref().is_none_or(|own| own.axes.first().is_none_or(|axis| axis.stmt != kernel));
            let order = footprint.as_ref().and_then(transposition);
            let staging = match &footprint {
                _ if !is_alone || accesses.is_empty() => None,
                _ if is_small && !is_written => Some(Staging::Entire),
                _ if !is_written && order.is_some() => order.map(Staging::Transposed),
                Some(own) if !is_written || own.is_disjoint && proof.atomics.is_empty() => {
                    let copies_in = !own.is_dense || accesses.iter().any(|access| access.may_read());
                    Some(Staging::Tile { copies_in, copies_out: is_written, extent: whole })
                }
                _ => (!is_written).then_some(Staging::Cached),
            };
            arrays.push(Array { var: name.var, accesses, footprint, staging, is_written });
        }
        Some(Tiler { scheduler: self, scratchpad, kernel, arrays, tiles: BTreeMap::from([(kernel, 1)]) })
    }
}

/// The order of dimensions in which the innermost loop walks the fastest, if that is not the array's own.
fn transposition(footprint: &Footprint) -> Option<Vec<usize>> {
    let innermost =
        footprint.axes.last().filter(|_| footprint.axes.len() > 1)?.dimension.filter(|&walked| walked > 0)?;
    Some([innermost].into_iter().chain((0..footprint.dimensions).filter(|&other| other != innermost)).collect())
}

impl Tiler<'_> {
    /// The most iterations of a loop in one tile, in any build.
    fn iterations(&self, stmt: StmtId) -> f64 {
        let values = &self.scheduler.context.facts.values;
        let fixed = || {
            let index = values.run_of(stmt)?.index.as_ref()?;
            Some(values.symbols.fold(&index.width(), Trust::AnyBuild).as_const()?.max(0) as f64 + 1.0)
        };
        self.tiles.get(&stmt).map(|&tile| f64::from(tile)).or_else(fixed).unwrap_or(f64::INFINITY)
    }

    fn bytes_of(&self, array: &Array) -> f64 {
        match (&array.staging, &array.footprint) {
            (Some(Staging::Entire), _) => self.scheduler.context.facts.private_bytes(array.var).unwrap_or(0) as f64,
            (Some(Staging::Cached), _) => self.scratchpad.cache_bytes,
            // A transposed array arrives in a buffer first.
            (Some(Staging::Transposed(_)), Some(own)) => 2.0 * own.bytes(|stmt| self.iterations(stmt)),
            (Some(_), Some(own)) => own.bytes(|stmt| self.iterations(stmt)),
            _ => 0.0,
        }
    }

    fn fits(&self) -> bool {
        let (context, program) = (self.scheduler.context, self.scheduler.context.facts.program);
        let scratch = context.proof(self.kernel).into_iter().flat_map(|proof| &proof.scratch).map(|entry| entry.0);
        let declared = program
            .subtree(self.kernel)
            .filter_map(|(_, stmt)| if let StmtKind::Declare(var) = stmt.kind { Some(var) } else { None });
        let local: i64 = scratch.chain(declared).filter_map(|var| context.facts.private_bytes(var)).sum();
        local as f64 + self.arrays.iter().map(|array| self.bytes_of(array)).sum::<f64>() <= self.scratchpad.bytes
    }

    /// The loops along which the tiles of an array grow.
    fn loops_of(array: &Array) -> Vec<StmtId> {
        let is_tiled = matches!(array.staging, Some(Staging::Tile { .. } | Staging::Transposed(_)));
        let axes = array.footprint.iter().filter(|_| is_tiled).flat_map(|own| &own.axes);
        axes.flat_map(|axis| axis.drift.iter().map(|entry| entry.0).chain([axis.stmt])).collect()
    }

    /// A `tile` directive asks the same of a loop's form as any other, though the iterations stay in order.
    fn can_cut(&self, id: StmtId) -> bool {
        let facts = self.scheduler.context.facts;
        let stmt = &facts.program.stmts[id];
        let counter_is_live = stmt.counter().is_some_and(|counter| facts.is_read_after(counter.var, id));
        stmt.site.before.is_some()
            && !stmt.is_implicit_loop()
            && facts.program.early_exit(id).is_none()
            && facts.check_loop_form(id, &Proof { counter_is_live, ..Proof::default() }).is_ok()
    }

    /// Halves the longest loop of the largest array until all fits. An array whose loops cannot shrink leaves the scratchpad.
    fn shrink(&mut self) {
        let mut caches = CACHES_SHARE * self.scratchpad.bytes / self.scratchpad.cache_bytes;
        for array in self.arrays.iter_mut().filter(|array| array.staging == Some(Staging::Cached)) {
            caches -= 1.0;
            array.staging.take_if(|_| caches < 0.0);
        }
        while !self.fits() {
            let staged = (0..self.arrays.len()).filter(|&at| self.arrays[at].staging.is_some());
            let Some(largest) =
                staged.max_by(|&a, &b| self.bytes_of(&self.arrays[a]).total_cmp(&self.bytes_of(&self.arrays[b])))
            else {
                break;
            };
            let loops = Self::loops_of(&self.arrays[largest]).into_iter();
            let open = loops.filter(|&stmt| self.iterations(stmt) > 1.0 && self.can_cut(stmt));
            // Of two equal loops the outer shrinks, which keeps the rows long.
            match open.rev().max_by(|&a, &b| self.iterations(a).total_cmp(&self.iterations(b))) {
                Some(stmt) => {
                    let shorter = (self.iterations(stmt).min(f64::from(2 * MAX_TILE)) as u32).next_power_of_two() / 2;
                    self.tiles.insert(stmt, shorter);
                }
                None => {
                    let array = &mut self.arrays[largest];
                    let is_cached = !array.is_written && caches >= 1.0 && array.staging != Some(Staging::Cached);
                    caches -= f64::from(is_cached);
                    array.staging = is_cached.then_some(Staging::Cached);
                }
            }
        }
        let needed: Vec<StmtId> = self.arrays.iter().flat_map(Self::loops_of).collect();
        self.tiles.retain(|stmt, _| *stmt == self.kernel || needed.contains(stmt));
    }

    /// Doubles the tile of the nest's own loop while it fits, and while every core gets one.
    fn grow(&mut self) {
        let cores = self.scheduler.context.machine.cores.as_ref().map_or(1.0, |cores| cores.count);
        let most = (self.scheduler.timing.profile.trips[self.kernel] / cores).min(f64::from(MAX_TILE));
        let mut tile = 1;
        while f64::from(2 * tile) <= most {
            self.tiles.insert(self.kernel, 2 * tile);
            if !self.fits() {
                break;
            }
            tile *= 2;
        }
        self.tiles.insert(self.kernel, tile);
    }

    /// What each of `busy` cores waits for an array in one launch.
    fn waiting_seconds(&self, array: &Array, busy: f64) -> f64 {
        let (profile, scratchpad) = (&self.scheduler.timing.profile, self.scratchpad);
        let (program, launches) = (self.scheduler.context.facts.program, profile.executions[self.kernel].max(1e-9));
        let accesses =
            array.accesses.iter().map(|access| profile.executions[access.stmt]).sum::<f64>() / launches / busy;
        let (directions, footprint) = match (&array.staging, &array.footprint) {
            (Some(Staging::Entire), _) => return scratchpad.transfer_seconds(self.bytes_of(array), 1.0, busy),
            (Some(Staging::Cached), _) => {
                return MISS_RATE * accesses * scratchpad.transfer_seconds(CACHE_LINE_BYTES, 1.0, busy);
            }
            (Some(Staging::Tile { copies_in, copies_out, .. }), Some(own)) => {
                (f64::from(*copies_in) + f64::from(*copies_out), own)
            }
            (Some(_), Some(own)) => (1.0, own),
            _ => return accesses * scratchpad.direct_access_s,
        };
        // It is fetched anew for each tile of its own loops, and for each iteration or tile of the loops around those.
        let innermost = footprint
            .axes
            .iter()
            .map(|axis| axis.stmt)
            .rfind(|stmt| self.tiles.contains_key(stmt))
            .unwrap_or(self.kernel);
        let around = program.ancestors(innermost).take_while(|&stmt| stmt >= self.kernel).chain([innermost]);
        let block = |stmt: StmtId| self.iterations(stmt).min(profile.trips[stmt]).max(1.0);
        let is_blocked =
            |stmt: StmtId| self.tiles.contains_key(&stmt) || footprint.axes.iter().any(|axis| axis.stmt == stmt);
        let rounds = |stmt: StmtId| (profile.trips[stmt] / if is_blocked(stmt) { block(stmt) } else { 1.0 }).ceil();
        let transfers: f64 = around.filter(|&stmt| program.stmts[stmt].as_loop().is_some()).map(rounds).product();
        let bytes = footprint.bytes(block);
        directions
            * (transfers / busy).ceil()
            * scratchpad.transfer_seconds(bytes, bytes / footprint.row_bytes(block), busy)
    }
}
