//! Runs a procedure's integers for one call, and logs its accesses.
//!
//! A loop that carries an integer is run iteration by iteration. Any other is run once, for all its iterations together.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::linear::{Block, Linear, MAX_DEPTH};
use crate::algebra::Poly;
use crate::analysis::scalars::ScalarFacts;
use crate::ir::{
    Call, Callee, ConstantId, Counter, Expr, ExprKind, ObjectId, Place, ProcId, SideEffect, StmtId, StmtKind, VarId,
};

/// The statements that it may run, how deep, and the iterations of one loop.
const BUDGET: usize = 60_000;
const MAX_NESTING: usize = 100;
const MAX_STAGES: usize = 64;

#[derive(Clone, Debug)]
pub struct Touch {
    pub address: Linear,
    pub size: i64,
    pub is_write: bool,
    /// Whether each subscript is within its dimension.
    pub is_in_bounds: bool,
    /// The trips of the open loops, and when each started.
    pub trips: Vec<i64>,
    pub starts: Vec<usize>,
    /// When the innermost branch around it started that may not be taken.
    pub doubt: usize,
}

#[derive(Clone, Debug)]
pub enum Event {
    Touch(Touch),
    /// An automatic variable starts its life.
    Birth(ObjectId),
    /// A statement's accesses are not all logged.
    Gap(StmtId),
    /// A loop or a branch starts. This only gives each a time of its own.
    Start,
}

/// One run of a loop of the procedure.
#[derive(Clone, Debug)]
pub struct Instance {
    pub stmt: StmtId,
    /// Its depth and its trips, if it was run for all its iterations together. `(0, 0)` if it has no iteration.
    pub shape: Option<(usize, i64)>,
    pub events: Range<usize>,
}

#[derive(Debug, Default)]
pub struct Log {
    pub events: Vec<Event>,
    pub instances: Vec<Instance>,
    pub constants: FxHashSet<ConstantId>,
    /// The values that the calls pass.
    pub arguments: Vec<Poly>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Flow {
    On,
    /// To the end of a statement.
    Jump(StmtId),
    Return(Option<Linear>),
    /// The program ends, or the procedure that is being logged.
    Stop,
}

pub struct Walk<'a> {
    pub(super) facts: &'a ScalarFacts<'a>,
    proc: ProcId,
    pub(super) log: &'a mut Log,
    pub(super) scalars: FxHashMap<ObjectId, Linear>,
    pub(super) trips: Vec<i64>,
    starts: Vec<usize>,
    doubt: usize,
    nesting: usize,
    budget: usize,
}

impl<'a> Walk<'a> {
    /// Adds one call to a log. `None` if its control flow cannot be followed.
    pub fn call_with(
        facts: &'a ScalarFacts<'a>,
        proc: ProcId,
        args: &[Option<Linear>],
        log: &'a mut Log,
    ) -> Option<()> {
        let (scalars, trips, starts) = Default::default();
        let mut walk = Self { facts, proc, log, scalars, trips, starts, doubt: 0, nesting: 0, budget: BUDGET };
        walk.enter(proc, args).map(drop)
    }

    fn enter(&mut self, proc: ProcId, args: &[Option<Linear>]) -> Option<Flow> {
        let (program, entered) = (self.facts.program, &self.facts.program.procs[proc]);
        let own = entered.locals.iter().filter(|&&var| program.object_of(var).frame == Some(proc));
        own.for_each(|&var| self.declare(var));
        entered.params.iter().zip(args).for_each(|(&param, &value)| self.set(param, value));
        self.run(entered.root()?)
    }

    fn declare(&mut self, var: VarId) {
        self.set(var, None);
        let object = self.facts.program.vars[var].object;
        self.log.events.extend((!self.facts.program.is_register(var)).then_some(Event::Birth(object)));
    }

    fn set(&mut self, var: VarId, value: Option<Linear>) {
        let (variable, object) = (&self.facts.program.vars[var], self.facts.program.object_of(var));
        match value {
            Some(value) if object.scalar == Some(variable.ty) && !object.leaked => {
                self.scalars.insert(variable.object, value)
            }
            _ => self.scalars.remove(&variable.object),
        };
    }

    /// Forgets each scalar that a statement may change.
    fn forget(&mut self, id: StmtId) {
        let (facts, program) = (self.facts, self.facts.program);
        program.subtree(id).filter_map(|(_, stmt)| stmt.assigned_scalar()).for_each(|var| self.set(var, None));
        let written = facts.effects_within(id).writes;
        self.scalars.retain(|&object, _| !written.iter().any(|cell| facts.points_to.may_reach(cell.0, object)));
    }

    fn run(&mut self, id: StmtId) -> Option<Flow> {
        if self.nesting >= MAX_NESTING {
            return None;
        }
        self.budget = self.budget.checked_sub(1)?;
        self.nesting += 1;
        let flow = self.step(id);
        self.nesting -= 1;
        flow
    }

