//! Which side touches which data at each statement, for one choice of kernels.

use std::ops::BitOrAssign;
use std::sync::Arc;

use super::candidates::Candidate;
use super::residency::Residency;
use crate::algebra::Sym;
use crate::analysis::points_to::{Location, Locations};
use crate::analysis::values::{AccessId, MergeKind, Origin};
use crate::ir::{Arena, Callee, ProcId, SideEffect, StmtId, StmtKind, Type, VarId};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Usage {
    pub host_reads: bool,
    pub host_writes: bool,
    /// It expects a valid device copy, if there is one, and leaves a valid one.
    pub device: bool,
    pub device_writes: bool,
    /// A kernel uses it, so a region around it must map it.
    pub mapped: bool,
    /// It must not be on the device here.
    pub barrier: bool,
    /// The seconds of transfers for one execution, if the data is resident and if it is not.
    pub if_present: f64,
    pub if_absent: f64,
}

impl BitOrAssign for Usage {
    fn bitor_assign(&mut self, other: Self) {
        self.host_reads |= other.host_reads;
        self.host_writes |= other.host_writes;
        self.device |= other.device;
        self.device_writes |= other.device_writes;
        self.mapped |= other.mapped;
        self.barrier |= other.barrier;
        self.if_present += other.if_present;
        self.if_absent += other.if_absent;
    }
}

impl Usage {
    /// That of a kernel, or of a callee that makes its own updates.
    pub fn on_device(device_writes: bool) -> Self {
        Self { device: true, device_writes, ..Self::default() }
    }

    /// That of code which must find the data on the host, and only there.
    pub fn barrier() -> Self {
        Self { barrier: true, host_reads: true, ..Self::default() }
    }

    pub fn is_host(&self) -> bool {
        self.host_reads || self.host_writes
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    Access(AccessId),
    /// An index into the candidates, and one into that candidate's names.
    Kernel(usize, usize),
    /// A callee's use of one of its own roots.
    Callee(ProcId, Sym),
    /// A call of code that is not followed, and that returns.
    Fence,
    Other,
}

impl Source {
    pub fn access(self) -> Option<AccessId> {
        if let Self::Access(access) = self { Some(access) } else { None }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Touch {
    pub stmt: StmtId,
    pub root: Sym,
    pub usage: Usage,
    pub source: Source,
}

/// Storage that a statement may touch in ways that no root describes. None of it may be resident there.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fence {
    pub locations: Locations,
    pub covers_all: bool,
}

/// What a call of a procedure does to data that outlives it.
#[derive(Debug, Default, PartialEq)]
pub struct Summary {
    pub roots: Vec<(Sym, Usage)>,
    pub fence: Fence,
}

/// The price of a kernel whose data is not resident though it has to be. Any plan without one is cheaper.
pub const UNMAPPABLE: f64 = 1e40;

impl Residency<'_> {
    /// Whether a statement's own expressions are evaluated on the host. A kernel's are if they are evaluated only once.
    pub(super) fn runs_on_host(&self, stmt: StmtId) -> bool {
        !self.kernel_at.contains_key(&stmt)
            || self.context.facts.program.stmts[stmt].counter().is_some_and(|counter| counter.test.is_none())
    }

    pub(super) fn launches_kernels(&self, call: StmtId) -> bool {
        self.context.facts.program.known_callee(call).is_some_and(|callee| self.reaches_kernel[callee])
    }

