//! The updates that host statements need while a group is on the device.
//!
//! A run of host statements gets `update self` before it if the host's copy may be stale, and
//! `update device` after it if it writes. The run is widened over loops or sunk into branches,
//! whichever moves less.

use super::groundwork::{Room, Sides};
use super::groups::Group;
use super::guard::test_for;
use super::pieces::{hull, pieces};
use super::residency::Residency;
use super::touches::{Source, Touch};
use super::{Move, MoveKind, Test};
use crate::algebra::{Constraint, Sym};
use crate::analysis::sections::Section;
use crate::analysis::set::Set;
use crate::analysis::values::{Access, AccessId, ScopeKind};
use crate::cost::Direction;
use crate::ir::{Point, StmtId, StmtKind};

/// Data motion for some statements.
#[derive(Clone, Debug, Default)]
pub struct Motion {
    /// Over a whole run, with the transfers that callees and kernels make by themselves.
    pub seconds: f64,
    /// Each move with its own seconds.
    pub moves: Vec<(Move, f64)>,
    /// The ranges of statements over which the group is resident.
    pub regions: Vec<std::ops::Range<StmtId>>,
    pub has_pauses: bool,
}

impl Motion {
    pub fn then(mut self, mut next: Self) -> Self {
        self.seconds += next.seconds;
        self.has_pauses |= next.has_pauses;
        self.moves.append(&mut next.moves);
        self.regions.append(&mut next.regions);
        self
    }

    /// The same moves under the guards for their points, which hold in `share` of the runs.
    fn under(&self, share: f64, guard: impl Fn(Point) -> Vec<Test>) -> Self {
        let guarded = |(moved, seconds): &(Move, f64)| {
            (Move { guard: [guard(moved.point), moved.guard.clone()].concat(), ..moved.clone() }, seconds * share)
        };
        Self {
            seconds: self.seconds * share,
            moves: self.moves.iter().map(guarded).collect(),
            regions: Vec::new(),
            has_pauses: self.has_pauses,
        }
    }

    pub fn add(&mut self, point: Point, kind: MoveKind, section: Section, seconds: f64) {
        self.seconds += seconds;
        self.moves.push((Move { point, kind, section, guard: Vec::new() }, seconds));
    }
}

/// One child of a block, with its touches.
#[derive(Clone, Copy)]
pub struct Part<'t> {
    pub stmt: StmtId,
    pub touches: &'t [Touch],
    pub room: Room,
}

impl Part<'_> {
    pub fn uses_device(&self) -> bool {
        self.touches.iter().any(|touch| touch.usage.device)
    }
}

/// Plans one group in one procedure.
pub struct Mover<'a> {
    pub residency: &'a Residency<'a>,
    pub group: &'a Group,
    /// Whether an update can be trusted to come before the statements below it. Jumps break that.
    pub is_structured: bool,
    /// Whether only a loop can lead to an earlier statement.
    pub runs_forward: bool,
    /// Whether the group is this procedure's own, and so can leave the device around an unknown call.
    pub may_pause: bool,
}

