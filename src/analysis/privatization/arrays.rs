//! Storage that each iteration fills for its own use, and that nothing reads afterwards. Each can have its own.

use rustc_hash::FxHashSet;

use super::PrivatizationFacts;
use crate::algebra::{Constraint, Sym};
use crate::analysis::pointers::Location;
use crate::analysis::set::Set;
use crate::analysis::values::{Access, Run, Trust};
use crate::ir::{ExprKind, ProcId, Shape, StmtId, Type, VarId};

/// No device gives one thread more.
const MAX_SCRATCH_BYTES: i64 = 512 << 10;
pub const REGISTER_BYTES: i64 = 256;
/// The largest structure that counts as a few scalars.
const MAX_SCALARS_BYTES: i64 = 32;

pub enum Scratch {
    Private(VarId, Trust),
    /// It is filled in each iteration, but this stands in the way. The remedy follows.
    Blocked(String, &'static str),
    No,
}

impl PrivatizationFacts<'_> {
    /// The bytes of one private copy of a variable.
    pub fn private_bytes(&self, var: VarId) -> Option<i64> {
        let declared = self.program.vars[var].bounds.as_ref().and_then(|bounds| bounds.size.as_ref());
        declared
            .map_or_else(|| self.object_bytes(self.program.vars[var].object), |size| self.program.constant_value(size))
    }

    /// Whether a root is a variable of so few bytes that a compiler keeps it in registers, or nearly so.
    pub fn fits_registers(&self, root: Sym) -> bool {
        let bytes = self.values.symbols.object(root).and_then(|object| self.object_bytes(object));
        bytes.is_some_and(|bytes| bytes <= REGISTER_BYTES)
    }

    pub fn scratch(&self, run: &Run, root: Sym) -> Scratch {
        self.scratch_if(run, root, || self.is_filled_first(run, root))
    }

    /// The name of a root, if each iteration of `inner` could start from a copy of what it holds before the nest `outer`.
    /// The nest has nothing but its loops around `inner`.
    pub fn first_private(&self, outer: &Run, inner: &Run, root: Sym) -> Option<(VarId, Trust)> {
        let (own, others): (Vec<&Access>, Vec<&Access>) =
            self.values.accesses_in(outer).iter().partition(|access| access.root == root);
        let prove = || {
            let is_alone = outer.unwalked_call.is_none()
                && own.len() == self.values.accesses_in(inner).iter().filter(|access| access.root == root).count()
                && others.iter().all(|other| self.never_meet([root, other.root], outer.start));
            (is_alone && own.iter().any(|access| access.may_read()))
                .then(|| self.prove_no_carried_reads(&own, outer, inner.start))?
        };
        match self.scratch_if(outer, root, prove) {
            Scratch::Private(var, trust) => Some((var, trust)),
            _ => None,
        }
    }

    /// `prove` shows that no iteration reads what another has written.
    fn scratch_if(&self, run: &Run, root: Sym, prove: impl FnOnce() -> Option<Trust>) -> Scratch {
        let (program, values) = (self.program, &self.values);
        let Some(object) = values.symbols.object(root) else { return Scratch::No };
        let mut names: Vec<VarId> = Vec::new();
        for (_, stmt) in program.subtree(run.stmt) {
            stmt.for_each_var(&mut |var| {
                names.extend((program.vars[var].object == object && !names.contains(&var)).then_some(var))
            });
        }
        let is_large =
            names.first().and_then(|&var| self.private_bytes(var)).is_some_and(|bytes| bytes > MAX_SCRATCH_BYTES);
        let Some(trust) = (!is_large).then(prove).flatten() else {
            return Scratch::No;
        };
        let blocked =
            |cause: &str| Scratch::Blocked(cause.into(), "give the loop an array of its own, of a constant size");
        if let Some(cause) = self.other_way_to(Location::Object(object), run.stmt, None) {
            return Scratch::Blocked(
                cause,
                "give the loop an array of its own, and pass that to its callees as an argument",
            );
        }
        let [var] = names[..] else { return blocked("the loop has two names for its storage") };
        let variable = &program.vars[var];
        if variable.shape == Shape::Unsized || self.private_bytes(var).is_none() {
            return blocked("its size is not a constant");
        }
        if variable.refuses_private
            || !variable.is_nameable()
            || variable.is_temporary()
            || variable.ty == Type::Pointer
        {
            return blocked("no directive can name it");
        }
        match self.is_dead_after(Location::Object(object), root, run.stmt) {
            Some(later) => Scratch::Private(var, trust.max(later)),
            None => blocked("what the loop leaves in it may be read"),
        }
    }

    /// What a proof that a root is scratch may have needed of this build, in the loop and in the code that follows it.
    pub fn scratch_assumptions(&self, run: &Run, root: Sym) -> Vec<Constraint> {
        let accesses = self.values.accesses.values().iter().filter(|access| access.root == root);
        self.pins(&[self.constants_behind(accesses), self.constants_of_stages(run.stmt)].concat())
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

    /// What it takes to prove that each iteration of a loop writes all that it reads through a root.
    pub fn is_filled_first(&self, run: &Run, root: Sym) -> Option<Trust> {
        let accesses: Vec<&Access> = self.values.accesses_in(run).iter().filter(|access| access.root == root).collect();
        if !accesses.iter().any(|access| access.may_read()) {
            return None;
        }
        self.prove_no_exposed_reads(&accesses, run.start).or_else(|| self.fills_by_stages(run.stmt, root))
    }

    /// Whether some statements of a parallel loop, which follow each other, write all that they read of its scratch.
    pub fn fills_in_any_build(&self, root: Sym, first: StmtId, last: StmtId) -> bool {
        !self.program.is_jumped_into(first, self.program.stmts[last].end)
            && self.prove_no_exposed_reads_between(root, first, last) == Some(Trust::AnyBuild)
    }

    /// The one name through which a loop reaches a root, if other storage could take its place in each iteration.
    /// Unlike a private copy, that may be of any size, and stand for what a pointer points to.
    pub fn replaceable(&self, run: &Run, root: Sym) -> Option<(VarId, Trust)> {
        let (program, targets) = (self.program, &self.values.symbols[root].targets);
        let mut names = Set::default();
        for (_, stmt) in program.subtree(run.stmt) {
            stmt.for_each_var(&mut |var| {
                let is_pointer = program.vars[var].ty == Type::Pointer && !self.program.is_declared_in(var, run.stmt);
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
        let is_only_way = self.values.symbols.root(&start)? == root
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
                            || program.is_register(var)
                                && (root != subject || self.program.is_declared_in(var, subject))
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
}
