//! Follows a program's integers from `main`, with a guess for each value that it reads.
//!
//! This is abstract interpretation with one state. A cell holds a number or an unknown. An unknown that no running loop changes is
//! an input: `guesses` gives it a number when it is used, and every value carries the inputs behind it. So `hi - lo`, an array's
//! extent and a callee's `n` agree, and the loops and allocations tell what each input is for.
//!
//! A branch that cannot be told runs both ways. A path that jumps waits, as a mark in the memory's journal, until the walk gets to
//! its target and joins it. A loop is walked once with what it changes unknown, unless its iterations steer other loops, as
//! the levels of a multigrid do. Calls are followed, through pointers too.

mod calls;
mod evaluate;
mod guesses;
mod loops;
mod memory;
mod value;

use rustc_hash::{FxHashMap, FxHashSet};
use tracing::debug;

pub use self::guesses::{Guesses, InputTable, Role, short_name};
use self::memory::{Cell, Mark, Memory, RESULT};
use self::value::Value;
pub use self::value::{DEFAULT, Mask};
use super::Profile;
use crate::algebra::Sym;
use crate::analysis::Facts;
use crate::analysis::pointers::Locations;
use crate::ir::{Arena, Expr, ProcId, Program, StmtId, StmtKind, Type, VarId};

/// The statements that it may walk, and how deep. Beyond that it keeps what it has found.
const BUDGET: usize = 300_000;
const MAX_DEPTH: usize = 200;
/// How many statements or values that it only looks at count as one walked.
const GLANCES_A_STEP: usize = 16;
/// The share of runs in which a switch keeps its default.
const KEEPS_DEFAULT: f64 = 0.9;

/// A weighted mean.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    sum: f64,
    weight: f64,
    /// The weight of the values that were not known.
    missed: f64,
    pub inputs: Mask,
    /// For trips: whether the loop may end sooner.
    pub is_cap: bool,
}

impl Tally {
    fn add(&mut self, value: Option<Value>, weight: f64) {
        match value {
            _ if weight <= 0.0 => {}
            Some(value) => {
                self.sum += weight * value.as_real();
                self.weight += weight;
                self.inputs |= value.inputs();
            }
            None => self.missed += weight,
        }
    }

    /// `None` unless nearly all values were known.
    pub fn mean(&self) -> Option<f64> {
        (self.weight > 4.0 * self.missed).then(|| self.sum / self.weight)
    }
}

/// What some inputs did to a loop's trips or an allocation's size.
#[derive(Clone, Copy, Debug, Default)]
pub struct Use {
    pub raised_by: Mask,
    pub lowered_by: Mask,
    /// The inputs behind the loops around it.
    pub around: Mask,
    /// The statements walked in it.
    pub length: usize,
}

#[derive(Debug, Default)]
pub struct Rehearsal {
    pub trips: FxHashMap<StmtId, Tally>,
    /// How often each `If` took its first branch.
    pub taken: FxHashMap<StmtId, Tally>,
    pub values: FxHashMap<Sym, Tally>,
    /// How often each procedure was called through a pointer.
    pub entries: FxHashMap<ProcId, f64>,
    pub uses: FxHashMap<StmtId, Use>,
    /// The inputs by which it divides others.
    pub divisors: Mask,
    /// The number that each input got, and the inputs that the user gave.
    pub numbers: FxHashMap<usize, f64>,
    pub given: Mask,
}

/// What all rehearsals of a program share.
#[derive(Debug)]
pub struct Script {
    /// The loops to count.
    pub wanted: FxHashSet<StmtId>,
    /// The expressions above which a symbol's value can be read.
    pub probes: FxHashMap<StmtId, Vec<(Expr, Sym)>>,
    /// The branches that report an error and leave.
    pub failures: FxHashSet<StmtId>,
    /// The procedures that sweep over arrays, in their callees too.
    pub working: FxHashSet<ProcId>,
    /// The variables that unknown code can set.
    pub escaped: Locations,
    /// Weighs what stays unknown.
    pub guessed: Profile,
}

