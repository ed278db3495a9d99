//! Whole lines in, whole lines out. Every other byte of a file stays as it is.

use bstr::ByteSlice;

use super::syntax::Syntax;
use crate::source::{C_MARK, FORTRAN_MARK, FileId, Form, GUARD_MACRO, NAN_STAND_IN, SourceFile};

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
    let kept = (1..=file.line_count()).filter(|line| !file.is_marked(*line) && dropped.binary_search(line).is_err());
    merge(file, kept.map(|line| (line, file.raw_line(line))), insertions)
}

/// The same, but with the lines of genacc's that take part in the computation: its braces, its macros, those for a NaN,
/// and the tests that keep a directive out of other builds.
pub fn rewrite_directives(file: &SourceFile, insertions: &[Insertion], dropped: &[u32]) -> Vec<u8> {
    let (mut kept, mut phrase, mut depth) = (Vec::new(), Vec::new(), 0);
    for line in 1..=file.line_count() {
        let text = file.saved_line(line).trim_ascii();
        if !file.is_marked(line) {
            kept.push(line);
            continue;
        }
        phrase.push(line);
        let directive = text.strip_prefix(b"#").unwrap_or_default().trim_ascii_start();
        depth += i32::from(directive.starts_with(b"if")) - i32::from(directive.starts_with(b"endif"));
        if depth > 0 || !text.to_ascii_lowercase().trim_end_with(|c| " */".contains(c)).ends_with(b"genacc") {
            continue;
        }
        let all = file.text(phrase[0]..line + 1).to_ascii_lowercase();
        let computes = matches!(all.trim_ascii_start(), [b'{' | b'}', ..])
            || all.contains_str(NAN_STAND_IN)
            || ["define for", "undef for"].iter().any(|words| all.contains_str(words))
            || all.trim_ascii_start().starts_with(b"#if !(") && all.contains_str("pragma acc")
            || all.contains_str(format!("define {GUARD_MACRO}").to_ascii_lowercase());
        kept.extend(phrase.drain(..).filter(|_| computes));
    }
    kept.retain(|line| dropped.binary_search(line).is_err());
    merge(file, kept.into_iter().map(|line| (line, file.saved_line(line))), insertions)
}

fn merge<'a>(file: &SourceFile, lines: impl Iterator<Item = (u32, &'a [u8])>, insertions: &[Insertion]) -> Vec<u8> {
    let mut text = file.preamble().to_vec();
    let mut pending = insertions.iter().peekable();
    let mut insert = |text: &mut Vec<u8>, up_to: u32| {
        while let Some(next) = pending.next_if(|insertion| insertion.line <= up_to) {
            let indentation = if up_to == u32::MAX { b"" } else { file.indentation(next.indent_like) };
            let line_end = file.line_end(up_to.min(next.line));
            finish_line(text, line_end);
            write_line(text, &next.words, (next.syntax, true), indentation, line_end);
        }
    };
    for (line, bytes) in lines {
        insert(&mut text, line);
        text.extend_from_slice(bytes);
    }
    insert(&mut text, u32::MAX);
    // A file that ends without a line end still does, so that taking the last line out again restores it.
    if !has_line_end(&file.bytes) {
        let length = text.strip_suffix(file.line_end(file.line_count())).map_or(text.len(), <[u8]>::len);
        text.truncate(length);
    }
    text
}

/// Ends the last line of a text, unless it has an end.
pub fn finish_line(text: &mut Vec<u8>, line_end: &[u8]) {
    if !has_line_end(text) {
        text.extend_from_slice(line_end);
    }
}

fn has_line_end(text: &[u8]) -> bool {
    matches!(text.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(text).last(), None | Some(b'\n' | b'\r'))
}

/// How a logical line is laid out over physical ones.
struct Wrapping<'a> {
    limit: usize,
    indentation: &'a [u8],
    /// What starts the first line after that.
    lead: &'static str,
    /// What ends a line that goes on, and what starts the next one after its indentation.
    ending: &'static str,
    resumption: String,
    mark: &'static str,
}

impl<'a> Wrapping<'a> {
    fn new(words: &[String], syntax: Syntax, indentation: &'a [u8]) -> Self {
        let as_c = |indentation| Self {
            limit: LINE_LIMIT,
            indentation,
            lead: "",
            ending: "\\",
            resumption: "    ".into(),
            mark: C_MARK,
        };
        let Syntax::Fortran { form, .. } = syntax else { return as_c(indentation) };
        let start = words.iter().flat_map(|word| word.split(' ')).next().unwrap_or_default();
        let has_tab = indentation.starts_with(b"\t");
        if start.starts_with('#') {
            return as_c(&[]);
        }
        let (limit, indentation, ending) = match form {
            Form::Fixed { .. } => (FIXED_FORM_LIMIT, &[][..], ""),
            Form::Free if width_of(indentation) > MAX_FORTRAN_MARGIN => (LINE_LIMIT, &[][..], "&"),
            Form::Free => (LINE_LIMIT, indentation, "&"),
        };
        let (lead, resumption) = match form {
            _ if start.starts_with('!') => ("", format!("{start}& ")),
            Form::Fixed { .. } => (if has_tab { "\t" } else { "      " }, "     & ".into()),
            Form::Free => ("", "  & ".into()),
        };
        Self { limit, indentation, lead, ending, resumption, mark: FORTRAN_MARK }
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

/// Adds one logical line, with or without genacc's mark.
pub fn write_line(
    text: &mut Vec<u8>,
    words: &[String],
    (syntax, is_marked): (Syntax, bool),
    indentation: &[u8],
    line_end: &[u8],
) {
    let Wrapping { limit, indentation, lead, ending, resumption, mark } = Wrapping::new(words, syntax, indentation);
    let (mark, margin) = (if is_marked { mark } else { "" }, width_of(indentation));
    let resumed = margin + resumption.len();
    // C has no hard limit, so its words stay whole.
    let room = if syntax == Syntax::C { usize::MAX } else { limit - resumed - mark.len() };
    let mut width = margin + width_of(lead.as_bytes());
    text.extend([indentation, lead.as_bytes()].concat());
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
            if (index > 1 || syntax != Syntax::C && index > 0) && width > resumed && width + needed > limit {
                width = break_line(text);
            }
            text.extend_from_slice(part.as_bytes());
            width += part.len();
        }
    }
    if is_marked && width + mark.len() > limit && syntax != Syntax::C {
        break_line(text);
    }
    text.truncate(text.len() - usize::from(!is_marked));
    text.extend([mark.as_bytes(), line_end].concat());
}
