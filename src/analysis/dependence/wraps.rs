//! Subscripts that pass through `unsigned` or a narrower type, and so may wrap around.
//!
//! While the sizes that they are made of are modest, none does. Interval arithmetic finds a limit for the sizes, the kernel
//! tests them at run time, and the proof takes each wrapped value for the plain one.

use std::collections::BTreeSet;

use super::DependenceFacts;
use crate::algebra::{Constraint, Poly, Sym};
use crate::analysis::values::{Access, Operation, Origin, Run, Values};

/// The least sizes that are tried. The second leaves room for a halo.
const LEAST_SIZES: [i64; 2] = [0, 4];
/// A lower limit on the sizes would keep the loop on the host just where a device pays.
const LEAST_LIMIT_BITS: u32 = 9;

pub(super) struct Unwrapped {
    /// All that the loop does, with plain offsets for the arrays that it writes.
    pub accesses: Vec<Access>,
    pub tests: Vec<Constraint>,
    /// What follows from those for the values that the loop leaves alone.
    pub known: Vec<Constraint>,
}

impl DependenceFacts<'_> {
    pub(super) fn unwrapped(&self, run: &Run) -> Option<Unwrapped> {
        let (values, written) = (&self.values, self.written_roots(run));
        let is_written = |access: &&Access| written.contains(&access.root);
        let offsets: Vec<&Poly> =
            values.accesses_in(run).iter().filter(is_written).map(|access| &access.offset).collect();
        let limits = (LEAST_LIMIT_BITS..=30).rev().flat_map(|bits| LEAST_SIZES.map(|least| [least, 1 << bits]));
        let fitting = |limits: [i64; 2]| {
            let mut intervals = Intervals { values, run, limits, sizes: BTreeSet::new(), wraps: BTreeSet::new() };
            offsets
                .iter()
                .all(|offset| offset.symbols().all(|sym| intervals.of_symbol(sym).is_some()))
                .then_some(intervals)
        };
        offsets.iter().find(|offset| offset.symbols().any(|sym| operand(values, sym).is_some()))?;
        let Intervals { limits: [least, most], sizes, wraps, .. } = limits.into_iter().find_map(fitting)?;
        let steady = || wraps.iter().copied().filter(|&wrap| !values.varies_in(wrap, run));
        let (mut tests, mut known) = (Vec::new(), Vec::new());
        for size in sizes {
            // The loop may only have a name for the size in its other type. Within the limits the two are equal.
            let is_conversion = |&wrap: &Sym| {
                operand(values, wrap).and_then(Poly::as_sym) == Some(size)
                    && values.symbols[wrap].ty.size() == values.symbols[size].ty.size()
                    && most <= values.symbols[size].ty.range().1
            };
            let named = steady().find(is_conversion).unwrap_or(size);
            let least = if matches!(values.symbols[size].origin, Origin::Index(_)) { 0 } else { least };
            let margins = |sym: Sym| [Poly::from(sym) - least, -&Poly::from(sym) + most];
            let is_open = |margin: &Poly| values.symbols.range(margin).0 < 0;
            tests.extend(margins(named).into_iter().filter(is_open).map(Constraint::NonNegative));
            known.extend(margins(size).map(Constraint::NonNegative));
        }
        for difference in steady().map(|wrap| Poly::from(wrap) - plain(values, &wrap.into())) {
            known.extend([-&difference, difference].map(Constraint::NonNegative));
        }
        let access =
            |own: &Access| if is_written(&own) { own.moved_to(plain(values, &own.offset)) } else { own.clone() };
        Some(Unwrapped { accesses: values.accesses_in(run).iter().map(access).collect(), tests, known })
    }
}

fn operand(values: &Values, sym: Sym) -> Option<&Poly> {
    if let Origin::Derived(Operation::Wrap(_), operand, _) = &values.symbols[sym].origin { Some(operand) } else { None }
}

fn plain(values: &Values, poly: &Poly) -> Poly {
    poly.substitute(|sym| Some(plain(values, operand(values, sym)?)))
}

/// The ranges of values while each size keeps within some limits.
struct Intervals<'a> {
    values: &'a Values,
    run: &'a Run,
    limits: [i64; 2],
    sizes: BTreeSet<Sym>,
    wraps: BTreeSet<Sym>,
}

impl Intervals<'_> {
    /// `None` if something in it may still wrap.
    fn of(&mut self, poly: &Poly) -> Option<[i128; 2]> {
        let mut sum = [0_i128; 2];
        for (monomial, coefficient) in Some(poly).filter(|poly| !poly.is_lost())?.terms() {
            let mut product = [i128::from(*coefficient); 2];
            for &sym in monomial.iter() {
                let ([a, b], [c, d]) = (product, self.of_symbol(sym)?);
                let corners = [a.checked_mul(c)?, a.checked_mul(d)?, b.checked_mul(c)?, b.checked_mul(d)?];
                product = [*corners.iter().min()?, *corners.iter().max()?];
            }
            sum = [sum[0].checked_add(product[0])?, sum[1].checked_add(product[1])?];
        }
        Some(sum)
    }

    fn of_symbol(&mut self, sym: Sym) -> Option<[i128; 2]> {
        let (values, varies) = (self.values, self.values.varies_in(sym, self.run));
        match &values.symbols[sym].origin {
            Origin::Derived(Operation::Wrap(ty), operand, _) => {
                self.wraps.insert(sym);
                self.of(operand).filter(|[low, high]| i128::from(ty.range().0) <= *low && *high <= ty.range().1.into())
            }
            Origin::Index(run) if varies => {
                let [low, high] = values.runs[*run].regular_index()?.bounds();
                Some([self.of(low)?[0], self.of(high)?[1]])
            }
            _ if varies => Some(values.symbols[sym].range.into()),
            origin => {
                self.sizes.insert(sym);
                Some([
                    if matches!(origin, Origin::Index(_)) { 0 } else { self.limits[0].into() },
                    self.limits[1].into(),
                ])
            }
        }
    }
}
