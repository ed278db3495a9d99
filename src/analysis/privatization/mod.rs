//! Array privatization: the storage of which each iteration of a loop can have its own copy.
//!
//! An array qualifies if no iteration has an upward-exposed read of it (`upward_exposed`), if it is not live-out (`live_out`), and
//! if the loop reaches it only by one name that a directive can list (`arrays`). Where the solver cannot show the first, the
//! stages may. Each proof tells whether it holds in any build, or only for this build's constants.
//!
//! No value is copied in or out, so an array that is read before it is set, or after the loop, stays shared. `first_private`
//! tells `--restructure` where copying it in would do.

mod arrays;
mod live_out;
#[cfg(test)]
mod tests;
mod upward_exposed;

pub use self::arrays::REGISTER_BYTES;
pub use self::arrays::Scratch;
use crate::algebra::Sym;
use crate::analysis::layer::builds_on;
use crate::analysis::memo::Memo;
use crate::analysis::stages::StageFacts;
use crate::analysis::values::Trust;
use crate::ir::StmtId;

/// Finds the arrays that can be private.
#[derive(Debug)]
pub struct PrivatizationFacts<'a> {
    below: StageFacts<'a>,
    /// Whether a run of statements writes all that it reads of a root.
    fills: Memo<(Sym, StmtId, StmtId), Option<Trust>>,
}

builds_on!(PrivatizationFacts, StageFacts);

impl<'a> PrivatizationFacts<'a> {
    pub fn new(below: StageFacts<'a>) -> Self {
        Self { fills: Memo::new(below.program), below }
    }
}
