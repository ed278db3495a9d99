//! Tells a loop that sweeps its data from one that only repeats its work.

use crate::algebra::{Poly, Sym};
use crate::analysis::Facts;
use crate::analysis::values::{Operation, Origin, PhiKind, Run};
use crate::ir::{Counter, Expr, ExprKind, Place, Program, StmtId, VarId};

/// An array of at most this size only holds a few results.
const FEW_BYTES: i64 = 1024;

/// What each iteration adds to the variable that holds `sym` as it starts.
pub fn step_of(facts: &Facts, run: &Run, sym: Sym) -> Option<Poly> {
    let values = &facts.values;
    let Origin::Phi(PhiKind::Iterations, incoming) = &values.symbols[sym].origin else { return None };
    let mut next = incoming.get(1).filter(|_| values.symbols[sym].born == run.start)?;
    // An unsigned variable steps modulo its size.
    if let Some(Origin::Derived(Operation::Wrap(ty), plain, _)) = next.as_sym().map(|own| &values.symbols[own].origin)
        && ty.is_unsigned()
        && *ty == values.symbols[sym].ty
    {
        next = plain;
    }
    let step = next - Poly::from(sym);
    (!step.is_lost() && !step.is_zero() && step.symbols().all(|part| !values.varies_in(part, run))).then_some(step)
}

/// Whether a loop only repeats its work on whole arrays, as one over time steps does.
pub fn is_repetition(facts: &Facts, stmt: StmtId) -> bool {
    let Some(run) = facts.values.run_of(stmt) else { return false };
    let has_inner = facts
        .program
        .subtree(stmt.next())
        .any(|(id, inner)| inner.as_loop().is_some() || facts.program.known_callee(id).is_some());
    // A variable that steps along with the loop is as good as its counter.
    let counter = facts.program.stmts[stmt].counter();
    let value = counter.and_then(|counter| facts.values.visits[stmt.next()].before.register(counter.var)?.as_sym());
    let counts = |sym: Sym| {
        value == Some(sym)
            || run.index.as_ref().is_some_and(|index| index.sym == sym)
            || step_of(facts, run, sym).is_some()
    };
    let mut written = facts.values.accesses_in(run).iter().filter(|access| access.is_write && !access.is_scalar);
    let sweeps = written.any(|access| {
        access.offset.symbols().chain([access.root]).any(counts)
            && facts.most_bytes(access.root).is_none_or(|bytes| bytes > FEW_BYTES)
    });
    let is_state = |root| {
        let mut own = facts.values.accesses_in(run).iter().filter(|access| access.is_write && access.root == root);
        own.any(|access| access.offset.symbols().chain([root]).any(|sym| facts.values.varies_in(sym, run)))
            && facts.most_bytes(root).is_none_or(|bytes| bytes > FEW_BYTES)
            && facts.is_filled_first(run, root).is_none()
    };
    let hands_on = |counter: &Counter| {
        facts.values.unwalked_at(stmt, stmt).iter().any(|&call| picks_slice(facts.program, call, counter.var))
    };
    has_inner
        && !sweeps
        && !counter.is_some_and(hands_on)
        && (run.unwalked_call.is_some() || facts.written_roots(run).into_iter().any(is_state))
}

/// Whether a call gets a counter, and its callee's inner loops use that as a subscript.
fn picks_slice(program: &Program, call: StmtId, counter: VarId) -> bool {
    let Some((callee, site)) = program.known_callee(call).zip(program.stmts[call].as_call()) else { return false };
    let names = |expr: &Expr, var: VarId| expr.any(|part| part.as_scalar() == Some(var));
    let is_subscript = |param: VarId| {
        let picks = |place: &Place| place.subscripts.iter().any(|subscript| names(&subscript.index, param));
        let mut found = false;
        for (_, stmt) in program.statements_of(callee).filter(|&(id, _)| program.enclosing_loop(id).is_some()) {
            found |= stmt.target().is_some_and(picks);
            stmt.walk_exprs(&mut |part| found |= matches!(&part.kind, ExprKind::Load(place) if picks(place)));
        }
        found
    };
    site.args
        .iter()
        .zip(&program.procs[callee].params)
        .any(|(argument, &param)| names(argument, counter) && is_subscript(param))
}
