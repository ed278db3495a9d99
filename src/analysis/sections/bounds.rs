//! Sections through names that have bounds of their own, which need not match the block behind them.

use super::SectionFacts;
use super::naming::NamesInScope;
use super::section::{DataName, Part, Section};
use crate::algebra::{Poly, Sym};
use crate::analysis::values::{Access, Origin, PhiKind, Trust};
use crate::ir::{Bounds, Coverage, VarId};

/// How many call sites one question may visit.
const MAX_CALLS: usize = 200;
/// What an allocatable is taken to hold where no statement asks for its bounds. Only its price rests on this.
const UNKNOWN_BYTES: i64 = 8 << 20;

/// What one call shows of the block behind an argument.
#[derive(Clone, Copy, PartialEq)]
enum Actual<'a> {
    Known { offset: &'a Poly, extent: &'a Poly },
    UnknownCaller,
    Unknown,
}

impl SectionFacts<'_> {
    /// The bytes that a bare name stands for.
    pub fn declared_size(&self, var: VarId, at: &NamesInScope) -> Option<Poly> {
        self.size_value(self.program.vars[var].bounds.as_ref()?.size.as_ref()?, at)
    }

    /// The first subscript and the extent of each of a name's dimensions, the fastest first.
    pub fn dimensions(&self, var: VarId, at: &NamesInScope) -> Option<Vec<(Poly, Option<Poly>)>> {
        let all = self.program.vars[var].bounds.iter().flat_map(|bounds| bounds.lower.iter().zip(&bounds.extents));
        all.map(|(low, count)| {
            Some((self.size_value(low, at)?, count.as_ref().and_then(|count| self.size_value(count, at))))
        })
        .collect()
    }

    /// The whole block of `root`, through a name that starts where the block does.
    pub(super) fn whole_within_bounds(
        &self,
        var: VarId,
        bounds: &Bounds,
        root: Sym,
        at: &NamesInScope,
    ) -> Option<Section> {
        let (size, extent) = (self.declared_size(var, at), self.extent(root));
        let is_all = |actual: Actual, size: &Poly| {
            matches!(actual, Actual::Known { offset, extent }
                if offset.is_zero() && self.values.symbols.are_equal(&self.unpadded(extent), &self.unpadded(size)))
        };
        let spans = |size: &Poly| self.at_every_call(root, &0.into(), size, &is_all);
        if bounds.coverage == Coverage::Block || size.as_ref().is_some_and(spans) {
            return Some(Section {
                var,
                part: Part::Whole,
                bytes: extent.or(size).unwrap_or(UNKNOWN_BYTES.into()),
                given: Vec::new(),
            });
        }
        // The compiler takes only an argument's word for its size, so a section may say otherwise.
        if bounds.coverage != Coverage::Claimed {
            return None;
        }
        let extent = extent?;
        let count = self.in_units(&self.unpadded(&extent), &self.unpadded(&self.element_size(var, at)?))?;
        self.section(var, &0.into(), &(count - 1), at)
    }

    /// A size without the padding that this build sets to zero, which holds no elements.
    fn unpadded(&self, size: &Poly) -> Poly {
        size.substitute(|sym| self.values.symbols[sym].known.filter(|known| known.value == 0).map(|_| 0.into()))
    }

    /// All that a name is declared to be, unless the calls show that its storage may be smaller.
    pub fn declared_section(&self, name: &DataName, at: &NamesInScope) -> Option<Section> {
        let (bounds, symbols) = (self.program.vars[name.var].bounds.as_ref()?, &self.values.symbols);
        let bytes = self.declared_size(name.var, at)?;
        let fits = |actual: Actual, size: &Poly| {
            // Old code declares a generous constant. A size that is computed is meant.
            let is_fixed = symbols.fold(size, Trust::ThisBuild).degree() == 0;
            let Actual::Known { offset, extent } = actual else { return !is_fixed || actual == Actual::UnknownCaller };
            let (least, most) = symbols.range(&symbols.fold(&(extent - offset - size), Trust::ThisBuild));
            least >= 0 || most >= 0 && !is_fixed
        };
        // A part of a matrix, passed as `a(i,j)`, is declared to reach past the end of its last column.
        let starts_column = |actual: Actual, column: &Poly| {
            let Actual::Known { offset, extent } = actual else { return true };
            self.in_units(&self.unpadded(extent), column).is_none() || self.in_units(offset, column).is_some()
        };
        let is_aligned = || {
            bounds.lower.len() <= 1
                || self
                    .element_size(name.var, at)
                    .is_none_or(|column| self.at_every_call(name.root, &name.offset, &column, &starts_column))
        };
        let surely_fits = |actual: Actual, size: &Poly| {
            let Actual::Known { offset, extent } = actual else { return false };
            symbols.range(&symbols.fold(&(extent - offset - size), Trust::ThisBuild)).0 >= 0
        };
        let holds = |test: &dyn Fn(Actual, &Poly) -> bool| self.at_every_call(name.root, &name.offset, &bytes, test);
        (bounds.coverage != Coverage::Claimed || holds(&fits) && (is_aligned() || holds(&surely_fits)))
            .then_some(Section { var: name.var, part: Part::Whole, bytes, given: Vec::new() })
    }

    /// Whether an argument is declared with a fixed size, and a call passes more. Old code declares `x(2)` for any size.
    pub fn may_be_declared_short(&self, name: &DataName, section: &Section) -> bool {
        let symbols = &self.values.symbols;
        let is_all = |actual: Actual, size: &Poly| match actual {
            Actual::Known { offset, extent } => {
                symbols.range(&symbols.fold(&(extent - offset - size), Trust::ThisBuild)).1 <= 0
            }
            _ => actual == Actual::UnknownCaller,
        };
        self.program.vars[name.var].bounds.as_ref().is_some_and(|bounds| bounds.coverage == Coverage::Claimed)
            && symbols.fold(&section.bytes, Trust::ThisBuild).degree() == 0
            && !self.at_every_call(name.root, &name.offset, &section.bytes, &is_all)
    }

    /// A grid that an argument is declared to be, where its extents are computed and no access is seen to leave it.
    pub fn declared_grid(&self, name: &DataName, accesses: &[&Access], at: &NamesInScope) -> Option<Section> {
        let (bounds, symbols) = (self.program.vars[name.var].bounds.as_ref()?, &self.values.symbols);
        let section = self.declared_section(name, at)?;
        if bounds.lower.len() <= 1 || bounds.coverage != Coverage::Claimed {
            return None;
        }
        let column = self.element_size(name.var, at)?;
        let columns = self.in_units(&section.bytes, &column)?;
        // A callee can reach an argument's storage only if it is handed the argument.
        let is_only_way =
            || symbols.block(name.root).is_none() && name.offset.is_zero() && at.names_of(name.root).len() == 1;
        let stays = |access: &&Access| {
            let room = access.size.as_ref().map(|size| &section.bytes + &name.offset - &access.offset - size);
            let last = self.slowest_subscript(access, &name.offset, &column);
            (access.name == Some(name.var) || is_only_way() && access.root == name.root)
                && [room, last.map(|last| &columns - last - 1)]
                    .iter()
                    .flatten()
                    .all(|margin| !self.breaks_its_row(access, margin))
        };
        (symbols.fold(&columns, Trust::ThisBuild).degree() > 0 && accesses.iter().all(stays)).then_some(section)
    }

    /// Whether a section of the slowest subscript stays inside the block if one of its elements does.
    /// It does not for a caller that passes a part of a matrix, as `a(i,j)`.
    pub fn has_whole_columns(&self, var: VarId, root: Sym, offset: &Poly, at: &NamesInScope) -> bool {
        let Some(bounds) = &self.program.vars[var].bounds else { return true };
        let divides = |actual: Actual, unit: &Poly| {
            matches!(actual, Actual::Known { offset, extent }
                if self.in_units(&self.unpadded(&(extent - offset)), &self.unpadded(unit)).is_some())
        };
        bounds.lower.len() < 2
            || bounds.coverage != Coverage::Claimed
            || self.element_size(var, at).is_some_and(|unit| self.at_every_call(root, offset, &unit, &divides))
    }

    /// A name's bytes from the start of the column `first`, counted from 0, up to `end`.
    pub fn run(&self, var: VarId, first: &Poly, end: &Poly, at: &NamesInScope) -> Option<Section> {
        let (bounds, column) = (self.program.vars[var].bounds.as_ref()?, self.element_size(var, at)?);
        if let Some(columns) = self.in_units(end, &column) {
            return self.section(var, first, &(columns - 1), at);
        }
        let (bytes, at) = (end - first * &column, &at.within(var));
        let count = self.in_units(&bytes, &self.size_value(&bounds.step, at)?)?;
        let mut start: Vec<Poly> =
            bounds.lower.iter().map(|bound| self.size_value(bound, at)).collect::<Option<_>>()?;
        *start.last_mut()? = start.last()? + first;
        let last = at.formula(&(start.first()? + count - 1))?;
        let start = start.iter().map(|subscript| at.formula(subscript)).collect::<Option<_>>()?;
        Some(Section { var, part: Part::Run(start, last), bytes, given: Vec::new() })
    }

    /// The one element that lies some bytes into a contiguous array.
    pub fn element_at(&self, var: VarId, offset: &Poly, at: &NamesInScope) -> Option<Section> {
        let (step, axes) =
            (self.size_value(&self.program.vars[var].bounds.as_ref()?.step, at)?, self.dimensions(var, at)?);
        let mut strides = vec![step.clone()];
        for (_, count) in axes.split_last()?.1 {
            strides.push(strides.last()? * count.as_ref()?);
        }
        if *strides.last()? != self.element_size(var, at)? {
            return None;
        }
        let (mut rest, mut subscripts, at) = (offset.clone(), Vec::new(), at.within(var));
        for ((lower, _), stride) in axes.iter().zip(&strides).rev() {
            let count;
            (count, rest) = rest.divide(stride);
            subscripts.insert(0, at.formula(&(count + lower))?);
        }
        let last = subscripts.first().filter(|_| rest.is_zero())?.clone();
        Some(Section { var, part: Part::Run(subscripts, last), bytes: step, given: Vec::new() })
    }

    /// A name's first element, which is enough to find a block that is on the device.
    pub fn first_element(&self, var: VarId, at: &NamesInScope) -> Option<Section> {
        let lower = &self.program.vars[var].bounds.as_ref()?.lower;
        let subscripts = lower.iter().map(|bound| at.within(var).formula(&self.size_value(bound, at)?));
        Some(Section {
            var,
            part: Part::Element(subscripts.collect::<Option<_>>()?),
            bytes: 0.into(),
            given: Vec::new(),
        })
    }

    /// Puts `value` to `test` in the terms of each call that `root` comes through.
    fn at_every_call(&self, root: Sym, offset: &Poly, value: &Poly, test: &dyn Fn(Actual, &Poly) -> bool) -> bool {
        let symbols = &self.values.symbols;
        let mut pending = vec![(root, offset.clone(), value.clone())];
        for _ in 0..MAX_CALLS {
            let Some((root, offset, value)) = pending.pop() else { return true };
            let Origin::Phi(kind @ PhiKind::Calls(_), incoming) = &symbols[root].origin else {
                let extent = self.extent(root);
                let actual = match (&extent, &symbols[root].origin) {
                    (Some(extent), _) => Actual::Known { offset: &offset, extent },
                    (_, Origin::Parameter) => Actual::UnknownCaller,
                    _ => Actual::Unknown,
                };
                if test(actual, &value) {
                    continue;
                }
                return false;
            };
            for (site, argument) in incoming.iter().enumerate() {
                let at_site = |poly: &Poly| symbols.at_call(poly, *kind, site);
                let Some((source, start)) = symbols.split(argument) else { continue };
                pending.push((source, start + at_site(&offset), at_site(&value)));
            }
        }
        false
    }
}
