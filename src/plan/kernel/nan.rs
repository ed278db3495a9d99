//! Keeping a NaN in a minimum or a maximum.
//!
//! A serial `r = MAX(r, x)` takes a NaN, and `if (x > r) r = x` keeps one that `r` starts with. A reduction drops both when it
//! combines the threads' values, so that a field that has blown up would look converged. A NaN is therefore replaced by a
//! huge number that no program computes, which wins the reduction, and is put back after the loop.
//! `fmax` drops a first NaN for any number, so there the stand-in is one that loses.

use crate::analysis::{Code, Proof, Reason, Reduction};
use crate::ir::{Expr, ExprKind, Point, Program, StmtId, StmtKind, VarId};
use crate::plan::context::Context;
use crate::plan::model::{NanStep, NanWatch, Schedule};
use crate::plan::rooms::room_at;

/// Those of a kernel's own reductions, and of the ones that only its inner loops have.
pub fn of_schedule(context: Context, schedule: &Schedule) -> Vec<NanWatch> {
    let (program, mut all) = (context.facts.program, Vec::<(StmtId, NanWatch)>::new());
    for spread in schedule.loops.iter().filter(|spread| !spread.reductions.is_empty()) {
        let own = context.proof(spread.stmt).and_then(|proof| watches(context, spread.stmt, proof).ok());
        for watch in own.into_iter().flatten() {
            if !all.iter().any(|(outer, known)| known.var == watch.var && program.contains(*outer, spread.stmt)) {
                all.push((spread.stmt, watch));
            }
        }
    }
    all.into_iter().map(|(_, watch)| watch).collect()
}

pub fn watches(context: Context, stmt: StmtId, proof: &Proof) -> Result<Vec<NanWatch>, Reason> {
    let (facts, program) = (context.facts, context.facts.program);
    let mut all = Vec::new();
    for &(var, reduction) in &proof.reductions {
        if !matches!(reduction, Reduction::Min | Reduction::Max) || !program.vars[var].ty.is_floating() {
            continue;
        }
        let no_room = |at: StmtId| {
            let name = facts.quoted(Some(var));
            Reason::new(
                Code::NoRoom,
                program.stmts[at].span,
                format!("no line can go here to keep a NaN in {name}, which a reduction would drop"),
            )
        };
        let (room, mut steps, mut wins) = (room_at(context, stmt), Vec::new(), false);
        for (update, _) in program.subtree(stmt).filter(|(_, own)| own.assigned_scalar() == Some(var)) {
            let treatment = treatment(program, update, var);
            wins |= !matches!(treatment, Treatment::Drops);
            let step = match treatment {
                Treatment::Takes => after(context, stmt, update),
                Treatment::MayTake => for_operands(context, stmt, update),
                Treatment::Keeps | Treatment::Drops if !starts_as_number(program, stmt, var) => {
                    room.before.map(|stmt| NanStep::Replace(Point::Before(stmt)))
                }
                Treatment::Keeps | Treatment::Drops => continue,
            };
            let step = step.ok_or_else(|| no_room(update))?;
            if !steps.contains(&step) {
                steps.push(step);
            }
        }
        if !steps.is_empty() {
            steps.push(NanStep::Restore(room.after.ok_or_else(|| no_room(stmt))?));
            all.push(NanWatch { var, is_positive: (reduction == Reduction::Max) == wins, steps });
        }
    }
    Ok(all)
}

/// What an update does with a NaN.
enum Treatment {
    /// The variable gets the other value unless a comparison holds.
    Takes,
    /// Fortran leaves it to the compiler.
    MayTake,
    /// It gets the other value only if a comparison holds.
    Keeps,
    /// As `fmax` does.
    Drops,
}

fn treatment(program: &Program, update: StmtId, var: VarId) -> Treatment {
    let StmtKind::Assign(_, value) = &program.stmts[update].kind else { return Treatment::Takes };
    let mut value = value.unconverted();
    while let ExprKind::Select(parts) = &value.kind {
        let [condition, yes, no] = &**parts;
        let keeps_if_false = no.unconverted().as_scalar() == Some(var);
        if condition.any(|part| part.as_scalar() == Some(var)) {
            return if keeps_if_false { Treatment::Keeps } else { Treatment::Takes };
        }
        value = if keeps_if_false { yes } else { no }.unconverted();
    }
    match value.kind {
        ExprKind::Intrinsic(routine, _)
            if routine.meaning.is_some() && value.any(|part| part.as_scalar() == Some(var)) =>
        {
            if routine.drops_nan {
                Treatment::Drops
            } else {
                Treatment::MayTake
            }
        }
        _ => Treatment::Keeps,
    }
}

