//! What a loop shares with the rest of the process, beyond the statements that call or follow it.
//!
//! Threads, background calls and signal handlers use storage at moments that no statement marks, so no update can be
//! placed for them. A loop that shares storage with one stays where it is.
//!
//! `errno` and the floating-point environment belong to one thread, and a device has neither. A loop stays if it computes
//! with reals in a program that uses that environment, or calls the maths library in one that may then read `errno`.

use rustc_hash::FxHashSet;

use super::DeviceFacts;
use crate::analysis::pointers::{Effects, Location, Locations, PointsTo};
use crate::analysis::structure::CallGraph;
use crate::analysis::{Code, Reason};
use crate::ir::{Base, Errno, Expr, ExprKind, ProcId, Program, SideEffect, StmtId, StmtKind};

#[derive(Debug, Default)]
pub(super) struct Environment {
    /// A call after which other code may use any storage.
    starts_threads: Option<StmtId>,
    /// The calls after which other code may use some storage.
    sharers: Vec<(StmtId, Locations)>,
    uses_floating_environment: Option<StmtId>,
    /// A read of `errno` that may see what an earlier loop left there.
    reads_errno: Option<StmtId>,
}

impl Environment {
    pub fn new(program: &Program, calls: &CallGraph, points_to: &PointsTo, effects: &Effects) -> Self {
        let mut found = Self::default();
        for (id, stmt) in program.stmts.iter().filter(|(_, stmt)| calls.nodes[stmt.proc].is_reachable) {
            let (Some(call), Some(routine)) = (stmt.as_call(), program.library_callee(id)) else { continue };
            match routine.effect {
                SideEffect::Threads => _ = found.starts_threads.get_or_insert(id),
                SideEffect::FloatingEnvironment => _ = found.uses_floating_environment.get_or_insert(id),
                SideEffect::Background => {
                    let held = call.args.iter().flat_map(|arg| points_to.targets(arg)).collect();
                    // Storage that has escaped seems to point outside, and so to all other such storage.
                    let is_known = |location: &Location| *location != Location::Outside;
                    let mut shared: Locations =
                        points_to.reachable_from(Locations::clone(&held)).iter().filter(is_known).collect();
                    shared.absorb(&held);
                    found.sharers.push((id, shared));
                }
                SideEffect::Handler => {
                    for handler in handlers(program, &call.args) {
                        let summary = &effects.procs[handler];
                        if summary.unwinds {
                            found.starts_threads.get_or_insert(id);
                        }
                        let unread = program.procs[handler].root().is_none().then_some(Location::Outside);
                        found.sharers.push((id, summary.touched().chain(unread).collect()));
                    }
                }
                _ => {}
            }
            if matches!(routine.errno, Errno::Gives | Errno::Reports) && !is_fresh_errno(program, id, routine.errno) {
                found.reads_errno.get_or_insert(id);
            }
        }
        found
    }
}

/// The procedures that a call may register.
fn handlers(program: &Program, args: &[Expr]) -> Vec<ProcId> {
    let mut named = Vec::new();
    for arg in args.iter().filter(|arg| arg.ty.may_hold_pointers()) {
        match arg.unconverted().kind {
            ExprKind::Procedure(proc) => named.push(proc),
            ExprKind::Int(_) => {}
            _ => return program.procs.ids().filter(|&proc| program.procs[proc].address_taken).collect(),
        }
    }
    named
}

/// Whether a call only finds the address through which the next statement sets `errno`.
fn sets_errno(program: &Program, call: StmtId) -> bool {
    let stmt = &program.stmts[call];
    let is_last = stmt.parent.is_none_or(|parent| program.stmts[parent].end == stmt.end);
    if is_last || program.library_callee(call).is_none_or(|routine| routine.errno != Errno::Gives) {
        return false;
    }
    let StmtKind::Assign(place, _) = &program.stmts[stmt.end].kind else { return false };
    matches!(&place.base, Base::Pointer(pointer) if pointer.as_scalar() == stmt.assigned_scalar())
}

