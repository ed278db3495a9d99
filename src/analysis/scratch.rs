//! Storage that each iteration fills for its own use, and that nothing reads afterwards. Each can have its own.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Facts;
use super::points_to::Location;
use super::values::{Access, Run, Time, Trust};
use crate::algebra::Sym;
use crate::ir::{ExprKind, ObjectId, ProcId, Shape, StmtId, StmtKind, Type, VarId};

/// No device gives one thread more.
const MAX_SCRATCH_BYTES: i64 = 512 << 10;

pub(super) enum Scratch {
    Private(VarId, Trust),
    /// It is filled in each iteration, but this stands in the way.
    Blocked(String),
    No,
}

/// The search for a read that could see what a loop leaves in an object.
struct Aftermath<'a> {
    facts: &'a Facts<'a>,
    object: ObjectId,
    root: Sym,
    subject: StmtId,
    /// The procedures whose calls may run the loop.
    callers: FxHashSet<ProcId>,
    visited: FxHashMap<(ProcId, bool), Option<Trust>>,
}

impl Facts<'_> {
    pub fn object_bytes(&self, object: ObjectId) -> Option<i64> {
        self.program.constant_value(self.program.objects[object].size.as_ref()?)
    }

    /// The bytes of one private copy of a variable.
    pub fn private_bytes(&self, var: VarId) -> Option<i64> {
        let declared = self.program.vars[var].bounds.as_ref().and_then(|bounds| bounds.size.as_ref());
        declared
            .map_or_else(|| self.object_bytes(self.program.vars[var].object), |size| self.program.constant_value(size))
    }

    pub(super) fn scratch(&self, run: &Run, root: Sym) -> Scratch {
        let (program, values) = (self.program, &self.values);
        let Some(object) = values.symbols.block(root).and_then(|block| block.object) else { return Scratch::No };
        let mut names: Vec<VarId> = Vec::new();
        for (_, stmt) in program.subtree(run.stmt) {
            stmt.for_each_var(&mut |var| {
                names.extend((program.vars[var].object == object && !names.contains(&var)).then_some(var))
            });
        }
        let accesses: Vec<&Access> = values.accesses_in(run).iter().filter(|access| access.root == root).collect();
        let is_large =
            names.first().and_then(|&var| self.private_bytes(var)).is_some_and(|bytes| bytes > MAX_SCRATCH_BYTES);
        let Some(trust) = (!is_large).then(|| self.covers_reads(&accesses, run.start)).flatten() else {
            return Scratch::No;
        };
        if !accesses.iter().any(|access| access.may_read()) {
            return Scratch::No;
        }
        let blocked = |cause: &str| Scratch::Blocked(cause.into());
        if let Some(cause) = self.other_way_to(object, run.stmt) {
            return Scratch::Blocked(cause);
        }
        let [var] = names[..] else { return blocked("the loop has two names for its storage") };
        let variable = &program.vars[var];
        if variable.shape == Shape::Unsized || self.private_bytes(var).is_none() {
            return blocked("its size is not a constant");
        }
        if variable.refuses_private
            || !variable.is_nameable()
            || variable.name.is_empty()
            || variable.ty == Type::Pointer
        {
            return blocked("no directive can name it");
        }
        match self.is_dead_after(object, root, run.stmt) {
            Some(later) => Scratch::Private(var, trust.max(later)),
            None => blocked("what the loop leaves in it may be read"),
        }
    }

    /// How a loop reaches an object other than by its name, which a private copy would not follow.
    fn other_way_to(&self, object: ObjectId, subject: StmtId) -> Option<String> {
        let (program, location) = (self.program, Location::Object(object));
        let (mut pending, mut seen, mut cause) = (vec![subject], FxHashSet::default(), None);
        while let Some(root) = pending.pop() {
            for (id, stmt) in program.subtree(root) {
                stmt.for_each_var(&mut |var| {
                    if root != subject && program.vars[var].object == object {
                        cause = Some(format!("`{}` uses it directly", program.procs[stmt.proc].name));
                    }
                });
                stmt.walk_exprs(&mut |expr| {
                    let is_fresh =
                        |var: VarId| program.is_register(var) && (root != subject || self.is_declared_in(var, subject));
                    let is_old_pointer =
                        matches!(expr.kind, ExprKind::Load(_)) && !expr.as_scalar().is_some_and(is_fresh);
                    if expr.ty == Type::Pointer && is_old_pointer && self.points_to.targets(expr).contains(location) {
                        cause.get_or_insert_with(|| "a pointer from outside the loop may reach it".into());
                    }
                });
                pending.extend(
                    program
                        .known_callee(id)
                        .filter(|&callee| seen.insert(callee))
                        .and_then(|callee| program.procs[callee].root()),
                );
            }
        }
        cause
    }

    fn is_dead_after(&self, object: ObjectId, root: Sym, subject: StmtId) -> Option<Trust> {
        let (program, location) = (self.program, Location::Object(object));
        let is_used_by_other_builds = program.stmts.values().iter().any(|stmt| match &stmt.kind {
            StmtKind::Inactive { vars, procs, .. } => {
                vars.iter().any(|&var| {
                    program.vars[var].object == object || self.points_to.targets_of_var(var).contains(location)
                }) || procs.iter().any(|&proc| self.effects.procs[proc].reads.contains(location))
            }
            _ => false,
        });
        let owner = program.objects[object].frame.or(self.calls.main)?;
        let is_returned = program.procs[owner].params.iter().any(|&param| program.vars[param].object == object);
        (!is_used_by_other_builds && !is_returned && !self.points_to.has_escaped(location)).then_some(())?;
        let mut callers = FxHashSet::from_iter([program.stmts[subject].proc]);
        for group in &self.calls.groups {
            if group.iter().flat_map(|&proc| &self.calls.nodes[proc].callees).any(|callee| callers.contains(callee)) {
                callers.extend(group);
            }
        }
        let mut aftermath = Aftermath { facts: self, object, root, subject, callers, visited: FxHashMap::default() };
        aftermath.procedure(owner, self.calls.nodes[owner].is_recursive)
    }
}

