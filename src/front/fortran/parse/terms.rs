//! Expressions.

use bstr::ByteSlice;

use super::cursor::Cursor;
use crate::front::MAX_DEPTH;
use crate::front::fortran::syntax::{Argument, Part, Range, Term, TypeSpec};
use crate::front::fortran::text::is_name_byte;

/// Levels of precedence that the code refers to. A user's binary operator has level 1.
const NOT: u8 = 5;
const SUM: u8 = 8;
const POWER: u8 = 10;
const DEFINED_UNARY: u8 = 11;

/// Each operator's spelling, its name and its level. Longer spellings come first.
const OPERATORS: [(&str, &str, u8); 23] = [
    ("**", "**", POWER),
    ("*", "*", 9),
    ("//", "//", 7),
    ("/=", "/=", 6),
    ("/", "/", 9),
    ("+", "+", SUM),
    ("-", "-", SUM),
    ("==", "==", 6),
    ("<=", "<=", 6),
    (">=", ">=", 6),
    ("<", "<", 6),
    (">", ">", 6),
    (".eq.", "==", 6),
    (".ne.", "/=", 6),
    (".le.", "<=", 6),
    (".ge.", ">=", 6),
    (".lt.", "<", 6),
    (".gt.", ">", 6),
    (".and.", ".and.", 4),
    (".or.", ".or.", 3),
    (".eqv.", ".eqv.", 2),
    (".neqv.", ".neqv.", 2),
    (".xor.", ".neqv.", 2),
];

