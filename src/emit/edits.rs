//! Whole lines in, whole lines out. Every other byte of a file stays as it is.

use super::syntax::Syntax;
use crate::source::{C_MARK, FORTRAN_MARK, FileId, Form, SourceFile};

/// Free form allows 132 columns, which leaves room for the macros in a line to grow.
const LINE_LIMIT: usize = 100;
const FIXED_FORM_LIMIT: usize = 72;
const TAB_WIDTH: usize = 8;
/// A Fortran directive is indented at most this far, so that its longest word still fits.
const MAX_FORTRAN_MARGIN: usize = 48;

/// One logical line to insert.
#[derive(Clone, Debug, PartialEq)]
pub struct Insertion {
    pub file: FileId,
    /// It goes above this line.
    pub line: u32,
    /// It is indented like this line.
    pub indent_like: u32,
    /// Its text, split where a line may break.
    pub words: Vec<String>,
    pub syntax: Syntax,
}

/// A file without genacc's earlier lines and those of `dropped`, and with `insertions`, which are in order.
pub fn rewrite(file: &SourceFile, insertions: &[Insertion], dropped: &[u32]) -> Vec<u8> {
    let mut text = file.preamble().to_vec();
    let mut pending = insertions.iter().peekable();
    for line in (1..=file.line_count()).filter(|line| !file.is_marked(*line) && dropped.binary_search(line).is_err()) {
        while let Some(insertion) = pending.next_if(|insertion| insertion.line <= line) {
            write_wrapped(&mut text, insertion, file.indentation(insertion.indent_like), file.line_end(line));
        }
        text.extend_from_slice(file.raw_line(line));
    }
    for insertion in pending {
        write_wrapped(&mut text, insertion, b"", file.line_end(insertion.line));
    }
    text
}

/// How a logical line is laid out over physical ones.
struct Wrapping<'a> {
    limit: usize,
    indentation: &'a [u8],
    /// What ends a line that goes on, and what starts the next one after its indentation.
    ending: &'static str,
    resumption: String,
    mark: &'static str,
}

impl<'a> Wrapping<'a> {
    fn new(insertion: &Insertion, indentation: &'a [u8]) -> Self {
        let Syntax::Fortran { form, .. } = insertion.syntax else {
            return Self { limit: LINE_LIMIT, indentation, ending: "\\", resumption: "    ".into(), mark: C_MARK };
        };
        let (limit, indentation, ending) = match form {
            Form::Fixed { .. } => (FIXED_FORM_LIMIT, &[][..], ""),
            Form::Free if width_of(indentation) > MAX_FORTRAN_MARGIN => (LINE_LIMIT, &[][..], "&"),
            Form::Free => (LINE_LIMIT, indentation, "&"),
        };
        let sentinel = insertion.words.iter().flat_map(|word| word.split(' ')).next().unwrap_or_default();
        Self { limit, indentation, ending, resumption: format!("{sentinel}& "), mark: FORTRAN_MARK }
    }
}

fn width_of(indentation: &[u8]) -> usize {
    indentation.iter().map(|&byte| if byte == b'\t' { TAB_WIDTH } else { 1 }).sum()
}

/// The parts of a word, which is one part unless it is too long for a line. Only the last ends in a blank.
fn parts_of(word: &str, room: usize) -> Vec<String> {
    let word = format!("{word} ");
    let ends_token = |c: char| matches!(c, ' ' | '(' | ')' | ',' | ':' | '+' | '-');
    let split = |piece: &str| {
        if piece.len() <= room {
            vec![piece.into()]
        } else {
            piece.split_inclusive(ends_token).map(String::from).collect()
        }
    };
    if word.len() <= room { vec![word] } else { word.split_inclusive(' ').flat_map(split).collect() }
}

fn write_wrapped(text: &mut Vec<u8>, insertion: &Insertion, indentation: &[u8], line_end: &[u8]) {
    let Wrapping { limit, indentation, ending, resumption, mark } = Wrapping::new(insertion, indentation);
    let (words, margin) = (&insertion.words, width_of(indentation));
    let resumed = margin + resumption.len();
    // C has no hard limit, so its words stay whole.
    let room = if insertion.syntax == Syntax::C { usize::MAX } else { limit - resumed - mark.len() };
    let mut width = margin;
    text.extend_from_slice(indentation);
    let break_line = |text: &mut Vec<u8>| {
        text.truncate(if ending.is_empty() { text.trim_ascii_end().len() } else { text.len() });
        text.extend([ending.as_bytes(), line_end, indentation, resumption.as_bytes()].concat());
        resumed
    };
    let goes_on = |word: &String| word.ends_with([',', '&', '.']);
    for (index, word) in words.iter().enumerate() {
        let tail = if index + 1 == words.len() { mark.len() } else { ending.len() };
        // A list breaks only if it does not fit on a line of its own.
        let starts_clause = !words[..index].last().is_some_and(goes_on);
        let more = words[index..].windows(2).take_while(|pair| starts_clause && goes_on(&pair[0]));
        let more: usize = more.map(|pair| pair[1].len() + 1).sum();
        let clause = word.len() + more + mark.len() + 1;
        let prefers_next_line = more > 0 && resumed + clause <= limit;
        for part in parts_of(word, room) {
            let needed = if prefers_next_line && part.len() > word.len() { clause } else { part.len() + tail };
            if (index > 1 || insertion.syntax != Syntax::C && index > 0) && width > resumed && width + needed > limit {
                width = break_line(text);
            }
            text.extend_from_slice(part.as_bytes());
            width += part.len();
        }
    }
    if width + mark.len() > limit && insertion.syntax != Syntax::C {
        break_line(text);
    }
    text.extend([mark.as_bytes(), line_end].concat());
}
