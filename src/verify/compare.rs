//! The first difference between the results of two runs: how they end, what they print, and each file that they write.
//!
//! A real number may differ by a share of its own size, and by no fixed amount, since data comes in any unit. That alone
//! would fail a residual, which is all rounding error. So where a small number differs, the programs run again rounding
//! up and down. That moves a residual by as much as it is, and leaves a charge of 1e-18 alone. `text` and `binary` then
//! allow a few times the noise that was measured.
//!
//! Timings are found likewise: the serial program runs again with a clock that jumps, and the numbers that this changes are left out.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use regex::bytes::RegexSet;
use serde::{Deserialize, Serialize};

use super::binary;
use super::process::{End, MAX_OUTPUT_BYTES, Run, SIGNAL_STATUS};
use super::text::{TextRules, excerpt};
use super::written::{have_same_bytes, plain};
use crate::source::gcc::STATIC_ARRAYS;
use crate::source::{Error, Result};

/// What libgomp and libgfortran say of their own accord, and the blank lines around that.
const RUNTIME_MESSAGES: [&str; 3] =
    ["^libgomp: ", "^Note: The following floating-point exceptions are signalling:", r"^\s*$"];
/// Profiles describe a build, and the builds differ. So do programs and libraries, which start with `ELF_MAGIC`.
const PROFILES: [&str; 2] = ["*.gcda", "gmon.out"];
const ELF_MAGIC: &[u8] = b"\x7fELF";

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Rules {
    /// The files that the program must write.
    pub outputs: Vec<PathBuf>,
    /// Lines that match one of these are left out.
    pub ignore: Vec<String>,
    /// So are files that match one of these, as in `.gitignore`.
    #[serde(default)]
    pub ignore_files: Vec<String>,
    pub tolerance: f64,
    pub absolute_tolerance: f64,
}

/// A run, and its repeats in other roundings if they were made.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub run: &'a Run,
    pub rounded: &'a [Run],
    /// The serial program's run with a clock that jumps.
    pub retimed: Option<&'a Run>,
}

/// The same for the bytes of one output.
#[derive(Default)]
pub struct Contents {
    pub own: Vec<u8>,
    pub rounded: Vec<Vec<u8>>,
    pub retimed: Option<Vec<u8>>,
}

#[derive(Debug, Default)]
pub struct Difference {
    /// Lines for the user; none if nothing differs.
    pub details: Vec<String>,
    /// Whether runs in other roundings could show that it is noise.
    pub may_be_rounding: bool,
    /// Whether it is one of two numbers in a text.
    pub may_be_timing: bool,
}

/// One output of the serial run.
#[derive(Debug, Serialize)]
pub struct Compared {
    pub name: String,
    pub bytes: u64,
    /// Those that are neither blank nor ignored. `None` if it is no text.
    pub lines: Option<usize>,
}

enum Output {
    Stdout,
    Stderr,
    File(PathBuf),
}

impl<'a> Side<'a> {
    pub fn plain(run: &'a Run) -> Self {
        Self { run, rounded: &[], retimed: None }
    }

    fn contents(self, output: &Output) -> io::Result<Contents> {
        let finished = self.rounded.iter().filter(|run| run.end == End::Status(0));
        let rounded = finished.filter_map(|run| read_output(&output.path(run)).ok()).collect();
        let retimed =
            self.retimed.filter(|run| run.end == End::Status(0)).and_then(|run| read_output(&output.path(run)).ok());
        Ok(Contents { own: read_output(&output.path(self.run))?, rounded, retimed })
    }
}

impl Difference {
    pub fn of(line: String) -> Self {
        Self { details: vec![line], ..Self::default() }
    }
}

impl Compared {
    pub fn is_empty(&self) -> bool {
        self.lines == Some(0)
    }
}

impl Output {
    fn name(&self) -> String {
        match self {
            Self::Stdout => "standard output".into(),
            Self::Stderr => "standard error".into(),
            Self::File(name) => excerpt(name.as_os_str().as_bytes(), usize::MAX),
        }
    }

    fn path(&self, run: &Run) -> PathBuf {
        match self {
            Self::Stdout => run.folder.join("stdout"),
            Self::Stderr => run.folder.join("stderr"),
            Self::File(name) => run.kept(name),
        }
    }
}

impl Rules {
    pub fn first_difference(&self, serial: Side, annotated: Side) -> Result<Difference> {
        let outputs = self.outputs_of(serial.run, annotated.run)?;
        let (mut details, end) = (Vec::new(), annotated.run.end);
        if serial.run.end != end {
            details.push(format!("the serial program {}, and the annotated one {end}", serial.run.end));
            details.extend(annotated.run.complaint().iter().map(|line| format!("  {line}")));
            if !matches!(end, End::Status(0..SIGNAL_STATUS)) {
                return Ok(Difference { details, ..Difference::default() });
            }
        }
        for output in &outputs {
            let found = self.compare(output, &self.ignored_lines(output)?, serial, annotated).unwrap_or_else(|error| {
                Difference::of(format!("{} is not the same, and cannot be read: {error}", output.name()))
            });
            if !found.details.is_empty() {
                if details.is_empty() {
                    return Ok(found);
                }
                return Ok(Difference { details: [details, found.details].concat(), ..Difference::default() });
            }
        }
        let ignored = self.ignored_files()?;
        let mut unmatched = serial.run.rearranged.symmetric_difference(&annotated.run.rearranged);
        if let Some(name) = unmatched.find(|name| !ignored.matched_path_or_any_parents(name, true).is_ignore()) {
            let side = if serial.run.rearranged.contains(name) { "serial" } else { "annotated" };
            details.push(format!("only the {side} program makes or removes {}", Output::File(name.clone()).name()));
        }
        Ok(Difference { details, ..Difference::default() })
    }

