//! Whether an array is live-out: whether anything reads what a loop leaves in it.
//!
//! The search starts at the procedure that owns the storage, and goes through the statements that may run after the loop, into their
//! callees. Code that reads the array does no harm if it has no upward-exposed read of it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::PrivatizationFacts;
use crate::algebra::Sym;
use crate::analysis::pointers::Location;
use crate::analysis::values::{Access, Trust};
use crate::ir::{Callee, ProcId, StmtId, StmtKind, VarId};

/// The search for a read that could see what a loop leaves in an object.
struct LiveOut<'a> {
    facts: &'a PrivatizationFacts<'a>,
    location: Location,
    root: Sym,
    subject: StmtId,
    /// The procedures whose calls may run the loop.
    callers: FxHashSet<ProcId>,
    visited: FxHashMap<(ProcId, bool), Option<Trust>>,
}

impl PrivatizationFacts<'_> {
    /// Whether code that an `#if` leaves out of this build may use a location.
    pub fn is_used_by_other_builds(&self, location: Location) -> bool {
        let reaches = |&var: &VarId| {
            Location::Object(self.program.vars[var].object) == location
                || self.points_to.targets_of_var(var).contains(location)
        };
        self.program.stmts.values().iter().any(|stmt| match &stmt.kind {
            StmtKind::Inactive { vars, procs, .. } => {
                vars.iter().any(reaches) || procs.iter().any(|&proc| self.effects.procs[proc].reads.contains(location))
            }
            _ => false,
        })
    }

    /// Whether a local variable that has one place for all calls carries nothing from one call to the next.
    pub fn is_dead_between_calls(&self, proc: ProcId, root: Sym) -> bool {
        let program = self.program;
        let (Some(object), Some(body)) = (self.values.symbols.object(root), program.procs[proc].root()) else {
            return false;
        };
        let (storage, location) = (&program.objects[object], Location::Object(object));
        storage.frame.is_none()
            && !storage.lasts
            && storage.block.is_none()
            && program.procs[proc].locals.iter().any(|&var| program.vars[var].object == object)
            && !self.calls.nodes[proc].is_recursive
            && !self.points_to.has_escaped(location)
            && !self.is_used_by_other_builds(location)
            && self.fills_first(location, root, body, body) == Some(Trust::AnyBuild)
    }

    fn may_be_in(&self, access: &Access, location: Location) -> bool {
        self.values.symbols[access.root].targets.contains(location)
    }

    /// Whether the statements from `first` to `last` write all that they read of a location, whose root is `root`.
    fn fills_first(&self, location: Location, root: Sym, first: StmtId, last: StmtId) -> Option<Trust> {
        let (program, values) = (self.program, &self.values);
        let compute = || {
            let unwalked = self.effects_of(values.unwalked_at(first, last).iter().copied());
            let mut others = values.accesses_at(first, last).iter().filter(|access| access.root != root);
            if program.is_jumped_into(first, program.stmts[last].end)
                || unwalked.reads.contains(location)
                || others.any(|access| access.may_read() && self.may_be_in(access, location))
            {
                return None;
            }
            self.prove_no_exposed_reads_between(root, first, last)
                .or_else(|| (first == last).then(|| self.fills_by_stages(first, root))?)
        };
        self.fills.get(program.stmts[first].proc, (root, first, last), compute)
    }

    /// What it takes to prove that nothing reads what the loop `subject` leaves in a location.
    pub fn is_dead_after(&self, location: Location, root: Sym, subject: StmtId) -> Option<Trust> {
        let program = self.program;
        let object = if let Location::Object(object) = location { Some(object) } else { None };
        let owner = object.and_then(|object| program.objects[object].frame).or(self.calls.main)?;
        let is_returned = program.procs[owner].params.iter().any(|&param| Some(program.vars[param].object) == object);
        if self.is_used_by_other_builds(location)
            || is_returned
            || location == Location::Outside
            || self.points_to.has_escaped(location)
        {
            return None;
        }
        let mut callers = FxHashSet::from_iter([program.stmts[subject].proc]);
        for group in &self.calls.groups {
            if group.iter().flat_map(|&proc| &self.calls.nodes[proc].callees).any(|callee| callers.contains(callee)) {
                callers.extend(group);
            }
        }
        let mut search = LiveOut { facts: self, location, root, subject, callers, visited: FxHashMap::default() };
        search.procedure(owner, self.calls.nodes[owner].is_recursive)
    }
}

