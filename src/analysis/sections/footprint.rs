//! The box of an array's elements that a block of a nest's iterations touches.

use super::SectionFacts;
use crate::algebra::Poly;
use crate::analysis::values::{Access, Index, Run, Trust};
use crate::ir::{StmtId, StmtKind};

/// Elements this close together are fetched with the gaps between them.
const NEAR_BYTES: i64 = 256;

/// One direction of the box, along which one loop moves.
#[derive(Clone, Debug)]
pub struct Axis {
    pub stmt: StmtId,
    /// The bytes from one value of the counter to the next, and the values from one iteration to the next.
    pub stride: Poly,
    pub step: i64,
    /// How many more values the accesses' offsets reach.
    pub halo: i64,
    /// The outer loops with which its start moves, each with how far in one of their iterations.
    pub drift: Vec<(StmtId, i64)>,
    /// Which subscript it is, counted from the fastest, if the array has several.
    pub dimension: Option<usize>,
}

#[derive(Clone, Debug)]
pub struct Footprint {
    /// The outermost loop first.
    pub axes: Vec<Axis>,
    /// The adjacent bytes at each point of the box, and how many such boxes lie apart from each other.
    pub point_bytes: i64,
    pub copies: i64,
    pub dimensions: usize,
    /// Whether every byte of the box is touched.
    pub is_dense: bool,
    /// Whether the boxes of different iterations of the nest's own loop share no byte.
    pub is_disjoint: bool,
}

impl Footprint {
    /// An upper bound on the box's bytes. `iterations` gives each loop's part of the block.
    pub fn bytes(&self, iterations: impl Fn(StmtId) -> f64) -> f64 {
        self.axes.iter().map(|axis| axis.extent(&iterations)).product::<f64>() * (self.point_bytes * self.copies) as f64
    }

    /// How many of those bytes lie side by side.
    pub fn row_bytes(&self, iterations: impl Fn(StmtId) -> f64) -> f64 {
        let along = self.axes.iter().find(|axis| axis.is_near());
        along.map_or(1.0, |axis| axis.extent(&iterations)) * self.point_bytes as f64
    }
}

impl Axis {
    pub fn is_near(&self) -> bool {
        self.stride.as_const().is_some_and(|bytes| bytes.unsigned_abs() <= NEAR_BYTES as u64)
    }

    fn extent(&self, iterations: &impl Fn(StmtId) -> f64) -> f64 {
        let drift: f64 = self.drift.iter().map(|&(outer, pace)| (iterations(outer) - 1.0) * pace as f64).sum();
        (iterations(self.stmt) - 1.0) * self.step as f64 + 1.0 + self.halo as f64 + drift
    }
}

