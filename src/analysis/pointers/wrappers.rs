//! Procedures that only allocate. Each call of one is an allocation site of its own,
//! or all of a program's arrays would collapse into the one `malloc` inside.

use rustc_hash::FxHashSet;

use crate::analysis::structure::CallGraph;
use crate::ir::{
    ArgumentUse, Call, Callee, Expr, ExprKind, Meaning, ProcId, Program, Returns, Stmt, StmtKind, Type, VarId,
};

pub fn allocation_wrappers(program: &Program, calls: &CallGraph) -> FxHashSet<ProcId> {
    let mut wrappers = FxHashSet::default();
    for proc in calls.bottom_up() {
        let returns_pointer =
            |stmt: &Stmt| matches!(&stmt.kind, StmtKind::Return(Some(value)) if value.ty == Type::Pointer);
        if program.statements_of(proc).any(|(_, stmt)| returns_pointer(stmt)) && is_wrapper(program, proc, &wrappers) {
            wrappers.insert(proc);
        }
    }
    // With one call there is nothing to tell apart, and the size has a name where the block is allocated.
    for proc in calls.top_down() {
        if let [site] = calls.nodes[proc].sites[..]
            && calls.knows_all_calls_of(proc)
            && !wrappers.contains(&program.stmts[site].proc)
        {
            wrappers.remove(&proc);
        }
    }
    wrappers
}

fn is_wrapper(program: &Program, proc: ProcId, wrappers: &FxHashSet<ProcId>) -> bool {
    let allocates = |call: &Call| match call.callee {
        Callee::Library(routine) => routine.allocates() && !routine.releases(),
        Callee::Procedure(callee) => wrappers.contains(&callee),
        Callee::Indirect(_) => false,
    };
    let is_candidate = |var: &VarId| {
        program.vars[*var].ty == Type::Pointer && program.is_register(*var) && !program.procs[proc].params.contains(var)
    };
    // The variables that only ever hold a new block or null.
    let mut fresh: FxHashSet<VarId> = program.procs[proc].locals.iter().copied().filter(is_candidate).collect();
    let is_fresh = |fresh: &FxHashSet<VarId>, value: &Expr| {
        value.unconverted().kind == ExprKind::Int(0) || value.as_scalar().is_some_and(|var| fresh.contains(&var))
    };
    while let Some(spoiled) = program.statements_of(proc).find_map(|(_, stmt)| {
        let var = stmt.assigned_scalar().filter(|var| fresh.contains(var))?;
        let keeps = matches!(&stmt.kind, StmtKind::Assign(_, value) if is_fresh(&fresh, value))
            || stmt.as_call().is_some_and(allocates);
        (!keeps).then_some(var)
    }) {
        fresh.remove(&spoiled);
    }
    let mentions = |expr: &Expr| expr.any(|part| part.as_scalar().is_some_and(|var| fresh.contains(&var)));
    let lets_block_out = |stmt: &Stmt| {
        let mut as_number = false;
        stmt.walk_exprs(&mut |expr| {
            as_number |= matches!(&expr.kind, ExprKind::Convert(inner) if inner.ty == Type::Pointer && mentions(inner))
        });
        let stores_pointer_inside =
            stmt.target().is_some_and(|place| place.ty.may_hold_pointers() && place.operands().any(mentions));
        let passes_it_on = match &stmt.kind {
            StmtKind::Assign(place, value) => {
                value.ty.may_hold_pointers()
                    && mentions(value)
                    && !place.as_scalar().is_some_and(|var| fresh.contains(&var))
            }
            StmtKind::Call(call) if call.args.iter().any(mentions) => match call.callee {
                Callee::Library(routine) => {
                    let returns_it = routine.returns == Returns::Argument && call.result.is_some();
                    returns_it
                        || routine.meaning == Some(Meaning::Copy)
                        || routine.is_unpredictable()
                        || routine.use_of(1) == ArgumentUse::Cursor
                }
                _ => true,
            },
            StmtKind::Return(Some(value)) => !is_fresh(&fresh, value),
            _ => false,
        };
        as_number || stores_pointer_inside || passes_it_on
    };
    !fresh.is_empty() && !program.statements_of(proc).any(|(_, stmt)| lets_block_out(stmt))
}
