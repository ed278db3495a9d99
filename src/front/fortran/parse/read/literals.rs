//! The values of literals.

use bstr::ByteSlice;

use super::Reader;
use crate::front::fortran::parse::normalize::{Kind, Token};
use crate::front::fortran::syntax::Term;

impl Reader<'_> {
    pub(super) fn literal(&self, token: &Token) -> Option<Term> {
        let text = self.text_of(token);
        match token.kind {
            Kind::Number if text.ends_with('\'') => self.boz(token),
            Kind::Number | Kind::Digits => number(text),
            Kind::Logical => Some(Term::Logical(text.starts_with(".true."))),
            Kind::Text => Some(Term::Text),
            _ => None,
        }
    }

    /// What the user wrote between a token's quotes.
    pub(super) fn quoted(&self, token: &Token) -> Option<&str> {
        let start = token.text.start + self.text_of(token).find('\'')? + 1;
        self.card.spelling[start..token.text.end - 1].to_str().ok()
    }

    fn boz(&self, token: &Token) -> Option<Term> {
        let radix = match self.card.text[token.text.start] {
            b'b' => 2,
            b'o' => 8,
            _ => 16,
        };
        Some(Term::Int(u64::from_str_radix(self.quoted(token)?, radix).ok()? as i64, None))
    }
}

fn number(text: &str) -> Option<Term> {
    let (digits, kind) = match text.split_once('_') {
        Some((digits, _)) if digits.contains('q') => return None,
        Some((digits, kind)) if kind.starts_with(char::is_alphabetic) => (digits, Some(Term::named(kind.to_owned()))),
        Some((digits, kind)) => (digits, Some(Term::Int(kind.parse().ok()?, None))),
        None if text.contains('q') => (text, Some(Term::Int(16, None))),
        None => (text, None),
    };
    let kind = kind.map(Box::new);
    if digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return Some(Term::Int(digits.parse().ok()?, kind));
    }
    Some(Term::Real { value: digits.replace(['d', 'q'], "e").parse().ok()?, is_double: digits.contains('d'), kind })
}
