//! Where pointers may point, and from that what statements and calls may read and write (mod/ref).
//!
//! `points_to` is Andersen's analysis: it makes an inclusion constraint of each assignment, and propagates along them to a fixed
//! point. It tells fields apart, and ignores order, offsets and calling context. Two idioms get allocation sites of their own:
//! each call of a procedure that only allocates (`wrappers`), and rows that share a block with their table (`carving`).
//! `effects` then sums up the locations that each procedure touches.
//!
//! Its sets are coarse. `values` and `storage` tell apart the pointers that share a location here.

mod carving;
mod effects;
mod points_to;
mod switches;
#[cfg(test)]
mod tests;
mod wrappers;

pub use self::effects::{Cell, Effects};
pub use self::points_to::{Location, Locations, PointsTo};
use crate::analysis::layer::builds_on;
use crate::analysis::structure::ProgramFacts;

/// What pointers may reach, and what code may touch.
#[derive(Debug)]
pub struct PointerFacts<'a> {
    below: ProgramFacts<'a>,
    pub points_to: PointsTo<'a>,
    pub effects: Effects,
}

builds_on!(PointerFacts, ProgramFacts);

impl<'a> PointerFacts<'a> {
    pub fn new(below: ProgramFacts<'a>) -> Self {
        let points_to = PointsTo::new(below.program, &below.calls);
        let effects = Effects::new(below.program, &below.calls, &points_to);
        Self { below, points_to, effects }
    }
}
