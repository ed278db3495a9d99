//! One statement as the tokens that tree-sitter gets.
//!
//! The scanner's text has no blanks and Fortran reserves no word, so `do10i=1,5` and `do10i=1.5` have different tokens.
//! The normalizer tells a statement's sort by its shape, splits off the keywords that this sort has, and cuts the rest
//! into names, literals and operators. It builds no tree, and leaves it to the grammar whether they make a statement.
//!
//! Each token keeps its place in the text, and has a stand-in that the grammar sees instead. Every name is `x` and
//! every number `0`, so no name is taken for a keyword. Added tokens, which have no text, make the statement a whole
//! program, as `end if` does after `if (x) then`. Other stand-ins are for what the grammar misreads or lacks:
//!
//! | The user's | The grammar sees | Since it |
//! |---|---|---|
//! | `a**b**c`, `a/-b*c`, `.op.a*b`, `a//b` | Added parentheses | Groups them wrongly; see [`grouping`] |
//! | `read(u) (a(i), i=1,n)`, `open(...)` | `print x(x), ...` | May take the control list and the items for one call, and lacks some specifiers |
//! | `forall (i=1:n, m(i))` | `do concurrent` | Takes only a comparison or a logical operator as a mask |
//! | `character c*(n)` | `character x[x]` | Takes only digits and `(*)` as a length there |
//! | `stop (1)` | `return (0)` | Takes it for a call |
//! | `*10` and `*` as arguments | `0` and `x` | Lacks alternate returns |
//! | `common //`, `operator(+)`, `.xor.`, `[t :: ...]` | A name, or a token that it knows | Lacks them in some places |

mod actions;
mod declarations;
mod grouping;
mod headers;
mod lexer;

use std::ops::Range;

pub use self::actions::INPUT_OUTPUT;
pub use self::declarations::TYPES;
pub use self::lexer::{DEFINED, operator_name, token_length};
use crate::front::fortran::text::is_name_byte;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Name,
    /// `operator(+)`, `assignment(=)`, `write(formatted)` and their kin.
    Generic,
    Number,
    /// A label or a length in a place where it cannot be part of a real literal.
    Digits,
    /// `*10` or `&10`.
    AlternateReturn,
    Logical,
    Text,
    Operator,
    /// Also punctuation.
    Keyword,
    /// It has no text.
    Added,
}

#[derive(Clone, Debug)]
pub struct Token {
    pub kind: Kind,
    pub text: Range<usize>,
    pub stand_in: &'static str,
}

pub struct Normalized {
    pub tokens: Vec<Token>,
    /// The statement's own tokens, without those that make it a program.
    pub own: Range<u32>,
}

/// The sorts of statement that the parser may look for.
#[derive(Clone, Copy, Debug)]
pub enum Shape {
    Executable,
    ElseArm,
    WhereArm,
    CaseArm,
    TypeArm,
    Declaration,
    ExternalProcedure,
    Procedure,
    OtherUnit,
    Interface,
    Specifics,
    TypeDefinition,
    Enumerators,
}

/// The tokens of a statement, if it has that shape.
pub fn normalize(text: &[u8], shape: Shape) -> Option<Normalized> {
    let mut normalizer = Normalizer { text, at: 0, tokens: Vec::new() };
    match shape {
        Shape::Executable => normalizer.executable()?,
        Shape::ElseArm => normalizer.else_arm()?,
        Shape::WhereArm => normalizer.where_arm()?,
        Shape::CaseArm => normalizer.case_arm()?,
        Shape::TypeArm => normalizer.type_arm()?,
        Shape::Declaration => normalizer.declaration()?,
        Shape::ExternalProcedure => normalizer.external_procedure()?,
        Shape::Procedure => normalizer.procedure()?,
        Shape::OtherUnit => normalizer.other_unit()?,
        Shape::Interface => normalizer.interface()?,
        Shape::Specifics => normalizer.specifics()?,
        Shape::TypeDefinition => normalizer.type_definition()?,
        Shape::Enumerators => normalizer.enumerators()?,
    }
    if !normalizer.is_done() {
        return None;
    }
    let tokens = grouping::group(normalizer.tokens);
    let is_own = |token: &Token| token.kind != Kind::Added;
    let own = tokens.iter().position(is_own)? as u32..tokens.iter().rposition(is_own)? as u32 + 1;
    Some(Normalized { tokens, own })
}

