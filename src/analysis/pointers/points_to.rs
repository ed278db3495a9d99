//! Which storage each pointer may reach, over the whole program and field by field.
//!
//! This is Andersen's analysis. It ignores order and offsets; `values` and `storage` refine it.
//!
//! A pointer may also travel as bytes, as integers or through a union. Such numbers carry the targets of whatever
//! their storage may hold, through any arithmetic.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};
use tracing::debug;

use crate::analysis::set::Set;
use crate::analysis::structure::CallGraph;
use crate::ir::{
    ArgumentUse, Base, Call, Callee, Expr, ExprKind, Meaning, ObjectId, Place, ProcId, Program, Returns, Routine,
    SideEffect, Stmt, StmtId, StmtKind, Type, Var, VarId,
};

/// All the storage that one declaration or one allocating call ever makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Location {
    /// Storage that unknown code can reach, whether its own or escaped to it.
    Outside,
    Text,
    Object(ObjectId),
    Heap(StmtId),
}

pub type Locations = Set<Location>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Node {
    Register(ObjectId),
    Field(Location, u32),
    /// What is stored at an unknown field: every load may see it.
    Anywhere(Location),
    /// Everything stored in a location.
    Contents(Location),
    Result(ProcId),
    /// One field of a record that a procedure returns, or what may be in any of them.
    ResultField(ProcId, Option<u32>),
    Escaped,
    Temporary(u32),
}

#[derive(Debug, Default)]
struct Vertex {
    targets: Locations,
    pending: Locations,
    flows_to: Vec<Node>,
    /// Loads and stores through this pointer: the field, and the node loaded into or stored from.
    loads: Vec<(Option<u32>, Node)>,
    stores: Vec<(Option<u32>, Node)>,
}

/// Rows that lie behind their table in one allocation, and count as another.
#[derive(Clone, Copy, Debug)]
pub struct Carving<'a> {
    /// The allocation.
    pub table: StmtId,
    /// The statement that works out where the rows start. It stands for their allocation.
    pub stmt: StmtId,
    pub start: &'a Place,
}

#[derive(Debug)]
pub struct PointsTo<'a> {
    program: &'a Program,
    vertices: FxHashMap<Node, Vertex>,
    edges: FxHashSet<(Node, Node)>,
    queue: VecDeque<Node>,
    temporaries: u32,
    /// Whether the procedure being added may read a pointer as integers of any size.
    puns_types: bool,
    pub wrappers: FxHashSet<ProcId>,
    pub carvings: Vec<Carving<'a>>,
    /// The buffers of all nonblocking sends, and of all nonblocking receives.
    pub sent: Locations,
    pub received: Locations,
}

impl<'a> PointsTo<'a> {
    pub(super) fn solved_with(
        program: &'a Program,
        calls: &CallGraph,
        wrappers: FxHashSet<ProcId>,
        carvings: Vec<Carving<'a>>,
    ) -> Self {
        let mut graph = Self {
            carvings,
            program,
            vertices: FxHashMap::default(),
            edges: FxHashSet::default(),
            queue: VecDeque::new(),
            temporaries: 0,
            puns_types: false,
            wrappers,
            sent: Locations::default(),
            received: Locations::default(),
        };
        graph.add_outside_world(calls);
        for id in program.stmts.ids() {
            graph.add_statement(id, calls);
        }
        graph.solve();
        for (routine, buffer) in program.stmts.ids().filter_map(|id| program.posted_buffer(id)) {
            let targets = graph.targets(buffer);
            if routine.use_of(0) == ArgumentUse::Read { &mut graph.sent } else { &mut graph.received }.absorb(&targets);
        }
        graph
    }

    fn add_outside_world(&mut self, calls: &CallGraph) {
        let program = self.program;
        self.add(Node::Escaped, &Set::one(Location::Outside));
        self.vertex(Node::Escaped).loads.push((None, Node::Escaped));
        let outside = self.temporary();
        self.add(outside, &Set::one(Location::Outside));
        self.vertex(Node::Escaped).stores.push((None, outside));
        for (id, object) in program.objects.iter() {
            if object.leaked || object.exported && (calls.gap.is_some() || !object.defined) {
                self.add(Node::Escaped, &Set::one(Location::Object(id)));
            }
            for initial in &object.initial {
                let node = self.stored_node(Location::Object(id), None);
                self.flow(initial, node);
            }
        }
        for (id, proc) in program.procs.iter() {
            let node = &calls.nodes[id];
            if node.has_unknown_callers {
                debug!("unknown code may call `{}`", proc.name);
            }
            if node.has_unknown_callers || !node.is_reachable || proc.is_main {
                for &param in proc.params.iter().filter(|&&param| program.vars[param].ty.may_hold_pointers()) {
                    let node = self.variable_node(param);
                    self.connect(outside, node);
                    if program.vars[param].is_output {
                        self.connect(node, Node::Escaped);
                    }
                }
                self.connect(Node::Result(id), Node::Escaped);
            }
        }
    }

