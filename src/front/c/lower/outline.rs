//! The nesting of a function's statements, as far as the user wrote it. What a macro expands to is one statement.

use super::Lowerer;
use crate::front::tree::Node;
use crate::ir::{Construct, Piece, Role};

impl Lowerer<'_> {
    pub(super) fn outline(&self, body: Node) -> Vec<Piece> {
        let mut pieces = Vec::new();
        body.children().for_each(|item| self.add_pieces(item, &mut pieces));
        pieces
    }

    fn add_pieces(&self, node: Node, pieces: &mut Vec<Piece>) {
        let known = pieces.len();
        if self.add_construct(node, pieces).is_none() {
            pieces.truncate(known);
            pieces.push(Piece { role: Role::Statement, end: self.end_before(node.end()) });
        }
    }

    fn add_construct(&self, node: Node, pieces: &mut Vec<Piece>) -> Option<()> {
        let start = self.position(node.start());
        self.unit.source_map.bytes(start, start)?;
        let (construct, body) = match node.kind() {
            "compound_statement" if self.anchor(node).bytes().is_some() => (Construct::Block, node),
            "for_statement" | "while_statement" => (Construct::Loop, node.field("body")?),
            "if_statement" => (Construct::Branch, node.field("consequence")?),
            "do_statement" | "switch_statement" => (Construct::Other, node.field("body")?),
            "labeled_statement" | "case_statement" => {
                let inner: Vec<Node> = node.children().filter(|child| child.field_name().is_none()).collect();
                let end = self.end_before(inner.first().map_or(node.end(), |first| first.start()))?;
                pieces.push(Piece { role: Role::Label, end: Some(end) });
                inner.into_iter().for_each(|item| self.add_pieces(item, pieces));
                return Some(());
            }
            _ => return None,
        };
        let other = node.field("alternative").and_then(|clause| clause.children().next());
        self.add_part(Role::Opening(construct), body, if other.is_some() { body.end() } else { node.end() }, pieces)?;
        other.map_or(Some(()), |other| self.add_part(Role::Else, other, node.end(), pieces))
    }

    /// Adds all up to the token `end`.
    fn add_part(&self, role: Role, body: Node, end: u32, pieces: &mut Vec<Piece>) -> Option<()> {
        let has_braces = body.kind() == "compound_statement" && self.anchor(body).bytes().is_some();
        pieces.push(Piece { role, end: Some(self.end_before(body.start() + u32::from(has_braces))?) });
        match has_braces {
            true => body.children().for_each(|item| self.add_pieces(item, pieces)),
            false => self.add_pieces(body, pieces),
        }
        pieces.push(Piece { role: Role::Closing, end: Some(self.end_before(end)?) });
        Some(())
    }

    /// Where the text before a token ends.
    fn end_before(&self, token: u32) -> Option<u32> {
        self.unit.source_map.end(self.position(token.checked_sub(1)?))
    }
}
