//! The members of each COMMON block.

use crate::analysis::Facts;
use crate::ir::ObjectId;
use rustc_hash::FxHashMap;

/// The objects in each COMMON block, with their bytes.
pub struct CommonBlocks(pub FxHashMap<u64, FxHashMap<ObjectId, i64>>);

impl CommonBlocks {
    pub fn new(facts: &Facts) -> Self {
        let (program, mut blocks) = (facts.program, Self(FxHashMap::default()));
        for (var, block) in program.vars.ids().filter_map(|var| Some((var, program.object_of(var).block?))) {
            let size = blocks.0.entry(block).or_default().entry(program.vars[var].object).or_insert(0);
            *size = facts.private_bytes(var).unwrap_or(0).max(*size);
        }
        blocks
    }
}
