//! Files as bytes, places in them, the settings beside them, and the compiler that preprocesses them.

pub mod clang;
mod compiler;
mod database;
mod error;
mod file;
mod files;
mod flags;
mod fortran;
pub mod gcc;
pub mod gcov;
pub mod interrupt;
pub mod lexer;
mod marks;
mod options;
mod paths;
mod preprocessing;
mod settings;
pub mod shell;
mod stated;
mod write;

pub use compiler::Compiler;
pub use database::{Compilation, DATABASE_NAMES, Database, Databases};
pub use error::{Error, Result};
pub use file::{FileId, Language, SourceFile, Span};
pub use files::{Sources, read_text};
pub use flags::Flags;
pub use fortran::{Form, FortranFlags};
pub use gcov::LineCounts;
pub use marks::{
    C_CLOSING, C_MARK, C_OPENINGS, FORTRAN_MARK, GUARD_MACRO, NAN_STAND_IN, RESTRUCTURED, WITH_MACRO, WITHOUT_OPENMP,
    c_stop, fortran_code, is_mark,
};
pub use options::fortran_flags;
pub use paths::{common_folder, folder_of, from_here, nearest, repository_of, resolved, runnable_anywhere};
pub use preprocessing::Preprocessing;
pub use settings::{FILE_NAME as SETTINGS_NAME, Settings};
pub use stated::{Kind, Statement, Subject};
pub use write::{Replacement, check_unchanged, check_untouched, note_start, write_all};
