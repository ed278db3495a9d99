//! Where each rank of an MPI program picks its GPU: at the top of the main program, before anything starts a device.

use crate::ir::StmtId;
use crate::plan::context::Context;
use crate::plan::model::{Kernel, Move};
use crate::plan::rooms::room_at;

/// `None` if the program has no ranks, has directives of its own, or uses the device before any line has room.
pub fn choice_of_device(context: Context, kernels: &[Kernel], moves: &[Move]) -> Option<StmtId> {
    let program = context.facts.program;
    if kernels.is_empty()
        || !program.has_ranks()
        || program.stmts.values().iter().any(|stmt| program.followed_directive(stmt).is_some())
    {
        return None;
    }
    let body = program.procs[context.facts.calls.main?].root()?;
    let has_room = |&id: &StmtId| room_at(context, id).before.is_some() && program.stmts[id].site.group == 0;
    let first = program.children(body).find(has_room)?;
    let is_earlier = |id: StmtId| body <= id && id < first;
    let mut directives = kernels.iter().map(Kernel::stmt).chain(moves.iter().map(|moved| moved.point.stmt()));
    let calls_first = (body.0..first.0).any(|id| program.known_callee(StmtId(id)).is_some());
    (!calls_first && !directives.any(is_earlier)).then_some(first)
}
