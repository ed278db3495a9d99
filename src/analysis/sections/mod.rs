//! Array sections: the part of a block that some code touches, written in the names that are in scope at a point.
//!
//! An access's least and greatest element come from putting in, for each loop between the point and the access, the bound towards
//! which its offset falls or rises (`section`). `hull` picks among several accesses the two ends that provably enclose all, with the
//! conditions under which those are really touched. `naming` then rewrites the polynomials in variables and constants that hold
//! the same values there. A Fortran name has bounds of its own (`bounds`), and a C pointer in memory is reached through members
//! and subscripts (`designators`).
//!
//! A section is one interval. Only `footprint` describes boxes, for tiles.

mod bounds;
mod designators;
mod footprint;
mod hull;
mod naming;
mod section;
#[cfg(test)]
mod tests;

pub use self::designators::{Designator, Slots};
pub use self::footprint::Footprint;
pub use self::hull::Fit;
pub use self::naming::{Atom, Formula, NameIndex, NamesInScope};
pub use self::section::{DataName, Extent, Part, Reach, Section, Step};
use crate::analysis::layer::builds_on;
use crate::analysis::storage::StorageFacts;

/// Finds sections, and the names for them.
#[derive(Debug)]
pub struct SectionFacts<'a> {
    below: StorageFacts<'a>,
    names: NameIndex<'a>,
}

builds_on!(SectionFacts, StorageFacts);

impl<'a> SectionFacts<'a> {
    pub fn new(below: StorageFacts<'a>, names: NameIndex<'a>) -> Self {
        Self { below, names }
    }
}
