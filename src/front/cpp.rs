//! What both languages need of the C preprocessor's input and output.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::source::{Compiler, SourceFile};

#[derive(Debug, Default)]
pub struct Included {
    pub path: PathBuf,
    pub is_system: bool,
    /// The lines that this build compiles, for files that are not the system's.
    pub active_lines: FxHashSet<u32>,
}

/// The file as the compiler should see it: without genacc's lines, and with true line numbers.
pub fn compiler_input(file: &SourceFile) -> Vec<u8> {
    let mut text = Vec::with_capacity(file.bytes.len());
    for line in 1..=file.line_count() {
        if !file.is_marked(line) && !is_line_directive(file.line(line)) {
            text.extend_from_slice(file.line(line));
        }
        text.push(b'\n');
    }
    // DOS editors end a file with Ctrl-Z.
    text.truncate(text.trim_end_with(|c| c == '\x1A' || c == '\n').len());
    text.extend_from_slice(b"\n\n");
    text
}

/// The line above which a file can take a last one. DOS editors end it with Ctrl-Z.
pub fn end_of(file: &SourceFile) -> u32 {
    file.line_count() + u32::from(!file.line(file.line_count()).starts_with(b"\x1A"))
}

pub fn is_line_directive(line: &[u8]) -> bool {
    let directive = line.trim_start().strip_prefix(b"#").map(ByteSlice::trim_start);
    let number = directive.map(|text| text.strip_prefix(b"line").unwrap_or(text).trim_start());
    number.is_some_and(|text| text.first().is_some_and(u8::is_ascii_digit)) && !line.contains_str("*/")
}

/// Follows the line markers in the preprocessor's output.
pub struct Origin<'a> {
    main: &'a Path,
    by_name: FxHashMap<Vec<u8>, usize>,
    pub file: usize,
    pub line: u32,
}

impl<'a> Origin<'a> {
    pub fn new(main: &'a Path, files: &mut Vec<Included>) -> Self {
        if files.is_empty() {
            files.push(Included { path: main.to_owned(), ..Included::default() });
        }
        Self { main, by_name: FxHashMap::default(), file: 0, line: 0 }
    }

    /// Moves on to `text`, and tells whether it was a marker.
    pub fn advance(&mut self, text: &[u8], files: &mut Vec<Included>) -> bool {
        let marker = || {
            let (number, rest) = text.strip_prefix(b"# ")?.split_once_str(" \"")?;
            let (name, flags) = rest.rsplit_once_str("\"")?;
            Some((number.to_str().ok()?.parse::<u32>().ok()?, name, flags))
        };
        let Some((line, name, flags)) = marker() else {
            self.line = self.line.wrapping_add(1);
            return false;
        };
        self.line = line.wrapping_sub(1);
        self.file = *self.by_name.entry(name.to_vec()).or_insert_with(|| {
            let path = Compiler::resolve(self.main, &name.replace("\\\"", "\"").replace("\\\\", "\\"));
            files.iter().position(|file| file.path == path).unwrap_or_else(|| {
                // Later markers carry flag 3 around any system macro, so only the first counts.
                let is_system = flags.contains(&b'3') || name == b"<built-in>";
                files.push(Included { path, is_system, ..Included::default() });
                files.len() - 1
            })
        });
        true
    }
}

/// The name and body of `#define NAME body`, if it takes no arguments.
pub fn object_macro(line: &[u8]) -> Option<(&[u8], &[u8])> {
    line.strip_prefix(b"#define ")?.split_once_str(" ").filter(|(name, _)| !name.contains(&b'('))
}

/// The name in a macro's definition, if it would replace a word of genacc's directives.
pub fn clashing_name(definition: &[u8]) -> Option<&'static str> {
    const PLAIN: &str =
        "parallel update enter exit routine declare data loop gang worker vector seq if_present min max";
    const CALLED: &str = "copy copyin copyout create delete present self device private reduction collapse num_gangs num_workers vector_length";
    let name = definition.split(|byte| matches!(byte, b' ' | b'(')).next()?;
    let takes_arguments = definition.get(name.len()) == Some(&b'(');
    CALLED.split(' ').chain(PLAIN.split(' ').filter(|_| !takes_arguments)).find(|word| word.as_bytes() == name)
}
