//! Puts back the comments that went with the tokens that a change removed.

use std::cmp::Reverse;

use super::style::Style;
use super::token::{Token, from_latin_1, to_latin_1};
use super::tree::Node;
use crate::front::{Lexeme, lex_c};

pub struct Comment {
    text: String,
    /// That of the token that it belongs to.
    line: u32,
    /// Whether its text has its own indentation, or must start in the first column.
    is_whole_line: bool,
}

impl Comment {
    /// What stays the same when it moves.
    fn essence(&self) -> String {
        self.text.split_whitespace().collect()
    }
}

impl Style {
    pub fn comments_in(&self, nodes: &[Node]) -> Vec<Comment> {
        nodes.iter().flat_map(Node::tokens).flat_map(|token| self.comments_of(token)).collect()
    }

    fn comments_of(&self, token: &Token) -> Vec<Comment> {
        let above = token.start.iter().flat_map(|start| &start.above).map(String::as_str);
        let comment = |text: &str, is_whole_line| Comment { text: text.into(), line: token.line, is_whole_line };
        if self.is_c() {
            let text = to_latin_1(&above.chain([&*token.blanks, &token.tail]).collect::<Vec<_>>().join("\n"));
            let found = lex_c(&text).filter(|(lexeme, _)| *lexeme == Lexeme::Comment);
            return found.map(|(_, range)| comment(&from_latin_1(&text[range]), false)).collect();
        }
        let mut after = token.tail.split('\n');
        let beside = after.next().map(|text| comment(text.trim(), false));
        let all = above.map(|text| comment(text, true)).chain(beside).chain(after.map(|text| comment(text, true)));
        all.filter(|comment| !comment.text.trim().is_empty()).collect()
    }

    /// Puts each of `old` that the statements lack above the first line that comes from its own or a later one.
    pub fn restore_comments(&self, old: Vec<Comment>, nodes: &mut [Node]) {
        let mut kept: String = self.comments_in(nodes).iter().map(Comment::essence).collect();
        let mut lost: Vec<(usize, Comment)> = old.into_iter().enumerate().collect();
        // A short comment must not be found inside a longer one.
        lost.sort_by_key(|(_, comment)| Reverse(comment.essence().len()));
        lost.retain(|(_, comment)| {
            let essence = comment.essence();
            kept.find(&essence).map(|at| kept.replace_range(at..at + essence.len(), " ")).is_none()
        });
        lost.sort_by_key(|(at, _)| Reverse(*at));
        for (_, comment) in lost {
            let mut lines = Vec::new();
            let line_of = |list: &[Token]| list.first().filter(|first| first.start.is_some()).map(|first| first.line);
            nodes.iter().for_each(|node| node.lists(&mut |list| lines.extend(line_of(list))));
            let later = (0..lines.len()).filter(|&at| lines[at] >= comment.line).min_by_key(|&at| lines[at]);
            let after_all = (0..lines.len()).max_by_key(|&at| lines[at]).map(|at| (at + 1).min(lines.len() - 1));
            let (anchor, mut places) = (later.or(after_all), 0..);
            let mut attach = |list: &mut Vec<Token>| {
                let Some(Token { start: Some(start), key, blanks, .. }) = list.first_mut() else { return };
                if places.next() == anchor {
                    let is_foot = ["}", "end", "enddo", "endif"].contains(&key.as_str());
                    let margin = if self.is_fixed() { "      " } else { "" };
                    let own = &blanks[..blanks.len() - blanks.trim_start().len()];
                    let indent = [margin, own, if is_foot { &self.unit } else { "" }].concat();
                    start.above.insert(0, if comment.is_whole_line { String::new() } else { indent } + &comment.text);
                }
            };
            nodes.iter_mut().for_each(|node| node.lists_mut(&mut attach));
        }
    }
}