struct Normalizer<'a> {
    text: &'a [u8],
    at: usize,
    tokens: Vec<Token>,
}

impl<'a> Normalizer<'a> {
    fn rest(&self) -> &'a [u8] {
        &self.text[self.at..]
    }

    fn is_done(&self) -> bool {
        self.at == self.text.len()
    }

    fn sees(&self, text: &str) -> bool {
        self.rest().starts_with(text.as_bytes())
    }

    /// Makes a token of the next `length` bytes.
    fn take(&mut self, length: usize, kind: Kind, stand_in: &'static str) {
        self.tokens.push(Token { kind, text: self.at..self.at + length, stand_in });
        self.at += length;
    }

    fn add(&mut self, stand_in: &'static str) {
        self.take(0, Kind::Added, stand_in);
    }

    /// Passes over text that the grammar must not see.
    fn skip(&mut self, text: &str) {
        if self.sees(text) {
            self.at += text.len();
        }
    }

    /// Takes a keyword if the text goes on with it.
    fn keyword(&mut self, keyword: &'static str) -> bool {
        self.keyword_as(keyword, keyword)
    }

    fn keyword_as(&mut self, keyword: &str, stand_in: &'static str) -> bool {
        let is_there = self.sees(keyword);
        if is_there {
            self.take(keyword.len(), Kind::Keyword, stand_in);
        }
        is_there
    }

    /// Takes a keyword if a `(` follows it.
    fn keyword_with_list(&mut self, keyword: &str, stand_in: &'static str) -> bool {
        self.rest().get(keyword.len()) == Some(&b'(') && self.keyword_as(keyword, stand_in)
    }

    fn any_keyword(&mut self, keywords: &[&'static str]) -> bool {
        keywords.iter().any(|keyword| self.keyword(keyword))
    }

    fn require(&mut self, keyword: &'static str) -> Option<()> {
        if self.keyword(keyword) { Some(()) } else { None }
    }

    /// Splits a statement that stands in a main program, between the lines `before` and `after`.
    fn in_program(
        &mut self,
        before: &'static str,
        after: &'static str,
        split: impl FnOnce(&mut Self) -> Option<()>,
    ) -> Option<()> {
        self.add("program x\n");
        self.add(before);
        split(self)?;
        self.add(after);
        self.add("\nend program\n");
        Some(())
    }
}

/// The length of the name that some text starts with; 0 if there is none.
fn name_length(text: &[u8]) -> usize {
    if !text.first().is_some_and(u8::is_ascii_alphabetic) {
        return 0;
    }
    text.iter().take_while(|&&byte| is_name_byte(byte)).count()
}

/// Whether some text is an assignment: names, `%` and brackets, then `=`, and then no comma outside brackets.
pub fn is_assignment(text: &[u8]) -> bool {
    let (mut depth, mut has_equals, mut follows_bracket) = (0usize, false, false);
    for &byte in text {
        match byte {
            b'(' | b'[' => depth += 1,
            b')' | b']' if depth == 0 => break,
            b')' | b']' => (depth, follows_bracket) = (depth - 1, true),
            _ if depth > 0 => {}
            b',' => return false,
            _ if has_equals => {}
            b'=' => has_equals = true,
            b'%' => follows_bracket = false,
            _ if is_name_byte(byte) && !follows_bracket => {}
            _ => return false,
        }
    }
    has_equals && name_length(text) > 0
}

/// Whether a statement starts with a construct's name.
fn has_construct_name(text: &[u8]) -> bool {
    let after = &text[name_length(text)..];
    after.len() < text.len() && after.starts_with(b":") && !after.starts_with(b"::")
}

/// Whether a statement starts with a keyword, and not with a name that may look like one.
pub fn starts_with_keyword(text: &[u8]) -> bool {
    !is_assignment(text) && !has_construct_name(text)
}
