//! Files as bytes, places in them, and the compiler that preprocesses them.

mod compiler;
mod error;
mod file;
mod files;
mod fortran;
pub mod interrupt;
mod paths;
mod write;

pub use compiler::{Compiler, Flags, folder_of};
pub use error::{Error, Result};
pub use file::{C_CLOSING, C_MARK, C_OPENING, FORTRAN_MARK, FileId, Language, SourceFile, Span};
pub use files::Sources;
pub use fortran::{Form, FortranFlags};
pub use paths::{common_folder, resolved};
pub use write::{Replacement, write_all};
