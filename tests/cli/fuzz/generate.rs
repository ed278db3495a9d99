//! Random programs. Most loops are built to be parallel, and then slip now and then: near misses find the faults.

use std::ops::Range;
use std::rc::Rc;

use fastrand::Rng;

use super::builds::Builds;
use super::names::Names;
use super::program::*;
use super::ranges::{Both, Ranged};
use super::records::LOCAL_FIELDS;

/// The statements that one procedure may execute, roughly.
const WORK: i64 = 4000;

/// How one iteration of a would-be parallel loop keeps apart from the others.
#[derive(Clone)]
pub struct Nest {
    /// Each array that it writes, the subscript that only this iteration has, and that subscript's position.
    pub outputs: Vec<(Rc<Array>, Expr, usize)>,
    /// Arrays that it has filled for its own use.
    pub scratch: Vec<Rc<Array>>,
    /// The scalars that it may set, and those that it has set on this path.
    pub temporaries: Vec<&'static str>,
    pub defined: Vec<&'static str>,
    /// The scalar that it reduces into, and the comparison for a maximum or minimum.
    pub reduction: (&'static str, Option<&'static str>),
    /// The chance that a reference ignores all this.
    pub sloppiness: f64,
}

/// What a statement can see.
#[derive(Clone, Default)]
pub struct Scope {
    pub arrays: Vec<Rc<Array>>,
    pub values: Vec<&'static str>,
    pub indices: Vec<&'static str>,
    /// The running loops' counters, innermost last. A procedure's `k` comes first.
    pub counters: Vec<Ranged>,
    pub nest: Option<Nest>,
    pub sees_globals: bool,
    pub has_records: bool,
    pub is_function: bool,
    is_main: bool,
    loops: usize,
    branches: usize,
    trips: i64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// It runs nests of its own.
    Sweep,
    /// It writes its first array, which is meant to be one iteration's own.
    Row,
    /// It writes element `k` of that array.
    Element,
    Function,
}

pub struct Generator {
    pub rng: Rng,
    pub program: Program,
    /// The value of `n`.
    pub n: Both,
    /// For each procedure, what it is for and how much work it does.
    pub roles: Vec<(Role, i64)>,
    work: i64,
}

pub fn generate(seed: u64, sizes: Range<i64>) -> Program {
    generate_with(seed, sizes.clone(), |rng, size| Features {
        has_records: rng.u8(..5) < 2,
        has_modules: rng.bool(),
        has_clashes: rng.bool(),
        builds: (rng.u8(..5) < 2).then(|| Builds::random(rng, size, sizes)),
    })
}

/// `features` gets the size.
pub fn generate_with(seed: u64, sizes: Range<i64>, features: impl FnOnce(&mut Rng, i64) -> Features) -> Program {
    let mut rng = Rng::with_seed(seed);
    let size = rng.i64(sizes);
    let program = Program {
        features: features(&mut rng, size),
        size,
        is_sized_at_run_time: rng.bool(),
        is_floating: rng.bool(),
        is_legacy: rng.u8(..3) == 0,
        is_indirect: rng.u8(..3) == 0,
        has_library: rng.u8(..6) == 0,
        arrays: Vec::new(),
        procedures: Vec::new(),
        main: Vec::new(),
        main_names: Names::default(),
    };
    let n = Both([size, program.builds().other_size]);
    let mut generator = Generator { rng, program, n, roles: Vec::new(), work: 0 };
    generator.declare_arrays();
    (0..generator.rng.usize(..5)).for_each(|_| generator.add_procedure());
    generator.add_main();
    generator.program
}