/// Whether a use of `errno` cannot be meant to see a loop's: it follows a reset, or handles the failure of a call.
fn is_fresh_errno(program: &Program, reader: StmtId, errno: Errno) -> bool {
    let Some(root) = program.procs[program.stmts[reader].proc].root() else { return true };
    // `strerror(errno)` reports it too.
    let mut following =
        (reader.0 + 1..program.stmts[root].end.0).map(StmtId).filter_map(|id| program.library_callee(id));
    let is_report = errno == Errno::Reports || following.next().is_some_and(|routine| routine.describes_errors);
    let mut is_in_branch = false;
    for id in (root.0..=reader.0).rev().map(StmtId) {
        let stmt = &program.stmts[id];
        is_in_branch |= matches!(stmt.kind, StmtKind::If(_)) && program.contains(id, reader);
        let can_fail = stmt.as_call().is_some_and(|call| call.result.is_some())
            && program.known_callee(id).is_none()
            && program.library_callee(id).is_none_or(|routine| routine.errno != Errno::Gives);
        if sets_errno(program, id) || is_in_branch && (can_fail || is_report) {
            return true;
        }
        let follows_loop = program.enclosing_loop(id).is_some_and(|around| !program.contains(around, reader));
        if follows_loop || stmt.as_loop().is_some() || program.known_callee(id).is_some() {
            return false;
        }
    }
    // A procedure that only reports an error, whose callers have seen the failure.
    is_report
}

impl DeviceFacts<'_> {
    pub(super) fn check_environment(&self, id: StmtId) -> Result<(), Reason> {
        let (program, environment) = (self.program, &self.environment);
        let refuse = |code, call: StmtId, message: String| {
            Err(Reason {
                related: Some(program.stmts[call].span),
                ..Reason::new(code, program.stmts[id].span, message)
            })
        };
        if let Some(call) = environment.starts_threads {
            let message = "the program starts threads, which could use its data while a kernel has it";
            return Err(Reason::new(Code::Threads, program.stmts[call].span, message));
        }
        if let Some(&receive) = self.messages.window_at(program, id).and_then(|window| window.receives.first()) {
            let callee = self.callee_name(receive);
            return refuse(
                Code::Threads,
                receive,
                format!("it runs while {callee} fills an array that other loops compute"),
            );
        }
        if !self.messages.held.is_empty() {
            let written = self.effects_within(id).written();
            if let Some(receive) = self.messages.holder_of(self, &written) {
                let (callee, name) =
                    (self.callee_name(receive), self.first_name_in(id, &written).unwrap_or("its data".into()));
                let message = format!(
                    "it writes {name}, which {callee} may be filling: no wait in the same procedure surely ends that"
                );
                return refuse(Code::Threads, receive, message);
            }
        }
        if !environment.sharers.is_empty() {
            let effects = self.effects_within(id);
            let touched: Locations = effects.touched().filter(|&location| location != Location::Text).collect();
            for (call, shared) in &environment.sharers {
                if self.points_to.may_overlap(&touched, shared) {
                    let callee = self.callee_name(*call);
                    let message = match self.first_name_in(id, shared) {
                        Some(name) => format!("what {callee} starts may be using {name} when the loop runs"),
                        None => format!("what {callee} starts may be using its data when the loop runs"),
                    };
                    return refuse(Code::Threads, *call, message);
                }
            }
        }
        if let Some(call) = environment.uses_floating_environment
            && self.evaluates(id, |expr| expr.ty.is_floating())
        {
            let message =
                format!("{} uses the floating-point environment of the host's thread", self.callee_name(call));
            return refuse(Code::ErrorState, call, message);
        }
        if let Some(call) = environment.reads_errno
            && self.evaluates(
                id,
                |expr| matches!(expr.kind, ExprKind::Intrinsic(routine, _) if routine.errno == Errno::Sets),
            )
        {
            let line = program.users_line(program.stmts[call].span);
            return refuse(
                Code::ErrorState,
                call,
                format!("its maths functions may set `errno`, which line {line} reads"),
            );
        }
        Ok(())
    }

    /// The name through which some code first uses one of some locations.
    fn first_name_in(&self, id: StmtId, locations: &Locations) -> Option<String> {
        let values = &self.values;
        let mut accesses = values.inside(id).0.iter();
        let access =
            accesses.find(|access| self.points_to.may_overlap(&values.symbols[access.root].targets, locations))?;
        Some(self.quoted(Some(access.name?)))
    }

    /// Whether some code, or a procedure that it calls, has an expression of some kind.
    fn evaluates(&self, id: StmtId, test: impl Fn(&Expr) -> bool) -> bool {
        let program = self.program;
        let (mut pending, mut seen, mut found) = (vec![id], FxHashSet::default(), false);
        while let Some(root) = pending.pop() {
            for (inner, stmt) in program.subtree(root) {
                stmt.walk_exprs(&mut |expr| found |= test(expr));
                let callee = program.known_callee(inner).filter(|&callee| seen.insert(callee));
                pending.extend(callee.and_then(|callee| program.procs[callee].root()));
            }
        }
        found
    }
}
