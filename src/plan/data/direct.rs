//! The messages whose buffers a GPU-aware MPI takes straight from the device, under `host_data`.
//!
//! Such a call is to the placement what a kernel is that needs no mapping: it uses the device's copy if there is one, and a
//! receive leaves the host's stale. A call qualifies if:
//!
//! - each buffer lies in the array of one plain name, which no other argument has and which finds its block on the device;
//! - it blocks, or its wait lies in the same window, where no data enters or leaves.

use tracing::trace;

use crate::algebra::Poly;
use crate::analysis::Facts;
use crate::analysis::pointers::Locations;
use crate::analysis::values::Access;
use crate::ir::{ArgumentUse, Coverage, Expr, ExprKind, Point, Routine, StmtId, StmtKind, Type, VarId};
use crate::plan::context::Context;
use crate::plan::kernel::candidates::Candidate;
use crate::plan::rooms::room_at;

#[derive(Clone, Debug)]
pub struct DirectBuffer {
    pub call: StmtId,
    /// The source's statement that makes the call.
    pub written_in: StmtId,
    pub var: VarId,
    pub targets: Locations,
    pub is_received: bool,
}

/// The buffers of one blocking call or of one window. They go straight only together, as updates stand around all of them.
pub struct Exchange {
    buffers: Vec<DirectBuffer>,
    /// What else its statements touch, which no kernel may use.
    others: Locations,
}

/// All that could go straight, in source order.
pub fn find(context: Context) -> Vec<Exchange> {
    let (facts, program) = (context.facts, context.facts.program);
    let calls = program.stmts.ids().filter(|&id| context.options.gpu_aware_mpi && program.is_message(id));
    let buffers: Vec<DirectBuffer> = calls.filter_map(|id| buffers_of(context, id)).flatten().collect();
    let extent = |buffer: &DirectBuffer| match facts.messages.window_at(program, buffer.call) {
        Some(window) => window.first.0..program.stmts[window.last].end.0,
        None => buffer.written_in.0..program.stmts[buffer.written_in].end.0,
    };
    let exchange = |own: &[DirectBuffer]| {
        let rest = extent(&own[0]).map(StmtId).filter(|&id| own.iter().all(|buffer| buffer.call != id));
        // A wait writes only what the receives before it do.
        let is_wait = |id: StmtId| program.library_callee(id).is_some_and(Routine::completes);
        let others = facts.effects_of(rest.filter(|&id| !is_wait(id))).touched().collect();
        trace!(?own, ?others, "messages that could go straight");
        Exchange { buffers: own.into(), others }
    };
    buffers.chunk_by(|a, b| extent(a) == extent(b)).map(exchange).collect()
}

/// Those that some kernels use. A variable that a device routine names is kept current from the host alone.
pub fn used_by<'c>(
    facts: &Facts,
    all: &[Exchange],
    kernels: impl Iterator<Item = &'c Candidate> + Clone,
) -> Vec<DirectBuffer> {
    if all.is_empty() {
        return Vec::new();
    }
    let roots = kernels.clone().flat_map(Candidate::roots);
    let used: Locations = roots.flat_map(|(root, _)| facts.values.symbols[root].targets.iter()).collect();
    let globals = kernels.flat_map(|kernel| &kernel.needs.globals);
    let declared: Locations = globals.flat_map(|&(var, _)| facts.points_to.targets_of_var(var)).collect();
    let is_served = |Exchange { buffers, others }: &&Exchange| {
        buffers.iter().any(|buffer| buffer.targets.intersects(&used))
            && buffers.iter().all(|buffer| !buffer.targets.intersects(&declared))
            && !facts.points_to.may_overlap(others, &used)
    };
    all.iter().filter(is_served).flat_map(|exchange| exchange.buffers.clone()).collect()
}

