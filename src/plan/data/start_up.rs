//! Starting the device before the program first reads a clock, so that its own timings leave the start-up out.

use crate::ir::StmtId;
use crate::plan::context::Context;
use crate::plan::model::{Kernel, Move};
use crate::plan::rooms::room_at;

/// The statement of the main program above which to start it, unless a directive comes earlier in any case.
pub fn place(context: Context, kernels: &[Kernel], moves: &[Move]) -> Option<StmtId> {
    let (program, calls) = (context.facts.program, &context.facts.calls);
    let main = calls.main?;
    let first_with = |stmts: Vec<StmtId>| {
        let leads_there = calls.callers_of(stmts.iter().map(|&stmt| program.stmts[stmt].proc));
        let is_it =
            |id: StmtId| stmts.contains(&id) || program.known_callee(id).is_some_and(|callee| leads_there[callee]);
        program.children(program.procs[main].root()?).find(|&child| program.subtree(child).any(|(id, _)| is_it(id)))
    };
    let reads_clock = |&id: &StmtId| {
        program
            .library_callee(id)
            .is_some_and(|routine| ["time", "clock", "second"].iter().any(|word| routine.name.contains(word)))
    };
    let clock = first_with(program.stmts.ids().filter(reads_clock).collect())?;
    let directive =
        first_with(kernels.iter().map(Kernel::stmt).chain(moves.iter().map(|moved| moved.point.stmt())).collect())?;
    let has_room = room_at(context, clock).before.is_some() && program.stmts[clock].site.group == 0;
    (clock <= directive
        && has_room
        && program.stmts.values().iter().all(|stmt| program.followed_directive(stmt).is_none()))
    .then_some(clock)
}
