//! Which loops can run on OpenMP's SIMD lanes.

use crate::analysis::Facts;
use crate::ir::StmtId;
use crate::plan::context::Context;

/// A lane has next to no stack and makes no atomic updates, and gfortran crashes on a collapsed SIMD nest with a step.
pub fn can_run_on_lanes(
    facts: &Facts,
    stmt: StmtId,
    is_collapsed: bool,
    mut atomics: impl Iterator<Item = StmtId>,
) -> bool {
    facts.needs_no_stack(stmt)
        && (!is_collapsed || facts.has_unit_steps(stmt))
        && !atomics.any(|atomic| facts.program.contains(stmt, atomic))
}

impl Context<'_> {
    /// The same for a loop in a kernel, whose proof must also need no private arrays and no last values.
    pub fn suits_lanes(self, kernel: StmtId, stmt: StmtId, is_collapsed: bool) -> bool {
        let atomics = self.proof(kernel).into_iter().flat_map(|proof| &proof.atomics).copied();
        can_run_on_lanes(self.facts, stmt, is_collapsed, atomics)
            && self.proof(stmt).is_some_and(|proof| {
                proof.scratch.is_empty() && proof.first_values.is_empty() && proof.last_values.is_empty()
            })
    }
}
