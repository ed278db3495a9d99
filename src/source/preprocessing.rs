//! A Fortran source that one command preprocesses and another compiles.
//!
//! It is read with the first one's macros, and with the second one's source form and flags. genacc preprocesses as gfortran does,
//! and a step may not: it may lack `-traditional`, or have flags that genacc does not know. So the two results are compared, and
//! the source is refused unless its code comes out the same.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::flags::FileOption;
use super::options::{FileFlags, Reader};
use super::{Error, Flags, Form, Result, folder_of};

/// How the macros of a C preprocessor differ from gfortran's.
const NOT_GFORTRAN: [&str; 2] = ["-U__GFORTRAN__", "-U_LANGUAGE_FORTRAN"];
const SYSTEM_NAMES: [&str; 2] = ["-Dlinux", "-Dunix"];
const ONE_STEP: &str = "let the compiler preprocess this file itself, with -cpp";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Preprocessing {
    pub directory: PathBuf,
    pub arguments: Vec<String>,
    /// A copy of its output.
    pub text: PathBuf,
    /// The file that held this for the compiler. It may be gone.
    pub compiled: PathBuf,
}

impl Preprocessing {
    /// The flags with which one command would do both steps, given the compiler's.
    pub(super) fn joined_with(&self, mut flags: FileFlags, source: &Path) -> Result<FileFlags> {
        let reader = Reader { folder: &self.directory, is_fortran: true, is_mixed: false, ignored: &[] };
        let own = reader.read(&self.arguments)?.preprocessor;
        if flags.fortran.is_preprocessed(&self.compiled) {
            self.check_second_pass(&flags.preprocessor, source)?;
        }
        let mut options: Vec<FileOption> = self.predefined().map(|option| (option.into(), None)).collect();
        // `-iquote` serves only `#include`, so each kind of include finds its own command's folders first.
        let folders = own.iter().filter(|(option, _)| option == "-I" || option == "-iquote");
        options.extend(folders.map(|(_, path)| ("-iquote".into(), path.clone())));
        options.push(("-I".into(), Some(folder_of(&self.compiled).to_owned())));
        let is_openmp = |(option, _): &FileOption| option == "-fopenmp";
        options.extend(flags.preprocessor.into_iter().filter(|own| own.0 == "-I" || is_openmp(own)));
        if options.iter().any(is_openmp) && !own.iter().any(is_openmp) {
            // `!$` lines are code, though the macro is not defined.
            options.push(("-U_OPENMP".into(), None));
        }
        options.extend(own.into_iter().filter(|(option, _)| option != "-iquote"));
        flags.preprocessor = options;
        let form = if flags.fortran.form_of(&self.compiled) == Form::Free { "free-form" } else { "fixed-form" };
        flags.fortran = flags.fortran.with_all([&form.to_owned()]);
        flags.fortran.preprocesses = Some(true);
        Ok(flags)
    }