    fn add_statement(&mut self, id: StmtId, calls: &CallGraph) {
        let program = self.program;
        let stmt = &program.stmts[id];
        self.puns_types = program.procs[stmt.proc].puns_types;
        if calls.nodes[stmt.proc].runs_under_unknown_callers {
            // Any unknown call may come back here, so it reaches the static storage named here.
            stmt.for_each_var(&mut |var| {
                if program.object_of(var).frame.is_none() {
                    self.add(Node::Escaped, &Set::one(Location::Object(program.vars[var].object)));
                }
            });
        }
        stmt.walk_exprs(&mut |expr| {
            let ExprKind::Convert(inner) = &expr.kind else { return };
            if inner.ty == Type::Pointer && expr.ty != Type::Bool || expr.ty == Type::Pointer {
                if inner.unconverted().kind != ExprKind::Int(0) {
                    debug!("an address is a number on line {} of `{}`", stmt.span.line, program.procs[stmt.proc].name);
                }
                self.flow(inner, Node::Escaped);
            }
        });
        match &stmt.kind {
            StmtKind::Assign(place, value) if !place.in_union && self.copied_record(value).is_some() => {
                self.copy_fields(value, |this, field| this.node_of_field(place, Some(field)));
            }
            StmtKind::Assign(place, value) if self.may_carry_pointers(place) => {
                let node = self.written_node(place);
                self.flow(value, node);
            }
            StmtKind::Return(Some(value)) => {
                self.flow(value, Node::Result(stmt.proc));
                if self.copied_record(value).is_some() {
                    self.copy_fields(value, |_, field| Node::ResultField(stmt.proc, Some(field)));
                } else if value.ty == Type::Aggregate {
                    self.flow(value, Node::ResultField(stmt.proc, None));
                }
            }
            StmtKind::Call(_)
                if !calls.nodes[stmt.proc].is_reachable
                    && program.known_callee(id).is_some_and(|callee| calls.nodes[callee].is_reachable) =>
            {
                self.add_dead_call(stmt)
            }
            StmtKind::Call(call) => self.add_call(id, call),
            _ => {}
        }
    }

    /// A call that cannot run tells its callee nothing.
    fn add_dead_call(&mut self, stmt: &Stmt) {
        if let Some(result) = stmt.target().filter(|place| place.ty.may_hold_pointers()) {
            let node = self.written_node(result);
            self.add(node, &Set::one(Location::Outside));
        }
    }

    fn add_call(&mut self, site: StmtId, call: &Call) {
        let returns_pointers = call.result.as_ref().is_some_and(|place| place.ty.may_hold_pointers());
        let is_known = self.program.known_callee(site).is_some();
        let result =
            match call.result.as_ref().filter(|place| returns_pointers || is_known && self.may_carry_pointers(place)) {
                Some(place) => self.written_node(place),
                None => self.temporary(),
            };
        match (&call.callee, self.program.known_callee(site)) {
            (_, Some(callee)) => {
                for (&param, arg) in self.program.procs[callee].params.iter().zip(&call.args) {
                    let ty = self.program.vars[param].ty;
                    if ty == Type::Aggregate && self.copied_record(arg).is_some() {
                        let location = Location::Object(self.program.vars[param].object);
                        self.copy_fields(arg, |this, field| this.stored_node(location, Some(field)));
                    } else if ty.may_hold_pointers() || arg.ty.is_integer() && can_copy_pointers(ty) {
                        let param = self.variable_node(param);
                        self.flow(arg, param);
                    } else if arg.ty.may_hold_pointers() {
                        self.flow(arg, Node::Escaped);
                    }
                }
                if self.wrappers.contains(&callee) {
                    self.add(result, &Set::one(Location::Heap(site)));
                } else if let Some((place, fields)) =
                    call.result.as_ref().and_then(|own| Some((own, self.fields_of(own)?)))
                {
                    for field in fields {
                        let into = self.node_of_field(place, Some(field));
                        self.connect(Node::ResultField(callee, Some(field)), into);
                        self.connect(Node::ResultField(callee, None), into);
                    }
                } else {
                    self.connect(Node::Result(callee), result);
                }
            }
            (Callee::Library(routine), _) if !routine.is_unpredictable() => {
                self.add_library_call(site, routine, &call.args, result)
            }
            _ => {
                debug!("unknown code gets the arguments on line {}", self.program.stmts[site].span.line);
                for arg in call.args.iter().filter(|arg| arg.ty.may_hold_pointers()) {
                    self.flow(arg, Node::Escaped);
                }
                self.add(result, &Set::one(Location::Outside));
            }
        }
    }

