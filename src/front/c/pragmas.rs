//! The user's own pragmas: which are OpenACC or OpenMP, and what they govern.

use bstr::ByteSlice;

use super::lexer::{Lexeme, lex, words};
use crate::front::directives::Written;
use crate::ir::UserDirective;
use crate::source::SourceFile;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pragma {
    /// It governs the statement below it.
    Construct(UserDirective),
    /// It moves or declares data, or synchronizes.
    Standalone,
    Routine,
    /// The compiler wants a loop straight after it.
    LoopHint,
    Other,
}

/// Classifies the text after `#pragma`.
pub fn classify(text: &[u8]) -> Pragma {
    let words: Vec<&[u8]> = words(text).take(3).collect();
    match words[..] {
        [b"acc", b"routine", ..] => Pragma::Routine,
        [
            b"acc",
            b"update" | b"enter" | b"exit" | b"declare" | b"wait" | b"init" | b"shutdown" | b"set" | b"cache",
            ..,
        ]
        | [b"omp", b"target", b"update" | b"enter" | b"exit"]
        | [b"omp", b"barrier" | b"flush" | b"taskwait" | b"taskyield" | b"threadprivate" | b"declare" | b"end", ..] => {
            Pragma::Standalone
        }
        [b"acc", ..] | [b"omp", b"target", ..] => Pragma::Construct(UserDirective::Device),
        [b"omp", ..] => Pragma::Construct(UserDirective::Threads),
        [b"GCC", b"ivdep" | b"unroll", ..]
        | [b"clang", b"loop", ..]
        | [b"ivdep" | b"unroll" | b"simd" | b"vector", ..] => Pragma::LoopHint,
        _ => Pragma::Other,
    }
}

/// The words inside a pragma's parentheses.
pub fn named_in(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_str("(").skip(1).flat_map(|clause| words(clause.split_str(")").next().unwrap_or_default()))
}

/// The lines of every OpenACC and OpenMP pragma in a file.
pub fn directive_lines(file: &SourceFile) -> Vec<u32> {
    let starts_directive = |line: u32| {
        let pragma =
            file.line(line).trim_start().strip_prefix(b"#").and_then(|rest| rest.trim_start().strip_prefix(b"pragma"));
        !file.is_continued(line - 1) && pragma.is_some_and(|text| matches!(words(text).next(), Some(b"acc" | b"omp")))
    };
    (1..=file.line_count())
        .filter(|&line| starts_directive(line))
        .flat_map(|line| line..=file.end_of_logical_line(line))
        .collect()
}

/// The pragmas that start with a word.
pub fn written_directives(file: &SourceFile, word: &[u8]) -> Vec<Written> {
    let text_from = |first: u32| {
        let lines: Vec<u32> = (first..=file.end_of_logical_line(first)).collect();
        let parts = lines.iter().map(|&line| file.line(line));
        let joined: Vec<u8> =
            parts.flat_map(|line| line.trim_end().strip_suffix(b"\\").unwrap_or(line)).copied().collect();
        let (mut text, mut comments) = (joined.clone(), Vec::new());
        for (_, comment) in lex(&joined).filter(|(lexeme, _)| *lexeme == Lexeme::Comment) {
            comments.push(joined[comment.clone()].to_vec());
            text[comment].fill(b' ');
        }
        let (_, name) = lex(&text).nth(2).filter(|(_, name)| &text[name.clone()] == word)?;
        Some(Written { lines, text: text.split_off(name.end), comments })
    };
    directive_lines(file).into_iter().filter(|&line| !file.is_continued(line - 1)).filter_map(text_from).collect()
}
