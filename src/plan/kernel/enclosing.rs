//! Overlap tests that an `if` around a kernel has already made.
//!
//! Such a test has the form `end(a) <= start(b) || end(b) <= start(a)`. It matches if the four addresses have the same values.

use crate::algebra::Poly;
use crate::analysis::Facts;
use crate::analysis::sections::{Atom, Formula, NamesInScope, Part, Section};
use crate::ir::{BinaryOp, Expr, ExprKind, Point, StmtId, StmtKind};
use crate::plan::model::Test;

/// Whether a statement only runs where a test has held.
pub fn has_passed(facts: &Facts, stmt: StmtId, test: &Test) -> bool {
    let (Test::Apart(sections), at) = (test, facts.names_at(Point::Before(stmt))) else { return false };
    let (Some([a, a_end]), Some([b, b_end])) = (ends(&sections[0], &at), ends(&sections[1], &at)) else { return false };
    let wanted = [a_end - &b, b_end - &a];
    for around in facts.program.ancestors(stmt) {
        let StmtKind::If(condition) = &facts.program.stmts[around].kind else { continue };
        if !facts.program.contains(facts.program.branches(around)[0], stmt) {
            continue;
        }
        let (there, mut pending) = (facts.names_at(Point::Before(around)), vec![condition]);
        while let Some(part) = pending.pop() {
            match &part.unconverted().kind {
                ExprKind::Binary(BinaryOp::And, sides) => pending.extend(sides.iter()),
                ExprKind::Binary(BinaryOp::Or, sides) => {
                    let made = sides.each_ref().map(|side| excess(side, &there));
                    let is_made =
                        |gap: &Poly| made.iter().flatten().any(|own| facts.values.symbols.are_equal(own, gap));
                    if wanted.iter().all(is_made) {
                        return true;
                    }
                }
                _ => {}
            }
        }
    }
    false
}

/// `x - y`, for `x <= y`.
fn excess(comparison: &Expr, at: &NamesInScope) -> Option<Poly> {
    let ExprKind::Binary(BinaryOp::LessEqual, sides) = &comparison.unconverted().kind else { return None };
    Some(at.facts.value_at(&sides[0], at.state)? - at.facts.value_at(&sides[1], at.state)?)
}

/// The address of a section's first byte, and of the one after its last.
fn ends(section: &Section, at: &NamesInScope) -> Option<[Poly; 2]> {
    let Part::Count(first, count) = &section.part else { return None };
    let unit = at.facts.element_size(section.var, at)?;
    let start = at.facts.pointer_value(section.var, at.state)? + value(first, at)? * unit.clone();
    Some([start.clone(), start + value(count, at)? * unit])
}

fn value(formula: &Formula, at: &NamesInScope) -> Option<Poly> {
    let mut sum = Poly::from(0);
    for (factor, atoms) in &formula.0 {
        let mut product = Poly::from(*factor);
        for atom in atoms {
            product = product
                * match atom {
                    Atom::Var(var) => at.facts.pointer_value(*var, at.state)?,
                    Atom::Constant(constant) => at.facts.values.constants.get(constant)?.clone(),
                    Atom::Bracketed(inner) => value(inner, at)?,
                    Atom::Operation(..) | Atom::Element(..) => return None,
                };
        }
        sum = sum + product;
    }
    Some(sum)
}
