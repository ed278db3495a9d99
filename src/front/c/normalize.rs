//! Rewrites items into the part of C that tree-sitter's grammar reads without guessing.
//!
//! The grammar does not know typedefs, so it takes `(i) + (j)` for a cast and `T (*p)[n]` for a
//! call. It therefore gets stand-ins: `int` for any type, `x` for any name, `0` for any number.
//! Lowering reads the real tokens.

use rustc_hash::FxHashSet;

use super::items::Item;
use super::keywords::{Keyword, keyword};
use super::lexer::Lexeme;
use super::tokens::{Tokens, nesting};

pub const TYPE_OF: &[u8] = b"typeof ";

#[derive(Debug, Default)]
pub struct Normalizer {
    pub tokens: Tokens,
    /// For each token, what the grammar sees instead, if anything.
    stand_ins: Vec<Option<&'static [u8]>>,
    typedefs: FxHashSet<Vec<u8>>,
}

impl Normalizer {
    /// Appends an item and returns it in the new numbering.
    pub fn add(&mut self, source: &Tokens, item: &Item) -> Item {
        let start = self.tokens.count();
        let Item { tokens, body, .. } = item.clone();
        let order: Vec<u32> = match (body, item.old_style_parameters) {
            // A system function's body says nothing that the routine table does not.
            (Some(body), _) if item.is_system => (tokens.start..body).collect(),
            // K&R parameter declarations become the first lines of the body.
            (Some(body), Some(first)) => {
                (tokens.start..first).chain([body]).chain(first..body).chain(body + 1..tokens.end).collect()
            }
            _ => tokens.collect(),
        };
        let mut reader = Reader::default();
        let mut new_body = None;
        let mut resume = 0;
        for (position, &at) in order.iter().enumerate() {
            if position < resume {
                continue;
            }
            if let Some((word, length)) = type_of(source, at) {
                self.tokens.push_implicit(&source[at], &word);
                self.stand_ins.push(Some(b"int"));
                reader.advance(&word, true, true);
                resume = position + length;
                continue;
            }
            let next = order.get(position + 1).map_or(&[][..], |&next| source.text(next));
            if Some(at) == body {
                new_body = Some(self.tokens.count());
                reader.in_body = true;
            }
            self.add_token(source, at, next, position == 0, &mut reader);
        }
        if let Some(body) = body.filter(|_| item.is_system) {
            self.tokens.push_implicit(&source[body], b";");
            self.stand_ins.push(None);
        }
        Item { tokens: start..self.tokens.count(), body: new_body, ..item.clone() }
    }

    pub fn spellings(&self, item: &Item) -> Vec<&[u8]> {
        item.tokens.clone().map(|at| self.stand_ins[at as usize].unwrap_or(self.tokens.text(at))).collect()
    }

    fn add_token(&mut self, source: &Tokens, at: u32, next: &[u8], is_first: bool, reader: &mut Reader) {
        let text = source.text(at);
        let previous = if is_first { &b";"[..] } else { self.tokens.previous_text(self.tokens.count()) };
        let kind = keyword(text);
        let is_tag = keyword(previous) == Some(Keyword::Tag);
        let is_name = source.is_word(at) && kind.is_none();
        let can_be_type = !reader.has_type && !is_tag && !matches!(previous, b"." | b"->" | b"goto" | b"*");
        let names_type =
            is_name && self.typedefs.contains(text) && !reader.shadowed.iter().any(|(name, _)| name == text);
        let is_typedef = names_type && can_be_type;
        if names_type
            && (reader.has_type || previous == b"*")
            && reader.typedef.is_none()
            && reader.records.last() != Some(&true)
        {
            reader.shadowed.push((text.to_vec(), reader.records.len()));
        }
        let is_specifier = is_typedef || matches!(kind, Some(Keyword::Type | Keyword::Modifier | Keyword::Tag));
        let is_expression = reader.in_body || reader.brackets > 0 || reader.initialized;
        let stand_in: Option<&'static [u8]> = match source[at].lexeme {
            Lexeme::Number | Lexeme::Character => Some(b"0"),
            Lexeme::Text => Some(b"\"\""),
            _ if is_typedef || kind == Some(Keyword::Type) => Some(if reader.has_type { b"const" } else { b"int" }),
            _ if kind == Some(Keyword::Modifier) => Some(b"const"),
            // A literal cannot start a type name, so `(a[i]) - b` is no cast.
            _ if is_name && is_expression && previous == b"(" && matches!(next, b")" | b"[" | b"(" | b"*") => {
                Some(b"0")
            }
            // That also spares the grammar from trying each statement as a declaration.
            _ if is_name && reader.in_body && matches!(previous, b";" | b"{" | b")") && matches!(next, b"[" | b"(") => {
                Some(b"0")
            }
            _ if is_name => Some(b"x"),
            _ => None,
        };
        let starts_declaration = matches!(previous, b";" | b"{" | b"}" | b"(" | b",");
        let lacks_type = (reader.in_specifiers || is_first) && !reader.has_type && !is_specifier && !is_tag;
        if lacks_type && (is_name || text == b"*") {
            self.tokens.push_implicit(&source[at], b"int");
            self.stand_ins.push(Some(b"int"));
        }
        if is_name
            && !is_typedef
            && !is_tag
            && reader.typedef.is_some_and(|state| state.wants_name && state.braces == reader.records.len())
        {
            self.typedefs.insert(text.to_vec());
            reader.typedef = reader.typedef.map(|state| Typedef { wants_name: false, ..state });
        }
        reader.in_specifiers = is_specifier && (reader.in_specifiers || starts_declaration);
        reader.advance(text, is_typedef || kind == Some(Keyword::Type) || is_tag, is_specifier);
        self.tokens.push_from(source, at);
        self.stand_ins.push(stand_in);
    }
}

