//! The loops that could be kernels.

use std::collections::BTreeSet;

use rayon::iter::Either;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::algebra::Sym;
use crate::analysis::device::{INACTIVE, Needs};
use crate::analysis::pointers::Locations;
use crate::analysis::sections::Section;
use crate::analysis::{Code, Objections, Proof, Reason};
use crate::ir::{Claim, Point, ProcId, Slot, StmtId, VarId};
use crate::plan::context::Context;
use crate::plan::kernel::brackets;
use crate::plan::kernel::clauses::{Clause, Clauses, joined};
use crate::plan::kernel::enclosing;
use crate::plan::kernel::nan;
use crate::plan::kernel::requirements;
use crate::plan::model::{Move, Test};
use crate::plan::rooms::room_at;
use crate::target::{Memory, Spreading};

/// The part of the device's memory that its threads' private arrays may take.
const PRIVATE_SHARE: f64 = 0.5;
/// Half of the least stack that a thread gets by default.
const THREAD_STACK_BYTES: f64 = (1 << 20) as f64;

#[derive(Clone, Debug)]
pub struct Candidate {
    pub stmt: StmtId,
    pub needs: Needs,
    /// For each name, a section that is right whether or not its block is on the device.
    pub sections: Vec<Option<Section>>,
    /// For each name, a section that is right while its block is on the device.
    pub resident_sections: Vec<Option<Section>>,
    /// Sections for all names that are right when some tests hold, where `sections` has gaps.
    pub fallback: Option<(Vec<Section>, Vec<Test>)>,
    /// The tests that its proof rests on, and those of them that a branch around it has not made.
    pub premises: Vec<Test>,
    pub tests: Vec<Test>,
    /// For each name, the updates that let it be resident: without the fallback's tests, and with them.
    brackets: [brackets::Brackets; 2],
    pub is_forced: bool,
    /// The storage that the compiler copies with it unasked, and its bytes.
    pub implied: (Locations, f64),
    /// Set if it would run on the FPGA, with the scalars that must come back.
    pub pipeline: Option<Vec<VarId>>,
}

/// The loops among the candidates, and why each other parallel loop is none.
pub fn loops(context: Context) -> (Vec<Candidate>, Vec<(StmtId, Reason)>) {
    let facts = context.facts;
    let parallel: Vec<_> = facts.program.loops().filter_map(|(id, _)| Some((id, context.proof(id)?))).collect();
    parallel.into_par_iter().partition_map(|(stmt, proof)| {
        match of_loop(context, stmt, proof, &mut Objections::Fatal) {
            Ok(candidate) => Either::Left(candidate),
            Err(reason) => Either::Right((stmt, reason)),
        }
    })
}

/// A parallel loop as a kernel, if what `objections` notes were gone.
pub fn of_loop(
    context: Context,
    stmt: StmtId,
    proof: &Proof,
    objections: &mut Objections,
) -> Result<Candidate, Reason> {
    let needs = needs_of(context, stmt, proof, objections)?;
    objections.raise(requirements::check_testable(context, stmt, proof))?;
    objections.raise(nan::watches(context, stmt, proof).map(drop))?;
    let candidate = Candidate::new(context, stmt, proof, needs)?;
    check_use(context, stmt)?;
    Ok(candidate)
}

/// The procedures that some of the candidates call on the device.
pub fn routines_of(candidates: &[Candidate], chosen: &BTreeSet<usize>) -> FxHashSet<ProcId> {
    chosen.iter().flat_map(|&index| &candidates[index].needs.routines).map(|&(callee, _)| callee).collect()
}

pub fn needs_of(context: Context, stmt: StmtId, proof: &Proof, objections: &mut Objections) -> Result<Needs, Reason> {
    let (facts, target) = (context.facts, context.options.target);
    objections.raise(context.check_scope(stmt))?;
    if target.memory == Memory::Shared {
        return facts.thread_needs(stmt, proof, context.claims);
    }
    if let (Spreading::Tiles, Some(&var)) = (target.spreading, proof.first_values.first()) {
        let message =
            format!("each thread needs a copy of {} with its value, which this dialect lacks", facts.quoted(Some(var)));
        return Err(Reason::new(Code::Dialect, facts.program.stmts[stmt].span, message));
    }
    let needs = facts.kernel_needs(stmt, proof, context.claims, objections)?;
    if target.spreading == Spreading::Teams {
        context.check_language(stmt, &needs)?;
        context.check_for_teams(stmt, &needs)?;
    }
    let follows_pointers = !needs.indirection.rows.is_empty() || !needs.indirection.paths.is_empty();
    if let Some(&(_, code)) = needs.other_builds.first() {
        let can_stand_aside = (target.spreading, target.memory) == (Spreading::Gangs, Memory::Tracked)
            && proof.tests.is_empty()
            && !follows_pointers
            && needs.indirection.links.is_empty();
        if !can_stand_aside {
            objections.raise(Err(Reason::new(Code::Inactive, facts.program.stmts[code].span, INACTIVE)))?;
        }
    }
    let message = "it follows pointers that are stored in its data, which this dialect copies only bit by bit";
    match target.memory == Memory::Stated && follows_pointers
        || !context.capabilities.follows_addresses && !needs.indirection.links.is_empty()
    {
        true => Err(Reason::new(Code::Dialect, facts.program.stmts[stmt].span, message)),
        false => Ok(needs),
    }
}

/// The model takes timer and debug code not to run, so it cannot tell what launches inside its loops would cost.
fn check_use(context: Context, stmt: StmtId) -> Result<(), Reason> {
    let (facts, message) = (context.facts, "it is inside a loop that only runs while timer or debug calls are on");
    let is_rare = facts.program.enclosing_loop(stmt).is_some_and(|around| facts.is_for_diagnostics(around));
    let reason = || Reason::new(Code::TooSmall, facts.program.stmts[stmt].span, message);
    (!is_rare || context.options.all_safe).then_some(()).ok_or_else(reason)
}