impl<'a> Mover<'a> {
    /// Splits a statement's touches among its children. A block lends its room to its outer ones.
    pub fn parts<'t>(&self, whole: Part<'t>) -> Vec<Part<'t>> {
        let program = self.residency.context.facts.program;
        let lends = matches!(program.stmts[whole.stmt].kind, StmtKind::Block)
            && !self.residency.groundwork.has_jumps(whole.stmt, program.stmts[whole.stmt].end);
        let mut rest = &whole.touches[whole.touches.partition_point(|touch| touch.stmt == whole.stmt)..];
        let mut parts: Vec<Part> = Vec::new();
        while let Some(first) = rest.first() {
            let mut around = std::iter::once(first.stmt).chain(program.ancestors(first.stmt));
            let Some(stmt) = around.find(|&id| program.stmts[id].parent == Some(whole.stmt)) else { break };
            let touches;
            (touches, rest) = rest.split_at(rest.partition_point(|touch| touch.stmt < program.stmts[stmt].end));
            let own = self.residency.groundwork.rooms[stmt];
            let before = own.before.or(whole.room.before.filter(|_| lends && parts.is_empty()));
            parts.push(Part {
                stmt,
                touches,
                room: Room { before, after: own.after.or(whole.room.after.filter(|_| lends && rest.is_empty())) },
            });
        }
        parts
    }

    /// The updates inside one statement; `None` if there is no way. `stale` tracks the host's copy.
    pub fn update(&self, part: Part, stale: &mut bool) -> Option<Motion> {
        if part.touches.iter().any(|touch| self.is_blocked_by(touch)) {
            return None;
        }
        if !part.touches.iter().any(|touch| touch.usage.is_host()) {
            *stale |= part.touches.iter().any(|touch| touch.usage.device_writes);
            let seconds =
                part.touches.iter().map(|touch| touch.usage.if_present * self.residency.executions(touch.stmt)).sum();
            return Some(Motion { seconds, ..Motion::default() });
        }
        if part.uses_device() {
            return self.inside(part, stale);
        }
        let (mut stale_outside, mut stale_inside) = (*stale, *stale);
        let outside = self.around(&[part], &mut stale_outside).map(|motion| (motion, stale_outside));
        let is_free = outside.as_ref().is_some_and(|(motion, _)| motion.moves.is_empty());
        let has_children = part.touches.iter().any(|touch| touch.stmt != part.stmt);
        let inside = (has_children && !is_free).then(|| self.inside(part, &mut stale_inside)).flatten();
        let conditional = outside
            .as_ref()
            .filter(|(motion, _)| inside.is_none() && !motion.has_pauses)
            .and_then(|(motion, _)| self.only_when_taken(part, motion));
        cheaper(
            outside,
            inside.map(|motion| (motion, stale_inside)).or(conditional.map(|motion| (motion, *stale))),
            stale,
        )
    }

    /// The updates around an `If` with no room inside, made only when the branch that needs them runs.
    fn only_when_taken(&self, part: Part, around: &Motion) -> Option<Motion> {
        let facts = self.residency.context.facts;
        let branches = matches!(facts.program.stmts[part.stmt].kind, StmtKind::If(_))
            .then(|| facts.program.branches(part.stmt))?;
        let branch = branches
            .into_iter()
            .find(|&branch| part.touches.iter().all(|touch| facts.program.contains(branch, touch.stmt)))?;
        let share_taken = self.residency.executions(branch) / self.residency.executions(part.stmt);
        let only_fetches = around.moves.iter().all(|(moved, _)| moved.point == Point::Before(part.stmt));
        if let Some(condition) = facts.program.stmts[part.stmt].site.condition.filter(|_| only_fetches) {
            return Some(around.under(share_taken, |_| vec![Test::Written(condition)]));
        }
        let ScopeKind::Guard { constraints, .. } = &facts.values.scopes[facts.values.visits[branch].before.scope].kind
        else {
            return None;
        };
        // Both sides must make the same test, which need only follow from the branch's condition.
        let can_test = |constraint: &&Constraint| {
            around.moves.iter().all(|(moved, _)| test_for(constraint, &facts.vantage(moved.point)).is_some())
        };
        let tested: Vec<&Constraint> = constraints.iter().filter(can_test).collect();
        let share = if tested.len() == constraints.len() { share_taken } else { 0.5 };
        let tests =
            |point| tested.iter().filter_map(|constraint| test_for(constraint, &facts.vantage(point))).collect();
        (!tested.is_empty()).then(|| around.under(share, tests))
    }

    fn inside(&self, part: Part, stale: &mut bool) -> Option<Motion> {
        let kind = &self.residency.context.facts.program.stmts[part.stmt].kind;
        let own =
            Part { touches: &part.touches[..part.touches.partition_point(|touch| touch.stmt == part.stmt)], ..part };
        let device_writes = part.touches.iter().any(|touch| touch.usage.device_writes);
        let is_loop = matches!(kind, StmtKind::Loop(_)) && !own.uses_device();
        if is_loop && device_writes && !own.touches.is_empty() {
            // Its header would read stale data between iterations.
            return None;
        }
        let mut motion = self.around(&[own], stale)?;
        motion.seconds +=
            own.touches.iter().map(|touch| touch.usage.if_present).sum::<f64>() * self.residency.executions(part.stmt);
        *stale |= device_writes && (is_loop || own.uses_device());
        if matches!(kind, StmtKind::Block) {
            return Some(motion.then(self.update_all(&self.parts(part), stale)?));
        }
        let (before, parts) = (*stale, self.parts(part));
        let mut after = before && (is_loop || parts.len() < 2);
        for branch in parts {
            let mut stale = before;
            motion = motion.then(self.update(branch, &mut stale)?);
            after |= stale;
        }
        *stale = after;
        Some(motion)
    }

    /// The updates for some children of one block.
    pub fn update_all(&self, parts: &[Part], stale: &mut bool) -> Option<Motion> {
        let program = self.residency.context.facts.program;
        let is_plain_host = |part: &Part| !part.uses_device() && !program.stmts[part.stmt].is_inactive();
        let mut motion = Motion::default();
        for run in parts.chunk_by(|a, b| is_plain_host(a) && is_plain_host(b)) {
            let (mut stale_together, mut stale_apart) = (*stale, *stale);
            let together = (run.len() > 1).then(|| self.around(run, &mut stale_together)).flatten();
            let apart = run
                .iter()
                .try_fold(Motion::default(), |sofar, &part| Some(sofar.then(self.update(part, &mut stale_apart)?)));
            motion = motion.then(cheaper(
                together.map(|motion| (motion, stale_together)),
                apart.map(|motion| (motion, stale_apart)),
                stale,
            )?);
        }
        Some(motion)
    }

    /// Updates before and after a run of statements, for their host touches.
    fn around(&self, run: &[Part], stale: &mut bool) -> Option<Motion> {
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
        if residency.groundwork.has_jumps(first.stmt, end)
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
            let needs = [*stale, own.iter().any(|touch| touch.usage.host_writes)];
            let narrowed = self.pieces(root, &own, needs, room);
            let is_whole = narrowed.is_none();
            let Some(sides) = narrowed.or_else(|| self.whole(root, needs, room)) else {
                if let Some(hull) = self.hull(root, &own, needs, room, first.stmt) {
                    motion = motion.then(hull);
                    continue;
                }
                // A callee that also runs kernels may have changed the rest of the group.
                return self
                    .whole_group(room, [*stale, writes], first.stmt)
                    .filter(|_| !all().any(|touch| touch.usage.device));
            };
            refreshes_all |= is_whole && self.group.sources.as_slice().len() == 1;
            motion = motion.then(self.motion(room, sides, first.stmt));
        }
        let is_in_every_build = room.before.is_some_and(|before| residency.is_in_every_build(before));
        *stale &= !(refreshes_all && self.is_structured && is_in_every_build);
        Some(motion)
    }

    fn is_blocked_by(&self, touch: &Touch) -> bool {
        touch.usage.barrier && !(self.may_pause && touch.source == Source::Fence)
    }

    /// Takes the group off the device around unknown code, which may call back into procedures with kernels.
    fn pause(&self, run: &[Part], stale: &mut bool) -> Option<Motion> {
        let (residency, program) = (self.residency, self.residency.context.facts.program);
        let (first, last) = (run.first()?.room.before?, run.last()?.room.after?);
        let is_plain =
            run.iter().flat_map(|part| part.touches).all(|touch| !touch.usage.device && !self.is_blocked_by(touch));
        let has_jumps =
            residency.groundwork.has_jumps(first.min(last), program.stmts[first].end.max(program.stmts[last].end));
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
        let accesses = touches.iter().map(|touch| touch.source.access());
        let accesses: Set<AccessId> = accesses.collect::<Option<_>>()?;
        let (proc, key) = (facts.program.stmts[room.before?].proc, (room, accesses.clone(), needs));
        let sides = self.residency.groundwork.pieces.get(proc, key, || pieces(facts, &accesses, needs, room))?;
        let declared = || {
            facts.declared_size(
                sides.iter().find_map(|side| side.first())?.var,
                &facts.vantage(Point::Before(room.before?)),
            )
        };
        let half = profile.estimate(&facts.extent(root).or_else(declared)?) / 2.0;
        sides
            .iter()
            .all(|side| side.iter().map(|section| profile.estimate(&section.bytes)).sum::<f64>() <= half)
            .then_some(sides)
    }

    /// All that a run touches through one root, where no name covers the whole block.
    fn hull(&self, root: Sym, touches: &[&Touch], needs: [bool; 2], room: Room, first: StmtId) -> Option<Motion> {
        let (facts, values) = (self.residency.context.facts, &self.residency.context.facts.values);
        let stmts: Set<StmtId> = touches
            .iter()
            .map(|touch| (touch.source != Source::Other && !touch.usage.device).then_some(touch.stmt))
            .collect::<Option<_>>()?;
        let compute = || {
            let mut accesses: Vec<&Access> = Vec::new();
            for stmt in stmts.iter() {
                let is_call = facts.program.stmts[stmt].as_call().is_some();
                let may_be_it = |access: &&Access| {
                    (is_call || access.stmt == stmt)
                        && facts.sources_since(access.root, values.visits[stmt].before.time + 1).contains(root)
                };
                let count = accesses.len();
                accesses.extend(
                    values
                        .accesses_at(stmt, stmt)
                        .iter()
                        .filter(|access| access.root == root && (is_call || access.stmt == stmt) || may_be_it(access)),
                );
                (accesses.len() > count && (!is_call || values.unwalked_at(stmt, stmt).is_empty())).then_some(())?;
            }
            accesses.iter().all(|access| access.root == root).then(|| hull(facts, &accesses, needs, room))?
        };
        let sides = self.residency.groundwork.hulls.get(
            facts.program.stmts[first].proc,
            (room, root, stmts.clone(), needs),
            compute,
        )?;
        let sections = sides.each_ref().map(|side| side.iter().map(|(section, _)| section.clone()).collect());
        let tests = |point| {
            sides[usize::from(matches!(point, Point::After(_)))].iter().flat_map(|(_, tests)| tests.clone()).collect()
        };
        Some(self.motion(room, sections, first).under(1.0, tests))
    }

    fn motion(&self, room: Room, sections: Sides, first: StmtId) -> Motion {
        let (machine, mut motion) = (self.residency.context.machine, Motion::default());
        for ((point, sections), direction) in
            room.points().into_iter().zip(sections).zip([Direction::ToHost, Direction::ToDevice])
        {
            for (point, section) in sections.iter().filter_map(|section| Some((point?, section.clone()))) {
                let is_inactive = self.residency.context.facts.program.stmts[first].is_inactive();
                let executions = if is_inactive { 0.0 } else { self.residency.executions(first) };
                let seconds =
                    executions * machine.transfer_seconds(self.residency.profile.estimate(&section.bytes), direction);
                motion.add(point, MoveKind::Update { direction, if_present: false }, section, seconds);
            }
        }
        motion
    }
}

/// The first of two ways, unless the second is clearly cheaper.
fn cheaper(first: Option<(Motion, bool)>, second: Option<(Motion, bool)>, stale: &mut bool) -> Option<Motion> {
    let motion;
    (motion, *stale) = [first, second]
        .into_iter()
        .flatten()
        .reduce(|first, second| if second.0.seconds < 0.99 * first.0.seconds { second } else { first })?;
    Some(motion)
}
