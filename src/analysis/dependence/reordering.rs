//! Statements whose parts a transformation wants to run in another order, and which of those parts must keep theirs.

use rustc_hash::{FxHashMap, FxHashSet};

use super::DependenceFacts;
use crate::algebra::{Answer, Constraint, Constraints, Poly, Sym, can_fall_within};
use crate::analysis::privatization::Scratch;
use crate::analysis::values::{Access, Run, ScopeId, Time, Trust};
use crate::ir::{BinaryOp, ExprKind, StmtId, VarId};

/// The most questions that one reordering may put to the solver.
const MAX_TESTS: usize = 4_000;
/// Added to a symbol's number to name its value at the second of two accesses.
const SECOND: u32 = 1 << 31;

/// Neighbouring statements that do nothing but read and write storage, all of which the analysis has followed.
pub struct Reordering<'a> {
    facts: &'a DependenceFacts<'a>,
    first: StmtId,
    last: StmtId,
    end: StmtId,
    /// The symbols born since then can differ between two accesses.
    since: Time,
    /// The roots through which no value passes from one part to another.
    private: Vec<Sym>,
    tests: usize,
    /// The names that a test around the statements has found apart.
    pub apart: Vec<[VarId; 2]>,
    /// What the answers have needed of changeable constants.
    pub assumed: Vec<Constraint>,
}

/// Whether some differences of subscripts can all be zero, by the scopes of the two accesses.
type Answers = FxHashMap<(ScopeId, ScopeId, Vec<Poly>), bool>;

impl<'a> Reordering<'a> {
    /// From the loop `first` to its sibling `last`.
    pub fn new(facts: &'a DependenceFacts<'a>, first: StmtId, last: StmtId) -> Option<Self> {
        let (program, values) = (facts.program, &facts.values);
        let end = program.stmts[last].end;
        let (ids, since) = ((first.0..end.0).map(StmtId), values.run_of(first)?.start);
        let all = values.accesses_at(first, last);
        let is_plain = |id: StmtId| {
            let stmt = &program.stmts[id];
            let mut is_volatile = stmt.target().is_some_and(|place| place.volatile);
            stmt.walk_exprs(&mut |expr| is_volatile |= matches!(&expr.kind, ExprKind::Load(place) if place.volatile));
            !is_volatile && !stmt.is_inactive()
        };
        let is_followed = facts.effects_of(ids.clone()).side_effect.is_none()
            && values.unwalked_at(first, last).is_empty()
            && ids.clone().chain(all.iter().map(|access| access.stmt)).all(is_plain)
            && program.jumps_out(first, end).next().is_none()
            && !program.is_jumped_into(first, end);
        let reordering = Self {
            facts,
            first,
            last,
            end,
            since,
            private: Vec::new(),
            tests: 0,
            apart: Vec::new(),
            assumed: Vec::new(),
        };
        // Loops set their counters without an access.
        let counters = ids.filter_map(|id| Some(program.vars[program.stmts[id].counter()?.var].object));
        let mut in_memory = counters.filter_map(|object| values.addresses.get(&object));
        let is_reached = |&address: &Sym| {
            all.iter()
                .any(|access| !reordering.is_own_scalar(access) && !facts.never_meet([access.root, address], since))
        };
        (is_followed && !in_memory.any(is_reached)).then_some(reordering)
    }

    /// A value as it is at the second of two accesses.
    pub fn second(&self, poly: &Poly) -> Poly {
        poly.substitute(|sym| self.varies(sym).then(|| Sym(sym.0 + SECOND).into()))
    }

    fn varies(&self, sym: Sym) -> bool {
        sym.0 >= SECOND || self.facts.values.symbols[sym].born >= self.since
    }

    /// A scalar that these statements name. Whoever moves them must see to those.
    fn is_own_scalar(&self, access: &Access) -> bool {
        access.is_scalar && (self.first..self.end).contains(&access.stmt)
    }