    /// A procedure's touches and fences, in source order. `own` is what its calls of itself do.
    pub(super) fn touches_in(
        &self,
        proc: ProcId,
        summaries: &Arena<ProcId, Summary>,
        own: &Summary,
    ) -> (Vec<Touch>, Vec<(StmtId, Fence)>) {
        let facts = self.context.facts;
        let (mut touches, mut fences) = (Vec::new(), Vec::new());
        let Some(root) = facts.program.procs[proc].root() else { return (touches, fences) };
        let mut id = root;
        while id < facts.program.stmts[root].end {
            let kernel = self.kernel_at.get(&id);
            for &access_id in self.groundwork.accesses[id].iter().filter(|_| self.runs_on_host(id)) {
                let access = &facts.values.accesses[access_id];
                let host_reads = !access.is_write
                    || access.size.is_none() && !access.is_release
                    || access.is_release && self.keeps_contents(id);
                let usage = Usage {
                    host_reads,
                    host_writes: access.is_write && !access.is_release,
                    // A kernel would find lent storage on the device by its address, and leave the host's copy stale.
                    barrier: access.is_release || access.is_lent && self.launches_kernels(id),
                    ..Usage::default()
                };
                touches.push(Touch { stmt: id, root: access.root, usage, source: Source::Access(access_id) });
            }
            if let Some(&index) = kernel {
                self.add_kernel(index, &self.candidates[index], &mut touches);
                let locations = self.candidates[index].implied.0.clone();
                fences.extend((!locations.is_empty()).then_some((id, Fence { locations, covers_all: false })));
                id = facts.program.stmts[id].end;
                continue;
            }
            let fence = match &facts.program.stmts[id].kind {
                StmtKind::Call(call) => {
                    let summary = |callee| if callee == proc { own } else { &summaries[callee] };
                    self.add_call(id, &call.callee, &summary, &mut touches)
                }
                StmtKind::Inactive { vars, procs, .. } => {
                    self.add_inactive_members(id, vars, &mut touches);
                    self.add_inactive_calls(id, procs, &mut touches)
                }
                _ => Fence::default(),
            };
            fences.extend((fence.covers_all || !fence.locations.is_empty()).then_some((id, fence)));
            id = id.next();
        }
        (touches, fences)
    }

    /// Whether a release copies the old contents, as `realloc` does.
    pub(super) fn keeps_contents(&self, call: StmtId) -> bool {
        self.context.facts.program.stmts[call]
            .as_call()
            .is_some_and(|call| matches!(call.callee, Callee::Library(routine) if routine.allocates()))
    }

    fn add_kernel(&self, index: usize, candidate: &Candidate, touches: &mut Vec<Touch>) {
        let fallback = candidate.fallback.as_ref().filter(|_| self.selection.guarded.contains(&index));
        for (position, name) in candidate.needs.data.iter().enumerate() {
            if self.is_in(name.root, &self.lifelong) || self.records.is_left_out(self.context.facts, name) {
                continue;
            }
            let section = fallback.map(|(sections, _)| &sections[position]).or(candidate.sections[position].as_ref());
            let if_absent = section.map_or(UNMAPPABLE, |section| {
                candidate.mapping_seconds(self.context, position, self.profile.estimate(&section.bytes))
            });
            // A kernel with a guard of its own may run on either side.
            let usage = Usage {
                device: true,
                device_writes: name.is_written,
                mapped: true,
                barrier: candidate.brackets(position, fallback.is_some()).is_none(),
                if_absent,
                ..Usage::default()
            };
            touches.push(Touch {
                stmt: candidate.stmt,
                root: name.root,
                usage,
                source: Source::Kernel(index, position),
            });
        }
    }

    pub(super) fn all_effects_of(&self, proc: ProcId) -> Fence {
        let effects = &self.context.facts.effects.procs[proc];
        Fence { locations: effects.touched().collect(), covers_all: effects.unwinds }
    }

    fn add_call<'s>(
        &self,
        id: StmtId,
        callee: &Callee,
        summary: &dyn Fn(ProcId) -> &'s Summary,
        touches: &mut Vec<Touch>,
    ) -> Fence {
        let facts = self.context.facts;
        let outside = |covers_all| Fence { locations: Locations::one(Location::Outside), covers_all };
        let callee = match (facts.program.known_callee(id), callee) {
            (Some(callee), _) if facts.calls.nodes[callee].has_partners => return self.all_effects_of(callee),
            (Some(callee), _) => callee,
            (None, Callee::Library(routine)) if routine.effect == SideEffect::Exit && self.groundwork.has_callbacks => {
                return outside(false);
            }
            (None, Callee::Library(routine)) if !routine.is_unpredictable() => return Fence::default(),
            // Unreadable code may jump across calls if any code does.
            _ => return outside(self.groundwork.has_unwinding),
        };
        for &(own, usage) in &summary(callee).roots {
            let touch = |root| Touch { stmt: id, root, usage, source: Source::Callee(callee, own) };
            touches.extend(self.root_at_call(id, callee, own).map(touch));
        }
        summary(callee).fence.clone()
    }

