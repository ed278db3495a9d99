//! The program's text with the changes so far, and where each line of it comes from.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use bstr::ByteSlice;
use rustc_hash::{FxHashMap, FxHashSet};

use super::code::Line;
use super::record;
use super::reliance::Reliance;
use crate::source::{FileId, LineCounts, SourceFile, Sources, Span};

/// Some transformations that were priced together.
#[derive(Clone, Debug)]
pub struct Change {
    /// Its first line in the user's file.
    pub span: Span,
    /// All its lines there.
    pub lines: Range<u32>,
    pub reasons: Vec<String>,
    /// The predicted time of its statements, before and after. One that only prepares for others has none.
    pub seconds: Option<[f64; 2]>,
    pub(super) reliances: Vec<Reliance>,
    /// How many turns of the search its lines have been through.
    pub(super) turns: usize,
}

#[derive(Clone)]
struct Row {
    /// With its line end.
    text: Arc<[u8]>,
    origin: u32,
}

/// Changes that share lines, and so stand or fall together.
#[derive(Clone, Debug)]
pub struct Hunk {
    pub file: FileId,
    /// Its lines in the draft, and in the user's file.
    pub lines: Range<u32>,
    pub original: Range<u32>,
    pub changes: Vec<Change>,
}

/// New lines in the place of old ones.
#[derive(Clone)]
pub struct Edit {
    pub file: FileId,
    pub old: Range<u32>,
    pub new: Vec<Line>,
    pub changes: Vec<Change>,
}

#[derive(Clone)]
pub struct Draft<'a> {
    pub original: &'a Sources,
    rows: BTreeMap<FileId, Vec<Row>>,
    /// In order.
    pub hunks: Vec<Hunk>,
    /// The user's lines that are read as empty ones.
    pub omitted: Arc<FxHashSet<Span>>,
}

impl Hunk {
    /// Whether it has replaced all the lines that another has.
    pub fn holds(&self, other: &Self) -> bool {
        self.file == other.file
            && self.original.start <= other.original.start
            && other.original.end <= self.original.end
    }
}

fn rows_of(file: &SourceFile, lines: Range<u32>) -> impl Iterator<Item = Row> {
    lines.filter(|&line| !file.is_marked(line)).map(|origin| Row { text: file.raw_line(origin).into(), origin })
}

impl<'a> Draft<'a> {
    /// The given files, without genacc's own lines.
    pub fn new(original: &'a Sources) -> Self {
        let rows = original.given().map(|(id, file)| (id, rows_of(file, 1..file.line_count() + 1).collect()));
        Self { original, rows: rows.collect(), hunks: Vec::new(), omitted: Arc::default() }
    }

    pub fn sources(&self) -> Sources {
        self.original.with_texts(|id, file| {
            // A new line may have taken its origin from one that is omitted.
            let is_omitted = |row: &Row| {
                self.omitted.contains(&Span { file: id, line: row.origin }) && *row.text == *file.raw_line(row.origin)
            };
            let rows =
                self.rows[&id].iter().map(|row| if is_omitted(row) { file.line_end(row.origin) } else { &row.text });
            bstr::concat([file.preamble()].into_iter().chain(rows))
        })
    }

    /// The line of the user's file that a line of the draft stands for.
    pub fn origin(&self, span: Span) -> Span {
        let row = self.rows.get(&span.file).and_then(|rows| rows.get((span.line as usize).wrapping_sub(1)));
        Span { line: row.map_or(span.line, |row| row.origin), ..span }
    }

    /// The line of the draft above which new lines come before a line of the user's, and before any change of it.
    pub fn line_above(&self, users: Span) -> Span {
        let changed = self.hunks.iter().find(|hunk| hunk.file == users.file && hunk.original.contains(&users.line));
        let unchanged = || self.rows[&users.file].iter().take_while(|row| row.origin != users.line).count() as u32 + 1;
        Span { line: changed.map_or_else(unchanged, |hunk| hunk.lines.start), ..users }
    }

    /// A file's last line as it stands, with its number in the draft.
    pub fn last_line(&self, file: FileId) -> Line {
        let rows = &self.rows[&file];
        let text = rows.last().map_or(&[][..], |row| row.text.trim_end_with(|end| matches!(end, '\r' | '\n')));
        Line { text: text.into(), origin: rows.len() as u32 }
    }

    pub fn texts(&self, hunk: &Hunk) -> record::Hunk {
        let old = rows_of(&self.original[hunk.file], hunk.original.clone());
        let new = &self.rows[&hunk.file][hunk.lines.start as usize - 1..hunk.lines.end as usize - 1];
        record::Hunk { old: bstr::concat(old.map(|row| row.text)), new: bstr::concat(new.iter().map(|row| &row.text)) }
    }

