//! Addresses read as subscripts again, where the language promises that each stays within its row.

use super::{Access, Promise, Trust, ValueFacts};
use crate::algebra::{Poly, Sym};

/// An offset as `rest + sum(index * stride)`, where each stride is the one before times that one's extent.
#[derive(Debug)]
pub struct Subscripts {
    /// The fastest first.
    levels: Vec<Promise>,
    /// What the slowest level's whole extent spans.
    unit: Poly,
    rest: Poly,
    /// Whether `rest` is a multiple of `unit`, which is the same throughout the run.
    is_whole_rows: bool,
}

impl Subscripts {
    /// Each counts from 0. The fastest comes first.
    pub fn indices(&self) -> impl Iterator<Item = &Poly> {
        self.levels.iter().map(|level| &level.index)
    }

    /// All that the elements of a small block have in common.
    pub fn without_numbers(&self) -> Vec<Option<&Poly>> {
        let levels = self.levels.iter().flat_map(|level| {
            [Some(&level.index).filter(|index| index.as_const().is_none()), Some(&level.extent), Some(&level.stride)]
        });
        levels.chain([Some(&self.rest)]).collect()
    }

    /// The bytes of one element.
    pub fn element(&self) -> &Poly {
        &self.levels[0].stride
    }

    /// What the subscripts leave of the offset, and the bytes that they span together.
    pub fn rest(&self) -> [&Poly; 2] {
        [&self.rest, &self.unit]
    }

    pub fn has_shape_of(&self, other: &Self) -> bool {
        self.levels.len() == other.levels.len()
            && self.levels.iter().zip(&other.levels).all(|(a, b)| (&a.extent, &a.stride) == (&b.extent, &b.stride))
    }
}

impl ValueFacts<'_> {
    pub fn subscripts<'s>(&self, access: &'s Access) -> Option<&'s Subscripts> {
        access.subscripts.get_or_init(|| self.delinearized(access).map(Into::into)).as_deref()
    }

    /// Whether nothing shows that a subscript runs on past its own dimension.
    pub fn keeps_to_its_rows(&self, access: &Access) -> bool {
        access.bounds.iter().flat_map(Promise::margins).all(|margin| !self.breaks_its_row(access, &margin))
    }

    fn delinearized(&self, access: &Access) -> Option<Subscripts> {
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
        let unit = &levels.last()?.stride * &levels.last()?.extent;
        let is_whole_rows =
            symbols.fold(&unit, Trust::ThisBuild).as_const().is_some() && self.in_units(&rest, &unit).is_some();
        Some(Subscripts { levels, unit, rest, is_whole_rows })
    }

    /// The element of size `unit`, counted from `start`, that an access lies in.
    pub fn slowest_subscript(&self, access: &Access, start: &Poly, unit: &Poly) -> Option<Poly> {
        let (symbols, Subscripts { levels, rest, .. }) = (&self.values.symbols, self.subscripts(access)?);
        let count = levels.iter().position(|level| symbols.are_equal(&(&level.stride * &level.extent), unit))? + 1;
        let rest = levels[count..].iter().fold(rest.clone(), |rest, level| rest + &level.index * &level.stride);
        if Some(&levels[0].stride) != access.size.as_ref() {
            return None;
        }
        self.in_units(&(rest - start), unit)
    }

    /// Whether two accesses to blocks that start alike have different numbers for one subscript.
    pub fn differ_in_a_number(&self, first: &Access, second: &Access) -> bool {
        let Some((a, b)) = self.subscripts(first).zip(self.subscripts(second)) else { return false };
        let differs =
            |(a, b): (&Promise, &Promise)| a.index.as_const().zip(b.index.as_const()).is_some_and(|(a, b)| a != b);
        let fills_element = |access: &Access| access.size.as_ref() == Some(&a.levels[0].stride);
        a.levels.iter().zip(&b.levels).any(differs)
            && a.has_shape_of(b)
            && fills_element(first)
            && fills_element(second)
            && a.is_whole_rows
            && b.is_whole_rows
    }

    /// The subscripts of two accesses side by side, if the two can only meet where all are equal.
    pub fn paired_subscripts(
        &self,
        [first, second]: [&Access; 2],
        varies: &dyn Fn(Sym) -> bool,
    ) -> Option<Vec<[Poly; 2]>> {
        let (symbols, a, b) = (&self.values.symbols, self.subscripts(first)?, self.subscripts(second)?);
        let fold = |poly: &Poly| symbols.fold(poly, Trust::AnyBuild);
        if !a.has_shape_of(b) || a.unit.symbols().any(varies) {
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
