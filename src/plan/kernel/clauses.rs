//! The data clauses that a kernel can carry by itself.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use crate::algebra::Poly;
use crate::analysis::sections::{DataName, Fit, NamesInScope, Part, Section};
use crate::analysis::values::{Access, Trust};
use crate::analysis::{Condition, Facts, Proof, Reason};
use crate::ir::{Coverage, Point, StmtId, VarId};
use crate::plan::comparison::test_for;
use crate::plan::model::Test;

/// Each pair of names that may alias is one more test in a directive.
const MAX_TESTED_PAIRS: usize = 12;

/// A section, and the tests under which it is right.
pub type Clause = (Section, Vec<Test>);

type Hulls = FxHashMap<(usize, Point, Fit), Option<Clause>>;

pub struct Clauses<'a> {
    facts: &'a Facts<'a>,
    pub stmt: StmtId,
    pub names: &'a [DataName],
    at: NamesInScope<'a>,
    /// For each name, its whole block.
    whole: Vec<Option<Section>>,
    hulls: RefCell<Hulls>,
}

impl<'a> Clauses<'a> {
    pub fn new(facts: &'a Facts<'a>, stmt: StmtId, names: &'a [DataName]) -> Self {
        let at = facts.names_at(Point::Before(stmt));
        let whole = names.iter().map(|name| facts.whole_section(name.var, name.root, &name.offset, &at)).collect();
        Self { facts, stmt, names, at, whole, hulls: RefCell::default() }
    }

    fn accesses(&self, name: &'a DataName) -> impl Iterator<Item = &'a Access> + use<'a> {
        self.facts.accesses_through(self.stmt, name, self.names)
    }

    /// For each name, a clause that is right whether or not its block is on the device, in the names at `point`.
    pub fn choose(&self, point: Point) -> Vec<Option<Clause>> {
        let count = self.names.len();
        let pairs = || (0..count).flat_map(|second| (0..second).map(move |first| (first, second)));
        let aliases: Vec<(usize, usize)> = pairs().filter(|&(a, b)| !self.are_apart(a, b)).collect();
        // Whole blocks are equal or apart. Parts of one block could overlap, which is fatal.
        let are_whole = aliases.iter().all(|&(a, b)| self.whole[a].is_some() && self.whole[b].is_some());
        let is_hopeless = aliases.len() > MAX_TESTED_PAIRS
            || aliases.iter().any(|&(a, b)| self.facts.are_meant_to_overlap(&self.names[a], &self.names[b]));
        let clause = |index: usize| {
            let name = &self.names[index];
            (!name.is_written || !self.facts.may_be_read_only(name.root)).then_some(())?;
            match aliases.iter().any(|&(a, b)| a == index || b == index) {
                true if are_whole => self.whole_at(index, point),
                true if is_hopeless || self.coverage(index) == Some(Coverage::MayHaveGaps) => None,
                true => self.hull(index, point, Fit::Existing),
                false => self.clause(index, point),
            }
        };
        let mut chosen: Vec<Option<Clause>> = (0..count).map(clause).collect();
        for (first, second) in
            pairs().filter(|pair| self.may_interleave(pair.0, pair.1) || !are_whole && aliases.contains(pair))
        {
            let sections = chosen[first].clone().zip(chosen[second].clone()).map(|(a, b)| [a.0, b.0]);
            match (sections.and_then(|sections| self.apart(sections)), &mut chosen[second]) {
                (Some(test), Some((_, tests))) => tests.push(test),
                (_, clause) => *clause = None,
            }
        }
        chosen
    }

    fn apart(&self, sections: [Section; 2]) -> Option<Test> {
        (self.at.can_call("loc") && self.at.can_call("sizeof")).then(|| Test::Apart(Box::new(sections)))
    }

    /// The tests that a proof rests on.
    pub fn overlap_tests(&self, proof: &Proof, point: Point) -> Result<Vec<Test>, Reason> {
        let section = |var: VarId| {
            let index = self
                .names
                .iter()
                .position(|name| name.var == var)
                .filter(|&index| self.coverage(index) != Some(Coverage::MayHaveGaps))?;
            Some(self.hull(index, point, Fit::Bounding).or_else(|| self.whole_at(index, point))?.0)
        };
        let test = |condition: &Condition| match condition {
            Condition::Apart([a, b]) => self.apart([section(*a)?, section(*b)?]),
            Condition::Holds(constraint) => test_for(constraint, &self.facts.names_at(point)),
        };
        proof.tests.iter().map(|own| test(&own.condition).ok_or_else(|| own.reason.clone())).collect()
    }

