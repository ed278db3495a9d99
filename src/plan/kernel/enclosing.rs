//! Overlap tests that an `if` around a kernel has already made.
//!
//! Such a test has the form `end(a) <= start(b) || end(b) <= start(a)`. It matches if the four addresses have the same values.

use crate::algebra::Poly;
use crate::analysis::Facts;
use crate::analysis::sections::{Atom, Formula, NamesInScope, Part, Section};
use crate::ir::{BinaryOp, Expr, ExprKind, Point, StmtId, StmtKind};
use crate::plan::model::Test;

/// What a test is sure to give above a statement, if the branches around it tell.
pub fn outcome(facts: &Facts, stmt: StmtId, test: &Test) -> Option<bool> {
    let Test::Apart(sections) = test else { return None };
    let at = facts.names_at(Point::Before(stmt));
    let ([a, a_end], [b, b_end]) = (ends(&sections[0], &at)?, ends(&sections[1], &at)?);
    let wanted = [a_end - &b, b_end - &a];
    for around in facts.program.ancestors(stmt) {
        let StmtKind::If(condition) = &facts.program.stmts[around].kind else { continue };
        let is_taken = facts.program.children(around).next().is_some_and(|then| facts.program.contains(then, stmt));
        let (there, mut pending) = (facts.names_at(Point::Before(around)), vec![condition]);
        while let Some(part) = pending.pop() {
            match &part.unconverted().kind {
                ExprKind::Binary(BinaryOp::And, sides) if is_taken => pending.extend(sides.iter()),
                ExprKind::Binary(BinaryOp::Or, sides) => {
                    let made = sides.each_ref().map(|side| excess(side, &there));
                    if wanted
                        .iter()
                        .all(|gap| made.iter().flatten().any(|own| facts.values.symbols.are_equal(own, gap)))
                    {
                        return Some(is_taken);
                    }
                }
                _ => {}
            }
        }
    }
    None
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
                    Atom::Operation(..) => return None,
                };
        }
        sum = sum + product;
    }
    Some(sum)
}
