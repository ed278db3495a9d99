//! Building a program serial and annotated in a scratch folder, running both, and comparing their results.

mod build;
mod compare;
mod gpu;
mod locate;
mod memory;
mod order;
mod outcome;
mod process;
mod reorder;
mod threads;
mod tree;

use std::cell::OnceCell;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use self::build::quoted;
use self::build::{Additions, Build, Compiled, words};
pub use self::compare::Rules;
pub use self::gpu::{GPU_FLAGS, GPU_LIBRARIES, OFFLOAD_COMPILER, check_stage_folder, read_stage};
use self::outcome::Finding;
pub use self::outcome::{Check, Outcome, Status};
pub use self::process::{End, Run};
use self::process::{SIGNAL_STATUS, shell};
use self::reorder::Translation;
pub use self::tree::unwritable;
use self::tree::{Texts, Tree};
use crate::emit::Dialect;
use crate::front::{Family, read_program};
use crate::plan::Traffic;
use crate::source::{Compiler, Error, FileId, Flags, Language, Result, Sources, folder_of, interrupt, resolved};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(3600);
/// Without `--timeout`, an annotated run gets this many times the serial one's time, and a minute more.
const SLOWDOWN: f64 = 50.0;
const DOUBLE_TOLERANCE: f64 = 1e-8;
const SINGLE_TOLERANCE: f64 = 1e-4;
/// The statuses with which a shell says that it could not start a command.
const NOT_STARTED: [End; 2] = [End::Status(126), End::Status(127)];

pub struct Options {
    pub paths: Vec<PathBuf>,
    pub flags: Flags,
    pub cc: PathBuf,
    pub fc: PathBuf,
    pub build: Option<OsString>,
    pub run: Option<OsString>,
    pub arguments: Vec<OsString>,
    pub outputs: Vec<PathBuf>,
    pub ignore: Vec<String>,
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
    translation: Result<Translation>,
    build_command: OsString,
    rules: Rules,
    serial: OnceCell<Run>,
}

pub fn verify(subject: &Subject, options: &Options) -> Result<Outcome> {
    options.stage.as_deref().map(|folder| check_stage_folder(folder, &[gpu::MANIFEST])).transpose()?;
    // Listed first, since the scratch folder may lie inside it.
    let tree = Tree::new(&options.paths, options.build.is_some() || options.run.is_some())?;
    interrupt::defer();
    let scratch = tempfile::Builder::new()
        .prefix("genacc-")
        .tempdir()
        .map_err(|error| unwritable(&std::env::temp_dir(), error))?;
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
    let serial = workshop.serial.get().map(|run| (run.end, run.seconds));
    Ok(Outcome { findings, serial, tolerance: workshop.rules.tolerance, prediction: subject.prediction })
}

impl Options {
    fn patience(&self) -> Duration {
        self.timeout.unwrap_or(DEFAULT_TIMEOUT)
    }
}

impl Subject<'_> {
    fn has_directives(&self) -> bool {
        self.is_as_given || self.annotated.iter().any(|(id, text)| self.sources[*id].bytes != *text)
    }
}

