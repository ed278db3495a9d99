//! The differential fuzzer: random programs, annotated with `--all-safe` or restructured too, must pass `verify`.
//!
//! Some are built with other `-D` flags than genacc saw. Such a build may also stop with an error that names genacc.
//!
//! `GENACC_FUZZ=FIRST..END` chooses the seeds. An even seed gives C, and an odd one Fortran.

mod builds;
mod c;
mod fortran;
mod generate;
mod idioms;
mod names;
mod program;
mod ranges;
mod records;
mod terms;

use std::ops::Range;
use std::path::Path;

use bstr::ByteSlice;
use rayon::prelude::*;

use self::generate::generate_with;
use self::program::{Features, Program};
use crate::support::{MEMORY, ORDER, Project, Run, eager_machine};

const SEEDS_IN_CI: Range<u64> = 0..60;
const RESTRUCTURED_IN_CI: Range<u64> = 0..40;
const IDIOMS_IN_CI: Range<u64> = 0..48;
const DIALECTS_IN_CI: Range<u64> = 0..48;
const SHORT_SIZES: Range<i64> = 5..10;
/// Most transformations leave shorter loops alone.
const LONG_SIZES: Range<i64> = 14..19;
/// Only a few failures are shrunk, since each takes many runs.
const SHRUNK_FAILURES: usize = 3;

/// At most one program in this many may refuse its other build.
const STOPPED_RATIO: usize = 8;

/// How a program passed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Passed {
    /// Whether it did what the test is about.
    is_telling: bool,
    /// Whether its other build stopped with an error that names genacc.
    is_stopped: bool,
}

#[derive(Clone, Copy)]
enum Language {
    C,
    Fortran,
}

impl Language {
    fn of(seed: u64) -> Self {
        if seed.is_multiple_of(2) { Self::C } else { Self::Fortran }
    }

    fn project(self, program: &Program) -> Project {
        match self {
            Self::C => Project::new(c::source(program)).with("library", c::library(program)),
            Self::Fortran => Project::of(fortran::file_name(program), fortran::source(program))
                .with("library", fortran::library(program)),
        }
    }

    /// Unoptimized, since that is quick, and keeps the meaning of Fortran arguments that overlap.
    fn build(self, flags: &str) -> String {
        match self {
            Self::C => format!("gcc -w {flags} main.c -x c library -lm"),
            Self::Fortran => format!("gfortran -w -std=legacy {flags} main.[fF]* -x f95-cpp-input library"),
        }
    }

    /// `verify` plans with the flags that it is given, and builds with the others. Telling is that `check` passed.
    fn verify(self, program: &Program, project: &Project, options: &str, check: usize) -> Result<Passed, String> {
        let builds = program.builds();
        let options = format!(". --all-safe {options} {}", builds.planned);
        let built_with = |flags: &str| {
            let args = format!("{options} --timeout 60 --build '{}'", self.build(flags));
            let result = if options.contains("--emit") { project.verify_fully(&args) } else { project.verify(&args) };
            match result.run.code {
                Some(0) => Ok(result.statuses()[check] == "passed"),
                _ if result.checked_nothing() => Ok(false),
                _ => Err(format!("`{options}`, built with `{flags}`: {}{}", result.json["checks"], result.run.stderr)),
            }
        };
        match built_with(&builds.other) {
            Ok(is_telling) => Ok(Passed { is_telling, is_stopped: false }),
            Err(_) if is_stopped(project, &options, &self.build(&builds.other)) => {
                Ok(Passed { is_telling: built_with(&builds.planned)?, is_stopped: true })
            }
            Err(fault) => Err(fault),
        }
    }

    /// Drops statements for as long as the program still fails.
    fn shrink(self, mut program: Program) -> Program {
        let mut at = 0;
        while let Some(smaller) = program.without(at) {
            match self.verify(&smaller, &self.project(&smaller), "", MEMORY) {
                Ok(_) => at += 1,
                Err(_) => program = smaller,
            }
        }
        program
    }
}

fn keep(seed: u64, program: &Program) -> String {
    let (name, source) = Language::of(seed).project(program).main_file();
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name.replace("main", &format!("fuzz-{seed}")));
    std::fs::write(&path, source).unwrap();
    path.display().to_string()
}

fn seeds(default: Range<u64>) -> Range<u64> {
    std::env::var("GENACC_FUZZ").map_or(default, |range| {
        let (first, end) = range.split_once("..").expect("GENACC_FUZZ is FIRST..END");
        first.parse().unwrap()..end.parse().unwrap()
    })
}

