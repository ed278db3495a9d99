//! What data motion needs to know that does not depend on the choice of kernels, or on sizes.

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use crate::algebra::Sym;
use crate::analysis::Facts;
use crate::analysis::memo::Memo;
use crate::analysis::pointers::Location;
use crate::analysis::sections::Section;
use crate::analysis::set::Set;
use crate::analysis::values::AccessId;
use crate::ir::{Arena, Call, Callee, Id, Point, ProcId, SideEffect, StmtId, StmtKind};
use crate::plan::context::Context;
use crate::plan::data::direct::{self, Exchange};
use crate::plan::kernel::clauses::Clause;
use crate::plan::rooms::{Room, room_at};

pub type Sections = Arc<[Section]>;

/// Sections for the updates before and after a run of statements.
pub type Sides = [Sections; 2];

/// Where a run's updates go, its accesses through one root, and which sides need an update.
type HostRun = (Room, Set<AccessId>, [bool; 2]);

/// The same for statements that touch a root, also through their callees.
type HostStatements = (Room, Sym, Set<StmtId>, [bool; 2]);

pub struct DataIndex {
    /// The accesses of each statement that matter to data motion.
    pub accesses: Arena<StmtId, Vec<AccessId>>,
    pub rooms: Arena<StmtId, Room>,
    /// Whether a procedure's only labels are those that `continue` jumps to.
    pub is_structured: Arena<ProcId, bool>,
    /// Whether none of its jumps leads upwards.
    pub runs_forward: Arena<ProcId, bool>,
    /// The reachable procedures, in layers that call only into earlier ones.
    pub layers: Vec<Vec<ProcId>>,
    pub has_callbacks: bool,
    pub has_unwinding: bool,
    pub has_messages: bool,
    pub direct: Vec<Exchange>,
    /// The code that this build leaves out.
    pub inactive: Vec<StmtId>,
    by_location: OnceLock<FxHashMap<Location, Vec<AccessId>>>,
    by_site: OnceLock<FxHashMap<StmtId, Vec<Sym>>>,
    /// The arrays that a procedure may touch, and whether it may write each.
    pub arrays: Memo<(), Arc<[(Sym, bool)]>>,
    pub covers: Memo<(Point, Set<Sym>), Option<Sections>>,
    pub pieces: Memo<(HostRun, Option<StmtId>), Option<Sides>>,
    pub hulls: Memo<HostStatements, Option<[Option<Clause>; 2]>>,
    /// How many jumps and labels come before each statement.
    jumps_before: Vec<u32>,
}

impl DataIndex {
    pub fn new(context: Context) -> Self {
        let (facts, program) = (context.facts, context.facts.program);
        let mut accesses: Arena<StmtId, Vec<AccessId>> = program.stmts.table();
        for (id, access) in facts.values.accesses.iter().filter(|(_, access)| access.is_home && !access.is_scalar) {
            accesses[access.stmt].push(id);
        }
        let is_jump = |kind: &StmtKind| matches!(kind, StmtKind::Label(_) | StmtKind::Goto(_) | StmtKind::Return(_));
        let counts = program.stmts.values().iter().scan(0, |count, stmt| {
            *count += u32::from(is_jump(&stmt.kind));
            Some(*count)
        });
        let is_structured = |proc: ProcId| {
            let mut labels = program.statements_of(proc).filter(|(_, stmt)| matches!(stmt.kind, StmtKind::Label(_)));
            labels.all(|(id, stmt)| {
                program.enclosing_loop(id).is_some_and(|around| program.stmts[around].end == stmt.end)
            })
        };
        let unwinds =
            |call: &Call| matches!(call.callee, Callee::Library(routine) if routine.effect == SideEffect::Unwind);
        Self {
            accesses,
            rooms: program.stmts.ids().map(|stmt| room_for_moves(context, stmt)).collect(),
            is_structured: program.procs.ids().map(is_structured).collect(),
            runs_forward: program
                .procs
                .ids()
                .map(|proc| !program.statements_of(proc).any(|(id, _)| program.is_backward_jump(id)))
                .collect(),
            layers: layers(context),
            has_callbacks: program.procs.values().iter().any(|proc| proc.address_taken),
            has_unwinding: program.stmts.values().iter().any(|stmt| stmt.as_call().is_some_and(unwinds)),
            has_messages: program.stmts.ids().any(|id| program.is_message(id)),
            direct: direct::find(context),
            inactive: program.stmts.ids().filter(|&id| program.stmts[id].is_inactive()).collect(),
            by_location: OnceLock::new(),
            by_site: OnceLock::new(),
            arrays: Memo::new(program),
            covers: Memo::new(program),
            pieces: Memo::new(program),
            hulls: Memo::new(program),
            jumps_before: std::iter::once(0).chain(counts).collect(),
        }
    }

    /// Those of `accesses` that may touch a location.
    pub fn accesses_to(&self, facts: &Facts, location: Location) -> &[AccessId] {
        let index = self.by_location.get_or_init(|| {
            let mut index: FxHashMap<Location, Vec<AccessId>> = FxHashMap::default();
            for &id in self.accesses.values().iter().flatten() {
                let targets = &facts.values.symbols[facts.values.accesses[id].root].targets;
                targets.iter().for_each(|location| index.entry(location).or_default().push(id));
            }
            index
        });
        index.get(&location).map_or(&[], Vec::as_slice)
    }

    /// The blocks that an allocating call makes, in all walks.
    pub fn blocks_from(&self, facts: &Facts, site: StmtId) -> &[Sym] {
        let index = self.by_site.get_or_init(|| {
            let (mut index, symbols) = (FxHashMap::<StmtId, Vec<Sym>>::default(), &facts.values.symbols);
            for (sym, site) in symbols.iter().filter_map(|(sym, _)| Some((sym, symbols.block(sym)?.site?))) {
                index.entry(site).or_default().push(sym);
            }
            index
        });
        index.get(&site).map_or(&[], Vec::as_slice)
    }

    pub fn has_jumps(&self, first: StmtId, end: StmtId) -> bool {
        self.jumps_before[first.index()] != self.jumps_before[end.index()]
    }
}

impl Room {
    /// Names sections on each side that `needs` asks for.
    pub fn on_each_side(self, needs: [bool; 2], name: impl Fn(Point) -> Option<Sections>) -> Option<Sides> {
        let side = |side: usize| if needs[side] { name(self.points()[side]?) } else { Some(Arc::default()) };
        Some([side(0)?, side(1)?])
    }
}

/// The statements between a receive and its wait share the room around all of them.
fn room_for_moves(context: Context, stmt: StmtId) -> Room {
    let program = context.facts.program;
    match context.facts.messages.window_at(program, stmt) {
        None => room_at(context, stmt),
        Some(window) if program.stmts[stmt].parent == program.stmts[window.first].parent => {
            Room { before: room_at(context, window.first).before, after: room_at(context, window.last).after }
        }
        Some(_) => Room::default(),
    }
}

fn layers(context: Context) -> Vec<Vec<ProcId>> {
    let (program, calls) = (context.facts.program, &context.facts.calls);
    let (mut heights, mut layers): (Arena<ProcId, usize>, Vec<Vec<ProcId>>) = (program.procs.table(), Vec::new());
    for proc in calls.bottom_up().filter(|&proc| calls.nodes[proc].is_reachable && program.procs[proc].root().is_some())
    {
        let layer = calls.nodes[proc].callees.iter().map(|&callee| heights[callee]).max().unwrap_or(0);
        heights[proc] = layer + 1;
        layers.resize(layers.len().max(layer + 1), Vec::new());
        layers[layer].push(proc);
    }
    layers
}
