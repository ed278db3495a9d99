//! From a file's bytes to its statements: preprocessing, the two source forms, and INCLUDE.

mod columns;
mod conditionals;
mod directives;
mod inactive;
mod other_builds;
mod preprocess;
mod scanner;
mod source_map;
mod switches;
mod unread_builds;

use std::path::PathBuf;

pub use self::columns::FixedFields;
pub use self::directives::{Directive, conditional_lines, directive_lines, thread_regions, written_directives};
pub use self::inactive::{Inactive, InactiveSource};
pub use self::preprocess::AS_GFORTRAN;
use self::scanner::Scanner;
pub use self::source_map::{Bytes, SourceMap};
use super::syntax::AbsentNames;
use crate::ir::Site;
use crate::source::{Compiler, Flags, Result, SourceFile};

/// A line of one of a [`Text`]'s files. File 0 is the one that is compiled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Location {
    pub file: u32,
    pub line: u32,
}

/// One statement, on one line, without blanks.
#[derive(Debug, Default)]
pub struct Card {
    /// In lower case. Each string is between `'`s and blanked out, so that it holds no punctuation.
    pub text: Vec<u8>,
    /// The same bytes as the user wrote them.
    pub spelling: Vec<u8>,
    pub label: Option<u32>,
    /// Where in the text each macro's value starts, and the macro's number.
    pub macros: Vec<(usize, usize)>,
    pub map: SourceMap,
    pub at: Location,
    pub site: Site,
    last: Location,
    /// Whether it starts on a line that continues the one above, after a `;` there.
    starts_midway: bool,
}

#[derive(Debug)]
pub enum Item {
    Statement(Card),
    Directive(Directive),
    Inactive(Inactive),
    /// An INCLUDE of a library's header that is not there.
    AbsentHeader(AbsentNames),
}

/// A macro that stands for an integer.
#[derive(Debug)]
pub struct Macro {
    pub name: String,
    /// Without blanks.
    pub body: Vec<u8>,
    /// The line of the compiled file that defines it, or includes its definition.
    pub line: u32,
    /// Whether its name means this value from there on.
    pub is_steady: bool,
}

#[derive(Debug, Default)]
pub struct Macros {
    pub integers: Vec<Macro>,
    /// Every macro without arguments.
    pub names: Vec<String>,
    /// Whether the values of some stand in place of their names.
    pub lost_names: bool,
    pub clashing: Option<String>,
    /// The preprocessor's conditions under which such a one has another value.
    pub unmarked: Vec<String>,
    pub unread_builds: unread_builds::UnreadBuilds,
}

/// A file with all that it includes.
#[derive(Debug)]
pub struct Text {
    pub files: Vec<PathBuf>,
    pub items: Vec<Item>,
    pub macros: Macros,
}

/// A physical line, as the compiler gets it.
#[derive(Clone, Default)]
struct Line<'a> {
    at: Location,
    text: std::borrow::Cow<'a, [u8]>,
    macros: Vec<(usize, usize)>,
    map: SourceMap,
}

impl Card {
    /// A statement that stands in no file.
    pub fn of_text(text: &[u8]) -> Self {
        Self { text: text.to_vec(), spelling: text.to_vec(), ..Self::default() }
    }

    /// The bytes of the statement, without its label.
    pub fn bytes(&self) -> Bytes {
        self.map.bytes(0..self.text.len())
    }
}

impl Text {
    pub fn read(file: &SourceFile, compiler: &Compiler, flags: &Flags) -> Result<Self> {
        let mut scanner = Scanner::new(&file.path, flags);
        let mut macros = Macros::default();
        if flags.fortran.is_preprocessed(&file.path) {
            let expanded = preprocess::expand(file, compiler, flags.fortran.form_of(&file.path))?;
            scanner.files = expanded.files.iter().map(|included| included.path.clone()).collect();
            let unread_builds;
            (scanner.conditionals, unread_builds) = other_builds::conditionals(file, &expanded, compiler, flags);
            expanded.lines.iter().try_for_each(|line| scanner.add(line))?;
            macros = Macros { unread_builds, ..expanded.macros };
        } else {
            scanner.add_lines(file, 0, (1..=file.line_count()).filter(|&line| !file.is_marked(line)))?;
        }
        let (files, items) = scanner.finish(file)?;
        Ok(Self { files, items, macros })
    }
}

/// The names in some text, in lower case.
pub fn words(text: &[u8]) -> impl Iterator<Item = String> {
    let words =
        text.split(|&byte| !is_name_byte(byte)).filter(|word| word.first().is_some_and(u8::is_ascii_alphabetic));
    words.map(|word| String::from_utf8_lossy(word).to_ascii_lowercase())
}

pub fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$')
}
