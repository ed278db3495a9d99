//! The data clauses that a kernel can carry by itself.

use super::Test;
use super::guard::test_for;
use crate::algebra::{Constraint, Poly};
use crate::analysis::Facts;
use crate::analysis::data_names::DataName;
use crate::analysis::naming::Vantage;
use crate::analysis::sections::{Part, Reach, Section};
use crate::analysis::values::{Access, Origin, Trust};
use crate::ir::{Coverage, Point, StmtId, StmtKind};

/// A section, and the tests under which it is right.
pub type Clause = (Section, Vec<Test>);

pub struct Clauses<'a> {
    facts: &'a Facts<'a>,
    stmt: StmtId,
    names: &'a [DataName],
    at: Vantage<'a>,
    /// For each name, its whole block.
    whole: Vec<Option<Section>>,
}

impl<'a> Clauses<'a> {
    pub fn new(facts: &'a Facts<'a>, stmt: StmtId, names: &'a [DataName]) -> Self {
        let at = facts.vantage(Point::Before(stmt));
        let whole = names.iter().map(|name| facts.whole_section(name.var, name.root, &name.offset, &at)).collect();
        Self { facts, stmt, names, at, whole }
    }

    /// For each name, a clause that is right whether or not its block is on the device.
    pub fn choose(&self) -> Vec<Option<Clause>> {
        let mut chosen: Vec<Option<Clause>> = (0..self.names.len()).map(|index| self.clause(index)).collect();
        for second in 0..chosen.len() {
            for first in (0..second).filter(|&first| self.may_interleave(first, second)) {
                let sections = chosen[first].clone().zip(chosen[second].clone()).map(|(a, b)| [a.0, b.0]);
                let can_test = self.at.can_call("loc") && self.at.can_call("sizeof");
                match (sections.filter(|_| can_test), &mut chosen[second]) {
                    (Some(sections), Some((_, tests))) => tests.push(Test::Apart(Box::new(sections))),
                    (_, clause) => *clause = None,
                }
            }
        }
        chosen
    }

    /// A section that is right while a name's block is on the device.
    pub fn resident(&self, index: usize, own: &Option<Section>) -> Option<Section> {
        let (facts, name) = (self.facts, &self.names[index]);
        let has_bounds = self.coverage(index).is_some();
        let (preferred, other) = if has_bounds { (own, &self.whole[index]) } else { (&self.whole[index], own) };
        let declared =
            || facts.declared_section(name, &self.at).filter(|_| self.coverage(index) != Some(Coverage::Claimed));
        preferred.clone().or(other.clone()).or_else(declared).or_else(|| anchor(facts, self.stmt, name, &self.at))
    }

    fn coverage(&self, index: usize) -> Option<Coverage> {
        self.facts.program.vars[self.names[index].var].bounds.as_ref().map(|bounds| bounds.coverage)
    }

    fn clause(&self, index: usize) -> Option<Clause> {
        let (facts, name, whole) = (self.facts, &self.names[index], self.whole[index].clone());
        (!name.is_written || !facts.may_be_read_only(name.root)).then_some(())?;
        let aliases: Vec<usize> =
            (0..self.names.len()).filter(|&other| other != index && !self.are_apart(index, other)).collect();
        if !aliases.is_empty() {
            // Whole blocks are equal or apart. Parts of one block could overlap, which is fatal.
            let can_share = aliases.iter().all(|&other| self.whole[other].is_some());
            return whole.filter(|_| can_share).map(|section| (section, Vec::new()));
        }
        let declared = facts.declared_section(name, &self.at);
        let trusted = declared
            .clone()
            .filter(|section| self.coverage(index) != Some(Coverage::Claimed) || self.stays_in(name, section));
        let bare = whole.clone().filter(|section| section.part == Part::Whole);
        let sure = bare.or(trusted).or(whole).map(|section| (section, Vec::new()));
        let (section, mut tests) = sure
            .or_else(|| touched_part(facts, self.stmt, name, &self.at))
            .or_else(|| declared.filter(|_| self.has_unknown_subscripts(name)).map(|section| (section, Vec::new())))?;
        if self.coverage(index) == Some(Coverage::MayHaveGaps) && !self.has_known_blocks(name) {
            tests.insert(0, self.at.can_call("is_contiguous").then_some(Test::Contiguous(name.var))?);
        }
        Some((section, tests))
    }

    fn has_known_blocks(&self, name: &DataName) -> bool {
        !self.facts.comes_from_outside(name.root)
    }

