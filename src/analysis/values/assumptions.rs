//! What a proof needs of the constants and assigned sizes that the user may change.
//!
//! Most proofs hold for all their values. One that holds only for this build's is tried again under ever weaker
//! constraints: first without each exact value, then without each order between two constants, then without each lower
//! bound. What is left goes into the source as a test, so the weaker it is, the more changes the port survives.

use rustc_hash::FxHashSet;

use super::{Access, Origin, ScopeId, Trust, ValueFacts};
use crate::algebra::{Constraint, Poly, Sym};

/// With more constants than this, no orders between them are tried.
const MAX_ORDERED: usize = 6;
const LOWER_BOUNDS: [i64; 5] = [8, 4, 2, 1, 0];

impl ValueFacts<'_> {
    /// The changeable constants in some values, and in the bounds of their indices.
    pub fn constants_in<'p>(&'p self, polys: impl IntoIterator<Item = &'p Poly>) -> Vec<Sym> {
        let symbols = &self.values.symbols;
        let is_constant = |sym: &Sym| {
            matches!(symbols[*sym].origin, Origin::Constant(_) | Origin::Literal)
                && symbols[*sym].known.is_some_and(|known| known.configurable)
        };
        let mut constants: Vec<Sym> = self.parts_of(polys).into_iter().filter(is_constant).collect();
        constants.sort();
        constants
    }

    fn parts_of<'p>(&'p self, polys: impl IntoIterator<Item = &'p Poly>) -> FxHashSet<Sym> {
        let (values, mut seen) = (&self.values, FxHashSet::default());
        let mut pending: Vec<&Poly> = polys.into_iter().collect();
        while let Some(poly) = pending.pop() {
            values.symbols.for_each_part(poly, &mut |sym| {
                let is_new = seen.insert(sym);
                if let (true, Origin::Index(run)) = (is_new, &values.symbols[sym].origin) {
                    let index = values.runs[*run].index.iter();
                    pending.extend(index.flat_map(|index| [&index.first, &index.last, &index.stride]));
                }
                is_new
            });
        }
        seen
    }

    /// Those that decide which bytes some accesses touch, and whether they happen.
    pub fn constants_behind<'b>(&self, accesses: impl Iterator<Item = &'b Access>) -> Vec<Sym> {
        let (values, mut polys, mut scopes) = (&self.values, Vec::new(), FxHashSet::default());
        for access in accesses {
            polys.extend([&access.offset].into_iter().chain(&access.size));
            polys.extend(access.bounds.iter().map(|promise| &promise.extent));
            scopes.insert(access.scope);
        }
        let parts = self.parts_of(polys.iter().copied());
        let is_related = |condition: &&Poly| {
            condition.symbols().any(|sym| parts.contains(&sym) && values.symbols[sym].known.is_none())
                || condition.symbols().all(|sym| values.symbols[sym].known.is_some())
        };
        let conditions = scopes.into_iter().flat_map(|scope| values.scopes.conditions(scope));
        polys.extend(conditions.map(Constraint::poly).filter(is_related));
        self.constants_in(polys)
    }

    /// That some constants keep the values of this build.
    pub fn pins(&self, constants: &[Sym]) -> Vec<Constraint> {
        let pin = |&sym: &Sym| Some(Constraint::Zero(Poly::from(sym) - self.values.symbols[sym].known?.value));
        constants.iter().filter_map(pin).collect()
    }

    /// What a proof about some roots may have needed of this build, wherever they are used.
    pub fn pins_behind(&self, roots: &FxHashSet<Sym>) -> Vec<Constraint> {
        let accesses = self.values.accesses.values().iter().filter(|access| roots.contains(&access.root));
        self.pins(&self.constants_behind(accesses))
    }

    /// A value with the constants that some assumptions pin.
    pub fn under(&self, assumed: &[Constraint], poly: &Poly) -> Poly {
        if assumed.is_empty() {
            return poly.clone();
        }
        let is_pinned = |sym| assumed.iter().any(|known| matches!(known, Constraint::Zero(pin) if pin.mentions(sym)));
        poly.substitute(|sym| if is_pinned(sym) { Some(self.values.symbols[sym].known?.value.into()) } else { None })
    }

    /// Weak constraints on some constants that hold in this build and satisfy `proves`, if there are any.
    pub fn weakest(&self, constants: &[Sym], mut proves: impl FnMut(&[Constraint]) -> bool) -> Option<Vec<Constraint>> {
        let symbols = &self.values.symbols;
        let ordered = if constants.len() <= MAX_ORDERED { constants } else { &[] };
        let gaps = ordered.iter().flat_map(|&a| ordered.iter().map(move |&b| Poly::from(a) - Poly::from(b)));
        let orders = gaps.filter(|gap| !gap.is_zero()).flat_map(|gap| [&gap - 1, gap]);
        let bounds = constants.iter().flat_map(|&sym| LOWER_BOUNDS.map(|bound| Poly::from(sym) - bound));
        let says_more = |margin: &Poly| {
            symbols.range(margin).0 < 0 && symbols.fold(margin, Trust::ThisBuild).as_const().is_some_and(|now| now >= 0)
        };
        let mut kept = self.pins(constants);
        kept.extend(orders.chain(bounds).filter(says_more).map(Constraint::NonNegative));
        if !proves(&kept) {
            return None;
        }
        let mut at = 0;
        while at < kept.len() {
            let dropped = kept.remove(at);
            if !proves(&kept) {
                kept.insert(at, dropped);
                at += 1;
            }
        }
        Some(kept)
    }

    /// What it takes for `margin >= 0` to hold in a scope where `given` does. `None` if this build does not show it.
    pub fn assumptions_for(&self, scope: ScopeId, given: &[Constraint], margin: &Poly) -> Option<Vec<Constraint>> {
        let (values, symbols) = (&self.values, &self.values.symbols);
        let proves = |trust: Trust, assumed: &[Constraint]| {
            let fold = |poly: &Poly| self.under(assumed, &symbols.fold(poly, trust));
            if symbols.range(&fold(margin)).0 >= 0 {
                return true;
            }
            let mut known = values.facts(scope, trust, [margin]);
            given.iter().for_each(|condition| known.add(condition.map(fold)));
            assumed.iter().for_each(|assumption| known.add(assumption.clone()));
            known.proves_non_negative(&fold(margin))
        };
        if proves(Trust::AnyBuild, &[]) {
            return Some(Vec::new());
        }
        if symbols.fold(margin, Trust::ThisBuild).as_const().is_some_and(|now| now >= 0) {
            return Some(vec![Constraint::NonNegative(symbols.fold(margin, Trust::AnyBuild))]);
        }
        let conditions = values.scopes.conditions(scope).chain(given).map(Constraint::poly);
        let is_related = |condition: &&Poly| condition.symbols().any(|sym| margin.mentions(sym));
        let constants = self.constants_in(conditions.filter(is_related).chain([margin]));
        if constants.is_empty() || !proves(Trust::ThisBuild, &[]) {
            return None;
        }
        let weakest = self.weakest(&constants, |assumed| proves(Trust::AnyBuild, assumed));
        Some(weakest.unwrap_or_else(|| self.pins(&constants)))
    }
}
