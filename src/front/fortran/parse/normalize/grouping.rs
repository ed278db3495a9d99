//! Parentheses that make the grammar group operators as Fortran does. It reads each of these without an error:
//!
//! | The user's | The grammar's reading | What it gets instead |
//! |---|---|---|
//! | `a ** b ** c` | `(a ** b) ** c` | `a ** (b ** (c))` |
//! | `a / -b * c`, an extension | `a / (-(b * c))` | `a / (-b) * c` |
//! | `.op. a * b` | `.op. (a * b)` | `(.op. a) * b` |
//! | `a // b // c` | `a // (b // c)` | `a + (b) + (c)` |
//!
//! One pass opens a parenthesis at each such place. It closes at the next binary operator that binds less tightly, or
//! at the next punctuation outside brackets.

use super::{DEFINED, Kind, Token};

/// How tightly a token binds, as far as it matters here.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Precedence {
    Lowest,
    Sum,
    Product,
    Power,
    Primary,
}

enum Open {
    Bracket,
    /// An added parenthesis, around operators that bind at least so tightly.
    Added(Precedence),
}

pub(super) fn group(tokens: Vec<Token>) -> Vec<Token> {
    let (mut grouped, mut open) = (Vec::<Token>::with_capacity(tokens.len()), Vec::new());
    let added = |at: usize, stand_in| Token { kind: Kind::Added, text: at..at, stand_in };
    let (mut follows_operand, mut follows_product) = (false, false);
    for mut token in tokens {
        let precedence = precedence_of(&token, follows_operand);
        while open.pop_if(|last| matches!(last, Open::Added(least) if precedence < *least)).is_some() {
            grouped.push(added(token.text.start, ")"));
        }
        let (mut before, mut after) = (None, None);
        match token.stand_in {
            "(" | "(/" | "[" => open.push(Open::Bracket),
            ")" | "/)" | "]" => drop(open.pop()),
            "+" | "-" if follows_product => before = Some(Precedence::Power),
            DEFINED if !follows_operand => before = Some(Precedence::Primary),
            "**" => after = Some(Precedence::Power),
            "//" if follows_operand => (token.stand_in, after) = ("+", Some(Precedence::Sum)),
            _ => {}
        }
        follows_product = precedence == Precedence::Product;
        follows_operand = is_operand(&token) || matches!(token.stand_in, ")" | "/)" | "]");
        let text = token.text.clone();
        grouped.extend(before.map(|_| added(text.start, "(")));
        grouped.push(token);
        grouped.extend(after.map(|_| added(text.end, "(")));
        open.extend(before.or(after).map(Open::Added));
    }
    grouped
}

fn is_operand(token: &Token) -> bool {
    matches!(token.kind, Kind::Name | Kind::Number | Kind::Logical | Kind::Text)
}

fn precedence_of(token: &Token, follows_operand: bool) -> Precedence {
    match (token.kind, token.stand_in) {
        (Kind::Operator, _) if !follows_operand => Precedence::Primary,
        (Kind::Operator, "**") => Precedence::Power,
        (Kind::Operator, "*" | "/") => Precedence::Product,
        (Kind::Operator, "+" | "-") => Precedence::Sum,
        (Kind::Keyword, "(" | "(/" | "[" | "%") => Precedence::Primary,
        _ if is_operand(token) => Precedence::Primary,
        _ => Precedence::Lowest,
    }
}
