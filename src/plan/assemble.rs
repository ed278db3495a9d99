//! Runs the planner's stages, and puts their results together as a [`Plan`].

use std::collections::BTreeSet;

use crate::analysis::device::UserClaims;
use crate::analysis::pointers::Location;
use crate::cost::Spending;
use crate::ir::{Claim, Expr, Type};
use crate::plan::context::Context;
use crate::plan::data::index::DataIndex;
use crate::plan::data::{direct, ranks, start_up};
use crate::plan::guard::other_builds;
use crate::plan::guard::other_builds::Planned;
use crate::plan::kernel::requirements;
use crate::plan::kernel::statements;
use crate::plan::model::Kernel;
use crate::plan::result::Plan;
use crate::plan::schedule::scheduler::Scheduler;
use crate::plan::schedule::timing::Timing;
use crate::plan::select::search::Search;
use crate::profile::{Assumptions, Profile};
use crate::source::{Error, Result};

/// An unknown size is assumed to be the largest that keeps a serial run within these.
const LONG_RUN_S: f64 = 100.0;
const LARGE_RUN_BYTES: f64 = 2e9;
/// However many steps it is guessed to make, one run of its hottest nest may take this long.
const LONG_NEST_S: f64 = 0.01;

pub fn plan(context: Context) -> Result<Plan> {
    check_declared_routines(context)?;
    context.check_selectors()?;
    let unknown_params = check_params(context)?;
    let ((candidates, refused), data_index) =
        rayon::join(|| statements::candidates(context), || DataIndex::new(context));
    let assumptions = assume_sizes(context);
    let timing = Timing::new(context, &assumptions);
    timing.trace(context);
    let candidates = Scheduler { context, timing: &timing }.with_pipelines(candidates);
    let mut search = Search::new(context, &data_index, &candidates, &timing);
    let (outcome, (kernels, moves, needs)) = search.best_guarded(&assumptions);
    let requirements = requirements::find(context, &kernels, &moves, needs);
    let needs = || outcome.selection.chosen.iter().map(|&index| &candidates[index].needs);
    let routines: BTreeSet<_> = needs().flat_map(|needs| needs.routines.iter().copied()).collect();
    let chosen = outcome.selection.chosen.iter().map(|&index| &candidates[index]);
    let direct = direct::used_by(context.facts, &data_index.direct, chosen);
    let has_lifelong_blocks = outcome.data.lifelong.is_some();
    let planned = Planned {
        kernels: &kernels,
        moves: &moves,
        routines: &routines,
        has_lifelong_blocks,
        unseen_uses: &outcome.data.unseen_uses,
    };
    let stops = other_builds::find(context.facts, &planned);
    let globals = needs().flat_map(|needs| &needs.globals);
    let declared = globals.flat_map(|&(var, routine)| {
        let lines = context.facts.declaration_lines(var, routine).unwrap_or_default();
        lines.into_iter().map(move |line| (line, context.facts.program.vars[var].object))
    });
    let (serial, (traffic, crossings)) = (context.serial_cost(timing.total), search.traffic(&outcome, &kernels));
    let spending = Spending { link_bytes: traffic.bytes, ..outcome.spending };
    let break_even = match kernels.is_empty() {
        true => search.size_that_would_pay(&assumptions),
        false => (context.options.explains && outcome.cost.seconds < serial.seconds)
            .then(|| search.size_that_still_pays(&outcome, &assumptions)),
    };
    let array_statements = search.array_statements(&outcome);
    Ok(Plan {
        advice: search.advice(&outcome, &array_statements),
        loops: search.reports(&outcome, &kernels, refused, &assumptions, &array_statements),
        break_even,
        offloaded: if kernels.is_empty() { serial } else { context.cost(&spending) },
        spending: [timing.total.into(), spending],
        parallel_share: search.parallel_share(),
        array_statements,
        start_up: start_up::place(context, &kernels, &moves),
        choice_of_device: ranks::choice_of_device(context, &kernels, &moves),
        direct_messages: direct.iter().map(|buffer| (buffer.written_in, buffer.var)).collect(),
        excludes_openmp: meets_openmp(context, &planned),
        traffic,
        crossings,
        kernels,
        moves,
        requirements,
        stops,
        routines: routines.into_iter().collect(),
        unknown_params,
        long_run: context.inputs.measured.long_run.clone(),
        asserted: context.verdicts.values().flatten().flat_map(|proof| &proof.asserted).copied().collect(),
        declared: declared.collect::<BTreeSet<_>>().into_iter().collect(),
        pool_keepers: outcome.data.pool_keepers.clone(),
        serial,
        assumed: timing.profile.assumed(context.facts, context.inputs),
        guesses: timing
            .profile
            .guesses
            .iter()
            .map(|&(stmt, guess)| (stmt, guess, timing.profile.trips[stmt]))
            .collect(),
    })
}

