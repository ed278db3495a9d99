//! From an instruction in a scratch build to a line of the user's file.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use bstr::ByteSlice;
use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices};

use super::Workshop;
use super::build::Build;
use super::process::number;
use super::text::excerpt;
use super::tree::Texts;
use crate::front::Directive;
use crate::source::gcc::Gcc;
use crate::source::{Result, SourceFile};

/// With DWARF 5, addr2line names the compiled file in place of the one that a line marker names.
pub const LINE_TABLES: &str = "-gdwarf-4 -g1";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Located {
    pub file: PathBuf,
    /// In the user's file. A line that only the copy has gets the number of the next one.
    pub line: u32,
    /// In the copy that was built.
    built_line: u32,
    /// What the copy has there. Empty for a file that was not given.
    pub text: String,
}

/// A file as it was built, beside the user's own.
struct EditedFile<'a> {
    original: &'a SourceFile,
    edited: SourceFile,
    changes: Vec<DiffOp>,
    directives: Vec<Directive>,
}

impl Workshop<'_> {
    /// `code` is an address and a binary, as the runtime reports them. `texts` are what that was built from.
    pub(super) fn locate(&self, code: &[u8], build: &Build, texts: &Texts) -> Result<Option<Located>> {
        Ok(self.locate_all(&[code], build, texts)?.pop().flatten())
    }

    pub(super) fn locate_all(&self, codes: &[&[u8]], build: &Build, texts: &Texts) -> Result<Vec<Option<Located>>> {
        let mut by_binary: BTreeMap<&[u8], Vec<(usize, &OsStr)>> = BTreeMap::new();
        for (at, code) in codes.iter().enumerate() {
            if let Some((address, binary)) = code.split_once_str(" ") {
                by_binary.entry(binary).or_default().push((at, OsStr::from_bytes(address)));
            }
        }
        let addr2line = self.program("addr2line")?.unwrap_or("addr2line".into());
        let (mut found, mut files) = (vec![None; codes.len()], BTreeMap::new());
        for (binary, addresses) in by_binary {
            let mut command = Command::new(&addr2line);
            command.arg("-e").arg(OsStr::from_bytes(binary)).args(addresses.iter().map(|(_, address)| address));
            // The verdict stands without a line, so a missing tool is no error.
            let answers = self.tool(&mut command).map(|run| run.read("stdout")).unwrap_or_default();
            for (&(at, _), answer) in addresses.iter().zip(answers.lines()) {
                let Some((real, line)) = self.read_answer(answer, build) else { continue };
                let file = files.entry(real.clone()).or_insert_with(|| self.edited_file(&real, texts));
                found[at] = Some(place_in(file.as_ref(), &real, line));
            }
        }
        Ok(found)
    }

    /// The real path of the user's file, and the line in its copy.
    fn read_answer(&self, answer: &[u8], build: &Build) -> Option<(PathBuf, u32)> {
        let (path, rest) = answer.rsplit_once_str(":")?;
        let built = Path::new(OsStr::from_bytes(path)).canonicalize().ok()?;
        let name = built.strip_prefix(build.folder.join("files")).unwrap_or(&built);
        Some((self.tree.root.join(name).canonicalize().ok()?, number(rest.fields().next()?)? as u32))
    }

    /// A line of one of `texts`.
    pub(super) fn place(&self, real: &Path, line: u32, texts: &Texts) -> Located {
        place_in(self.edited_file(real, texts).as_ref(), real, line)
    }

    fn edited_file(&self, real: &Path, texts: &Texts) -> Option<EditedFile<'_>> {
        let original = &self.subject.sources[self.subject.sources.find(real)?];
        let edited = SourceFile::new(original.path.clone(), texts.get(real)?.clone(), false);
        let [old, new] =
            [original, &edited].map(|file| (1..=file.line_count()).map(|line| file.line(line)).collect::<Vec<_>>());
        let changes = capture_diff_slices(Algorithm::Myers, &old, &new);
        let directives = self.subject.dialect.family().directives(&edited, &self.options.flags.fortran);
        Some(EditedFile { original, edited, changes, directives })
    }
}

fn place_in(file: Option<&EditedFile>, real: &Path, line: u32) -> Located {
    let Some(file) = file.filter(|file| (1..=file.edited.line_count()).contains(&line)) else {
        return Located { file: real.to_owned(), line, built_line: line, text: String::new() };
    };
    // gfortran names the last line of a directive.
    let directive = file.directives.iter().find(|directive| directive.written.lines.contains(&line));
    let built_line = directive.map_or(line, |directive| directive.line);
    let index = built_line as usize - 1;
    let old_index = file.changes.iter().find(|change| change.new_range().contains(&index)).map_or(index, |change| {
        change.old_range().start + if change.tag() == DiffTag::Equal { index - change.new_range().start } else { 0 }
    });
    let text = excerpt(file.edited.line(built_line).trim(), 0);
    Located { file: file.original.path.clone(), line: old_index as u32 + 1, built_line, text }
}

impl fmt::Display for Located {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = if self.text.is_empty() { "" } else { ": " };
        write!(f, "{}:{}{separator}{}", self.file.display(), self.line, self.text)
    }
}
