//! Source text to [`Program`]. Nothing outside this module knows tree-sitter or a language's rules.

pub mod c;
mod tree;

use crate::ir::Program;
use crate::source::{Compiler, Error, Language, Result, Sources};

/// Reads all given files as one program. Headers that they include are added to `sources`.
pub fn read_program(sources: &mut Sources, compiler: &Compiler) -> Result<Program> {
    if !sources.given().any(|(_, file)| file.language() == Some(Language::C)) {
        return Err(Error::new(
            "none of the given files is a C source file",
            "name the program's .c files; genacc reads no other language",
        ));
    }
    let mut program = c::read(sources, compiler)?;
    program.has_foreign_files = sources.given().any(|(_, file)| file.language() == Some(Language::Foreign));
    program.finish();
    Ok(program)
}