    /// All that another run is compared with.
    pub fn compared(&self, serial: &Run) -> Result<Vec<Compared>> {
        let describe = |output: &Output| {
            let (path, ignored) = (output.path(serial), self.ignored_lines(output)?);
            let text = read_output(&path).ok().filter(|bytes| !is_binary(bytes));
            let is_kept = |line: &&[u8]| !line.trim().is_empty() && !ignored.is_match(line);
            let lines = text.map(|text| text.lines().filter(is_kept).count());
            Ok(Compared { name: output.name(), bytes: path.metadata().map_or(0, |file| file.len()), lines })
        };
        self.outputs_of(serial, serial)?.iter().map(describe).collect()
    }

    fn outputs_of(&self, serial: &Run, annotated: &Run) -> Result<Vec<Output>> {
        let named: Vec<PathBuf> = self.outputs.iter().map(|name| plain(name)).collect();
        if let Some(name) = named.iter().find(|name| !serial.written.contains(*name)) {
            let title = format!("cannot read {} after the serial run, which did not write it", name.display());
            return Err(Error::new(title, "give --output a file that the program writes, relative to where it runs"));
        }
        let ignored = self.ignored_files()?;
        let is_ignored = |name: &Path| {
            ignored.matched_path_or_any_parents(name.strip_prefix("/").unwrap_or(name), false).is_ignore()
        };
        let mut outputs = vec![Output::Stdout];
        if !is_ignored(Path::new("/dev/stderr")) {
            outputs.push(Output::Stderr);
        }
        for name in serial.written.union(&annotated.written) {
            let writer = if serial.written.contains(name) { serial } else { annotated };
            // A GPU's driver keeps a cache of its own.
            let is_foreign = name.is_absolute() && !serial.written.contains(name);
            if named.contains(name) || !(is_foreign || is_ignored(name) || is_program(&writer.kept(name))) {
                outputs.push(Output::File(name.clone()));
            }
        }
        Ok(outputs)
    }

    fn ignored_files(&self) -> Result<Gitignore> {
        let refused = |error| Error::new(error, "correct the --ignore-file pattern");
        let mut builder = GitignoreBuilder::new(".");
        for pattern in PROFILES.into_iter().chain(self.ignore_files.iter().map(String::as_str)) {
            builder.add_line(None, pattern.trim_start_matches("./")).map_err(refused)?;
        }
        builder.build().map_err(refused)
    }

    fn ignored_lines(&self, output: &Output) -> Result<RegexSet> {
        let runtimes = RUNTIME_MESSAGES.into_iter().filter(|_| matches!(output, Output::Stderr));
        // Each Fortran build has this flag, and COMPILER_OPTIONS prints it among those in which they differ.
        RegexSet::new(self.ignore.iter().map(String::as_str).chain(runtimes).chain([STATIC_ARRAYS]))
            .map_err(|error| Error::new(error, "correct the --ignore pattern"))
    }

    fn compare(&self, output: &Output, ignored: &RegexSet, serial: Side, annotated: Side) -> io::Result<Difference> {
        let name = output.name();
        if let Output::File(file) = output {
            for (side, other) in [(serial, "annotated"), (annotated, "serial")] {
                if !side.run.written.contains(file) {
                    return Ok(Difference::of(format!("only the {other} program writes {name}")));
                }
            }
        }
        if have_same_bytes(&output.path(serial.run), &output.path(annotated.run))? {
            return Ok(Difference::default());
        }
        let (expected, actual) = (serial.contents(output)?, annotated.contents(output)?);
        if !is_binary(&expected.own) {
            return Ok(TextRules { rules: self, ignored }.compare(&name, &expected, &actual));
        }
        let Some(at) = binary::first_difference(&expected, &actual.own, self.tolerance) else {
            return Ok(Difference::default());
        };
        let may_be_rounding = self.tolerance > 0.0 && expected.own.len() == actual.own.len();
        Ok(Difference {
            may_be_rounding,
            ..Difference::of(format!("{name} is binary, and differs at byte {}", at + 1))
        })
    }
}

/// Text has none of the codes below the bell, and none between the carriage return and the escape.
fn is_binary(bytes: &[u8]) -> bool {
    bytes.iter().any(|byte| matches!(byte, 0..7 | 14..26))
}

fn is_program(path: &Path) -> bool {
    let mut start = [0; ELF_MAGIC.len()];
    File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == ELF_MAGIC
}

fn read_output(path: &Path) -> io::Result<Vec<u8>> {
    if path.metadata()?.len() > MAX_OUTPUT_BYTES {
        return Err(io::Error::other(format!("it is larger than {} MiB", MAX_OUTPUT_BYTES >> 20)));
    }
    std::fs::read(path)
}
