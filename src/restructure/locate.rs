//! Finds some lines in a file that a formatter may have laid out anew.
//!
//! Both are reduced to what a formatter leaves alone: C's tokens, and Fortran's characters without blanks, continuation marks
//! and letter case. Comments and strings count too, so that no edit of the user's is taken for layout.

use std::ops::Range;

use bstr::ByteSlice;

use crate::source::lexer::{Lexeme, lex};

pub enum Found {
    Exactly(Range<usize>),
    /// With the blanks and the line end around them.
    Reformatted {
        place: Range<usize>,
        starts_line: bool,
    },
}

struct Piece<'a> {
    kind: Lexeme,
    text: &'a [u8],
    /// The token that it is part of. In Fortran, that is its line.
    token: Range<usize>,
}

/// The last place where `text` has `lines`.
pub fn locate(text: &[u8], lines: &[u8], is_fortran: bool) -> Option<Found> {
    let is_line_start = |at: usize| at == 0 || matches!(text[at - 1], b'\n' | b'\r');
    if let Some(at) = text.rfind_iter(lines).find(|&at| is_line_start(at)) {
        return Some(Found::Exactly(at..at + lines.len()));
    }
    let [all, wanted] = [text, lines].map(if is_fortran { fortran_pieces } else { c_pieces });
    let is_same = |(a, b): (&Piece, &Piece)| {
        a.kind == b.kind
            && (a.text == b.text || is_fortran && a.kind == Lexeme::Word && a.text.eq_ignore_ascii_case(b.text))
    };
    let is_boundary = |at: usize| at == 0 || all.get(at).is_none_or(|next| next.token != all[at - 1].token);
    let is_there =
        |&at: &usize| all[at..].iter().zip(&wanted).all(is_same) && is_boundary(at) && is_boundary(at + wanted.len());
    let first = (0..=all.len().checked_sub(wanted.len())?).rfind(is_there).filter(|_| !wanted.is_empty())?;
    let is_blank = |byte: &&u8| matches!(byte, b' ' | b'\t');
    let (mut start, mut end) = (all[first].token.start, all[first + wanted.len() - 1].token.end);
    start -= text[..start].iter().rev().take_while(is_blank).count();
    end += text[end..].iter().take_while(is_blank).count();
    end += ["\r\n", "\n"].into_iter().find(|line_end| text[end..].starts_with_str(line_end)).map_or(0, str::len);
    Some(Found::Reformatted { place: start..end, starts_line: is_line_start(start) })
}

fn c_pieces(text: &[u8]) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    for (kind, token) in lex(text) {
        let whole = &text[token.clone()];
        // A long comment or string may be cut in two.
        let parts: Vec<&[u8]> = match kind {
            Lexeme::Comment => whole.chunks(1).filter(|byte| !b"/* \t\r\n".contains(&byte[0])).collect(),
            Lexeme::Text if whole.len() > 2 => whole[1..whole.len() - 1].chunks(1).collect(),
            _ => vec![whole],
        };
        pieces.extend(parts.into_iter().map(|text| Piece { kind, text, token: token.clone() }));
    }
    pieces
}

fn fortran_pieces(text: &[u8]) -> Vec<Piece<'_>> {
    let (mut pieces, mut start) = (Vec::new(), 0);
    for line in text.lines_with_terminator() {
        let (token, mut quote) = (start..start + line.trim_ascii_end().len(), None);
        for byte in text[token.clone()].chunks(1) {
            match quote {
                None if b" \t&".contains(&byte[0]) => continue,
                None if b"'\"".contains(&byte[0]) => quote = Some(byte),
                Some(opening) if opening == byte => quote = None,
                _ => {}
            }
            let kind = if quote.is_some() { Lexeme::Text } else { Lexeme::Word };
            pieces.push(Piece { kind, text: byte, token: token.clone() });
        }
        start += line.len();
    }
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found<'a>(text: &'a str, lines: &str, is_fortran: bool) -> Option<&'a str> {
        let (Found::Exactly(place) | Found::Reformatted { place, .. }) =
            locate(text.as_bytes(), lines.as_bytes(), is_fortran)?;
        Some(&text[place])
    }

    #[test]
    fn layout_is_ignored_and_edits_are_not() {
        let lines = "// one two\nputs(\"a b\");\n";
        let wrapped = "  // one\r\n  // two\r\n  puts (\"a \"\r\n \"b\");\r\n";
        assert_eq!(found(&format!("x;\n{wrapped}y;\n"), lines, false), Some(wrapped));
        for edited in
            ["// one two\nputs(\"ab\");\n", "// my one two\nputs(\"a b\");\n", "// one two\n// puts(\"a b\");\n"]
        {
            assert_eq!(found(edited, lines, false), None, "{edited}");
        }
        let (lines, wrapped) = ("do i = 1, n\nend do\nx = 1\n", " DO I=1, &\n & N\n ENDDO\n X=1\n");
        assert_eq!(found(&format!("y = 2\n{wrapped}end\n"), lines, true), Some(wrapped));
        assert_eq!(found("do i = 1, n\nend do\nx = 10\n", lines, true), None);
    }
}
