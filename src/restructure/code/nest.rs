//! Deals the tokens of some statements out to a tree, by the outline that the front end has recorded.
//!
//! A Fortran DO whose last statement is shared, jumped to or does some work is given an END DO.

use std::collections::VecDeque;
use std::iter::Peekable;
use std::slice::Iter;

use super::labels::{do_label, goto_label};
use super::style::Style;
use super::token::Token;
use super::tree::{Kind, Node, Part};
use crate::ir::{Construct, Piece, Role};
use crate::source::SourceFile;

/// The words that another word or a number may follow. Elsewhere a blank or a line break would lie inside a name.
const KEYWORDS: [&str; 20] = [
    "call", "go", "to", "goto", "do", "end", "enddo", "endif", "else", "then", "cycle", "exit", "case", "select",
    "stop", "print", "read", "return", "error", "double",
];

struct Nester<'a> {
    style: &'a Style,
    file: &'a SourceFile,
    tokens: VecDeque<Token>,
    pieces: Peekable<Iter<'a, Piece>>,
    /// The labels that the open DO loops end at, and those of all jumps.
    terminals: Vec<u32>,
    targets: Vec<u32>,
}

impl Style {
    /// `None` unless the tokens are whole statements of one procedure, which an edit can move.
    pub fn nest(&self, file: &SourceFile, outline: &[Piece], tokens: Vec<Token>) -> Option<Vec<Node>> {
        if tokens.iter().any(|token| token.is_any(&["#", "\\", "_Pragma"])) {
            return None;
        }
        let start = tokens.first().map_or(0, |first| first.offset(file));
        let before = outline.iter().rposition(|piece| piece.end.is_some_and(|end| end <= start)).map_or(0, |at| at + 1);
        let is_jump = |pair: &&[Token]| !self.is_c() && pair[0].is_any(&["goto", "to"]);
        let targets = tokens.windows(2).filter(is_jump).filter_map(|pair| pair[1].text.parse().ok()).collect();
        let (tokens, pieces) = (tokens.into(), outline[before..].iter().peekable());
        let mut nester = Nester { style: self, file, tokens, pieces, terminals: Vec::new(), targets };
        let mut nodes = Vec::new();
        // The statements may be the braced body of a construct whose head is not among them.
        if nester.tokens.front().is_some_and(|first| first.is("{")) {
            let end = nester.pieces.next_if(|piece| piece.end == Some(start + 1))?.end;
            let head = nester.take(end)?;
            nodes.push(Node::of_parts(Kind::Block, vec![nester.part(head)?]));
        }
        while !nester.tokens.is_empty() {
            nodes.push(nester.node()?);
        }
        Some(nodes)
    }
}

