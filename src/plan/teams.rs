//! A schedule of gangs, workers and lanes, made one of teams, threads and SIMD lanes, and what gfortran then cannot map.

use super::schedule::Scheduler;
use super::{Context, Level, Schedule, SpreadLoop, Spreading};
use crate::analysis::device::Needs;
use crate::analysis::points_to::{Location, Locations};
use crate::analysis::{Code, Proof, Reason};
use crate::ir::{Proc, StmtId, Type, VarId};

/// The threads that GCC gives a team on a GPU.
const THREADS: u32 = 8;

impl Context<'_> {
    fn has_teams(self) -> bool {
        self.options.target.spreading == Spreading::Teams
    }

    /// Whether a directive may keep a variable on the device beyond one kernel. `is_scoped` is for a construct with an end.
    /// Without one, a hidden pointer would enter too, and nothing would take it off the device again.
    pub(super) fn can_keep(self, var: VarId, is_scoped: bool) -> bool {
        let variable = &self.facts.program.vars[var];
        let Some(bounds) = variable.bounds.as_ref().filter(|_| self.has_teams()) else { return true };
        variable.path.is_none()
            && bounds.element != Type::Aggregate
            && (is_scoped || !self.facts.program.has_hidden_pointer(var))
    }

    /// Whether OpenMP can declare a kernel's routines, and gfortran map its names.
    pub(super) fn check_for_teams(self, kernel: StmtId, needs: &Needs) -> Result<(), Reason> {
        let (facts, program) = (self.facts, self.facts.program);
        let mut routines = needs.routines.iter().map(|&(callee, _)| &program.procs[callee]);
        let is_above = |proc: &Proc| proc.directive_line.is_some_and(|line| line <= proc.span.line);
        if let Some(proc) = routines.find(|proc| is_above(proc) && proc.line_below.is_none()) {
            return Err(Reason::new(
                Code::Routine,
                proc.span,
                format!("`{}` has no room for a directive below it", proc.name),
            ));
        }
        let may_have_entries = program.procs[program.stmts[kernel].proc].directive_line.is_none();
        for name in needs.data.iter().filter(|name| program.vars[name.var].bounds.is_some()) {
            let holds_pointers = !facts.points_to.held_in(&facts.values.symbols[name.root].targets, None).is_empty();
            let cause = match () {
                _ if program.vars[name.var].path.is_some() || holds_pointers => {
                    "its type has allocatable or pointer components"
                }
                _ if may_have_entries && program.has_hidden_pointer(name.var) => {
                    "a procedure with an ENTRY may not know its size"
                }
                _ => continue,
            };
            let message = format!("gfortran's OpenMP cannot map {}, because {cause}", facts.quoted(Some(name.var)));
            return Err(Reason::new(Code::Dialect, program.stmts[kernel].span, message));
        }
        Ok(())
    }

    /// All of each COMMON block that a kernel names. It is copied as a whole, so none of it may be on the device already.
    pub(super) fn implied_blocks(self, kernel: StmtId, proof: &Proof) -> (Locations, f64) {
        let (program, mut blocks) = (self.facts.program, Vec::new());
        for (_, stmt) in program.subtree(kernel).filter(|_| self.has_teams()) {
            stmt.for_each_var(&mut |var| {
                blocks.extend(program.object_of(var).block.filter(|_| !proof.is_private(var)))
            });
        }
        if blocks.is_empty() {
            return Default::default();
        }
        let mut sizes = std::collections::BTreeMap::new();
        for var in
            program.vars.ids().filter(|&var| program.object_of(var).block.is_some_and(|own| blocks.contains(&own)))
        {
            let size = sizes.entry(program.vars[var].object).or_insert(0);
            *size = self.facts.private_bytes(var).unwrap_or(0).max(*size);
        }
        (
            sizes.keys().map(|&object| Location::Object(object)).collect(),
            sizes.values().map(|&bytes| bytes as f64).sum(),
        )
    }
}

impl Scheduler<'_> {
    pub(super) fn for_teams(&self, mut schedule: Schedule) -> Schedule {
        let (context, kernel) = (self.context, schedule.loops[0].stmt);
        let is_tested = context.proof(kernel).is_some_and(|proof| !proof.overlaps.is_empty());
        // Only the kernel's own directive has the test that keeps the order on the host.
        // An inner construct would also take a private member of COMMON for the shared one.
        let own = self.with_own_variables(kernel, Vec::new());
        let mut listed = own.privates.iter().chain(own.reductions.iter().map(|(var, _)| var));
        let is_flat = is_tested || listed.any(|&var| context.facts.program.object_of(var).block.is_some());
        schedule.loops.truncate(if is_flat { 1 } else { usize::MAX });
        if is_flat && !schedule.loops[0].levels.contains(&Level::Vector) {
            schedule.loops[0].levels.push(Level::Vector);
        }
        for spread in &mut schedule.loops {
            let takes_lanes = self.suits_lanes(kernel, spread.stmt)
                && (spread.collapsed.is_empty() || context.facts.has_unit_steps(spread.stmt));
            spread.levels.retain(|&level| level != Level::Vector || takes_lanes);
            *spread = SpreadLoop {
                collapsed: spread.collapsed.clone(),
                ..self.with_own_variables(spread.stmt, spread.levels.clone())
            };
        }
        schedule.loops.retain(|spread| !spread.levels.is_empty());
        if !schedule.loops.iter().any(|spread| spread.levels.contains(&Level::Worker)) {
            schedule.loops[0].levels.insert(1, Level::Worker);
        }
        let gangs = is_tested.then_some(context.machine.device.resident_gangs as u32);
        Schedule { spreading: Spreading::Teams, gangs, workers: Some(THREADS), vector_length: None, ..schedule }
    }

    /// A lane has no arrays of its own, and no atomic updates.
    pub(super) fn suits_lanes(&self, kernel: StmtId, stmt: StmtId) -> bool {
        let (context, program) = (self.context, self.context.facts.program);
        let mut atomics = context.proof(kernel).into_iter().flat_map(|proof| &proof.atomics);
        context.facts.needs_no_stack(stmt)
            && !atomics.any(|&atomic| program.contains(stmt, atomic))
            && context.proof(stmt).is_some_and(|proof| proof.scratch.is_empty() && proof.last_values.is_empty())
    }

    /// A loop with all the variables of which each of its iterations needs its own.
    pub(super) fn with_own_variables(&self, stmt: StmtId, levels: Vec<Level>) -> SpreadLoop {
        let (facts, mut spread) = (self.context.facts, SpreadLoop { stmt, levels, ..SpreadLoop::default() });
        if let Some(proof) = self.context.proof(stmt) {
            spread.privates = proof.privates.iter().copied().chain(proof.scratch.iter().map(|entry| entry.0)).collect();
            spread.reductions.clone_from(&proof.reductions);
            spread.last_values.clone_from(&proof.last_values);
            spread.first_values = if facts.surely_runs(stmt) { Vec::new() } else { proof.last_values.clone() };
        }
        spread
    }
}
