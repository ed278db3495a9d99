//! Storage that each iteration fills for its own use, and that nothing reads afterwards. Each can have its own.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Facts;
use super::points_to::Location;
use super::set::Set;
use super::values::{Access, Run, Time, Trust};
use crate::algebra::Sym;
use crate::ir::{Callee, ExprKind, ObjectId, ProcId, Shape, StmtId, StmtKind, Type, VarId};

/// No device gives one thread more.
const MAX_SCRATCH_BYTES: i64 = 512 << 10;
const MAX_SCALARS_BYTES: i64 = 32;

pub(super) enum Scratch {
    Private(VarId, Trust),
    /// It is filled in each iteration, but this stands in the way.
    Blocked(String),
    No,
}

/// The search for a read that could see what a loop leaves in an object.
struct Aftermath<'a> {
    facts: &'a Facts<'a>,
    location: Location,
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
        let is_large =
            names.first().and_then(|&var| self.private_bytes(var)).is_some_and(|bytes| bytes > MAX_SCRATCH_BYTES);
        let Some(trust) = (!is_large).then(|| self.is_filled_first(run, root)).flatten() else {
            return Scratch::No;
        };
        let blocked = |cause: &str| Scratch::Blocked(cause.into());
        if let Some(cause) = self.other_way_to(Location::Object(object), run.stmt, None) {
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
        match self.is_dead_after(Location::Object(object), root, run.stmt) {
            Some(later) => Scratch::Private(var, trust.max(later)),
            None => blocked("what the loop leaves in it may be read"),
        }
    }

    pub fn can_be_private(&self, run: &Run, root: Sym) -> bool {
        matches!(self.scratch(run, root), Scratch::Private(..))
    }

    /// Whether a variable is a small structure that is only used by name, which the compiler treats as a few scalars.
    pub fn is_like_scalars(&self, var: VarId) -> bool {
        let (variable, object) = (&self.program.vars[var], self.program.object_of(var));
        variable.ty == Type::Aggregate
            && variable.element_size.is_none()
            && variable.bounds.is_none()
            && object.frame.is_some()
            && !object.address_taken
            && self.private_bytes(var).is_some_and(|bytes| bytes <= MAX_SCALARS_BYTES)
    }

    /// The roots from outside a loop of the arrays that it writes.
    pub fn written_roots(&self, run: &Run) -> Vec<Sym> {
        let written = self.values.accesses_in(run).iter().filter(|access| access.is_write && !access.is_scalar);
        let roots: Set<Sym> =
            written.map(|access| access.root).filter(|&root| !self.values.varies_in(root, run)).collect();
        roots.into_iter().collect()
    }

    /// What it takes to prove that each iteration of a loop writes all that it reads through a root.
    pub fn is_filled_first(&self, run: &Run, root: Sym) -> Option<Trust> {
        let accesses: Vec<&Access> = self.values.accesses_in(run).iter().filter(|access| access.root == root).collect();
        accesses.iter().any(|access| access.may_read()).then_some(())?;
        self.covers_reads(&accesses, run.start).or_else(|| self.fills_by_stages(run.stmt, root))
    }

    /// Whether some statements of a parallel loop, which follow each other, write all that they read of its scratch.
    pub fn fills_in_any_build(&self, root: Sym, first: StmtId, last: StmtId) -> bool {
        let accesses: Vec<&Access> =
            self.values.accesses_at(first, last).iter().filter(|access| access.root == root).collect();
        !self.program.is_jumped_into(first, self.program.stmts[last].end)
            && self.covers_reads(&accesses, self.values.visits[first].before.time) == Some(Trust::AnyBuild)
    }

    /// The one name through which a loop reaches a root, if other storage could take its place in each iteration.
    /// Unlike a private copy, that may be of any size, and stand for what a pointer points to.
    pub fn replaceable(&self, run: &Run, root: Sym) -> Option<(VarId, Trust)> {
        let (program, targets) = (self.program, &self.values.symbols[root].targets);
        let mut names = Set::default();
        for (_, stmt) in program.subtree(run.stmt) {
            stmt.for_each_var(&mut |var| {
                let is_pointer = program.vars[var].ty == Type::Pointer && !self.is_declared_in(var, run.stmt);
                if targets.contains(Location::Object(program.vars[var].object))
                    || is_pointer && self.points_to.targets_of_var(var).intersects(targets)
                {
                    names.insert(var);
                }
            });
        }
        let &[var] = names.as_slice() else { return None };
        let start = self.pointer_value(var, &self.values.visits[run.stmt].before)?;
        let mut others = self.values.accesses_in(run).iter().filter(|access| access.root != root);
        let is_only_way = self.values.symbols.split(&start)?.0 == root
            && run.unwalked_call.is_none()
            && !self.scalars_set_in(&[run.stmt]).contains(&var)
            && others.all(|other| self.never_meet([root, other.root], run.start))
            && targets.iter().all(|location| self.other_way_to(location, run.stmt, Some(var)).is_none());
        let filled = (is_only_way && !targets.is_empty()).then(|| self.is_filled_first(run, root))??;
        let trust = targets
            .iter()
            .try_fold(filled, |trust, location| Some(trust.max(self.is_dead_after(location, root, run.stmt)?)))?;
        Some((var, trust))
    }

    /// What it takes to prove that a loop could as well use a new local variable for one that only a callee names.
    pub fn is_scratch_of(&self, run: &Run, var: VarId, callee: ProcId) -> Option<Trust> {
        let (program, object) = (self.program, self.program.vars[var].object);
        let (root, location) = (*self.values.addresses.get(&object)?, Location::Object(object));
        let is_own = |access: &Access| match access.root == root {
            true => program.stmts[access.stmt].proc == callee,
            false => self.never_meet([root, access.root], run.start),
        };
        let is_alone = run.unwalked_call.is_none()
            && !program.objects[object].address_taken
            && !program.objects[object].leaked
            && self.object_bytes(object).is_some_and(|bytes| bytes <= MAX_SCRATCH_BYTES)
            && self.values.accesses_in(run).iter().all(is_own);
        Some(is_alone.then(|| self.is_filled_first(run, root))??.max(self.is_dead_after(location, root, run.stmt)?))
    }

    /// How a loop reaches some storage other than by its name or through `pointer`, which a copy would not follow.
    fn other_way_to(&self, location: Location, subject: StmtId, pointer: Option<VarId>) -> Option<String> {
        let program = self.program;
        let (mut pending, mut seen, mut cause) = (vec![subject], FxHashSet::default(), None);
        while let Some(root) = pending.pop() {
            for (id, stmt) in program.subtree(root) {
                stmt.for_each_var(&mut |var| {
                    if root != subject && Location::Object(program.vars[var].object) == location {
                        cause = Some(format!("`{}` uses it directly", program.procs[stmt.proc].name));
                    }
                });
                stmt.walk_exprs(&mut |expr| {
                    let is_fresh = |var: VarId| {
                        root == subject && Some(var) == pointer
                            || program.is_register(var) && (root != subject || self.is_declared_in(var, subject))
                    };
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

    fn is_dead_after(&self, location: Location, root: Sym, subject: StmtId) -> Option<Trust> {
        let program = self.program;
        let object = if let Location::Object(object) = location { Some(object) } else { None };
        let owner = object.and_then(|object| program.objects[object].frame).or(self.calls.main)?;
        let is_returned = program.procs[owner].params.iter().any(|&param| Some(program.vars[param].object) == object);
        (!self.is_used_by_other_builds(location)
            && !is_returned
            && location != Location::Outside
            && !self.points_to.has_escaped(location))
        .then_some(())?;
        let mut callers = FxHashSet::from_iter([program.stmts[subject].proc]);
        for group in &self.calls.groups {
            if group.iter().flat_map(|&proc| &self.calls.nodes[proc].callees).any(|callee| callers.contains(callee)) {
                callers.extend(group);
            }
        }
        let mut aftermath = Aftermath { facts: self, location, root, subject, callers, visited: FxHashMap::default() };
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
        facts.effects.of(facts.program, &facts.points_to, stmts).reads.contains(self.location)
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
            follows |= run[0].1 && !matches!(program.stmts[id].kind, StmtKind::If(_));
        }
        Some(trust)
    }

    fn may_be_it(&self, access: &Access) -> bool {
        self.facts.values.symbols[access.root].targets.contains(self.location)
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
            facts
                .covers_reads(&accesses, since)
                .or_else(|| (first == last).then(|| facts.fills_by_stages(first, self.root))?)
        };
        facts.fills.get(facts.program.stmts[first].proc, (self.root, first, last), compute)
    }
}
