//! The builds in which a plan would be wrong, by the conditions with which the preprocessor can stop them.
//!
//! Most are known once the source is read. A macro or a call that means something else in another build gets updates there,
//! unless the plan has put it into a kernel, beside one, or among blocks that no update can name. An arithmetic type or a
//! record may change freely, unless a section counts its bytes or its size serves as a number.

use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::sections::{Atom, Extent, Formula, Part, Section};
use crate::analysis::values::Operation;
use crate::analysis::{Facts, type_sizes};
use crate::ir::{BinaryOp, ProcId, Program, StmtId, StmtKind, Type, UnitId};
use crate::plan::model::{Kernel, Move};

#[derive(Clone, Debug, Default)]
pub struct Stops {
    pub conditions: BTreeSet<String>,
    /// Whether the unit's arithmetic types must keep their sizes.
    pub counts_bytes: bool,
}

pub struct Planned<'a> {
    pub kernels: &'a [Kernel],
    pub moves: &'a [Move],
    pub routines: &'a BTreeSet<(ProcId, ProcId)>,
    pub has_lifelong_blocks: bool,
    pub unseen_uses: &'a [StmtId],
}

pub fn find(facts: &Facts, plan: &Planned) -> BTreeMap<UnitId, Stops> {
    let (program, mut stops) = (facts.program, BTreeMap::<UnitId, Stops>::new());
    if plan.kernels.is_empty() {
        return stops;
    }
    for (id, unit) in
        program.units.iter().filter(|(_, unit)| !unit.unread_builds.is_empty() || !unit.early_stops.is_empty())
    {
        stops.entry(id).or_default().conditions.extend(unit.unread_builds.iter().cloned());
    }
    if program.units.values().iter().any(|unit| !unit.type_sizes.is_empty()) {
        let numbers = type_sizes::used_as_numbers(program);
        for (id, _) in
            program.units.iter().filter(|(_, unit)| unit.type_sizes.iter().any(|size| numbers.contains(size)))
        {
            stops.entry(id).or_default().counts_bytes = true;
        }
    }
    let unit_of = |stmt: StmtId| program.procs[program.stmts[stmt].proc].unit;
    for (&id, condition) in plan.unseen_uses.iter().filter_map(|id| Some((id, program.stmts[*id].site.branch?))) {
        stops.entry(unit_of(id)).or_default().conditions.insert(program.conditions[condition].clone());
    }
    let launches = facts.calls.callers_of(plan.kernels.iter().map(|kernel| program.stmts[kernel.stmt()].proc));
    for (id, stmt) in program.stmts.iter() {
        let (Some(condition), StmtKind::Inactive { vars, procs, .. }) = (stmt.site.other_build, &stmt.kind) else {
            continue;
        };
        let is_on_device = plan.kernels.iter().any(|kernel| program.contains(kernel.stmt(), id))
            || plan.routines.iter().any(|routine| routine.0 == stmt.proc);
        let follows_pointers = !procs.is_empty() || vars.iter().any(|&var| program.vars[var].ty.may_hold_pointers());
        let is_unheeded =
            is_on_device || procs.iter().any(|&proc| launches[proc]) || plan.has_lifelong_blocks && follows_pointers;
        if is_unheeded {
            stops.entry(unit_of(id)).or_default().conditions.insert(program.conditions[condition].clone());
        }
    }
    let own = plan.kernels.iter().flat_map(|kernel| kernel.data.iter().map(|(_, section)| (kernel.stmt(), section)));
    for (stmt, section) in own.chain(plan.moves.iter().map(|moved| (moved.point.stmt(), &moved.section))) {
        let unit = &program.units[unit_of(stmt)];
        if !(unit.number_types.is_empty() && unit.other_layouts.is_empty()) && counts_bytes(program, section) {
            stops.entry(unit_of(stmt)).or_default().counts_bytes = true;
        }
    }
    for stmt in program.stmts.values().iter().filter(|stmt| type_sizes::has_fixed_byte_count(program, stmt)) {
        stops.entry(program.procs[stmt.proc].unit).or_default().counts_bytes = true;
    }
    for (&unit, own) in stops.iter_mut().filter(|(_, own)| own.counts_bytes) {
        own.conditions
            .extend(program.units[unit].other_layouts.iter().map(|&condition| program.conditions[condition].clone()));
    }
    stops
}

/// Whether a section's formulas may have come from the size of another type than its elements'.
fn counts_bytes(program: &Program, section: &Section) -> bool {
    let var = &program.vars[section.var];
    let unit = var.element_size.as_ref().and_then(|size| program.constant_value(size));
    let ratio = if unit == Some(4) { 2 } else { 4 };
    let is_division =
        |atom: &Atom| matches!(atom, Atom::Operation(Operation::Binary(BinaryOp::Divide), _, by) if is_size(by));
    let is_scaled = |formula: &Formula| {
        formula
            .0
            .iter()
            .any(|(factor, atoms)| !atoms.is_empty() && factor % ratio == 0 || atoms.iter().any(is_division))
    };
    match &section.part {
        Part::Count(first, count) => {
            unit == Some(1)
                && !matches!(var.numbers, Some((Type::Bool, _)))
                && count.0.iter().any(|term| term.0 % 4 == 0)
                || is_scaled(first)
                || is_scaled(count)
        }
        Part::Behind(_, Extent::Bytes(bytes)) => var.row_element_size.and_then(|unit| bytes.divided(unit)).is_none(),
        Part::Behind(_, Extent::Block(bytes)) => *bytes != 0,
        _ => false,
    }
}

fn is_size(divisor: &Formula) -> bool {
    matches!(&divisor.0[..], [(4 | 8 | 16, atoms)] if atoms.is_empty())
}