fn meets_openmp(context: Context, planned: &Planned) -> bool {
    let (facts, program) = (context.facts, context.facts.program);
    if !program.ignores_openmp || program.thread_regions.is_empty() {
        return false;
    }
    let claims = UserClaims::in_any_build(facts);
    let routines = planned.routines.iter().filter_map(|&(callee, _)| program.procs[callee].root());
    let moves = planned.moves.iter().map(|moved| moved.point.stmt());
    let mut places = planned.kernels.iter().map(Kernel::stmt).chain(moves).chain(routines);
    places.any(|id| {
        claims.governing(facts, id).is_some() || program.subtree(id).any(|(_, stmt)| stmt.user_directive.is_some())
    })
}

/// An assertion can only speak of what a routine's arguments point to directly.
fn check_declared_routines(context: Context) -> Result<()> {
    let (program, points_to) = (context.facts.program, &context.facts.points_to);
    for assertion in program.assertions.values() {
        let Claim::Effects(calls) = &assertion.claim else { continue };
        let leads_further = |arg: &Expr| {
            let held = if arg.ty == Type::Pointer {
                points_to.held_in(&points_to.targets(arg), None)
            } else {
                points_to.targets(arg)
            };
            held.iter().any(|location| matches!(location, Location::Object(_) | Location::Heap(_)))
        };
        if let Some(&call) = calls
            .iter()
            .find(|&&call| program.stmts[call].as_call().is_some_and(|call| call.args.iter().any(leads_further)))
        {
            let title = format!(
                "the call on line {} passes storage that holds pointers, which `{}` cannot describe",
                program.stmts[call].span.line, assertion.text
            );
            return Err(Error::new(title, "remove the assertion, or pass the routine's file")
                .at(assertion.file.as_ref(), assertion.line));
        }
    }
    Ok(())
}

/// Returns the names that the program does not have, unless it must.
fn check_params(context: Context) -> Result<Vec<String>> {
    let (facts, inputs) = (context.facts, context.inputs);
    let known = if context.options.params.is_empty() { BTreeSet::new() } else { inputs.names(facts) };
    let unknown: Vec<String> =
        context.options.params.keys().filter(|name| !known.contains(name.as_str())).cloned().collect();
    let Some(name) = unknown.iter().find(|name| context.options.required.contains(name)) else { return Ok(unknown) };
    let assumed = Profile::new(facts, inputs, &Assumptions::default()).assumed(facts, inputs);
    let next_step = match assumed.into_iter().map(|input| input.0).collect::<Vec<_>>().join(", ") {
        _ if facts.program.constants.values().iter().any(|constant| constant.name == *name) => {
            format!("`{name}` is fixed when the program is built; set it with -D")
        }
        names if names.is_empty() => "leave it out: no size in this program is set at run time".into(),
        names => format!("the values that are set at run time are: {names}"),
    };
    Err(Error::new(format!("--param {name}: no loop bound or array size is read into `{name}` at run time"), next_step))
}

/// Plans for a large run, since a guard keeps the small ones on the host.
pub fn assume_sizes(context: Context) -> Assumptions {
    let mut given = context.options.params.clone();
    if !given.is_empty() {
        let known = context.inputs.names(context.facts);
        given.retain(|name, _| known.contains(name.as_str()));
    }
    let with_size =
        |power: u32| Assumptions { given: given.clone(), size: f64::from(power).exp2(), ..Assumptions::default() };
    if let Some(size) = context.inputs.measured.size {
        return Assumptions { size, ..with_size(0) };
    }
    if !context.inputs.has_run_time_sizes() {
        return with_size(0);
    }
    // The sizes that the user left out are like those that were given.
    if !given.is_empty() {
        let profile = Profile::new(context.facts, context.inputs, &with_size(4));
        if let Some(size) = profile.largest_given(context.facts, context.inputs, &given) {
            return Assumptions { size, ..with_size(0) };
        }
    }
    let measure = |power: u32| {
        let timing = Timing::new(context, &with_size(power));
        let bytes: f64 = context.inputs.blocks.iter().map(|(_, size)| timing.profile.estimate(size)).sum();
        let parallel = context.facts.program.loops().map(|(id, _)| id).filter(|&id| context.proof(id).is_some());
        let hottest = parallel.min_by(|&a, &b| timing.costs[b].seconds.total_cmp(&timing.costs[a].seconds));
        let per_run = hottest.map_or(f64::MAX, |id| timing.costs[id].seconds / timing.profile.executions[id].max(1.0));
        (timing.total.seconds, bytes, per_run)
    };
    let (least_seconds, least_bytes, least_per_run) = measure(4);
    let powers: Vec<u32> = (5..=28).collect();
    let fitting = powers.partition_point(|&power| {
        let (seconds, bytes, per_run) = measure(power);
        let is_short = seconds <= LONG_RUN_S + 2.0 * least_seconds || least_per_run < per_run && per_run <= LONG_NEST_S;
        is_short && bytes <= LARGE_RUN_BYTES + least_bytes
    });
    with_size(4 + fitting as u32)
}
