//! Assignments that allocate their target afresh if its shape differs. Most never do.
//!
//! That cannot be seen while they might: each one hides the shape from itself in the next iteration.
//! So the proof is an induction. If no shape differs as long as nothing was reallocated, nothing ever is.

use crate::analysis::pointers::{Effects, PointsTo};
use crate::analysis::structure::CallGraph;
use crate::analysis::values::{ScopeKind, Trust, Values};
use crate::ir::{Program, StmtId, StmtKind};

/// Each round walks the whole program, and may find that an earlier failure spoils more proofs.
const MAX_ROUNDS: usize = 4;

/// Empties the tests in `program.reallocations` that never hold.
pub fn remove_impossible(program: &mut Program) {
    let tests = program.reallocations.clone();
    let mut emptied: Vec<(StmtId, Vec<StmtKind>)> = tests.into_iter().map(|test| (test, Vec::new())).collect();
    emptied.iter_mut().for_each(|(test, kinds)| exchange(program, *test, kinds));
    for round in 1..=MAX_ROUNDS {
        if emptied.is_empty() {
            break;
        }
        let calls = CallGraph::new(program);
        let points_to = PointsTo::new(program, &calls);
        let values = Values::new(program, &calls, &points_to, &Effects::new(program, &calls, &points_to));
        let mut possible: Vec<_> = emptied.extract_if(.., |(test, _)| !never_holds(program, &values, *test)).collect();
        if possible.is_empty() {
            break;
        }
        possible.extend(emptied.extract_if(.., |_| round == MAX_ROUNDS));
        possible.iter_mut().for_each(|(test, kinds)| exchange(program, *test, kinds));
    }
    program.reallocations.clear();
}

/// Swaps the statements in a test's branches with `kinds`, or with empty blocks.
fn exchange(program: &mut Program, test: StmtId, kinds: &mut Vec<StmtKind>) {
    let (branch, end) = (test.next(), program.stmts[test].end);
    kinds.resize_with((end.0 - branch.0) as usize, || StmtKind::Block);
    for (id, kind) in (branch.0..end.0).map(StmtId).zip(kinds) {
        std::mem::swap(&mut program.stmts[id].kind, kind);
    }
}

fn never_holds(program: &Program, values: &Values, test: StmtId) -> bool {
    let otherwise = values.visits[program.branches(test)[1]].before.scope;
    let ScopeKind::Guard { constraints, is_exact: true } = &values.scopes[otherwise].kind else { return false };
    constraints.iter().all(|equal| equal.map(|poly| values.symbols.fold(poly, Trust::AnyBuild)).truth() == Some(true))
}
