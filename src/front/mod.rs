//! Source text to [`Program`]. Nothing outside this module knows tree-sitter or a language's rules.

mod assertions;
mod c;
mod cpp;
mod fortran;
mod openacc;
mod outline;
mod tree;

pub use self::openacc::{Directive, openacc_directives};

pub use self::outline::{Outline, outline};
use crate::ir::Program;
use crate::source::{Compiler, Error, Flags, Language, Result, SourceFile, Sources, Statement};

/// Lowering and the analyses recurse over the code, so its depth is limited.
const MAX_DEPTH: usize = 2000;

/// Reads all given files as one program. The files that they include are added to `sources`.
pub fn read_program(
    sources: &mut Sources,
    compiler: &Compiler,
    flags: &Flags,
    statements: &[Statement],
) -> Result<Program> {
    let has = |sources: &Sources, language| sources.given().any(|(_, file)| file.language() == Some(language));
    if !has(sources, Language::C) && !has(sources, Language::Fortran) {
        return Err(Error::new(
            "none of the given files is a C or Fortran source file",
            "name the program's .c, .f or .f90 files; genacc reads no other language",
        ));
    }
    let mut program = c::read(sources, compiler)?;
    let declared = assertions::declared_routines(statements);
    assertions::redirect_calls(&mut program, &declared);
    fortran::read(sources, compiler, flags, &declared, &mut program)?;
    assertions::resolve(&mut program, sources, statements, &declared)?;
    program.has_foreign_files = has(sources, Language::Foreign);
    program.finish();
    Ok(program)
}

/// The lines of every OpenACC and OpenMP directive in a file.
pub fn directive_lines(file: &SourceFile) -> Vec<u32> {
    match file.language() {
        Some(Language::C | Language::CHeader) => c::directive_lines(file),
        Some(Language::Fortran) => fortran::directive_lines(file),
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests;
