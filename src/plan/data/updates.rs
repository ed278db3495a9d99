//! Where host statements get their updates while a group is on the device.
//!
//! A run of host statements gets `update self` before it if the host's copy may be stale, and
//! `update device` after it if it writes. The run is widened over loops or sunk into branches,
//! whichever moves less.

use crate::algebra::Constraint;
use crate::analysis::values::ScopeKind;
use crate::ir::{Point, StmtId, StmtKind};
use crate::plan::comparison::test_for;
use crate::plan::data::groups::Group;
use crate::plan::data::motion::{Motion, Price};
use crate::plan::data::residency::Residency;
use crate::plan::data::usage::{Source, Touch};
use crate::plan::model::{MoveKind, Test};
use crate::plan::rooms::Room;
use crate::profile::Certainty;

/// A list of probes gets updates of its own if at least this many cost less than one of the whole.
const LEAST_PROBES: f64 = 8.0;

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

impl Mover<'_> {
    /// Splits a statement's touches among its children. A block lends its room to its outer ones.
    pub fn parts<'t>(&self, whole: Part<'t>) -> Vec<Part<'t>> {
        let program = self.residency.context.facts.program;
        let lends = matches!(program.stmts[whole.stmt].kind, StmtKind::Block)
            && !self.residency.data_index.has_jumps(whole.stmt, program.stmts[whole.stmt].end);
        let mut rest = &whole.touches[whole.touches.partition_point(|touch| touch.stmt == whole.stmt)..];
        let mut parts: Vec<Part> = Vec::new();
        while let Some(first) = rest.first() {
            let mut around = std::iter::once(first.stmt).chain(program.ancestors(first.stmt));
            let Some(stmt) = around.find(|&id| program.stmts[id].parent == Some(whole.stmt)) else { break };
            let touches;
            (touches, rest) = rest.split_at(rest.partition_point(|touch| touch.stmt < program.stmts[stmt].end));
            let own = self.residency.data_index.rooms[stmt];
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
            return Some(Motion { price: Price::seconds(seconds), ..Motion::default() });
        }
        if part.uses_device() {
            return self.inside(part, stale);
        }
        let (mut stale_outside, mut stale_inside) = (*stale, *stale);
        let outside = self.around(&[part], &mut stale_outside).map(|motion| (motion, stale_outside));
        let is_free = outside.as_ref().is_some_and(|(motion, _)| motion.moves.is_empty());
        let has_children = part.touches.iter().any(|touch| touch.stmt != part.stmt);
        let inside = (has_children && !is_free).then(|| self.inside(part, &mut stale_inside)).flatten();
        let is_risky = outside.is_some() && inside.as_ref().is_some_and(|motion| self.repeats_often(part.stmt, motion));
        if let (true, Some((whole, _)), Some(each)) = (is_risky, &outside, &inside)
            && let Some(either) = self.by_trip_count(part, whole, each)
        {
            *stale = stale_outside || stale_inside;
            return Some(either);
        }
        let inside = inside.filter(|_| !is_risky);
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

    /// Whether a loop of unknown length would make a transfer in most of its iterations.
    fn repeats_often(&self, stmt: StmtId, inside: &Motion) -> bool {
        let (context, residency) = (self.residency.context, self.residency);
        if context.facts.program.stmts[stmt].as_loop().is_none() {
            return false;
        }
        let index = context.facts.values.run_of(stmt).and_then(|run| run.index.as_ref());
        let is_fixed = index.is_some_and(|index| context.inputs.certainty(&index.span()) == Certainty::Fixed);
        let is_usual = |at: StmtId| residency.executions(at) >= 0.5 * residency.executions(stmt.next());
        !is_fixed && inside.moves.iter().any(|(moved, _)| is_usual(moved.point.stmt()))
    }

    /// For a loop over a list of probes: the updates in `each` iteration if the list is short, and else those of the `whole`.
    fn by_trip_count(&self, part: Part, whole: &Motion, each: &Motion) -> Option<Motion> {
        let (residency, context) = (self.residency, self.residency.context);
        let (facts, stmt) = (context.facts, part.stmt);
        let is_listed = |touch: &Touch| {
            let offset = touch.source.access().map(|access| &facts.values.accesses[access].offset);
            offset.is_some_and(|offset| context.inputs.certainty(offset) == Certainty::Data)
        };
        let mut moves = whole.moves.iter().chain(&each.moves);
        let are_updates = moves.all(|(moved, _)| matches!(moved.kind, MoveKind::Update { .. }));
        let once = whole.price.seconds / residency.executions(stmt);
        let even = once * residency.executions(stmt.next()) / each.price.seconds;
        if !are_updates || !part.touches.iter().any(is_listed) || !(LEAST_PROBES..1e9).contains(&even) {
            return None;
        }
        let round = 10_f64.powf(even.log10().floor());
        let excess = facts.values.run_of(stmt)?.regular_index()?.width() - ((even / round).floor() * round) as i64;
        let under = |motion: &Motion, constraint: Constraint, is_likely: bool| {
            let test = |point: Point| test_for(&constraint, &facts.names_at(point));
            let can_test = motion.moves.iter().all(|(moved, _)| test(moved.point).is_some());
            can_test.then(|| motion.under(f64::from(is_likely), |point| Vec::from_iter(test(point))))
        };
        let is_short = each.is_clearly_cheaper_than(whole);
        let short = under(each, Constraint::NonNegative(-&excess - 1), is_short)?;
        Some(under(whole, Constraint::NonNegative(excess), !is_short)?.then(short))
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
            around.moves.iter().all(|(moved, _)| test_for(constraint, &facts.names_at(moved.point)).is_some())
        };
        let tested: Vec<&Constraint> = constraints.iter().filter(can_test).collect();
        let share = if tested.len() == constraints.len() { share_taken } else { 0.5 };
        let tests =
            |point| tested.iter().filter_map(|constraint| test_for(constraint, &facts.names_at(point))).collect();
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
        motion.price.seconds +=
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

    pub fn is_blocked_by(&self, touch: &Touch) -> bool {
        touch.usage.barrier && !(self.may_pause && touch.source == Source::Fence)
    }
}

/// The first of two ways, unless the second is clearly cheaper.
fn cheaper(first: Option<(Motion, bool)>, second: Option<(Motion, bool)>, stale: &mut bool) -> Option<Motion> {
    let motion;
    (motion, *stale) = [first, second]
        .into_iter()
        .flatten()
        .reduce(|first, second| if second.0.is_clearly_cheaper_than(&first.0) { second } else { first })?;
    Some(motion)
}

impl Residency<'_> {
    pub fn mover<'g>(&'g self, root: StmtId, group: &'g Group) -> (Mover<'g>, Part<'g>) {
        let proc = self.context.facts.program.stmts[root].proc;
        let (is_structured, runs_forward) = (self.data_index.is_structured[proc], self.data_index.runs_forward[proc]);
        (
            Mover { residency: self, group, is_structured, runs_forward, may_pause: false },
            Part { stmt: root, touches: &group.touches, room: Room::default() },
        )
    }
}
