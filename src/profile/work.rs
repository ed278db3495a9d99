//! The operations and the memory traffic of one execution of each statement.

use rustc_hash::FxHashSet;

use super::Profile;
use crate::algebra::{Poly, Sym};
use crate::analysis::Facts;
use crate::analysis::values::{Access, Origin, Run};
use crate::ir::{Arena, BinaryOp, Callee, Expr, ExprKind, StmtId, StmtKind, Type};

/// The bytes that a processor fetches at once.
const CACHE_LINE: f64 = 64.0;
/// What a division costs, in additions.
const DIVISION: f64 = 8.0;
/// What a call costs, in integer operations.
const CALL: f64 = 4.0;

#[derive(Debug, Default)]
pub struct Work {
    pub flops: f64,
    pub integer_operations: f64,
    /// Whether it adds to a floating-point value that the previous iteration produced.
    pub accumulates: bool,
    pub streams: Vec<Stream>,
}

/// One access, seen as the sequence of addresses that its loops give it.
#[derive(Debug)]
pub struct Stream {
    pub root: Sym,
    pub size: Poly,
    /// The size of its block, if known.
    pub extent: Option<Poly>,
    /// For each loop around it, innermost first, the bytes between iterations; `None` if irregular.
    pub strides: Vec<(StmtId, Option<Poly>)>,
    /// Whether an earlier access in the loop walks the same rows, as a stencil's neighbours do.
    pub is_repeat: bool,
}

/// The bytes that one execution fetches, and how many pass before they are used again.
#[derive(Clone, Copy, Debug)]
pub struct Traffic {
    pub bytes: f64,
    pub footprint: f64,
}

/// The part of a profile that no size changes.
pub type Workload = Arena<StmtId, Work>;

impl Work {
    pub fn of_program(facts: &Facts) -> Workload {
        let program = facts.program;
        let mut workload: Workload = program.stmts.table();
        for (id, stmt) in program.stmts.iter() {
            let work = &mut workload[id];
            stmt.walk_exprs(&mut |expr| work.count(expr));
            match &stmt.kind {
                StmtKind::Call(call) => {
                    work.integer_operations +=
                        if let Callee::Library(routine) = call.callee { routine.operations } else { CALL }
                }
                StmtKind::Assign(place, value) if place.ty.is_floating() => {
                    let counter = program
                        .enclosing_loop(id)
                        .and_then(|around| program.stmts[around].counter())
                        .map(|counter| counter.var);
                    let moves = place
                        .operands()
                        .any(|operand| operand.any(|part| counter.is_some() && part.as_scalar() == counter));
                    work.accumulates =
                        !moves && value.any(|part| matches!(&part.kind, ExprKind::Load(read) if read == place));
                }
                // The loop's own counting.
                StmtKind::Block if stmt.parent.is_some_and(|parent| program.stmts[parent].as_loop().is_some()) => {
                    work.integer_operations += 1.0
                }
                _ => {}
            }
        }
        let mut seen = FxHashSet::default();
        let is_counted = |access: &&Access| {
            access.is_home && !access.is_scalar && !access.is_release && !program.stmts[access.stmt].is_inactive()
        };
        for access in facts.values.accesses.values().iter().filter(is_counted) {
            let runs: Vec<&Run> =
                program.ancestors(access.stmt).filter_map(|around| facts.values.run_of(around)).collect();
            let moving = access.offset.filter(|term| {
                term.iter().any(|&sym| runs.last().is_some_and(|outermost| facts.values.varies_in(sym, outermost)))
            });
            workload[access.stmt].streams.push(Stream {
                root: access.root,
                size: access.size.clone().unwrap_or(1.into()),
                extent: facts.extent(access.root),
                strides: runs.iter().map(|run| (run.stmt, stride(facts, access, run))).collect(),
                is_repeat: !seen.insert((runs.first().map(|run| run.stmt), access.root, moving, access.is_write))
                    && !runs.is_empty(),
            });
        }
        workload
    }

    fn count(&mut self, expr: &Expr) {
        let weight = if matches!(expr.ty, Type::Complex { .. }) { 4.0 } else { 1.0 };
        match &expr.kind {
            ExprKind::Binary(op, sides) => {
                let is_division = matches!(op, BinaryOp::Divide | BinaryOp::Remainder)
                    && (expr.ty.is_floating() || !matches!(sides[1].kind, ExprKind::Int(_)));
                *if sides[0].ty.is_floating() { &mut self.flops } else { &mut self.integer_operations } +=
                    weight * if is_division { DIVISION } else { 1.0 };
            }
            ExprKind::Intrinsic(routine, _) => self.flops += routine.operations,
            ExprKind::Select(_) => self.integer_operations += 1.0,
            _ => {}
        }
    }
}

fn stride(facts: &Facts, access: &Access, run: &Run) -> Option<Poly> {
    let values = &facts.values;
    let (mut is_irregular, mut is_used) =
        (values.varies_in(access.root, run) && values.symbols.block(access.root).is_none(), false);
    let own = run.index.as_ref().map(|index| index.sym);
    values.symbols.for_each_part(&access.offset, &mut |sym| {
        is_used |= Some(sym) == own;
        is_irregular |= values.varies_in(sym, run)
            && match &values.symbols[sym].origin {
                Origin::Index(inner) => {
                    values.runs[*inner].index.iter().flat_map(|index| index.first.symbols()).any(|part| {
                        values.varies_in(part, run) && matches!(values.symbols[part].origin, Origin::Loaded(_))
                    })
                }
                Origin::Derived(..) => false,
                _ => true,
            };
        values.varies_in(sym, run)
    });
    let Some(index) = run.index.as_ref().filter(|_| is_used) else { return (!is_irregular).then(|| 0.into()) };
    let linear = access.offset.coefficient_of(index.sym).filter(|_| !is_irregular)?;
    // An index that only appears under a division or a remainder still walks in order.
    Some(if linear.is_zero() { access.size.clone()? } else { linear * &index.stride })
}

impl Stream {
    /// The bytes between iterations of a loop around it; `None` if irregular.
    pub fn stride_in(&self, stmt: StmtId, profile: &Profile) -> Option<f64> {
        let found = self.strides.iter().find(|(around, _)| *around == stmt);
        found.map_or(Some(0.0), |(_, stride)| stride.as_ref().map(|stride| profile.estimate(stride).abs()))
    }

    /// What one processor that runs the loops in order fetches for it.
    pub fn traffic(&self, profile: &Profile) -> Traffic {
        let (size, extent) =
            (profile.estimate(&self.size).abs(), self.extent.as_ref().map(|extent| profile.estimate(extent).abs()));
        let mut steps = self.strides.iter().map(|(stmt, _)| (self.stride_in(*stmt, profile), profile.trips[*stmt]));
        let (stride, trips) = steps.next().unwrap_or((Some(size), 1.0));
        let bytes = if self.is_repeat { 0.0 } else { stride.unwrap_or(CACHE_LINE).min(CACHE_LINE.max(size)) };
        let mut footprint = bytes * trips;
        for (outer_stride, outer_trips) in steps {
            if outer_stride
                .is_some_and(|outer| outer == 0.0 || stride.is_some() && bytes >= CACHE_LINE && outer < CACHE_LINE)
            {
                return Traffic { bytes, footprint: footprint.min(extent.unwrap_or(f64::MAX)) };
            }
            footprint *= outer_trips;
        }
        Traffic { bytes, footprint: extent.unwrap_or(footprint) }
    }
}
