//! Building a program serial and annotated in a scratch folder, running both, and comparing their results.

mod binary;
mod build;
mod compare;
mod counts;
mod gpu;
mod guards;
mod input;
mod locate;
mod measure;
mod memory;
mod order;
mod originals;
mod outcome;
mod process;
mod recording;
mod reorder;
mod runs;
mod scratch;
mod setup;
mod steps;
mod text;
mod threads;
mod tree;
mod written;

use std::cell::{Cell, OnceCell};
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use bstr::ByteSlice;

use self::build::Build;
use self::compare::Rules;
pub use self::counts::count_lines;
pub use self::gpu::read_stage;
use self::originals::Originals;
use self::outcome::{Baseline, Finding};
pub use self::outcome::{Check, Outcome, Status};
pub use self::process::{End, Run};
pub use self::recording::{Linked, Recording};
use self::reorder::Reordering;
use self::runs::Trial;
pub use self::scratch::{check_stage_folder, scratch_folder, unwritable, write_script};
pub use self::text::LINE_DIFFERS;
use self::tree::{Texts, Tree};
use crate::emit::Dialect;
use crate::front::Family;
use crate::plan::Traffic;
use crate::source::clang::Clang;
use crate::source::{FileId, Flags, Language, Result, Sources, WITHOUT_OPENMP, resolved};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(3600);
const NOTHING_OFFLOADED: &str = "genacc offloads nothing here; --all-safe checks every loop that it could";

#[derive(Default)]
pub struct Options {
    pub paths: Vec<PathBuf>,
    pub flags: Flags,
    /// A GCC, for which the checks' runtimes are written.
    pub cc: PathBuf,
    /// The user's compiler if that is Clang, which then builds for the GPU.
    pub clang: Option<Clang>,
    pub offload_arch: String,
    pub fc: PathBuf,
    pub build: Option<OsString>,
    /// The one of the programs that the build links.
    pub program: Option<PathBuf>,
    pub run: Option<OsString>,
    pub arguments: Vec<OsString>,
    pub outputs: Vec<PathBuf>,
    pub ignore: Vec<String>,
    pub ignore_files: Vec<String>,
    pub tolerance: Option<f64>,
    pub absolute_tolerance: Option<f64>,
    pub timeout: Option<Duration>,
    pub checks: Vec<Check>,
    pub stage: Option<PathBuf>,
}

/// The program to check.
pub struct Subject<'a> {
    pub sources: &'a Sources,
    pub dialect: Dialect,
    /// Each given file with its directives.
    pub annotated: Vec<(FileId, Vec<u8>)>,
    /// Whether the user's files have those directives already.
    pub is_as_given: bool,
    pub prediction: Option<Traffic>,
}

/// All that the checks share.
struct Workshop<'a> {
    options: &'a Options,
    subject: &'a Subject<'a>,
    tree: Tree,
    scratch: PathBuf,
    annotated: Texts,
    /// An error if genacc cannot read the annotated program, which stops only the order check.
    reordering: Result<Reordering>,
    build_command: OsString,
    has_macros_above_math: bool,
    rules: Rules,
    serial: OnceCell<Trial<'static>>,
    serial_rounded: OnceCell<Vec<Run>>,
    serial_retimed: OnceCell<Run>,
    metered_serial: OnceCell<Build>,
    /// Whether an annotated build counts its work.
    is_metered: Cell<bool>,
    /// Whether the results change on a faulty device, once the memory check has tried that.
    shows_kernels: Cell<Option<bool>>,
    run_count: Cell<usize>,
    /// The date at which every run starts, in seconds since 1970.
    epoch: u64,
}

pub fn verify(subject: &Subject, options: &Options) -> Result<Outcome> {
    options.stage.as_deref().map(|folder| check_stage_folder(folder, &[gpu::MANIFEST])).transpose()?;
    // Listed first, since the scratch folder may lie inside it.
    let tree = Tree::new(&options.paths, options.build.is_some() || options.run.is_some())?;
    let scratch = scratch_folder()?;
    let workshop = Workshop::new(subject, options, tree, resolved(scratch.path())?)?;
    let mut findings: Vec<(Check, Finding)> = Vec::new();
    let has_threads = matches!(subject.dialect, Dialect::OpenMp | Dialect::IntelOffload);
    for check in Check::ALL.into_iter().filter(|&check| check != Check::Threads || has_threads) {
        let is_idle =
            findings.iter().any(|(_, earlier)| earlier.traffic.is_some_and(|traffic| traffic.launches == 0.0));
        let finding = match check {
            _ if !options.checks.contains(&check) => Finding::new(Status::Skipped, "--checks leaves it out"),
            Check::Memory | Check::Gpu if subject.dialect == Dialect::OpenMp => {
                Finding::new(Status::Skipped, "the threads run on the host")
            }
            Check::Memory | Check::Gpu if matches!(subject.dialect, Dialect::IntelOffload | Dialect::Sunway) => {
                Finding::new(Status::Unavailable, "GCC does not know this dialect's data clauses")
            }
            Check::Threads => workshop.check_threads()?,
            Check::Memory => workshop.check_memory()?,
            Check::Order => workshop.check_order()?,
            Check::Gpu => workshop.check_gpu(is_idle)?,
        };
        findings.push((check, finding));
    }
    let serial = workshop.serial.get().map(|trial| Baseline::of(&trial.run, &workshop.rules)).transpose()?;
    let restructured = Originals::of(subject.sources)?.notes;
    let serial = serial
        .map(|serial| serial.with_restructured(restructured).with_timings(workshop.serial_retimed.get().is_some()));
    let outcome = Outcome {
        findings,
        serial,
        tolerance: workshop.rules.tolerance,
        prediction: subject.prediction,
        is_ported: subject.has_directives(),
    };
    Ok(outcome.without_blind_passes(workshop.shows_kernels.get()))
}

const NO_KERNEL_RAN: &str = "no kernel ran; a guard may keep a run of this size on the host";

impl Options {
    fn patience(&self) -> Duration {
        self.timeout.unwrap_or(DEFAULT_TIMEOUT)
    }
}

impl Subject<'_> {
    fn excludes_openmp(&self) -> bool {
        self.annotated.iter().any(|(_, text)| text.contains_str(WITHOUT_OPENMP))
    }

    fn has_directives(&self) -> bool {
        self.is_as_given || self.annotated.iter().any(|(id, text)| self.sources[*id].bytes != *text)
    }
}

impl Workshop<'_> {
    /// The folder of the wrappers, with the runtimes in its `files`.
    fn tools(&self) -> PathBuf {
        self.scratch.join("tools")
    }

    fn is_openmp(&self) -> bool {
        self.subject.dialect.family() == Family::OpenMp
    }

    /// GCC's flag for the directives under test.
    fn directives_flag(&self) -> &'static str {
        if self.is_openmp() { "-fopenmp" } else { "-fopenacc" }
    }

    fn has_fortran(&self) -> bool {
        self.subject.sources.given().any(|(_, file)| file.language() == Some(Language::Fortran))
    }

    fn why_no_kernel(&self) -> &'static str {
        match self.subject.has_directives() {
            true => NO_KERNEL_RAN,
            false => NOTHING_OFFLOADED,
        }
    }
}
