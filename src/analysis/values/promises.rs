//! What follows from the language's promise that a subscript stays within its row.

use super::{Access, Origin, Promise, Run, Trust, ValueFacts};
use crate::algebra::{Constraint, Constraints, Poly, Sym};

/// How many of each loop's first accesses may lend their promises to a later one.
const MAX_ACCESSES: usize = 16;

impl ValueFacts<'_> {
    /// Whether a value is not negative at an access, whose subscripts stay in their rows.
    pub fn holds_at(&self, access: &Access, margin: &Poly) -> bool {
        let known = self.known_at_access(access, Trust::AnyBuild);
        known.proves_non_negative_by_parts(&self.values.symbols.fold(margin, Trust::AnyBuild))
    }

    /// The facts at an access, with the promise that its subscripts stay within their rows.
    pub fn known_at_access(&self, access: &Access, trust: Trust) -> Constraints {
        let values = &self.values;
        let own = access.bounds.iter().map(|promise| (access, promise));
        let promises: Vec<(&Access, &Promise)> = own.chain(self.earlier_promises(access)).collect();
        let topics = promises.iter().flat_map(|(_, promise)| [&promise.index, &promise.extent]).chain([&access.offset]);
        let mut known = values.facts(access.scope, trust, topics);
        for (maker, promise) in promises {
            let kept = promise.margins().into_iter().filter(|margin| !self.breaks_its_row(maker, margin));
            kept.for_each(|margin| known.at_least_zero(values.symbols.fold(&margin, trust)));
        }
        known
    }

    pub fn add_earlier_promises(&self, access: &Access, trust: Trust, known: &mut Constraints) {
        for (maker, promise) in self.earlier_promises(access) {
            let kept = promise.margins().into_iter().filter(|margin| !self.breaks_its_row(maker, margin));
            kept.for_each(|margin| known.at_least_zero(self.values.symbols.fold(&margin, trust)));
        }
    }

    /// A pointer to a plane says nothing of its rows. What the same iteration has done before may bound their counters.
    fn earlier_promises<'s>(&'s self, access: &'s Access) -> Vec<(&'s Access, &'s Promise)> {
        let values = &self.values;
        let is_open =
            |sym: &Sym| access.offset.mentions(*sym) && !access.bounds.iter().any(|own| self.bounds_alone(own, *sym));
        let open: Vec<Sym> = values.indices_around(access.scope).map(|index| index.sym).filter(is_open).collect();
        if open.len() < 2 || access.bounds.is_empty() {
            return Vec::new();
        }
        let firsts = values.scopes.loops(access.scope).flat_map(|run| {
            values.accesses_in(&values.runs[run]).iter().filter(|own| !own.bounds.is_empty()).take(MAX_ACCESSES)
        });
        let is_earlier = |other: &&Access| {
            std::ptr::from_ref(*other) < std::ptr::from_ref(access)
                && values.scopes.dominates(other.scope, access.scope)
        };
        let all = firsts.filter(is_earlier).flat_map(|other| other.bounds.iter().map(move |promise| (other, promise)));
        let all: Vec<(&Access, &Promise)> = all.collect();
        open.into_iter()
            .filter_map(|sym| all.iter().copied().find(|(_, promise)| self.bounds_alone(promise, sym)))
            .collect()
    }

    /// Whether a subscript moves with one counter, and with no other.
    fn bounds_alone(&self, promise: &Promise, counter: Sym) -> bool {
        let is_other = |sym: Sym| sym != counter && matches!(self.values.symbols[sym].origin, Origin::Index(_));
        promise.index.mentions(counter) && !promise.index.symbols().any(is_other)
    }

    /// What the subscripts that each iteration of a loop surely works out say is not negative.
    pub fn promised_in(&self, run: &Run) -> Vec<Poly> {
        let sure = self.values.accesses_in(run).iter().filter(|access| access.scope == run.scope);
        let mut margins = Vec::new();
        for (access, margin) in
            sure.flat_map(|access| access.bounds.iter().flat_map(Promise::margins).map(move |margin| (access, margin)))
        {
            margins.extend((!margins.contains(&margin) && !self.breaks_its_row(access, &margin)).then_some(margin));
        }
        margins
    }

    /// Old code indexes past a row's end on purpose. Where the loops' own bounds show that, the promise is void.
    pub fn breaks_its_row(&self, access: &Access, margin: &Poly) -> bool {
        let values = &self.values;
        let mut least = values.symbols.fold(margin, Trust::ThisBuild);
        // A test of the same subscript takes the place of the loops' bounds.
        let is_fixed = |poly: &Poly| values.indices_around(access.scope).all(|index| !poly.mentions(index.sym));
        if !is_fixed(&least) {
            let tests =
                values.scopes.conditions(access.scope).filter(|test| matches!(test, Constraint::NonNegative(_)));
            let mut rests = tests.map(|test| &least - values.symbols.fold(test.poly(), Trust::ThisBuild));
            if rests.any(|rest| is_fixed(&rest) && values.symbols.range(&rest).1 >= 0) {
                return false;
            }
        }
        for index in values.indices_around(access.scope) {
            if !least.mentions(index.sym) {
                continue;
            }
            let Some(slope) = least.coefficient_of(index.sym).and_then(|slope| slope.as_const()) else { return false };
            let bound = values.symbols.fold(index.bounds()[usize::from(slope < 0)], Trust::ThisBuild);
            least = least.substitute(|sym| (sym == index.sym).then(|| bound.clone()));
        }
        values.symbols.range(&least).1 < 0
    }
}
