//! Keeping launches cheap.
//!
//! A runtime may allocate a small block for each launch's arguments. While any other small block
//! is alive, the driver serves that from a pool; otherwise each launch pays for a whole page.
//! A region of large arrays therefore also maps one scalar, which no kernel uses.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::sections::{Part, Section};
use crate::ir::{Point, StmtId, Type, VarId};
use crate::plan::data::motion::Motion;
use crate::plan::data::outcome::DataPlan;
use crate::plan::data::residency::Residency;
use crate::plan::model::{Move, MoveKind, Test};

/// The least saving, as a share of the device's start-up, that is worth a clause.
const WORTHWHILE: f64 = 0.05;
/// A small block must be alive around each kernel with this share of the launches.
const BUSY_SHARE: f64 = 0.2;
const MAX_CALLERS: usize = 6;
/// How many scalars are compared.
const MAX_TRIED: usize = 8;

/// What one group's regions could do for the pool.
pub struct Offer {
    pub cluster: usize,
    has_small_block: bool,
    /// Its regions. A lifelong block has none.
    regions: Vec<Range<StmtId>>,
    /// The bytes that each of its `data` constructs maps. One construct's arrays share a block.
    scopes: Vec<(Point, f64)>,
    /// The statements that the regions span.
    span: u32,
    /// Where a scalar would enter and leave.
    edges: Vec<(Point, MoveKind, Vec<Test>)>,
}

