//! Upper bounds that the sizes of a program's arrays put on its loops.

use super::StorageFacts;
use crate::algebra::{Poly, Sym};
use crate::analysis::pointers::Location;
use crate::analysis::values::{Access, Run, ScopeKind, Trust};

impl StorageFacts<'_> {
    /// The size of the largest block that a root may point into, if all are of a constant size in this build.
    pub fn most_bytes(&self, root: Sym) -> Option<i64> {
        let of = |location| if let Location::Object(object) = location { self.object_bytes(object) } else { None };
        let own = self.extent(root).and_then(|size| self.values.symbols.fold(&size, Trust::ThisBuild).as_const());
        own.or_else(|| self.values.symbols[root].targets.iter().map(of).collect::<Option<Vec<_>>>()?.into_iter().max())
    }

    /// The most iterations that some perfectly nested parallel loops can have together in this build.
    pub fn most_iterations(&self, nest: &[&Run]) -> Option<f64> {
        let (values, inner) = (&self.values, nest.last()?);
        let is_sure = |access: &&Access| {
            let mut between = values.scopes.chain(access.scope).take_while(|(id, _)| *id != inner.scope);
            between.all(|(_, scope)| self.is_always_entered(&scope.kind))
                && values.scopes.dominates(inner.scope, access.scope)
        };
        let sure: Vec<&Access> = values.accesses_in(inner).iter().filter(is_sure).collect();
        let constant = |poly: &Poly| values.symbols.fold(poly, Trust::ThisBuild).as_const();
        let most_trips = |run: &&Run| {
            let index = run.index.as_ref()?;
            let rows = sure.iter().flat_map(|access| {
                let own = access.bounds.iter().filter(|promise| {
                    promise
                        .index
                        .coefficient_of(index.sym)
                        .is_some_and(|slope| constant(&slope).is_some_and(|slope| slope != 0))
                });
                let stride = access.offset.coefficient_of(index.sym).and_then(|stride| constant(&stride));
                let whole = self
                    .most_bytes(access.root)
                    .zip(stride)
                    .and_then(|(bytes, stride)| bytes.checked_div(stride.abs()));
                own.filter_map(|promise| constant(&promise.extent)).chain(whole)
            });
            let span = values.symbols.range(&values.symbols.fold(&index.width(), Trust::ThisBuild)).1;
            Some(rows.map(|trips| trips as f64).fold(span as f64 + 1.0, f64::min))
        };
        let product = nest.iter().map(most_trips).product::<Option<f64>>()?;
        // Each iteration writes an element of its own.
        let is_own = |access: &&&Access| {
            access.is_write
                && !access.is_update
                && nest.iter().all(|run| run.index.as_ref().is_some_and(|index| access.offset.mentions(index.sym)))
        };
        let elements = sure
            .iter()
            .filter(is_own)
            .filter_map(|access| self.most_bytes(access.root)?.checked_div(constant(access.size.as_ref()?)?));
        Some(elements.map(|count| count as f64).fold(product, f64::min))
    }

    fn is_always_entered(&self, scope: &ScopeKind) -> bool {
        let ScopeKind::Loop(run) = scope else {
            return matches!(scope, ScopeKind::Guard { constraints, is_exact: true } if constraints.is_empty());
        };
        let span = self.values.runs[*run].index.as_ref().map(|index| index.width());
        let start = self.values.visits[self.values.runs[*run].stmt].before.scope;
        span.is_some_and(|span| self.values.proves(start, Trust::ThisBuild, &span))
    }
}
