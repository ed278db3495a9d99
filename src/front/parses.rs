//! The syntax trees of an earlier reading, so that the next one parses only the files that have changed.

use rustc_hash::FxHashMap;

use super::{c, fortran};
use crate::source::{FileId, SourceFile};

/// All readings that share these must have the same flags and the same included files.
#[derive(Default)]
pub struct Parses {
    pub(super) c: Shelf<c::ParsedUnit>,
    pub(super) fortran: Shelf<fortran::File>,
    pub(super) intrinsic_modules: Option<fortran::File>,
}

/// The last parse of each file, with the text that it was made from.
pub(super) struct Shelf<T>(FxHashMap<FileId, (Vec<u8>, T)>);

impl<T> Default for Shelf<T> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}

impl<T> Shelf<T> {
    pub fn take(&mut self, id: FileId, file: &SourceFile) -> Option<T> {
        let (bytes, parsed) = self.0.remove(&id)?;
        (bytes == file.bytes).then_some(parsed)
    }

    pub fn put(&mut self, id: FileId, file: &SourceFile, parsed: T) {
        self.0.insert(id, (file.bytes.clone(), parsed));
    }
}
