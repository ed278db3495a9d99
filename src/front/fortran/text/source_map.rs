//! The map from a line's or a statement's text back to the bytes of the compiled file.
//!
//! The map is a list of runs. A run is either a copy of as many bytes of the file, or all that one use of a macro
//! expands to. Text in no run, such as an included file's, has no bytes. A range of the text has bytes if it starts and
//! ends in copies or at the edges of expansions, unless one macro wrote all of it. So `a(N)` and `i + N` have bytes,
//! and the value of `N` has none.
//!
//! The preprocessor does not say where it expanded a macro. [`SourceMap::of_expansion`] cuts the user's line at each
//! use of one, and looks for the pieces in the expanded line, once from the left and once from the right. A piece that
//! both searches put in the same place can be nowhere else.

use std::ops::Range;

use bstr::ByteSlice;
use rustc_hash::FxHashSet;

use super::is_name_byte;

/// Some bytes of the compiled file, or `None` for text that a macro or an included file wrote.
pub type Bytes = Option<Range<u32>>;

#[derive(Clone, Debug)]
struct Run {
    text: Range<u32>,
    bytes: Range<u32>,
    is_expansion: bool,
}

#[derive(Clone, Debug, Default)]
pub struct SourceMap {
    runs: Vec<Run>,
    /// How much of the text was dropped from its front.
    dropped: u32,
}

impl SourceMap {
    /// The map of a line that stands in the file as it is, from the byte `start` on.
    pub(super) fn of_copy(line: &[u8], start: usize) -> Self {
        let mut map = Self::default();
        map.add(0..line.len(), start..start + line.len(), false);
        map
    }

    /// The map of what the preprocessor made of the line `written`, which starts at the byte `start`.
    pub(super) fn of_expansion(expanded: &[u8], written: &[u8], start: usize, macros: &FxHashSet<&[u8]>) -> Self {
        if expanded == written {
            return Self::of_copy(written, start);
        }
        let mut map = Self::default();
        let Some(pieces) = between_macros(written, macros) else { return map };
        let texts: Vec<&[u8]> = pieces.iter().map(|piece| &written[piece.clone()]).collect();
        let Some(places) = places_of(&texts, expanded) else { return map };
        let mut previous_ends: Option<(usize, usize)> = None;
        for (piece, place) in pieces.into_iter().zip(places) {
            let Some(column) = place else {
                previous_ends = None;
                continue;
            };
            // An expansion that ends a statement or a line has edges that its name does not have.
            if let Some((from, name)) = previous_ends
                && expanded[from..column].find_byteset(b";!&").is_none()
            {
                map.add(from..column, start + name..start + piece.start, true);
            }
            map.add(column..column + piece.len(), start + piece.start..start + piece.end, false);
            previous_ends = Some((column + piece.len(), piece.end));
        }
        map
    }

    fn add(&mut self, text: Range<usize>, bytes: Range<usize>, is_expansion: bool) {
        let narrow = |range: Range<usize>| Some(u32::try_from(range.start).ok()?..u32::try_from(range.end).ok()?);
        if let (Some(text), Some(bytes)) = (narrow(text), narrow(bytes))
            && !text.is_empty()
        {
            self.runs.push(Run { text, bytes, is_expansion });
        }
    }

    /// Notes that a statement's next byte, at `offset`, is the one in `column` of a line.
    pub(super) fn push(&mut self, offset: usize, line: &Self, column: usize) {
        let (Ok(offset), Some(from)) = (u32::try_from(offset), line.run_at(column)) else { return };
        let byte = from.bytes.start.saturating_add(column as u32 - from.text.start);
        let bytes = if from.is_expansion { from.bytes.clone() } else { byte..byte + 1 };
        let goes_on = |last: &Run| {
            last.text.end == offset
                && last.is_expansion == from.is_expansion
                && if from.is_expansion { last.bytes == bytes } else { last.bytes.end == byte }
        };
        match self.runs.last_mut() {
            Some(last) if goes_on(last) => (last.text.end, last.bytes.end) = (offset + 1, bytes.end),
            _ => self.runs.push(Run { text: offset..offset + 1, bytes, is_expansion: from.is_expansion }),
        }
    }

    pub(super) fn drop_front(&mut self, length: usize) {
        self.dropped += length as u32;
    }

    fn run_at(&self, offset: usize) -> Option<&Run> {
        let run = self.runs.get(self.runs.partition_point(|run| run.text.end as usize <= offset))?;
        if run.text.start as usize <= offset { Some(run) } else { None }
    }

    /// The bytes from the first to the last of a range of the text.
    pub fn bytes(&self, text: Range<usize>) -> Bytes {
        if text.is_empty() {
            return None;
        }
        let (from, to) = (text.start + self.dropped as usize, text.end + self.dropped as usize);
        let (first, last) = (self.run_at(from)?, self.run_at(to - 1)?);
        let (before, after) = (from as u32 - first.text.start, last.text.end - to as u32);
        let cuts_expansion = first.is_expansion && before > 0 || last.is_expansion && after > 0;
        if cuts_expansion || first.is_expansion && first.text == last.text {
            return None;
        }
        Some(first.bytes.start + before..last.bytes.end - after)
    }
}

/// The pieces of a line before, between and after its macros. A list after a macro counts as its arguments.
/// `None` if such a list goes on in the next line.
fn between_macros(line: &[u8], macros: &FxHashSet<&[u8]>) -> Option<Vec<Range<usize>>> {
    let (mut pieces, mut start, mut at) = (Vec::new(), 0, 0);
    while at < line.len() {
        let word = at..at + line[at..].iter().take_while(|&&byte| is_name_byte(byte)).count().max(1);
        at = word.end;
        if !macros.contains(&line[word.clone()]) {
            continue;
        }
        if line[at..].trim_ascii_start().starts_with(b"(") {
            let mut depth = 0;
            at += 1 + line[at..].iter().position(|&byte| {
                depth += i32::from(byte == b'(') - i32::from(byte == b')');
                depth == 0 && byte == b')'
            })?;
        }
        pieces.push(start..word.start);
        start = at;
    }
    pieces.push(start..line.len());
    Some(pieces)
}

/// Where each piece starts in a line that holds them all in order, from its first byte to its last, if that is certain.
fn places_of(pieces: &[&[u8]], line: &[u8]) -> Option<Vec<Option<usize>>> {
    let [first, middle @ .., last] = pieces else { return None };
    let inner = first.len()..first.len() + line.strip_prefix(*first)?.strip_suffix(*last)?.len();
    let (mut places, mut at) = (vec![Some(0)], inner.start);
    for piece in middle {
        at += line[at..inner.end].find(piece)?;
        places.push(Some(at));
        at += piece.len();
    }
    at = inner.end;
    for (piece, place) in middle.iter().zip(&mut places[1..]).rev() {
        at = line[..at].rfind(piece)?;
        if *place != Some(at) {
            *place = None;
        }
    }
    places.push(Some(inner.end));
    Some(places)
}