    fn predefined(&self) -> impl Iterator<Item = &'static str> {
        let has = |words: &[&str]| self.arguments.iter().any(|word| words.contains(&word.as_str()));
        let is_cpp =
            self.arguments.first().and_then(|path| path.rsplit('/').next()).is_some_and(|own| own.contains("cpp"));
        let is_c = is_cpp || has(&["-xc", "c", "-", "assembler-with-cpp"]);
        let is_strict = has(&["-undef", "-ansi"]) || self.arguments.iter().any(|word| word.starts_with("-std=c"));
        let system_names = SYSTEM_NAMES.into_iter().filter(move |_| !is_strict);
        NOT_GFORTRAN.into_iter().chain(system_names).filter(move |_| is_c)
    }

    fn output(&self, source: &Path) -> Result<Vec<u8>> {
        let lost =
            |error| Error::new(format!("cannot read what the build's preprocessor made of it: {error}"), ONE_STEP);
        std::fs::read(&self.text).map_err(|error| lost(error).in_file(source))
    }

    /// The compiler preprocesses the output again. That must leave it as it is.
    fn check_second_pass(&self, options: &[FileOption], source: &Path) -> Result<()> {
        let text = self.output(source)?;
        let is_directive = |line: &[u8]| line.starts_with(b"#") && !line.starts_with(b"# ");
        let code: Vec<&[u8]> =
            text.lines().filter(|line| !matches!(line.trim_start().first(), Some(b'#' | b'!'))).collect();
        let is_used = |name: &str| {
            let mut words =
                code.iter().flat_map(|line| line.split(|&byte| !byte.is_ascii_alphanumeric() && byte != b'_'));
            words.any(|word| word == name.as_bytes())
        };
        let changes = |(option, _): &FileOption| match option.strip_prefix("-D") {
            Some(definition) => definition.split(['=', '(']).next().is_some_and(is_used),
            None => option == "-include" || option == "-imacros",
        };
        if text.lines().any(is_directive) || options.iter().any(changes) {
            let title = "the build preprocesses this file twice, and the second pass may change it";
            return Err(Error::new(title, "give the first pass all the macros").in_file(source));
        }
        Ok(())
    }

    /// Refuses a source unless the compiler got the `lines` that genacc makes of it, each given with its file and its number.
    pub fn check_reading(&self, source: &Path, lines: &[(PathBuf, u32, Vec<u8>)], flags: &Flags) -> Result<()> {
        let (text, form) = (self.output(source)?, flags.fortran.form_of(source));
        let mut built = text.lines().filter_map(|line| code_of(line, form));
        let title = "the build's preprocessor makes other code of this than gfortran's would";
        let next_step = "run it with -traditional, or let the compiler preprocess this file itself, with -cpp";
        for (path, number, line) in lines {
            let Some(code) = code_of(line, form) else { continue };
            if built.next().as_ref() != Some(&code) {
                return Err(Error::new(title, next_step).at(path, *number));
            }
            if let Some(name) = included_name(line).filter(|name| is_shadowed(name, source, flags)) {
                let title = format!("the compiler includes another `{}` than the one beside this file", name.display());
                return Err(Error::new(title, "give the two different names").at(path, *number));
            }
        }
        built.next().map_or(Ok(()), |_| Err(Error::new(title, next_step).in_file(source)))
    }
}

/// A line without its comment, its blanks, and what stands in double quotes, as `__FILE__` and `__DATE__` do.
fn code_of(line: &[u8], form: Form) -> Option<Vec<u8>> {
    let (label, rest) = match form {
        _ if line.starts_with(b"#") => return None,
        Form::Free => (&[][..], line),
        Form::Fixed { .. } if matches!(line.first(), Some(b'c' | b'C' | b'*')) => return None,
        Form::Fixed { columns } => line[..line.len().min(columns)].split_at(line.len().min(6)),
    };
    let start = line.trim_start();
    let is_continuation = label.starts_with(b"     !");
    if start.is_empty() || start.starts_with(b"!") && !is_continuation {
        return None;
    }
    let (mut code, mut quote) = (label.to_vec(), None);
    for &byte in rest {
        match (quote, byte) {
            (None, b'!') => break,
            (None, b'"' | b'\'') => quote = Some(byte),
            (Some(open), _) if byte == open => quote = None,
            (Some(b'"'), _) => continue,
            _ => {}
        }
        code.extend((!byte.is_ascii_whitespace()).then_some(byte));
    }
    Some(code)
}

fn included_name(line: &[u8]) -> Option<&Path> {
    let (keyword, rest) = line.trim_start().split_at_checked("include".len())?;
    let (quote, rest) = rest.trim_start().split_first()?;
    if !keyword.eq_ignore_ascii_case(b"include") || !b"'\"".contains(quote) {
        return None;
    }
    rest.split_once_str(&[*quote])?.0.to_path().ok()
}

/// genacc looks beside the source first, and the compiler beside the output.
fn is_shadowed(name: &Path, source: &Path, flags: &Flags) -> bool {
    let Ok(beside) = std::fs::read(folder_of(source).join(name)) else { return false };
    let mut folders = flags.settings_of(source).iter().filter(|(option, _)| option == "-I").flat_map(|(_, path)| path);
    folders.find_map(|folder| std::fs::read(folder.join(name)).ok()).is_some_and(|found| found != beside)
}
