//! Whole lines in, whole lines out. Every other byte of a file stays as it is.

use crate::source::{FileId, MARK, SourceFile};

const LINE_LIMIT: usize = 100;
const TAB_WIDTH: usize = 8;
const CONTINUATION_INDENT: &str = "    ";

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
}

/// A file without genacc's earlier lines and those of `dropped`, and with `insertions`, which are in order.
pub fn rewrite(file: &SourceFile, insertions: &[Insertion], dropped: &[u32]) -> Vec<u8> {
    let mut text = file.preamble().to_vec();
    let mut pending = insertions.iter().peekable();
    for line in (1..=file.line_count()).filter(|line| !file.is_marked(*line) && dropped.binary_search(line).is_err()) {
        while let Some(insertion) = pending.next_if(|insertion| insertion.line <= line) {
            write_wrapped(&mut text, &insertion.words, file.indentation(insertion.indent_like), file.line_end(line));
        }
        text.extend_from_slice(file.raw_line(line));
    }
    text
}

fn write_wrapped(text: &mut Vec<u8>, words: &[String], indentation: &[u8], line_end: &[u8]) {
    let margin: usize = indentation.iter().map(|&byte| if byte == b'\t' { TAB_WIDTH } else { 1 }).sum();
    let mut width = margin;
    text.extend_from_slice(indentation);
    for (index, word) in words.iter().enumerate() {
        let ending = if index + 1 == words.len() { MARK.len() + 1 } else { " \\".len() };
        // A list breaks only if it does not fit on a line of its own.
        let starts_clause = !words[..index].last().is_some_and(|previous| previous.ends_with([',', '&']));
        let more = words[index..]
            .windows(2)
            .take_while(|pair| starts_clause && pair[0].ends_with([',', '&']))
            .map(|pair| pair[1].len() + 1);
        let clause = word.len() + more.sum::<usize>() + MARK.len() + 1;
        let prefers_next_line =
            clause > word.len() + MARK.len() + 1 && margin + CONTINUATION_INDENT.len() + clause <= LINE_LIMIT;
        if index > 1 && width + if prefers_next_line { clause } else { word.len() + ending } > LINE_LIMIT {
            text.extend([b"\\", line_end, indentation, CONTINUATION_INDENT.as_bytes()].concat());
            width = margin + CONTINUATION_INDENT.len();
        }
        text.extend([word.as_bytes(), b" "].concat());
        width += word.len() + 1;
    }
    text.extend([MARK.as_bytes(), line_end].concat());
}
