//! The tokens of expressions and lists, where no word is a keyword.

use bstr::ByteSlice;

use super::{Kind, Normalizer, name_length};
use crate::front::MAX_DEPTH;
use crate::front::fortran::text::is_name_byte;

/// Longer ones come first.
const OPERATORS: [&str; 12] = ["**", "//", "==", "/=", "<=", ">=", "*", "/", "+", "-", "<", ">"];
const DOTTED_OPERATORS: [&str; 11] =
    [".and.", ".or.", ".not.", ".eqv.", ".neqv.", ".eq.", ".ne.", ".lt.", ".le.", ".gt.", ".ge."];
/// The stand-in for every operator that a user defines.
pub const DEFINED: &str = ".o.";

impl Normalizer<'_> {
    pub(super) fn name(&mut self) -> Option<()> {
        match name_length(self.rest()) {
            0 => return None,
            length => self.take(length, Kind::Name, "x"),
        }
        Some(())
    }

    /// Takes the digits that are next, if any are. In `real*8 d1` and `do 10 e1 = 1, n` they have no exponent.
    pub(super) fn digits(&mut self) -> bool {
        let length = count_digits(self.rest());
        if length > 0 {
            self.take(length, Kind::Digits, "0");
        }
        length > 0
    }

    /// Takes tokens up to one of `ends` outside brackets, or to the end of the statement.
    pub(super) fn tokens_until(&mut self, ends: &[u8]) -> Option<()> {
        while self.rest().first().is_some_and(|byte| !ends.contains(byte)) {
            self.token_or_brackets()?;
        }
        Some(())
    }

    pub(super) fn remaining_tokens(&mut self) -> Option<()> {
        self.tokens_until(b"")
    }

    /// Takes a list in parentheses, if one is next.
    pub(super) fn optional_list(&mut self) -> Option<()> {
        if self.sees("(") { self.token_or_brackets() } else { Some(()) }
    }

    /// Takes a list in parentheses that may start with `type ::`.
    pub(super) fn typed_list(&mut self) -> Option<()> {
        self.require("(")?;
        self.type_prefix(0)?;
        self.tokens_until(b")")?;
        self.require(")")
    }

    /// Takes one token, or an opening bracket and all up to the one that closes it.
    pub(super) fn token_or_brackets(&mut self) -> Option<()> {
        self.nested_tokens(0)
    }

    /// The same inside `outer` brackets.
    fn nested_tokens(&mut self, outer: usize) -> Option<()> {
        let mut depth = outer;
        loop {
            if self.any_keyword(&["(/", "["]) {
                depth += 1;
                self.type_prefix(depth)?;
            } else if self.keyword("(") {
                depth += 1;
            } else if depth > outer && self.any_keyword(&[")", "/)", "]"]) {
                depth -= 1;
            } else {
                self.token()?;
            }
            if depth == outer {
                return Some(());
            }
            if depth > MAX_DEPTH {
                return None;
            }
        }
    }

    /// Takes a `type ::` at the start of a list, if one is there.
    fn type_prefix(&mut self, depth: usize) -> Option<()> {
        let length = name_length(self.rest());
        if length == 0 || depth > MAX_DEPTH || !after_selector(&self.rest()[length..]).starts_with(b"::") {
            return Some(());
        }
        if !self.is_intrinsic_type_before(b"(*:") {
            // The grammar wants `type(t)` for a derived type here.
            self.take(length, Kind::Name, "integer");
            return self.require("::");
        }
        self.intrinsic_keyword()?;
        if !self.keyword("*") || !self.digits() {
            self.nested_list(depth)?;
        }
        self.require("::")
    }

    fn nested_list(&mut self, depth: usize) -> Option<()> {
        if self.sees("(") { self.nested_tokens(depth) } else { Some(()) }
    }

    fn token(&mut self) -> Option<()> {
        let rest = self.rest();
        match *rest.first()? {
            b'a'..=b'z' => self.word()?,
            b'\'' => self.take(string_length(rest)?, Kind::Text, "''"),
            b'.' if dotted_length(rest) > 0 => self.dotted(),
            b'0'..=b'9' | b'.' => self.take(number_length(rest)?, Kind::Number, "0"),
            b'*' | b'&' if self.is_at_alternate_return() => {
                self.take(1 + count_digits(&rest[1..]), Kind::AlternateReturn, "0")
            }
            _ => match OPERATORS.iter().find(|operator| self.sees(operator)) {
                Some(operator) => self.take(operator.len(), Kind::Operator, operator),
                None if self.any_keyword(&[",", ":", "%", "=>", "="]) => {}
                None => return None,
            },
        }
        Some(())
    }

    /// A name, or what starts like one: `z'ff'`, or a string with its kind, as in `c_char_"text"`.
    fn word(&mut self) -> Option<()> {
        let (word, after) = self.rest().split_at(name_length(self.rest()));
        match (word, after.first()) {
            ([b'b' | b'o' | b'z' | b'x'], Some(b'\'')) => self.take(1 + string_length(after)?, Kind::Number, "0"),
            ([.., b'_'], Some(b'\'')) => self.take(word.len() + string_length(after)?, Kind::Text, "''"),
            _ => self.take(word.len(), Kind::Name, "x"),
        }
        Some(())
    }

    fn dotted(&mut self) {
        let (word, after) = self.rest().split_at(dotted_length(self.rest()));
        match word {
            b".true." | b".false." => self.take(word.len() + kind_length(after), Kind::Logical, ".true."),
            b".xor." => self.take(word.len(), Kind::Operator, ".neqv."),
            _ => {
                let known = DOTTED_OPERATORS.into_iter().find(|known| known.as_bytes() == word);
                self.take(word.len(), Kind::Operator, known.unwrap_or(DEFINED));
            }
        }
    }

    fn is_at_alternate_return(&self) -> bool {
        let label = &self.rest()[1..];
        let length = count_digits(label);
        length > 0
            && matches!(label.get(length), Some(b',' | b')'))
            && matches!(self.text[..self.at].last(), Some(b',' | b'('))
    }
}