/// Each method gives what its proof needs, or `None` if a read may see the loop's values.
/// `follows` tells whether the loop may have run before the code does.
impl LiveOut<'_> {
    fn procedure(&mut self, proc: ProcId, follows: bool) -> Option<Trust> {
        let program = self.facts.program;
        if let Some(&known) = self.visited.get(&(proc, follows)) {
            return known;
        }
        self.visited.insert((proc, follows), Some(Trust::AnyBuild));
        let has_way_back = program.statements_of(proc).any(|(id, _)| program.is_backward_jump(id));
        let repeats = (has_way_back || self.facts.calls.nodes[proc].is_recursive) && self.callers.contains(&proc);
        let found = self.statement(program.procs[proc].root()?, follows || repeats);
        self.visited.insert((proc, follows), found);
        found
    }

    fn runs_loop(&self, stmt: StmtId) -> bool {
        let program = self.facts.program;
        program.contains(stmt, self.subject)
            || program
                .subtree(stmt)
                .any(|(id, _)| program.known_callee(id).is_some_and(|callee| self.callers.contains(&callee)))
    }

    fn reads(&self, stmts: impl Iterator<Item = StmtId>) -> bool {
        self.facts.effects_of(stmts).reads.contains(self.location)
    }

    fn statement(&mut self, id: StmtId, follows: bool) -> Option<Trust> {
        let (program, runs_loop) = (self.facts.program, self.runs_loop(id));
        if id == self.subject || !runs_loop && (!follows || !self.reads(program.subtree(id).map(|(inner, _)| inner))) {
            return Some(Trust::AnyBuild);
        }
        let callee = program.stmts[id].as_call().map(|call| &call.callee);
        if matches!(callee, Some(Callee::Library(routine)) if routine.releases() && !routine.allocates()) {
            return Some(Trust::AnyBuild);
        }
        if let Some(trust) = (!runs_loop).then(|| self.facts.fills_first(self.location, self.root, id, id)).flatten() {
            return Some(trust);
        }
        let mut follows = follows || runs_loop && program.stmts[id].as_loop().is_some();
        if let Some(callee) = program.known_callee(id) {
            let values = &self.facts.values;
            let mut own = values.accesses_at(id, id).iter().filter(|access| access.stmt == id && access.may_read());
            if own.any(|access| self.facts.may_be_in(access, self.location)) {
                return None;
            }
            return self.procedure(callee, follows);
        }
        if follows && self.reads(std::iter::once(id)) {
            return None;
        }
        let children: Vec<(StmtId, bool)> = program.children(id).map(|child| (child, self.runs_loop(child))).collect();
        let (is_block, mut trust) = (matches!(program.stmts[id].kind, StmtKind::Block), Trust::AnyBuild);
        for run in children.chunk_by(|a, b| is_block && !a.1 && !b.1) {
            let apart = run.iter().try_fold(trust, |trust, child| Some(trust.max(self.statement(child.0, follows)?)));
            trust = apart.or_else(|| {
                Some(trust.max(self.facts.fills_first(
                    self.location,
                    self.root,
                    run[0].0,
                    run.last().filter(|last| !last.1)?.0,
                )?))
            })?;
            follows |= run[0].1 && !matches!(program.stmts[id].kind, StmtKind::If(_));
        }
        Some(trust)
    }
}
