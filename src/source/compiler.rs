//! Running the user's C compiler, as a preprocessor and as the judge of syntax.

use std::ffi::OsString;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use bstr::ByteSlice;

use super::{Error, Flags, Result, folder_of, runnable_anywhere};

/// The name that the compiler gives to text on its standard input.
const STDIN: &str = "<stdin>";
/// The line marker that only Clang writes. GCC spells it with a hyphen.
const CLANGS_FLAGS: &str = "\n# 1 \"<command line>\"";
const MAX_EXPANDED_BYTES: usize = 256 << 20;

#[derive(Clone, Debug)]
pub struct Compiler {
    program: OsString,
    /// The words of the command line's flags, which come after each file's own.
    words: Vec<OsString>,
    flags: Flags,
}

impl Compiler {
    pub fn new(program: &Path, flags: &Flags) -> Result<Self> {
        // The compiler runs in each file's folder, so relative paths would break.
        let absolute =
            |path: &Path| std::path::absolute(path).map_err(|error| Error::new(error, "check the path").in_file(path));
        let mut words = Vec::new();
        for dir in &flags.include_dirs {
            words.extend(["-I".into(), absolute(dir)?.into()]);
        }
        for define in &flags.defines {
            words.extend(["-D".into(), define.into()]);
        }
        Ok(Self { program: runnable_anywhere(program).into(), words, flags: flags.clone() })
    }

    /// Compiles `text` as if it were the file at `path`, with the user's flags.
    pub fn run(&self, path: &Path, options: &[&str], text: &[u8]) -> Result<Vec<u8>> {
        let flags: Vec<OsString> = self.flags.words_of(path).chain(self.words.iter().cloned()).collect();
        self.run_with(path, options, &flags, text)
    }

    /// Resolves includes and conditions, and leaves every macro unexpanded below its definition.
    pub fn resolve_directives(&self, path: &Path, options: &[&str], text: &[u8]) -> Result<Vec<u8>> {
        let resolved = self.run(path, &[options, &["-fdirectives-only"]].concat(), text)?;
        if !resolved.contains_str(CLANGS_FLAGS) {
            // Under `-fopenmp`, GCC drops each OpenMP directive here, and its line with it. Only the flag's macros are needed.
            let mut flags: Vec<OsString> = self.flags.words_of(path).chain(self.words.iter().cloned()).collect();
            let version = || resolved.lines().find_map(|line| line.strip_prefix(b"#define _OPENMP "));
            let Some(version) = flags.contains(&"-fopenmp".into()).then(version).flatten() else { return Ok(resolved) };
            flags.retain(|flag| flag != "-fopenmp");
            flags.extend(["-pthread".into(), format!("-D_OPENMP={}", version.as_bstr()).into()]);
            return self.run_with(path, &[options, &["-fdirectives-only"]].concat(), &flags, text);
        }
        // Clang leaves out its own macros and the command line's.
        let predefined = self.run(path, &[options, &["-dD"]].concat(), b"")?;
        let directives = predefined.lines_with_terminator().filter(|line| line.starts_with(b"#"));
        Ok(bstr::concat(directives.chain([resolved.as_slice()])))
    }

    /// The options that expand the macros in what [`Self::resolve_directives`] gave.
    pub fn expansion_options(resolved: &[u8]) -> &'static [&'static str] {
        match resolved.contains_str(CLANGS_FLAGS) {
            true => &["-E", "-dD", "-undef", "-nostdinc"],
            false => &["-E", "-dD", "-fpreprocessed", "-fdirectives-only", "-ftrack-macro-expansion=0"],
        }
    }

    /// Compiles text whose includes and definitions are already resolved.
    pub fn run_without_flags(&self, path: &Path, options: &[&str], text: &[u8]) -> Result<Vec<u8>> {
        self.run_with(path, options, &[], text)
    }

    /// The file that a name in the compiler's output stands for.
    pub fn resolve(path: &Path, name: &[u8]) -> PathBuf {
        if name == STDIN.as_bytes() { path.to_owned() } else { folder_of(path).join(name.to_path_lossy()) }
    }

    fn run_with(&self, path: &Path, options: &[&str], flags: &[OsString], text: &[u8]) -> Result<Vec<u8>> {
        let mut command = Command::new(&self.program);
        let quiet = (!options.iter().any(|option| option.starts_with("-Werror"))).then_some("-w");
        // Without the first error being fatal, a header that includes itself twice takes for ever.
        command.args(options).args(flags).args(quiet).args(["-Wfatal-errors", "-x", "c", "-"]);
        command.current_dir(folder_of(path)).env("LC_ALL", "C");
        let output = feed(&mut command, text).map_err(|error| {
            let title = format!("cannot run the C compiler `{}`: {error}", self.program.display());
            Error::new(title, "install GCC, or name your compiler with --cc")
        })?;
        if output.stdout.len() >= MAX_EXPANDED_BYTES {
            let title = format!("its macros and includes expand to over {} MiB", MAX_EXPANDED_BYTES >> 20);
            return Err(Error::new(title, "split the file, or leave it out").in_file(path));
        }
        if output.status.success() { Ok(output.stdout) } else { Err(first_error(path, &output.stderr)) }
    }
}

fn feed(command: &mut Command, text: &[u8]) -> std::io::Result<Output> {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let (stdin, stdout) = (child.stdin.take(), child.stdout.take());
    std::thread::scope(|scope| {
        // A compiler that stops reading early reports why through its exit status.
        scope.spawn(move || stdin.map(|mut stdin| stdin.write_all(text)));
        // Closing the pipe stops a compiler that has more to say.
        let reader = scope.spawn(move || {
            let mut bytes = Vec::new();
            if let Some(stdout) = stdout {
                stdout.take(MAX_EXPANDED_BYTES as u64).read_to_end(&mut bytes)?;
            }
            std::io::Result::Ok(bytes)
        });
        let output = child.wait_with_output()?;
        Ok(Output { stdout: reader.join().unwrap_or(Ok(Vec::new()))?, ..output })
    })
}

/// Turns the compiler's first `file:line:column: error: message` into an [`Error`].
fn first_error(path: &Path, stderr: &[u8]) -> Error {
    let found =
        stderr.lines().find_map(|line| line.split_once_str(": fatal error: ").or(line.split_once_str(": error: ")));
    let Some((place, message)) = found else {
        let title = format!("the compiler failed: {}", stderr.trim().as_bstr());
        return Error::new(title, "check that --cc names GCC or Clang, and that the file compiles").in_file(path);
    };
    let next_step = if message.contains_str("No such file") || message.contains_str("file not found") {
        "pass the header's folder with -I"
    } else if message.contains_str("nested depth") {
        "give the header an include guard"
    } else {
        "fix the error, or pass the -I and -D flags that your build uses"
    };
    let error = Error::new(message.as_bstr(), next_step);
    // The line is the leftmost of the numbers at the end.
    let (mut name, mut line) = (place, None);
    while let Some((rest, number)) =
        name.rsplit_once_str(":").and_then(|(rest, tail)| Some((rest, tail.to_str().ok()?.parse().ok()?)))
    {
        (name, line) = (rest, Some(number));
    }
    let file = Compiler::resolve(path, name);
    match line {
        Some(line) => error.at(file.strip_prefix(".").unwrap_or(&file), line),
        None => error.in_file(path),
    }
}
