//! Mod/ref: what statements and calls may read and write, and what else they do.
//!
//! Each procedure gets a summary, callees first. Those that call each other are summed up again until nothing changes.
//! A summary leaves out the procedure's own frame, unless it is recursive.

use super::PointerFacts;
use super::points_to::{Location, Locations, PointsTo};
use crate::analysis::set::Set;
use crate::analysis::structure::CallGraph;
use crate::ir::{Arena, ArgumentUse, Callee, ExprKind, Place, ProcId, Program, SideEffect, StmtId, StmtKind};

/// A location, or one field of its records.
pub type Cell = (Location, Option<u32>);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Summary {
    pub reads: Set<Location>,
    pub writes: Set<Cell>,
    /// A call, here or in a callee, that does more than read and write the program's storage.
    pub side_effect: Option<StmtId>,
    /// Whether it may jump out across calls.
    pub unwinds: bool,
}

impl Summary {
    /// All that is read or written. A location may come more than once.
    pub fn touched(&self) -> impl Iterator<Item = Location> {
        self.reads.iter().chain(self.writes.iter().map(|cell| cell.0))
    }

    pub fn written(&self) -> Locations {
        self.writes.iter().map(|cell| cell.0).collect()
    }
}

#[derive(Debug)]
pub struct Effects {
    pub procs: Arena<ProcId, Summary>,
}

/// Collects effects in any order; sets are built once, at the end.
#[derive(Default)]
struct Collector {
    reads: Vec<Location>,
    writes: Vec<Cell>,
    side_effect: Option<StmtId>,
    unwinds: bool,
}

impl Effects {
    pub fn new(program: &Program, calls: &CallGraph, points_to: &PointsTo) -> Self {
        let mut effects = Self { procs: program.procs.table() };
        for group in &calls.groups {
            let mut changed = true;
            while std::mem::take(&mut changed) {
                for (proc, root) in group.iter().filter_map(|&proc| Some((proc, program.procs[proc].root()?))) {
                    let mut summary = effects.within(program, points_to, root);
                    let is_recursive = calls.nodes[proc].is_recursive;
                    let outlives = |location| match location {
                        Location::Object(object) => is_recursive || program.objects[object].frame != Some(proc),
                        _ => true,
                    };
                    summary.reads = summary.reads.iter().filter(|&location| outlives(location)).collect();
                    summary.writes = summary.writes.iter().filter(|&(location, _)| outlives(location)).collect();
                    summary.side_effect = effects.procs[proc].side_effect.or(summary.side_effect);
                    changed |= is_recursive && summary != effects.procs[proc];
                    effects.procs[proc] = summary;
                }
            }
        }
        effects
    }

    /// The effects of the listed statements themselves, and of what they call.
    pub fn of(&self, program: &Program, points_to: &PointsTo, stmts: impl Iterator<Item = StmtId>) -> Summary {
        let mut all = Collector::default();
        for id in stmts {
            self.collect(program, points_to, id, &mut all);
        }
        Summary {
            reads: all.reads.into_iter().collect(),
            writes: all.writes.into_iter().collect(),
            side_effect: all.side_effect,
            unwinds: all.unwinds,
        }
    }

    /// The same for a statement and everything inside it.
    pub fn within(&self, program: &Program, points_to: &PointsTo, root: StmtId) -> Summary {
        self.of(program, points_to, program.subtree(root).map(|(id, _)| id))
    }

    fn collect(&self, program: &Program, points_to: &PointsTo, id: StmtId, all: &mut Collector) {
        let stmt = &program.stmts[id];
        let in_memory = |place: &Place| !place.base_var().is_some_and(|var| program.is_register(var));
        stmt.walk_exprs(&mut |expr| match &expr.kind {
            ExprKind::Load(place) if in_memory(place) => all.reads.extend(points_to.locations(place).iter()),
            _ => {}
        });
        if let Some(place) = stmt.target().filter(|place| in_memory(place)) {
            all.writes.extend(points_to.locations(place).iter().map(|location| (location, place.field)));
        }
        if let Some(counter) = stmt.counter().filter(|counter| !program.is_register(counter.var)) {
            all.writes.push((Location::Object(program.vars[counter.var].object), None));
        }
        if let StmtKind::Inactive { procs, assigned, .. } = &stmt.kind {
            for summary in procs.iter().map(|&proc| &self.procs[proc]) {
                all.reads.extend(summary.reads.iter());
                all.writes.extend(summary.writes.iter());
            }
            let in_memory =
                assigned.iter().filter(|&&var| !program.is_register(var) && program.vars[var].ty.is_tracked());
            all.writes.extend(in_memory.map(|&var| (Location::Object(program.vars[var].object), None)));
        }
        let Some(call) = stmt.as_call() else { return };
        if program.may_complete_messages(id) {
            all.reads.extend(points_to.sent.iter().chain([Location::Outside]));
            all.writes.extend(points_to.received.iter().chain([Location::Outside]).map(|location| (location, None)));
        }
        match (&call.callee, program.known_callee(id)) {
            (_, Some(callee)) => {
                let summary = &self.procs[callee];
                all.reads.extend(summary.reads.iter());
                all.writes.extend(summary.writes.iter());
                all.side_effect = all.side_effect.or(summary.side_effect);
                all.unwinds |= summary.unwinds;
            }
            (Callee::Library(routine), _) if !routine.is_unpredictable() => {
                for (index, arg) in
                    call.args.iter().enumerate().filter(|&(index, _)| routine.use_of(index) != ArgumentUse::Ignore)
                {
                    let targets = points_to.targets(arg);
                    all.reads.extend(targets.iter());
                    if routine.use_of(index) != ArgumentUse::Read {
                        all.writes
                            .extend(targets.iter().map(|location| (location, routine.field_written_through(arg))));
                    }
                }
                if routine.effect == SideEffect::Exit {
                    // Exit handlers run now.
                    all.reads.push(Location::Outside);
                }
                if routine.effect != SideEffect::None || routine.allocates() || routine.releases() {
                    all.side_effect.get_or_insert(id);
                }
            }
            (callee, _) => {
                all.reads.push(Location::Outside);
                all.writes.push((Location::Outside, None));
                all.side_effect.get_or_insert(id);
                all.unwinds |= matches!(callee, Callee::Library(routine) if routine.effect == SideEffect::Unwind);
            }
        }
    }
}

impl PointerFacts<'_> {
    /// The effects of the listed statements themselves, and of what they call.
    pub fn effects_of(&self, stmts: impl IntoIterator<Item = StmtId>) -> Summary {
        self.effects.of(self.program, &self.points_to, stmts.into_iter())
    }

    /// The same for a statement and everything inside it.
    pub fn effects_within(&self, root: StmtId) -> Summary {
        self.effects.within(self.program, &self.points_to, root)
    }
}
