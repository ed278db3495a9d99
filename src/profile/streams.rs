//! Accesses, seen as the sequences of addresses that their loops give them.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{Profile, Workload};
use crate::algebra::{Poly, Sym};
use crate::analysis::Facts;
use crate::analysis::values::{Access, Operation, Origin, PhiKind, Run, Values};
use crate::ir::{BinaryOp, StmtId};

/// The bytes that a memory delivers at once.
pub const CACHE_LINE: f64 = 64.0;
/// How many loops around an access count, and how many of a stencil's points.
const MAX_LOOPS: usize = 8;
const MAX_NEIGHBOURS: usize = 64;
const MAX_DERIVATION: usize = 6;
/// The sequences that a processor fetches ahead at once.
const FETCHED_AHEAD: f64 = 16.0;

#[derive(Debug)]
pub struct Stream {
    pub root: Sym,
    pub size: Poly,
    /// The size of its block, if known.
    pub extent: Option<Poly>,
    /// For each loop around it in its procedure, innermost first, the bytes between iterations; `None` if irregular.
    pub strides: Vec<(StmtId, Option<Poly>)>,
    /// The distances to the later accesses of its loop that move with it, as a stencil's do. They have no streams.
    pub neighbours: Vec<Poly>,
    /// The number of statements that it and they are in, and the last of those.
    pub statements: (f64, StmtId),
    /// How many of those load from the array after their loop's body has stored to it. A statement counts for one stream.
    pub reloads: f64,
    pub is_write: bool,
    /// Whether it writes lines that its loop has read.
    pub is_rewrite: bool,
    /// If a caller's loop moves it through its block: the known sizes of the blocks that it may be in.
    pub callers_extents: Option<Vec<Poly>>,
}

/// Gives each statement its streams, and counts its loads and stores.
pub(super) fn collect(facts: &Facts, workload: &mut Workload) {
    let (program, values) = (facts.program, &facts.values);
    let (mut families, mut loaded) = (FxHashMap::default(), FxHashSet::default());
    let (mut stored, mut reloading) = (FxHashSet::default(), FxHashSet::default());
    let is_counted = |access: &&Access| {
        access.is_home && !access.is_scalar && !access.is_release && !program.stmts[access.stmt].is_inactive()
    };
    for access in values.accesses.values().iter().filter(is_counted) {
        let runs: Vec<&Run> =
            program.ancestors(access.stmt).filter_map(|around| values.run_of(around)).take(MAX_LOOPS).collect();
        let home = runs.first().map(|run| run.stmt).or(program.procs[program.stmts[access.stmt].proc].root());
        let strides: Vec<_> = runs.iter().map(|run| (run.stmt, stride(facts, access, run))).collect();
        // What stays in place through a loop is read into a register.
        let stays = strides.first().is_some_and(|(_, stride)| stride.as_ref().is_some_and(Poly::is_zero));
        if access.is_write || !stays && loaded.insert((home, access.root, &access.offset)) {
            workload[access.stmt].operations.accesses += 1.0;
        }
        let moving = access.offset.filter(|term| {
            term.iter().any(|&sym| runs.last().is_some_and(|outermost| values.varies_in(sym, outermost)))
        });
        let is_rewrite = access.is_write && families.contains_key(&(home, access.root, moving.clone(), false));
        let is_reload = !access.is_write && stored.contains(&(home, access.root)) && reloading.insert(access.stmt);
        if access.is_write && !facts.fits_registers(access.root) {
            stored.insert((home, access.root));
        }
        let own = (access, workload[access.stmt].streams.len());
        let (first, at): (&Access, usize) =
            *families.entry((home, access.root, moving, access.is_write)).or_insert(own);
        if !std::ptr::eq(first, access) {
            let (neighbours, distance) =
                (&mut workload[first.stmt].streams[at].neighbours, &access.offset - &first.offset);
            let is_new = !distance.is_zero() && neighbours.len() < MAX_NEIGHBOURS && !neighbours.contains(&distance);
            neighbours.extend(is_new.then_some(distance));
            workload[first.stmt].streams[at].reloads += f64::from(is_reload);
            let statements = &mut workload[first.stmt].streams[at].statements;
            *statements = (statements.0 + f64::from(statements.1 != access.stmt), access.stmt);
            continue;
        }
        workload[access.stmt].streams.push(Stream {
            root: access.root,
            size: access.size.clone().unwrap_or(1.into()),
            extent: facts.extent(access.root),
            callers_extents: is_moved_by_caller(facts, access).then(|| {
                facts.sources_of(access.root, |_, _| true).iter().filter_map(|block| facts.extent(block)).collect()
            }),
            strides,
            neighbours: Vec::new(),
            statements: (1.0, access.stmt),
            reloads: f64::from(is_reload),
            is_write: access.is_write,
            is_rewrite,
        });
    }
}

fn is_moved_by_caller(facts: &Facts, access: &Access) -> bool {
    let (values, proc) = (&facts.values, facts.program.stmts[access.stmt].proc);
    let is_callers = |sym: Sym| match values.symbols[sym].origin {
        Origin::Index(run) => facts.program.stmts[values.runs[run].stmt].proc != proc,
        _ => false,
    };
    access.offset.symbols().chain([access.root]).any(|sym| match &values.symbols[sym].origin {
        Origin::Phi(_, incoming) => incoming.iter().flat_map(Poly::symbols).any(is_callers),
        _ => is_callers(sym),
    })
}

