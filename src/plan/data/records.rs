//! The records whose pointers kernels follow, and what must be mapped before their members.
//!
//! The runtime can point a member at the device's data only while the record itself is mapped. It maps a Fortran
//! component together with its descriptor, which is a part of the record, and cannot map more of that afterwards.

use std::ops::Range;

use crate::analysis::Facts;
use crate::analysis::pointers::{Cell, Location, Locations};
use crate::analysis::sections::{DataName, Part, Section};
use crate::analysis::set::Set;
use crate::ir::{ObjectId, Point, Program, StmtId, VarId};
use crate::plan::kernel::candidates::Candidate;

/// What all chosen kernels together do with records and static variables.
#[derive(Debug, Default)]
pub struct Records {
    /// The Fortran records whose components a kernel follows.
    followed: Locations,
    /// What the kernels read of those, besides numbers that a directive can refresh.
    reads: Vec<Cell>,
    /// The storage that a kernel maps as plain data.
    named: Locations,
    pub declared: Set<ObjectId>,
}

impl DataName {
    fn holds_components(&self, program: &Program) -> bool {
        self.is_holder && program.vars[self.var].bounds.is_some()
    }
}

impl Records {
    pub fn new<'a>(facts: &Facts, kernels: impl Iterator<Item = &'a Candidate>) -> Self {
        let (mut records, mut named) = (Self::default(), Vec::new());
        for needs in kernels.map(|kernel| &kernel.needs) {
            for name in &needs.data {
                let targets = &facts.values.symbols[name.root].targets;
                match name.holds_components(facts.program) {
                    true => _ = records.followed.absorb(targets),
                    false => named.extend(targets.iter()),
                }
            }
            records.reads.extend(&needs.indirection.other_reads);
            needs.globals.iter().for_each(|global| _ = records.declared.insert(facts.program.vars[global.0].object));
        }
        Self { named: named.into_iter().collect(), ..records }
    }

    /// Whether a kernel's name takes no part in residency, as each launch brings it up to date.
    pub fn is_left_out(&self, facts: &Facts, name: &DataName) -> bool {
        self.declared.contains(facts.program.vars[name.var].object)
            || name.holds_components(facts.program) && !self.is_named(facts, &facts.values.symbols[name.root].targets)
    }

    fn is_named(&self, facts: &Facts, storage: &Locations) -> bool {
        facts.points_to.may_overlap(storage, &self.named)
    }

    fn is_followed(&self, facts: &Facts, component: VarId) -> bool {
        facts.points_to.may_overlap(&facts.records_of(&[component]), &self.followed)
    }

    /// What must be mapped before a name can be; `None` if it cannot be. Only `scope` would end that mapping again.
    pub fn holder(
        &self,
        facts: &Facts,
        var: VarId,
        point: Point,
        scope: Option<&Range<StmtId>>,
    ) -> Option<Option<Section>> {
        let program = facts.program;
        let Some(path) = program.vars[var].path.as_ref().filter(|_| program.is_component(var)) else {
            return Some(None);
        };
        let (records, is_followed) = (facts.records_of(&[var]), self.is_followed(facts, var));
        (!self.is_named(facts, &records)).then_some(())?;
        let Some(holder) = path.holder.filter(|_| !path.is_subscripted()) else {
            return (!is_followed).then_some(None);
        };
        let lasts = |location| matches!(location, Location::Object(object) if program.objects[object].lasts);
        let is_possible = match scope {
            Some(range) => !is_followed || self.keeps_reads(facts, range),
            None => !is_followed && records.iter().all(lasts),
        };
        // A record within a larger one would keep that from being mapped.
        let at = facts.names_at(point);
        let (root, offset) =
            facts.values.symbols.split(&facts.pointer_value(holder, at.state).filter(|_| is_possible)?)?;
        facts.whole_section(holder, root, &offset, &at).filter(|section| section.part == Part::Whole).map(Some)
    }

    /// An update of the device through a component spoils the device's copy of its descriptor.
    pub fn can_send(&self, facts: &Facts, var: VarId) -> bool {
        let is_rebound = facts.program.vars[var].bounds.as_ref().is_some_and(|bounds| bounds.is_rebound);
        !facts.program.is_component(var) || !is_rebound && !self.is_followed(facts, var)
    }

    /// Whether some statements leave alone what the kernels read of the records.
    fn keeps_reads(&self, facts: &Facts, range: &Range<StmtId>) -> bool {
        let program = facts.program;
        let writes = facts.effects.of(program, &facts.points_to, (range.start.0..range.end.0).map(StmtId)).writes;
        let changes = |&(location, field): &Cell| {
            writes.iter().any(|(written, other)| {
                written == location && field.zip(other).is_none_or(|(a, b)| a == b)
                    || written == Location::Outside && facts.points_to.has_escaped(location)
            })
        };
        !self.reads.iter().any(changes)
    }
}
