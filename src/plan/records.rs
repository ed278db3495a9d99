//! Kernels that follow a record's pointers, and those that use declared variables: what must stand around them.
//!
//! The runtime can point a member at the device's data only while the record itself is mapped. It maps a Fortran
//! component together with its descriptor, which is a part of the record, and cannot map more of that afterwards.

use std::ops::Range;

use super::candidates::Candidate;
use super::residency::{DataPlan, Residency};
use super::{Move, MoveKind};
use crate::analysis::Facts;
use crate::analysis::data_names::DataName;
use crate::analysis::effects::Cell;
use crate::analysis::points_to::{Location, Locations};
use crate::analysis::sections::{Part, Section};
use crate::analysis::set::Set;
use crate::cost::Direction;
use crate::ir::{ObjectId, Point, Program, StmtId, VarId};

const NO_CLUSTER: usize = usize::MAX;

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
        let Some(holder) = path.holder.filter(|_| !path.is_subscripted) else { return (!is_followed).then_some(None) };
        let lasts = |location| matches!(location, Location::Object(object) if program.objects[object].lasts);
        let is_possible = match scope {
            Some(range) => !is_followed || self.keeps_reads(facts, range),
            None => !is_followed && records.iter().all(lasts),
        };
        // A record within a larger one would keep that from being mapped.
        let at = facts.vantage(point);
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

fn whole(var: VarId) -> Section {
    Section { var, part: Part::Whole, bytes: 1.into(), given: Vec::new() }
}

impl Residency<'_> {
    /// The declared objects that a kernel or its routines use, and that may differ from the device's copy.
    pub fn changing_globals(&self, candidate: &Candidate) -> Set<ObjectId> {
        let (facts, declared) = (self.context.facts, &self.records.declared);
        let mut used: Vec<VarId> = candidate.needs.globals.iter().map(|global| global.0).collect();
        for (_, stmt) in facts.program.subtree(candidate.stmt).filter(|_| !declared.is_empty()) {
            stmt.for_each_var(&mut |var| used.push(var));
        }
        let objects: Set<ObjectId> = used.into_iter().map(|var| facts.program.vars[var].object).collect();
        objects.iter().filter(|&object| declared.contains(object) && facts.may_change(object)).collect()
    }

    /// A declared variable is sent above the loops around a kernel that leave it alone.
    fn earliest_refresh(&self, object: ObjectId, kernel: StmtId) -> Option<(Point, Section)> {
        let (facts, program) = (self.context.facts, self.context.facts.program);
        let leaves_it = |&around: &StmtId| {
            let effects = facts.effects.of(program, &facts.points_to, program.subtree(around).map(|(id, _)| id));
            !facts.points_to.has_escaped(Location::Object(object))
                && !effects.writes.iter().any(|cell| cell.0 == Location::Object(object))
                && !program.is_jumped_into(around, program.stmts[around].end)
                && !program.subtree(around).any(|(_, stmt)| stmt.is_inactive())
        };
        let loops = program.ancestors(kernel).filter(|&around| program.stmts[around].as_loop().is_some());
        let above = loops.take_while(leaves_it).filter(|&around| self.groundwork.rooms[around].before == Some(around));
        let above = above.filter(|&around| self.are_built_together(around, kernel));
        let at =
            |stmt| Some((Point::Before(stmt), facts.declared_object(object, &facts.vantage(Point::Before(stmt)))?));
        [kernel].into_iter().chain(above).filter_map(at).last()
    }

    /// Adds the updates that go before each kernel.
    pub(super) fn refresh(&self, plan: &mut DataPlan) {
        let (facts, machine) = (self.context.facts, self.context.machine);
        for (&index, (cluster, _)) in &plan.kernels {
            let candidate = &self.candidates[index];
            let (point, names) = (Point::Before(candidate.stmt), &candidate.needs.data);
            let globals = self.changing_globals(candidate).into_iter();
            let globals = globals.filter_map(|object| self.earliest_refresh(object, candidate.stmt));
            let is_left_out = |name: &&DataName| name.is_holder && self.records.is_left_out(facts, name);
            let holders: Vec<VarId> = names.iter().filter(is_left_out).map(|name| name.var).collect();

            let is_held = |var: &VarId| {
                facts.program.vars[*var]
                    .path
                    .as_ref()
                    .and_then(|path| path.holder)
                    .is_some_and(|holder| holders.contains(&holder))
            };
            let members = candidate.needs.indirection.members.iter().copied().filter(is_held);
            let may_be_stale = !holders.is_empty()
                && plan.moves.iter().any(|(moved, _)| moved.kind == MoveKind::Holder { is_scoped: true });
            let members = members.filter(|_| may_be_stale).map(|member| (point, whole(member)));
            for (point, section) in globals.chain(members).collect::<Vec<_>>() {
                let bytes = self.profile.estimate(&section.bytes);
                // A kernel's guard may change within the loops around it, so an update above those has none.
                let cluster = if point.stmt() == candidate.stmt { *cluster } else { NO_CLUSTER };
                let is_it = |(known, _): &(Move, usize)| known.point == point && known.section.var == section.var;
                if !plan.refreshes.iter().any(is_it) {
                    plan.seconds +=
                        self.executions(point.stmt()) * machine.transfer_seconds(bytes, Direction::ToDevice);
                    plan.refreshes.push((Move { point, kind: MoveKind::Refresh, section, guard: Vec::new() }, cluster));
                }
            }
            // Each holder's pointer is set and reset on the device.
            plan.seconds += self.executions(candidate.stmt)
                * holders.len() as f64
                * 2.0
                * machine.transfer_seconds(0.0, Direction::ToDevice);
        }
    }
}
