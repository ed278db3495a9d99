//! What `--restructure` has replaced in a file, kept beside it so that `strip` and `verify` can have the original back.
//!
//! The record of `src/a.c` is `src/.genacc/a.c.undo`. After a line with its version it has one hunk for each changed region,
//! the oldest first: `@@`, the user's lines behind `-`, and the new ones behind `+`. It holds no line number and no path, so it
//! stays right when the rest of the file is edited or the folder moves.
//!
//! Undoing goes from the newest hunk to the oldest. It finds a hunk's new lines, in whatever layout a formatter has given them,
//! and puts the old ones in their place. Lines that the user has edited are not found, and so are never overwritten.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::Restructuring;
use super::locate::{Found, locate};
use crate::emit::rewrite;
use crate::source::{Error, Language, Replacement, Result, SourceFile, Sources};

use crate::source::RESTRUCTURED;
const FOLDER: &str = ".genacc";
const FIRST_LINE: &str = "genacc undo record 1";

/// Whole lines of a file without its directives, before and after a change.
#[derive(Clone, Debug, Default)]
pub struct Hunk {
    pub old: Vec<u8>,
    pub new: Vec<u8>,
}

/// A file as it was before `--restructure`, as far as its record tells.
pub struct Original {
    pub text: Vec<u8>,
    /// Where its record is, or would be.
    pub record: PathBuf,
    /// How many hunks were undone.
    pub undone: usize,
    /// How many stand in the file neither in their old form nor in their new one.
    pub missing: usize,
    /// The line of the file where restructured code starts that could not be undone.
    pub left_at: Option<u32>,
    /// The hunks of both kinds.
    open: Vec<Hunk>,
}

impl Original {
    /// Also takes out genacc's directives, and the `dropped` lines.
    pub fn of(file: &SourceFile, dropped: &[u32]) -> Result<Self> {
        let record = record_of(&file.path);
        let hunks = read(&record)?.map(|bytes| parse(&record, bytes)).transpose()?.unwrap_or_default();
        let mut text = rewrite(file, &[], dropped);
        let is_fortran = file.language() == Some(Language::Fortran);
        let mut hunks: Vec<(Hunk, bool)> = hunks.into_iter().map(|hunk| (hunk, false)).collect();
        for (hunk, is_undone) in hunks.iter_mut().rev() {
            *is_undone = hunk.undo(&mut text, is_fortran);
        }
        let heading = text.lines().find(|line| line.contains_str(RESTRUCTURED));
        let left_at =
            heading.map(|heading| (1..=file.line_count()).find(|&line| file.line(line) == heading).unwrap_or(1));
        // The user may have gone back by other means.
        let is_gone =
            |hunk: &Hunk| heading.is_none() && (hunk.old.is_empty() || locate(&text, &hunk.old, is_fortran).is_some());
        hunks.retain(|(hunk, is_undone)| *is_undone || !is_gone(hunk));
        let undone = hunks.iter().filter(|(_, is_undone)| *is_undone).count();
        let (missing, open) = (hunks.len() - undone, hunks.into_iter().map(|(hunk, _)| hunk).collect());
        Ok(Self { text, record, undone, missing, left_at, open })
    }

    /// Whether the user has edited restructured code, so that undoing it would lose the edit.
    pub fn has_conflict(&self) -> bool {
        self.missing > 0 && self.left_at.is_some()
    }

    /// Deletes the record, unless it holds code that is nowhere else.
    pub fn delete_record(&self) {
        // One that stays does no harm, since its hunks are no longer found.
        if self.missing == 0 && std::fs::remove_file(&self.record).is_ok() {
            _ = self.record.parent().map(std::fs::remove_dir);
        }
    }
}

impl Hunk {
    /// Tells whether the text had the new lines.
    fn undo(&self, text: &mut Vec<u8>, is_fortran: bool) -> bool {
        match locate(text, &self.new, is_fortran) {
            None => return false,
            Some(Found::Exactly(place)) => _ = text.splice(place, self.old.iter().copied()),
            Some(Found::Reformatted { place, starts_line }) => {
                let line_end: &[u8] = if text[place.clone()].contains_str("\r\n") { b"\r\n" } else { b"\n" };
                let lines = self.old.lines().flat_map(|line| [line, line_end]);
                text.splice(place, bstr::concat([if starts_line { b"" } else { line_end }].into_iter().chain(lines)));
            }
        }
        true
    }
}