impl Cursor<'_> {
    pub fn term(&mut self) -> Option<Term> {
        self.operation(0)
    }

    /// A word between dots, with the dots.
    fn dotted(&self) -> Option<&str> {
        let letters = self.rest().strip_prefix(b".")?.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
        self.rest().get(..letters + 2).filter(|word| letters > 0 && word.ends_with(b"."))?.to_str().ok()
    }

    /// The binary operator here: its length, its name and its level.
    pub fn operator(&self) -> Option<(usize, String, u8)> {
        let known = OPERATORS.iter().find(|operator| self.sees(operator.0));
        known
            .map(|&(spelling, name, level)| (spelling.len(), name.into(), level))
            .or_else(|| self.dotted().map(|name| (name.len(), name.into(), 1)))
    }

    /// An expression whose operators are all of at least a level.
    fn operation(&mut self, least: u8) -> Option<Term> {
        let outer = self.depth;
        self.depth += 1;
        (self.depth < MAX_DEPTH).then_some(())?;
        let prefix = match self.dotted() {
            Some(".true." | ".false.") => None,
            Some(name) => Some((name.to_owned(), if name == ".not." { NOT } else { DEFINED_UNARY })),
            // gfortran takes `a * -b`, where the sign covers the next factor only.
            None => ["+", "-"]
                .into_iter()
                .find(|sign| self.sees(sign))
                .map(|sign| (sign.into(), least.clamp(SUM + 1, POWER))),
        };
        let mut left = match prefix {
            Some((name, level)) => {
                self.at += name.len();
                Term::Operation(name, vec![self.operation(level)?])
            }
            None => self.primary()?,
        };
        while let Some((length, name, level)) =
            self.operator().filter(|operator| operator.2 >= least && !self.sees("/)"))
        {
            self.at += length;
            self.depth += 1;
            left = Term::Operation(name, vec![left, self.operation(if level == POWER { level } else { level + 1 })?]);
        }
        self.depth = outer;
        Some(left)
    }

    pub fn primary(&mut self) -> Option<Term> {
        let (start, macros) = (self.at, self.macros);
        let term = self.plain_primary()?;
        let is_here = |entry: &&(usize, usize)| {
            entry.0 == start && macros.get(entry.1).is_some_and(|known| known.body == self.card.text[start..self.at])
        };
        Some(match self.card.macros.iter().find(is_here) {
            Some(&(_, number)) => Term::Macro(number, Box::new(term)),
            None => term,
        })
    }

    fn plain_primary(&mut self) -> Option<Term> {
        if let Some(word) = self.eat_any(&[".true.", ".false."]) {
            self.kind_suffix();
            return Some(Term::Logical(word == ".true."));
        }
        match *self.rest().first()? {
            b'0'..=b'9' | b'.' => self.number(),
            b'\'' => {
                self.string()?;
                self.substring_of_literal()
            }
            b'[' => self.constructor("[", "]"),
            b'(' if self.sees("(/") => self.constructor("(/", "/)"),
            b'(' => self.in_parentheses(),
            base @ (b'b' | b'o' | b'z' | b'x') if self.rest().get(1) == Some(&b'\'') => {
                self.at += 1;
                let radix = match base {
                    b'b' => 2,
                    b'o' => 8,
                    _ => 16,
                };
                Some(Term::Int(u64::from_str_radix(self.string()?.to_str().ok()?, radix).ok()? as i64, None))
            }
            _ => {
                let path = self.path()?;
                // `c_char_"text"` is a string with a kind.
                if path[0].name.ends_with('_') && self.string().is_some() {
                    self.substring_of_literal()
                } else {
                    Some(Term::Path(path))
                }
            }
        }
    }

    fn substring_of_literal(&mut self) -> Option<Term> {
        if !self.sees("(") {
            return Some(Term::Text);
        }
        Some(Term::Sized(Box::new(Term::Text), self.arguments()?.into_iter().map(|range| range.value).collect()))
    }

    fn number(&mut self) -> Option<Term> {
        let start = self.at;
        self.digits();
        let has_point = self.dotted().is_none() && self.eat(".");
        self.digits();
        let exponent = self.attempt(|this| {
            let letter = this.eat_any(&["e", "d", "q"])?;
            this.eat_any(&["+", "-"]);
            this.digits().map(|_| letter)
        });
        let text = self.card.text[start..self.at].to_str().ok()?;
        let kind = if exponent == Some("q") { Some(Box::new(Term::Int(16, None))) } else { self.kind_suffix() };
        match has_point || exponent.is_some() {
            true => Some(Term::Real {
                value: text.replace(['d', 'q'], "e").parse().ok()?,
                is_double: exponent == Some("d"),
                kind,
            }),
            false => Some(Term::Int(text.parse().ok()?, kind)),
        }
    }

    fn kind_suffix(&mut self) -> Option<Box<Term>> {
        self.expect("_")?;
        let named = self.name().map(Term::named);
        named.or_else(|| Some(Term::Int(self.digits()?.parse().ok()?, None))).map(Box::new)
    }

    fn constructor(&mut self, opening: &str, closing: &str) -> Option<Term> {
        self.expect(opening)?;
        let lengths = self.type_prefix();
        let items = if self.sees(closing) { Vec::new() } else { self.list(Self::term)? };
        // The items do not show a typed constructor's type, which the empty one in front makes unknown.
        let marker = lengths.map(|lengths| Term::Sized(Box::new(Term::Constructor(Vec::new())), lengths));
        self.expect(closing).map(|()| Term::Constructor(marker.into_iter().chain(items).collect()))
    }

    /// Passes a `type ::` at the start of a list, and gives the expressions in it if it is a string's.
    pub fn type_prefix(&mut self) -> Option<Vec<Term>> {
        let (end, _) = self.outer_bytes(self.at).find(|&(_, byte)| !is_name_byte(byte) && byte != b'*')?;
        if !self.card.text[end..].starts_with(b"::") {
            return None;
        }
        let lengths = match self.attempt(Self::type_spec) {
            Some(TypeSpec::Intrinsic("character", bytes, selector)) => {
                bytes.map(|bytes| *bytes).into_iter().chain(selector.into_iter().map(|each| each.value)).collect()
            }
            _ => Vec::new(),
        };
        self.at = end + 2;
        Some(lengths)
    }

    /// A bracketed expression, a complex literal or an implied DO.
    fn in_parentheses(&mut self) -> Option<Term> {
        self.expect("(")?;
        let mut items = vec![self.term()?];
        while self.eat(",") {
            if let Some(name) = self.name_before("=") {
                let range = self.range(name, ",")?;
                return self.expect(")").map(|()| Term::ImpliedDo(items, Box::new(range)));
            }
            items.push(self.term()?);
        }
        self.expect(")")?;
        match <[Term; 2]>::try_from(items) {
            Ok(parts) => Some(Term::Complex(Box::new(parts))),
            Err(mut items) => items.pop().filter(|_| items.is_empty()).map(|inner| Term::Parentheses(Box::new(inner))),
        }
    }

    /// What follows `name =` in a loop's control.
    pub fn range(&mut self, name: String, separator: &str) -> Option<Range> {
        let first = self.term()?;
        self.expect(separator)?;
        let last = self.term()?;
        Some(Range { name, first, last, step: if self.eat(separator) { Some(self.term()?) } else { None } })
    }

    pub fn path(&mut self) -> Option<Vec<Part>> {
        let mut parts = Vec::new();
        while parts.is_empty() || self.eat("%") {
            let mut part = Part { name: self.name()?, lists: Vec::new() };
            while self.sees("(") && part.lists.len() < 2 {
                part.lists.push(self.arguments()?);
            }
            parts.push(part);
        }
        Some(parts)
    }

    pub fn arguments(&mut self) -> Option<Vec<Argument>> {
        self.parenthesized(Self::argument)
    }

    /// Passes over a list in parentheses, if one follows.
    pub fn skip_arguments(&mut self) {
        if self.sees("(") {
            self.arguments();
        }
    }

    /// An argument, a subscript, a dimension or a specifier.
    pub fn argument(&mut self) -> Option<Argument> {
        let keyword = self.name_before("=");
        let mut parts = [self.bound()?, None, None];
        if !self.sees(":") {
            return Some(Argument { keyword, value: parts[0].take()? });
        }
        for part in &mut parts[1..] {
            *part = if self.eat(":") { self.bound()? } else { None };
        }
        Some(Argument { keyword, value: Term::Triplet(Box::new(parts)) })
    }

    /// One part of a triplet, which may be left out.
    fn bound(&mut self) -> Option<Option<Term>> {
        match self.rest().first()? {
            b':' | b',' | b')' => Some(None),
            b'*' | b'&' => {
                self.at += 1;
                Some(Some(self.label().map_or(Term::Star, Term::Label)))
            }
            _ => self.term().map(Some),
        }
    }
}
