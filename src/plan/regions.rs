//! Where a group that no caller keeps on the device should enter and leave it.

use super::touches::Touch;
use super::updates::{Motion, Mover, Part};
use super::{Mapping, Memory, Move, MoveKind, Test};
use crate::algebra::Sym;
use crate::analysis::points_to::Location;
use crate::analysis::sections::Section;
use crate::analysis::set::Set;
use crate::ir::{Point, ProcId, StmtId, StmtKind};

impl Mover<'_> {
    /// The cheapest regions inside a statement.
    pub fn place(&self, part: Part) -> Motion {
        let own = part.touches.iter().filter(|touch| touch.stmt == part.stmt);
        let alone = Motion {
            seconds: own.map(|touch| touch.usage.if_absent).sum::<f64>() * self.residency.executions(part.stmt),
            ..Motion::default()
        };
        let facts = self.residency.context.facts;
        let parts = if part.uses_device() { self.parts(part) } else { Vec::new() };
        if !matches!(facts.program.stmts[part.stmt].kind, StmtKind::Block) || self.group.may_be_scalar(facts) {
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
        let placed: Vec<(Part, Motion, bool)> = parts
            .into_iter()
            .map(|inner| {
                let without = self.place(inner);
                let fits = self
                    .update(inner, &mut { may_be_stale })
                    .filter(|with| !with.has_pauses || inner.uses_device())
                    .is_some_and(|with| round_trip == 0.0 || with.seconds <= without.seconds + round_trip);
                (inner, without, fits)
            })
            .collect();
        placed.chunk_by(|a, b| a.2 && b.2).fold(alone, |sofar, stretch| sofar.then(self.place_stretch(stretch)))
    }

    fn place_stretch(&self, stretch: &[(Part, Motion, bool)]) -> Motion {
        let apart = |stretch: &[(Part, Motion, bool)]| {
            stretch.iter().fold(Motion::default(), |sofar, (_, motion, _)| sofar.then(motion.clone()))
        };
        let is_mapped =
            |entry: &(Part, Motion, bool)| entry.2 && entry.0.touches.iter().any(|touch| touch.usage.mapped);
        let Some((first, last)) = stretch.iter().position(is_mapped).zip(stretch.iter().rposition(is_mapped)) else {
            return apart(stretch);
        };
        let parts: Vec<Part> = stretch[first..=last].iter().map(|entry| entry.0).collect();
        let inner = match self.region(&parts) {
            Some(region) => [apart(&stretch[first..=last]), region]
                .into_iter()
                .reduce(|apart, region| if region.seconds < 0.99 * apart.seconds { region } else { apart }),
            // Something at one end has no name or no room, so try without it.
            None if (1..=MAX_RETRIED_PARTS).contains(&(last - first)) => {
                let middle = (first + last).div_ceil(2);
                Some(self.place_stretch(&stretch[first..middle]).then(self.place_stretch(&stretch[middle..=last])))
            }
            None => Some(apart(&stretch[first..=last])),
        };
        apart(&stretch[..first]).then(inner.unwrap_or_default()).then(apart(&stretch[last + 1..]))
    }

    /// Keeps the group on the device over some children of one block.
    fn region(&self, parts: &[Part]) -> Option<Motion> {
        let (residency, facts) = (self.residency, self.residency.context.facts);
        let program = facts.program;
        let (first, last) = (parts.first()?.room.before?, parts.last()?.room.after?);
        let range = first.min(last)..program.stmts[first].end.max(program.stmts[last].end);
        let has_jumps = residency.groundwork.has_jumps(range.start, range.end);
        if !residency.are_built_together(first, last) || has_jumps && program.is_jumped_into(range.start, range.end) {
            return None;
        }
        let touches = || parts.iter().flat_map(|part| part.touches);
        let start = facts.vantage(Point::Before(first));
        let mapped: Set<Sym> = touches().filter(|touch| touch.usage.mapped).map(|touch| touch.root).collect();
        let blocks = |since| {
            mapped
                .iter()
                .flat_map(|root| {
                    facts
                        .sources_of(root, |sym, kind| {
                            facts.values.symbols[sym].born >= since
                                && !matches!(kind, crate::analysis::values::MergeKind::Calls(_))
                        })
                        .as_slice()
                        .to_vec()
                })
                .collect::<Set<Sym>>()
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
            && program.stmts[first].as_loop().is_some()
            && !residency.has_own_guard(first)
            && self.group.sources.as_slice().len() == 1
            && !motion.has_pauses
            // In C, a directive cannot map a member without its record.
            && sections.iter().all(|section| program.vars[section.var].path.is_none() || program.is_component(section.var));
        sections.iter().all(|section| residency.context.can_keep(section.var, is_scoped)).then_some(())?;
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
                && !self.residency.groundwork.has_jumps(end, touch.stmt)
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
        let (program, rooms) = (self.residency.context.facts.program, &self.residency.groundwork.rooms);
        if let Some(stmt) = rooms[jump].before {
            return Some((Point::Before(stmt), None));
        }
        let test = program.ancestors(jump).nth(1).filter(|test| test.next().next() == jump)?;
        // Once the data has left, the `If` must find the condition as the directive did.
        self.group.touches.iter().all(|touch| touch.stmt != test).then_some(())?;
        Some((Point::Before(rooms[test].before?), Some(Test::Written(program.stmts[test].site.condition?))))
    }

    /// Whether no unknown code, such as an exit handler, can reach the blocks.
    fn are_private(&self, blocks: &Set<Sym>) -> bool {
        let facts = self.residency.context.facts;
        blocks.iter().all(|root| {
            facts.values.symbols.block(root).is_some()
                && !facts.values.symbols[root].targets.iter().any(|location| facts.points_to.has_escaped(location))
        })
    }

    /// Whether the program ends when a statement's procedure does.
    fn ends_program(&self, stmt: StmtId) -> bool {
        let facts = self.residency.context.facts;
        facts
            .calls
            .main
            .is_some_and(|main| main == facts.program.stmts[stmt].proc && facts.calls.nodes[main].sites.is_empty())
    }

    /// Whether a procedure runs once, and nothing reads a variable after it has returned.
    fn is_last_user(&self, proc: ProcId, root: Sym) -> bool {
        let (facts, program) = (self.residency.context.facts, self.residency.context.facts.program);
        let Some(object) = facts.values.symbols.block(root).and_then(|block| block.object) else { return false };
        let &[site] = &facts.calls.nodes[proc].sites[..] else { return false };
        let caller = program.stmts[site].proc;
        let later = || program.statements_of(caller).filter(|(id, _)| *id > site);
        facts.calls.knows_all_calls_of(proc)
            && !facts.calls.nodes[proc].is_recursive
            && program.enclosing_loop(site).is_none()
            && self.residency.groundwork.runs_forward[caller]
            && !facts
                .effects
                .of(program, &facts.points_to, later().map(|(id, _)| id))
                .reads
                .contains(Location::Object(object))
            && (self.ends_program(site) || self.is_last_user(caller, root))
            && !facts.is_used_by_other_builds(Location::Object(object))
    }

    /// Whether the group's touches in this procedure run in source order, once, and are all there are.
    fn is_straight_line(&self, blocks: &Set<Sym>, stmt: StmtId) -> bool {
        self.runs_forward
            && self.residency.context.facts.program.enclosing_loop(stmt).is_none()
            && self.are_private(blocks)
    }

    fn is_undefined_before(&self, blocks: &Set<Sym>, stmt: StmtId) -> bool {
        let facts = self.residency.context.facts;
        let (program, proc) = (facts.program, facts.program.stmts[stmt].proc);
        let fills = |site: StmtId| {
            program.known_callee(site).is_some_and(|callee| {
                facts.effects.procs[callee].writes.iter().any(|cell| matches!(cell.0, Location::Heap(_)))
            })
        };
        let is_blank = |root: Sym| {
            facts.values.symbols.block(root).is_some_and(|block| {
                let is_local = block.object.is_some_and(|object| {
                    program.objects[object].frame == Some(proc)
                        && !program.procs[proc].params.iter().any(|&param| program.vars[param].object == object)
                });
                !block.is_filled
                    && (is_local || block.site.is_some_and(|site| program.stmts[site].proc == proc && !fills(site)))
            })
        };
        let is_allocated_beside = |root: Sym| {
            let site = facts.values.symbols.block(root).and_then(|block| block.site);
            site.is_some_and(|site| program.enclosing_loop(site) == program.enclosing_loop(stmt))
        };
        let is_new =
            || self.are_named_directly(blocks) && self.are_private(blocks) && blocks.iter().all(is_allocated_beside);
        (self.is_straight_line(blocks, stmt) || is_new())
            && blocks.iter().all(is_blank)
            && self.group.touches.first().is_none_or(|touch| touch.stmt >= stmt)
    }

    fn is_dead_after(&self, blocks: &Set<Sym>, first: StmtId, end: StmtId) -> bool {
        let facts = self.residency.context.facts;
        let proc = facts.program.stmts[first].proc;
        let dies_here = |root: Sym| {
            self.ends_program(first)
                || self.is_last_user(proc, root)
                || facts
                    .values
                    .symbols
                    .block(root)
                    .and_then(|block| block.object)
                    .is_some_and(|object| facts.program.objects[object].frame == Some(proc))
        };
        let is_release = |touch: &Touch| touch.usage.barrier && !touch.usage.is_host() && !touch.usage.device;
        let branch_of = |stmt: StmtId| {
            let is_block = |id: StmtId| matches!(facts.program.stmts[id].kind, StmtKind::Block);
            facts.program.ancestors(stmt).take_while(|&around| is_block(around)).last()
        };
        let is_freed_next = |root: Sym| {
            let next =
                self.group.touches.iter().find(|touch| touch.stmt >= end && (touch.root == root || !is_release(touch)));
            next.is_some_and(|touch| {
                let (values, own) = (&facts.values, &self.residency.groundwork.accesses[touch.stmt]);
                own.iter().any(|&id| values.accesses[id].is_release && values.accesses[id].root == root)
                    && self.group.touches.iter().all(|other| other.stmt != touch.stmt || is_release(other))
                    && branch_of(touch.stmt) == branch_of(first)
                    && facts.program.jumps_out(first, end).next().is_none()
                    && !self.residency.groundwork.has_jumps(end, touch.stmt)
            })
        };
        self.is_straight_line(blocks, first)
            && blocks.iter().all(dies_here)
            && self.group.touches.iter().all(|touch| touch.stmt < end || is_release(touch))
            || self.are_named_directly(blocks) && blocks.iter().all(is_freed_next)
    }

    /// Whether each touch is of the latest run of one of some allocations, and never of an earlier one.
    fn are_named_directly(&self, blocks: &Set<Sym>) -> bool {
        let symbols = &self.residency.context.facts.values.symbols;
        self.runs_forward
            && blocks.iter().all(|root| symbols.block(root).is_some())
            && self.group.touches.iter().all(|touch| blocks.contains(touch.root))
    }
}

/// Halving a longer stretch that cannot be a region is not worth the time.
const MAX_RETRIED_PARTS: usize = 64;
