//! For how long MPI holds the buffer of each nonblocking receive.
//!
//! Until its wait, a receive may write the host's buffer at any moment, so nothing may be copied into that from the device, and
//! a copy to the device may come too early. Each receive is handled in one of two ways:
//!
//! - If a later wait in its procedure is proved to complete it, the statements from the one to the other are a *window*. They stay
//!   on the host, and count as one statement: their updates stand above and below all of them.
//! - Otherwise its buffer is *held*: it never stays on the device. A kernel that reads it copies it in, and none may write it.
//!   That is also the better way for a buffer that no loop computes, if loops run while the message is on its way.
//!
//! A send needs neither. Its buffer is current when it is posted, and the program may not change that before the wait.

use std::ops::Range;

use crate::algebra::Poly;
use crate::analysis::pointers::{Location, Locations};
use crate::analysis::values::{Trust, ValueFacts};
use crate::ir::{
    ArgumentUse, BinaryOp, Expr, ExprKind, ProcId, Program, Request, Routine, StmtId, StmtKind, Type, VarId,
};

/// How many of the waits below a receive are tried.
const MAX_WAITS: usize = 32;
const MAX_CALL_DEPTH: usize = 4;
/// No library has a smaller request.
const REQUEST_BYTES: i64 = 4;

#[derive(Debug, Default)]
pub struct Messages {
    /// In order. None overlaps another.
    pub windows: Vec<Window>,
    /// The other receives, with their buffers.
    pub held: Vec<(StmtId, Locations)>,
}

/// Some children of one block.
#[derive(Clone, Debug)]
pub struct Window {
    pub first: StmtId,
    pub last: StmtId,
    pub receives: Vec<StmtId>,
}

struct Finder<'a>(&'a ValueFacts<'a>);

impl Messages {
    pub fn new(facts: &ValueFacts) -> Self {
        let (program, finder, mut messages) = (facts.program, Finder(facts), Self::default());
        if facts.points_to.received.is_empty() {
            return messages;
        }
        let buffer_of = |id: StmtId| {
            let (routine, buffer) = program.posted_buffer(id)?;
            let is_made = facts.calls.nodes[program.stmts[id].proc].is_reachable;
            (is_made && routine.use_of(0) == ArgumentUse::Write).then(|| facts.points_to.targets(buffer))
        };
        let (computed, mut windows, mut held) = (finder.computed(), Vec::new(), Vec::new());
        for (id, buffer) in program.stmts.ids().filter_map(|id| Some((id, buffer_of(id)?))) {
            let is_better =
                |window: &Window| facts.points_to.may_overlap(&buffer, &computed) || !finder.has_work(window);
            match finder.window_of(id).filter(is_better) {
                Some(window) => windows.push(window),
                None => held.push(id),
            }
        }
        windows.sort_by_key(|window| window.first);
        let mut joined: Vec<Window> = Vec::new();
        for window in windows {
            match joined.last_mut().filter(|open| finder.range(open).contains(&window.first)) {
                Some(open) => {
                    open.last = if window.last < program.stmts[open.last].end { open.last } else { window.last };
                    open.receives.extend(window.receives);
                }
                None => joined.push(window),
            }
        }
        for window in joined {
            if finder.is_one_statement(&window) { messages.windows.push(window) } else { held.extend(window.receives) }
        }
        messages.held = held.into_iter().filter_map(|id| Some((id, buffer_of(id)?))).collect();
        messages
    }

    pub fn window_at(&self, program: &Program, stmt: StmtId) -> Option<&Window> {
        let window = self.windows[..self.windows.partition_point(|window| window.first <= stmt)].last()?;
        (stmt < program.stmts[window.last].end).then_some(window)
    }

    /// Whether a nonblocking call is surely complete at the end of the window that it lies in.
    pub fn ends_in_window(&self, facts: &ValueFacts, call: StmtId) -> bool {
        let around = self.window_at(facts.program, call).zip(Finder(facts).window_of(call));
        around.is_some_and(|(around, own)| own.last < facts.program.stmts[around.last].end)
    }

    /// A receive that may be writing some storage at any moment.
    pub fn holder_of(&self, facts: &ValueFacts, locations: &Locations) -> Option<StmtId> {
        self.held.iter().find(|(_, buffer)| facts.points_to.may_overlap(locations, buffer)).map(|&(receive, _)| receive)
    }
}

