//! What one execution of each statement does, whatever the sizes.

use super::Operations;
use super::chains::{self, Chain};
use super::streams::{self, Stream};
use crate::analysis::set::Set;
use crate::analysis::{Facts, Proof};
use crate::ir::{Arena, Callee, ExprKind, Place, Program, Stmt, StmtId, StmtKind, Type, VarId};

/// What a call costs, and a loop's own counting, in integer operations.
const CALL: f64 = 2.0;
const COUNTING: f64 = 2.0;
/// The most trips that a compiler writes out.
const UNROLLED: i64 = 8;

/// How a host compiler runs a loop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Vectors {
    #[default]
    None,
    Double,
    Single,
}

#[derive(Debug, Default)]
pub struct Work {
    pub operations: Operations,
    pub streams: Vec<Stream>,
    /// Whether it is a test of data, on which neighbouring iterations may disagree.
    pub diverges: bool,
    /// The rest is for loops.
    pub chain: Chain,
    pub vectors: Vectors,
    /// How it would run if a directive let the compiler reorder its sums.
    pub directed_vectors: Vectors,
    /// Whether a compiler writes its few iterations out.
    pub is_unrolled: bool,
    /// Whether it is straight code that stores to no array, so that its loads need not wait for each other.
    pub only_loads: bool,
}

pub type Workload = Arena<StmtId, Work>;

/// The statements of a loop or a procedure body, with the loops directly in it but without their insides.
pub fn own_statements(program: &Program, unit: StmtId) -> impl Iterator<Item = StmtId> {
    let skip = move |&at: &StmtId| {
        let next = if at != unit && program.stmts[at].as_loop().is_some() { program.stmts[at].end } else { at.next() };
        (next < program.stmts[unit].end).then_some(next)
    };
    std::iter::successors(Some(unit), skip).skip(1)
}

impl Work {
    pub fn of_program<'a>(facts: &Facts, proof_of: impl Fn(StmtId) -> Option<&'a Proof>) -> Workload {
        let program = facts.program;
        let mut workload: Workload = program.stmts.table();
        streams::collect(facts, &mut workload);
        let units = program.stmts.iter().filter(|(_, stmt)| stmt.parent.is_none() || stmt.as_loop().is_some());
        for (unit, whole) in units {
            let own: Vec<StmtId> = own_statements(program, unit).collect();
            let stmts = || own.iter().map(|&id| &program.stmts[id]);
            let is_leaf =
                whole.as_loop().is_some() && !stmts().any(|stmt| stmt.as_loop().is_some() || stmt.as_call().is_some());
            let targets = stmts().filter_map(Stmt::target).filter_map(Place::named_var);
            let changing: Option<Set<VarId>> = is_leaf.then(|| targets.chain(whole.assigned_scalar()).collect());
            own.iter().for_each(|&id| workload[id].count(program, &program.stmts[id], changing.as_ref()));
            if whole.as_loop().is_none() {
                continue;
            }
            workload[unit].is_unrolled =
                is_leaf && constant_trips(program, whole).is_some_and(|trips| trips <= UNROLLED);
            workload[unit.next()].operations.integers += if workload[unit].is_unrolled { 0.0 } else { COUNTING };
            let is_straight = is_leaf && !stmts().any(|stmt| matches!(stmt.kind, StmtKind::If(_) | StmtKind::Goto(_)));
            if let Some(proof) = proof_of(unit).filter(|proof| is_straight && proof.atomics.is_empty()) {
                workload[unit].directed_vectors = vectors(program, &own, &workload);
                if proof.reductions.iter().all(|(var, _)| !program.vars[*var].ty.is_floating()) {
                    workload[unit].vectors = workload[unit].directed_vectors;
                }
            }
            workload[unit].chain = chains::longest(program, unit, &own);
            let mut writes = own.iter().flat_map(|&id| &workload[id].streams).filter(|stream| stream.is_write);
            workload[unit].only_loads = is_straight && writes.all(|stream| facts.fits_registers(stream.root));
        }
        workload
    }

    fn count(&mut self, program: &Program, stmt: &Stmt, changing: Option<&Set<VarId>>) {
        let operations = &mut self.operations;
        for operand in stmt.target().into_iter().flat_map(Place::operands) {
            operations.count(program, operand, changing, true);
        }
        match &stmt.kind {
            StmtKind::Assign(_, value) | StmtKind::Return(Some(value)) => {
                operations.count(program, value, changing, false);
            }
            StmtKind::If(test) => {
                let reads_data = test.any(|part| match &part.kind {
                    ExprKind::Load(place) => place.ty.is_floating() || !place.subscripts.is_empty(),
                    _ => false,
                });
                self.diverges = operations.count(program, test, changing, false) && reads_data;
            }
            StmtKind::Call(call) => {
                call.args.iter().for_each(|arg| _ = operations.count(program, arg, changing, false));
                operations.integers +=
                    if let Callee::Library(routine) = call.callee { routine.operations } else { CALL };
            }
            _ => {}
        }
    }
}

/// For a straight loop with independent iterations. Vectors pay only if its accesses are side by side.
fn vectors(program: &Program, own: &[StmtId], workload: &Workload) -> Vectors {
    let is_dense = |stream: &Stream| {
        let step = stream.strides.first().and_then(|(_, stride)| stride.as_ref());
        step.is_some_and(|step| step.is_zero() || *step == stream.size || (step + &stream.size).is_zero())
    };
    let fits = |&id: &StmtId| {
        let (work, mut has_root) = (&workload[id], false);
        // A square root may set `errno`.
        program.stmts[id].walk_exprs(&mut |expr| {
            has_root |=
                matches!(expr.kind, ExprKind::Intrinsic(..)) && Operations::of_operator(program, expr).divisions > 0.0
        });
        !has_root
            && work.operations.specials + work.operations.integer_divisions == 0.0
            && work.streams.iter().all(is_dense)
    };
    let is_narrow = |&id: &StmtId| {
        workload[id].operations.flops == 0.0
            && program.stmts[id].target().is_none_or(|place| place.ty.size() < Type::DOUBLE.size())
    };
    match (own.iter().all(fits), own.iter().all(is_narrow)) {
        (false, _) => Vectors::None,
        (true, false) => Vectors::Double,
        (true, true) => Vectors::Single,
    }
}

/// To within one.
fn constant_trips(program: &Program, stmt: &Stmt) -> Option<i64> {
    let counter = stmt.counter()?;
    let [start, limit, step] = [&counter.start, &counter.limit, &counter.step].map(|part| program.constant_value(part));
    limit?.checked_sub(start?)?.checked_div(step?)
}