    fn add_library_call(&mut self, site: StmtId, routine: &Routine, args: &[Expr], result: Node) {
        let nodes: Vec<Node> = args.iter().take(2).map(|arg| self.node_of(arg)).collect();
        match (routine.returns, &nodes[..]) {
            (Returns::Allocation | Returns::FilledAllocation, _) => self.add(result, &Set::one(Location::Heap(site))),
            (Returns::Argument, [first, ..]) => self.connect(*first, result),
            _ => self.add(result, &Set::one(Location::Outside)),
        }
        match nodes[..] {
            [to, from] if routine.meaning == Some(Meaning::Copy) => {
                let copied = self.temporary();
                self.vertex(from).loads.push((None, copied));
                self.vertex(to).stores.push((None, copied));
            }
            [old, _] if routine.allocates() && routine.releases() => {
                let moved = self.stored_node(Location::Heap(site), None);
                self.vertex(old).loads.push((None, moved));
            }
            // A pointer that goes through a file may come back as any other that did.
            [pointer, ..] if routine.effect == SideEffect::InputOutput && is_address_of_pointer(&args[0]) => {
                let outside = self.temporary();
                self.add(outside, &Set::one(Location::Outside));
                self.vertex(pointer).loads.push((None, Node::Escaped));
                self.vertex(pointer)
                    .stores
                    .extend((routine.use_of(0) == ArgumentUse::Write).then_some((None, outside)));
            }
            [text, cursor] if routine.use_of(1) == ArgumentUse::Cursor => self.vertex(cursor).stores.push((None, text)),
            _ => {}
        }
    }

    /// Lets the pointers in `expr` flow into a node.
    fn flow(&mut self, expr: &Expr, into: Node) {
        match &expr.kind {
            ExprKind::Load(place) if !self.may_carry_pointers(place) => {}
            ExprKind::Convert(_) | ExprKind::Unary(..) | ExprKind::Binary(..) | ExprKind::Select(_)
                if expr.ty.is_integer() =>
            {
                expr.for_each_operand(&mut |operand| {
                    if operand.ty.is_integer() {
                        self.flow(operand, into);
                    }
                });
            }
            _ if !expr.ty.may_hold_pointers() && !matches!(expr.kind, ExprKind::Load(_)) => {}
            ExprKind::Address(place) if self.carving_at(place).is_some() => self.add(into, &self.targets(expr)),
            ExprKind::Address(place) => match &place.base {
                Base::Var(var) => self.add(into, &Set::one(Location::Object(self.program.vars[*var].object))),
                Base::Pointer(pointer) => self.flow(pointer, into),
            },
            ExprKind::Load(place) => self.load(place, place.field, into),
            ExprKind::Output(param) => {
                let param = self.variable_node(*param);
                self.connect(param, into)
            }
            ExprKind::Select(parts) => parts[1..].iter().for_each(|part| self.flow(part, into)),
            ExprKind::Unknown(parts) => {
                parts.iter().filter(|part| part.ty.may_hold_pointers()).for_each(|part| self.flow(part, into))
            }
            _ => self.add(into, &constant_targets(expr)),
        }
    }

    fn load(&mut self, place: &Place, field: Option<u32>, into: Node) {
        match &place.base {
            Base::Var(var) if self.program.is_register(*var) => {
                self.connect(Node::Register(self.program.vars[*var].object), into)
            }
            Base::Var(var) => self.connect_load(Location::Object(self.program.vars[*var].object), field, into),
            Base::Pointer(pointer) => {
                let pointer = self.node_of(pointer);
                self.vertex(pointer).loads.push((field, into));
            }
        }
    }

