//! The text of the values that a statement such as `r = max(r, x, y)` compares with its target.

use bstr::ByteSlice;

use crate::front::fortran::text::{Card, Macro};

const FUNCTIONS: [&str; 6] = ["max", "min", "amax1", "amin1", "dmax1", "dmin1"];

/// One to a line, with the names of their macros, and without those that are literals.
pub fn operands(card: &Card, macros: &[Macro]) -> Option<String> {
    let text = &card.text;
    let equals = top_level(text, 0..text.len(), b'=').next()?;
    let target = text[..equals].rsplit(|&byte| byte == b')').next()?;
    let (mut pending, mut found) = (Vec::from_iter(Some(equals + 1..text.len())), Vec::new());
    arguments(text, &pending[0]).filter(|_| !text.contains(&b'\''))?;
    while let Some(operand) = pending.pop() {
        let is_literal = text[operand.clone()].iter().all(|byte| b"0123456789.+-de".contains(byte))
            && text[operand.clone()].first().is_some_and(|first| !first.is_ascii_alphabetic());
        match arguments(text, &operand) {
            Some(inner) => pending.extend(inner.into_iter().rev()),
            None if is_literal || text[operand.clone()] == *target => {}
            None => found.push(spelled(card, macros, operand)),
        }
    }
    (!found.is_empty()).then(|| found.join("\n"))
}

type Range = std::ops::Range<usize>;

/// The places of a byte outside all parentheses.
fn top_level(text: &[u8], within: Range, wanted: u8) -> impl Iterator<Item = usize> {
    let mut depth = 0;
    within.filter(move |&at| {
        depth += i32::from(text[at] == b'(') - i32::from(text[at] == b')');
        depth == 0 && text[at] == wanted
    })
}

/// The arguments, if all of an operand is a call for an extremum.
fn arguments(text: &[u8], operand: &Range) -> Option<Vec<Range>> {
    let open = operand.start + text[operand.clone()].find_byte(b'(')?;
    let close = top_level(text, open..operand.end, b')').next()?;
    if close + 1 != operand.end || !FUNCTIONS.iter().any(|name| text[operand.start..open] == *name.as_bytes()) {
        return None;
    }
    let ends: Vec<usize> = [open].into_iter().chain(top_level(text, open + 1..close, b',')).chain([close]).collect();
    Some(ends.windows(2).map(|pair| pair[0] + 1..pair[1]).collect())
}

fn spelled(card: &Card, macros: &[Macro], operand: Range) -> String {
    let (mut text, mut at) = (Vec::new(), operand.start);
    for (start, own) in card.macros.iter().filter_map(|&(start, number)| Some((start, macros.get(number)?))) {
        if at <= start && start + own.body.len() <= operand.end {
            text.extend([&card.spelling[at..start], own.name.as_bytes()].concat());
            at = start + own.body.len();
        }
    }
    text.extend(&card.spelling[at..operand.end]);
    text.to_str_lossy().into_owned()
}
