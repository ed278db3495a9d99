//! Addresses read as subscripts again, where the language promises that each stays within its row.

use super::{Access, Promise, Trust, ValueFacts};
use crate::algebra::{Poly, Sym};

/// An offset as `rest + sum(index * stride)`, where each stride is the one before times that one's extent.
pub struct Subscripts {
    /// The fastest first.
    levels: Vec<Promise>,
    /// What the slowest level's whole extent spans.
    unit: Poly,
    rest: Poly,
}

impl ValueFacts<'_> {
    pub fn subscripts(&self, access: &Access) -> Option<Subscripts> {
        let symbols = &self.values.symbols;
        let stays = |promise: &&Promise| promise.margins().iter().all(|margin| !self.breaks_its_row(access, margin));
        let promises: Vec<&Promise> = access.bounds.iter().filter(stays).collect();
        let slower = |level: &&Promise| {
            let span = &level.stride * &level.extent;
            promises
                .iter()
                .copied()
                .find(|other| !std::ptr::eq(*other, *level) && symbols.are_equal(&other.stride, &span))
        };
        let chains = promises
            .iter()
            .map(|&first| std::iter::successors(Some(first), slower).take(promises.len()).cloned().collect::<Vec<_>>());
        let levels = chains.max_by_key(Vec::len)?;
        let rest = levels.iter().fold(access.offset.clone(), |rest, level| rest - &level.index * &level.stride);
        Some(Subscripts { unit: &levels.last()?.stride * &levels.last()?.extent, rest, levels })
    }

    /// The element of size `unit`, counted from `start`, that an access lies in.
    pub fn slowest_subscript(&self, access: &Access, start: &Poly, unit: &Poly) -> Option<Poly> {
        let (symbols, Subscripts { levels, mut rest, .. }) = (&self.values.symbols, self.subscripts(access)?);
        let count = levels.iter().position(|level| symbols.are_equal(&(&level.stride * &level.extent), unit))? + 1;
        levels[count..].iter().for_each(|level| rest = &rest + &level.index * &level.stride);
        if Some(&levels[0].stride) != access.size.as_ref() {
            return None;
        }
        self.in_units(&(rest - start), unit)
    }

    /// Whether two accesses have one subscript that tells the iterations of `counter` apart.
    pub fn differ_by_subscript(
        &self,
        pair: [(&Access, &Subscripts); 2],
        counter: Sym,
        varies: &dyn Fn(Sym) -> bool,
    ) -> Option<bool> {
        let tells_apart = |[a, b]: &[Poly; 2]| {
            a == b
                && a.symbols().all(|sym| sym == counter || !varies(sym))
                && a.coefficient_of(counter).and_then(|slope| slope.as_const()).is_some_and(|slope| slope != 0)
        };
        Some(self.paired_subscripts(pair, varies)?.iter().any(tells_apart))
    }

    /// The subscripts of two accesses side by side, if the two can only meet where all are equal.
    pub fn paired_subscripts(
        &self,
        pair: [(&Access, &Subscripts); 2],
        varies: &dyn Fn(Sym) -> bool,
    ) -> Option<Vec<[Poly; 2]>> {
        let (symbols, [(first, a), (second, b)]) = (&self.values.symbols, pair);
        let fold = |poly: &Poly| symbols.fold(poly, Trust::AnyBuild);
        let has_same_shape = a.levels.len() == b.levels.len()
            && a.levels.iter().zip(&b.levels).all(|(a, b)| (&a.extent, &a.stride) == (&b.extent, &b.stride));
        if !has_same_shape || a.unit.symbols().any(varies) {
            return None;
        }
        // What is left below the fastest subscript must not reach into the next element.
        let [(top, low), (other_top, other_low)] = [a, b].map(|own| fold(&own.rest).divide(&fold(&own.unit)));
        let moving = |low: &Poly| low.filter(|term| term.iter().any(|&sym| varies(sym)));
        let fixed = i128::from((&low - moving(&low) - &other_low + moving(&other_low)).as_const()?);
        let [(least, most), (other_least, other_most)] = [&low, &other_low].map(|low| symbols.range(&moving(low)));
        let reach = (fixed.saturating_add(most).saturating_sub(other_least))
            .max(other_most.saturating_sub(least).saturating_sub(fixed));
        let size = first.size.as_ref()?.as_const()?.max(second.size.as_ref()?.as_const()?);
        if reach > i128::from(fold(&a.levels[0].stride).as_const()? - size) {
            return None;
        }
        let levels = a.levels.iter().zip(&b.levels).map(|(a, b)| [a.index.clone(), b.index.clone()]);
        Some(levels.chain([[top, other_top]]).collect())
    }
}
