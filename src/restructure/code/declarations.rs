//! Declarations, taken apart.

use std::ops::Range;

use super::token::{Token, closer_of, split};

const SPECIFIERS: &str = "void char short int long float double signed unsigned _Bool _Complex \
    const volatile register auto struct union __typeof__";

/// One name of a declaration.
pub struct Declared {
    pub specifiers: Vec<Token>,
    pub declarator: Vec<Token>,
    /// Where the declarator has the name.
    pub name: usize,
    pub initializer: Option<Vec<Token>>,
}

/// Whether a statement starts as a declaration does. One that starts with `T *` is taken for a product.
pub fn is_declaration(tokens: &[Token]) -> bool {
    let [first, second, ..] = tokens else { return false };
    SPECIFIERS.split(' ').any(|word| first.is(word))
        || first.is_word() && second.is_word() && !first.is_any(&["return", "goto", "else", "do"])
}

/// The parts of a declaration without its `;`. `is_variable` knows the names that it declares.
pub fn declared(tokens: &[Token], is_variable: &dyn Fn(&str) -> bool) -> Option<Vec<Declared>> {
    let skipped =
        tokens.iter().position(|token| token.is("__typeof__")).map_or(Some(0), |at| closer_of(tokens, at + 1))?;
    let first = (skipped.max(1)..tokens.len())
        .find(|&at| tokens[at].is("*") || tokens[at].is("(") || is_variable(&tokens[at].key))?;
    let one = |range: Range<usize>| {
        let sides = split(tokens, range.clone(), "=");
        let declarator = tokens[sides[0].clone()].to_vec();
        Some(Declared {
            specifiers: tokens[..first].to_vec(),
            name: declarator.iter().position(|token| is_variable(&token.key))?,
            declarator,
            initializer: sides.get(1).map(|value| tokens[value.start..range.end].to_vec()),
        })
    };
    split(tokens, first..tokens.len(), ",").into_iter().map(one).collect()
}

/// The words and the list of Fortran's PARAMETER statement, or of a type statement for numbers.
pub fn type_statement(tokens: &[Token]) -> Option<(Range<usize>, Range<usize>)> {
    let keys: Vec<&str> = tokens.iter().map(|token| token.key.as_str()).collect();
    let length = match keys[..] {
        ["parameter", "(", .., ")"] => return Some((0..1, 2..tokens.len() - 1)),
        ["double", "precision" | "complex", ..] => 2,
        ["integer" | "real" | "complex" | "logical", "*", _, ..] => 3,
        ["integer" | "real" | "complex" | "logical" | "doubleprecision", ..] => 1,
        _ => return None,
    };
    Some(match keys.iter().position(|&key| key == "::") {
        Some(colons) => (0..colons, colons + 1..tokens.len()),
        None if keys.get(length) == Some(&"(") => {
            let end = closer_of(tokens, length)? + 1;
            (0..end, end..tokens.len())
        }
        None => (0..length, length..tokens.len()),
    })
}
