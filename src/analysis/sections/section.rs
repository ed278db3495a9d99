//! Array sections: the whole block behind a pointer, or the part that some accesses touch.

use super::SectionFacts;
use super::naming::Atom;
use super::naming::{Formula, NamesInScope};
use crate::algebra::{Constraint, Poly, Sym};
use crate::analysis::values::{Access, ScopeId, ScopeKind, Trust};
use crate::ir::{Expr, Shape, Type, VarId};

/// A piece of storage, as a directive can name it.
#[derive(Clone, Debug, PartialEq)]
pub struct Section {
    pub var: VarId,
    pub part: Part,
    pub bytes: Poly,
    /// What holds wherever it is used.
    pub given: Vec<Constraint>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    /// All that the bare name stands for.
    Whole,
    /// The first element and the number of elements.
    Count(Formula, Formula),
    /// The first and the last value of the slowest subscript, for a name with bounds.
    Between(Formula, Formula),
    /// The first element's subscripts, and a last value of the fastest one that may lie columns further on.
    /// No other section can end inside a column.
    Run(Vec<Formula>, Formula),
    /// In C it has no subscripts, and stands for the first byte.
    Element(Vec<Formula>),
    /// In C, what the pointers point to that some steps lead to from the name.
    Behind(Vec<Step>, Extent),
}

/// One step from a name towards a pointer in memory.
#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// `.name`
    Member(String),
    /// `->name`
    Arrow(String),
    Index(Formula),
    /// Each of some subscripts: the first, and how many.
    Each(Formula, Formula),
}

/// How much lies behind a pointer.
#[derive(Clone, Debug, PartialEq)]
pub enum Extent {
    Bytes(Formula),
    /// The block that the runtime finds this many bytes further on.
    Block(i64),
}

/// A name through which a kernel reaches data that lives outside it.
#[derive(Clone, Debug)]
pub struct DataName {
    pub var: VarId,
    pub root: Sym,
    /// From the root to where the name points, in bytes.
    pub offset: Poly,
    /// Whether the kernel may write its block, through any name.
    pub is_written: bool,
    /// Whether it may do so through this name.
    pub is_changed: bool,
    /// Whether it is a record whose members the kernel follows.
    pub is_holder: bool,
}

/// The least or the greatest element that an access touches.
#[derive(Clone, Debug)]
pub struct Reach {
    pub element: Poly,
    /// When that element is really touched; `None` if no test beforehand can tell.
    pub conditions: Option<Vec<Constraint>>,
}