/// Whether the device has room for each of its threads to have a loop's scratch arrays.
pub fn has_private_room(context: Context, proof: &Proof) -> bool {
    let bytes = proof.scratch.iter().filter_map(|&(var, _)| context.facts.private_bytes(var)).sum::<i64>() as f64;
    let (device, scratchpad) = (&context.machine.device, &context.machine.scratchpad);
    let in_memory = PRIVATE_SHARE * device.memory_bytes / device.resident_threads;
    let room = match (context.options.target.spreading, scratchpad) {
        (Spreading::Tiles, Some(scratchpad)) => PRIVATE_SHARE * scratchpad.bytes,
        (Spreading::Threads, _) => THREAD_STACK_BYTES,
        (Spreading::Teams, _) => (context.capabilities.team_stack_bytes as f64).min(in_memory),
        _ => in_memory,
    };
    bytes <= room
}

impl Candidate {
    pub fn new(context: Context, stmt: StmtId, proof: &Proof, needs: Needs) -> Result<Self, Reason> {
        let (facts, program) = (context.facts, context.facts.program);
        if !has_private_room(context, proof) {
            let names: Vec<String> = proof.scratch.iter().map(|&(var, _)| facts.quoted(Some(var))).collect();
            let message =
                format!("a copy of {} for each thread would not fit in the device's memory", names.join(", "));
            let help = "make them smaller, with room only for what one iteration of an inner loop needs";
            return Err(Reason::new(Code::DeviceMemory, program.stmts[stmt].span, message).with_help(help));
        }
        let clauses = Clauses::new(facts, stmt, &needs.data);
        let premises = match context.options.target.memory {
            Memory::Shared if !proof.tests.is_empty() => Clauses::new(facts, stmt, &facts.outside_names(stmt, proof))
                .overlap_tests(proof, Point::Before(stmt))?,
            _ => clauses.overlap_tests(proof, Point::Before(stmt))?,
        };
        let mut tests = premises.clone();
        tests.retain(|test| !enclosing::has_passed(facts, stmt, test));
        let builds: BTreeSet<_> = needs.other_builds.iter().map(|entry| entry.0).collect();
        tests.extend((!builds.is_empty()).then(|| Test::NoneOfBuilds(builds.into_iter().collect())));
        let chosen = clauses.choose(Point::Before(stmt));
        let unconditional = |clause: &Option<Clause>| clause.clone().filter(|(_, tests)| tests.is_empty());
        let sections: Vec<Option<Section>> = chosen.iter().map(|clause| Some(unconditional(clause)?.0)).collect();
        let resident_sections = sections.iter().enumerate().map(|(at, own)| clauses.resident(at, own)).collect();
        // No update could bring back all the rows if a test sent the loop to the host.
        let has_rows = !needs.indirection.rows.is_empty();
        if let Some(overlap) = proof.tests.first().filter(|_| has_rows) {
            return Err(overlap.reason.clone());
        }
        let has_ends = || program.stmts[stmt].site.after.is_some() && program.stmts[stmt].site.slot == Slot::Listed;
        let has_components = needs.indirection.paths.iter().any(|&path| program.is_component(path));
        let has_no_room = || room_at(context, stmt).points().contains(&None);
        if has_components && !has_ends() || !needs.indirection.links.is_empty() && has_no_room() {
            return Err(Reason::new(
                Code::NoRoom,
                program.stmts[stmt].span,
                "no directive can go on the line below it",
            ));
        }
        let fallback =
            joined(chosen).filter(|(_, tests)| !tests.is_empty() && !has_rows && needs.other_builds.is_empty());
        let implied = context.implied_blocks(stmt, proof);
        let is_forced = program.find_assertion(|claim| *claim == Claim::Force(stmt)).is_some();
        let brackets =
            brackets::find(context, &clauses, proof, [&tests, fallback.as_ref().map_or(&[], |(_, tests)| tests)]);
        Ok(Self {
            stmt,
            sections,
            resident_sections,
            fallback,
            premises,
            tests,
            brackets,
            is_forced,
            needs,
            implied,
            pipeline: None,
        })
    }

    /// The same nest on the FPGA. None of its data may be on the GPU meanwhile, so one runtime can serve both.
    pub fn into_pipeline(self, results: Vec<VarId>) -> Self {
        let brackets = [(); 2].map(|()| vec![None; self.sections.len()]);
        Self { pipeline: Some(results), fallback: None, brackets, ..self }
    }

    /// What it takes to copy one of its names in and out around a launch.
    pub fn mapping_seconds(&self, context: Context, position: usize, bytes: f64) -> f64 {
        let is_written = self.needs.data[position].is_written;
        match context.machine.fpga.as_ref().filter(|_| self.pipeline.is_some()) {
            Some(fpga) => fpga.mapping_seconds(bytes, is_written),
            None => context.machine.mapping_seconds(bytes, true, is_written),
        }
    }

    /// Its names' roots, then those of the rows that it reaches, and whether it writes each.
    pub fn roots(&self) -> impl Iterator<Item = (Sym, bool)> + Clone {
        self.needs
            .data
            .iter()
            .map(|name| (name.root, name.is_written))
            .chain(self.needs.indirection.rows.iter().copied())
    }

    /// `None` if the name may not be resident while the kernel runs.
    pub fn brackets(&self, name: usize, uses_fallback: bool) -> Option<&[Move]> {
        self.brackets[usize::from(uses_fallback)][name].as_deref()
    }
}
