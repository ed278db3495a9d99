//! The lines of a file that the regions taken from it may need: macros, headers and types.

use std::ops::Range;

use crate::emit::Syntax;
use crate::front::{Lexeme, lex_c};
use crate::source::SourceFile;

/// Those of some lines that are the preprocessor's, or that in C only declare types.
pub fn declarations(file: &SourceFile, syntax: Syntax, lines: Range<u32>) -> Vec<u8> {
    let kept = if syntax == Syntax::C { declaring_lines(file) } else { fortran_lines(file) };
    lines
        .filter(|&line| kept[line as usize] && !file.is_marked(line))
        .flat_map(|line| [file.line(line), file.line_end(line)].concat())
        .collect()
}

/// A file that is included inside a program unit may hold statements.
fn fortran_lines(file: &SourceFile) -> Vec<bool> {
    let is_code = |&line: &u32| {
        !is_preprocessors(file, line)
            && !matches!(file.line(line), [b'c' | b'C' | b'*', ..])
            && !matches!(file.line(line).trim_ascii(), [] | [b'!', ..])
    };
    let first_code = (1..=file.line_count()).find(is_code).unwrap_or(0);
    (0..=file.line_count())
        .map(|line| is_preprocessors(file, line) && (line < first_code || !is_include(file, line)))
        .collect()
}

fn is_include(file: &SourceFile, line: u32) -> bool {
    lex_c(file.line(line)).nth(1).is_some_and(|(_, word)| &file.line(line)[word] == b"include")
}

fn is_preprocessors(file: &SourceFile, line: u32) -> bool {
    let first = (1..=line).rev().find(|&line| !file.is_continued(line - 1)).unwrap_or(line);
    let text = file.line(first).trim_ascii_start().strip_prefix(b"#");
    text.is_some_and(|text| !text.trim_ascii_start().starts_with(b"pragma"))
}

/// For each line number, whether that line is kept.
fn declaring_lines(file: &SourceFile) -> Vec<bool> {
    let text: Vec<u8> = (1..=file.line_count()).flat_map(|line| [file.line(line), b"\n"].concat()).collect();
    let starts: Vec<usize> = text.iter().enumerate().filter(|(_, byte)| **byte == b'\n').map(|(at, _)| at).collect();
    let line_of = |at: usize| starts.partition_point(|&end| end < at) + 1;
    let (mut kept, mut depth, mut item) =
        (vec![false; file.line_count() as usize + 2], 0_i64, Vec::<(&[u8], usize)>::new());
    for (lexeme, range) in lex_c(&text) {
        let (word, line) = (&text[range.clone()], line_of(range.start));
        if is_preprocessors(file, line as u32) {
            // A comment may run on past such a line.
            kept[line..=line_of(range.end - 1)].fill(depth == 0 || !is_include(file, line as u32));
        } else if lexeme != Lexeme::Comment && !file.line(line as u32).trim_ascii_start().starts_with(b"#") {
            depth += i64::from(word == b"{") - i64::from(word == b"}");
            item.push((word, line));
            let is_function = word == b"}"
                && item.windows(2).find(|pair| pair[1].0 == b"{").is_some_and(|pair| matches!(pair[0].0, b")" | b";"));
            if depth == 0 && (word == b";" || is_function) {
                let is_bare_type = matches!(item[0].0, b"struct" | b"union" | b"enum")
                    && item.iter().rev().nth(1).is_some_and(|last| last.0 == b"}");
                if item[0].0 == b"typedef" || is_bare_type {
                    kept[item[0].1..=line].fill(true);
                }
                item.clear();
            }
        } else if lexeme == Lexeme::Comment && kept[line] {
            kept[line..=line_of(range.end - 1)].fill(true);
        }
    }
    kept
}