impl SectionFacts<'_> {
    /// The bytes from one element of an array or a pointer to the next.
    pub fn element_size(&self, var: VarId, at: &NamesInScope) -> Option<Poly> {
        self.size_value(self.program.vars[var].element_size.as_ref()?, at).filter(|size| !size.is_zero())
    }

    pub fn size_value(&self, size: &Expr, at: &NamesInScope) -> Option<Poly> {
        self.value_at(size, at.state)
    }

    /// The whole block of `root`, through a name that points `offset` bytes into it.
    pub fn whole_section(&self, var: VarId, root: Sym, offset: &Poly, at: &NamesInScope) -> Option<Section> {
        let variable = &self.program.vars[var];
        if let Some(bounds) = &variable.bounds {
            if !self.values.symbols.are_equal(offset, &0.into()) {
                return None;
            }
            return self.whole_within_bounds(var, bounds, root, at);
        }
        let bytes = self.extent(root)?;
        if variable.ty == Type::Aggregate && variable.shape == Shape::Sized {
            return Some(Section { var, part: Part::Whole, bytes, given: Vec::new() });
        }
        let unit = self.element_size(var, at)?;
        let first = at.formula(&self.in_units(&-offset, &unit)?)?;
        // Padding that this build sets to zero holds no elements.
        let [all, one] = [&bytes, &unit].map(|size| self.values.symbols.fold(size, Trust::AnyBuild));
        let (count, padding) = all.divide(&one);
        let is_unpadded = || {
            self.values.symbols.fold(&padding, Trust::ThisBuild).is_zero()
                && self.values.symbols.fold(&count, Trust::ThisBuild) != 0.into()
        };
        let count = self.in_units(&bytes, &unit).or_else(|| is_unpadded().then_some(count.clone()))?;
        Some(Section { var, part: Part::Count(first, at.formula(&count)?), bytes, given: Vec::new() })
    }

    /// The whole block of a root, through the best name in scope.
    pub fn name_block(&self, root: Sym, at: &NamesInScope) -> Option<Section> {
        let is_steady = |var: VarId| self.program.vars[var].bounds.as_ref().is_none_or(|bounds| !bounds.is_rebound);
        let mut names = at.names_of(root).into_iter().filter(|(var, _)| is_steady(*var));
        names.find_map(|(var, offset)| self.whole_section(var, root, &offset, at))
    }

    /// The elements `first..=last` of a name, counted from 0.
    pub fn section(&self, var: VarId, first: &Poly, last: &Poly, at: &NamesInScope) -> Option<Section> {
        let (count, at) = (last - first + 1, &at.within(var));
        let part = match self.program.vars[var].bounds.as_ref().and_then(|bounds| Some((bounds, bounds.lower.last()?)))
        {
            Some((bounds, lower)) => {
                let subscript = |element: &Poly| match self.size_value(lower, at) {
                    Some(lower) => at.formula(&(element + &lower)),
                    // A bound that the procedure never reads has no value here.
                    None => {
                        let call = bounds.inquiries.last().filter(|_| at.can_call("lbound"))?;
                        Some(Formula([vec![(1, vec![Atom::Var(*call)])], at.formula(element)?.0].concat()))
                    }
                };
                Part::Between(subscript(first)?, subscript(last)?)
            }
            None => Part::Count(at.formula(first)?, at.formula(&count)?),
        };
        Some(Section { var, part, bytes: count * self.element_size(var, at)?, given: Vec::new() })
    }

    /// The least and the greatest element that an access touches through a name at `offset`,
    /// over everything that runs between the point `at` and the access.
    pub fn reach(&self, access: &Access, var: VarId, offset: &Poly, at: &NamesInScope) -> Option<[Reach; 2]> {
        let (unit, size) = (self.element_size(var, at)?, access.size.as_ref()?);
        let from_name = &access.offset - offset;
        let (first, last) = match self
            .in_units(&from_name, &unit)
            .zip(self.in_units(size, &unit))
            .or_else(|| Some((self.slowest_subscript(access, offset, &unit)?, 1.into())))
        {
            Some((first, count)) => (first.clone(), first + count - 1),
            None => {
                let (element, within) = from_name.divide(&unit);
                // A constant row length leaves a part of the row's number in the constant term.
                let least = i64::try_from(self.values.symbols.range(&within).0).ok();
                let rows = least.zip(unit.as_const()).and_then(|(least, unit)| least.checked_div_euclid(unit));
                let rows = if self.program.vars[var].bounds.is_some() { rows.unwrap_or(0) } else { 0 };
                let (element, within) = (element + rows, within - &unit * rows);
                let holds = |poly: Poly| self.holds_at(access, &poly);
                (holds(&unit - &within - size) && holds(within)).then(|| (element.clone(), element))?
            }
        };
        let proves = |slope: &Poly| self.values.proves(access.scope, Trust::AnyBuild, slope);
        let extreme = |element: Poly, is_greatest| self.extreme(element, is_greatest, access.scope, at, &proves);
        Some([extreme(first, false)?, extreme(last, true)?])
    }

    /// Like the greater end of `reach`, but the byte after the last that is touched.
    pub(super) fn end_in_bytes(&self, access: &Access, offset: &Poly, at: &NamesInScope) -> Option<Reach> {
        let end = &access.offset - offset + access.size.as_ref()?;
        self.extreme(end, true, access.scope, at, &|slope| self.holds_at(access, slope))
    }

    /// The least or the greatest value of `element` over the loops between the point `at` and the scope `inner`.
    fn extreme(
        &self,
        mut element: Poly,
        is_greatest: bool,
        inner: ScopeId,
        at: &NamesInScope,
        is_non_negative: &dyn Fn(&Poly) -> bool,
    ) -> Option<Reach> {
        let (outer, since) = (at.state.scope, at.state.time);
        let values = &self.values;
        let mut conditions = Some(Vec::new());
        for (_, scope) in values.scopes.chain(inner).take_while(|(id, _)| !values.scopes.dominates(*id, outer)) {
            let (added, index) = match &scope.kind {
                ScopeKind::Guard { constraints, is_exact } => (is_exact.then(|| constraints.clone()), None),
                ScopeKind::Loop(run) => {
                    let run = &values.runs[*run];
                    let index = run.regular_index();
                    let is_complete = self.program.early_exit(run.stmt).is_none();
                    match index {
                        Some(own) if is_complete => (Some(vec![Constraint::NonNegative(own.width())]), index),
                        _ => (None, index),
                    }
                }
                ScopeKind::Entry(_) => return None,
            };
            if let Some(index) = index {
                let slope = element.coefficient_of(index.sym)?;
                let rises = is_non_negative(&slope);
                if !rises && !is_non_negative(&-&slope) {
                    return None;
                }
                // Where the element does not depend on the index, take the end that lets inner loops run.
                let helps = |condition: &Constraint| {
                    condition
                        .poly()
                        .coefficient_of(index.sym)
                        .and_then(|slope| slope.as_const())
                        .is_some_and(|slope| slope > 0)
                };
                let takes_high =
                    if slope.is_zero() { conditions.iter().flatten().any(helps) } else { rises == is_greatest };
                let end = if takes_high == index.ascending { index.reached.as_ref() } else { Some(&index.first) };
                let (bound, is_reached) = (end.unwrap_or(&index.last), end.is_some());
                let fix = |poly: &Poly| poly.substitute(|sym| (sym == index.sym).then(|| bound.clone()));
                if !is_reached {
                    conditions = None;
                }
                conditions =
                    conditions.map(|all: Vec<Constraint>| all.iter().map(|condition| condition.map(fix)).collect());
                element = fix(&element);
            }
            conditions = conditions.zip(added).map(|(earlier, added)| [earlier, added].concat());
        }
        let is_fixed = |poly: &Poly| !poly.is_lost() && values.symbols.born(poly) <= since;
        let conditions = conditions
            .filter(|all| all.iter().all(|condition| is_fixed(condition.poly()) && condition.truth() != Some(false)));
        let is_read = || at.reader.is_some() && at.formula(&element).is_some();
        (is_fixed(&element) || is_read()).then_some(Reach { element, conditions })
    }
}
