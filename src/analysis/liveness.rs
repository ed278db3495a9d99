//! Which scalars hold a value that may still be read, at the edges of each loop.

use fixedbitset::FixedBitSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::calls::CallGraph;
use super::effects::Effects;
use super::points_to::{Location, PointsTo};
use crate::ir::{Arena, Base, ExprKind, Id, ObjectId, Point, ProcId, Program, StmtId, StmtKind, VarId};

/// Only output parameters and the scalars that some loop assigns are followed.
#[derive(Debug, Default)]
pub struct Liveness {
    /// Static scalars have the low bits. Each procedure numbers its own after them.
    bits: FxHashMap<ObjectId, usize>,
    /// For each loop: what is live as an iteration starts, and after the loop.
    loops: FxHashMap<StmtId, [FixedBitSet; 2]>,
}

struct Solver<'a> {
    program: &'a Program,
    points_to: &'a PointsTo<'a>,
    effects: &'a Effects,
    result: Liveness,
    statics: usize,
    escaped: FixedBitSet,
    locals: Arena<ProcId, Vec<ObjectId>>,
    /// The static scalars that each procedure may read before it writes them.
    exposed: Arena<ProcId, Option<FixedBitSet>>,
    /// The output parameters that every call sets before it reads them.
    overwritten: FxHashSet<VarId>,
}