impl<'a> Workshop<'a> {
    fn new(subject: &'a Subject, options: &'a Options, tree: Tree, scratch: PathBuf) -> Result<Self> {
        let annotated: Texts =
            subject.annotated.iter().map(|(id, text)| (real(&subject.sources[*id].path), text.clone())).collect();
        build::install(&scratch.join("tools"), options).map_err(|error| unwritable(&scratch, error))?;

        // A header is looked for in the copy first. One that was not copied is found where it is.
        let own_folders =
            subject.sources.given().map(|(_, file)| folder_of(&file.path)).collect::<std::collections::BTreeSet<_>>();
        let wanted = || options.flags.include_dirs.iter().map(PathBuf::as_path);
        let originals = wanted().chain(own_folders).filter_map(|folder| resolved(folder).ok());
        let include_dirs: Vec<PathBuf> = wanted().filter_map(|folder| tree.relative(folder)).chain(originals).collect();

        let copy = scratch.join("annotated");
        tree.copy_to(&copy, &annotated)?;
        let in_copy = |path: &Path| copy.join(tree.relative(path).unwrap_or_default());
        let in_tree = |path: &Path| tree.root.join(path.strip_prefix(&copy).unwrap_or(path));
        let mut sources =
            Sources::read(&subject.sources.given().map(|(_, file)| in_copy(&file.path)).collect::<Vec<_>>())?;
        let mut flags = Flags {
            include_dirs: include_dirs.iter().map(|folder| copy.join(folder)).collect(),
            ..options.flags.moved(|path| {
                tree.relative(path)
                    .map(|name| copy.join(name))
                    .filter(|moved| moved.exists())
                    .map_or(path.to_owned(), |moved| real(&moved))
            })
        };
        flags.defines.push(subject.dialect.family().macro_definition().into());
        let program = read_program(&mut sources, &Compiler::new(&options.cc, &flags)?, &flags, &[])
            .map_err(|error| Error { path: error.path.as_deref().map(in_tree), ..error });

        let (program, build_command) = match &options.build {
            Some(command) => (program, command.clone()),
            None => {
                let program = program?;
                let relative =
                    |id: FileId| Path::new(".").join(sources[id].path.strip_prefix(&copy).unwrap_or(&sources[id].path));
                let units: Vec<_> = program.build_order.iter().map(|&id| (id, relative(id))).collect();
                // Each build has a copy of its own, and finds the headers there.
                let own_words = |id: FileId| {
                    flags
                        .words_of(&sources[id].path)
                        .map(|word| {
                            Path::new(&word)
                                .strip_prefix(&copy)
                                .map_or(word.clone(), |inside| Path::new(".").join(inside).into())
                        })
                        .collect()
                };
                (
                    Ok(program),
                    OsString::from_vec(build::default_command(options, &include_dirs, &sources, &units, &own_words)?),
                )
            }
        };
        let translation = program.map(|program| {
            Translation::new(&program, &sources, (subject.dialect, &flags.fortran), &|path| real(&in_tree(path)))
        });
        let is_single = translation.as_ref().is_ok_and(|translation| translation.is_single_precision);
        let tolerance = options.tolerance.unwrap_or(if is_single { SINGLE_TOLERANCE } else { DOUBLE_TOLERANCE });
        let rules = Rules {
            outputs: options.outputs.clone(),
            ignore: options.ignore.clone(),
            tolerance,
            absolute_tolerance: options.absolute_tolerance.unwrap_or(if tolerance > 0.0 { 1e-12 } else { 0.0 }),
        };
        Ok(Self {
            options,
            subject,
            tree,
            scratch,
            annotated,
            translation,
            build_command,
            rules,
            serial: OnceCell::new(),
        })
    }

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
            true => "no kernel ran; a guard may keep a run of this size on the host",
            false => "genacc offloads nothing here; --all-safe checks every loop that it could",
        }
    }

    fn build_copy(&self, name: &str, texts: &Texts, additions: &Additions) -> Result<Compiled<Build>> {
        let folder = self.scratch.join(name);
        self.tree.copy_to(&folder.join("files"), texts)?;
        self.build(&folder, additions)
    }

    /// The user's own text, with any directives ignored. It may still call OpenACC's library.
    fn build_serial(&self, name: &str) -> Result<Build> {
        let compile = words(if self.is_openmp() { "-fno-openacc -fno-openmp" } else { "-fno-openacc" });
        let additions = Additions { compile, link: words("-Wl,--as-needed -lgomp") };
        let originals = self.subject.sources.given().map(|(_, file)| (real(&file.path), file.bytes.clone()));
        self.build_copy(name, &originals.collect(), &additions)?.map_err(|messages| {
            let next_step = "pass your build's -I and -D flags, or its command with --build";
            Error::new(format!("cannot build the serial program: {}", messages.join("\n  ")), next_step)
        })
    }

    fn build_annotated(&self, name: &str, additions: &Additions) -> Result<Build> {
        self.build_copy(name, &self.annotated, additions)?.or_else(|messages| {
            self.build_serial("serial-again")?;
            Err(Error::new(
                format!(
                    "the program builds, but not with {}: {}",
                    if self.is_openmp() { "OpenMP" } else { "OpenACC" },
                    messages.join("\n  ")
                ),
                "correct the directive",
            ))
        })
    }

    fn serial(&self) -> Result<&Run> {
        if let Some(run) = self.serial.get() {
            return Ok(run);
        }
        let build = self.build_serial("serial")?;
        let run = Run::new(shell(&build.command).env("ACC_DEVICE_TYPE", "host"), &build.folder, &|time| {
            time > self.options.patience()
        })?;
        let run = usable_baseline(run)?;
        Ok(self.serial.get_or_init(|| run))
    }

    /// Runs an annotated build, until it ends, runs out of time, or `has_enough`.
    fn run(&self, build: &Build, environment: &[(&str, &str)], has_enough: &dyn Fn(Duration) -> bool) -> Result<Run> {
        let limit = self.options.timeout.unwrap_or(Duration::from_secs_f64(SLOWDOWN * self.serial()?.seconds + 60.0));
        Run::new(shell(&build.command).envs(environment.iter().copied()), &build.folder, &|time| {
            time > limit || has_enough(time)
        })
    }

    fn difference(&self, run: &Run) -> Result<Vec<String>> {
        self.rules.first_difference(self.serial()?, run)
    }
}

fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// A serial run that crashed or never ended says nothing about the port.
fn usable_baseline(run: Run) -> Result<Run> {
    let next_step = match run.end {
        End::Status(status)
            if !NOT_STARTED.contains(&run.end) && !(SIGNAL_STATUS + 1..SIGNAL_STATUS + 32).contains(&status) =>
        {
            return Ok(run);
        }
        End::Status(_) => "check the command, its arguments and its input; --run sets them",
        End::TimedOut => "raise --timeout, or use a smaller input",
        End::PrintedTooMuch => "use a smaller input",
    };
    Err(Error::new([vec![format!("the serial program {}", run.end)], run.complaint()].concat().join("\n  "), next_step))
}