impl Rehearsal {
    pub fn new<'a>(facts: &'a Facts<'a>, script: &'a Script, guesses: Guesses<'a>) -> (Self, Option<InputTable>) {
        let program = facts.program;
        let mut walk = Walk {
            facts,
            program,
            script,
            guesses,
            memory: Memory::new(program),
            found: Self::default(),
            waiting: Vec::new(),
            frame: 0,
            names: FxHashMap::default(),
            loops: loops::Loops::default(),
            calls: program.procs.table(),
            context: 0,
            clock: 0,
            last_call: 0,
            varying_since: None,
            is_aside: false,
            doubts: 0,
            insights: 0,
            depth: 0,
            budget: BUDGET,
        };
        walk.set_initial_values();
        if let Some(main) = facts.calls.main.and_then(|main| program.procs[main].root()) {
            walk.run(main, 1.0, true);
        }
        debug!(walked = BUDGET - walk.budget, "rehearsal");
        let Walk { mut found, guesses, .. } = walk;
        (found.numbers, found.given) = (guesses.numbers.clone(), guesses.given);
        (found, guesses.into_table())
    }
}

/// A path that has jumped to the end of a statement.
#[derive(Clone, Copy)]
struct Waiting {
    target: StmtId,
    state: Mark,
    is_likelier: bool,
}

struct Walk<'a> {
    facts: &'a Facts<'a>,
    program: &'a Program,
    script: &'a Script,
    guesses: Guesses<'a>,
    memory: Memory<'a>,
    found: Rehearsal,
    /// Those of the current call start at `frame`.
    waiting: Vec<Waiting>,
    frame: usize,
    /// The name under which each cell was last stored.
    names: FxHashMap<i64, VarId>,
    loops: loops::Loops,
    calls: Arena<ProcId, calls::Calls>,
    /// A hash of the calls that led here.
    context: u64,
    /// Counts the unknowns. It stood at `last_call` before the call that has just returned, and at `varying_since` before the
    /// outermost loop of which one walk stands for all.
    clock: u32,
    last_call: u32,
    varying_since: Option<u32>,
    is_aside: bool,
    /// Counts the branches around here that could not be told.
    doubts: usize,
    /// Counts the wanted trips and the table entries that were known.
    insights: usize,
    depth: usize,
    budget: usize,
}

