//! All the analyses, run in their order.

use crate::analysis::dependence::DependenceFacts;
use crate::analysis::device::DeviceFacts;
use crate::analysis::layer::builds_on;
use crate::analysis::pointers::PointerFacts;
use crate::analysis::privatization::PrivatizationFacts;
use crate::analysis::scalars::{Liveness, ScalarFacts};
use crate::analysis::sections::{NameIndex, SectionFacts};
use crate::analysis::stages::StageFacts;
use crate::analysis::storage::StorageFacts;
use crate::analysis::structure::ProgramFacts;
use crate::analysis::values::{ValueFacts, Values};
use crate::ir::Program;

/// The results of the whole-program analyses.
#[derive(Debug)]
pub struct Facts<'a> {
    below: DeviceFacts<'a>,
}

builds_on!(Facts, DeviceFacts);

impl<'a> Facts<'a> {
    pub fn new(program: &'a Program) -> Self {
        let pointers = PointerFacts::new(ProgramFacts::new(program));
        let (calls, points_to, effects) = (&pointers.calls, &pointers.points_to, &pointers.effects);
        // These need only the pointers, and take most of the time.
        let (values, (liveness, names)) = rayon::join(
            || Values::new(program, calls, points_to, effects),
            || (Liveness::new(program, calls, points_to, effects), NameIndex::new(program, points_to)),
        );
        let storage = StorageFacts::new(ValueFacts::new(pointers, values));
        let scalars = ScalarFacts::new(SectionFacts::new(storage, names), liveness);
        let privatization = PrivatizationFacts::new(StageFacts::new(scalars));
        Self { below: DeviceFacts::new(DependenceFacts::new(privatization)) }
    }
}