/// `__typeof__(a[0].b)` as one word, and its length. The word is `TYPE_OF`, any `+`, the name, and a `[` for each step from there,
/// with the name of any member.
fn type_of(source: &Tokens, at: u32) -> Option<(Vec<u8>, usize)> {
    (source.text(at) == b"__typeof__" && source.text(at + 1) == b"(").then_some(())?;
    let sign: &[u8] = if source.text(at + 2) == b"+" { b"+" } else { b"" };
    let name = Some(at + 2 + sign.len() as u32).filter(|&name| source.is_word(name))?;
    let (mut word, mut next) = ([TYPE_OF, sign, source.text(name)].concat(), name + 1);
    loop {
        let (step, length) = match [0, 1, 2].map(|ahead| source.text(next + ahead)) {
            [b")", ..] => return Some((word, (next + 1 - at) as usize)),
            [b"[", b"0", b"]"] => (b"[".to_vec(), 3),
            [b".", member, _] => ([b"[", member].concat(), 2),
            [b"->", member, _] => ([b"[[", member].concat(), 2),
            _ => return None,
        };
        word.extend(step);
        next += length;
    }
}

/// What the tokens so far say about the next one.
#[derive(Default)]
struct Reader {
    in_body: bool,
    initialized: bool,
    brackets: i32,
    depth: i32,
    /// Inside the specifiers that start a declaration.
    in_specifiers: bool,
    /// The specifiers so far name a type.
    has_type: bool,
    /// For each open brace, whether it holds a record's members or enumerators.
    records: Vec<bool>,
    typedef: Option<Typedef>,
    /// The typedef names that a variable hides, each with the number of braces around it.
    shadowed: Vec<(Vec<u8>, usize)>,
}

#[derive(Clone, Copy)]
struct Typedef {
    depth: i32,
    braces: usize,
    wants_name: bool,
}

impl Reader {
    fn advance(&mut self, text: &[u8], names_type: bool, is_specifier: bool) {
        let had_type = std::mem::replace(&mut self.has_type, names_type);
        self.has_type |= had_type && is_specifier;
        self.depth += nesting(text);
        let at_typedef_level = self.typedef.is_some_and(|state| state.depth == self.depth);
        match text {
            b"{" => {
                self.records.push(names_type || had_type);
                self.has_type = false;
            }
            b"}" => {
                self.has_type = self.records.pop().unwrap_or(false);
                self.shadowed.retain(|(_, braces)| *braces <= self.records.len());
            }
            b"[" | b"]" => self.brackets += nesting(text),
            b"=" => self.initialized = true,
            b"typedef" => {
                self.typedef = Some(Typedef { depth: self.depth, braces: self.records.len(), wants_name: true })
            }
            b"," if at_typedef_level => self.typedef = self.typedef.map(|state| Typedef { wants_name: true, ..state }),
            b";" if at_typedef_level => self.typedef = None,
            _ => {}
        }
    }
}
