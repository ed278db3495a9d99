//! Finding and reading the files of one program.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::stated::in_comments;
use super::{Error, FileId, Form, FortranFlags, Language, Result, SourceFile, Statement};

const MAX_FILE_BYTES: u64 = 64 << 20;

#[derive(Debug, Default)]
pub struct Sources {
    files: Vec<SourceFile>,
    by_real_path: FxHashMap<PathBuf, FileId>,
}

impl Sources {
    /// Reads the named files, and every source file in the named folders.
    pub fn read(paths: &[PathBuf]) -> Result<Self> {
        let mut sources = Self::default();
        Self::list(paths)?.iter().try_for_each(|path| sources.add_given(path))?;
        if sources.files.is_empty() {
            return Err(Error::new("no source files found", "name C or Fortran files, or a folder that holds some"));
        }
        Ok(sources)
    }

    /// The paths of those files.
    pub fn list(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let mut found = Vec::new();
        for root in paths {
            let is_folder = root.metadata().map_err(|error| unreadable(root, error))?.is_dir();
            if !is_folder && Language::of(root).is_none() {
                return Err(Error::new("not a source file", "name C or Fortran files, or their folder").in_file(root));
            }
            let walk = ignore::WalkBuilder::new(root)
                .standard_filters(false)
                .hidden(true)
                .sort_by_file_path(Path::cmp)
                .build();
            for entry in walk {
                let path = entry.map_err(|error| unreadable(root, error))?.into_path();
                if Language::of(&path).is_some() && !path.is_dir() {
                    found.push(path.strip_prefix(".").unwrap_or(&path).to_owned());
                }
            }
        }
        Ok(found)
    }

    fn add_given(&mut self, path: &Path) -> Result<()> {
        let real = path.canonicalize().map_err(|error| unreadable(path, error))?;
        if self.by_real_path.contains_key(&real) {
            return Ok(());
        }
        let bytes = read_plain(path, MAX_FILE_BYTES, "split the file, or leave it out")?;
        if is_utf_16(&bytes) {
            return Err(Error::new("the file is UTF-16, which compilers do not read", "save it as UTF-8").at(path, 1));
        }
        self.push(real, SourceFile::new(path.to_owned(), bytes, true));
        Ok(())
    }

    /// The id of a file that the preprocessor included. It is read only for excerpts.
    pub fn add_included(&mut self, real: &Path) -> FileId {
        self.find(real).unwrap_or_else(|| {
            let bytes = std::fs::read(real).unwrap_or_default();
            self.push(real.to_owned(), SourceFile::new(real.to_owned(), bytes, false))
        })
    }

    fn push(&mut self, real: PathBuf, file: SourceFile) -> FileId {
        let id = FileId(self.files.len() as u32);
        self.by_real_path.insert(real, id);
        self.files.push(file);
        id
    }

    /// The given files with other contents.
    pub fn with_texts(&self, text_of: impl Fn(FileId, &SourceFile) -> Vec<u8>) -> Self {
        let files: Vec<_> =
            self.given().map(|(id, file)| SourceFile::new(file.path.clone(), text_of(id, file), true)).collect();
        let mut by_real_path = self.by_real_path.clone();
        by_real_path.retain(|_, id| self[*id].given);
        Self { files, by_real_path }
    }

    /// Looks a file up by its canonical path.
    pub fn find(&self, real: &Path) -> Option<FileId> {
        self.by_real_path.get(real).copied()
    }

    /// In no particular order.
    pub(super) fn real_paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.by_real_path.keys()
    }

    pub fn stated_in_comments(&self, flags: &FortranFlags) -> Result<Vec<Statement>> {
        let own = |(id, file): (FileId, &SourceFile)| in_comments(id, file, flags.form_of(&file.path) != Form::Free);
        Ok(self.given().map(own).collect::<Result<Vec<_>>>()?.concat())
    }

    pub fn all(&self) -> impl Iterator<Item = &SourceFile> {
        self.files.iter()
    }

    /// The files that the user named.
    pub fn given(&self) -> impl Iterator<Item = (FileId, &SourceFile)> {
        (0..).map(FileId).zip(&self.files).filter(|(_, file)| file.given)
    }
}

impl std::ops::Index<FileId> for Sources {
    type Output = SourceFile;

    fn index(&self, id: FileId) -> &SourceFile {
        &self.files[id.0 as usize]
    }
}

/// A file other than a source as text, without a byte-order mark.
pub fn read_text(path: &Path, max_bytes: u64) -> Result<String> {
    let bytes = read_plain(path, max_bytes, "check the path")?;
    if is_utf_16(&bytes) {
        return Err(Error::new("the file is UTF-16", "save it as UTF-8").at(path, 1));
    }
    Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
}

/// Refuses a pipe, a device or a huge file, with `next_step` as the help.
fn read_plain(path: &Path, max_bytes: u64, next_step: &str) -> Result<Vec<u8>> {
    let metadata = path.metadata().map_err(|error| unreadable(path, error))?;
    if !metadata.is_file() || metadata.len() > max_bytes {
        let title = format!("not a plain file of at most {} MiB", max_bytes >> 20);
        return Err(Error::new(title, next_step).in_file(path));
    }
    std::fs::read(path).map_err(|error| unreadable(path, error))
}

fn is_utf_16(bytes: &[u8]) -> bool {
    bytes.starts_with(b"\xFF\xFE") || bytes.starts_with(b"\xFE\xFF")
}

fn unreadable(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::new(format!("cannot read it: {cause}"), "check the path and its permissions").in_file(path)
}