    /// Whether two names are in different blocks, or are known to be different parts of one.
    fn are_apart(&self, a: usize, b: usize) -> bool {
        let facts = self.facts;
        let ends_before = |first: usize, second: usize| {
            let size = facts.declared_size(self.names[first].var, &self.at);
            let gap = size.map(|size| &self.names[second].offset - &self.names[first].offset - size);
            gap.is_some_and(|gap| facts.values.proves(self.at.state.scope, Trust::AnyBuild, &gap))
        };
        let are_exact =
            [a, b].iter().all(|&index| self.coverage(index).is_some_and(|coverage| coverage != Coverage::Claimed));
        facts.are_distinct(self.names[a].root, self.names[b].root)
            || self.names[a].root == self.names[b].root && are_exact && (ends_before(a, b) || ends_before(b, a))
    }

    /// A caller's promise keeps written elements apart from all others. Sections may still overlap,
    /// if both are only read or one has holes, as two parts of one matrix have.
    fn may_interleave(&self, a: usize, b: usize) -> bool {
        let (facts, names) = (self.facts, [&self.names[a], &self.names[b]]);
        let [first, second] = names.map(|name| &facts.values.symbols[name.root].targets);
        names.iter().any(|name| !self.has_known_blocks(name))
            && facts.points_to.may_overlap(first, second)
            && !(names.iter().any(|name| name.is_written) && names.iter().all(|name| self.is_dense(name)))
    }

    /// Whether each iteration touches the next element of a name, from its start on, and nothing else.
    fn is_dense(&self, name: &DataName) -> bool {
        let Some(run) = self.facts.values.run_of(self.stmt) else { return false };
        let is_next = |access: &Access| {
            let index =
                run.index.as_ref().filter(|index| index.stride.as_const() == Some(1) && access.scope == run.scope)?;
            let counted = (Poly::from(index.sym) - index.bounds()[0]) * access.size.as_ref()?;
            let is_all = self.facts.declared_size(name.var, &self.at).is_none_or(|size| {
                Some(size) == access.size.as_ref().map(|each| (index.bounds()[1] - index.bounds()[0] + 1) * each)
            });
            Some(is_all && &access.offset - &name.offset == counted)
        };
        accesses_through(self.facts, self.stmt, name).all(|access| is_next(access) == Some(true))
    }

    /// Whether the kernel provably touches nothing of a name past the end of a section that starts with it.
    fn stays_in(&self, name: &DataName, section: &Section) -> bool {
        let facts = self.facts;
        let Some(count) = facts.element_size(name.var, &self.at).and_then(|unit| section.bytes.divide_exactly(&unit))
        else {
            return false;
        };
        accesses_through(facts, self.stmt, name).all(|access| {
            let reach = facts.reach(access, name.var, &name.offset, &self.at).filter(|_| access.root == name.root);
            reach.is_some_and(|[_, high]| {
                facts.values.proves(access.scope, Trust::ThisBuild, &(&count - high.element - 1))
            })
        })
    }

    /// Whether only the declaration can say how far the kernel reaches.
    fn has_unknown_subscripts(&self, name: &DataName) -> bool {
        accesses_through(self.facts, self.stmt, name)
            .any(|access| self.facts.reach(access, name.var, &name.offset, &self.at).is_none())
    }
}

/// A kernel's accesses that may go through a name's root.
fn accesses_through<'a>(facts: &'a Facts, stmt: StmtId, name: &'a DataName) -> impl Iterator<Item = &'a Access> {
    facts.values.run_of(stmt).into_iter().flat_map(move |run| {
        let accesses = facts.values.accesses_in(run).iter();
        accesses.filter(move |access| facts.sources_since(access.root, run.start).contains(name.root))
    })
}

/// Whether a name's element 0 is in its block. Code that counts from 1 passes `a - 1`.
fn starts_inside(facts: &Facts, name: &DataName) -> bool {
    let symbols = &facts.values.symbols;
    let is_forward = |offset: &Poly| symbols.range(&symbols.fold(offset, Trust::ThisBuild)).0 >= 0;
    let only_adds = |sym| matches!(&symbols[sym].origin, Origin::Merge(_, incoming) if incoming.iter().filter_map(|value| symbols.split(value)).all(|(_, offset)| is_forward(&offset)));
    facts.program.vars[name.var].bounds.is_some()
        || is_forward(&name.offset)
            && facts.sources_of(name.root, |sym, _| only_adds(sym)).iter().all(|source| symbols.block(source).is_some())
}

