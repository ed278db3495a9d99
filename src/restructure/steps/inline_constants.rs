//! Copies a Fortran callee's own PARAMETERs to where it is inlined.

use std::ops::Range;

use crate::ir::{Proc, StmtId};
use crate::restructure::code::{Token, closer_of, split};
use crate::restructure::scene::Scene;

/// A scalar PARAMETER as its procedure declares it.
pub struct Constant {
    pub ty: Vec<Token>,
    pub name: String,
    pub value: Vec<Token>,
}

/// The constant of some name that is declared above `start`, if a type statement there gives its type.
pub fn constant(scene: &Scene, callee: &Proc, start: StmtId, key: &str) -> Option<Constant> {
    let (file, lines) = (callee.span.file, callee.span.line..scene.program.stmts[start].site.before?);
    let text = bstr::join("\n", lines.clone().map(|line| scene.reading.sources[file].line(line)));
    let (mut ty, mut found) = (None, None);
    for tokens in scene.reading.style(file)?.statements(&text, lines.start)? {
        // These have names of their own.
        let is_scope = ["interface", "abstract", "end", "endtype"].contains(&tokens[0].key.as_str());
        (!is_scope && !tokens.iter().any(|token| token.is(";"))).then_some(())?;
        let Some((words, entities)) = parts(&tokens) else { continue };
        let is_it = |entity: &Range<usize>| tokens.get(entity.start).is_some_and(|name| name.is(key));
        let Some(entity) = split(&tokens, entities, ",").into_iter().find(is_it) else { continue };
        let mut attributes = split(&tokens, words, ",").into_iter().map(|range| &tokens[range]);
        let first = attributes.next()?;
        let is_constant =
            tokens[0].is("parameter") || attributes.clone().count() == 1 && attributes.next()?.first()?.is("parameter");
        ty = ty.or((!tokens[0].is("parameter")).then(|| first.to_vec()));
        match &tokens[entity] {
            [_] if attributes.next().is_none() => {}
            [name, equals, value @ ..] if equals.is("=") && is_constant => {
                found = Some((name.text.clone(), value.to_vec()))
            }
            _ => return None,
        }
    }
    found.zip(ty).map(|((name, value), ty)| Constant { ty, name, value })
}

/// The words and the list of a PARAMETER statement, or of a type statement for numbers.
fn parts(tokens: &[Token]) -> Option<(Range<usize>, Range<usize>)> {
    let keys: Vec<&str> = tokens.iter().map(|token| token.key.as_str()).collect();
    let length = match keys[..] {
        ["parameter", "(", .., ")"] => return Some((0..1, 2..tokens.len() - 1)),
        ["double", "precision", ..] => 2,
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
