//! Where a Fortran statement has the label that it refers to.

use super::token::{Token, closer_of};

/// Where a DO statement names its last one.
pub fn do_label(statement: &[Token]) -> Option<usize> {
    let at = if statement.get(1)?.is(":") { 2 } else { 0 };
    (statement.get(at)?.is("do") && statement.get(at + 1)?.text.parse::<u32>().is_ok()).then_some(at + 1)
}

pub fn goto_label(statement: &[Token]) -> Option<usize> {
    let action = if statement.first()?.is("if") { closer_of(statement, 1)? + 1 } else { 0 };
    let keys: Vec<&str> = statement[action..].iter().map(|token| token.key.as_str()).collect();
    matches!(keys[..], ["goto", label] | ["go", "to", label] if label.parse::<u32>().is_ok())
        .then(|| statement.len() - 1)
}
