//! How a nest's loops map to gangs, workers and vector lanes. Each way is priced, and the cheapest wins.

use super::candidates::{Candidate, has_private_room};
use super::timing::Timing;
use super::{Context, Level, Schedule, SpreadLoop, Spreading};
use crate::analysis::Proof;
use crate::analysis::set::Set;
use crate::analysis::values::{Run, Trust};
use crate::cost::KernelCost;
use crate::ir::{ExprKind, Place, StmtId, StmtKind, VarId};
use crate::profile::{Certainty, FEW_TRIPS};

/// GCC counts a collapsed nest's iterations in its counters' type. This leaves room for a larger build.
const MAX_COLLAPSED_TRIPS: f64 = (1_u64 << 29) as f64;
/// GCC hands a kernel's whole frame to workers and wide vectors through 48 KiB of shared memory.
const MAX_SHARED_FRAME_BYTES: i64 = 16 << 10;
const REDUCTION_GANGS: [u32; 6] = [16, 32, 64, 128, 256, 512];

pub struct Scheduler<'a> {
    pub context: Context<'a>,
    pub timing: &'a Timing,
}

impl<'a> Scheduler<'a> {
    pub fn of_candidate(&self, candidate: &Candidate) -> (Schedule, KernelCost) {
        let schedule = candidate.pipeline.as_ref().map(|_| Schedule::pipeline(candidate.stmt));
        schedule.map_or_else(|| self.best(candidate.stmt), |schedule| (schedule.clone(), self.launch_cost(&schedule)))
    }

    /// What it costs to copy a candidate's data in and out around one launch.
    pub fn copy_seconds(&self, candidate: &Candidate) -> f64 {
        let each = candidate.needs.data.iter().zip(&candidate.sections).enumerate().map(|(at, (name, section))| {
            let bytes =
                section.as_ref().map(|section| section.bytes.clone()).or_else(|| self.context.facts.extent(name.root));
            candidate.mapping_seconds(self.context, at, bytes.map_or(0.0, |bytes| self.timing.profile.estimate(&bytes)))
        });
        each.sum()
    }

    pub fn launch_cost(&self, schedule: &Schedule) -> KernelCost {
        match schedule.spreading {
            Spreading::Gangs | Spreading::Teams => self.gangs_cost(schedule),
            Spreading::Threads => self.threads_cost(schedule),
            Spreading::Tiles => self.tiles_cost(schedule),
            Spreading::Pipeline => self.pipeline_cost(schedule.loops[0].stmt).unwrap_or_default(),
        }
    }

    /// The cheapest schedule for a kernel, and the cost of one launch.
    pub fn best(&self, stmt: StmtId) -> (Schedule, KernelCost) {
        let alone = || Schedule {
            loops: vec![SpreadLoop { stmt, ..SpreadLoop::default() }],
            gangs: Some(1),
            ..Schedule::default()
        };
        let is_loop = self.context.facts.program.stmts[stmt].as_loop().is_some();
        let options = match self.context.options.target.spreading {
            _ if !is_loop => vec![alone()],
            Spreading::Threads => self.thread_options(stmt),
            Spreading::Tiles => vec![self.tiled(stmt)],
            Spreading::Teams => self.options(stmt).into_iter().map(|option| self.for_teams(option)).collect(),
            _ => self.options(stmt),
        };
        let priced = options.into_iter().map(|schedule| {
            let cost = self.launch_cost(&schedule);
            (schedule, cost)
        });
        // A later, more elaborate schedule must win clearly.
        let weight = |(_, cost): &(Schedule, KernelCost)| self.context.weigh(&cost.spending);
        priced.reduce(|best, next| if weight(&next) < 0.97 * weight(&best) { next } else { best }).unwrap_or_default()
    }

