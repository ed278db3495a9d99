//! Statements that hold tokens and other statements.

use super::token::Token;
use crate::ir::StmtId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Simple,
    /// C's label or `case`, without the statement after it.
    Label,
    Loop,
    /// One part for each branch.
    Branch,
    Block,
    /// Any other construct with statements inside.
    Other,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub kind: Kind,
    /// At least one.
    pub parts: Vec<Part>,
    /// The loop that it was lowered to.
    pub stmt: Option<StmtId>,
    /// All that it was lowered to, if that is certain.
    pub lowered: Option<StmtId>,
}

/// C's braces end the head and start the foot. A body without a foot is one statement.
#[derive(Clone, Debug, Default)]
pub struct Part {
    pub head: Vec<Token>,
    pub body: Vec<Node>,
    pub foot: Vec<Token>,
}

impl Node {
    pub fn new(kind: Kind, head: Vec<Token>) -> Self {
        Self::of_parts(kind, vec![Part { head, ..Part::default() }])
    }

    pub fn of_parts(kind: Kind, parts: Vec<Part>) -> Self {
        Self { kind, parts, stmt: None, lowered: None }
    }

    pub fn head(&self) -> &[Token] {
        &self.parts[0].head
    }

    pub fn head_mut(&mut self) -> &mut Vec<Token> {
        &mut self.parts[0].head
    }

    pub fn body(&self) -> &[Self] {
        &self.parts[0].body
    }

    pub fn body_mut(&mut self) -> &mut Vec<Self> {
        &mut self.parts[0].body
    }

    pub fn starts_with(&self, key: &str) -> bool {
        self.head().first().is_some_and(|first| first.is(key))
    }

    pub fn line(&self) -> u32 {
        self.head().first().map_or(0, |first| first.line)
    }

    pub fn label(&self) -> Option<u32> {
        self.head().first()?.label()
    }

    /// The left side of an assignment.
    pub fn target(&self) -> Option<&[Token]> {
        let (head, mut depth) = (self.head(), 0);
        let is_assignment = |token: &Token| token.key.ends_with('=') && !token.is_any(&["==", "!=", "<=", ">="]);
        let end = head.iter().position(|token| {
            depth += token.nesting();
            depth == 0 && (is_assignment(token) || token.is_any(&["++", "--"]))
        })?;
        // `*p++` steps the pointer.
        let is_step = || head.get(end + 1).is_some_and(|next| next.is(";")) && !head[0].is("*");
        (self.kind == Kind::Simple && end > 0 && (is_assignment(&head[end]) || is_step())).then(|| &head[..end])
    }

    /// The indentation of its line, if it starts one.
    pub fn indent(&self) -> Option<&str> {
        self.head().first().filter(|first| first.start.is_some()).map(|first| first.blanks.as_str())
    }

    /// Visits this node and all inside it, outer ones first.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Self)) {
        visit(self);
        self.parts.iter().flat_map(|part| &part.body).for_each(|inner| inner.walk(visit));
    }

    pub fn walk_mut(&mut self, visit: &mut dyn FnMut(&mut Self)) {
        visit(self);
        self.parts.iter_mut().flat_map(|part| &mut part.body).for_each(|inner| inner.walk_mut(visit));
    }

    /// Visits each head and foot in the order of the text.
    pub fn lists<'a>(&'a self, visit: &mut dyn FnMut(&'a [Token])) {
        for part in &self.parts {
            visit(&part.head);
            part.body.iter().for_each(|inner| inner.lists(visit));
            visit(&part.foot);
        }
    }

    pub fn lists_mut(&mut self, visit: &mut dyn FnMut(&mut Vec<Token>)) {
        for part in &mut self.parts {
            visit(&mut part.head);
            part.body.iter_mut().for_each(|inner| inner.lists_mut(visit));
            visit(&mut part.foot);
        }
    }

    pub fn tokens(&self) -> Vec<&Token> {
        let mut all = Vec::new();
        self.lists(&mut |list| all.extend(list));
        all
    }

    /// Takes the comments and empty lines above it.
    pub fn take_comments(&mut self) -> Vec<String> {
        let start = self.head_mut().first_mut().and_then(|first| first.start.as_mut());
        start.map(|start| std::mem::take(&mut start.above)).unwrap_or_default()
    }

    /// Puts lines above those that it has. It must start a line.
    pub fn add_comments(&mut self, lines: Vec<String>) {
        let start = self.head_mut().first_mut().and_then(|first| first.start.as_mut());
        start.into_iter().for_each(|start| _ = start.above.splice(..0, lines.clone()));
    }

    /// A second copy, which leaves all comments to the first.
    pub fn bare_copy(&self) -> Self {
        let mut copy = self.clone();
        copy.lists_mut(&mut |list| {
            for token in list {
                token.tail.clear();
                token.start.iter_mut().for_each(|start| (start.above, start.sequence) = Default::default());
                // The comment that this line ends has gone.
                token.blanks.retain(|c| c == ' ' || c == '\t');
            }
        });
        copy
    }
}
