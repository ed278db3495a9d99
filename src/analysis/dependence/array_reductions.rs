//! Arrays that a loop only accumulates into. Each thread can fill its own, in place of atomic updates.

use super::DependenceFacts;
use super::proof::Proof;
use crate::analysis::scalars::Reduction;
use crate::analysis::sections::{DataName, Part, Section};
use crate::analysis::values::Trust;
use crate::ir::{BinaryOp, Combination, Meaning, Point, StmtId};

/// The copies lie on the threads' stacks.
const MAX_BYTES: i64 = 256 << 10;

#[derive(Clone, Debug, PartialEq)]
pub struct ArrayReduction {
    pub section: Section,
    pub operation: Reduction,
    /// The statements that then need not be atomic.
    pub updates: Vec<StmtId>,
}

impl DependenceFacts<'_> {
    pub fn array_reductions(&self, id: StmtId, proof: &Proof) -> Vec<ArrayReduction> {
        if proof.atomics.is_empty() {
            return Vec::new();
        }
        let Some(run) = self.values.run_of(id) else { return Vec::new() };
        let (program, at) = (self.program, self.names_at(Point::Before(id)));
        let reduce = |name: &DataName| {
            let (mut operation, mut updates) = (None, Vec::new());
            let accesses = self.values.accesses_in(run).iter();
            for access in accesses.filter(|access| !self.never_meet([access.root, name.root], run.start)) {
                let is_own = access.is_update && access.name == Some(name.var) && program.contains(id, access.stmt);
                let update = program.as_update(access.stmt)?;
                if !is_own || access.root != name.root {
                    return None;
                }
                let own = reduction_for(update.combination)?;
                let is_element = program.vars[name.var].elements()?.0 == update.read.ty;
                if !is_element || *operation.get_or_insert(own) != own || !proof.atomics.contains(&update.source) {
                    return None;
                }
                updates.push(update.source);
            }
            let section = self.whole_section(name.var, name.root, &name.offset, &at)?;
            let bytes = self.values.symbols.fold(&section.bytes, Trust::ThisBuild).as_const()?;
            let variable = &program.vars[name.var];
            let is_plain = variable.path.is_none() && !variable.refuses_reduction;
            let has_shape =
                section.part == Part::Whole || matches!(&section.part, Part::Count(first, _) if first.0.is_empty());
            let is_spellable = operation?.function().is_none_or(|function| at.can_call(function));
            (is_plain && has_shape && is_spellable && bytes <= MAX_BYTES).then_some(ArrayReduction {
                section,
                operation: operation?,
                updates,
            })
        };
        self.outside_names(id, proof).iter().filter_map(reduce).collect()
    }
}

fn reduction_for(combination: Combination) -> Option<Reduction> {
    Some(match combination {
        Combination::Operator(BinaryOp::Add) => Reduction::Sum,
        Combination::Operator(BinaryOp::Multiply) => Reduction::Product,
        Combination::Operator(BinaryOp::BitAnd) => Reduction::BitAnd,
        Combination::Operator(BinaryOp::BitOr) => Reduction::BitOr,
        Combination::Operator(BinaryOp::BitXor) => Reduction::BitXor,
        Combination::Extreme(Meaning::Min) => Reduction::Min,
        Combination::Extreme(Meaning::Max) => Reduction::Max,
        _ => return None,
    })
}