impl Liveness {
    pub fn new(program: &Program, calls: &CallGraph, points_to: &PointsTo, effects: &Effects) -> Self {
        let mut solver = Solver::new(program, points_to, effects);
        let none = FixedBitSet::with_capacity(solver.statics);
        for proc in calls.bottom_up().filter(|&proc| !calls.nodes[proc].is_recursive) {
            let outputs: Vec<(VarId, usize)> = solver.outputs(proc).collect();
            if none.is_empty() && outputs.is_empty() {
                continue;
            }
            let Some(live) = solver.solve(proc, &none).into_iter().next() else { continue };
            solver.exposed[proc] = Some(live.ones().take_while(|&bit| bit < none.len()).collect());
            solver.overwritten.extend(outputs.iter().filter(|output| !live.contains(output.1)).map(|output| output.0));
        }
        let mut at_exit: Arena<ProcId, FixedBitSet> = program.procs.ids().map(|_| solver.escaped.clone()).collect();
        for (proc, root) in calls.top_down().filter_map(|proc| Some((proc, program.procs[proc].root()?))) {
            if !calls.knows_all_calls_of(proc) {
                at_exit[proc].insert_range(..);
            }
            let live = solver.solve(proc, &at_exit[proc]);
            for (id, stmt) in program.subtree(root) {
                let after = &live[slot(root, Point::After(id))];
                if let Some(callee) = program.known_callee(id) {
                    at_exit[callee].extend(after.ones().take_while(|&bit| bit < solver.statics));
                } else if stmt.as_loop().is_some() {
                    solver.result.loops.insert(id, [live[slot(root, Point::Before(id.next()))].clone(), after.clone()]);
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
    fn new(program: &'a Program, points_to: &'a PointsTo, effects: &'a Effects) -> Self {
        let in_loops =
            program.stmts.iter().filter(|(id, stmt)| stmt.as_loop().is_some() || program.enclosing_loop(*id).is_some());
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
        Self { program, points_to, effects, result, statics, escaped, locals, exposed, overwritten }
    }

    /// A procedure's output parameters, each with its bit.
    fn outputs(&self, proc: ProcId) -> impl Iterator<Item = (VarId, usize)> {
        let params = self.program.procs[proc].params.iter().filter(|&&param| self.program.vars[param].is_output);
        params.filter_map(move |&param| Some((param, self.bit(self.program.vars[param].object, proc)?)))
    }

    fn bit(&self, object: ObjectId, proc: ProcId) -> Option<usize> {
        self.result
            .bits
            .get(&object)
            .copied()
            .filter(|_| self.program.objects[object].frame.is_none_or(|frame| frame == proc))
    }

    /// What a statement itself may read.
    fn uses(&self, id: StmtId, width: usize) -> FixedBitSet {
        let (program, stmt) = (self.program, &self.program.stmts[id]);
        let mut used = FixedBitSet::with_capacity(width);
        let passed = stmt.as_call().zip(program.known_callee(id));
        let passed = passed.into_iter().flat_map(|(call, callee)| call.args.iter().zip(&program.procs[callee].params));
        let unread: Vec<_> = passed.filter(|(_, param)| self.overwritten.contains(param)).map(|(arg, _)| arg).collect();
        stmt.walk_exprs(&mut |expr| {
            let var = expr.as_scalar().filter(|_| !unread.iter().any(|&arg| std::ptr::eq(arg, expr)));
            used.extend(var.and_then(|var| self.bit(program.vars[var].object, stmt.proc)))
        });
        if let StmtKind::Inactive { vars, .. } = &stmt.kind {
            used.extend(vars.iter().filter_map(|&var| self.bit(program.vars[var].object, stmt.proc)));
        }
        let locals = &self.locals[stmt.proc];
        if self.statics == 0 && locals.iter().all(|&object| program.objects[object].is_register()) {
            return used;
        }
        let exposed = program.known_callee(id).and_then(|callee| self.exposed[callee].as_ref());
        used.extend(exposed.into_iter().flat_map(FixedBitSet::ones));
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
                Location::Outside if may_read_outside => {
                    used.union_with(&self.escaped);
                    let escaped = locals.iter().filter(|&&object| self.points_to.has_escaped(Location::Object(object)));
                    used.extend(escaped.filter_map(|&object| self.bit(object, stmt.proc)));
                }
                Location::Object(object) => {
                    let is_summarized =
                        exposed.is_some() && !(has_operands_in_memory && program.objects[object].address_taken);
                    used.extend(self.bit(object, stmt.proc).filter(|&bit| bit >= self.statics || !is_summarized));
                }
                _ => {}
            }
        }
        used
    }

    /// The live set at each point of a procedure, by `slot`.
    fn solve(&self, proc: ProcId, at_exit: &FixedBitSet) -> Vec<FixedBitSet> {
        let program = self.program;
        let Some(root) = program.procs[proc].root() else { return Vec::new() };
        let width = self.statics + self.locals[proc].len();
        let mut points = Vec::new();
        backward_order(program, root, &mut points);
        let uses: Vec<FixedBitSet> = program.subtree(root).map(|(id, _)| self.uses(id, width)).collect();
        let mut live = vec![FixedBitSet::with_capacity(width); points.len()];
        live[slot(root, Point::After(root))].union_with(at_exit);
        live[slot(root, Point::After(root))].extend(self.outputs(proc).map(|output| output.1));
        let (mut changed, mut now) = (true, FixedBitSet::with_capacity(width));
        while std::mem::take(&mut changed) {
            for &point in &points {
                now.clear();
                program.successors(point).into_iter().for_each(|next| now.union_with(&live[slot(root, next)]));
                let reader = match point {
                    Point::Before(id) => {
                        let stmt = &program.stmts[id];
                        let killed =
                            if let StmtKind::Declare(var) = stmt.kind { Some(var) } else { stmt.assigned_scalar() };
                        killed
                            .and_then(|var| self.bit(program.vars[var].object, proc))
                            .into_iter()
                            .for_each(|bit| now.remove(bit));
                        Some(id)
                    }
                    // A counted loop reads its header again after each iteration.
                    Point::After(id) => {
                        program.stmts[id].parent.filter(|&parent| program.stmts[parent].counter().is_some())
                    }
                };
                reader.into_iter().for_each(|id| now.union_with(&uses[id.index() - root.index()]));
                if !now.is_subset(&live[slot(root, point)]) {
                    live[slot(root, point)].union_with(&now);
                    changed = true;
                }
            }
        }
        live
    }
}

fn backward_order(program: &Program, stmt: StmtId, points: &mut Vec<Point>) {
    points.push(Point::After(stmt));
    let children: Vec<StmtId> = program.children(stmt).collect();
    children.into_iter().rev().for_each(|child| backward_order(program, child, points));
    points.push(Point::Before(stmt));
}
