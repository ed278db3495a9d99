//! The result for one loop: what running it in parallel takes, or why it is serial.

use crate::algebra::{Constraint, Sym};
use crate::analysis::Reason;
use crate::analysis::scalars::Reduction;
use crate::ir::{AssertionId, StmtId, VarId};

pub type Verdict = Result<Proof, Reason>;

/// What a proof may rely on.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rules {
    /// Forbids reordering floating-point sums and products.
    pub strict_fp: bool,
    /// Whether a loop can hand on the values of its last iteration.
    pub keeps_last_values: bool,
}

/// What running a loop in parallel takes.
#[derive(Clone, Debug, Default)]
pub struct Proof {
    /// Scalars from outside the loop of which each iteration needs its own. The counter is not listed.
    pub privates: Vec<VarId>,
    /// Those whose copies must start with the value from before the loop.
    pub first_values: Vec<VarId>,
    pub reductions: Vec<(VarId, Reduction)>,
    /// The scalars that every iteration sets, and whose last values are read afterwards. The counter may be one.
    pub last_values: Vec<VarId>,
    /// Storage that each iteration fills for its own use, with its root.
    pub scratch: Vec<(VarId, Sym)>,
    /// The statements that must be atomic.
    pub atomics: Vec<StmtId>,
    pub tests: Vec<RunTimeTest>,
    pub asserted: Vec<AssertionId>,
    /// What it needs of the constants that the user may change.
    pub assumed: Vec<Constraint>,
    /// Whether the counter's final value is read, and is not among the last values.
    pub counter_is_live: bool,
}

impl Proof {
    pub fn is_private(&self, var: VarId) -> bool {
        self.privates.contains(&var)
            || self.first_values.contains(&var)
            || self.scratch.iter().any(|entry| entry.0 == var)
    }

    /// Whether a kernel with the proof `outer` provides all that this loop inside it needs besides its own clauses.
    pub fn holds_within(&self, outer: &Self) -> bool {
        self.atomics.iter().all(|stmt| outer.atomics.contains(stmt))
            && self.first_values.iter().all(|var| outer.first_values.contains(var))
            && self.tests.iter().all(|own| outer.tests.iter().any(|tested| tested.condition == own.condition))
    }
}

/// What a proof leaves to a test at run time.
#[derive(Clone, Debug)]
pub struct RunTimeTest {
    pub condition: Condition,
    /// Why the loop is serial without the test.
    pub reason: Reason,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Condition {
    /// The elements that a loop touches through two names lie apart.
    Apart([VarId; 2]),
    Holds(Constraint),
}

impl RunTimeTest {
    /// The names that it finds apart.
    pub fn names(&self) -> Option<[VarId; 2]> {
        if let Condition::Apart(names) = self.condition { Some(names) } else { None }
    }
}
