//! One section that holds all that some accesses touch.

use super::SectionFacts;
use super::naming::NamesInScope;
use super::section::{DataName, Reach, Section};
use crate::algebra::{Constraint, Poly};
use crate::analysis::values::{Access, Origin, Trust};
use crate::ir::StmtKind;

/// What a hull's conditions say.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Fit {
    /// Where they hold, all its elements exist.
    Existing,
    /// Besides, where they fail, none of the accesses happens.
    Exact,
    /// There are none. Its ends need not exist, so only their addresses may be used.
    Bounding,
}

impl SectionFacts<'_> {
    /// The elements of a name that accesses after the point `at` touch, and the conditions that `fit` asks for.
    /// The section is written in the names of the second point.
    pub fn hull(
        &self,
        accesses: &[&Access],
        name: &DataName,
        [at, naming]: [&NamesInScope; 2],
        fit: Fit,
    ) -> Option<(Section, Vec<Constraint>)> {
        let (values, has_columns) =
            (&self.values, fit == Fit::Bounding || self.has_whole_columns(name.var, name.root, &name.offset, at));
        let mut reaches: Vec<(&Access, [Reach; 2])> = Vec::new();
        for &access in accesses {
            let whatever_the_branch = self.in_both_branches(access, accesses, at);
            let widest = whatever_the_branch.as_ref().unwrap_or(access);
            let [low, high] = self.reach(widest, name.var, &name.offset, at)?;
            if access.root != name.root {
                return None;
            }
            // The rest of the last column may lie past the block's end.
            reaches
                .push((access, [low, if has_columns { high } else { self.end_in_bytes(widest, &name.offset, at)? }]));
        }
        let fold = |condition: &Constraint| condition.map(|poly| values.symbols.fold(poly, Trust::AnyBuild));
        // An end that is really touched, and that no access goes past.
        let end = |side: usize, sign: i64, given: &[Constraint]| {
            let covers = |end: &Poly| {
                reaches.iter().all(|(access, reach)| {
                    let margin = (end - &reach[side].element) * sign;
                    if let Some(margin) = margin.as_const() {
                        return margin >= 0;
                    }
                    values.proves(access.scope, Trust::AnyBuild, &margin)
                        || !has_columns && self.holds_at(access, &margin)
                })
            };
            let touched = reaches.iter().filter_map(|(_, reach)| {
                let conditions = if fit == Fit::Bounding { Vec::new() } else { reach[side].conditions.clone()? };
                Some((reach[side].element.clone(), conditions))
            });
            let is_message = accesses.iter().all(|access| self.program.is_message(access.stmt));
            let start = (side == 0 && !is_message && self.starts_inside(name)).then(|| (Poly::from(0), Vec::new()));
            let mut ends: Vec<_> = start.into_iter().chain(touched).collect();
            // A pointer's section reads best from 0. Columns before the first that is touched would be much to copy.
            if self.program.vars[name.var].bounds.is_some() || fit == Fit::Bounding {
                ends.reverse();
                ends.iter_mut().for_each(|(_, conditions)| conditions.retain(|condition| !given.contains(condition)));
            }
            ends.sort_by_key(|(_, conditions)| conditions.len());
            ends.dedup();
            ends.into_iter()
                .find(|(end, conditions)| covers(end) && (fit != Fit::Exact || self.hold_at_all(conditions, accesses)))
        };
        let (last, more) = end(1, 1, &[])?;
        let (first, mut conditions) = end(0, -1, &more)?;
        conditions.extend(more);
        let known = values.facts(at.state.scope, Trust::AnyBuild, conditions.iter().map(Constraint::poly));
        let mut needed: Vec<Constraint> = Vec::new();
        for condition in conditions.into_iter().filter(|condition| !known.proves(&fold(condition))) {
            needed.extend((!needed.contains(&condition)).then_some(condition));
        }
        let section = if has_columns {
            self.section(name.var, &first, &last, naming)
        } else {
            self.run(name.var, &first, &last, naming)
        };
        Some((Section { given: needed.clone(), ..section? }, needed))
    }

    /// Whether none of some accesses happens where some conditions fail.
    pub fn hold_at_all(&self, conditions: &[Constraint], accesses: &[&Access]) -> bool {
        let fold = |condition: &Constraint| condition.map(|poly| self.values.symbols.fold(poly, Trust::AnyBuild));
        let mut scopes: Vec<_> = accesses.iter().map(|access| access.scope).collect();
        scopes.dedup();
        scopes.into_iter().all(|scope| {
            let known = self.values.facts(scope, Trust::AnyBuild, conditions.iter().map(Constraint::poly));
            conditions.iter().all(|condition| known.proves(&fold(condition)))
        })
    }

    /// Whether a name's element 0 is in its block. Code that counts from 1 passes `a - 1`.
    pub fn starts_inside(&self, name: &DataName) -> bool {
        let symbols = &self.values.symbols;
        let is_forward = |offset: &Poly| symbols.range(&symbols.fold(offset, Trust::ThisBuild)).0 >= 0;
        let only_adds = |sym| match &symbols[sym].origin {
            Origin::Phi(_, incoming) => {
                incoming.iter().filter_map(|value| symbols.split(value)).all(|(_, offset)| is_forward(&offset))
            }
            _ => false,
        };
        self.program.vars[name.var].bounds.is_some()
            || is_forward(&name.offset)
                && self
                    .sources_of(name.root, |sym, _| only_adds(sym))
                    .iter()
                    .all(|source| symbols.block(source).is_some())
    }

    /// An access as if it stood outside its `If`, if the other branch starts by touching the same element.
    fn in_both_branches(&self, access: &Access, all: &[&Access], at: &NamesInScope) -> Option<Access> {
        let (program, visits) = (self.program, &self.values.visits);
        let test = program.ancestors(access.stmt).nth(1).filter(|&test| {
            matches!(program.stmts[test].kind, StmtKind::If(_)) && visits[test].before.time >= at.state.time
        })?;
        let touches_it = |branch| {
            all.iter().any(|other| {
                other.scope == visits[branch].before.scope && other.root == access.root && other.offset == access.offset
            })
        };
        (access.is_home && program.branches(test).into_iter().all(touches_it))
            .then(|| access.in_scope(visits[test].before.scope))
    }
}
