//! Keeping empty arrays away from the runtime.
//!
//! libgomp takes any two empty mappings for the same one, and stops. C's empty sections are spared that.

use super::guard::test_for;
use super::{Kernel, Move, Test};
use crate::algebra::{Constraint, Poly};
use crate::analysis::Facts;
use crate::analysis::naming::Vantage;
use crate::analysis::sections::{Part, Section};
use crate::analysis::values::Trust;
use crate::ir::Point;

/// The test that a value is positive, unless it surely is.
fn is_positive(facts: &Facts, value: &Poly, at: &Vantage) -> Option<Test> {
    let margin = value - 1;
    (!facts.values.proves(at.state.scope, Trust::ThisBuild, &margin))
        .then(|| test_for(&Constraint::NonNegative(margin), at))?
}

fn may_be_empty(facts: &Facts, section: &Section, at: &Vantage) -> bool {
    facts.program.vars[section.var].bounds.is_some()
        && (matches!(section.part, Part::Element(_))
            || !facts.values.proves(at.state.scope, Trust::ThisBuild, &(&section.bytes - 1)))
}

/// The test under which a move has anything to move.
pub fn move_test(facts: &Facts, moved: &Move) -> Option<Test> {
    let (at, bytes) = (facts.vantage(moved.point), &moved.section.bytes);
    may_be_empty(facts, &moved.section, &at)
        .then(|| is_positive(facts, &bytes.divide_exactly(&bytes.content().max(1).into())?, &at))?
}

/// The tests under which a kernel's perfect nest runs at all. If one fails, the host runs it and touches nothing.
pub fn kernel_tests(facts: &Facts, kernel: &Kernel) -> Vec<Test> {
    let (program, at) = (facts.program, facts.vantage(Point::Before(kernel.stmt())));
    let only_loop_in = |&outer: &crate::ir::StmtId| {
        Some(outer.next().next())
            .filter(|&inner| inner < program.stmts[outer].end && program.stmts[inner].end == program.stmts[outer].end)
    };
    let nest = std::iter::successors(Some(kernel.stmt()), only_loop_in)
        .map_while(|stmt| facts.values.run_of(stmt)?.index.as_ref());
    let trips = nest
        .map(|index| index.bounds()[1] - index.bounds()[0] + 1)
        .filter(|trips| facts.values.symbols.born(trips) <= at.state.time);
    let is_needed = kernel.data.iter().any(|(_, section)| may_be_empty(facts, section, &at));
    trips.filter(|_| is_needed).filter_map(|trips| is_positive(facts, &trips, &at)).collect()
}
