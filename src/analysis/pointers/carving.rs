//! One allocation that holds a table of row pointers, and behind that the rows.
//!
//! ```c
//! double **m = malloc(n * sizeof *m + n * n * sizeof **m);
//! for (int i = 0; i < n; i++) m[i] = (double *)(m + n) + i * n;
//! ```
//!
//! The rows count as an allocation of their own, which `m + n` makes. That is a guess until the pointer analysis has run with it:
//! the first part must then be used only as pointers to the second, and the second hold no pointers.

use super::points_to::{Carving, Location, Locations, PointsTo};
use super::wrappers::allocation_wrappers;
use crate::analysis::structure::CallGraph;
use crate::ir::{Base, Callee, Expr, ExprKind, Place, Program, StmtKind, Type};

impl<'a> PointsTo<'a> {
    /// Solves again without each carving that the solution refutes.
    pub fn new(program: &'a Program, calls: &CallGraph) -> Self {
        let whole = Self::solved_with(program, calls, allocation_wrappers(program, calls), Vec::new());
        let mut carvings = candidates(program, &whole);
        while !carvings.is_empty() {
            let (carved, count) =
                (Self::solved_with(program, calls, whole.wrappers.clone(), carvings.clone()), carvings.len());
            carvings.retain(|carving| carving.holds_in(program, &carved));
            if carvings.len() == count {
                return carved;
            }
        }
        whole
    }
}

/// For each allocation that points into itself, the first address inside it that its procedure stores.
fn candidates<'a>(program: &'a Program, points_to: &PointsTo) -> Vec<Carving<'a>> {
    let mut found: Vec<Carving> = Vec::new();
    for (id, stmt) in program.stmts.iter() {
        let StmtKind::Assign(_, value) = &stmt.kind else { continue };
        let Some(start) = innermost_address(value) else { continue };
        let targets = points_to.locations(start);
        let [Location::Heap(table)] = *targets.as_slice() else { continue };
        let is_own = program.stmts[table].proc == stmt.proc && found.iter().all(|known| known.table != table);
        if is_own && points_to.held_in(&targets, None) == targets {
            found.push(Carving { table, stmt: id, start });
        }
    }
    found
}

/// The `m + n` in `(double *)(m + n) + i`.
fn innermost_address(value: &Expr) -> Option<&Place> {
    let ExprKind::Address(place) = &value.kind else { return None };
    let Base::Pointer(base) = &place.base else { return None };
    if base.as_scalar().is_some() && !place.subscripts.is_empty() { Some(place) } else { innermost_address(base) }
}

impl Carving<'_> {
    pub fn holds_in(&self, program: &Program, points_to: &PointsTo) -> bool {
        let [table, rows] = [self.table, self.stmt].map(Location::Heap);
        let held = |location: Location| points_to.held_in(&Locations::one(location), None);
        if held(table) != Locations::one(rows)
            || !held(rows).is_empty()
            || [table, rows].iter().any(|&part| points_to.has_escaped(part))
        {
            return false;
        }
        let is_misused = |place: &Place| place.ty != Type::Pointer && points_to.locations(place).contains(table);
        program.stmts.values().iter().all(|stmt| {
            let mut is_regular = !stmt.target().is_some_and(is_misused);
            stmt.walk_exprs(&mut |expr| {
                is_regular &= !matches!(&expr.kind, ExprKind::Load(place) if is_misused(place))
            });
            if let Some((call, Callee::Library(routine))) = stmt.as_call().map(|call| (call, &call.callee)) {
                let forbidden = if routine.releases() && !routine.allocates() { rows } else { table };
                is_regular &= call.args.iter().all(|arg| !points_to.targets(arg).contains(forbidden));
            }
            is_regular
        })
    }
}
