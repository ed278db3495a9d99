//! The few elements that a run of host statements touches, where those are surely inside their block.

use crate::algebra::{Constraint, Poly};
use crate::analysis::Facts;
use crate::analysis::pointers::Locations;
use crate::analysis::sections::{DataName, Fit, Part, Reach, Section};
use crate::analysis::set::Set;
use crate::analysis::values::{Access, AccessId, Origin, Trust};
use crate::ir::{Point, SideEffect, Stmt, StmtId, StmtKind, VarId};
use crate::plan::comparison::test_for;
use crate::plan::data::index::Sides;
use crate::plan::kernel::clauses::Clause;
use crate::plan::rooms::Room;

/// How many separate pieces of one block an update may list.
const MAX_PIECES: usize = 4;

/// The sections to fetch before some accesses through one root, and to send after them, as far as `needs` says.
/// They may name the elements that a `reader` takes its subscripts from, as in `u(:,iy(k))`.
pub fn pieces(
    facts: &Facts,
    accesses: &Set<AccessId>,
    needs: [bool; 2],
    room: Room,
    reader: Option<StmtId>,
) -> Option<Sides> {
    let (values, start) = (&facts.values, facts.names_at(Point::Before(room.before?)).with_elements_of(reader));
    let root = values.accesses[*accesses.as_slice().first()?].root;
    // A name with bounds may not reach the elements that another one touches.
    let is_fit = |var: VarId| {
        facts.program.vars[var].bounds.is_none()
            || accesses.iter().all(|access| values.accesses[access].name == Some(var))
    };
    let (var, offset) = start.names_of(root).into_iter().find(|name| is_fit(name.0))?;
    facts.has_whole_columns(var, root, &offset, &start).then_some(())?;
    let (extent, unit) = (
        facts.extent(root).or_else(|| Some(facts.declared_size(var, &start)? + &offset))?,
        facts.element_size(var, &start)?,
    );
    let mut ranges: [Vec<(Poly, Poly)>; 2] = Default::default();
    // Each access's range, and its offset from the name if it surely touches just one element of a plane.
    let mut elements: Vec<((Poly, Poly), Option<Poly>)> = Vec::new();
    for access in accesses.iter().map(|access| &values.accesses[access]) {
        let [low, high] = facts.reach(access, var, &offset, &start)?;
        // A callee in the statement itself may stop the program first. It cannot be checking an index that the source fixes.
        let is_fixed = || low.element.symbols().all(|sym| values.symbols[sym].known.is_some());
        let is_made = low.element == high.element
            && room.before.is_some_and(|stmt| is_one_statement(facts, stmt, access))
            && (access.is_write && Some(access.stmt) == room.before && access.size.as_ref() == Some(&unit)
                || is_fixed());
        let is_sure_element =
            is_made || low.element == high.element && low.conditions.as_ref().is_some_and(Vec::is_empty);
        let proves = |trust: Trust, margin: &Poly| values.proves(start.state.scope, trust, margin);
        let always_holds = |condition: &Constraint| matches!(condition, Constraint::NonNegative(margin) if proves(Trust::AnyBuild, margin));
        let is_touched =
            |end: &Reach| is_made || end.conditions.as_ref().is_some_and(|all| all.iter().all(always_holds));
        let is_inside = (is_touched(&low) || proves(Trust::AnyBuild, &(&low.element * &unit + &offset)))
            && (is_touched(&high) || proves(Trust::AnyBuild, &(&extent - (&high.element + 1) * &unit - &offset)));
        let is_within_name =
            facts.program.vars[var].bounds.is_none() || is_touched(&low) || proves(Trust::AnyBuild, &low.element);
        (is_inside && is_within_name && proves(Trust::ThisBuild, &(&high.element - &low.element + 1))).then_some(())?;
        let is_overwritten = access.is_write
            && is_sure_element
            && access.size.as_ref() == Some(&unit)
            && Some(access.stmt) == room.before;
        let range = (low.element, high.element);
        let is_single = is_sure_element
            && access.scope == start.state.scope
            && facts.program.vars[var].bounds.as_ref().is_some_and(|bounds| {
                bounds.lower.len() > 2 && access.size.is_some() && access.size == facts.size_value(&bounds.step, &start)
            });
        elements.push((range.clone(), is_single.then(|| &access.offset - &offset)));
        for (side, is_touched) in [!is_overwritten, access.is_write].into_iter().enumerate() {
            if is_touched && needs[side] && !ranges[side].contains(&range) {
                ranges[side].push(range.clone());
            }
        }
        ranges.iter().all(|side| side.len() <= MAX_PIECES).then_some(())?;
    }
    room.on_each_side(needs, |point| {
        let (at, ranges) =
            (facts.names_at(point).with_elements_of(reader), &ranges[usize::from(matches!(point, Point::After(_)))]);
        at.names_of(root).contains(&(var, offset.clone())).then_some(())?;
        let only_element = |range: &(Poly, Poly)| {
            let mut own = elements.iter().filter(|entry| entry.0 == *range).map(|entry| entry.1.as_ref());
            let first = own.next()??;
            own.all(|other| other == Some(first)).then(|| facts.element_at(var, first, &at))?
        };
        ranges.iter().map(|range| only_element(range).or_else(|| facts.section(var, &range.0, &range.1, &at))).collect()
    })
}