    /// The proof of a loop inside a kernel that can take a directive.
    pub(super) fn spreadable(&self, kernel: StmtId, stmt: StmtId) -> Option<&'a Proof> {
        let (facts, proof) = (self.context.facts, self.context.proof(stmt)?);
        let is_provided_for = proof.holds_within(self.context.proof(kernel)?) && has_private_room(self.context, proof);
        (is_provided_for
            && facts.program.stmts[stmt].site.before.is_some()
            && facts.check_loop_form(stmt, proof).is_ok())
        .then_some(proof)
    }

    fn options(&self, stmt: StmtId) -> Vec<Schedule> {
        let (machine, chain) = (self.context.machine, self.collapsible(stmt));
        let (wide, workers) =
            (machine.compiler.wide_vector as u32, (machine.compiler.threads_per_gang / machine.device.lanes) as u32);
        let reduces = |inner: &StmtId| self.spreadable(stmt, *inner).is_some_and(|proof| !proof.reductions.is_empty());
        let proofs = self.context.facts.program.subtree(stmt).filter_map(|(id, _)| self.context.proof(id));
        let scratch: Set<VarId> = proofs.flat_map(|proof| &proof.scratch).map(|entry| entry.0).collect();
        let is_heavy = scratch.iter().filter_map(|var| self.context.facts.private_bytes(var)).sum::<i64>()
            > MAX_SHARED_FRAME_BYTES;
        let mut options = Vec::new();
        for depth in (0..=chain.len()).rev() {
            let (collapsed, innermost) = (&chain[..depth], chain[..depth].last().copied().unwrap_or(stmt));
            for inner in self.inner_choices(stmt, innermost) {
                let has = |level: Level| inner.iter().any(|(_, own)| *own == level);
                let schedule = |levels: &[Level], gangs, workers, vector_length| {
                    let mut levels = levels.to_vec();
                    levels.retain(|&level| !has(level));
                    levels.extend(inner.is_empty().then_some(Level::Vector));
                    Schedule {
                        loops: self.spread(stmt, levels, collapsed, &inner),
                        gangs,
                        workers,
                        vector_length,
                        ..Schedule::default()
                    }
                };
                if reduces(&stmt) {
                    let (levels, workers) = if is_heavy && !has(Level::Worker) {
                        (&[Level::Gang][..], None)
                    } else {
                        (&[Level::Gang, Level::Worker][..], Some(workers))
                    };
                    options.extend(REDUCTION_GANGS.map(|gangs| schedule(levels, Some(gangs), workers, None)));
                    // A few long iterations reach more of the device's units without workers.
                    let alone = REDUCTION_GANGS.map(|gangs| schedule(&[Level::Gang], Some(gangs), None, None));
                    options.extend(alone.into_iter().filter(|_| workers.is_some() && !has(Level::Worker)));
                    continue;
                }
                // Wide vectors reduce slowly, and cannot call routines.
                let calls = self.context.facts.program.subtree(stmt).any(|(_, inner)| inner.as_call().is_some());
                let can_widen = !has(Level::Worker) && !calls && !inner.iter().any(|(stmt, _)| reduces(stmt));
                let iterations: f64 =
                    collapsed.iter().chain([&stmt]).map(|&stmt| self.timing.profile.trips[stmt]).product();
                let fills_device =
                    !inner.is_empty() || iterations >= machine.device.resident_gangs * machine.device.lanes;
                options.extend((can_widen && fills_device).then(|| schedule(&[Level::Gang], None, None, Some(wide))));
                options.push(schedule(&[Level::Gang], None, has(Level::Worker).then_some(workers), None));
                if !can_widen && has(Level::Vector) && !has(Level::Worker) {
                    options.push(schedule(&[Level::Gang, Level::Worker], None, Some(workers), None));
                    let mut inside = schedule(&[Level::Gang], None, Some(workers), None);
                    inside.loops[1..].iter_mut().for_each(|spread| spread.levels.insert(0, Level::Worker));
                    options.extend(calls.then_some(inside));
                }
                if self.context.proof(stmt).is_some_and(|proof| !proof.atomics.is_empty()) && !has(Level::Worker) {
                    options.extend(REDUCTION_GANGS.map(|gangs| schedule(&[Level::Gang], Some(gangs), None, None)));
                }
            }
        }
        options.retain(|option| !is_heavy || option.workers.is_none() && option.vector_length.is_none());
        options
    }

    /// The perfectly nested loops below a kernel's own whose iterations can be counted together with it.
    pub(super) fn collapsible(&self, stmt: StmtId) -> Vec<StmtId> {
        let (program, values) = (self.context.facts.program, &self.context.facts.values);
        let (Some(outer), Some(proof)) = (values.run_of(stmt), self.spreadable(stmt, stmt)) else { return Vec::new() };
        // GCC multiplies the trip counts unchecked, so none may be negative or unknown.
        let is_bounded = |stmt: StmtId| {
            values.run_of(stmt).and_then(|run| run.index.as_ref()).is_some_and(|index| {
                let span = index.bounds()[1] - index.bounds()[0];
                let is_fixed = [&index.first, &index.last, &index.stride]
                    .iter()
                    .all(|bound| values.symbols.born(bound) < outer.start);
                is_fixed && values.proves(values.visits[outer.stmt].before.scope, Trust::ThisBuild, &(span + 1))
            })
        };
        let most_iterations = |nest: &[StmtId]| {
            let runs: Vec<&Run> = nest.iter().filter_map(|&stmt| values.run_of(stmt)).collect();
            let is_fixed = |run: &&Run| {
                run.index.as_ref().is_some_and(|index| self.context.inputs.certainty(&index.span()) == Certainty::Fixed)
            };
            match runs.iter().all(is_fixed) {
                true => nest.iter().map(|&stmt| self.timing.profile.trips[stmt]).product(),
                false => self.context.facts.most_iterations(&runs).unwrap_or(f64::MAX),
            }
        };
        let (mut chain, mut current) = (Vec::new(), stmt);
        while is_bounded(current) {
            let inner = current.next().next();
            let is_only_child =
                inner < program.stmts[current].end && program.stmts[inner].end == program.stmts[current].end;
            let Some(counter) = is_only_child.then(|| program.stmts[inner].counter()).flatten() else { break };
            let changes = |var| {
                var != counter.var
                    && (proof.privates.contains(&var)
                        || self.context.facts.is_declared_in(var, stmt)
                        || program.stmts[stmt].assigned_scalar() == Some(var))
            };
            let mut uses_changing = false;
            program.stmts[inner].for_each_var(&mut |var| uses_changing |= changes(var));
            if uses_changing
                || program.stmts[inner].site.adjoins_pragma
                || most_iterations(&[&[stmt], &chain[..], &[inner]].concat()) > MAX_COLLAPSED_TRIPS
                || self
                    .spreadable(stmt, inner)
                    .is_none_or(|own| own.scratch.iter().any(|entry| !proof.scratch.contains(entry)))
                || !is_bounded(inner)
            {
                break;
            }
            chain.push(inner);
            current = inner;
        }
        chain
    }

    /// The ways to spread loops inside `outer`, the way without any first.
    fn inner_choices(&self, kernel: StmtId, outer: StmtId) -> Vec<Vec<(StmtId, Level)>> {
        let program = self.context.facts.program;
        let all: Vec<StmtId> = program
            .subtree(outer.next())
            .filter(|(id, stmt)| stmt.as_loop().is_some() && self.spreadable(kernel, *id).is_some())
            .map(|(id, _)| id)
            .collect();
        // A short loop over components would leave most lanes idle.
        let long: Vec<StmtId> =
            all.iter().copied().filter(|&stmt| self.timing.profile.trips[stmt] >= FEW_TRIPS).collect();
        let mut choices = vec![Vec::new()];
        for choice in [all, long].iter().flat_map(|loops| self.levels_for(loops)) {
            choices.extend((!choices.contains(&choice)).then_some(choice));
        }
        // Storage that belongs to one outer iteration would not be shared by its lanes.
        let is_shared_by_lanes = |choice: &[(StmtId, Level)], id: StmtId| {
            let var = if let StmtKind::Declare(var) = program.stmts[id].kind {
                Some(var)
            } else {
                program.stmts[id].assigned_scalar()
            };
            let in_lane = choice.iter().any(|&(stmt, level)| level == Level::Vector && program.contains(stmt, id));
            let is_set_by_callee = matches!(&program.stmts[id].kind, StmtKind::Assign(_, value) if matches!(value.kind, ExprKind::Output(_)));
            let is_in_memory = |var| {
                (program.object_of(var).address_taken || program.object_of(var).scalar.is_none())
                    && !self.is_handed_down(kernel, choice, var)
            };
            !in_lane && var.is_some_and(|var| is_set_by_callee || is_in_memory(var))
        };
        choices.retain(|choice| {
            choice.is_empty()
                || !program.subtree(kernel).any(|(id, _)| is_shared_by_lanes(choice, id))
                    && self.keeps_scratch_to_lanes(kernel, choice)
        });
        choices
    }

    /// Lanes on the deepest of some loops, on the shallowest, or workers on those and lanes on the deepest.
    fn levels_for(&self, loops: &[StmtId]) -> Vec<Vec<(StmtId, Level)>> {
        let program = self.context.facts.program;
        let is_inside_another =
            |&stmt: &StmtId| program.ancestors(stmt).any(|around| loops.binary_search(&around).is_ok());
        let holds_another =
            |&(at, &stmt): &(usize, &StmtId)| loops.get(at + 1).is_some_and(|&next| program.contains(stmt, next));
        let shallow: Vec<StmtId> = loops.iter().copied().filter(|stmt| !is_inside_another(stmt)).collect();
        let deep: Vec<StmtId> =
            loops.iter().enumerate().filter(|entry| !holds_another(entry)).map(|(_, &stmt)| stmt).collect();
        let as_level = |loops: &[StmtId], level| loops.iter().map(|&stmt| (stmt, level)).collect::<Vec<_>>();
        let mut choices = vec![as_level(&deep, Level::Vector), as_level(&shallow, Level::Vector)];
        let holders: Vec<StmtId> = shallow.iter().copied().filter(|stmt| !deep.contains(stmt)).collect();
        if !holders.is_empty() {
            choices.push([as_level(&holders, Level::Worker), as_level(&deep, Level::Vector)].concat());
        }
        choices
    }

    /// Whether a small structure is only set above the lanes, each of which then gets a copy.
    fn is_handed_down(&self, kernel: StmtId, inner: &[(StmtId, Level)], var: VarId) -> bool {
        let (facts, program) = (self.context.facts, self.context.facts.program);
        let stores: Vec<StmtId> = self.stores_to(kernel, var).collect();
        // Each spread loop around a store must have its own.
        let is_apart = |&(stmt, level): &(StmtId, Level)| {
            let is_own =
                facts.is_declared_in(var, stmt) || self.context.proof(stmt).is_some_and(|proof| proof.is_private(var));
            !stores.iter().any(|&store| program.contains(stmt, store)) || level != Level::Vector && is_own
        };
        !inner.is_empty() && facts.is_like_scalars(var) && inner.iter().all(is_apart)
    }

    fn stores_to(&self, stmt: StmtId, var: VarId) -> impl Iterator<Item = StmtId> {
        let all = self.context.facts.program.subtree(stmt);
        all.filter(move |(_, stmt)| stmt.target().and_then(Place::base_var) == Some(var)).map(|(id, _)| id)
    }

    /// GCC gives a right and fast private array only to a single lane.
    fn keeps_scratch_to_lanes(&self, kernel: StmtId, choice: &[(StmtId, Level)]) -> bool {
        let program = self.context.facts.program;
        let scratch =
            |stmt: StmtId| self.context.proof(stmt).into_iter().flat_map(|proof| &proof.scratch).map(|entry| entry.0);
        let outer = choice.iter().filter(|entry| entry.1 != Level::Vector).map(|entry| entry.0).chain([kernel]);
        outer.into_iter().all(|outer| {
            scratch(outer).filter(|&var| !self.is_handed_down(kernel, choice, var)).all(|var| {
                program.subtree(outer).all(|(id, stmt)| {
                    let mut is_named = false;
                    stmt.for_each_var(&mut |other| is_named |= other == var);
                    let owns_it = |&(lane, level): &(StmtId, Level)| {
                        level == Level::Vector && program.contains(lane, id) && scratch(lane).any(|own| own == var)
                    };
                    !is_named || choice.iter().any(owns_it)
                })
            })
        })
    }

    fn spread(
        &self,
        stmt: StmtId,
        levels: Vec<Level>,
        collapsed: &[StmtId],
        inner: &[(StmtId, Level)],
    ) -> Vec<SpreadLoop> {
        let program = self.context.facts.program;
        let mut loops = vec![SpreadLoop { stmt, levels, collapsed: collapsed.to_vec(), ..SpreadLoop::default() }];
        loops.extend(inner.iter().map(|&(stmt, level)| SpreadLoop {
            stmt,
            levels: vec![level],
            ..SpreadLoop::default()
        }));
        for spread in &mut loops {
            let Some(proof) = self.spreadable(stmt, spread.stmt) else { continue };
            // A variable is listed on the innermost spread loop around each of its assignments.
            let is_further_in =
                |id: StmtId| inner.iter().any(|&(other, _)| other > spread.stmt && program.contains(other, id));
            let own =
                program.subtree(spread.stmt).filter(|(id, _)| !is_further_in(*id) && !spread.collapsed.contains(id));
            let assigned: Vec<_> = own.filter_map(|(_, stmt)| stmt.assigned_scalar()).collect();
            spread.privates = proof.privates.iter().copied().filter(|var| assigned.contains(var)).collect();
            let is_own = |&var: &VarId| {
                spread.levels.contains(&Level::Vector)
                    || self.is_handed_down(stmt, inner, var)
                        && self.stores_to(spread.stmt, var).any(|id| !is_further_in(id))
            };
            let scratch: Vec<VarId> = proof.scratch.iter().map(|entry| entry.0).filter(is_own).collect();
            spread.privates.extend(scratch);
            spread.reductions.clone_from(&proof.reductions);
        }
        loops
    }
}