    pub fn whole_at(&self, index: usize, point: Point) -> Option<Clause> {
        let name = &self.names[index];
        Some((self.facts.whole_section(name.var, name.root, &name.offset, &self.facts.names_at(point))?, Vec::new()))
    }

    /// A section whose tests fail only if the loop touches nothing of the name.
    pub fn exactly_touched(&self, index: usize, point: Point) -> Option<Clause> {
        self.hull(index, point, Fit::Exact)
    }

    /// Whether the loop touches nothing of a name when the tests of its own clauses fail.
    pub fn is_untouched_unless_tested(&self, index: usize, chosen: &[Option<Clause>]) -> bool {
        let accesses: Vec<&Access> = self.accesses(&self.names[index]).collect();
        let is_implied = |(section, tests): &Clause| {
            tests.len() == section.given.len() && self.facts.hold_at_all(&section.given, &accesses)
        };
        !accesses.is_empty()
            && self.facts.values.unwalked_at(self.stmt, self.stmt).is_empty()
            && chosen.iter().all(|clause| clause.as_ref().is_some_and(is_implied))
    }

    fn hull(&self, index: usize, point: Point, fit: Fit) -> Option<Clause> {
        self.hulls.borrow_mut().entry((index, point, fit)).or_insert_with(|| self.find_hull(index, point, fit)).clone()
    }

