//! tree-sitter's tree of one statement to the syntax tree.
//!
//! The nodes give the structure, and the real tokens under them give the names, the literals and the keywords. Every
//! function here returns `None` for a node or a token that it does not expect, which makes the statement unreadable.

mod actions;
mod declarations;
mod headers;
mod literals;
mod terms;

use std::ops::Range;

use bstr::ByteSlice;
use rustc_hash::FxHashMap;

pub use self::actions::Executable;
use super::grammar;
use super::normalize::{Kind, Normalized, Shape, Token, normalize, operator_name};
use crate::front::fortran::text::{Bytes, Card, Macro};
use crate::front::tree::Node;

/// How a file first spells each name.
pub type Spellings = FxHashMap<String, String>;

/// Reads the outermost node that starts with a statement.
pub type Read<T> = fn(&Reader, Node) -> Option<T>;

pub struct Reader<'a> {
    card: &'a Card,
    tokens: &'a [Token],
    macros: &'a [Macro],
}

/// Normalizes a statement, parses it and reads its tree.
pub fn read<T>(card: &Card, macros: &[Macro], spellings: &mut Spellings, shape: Shape, read: Read<T>) -> Option<T> {
    let Normalized { tokens, own } = normalize(&card.text, shape)?;
    let tree = grammar::parse(&tokens)?;
    let covers_all = |node: &Node| node.start() <= own.start && own.end <= node.end();
    let mut node = tree.root().children().find(covers_all)?;
    while node.start() < own.start {
        node = node.children().find(covers_all)?;
    }
    let reader = Reader { card, tokens: &tokens, macros };
    let result = read(&reader, node)?;
    reader.note_spellings(spellings);
    Some(result)
}

/// The children of a node that must have `N`.
fn children<const N: usize>(node: Node) -> Option<[Node; N]> {
    let mut rest = node.children();
    let mut found = [node; N];
    for child in &mut found {
        *child = rest.next()?;
    }
    if rest.next().is_none() { Some(found) } else { None }
}

fn only_child(node: Node) -> Option<Node> {
    children(node).map(|[child]| child)
}

impl<'a> Reader<'a> {
    fn note_spellings(&self, spellings: &mut Spellings) {
        for token in self.tokens {
            let name = match token.kind {
                Kind::Name => token.text.clone(),
                Kind::Number => match self.card.text[token.text.clone()].find_byte(b'_') {
                    Some(kind) => token.text.start + kind + 1..token.text.end,
                    None => continue,
                },
                _ => continue,
            };
            let lower_case = self.card.text[name.clone()].to_str_lossy();
            if !spellings.contains_key(&*lower_case) {
                spellings.insert(lower_case.into_owned(), self.card.spelling[name].to_str_lossy().into_owned());
            }
        }
    }

    fn token(&self, index: u32) -> &'a Token {
        &self.tokens[(index as usize).min(self.tokens.len() - 1)]
    }

    fn text_of(&self, token: &Token) -> &'a str {
        self.card.text[token.text.clone()].to_str().unwrap_or_default()
    }

    /// The real text of a node's first token.
    fn first_word(&self, node: Node) -> &'a str {
        self.text_of(self.token(node.start()))
    }

    /// A node's part of the statement's text.
    fn range(&self, node: Node) -> Range<usize> {
        self.token(node.start()).text.start..self.token(node.end().saturating_sub(1)).text.end
    }

    fn bytes(&self, node: Node) -> Bytes {
        self.card.map.bytes(self.range(node))
    }

    /// The token that a node is, if it is no more.
    fn leaf(&self, node: Node) -> Option<&'a Token> {
        if node.tokens().len() == 1 { Some(self.token(node.start())) } else { None }
    }

    fn name(&self, node: Node) -> Option<String> {
        let token = self.leaf(node)?;
        if token.kind == Kind::Name { Some(self.text_of(token).to_owned()) } else { None }
    }

    /// A name, or the operator in `operator(...)`, or `=`. `write(formatted)` and its kin give `write()`.
    fn generic_name(&self, node: Node) -> Option<String> {
        if self.leaf(node)?.kind != Kind::Generic {
            return self.name(node);
        }
        match self.first_word(node).strip_suffix(')')?.split_once('(')? {
            ("assignment", "=") => Some("=".into()),
            ("operator", operator) => operator_name(operator).map(str::to_owned),
            (keyword @ ("read" | "write"), "formatted" | "unformatted") => Some(format!("{keyword}()")),
            _ => None,
        }
    }

    fn label(&self, node: Node) -> Option<u32> {
        self.text_of(self.leaf(node)?).parse().ok()
    }

    /// What `read` makes of each of a node's children.
    fn each<T>(&self, node: Node, read: impl Fn(&Self, Node) -> Option<T>) -> Option<Vec<T>> {
        node.children().map(|child| read(self, child)).collect()
    }

    /// What `read` makes of a part that may be left out.
    fn optional<T>(&self, node: Option<Node>, read: impl Fn(&Self, Node) -> Option<T>) -> Option<Option<T>> {
        match node {
            Some(node) => read(self, node).map(Some),
            None => Some(None),
        }
    }
}