/// Whether a statement surely makes some accesses whose subscripts it reads from arrays, none of which kernels write.
pub fn is_probe(facts: &Facts, stmt: StmtId, accesses: &Set<AccessId>, written: &Locations) -> bool {
    let (program, values) = (facts.program, &facts.values);
    let (mut is_gathered, mut is_current) = (false, true);
    let mut pending: Vec<&Poly> = accesses.iter().map(|access| &values.accesses[access].offset).collect();
    while let Some(poly) = pending.pop() {
        values.symbols.for_each_part(poly, &mut |sym| {
            if let Origin::Loaded(address) = &values.symbols[sym].origin {
                let targets = values.symbols.root(address).map(|root| &values.symbols[root].targets);
                is_current &= targets.is_some_and(|targets| !facts.points_to.may_overlap(targets, written));
                is_gathered |= address.as_sym().is_none();
                pending.push(address);
            }
            true
        });
    }
    let is_made =
        |access: &Access| is_one_statement(facts, stmt, access) && access.scope == values.visits[stmt].before.scope;
    let goes_on = |(id, part): (StmtId, &Stmt)| {
        part.as_call().is_none() || program.library_callee(id).is_some_and(|routine| routine.effect != SideEffect::Exit)
    };
    is_gathered
        && is_current
        && accesses.iter().all(|access| is_made(&values.accesses[access]))
        && program.subtree(stmt).all(goes_on)
}

/// Whether a statement makes an access itself, with no branch or loop in it.
fn is_one_statement(facts: &Facts, stmt: StmtId, access: &Access) -> bool {
    let mut parts = facts.program.subtree(stmt).map(|(_, part)| &part.kind);
    facts.program.contains(stmt, access.stmt)
        && parts.all(|kind| {
            matches!(kind, StmtKind::Block | StmtKind::Declare(_) | StmtKind::Assign(..) | StmtKind::Call(_))
        })
}

/// One section around all that some accesses touch, each side with the tests under which they touch anything.
pub fn hull(facts: &Facts, accesses: &[&Access], needs: [bool; 2], room: Room) -> Option<[Option<Clause>; 2]> {
    let (start, root) = (facts.names_at(Point::Before(room.before?)), accesses.first()?.root);
    start.names_of(root).into_iter().find_map(|(var, offset)| {
        // A name with bounds cannot reach below its start.
        let is_above =
            |access: &&Access| access.name == Some(var) || facts.holds_at(access, &(&access.offset - &offset));
        let is_reached = facts.program.vars[var].bounds.is_none() || accesses.iter().all(is_above);
        let name = DataName { var, root, offset, is_written: needs[1], is_changed: needs[1], is_holder: false };
        let side = |side: usize| {
            if !needs[side] {
                return Some(None);
            }
            let naming = facts.names_at(room.points()[side]?);
            naming.names_of(root).contains(&(var, name.offset.clone())).then_some(())?;
            let declared = || Some((facts.declared_grid(&name, accesses, &start)?, Vec::new()));
            let touched = is_reached.then(|| facts.hull(accesses, &name, [&start, &naming], Fit::Exact)).flatten();
            // A sweep over the slowest subscript leaves out little.
            let sweeps = |section: &Section| {
                matches!(section.part, Part::Run(..))
                    && section.bytes.degree()
                        >= facts.declared_size(var, &start).map_or(usize::MAX, |size| size.degree())
            };
            let (section, conditions) =
                touched.clone().filter(|(section, _)| !sweeps(section)).or_else(declared).or(touched)?;
            Some(Some((
                section,
                conditions.iter().map(|condition| test_for(condition, &naming)).collect::<Option<_>>()?,
            )))
        };
        Some([side(0)?, side(1)?])
    })
}
