//! Which scalars hold a value that may still be read, at the edges of each loop.
//!
//! One set of bits goes backwards through a procedure until nothing changes. It is stored only where paths meet and where
//! it is asked for, so straight-line code costs the same however many scalars there are.

use std::collections::BTreeSet;

use fixedbitset::FixedBitSet;
use rustc_hash::{FxHashMap, FxHashSet};
use tracing::trace;

use super::paths;
use crate::analysis::pointers::{Effects, Location, PointsTo};
use crate::analysis::structure::CallGraph;
use crate::ir::{Arena, Base, ExprKind, Id, ObjectId, Point, ProcId, Program, StmtId, StmtKind, Var, VarId};

/// Only output parameters and the scalars that some loop assigns are followed.
#[derive(Debug, Default)]
pub struct Liveness {
    /// Static scalars have the low bits. Each procedure numbers its own after them.
    bits: FxHashMap<ObjectId, usize>,
    /// For each loop: what is live as an iteration starts, and after the loop. The user's directives count as loops.
    loops: FxHashMap<StmtId, [FixedBitSet; 2]>,
}

struct Solver<'a> {
    program: &'a Program,
    calls: &'a CallGraph,
    points_to: &'a PointsTo<'a>,
    effects: &'a Effects,
    result: Liveness,
    statics: usize,
    escaped: FixedBitSet,
    locals: Arena<ProcId, Vec<ObjectId>>,
    /// Whether a procedure has a followed scalar in memory.
    has_memory: Arena<ProcId, bool>,
    /// The static scalars that each procedure may read before it writes them.
    exposed: Arena<ProcId, Option<FixedBitSet>>,
    /// The output parameters that every call sets before it reads them.
    overwritten: FxHashSet<VarId>,
    /// For a loop's body, the bits of the scalars that it sets first on all paths that can happen.
    set_first: FxHashMap<StmtId, Vec<usize>>,
}

/// What a statement itself may read, besides what its callee exposes.
#[derive(Default)]
struct Uses {
    bits: Vec<usize>,
    /// Whether it may read every scalar that has escaped.
    escaped: bool,
    /// Whether it ends the program, and with that the life of every local scalar.
    stops: bool,
}

impl Liveness {
    pub fn new(program: &Program, calls: &CallGraph, points_to: &PointsTo, effects: &Effects) -> Self {
        let mut solver = Solver::new(program, calls, points_to, effects);
        let none = FixedBitSet::with_capacity(solver.statics);
        for proc in calls.bottom_up().filter(|&proc| !calls.nodes[proc].is_recursive) {
            let outputs: Vec<(VarId, usize)> = solver.outputs(proc).collect();
            if none.is_empty() && outputs.is_empty() {
                continue;
            }
            let Some(live) = solver.solve(proc, &none).into_iter().next() else { continue };
            solver.exposed[proc] = Some(live.ones().take_while(|&bit| bit < none.len()).collect());
            let is_exposed = |var: &&Var| solver.bit(var.object, proc).is_some_and(|bit| live.contains(bit));
            let names = || BTreeSet::from_iter(program.vars.values().iter().filter(is_exposed).map(|var| &var.name));
            trace!("`{}` may read {:?} before it sets them", program.procs[proc].name, names());
            solver.overwritten.extend(outputs.iter().filter(|output| !live.contains(output.1)).map(|output| output.0));
        }
        let mut at_exit: Arena<ProcId, FixedBitSet> = program.procs.ids().map(|_| solver.escaped.clone()).collect();
        for (proc, root) in calls.top_down().filter_map(|proc| Some((proc, program.procs[proc].root()?))) {
            if !calls.knows_all_calls_of(proc) {
                at_exit[proc].insert_range(..);
            }
            let mut live = solver.solve(proc, &at_exit[proc]);
            if solver.refine(root, &live) {
                live = solver.solve(proc, &at_exit[proc]);
            }
            for (id, stmt) in program.subtree(root) {
                let after = &live[slot(root, Point::After(id))];
                if let Some(callee) = program.known_callee(id) {
                    at_exit[callee].extend(after.ones().take_while(|&bit| bit < solver.statics));
                } else if stmt.as_loop().is_some() {
                    solver.result.loops.insert(id, [live[slot(root, Point::Before(id.next()))].clone(), after.clone()]);
                }
                if stmt.user_directive.is_some() {
                    solver.result.loops.entry(id).or_insert_with(|| [after.clone(), after.clone()]);
                }
            }
        }
        solver.result
    }

    pub fn is_live_at_iteration_start(&self, object: ObjectId, stmt: StmtId) -> bool {
        self.is_live(object, stmt, 0)
    }

    pub fn is_live_after(&self, object: ObjectId, stmt: StmtId) -> bool {
        self.is_live(object, stmt, 1)
    }

    fn is_live(&self, object: ObjectId, stmt: StmtId, edge: usize) -> bool {
        self.bits.get(&object).zip(self.loops.get(&stmt)).is_none_or(|(&bit, live)| live[edge].contains(bit))
    }
}

