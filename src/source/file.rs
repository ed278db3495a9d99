//! One file as bytes and lines, each line either genacc's or the user's.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::marks;

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FileId(pub u32);

/// A line of a file as it stands on disk, counted from 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub file: FileId,
    pub line: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    C,
    CHeader,
    Fortran,
    /// Part of the program, but unreadable to genacc.
    Foreign,
}

impl Language {
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "c" => Some(Self::C),
            "h" => Some(Self::CHeader),
            "f" | "for" | "ftn" | "fpp" | "f77" | "f90" | "f95" | "f03" | "f08" => Some(Self::Fortran),
            "cc" | "cpp" | "cxx" | "cu" => Some(Self::Foreign),
            _ => None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct SourceFile {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
    /// Whether the user named the file or its folder. Only such files are edited.
    pub given: bool,
    lines: Vec<Range<usize>>,
    marked: Vec<bool>,
    /// Where genacc's tokens are in a C file.
    inserted: Vec<Range<usize>>,
    /// The lines on which the user's text stands beside genacc's, with the user's part of each.
    shared: BTreeMap<u32, Vec<u8>>,
}

impl SourceFile {
    pub fn new(path: PathBuf, bytes: Vec<u8>, given: bool) -> Self {
        let lines = split_lines(&bytes);
        let mut file =
            Self { path, bytes, given, lines, marked: Vec::new(), inserted: Vec::new(), shared: BTreeMap::new() };
        if file.language() == Some(Language::Fortran) {
            let lines: Vec<&[u8]> = (1..=file.line_count()).map(|line| file.line(line)).collect();
            file.marked = marks::inserted_in_fortran(&lines);
        } else {
            file.sort_c_lines();
        }
        file
    }

    pub fn language(&self) -> Option<Language> {
        Language::of(&self.path)
    }

    pub fn line_count(&self) -> u32 {
        self.lines.len() as u32
    }

    /// The bytes before line 1: a byte-order mark, if there is one.
    pub fn preamble(&self) -> &[u8] {
        &self.bytes[..self.lines.first().map_or(self.bytes.len(), |line| line.start)]
    }

    /// A line with its line end; empty past the end of the file. Of a line that both share, only the user's part.
    pub fn raw_line(&self, line: u32) -> &[u8] {
        self.shared.get(&line).map_or(self.saved_line(line), Vec::as_slice)
    }

    /// A line as it stands on disk.
    pub fn saved_line(&self, line: u32) -> &[u8] {
        self.lines.get((line as usize).wrapping_sub(1)).map_or(&[], |range| &self.bytes[range.clone()])
    }

    /// The offset of a line's first byte; the file's length past its end.
    pub fn start_of(&self, line: u32) -> usize {
        self.lines.get((line as usize).wrapping_sub(1)).map_or(self.bytes.len(), |range| range.start)
    }

    /// A line without its line end.
    pub fn line(&self, line: u32) -> &[u8] {
        self.raw_line(line).trim_end_with(|c| c == '\r' || c == '\n')
    }

    /// Some lines, with one LF between each two.
    pub fn text(&self, lines: Range<u32>) -> Vec<u8> {
        bstr::join("\n", lines.map(|line| self.line(line)))
    }

    /// The line end in use at or just above a line.
    pub fn line_end(&self, line: u32) -> &[u8] {
        (1..=line.min(self.line_count()))
            .rev()
            .filter(|&line| !self.is_marked(line))
            .map(|line| &self.raw_line(line)[self.line(line).len()..])
            .find(|end| !end.is_empty())
            .unwrap_or(b"\n")
    }

    pub fn indentation(&self, line: u32) -> &[u8] {
        let text = self.line(line);
        &text[..text.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count()]
    }

    /// Whether genacc inserted this line.
    pub fn is_marked(&self, line: u32) -> bool {
        self.marked.get((line as usize).wrapping_sub(1)).copied().unwrap_or(false)
    }