impl SectionFacts<'_> {
    /// `None` unless all accesses are affine in the nest's counters, and move together.
    pub fn footprint(&self, nest: &Run, accesses: &[&Access]) -> Option<Footprint> {
        let (program, values) = (self.program, &self.values);
        let fold = |poly: &Poly| values.symbols.fold(poly, Trust::AnyBuild);
        let moving = |poly: &Poly| poly.filter(|term| term.iter().any(|&sym| values.varies_in(sym, nest)));
        let first = *accesses.first()?;
        let offset = fold(&first.offset);
        let loops: Vec<(StmtId, &Index)> = program
            .ancestors(first.stmt)
            .take_while(|&around| around >= nest.stmt)
            .filter_map(|around| Some((around, values.run_of(around)?.index.as_ref()?)))
            .collect();
        let (mut axes, mut rest) = (Vec::new(), moving(&offset));
        for &(stmt, index) in loops.iter().rev().filter(|(_, index)| offset.mentions(index.sym)) {
            let stride = offset.coefficient_of(index.sym).filter(|stride| moving(stride).is_zero())?;
            rest = rest - &stride * &Poly::from(index.sym);
            let (mut drift, mut start) = (Vec::new(), moving(&fold(&index.first)));
            for &(outer, own) in loops.iter().filter(|(outer, _)| *outer < stmt && stmt != nest.stmt) {
                let pace = start.coefficient_of(own.sym)?.as_const()?;
                start = start - Poly::from(own.sym) * pace;
                drift.extend(
                    (pace != 0).then_some((outer, pace.checked_mul(fold(&own.stride).as_const()?)?.checked_abs()?)),
                );
            }
            if stmt != nest.stmt && !start.is_zero() {
                return None;
            }
            let dimension = dimension_of(first, index);
            axes.push(Axis { stmt, stride, step: fold(&index.stride).as_const()?, halo: 0, drift, dimension });
        }
        let moves_along = |access: &&Access| {
            program.contains(nest.stmt, access.stmt) && moving(&fold(&access.offset)) == moving(&offset)
        };
        if !rest.is_zero() || !accesses.iter().all(moves_along) {
            return None;
        }
        let (point_bytes, copies) = self.spread(&mut axes, accesses)?;
        let is_rectangular = loops
            .iter()
            .all(|&(stmt, index)| stmt == nest.stmt || index.bounds().iter().all(|bound| moving(bound).is_zero()));
        let always_runs = |access: &&Access| {
            let mut around = program.ancestors(access.stmt).take_while(|&around| around > nest.stmt);
            !around.any(|around| {
                let stmt = &program.stmts[around];
                matches!(stmt.kind, StmtKind::If(_))
                    || stmt.as_loop().is_some() && axes.iter().all(|axis| axis.stmt != around)
            })
        };
        let has_jumps = program.subtree(nest.stmt).any(|(_, stmt)| matches!(stmt.kind, StmtKind::Goto(_)));
        let is_tight = copies == 1
            && Some(point_bytes) == first.size.as_ref().and_then(Poly::as_const)
            && axes.iter().all(|axis| axis.halo == 0 && axis.step == 1);
        let is_dense = is_tight && is_rectangular && !has_jumps && accesses.iter().any(always_runs);
        let own = axes.first().filter(|axis| axis.stmt == nest.stmt && axis.halo == 0 && copies == 1);
        let has_own_subscript = own.is_some_and(|own| {
            let is_shared =
                axes[1..].iter().any(|other| other.dimension.is_none_or(|other| Some(other) == own.dimension));
            let fits = own.stride.as_const().is_none_or(|stride| point_bytes as u64 <= stride.unsigned_abs());
            fits && (axes.len() == 1 || own.dimension.is_some() && !is_shared)
        });
        let is_disjoint = has_own_subscript || own.is_some() && is_dense;
        Some(Footprint { axes, point_bytes, copies, dimensions: dimensions_of(first).len(), is_dense, is_disjoint })
    }

    /// Widens the axes by the distances between the accesses. Returns the bytes at each point, and the number of boxes.
    fn spread(&self, axes: &mut [Axis], accesses: &[&Access]) -> Option<(i64, i64)> {
        let fold = |poly: &Poly| self.values.symbols.fold(poly, Trust::AnyBuild);
        let mut order: Vec<usize> = (0..axes.len()).collect();
        order.sort_by_key(|&at| std::cmp::Reverse(magnitude(&axes[at].stride)));
        let (mut reaches, mut boxes) = (vec![(0, 0); axes.len()], Vec::<(Poly, i64, i64)>::new());
        for access in accesses {
            let mut distance = fold(&(&access.offset - &accesses[0].offset));
            for &at in &order {
                let steps = match (axes[at].stride.as_const(), distance.as_const()) {
                    (Some(stride), Some(bytes)) => (bytes as f64 / stride as f64).round() as i64,
                    (Some(_), None) => 0,
                    _ => distance.divide(&axes[at].stride).0.constant_term(),
                };
                distance = distance - &axes[at].stride * steps;
                reaches[at] = (reaches[at].0.min(steps), reaches[at].1.max(steps));
            }
            let (start, bytes) = (distance.constant_term(), fold(access.size.as_ref()?).as_const()?);
            let (place, end) = (distance - start, start.checked_add(bytes)?);
            match boxes.iter_mut().find(|known| known.0 == place && known.1.abs_diff(start) <= NEAR_BYTES as u64) {
                Some(known) => (known.1, known.2) = (known.1.min(start), known.2.max(end)),
                None => boxes.push((place, start, end)),
            }
        }
        for (axis, (least, most)) in axes.iter_mut().zip(reaches) {
            axis.halo = most.checked_sub(least)?;
        }
        let gaps =
            axes.iter().filter(|axis| axis.is_near()).filter_map(|axis| axis.stride.as_const()).map(i64::abs).min();
        let widest = boxes.iter().map(|known| known.2.saturating_sub(known.1)).max()?;
        Some((widest.max(gaps.unwrap_or(0)).min(1 << 40), boxes.len() as i64))
    }
}

/// Orders strides that are multiples of each other.
fn magnitude(stride: &Poly) -> (usize, u64) {
    (stride.degree(), stride.terms().iter().map(|term| term.1.unsigned_abs()).max().unwrap_or(0))
}

/// An access's subscripts, the fastest first. The slowest may have no promise, and is then what the others leave.
fn dimensions_of(access: &Access) -> Vec<Poly> {
    let mut promises: Vec<_> = access.bounds.iter().collect();
    promises.sort_by_key(|promise| magnitude(&promise.stride));
    let rest = promises.iter().fold(access.offset.clone(), |rest, promise| rest - &promise.index * &promise.stride);
    let slowest = rest.as_const().is_none().then_some(rest);
    promises.into_iter().map(|promise| promise.index.clone()).chain(slowest).collect()
}

fn dimension_of(access: &Access, index: &Index) -> Option<usize> {
    let all = dimensions_of(access);
    let mut own = (0..all.len()).filter(|&at| all[at].mentions(index.sym));
    match (own.next(), own.next()) {
        (Some(only), None) if all.len() > 1 => Some(only),
        _ => None,
    }
}
