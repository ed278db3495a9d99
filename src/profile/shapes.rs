//! What each statement does in the large, its callees included: whether it prints, and whether it sweeps over arrays.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::Facts;
use crate::analysis::pointers::Location;
use crate::analysis::values::{Access, Trust};
use crate::ir::{Arena, Callee, ExprKind, Place, SideEffect, StmtId, StmtKind};

/// A loop with fewer trips than this in every run is no sweep.
const SHORT_LOOP: i64 = 32;
/// Nor is one through an array this small, such as the sizes of some levels.
const TABLE_BYTES: i64 = 256;

#[derive(Clone, Copy, Debug, Default)]
pub struct Shape {
    pub prints: bool,
    pub sweeps: bool,
    /// Whether it is itself a loop that steps through an array, and is parallel or has no such loop in it.
    pub is_sweep: bool,
    /// For a branch that prints: whether it also writes an array that loops elsewhere read.
    pub advances_state: bool,
}

pub fn find(facts: &Facts, is_parallel: impl Fn(StmtId) -> bool) -> Arena<StmtId, Shape> {
    let program = facts.program;
    let mut shapes: Arena<StmtId, Shape> = program.stmts.table();
    for (id, stmt) in facts.calls.bottom_up().flat_map(|proc| program.statements_of(proc).rev()) {
        let called = program.known_callee(id).and_then(|callee| program.procs[callee].root());
        let mut own = called.map_or(shapes[id], |body| shapes[body]);
        own.prints |= stmt.as_call().is_some_and(
            |call| matches!(call.callee, Callee::Library(routine) if routine.effect == SideEffect::InputOutput),
        );
        // What runs behind a pointer is taken for work.
        own.sweeps |= stmt.as_call().is_some_and(|call| matches!(call.callee, Callee::Indirect(_)));
        own.is_sweep = stmt.as_loop().is_some()
            && !own.prints
            && (is_parallel(id) || !own.sweeps)
            && steps_through_array(facts, id);
        own.sweeps |= own.is_sweep;
        shapes[id] = own;
        if let Some(parent) = stmt.parent {
            shapes[parent].prints |= own.prints;
            shapes[parent].sweeps |= own.sweeps;
        }
    }
    let tests = program.stmts.ids().filter(|&id| matches!(program.stmts[id].kind, StmtKind::If(_)));
    let mixed: Vec<StmtId> = tests.map(StmtId::next).filter(|&yes| shapes[yes].prints && shapes[yes].sweeps).collect();
    if !mixed.is_empty() && facts.calls.main.is_some() {
        let readers = readers(facts, &shapes);
        for branch in mixed {
            shapes[branch].advances_state = advances_state(facts, branch, &readers);
        }
    }
    shapes
}

fn steps_through_array(facts: &Facts, stmt: StmtId) -> bool {
    let values = &facts.values;
    let Some((run, index)) = values.run_of(stmt).and_then(|run| Some((run, run.index.as_ref()?))) else { return false };
    let is_short = values.symbols.fold(&index.width(), Trust::ThisBuild).as_const().is_some_and(|own| own < SHORT_LOOP);
    let is_table = |access: &Access| {
        let bytes =
            facts.extent(access.root).and_then(|bytes| values.symbols.fold(&bytes, Trust::ThisBuild).as_const());
        bytes.is_some_and(|bytes| bytes <= TABLE_BYTES)
    };
    let mut accesses = values.accesses_in(run).iter();
    !is_short && accesses.any(|access| !access.is_scalar && access.offset.mentions(index.sym) && !is_table(access))
}

/// The statements in sweeps that compute an element from each location.
fn readers(facts: &Facts, shapes: &Arena<StmtId, Shape>) -> FxHashMap<Location, Vec<StmtId>> {
    let (program, mut readers) = (facts.program, FxHashMap::<Location, Vec<StmtId>>::default());
    let is_element = |place: &Place| place.ty.is_floating() && !place.subscripts.is_empty();
    for (id, stmt) in program.stmts.iter().filter(|(_, stmt)| stmt.target().is_some_and(is_element)) {
        if program.ancestors(id).any(|around| shapes[around].is_sweep) {
            stmt.walk_exprs(&mut |expr| match &expr.kind {
                ExprKind::Load(place) if is_element(place) => {
                    facts.points_to.locations(place).iter().for_each(|own| readers.entry(own).or_default().push(id));
                }
                _ => {}
            });
        }
    }
    readers
}

/// Output writes only its own buffers. The work of a step writes what it or the rest of the program computes from.
fn advances_state(facts: &Facts, branch: StmtId, readers: &FxHashMap<Location, Vec<StmtId>>) -> bool {
    let program = facts.program;
    let mut pending: Vec<_> = program.subtree(branch).filter_map(|(id, _)| program.known_callee(id)).collect();
    let mut callees = FxHashSet::default();
    while let Some(proc) = pending.pop() {
        if callees.insert(proc) {
            pending.extend(&facts.calls.nodes[proc].callees);
        }
    }
    let is_inside = |stmt: StmtId| program.contains(branch, stmt) || callees.contains(&program.stmts[stmt].proc);
    let updates = |stmt: StmtId, location: Location| {
        program.stmts[stmt].target().is_some_and(|place| facts.points_to.locations(place).contains(location))
    };
    facts.effects_within(branch).writes.iter().any(|(location, _)| {
        let mut own = readers.get(&location).into_iter().flatten();
        location != Location::Outside
            && own.any(|&stmt| !is_inside(stmt) || program.contains(branch, stmt) && updates(stmt, location))
    })
}
