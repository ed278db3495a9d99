//! The updates before a kernel that send the declared variables and the record members that it reads.

use crate::analysis::pointers::Location;
use crate::analysis::sections::{DataName, Part, Section};
use crate::analysis::set::Set;
use crate::cost::Direction;
use crate::ir::{ObjectId, Point, StmtId, VarId};
use crate::plan::data::outcome::{DataPlan, NO_CLUSTER};
use crate::plan::data::residency::Residency;
use crate::plan::kernel::candidates::Candidate;
use crate::plan::model::{Move, MoveKind};

impl Residency<'_> {
    /// The declared objects that a kernel or its routines use, and that may differ from the device's copy.
    fn changing_globals(&self, candidate: &Candidate) -> Set<ObjectId> {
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
        let above = loops.take_while(leaves_it).filter(|&around| self.data_index.rooms[around].before == Some(around));
        let above = above.filter(|&around| self.are_built_together(around, kernel));
        let at =
            |stmt| Some((Point::Before(stmt), facts.declared_object(object, &facts.names_at(Point::Before(stmt)))?));
        [kernel].into_iter().chain(above).filter_map(at).last()
    }

    /// Adds the updates that go before each kernel.
    pub fn refresh(&self, plan: &mut DataPlan) {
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
                * (holders.len() as f64
                    + candidate
                        .needs
                        .indirection
                        .links
                        .iter()
                        .map(|link| self.profile.estimate(&link.slot.count))
                        .sum::<f64>())
                * 2.0
                * machine.transfer_seconds(0.0, Direction::ToDevice);
        }
    }
}

fn whole(var: VarId) -> Section {
    Section { var, part: Part::Whole, bytes: 1.into(), given: Vec::new() }
}
