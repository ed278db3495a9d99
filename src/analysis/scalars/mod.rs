//! What becomes of the values of scalar variables in and after a loop.
//!
//! `liveness` is the classic backward dataflow, kept at the start of each iteration and after each loop. A scalar that a loop
//! assigns and that is live at neither place can be private. One that is live at the start is loop-carried, unless `reductions`
//! matches all its uses with one associative operation. `assignments` answers the same for a run of statements, in one pass.
//! `paths` refines liveness where only a combination of branches that cannot happen would read an old value.

mod assignments;
mod liveness;
mod paths;
mod reductions;
#[cfg(test)]
mod tests;

pub use self::liveness::Liveness;
pub use self::reductions::Reduction;
use crate::analysis::layer::builds_on;
use crate::analysis::sections::SectionFacts;

/// Which scalars are live at the edges of each loop, and which are reductions.
#[derive(Debug)]
pub struct ScalarFacts<'a> {
    below: SectionFacts<'a>,
    pub liveness: Liveness,
}

builds_on!(ScalarFacts, SectionFacts);

impl<'a> ScalarFacts<'a> {
    pub fn new(below: SectionFacts<'a>, liveness: Liveness) -> Self {
        Self { below, liveness }
    }
}