/// Whether the annotated program's own test of what it relies on stops a build, or its run.
fn is_stopped(project: &Project, options: &str, build: &str) -> bool {
    project.genacc(&format!("annotate {options} --out .annotated"));
    let family = if options.contains("--emit openmp") { "-fopenmp" } else { "-fopenacc" };
    let script = format!("cd .annotated && cp ../library . && {build} {family} -foffload=disable && ./a.out");
    let run = Run::of(project.command("timeout", "60 sh -c").arg(script));
    // Any message that quotes an inserted line has its mark.
    let said = format!("{}{}", run.stdout, run.stderr).replace("/* genacc */", "").replace("! genacc\n", "");
    run.code != Some(0) && said.contains("genacc")
}

/// How a run over many seeds went.
struct Tally {
    passed: Vec<Passed>,
    failures: Vec<u64>,
}

impl Tally {
    /// `check` says how a program passed, or what went wrong. A failing program is kept.
    fn of(
        default_seeds: Range<u64>,
        sizes: Range<i64>,
        check: impl Fn(u64, &Program, Project) -> Result<Passed, String> + Sync,
    ) -> Self {
        let run = |seed| {
            let program = generate::generate(seed, sizes.clone());
            let outcome = check(seed, &program, Language::of(seed).project(&program));
            outcome.inspect_err(|fault| println!("{}: {fault}", keep(seed, &program))).map_err(|_| seed)
        };
        Self::new(seeds(default_seeds).into_par_iter().map(run).collect())
    }

    fn new(outcomes: Vec<Result<Passed, u64>>) -> Self {
        Self {
            passed: outcomes.iter().filter_map(|outcome| outcome.ok()).collect(),
            failures: outcomes.iter().filter_map(|outcome| outcome.err()).collect(),
        }
    }

    /// None failed, few stopped their other build, and at least one in `ratio` did `what`.
    #[track_caller]
    fn check(&self, what: &str, ratio: usize) {
        let Self { passed, failures } = self;
        let programs = passed.len() + failures.len();
        let telling = passed.iter().filter(|passed| passed.is_telling).count();
        let stopped = passed.iter().filter(|passed| passed.is_stopped).count();
        println!("{programs} programs: {telling} {what}, {stopped} stopped another build, {} failed", failures.len());
        // `scripts/mutants` reads this message.
        assert!(failures.is_empty(), "these seeds fail: {failures:?}");
        assert!(programs < 20 || ratio * telling >= programs, "too few programs {what}");
        assert!(programs < 20 || STOPPED_RATIO * stopped <= programs, "too many programs stop another build");
    }
}

/// A program of arrays, scalars and calls alone.
fn plain(seed: u64) -> Program {
    generate_with(seed, SHORT_SIZES, |_, _| Features::default())
}

#[test]
fn annotated_programs_give_the_serial_results() {
    let check = |seed, program: &Program, project| Language::of(seed).verify(program, &project, "", MEMORY);
    let tally = Tally::of(SEEDS_IN_CI, SHORT_SIZES, check);
    if std::env::var_os("GENACC_FUZZ_SHRINK").is_some() {
        for &seed in tally.failures.iter().take(SHRUNK_FAILURES) {
            println!("shrunk {}", keep(seed, &Language::of(seed).shrink(generate::generate(seed, SHORT_SIZES))));
        }
    }
    tally.check("launched a kernel", 2);
}

/// `verify` builds its serial program from the untouched source.
#[test]
fn restructured_programs_give_the_serial_results() {
    let check = |seed, program: &Program, project: Project| {
        let project = project.with("eager.json", eager_machine());
        let options = "--restructure --machine eager.json";
        let diff = project.genacc(&format!("annotate . --diff --all-safe {options} {}", program.builds().planned));
        match (diff.code, diff.stdout.contains_str("Restructured by genacc")) {
            (Some(0), true) => {
                Ok(Passed { is_telling: true, ..Language::of(seed).verify(program, &project, options, MEMORY)? })
            }
            (Some(0), false) => Ok(Passed::default()),
            _ => Err(diff.stderr),
        }
    };
    Tally::of(RESTRUCTURED_IN_CI, LONG_SIZES, check).check("were restructured", 5);
}