fn slot(root: StmtId, point: Point) -> usize {
    match point {
        Point::Before(id) => 2 * (id.index() - root.index()),
        Point::After(id) => 2 * (id.index() - root.index()) + 1,
    }
}

impl<'a> Solver<'a> {
    fn new(program: &'a Program, calls: &'a CallGraph, points_to: &'a PointsTo, effects: &'a Effects) -> Self {
        let is_followed =
            |id: StmtId| program.stmts[id].as_loop().is_some() || program.stmts[id].user_directive.is_some();
        let in_loops =
            program.stmts.iter().filter(|(id, _)| is_followed(*id) || program.ancestors(*id).any(is_followed));
        let mut objects: Vec<ObjectId> =
            in_loops.filter_map(|(_, stmt)| Some(program.vars[stmt.assigned_scalar()?].object)).collect();
        objects.extend(program.vars.values().iter().filter(|var| var.is_output).map(|var| var.object));
        objects.sort_by_key(|&object| (program.objects[object].frame, object));
        objects.dedup();
        let statics = objects.iter().take_while(|&&object| program.objects[object].frame.is_none()).count();
        let (mut result, mut escaped) = (Liveness::default(), FixedBitSet::with_capacity(statics));
        let mut locals: Arena<ProcId, Vec<ObjectId>> = program.procs.table();
        for (index, object) in objects.into_iter().enumerate() {
            match program.objects[object].frame {
                None => escaped.set(index, points_to.has_escaped(Location::Object(object))),
                Some(proc) => locals[proc].push(object),
            }
            result
                .bits
                .insert(object, program.objects[object].frame.map_or(index, |proc| statics + locals[proc].len() - 1));
        }
        let (exposed, overwritten) = (program.procs.table(), FxHashSet::default());
        let in_memory = |own: &Vec<ObjectId>| statics > 0 || own.iter().any(|&id| !program.objects[id].is_register());
        let has_memory = locals.values().iter().map(in_memory).collect();
        let set_first = FxHashMap::default();
        Self {
            program,
            calls,
            points_to,
            effects,
            result,
            statics,
            escaped,
            locals,
            has_memory,
            exposed,
            overwritten,
            set_first,
        }
    }

    /// Looks at the paths for the scalars that seem loop-carried. Tells whether any is not.
    fn refine(&mut self, root: StmtId, live: &[FixedBitSet]) -> bool {
        let (program, known) = (self.program, self.set_first.len());
        for (id, stmt) in program.subtree(root).filter(|(_, stmt)| stmt.counter().is_some()) {
            let (at_start, mut seen) = (&live[slot(root, Point::Before(id.next()))], FxHashSet::default());
            for var in program.subtree(id.next()).filter_map(|(_, inner)| inner.assigned_scalar()) {
                let Some(bit) = self.bit(program.vars[var].object, stmt.proc) else { continue };
                if at_start.contains(bit) && seen.insert(bit) && paths::is_set_first(program, var, id) {
                    self.set_first.entry(id.next()).or_default().push(bit);
                }
            }
        }
        self.set_first.len() > known
    }

    /// A procedure's output parameters, each with its bit.
    fn outputs(&self, proc: ProcId) -> impl Iterator<Item = (VarId, usize)> {
        let params = self.program.procs[proc].params.iter().filter(|&&param| self.program.vars[param].is_output);
        params.filter_map(move |&param| Some((param, self.bit(self.program.vars[param].object, proc)?)))
    }

    fn bit(&self, object: ObjectId, proc: ProcId) -> Option<usize> {
        if self.program.objects[object].frame.is_some_and(|frame| frame != proc) {
            return None;
        }
        self.result.bits.get(&object).copied()
    }

    fn exposed_by(&self, id: StmtId) -> Option<&FixedBitSet> {
        self.exposed[self.program.known_callee(id)?].as_ref()
    }

    fn uses(&self, id: StmtId) -> Uses {
        let (program, stmt) = (self.program, &self.program.stmts[id]);
        let mut used = Uses { stops: stmt.as_call().is_some() && self.calls.stops(program, id), ..Uses::default() };
        let passed = stmt.as_call().zip(program.known_callee(id));
        let passed = passed.into_iter().flat_map(|(call, callee)| call.args.iter().zip(&program.procs[callee].params));
        let unread: Vec<_> = passed.filter(|(_, param)| self.overwritten.contains(param)).map(|(arg, _)| arg).collect();
        stmt.walk_exprs(&mut |expr| {
            if let Some(var) = expr.as_scalar()
                && !unread.iter().any(|&arg| std::ptr::eq(arg, expr))
            {
                used.bits.extend(self.bit(program.vars[var].object, stmt.proc));
            }
        });
        if let StmtKind::Inactive { vars, .. } = &stmt.kind {
            used.bits.extend(vars.iter().filter_map(|&var| self.bit(program.vars[var].object, stmt.proc)));
        }
        if !self.has_memory[stmt.proc] {
            return used;
        }
        let exposed = self.exposed_by(id);
        let (mut has_operands_in_memory, mut may_read_outside) = (false, stmt.as_call().is_some());
        stmt.walk_exprs(&mut |expr| {
            if let ExprKind::Load(place) = &expr.kind
                && let Base::Pointer(pointer) = &place.base
            {
                has_operands_in_memory = true;
                may_read_outside |= pointer.as_scalar().is_none_or(|var| !program.vars[var].restricted);
            }
        });
        for location in self.effects.of(program, self.points_to, std::iter::once(id)).reads.iter() {
            match location {
                Location::Outside => used.escaped |= may_read_outside,
                Location::Object(object) => {
                    let is_summarized =
                        exposed.is_some() && !(has_operands_in_memory && program.objects[object].address_taken);
                    used.bits.extend(self.bit(object, stmt.proc).filter(|&bit| bit >= self.statics || !is_summarized));
                }
                _ => {}
            }
        }
        used
    }