/// The length of the token that some text in lower case starts with. `None` for a string that does not end.
pub fn token_length(text: &[u8]) -> Option<usize> {
    Some(match *text.first()? {
        b'a'..=b'z' => name_length(text),
        b'\'' | b'"' => string_length(text)?,
        b'.' if dotted_length(text) > 0 => dotted_length(text),
        b'0'..=b'9' | b'.' => number_length(text).unwrap_or(1),
        _ => ["=>", "::"]
            .iter()
            .chain(&OPERATORS)
            .find(|own| text.starts_with(own.as_bytes()))
            .map_or(1, |own| own.len()),
    })
}

/// The name of the operator that some text is. Two spellings of one have the same.
pub fn operator_name(spelling: &str) -> Option<&str> {
    Some(match spelling {
        ".eq." => "==",
        ".ne." => "/=",
        ".lt." => "<",
        ".le." => "<=",
        ".gt." => ">",
        ".ge." => ">=",
        ".xor." => ".neqv.",
        _ if OPERATORS.contains(&spelling) || dotted_length(spelling.as_bytes()) == spelling.len().max(1) => spelling,
        _ => return None,
    })
}

fn count_digits(text: &[u8]) -> usize {
    text.iter().take_while(|byte| byte.is_ascii_digit()).count()
}

/// The length of a word between dots, with the dots; 0 if there is none.
fn dotted_length(text: &[u8]) -> usize {
    let Some(word) = text.strip_prefix(b".") else { return 0 };
    let letters = word.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
    if letters > 0 && word.get(letters) == Some(&b'.') { letters + 2 } else { 0 }
}

fn string_length(text: &[u8]) -> Option<usize> {
    let (mut length, quote) = (0, *text.first()?);
    // A doubled quote reads as two strings side by side.
    while text.get(length) == Some(&quote) {
        length += text[length + 1..].find_byte(quote)? + 2;
    }
    Some(length)
}

fn number_length(text: &[u8]) -> Option<usize> {
    let mut length = count_digits(text);
    // The dot in `1.eq.n` belongs to the operator.
    if text.get(length) == Some(&b'.') && dotted_length(&text[length..]) == 0 {
        length += 1 + count_digits(&text[length + 1..]);
    }
    if &text[..length] == b"." {
        return None;
    }
    if matches!(text.get(length), Some(b'e' | b'd' | b'q')) {
        let exponent = length + 1 + usize::from(matches!(text.get(length + 1), Some(b'+' | b'-')));
        let digits = count_digits(&text[exponent..]);
        if digits > 0 {
            length = exponent + digits;
        }
    }
    Some(length + kind_length(&text[length..]))
}

/// The length of a literal's `_8` or `_dp`; 0 if it has none.
fn kind_length(text: &[u8]) -> usize {
    if text.starts_with(b"_") { text.iter().take_while(|&&byte| is_name_byte(byte)).count() } else { 0 }
}

/// What follows a type's `*8`, `*(n)` or `(8)`.
fn after_selector(text: &[u8]) -> &[u8] {
    let text = text.strip_prefix(b"*").map_or(text, |length| &length[count_digits(length)..]);
    if !text.starts_with(b"(") {
        return text;
    }
    let mut depth = 0;
    let closes = |&byte: &u8| {
        depth += i32::from(byte == b'(') - i32::from(byte == b')');
        depth == 0
    };
    text.iter().position(closes).map_or(&[], |close| &text[close + 1..])
}