/// Each method gives what its proof needs, or `None` if a read may see the loop's values.
/// `follows` tells whether the loop may have run before the code does.
impl Aftermath<'_> {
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
        let facts = self.facts;
        facts.effects.of(facts.program, &facts.points_to, stmts).reads.contains(Location::Object(self.object))
    }

    fn statement(&mut self, id: StmtId, follows: bool) -> Option<Trust> {
        let (program, runs_loop) = (self.facts.program, self.runs_loop(id));
        if id == self.subject || !runs_loop && (!follows || !self.reads(program.subtree(id).map(|(inner, _)| inner))) {
            return Some(Trust::AnyBuild);
        }
        if let Some(trust) = (!runs_loop).then(|| self.fills_first(id, id)).flatten() {
            return Some(trust);
        }
        let mut follows = follows || runs_loop && program.stmts[id].as_loop().is_some();
        if let Some(callee) = program.known_callee(id) {
            let values = &self.facts.values;
            let own = values.accesses_at(id, id).iter().filter(|access| access.stmt == id && access.may_read());
            own.into_iter().all(|access| !self.may_be_it(access)).then_some(())?;
            return self.procedure(callee, follows);
        }
        (!follows || !self.reads(std::iter::once(id))).then_some(())?;
        let children: Vec<(StmtId, bool)> = program.children(id).map(|child| (child, self.runs_loop(child))).collect();
        let (is_block, mut trust) = (matches!(program.stmts[id].kind, StmtKind::Block), Trust::AnyBuild);
        for run in children.chunk_by(|a, b| is_block && !a.1 && !b.1) {
            let apart = run.iter().try_fold(trust, |trust, child| Some(trust.max(self.statement(child.0, follows)?)));
            trust =
                apart.or_else(|| Some(trust.max(self.fills_first(run[0].0, run.last().filter(|last| !last.1)?.0)?)))?;
            follows |= run[0].1;
        }
        Some(trust)
    }

    fn may_be_it(&self, access: &Access) -> bool {
        self.facts.values.symbols[access.root].targets.contains(Location::Object(self.object))
    }

    /// Whether the statements from `first` to `last` write all that they read.
    fn fills_first(&self, first: StmtId, last: StmtId) -> Option<Trust> {
        let (facts, values) = (self.facts, &self.facts.values);
        let compute = || {
            let is_entered = facts.program.is_jumped_into(first, facts.program.stmts[last].end);
            (!is_entered && !self.reads(values.unwalked_at(first, last).iter().copied())).then_some(())?;
            let mut accesses: Vec<&Access> =
                values.accesses_at(first, last).iter().filter(|access| self.may_be_it(access)).collect();
            accesses.iter().all(|access| access.root == self.root || !access.may_read()).then_some(())?;
            accesses.retain(|access| access.root == self.root);
            let since: Time = values.visits[first].before.time;
            facts.covers_reads(&accesses, since)
        };
        facts.fills.get(facts.program.stmts[first].proc, (self.root, first, last), compute)
    }
}