/// Half of those with an `#if` are built with its other branch.
#[test]
fn restructured_idioms_give_the_serial_results() {
    let check = |seed: u64| {
        let (name, source) = idioms::program(seed);
        let project = Project::of(name, &source).with("eager.json", eager_machine());
        let compiler = if seed.is_multiple_of(2) { "gcc" } else { "gfortran -ffree-line-length-none" };
        let build = format!("{compiler} -w {} {name} -lm", if seed % 8 < 4 { "" } else { "-DOTHER" });
        let options =
            format!(". --restructure --machine eager.json {}", if seed.is_multiple_of(3) { "" } else { "--all-safe" });
        let annotated = project.genacc(&format!("annotate {options}"));
        let result = project.verify(&format!(". --machine eager.json --timeout 60 --build '{build}'"));
        if annotated.code == Some(0) && (result.run.code == Some(0) || result.checked_nothing()) {
            let is_restructured = result.json["restructured"].as_array().is_some_and(|notes| !notes.is_empty());
            return Ok(Passed { is_telling: is_restructured && result.run.code == Some(0), is_stopped: false });
        }
        project.write("library", "");
        if annotated.code == Some(0) && is_stopped(&project, ". --machine eager.json", &build) {
            return Ok(Passed { is_telling: false, is_stopped: true });
        }
        let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name.replace("main", &format!("idioms-{seed}")));
        std::fs::write(&path, source).unwrap();
        let said = [&result.json["checks"].to_string(), &result.run.stderr, &annotated.stderr];
        println!("{}: `{options}`, `{build}`: {said:?}", path.display());
        Err(seed)
    };
    Tally::new(seeds(IDIOMS_IN_CI).into_par_iter().map(check).collect()).check("were restructured", 3);
}

/// Each pair of seeds, one for each language, takes the next way to another dialect.
#[test]
fn other_dialects_give_the_serial_results() {
    let check = |seed: u64, program: &Program, project: Project| {
        let ways = ["openmp", "openmp-target", "mhoat", "sunway", "translate openmp", "translate openmp-target"];
        let way = ways[(seed / 2) as usize % ways.len()];
        let dialect = way.trim_start_matches("translate ");
        if dialect != way {
            let flags = program.builds().planned;
            project.annotate(&format!("--all-safe {flags}"));
            let run = project.genacc(&format!("translate . --emit {dialect} {flags}"));
            // OpenMP cannot ask where a block on the device ends.
            if dialect == "openmp-target"
                && run.stderr.contains("`acc_update_")
                && project.text("main.c").contains("GENACC_WHOLE_BLOCK")
            {
                return Ok(Passed::default());
            }
            if run.code != Some(0) {
                return Err(run.stderr);
            }
            // A note that names gfortran 12 warns that it cannot build the translation.
            if run.stderr.contains("gfortran 12") {
                return Ok(Passed::default());
            }
        }
        let outcome = Language::of(seed).verify(program, &project, &format!("--emit {dialect}"), ORDER);
        outcome.map_err(|fault| format!("by {way}: {fault}"))
    };
    Tally::of(DIALECTS_IN_CI, LONG_SIZES, check).check("ran a parallel loop", 2);
}

#[test]
fn the_programs_are_well_defined() {
    let check = |seed: u64| {
        let (language, program) = (Language::of(seed), generate::generate(seed, SHORT_SIZES));
        let project = language.project(&program);
        project.write(if seed.is_multiple_of(2) { "z.c" } else { "z.F90" }, project.read("library"));
        let checks = match language {
            Language::C => "-fsanitize=address,undefined -fno-sanitize-recover=all",
            Language::Fortran => "-fcheck=bounds,pointer,do -finit-real=snan -ffpe-trap=invalid -ftrapv",
        };
        let built = project.compile(&format!("{checks} {}", program.builds().other));
        Run::of(project.command(built, "").env("ASAN_OPTIONS", "detect_leaks=0")).succeeds();
    };
    seeds(0..16).into_par_iter().for_each(check);
}

/// `scripts/mutants` breaks the analyses themselves, which takes a build for each.
#[test]
fn the_programs_show_damaged_directives() {
    let faults: [(&str, &str); 4] = [
        ("update self", "update device"),
        ("update device", "wait !"),
        (" copy(", " copyin("),
        ("reduction(+:", "private("),
    ];
    for (right, wrong) in faults {
        let is_caught = |seed: u64| {
            let program = Program { is_legacy: false, ..plain(seed) };
            let project = Language::Fortran.project(&program);
            let annotated = project.annotate("--all-safe");
            project.write("main.f90", annotated.replace(right, wrong));
            annotated.contains(right)
                && Language::Fortran.verify(&program, &project, "", MEMORY).is_err_and(|fault| fault.contains("failed"))
        };
        assert!(SEEDS_IN_CI.into_iter().any(is_caught), "`{wrong}` for `{right}` goes unseen");
    }
}

/// gfortran refuses both in one directive.
#[test]
fn a_record_and_its_component_get_an_update_each() {
    const SEED: u64 = 700_129;
    let (language, program) = (Language::of(SEED), plain(SEED));
    assert!(language.verify(&program, &language.project(&program), "", MEMORY).unwrap().is_telling);
    let annotated = language.project(&program).annotate("--all-safe");
    assert!(annotated.contains("update self(state,") && annotated.contains("update self(state%g("), "{annotated}");
}
