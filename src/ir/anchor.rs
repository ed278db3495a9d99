//! Where in the user's text a statement, an expression or a place was written.

use std::num::NonZeroU32;
use std::ops::Range;

use crate::source::FileId;

/// Some bytes of a file as it stands on disk. It has none for what a macro, an included file or the front end wrote.
///
/// All anchors are equal, so that two expressions are equal wherever they were written.
#[derive(Clone, Copy, Debug, Default)]
pub struct Anchor(Option<(FileId, u32, NonZeroU32)>);

impl Anchor {
    pub const NONE: Self = Self(None);

    pub fn new(file: FileId, bytes: Option<Range<u32>>) -> Self {
        match bytes {
            Some(bytes) if !bytes.is_empty() => Self(NonZeroU32::new(bytes.end).map(|end| (file, bytes.start, end))),
            _ => Self::NONE,
        }
    }

    pub fn bytes(self) -> Option<(FileId, Range<usize>)> {
        self.0.map(|(file, start, end)| (file, start as usize..end.get() as usize))
    }
}

impl PartialEq for Anchor {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}
