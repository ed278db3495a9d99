//! What a small Fortran nest costs in transfers if it stays on the host, while large kernels keep its arrays on the device.
//!
//! An array statement such as `f = 0` takes no time worth a change, but it pulls its array across the link at each step. The
//! arrays of large parallel nests count as resident. So do those that a small nest uses beside them, as it would move too.
//! An array crosses at most once for each launch that uses it, since the updates of a nest that runs more often are hoisted.

use rustc_hash::FxHashMap;

use crate::analysis::pointers::{Location, Locations};
use crate::analysis::values::Access;
use crate::cost::Direction;
use crate::ir::{Arena, StmtId};
use crate::plan::context::Context;
use crate::plan::schedule::timing::Timing;

/// A nest is large if the host needs the time of this many launches for it.
const LARGE: f64 = 4.0;
/// How many small nests may lie between an array and a large one.
const ROUNDS: usize = 3;

/// The seconds of all runs of each outermost small nest.
pub fn transfer_seconds(
    context: Context,
    timing: &Timing,
    is_parallel: &dyn Fn(StmtId) -> bool,
) -> FxHashMap<StmtId, f64> {
    let (facts, program, executions) = (context.facts, context.facts.program, &timing.profile.executions);
    let can_move = |id: StmtId| program.stmts[id].is_implicit_loop() || is_parallel(id);
    let [large, small] = nests(context, timing, &can_move);
    let is_array = |location: &Location| match *location {
        Location::Object(object) => program.objects[object].scalar.is_none(),
        Location::Heap(_) => true,
        Location::Outside | Location::Text => false,
    };
    let arrays = |id: StmtId| -> (StmtId, Locations, Locations) {
        let effects = facts.effects_within(id);
        (id, effects.touched().filter(is_array).collect(), effects.written())
    };
    let small: Vec<_> = small.into_iter().map(arrays).collect();
    let mut launches: FxHashMap<Location, f64> = FxHashMap::default();
    for (id, touched, _) in large.into_iter().filter(|_| !small.is_empty()).map(arrays) {
        touched.iter().for_each(|array| *launches.entry(array).or_default() += executions[id]);
    }
    for (id, touched, _) in small.iter().filter(|nest| can_move(nest.0)).cycle().take(ROUNDS * small.len()) {
        let most = touched.iter().filter_map(|array| launches.get(&array).copied()).fold(0.0, f64::max);
        for array in touched.iter() {
            let count = launches.entry(array).or_default();
            *count = count.max(most.min(executions[*id]));
        }
    }
    let price = |(id, touched, written): (StmtId, Locations, Locations)| {
        let bytes = spanned_bytes(context, timing, id);
        let [fetch, send] = [Direction::ToHost, Direction::ToDevice]
            .map(|direction| context.machine.transfer_seconds(bytes, direction));
        let of_array = |array: Location| {
            let count = launches.get(&array).map_or(0.0, |count| count.min(executions[id]));
            count * (fetch + if written.contains(array) { send } else { 0.0 })
        };
        (id, touched.iter().map(of_array).sum())
    };
    small.into_iter().map(price).collect()
}

/// The outermost large parallel loops, and the outermost Fortran loops that run repeatedly and neither lie in one nor lead to one.
/// A serial loop gives way to the nests in it that could move.
fn nests(context: Context, timing: &Timing, can_move: &dyn Fn(StmtId) -> bool) -> [Vec<StmtId>; 2] {
    let (facts, program, executions) = (context.facts, context.facts.program, &timing.profile.executions);
    let is_large = |id: StmtId| {
        can_move(id) && timing.costs[id].seconds > LARGE * context.machine.compiler.launch_s * executions[id]
    };
    let mut leads_to_large: Arena<StmtId, bool> = program.stmts.table();
    for (id, stmt) in facts.calls.bottom_up().flat_map(|proc| program.statements_of(proc).rev()) {
        let own = stmt.as_loop().is_some() && is_large(id)
            || context.callee_body(id).is_some_and(|body| leads_to_large[body]);
        leads_to_large[id] |= own;
        if let Some(parent) = stmt.parent.filter(|_| leads_to_large[id]) {
            leads_to_large[parent] = true;
        }
    }
    let (mut large, mut small, mut end) = (Vec::new(), Vec::new(), StmtId::default());
    for (id, stmt) in program.loops().map(|(id, _)| (id, &program.stmts[id])) {
        let is_frame =
            || !can_move(id) && program.subtree(id).any(|(inner, own)| own.as_loop().is_some() && can_move(inner));
        if id < end || executions[id] <= 0.0 || if leads_to_large[id] { !is_large(id) } else { is_frame() } {
            continue;
        }
        end = stmt.end;
        if leads_to_large[id] {
            large.push(id);
        } else if executions[id] >= 2.0 && stmt.counter().is_some_and(|counter| counter.test.is_none()) {
            small.push(id);
        }
    }
    [large, small]
}

/// An update moves one run of bytes, and a whole array unless it is sure of a part. So a face costs as much as its grid.
fn spanned_bytes(context: Context, timing: &Timing, id: StmtId) -> f64 {
    let (values, profile) = (&context.facts.values, &timing.profile);
    let Some(nest) = values.run_of(id) else { return 0.0 };
    let span = |access: &Access| {
        let loops = values.scopes.loops(access.scope).map(|run| &values.runs[run]);
        let strides = loops.filter(|run| run.start >= nest.start).filter_map(|run| {
            let stride = access.offset.coefficient_of(run.index.as_ref()?.sym)?;
            Some(profile.estimate(&stride).abs() * profile.trips[run.stmt])
        });
        let whole = context.facts.extent(access.root).map(|bytes| profile.estimate(&bytes));
        whole.unwrap_or_else(|| strides.fold(0.0, f64::max))
    };
    values.accesses_in(nest).iter().map(span).fold(0.0, f64::max)
}