impl Walk<'_> {
    /// `weight` is the number of executions that this one stands for; a trial has none. Returns whether control gets to its end.
    fn run(&mut self, id: StmtId, weight: f64, is_reached: bool) -> bool {
        let is_block = matches!(self.program.stmts[id].kind, StmtKind::Block);
        let is_entered = is_reached
            || is_block && self.waiting[self.frame..].iter().any(|path| self.program.contains(id, path.target));
        let mut goes_on = is_reached;
        if is_entered && self.budget > 0 && self.depth < MAX_DEPTH {
            self.budget -= 1;
            self.depth += 1;
            goes_on = self.step(id, weight, is_reached);
            self.depth -= 1;
        }
        self.join(id, goes_on)
    }

    fn step(&mut self, id: StmtId, weight: f64, is_reached: bool) -> bool {
        let (program, script) = (self.program, self.script);
        for (expr, sym) in script.probes.get(&id).filter(|_| weight > 0.0).into_iter().flatten() {
            let value = self.aside(|walk| walk.evaluate(expr));
            self.found.values.entry(*sym).or_default().add(value, weight);
        }
        match &program.stmts[id].kind {
            StmtKind::Block => return program.children(id).fold(is_reached, |on, child| self.run(child, weight, on)),
            StmtKind::Declare(var) => self.memory.write(self.memory.address_of(*var), None, &[]),
            StmtKind::Assign(place, value) => self.assign(id, place, value),
            StmtKind::Call(call) => return self.call(id, call, weight),
            StmtKind::If(test) => return self.branch(id, test, weight),
            StmtKind::Loop(found) => {
                return match &found.counter {
                    Some(counter) => self.counted_loop(id, counter, weight),
                    None => self.open_loop(id, weight),
                };
            }
            StmtKind::Goto(label) if !program.is_backward_jump(id) => return self.jump(program.labels[*label], false),
            StmtKind::Return(value) => {
                let cells = match value {
                    Some(value) if value.ty == Type::Aggregate => self.record(value),
                    Some(value) => Vec::from_iter(self.copy(value).map(|cell| (0, cell))),
                    None => Vec::new(),
                };
                self.memory.write(RESULT, None, &cells);
                if cells.is_empty() {
                    let unknown = self.unknown(id, None);
                    self.memory.set(RESULT, Some(Cell::Unknown(unknown)));
                }
                return program.procs[program.stmts[id].proc].root().is_some_and(|root| self.jump(root, false));
            }
            StmtKind::Goto(_) | StmtKind::Label(_) | StmtKind::Inactive { .. } => {}
        }
        true
    }

    /// Leaves the current path waiting. Returns `false`, as control does not go on.
    fn jump(&mut self, target: StmtId, is_likelier: bool) -> bool {
        self.waiting.push(Waiting { target, state: self.memory.mark(), is_likelier });
        false
    }

    /// Takes in the paths that wait at the end of a statement.
    fn join(&mut self, id: StmtId, mut goes_on: bool) -> bool {
        while let Some(at) = self.waiting[self.frame..].iter().rposition(|path| path.target == id) {
            let path = self.waiting.remove(self.frame + at);
            if !std::mem::replace(&mut goes_on, true) {
                self.go_back(path.state);
                continue;
            }
            self.glance(self.memory.changes_since(path.state));
            for (address, theirs) in self.memory.state_at(path.state) {
                let ours = self.memory.get(address);
                let (first, second) = if path.is_likelier { (theirs, ours) } else { (ours, theirs) };
                let name = self.names.get(&address).copied();
                // A run takes the path that uses what the user gave.
                let joined = match [first, second].map(|cell| self.guesses.is_given(cell)) {
                    [false, true] => second,
                    [true, false] => first,
                    _ => Cell::either(first, second, || self.unknown((id, name), name)),
                };
                self.memory.set(address, joined);
            }
        }
        goes_on
    }

    /// Returns to an earlier state, and keeps the later marks.
    fn go_back(&mut self, state: Mark) {
        self.glance(self.memory.changes_since(state));
        for (address, cell) in self.memory.state_at(state) {
            self.memory.set(address, cell);
        }
    }

    fn glance(&mut self, count: usize) {
        self.budget = self.budget.saturating_sub(count / GLANCES_A_STEP);
    }

    fn branch(&mut self, id: StmtId, test: &Expr, weight: f64) -> bool {
        self.note_margins(id, test);
        let (branches, value) = (self.program.branches(id), self.aside(|walk| walk.evaluate(test)));
        let mut share = self.script.guessed.probabilities[id];
        let mut seen = None;
        if let Some(value) = value {
            let (holds, inputs) = (value.as_real() != 0.0, value.inputs());
            let (taken, start) = (branches[usize::from(!holds)], self.memory.mark());
            let is_guess = self.guesses.is_guess(inputs);
            // The real input passes the program's checks, whatever a guess does.
            if self.guesses.decide(inputs) && !(is_guess && self.script.failures.contains(&taken)) {
                let waiting = self.waiting.len();
                let goes_on = self.run(taken, weight, true);
                if goes_on || !is_guess || self.waiting.len() > waiting {
                    let holds = Value { number: Value::whole(holds.into()).number, ..value };
                    self.found.taken.entry(id).or_default().add(Some(holds), weight);
                    return goes_on;
                }
                self.go_back(start);
            } else if !self.script.failures.contains(&taken) {
                share = if holds { KEEPS_DEFAULT } else { 1.0 - KEEPS_DEFAULT };
                seen = Some(Value::of_input(value::Number::Real(share), inputs | DEFAULT));
            }
        } else if let Some(periodic) = self.periodic_share(test) {
            (share, seen) = (periodic, Some(Value::of_input(value::Number::Real(periodic), 0)));
        }
        self.found.taken.entry(id).or_default().add(seen, weight);
        let start = self.memory.mark();
        self.doubts += 1;
        if !self.script.failures.contains(&branches[0]) && self.run(branches[0], weight * share, true) {
            self.jump(id, share >= 0.5);
        }
        self.go_back(start);
        let is_skipped = self.script.failures.contains(&branches[1]) && !self.script.failures.contains(&branches[0]);
        let goes_on = !is_skipped && self.run(branches[1], weight * (1.0 - share), true);
        self.doubts -= 1;
        goes_on
    }

    /// Walks something and takes it back. Returns its insights and its result.
    fn trial<T>(&mut self, walk: impl FnOnce(&mut Self) -> T) -> (usize, T) {
        let (mark, insights, frame) = (self.memory.mark(), self.insights, self.frame);
        self.frame = self.waiting.len();
        let result = walk(self);
        self.waiting.truncate(self.frame);
        self.memory.undo(mark);
        self.frame = frame;
        (std::mem::replace(&mut self.insights, insights) - insights, result)
    }

    fn note_use(&mut self, id: StmtId, value: Value, length: usize) {
        if value.inputs() != 0 {
            let own = self.found.uses.entry(id).or_default();
            own.raised_by |= value.raised_by;
            own.lowered_by |= value.lowered_by;
            own.around |= self.loops.around;
            own.length = own.length.max(length);
        }
    }
}