    /// The live sets of a procedure, by `slot`. Only those at its ends, after calls and at the edges of loops are filled in.
    fn solve(&self, proc: ProcId, at_exit: &FixedBitSet) -> Vec<FixedBitSet> {
        let program = self.program;
        let Some(root) = program.procs[proc].root() else { return Vec::new() };
        let width = self.statics + self.locals[proc].len();
        let mut points = Vec::new();
        backward_order(program, root, &mut points);
        let uses: Vec<Uses> = program.subtree(root).map(|(id, _)| self.uses(id)).collect();
        let mut escaped = self.escaped.clone();
        escaped.grow(width);
        let has_escaped = |object: &&ObjectId| self.points_to.has_escaped(Location::Object(**object));
        escaped.extend(self.locals[proc].iter().filter(has_escaped).filter_map(|&object| self.bit(object, proc)));
        let is_stored = stored_points(program, root, &points);
        let mut live: Vec<FixedBitSet> =
            is_stored.iter().map(|&is_stored| FixedBitSet::with_capacity(if is_stored { width } else { 0 })).collect();
        live[slot(root, Point::After(root))].union_with(at_exit);
        live[slot(root, Point::After(root))].extend(self.outputs(proc).map(|output| output.1));
        let (mut changed, mut now) = (true, FixedBitSet::with_capacity(width));
        while std::mem::take(&mut changed) {
            let mut previous = None;
            for &point in &points {
                let mut successors = program.successors(point);
                if !previous.is_some_and(|previous| successors.contains(&previous)) {
                    now.clear();
                }
                successors.retain(|next| Some(*next) != previous);
                successors.into_iter().for_each(|next| now.union_with(&live[slot(root, next)]));
                previous = Some(point);
                let reader = match point {
                    Point::Before(id) => {
                        let stmt = &program.stmts[id];
                        let killed =
                            if let StmtKind::Declare(var) = stmt.kind { Some(var) } else { stmt.assigned_scalar() };
                        killed
                            .and_then(|var| self.bit(program.vars[var].object, proc))
                            .into_iter()
                            .for_each(|bit| now.remove(bit));
                        if matches!(stmt.kind, StmtKind::Block) {
                            self.set_first.get(&id).into_iter().flatten().for_each(|&bit| now.remove(bit));
                        }
                        Some(id)
                    }
                    // A counted loop reads its counter and its header again after each iteration.
                    Point::After(id) => {
                        let header =
                            program.stmts[id].parent.filter(|&parent| program.stmts[parent].counter().is_some());
                        let counter = header.and_then(|header| program.stmts[header].assigned_scalar());
                        now.extend(counter.and_then(|var| self.bit(program.vars[var].object, proc)));
                        header
                    }
                };
                if let Some(id) = reader {
                    let used = &uses[id.index() - root.index()];
                    if used.stops {
                        now.remove_range(self.statics..);
                    }
                    now.extend(used.bits.iter().copied());
                    self.exposed_by(id).into_iter().for_each(|exposed| now.union_with(exposed));
                    if used.escaped {
                        now.union_with(&escaped);
                    }
                }
                if is_stored[slot(root, point)] {
                    let stored = &mut live[slot(root, point)];
                    changed |= !now.is_subset(stored);
                    now.union_with(stored);
                    stored.clone_from(&now);
                }
            }
        }
        live
    }
}

/// By `slot`: whether a point is asked about, or is reached from any other than the next one in `points`.
fn stored_points(program: &Program, root: StmtId, points: &[Point]) -> Vec<bool> {
    let mut is_stored = vec![false; points.len()];
    let mut store = |point| is_stored[slot(root, point)] = true;
    store(Point::Before(root));
    store(Point::After(root));
    for (id, stmt) in program.subtree(root) {
        if stmt.as_loop().is_some() {
            store(Point::Before(id.next()));
        }
        if stmt.as_loop().is_some() || program.known_callee(id).is_some() || stmt.user_directive.is_some() {
            store(Point::After(id));
        }
    }
    for pair in points.windows(2) {
        program.successors(pair[1]).into_iter().filter(|next| *next != pair[0]).for_each(&mut store);
    }
    is_stored
}

fn backward_order(program: &Program, stmt: StmtId, points: &mut Vec<Point>) {
    points.push(Point::After(stmt));
    let children: Vec<StmtId> = program.children(stmt).collect();
    children.into_iter().rev().for_each(|child| backward_order(program, child, points));
    points.push(Point::Before(stmt));
}