    /// What one of a callee's roots is at a call; `None` for a null pointer.
    pub(super) fn root_at_call(&self, site: StmtId, callee: ProcId, own: Sym) -> Option<Sym> {
        let (facts, symbol) = (self.context.facts, &self.context.facts.values.symbols[own]);
        if let Origin::Merge(MergeKind::Calls(proc), incoming) = &symbol.origin
            && *proc == callee
            && let Ok(call) = facts.calls.nodes[callee].sites.binary_search(&site)
        {
            return if incoming[call].is_zero() {
                None
            } else {
                Some(facts.values.symbols.root(&incoming[call]).unwrap_or(own))
            };
        }
        let is_parameter = matches!(symbol.origin, Origin::Parameter | Origin::Merge(MergeKind::Calls(_), _));
        let position =
            facts.program.procs[callee].params.iter().position(|&param| is_parameter && symbol.var == Some(param));
        match position.and_then(|position| facts.values.visits[site].args.get(position)) {
            Some(arg) if arg.is_zero() => None,
            Some(arg) => Some(facts.values.symbols.root(arg).unwrap_or(own)),
            None => Some(own),
        }
    }

    /// Another build may follow the pointers in what these hold.
    fn add_inactive_members(&self, id: StmtId, vars: &[VarId], touches: &mut Vec<Touch>) {
        let (facts, points_to) = (self.context.facts, &self.context.facts.points_to);
        let held = |&var: &VarId| match facts.program.vars[var].ty {
            Type::Pointer => points_to.held_in(&points_to.targets_of_var(var), None),
            _ => points_to.targets_of_var(var),
        };
        // The walk has recorded the storage that they name themselves, unless a macro or a call stands for the code.
        let own = |&var: &VarId| match facts.program.vars[var].ty {
            _ if facts.program.stmts[id].site.other_build.is_none() => Locations::default(),
            Type::Aggregate => Locations::one(Location::Object(facts.program.vars[var].object)),
            _ => points_to.targets_of_var(var),
        };
        let reached = points_to.reachable_from(vars.iter().flat_map(held).chain(vars.iter().flat_map(own)).collect());
        if reached.is_empty() {
            return;
        }
        for (root, symbol) in facts.values.symbols.iter() {
            if facts.values.symbols.block(root).is_some() && points_to.may_overlap(&symbol.targets, &reached) {
                let usage = Usage { host_reads: true, host_writes: true, ..Usage::default() };
                touches.push(Touch { stmt: id, root, usage, source: Source::Other });
            }
        }
    }

    /// Another build may call these, with arguments that this one never saw.
    fn add_inactive_calls(&self, id: StmtId, procs: &[ProcId], touches: &mut Vec<Touch>) -> Fence {
        for &proc in procs.iter().filter(|&&proc| !self.reaches_kernel[proc]) {
            for &(root, host_writes) in self.groundwork.arrays.get(proc, (), || self.arrays_of(proc)).iter() {
                let usage = Usage { host_reads: true, host_writes, ..Usage::default() };
                touches.push(Touch { stmt: id, root, usage, source: Source::Other });
            }
        }
        Fence { covers_all: procs.iter().any(|&proc| self.reaches_kernel[proc]), ..Fence::default() }
    }

    fn arrays_of(&self, proc: ProcId) -> Arc<[(Sym, bool)]> {
        let (facts, touched) = (self.context.facts, self.all_effects_of(proc).locations);
        let written: Locations = facts.effects.procs[proc].writes.iter().map(|cell| cell.0).collect();
        let is_array = |sym: Sym| {
            let block = facts.values.symbols.block(sym);
            block.is_some_and(|block| block.object.is_none_or(|object| facts.program.objects[object].scalar.is_none()))
        };
        let arrays =
            facts.values.symbols.iter().filter(|(sym, symbol)| is_array(*sym) && symbol.targets.intersects(&touched));
        arrays.map(|(root, symbol)| (root, symbol.targets.intersects(&written))).collect()
    }
}