fn stride(facts: &Facts, access: &Access, run: &Run) -> Option<Poly> {
    let values = &facts.values;
    if values.varies_in(access.root, run) && values.symbols.block(access.root).is_none() {
        return None;
    }
    let mut creeps = false;
    let stride = slope(values, &access.offset, run, MAX_DERIVATION, &mut creeps)?;
    Some(if stride.is_zero() && creeps { access.size.clone()? } else { stride })
}

/// How far a value typically moves in one iteration; `None` if irregular. One that `creeps` moves in order, but slowly.
fn slope(values: &Values, poly: &Poly, run: &Run, depth: usize, creeps: &mut bool) -> Option<Poly> {
    let mut moving: Vec<Sym> = poly.symbols().filter(|&sym| values.varies_in(sym, run)).collect();
    moving.sort();
    moving.dedup();
    let mut total = Poly::from(0);
    for sym in moving {
        let mut of = |part: &Poly| slope(values, part, run, depth.checked_sub(1)?, creeps);
        let mut first_moving = |parts: &[&Poly]| {
            let slopes: Vec<Poly> = parts.iter().map(|part| of(part)).collect::<Option<_>>()?;
            Some(slopes.into_iter().find(|slope| !slope.is_zero()).unwrap_or(0.into()))
        };
        let own = match &values.symbols[sym].origin {
            Origin::Index(other) => match values.runs[*other].index.as_ref()? {
                index if values.runs[*other].stmt == run.stmt => index.stride.clone(),
                // The index of a band moves with both its ends.
                index => {
                    Some(of(&index.first)?).filter(|first| of(&index.last).as_ref() == Some(first)).unwrap_or(0.into())
                }
            },
            Origin::Derived(Operation::Min | Operation::Max, a, b) => first_moving(&[a, b])?,
            Origin::Derived(Operation::Wrap(_) | Operation::Binary(BinaryOp::Remainder), a, _) => of(a)?,
            Origin::Derived(_, a, b) => {
                *creeps |= !first_moving(&[a, b])?.is_zero();
                0.into()
            }
            Origin::Phi(PhiKind::Branches, incoming) => first_moving(&incoming.iter().collect::<Vec<_>>())?,
            _ => return None,
        };
        if !own.is_zero() {
            total = total + poly.coefficient_of(sym)? * &own;
        }
    }
    Some(total).filter(|total| !total.is_lost())
}

impl Stream {
    /// The bytes between iterations of a loop around it; `None` if irregular.
    pub fn stride_in(&self, stmt: StmtId, profile: &Profile) -> Option<f64> {
        let found = self.strides.iter().find(|(around, _)| *around == stmt);
        found.map_or(Some(0.0), |(_, stride)| stride.as_ref().map(|stride| profile.estimate(stride).abs()))
    }

    /// The same for the innermost.
    pub fn step(&self, profile: &Profile) -> Option<f64> {
        self.strides.first().map_or(Some(0.0), |(stmt, _)| self.stride_in(*stmt, profile))
    }

    /// The same, but for a short loop that only switches between sequences of the loop around it.
    pub fn pace(&self, profile: &Profile) -> Option<f64> {
        match (self.step(profile)?, &self.strides[..]) {
            (step, [(inner, _), (outer, _), ..]) if profile.trips[*inner] <= FETCHED_AHEAD => {
                Some(self.stride_in(*outer, profile).map_or(step, |outer| outer.min(step)))
            }
            (step, _) => Some(step),
        }
    }

    /// Into how many groups it and its neighbours fall, if those within `reach` bytes of each other join.
    pub fn groups(&self, reach: f64, profile: &Profile) -> f64 {
        let distances = self.neighbours.iter().map(|distance| profile.estimate(distance));
        let mut places: SmallVec<[f64; 8]> = distances.chain([0.0]).collect();
        places.sort_by(f64::total_cmp);
        1.0 + places.windows(2).filter(|pair| pair[1] - pair[0] >= reach.max(CACHE_LINE)).count() as f64
    }

    /// The bytes of the lines that it touches in one execution, then in one run of each loop around it.
    pub(super) fn footprints(&self, profile: &Profile) -> SmallVec<[f64; 4]> {
        let size = profile.estimate(&self.size).abs();
        let extent = self.extent.as_ref().map_or(f64::MAX, |extent| profile.estimate(extent).abs());
        let mut steps: SmallVec<[(f64, f64); 4]> = SmallVec::new();
        let mut footprints = SmallVec::from_elem((size * (1 + self.neighbours.len()) as f64).min(extent), 1);
        for (stmt, _) in &self.strides {
            let step = (self.stride_in(*stmt, profile).unwrap_or(f64::MAX), profile.trips[*stmt].max(1.0));
            steps.insert(steps.partition_point(|other| other.0 < step.0), step);
            // Rows of touching lines, and how far the regular steps reach.
            let (mut row, mut rows, mut reach) = (size, 1.0, size);
            for &(stride, trips) in &steps {
                if stride <= reach.max(CACHE_LINE) && (rows == 1.0 || stride <= row) {
                    row += stride * (trips - 1.0);
                } else {
                    rows *= trips;
                }
                reach += if stride < f64::MAX { stride * (trips - 1.0) } else { 0.0 };
            }
            let bytes = rows * if rows > 1.0 { row.max(CACHE_LINE) } else { row };
            footprints.push((bytes * self.groups(0.9 * reach, profile)).min(extent));
        }
        footprints
    }
}