impl Finder<'_> {
    fn range(&self, window: &Window) -> Range<StmtId> {
        window.first..self.0.program.stmts[window.last].end
    }

    fn ids(&self, window: &Window) -> impl Iterator<Item = StmtId> + Clone + use<> {
        let range = self.range(window);
        (range.start.0..range.end.0).map(StmtId)
    }

    /// The storage in which loops put more than constants.
    fn computed(&self) -> Locations {
        let program = self.0.program;
        let stores = program.stmts.iter().filter_map(|(id, stmt)| match &stmt.kind {
            StmtKind::Assign(place, value) if program.enclosing_loop(id).is_some() => {
                value.any(|part| matches!(part.kind, ExprKind::Load(_))).then_some(place)
            }
            _ => None,
        });
        stores.flat_map(|place| self.0.points_to.locations(place)).collect()
    }

    /// Whether it has a loop that could be a kernel.
    fn has_work(&self, window: &Window) -> bool {
        let program = self.0.program;
        let has_no_request = |id| {
            program.subtree(id).all(|(inner, _)| program.library_callee(inner).is_none_or(|own| own.request.is_none()))
        };
        self.ids(window).any(|id| program.stmts[id].as_loop().is_some() && has_no_request(id))
    }

    fn window_of(&self, receive: StmtId) -> Option<Window> {
        let program = self.0.program;
        let is_wait = |id: &StmtId| {
            let request = program.library_callee(*id).and_then(|routine| routine.request);
            *id > receive && matches!(request, Some(Request::Waits | Request::WaitsForAll))
        };
        let waits = program.statements_of(program.stmts[receive].proc).map(|(id, _)| id).filter(is_wait);
        waits.take(MAX_WAITS).find_map(|wait| {
            let block = program.ancestors(receive).find(|&around| program.contains(around, wait))?;
            let child = |inner| program.children(block).find(|&child| program.contains(child, inner));
            let window = Window { first: child(receive)?, last: child(wait)?, receives: vec![receive] };
            let is_block = matches!(program.stmts[block].kind, StmtKind::Block);
            (is_block && self.follows(&window, receive, wait) && self.completes(&window, receive, wait))
                .then_some(window)
        })
    }

    /// The branches and loops of a window around a statement, each with its child that holds the statement.
    fn controls(&self, window: &Window, stmt: StmtId) -> Vec<(StmtId, StmtId)> {
        let program = self.0.program;
        let inside = std::iter::once(stmt).chain(program.ancestors(stmt));
        let pairs = program.ancestors(stmt).zip(inside).take_while(|&(around, _)| around >= window.first);
        pairs.filter(|&(around, _)| !matches!(program.stmts[around].kind, StmtKind::Block)).collect()
    }

    /// Whether the wait runs whenever the receive has, unless it would wait for nothing.
    fn follows(&self, window: &Window, receive: StmtId, wait: StmtId) -> bool {
        let program = self.0.program;
        let test = |(around, branch): (StmtId, StmtId)| match &program.stmts[around].kind {
            StmtKind::If(condition) => Some((condition, branch == around.next())),
            _ => None,
        };
        let is_count_test = |condition: &Expr| match &condition.unconverted().kind {
            ExprKind::Binary(BinaryOp::Greater | BinaryOp::NotEqual, sides) => {
                self.count_of(wait).is_some_and(|count| sides[0].unconverted().as_scalar() == Some(count))
                    && program.constant_value(&sides[1]) == Some(0)
                    && self.assignments(window, sides[0].unconverted().as_scalar()).all(|id| id < window.last)
            }
            _ => false,
        };
        let given: Vec<_> = self.controls(window, receive).into_iter().filter_map(test).collect();
        self.controls(window, wait).into_iter().map(test).all(|own| {
            own.is_some_and(|own| {
                own.1 && is_count_test(own.0) || given.contains(&own) && self.is_invariant(window, own.0)
            })
        })
    }

    fn is_invariant(&self, window: &Window, expr: &Expr) -> bool {
        let (facts, program) = (self.0, self.0.program);
        let written = facts.effects_of(self.ids(window)).written();
        !expr.any(|part| match &part.kind {
            ExprKind::Load(place) => match place.base_var().filter(|&var| program.is_register(var)) {
                Some(var) => self.assignments(window, Some(var)).next().is_some(),
                None => place.volatile || facts.points_to.may_overlap(&facts.points_to.locations(place), &written),
            },
            ExprKind::Unknown(_) | ExprKind::Output(_) => true,
            _ => false,
        })
    }

    fn assignments(&self, window: &Window, var: Option<VarId>) -> impl Iterator<Item = StmtId> {
        self.ids(window).filter(move |&id| var.is_some() && self.0.program.stmts[id].assigned_scalar() == var)
    }

    /// The variable that counts the requests of a wait for several.
    fn count_of(&self, wait: StmtId) -> Option<VarId> {
        let program = self.0.program;
        if program.library_callee(wait)?.request != Some(Request::WaitsForAll) {
            return None;
        }
        program.stmts[wait].as_call()?.args.first()?.unconverted().as_scalar().filter(|&var| program.is_register(var))
    }

    /// Whether the receive's request is among those of the wait.
    fn completes(&self, window: &Window, receive: StmtId, wait: StmtId) -> bool {
        let (program, values) = (self.0.program, &self.0.values);
        let request = |id| program.library_callee(id).and_then(|routine| routine.request);
        let (Some(Request::Posts(position)), Some(call)) = (request(receive), program.stmts[receive].as_call()) else {
            return false;
        };
        let Some(slot) = values.visits[receive].args.get(position).filter(|slot| !slot.is_lost()) else { return false };
        if call.args[position].ty != Type::Pointer {
            return false;
        }
        // Code that copies requests may use the slot again.
        let others = self.0.effects_of(self.ids(window).filter(|&id| request(id).is_none()));
        if others.touched().collect::<Locations>().intersects(&self.0.points_to.targets(&call.args[position])) {
            return false;
        }
        let (count, start) = match (request(wait), &values.visits[wait].args[..]) {
            (Some(Request::Waits), [own, ..]) => return own == slot,
            (Some(Request::WaitsForAll), [count, start, ..]) if !start.is_lost() => (count, start),
            _ => return false,
        };
        let bytes = match &call.args[position].unconverted().kind {
            ExprKind::Address(place) => place.size.unwrap_or(REQUEST_BYTES),
            _ => REQUEST_BYTES,
        };
        let proves = |margin: &Poly| values.proves(values.visits[receive].before.scope, Trust::AnyBuild, margin);
        let is_one_array = values.symbols.root(slot).is_some_and(|root| values.symbols.root(start) == Some(root));
        let is_at_start = start.as_sym().is_some_and(|root| values.symbols.block(root).is_some());
        let offset = slot - start;
        let mut counts = self.least_counts(window, receive, wait).into_iter().chain([count]);
        is_one_array
            && (is_at_start || proves(&offset))
            && counts.any(|count| !count.is_lost() && proves(&(count * bytes - &offset - 1)))
    }

    /// The values that a count of requests surely takes after a receive, if it then only grows.
    fn least_counts(&self, window: &Window, receive: StmtId, wait: StmtId) -> Vec<&Poly> {
        let (program, values) = (self.0.program, &self.0.values);
        let Some(count) = self.count_of(wait) else { return Vec::new() };
        let grows = |id: StmtId| {
            let visit = &values.visits[id];
            let change = visit.after.register(count).zip(visit.before.register(count)).map(|(new, old)| new - old);
            program.stmts[id].as_loop().is_none()
                && change.is_some_and(|change| {
                    !change.is_lost() && values.proves(visit.before.scope, Trust::AnyBuild, &change)
                })
        };
        if !self.assignments(window, Some(count)).all(grows) {
            return Vec::new();
        }
        let is_block = |id: &StmtId| matches!(program.stmts[*id].kind, StmtKind::Block);
        let later = program.ancestors(receive).take_while(is_block).flat_map(|block| program.children(block));
        let later = later.filter(|&id| program.stmts[id].end > receive && program.stmts[id].end <= wait);
        later.filter_map(|id| values.visits[id].after.register(count)).collect()
    }

    /// Whether updates around a window can stand for all within it.
    fn is_one_statement(&self, window: &Window) -> bool {
        let (facts, program) = (self.0, self.0.program);
        let [first, last] = [window.first, window.last].map(|id| &program.stmts[id]);
        let (calls, own): (Vec<StmtId>, Vec<StmtId>) =
            self.ids(window).partition(|&id| program.known_callee(id).is_some());
        let own: Locations = facts.effects_of(own).touched().collect();
        let is_apart = |&call: &StmtId| {
            let Some(callee) = program.known_callee(call) else { return true };
            let is_array = |location: &Location| !matches!(location, Location::Object(object) if program.objects[*object].scalar.is_some());
            let touched: Locations = facts.effects.procs[callee].touched().filter(is_array).collect();
            !touched.intersects(&own) && self.is_simple(callee, 0)
        };
        first.parent == last.parent
            && (first.span.file, first.site.group) == (last.span.file, last.site.group)
            && calls.iter().all(is_apart)
            && self.ids(window).all(|id| {
                let jumps =
                    matches!(program.stmts[id].kind, StmtKind::Label(_) | StmtKind::Goto(_) | StmtKind::Return(_));
                !jumps && self.is_plain(id)
            })
    }

    /// Whether a procedure, such as a timer, can have no kernel and no allocation.
    fn is_simple(&self, proc: ProcId, depth: usize) -> bool {
        let program = self.0.program;
        depth < MAX_CALL_DEPTH
            && program.statements_of(proc).all(|(id, stmt)| {
                stmt.as_loop().is_none()
                    && self.is_plain(id)
                    && program.known_callee(id).is_none_or(|callee| self.is_simple(callee, depth + 1))
            })
    }

    fn is_plain(&self, id: StmtId) -> bool {
        let (program, stmt) = (self.0.program, &self.0.program.stmts[id]);
        let is_known = |routine: &Routine| !routine.is_unpredictable() && !routine.allocates() && !routine.releases();
        !stmt.is_inactive()
            && (stmt.as_call().is_none()
                || program.known_callee(id).is_some()
                || program.library_callee(id).is_some_and(is_known))
    }
}
