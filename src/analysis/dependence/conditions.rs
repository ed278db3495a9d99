//! Tests of run-time values under which two accesses to one array never meet in different iterations.
//!
//! Two kinds are known. The accesses may lie in different *time levels*, as `u(i,new)` and `u(j,old)` do if `new /= old`. Or each
//! iteration may stay in a *slice* of its own, as in `u[i*pitch + j]` if `n <= pitch`. A slice's ends come from putting each inner
//! counter's bounds in its place, which is right once the sign of that counter's own pitch is tested too.

use super::DependenceFacts;
use crate::algebra::{Constraint, Poly, Sym};
use crate::analysis::values::{Access, Index, Origin, Run, Trust};

impl DependenceFacts<'_> {
    /// All must hold. There are none if no test would help.
    pub(super) fn conditions_for(&self, run: &Run, accesses: [&Access; 2]) -> Vec<Constraint> {
        if accesses[0].root != accesses[1].root || self.values.varies_in(accesses[0].root, run) {
            return Vec::new();
        }
        let levels = self.level_condition(run, accesses).map(|condition| vec![condition]);
        levels.or_else(|| self.slice_conditions(run, accesses)).unwrap_or_default()
    }

    /// Counters are no time levels, since an outer loop would bring them together in turn.
    fn level_condition(&self, run: &Run, accesses: [&Access; 2]) -> Option<Constraint> {
        let values = &self.values;
        let varies = |sym: Sym| values.varies_in(sym, run);
        let is_level = |index: &Poly| {
            !index.is_lost()
                && self.is_run_time(index)
                && index.symbols().all(|sym| !varies(sym) && !matches!(values.symbols[sym].origin, Origin::Index(_)))
        };
        let subscripts = self.paired_subscripts(accesses, &varies)?;
        let differences = subscripts.into_iter().filter(|both| both.iter().all(is_level)).map(|[a, b]| a - b);
        let difference = differences.into_iter().find(|own| own.as_const().is_none())?;
        // One test serves a pair in either order.
        let is_negative = difference.terms().first().is_some_and(|term| term.1 < 0);
        Some(Constraint::NonZero(if is_negative { difference * -1 } else { difference }))
    }

    fn slice_conditions(&self, run: &Run, accesses: [&Access; 2]) -> Option<Vec<Constraint>> {
        let (own, mut signs) = (run.index.as_ref()?, Vec::new());
        let mut margins = vec![self.slice_margin(run, own, accesses, &mut signs)?];
        // An inner loop can be spread only if the kernel makes its test too.
        if accesses[0].offset == accesses[1].offset && accesses[0].scope == accesses[1].scope {
            let inner = self.values.indices_around(accesses[0].scope).take_while(|index| index.sym != own.sym);
            margins.extend(inner.filter_map(|index| self.slice_margin(run, index, accesses, &mut Vec::new())));
        }
        let mut known = self.values.facts(accesses[0].scope, Trust::AnyBuild, &signs);
        margins.iter().for_each(|margin| known.at_least_zero(margin.clone()));
        // The slices of an access that never runs do not matter.
        let is_known = |pitch: &Poly| accesses[0].scope == accesses[1].scope && known.proves_non_negative(pitch);
        signs.retain(|pitch| !is_known(pitch) && !self.values.proves(run.scope, Trust::AnyBuild, pitch));
        margins.extend(signs);
        Some(margins.into_iter().map(Constraint::NonNegative).collect())
    }

    /// What is left of a counter's pitch beside both accesses' slices. `signs` gets what must not be negative for that to be so.
    fn slice_margin(&self, run: &Run, own: &Index, accesses: [&Access; 2], signs: &mut Vec<Poly>) -> Option<Poly> {
        let values = &self.values;
        let is_steady = |poly: &Poly| !poly.is_lost() && values.symbols.born(poly) < run.start;
        let pitch =
            accesses[0].offset.coefficient_of(own.sym).filter(|pitch| self.is_run_time(pitch) && is_steady(pitch))?;
        // The outer counters' parts, which the two share, stay out of the ends.
        let around = values.indices_around(accesses[0].scope).skip_while(|index| index.sym != own.sym).skip(1);
        let outer: Vec<Sym> = around.map(|index| index.sym).filter(|&sym| values.varies_in(sym, run)).collect();
        let shared = accesses[0].offset.filter(|term| term.iter().any(|sym| outer.contains(sym)));
        let start = &pitch * Poly::from(own.sym) + shared;
        let mut end = |access: &Access, side: usize| {
            let mut offset = &access.offset - &start;
            for index in values.indices_around(access.scope).take_while(|index| index.sym != own.sym) {
                let slope = offset.coefficient_of(index.sym).filter(is_steady)?;
                let falls = !slope.is_zero() && slope.terms().iter().all(|term| term.1 < 0);
                signs.push(primitive(&(if falls { -&slope } else { slope }))?);
                let bound = index.bounds()[side ^ usize::from(falls)];
                offset = offset.substitute(|sym| (sym == index.sym).then(|| bound.clone()));
            }
            Some(offset).filter(is_steady)
        };
        let mut margins = Vec::new();
        for [first, second] in [accesses, [accesses[1], accesses[0]]] {
            margins.push(&pitch + end(second, 0)? - end(first, 1)? - first.size.as_ref()?);
        }
        let tighter = usize::from((&margins[0] - &margins[1]).as_const()? > 0);
        let margin = margins.swap_remove(tighter);
        let may_hold = |margin: &Poly| !values.proves(accesses[0].scope, Trust::AnyBuild, &(-margin - 1));
        primitive(&margin).filter(|margin| self.is_run_time(margin) && is_steady(margin) && may_hold(margin))
    }

    fn is_run_time(&self, poly: &Poly) -> bool {
        poly.symbols().any(|sym| self.values.symbols[sym].known.is_none())
    }
}

/// The least multiple with the same sign. The constant is rounded down, which keeps the truth of `>= 0`.
fn primitive(poly: &Poly) -> Option<Poly> {
    let (content, constant) = (poly.content().max(1), poly.constant_term());
    Some((poly - constant).divide_exactly(&content.into())? + constant.div_euclid(content))
}