impl Generator {
    pub fn chance(&mut self, probability: f64) -> bool {
        self.rng.f64() < probability
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())].clone()
    }

    pub fn pick_array(&mut self, scope: &Scope, suits: impl Fn(&Rc<Array>) -> bool) -> Option<Rc<Array>> {
        self.rng.choice(scope.arrays.iter().filter(|array| suits(array)).collect::<Vec<_>>()).cloned()
    }

    fn declare_arrays(&mut self) {
        use {Shape::*, Storage::*};
        let (grid, usual) =
            (self.pick(&[Grid, Grid, FlatGrid, FlatGrid, Rows]), self.pick(&[Global, Heap, GlobalHeap]));
        let lower = self.pick(&[1, 1, 0, -2]);
        let shapes = [Line, Line, Line, Long, grid, grid, Line, Line];
        for (name, shape) in ["a", "b", "c", "w", "g", "h", "p", "q"].into_iter().zip(shapes) {
            let storage = match self.pick(&[usual, usual, usual, usual, Global, Local, Heap, GlobalHeap, Member]) {
                _ if ("p"..="q").contains(&name) => Pointer,
                storage if shape == Rows && !storage.is_allocated() => Heap,
                storage => storage,
            };
            if name <= "b" || self.chance(if storage == Pointer { 0.3 } else { 0.7 }) {
                let lower = if storage == Pointer { 1 } else { lower };
                self.program.arrays.push(Rc::new(Array { name: name.into(), shape, storage, lower }));
            }
        }
        if self.program.features.has_records {
            let storage = self.pick(&[Global, Local, Heap, GlobalHeap, Member]);
            // A type with default values cannot be in COMMON.
            let storage = if storage == Global && self.program.is_legacy { GlobalHeap } else { storage };
            let more = [("cells", Records, storage), ("d", Line, Boxed), ("e", Line, Boxed)];
            for (name, shape, storage) in more.into_iter().take(self.pick(&[1, 3])) {
                self.program.arrays.push(Rc::new(Array { name: name.into(), shape, storage, lower }));
            }
        }
    }

    fn scope(&self, arrays: Vec<Rc<Array>>, sees_globals: bool) -> Scope {
        let (values, indices) = (LOCAL_VALUES.into(), LOCAL_INDICES.into());
        let mut scope = Scope { arrays, values, indices, sees_globals, trips: 1, ..Scope::default() };
        if sees_globals {
            scope.arrays.extend(self.program.arrays.iter().filter(|array| array.storage.is_global()).cloned());
            scope.values.push(GLOBAL_VALUE);
            scope.indices.push(GLOBAL_INDEX);
        }
        scope
    }

    fn add_records(&mut self, scope: &mut Scope) {
        scope.has_records = self.program.features.has_records && (scope.is_main || self.rng.bool());
        if scope.has_records {
            scope.values.extend(LOCAL_FIELDS);
        }
    }

    fn add_procedure(&mut self) {
        let role = self.pick(&[Role::Sweep, Role::Sweep, Role::Row, Role::Element, Role::Function]);
        let grid = self.program.arrays.iter().map(|array| array.shape).find(|shape| shape.is_grid());
        let shapes = [Some(Shape::Line), Some(Shape::Line), grid.filter(|_| self.chance(0.4))];
        let mut arrays = Vec::new();
        for (name, shape) in ["x", "y", "z"].into_iter().zip(shapes.into_iter().flatten()) {
            let is_described = !self.program.is_legacy && self.chance(0.3);
            let storage = if is_described { Storage::DescribedArgument } else { Storage::Argument };
            arrays.push(Rc::new(Array { name: name.into(), shape, storage, lower: self.pick(&[1, 1, 0]) }));
        }
        let sees_globals = self.chance(if role == Role::Sweep { 0.6 } else { 0.3 });
        let mut scope = self.scope(arrays.clone(), sees_globals);
        scope.counters.push(Ranged::below(Expr::Name("k"), self.n));
        self.add_records(&mut scope);
        scope.is_function = role == Role::Function;
        scope.values.extend((!scope.is_function).then_some("r"));
        if matches!(role, Role::Element | Role::Function) {
            let outputs = vec![(arrays[0].clone(), Expr::Name("k"), 0)];
            let temporaries = LOCAL_VALUES.into_iter().chain(LOCAL_INDICES).collect();
            let reduction = (if scope.is_function { "s" } else { "r" }, None);
            scope.nest = Some(Nest { outputs, temporaries, reduction, ..self.nest(&scope) });
        }
        self.work = 0;
        let mut body: Vec<Stmt> = match role {
            Role::Row => {
                let first = Scope { arrays: arrays[..1].into(), ..scope.clone() };
                (0..self.rng.usize(1..3)).map(|_| self.for_loop(&scope, Some(&first))).collect()
            }
            _ => self.block(&mut scope, 3),
        };
        let result = scope.is_function.then(|| Expr::Wrap(self.value(&scope).with("+", Expr::Name("s")).into()));
        let (name, is_recursive) = (format!("f{}", self.roles.len() + 1), role == Role::Sweep && self.chance(0.25));
        if is_recursive {
            body.insert(self.rng.usize(..=body.len()), self.recursion(&name, &arrays));
        }
        let has_two_bodies = self.program.features.builds.is_some() && self.chance(0.2);
        let debug_prologue = has_two_bodies.then(|| self.statements(&mut scope));
        self.roles.push((role, self.work * if is_recursive { 3 } else { 1 }));
        let (has_records, names) = (scope.has_records, self.names(false, sees_globals));
        let procedure = Procedure { name, arrays, body, result, is_recursive, has_records, names, debug_prologue };
        self.program.procedures.push(procedure);
    }

    /// A call of the procedure itself, at most two deep, which may exchange its first two arrays.
    fn recursion(&mut self, name: &str, arrays: &[Rc<Array>]) -> Stmt {
        let mut arrays: Vec<View> = arrays.iter().cloned().map(View::Whole).collect();
        self.rng.shuffle(&mut arrays[..2]);
        let call = Call { name: name.into(), arrays, scalars: vec![Expr::Name("k").plus(-1), Expr::Name("r")] };
        let goes_on = Expr::IndexMod(Expr::Name("k").into(), Expr::Int(3).into()).with(">", Expr::Int(0));
        Stmt::If(goes_on, vec![Stmt::Call(call)], Vec::new())
    }

    fn add_main(&mut self) {
        let arrays = self.program.arrays.clone();
        let own = arrays.iter().filter(|array| !array.storage.is_global()).cloned().collect();
        let mut scope = Scope { is_main: true, ..self.scope(own, true) };
        self.add_records(&mut scope);
        let mut main = Vec::new();
        for array in &arrays {
            let is_allocated = array.storage.is_allocated() || array.storage == Storage::Boxed;
            main.extend(is_allocated.then(|| Stmt::Allocate(array.clone())));
            main.push(if array.storage == Storage::Pointer { self.point(array) } else { Stmt::Fill(array.clone()) });
        }
        self.work = 0;
        (0..3).for_each(|_| main.extend(self.block(&mut scope, 3)));
        // What is not printed is dead, which allows more.
        main.extend(arrays.iter().filter(|_| self.chance(0.8)).cloned().map(Stmt::PrintAll));
        main.extend(scope.values.iter().filter(|_| self.chance(0.4)).map(|&name| Stmt::Print(Expr::Name(name))));
        main.push(Stmt::Print(Expr::Name("s")));
        main.extend(arrays.into_iter().filter(|array| array.storage.is_allocated() && self.rng.bool()).map(Stmt::Free));
        self.program.main = main;
        self.program.main_names = self.names(true, true);
    }

    fn point(&mut self, pointer: &Rc<Array>) -> Stmt {
        // Assigning a record may move its allocatable component.
        let is_target = |array: &&Rc<Array>| !matches!(array.storage, Storage::Pointer | Storage::Boxed);
        let arrays = self.program.arrays.iter().filter(is_target).cloned().collect();
        let scope = self.scope(arrays, false);
        Stmt::Point(pointer.clone(), self.line(&scope))
    }

    fn block(&mut self, scope: &mut Scope, longest: usize) -> Vec<Stmt> {
        (0..self.rng.usize(1..=longest)).flat_map(|_| self.statements(scope)).collect()
    }

    pub fn statements(&mut self, scope: &mut Scope) -> Vec<Stmt> {
        self.work += scope.trips;
        let may_loop = scope.loops < COUNTERS.len() && scope.trips * self.n.most() + self.work < WORK;
        let is_inside = scope.nest.is_some();
        if self.program.features.builds.is_some() && self.chance(if is_inside { 0.04 } else { 0.2 }) {
            return vec![self.build_dependent(scope)];
        }
        if self.program.features.has_records
            && self.chance(0.15)
            && let Some(stmt) = self.record_assignment(scope)
        {
            return vec![stmt];
        }
        let roll = self.rng.u8(..100);
        let chosen = match (roll, is_inside) {
            (0..45, false) if may_loop => Some(self.for_loop(scope, Some(scope))),
            (45..55, false) if may_loop => Some(self.time_loop(scope)),
            (0..18, true) if may_loop && scope.loops < 3 => Some(self.for_loop(scope, None)),
            (18..22, true) if may_loop => return self.scratch(scope),
            (55..68, false) | (22..34, true) => self.call(scope),
            (68..75, false) | (34..46, true) if scope.branches < 2 => Some(self.branch(scope)),
            (75..78, false) | (46..49, true) => self.exit(scope),
            (78..82, false) => Some(Stmt::Print(self.value(scope))),
            (82..92, false) => return self.host_work(scope),
            _ => None,
        };
        vec![chosen.unwrap_or_else(|| self.assignment(scope))]
    }

    fn nest(&mut self, scope: &Scope) -> Nest {
        let comparison = self.pick(&[None, None, Some(">"), Some("<")]);
        let sum = if self.chance(0.7) { "s" } else { self.pick(&scope.values) };
        Nest {
            outputs: Vec::new(),
            scratch: Vec::new(),
            temporaries: vec!["t", "u", "ka"],
            defined: Vec::new(),
            reduction: (sum, comparison),
            sloppiness: self.pick(&[0.0, 0.0, 0.05, 0.2]),
        }
    }

    /// With `outputs`, it starts a nest that writes some of those arrays.
    fn for_loop(&mut self, scope: &Scope, outputs: Option<&Scope>) -> Stmt {
        let counter = COUNTERS[scope.loops];
        let (low, end) = self.loop_bounds(scope);
        let mut inner = Scope { loops: scope.loops + 1, trips: scope.trips * self.n.most(), ..scope.clone() };
        let own = Ranged(Expr::Name(counter), low.1.with(self.n - 1, i64::min), (end.2 - 1).with(0, i64::max));
        inner.counters.push(own.clone());
        if let Some(outputs) = outputs {
            let mut nest = self.nest(scope);
            for _ in 0..self.rng.usize(1..3) {
                let array = self.pick(&outputs.arrays);
                let (subscript, position) = (self.own_subscript(&own, array.shape), usize::from(self.chance(0.3)));
                if nest.outputs.iter().all(|(other, ..)| *other != array) {
                    nest.outputs.push((array, subscript, position));
                }
            }
            inner.nest = Some(nest);
        }
        let (step, keeps_counter) = (self.pick(&[1, 1, 1, 1, 1, 1, -1, -1, 2, 3, -2]), self.chance(0.04));
        Stmt::For { counter, low: low.0, end: end.0, step, keeps_counter, body: self.block(&mut inner, 3) }
    }

    /// A loop around nests.
    fn time_loop(&mut self, scope: &Scope) -> Stmt {
        let (counter, trips) = (COUNTERS[scope.loops], self.rng.i64(2..5));
        let mut inner = Scope { loops: scope.loops + 1, trips: scope.trips * trips, ..scope.clone() };
        inner.counters.push(Ranged(Expr::Name(counter), 0.into(), trips.into()));
        let body = [self.block(&mut inner, 3), self.block(&mut inner, 2)].concat();
        match self.chance(0.3) {
            true => Stmt::Repeat { counter, trips, body },
            false => {
                Stmt::For { counter, low: Expr::Int(0), end: Expr::Int(trips), step: 1, keeps_counter: false, body }
            }
        }
    }

    /// Fills an array, or most of it, for the rest of the iteration to read.
    fn scratch(&mut self, scope: &mut Scope) -> Vec<Stmt> {
        let Some(array) = self.pick_array(scope, |array| array.shape == Shape::Line && !scope.is_function) else {
            return Vec::new();
        };
        let counter = COUNTERS[scope.loops];
        let mut inner = scope.clone();
        inner.counters.push(Ranged::below(Expr::Name(counter), self.n));
        inner.arrays.retain(|other| *other != array);
        let target = Expr::Element(array.clone(), vec![Expr::Name(counter)]);
        let body = vec![Stmt::Assign(target, self.value(&inner))];
        let (low, end) = (Expr::Int(self.chance(0.1).into()), N.plus(-i64::from(self.chance(0.1))));
        let step = self.pick(&[1, 1, 1, 1, 1, 1, -1, 2]);
        let read = Expr::Element(array.clone(), vec![self.subscript(scope, Shape::Line)]);
        scope.nest.iter_mut().for_each(|nest| nest.scratch.push(array.clone()));
        let fill = Stmt::For { counter, low, end, step, keeps_counter: false, body };
        vec![fill, Stmt::Add(self.target(scope), Expr::Wrap(read.into()))]
    }

    fn branch(&mut self, scope: &Scope) -> Stmt {
        let mut sides = [(); 2].map(|()| Scope { branches: scope.branches + 1, ..scope.clone() });
        let test = match scope.counters.last() {
            // The branches may use subscripts that only this test keeps in bounds.
            Some(Ranged(counter, low, high)) if low.0[0] < high.0[0] && self.chance(0.4) => {
                let (last, bound) = (scope.counters.len() - 1, self.rng.i64(low.0[0]..high.0[0]));
                sides[0].counters[last].1 = low.with(bound + 1, i64::max);
                sides[1].counters[last].2 = high.with(bound, i64::min);
                counter.clone().with(">", Expr::Int(bound))
            }
            _ => self.condition(scope),
        };
        let then = self.block(&mut sides[0], 2);
        Stmt::If(test, then, if self.rng.bool() { self.block(&mut sides[1], 2) } else { Vec::new() })
    }

    fn exit(&mut self, scope: &Scope) -> Option<Stmt> {
        let exit = self.pick(&[Stmt::Break, Stmt::Continue, Stmt::Continue, Stmt::Return]);
        let is_allowed =
            if matches!(exit, Stmt::Return) { !scope.is_main && !scope.is_function } else { scope.loops > 0 };
        is_allowed.then(|| Stmt::If(self.condition(scope), vec![exit], Vec::new()))
    }

    fn call(&mut self, scope: &Scope) -> Option<Stmt> {
        let roles: &[Role] = match self.careful(scope) {
            _ if scope.is_function => &[],
            Some(_) => &[Role::Row, Role::Element],
            None => &[Role::Sweep, Role::Row, Role::Element],
        };
        self.call_of(scope, roles).map(Stmt::Call)
    }

    /// Charges a call's work, if there is room for it.
    pub fn affords(&mut self, scope: &Scope, work: i64) -> bool {
        let fits = scope.trips * work + self.work < 4 * WORK;
        self.work += if fits { scope.trips * work } else { 0 };
        fits
    }

    /// What only the host can do.
    fn host_work(&mut self, scope: &Scope) -> Vec<Stmt> {
        let (array, is_main) = (self.pick(&scope.arrays), scope.is_main);
        let has_pointers = self.program.arrays.iter().any(|array| array.storage == Storage::Pointer);
        let is_movable = array.storage.is_allocated() || array.storage == Storage::Pointer;
        let is_like =
            |other: &Rc<Array>| (other.shape, other.storage) == (array.shape, array.storage) && *other != array;
        match (self.rng.u8(..7), self.pick_array(scope, is_like)) {
            _ if self.program.has_library && self.rng.bool() => vec![Stmt::Shuffle(self.line(scope))],
            (_, Some(other)) if array.storage == Storage::Boxed => vec![Stmt::CopyBox(array, other)],
            (0..3, Some(other)) if is_main && is_movable => vec![Stmt::Swap(array, other)],
            (0..4, _) if array.storage == Storage::Pointer => vec![self.point(&array)],
            (3, _) if is_main && is_movable && !has_pointers => {
                vec![Stmt::Free(array.clone()), Stmt::Allocate(array.clone()), Stmt::Fill(array)]
            }
            (4, _) if scope.sees_globals => {
                let entry = Expr::Lookup(self.pick(&TABLES), self.subscript(scope, Shape::Line).into());
                vec![Stmt::Assign(entry, self.subscript(scope, Shape::Line))]
            }
            (5, _) if scope.trips < 10 => vec![self.pick(&[Stmt::PrintAll(array.clone()), Stmt::Fill(array)])],
            _ => vec![Stmt::Copy(self.line(scope), self.line(scope))],
        }
    }

    fn assignment(&mut self, scope: &mut Scope) -> Stmt {
        let (nest, value) = (self.careful(scope), self.value(scope));
        let is_settable = |name: &&str| !scope.is_function || ![GLOBAL_VALUE, GLOBAL_INDEX].contains(name);
        let scalars: Vec<_> = scope.values.iter().chain(&scope.indices).copied().filter(is_settable).collect();
        let name = self.pick(nest.as_ref().map_or(&scalars, |nest| &nest.temporaries));
        let anywhere = (self.pick(&LOCAL_VALUES), self.pick(&[None, Some(">"), Some("<")]));
        let (sum, comparison) = nest.map_or(anywhere, |nest| nest.reduction);
        let reduce = |target, value| match comparison {
            Some(comparison) => Stmt::Keep(target, comparison, value),
            None => Stmt::Add(target, Expr::Wrap(Box::new(value))),
        };
        match self.rng.u8(..if scope.is_function { 35 } else { 100 }) {
            0..20 => {
                let value = if scope.indices.contains(&name) { self.subscript(scope, Shape::Line) } else { value };
                scope.nest.iter_mut().for_each(|nest| nest.defined.push(name));
                Stmt::Assign(Expr::Name(name), value)
            }
            20..35 => reduce(Expr::Name(sum), value),
            35..48 => reduce(self.target(scope), value),
            // A histogram, or a sum in memory.
            48..52 => reduce(self.any_element(scope), value),
            _ => Stmt::Assign(self.target(scope), value),
        }
    }
}
