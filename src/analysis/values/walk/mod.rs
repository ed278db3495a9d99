//! The abstract interpretation that gives the values: one walk over the statements, in the order in which they run.
//!
//! The state is each register's polynomial and the scope of conditions. A jump leaves its state at its label, and a phi stands
//! for the values that differ where paths meet (`joins`). A loop's body is walked once, after all that it changes has got a
//! phi or an unknown value (`loops`).

mod calls;
mod constants;
mod exprs;
mod joins;
mod loops;
mod records;
mod rows;
mod storage;

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use self::constants::Owner;
use self::exprs::guard;
pub(super) use self::records::Members;
use super::{Block, Displaced, Known, Origin, Promise, ScopeId, ScopeKind, State, Time, Values};
use crate::algebra::{Constraint, Poly, Sym};
use crate::analysis::pointers::{Cell, Effects, Location, Locations, PointsTo};
use crate::analysis::structure::CallGraph;
use crate::ir::{
    Arena, DataType, Expr, ExprKind, LabelId, Meaning, ObjectId, ProcId, Program, StmtId, StmtKind, Type, VarId,
};

/// One walk through one procedure.
#[derive(Default)]
struct Frame {
    pub is_home: bool,
    /// How many walks enclose it.
    pub depth: usize,
    pub scope: ScopeId,
    pub counted_loops: usize,
    pub addresses: FxHashMap<ObjectId, Sym>,
    /// The states that wait at labels further down.
    pub jumps: FxHashMap<LabelId, Vec<State>>,
    pub returns: Vec<(State, Poly)>,
    pub returned_members: Vec<Members>,
}

/// What a piece of code may change.
struct Changes {
    pub registers: Vec<VarId>,
    pub cells: Vec<Cell>,
    /// The registers that it only reads.
    pub inputs: Vec<VarId>,
}

struct Walker<'a> {
    pub program: &'a Program,
    pub calls: &'a CallGraph,
    pub points_to: &'a PointsTo<'a>,
    pub effects: &'a Effects,
    pub values: Values,
    pub frame: Frame,
    pub state: State,
    pub stmt: StmtId,
    pub clock: Time,
    /// Counts the jumps so far, to tell whether some code contained one.
    pub jump_count: usize,
    /// Each write to a scalar variable in memory, in order.
    pub scalar_writes: Vec<(Time, VarId)>,
    /// A variable for each pointer that lives in memory.
    pub pointer_vars: FxHashMap<ObjectId, VarId>,
    /// The statements of the large callees that were walked as shadows.
    pub large_shadows: usize,
    pub last_unwalked_call: Option<(Time, StmtId)>,
    /// What the latest call left in its output parameters, as far as that is known.
    pub outputs: Vec<(VarId, Poly)>,
    /// The members of the record that it returned.
    pub returned_members: Members,
    /// The procedure whose walk from its entry starts at each time.
    pub entries: FxHashMap<Time, ProcId>,
    /// For each table with its rows behind it, their block and its offset.
    pub carved: FxHashMap<Sym, (Sym, Poly)>,
    /// The elements whose addresses the open calls pass, each with its subscripts that have an extent.
    pub passed_elements: Vec<(Poly, Vec<Promise>)>,
    /// When a value was first chosen on each condition.
    pub choices: FxHashMap<Vec<Constraint>, Time>,
    pub assignments: Arena<ObjectId, u32>,
    /// The symbol for each literal that has a name.
    pub literals: FxHashMap<(Owner, Known), Sym>,
    /// The locations that anything writes.
    pub written: FxHashSet<Location>,
    /// The locations from which integers or pointers are loaded. Writes elsewhere are not logged.
    pub loaded: FxHashSet<Location>,
    backward_targets: FxHashSet<LabelId>,
    changes: FxHashMap<StmtId, Rc<Changes>>,
}

impl Values {
    pub fn new(program: &Program, calls: &CallGraph, points_to: &PointsTo, effects: &Effects) -> Self {
        let mut walker = Walker {
            program,
            calls,
            points_to,
            effects,
            values: Values { visits: program.stmts.table(), entered: program.procs.table(), ..Values::default() },
            frame: Frame::default(),
            state: State::default(),
            stmt: StmtId::default(),
            clock: 0,
            jump_count: 0,
            scalar_writes: Vec::new(),
            pointer_vars: program
                .vars
                .iter()
                .filter(|(id, var)| var.ty == Type::Pointer && !program.is_register(*id))
                .map(|(id, var)| (var.object, id))
                .collect(),
            large_shadows: 0,
            last_unwalked_call: None,
            outputs: Vec::new(),
            returned_members: Members::default(),
            entries: FxHashMap::default(),
            carved: FxHashMap::default(),
            passed_elements: Vec::new(),
            choices: FxHashMap::default(),
            assignments: program.objects.table(),
            literals: FxHashMap::default(),
            written: effects
                .procs
                .values()
                .iter()
                .flat_map(|summary| summary.writes.iter())
                .map(|cell| cell.0)
                .collect(),
            loaded: FxHashSet::from_iter([Location::Outside]),
            backward_targets: FxHashSet::default(),
            changes: FxHashMap::default(),
        };
        walker.survey();
        walker.define_constants();
        for proc in calls.top_down() {
            if walker.values.entered[proc] == 0 {
                walker.walk_from_entry(proc);
            }
        }
        walker.values.drop_flat_promises();
        walker.values
    }
}

