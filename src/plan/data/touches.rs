//! Which side touches which data at each statement, for one choice of kernels.

use std::sync::Arc;

use crate::algebra::Sym;
use crate::analysis::pointers::{Location, Locations};
use crate::analysis::values::{Origin, PhiKind};
use crate::ir::{Arena, Callee, ProcId, SideEffect, StmtId, StmtKind, Type, VarId};
use crate::plan::data::direct;
use crate::plan::data::motion::Price;
use crate::plan::data::residency::Residency;
use crate::plan::data::usage::{Fence, Source, Summary, Touch, Usage};
use crate::plan::kernel::candidates::Candidate;

impl Residency<'_> {
    /// Whether a statement's own expressions are evaluated on the host. A kernel's are if they are evaluated only once.
    pub fn runs_on_host(&self, stmt: StmtId) -> bool {
        !self.kernel_at.contains_key(&stmt)
            || self.context.facts.program.stmts[stmt].counter().is_some_and(|counter| counter.test.is_none())
    }

    pub fn launches_kernels(&self, call: StmtId) -> bool {
        self.context.facts.program.known_callee(call).is_some_and(|callee| self.reaches_kernel[callee])
    }

    /// A procedure's touches and fences, in source order. `own` is what its calls of itself do.
    pub fn touches_in(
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
            for &access_id in self.data_index.accesses[id].iter().filter(|_| self.runs_on_host(id)) {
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
                let is_direct = direct::serves(&self.direct, facts, access);
                let usage = if is_direct { Usage::on_device(access.is_write) } else { usage };
                touches.push(Touch { stmt: id, root: access.root, usage, source: Source::Access(access_id) });
            }
            if let Some(&index) = kernel {
                self.add_kernel(index, &self.candidates[index], &mut touches);
                let locations = self.candidates[index].implied.0.clone();
                fences.extend((!locations.is_empty()).then_some((id, Fence { locations, covers_all: false })));
                id = facts.program.stmts[id].end;
                continue;
            }
            let copied = self.context.claims.copied.get(&id).cloned();
            fences.extend(copied.map(|locations| (id, Fence { locations, covers_all: false })));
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
    pub fn keeps_contents(&self, call: StmtId) -> bool {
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
            let if_absent = section.map_or(Price::STRANDED, |section| {
                Price::seconds(candidate.mapping_seconds(self.context, position, self.profile.estimate(&section.bytes)))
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

    pub fn all_effects_of(&self, proc: ProcId) -> Fence {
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
            (None, Callee::Library(routine)) if routine.effect == SideEffect::Exit && self.data_index.has_callbacks => {
                return outside(false);
            }
            (None, Callee::Library(routine)) if !routine.is_unpredictable() && !routine.completes() => {
                return Fence::default();
            }
            // Unreadable code may jump across calls if any code does.
            _ => return outside(self.data_index.has_unwinding),
        };
        for &(own, usage) in &summary(callee).roots {
            let touch = |root| Touch { stmt: id, root, usage, source: Source::Callee(callee, own) };
            touches.extend(self.root_at_call(id, callee, own).map(touch));
        }
        summary(callee).fence.clone()
    }

    /// What one of a callee's roots is at a call; `None` for a null pointer.
    pub fn root_at_call(&self, site: StmtId, callee: ProcId, own: Sym) -> Option<Sym> {
        let (facts, symbol) = (self.context.facts, &self.context.facts.values.symbols[own]);
        if let Origin::Phi(PhiKind::Calls(proc), incoming) = &symbol.origin
            && *proc == callee
            && let Ok(call) = facts.calls.nodes[callee].sites.binary_search(&site)
        {
            return if incoming[call].is_zero() {
                None
            } else {
                Some(facts.values.symbols.root(&incoming[call]).unwrap_or(own))
            };
        }
        let is_parameter = matches!(symbol.origin, Origin::Parameter | Origin::Phi(PhiKind::Calls(_), _));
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
            for &(root, host_writes) in self.data_index.arrays.get(proc, (), || self.arrays_of(proc)).iter() {
                let usage = Usage { host_reads: true, host_writes, ..Usage::default() };
                touches.push(Touch { stmt: id, root, usage, source: Source::Other });
            }
        }
        Fence { covers_all: procs.iter().any(|&proc| self.reaches_kernel[proc]), ..Fence::default() }
    }

    fn arrays_of(&self, proc: ProcId) -> Arc<[(Sym, bool)]> {
        let (facts, touched) = (self.context.facts, self.all_effects_of(proc).locations);
        let written = facts.effects.procs[proc].written();
        let is_array = |sym: Sym| {
            let block = facts.values.symbols.block(sym);
            block.is_some_and(|block| block.object.is_none_or(|object| facts.program.objects[object].scalar.is_none()))
        };
        let arrays =
            facts.values.symbols.iter().filter(|(sym, symbol)| is_array(*sym) && symbol.targets.intersects(&touched));
        arrays.map(|(root, symbol)| (root, symbol.targets.intersects(&written))).collect()
    }
}

impl Residency<'_> {
    /// The roots that a caller knows `root` by. What the call itself creates is not among them.
    pub fn seen_by_caller(&self, proc: ProcId, root: Sym) -> impl Iterator<Item = Sym> {
        let (facts, entered) = (self.context.facts, self.context.facts.values.entered[proc]);
        let sources = facts.sources_since(root, entered);
        sources.into_iter().filter(move |&source| {
            facts.values.symbols.block(source).is_none() || facts.values.symbols[source].born < entered
        })
    }
}