    /// The fields with pointers of a place that is one record, if it has such and all its members are listed.
    fn fields_of(&self, place: &Place) -> Option<Vec<u32>> {
        self.program.pointer_fields(place.record.filter(|_| !place.in_union)?).filter(|fields| !fields.is_empty())
    }

    fn copied_record<'e>(&self, value: &'e Expr) -> Option<(&'e Place, Vec<u32>)> {
        if let ExprKind::Load(place) = &value.kind { Some((place, self.fields_of(place)?)) } else { None }
    }

    /// Lets each field of a record flow into a node of its own.
    fn copy_fields(&mut self, value: &Expr, node_for: impl Fn(&mut Self, u32) -> Node) {
        let Some((place, fields)) = self.copied_record(value) else { return };
        for field in fields {
            let into = node_for(self, field);
            self.load(place, Some(field), into);
        }
    }

    /// Whether a place may hold a pointer, or a part of one. A record's numeric member does not.
    fn may_carry_pointers(&self, place: &Place) -> bool {
        let is_array = place.named_var().is_some_and(|var| self.program.vars[var].bounds.is_some());
        let is_carrier = can_copy_pointers(place.ty) || self.puns_types && place.ty.is_integer();
        place.ty.may_hold_pointers() || place.in_union || is_carrier && place.field.is_none() && !is_array
    }

    fn node_of(&mut self, expr: &Expr) -> Node {
        if let Some(var) = expr.as_scalar().filter(|&var| self.program.is_register(var)) {
            return Node::Register(self.program.vars[var].object);
        }
        let node = self.temporary();
        self.flow(expr, node);
        node
    }

    fn written_node(&mut self, place: &Place) -> Node {
        self.node_of_field(place, place.field)
    }

    fn node_of_field(&mut self, place: &Place, field: Option<u32>) -> Node {
        match &place.base {
            Base::Var(var) if self.program.is_register(*var) => self.variable_node(*var),
            Base::Var(var) => self.stored_node(Location::Object(self.program.vars[*var].object), field),
            Base::Pointer(pointer) => {
                let (pointer, value) = (self.node_of(pointer), self.temporary());
                self.vertex(pointer).stores.push((field, value));
                value
            }
        }
    }

    fn variable_node(&mut self, var: VarId) -> Node {
        let object = self.program.vars[var].object;
        if self.program.is_register(var) {
            Node::Register(object)
        } else {
            self.stored_node(Location::Object(object), None)
        }
    }

    fn stored_node(&mut self, location: Location, field: Option<u32>) -> Node {
        let node = field.map_or(Node::Anywhere(location), |field| Node::Field(location, field));
        self.connect(node, Node::Contents(location));
        node
    }

    fn connect_load(&mut self, location: Location, field: Option<u32>, into: Node) {
        for node in loaded_nodes(location, field) {
            self.connect(node, into);
        }
    }

    fn temporary(&mut self) -> Node {
        self.temporaries += 1;
        Node::Temporary(self.temporaries)
    }

    fn vertex(&mut self, node: Node) -> &mut Vertex {
        self.vertices.entry(node).or_default()
    }

    fn add(&mut self, node: Node, locations: &Locations) {
        let vertex = self.vertex(node);
        let was_idle = vertex.pending.is_empty();
        let new = vertex.targets.absorb(locations);
        vertex.pending.absorb(&new);
        if was_idle && !new.is_empty() {
            self.queue.push_back(node);
        }
    }

    fn connect(&mut self, from: Node, to: Node) {
        if from != to && self.edges.insert((from, to)) {
            let vertex = self.vertex(from);
            vertex.flows_to.push(to);
            let targets = vertex.targets.clone();
            self.add(to, &targets);
        }
    }

    fn solve(&mut self) {
        while let Some(node) = self.queue.pop_front() {
            let vertex = self.vertex(node);
            let new = std::mem::take(&mut vertex.pending);
            let (flows_to, loads, stores) = (vertex.flows_to.clone(), vertex.loads.clone(), vertex.stores.clone());
            flows_to.into_iter().for_each(|to| self.add(to, &new));
            for location in new.iter() {
                loads.iter().for_each(|&(field, into)| self.connect_load(location, field, into));
                for &(field, from) in &stores {
                    let into = self.stored_node(location, field);
                    self.connect(from, into);
                }
            }
        }
    }

    fn solved(&self, node: Node) -> impl Iterator<Item = Location> + '_ {
        self.vertices.get(&node).into_iter().flat_map(|vertex| vertex.targets.iter())
    }

    /// Where a pointer may point. One that was made in a way not followed here points outside.
    pub fn targets(&self, pointer: &Expr) -> Locations {
        match &pointer.kind {
            _ if !pointer.ty.may_hold_pointers() => Set::default(),
            ExprKind::Address(place) => match self.carving_at(place) {
                Some(carving) => Set::one(Location::Heap(carving.stmt)),
                None => self.locations(place),
            },
            ExprKind::Load(place) => match place.base_var().filter(|&var| self.program.is_register(var)) {
                Some(var) => self.targets_of_var(var),
                None => self.held_in(&self.locations(place), place.field),
            },
            ExprKind::Output(param) => self.targets_of_var(*param),
            ExprKind::Select(parts) => parts[1..].iter().flat_map(|part| self.targets(part)).collect(),
            ExprKind::Unknown(parts) => parts.iter().flat_map(|part| self.targets(part)).collect(),
            _ => constant_targets(pointer),
        }
    }

    /// The rows that start at a place.
    pub fn carving_at(&self, place: &Place) -> Option<&Carving<'a>> {
        self.carvings.iter().find(|carving| std::ptr::eq(carving.start, place))
    }

    pub fn targets_of_var(&self, var: VarId) -> Locations {
        let Var { object, ty, .. } = self.program.vars[var];
        if !ty.may_hold_pointers() {
            return Set::default();
        }
        self.solved(if self.program.is_register(var) {
            Node::Register(object)
        } else {
            Node::Contents(Location::Object(object))
        })
        .collect()
    }

    /// The targets of the pointers that are stored in `locations`.
    pub fn held_in(&self, locations: &Locations, field: Option<u32>) -> Locations {
        locations.iter().flat_map(|location| loaded_nodes(location, field)).flat_map(|node| self.solved(node)).collect()
    }

    /// Some locations, with all that their pointers lead to.
    pub fn reachable_from(&self, mut locations: Locations) -> Locations {
        let mut new = locations.clone();
        while !new.is_empty() {
            new = locations.absorb(&self.held_in(&new, None));
        }
        locations
    }

    /// The storage that a place may be.
    pub fn locations(&self, place: &Place) -> Locations {
        match &place.base {
            Base::Var(var) => Set::one(Location::Object(self.program.vars[*var].object)),
            Base::Pointer(pointer) => self.targets(pointer),
        }
    }

    pub fn has_escaped(&self, location: Location) -> bool {
        self.vertices.get(&Node::Escaped).is_some_and(|vertex| vertex.targets.contains(location))
    }

    /// Whether an access to `location` may reach an object.
    pub fn may_reach(&self, location: Location, object: ObjectId) -> bool {
        let own = Location::Object(object);
        location == own || location == Location::Outside && self.has_escaped(own)
    }

    pub fn may_overlap(&self, a: &Locations, b: &Locations) -> bool {
        let reaches = |a: &Locations, b: &Locations| {
            a.contains(Location::Outside) && b.iter().any(|location| self.has_escaped(location))
        };
        a.intersects(b) || reaches(a, b) || reaches(b, a)
    }
}

/// Whether programs copy pointers in numbers of this type.
fn can_copy_pointers(ty: Type) -> bool {
    matches!(ty, Type::Int { bytes: 1 | 8.., .. })
}

fn is_address_of_pointer(expr: &Expr) -> bool {
    matches!(&expr.kind, ExprKind::Address(place) if place.ty == Type::Pointer && place.as_scalar().is_some())
}

fn loaded_nodes(location: Location, field: Option<u32>) -> impl Iterator<Item = Node> {
    let own = field.map_or(Node::Contents(location), |field| Node::Field(location, field));
    [Some(own), field.map(|_| Node::Anywhere(location))].into_iter().flatten()
}

fn constant_targets(pointer: &Expr) -> Locations {
    match pointer.unconverted().kind {
        ExprKind::Int(0) | ExprKind::Procedure(_) => Set::default(),
        _ if pointer.ty != Type::Pointer => Set::default(),
        ExprKind::Text => Set::one(Location::Text),
        _ => Set::one(Location::Outside),
    }
}