/// The statements from an update up to the loop around it.
fn up_to_loop(program: &Program, update: StmtId) -> impl Iterator<Item = StmtId> {
    [update].into_iter().chain(program.ancestors(update)).take_while(|&id| program.stmts[id].as_loop().is_none())
}

fn after(context: Context, kernel: StmtId, update: StmtId) -> Option<NanStep> {
    let program = context.facts.program;
    let has_jumps = |id: StmtId| program.jumps_out(id, program.stmts[id].end).next().is_some();
    let mut around = up_to_loop(program, update).take_while(|&id| !has_jumps(id));
    if let Some(stmt) = around.find_map(|id| room_at(context, id).after) {
        return Some(NanStep::Replace(Point::After(stmt)));
    }
    let mut loops =
        program.ancestors(update).take_while(|&id| id >= kernel).filter(|&id| program.stmts[id].as_loop().is_some());
    let stmt = loops.find(|&id| room_at(context, id).after.is_some() && room_at(context, id).before.is_some())?;
    let is_plain = program.subtree(stmt).all(|(_, own)| {
        !matches!(own.kind, StmtKind::Goto(_)) && own.as_loop().is_none_or(|found| found.irregularity.is_none())
    });
    is_plain.then_some(NanStep::ReplaceInLoop(stmt))
}

fn for_operands(context: Context, kernel: StmtId, update: StmtId) -> Option<NanStep> {
    let (facts, program) = (context.facts, context.facts.program);
    let stmt = up_to_loop(program, update)
        .find(|&id| program.stmts[id].site.operands.is_some() && program.stmts[id].site.before.is_some())?;
    // The operands are evaluated once more.
    let is_repeatable = program.subtree(stmt).all(|(id, own)| {
        let is_temporary = own.assigned_scalar().is_some_and(|var| program.vars[var].is_temporary());
        let sets_nothing = id == update || own.target().is_none() || is_temporary;
        sets_nothing && (own.as_call().is_none() || facts.effects_of([id]).writes.is_empty())
    });
    let is_conditional = program.subtree(stmt).any(|(_, own)| matches!(own.kind, StmtKind::If(_)));
    let needed: &[&str] = if is_conditional { &["isnan", "merge", "real", "kind"] } else { &["isnan"] };
    let at = facts.names_at(Point::Before(kernel));
    let can_say = needed.iter().all(|function| at.can_call(function))
        && (!is_conditional || program.stmts[stmt].site.condition.is_some());
    (is_repeatable && can_say).then_some(NanStep::ReplaceForOperands(stmt))
}

/// Whether the statements just above a loop set a variable to a constant.
fn starts_as_number(program: &Program, stmt: StmtId, var: VarId) -> bool {
    let Some(parent) = program.stmts[stmt].parent else { return false };
    for (id, earlier) in program.subtree(parent).rev().filter(|(id, _)| *id < stmt && *id != parent) {
        if earlier.assigned_scalar() == Some(var) {
            let is_sure = program
                .ancestors(id)
                .take_while(|&around| around != parent)
                .all(|around| matches!(program.stmts[around].kind, StmtKind::Block));
            let is_variable = |part: &Expr| matches!(part.kind, ExprKind::Load(_) | ExprKind::Output(_));
            return is_sure && matches!(&earlier.kind, StmtKind::Assign(_, value) if !value.any(is_variable));
        }
        if matches!(earlier.kind, StmtKind::Label(_)) || !program.is_register(var) && earlier.as_call().is_some() {
            return false;
        }
    }
    let is_nested = matches!(program.stmts[parent].kind, StmtKind::Block | StmtKind::If(_));
    let is_only_setter =
        || program.subtree(parent).all(|(id, own)| own.assigned_scalar() != Some(var) || program.contains(stmt, id));
    (is_nested || program.is_register(var) && is_only_setter()) && starts_as_number(program, parent, var)
}
