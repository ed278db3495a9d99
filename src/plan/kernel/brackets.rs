//! The updates around a kernel whose own guard may send it to the host while its data is on the device.

use crate::analysis::Proof;
use crate::analysis::sections::{Extent, Slots};
use crate::cost::Direction;
use crate::ir::Point;
use crate::plan::context::Context;
use crate::plan::kernel::clauses::{Clause, Clauses, joined};
use crate::plan::model::{Move, MoveKind, Test};
use crate::plan::rooms::room_at;

/// For each name, its updates; `None` if there is no way, so that it may not be resident.
pub type Brackets = Vec<Option<Vec<Move>>>;

/// The brackets under the proof's tests alone, and under the fallback's too.
pub fn find(context: Context, clauses: &Clauses, proof: &Proof, [tests, fallback]: [&[Test]; 2]) -> [Brackets; 2] {
    let after = Point::After(clauses.stmt);
    [false, true].map(|uses_fallback| {
        let guard = [if uses_fallback { fallback } else { &[] }, tests].concat();
        if guard.is_empty() {
            return vec![Some(Vec::new()); clauses.names.len()];
        }
        let later_fallback =
            if uses_fallback { joined(clauses.choose(after)).map(|(_, tests)| tests) } else { Some(Vec::new()) };
        let builds: Vec<Test> = tests.iter().filter(|test| test.builds().is_some()).cloned().collect();
        let later = later_fallback
            .zip(clauses.overlap_tests(proof, after).ok())
            .map(|(own, tests)| [own, tests, builds].concat());
        let chosen = (uses_fallback && tests.is_empty()).then(|| clauses.choose(Point::Before(clauses.stmt)));
        let updates = |name: usize| match &chosen {
            Some(chosen) if clauses.is_untouched_unless_tested(name, chosen) => Some(Vec::new()),
            _ => bracket(context, clauses, name, &guard, later.as_deref()),
        };
        (0..clauses.names.len()).map(updates).collect()
    })
}

/// `later` is the guard as it reads after the loop.
fn bracket(
    context: Context,
    clauses: &Clauses,
    name: usize,
    guard: &[Test],
    later: Option<&[Test]>,
) -> Option<Vec<Move>> {
    let (room, [before, after]) =
        (room_at(context, clauses.stmt), [Point::Before, Point::After].map(|side| side(clauses.stmt)));
    let touched = clauses.exactly_touched(name, before);
    if touched.as_ref().is_some_and(|(_, tests)| guard.iter().all(|test| tests.contains(test))) {
        return Some(Vec::new());
    }
    let update = |point: Point, direction, guard: &[Test]| {
        let (section, tests): Clause = clauses
            .whole_at(name, point)
            .or_else(|| clauses.exactly_touched(name, point))
            .or_else(|| by_address(context, clauses, name, point))?;
        let is_sent = direction == Direction::ToDevice;
        (!is_sent || !context.facts.program.is_component(section.var)).then_some(())?;
        let failed = Test::Not(guard.iter().filter(|test| !tests.contains(test)).cloned().collect());
        Some(Move {
            point,
            kind: MoveKind::Update { direction, if_present: true },
            section,
            guard: [tests, vec![failed]].concat(),
        })
    };
    let mut moves = vec![room.before.and(update(before, Direction::ToHost, guard))?];
    if clauses.names[name].is_changed {
        moves.push(room.after.and(update(after, Direction::ToDevice, later?))?);
    }
    Some(moves)
}

/// The block behind a C pointer to numbers, whose extent the runtime knows.
fn by_address(context: Context, clauses: &Clauses, name: usize, point: Point) -> Option<Clause> {
    let (facts, root) = (context.facts, clauses.names[name].root);
    let has_pointers = !facts.points_to.held_in(&facts.values.symbols[root].targets, None).is_empty();
    if !context.capabilities.follows_addresses || has_pointers || facts.may_be_read_only(root) {
        return None;
    }
    let pointer = facts.designate(root, &facts.names_at(point), Slots::All).filter(|own| own.holders.is_empty())?;
    Some((pointer.section(Extent::Block(facts.inside_of(&pointer, root)?), 1.into()), Vec::new()))
}