    /// A declared grid is much shorter than a hull that ends inside a column.
    fn find_hull(&self, index: usize, point: Point, fit: Fit) -> Option<Clause> {
        let (facts, name, naming) = (self.facts, &self.names[index], self.facts.names_at(point));
        let accesses: Vec<&Access> = self.accesses(name).collect();
        let declared = || Some((facts.declared_grid(name, &accesses, &self.at)?, Vec::new()));
        let touched = || {
            let (section, conditions) = facts.hull(&accesses, name, [&self.at, &naming], fit)?;
            Some((section, conditions.iter().map(|condition| test_for(condition, &naming)).collect::<Option<_>>()?))
        };
        match facts.has_whole_columns(name.var, name.root, &name.offset, &self.at) {
            true => touched().or_else(declared),
            false => declared().or_else(touched),
        }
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

    /// The clause of a name that no other may alias.
    fn clause(&self, index: usize, point: Point) -> Option<Clause> {
        let (facts, name, whole) =
            (self.facts, &self.names[index], self.whole_at(index, point).map(|(section, _)| section));
        let declared = facts.declared_section(name, &self.at);
        let trusted = declared
            .clone()
            .filter(|section| self.coverage(index) != Some(Coverage::Claimed) || self.stays_in(name, section));
        let bare = whole.clone().filter(|section| section.part == Part::Whole);
        let sure = bare.or(trusted).or(whole).map(|section| (section, Vec::new()));
        let declared = declared.filter(|section| sure.is_none() && !facts.may_be_declared_short(name, section));
        // Each launch copies such a buffer, and it is often far larger than its message.
        let is_held = facts.messages.holder_of(facts, &facts.values.symbols[name.root].targets).is_some();
        let is_flat = facts.program.vars[name.var].bounds.as_ref().is_none_or(|bounds| bounds.lower.len() == 1);
        let is_less = |part: &Clause| sure.as_ref().is_none_or(|all| all.0.bytes != part.0.bytes);
        let part = (is_held && is_flat).then(|| self.hull(index, point, Fit::Existing)).flatten().filter(is_less);
        // The estimate knows the buffer's size better than the offsets within it.
        let priced = |(part, tests): Clause| {
            (Section { bytes: sure.as_ref().map_or(part.bytes, |all| all.0.bytes.clone()), ..part }, tests)
        };
        let (section, mut tests) =
            part.map(priced).or(sure).or_else(|| self.hull(index, point, Fit::Existing)).or_else(|| {
                declared.filter(|_| self.has_unknown_subscripts(name)).map(|section| (section, Vec::new()))
            })?;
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
            || self.are_asserted_apart(a, b)
            || self.names[a].root == self.names[b].root && are_exact && (ends_before(a, b) || ends_before(b, a))
    }

    fn are_asserted_apart(&self, a: usize, b: usize) -> bool {
        self.facts.program.asserted_apart(self.stmt, [self.names[a].var, self.names[b].var]).is_some()
    }

    /// A caller's promise keeps written elements apart from all others. Sections may still overlap,
    /// if both are only read or one has holes, as two parts of one matrix have.
    fn may_interleave(&self, a: usize, b: usize) -> bool {
        let (facts, names) = (self.facts, [&self.names[a], &self.names[b]]);
        let [first, second] = names.map(|name| &facts.values.symbols[name.root].targets);
        names.iter().any(|name| !self.has_known_blocks(name))
            && facts.points_to.may_overlap(first, second)
            && !self.are_asserted_apart(a, b)
            && !(names.iter().any(|name| name.is_written) && names.iter().all(|name| self.is_dense(name)))
    }

    /// Whether each iteration touches the next element of a name, from its start on, and nothing else.
    fn is_dense(&self, name: &'a DataName) -> bool {
        let Some(run) = self.facts.values.run_of(self.stmt) else { return false };
        let is_next = |access: &Access| {
            let index =
                run.index.as_ref().filter(|index| index.stride.as_const() == Some(1) && access.scope == run.scope)?;
            let counted = (Poly::from(index.sym) - index.bounds()[0]) * access.size.as_ref()?;
            let is_all = self
                .facts
                .declared_size(name.var, &self.at)
                .is_none_or(|size| Some(size) == access.size.as_ref().map(|each| (index.width() + 1) * each));
            Some(is_all && &access.offset - &name.offset == counted)
        };
        self.accesses(name).all(|access| is_next(access) == Some(true))
    }

    /// Whether the kernel provably touches nothing of a name past the end of a section that starts with it.
    fn stays_in(&self, name: &'a DataName, section: &Section) -> bool {
        let facts = self.facts;
        let Some(count) = facts.element_size(name.var, &self.at).and_then(|unit| section.bytes.divide_exactly(&unit))
        else {
            return false;
        };
        self.accesses(name).all(|access| {
            let reach = facts.reach(access, name.var, &name.offset, &self.at).filter(|_| access.root == name.root);
            reach.is_some_and(|[_, high]| {
                facts.values.proves(access.scope, Trust::ThisBuild, &(&count - high.element - 1))
            })
        })
    }

    /// Whether only the declaration can say how far the kernel reaches.
    fn has_unknown_subscripts(&self, name: &'a DataName) -> bool {
        self.accesses(name).any(|access| self.facts.reach(access, name.var, &name.offset, &self.at).is_none())
    }
}

/// An empty section at an element in the name's block. It only translates the pointer, once the block is mapped.
fn anchor(facts: &Facts, stmt: StmtId, name: &DataName, at: &NamesInScope) -> Option<Section> {
    if facts.program.vars[name.var].bounds.is_some() {
        // Here the compiler does not look an empty section up.
        return facts.first_element(name.var, at);
    }
    let touched = || {
        let all = facts.values.accesses_in(facts.values.run_of(stmt)?);
        let accesses: Vec<_> = all.iter().filter(|access| access.root == name.root).collect();
        let mut lows =
            accesses.iter().filter_map(|access| facts.reach(access, name.var, &name.offset, at)).map(|[low, _]| low);
        // The element must exist whenever the kernel uses the pointer at all.
        let low =
            lows.find(|low| low.conditions.as_ref().is_some_and(|conditions| facts.hold_at_all(conditions, &accesses)));
        Some(low?.element)
    };
    let element = facts.starts_inside(name).then(|| Poly::from(0)).or_else(touched)?;
    facts.section(name.var, &element, &(&element - 1), at)
}

/// All names' sections with all their tests.
pub fn joined(clauses: Vec<Option<Clause>>) -> Option<(Vec<Section>, Vec<Test>)> {
    let (sections, tests): (Vec<Section>, Vec<Vec<Test>>) = clauses.into_iter().collect::<Option<_>>()?;
    Some((sections, tests.concat()))
}