    /// Whether genacc inserted the C token that starts at a byte.
    pub fn is_inserted(&self, offset: usize) -> bool {
        self.inserted.binary_search_by_key(&offset, |place| place.start).is_ok()
    }

    /// Whether a backslash joins this line to the next.
    pub fn is_continued(&self, line: u32) -> bool {
        self.line(line).trim_end().ends_with(b"\\")
    }

    /// The first line of the logical line that holds `line`.
    pub fn start_of_logical_line(&self, line: u32) -> u32 {
        (1..=line).rev().find(|&line| !self.is_continued(line - 1)).unwrap_or(line)
    }

    /// The last line of the logical line that starts at `line`.
    pub fn end_of_logical_line(&self, line: u32) -> u32 {
        (line..self.line_count()).find(|&line| !self.is_continued(line)).unwrap_or(self.line_count())
    }

    /// Whether some bytes, which have the same text of the user's, differ from this file only as a formatter would have it.
    pub fn is_layout_of(&self, bytes: &[u8]) -> bool {
        if !self.marked.contains(&true) && self.inserted.is_empty() {
            return self.bytes == bytes;
        }
        let other = Self::new(self.path.clone(), bytes.to_vec(), self.given);
        if self.language() != Some(Language::Fortran) {
            let plain = |file: &Self| marks::c_without_layout(&file.bytes[file.preamble().len()..]);
            return plain(self) == plain(&other);
        }
        let is_same = |line: u32| {
            let (own, new) = (self.line(line), other.line(line));
            let plain = |text: &[u8]| text.to_ascii_lowercase().replace(" ", "").replace("\t", "");
            // In fixed form, a directive must stay in column 1.
            own == new || self.is_marked(line) && plain(own) == plain(new) && (own[0] == new[0] || new[0] != b'!')
        };
        self.line_count() == other.line_count() && (1..=self.line_count()).all(is_same)
    }

    /// Finds the lines that are genacc's, and those that it shares.
    fn sort_c_lines(&mut self) {
        let start = self.preamble().len();
        let inserted = marks::inserted_in_c(&self.bytes[start..]);
        self.inserted = inserted.iter().map(|place| place.start + start..place.end + start).collect();
        let mut inserted = self.inserted.iter().peekable();
        self.marked = vec![false; self.lines.len()];
        for (index, range) in self.lines.iter().enumerate() {
            if inserted.peek().is_none_or(|place| place.start >= range.end) {
                continue;
            }
            let (mut parts, mut at) = (Vec::new(), range.start);
            while let Some(place) = inserted.peek().filter(|place| place.start < range.end) {
                parts.push(&self.bytes[at..place.start.max(at)]);
                at = place.end.min(range.end);
                if inserted.next_if(|place| place.end <= range.end).is_none() {
                    break;
                }
            }
            parts.push(&self.bytes[at..range.end]);
            let parts: Vec<&[u8]> = parts.into_iter().map(<[u8]>::trim_ascii).filter(|part| !part.is_empty()).collect();
            let line = index as u32 + 1;
            if parts.is_empty() {
                self.marked[index] = true;
            } else {
                let line_end = &self.raw_line(line)[self.line(line).len()..];
                self.shared.insert(line, [self.indentation(line), &bstr::join(" ", parts), line_end].concat());
            }
        }
    }
}

/// Splits at LF, CRLF and a lone CR, as the preprocessor does.
fn split_lines(bytes: &[u8]) -> Vec<Range<usize>> {
    let mut lines = Vec::new();
    let mut start = if bytes.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
    while start < bytes.len() {
        let end = match bytes[start..].find_byteset(b"\r\n") {
            Some(at) if bytes[start + at..].starts_with(b"\r\n") => start + at + 2,
            Some(at) => start + at + 1,
            None => bytes.len(),
        };
        lines.push(start..end);
        start = end;
    }
    lines
}
