//! Old code runs over a whole array through its first row, as in `a(k,1)` or `a[0][k]`.
//!
//! The language's promise that a subscript stays within its row is therefore worth nothing in a first row. It is kept
//! there only if the loop's bounds prove it, or if subscripts go as far in other rows of that length.

use rustc_hash::FxHashSet;

use super::{Access, Origin, Promise, Trust, Values};
use crate::algebra::Poly;

impl Values {
    pub(super) fn drop_flat_promises(&mut self) {
        let promises = || self.accesses.values().iter().flat_map(|access| &access.bounds);
        let lengths: FxHashSet<&Poly> =
            promises().filter(|promise| promise.is_first_row).map(|promise| &promise.extent).collect();
        let others: FxHashSet<[&Poly; 2]> = promises()
            .filter(|promise| !promise.is_first_row && lengths.contains(&promise.extent))
            .map(|promise| [&promise.index, &promise.extent])
            .collect();
        let usual: FxHashSet<(Poly, Poly)> =
            others.into_iter().map(|[index, extent]| (self.growth(index), extent.clone())).collect();
        for id in self.accesses.ids() {
            let access = &self.accesses[id];
            if access.bounds.iter().any(|promise| promise.is_first_row) {
                let kept = access.bounds.iter().filter(|promise| !self.may_run_on(access, promise, &usual));
                self.accesses[id].bounds = kept.cloned().collect();
            }
        }
    }

    fn may_run_on(&self, access: &Access, promise: &Promise, usual: &FxHashSet<(Poly, Poly)>) -> bool {
        if !promise.is_first_row {
            return false;
        }
        let (growth, [_, room]) = (self.growth(&promise.index), promise.margins());
        // A literal limit that is too large is found wherever the promise is used.
        !growth.is_zero()
            && !usual.contains(&(growth, promise.extent.clone()))
            && !self.proves(access.scope, Trust::ThisBuild, &room)
    }

    /// A subscript with its counters at their upper bounds, and without its constant term.
    fn growth(&self, index: &Poly) -> Poly {
        let greatest = index.substitute(|sym| match self.symbols[sym].origin {
            Origin::Index(run) => Some(self.runs[run].index.as_ref()?.bounds()[1].clone()),
            _ => None,
        });
        greatest.filter(|term| !term.is_empty())
    }
}