    fn step(&mut self, id: StmtId) -> Option<Flow> {
        let (program, stmt) = (self.facts.program, &self.facts.program.stmts[id]);
        stmt.walk_exprs(&mut |expr| {
            if let ExprKind::Load(place) = &expr.kind {
                self.touch(id, place, false);
            }
        });
        match &stmt.kind {
            StmtKind::Block => return self.block(id),
            StmtKind::Declare(var) => self.declare(*var),
            StmtKind::Assign(place, value) => {
                let value = self.value(value);
                self.store(id, place, value);
            }
            StmtKind::Call(call) => return self.call(id, call),
            StmtKind::If(test) => return self.branch(id, test),
            StmtKind::Loop(found) => return self.repeat(id, found.counter.as_ref()),
            StmtKind::Goto(label) => {
                return (!program.is_backward_jump(id)).then(|| Flow::Jump(program.labels[*label]));
            }
            StmtKind::Return(_) if stmt.proc == self.proc => return Some(Flow::Stop),
            StmtKind::Return(value) => return Some(Flow::Return(value.as_ref().and_then(|value| self.value(value)))),
            StmtKind::Inactive { .. } => return None,
            StmtKind::Label(_) => {}
        }
        Some(Flow::On)
    }

    fn block(&mut self, id: StmtId) -> Option<Flow> {
        let (program, mut target) = (self.facts.program, id);
        for child in program.children(id) {
            match if child > target { self.run(child)? } else { Flow::On } {
                Flow::On => {}
                Flow::Jump(label) if program.stmts[label].parent == Some(id) => target = label,
                Flow::Jump(label) if program.contains(id, label) => return None,
                leaves => return Some(leaves),
            }
        }
        Some(Flow::On)
    }

    fn start(&mut self) -> usize {
        self.log.events.push(Event::Start);
        self.log.events.len()
    }

    fn branch(&mut self, id: StmtId, test: &Expr) -> Option<Flow> {
        let branches = self.facts.program.branches(id);
        if let Some(holds) = self.truth(test) {
            return self.run(branches[usize::from(!holds)]);
        }
        let (before, outer) = (self.scalars.clone(), self.doubt);
        self.doubt = self.start();
        let first = self.run(branches[0])?;
        let after_first = std::mem::replace(&mut self.scalars, before);
        let second = self.run(branches[1])?;
        self.doubt = outer;
        match (first, second) {
            (Flow::Stop, _) => {}
            (_, Flow::Stop) => self.scalars = after_first,
            _ if first == second => self.scalars.retain(|object, value| after_first.get(object) == Some(value)),
            _ => return None,
        }
        Some(if first == Flow::Stop { second } else { first })
    }

    fn call(&mut self, id: StmtId, call: &Call) -> Option<Flow> {
        let (facts, program) = (self.facts, self.facts.program);
        let is_element = |arg: &Expr| matches!(&arg.kind, ExprKind::Load(place) if place.as_scalar().is_none());
        let is_plain = |&callee: &ProcId| {
            let params = program.procs[callee].params.iter().map(|&param| program.vars[param].ty);
            let lends = call.lends_places && call.args.iter().any(is_element);
            !facts.calls.nodes[callee].is_recursive
                && !lends
                && facts.effects.procs[callee].side_effect.is_none()
                && params.eq(call.args.iter().map(|argument| argument.ty))
        };
        let result = match (program.known_callee(id).filter(is_plain), &call.callee) {
            (Some(callee), _) => {
                let args: Vec<Option<Linear>> = call.args.iter().map(|argument| self.value(argument)).collect();
                let is_typed = program.procs[callee].result == call.result.as_ref().map(|place| place.ty);
                match self.enter(callee, &args)? {
                    Flow::Return(value) if is_typed => value,
                    _ => None,
                }
            }
            (None, Callee::Library(routine)) if routine.effect == SideEffect::Exit => return Some(Flow::Stop),
            (None, callee) => {
                if facts.effects_of([id]).unwinds {
                    return None;
                }
                self.forget(id);
                let params = program.known_callee(id).into_iter().flat_map(|callee| &program.procs[callee].params);
                params.for_each(|&param| self.set(param, None));
                self.log.events.push(Event::Gap(id));
                let allocates =
                    matches!(callee, Callee::Library(routine) if routine.allocates() && !routine.releases());
                allocates.then(|| Block::New(id).into())
            }
        };
        call.result.iter().for_each(|place| self.store(id, place, result));
        Some(Flow::On)
    }

