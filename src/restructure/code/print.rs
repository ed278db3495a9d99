//! From the tree back to lines, within the language's line length.

use super::style::Style;
use super::token::{Token, to_latin_1};
use super::tree::Node;
use crate::emit::Syntax;
use crate::source::Form;

const TAB_WIDTH: usize = 8;
pub const FIXED_MARGIN: usize = 6;
/// How much further a broken line's rest is indented.
const HANG: &str = "    ";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Line {
    /// Without its line end.
    pub text: Vec<u8>,
    /// The line that its first token was read from; 0 if there is none.
    pub origin: u32,
}

pub fn width(text: &str) -> usize {
    text.chars().fold(0, |column, c| if c == '\t' { (column / TAB_WIDTH + 1) * TAB_WIDTH } else { column + 1 })
}

impl Style {
    pub fn print(&self, nodes: &[Node]) -> Vec<Line> {
        let tokens: Vec<&Token> = nodes.iter().flat_map(Node::tokens).collect();
        let rows: Vec<&[&Token]> = tokens.chunk_by(|_, next| next.start.is_none()).collect();
        let mut lines = Vec::new();
        for (at, row) in rows.iter().enumerate() {
            let start = row[0].start.clone().unwrap_or_default();
            let joint = rows.get(at + 1).and_then(|next| next[0].start.as_ref()).map_or("", |next| &next.joint);
            let mut code = self.fitted(&start.margin, row, joint.len());
            let tails: String = row.iter().map(|token| token.tail.as_str()).collect();
            code.last_mut().into_iter().for_each(|last| *last += &format!("{joint}{tails}"));
            if let (Syntax::Fortran { form: Form::Fixed { columns }, .. }, Some(last)) = (self.syntax, code.last_mut())
                && !start.sequence.is_empty()
            {
                // A tab in the margin stands for the rest of it.
                let width = columns - FIXED_MARGIN
                    + if last.starts_with(&start.margin) { start.margin.len() } else { FIXED_MARGIN };
                *last = format!("{last:width$}{}", start.sequence);
            }
            let origin = row.iter().map(|token| token.line).find(|&line| line > 0).unwrap_or(0);
            let texts = start.above.iter().map(|text| (text, 0)).chain(code.iter().map(|text| (text, origin)));
            for (text, origin) in texts {
                lines.extend(text.split('\n').map(|text| Line { text: to_latin_1(text), origin }));
            }
        }
        lines
    }

    /// One line of tokens, or several if it is too long.
    fn fitted(&self, margin: &str, mut row: &[&Token], reserved: usize) -> Vec<String> {
        let (ending, next_margin) = match self.syntax {
            Syntax::C => ("", ""),
            Syntax::Fortran { form: Form::Free, .. } => (" &", ""),
            Syntax::Fortran { .. } => ("", "     &"),
        };
        let is_fixed = !next_margin.is_empty();
        let columns = |margin: &str, text: &str| match is_fixed {
            true => FIXED_MARGIN + text.chars().count(),
            false => width(&format!("{margin}{text}")),
        };
        let joined = |indent: &str, row: &[&Token]| {
            row[1..].iter().fold(format!("{indent}{}", row[0].text), |text, token| text + &token.blanks + &token.text)
        };
        let deepest = " ".repeat(self.line_limit / 3);
        let hanging = Some(format!("{}{HANG}", row[0].blanks)).filter(|indent| width(indent) < deepest.len());
        let needs_gap = !is_fixed && !margin.is_empty() && row[0].blanks.is_empty();
        let (mut margin, mut indent, mut lines) =
            (margin, if needs_gap { " " } else { row[0].blanks.as_str() }, Vec::new());
        loop {
            // The gap at a new break may hold a comment or a semicolon.
            let gap = if lines.is_empty() { "" } else { row[0].blanks.trim_start() };
            let joined = |indent: &str, row: &[&Token]| joined(&format!("{indent}{gap}"), row);
            let whole = joined(indent, row);
            let excess = (columns(margin, &whole) + reserved).saturating_sub(self.line_limit);
            // Less indentation reads better than another break.
            let can_give = is_fixed && whole.starts_with(&" ".repeat(excess));
            if excess == 0 || can_give || row.len() == 1 && (!is_fixed || indent.is_empty()) {
                lines.push(format!("{margin}{}", &whole[if can_give { excess } else { 0 }..]));
                return lines;
            }
            let fits =
                |&count: &usize| columns(margin, &joined(indent, &row[..count])) + ending.len() <= self.line_limit;
            let longest = (1..row.len()).take_while(fits).last();
            let Some(longest) = longest.or((indent.is_empty() || !is_fixed).then_some(1)).filter(|_| row.len() > 1)
            else {
                indent = "";
                continue;
            };
            let depth = |count: usize| row[..count].iter().map(|token| token.nesting()).sum::<i32>();
            let is_operator = |count: usize| row[count].is_any(&["+", "-", "&&", ".and."]);
            let rank = |&count: &usize| (!row[count].blanks.is_empty(), -depth(count), is_operator(count), count);
            let count = (longest.div_ceil(2)..=longest).max_by_key(rank).unwrap_or(longest);
            lines.push(format!("{margin}{}{ending}", joined(indent, &row[..count])));
            (margin, indent, row) = (next_margin, hanging.as_deref().unwrap_or(&deepest), &row[count..]);
        }
    }
}