impl Nester<'_> {
    /// The tokens before an offset. A Fortran semicolon becomes part of the gap before the next statement.
    fn take(&mut self, end: Option<u32>) -> Option<Vec<Token>> {
        let end = end?;
        let count = self.tokens.iter().take_while(|token| token.offset(self.file) < end).count();
        let mut taken: Vec<Token> = self.tokens.drain(..count).collect();
        if self.style.is_c() {
            return Some(taken);
        }
        if taken.first().is_some_and(|first| first.is(";")) {
            let gap = Some(taken.remove(0)).filter(|gap| gap.start.is_none() && !gap.ends_line)?;
            taken.first_mut().filter(|next| !next.is(";"))?.blanks.insert_str(0, &(gap.blanks + ";"));
        }
        has_whole_names(&taken).then_some(taken)
    }

    fn node(&mut self) -> Option<Node> {
        // One macro may stand for several statements.
        while self.pieces.next_if(|piece| **piece == Piece { role: Role::Statement, end: None }).is_some() {
            self.pieces.peek().filter(|next| next.role == Role::Statement)?;
        }
        let piece = self.pieces.next()?;
        let head = self.take(piece.end).filter(|head| !head.is_empty())?;
        let kind = match piece.role {
            Role::Statement => return Some(Node::new(Kind::Simple, head)),
            Role::Label => return Some(Node::new(Kind::Label, head)),
            Role::Opening(Construct::Loop) => Kind::Loop,
            Role::Opening(Construct::Branch) => Kind::Branch,
            Role::Opening(Construct::Block) => Kind::Block,
            Role::Opening(Construct::Other) => Kind::Other,
            Role::Fixture | Role::Else | Role::Closing => return None,
        };
        let terminal = do_label(&head).filter(|_| !self.style.is_c()).and_then(|at| head[at].text.parse().ok());
        let is_glued = kind == Kind::Loop
            && !self.style.is_c()
            && !head.iter().take(3).any(|word| word.is_any(&["do", "dowhile"]));
        if is_glued {
            return None;
        }
        self.terminals.extend(terminal);
        let mut parts = vec![self.part(head)?];
        let may_go_on = kind == Kind::Branch && self.style.is_c();
        if let Some(next) = self.pieces.next_if(|next| may_go_on && next.role == Role::Else) {
            let head = self.take(next.end).filter(|head| !head.is_empty())?;
            parts.push(self.part(head)?);
        }
        while !self.style.is_c() && parts.last()?.foot.first().is_some_and(|first| first.key.starts_with("else")) {
            let head = std::mem::take(&mut parts.last_mut()?.foot);
            parts.push(self.part(head)?);
        }
        let node = Node::of_parts(kind, parts);
        if kind == Kind::Loop && !self.style.is_c() { self.ended(node, terminal) } else { Some(node) }
    }

    /// The statements up to what closes or divides a construct, which becomes the foot.
    fn part(&mut self, head: Vec<Token>) -> Option<Part> {
        let mut body = Vec::new();
        let end = loop {
            match self.pieces.next_if(|next| matches!(next.role, Role::Closing | Role::Else)) {
                Some(last) => break last.end,
                None => body.push(self.node()?),
            }
        };
        let (is_braced, foot) = (head.last()?.is("{"), self.take(end)?);
        let is_whole = match self.style.is_c() {
            true if is_braced => foot.first().is_some_and(|first| first.is("}")),
            true => body.len() == 1,
            false => true,
        };
        is_whole.then_some(Part { head, body, foot })
    }

    /// A DO with a foot that is its own.
    fn ended(&mut self, mut node: Node, terminal: Option<u32>) -> Option<Node> {
        let part = &mut node.parts[0];
        self.terminals.truncate(self.terminals.len() - usize::from(terminal.is_some()));
        if let Some(first) = part.foot.first() {
            let is_needed = |label: u32| self.targets.contains(&label) || self.terminals.contains(&label);
            return (!first.label().is_some_and(is_needed)).then_some(node);
        }
        let label = terminal?;
        let is_own = |last: &Node| last.label() == Some(label) && !self.targets.contains(&label);
        match part.body.pop_if(|last| is_own(last) && last.head().len() == 1 && last.starts_with("continue")) {
            Some(last) => part.foot = last.head().to_vec(),
            None => part.body.iter_mut().filter(|last| is_own(last)).for_each(|last| {
                self.style.set_label(&mut last.head_mut()[0], None);
            }),
        }
        if self.terminals.contains(&label) || part.foot.is_empty() {
            self.style.unlabel(&mut node);
        }
        Some(node)
    }
}

/// Whether no blank of fixed form lies inside a name, and a keyword stands apart from its label.
fn has_whole_names(statement: &[Token]) -> bool {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let is_split = |(at, pair): (usize, &[Token])| {
        pair[0].text.ends_with(is_in_name)
            && pair[1].text.starts_with(is_in_name)
            && !pair[0].is_any(&KEYWORDS)
            && do_label(statement) != Some(at)
    };
    let Some(first) = statement.first() else { return true };
    let is_jump = first.key.starts_with("goto") && !statement.iter().any(|token| token.is("=")) || first.is("go");
    first.is("format") && first.label().is_some()
        || !statement.windows(2).enumerate().any(is_split) && (!is_jump || goto_label(statement).is_some())
}
