//! The blocks that a region need not copy in, or need not copy back.

use crate::algebra::Sym;
use crate::analysis::pointers::Location;
use crate::analysis::set::Set;
use crate::analysis::values::Access;
use crate::ir::{ProcId, StmtId, StmtKind};
use crate::plan::data::updates::Mover;
use crate::plan::data::usage::Touch;

impl Mover<'_> {
    /// Whether nothing has given some blocks a value before a statement.
    pub fn is_undefined_before(&self, blocks: &Set<Sym>, stmt: StmtId) -> bool {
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
                    || facts.is_dead_between_calls(proc, root)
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
            && !blocks.iter().any(|root| self.reads_unset_border(root))
            && !facts.points_to.may_overlap(&self.group.targets, &facts.points_to.sent)
            && self.group.touches.first().is_none_or(|touch| touch.stmt >= stmt)
    }

    /// Whether the program seems to read a block from its start, and to write it only from further on. Such programs count on the
    /// zeros of fresh memory, which the device's lacks. It is a guess, since copying is always right.
    fn reads_unset_border(&self, root: Sym) -> bool {
        let (residency, facts) = (self.residency, self.residency.context.facts);
        let starts_at_zero = |access: &Access| {
            let lowest = facts.values.indices_around(access.scope).fold(access.offset.clone(), |offset, index| {
                offset.substitute(|sym| (sym == index.sym).then(|| index.bounds()[0].clone()))
            });
            residency.profile.estimate(&lowest) <= 0.0
        };
        let locations = facts.values.symbols[root].targets.iter();
        let all = locations.flat_map(|location| residency.data_index.accesses_to(facts, location));
        let (writes, reads): (Vec<&Access>, Vec<&Access>) = all
            .map(|&id| &facts.values.accesses[id])
            .filter(|access| !access.is_release)
            .partition(|access| access.is_write);
        let is_plain_read = |access: &Access| access.size.is_some() && starts_at_zero(access);
        !writes.is_empty() && !writes.into_iter().any(starts_at_zero) && reads.into_iter().any(is_plain_read)
    }

    /// Whether nothing reads what the statements `first..end` leave in some blocks.
    pub fn is_dead_after(&self, blocks: &Set<Sym>, first: StmtId, end: StmtId) -> bool {
        let facts = self.residency.context.facts;
        let proc = facts.program.stmts[first].proc;
        let dies_here = |root: Sym| {
            self.ends_program(first)
                || self.is_last_user(proc, root)
                || facts.is_dead_between_calls(proc, root)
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
                let (values, own) = (&facts.values, &self.residency.data_index.accesses[touch.stmt]);
                own.iter().any(|&id| values.accesses[id].is_release && values.accesses[id].root == root)
                    && self.group.touches.iter().all(|other| other.stmt != touch.stmt || is_release(other))
                    && branch_of(touch.stmt) == branch_of(first)
                    && facts.program.jumps_out(first, end).next().is_none()
                    && !self.residency.data_index.has_jumps(end, touch.stmt)
            })
        };
        self.is_straight_line(blocks, first)
            && blocks.iter().all(dies_here)
            && self.group.touches.iter().all(|touch| touch.stmt < end || is_release(touch))
            || self.are_named_directly(blocks) && blocks.iter().all(is_freed_next)
    }

    /// Whether no unknown code, such as an exit handler, can reach the blocks.
    pub fn are_private(&self, blocks: &Set<Sym>) -> bool {
        let facts = self.residency.context.facts;
        blocks.iter().all(|root| {
            facts.values.symbols.block(root).is_some()
                && !facts.values.symbols[root].targets.iter().any(|location| facts.points_to.has_escaped(location))
        })
    }

    /// Whether the program ends when a statement's procedure does.
    pub fn ends_program(&self, stmt: StmtId) -> bool {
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
            && self.residency.data_index.runs_forward[caller]
            && (self.ends_program(site) || self.is_last_user(caller, root))
            && !facts
                .effects
                .of(program, &facts.points_to, later().map(|(id, _)| id))
                .reads
                .contains(Location::Object(object))
            && !facts.is_used_by_other_builds(Location::Object(object))
    }

    /// Whether the group's touches in this procedure run in source order, once, and are all there are.
    fn is_straight_line(&self, blocks: &Set<Sym>, stmt: StmtId) -> bool {
        self.runs_forward
            && self.residency.context.facts.program.enclosing_loop(stmt).is_none()
            && self.are_private(blocks)
    }

    /// Whether each touch is of the latest run of one of some allocations, and never of an earlier one.
    fn are_named_directly(&self, blocks: &Set<Sym>) -> bool {
        let symbols = &self.residency.context.facts.values.symbols;
        self.runs_forward
            && blocks.iter().all(|root| symbols.block(root).is_some())
            && self.group.touches.iter().all(|touch| blocks.contains(touch.root))
    }
}
