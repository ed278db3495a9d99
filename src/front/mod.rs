//! Source text to [`Program`]. Nothing outside this module knows tree-sitter or a language's rules.

mod assertions;
mod c;
mod cpp;
mod directives;
mod fortran;
mod lines;
mod outline;
mod parses;
mod stops;
mod tree;

use std::path::PathBuf;

use bstr::ByteSlice;

pub use self::c::{Lexeme, lex as lex_c};
pub use self::directives::{Clause, Directive, Family};
pub use self::fortran::{FixedFields, conditional_lines as fortran_openmp_lines, token_length as fortran_token_length};
pub use self::lines::{Lexed, c_code_lines, fortran_code_lines, lex_c_file, preprocessor_word};
pub use self::outline::{Outline, outline};
pub use self::parses::Parses;
use crate::ir::Program;
use crate::source::{Compiler, Error, Flags, FortranFlags, Language, Result, SourceFile, Sources, Statement};

/// Lowering and the analyses recurse over the code, so its depth is limited.
const MAX_DEPTH: usize = 2000;

/// Reads all given files as one program. The files that they include are added to `sources`.
pub fn read_program(
    sources: &mut Sources,
    compiler: &Compiler,
    flags: &Flags,
    statements: &[Statement],
) -> Result<Program> {
    read_changed(sources, compiler, flags, statements, &mut Parses::default())
}

/// The same, without parsing a file again that an earlier call had in the same form.
pub fn read_changed(
    sources: &mut Sources,
    compiler: &Compiler,
    flags: &Flags,
    statements: &[Statement],
    parses: &mut Parses,
) -> Result<Program> {
    let has = |sources: &Sources, language| sources.given().any(|(_, file)| file.language() == Some(language));
    if !has(sources, Language::C) && !has(sources, Language::Fortran) {
        return Err(Error::new(
            "none of the given files is a C or Fortran source file",
            "name the program's .c, .f or .f90 files; genacc reads no other language",
        ));
    }
    let mut program = c::read(sources, compiler, flags, &mut parses.c)?;
    let declared = assertions::declared_routines(statements);
    assertions::redirect_calls(&mut program, &declared);
    fortran::read(sources, compiler, flags, &declared, &mut program, parses)?;
    assertions::resolve(&mut program, sources, statements, &declared)?;
    program.has_foreign_files = has(sources, Language::Foreign);
    if !program.thread_regions.is_empty() {
        program.team_queries = directives::team_queries(sources);
    }
    program.finish();
    debug_assert_eq!(program.validate(), Ok(()));
    Ok(program)
}

/// The preprocessor's output for a file, definitions included, each line with its file and number.
pub fn preprocessed(
    file: &SourceFile,
    compiler: &Compiler,
    flags: &FortranFlags,
) -> Result<Vec<(PathBuf, u32, Vec<u8>)>> {
    let options = match file.language() {
        Some(Language::Fortran) if !flags.is_preprocessed(&file.path) => return Ok(Vec::new()),
        Some(Language::Fortran) => [&fortran::AS_GFORTRAN[..], &["-traditional-cpp", "-dD"]].concat(),
        _ => vec!["-E", "-dD"],
    };
    let (text, mut files) = (compiler.run(&file.path, &options, &cpp::compiler_input(file))?, Vec::new());
    let mut origin = cpp::Origin::new(&file.path, &mut files);
    let line = |text: &[u8]| {
        (!origin.advance(text, &mut files)).then(|| (files[origin.file].path.clone(), origin.line, text.to_vec()))
    };
    Ok(text.lines().filter_map(line).collect())
}

pub fn is_c_keyword(word: &str) -> bool {
    c::keyword(word.as_bytes()).is_some()
}

/// The lines of every OpenACC and OpenMP directive in a file.
pub fn directive_lines(file: &SourceFile) -> Vec<u32> {
    match file.language() {
        Some(Language::C | Language::CHeader) => c::directive_lines(file),
        Some(Language::Fortran) => fortran::directive_lines(file),
        _ => Vec::new(),
    }
}

/// The program of one file, and its text.
#[cfg(test)]
pub fn read_text(name: &str, text: &str) -> (Program, Sources) {
    let folder = tempfile::tempdir().unwrap();
    let (path, flags) = (folder.path().join(name), Flags::default());
    std::fs::write(&path, text).unwrap();
    let compiler = Compiler::new(std::path::Path::new("gcc"), &flags).unwrap();
    let mut sources = Sources::read(&[path]).unwrap();
    (read_program(&mut sources, &compiler, &flags, &[]).unwrap(), sources)
}

#[cfg(test)]
mod ir_tests;
#[cfg(test)]
mod tests;