impl Walker<'_> {
    fn survey(&mut self) {
        // Strides and extents are read too, though they are no statement's operands.
        let bounds = self.program.vars.values().iter().filter_map(|var| var.bounds.as_ref()?.size.as_ref());
        for size in bounds.chain(self.program.vars.values().iter().filter_map(|var| var.element_size.as_ref())) {
            size.walk(&mut |expr| {
                self.loaded.extend(expr.as_scalar().map(|var| Location::Object(self.program.vars[var].object)))
            });
        }
        for (id, object) in self.program.objects.iter() {
            // Static storage starts with a value, and so does a parameter.
            let is_parameter = object.frame.is_some_and(|proc| {
                self.program.procs[proc].params.iter().any(|&param| self.program.vars[param].object == id)
            });
            self.assignments[id] = u32::from(!object.initial.is_empty() || is_parameter);
        }
        for (id, stmt) in self.program.stmts.iter() {
            if let Some(var) = stmt.assigned_scalar() {
                self.assignments[self.program.vars[var].object] += 1;
            }
            if let (StmtKind::Goto(label), true) = (&stmt.kind, self.program.is_backward_jump(id)) {
                self.backward_targets.insert(*label);
            }
            if self.program.library_callee(id).is_some_and(|routine| routine.meaning == Some(Meaning::Copy)) {
                let records = stmt
                    .as_call()
                    .iter()
                    .flat_map(|call| &call.args)
                    .filter(|arg| self.program.record_behind(arg).is_some())
                    .collect::<Vec<_>>();
                self.loaded.extend(records.into_iter().flat_map(|arg| self.points_to.targets(arg)));
            }
            stmt.walk_exprs(&mut |expr| match &expr.kind {
                ExprKind::Load(place)
                    if (place.ty.is_tracked() || place.record.is_some())
                        && !place.base_var().is_some_and(|var| self.program.is_register(var)) =>
                {
                    self.loaded.extend(self.points_to.locations(place).iter());
                }
                _ => {}
            });
        }
    }

    pub fn tick(&mut self) -> Time {
        self.clock += 1;
        self.clock
    }

    pub fn snapshot(&self) -> State {
        State { time: self.clock, ..self.state.clone() }
    }

    pub fn enter_scope(&mut self, kind: ScopeKind, sibling: std::ops::Range<Time>) {
        let created = self.tick();
        self.state.scope = self.values.scopes.add(kind, Some(self.state.scope), created, sibling);
    }

    /// Enters a scope that says nothing but "not all paths lead here".
    pub fn enter_partial_scope(&mut self) {
        self.enter_scope(ScopeKind::Guard { constraints: Vec::new(), is_exact: false }, 0..0);
    }

    pub fn walk(&mut self, id: StmtId) {
        let program = self.program;
        self.stmt = id;
        let (first_access, first_unwalked) = (self.values.accesses.count() as u32, self.values.unwalked.len() as u32);
        if self.frame.is_home {
            self.values.visits[id].before = self.snapshot();
        }
        match &program.stmts[id].kind {
            StmtKind::Block => self.block(id),
            StmtKind::Declare(var) => self.declare(*var),
            StmtKind::Assign(place, value) => {
                let (members, value) = (self.members_of(value), self.value(value));
                self.note_displacement(&value);
                self.store(place, value);
                self.store_members(place, members);
            }
            StmtKind::Call(call) => self.call(id, call),
            StmtKind::If(condition) => self.branch(id, condition),
            StmtKind::Loop(found) => self.walk_loop(id, found),
            StmtKind::Label(label) => self.label(id, *label),
            StmtKind::Goto(label) => {
                let state = self.leave();
                self.frame.jumps.entry(*label).or_default().push(state);
            }
            StmtKind::Return(value) => {
                let value = value.as_ref().map_or(Poly::LOST, |expr| {
                    let (members, value) = (self.members_of(expr), self.value(expr));
                    self.frame.returned_members.push(members);
                    self.note_displacement(&value);
                    self.named_result(expr.ty, value)
                });
                let state = self.leave();
                self.frame.returns.push((state, value));
            }
            StmtKind::Inactive { vars, procs, assigned } => {
                let effects = self.effects;
                self.clobber(procs.iter().flat_map(|&proc| effects.procs[proc].writes.iter()));
                // Give the pointers that it names a value, so that the planner can follow them.
                for &var in vars.iter().filter(|&&var| program.vars[var].ty.may_hold_pointers()) {
                    let address = self.pointer_held_by(var);
                    if program.stmts[id].site.other_build.is_none() {
                        self.record_rows_access(&address, var);
                        self.record_unsized_access(address, var);
                    }
                }
                // A size that another build changes must not go into a clause.
                assigned
                    .iter()
                    .filter(|&&var| program.vars[var].ty.is_integer())
                    .for_each(|&var| self.set_variable(var, Poly::LOST));
            }
        }
        if self.frame.is_home {
            self.values.visits[id].after = self.snapshot();
            self.values.visits[id].accesses = first_access..self.values.accesses.count() as u32;
            self.values.visits[id].unwalked = first_unwalked..self.values.unwalked.len() as u32;
        }
    }

    pub fn note_displacement(&mut self, value: &Poly) {
        let (symbols, stmt) = (&self.values.symbols, &self.program.stmts[self.stmt]);
        if !self.frame.is_home || value.as_sym().is_some() {
            return;
        }
        let Some(root) = symbols.root(value) else { return };
        let is_own = symbols.block(root).is_some() && symbols[root].born > self.values.entered[stmt.proc];
        self.values.displaced.push(Displaced { value: value.clone(), is_new: is_own && stmt.as_call().is_none() });
    }

    /// Ends the current path, and returns its state.
    pub fn leave(&mut self) -> State {
        let state = self.snapshot();
        self.jump_count += 1;
        self.state.is_dead = true;
        self.enter_partial_scope();
        state
    }

    fn block(&mut self, id: StmtId) {
        let program = self.program;
        program.children(id).for_each(|child| self.walk(child));
        // Forgetting what can no longer be named keeps the states small.
        for child in program.children(id) {
            if let StmtKind::Declare(declared) = program.stmts[child].kind {
                let var = &program.vars[declared];
                let may_be_array_size = var.ty == Type::LONG;
                if var.scope.end <= program.stmts[id].positions.end || var.is_temporary() && !may_be_array_size {
                    self.state.set_register(declared, None);
                }
            }
        }
    }

    pub fn declare(&mut self, var: VarId) {
        if self.program.is_register(var) {
            // No path that leaves a C pointer unset can use it, as with a null one.
            let is_pointer = matches!(self.program.vars[var].c_type(), DataType::Pointer(_));
            return self.state.set_register(var, is_pointer.then(|| 0.into()));
        }
        let object = self.program.vars[var].object;
        let born = self.tick();
        let address = self.new_variable_block(object, born);
        self.frame.addresses.insert(object, address);
        if self.frame.is_home {
            self.values.addresses.insert(object, address);
        }
    }

    fn new_variable_block(&mut self, object: ObjectId, born: Time) -> Sym {
        let storage = &self.program.objects[object];
        let size = storage.size.as_ref().map(|size| self.value(size));
        let block = Block { size, object: Some(object), site: None, is_filled: storage.frame.is_none() };
        let sym = self.values.symbols.add(Origin::Block(block), Type::Pointer, born);
        self.values.symbols[sym].targets = Locations::one(Location::Object(object));
        sym
    }

    pub fn address_of(&mut self, object: ObjectId) -> Sym {
        let is_static = self.program.objects[object].frame.is_none();
        if let Some(&address) = if is_static { &self.values.addresses } else { &self.frame.addresses }.get(&object) {
            return address;
        }
        let address = self.new_variable_block(object, 0);
        if is_static { &mut self.values.addresses } else { &mut self.frame.addresses }.insert(object, address);
        address
    }

    fn branch(&mut self, id: StmtId, condition: &Expr) {
        // No edit flips the tests that a front end adds: for a reallocation, or for the ENTRY that was called.
        let (program, stmt) = (self.program, &self.program.stmts[id]);
        let is_hidden = |var: VarId| program.vars[var].is_temporary() && program.procs[stmt.proc].params.contains(&var);
        let is_users = !(stmt.host_only.is_some() && program.reallocations.contains(&id)
            || condition.any(|part| part.as_scalar().is_some_and(is_hidden)));
        let exactly = |(constraints, is_exact)| ScopeKind::Guard { constraints, is_exact };
        let [holds, fails] =
            if is_users { self.condition(condition) } else { self.constraints(condition).map(exactly) };
        let (before, jumps) = (self.snapshot(), self.jump_count);
        let [yes, no] = self.program.branches(id);
        self.enter_scope(holds, 0..0);
        let first_branch = self.state.scope;
        if self.frame.is_home {
            self.values.visits[id].branch = Some(self.state.scope);
        }
        self.walk(yes);
        let after_yes = self.snapshot();
        self.state = before.clone();
        self.enter_scope(fails, before.time + 1..self.clock + 1);
        self.values.scopes.pair(first_branch, self.state.scope);
        self.walk(no);
        let after_no = self.snapshot();
        self.join(vec![after_yes, after_no], self.jump_count > jumps);
    }

    fn label(&mut self, id: StmtId, label: LabelId) {
        let mut states = self.frame.jumps.remove(&label).unwrap_or_default();
        states.push(self.snapshot());
        self.join(states, true);
        if !self.backward_targets.contains(&label) {
            return;
        }
        // A jump from below may arrive with anything that the enclosing loop or procedure changes.
        let enclosing = self.program.enclosing_loop(id).map(StmtId::next);
        let Some(body) = enclosing.or(self.program.procs[self.program.stmts[id].proc].root()) else { return };
        let changes = self.changes_in(body);
        changes.registers.iter().for_each(|&var| self.state.set_register(var, None));
        let is_body = |kind: &ScopeKind| matches!(kind, ScopeKind::Loop(_)) && enclosing.is_some();
        let outer = self
            .values
            .scopes
            .chain(self.state.scope)
            .find(|(scope, entry)| *scope == self.frame.scope || is_body(&entry.kind));
        self.state =
            State { scope: outer.map_or(self.frame.scope, |(scope, _)| scope), is_dead: false, ..self.snapshot() };
        self.enter_partial_scope();
        self.clobber(changes.cells.iter().copied());
    }

    pub fn changes_in(&mut self, root: StmtId) -> Rc<Changes> {
        let program = self.program;
        let compute = || {
            let mut registers: Vec<VarId> = Vec::new();
            for (_, stmt) in program.subtree(root) {
                registers.extend(stmt.assigned_scalar());
                if let StmtKind::Inactive { assigned, .. } = &stmt.kind {
                    registers.extend(assigned.iter().filter(|&&var| program.vars[var].ty.is_integer()));
                }
            }
            registers.retain(|&var| program.is_register(var) && program.vars[var].ty.is_tracked());
            registers.sort();
            registers.dedup();
            let writes = self.effects.within(program, self.points_to, root).writes;
            let input = |expr: &Expr| expr.as_scalar().filter(|&var| expr.ty.is_integer() && program.is_register(var));
            let mut inputs = Vec::new();
            program.subtree(root).for_each(|(_, stmt)| stmt.walk_exprs(&mut |expr| inputs.extend(input(expr))));
            inputs.sort();
            inputs.dedup();
            // Each iteration also reads its loop's limit and step.
            let counter = program.stmts[root].parent.and_then(|around| program.stmts[around].counter());
            for end in counter.iter().flat_map(|counter| [&counter.limit, &counter.step]) {
                end.walk(&mut |expr| inputs.extend(input(expr)));
            }
            inputs.retain(|var| registers.binary_search(var).is_err());
            Rc::new(Changes { registers, cells: writes.iter().collect(), inputs })
        };
        Rc::clone(self.changes.entry(root).or_insert_with(compute))
    }

    /// Logs writes of which nothing but the place is known.
    pub fn clobber(&mut self, cells: impl Iterator<Item = Cell>) {
        let time = self.tick();
        let cells = cells.filter(|cell| self.loaded.contains(&cell.0) || self.points_to.has_escaped(cell.0));
        self.values.memory.record(self.points_to, time, cells, None);
    }

    /// The scopes for a true and for a false condition.
    pub fn condition(&mut self, condition: &Expr) -> [ScopeKind; 2] {
        self.constraints(condition).map(guard)
    }

    /// Starts a walk that knows only what a procedure's call sites agree on.
    fn walk_from_entry(&mut self, proc: ProcId) {
        let Some(root) = self.program.procs[proc].root() else { return };
        let created = self.tick();
        let scope = self.values.scopes.add(ScopeKind::Entry(proc), None, created, 0..0);
        self.state = State { scope, ..State::default() };
        self.frame = Frame::default();
        self.stmt = root;
        self.entries.insert(created, proc);
        let (args, members) = (self.merged_arguments(proc, created), self.merged_members(proc, created));
        self.walk_body(proc, root, args, members, true);
    }
}