    /// Leaves out of all later questions the arrays that each iteration of a loop fills for itself.
    pub fn set_aside_scratch(&mut self, run: &Run) {
        let values = &self.facts.values;
        for root in self.facts.written_roots(run) {
            let count = |accesses: &[Access]| accesses.iter().filter(|access| access.root == root).count();
            let all = values.accesses_at(self.first, self.last);
            let is_alone =
                all.iter().all(|other| other.root == root || self.facts.never_meet([other.root, root], self.since));
            if let Scratch::Private(_, trust) = self.facts.scratch(run, root)
                && is_alone
                && count(all) == count(values.accesses_in(run))
            {
                self.private.push(root);
                self.note(trust, all.iter().filter(|access| access.root == root));
            }
        }
    }

    /// Records what a proof about some accesses took on trust.
    pub fn note<'b>(&mut self, trust: Trust, accesses: impl Iterator<Item = &'b Access>) {
        if trust == Trust::ThisBuild {
            self.assumed.extend(self.facts.pins_behind(&accesses.map(|access| access.root).collect()));
        }
    }

    /// The different accesses of some of the statements, callees included.
    pub fn accesses(&self, stmts: &[StmtId]) -> Vec<&'a Access> {
        let (values, mut seen) = (&self.facts.values, FxHashSet::default());
        let is_shared =
            |root: Sym| !(self.varies(root) && values.symbols.block(root).is_some() || self.private.contains(&root));
        let all = stmts.iter().flat_map(|&stmt| values.accesses_at(stmt, stmt));
        all.filter(|access| is_shared(access.root))
            .filter(|a| seen.insert((a.root, &a.offset, &a.size, a.scope, a.is_write, self.is_own_scalar(a))))
            .collect()
    }

    /// Whether nothing in these statements changes what one of them reads, that statement's children aside.
    pub fn keeps_inputs_of(&mut self, stmt: StmtId) -> bool {
        let (program, values) = (self.facts.program, &self.facts.values);
        let own: Vec<&Access> =
            values.accesses_at(stmt, stmt).iter().filter(|access| access.stmt == stmt && !access.is_write).collect();
        let tops =
            std::iter::successors(Some(self.first), |&id| Some(program.stmts[id].end).filter(|&id| id < self.end));
        !self.can_meet(&own, &self.accesses(&tops.collect::<Vec<_>>()), &[Vec::new()])
    }

    /// Whether one of `these` and one of `those` can touch the same storage, one of them writing, in one of `cases`.
    pub fn can_meet(&mut self, these: &[&Access], those: &[&Access], cases: &[Vec<Constraint>]) -> bool {
        let (mut answers, mut apart) = (Answers::default(), FxHashMap::default());
        for &a in these {
            for &b in those.iter().filter(|b| a.is_write || b.is_write) {
                let roots = [a.root, b.root];
                if *apart.entry(roots).or_insert_with(|| self.facts.never_meet(roots, self.since))
                    || a.name.zip(b.name).is_some_and(|(a, b)| self.apart.contains(&[a.min(b), a.max(b)]))
                    || a.root == b.root && self.is_own_scalar(a) && self.is_own_scalar(b)
                {
                    continue;
                }
                let are_aligned =
                    !roots.iter().any(|&root| self.varies(root)) && self.facts.are_distinct_or_equal(a.root, b.root);
                if !are_aligned || self.can_overlap([a, b], cases, &mut answers) {
                    return true;
                }
            }
        }
        false
    }

    fn can_overlap(&mut self, [a, b]: [&Access; 2], cases: &[Vec<Constraint>], answers: &mut Answers) -> bool {
        if self.facts.differ_in_a_number(a, b) {
            return false;
        }
        if let Some(pairs) = self.facts.paired_subscripts([a, b], &|sym| self.varies(sym)) {
            let mut differences: Vec<Poly> = pairs.iter().map(|[own, other]| own - self.second(other)).collect();
            differences.retain(|difference| !difference.is_zero());
            if differences.iter().any(|difference| difference.as_const().is_some()) {
                return false;
            }
            let can_be_equal = *answers.entry((a.scope, b.scope, differences)).or_insert_with_key(|key| {
                self.tests += 1;
                let known = |side: usize, scope| {
                    self.facts.values.facts(scope, Trust::AnyBuild, pairs.iter().map(|pair| &pair[side]))
                };
                let mut both = self.joined(known(0, a.scope), &known(1, b.scope));
                key.2.iter().for_each(|difference| both.add(Constraint::Zero(self.fold(difference, Trust::AnyBuild))));
                self.in_any(&both, cases, &|poly| self.fold(poly, Trust::AnyBuild), &Constraints::has_solution)
            });
            if !can_be_equal {
                return false;
            }
        }
        let (facts, assumed) = (self.facts, self.assumed.clone());
        if !self.can_share_bytes([a, b], cases, Trust::AnyBuild, &assumed) {
            return false;
        }
        if self.can_share_bytes([a, b], cases, Trust::ThisBuild, &[]) {
            return true;
        }
        let (constants, tests) = (facts.constants_behind([a, b].into_iter()), self.tests);
        let proves =
            |more: &[Constraint]| !self.can_share_bytes([a, b], cases, Trust::AnyBuild, &[&assumed, more].concat());
        let more = facts.weakest(&constants, proves).unwrap_or_else(|| facts.pins(&constants));
        self.assumed.extend(more.into_iter().filter(|constraint| !assumed.contains(constraint)));
        self.tests = tests;
        false
    }

    fn can_share_bytes(
        &mut self,
        [a, b]: [&Access; 2],
        cases: &[Vec<Constraint>],
        trust: Trust,
        assumed: &[Constraint],
    ) -> bool {
        self.tests += 1;
        let fold = |poly: &Poly| self.facts.under(assumed, &self.fold(poly, trust));
        let size = |access: &Access| fold(access.size.as_ref()?).as_const().filter(|&size| size > 0);
        let Some((own_size, other_size)) = size(a).zip(size(b)) else { return true };
        let mut both = self.joined(self.facts.known_at_access(a, trust), &self.facts.known_at_access(b, trust));
        if !assumed.is_empty() {
            both = both.iter().chain(assumed).fold(Constraints::default(), |all, known| all.with(known.map(fold)));
        }
        let difference = fold(&(&a.offset - self.second(&b.offset)));
        let overlaps = |known: &Constraints| {
            can_fall_within(known, &difference, (1 - own_size, other_size - 1), &|sym| self.varies(sym))
        };
        self.in_any(&both, cases, &fold, &overlaps)
    }

    fn joined(&self, mut first: Constraints, second: &Constraints) -> Constraints {
        second.iter().for_each(|constraint| first.add(constraint.map(|poly| self.second(poly))));
        first
    }

    fn in_any(
        &self,
        known: &Constraints,
        cases: &[Vec<Constraint>],
        fold: &dyn Fn(&Poly) -> Poly,
        holds: &dyn Fn(&Constraints) -> Answer,
    ) -> bool {
        let with = |case: &Vec<Constraint>| case.iter().fold(known.clone(), |all, more| all.with(more.map(fold)));
        self.tests > MAX_TESTS || cases.iter().any(|case| holds(&with(case)) != Answer::No)
    }

    fn fold(&self, poly: &Poly, trust: Trust) -> Poly {
        let symbols = &self.facts.values.symbols;
        poly.substitute(|sym| {
            let known = Sym(sym.0 & !SECOND);
            symbols.fold(&known.into(), trust).as_const().map(Poly::from)
        })
    }
}

impl DependenceFacts<'_> {
    /// Whether a statement's own expressions can be worked out anywhere without a fault.
    pub fn is_harmless(&self, stmt: StmtId) -> bool {
        let (program, mut is_harmless) = (self.program, true);
        program.stmts[stmt].walk_exprs(&mut |expr| {
            is_harmless &= match &expr.kind {
                ExprKind::Load(place) => {
                    place.base_var().is_some_and(|var| !program.vars[var].may_be_absent)
                        && !place.volatile
                        && place.subscripts.iter().all(|subscript| program.constant_value(&subscript.index).is_some())
                }
                ExprKind::Binary(BinaryOp::Divide | BinaryOp::Remainder, sides) => {
                    program.constant_value(&sides[1]) > Some(0)
                }
                ExprKind::Unknown(_) => false,
                _ => true,
            }
        });
        is_harmless
    }
}
