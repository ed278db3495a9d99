//! Calls through pointers whose callees can all be named.
//!
//! In a whole program, a pointer to a procedure holds one of those whose address the source takes, and a variable that is only
//! ever given procedures' names holds one of those. The callees of a call are those among them that take its arguments. The C
//! front end writes a call with several as a chain of tests, so that each call has one, and each then becomes a direct call.
//! That is of use only if it settles every call, and no pointer reaches code that could call it unseen.

use rustc_hash::FxHashMap;

use super::{Body, Call, Callee, Expr, ExprKind, ObjectId, ProcId, Program, Stmt, StmtId, StmtKind, Taken, UnitId};

const MAX_CALLEES: usize = 16;

/// By each call's unit and position.
pub type Callees = FxHashMap<(UnitId, u32, u32), Vec<ProcId>>;

/// The procedures that each variable is given. `None` for one that may get anything but those or a null pointer.
type Held = FxHashMap<ObjectId, Option<Vec<ProcId>>>;

impl Program {
    /// The calls that need a chain of tests. There are none unless that would make all calls direct.
    pub fn calls_with_several_callees(&self) -> Callees {
        let is_indirect = |stmt: &Stmt| matches!(stmt.as_call(), Some(Call { callee: Callee::Indirect(_), .. }));
        if !self.stmts.values().iter().any(is_indirect) {
            return Callees::default();
        }
        let all = self.callees_of_pointers(&self.addresses_taken()).unwrap_or_default();
        let several = all.into_iter().filter(|(_, own)| own.len() > 1);
        let place = |id: StmtId| {
            let stmt = &self.stmts[id];
            (self.procs[stmt.proc].unit, stmt.positions.start, stmt.positions.end)
        };
        several.map(|(id, callees)| (place(id), callees)).collect()
    }

    /// Makes all indirect calls direct, or none.
    pub(super) fn resolve_indirect_calls(&mut self, taken: &Taken) -> bool {
        let Some(all) = self.callees_of_pointers(taken).filter(|all| all.iter().all(|(_, own)| own.len() == 1)) else {
            return false;
        };
        for (id, callees) in all {
            if let StmtKind::Call(call) = &mut self.stmts[id].kind {
                call.callee = Callee::Procedure(callees[0]);
            }
        }
        true
    }

    fn callees_of_pointers(&self, Taken { objects, procs: taken }: &Taken) -> Option<Vec<(StmtId, Vec<ProcId>)>> {
        if taken.is_empty() || taken.iter().any(|&proc| self.procs[proc].root().is_none()) {
            return None;
        }
        let mut held = self.procedures_in_variables();
        objects.iter().for_each(|object| _ = held.remove(object));
        if !self.is_closed(self.keeps_procedures_in(&held)) {
            return None;
        }
        let mut all = Vec::new();
        for (id, stmt) in self.stmts.iter() {
            let Some(Call { callee: Callee::Indirect(pointer), args, .. }) = stmt.as_call() else { continue };
            let mut callees = match (&pointer.kind, pointer.as_scalar()) {
                (&ExprKind::Procedure(proc), _) => vec![proc],
                (_, Some(var)) => held.get(&self.vars[var].object).cloned().flatten().unwrap_or_else(|| taken.clone()),
                _ => taken.clone(),
            };
            callees.retain(|&proc| {
                let params = self.procs[proc].params.iter().map(|&param| self.vars[param].ty);
                params.map(|ty| ty.may_hold_pointers()).eq(args.iter().map(|arg| arg.ty.may_hold_pointers()))
            });
            if !(1..=MAX_CALLEES).contains(&callees.len()) {
                return None;
            }
            all.push((id, callees));
        }
        let is_called = |proc: &ProcId| all.iter().any(|(_, callees)| callees.contains(proc));
        // One that takes more arguments than it names fits no call above, though a call may reach it.
        taken.iter().all(|proc| is_called(proc) && !self.procs[*proc].is_variadic).then_some(all)
    }

    fn procedures_in_variables(&self) -> Held {
        let mut held = Held::default();
        let mut give = |object: ObjectId, value: Option<&Expr>| {
            let own = held.entry(object).or_insert(Some(Vec::new()));
            match (value.map(|value| &value.unconverted().kind), own.as_mut()) {
                (Some(ExprKind::Procedure(proc)), Some(known)) => known.extend((!known.contains(proc)).then_some(proc)),
                (Some(ExprKind::Int(0)), _) => {}
                _ => *own = None,
            }
        };
        for (id, object) in self.objects.iter() {
            object.initial.iter().for_each(|value| give(id, Some(value)));
            if object.leaked || object.frame.is_none() && !object.defined {
                give(id, None);
            }
        }
        let params = self.procs.values().iter().flat_map(|proc| &proc.params);
        params.for_each(|&param| give(self.vars[param].object, None));
        for stmt in self.stmts.values() {
            let Some(var) = stmt.target().and_then(|place| place.base_var()) else { continue };
            give(self.vars[var].object, if let StmtKind::Assign(_, value) = &stmt.kind { Some(value) } else { None });
        }
        held
    }

    /// Whether pointers to procedures are only ever given to such variables, tested and called.
    fn keeps_procedures_in(&self, held: &Held) -> bool {
        let is_holder = |object: ObjectId| {
            self.objects[object].scalar.is_some()
                && held.get(&object).is_some_and(|own| own.as_ref().is_some_and(|procs| !procs.is_empty()))
        };
        let has_one = |expr: &Expr| {
            expr.any(|part| {
                matches!(part.kind, ExprKind::Procedure(_))
                    || part.as_scalar().is_some_and(|var| is_holder(self.vars[var].object))
            })
        };
        let hands_on = |stmt: &Stmt| match &stmt.kind {
            StmtKind::Assign(place, value) => {
                has_one(value) && !place.as_scalar().is_some_and(|var| is_holder(self.vars[var].object))
            }
            StmtKind::Call(call) => call.args.iter().any(has_one),
            StmtKind::Return(value) => value.iter().any(has_one),
            _ => false,
        };
        !self.stmts.values().iter().any(hands_on)
            && self.objects.iter().all(|(id, object)| is_holder(id) || !object.initial.iter().any(has_one))
    }

    /// Whether all code that can get or give a pointer to a procedure is readable C in this build.
    fn is_closed(&self, is_kept_from_system: bool) -> bool {
        let is_followed = |callee: &Callee| match callee {
            Callee::Procedure(proc) => {
                self.procs[*proc].root().is_some()
                    || is_kept_from_system && matches!(self.procs[*proc].body, Body::System)
            }
            Callee::Library(routine) => !routine.is_unpredictable(),
            Callee::Indirect(_) => true,
        };
        !self.has_foreign_files
            && self.procs.values().iter().filter(|proc| proc.is_main).count() == 1
            && self.procs.values().iter().all(|proc| !proc.address_taken && !matches!(proc.body, Body::Opaque { .. }))
            && self.vars.values().iter().all(|var| var.bounds.is_none())
            && self
                .stmts
                .values()
                .iter()
                .all(|stmt| !stmt.is_inactive() && stmt.as_call().is_none_or(|call| is_followed(&call.callee)))
    }
}
