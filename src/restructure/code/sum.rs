//! Integer expressions as sums of their own text, so that new bounds read like the old.

use std::fmt;

use super::macros::Macros;
use super::token::{Token, flat};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sum {
    /// Each is a factor, and text that a product can have as its operand.
    pub terms: Vec<(i64, String)>,
    pub constant: i64,
}

impl Sum {
    pub fn name(name: &str) -> Self {
        Self { terms: vec![(1, name.into())], constant: 0 }
    }

    pub fn of(tokens: &[Token], macros: &Macros) -> Self {
        let (mut depth, mut starts, mut is_sum) = (0, vec![0], true);
        for (at, token) in tokens.iter().enumerate() {
            let follows_operand =
                at > 0 && (tokens[at - 1].nesting() < 0 || tokens[at - 1].text.ends_with(is_name_char));
            match token.key.as_str() {
                _ if depth > 0 || token.nesting() != 0 => {}
                // What follows a cast is no operator, and a name in parentheses looks like one.
                "+" | "-" if may_be_cast(&tokens[..at]) => is_sum = false,
                "+" | "-" if follows_operand => starts.push(at),
                "+" | "-" | "*" | "/" | "%" | "**" | "." | "->" => {}
                word => is_sum &= word.starts_with(is_name_char) && macros.is_closed(&token.text),
            }
            depth += token.nesting();
        }
        if !is_sum {
            return Self::name(&format!("({})", flat(tokens)));
        }
        let ends = starts.iter().skip(1).copied().chain([tokens.len()]);
        let terms = starts.iter().zip(ends).map(|(&start, end)| Self::term(&tokens[start..end]));
        terms.fold(Self::default(), |sum, term| sum.plus(&term, 1))
    }

    fn term(tokens: &[Token]) -> Self {
        let (sign, rest) = match tokens {
            [sign, rest @ ..] if sign.is("-") => (-1, rest),
            [sign, rest @ ..] if sign.is("+") => (1, rest),
            _ => (1, tokens),
        };
        let text = flat(rest);
        match text.parse::<i32>() {
            Ok(value) if value.to_string() == text => Self::from(sign * i64::from(value)),
            _ => Self::default().plus(&Self::name(&text), sign),
        }
    }

    /// This and a multiple of another.
    pub fn plus(&self, other: &Self, factor: i64) -> Self {
        let mut sum = Self { terms: self.terms.clone(), constant: self.constant + factor * other.constant };
        for (count, text) in &other.terms {
            match sum.terms.iter_mut().find(|term| term.1 == *text) {
                Some(term) => term.0 += factor * count,
                None => sum.terms.push((factor * count, text.clone())),
            }
        }
        sum.terms.retain(|term| term.0 != 0);
        sum
    }

    pub fn offset(&self, amount: i64) -> Self {
        self.plus(&amount.into(), 1)
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub fn factor_of(&self, name: &str) -> i64 {
        self.terms.iter().find(|term| term.1 == name).map_or(0, |term| term.0)
    }

    /// Text that any operator takes whole.
    pub fn operand(&self) -> String {
        let text = self.to_string();
        if text.chars().all(is_name_char) { text } else { format!("({text})") }
    }
}

fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Whether some tokens end in words in parentheses that follow no name.
fn may_be_cast(tokens: &[Token]) -> bool {
    let Some((_, inside)) = tokens.split_last().filter(|(last, _)| last.is(")")) else { return false };
    let before = &inside[..inside.len() - inside.iter().rev().take_while(|token| token.is_word()).count()];
    before.split_last().is_some_and(|(open, rest)| open.is("(") && !rest.last().is_some_and(Token::is_word))
}

impl From<i64> for Sum {
    fn from(constant: i64) -> Self {
        Self { terms: Vec::new(), constant }
    }
}

impl fmt::Display for Sum {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let magnitude = |(factor, text): &(i64, String)| match factor.abs() {
            1 => (*factor, text.clone()),
            size => (*factor, format!("{size}*{}", Self::name(text).operand())),
        };
        let mut parts: Vec<(i64, String)> = self.terms.iter().map(magnitude).collect();
        parts
            .extend((self.constant != 0 || parts.is_empty()).then(|| (self.constant, self.constant.abs().to_string())));
        if let Some(first) = parts.iter().position(|part| part.0 > 0) {
            parts[..=first].rotate_right(1);
        }
        parts.iter().enumerate().try_for_each(|(at, (sign, text))| match (at, *sign < 0) {
            (0, is_negative) => write!(f, "{}{text}", if is_negative { "-" } else { "" }),
            (_, is_negative) => write!(f, " {} {text}", if is_negative { '-' } else { '+' }),
        })
    }
}
