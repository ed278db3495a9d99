//! Counting how often each line runs, for `--run`.
//!
//! The program is built without genacc's lines and with GCC's `--coverage`, and run once. A run keeps only what it wrote, so
//! its counts go back beside the compiler's notes. gcov then joins the two into one report.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::build::{Additions, Build, words};
use super::process::{End, Run};
use super::runs::{Environment, usable_baseline};
use super::tree::Tree;
use super::{Options, Subject, Workshop, scratch_folder, unwritable};
use crate::emit::{Dialect, rewrite};
use crate::source::{Error, LineCounts, Result, Sources, gcov, interrupt, resolved};

/// Only unoptimized code counts each line as it is written.
const COUNTING: &str = "-O0 --coverage -fprofile-abs-path -fno-openmp";
/// Many a Fortran program tests `present(x) .and. x`, which gfortran cuts short only when it optimizes.
const SHORT_CIRCUITS: &str = "-ffrontend-optimize -finline-matmul-limit=0";
/// Others only run when they are optimized. The counts of loops survive that, if nothing is inlined.
const OPTIMIZED: &str = "-O2 -fno-inline";
/// The user's own settings for gcov would move them out of the scratch folder.
const COUNTED: Environment = &[("ACC_DEVICE_TYPE", "host"), ("GCOV_PREFIX", ""), ("GCOV_PREFIX_STRIP", "0")];
const FIND_GCOV: &str = "install the gcov of the GCC that builds the program, or name it with --gcov";

pub fn count_lines(sources: &Sources, options: &Options, gcov: &Path) -> Result<LineCounts> {
    // Listed first, since the scratch folder may lie inside it.
    let tree = Tree::new(&options.paths, true)?;
    // An earlier plan's lines may refuse a build with other flags.
    let unmarked = sources.given().map(|(id, file)| (id, rewrite(file, &[], &[]))).collect();
    let subject =
        Subject { sources, dialect: Dialect::OpenAcc, annotated: unmarked, is_as_given: true, prediction: None };
    let scratch = scratch_folder()?;
    let counts = Workshop::new(&subject, options, tree, resolved(scratch.path())?)?.count_lines(gcov)?;
    drop(scratch);
    interrupt::resume("your files were not touched")?;
    Ok(counts)
}

impl Workshop<'_> {
    fn count_lines(&self, gcov: &Path) -> Result<LineCounts> {
        if !self.tool(Command::new(gcov).arg("--version")).is_ok_and(|run| run.end == End::Status(0)) {
            interrupt::check("your files were not touched")?;
            return Err(Error::new(format!("--run needs gcov, and `{}` does not run", gcov.display()), FIND_GCOV));
        }
        let count = |name: &str, flags: &str| -> Result<(Build, Run)> {
            let build = self.build_counting(name, flags)?;
            let run = self.execute(&build, COUNTED, &|time| time > self.options.patience())?;
            Ok((build, run))
        };
        let (mut build, mut run) = count("counted", COUNTING)?;
        let short_circuits = self.has_fortran().then(|| ("counted-again", format!("{COUNTING} {SHORT_CIRCUITS}")));
        for (name, flags) in
            short_circuits.into_iter().chain([("counted-optimized", format!("{COUNTING} {OPTIMIZED}"))])
        {
            if matches!(run.end, End::Status(status) if status != 0) {
                (build, run) = count(name, &flags)?;
            }
        }
        let run = usable_baseline(run)?;
        let mut command = Command::new(gcov);
        command.args(words("-t -b -c")).args(counters_of(&run, &build)?);
        let report = Run::execute(&mut command, &build.folder, &|time| time > self.options.patience())?;
        if report.end != End::Status(0) {
            return Err(Error::new(report.failure("gcov").join("\n  "), FIND_GCOV));
        }
        gcov::read(&[report.folder.join("stdout")], self.subject.sources).map_err(|error| {
            let title = format!("cannot use gcov's report of the run: {}", error.title);
            Error::new(title, "check that the build compiles the given files as they are, and that --run starts them")
        })
    }

    fn build_counting(&self, name: &str, flags: &str) -> Result<Build> {
        let counting = Additions { compile: words(flags), ..Additions::default() };
        self.build_serial_from(name, &self.annotated, counting).or_else(|error| {
            if !error.title.contains("undefined") {
                return Err(error);
            }
            // Unoptimized, a C function that is just `inline` has no body. This gives it one in each file.
            let compile = words(&format!("{flags} -fgnu89-inline"));
            let additions =
                Additions { compile, shared: words("-Wl,--allow-multiple-definition"), ..Additions::default() };
            self.build_serial_from(&format!("{name}-inline"), &self.annotated, additions)
        })
    }
}

/// The files of counters that a run wrote, each where its build expects it.
fn counters_of(run: &Run, build: &Build) -> Result<Vec<PathBuf>> {
    let mut counters = Vec::new();
    for name in run.written.iter().filter(|name| name.extension() == Some(OsStr::new("gcda"))) {
        let place = build.folder.join("files").join(name);
        if name.is_relative() {
            fs::copy(run.kept(name), &place).map_err(|error| unwritable(&build.folder, error))?;
        }
        counters.push(place);
    }
    if counters.is_empty() {
        let next_step = "--run must start the program that the build links, which is ./a.out without --build, and that \
                         must end by `exit` or by returning";
        return Err(Error::new("the run left no counts", next_step));
    }
    Ok(counters)
}
