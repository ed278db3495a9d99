//! Files as bytes, places in them, and the compiler that preprocesses them.

mod compiler;
mod error;
mod file;
mod files;
mod write;

pub use compiler::{Compiler, Flags};
pub use error::{Error, Result};
pub use file::{FileId, Language, MARK, SourceFile, Span};
pub use files::Sources;
pub use write::{Replacement, write_all};