    fn repeat(&mut self, id: StmtId, counter: Option<&Counter>) -> Option<Flow> {
        let (facts, program, start) = (self.facts, self.facts.program, self.start());
        // A DO loop's step is worked out once, and its sign will be known here.
        let is_do = counter.is_some_and(|counter| {
            counter.test.is_none() && !facts.scalars_set_in(&[id.next()]).contains(&counter.var)
        });
        let is_regular = is_do || facts.values.run_of(id).is_some_and(|run| run.irregularity.is_none());
        let range = counter
            .filter(|counter| is_regular && program.is_register(counter.var))
            .and_then(|counter| self.range(counter));
        let carries = || {
            let mut set = facts.scalars_set_in(&[id.next()]).into_iter();
            set.any(|var| self.scalars.contains_key(&program.vars[var].object) && facts.is_carried(var, id))
        };
        let is_short = range.is_some_and(|(.., trips)| trips <= MAX_STAGES as i64);
        let leaves = program.early_exit(id).is_some();
        let (mut shape, mut flow) = (None, None);
        match (counter, range) {
            (Some(counter), Some(range @ (.., trips))) if trips == 0 || is_short && (leaves || carries()) => {
                shape = (trips == 0).then_some((0, 0));
                flow = Some(self.each_stage(id, counter.var, range)?);
            }
            (Some(counter), Some((first, step, trips))) if !leaves && self.trips.len() < MAX_DEPTH => {
                let (mut index, depth) = (first, self.trips.len());
                index.slopes[depth] = step;
                self.forget(id);
                self.set(counter.var, Some(index));
                self.trips.push(trips);
                self.starts.push(start);
                flow = Some(self.run(id.next())?);
                self.trips.pop();
                self.starts.pop();
                self.forget(id);
                self.scalars.retain(|_, value| value.slopes[depth] == 0);
                shape = Some((depth, trips));
            }
            (None, _) => flow = self.until_it_ends(id),
            _ => {}
        }
        let flow = flow.or_else(|| self.blindly(id))?;
        if program.stmts[id].proc == self.proc {
            self.log.instances.push(Instance { stmt: id, shape, events: start..self.log.events.len() });
        }
        Some(if flow == Flow::Jump(id) { Flow::On } else { flow })
    }

    fn each_stage(&mut self, id: StmtId, counter: VarId, (first, step, trips): (Linear, i64, i64)) -> Option<Flow> {
        for at in 0..=trips {
            self.set(counter, first.plus(step.into(), at));
            let flow = if at < trips { self.run(id.next())? } else { Flow::On };
            if flow != Flow::On {
                return Some(flow);
            }
        }
        Some(Flow::On)
    }

    /// A loop without a counter, if known tests soon end it. If not, it leaves no trace.
    fn until_it_ends(&mut self, id: StmtId) -> Option<Flow> {
        let (events, instances) = (self.log.events.len(), self.log.instances.len());
        let before = (self.scalars.clone(), self.trips.clone(), self.starts.clone(), self.doubt);
        let end = (0..MAX_STAGES).map_while(|_| self.run(id.next())).find(|&flow| flow != Flow::On);
        if end.is_none() {
            (self.scalars, self.trips, self.starts, self.doubt) = before;
            self.log.events.truncate(events);
            self.log.instances.truncate(instances);
        }
        end
    }

    /// A loop of which nothing is known. Nor is anything then of those inside it.
    fn blindly(&mut self, id: StmtId) -> Option<Flow> {
        let program = self.facts.program;
        let mut jumps = program.jumps_out(id, program.stmts[id].end);
        let is_harmless = |jump: StmtId| match program.stmts[jump].kind {
            StmtKind::Goto(label) => program.labels[label] == id,
            _ => program.stmts[id].proc == self.proc,
        };
        if !jumps.all(is_harmless) {
            return None;
        }
        self.forget(id);
        for (inner, stmt) in program.subtree(id) {
            self.log.events.push(Event::Gap(inner));
            let events = self.log.events.len() - 1..self.log.events.len();
            self.log.instances.extend(stmt.as_loop().map(|_| Instance { stmt: inner, shape: None, events }));
        }
        Some(Flow::On)
    }

    fn store(&mut self, id: StmtId, place: &Place, value: Option<Linear>) {
        let address = self.touch(id, place, true);
        match (place.as_scalar(), address.and_then(|address| address.block)) {
            (Some(var), _) => self.set(var, if place.volatile { None } else { value }),
            (None, Some(Block::Object(object))) => _ = self.scalars.remove(&object),
            (None, Some(_)) => {}
            (None, None) => self.forget(id),
        }
    }

    fn touch(&mut self, id: StmtId, place: &Place, is_write: bool) -> Option<Linear> {
        if place.as_scalar().is_some_and(|var| self.facts.program.is_register(var)) {
            return None;
        }

        let address = self.address(place).filter(|address| address.block.is_some() && !place.volatile);
        let is_in_bounds = place.subscripts.iter().all(|subscript| self.is_in_bounds(subscript) == Some(true));
        let (trips, starts, doubt) = (self.trips.clone(), self.starts.clone(), self.doubt);
        let touch = address.zip(place.size).map(|(address, size)| Touch {
            address,
            size,
            is_write,
            is_in_bounds,
            trips,
            starts,
            doubt,
        });
        self.log.events.push(touch.map_or(Event::Gap(id), Event::Touch));
        address
    }
}
