//! Kernels for one thread: single assignments, and serial loops that gather a few elements, as a checksum does.
//!
//! On the host, one whose elements no update can name would move whole arrays.

use rayon::prelude::*;

use crate::algebra::Sym;
use crate::analysis::pointers::Locations;
use crate::analysis::values::{Access, Origin};
use crate::analysis::{Code, Objections, Proof, Reason, Reordering};
use crate::ir::{Point, Program, Stmt, StmtId, StmtKind, VarId};
use crate::plan::context::Context;
use crate::plan::kernel::candidates;
use crate::plan::kernel::candidates::Candidate;
use crate::plan::rooms::room_at;
use crate::target::Spreading;

/// How many assignments of a program are looked at.
const MAX_CANDIDATES: usize = 64;

/// The candidates in source order, and why each other parallel loop is none.
pub fn candidates(context: Context) -> (Vec<Candidate>, Vec<(StmtId, Reason)>) {
    let (mut all, refused) = candidates::loops(context);
    all.extend(assignments(context, &all));
    all.sort_by_key(|candidate| candidate.stmt);
    (all, refused)
}

/// The assignments to the data of `loops` that are worth pricing.
fn assignments(context: Context, loops: &[Candidate]) -> Vec<Candidate> {
    let (facts, program) = (context.facts, context.facts.program);
    let names = loops.iter().flat_map(|candidate| &candidate.needs.data);
    let data: Locations = names.flat_map(|name| facts.values.symbols[name.root].targets.iter()).collect();
    let is_worth_it = |&id: &StmtId| {
        if program.stmts[id].site.before.is_none() || !is_assignment(program, id) && !is_gather(context, id) {
            return false;
        }
        let (accesses, around) = (
            facts.values.accesses_at(id, id),
            program.enclosing_loop(id).and_then(|around| facts.values.run_of(around)),
        );
        let sweeps = |access: &Access| {
            around.is_some_and(|run| {
                access.offset.symbols().any(|sym| facts.values.varies_in(sym, run)) && context.proof(run.stmt).is_some()
            })
        };
        let is_awkward = |access: &Access| {
            access.is_write && access.name.is_some_and(|var| program.is_component(var))
                || facts.names_at(Point::Before(id)).formula(&access.offset).is_none()
        };
        let mut own = accesses.iter().filter(|access| facts.values.symbols[access.root].targets.intersects(&data));
        let room = || room_at(context, id);
        !accesses.iter().any(sweeps) && own.any(is_awkward) && room().before.and(room().after).is_some()
    };
    let all: Vec<StmtId> = program
        .stmts
        .ids()
        .filter(|_| facts.calls.main.is_some() && !data.is_empty())
        .filter(is_worth_it)
        .take(MAX_CANDIDATES)
        .collect();
    let candidate = |id: StmtId| {
        let proof = Proof::default();
        let needs = super::candidates::needs_of(context, id, &proof, &mut Objections::Fatal)
            .ok()
            .filter(|needs| needs.indirection.rows.is_empty())?;
        Candidate::new(context, id, &proof, needs).ok()
    };
    all.into_par_iter().filter_map(candidate).collect()
}

fn is_assignment(program: &Program, id: StmtId) -> bool {
    let mut inside = program.subtree(id).filter(|(_, stmt)| !matches!(stmt.kind, StmtKind::Block));
    inside
        .next()
        .is_some_and(|(_, stmt)| matches!(&stmt.kind, StmtKind::Assign(place, _) if place.as_scalar().is_none()))
        && inside.next().is_none()
}

/// Whether a serial loop only folds elements from irregular places into small variables, and leaves nothing in a scalar.
fn is_gather(context: Context, id: StmtId) -> bool {
    let (facts, program) = (context.facts, context.facts.program);
    let is_serial = context.verdicts.get(&id).is_some_and(|verdict| {
        verdict.as_ref().is_err_and(|reason| matches!(reason.code, Code::Dependence | Code::CarriedScalar))
    });
    let is_plain = |stmt: &Stmt| {
        matches!(stmt.kind, StmtKind::Block | StmtKind::Assign(..) | StmtKind::Declare(_) | StmtKind::If(_))
            && program.followed_directive(stmt).is_none()
    };
    let is_straight = is_serial
        && context.options.target.spreading == Spreading::Gangs
        && program.stmts[id].counter().is_some()
        && program.subtree(id.next()).all(|(_, stmt)| is_plain(stmt));
    if !is_straight {
        return false;
    }
    let accesses = facts.values.accesses_at(id, id);
    let is_computed = |sym: Sym| !matches!(facts.values.symbols[sym].origin, Origin::Index(_));
    let is_irregular = |access: &Access| {
        let varies = |sym: Sym| facts.values.run_of(id).is_some_and(|run| facts.values.varies_in(sym, run));
        access.offset.symbols().any(|sym| varies(sym) && is_computed(sym))
    };
    let is_own = |var: VarId| program.is_register(var) && !facts.is_read_after(var, id);
    accesses.iter().all(|access| !access.is_write || facts.fits_registers(access.root))
        && accesses.iter().any(is_irregular)
        && facts.scalars_set_in(&[id]).into_iter().all(is_own)
        && Reordering::new(facts, id, id).is_some()
}