/// An empty section at an element in the name's block. It only translates the pointer, once the block is mapped.
fn anchor(facts: &Facts, stmt: StmtId, name: &DataName, at: &Vantage) -> Option<Section> {
    if facts.program.vars[name.var].bounds.is_some() {
        // Here the compiler does not look an empty section up.
        return facts.first_element(name.var, at);
    }
    let touched = || {
        let accesses =
            facts.values.accesses_in(facts.values.run_of(stmt)?).iter().filter(|access| access.root == name.root);
        let lows = accesses.filter_map(|access| facts.reach(access, name.var, &name.offset, at)).map(|[low, _]| low);
        lows.filter(|low| low.conditions.is_some()).map(|low| low.element).next()
    };
    let element = starts_inside(facts, name).then(|| Poly::from(0)).or_else(touched)?;
    facts.section(name.var, &element, &(&element - 1), at)
}

/// An access as if it stood outside its `If`, if the other branch starts by touching the same element.
fn in_both_branches(facts: &Facts, kernel: StmtId, name: &DataName, access: &Access) -> Option<Access> {
    let program = facts.program;
    let test = program
        .ancestors(access.stmt)
        .nth(1)
        .filter(|&test| test > kernel && matches!(program.stmts[test].kind, StmtKind::If(_)))?;
    let touches_it = |branch: StmtId| {
        let scope = facts.values.visits[branch].before.scope;
        accesses_through(facts, kernel, name)
            .any(|other| other.scope == scope && other.root == access.root && other.offset == access.offset)
    };
    (access.is_home && program.branches(test).into_iter().all(touches_it))
        .then(|| Access { scope: facts.values.visits[test].before.scope, ..access.clone() })
}

/// The elements of a name that a kernel touches, and the conditions under which all of them exist.
fn touched_part(facts: &Facts, stmt: StmtId, name: &DataName, at: &Vantage) -> Option<Clause> {
    let (values, has_columns) = (&facts.values, facts.has_whole_columns(name.var, name.root, &name.offset, at));
    let mut reaches: Vec<(&Access, [Reach; 2])> = Vec::new();
    for access in accesses_through(facts, stmt, name) {
        let whatever_the_branch = in_both_branches(facts, stmt, name, access);
        let widest = whatever_the_branch.as_ref().unwrap_or(access);
        let [low, high] = facts.reach(widest, name.var, &name.offset, at).filter(|_| access.root == name.root)?;
        // The rest of the last column may lie past the block's end.
        reaches.push((access, [low, if has_columns { high } else { facts.end_in_bytes(widest, &name.offset, at)? }]));
    }
    // An end that the kernel really touches, and that no access goes past.
    let end = |side: usize, sign: i64, given: &[Constraint]| {
        let covers = |end: &Poly| {
            reaches.iter().all(|(access, reach)| {
                let margin = (end - &reach[side].element) * sign;
                values.proves(access.scope, Trust::AnyBuild, &margin) || !has_columns && facts.holds_at(access, &margin)
            })
        };
        let touched = reaches
            .iter()
            .filter_map(|(_, reach)| Some((reach[side].element.clone(), reach[side].conditions.clone()?)));
        let start = (side == 0 && starts_inside(facts, name)).then(|| (Poly::from(0), Vec::new()));
        let mut ends: Vec<_> = start.into_iter().chain(touched).collect();
        // A pointer's section reads best from 0. Columns before the first that is touched would be much to copy.
        if facts.program.vars[name.var].bounds.is_some() {
            ends.reverse();
            ends.iter_mut().for_each(|(_, conditions)| conditions.retain(|condition| !given.contains(condition)));
        }
        ends.sort_by_key(|(_, conditions)| conditions.len());
        ends.into_iter().find(|(end, _)| covers(end))
    };
    let (last, more) = end(1, 1, &[])?;
    let (first, mut conditions) = end(0, -1, &more)?;
    conditions.extend(more);
    let known = values.facts(at.state.scope, Trust::AnyBuild, conditions.iter().map(Constraint::poly));
    conditions.retain(|condition| !known.proves(&condition.map(|poly| values.symbols.fold(poly, Trust::AnyBuild))));
    let tests = conditions.iter().map(|condition| test_for(condition, at));
    let section =
        if has_columns { facts.section(name.var, &first, &last, at) } else { facts.run(name.var, &first, &last, at) };
    Some((section?, tests.collect::<Option<_>>()?))
}