impl Residency<'_> {
    pub fn offer(&self, motion: &Motion, cluster: usize) -> Offer {
        let (enter, exit) = (MoveKind::Enter { copies: false }, MoveKind::Exit { copies: false });
        let mut offer = Offer {
            cluster,
            has_small_block: false,
            regions: motion.regions.clone(),
            scopes: Vec::new(),
            span: motion.regions.iter().map(|range| range.end.0 - range.start.0).sum(),
            edges: Vec::new(),
        };
        for (moved, _) in &motion.moves {
            offer.has_small_block |= matches!(moved.kind, MoveKind::Holder { .. });
            let edges = match (moved.kind, moved.point) {
                (MoveKind::Scope(_), Point::Before(stmt)) => vec![(moved.point, enter), (Point::After(stmt), exit)],
                (MoveKind::Enter { .. }, _) => vec![(moved.point, enter)],
                (MoveKind::Exit { .. }, _) => vec![(moved.point, exit)],
                _ => continue,
            };
            let bytes = self.profile.estimate(&moved.section.bytes);
            match moved.kind {
                MoveKind::Scope(_) => offer.scopes.push((moved.point, bytes)),
                _ => offer.has_small_block |= bytes <= self.context.machine.compiler.pooled_block_bytes,
            }
            offer.edges.extend(edges.into_iter().map(|(point, kind)| (point, kind, moved.guard.clone())));
        }
        offer.edges.dedup();
        offer
    }

    /// Lifelong blocks have no edges at which a scalar could come and go.
    pub fn lifelong_offer(&self, motion: &Motion, cluster: usize) -> Offer {
        Offer { edges: Vec::new(), ..self.offer(motion, cluster) }
    }

    /// Gives each cluster its scalar, or charges its launches for the lack of one.
    pub fn keep_pools_alive(&self, offers: &[Offer], plan: &mut DataPlan) {
        let runtime = &self.context.machine.compiler;
        let mut launches = BTreeMap::<usize, Vec<(f64, StmtId)>>::new();
        for (&index, (cluster, _)) in &plan.kernels {
            let stmt = self.candidates[index].stmt;
            launches.entry(*cluster).or_default().push((self.profile.executions[stmt], stmt));
        }
        let mut blocks = FxHashMap::default();
        for &(point, bytes) in offers.iter().flat_map(|offer| &offer.scopes) {
            *blocks.entry(point).or_insert(0.0) += bytes;
        }
        let is_small = |offer: &Offer| {
            offer.has_small_block || offer.scopes.iter().any(|scope| blocks[&scope.0] <= runtime.pooled_block_bytes)
        };
        for (cluster, launches) in launches {
            let count = launches.iter().map(|entry| entry.0).sum::<f64>();
            let penalty = count * runtime.unpooled_launch_s;
            let is_worthwhile = penalty > WORTHWHILE * runtime.start_up_s;
            let busy = launches.iter().filter(|entry| is_worthwhile && entry.0 > BUSY_SHARE * count);
            let spans_it = |offer: &&Offer| {
                let holds =
                    |entry: &(f64, StmtId)| self.share_within(entry.1, &offer.regions, MAX_CALLERS) > 1.0 - BUSY_SHARE;
                offer.regions.is_empty() || busy.clone().all(holds)
            };
            let own = offers.iter().filter(|offer| offer.cluster == cluster).filter(spans_it);
            if own.clone().any(is_small) {
                continue;
            }
            let widest = own.rev().max_by_key(|offer| offer.span).filter(|_| is_worthwhile);
            let Some((offer, var)) = widest.and_then(|offer| Some((offer, self.idle_scalar(offer)?))) else {
                plan.seconds += penalty;
                continue;
            };
            let section = Section { var, part: Part::Whole, bytes: 0.into(), given: Vec::new() };
            plan.moves.extend(
                offer
                    .edges
                    .iter()
                    .cloned()
                    .map(|(point, kind, guard)| (Move { point, kind, section: section.clone(), guard }, cluster)),
            );
            plan.pool_keepers.extend(offer.edges.first().map(|&(point, ..)| (point, var)));
        }
    }

    /// The share of a statement's runs that happen within some regions.
    fn share_within(&self, stmt: StmtId, regions: &[Range<StmtId>], depth: usize) -> f64 {
        if regions.iter().any(|range| range.contains(&stmt)) {
            return 1.0;
        }
        let facts = self.context.facts;
        let sites = facts.calls.nodes[facts.program.stmts[stmt].proc].sites.iter().filter(|_| depth > 0);
        let calls: f64 = sites.clone().map(|&site| self.executions(site)).sum();
        let busy = sites.filter(|&&site| self.executions(site) > BUSY_SHARE * BUSY_SHARE * calls);
        let (within, all) = busy.fold((0.0, 0.0), |(within, all), &site| {
            (within + self.executions(site) * self.share_within(site, regions, depth - 1), all + self.executions(site))
        });
        within / f64::max(all, f64::MIN_POSITIVE)
    }

    /// A local that is in scope at all edges, that no kernel names, and that the host uses least.
    fn idle_scalar(&self, offer: &Offer) -> Option<VarId> {
        let (facts, program) = (self.context.facts, self.context.facts.program);
        let stmt = offer.edges.first()?.0.stmt();
        let proc = program.stmts[stmt].proc;
        // A kernel that names a mapped scalar would get the device's copy.
        let mut in_kernels = FxHashSet::default();
        for (_, inner) in program
            .statements_of(proc)
            .filter(|(id, _)| self.kernel_at.contains_key(id) || self.context.claims.copied.contains_key(id))
            .flat_map(|(id, _)| program.subtree(id))
        {
            inner.for_each_var(&mut |var| _ = in_kernels.insert(var));
        }
        let is_usable = |&var: &VarId| {
            let is_plain =
                program.is_register(var) && program.vars[var].ty != Type::Pointer && !program.vars[var].has_no_address;
            is_plain
                && !in_kernels.contains(&var)
                && offer.edges.iter().all(|&(point, ..)| facts.names_at(point).can_name(var))
        };
        // Mapping a variable takes its address, which keeps it out of the host's registers.
        let writes = |var: VarId| {
            let assignments = program.statements_of(proc).filter(|(_, stmt)| stmt.assigned_scalar() == Some(var));
            assignments
                .map(|(id, stmt): (StmtId, _)| {
                    self.profile.executions[if stmt.as_loop().is_some() { id.next() } else { id }]
                })
                .sum::<f64>()
        };
        program.procs[proc]
            .locals
            .iter()
            .copied()
            .filter(is_usable)
            .take(MAX_TRIED)
            .min_by(|&a, &b| writes(a).total_cmp(&writes(b)))
    }
}
