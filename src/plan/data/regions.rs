//! Where a group that no caller keeps on the device should enter and leave it.

use std::borrow::Cow;

use crate::algebra::Sym;
use crate::analysis::sections::Section;
use crate::analysis::set::Set;
use crate::analysis::values::PhiKind;
use crate::ir::{Point, StmtId, StmtKind};
use crate::plan::data::groups::Group;
use crate::plan::data::motion::{Motion, Price};
use crate::plan::data::residency::Residency;
use crate::plan::data::updates::{Mover, Part};
use crate::plan::data::usage::{Source, Touch, Usage};
use crate::plan::model::{Mapping, Move, MoveKind, Test};
use crate::target::Memory;

/// Halving a longer stretch that cannot be a region is not worth the time.
const MAX_RETRIED_PARTS: usize = 64;

/// One child of a block.
struct Child<'t> {
    part: Part<'t>,
    /// Its motion if no region spans it.
    alone: Motion,
    /// Whether a region can span it, at no more than the cost of leaving the device and coming back.
    fits: bool,
}

impl Mover<'_> {
    /// The cheapest regions inside a statement.
    pub fn place(&self, part: Part) -> Motion {
        let own = part.touches.iter().filter(|touch| touch.stmt == part.stmt);
        let alone = Motion {
            price: own.map(|touch| touch.usage.if_absent).sum::<Price>() * self.residency.executions(part.stmt),
            ..Motion::default()
        };
        let facts = self.residency.context.facts;
        let parts = if part.uses_device() { self.parts(part) } else { Vec::new() };
        let can_stay =
            !self.group.may_be_scalar(facts) && facts.messages.holder_of(facts, &self.group.targets).is_none();
        if !matches!(facts.program.stmts[part.stmt].kind, StmtKind::Block) || !can_stay {
            return parts.into_iter().fold(alone, |sofar, inner| sofar.then(self.place(inner)));
        }
        // A region ends at a statement that cannot be inside one, or that would cost more there.
        let round_trip = self
            .group
            .sources
            .iter()
            .filter_map(|root| facts.extent(root))
            .map(|bytes| self.residency.profile.estimate(&bytes));
        let round_trip: f64 =
            round_trip.map(|bytes| self.residency.context.machine.mapping_seconds(bytes, true, true)).sum::<f64>()
                * self.residency.executions(part.stmt);
        let may_be_stale = part.touches.iter().any(|touch| touch.usage.device_writes);
        let placed: Vec<Child> = parts
            .into_iter()
            .map(|inner| {
                let without = self.place(inner);
                let fits = self
                    .update(inner, &mut { may_be_stale })
                    .filter(|with| !with.has_pauses || inner.uses_device())
                    .is_some_and(|with| round_trip == 0.0 || with.price <= without.price + Price::seconds(round_trip));
                Child { part: inner, alone: without, fits }
            })
            .collect();
        placed.chunk_by(|a, b| a.fits && b.fits).fold(alone, |sofar, stretch| sofar.then(self.place_stretch(stretch)))
    }

    fn place_stretch(&self, stretch: &[Child]) -> Motion {
        let apart =
            |stretch: &[Child]| stretch.iter().fold(Motion::default(), |sofar, child| sofar.then(child.alone.clone()));
        let is_mapped = |child: &Child| child.fits && child.part.touches.iter().any(|touch| touch.usage.mapped);
        let Some((first, last)) = stretch.iter().position(is_mapped).zip(stretch.iter().rposition(is_mapped)) else {
            return apart(stretch);
        };
        let parts: Vec<Part> = stretch[first..=last].iter().map(|child| child.part).collect();
        let inner = match self.region(&parts) {
            Some(region) => {
                let without = apart(&stretch[first..=last]);
                if region.is_clearly_cheaper_than(&without) { region } else { without }
            }
            // Something at one end has no name or no room, so try each half.
            None if (1..=MAX_RETRIED_PARTS).contains(&(last - first)) => {
                let middle = (first + last).div_ceil(2);
                self.place_stretch(&stretch[first..middle]).then(self.place_stretch(&stretch[middle..=last]))
            }
            None => apart(&stretch[first..=last]),
        };
        apart(&stretch[..first]).then(inner).then(apart(&stretch[last + 1..]))
    }

    /// Keeps the group on the device over some children of one block.
    fn region(&self, parts: &[Part]) -> Option<Motion> {
        let (first, last) = (parts.first()?.room.before?, parts.last()?.room.after?);
        // The arrays of one construct share an allocation on the device.
        let is_scoped =
            |motion: &Motion| motion.moves.iter().any(|(moved, _)| matches!(moved.kind, MoveKind::Scope(_)));
        let around = self.block_of(first, last).and_then(|block| self.region_between(parts, block, block));
        around.filter(is_scoped).or_else(|| self.region_between(parts, first, last))
    }

    /// The braces, or the BLOCK, that stand alone as a statement and hold just some others.
    fn block_of(&self, first: StmtId, last: StmtId) -> Option<StmtId> {
        let program = self.residency.context.facts.program;
        let block = program.stmts[first].parent.filter(|&block| first != last && block.next() == first)?;
        let (room, around) = (self.residency.data_index.rooms[block], program.stmts[block].parent?);
        let is_written = matches!(program.stmts[around].kind, StmtKind::Block)
            && program.stmts[block].span.line < program.stmts[first].span.line
            && (room.before, room.after) == (Some(block), Some(block));
        (is_written && program.stmts[block].end == program.stmts[last].end).then_some(block)
    }

    fn region_between(&self, parts: &[Part], first: StmtId, last: StmtId) -> Option<Motion> {
        let (residency, facts) = (self.residency, self.residency.context.facts);
        let program = facts.program;
        let range = first.min(last)..program.stmts[first].end.max(program.stmts[last].end);
        let has_jumps = residency.data_index.has_jumps(range.start, range.end);
        if !residency.are_built_together(first, last) || has_jumps && program.is_jumped_into(range.start, range.end) {
            return None;
        }
        let touches = || parts.iter().flat_map(|part| part.touches);
        let start = facts.names_at(Point::Before(first));
        let mapped: Set<Sym> = touches().filter(|touch| touch.usage.mapped).map(|touch| touch.root).collect();
        let blocks = |since| -> Set<Sym> {
            let is_followed =
                |sym: Sym, kind| facts.values.symbols[sym].born >= since && !matches!(kind, PhiKind::Calls(_));
            mapped.iter().flat_map(|root| facts.sources_of(root, is_followed)).collect()
        };
        let (wanted, sections) = [start.state.time + 1, 0]
            .into_iter()
            .map(blocks)
            .find_map(|wanted| Some((wanted.clone(), residency.cover(&wanted, Point::Before(first))?)))?;
        let is_written = touches().any(|touch| touch.usage.device_writes);
        let (to_device, to_host) = (
            !self.is_undefined_before(&wanted, range.start),
            is_written && !self.is_dead_after(&wanted, range.start, range.end),
        );
        if to_host && wanted.iter().any(|root| facts.may_be_read_only(root)) {
            return None;
        }
        let mut motion = self.update_all(parts, &mut (is_written && !self.is_structured))?;
        let mut jumps: Vec<StmtId> =
            if has_jumps { program.jumps_out(range.start, range.end).collect() } else { Vec::new() };
        let is_scoped = first == last
            && residency.context.options.target.memory == Memory::Tracked
            && jumps.is_empty()
            && (program.stmts[first].as_loop().is_some() || first < parts[0].stmt && parts.len() > 1)
            && !residency.has_own_guard(first)
            && self.group.sources.as_slice().len() == 1
            && !motion.has_pauses
            // In C, a directive cannot map a member without its record.
            && sections.iter().all(|section| program.vars[section.var].path.is_none() || program.is_component(section.var));
        let can_keep = |section: &Section| {
            residency.context.can_keep(section.var, is_scoped)
                && (is_scoped || !residency.context.may_be_entered_by_caller(section.var, first))
        };
        if !sections.iter().all(can_keep) {
            return None;
        }
        if motion.has_pauses
            && !(wanted == self.group.sources && jumps.is_empty() && self.outlive_calls(&sections, range.end))
        {
            return None;
        }
        for section in sections.iter() {
            if let Some(holder) =
                residency.records.holder(facts, section.var, Point::Before(first), is_scoped.then_some(&range))?
            {
                motion.add(Point::Before(first), MoveKind::Holder { is_scoped }, holder, 0.0);
            }
        }
        let kind = if is_scoped {
            MoveKind::Scope(Mapping::Copied { to_device, to_host })
        } else {
            MoveKind::Enter { copies: to_device }
        };
        for section in sections.iter().cloned() {
            let seconds = residency.context.machine.mapping_seconds(
                residency.profile.estimate(&section.bytes),
                to_device,
                to_host,
            );
            motion.add(Point::Before(first), kind, section, seconds * self.residency.executions(first));
        }
        // Nothing needs the data once the program ends.
        jumps.retain(|&jump| {
            !matches!(program.stmts[jump].kind, StmtKind::Return(_))
                || !self.ends_program(jump)
                || !self.are_private(&wanted)
        });
        let exits: Vec<(Point, Option<Test>)> =
            jumps.into_iter().map(|jump| self.before_jump(jump)).collect::<Option<_>>()?;
        for (point, test) in exits.into_iter().chain([(Point::After(last), None)]).filter(|_| !is_scoped) {
            let kind = MoveKind::Exit { copies: to_host };
            let leave = |section: &Section| Move {
                point,
                kind,
                section: section.clone(),
                guard: test.iter().cloned().collect(),
            };
            motion.moves.extend(residency.cover(&wanted, point)?.iter().map(|section| (leave(section), 0.0)));
        }
        motion.regions.push(range);
        Some(motion)
    }

    /// Whether unknown code surely frees none of some blocks: it cannot, or the statements from `end` on use them.
    fn outlive_calls(&self, sections: &[Section], end: StmtId) -> bool {
        let (facts, program) = (self.residency.context.facts, self.residency.context.facts.program);
        let is_sure = |touch: &Touch| {
            let mut around = program.ancestors(touch.stmt).take_while(|&around| around >= end);
            touch.stmt >= end
                && touch.source.access().is_some()
                && !self.residency.data_index.has_jumps(end, touch.stmt)
                && around.all(|around| !matches!(program.stmts[around].kind, StmtKind::If(_)))
        };
        let is_safe = |root: Sym| {
            facts.values.symbols.block(root).is_some_and(|block| block.object.is_some())
                || self.group.touches.iter().any(|touch| touch.root == root && is_sure(touch))
        };
        sections.iter().all(|section| program.vars[section.var].bounds.is_some())
            || self.group.sources.iter().all(is_safe)
    }

    /// Where a directive runs just before a jump: above it, or above its one-line `If` under the same condition.
    fn before_jump(&self, jump: StmtId) -> Option<(Point, Option<Test>)> {
        let (program, rooms) = (self.residency.context.facts.program, &self.residency.data_index.rooms);
        if let Some(stmt) = rooms[jump].before {
            return Some((Point::Before(stmt), None));
        }
        let test = program.ancestors(jump).nth(1).filter(|test| test.next().next() == jump)?;
        // Once the data has left, the `If` must find the condition as the directive did.
        self.group.touches.iter().all(|touch| touch.stmt != test).then_some(())?;
        Some((Point::Before(rooms[test].before?), Some(Test::Written(program.stmts[test].site.condition?))))
    }
}

impl Residency<'_> {
    /// A group's own regions. None spans a call of the procedure itself, which would meet blocks that it takes for absent.
    pub fn place(&self, root: StmtId, group: &Group) -> Motion {
        let proc = self.context.facts.program.stmts[root].proc;
        let mut group = Cow::Borrowed(group);
        if self.context.facts.calls.nodes[proc].is_recursive {
            let calls = self.context.facts.calls.nodes[proc]
                .sites
                .iter()
                .filter(|&&site| self.context.facts.program.contains(root, site));
            let fence = Touch { usage: Usage::barrier(), source: Source::Other, ..group.touches[0] };
            group.to_mut().touches.extend(calls.map(|&stmt| Touch { stmt, ..fence }));
            group.to_mut().touches.sort_by_key(|touch| touch.stmt);
        }
        let (mover, body) = self.mover(root, &group);
        Mover { may_pause: true, ..mover }.place(body)
    }
}