/// Makes sure that undoing some hunks in `changed` gives `file`.
pub fn check_undoing(file: &SourceFile, changed: &SourceFile, hunks: &[Hunk]) -> Result<()> {
    let (mut text, is_fortran) = (changed.bytes.clone(), file.language() == Some(Language::Fortran));
    let are_found = hunks.iter().rev().all(|hunk| hunk.undo(&mut text, is_fortran));
    if are_found && text.trim_end() == rewrite(file, &[], &[]).trim_end() {
        return Ok(());
    }
    let title = "genacc could not undo its changes to this file, so no file was changed";
    Err(Error::new(title, "leave --restructure out, and report this").in_file(&file.path))
}

/// The records of the given files that have one, or get one from `changes`.
pub fn records(sources: &Sources, changes: Option<&Restructuring>) -> Result<Vec<Replacement>> {
    let mut all = Vec::new();
    for (id, file) in sources.given() {
        let target = record_of(&file.path);
        let bytes = match changes.and_then(|changes| changes.hunks.get(&id)) {
            Some(added) => Some(written(Original::of(file, &[])?.open.iter().chain(added))),
            None => read(&target)?,
        };
        all.extend(bytes.map(|bytes| Replacement { target, origin: file.path.clone(), bytes }));
    }
    Ok(all)
}

/// Where the record of a file lies.
pub fn record_beside(source: &Path) -> PathBuf {
    let mut name = source.file_name().unwrap_or_default().to_owned();
    name.push(".undo");
    source.with_file_name(FOLDER).join(name)
}

/// A link has the record of the file behind it.
fn record_of(source: &Path) -> PathBuf {
    match source.canonicalize() {
        Ok(real) if source.is_symlink() => record_beside(&real),
        _ => record_beside(source),
    }
}

fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    if !path.is_file() {
        return Ok(None);
    }
    let unreadable = |error| Error::new(format!("cannot read it: {error}"), "check its permissions").in_file(path);
    std::fs::read(path).map(Some).map_err(unreadable)
}

fn lines(bytes: Vec<u8>) -> Vec<Vec<u8>> {
    let file = SourceFile::new(PathBuf::new(), bytes, false);
    (1..=file.line_count()).map(|line| file.saved_line(line).to_vec()).collect()
}

fn written<'a>(hunks: impl Iterator<Item = &'a Hunk>) -> Vec<u8> {
    let mut bytes = format!("{FIRST_LINE}\n").into_bytes();
    for hunk in hunks {
        bytes.extend(b"@@\n");
        for (sign, side) in [(b'-', &hunk.old), (b'+', &hunk.new)] {
            lines(side.clone()).into_iter().for_each(|line| bytes.extend([sign].into_iter().chain(line)));
        }
    }
    bytes
}

fn parse(path: &Path, bytes: Vec<u8>) -> Result<Vec<Hunk>> {
    let (lines, mut hunks) = (lines(bytes), Vec::<Hunk>::new());
    if lines.first().is_none_or(|first| first.trim() != FIRST_LINE.as_bytes()) {
        let title = format!("this genacc only reads records that start with `{FIRST_LINE}`");
        return Err(Error::new(title, "use the genacc that wrote it, or restore it from your history").at(path, 1));
    }
    let damaged = |line| Error::new("this record is damaged", "restore it from your history").at(path, line);
    for (number, line) in (1..).zip(&lines).skip(1) {
        match (line.split_first(), hunks.last_mut()) {
            _ if line.trim() == b"@@" => hunks.push(Hunk::default()),
            (Some((b'-', text)), Some(hunk)) if hunk.new.is_empty() => hunk.old.extend(text),
            (Some((b'+', text)), Some(hunk)) => hunk.new.extend(text),
            _ => return Err(damaged(number)),
        }
    }
    if hunks.iter().any(|hunk| !hunk.new.contains_str(RESTRUCTURED)) {
        return Err(damaged(lines.len() as u32));
    }
    Ok(hunks)
}