fn buffers_of(context: Context, call: StmtId) -> Option<Vec<DirectBuffer>> {
    let (facts, program) = (context.facts, context.facts.program);
    let (routine, args) = (program.library_callee(call)?, &program.stmts[call].as_call()?.args);
    // An increment among the arguments, or the assignment of the result, is a statement beside the call.
    let is_call_alone = |&around: &StmtId| {
        let is_part = |id: StmtId| match program.stmts[id].kind {
            StmtKind::Declare(var) => program.vars[var].name.is_empty(),
            _ => id == call || program.stmts[id].assigned_scalar().is_some(),
        };
        matches!(program.stmts[around].kind, StmtKind::Block) && program.children(around).all(is_part)
    };
    let has_room = |&id: &StmtId| room_at(context, id).points().iter().all(Option::is_some);
    let written_in = std::iter::once(call).chain(program.stmts[call].parent.filter(is_call_alone)).find(has_room)?;
    let is_bounded = routine.request.is_none() || facts.messages.ends_in_window(facts, call);
    if !is_bounded || program.stmts[written_in].site.group != 0 {
        return None;
    }
    let positions: Vec<usize> = routine.buffers.iter().map(|buffer| buffer[0]).collect();
    let mut buffers = Vec::new();
    for &position in &positions {
        let arg = args.get(position)?;
        routine.message_size(position, args)?;
        buffers.push(DirectBuffer {
            call,
            written_in,
            var: array_of(facts, call, position, arg)?,
            targets: facts.points_to.targets(arg),
            is_received: routine.use_of(position) == ArgumentUse::Write,
        });
    }
    let is_in_buffer =
        |targets: &Locations| buffers.iter().any(|own| facts.points_to.may_overlap(&own.targets, targets));
    let reaches_buffer = |(position, arg): (usize, &Expr)| {
        let reads_one = arg.any(|part| match &part.kind {
            ExprKind::Load(place) => place.as_scalar().is_none() && is_in_buffer(&facts.points_to.locations(place)),
            _ => false,
        });
        reads_one || !positions.contains(&position) && is_in_buffer(&facts.points_to.targets(arg))
    };
    // Under `host_data` the name means the device's copy to the whole statement.
    let is_named_beside = |buffer: &DirectBuffer| {
        let mut beside = program.subtree(written_in).filter(|&(id, _)| id != written_in && id != call);
        beside.any(|(id, _)| facts.is_named_in(buffer.var, &[id]))
    };
    (!args.iter().enumerate().any(reaches_buffer) && !buffers.iter().any(is_named_beside)).then_some(buffers)
}

/// The name through which an argument points into an array.
fn array_of(facts: &Facts, call: StmtId, position: usize, arg: &Expr) -> Option<VarId> {
    let (program, values) = (facts.program, &facts.values);
    let root = values.symbols.root(values.visits[call].args.get(position)?)?;
    let is_plain = |&(var, ref offset): &(VarId, Poly)| {
        let variable = &program.vars[var];
        variable.path.is_none()
            && variable.obstacle.is_none()
            && !variable.may_be_absent
            // gfortran refuses a descriptor and an assumed size in `use_device`.
            && variable.bounds.as_ref().is_none_or(|bounds| {
                bounds.coverage != Coverage::MayHaveGaps && !bounds.has_descriptor && bounds.size.is_some()
            })
            && offset.is_zero()
    };
    let is_its_base = |&(var, _): &(VarId, Poly)| {
        let (mut names_it, mut follows_others) = (false, false);
        arg.walk(&mut |part| {
            let (ExprKind::Load(place) | ExprKind::Address(place)) = &part.kind else { return };
            let is_it = place.base_var() == Some(var) || place.as_scalar() == Some(var);
            names_it |= is_it;
            follows_others |= !is_it && part.ty == Type::Pointer && matches!(part.kind, ExprKind::Load(_));
        });
        names_it && !follows_others
    };
    let names = facts.names_at(Point::Before(call)).names_of(root);
    let (var, _) = names.into_iter().filter(is_plain).find(is_its_base)?;
    (facts.bytes_to_inside(root) == Some(0)).then_some(var)
}

pub fn serves(direct: &[DirectBuffer], facts: &Facts, access: &Access) -> bool {
    let own = &direct[direct.partition_point(|buffer| buffer.call < access.stmt)..];
    let mut own = own.iter().take_while(|buffer| buffer.call == access.stmt);
    own.any(|buffer| buffer.targets.intersects(&facts.values.symbols[access.root].targets))
}
