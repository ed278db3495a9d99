//! The parts of a counted loop's header.

use std::ops::Range;

use super::labels::do_label;
use super::token::{Token, closer_of, split};
use super::tree::{Kind, Node};

/// Positions in the head of a loop.
#[derive(Clone, Debug)]
pub struct Control {
    /// All that says how it counts.
    pub whole: Range<usize>,
    pub counter: usize,
    pub first: Range<usize>,
    /// C's comparison, which has the counter on its left.
    pub test: Option<usize>,
    pub limit: Range<usize>,
}

/// The three clauses of a `for`.
pub fn clauses(head: &[Token]) -> Option<[Range<usize>; 3]> {
    split(head, 2..closer_of(head, 1).filter(|_| head[0].is("for"))?, ";").try_into().ok()
}

impl Control {
    pub fn of(node: &Node) -> Option<Self> {
        let head = node.head();
        (node.kind == Kind::Loop).then_some(())?;
        if let Some([start, test, advance]) = clauses(head) {
            let equals = start.clone().find(|&at| head[at].is("="))?;
            let is_plain = test.len() > 2
                && head[test.start].is(&head[equals - 1].key)
                && ["<", "<=", ">", ">=", "!="].contains(&head[test.start + 1].key.as_str())
                && split(head, start.clone(), ",").len() == 1;
            return is_plain.then(|| Self {
                whole: start.start..advance.end,
                counter: equals - 1,
                first: equals + 1..start.end,
                test: Some(test.start + 1),
                limit: test.start + 2..test.end,
            });
        }
        let keyword = head.iter().take(3).position(|token| token.is("do"))?;
        let after = do_label(head).unwrap_or(keyword) + 1;
        let counter = after + usize::from(head.get(after)?.is(","));
        head.get(counter + 1).filter(|next| next.is("="))?;
        let mut bounds = split(head, counter + 2..head.len(), ",").into_iter();
        Some(Self { whole: counter..head.len(), counter, first: bounds.next()?, test: None, limit: bounds.next()? })
    }

    /// The type with which C's header declares its counter.
    pub fn declared_type(&self) -> Range<usize> {
        self.whole.start..self.counter
    }
}
