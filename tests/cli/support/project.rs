//! A temporary folder of sources, and the commands that run in it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use bstr::{BString, ByteSlice};
use serde::Deserialize;
use serde_json::Value;
use tempfile::TempDir;

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn repository_text(path: &str) -> String {
    fs::read_to_string(repository(path)).unwrap()
}

pub struct Project(TempDir);

impl Project {
    pub fn empty() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// A project whose only file is `main.c`.
    pub fn new(source: impl AsRef<[u8]>) -> Self {
        Self::of("main.c", source)
    }

    pub fn of(name: &str, source: impl AsRef<[u8]>) -> Self {
        Self::empty().with(name, source)
    }

    /// A copy of one file, or of the files in a folder.
    pub fn copy_of(path: &Path) -> Self {
        let files = if path.is_dir() { entries(path) } else { vec![path.to_owned()] };
        files.iter().fold(Self::empty(), |project, file| project.with(&name_of(file), fs::read(file).unwrap()))
    }

    pub fn with(self, name: &str, bytes: impl AsRef<[u8]>) -> Self {
        self.write(name, bytes);
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> BString {
        fs::read(self.path(name)).unwrap().into()
    }

    pub fn text(&self, name: &str) -> String {
        self.read(name).to_string()
    }

    /// The name and bytes of each file at the top level.
    pub fn files(&self) -> Vec<(String, BString)> {
        let names = entries(self.0.path()).into_iter().filter(|path| path.is_file()).map(|path| name_of(&path));
        names.map(|name| (name.clone(), self.read(&name))).collect()
    }

    /// The name and bytes of the file that is called `main`, whatever its language.
    pub fn main_file(&self) -> (String, BString) {
        self.files().into_iter().find(|(name, _)| name.starts_with("main.")).unwrap()
    }

    /// The file, the line and the text of each `// ` comment in C, and of each `! ` comment in Fortran.
    pub fn comments(&self) -> Vec<(String, usize, String)> {
        let mut comments = Vec::new();
        for (name, bytes) in self.files() {
            let opening = if is_fortran(&name) { "! " } else { "// " };
            for (line, text) in (1..).zip(bytes.to_string().lines()) {
                comments.extend(text.split_once(opening).map(|(_, comment)| (name.clone(), line, comment.to_owned())));
            }
        }
        comments
    }

    /// `args` is split at blanks.
    pub fn command(&self, program: impl AsRef<Path>, args: &str) -> Command {
        let mut command = Command::new(program.as_ref());
        command.args(args.split_whitespace()).current_dir(self.0.path());
        command
    }

    pub fn genacc_command(&self, args: &str) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_genacc"), args);
        command.env("CC", "gcc").env("FC", "gfortran").env("NO_COLOR", "1");
        // Open MPI refuses root, and more ranks than cores.
        for name in ["OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "OMPI_MCA_rmaps_base_oversubscribe"] {
            command.env(name, "1");
        }
        command
    }

    pub fn genacc(&self, args: &str) -> Run {
        Run::of(&mut self.genacc_command(args))
    }

    /// `args` is split as a shell does.
    pub fn genacc_quoted(&self, args: &str) -> Run {
        Run::of(self.genacc_command("").args(shlex::split(args).unwrap()))
    }

    #[track_caller]
    pub fn explain(&self, options: &str) -> Report {
        serde_json::from_value(self.explain_json(options)).unwrap()
    }

    #[track_caller]
    pub fn explain_json(&self, options: &str) -> Value {
        self.genacc(&format!("explain . --format json {options}")).json()
    }

    /// Annotates in place, and returns the new main file.
    #[track_caller]
    pub fn annotate(&self, options: &str) -> String {
        self.genacc(&format!("annotate . {options}")).succeeds();
        self.main_file().1.to_string()
    }
}

pub fn is_fortran(name: &str) -> bool {
    [".f", ".F", ".f90", ".F90"].iter().any(|extension| name.ends_with(extension))
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap().to_str().unwrap().to_owned()
}

#[derive(Debug)]
pub struct Run {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: BString,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}; run scripts/setup"));
        Self { code: output.status.code(), stdout: output.stdout.into(), stderr: output.stderr.as_bstr().to_string() }
    }

    #[track_caller]
    pub fn succeeds(self) -> Self {
        assert_eq!(self.code, Some(0), "{}{}", self.stdout, self.stderr);
        self
    }

    /// What it printed, if it succeeded.
    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_slice(&self.succeeds().stdout).unwrap()
    }

    /// It exits with 2, and says `message`.
    #[track_caller]
    pub fn refuses(self, message: &str) -> Self {
        assert!(self.code == Some(2) && self.stderr.contains(message), "no error with `{message}`: {self:?}");
        self
    }
}

/// The documented fields of `explain --format json`.
#[derive(Debug, Deserialize)]
pub struct Report {
    pub schema: u32,
    pub loops: Vec<Loop>,
    pub estimate: Estimate,
}

#[derive(Debug, Deserialize)]
pub struct Loop {
    pub file: String,
    pub line: usize,
    pub parallel: bool,
    pub decision: String,
    pub share: f64,
    pub reasons: Vec<Reason>,
}

#[derive(Debug, Deserialize)]
pub struct Reason {
    pub code: String,
    pub message: String,
    pub file: String,
    pub line: usize,
}

#[derive(Debug, Deserialize)]
pub struct Estimate {
    pub serial_s: f64,
    pub offloaded_s: f64,
    pub serial_j: f64,
    pub offloaded_j: f64,
}

impl Report {
    #[track_caller]
    pub fn loop_at(&self, file: &str, line: usize) -> &Loop {
        let found = self.loops.iter().find(|found| found.file == file && found.line == line);
        found.unwrap_or_else(|| panic!("no loop is reported at {file}:{line}"))
    }
}

impl Loop {
    pub fn has_reason(&self, code: &str) -> bool {
        self.reasons.iter().any(|reason| reason.code == code)
    }
}