    /// The origin of every line.
    pub fn origins(&self) -> FxHashMap<FileId, Vec<u32>> {
        self.rows.iter().map(|(&file, rows)| (file, rows.iter().map(|row| row.origin).collect())).collect()
    }

    /// The counts of the user's lines, for the lines that are still theirs.
    pub fn carry(&self, counts: &LineCounts) -> LineCounts {
        let rows = self
            .rows
            .iter()
            .flat_map(|(&file, rows)| (1..).zip(rows).map(move |(line, row)| (Span { file, line }, row)));
        let count = |(span, row): (Span, &Row)| {
            let count = counts.get(&Span { line: row.origin, ..span })?;
            (row.text.trim_ascii() == self.original[span.file].line(row.origin).trim_ascii()).then_some((span, *count))
        };
        rows.filter_map(count).collect()
    }

    /// The draft after some edits, which are in order, and the lines that each then has.
    pub fn with(&self, edits: &[Edit]) -> (Self, Vec<Range<u32>>) {
        let (mut draft, mut shifts) = (self.clone(), BTreeMap::<FileId, i64>::new());
        let mut apply = |edit: &Edit| {
            let shift = shifts.entry(edit.file).or_default();
            let start = (i64::from(edit.old.start) + *shift) as u32;
            *shift += edit.new.len() as i64 - edit.old.len() as i64;
            draft.replace(self, edit, start);
            start..start + edit.new.len() as u32
        };
        let ranges = edits.iter().map(&mut apply).collect();
        (draft, ranges)
    }

    /// `edit` has the line numbers of `base`, and its first line is now `start`.
    fn replace(&mut self, base: &Self, edit: &Edit, start: u32) {
        let (file, old) = (edit.file, &base.rows[&edit.file][edit.old.start as usize - 1..edit.old.end as usize - 1]);
        let first = base.rows[&file][edit.old.start as usize - 1].origin;
        let mut origin = first;
        let mut row = |line: &Line| {
            let known = line.origin.checked_sub(edit.old.start).and_then(|at| old.get(at as usize));
            origin = known.map_or(origin, |row| row.origin);
            Row { text: [&line.text, self.original[file].line_end(origin)].concat().into(), origin }
        };
        let rows: Vec<Row> = edit.new.iter().map(&mut row).collect();
        let origins = || old.iter().map(|row| row.origin);
        let original = origins().min().unwrap_or(first)..origins().max().map_or(first, |last| last + 1);
        let mut merged = Hunk { file, lines: start..start + old.len() as u32, original, changes: Vec::new() };
        let replaced = merged.lines.clone();
        let overlaps =
            |hunk: &mut Hunk| hunk.file == file && hunk.lines.start < replaced.end && replaced.start < hunk.lines.end;
        let hull = |a: &Range<u32>, b: &Range<u32>| a.start.min(b.start)..a.end.max(b.end);
        for hunk in self.hunks.extract_if(.., overlaps) {
            (merged.lines, merged.original) =
                (hull(&merged.lines, &hunk.lines), hull(&merged.original, &hunk.original));
            merged.changes.extend(hunk.changes);
        }
        merged.changes.extend(edit.changes.iter().cloned());
        merged.lines.end = merged.lines.end + rows.len() as u32 - old.len() as u32;
        self.splice(file, replaced, rows);
        self.hunks.push(merged);
        self.hunks.sort_by_key(|hunk| (hunk.file, hunk.lines.start));
    }

    /// Gives the user's lines back to the hunks that `keeps` refuses.
    pub fn retain(&mut self, keeps: impl Fn(&Hunk) -> bool) {
        for at in (0..self.hunks.len()).rev() {
            if !keeps(&self.hunks[at]) {
                let Hunk { file, lines, original, .. } = self.hunks.remove(at);
                self.splice(file, lines, rows_of(&self.original[file], original).collect());
            }
        }
    }

    fn splice(&mut self, file: FileId, lines: Range<u32>, rows: Vec<Row>) {
        let moved = |line: u32| line + rows.len() as u32 - lines.len() as u32;
        for hunk in self.hunks.iter_mut().filter(|hunk| hunk.file == file && hunk.lines.start >= lines.end) {
            hunk.lines = moved(hunk.lines.start)..moved(hunk.lines.end);
        }
        self.rows.entry(file).or_default().splice(lines.start as usize - 1..lines.end as usize - 1, rows);
    }
}
