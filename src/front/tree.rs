//! A compact copy of a tree-sitter tree that counts in tokens, not bytes.

use std::ops::{ControlFlow, Range};

use tree_sitter::{ParseOptions, ParseState, Parser};

use super::MAX_DEPTH;

#[derive(Debug)]
struct Entry {
    kind: &'static str,
    field: Option<&'static str>,
    tokens: Range<u32>,
    /// One past the last entry inside this one.
    end: u32,
}

/// The named nodes in source order.
#[derive(Debug)]
pub struct Tree(Vec<Entry>);

#[derive(Clone, Copy, Debug)]
pub enum Failure {
    /// The token at which the grammar gave up.
    Syntax(u32),
    TooDeep(u32),
}

impl Tree {
    /// Parses `spellings`, one a token, numbering the tokens from `first`.
    pub fn parse(parser: &mut Parser, spellings: &[&[u8]], first: u32) -> Result<Self, Failure> {
        Self::parse_with(parser, spellings, first, None)
    }

    /// The same from token 0, without the recovery that finds an error's place and may take quadratic time.
    pub fn parse_without_recovery(parser: &mut Parser, spellings: &[&[u8]]) -> Option<Self> {
        let mut stop_at_error =
            |state: &ParseState| if state.has_error() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
        let tree =
            Self::parse_with(parser, spellings, 0, Some(ParseOptions::new().progress_callback(&mut stop_at_error)));
        // A parser that was stopped would go on where it was.
        parser.reset();
        tree.ok()
    }

    fn parse_with(
        parser: &mut Parser,
        spellings: &[&[u8]],
        first: u32,
        options: Option<ParseOptions>,
    ) -> Result<Self, Failure> {
        let (mut text, mut starts) = (Vec::new(), Vec::new());
        for spelling in spellings {
            starts.push(text.len());
            text.extend_from_slice(spelling);
            text.push(b' ');
        }
        let token_at = |byte: usize| first + starts.partition_point(|&start| start < byte) as u32;
        let last = first + spellings.len().saturating_sub(1) as u32;
        let mut rest = |byte: usize, _| text.get(byte..).unwrap_or_default();
        let parsed = parser.parse_with_options(&mut rest, None, options).ok_or(Failure::Syntax(first))?;
        let (mut cursor, mut entries, mut open) = (parsed.walk(), Vec::new(), Vec::new());
        loop {
            let node = cursor.node();
            if node.is_error() || node.is_missing() {
                return Err(Failure::Syntax(token_at(node.start_byte()).min(last)));
            }
            open.push(node.is_named().then_some(entries.len()));
            if node.is_named() {
                let tokens = token_at(node.start_byte())..token_at(node.end_byte());
                entries.push(Entry { kind: node.kind(), field: cursor.field_name(), tokens, end: 0 });
            }
            if open.len() > MAX_DEPTH {
                return Err(Failure::TooDeep(token_at(node.start_byte()).min(last)));
            }
            if cursor.goto_first_child() {
                continue;
            }
            loop {
                if let Some(Some(finished)) = open.pop() {
                    entries[finished].end = entries.len() as u32;
                }
                if cursor.goto_next_sibling() {
                    break;
                }
                if !cursor.goto_parent() {
                    return if parsed.root_node().has_error() {
                        Err(Failure::Syntax(first))
                    } else {
                        Ok(Self(entries))
                    };
                }
            }
        }
    }

    pub fn root(&self) -> Node<'_> {
        Node { tree: self, index: 0 }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Node<'a> {
    tree: &'a Tree,
    index: u32,
}

impl<'a> Node<'a> {
    fn entry(self) -> &'a Entry {
        &self.tree.0[self.index as usize]
    }

    pub fn kind(self) -> &'static str {
        self.entry().kind
    }

    pub fn field_name(self) -> Option<&'static str> {
        self.entry().field
    }

    pub fn tokens(self) -> Range<u32> {
        self.entry().tokens.clone()
    }

    pub fn start(self) -> u32 {
        self.entry().tokens.start
    }

    pub fn end(self) -> u32 {
        self.entry().tokens.end
    }

    pub fn children(self) -> impl Iterator<Item = Node<'a>> {
        let inside = move |index: u32| (index < self.entry().end).then_some(Node { tree: self.tree, index });
        std::iter::successors(inside(self.index + 1), move |child| inside(child.entry().end))
    }

    pub fn fields(self, name: &'static str) -> impl Iterator<Item = Node<'a>> {
        self.children().filter(move |child| child.field_name() == Some(name))
    }

    pub fn field(self, name: &'static str) -> Option<Node<'a>> {
        self.fields(name).next()
    }
}
