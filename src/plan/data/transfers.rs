//! What crosses the link around one run of host statements: a few elements, whole blocks, or the whole group.

use std::ops::Range;

use crate::algebra::{Constraint, Sym};
use crate::analysis::sections::{Designator, Extent, Slots};
use crate::analysis::set::Set;
use crate::analysis::values::{Access, AccessId};
use crate::cost::Direction;
use crate::ir::{Point, StmtId, VarId};
use crate::plan::comparison::test_for;
use crate::plan::data::index::Sides;
use crate::plan::data::motion::Motion;
use crate::plan::data::pieces::{hull, is_probe, pieces};
use crate::plan::data::updates::{Mover, Part};
use crate::plan::data::usage::{Source, Touch};
use crate::plan::kernel::clauses::Clause;
use crate::plan::model::{Move, MoveKind, Test};
use crate::plan::rooms::Room;

impl Mover<'_> {
    /// Updates before and after a run of statements, for their host touches.
    pub fn around(&self, run: &[Part], stale: &mut bool) -> Option<Motion> {
        let (facts, records) = (self.residency.context.facts, &self.residency.records);
        let is_possible = |(moved, _): &(Move, f64)| {
            !matches!(moved.kind, MoveKind::Update { direction: Direction::ToDevice, .. })
                || records.can_send(facts, moved.section.var)
        };
        self.transfers_around(run, stale).filter(|motion| motion.moves.iter().all(is_possible))
    }

    fn transfers_around(&self, run: &[Part], stale: &mut bool) -> Option<Motion> {
        let (residency, facts) = (self.residency, self.residency.context.facts);
        let all = || run.iter().flat_map(|part| part.touches);
        let touches: Vec<&Touch> = all().filter(|touch| touch.usage.is_host()).collect();
        let writes = touches.iter().any(|touch| touch.usage.host_writes);
        if all().any(|touch| touch.usage.barrier) {
            return self.pause(run, stale);
        }
        if touches.is_empty() || !writes && !*stale {
            return Some(Motion::default());
        }
        let (first, last) = (run.first()?, run.last()?);
        let end = facts.program.stmts[last.stmt].end;
        if residency.data_index.has_jumps(first.stmt, end)
            && (facts.program.is_jumped_into(first.stmt, end)
                || writes && facts.program.jumps_out(first.stmt, end).next().is_some())
        {
            return None;
        }
        let room = Room { before: first.room.before, after: last.room.after };
        if writes
            && room.before.zip(room.after).is_some_and(|(before, after)| !residency.are_built_together(before, after))
        {
            return None;
        }
        let (mut motion, mut refreshes_all) = (Motion::default(), false);
        for root in touches.iter().map(|touch| touch.root).collect::<Set<Sym>>().iter() {
            let own: Vec<&Touch> = touches.iter().copied().filter(|touch| touch.root == root).collect();
            let is_constant = facts.may_be_read_only(root);
            if is_constant
                && *stale
                && facts.points_to.may_overlap(&facts.values.symbols[root].targets, &residency.written)
            {
                return None;
            }
            let needs = [*stale && !is_constant, own.iter().any(|touch| touch.usage.host_writes)];
            let narrowed = self.pieces(root, &own, needs, room);
            let is_whole = narrowed.is_none();
            if is_whole && let Some(messages) = self.messages(root, &own, needs, room, first.stmt) {
                motion = motion.then(messages);
                continue;
            }
            let Some(sides) = narrowed.or_else(|| self.whole(root, needs, room)) else {
                if let Some(hull) = self.hull(root, &own, needs, room, first.stmt) {
                    motion = motion.then(hull);
                    continue;
                }
                // A callee that also runs kernels, or a message to the device, may have changed the rest of the group.
                let whole_group = self.whole_group(room, [*stale, writes], first.stmt);
                let may_have_messages =
                    !residency.direct.is_empty() && facts.messages.window_at(facts.program, first.stmt).is_some();
                if whole_group.is_some() && !all().any(|touch| touch.usage.device) && !may_have_messages {
                    return whole_group;
                }
                let mut found = self.by_address(root, &own, needs, room, first.stmt..end)?;
                let is_repeated = |(new, _): &(Move, f64)| {
                    motion.moves.iter().any(|(known, _)| known.point == new.point && known.section == new.section)
                };
                found.moves.retain(|entry| !is_repeated(entry));
                found.price.seconds = found.moves.iter().map(|entry| entry.1).sum();
                motion = motion.then(found);
                continue;
            };
            refreshes_all |= is_whole && self.group.sources.as_slice().len() == 1;
            motion = motion.then(self.motion(room, sides, first.stmt));
        }
        let is_in_every_build = room.before.is_some_and(|before| residency.is_in_every_build(before));
        *stale &= !(refreshes_all && self.is_structured && is_in_every_build);
        Some(motion)
    }

    /// Takes the group off the device around unknown code, which may call back into procedures with kernels.
    fn pause(&self, run: &[Part], stale: &mut bool) -> Option<Motion> {
        let (residency, program) = (self.residency, self.residency.context.facts.program);
        let (first, last) = (run.first()?.room.before?, run.last()?.room.after?);
        let messages = &residency.context.facts.messages;
        if [first, last].into_iter().any(|end| messages.window_at(program, end).is_some()) {
            return None;
        }
        let is_plain =
            run.iter().flat_map(|part| part.touches).all(|touch| !touch.usage.device && !self.is_blocked_by(touch));
        let has_jumps =
            residency.data_index.has_jumps(first.min(last), program.stmts[first].end.max(program.stmts[last].end));
        (is_plain && !has_jumps && residency.are_built_together(first, last)).then_some(())?;
        let mut motion = Motion { has_pauses: true, ..Motion::default() };
        for section in residency.cover(&self.group.sources, Point::Before(first))?.iter() {
            let seconds =
                residency.context.machine.mapping_seconds(residency.profile.estimate(&section.bytes), true, *stale);
            motion.add(
                Point::Before(first),
                MoveKind::Exit { copies: *stale },
                section.clone(),
                seconds * residency.executions(first),
            );
        }
        for section in residency.cover(&self.group.sources, Point::After(last))?.iter() {
            motion.add(Point::After(last), MoveKind::Enter { copies: true }, section.clone(), 0.0);
        }
        *stale &= !self.is_structured || !residency.is_in_every_build(first);
        Some(motion)
    }

    fn whole(&self, root: Sym, needs: [bool; 2], room: Room) -> Option<Sides> {
        // A pointer that the run itself changes has touched more than its last block.
        let values = &self.residency.context.facts.values;
        let is_older = |before: StmtId| values.symbols[root].born <= values.visits[before].before.time;
        let is_steady = values.symbols.block(root).is_some() || room.before.is_some_and(is_older);
        room.on_each_side(needs, |point| self.residency.cover(&Set::one(root), point).filter(|_| is_steady))
    }

    /// The blocks that a root may be, through a pointer to each. The runtime knows their extents if no name does.
    fn by_address(
        &self,
        root: Sym,
        touches: &[&Touch],
        needs: [bool; 2],
        room: Room,
        run: Range<StmtId>,
    ) -> Option<Motion> {
        let (residency, facts) = (self.residency, self.residency.context.facts);
        let (symbols, mut motion) = (&facts.values.symbols, Motion::default());
        let start = facts.names_at(Point::Before(room.before?));
        let scope_of = |touch: &&Touch| {
            touch
                .source
                .access()
                .map_or(facts.values.visits[touch.stmt].before.scope, |id| facts.values.accesses[id].scope)
        };
        let slots = Slots::Rows(touches.first().map(scope_of));
        let Designator { var, holders, .. } = facts.designate(root, &start, slots)?;
        let guard = residency.test_before_following(var, &holders)?;
        if !holders.is_empty() {
            let written = facts.effects_of((run.start.0..run.end.0).map(StmtId)).written();
            if holders.iter().any(|&holder| facts.points_to.may_overlap(&symbols[holder].targets, &written)) {
                return None;
            }
        }
        let sides = room.points().into_iter().zip([Direction::ToHost, Direction::ToDevice]).zip(needs);
        for ((point, direction), _) in sides.filter(|(_, is_needed)| *is_needed) {
            let (point, at) = (point?, facts.names_at(point?));
            let pointer =
                facts.designate(root, &at, slots).filter(|pointer| pointer.holders == holders && pointer.var == var)?;
            let size = match facts.slot_of(root).filter(|_| !holders.is_empty()) {
                Some(slot) if slot.stride.is_some() => {
                    facts.size_of_all_rows(slot.table).filter(|_| pointer.is_first_row)
                }
                Some(_) => facts.extent(root),
                None => None,
            };
            let extent = match size.as_ref().and_then(|size| at.formula(size)) {
                Some(bytes) => Extent::Bytes(bytes),
                None if residency.context.capabilities.follows_addresses => {
                    Extent::Block(facts.inside_of(&pointer, root)?)
                }
                None => return None,
            };
            let bytes = size.or_else(|| residency.largest_block(root)).unwrap_or(1.into());
            let each = residency.context.machine.transfer_seconds(residency.profile.estimate(&bytes), direction);
            let is_inactive = facts.program.stmts[point.stmt()].is_inactive();
            let count = if is_inactive {
                0.0
            } else {
                residency.executions(run.start) * residency.profile.estimate(&pointer.count)
            };
            let section = pointer.section(extent, bytes * &pointer.count);
            motion.add(point, MoveKind::Update { direction, if_present: true }, section, count * each);
        }
        Some(motion.under(1.0, |_| guard.clone()))
    }

    fn whole_group(&self, room: Room, needs: [bool; 2], first: StmtId) -> Option<Motion> {
        Some(self.motion(
            room,
            room.on_each_side(needs, |point| self.residency.cover(&self.group.sources, point))?,
            first,
        ))
    }

    /// Just the elements that a run touches through one root, if they are a small part of its block.
    fn pieces(&self, root: Sym, touches: &[&Touch], needs: [bool; 2], room: Room) -> Option<Sides> {
        let (facts, profile) = (self.residency.context.facts, self.residency.profile);
        let accesses =
            touches.iter().map(|touch| touch.source.access().filter(|_| !facts.program.is_message(touch.stmt)));
        let accesses: Set<AccessId> = accesses.collect::<Option<_>>()?;
        let reader = room.before.filter(|&stmt| is_probe(facts, stmt, &accesses, &self.residency.written));
        let (proc, key) = (facts.program.stmts[room.before?].proc, ((room, accesses.clone(), needs), reader));
        let sides =
            self.residency.data_index.pieces.get(proc, key, || pieces(facts, &accesses, needs, room, reader))?;
        let declared = || {
            facts.declared_size(
                sides.iter().find_map(|side| side.first())?.var,
                &facts.names_at(Point::Before(room.before?)),
            )
        };
        let half = profile.estimate(&facts.extent(root).or_else(declared)?) / 2.0;
        sides
            .iter()
            .all(|side| side.iter().map(|section| profile.estimate(&section.bytes)).sum::<f64>() <= half)
            .then_some(sides)
    }

    /// The statements of some touches, unless one runs a kernel or has no accesses to go by.
    fn host_statements(touches: &[&Touch]) -> Option<Set<StmtId>> {
        touches
            .iter()
            .map(|touch| (touch.source != Source::Other && !touch.usage.device).then_some(touch.stmt))
            .collect()
    }

    /// All accesses of some statements and their callees that may be to a root's block, if each is through that root.
    fn accesses_through(&self, root: Sym, stmts: &Set<StmtId>) -> Option<Vec<&Access>> {
        let (facts, values) = (self.residency.context.facts, &self.residency.context.facts.values);
        let mut accesses: Vec<&Access> = Vec::new();
        for stmt in stmts.iter() {
            let is_call = facts.program.stmts[stmt].as_call().is_some();
            let may_be_it = |access: &&Access| {
                (is_call || access.stmt == stmt)
                    && (access.root == root
                        || facts.sources_since(access.root, values.visits[stmt].before.time + 1).contains(root))
            };
            let count = accesses.len();
            accesses.extend(values.accesses_at(stmt, stmt).iter().filter(may_be_it));
            if accesses.len() == count || is_call && !values.unwalked_at(stmt, stmt).is_empty() {
                return None;
            }
        }
        accesses.iter().all(|access| access.root == root).then_some(accesses)
    }

    /// All that a run touches through one root, where no name covers the whole block.
    fn hull(&self, root: Sym, touches: &[&Touch], needs: [bool; 2], room: Room, first: StmtId) -> Option<Motion> {
        let (facts, stmts) = (self.residency.context.facts, Self::host_statements(touches)?);
        let compute = || {
            let accesses = self.accesses_through(root, &stmts)?;
            accesses
                .iter()
                .all(|access| !facts.program.is_message(access.stmt))
                .then(|| hull(facts, &accesses, needs, room))?
        };
        let key = (room, root, stmts.clone(), needs);
        let sides = self.residency.data_index.hulls.get(facts.program.stmts[first].proc, key, compute)?;
        Some(self.guarded_motion(room, &sides, first))
    }

    /// The buffer of each message, under the tests that lead to it, if a run touches nothing else through one root.
    fn messages(&self, root: Sym, touches: &[&Touch], needs: [bool; 2], room: Room, first: StmtId) -> Option<Motion> {
        let (facts, profile) = (self.residency.context.facts, self.residency.profile);
        if !self.residency.data_index.has_messages {
            return None;
        }
        let accesses = self.accesses_through(root, &Self::host_statements(touches)?)?;
        if !accesses.iter().all(|access| facts.program.is_message(access.stmt) && access.size.is_some()) {
            return None;
        }
        let (mut motion, block) = (Motion::default(), self.residency.largest_block(root));
        // A receive is also a read.
        for access in accesses.into_iter().filter(|access| needs[0] || access.is_write) {
            let mut sides = hull(facts, &[access], [!access.is_write, access.is_write], room)?;
            for ((section, _), block) in sides.iter_mut().flatten().zip(block.iter().cycle()) {
                // A count that the estimate cannot follow is still no more than the buffer.
                if profile.estimate(&section.bytes) > profile.estimate(block) {
                    section.bytes = block.clone();
                }
            }
            for (side, point) in sides.iter_mut().zip(room.points()) {
                let Some((section, tests)) = side else { continue };
                tests.extend(self.test_of_fit(access, section.var, point?)?);
            }
            motion = motion.then(self.guarded_motion(room, &sides, first));
        }
        Some(motion)
    }

    /// A message to or from `MPI_PROC_NULL` may name more than its array has. One that does needs no update.
    fn test_of_fit(&self, message: &Access, name: VarId, point: Point) -> Option<Option<Test>> {
        let facts = self.residency.context.facts;
        let at = facts.names_at(point);
        let declared = || {
            Some(facts.declared_size(name, &at)? + at.names_of(message.root).into_iter().find(|own| own.0 == name)?.1)
        };
        [facts.extent(message.root), declared()].into_iter().flatten().find_map(|extent| {
            let margin = extent - &message.offset - message.size.as_ref()?;
            let margin = facts.element_size(name, &at).and_then(|unit| margin.divide_exactly(&unit)).unwrap_or(margin);
            if facts.holds_at(message, &margin) {
                Some(None)
            } else {
                // From a fixed start, it fails for an empty array whatever that reports as its bounds.
                let is_fixed = message.offset.as_const().is_some_and(|offset| offset >= 0);
                test_for(&Constraint::NonNegative(margin), &if is_fixed { at.within(name) } else { at }).map(Some)
            }
        })
    }

    fn guarded_motion(&self, room: Room, sides: &[Option<Clause>; 2], first: StmtId) -> Motion {
        let sections = sides.each_ref().map(|side| side.iter().map(|(section, _)| section.clone()).collect());
        let tests = |point| {
            sides[usize::from(matches!(point, Point::After(_)))].iter().flat_map(|(_, tests)| tests.clone()).collect()
        };
        self.motion(room, sections, first).under(1.0, tests)
    }

    fn motion(&self, room: Room, sections: Sides, first: StmtId) -> Motion {
        let (machine, mut motion) = (self.residency.context.machine, Motion::default());
        for ((point, sections), direction) in
            room.points().into_iter().zip(sections).zip([Direction::ToHost, Direction::ToDevice])
        {
            for (point, section) in sections.iter().filter_map(|section| Some((point?, section.clone()))) {
                // Updates inside a branch that this build leaves out cost it nothing.
                let is_inactive = self.residency.context.facts.program.stmts[point.stmt()].is_inactive();
                let executions = if is_inactive { 0.0 } else { self.residency.executions(first) };
                let seconds =
                    executions * machine.transfer_seconds(self.residency.profile.estimate(&section.bytes), direction);
                motion.add(point, MoveKind::Update { direction, if_present: false }, section, seconds);
            }
        }
        motion
    }
}
