//! The differential fuzzer: random programs, annotated with `--all-safe` or restructured too, must pass `verify`.
//!
//! `GENACC_FUZZ=FIRST..END` chooses the seeds. An even seed gives C, and an odd one Fortran.

mod c;
mod fortran;
mod generate;
mod program;
mod terms;

use std::ops::Range;
use std::path::Path;

use bstr::ByteSlice;
use rayon::prelude::*;

use self::generate::{generate, generate_with};
use self::program::Program;
use crate::support::{Project, Run, eager_machine};

const SEEDS_IN_CI: Range<u64> = 0..60;
const RESTRUCTURED_IN_CI: Range<u64> = 0..40;
const DIALECTS_IN_CI: Range<u64> = 0..48;
/// Most transformations leave shorter loops alone.
const LONG_SIZES: Range<i64> = 14..19;
/// Only a few failures are shrunk, since each takes many runs.
const SHRUNK_FAILURES: usize = 3;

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
            Self::Fortran => {
                Project::of(if program.is_legacy { "main.f" } else { "main.f90" }, fortran::source(program))
                    .with("library", fortran::library(program))
            }
        }
    }

    /// Unoptimized, since that is quick, and keeps the meaning of Fortran arguments that overlap.
    fn build(self) -> &'static str {
        match self {
            Self::C => "gcc -w main.c -x c library -lm",
            Self::Fortran => "gfortran -w -std=legacy main.f* -x f95 library",
        }
    }

    /// Whether a kernel was launched, or what went wrong.
    fn verify(self, project: &Project) -> Result<bool, String> {
        self.verify_with(project, "")
    }

    fn verify_with(self, project: &Project, options: &str) -> Result<bool, String> {
        let result = project.verify(&format!(". --all-safe {options} --timeout 60 --build '{}'", self.build()));
        match result.run.code {
            Some(0) => Ok(result.statuses()[0] == "passed"),
            _ => Err(format!("{}{}", result.json["checks"], result.run.stderr)),
        }
    }

    /// Drops statements for as long as the program still fails.
    fn shrink(self, mut program: Program) -> Program {
        let mut at = 0;
        while let Some(smaller) = program.without(at) {
            match self.verify(&self.project(&smaller)) {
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

#[test]
fn annotated_programs_give_the_serial_results() {
    let check = |seed| {
        let (language, program) = (Language::of(seed), generate(seed));
        let outcome = language.verify(&language.project(&program));
        outcome.inspect_err(|fault| println!("{}: {fault}", keep(seed, &program))).map_err(|_| seed)
    };
    let outcomes: Vec<_> = seeds(SEEDS_IN_CI).into_par_iter().map(check).collect();
    let failures: Vec<u64> = outcomes.iter().filter_map(|outcome| outcome.err()).collect();
    let launching = outcomes.iter().filter(|outcome| **outcome == Ok(true)).count();
    println!("{} programs: {launching} launched a kernel, {} failed", outcomes.len(), failures.len());
    for &seed in
        failures.iter().take(if std::env::var_os("GENACC_FUZZ_SHRINK").is_some() { SHRUNK_FAILURES } else { 0 })
    {
        println!("shrunk {}", keep(seed, &Language::of(seed).shrink(generate(seed))));
    }
    assert!(failures.is_empty(), "these seeds fail: {failures:?}");
    assert!(outcomes.len() < 20 || 2 * launching >= outcomes.len(), "too few programs launch a kernel");
}

/// `verify` builds its serial program from the untouched source.
#[test]
fn restructured_programs_give_the_serial_results() {
    let check = |seed| {
        let (language, program) = (Language::of(seed), generate_with(seed, LONG_SIZES));
        let project = language.project(&program).with("eager.json", eager_machine());
        let options = "--restructure --machine eager.json";
        let diff = project.genacc(&format!("annotate . --diff --all-safe {options}"));
        let outcome = match (diff.code, diff.stdout.contains_str("Restructured by genacc")) {
            (Some(0), true) => language.verify_with(&project, options).map(|_| true),
            (Some(0), false) => Ok(false),
            _ => Err(diff.stderr),
        };
        outcome.inspect_err(|fault| println!("{}: {fault}", keep(seed, &program))).map_err(|_| seed)
    };
    let outcomes: Vec<_> = seeds(RESTRUCTURED_IN_CI).into_par_iter().map(check).collect();
    let failures: Vec<u64> = outcomes.iter().filter_map(|outcome| outcome.err()).collect();
    let changed = outcomes.iter().filter(|outcome| **outcome == Ok(true)).count();
    println!("{} programs: {changed} were restructured, {} failed", outcomes.len(), failures.len());
    assert!(failures.is_empty(), "these seeds fail: {failures:?}");
    assert!(outcomes.len() < 20 || 5 * changed >= outcomes.len(), "too few programs are restructured");
}

/// Each pair of seeds, one for each language, takes the next way to another dialect.
#[test]
fn other_dialects_give_the_serial_results() {
    let check = |seed: u64| {
        let (language, program) = (Language::of(seed), generate_with(seed, LONG_SIZES));
        let project = language.project(&program);
        let ways = ["openmp", "openmp-target", "mhoat", "sunway", "translate openmp", "translate openmp-target"];
        let way = ways[(seed / 2) as usize % ways.len()];
        let dialect = way.trim_start_matches("translate ");
        if dialect != way {
            project.annotate("--all-safe");
            let run = project.genacc(&format!("translate . --emit {dialect}")).succeeds();
            if run.stderr.contains("gfortran 12") {
                return Ok(false);
            }
        }
        let options = format!(". --all-safe --emit {dialect} --timeout 60 --build '{}'", language.build());
        let result = project.verify_fully(&options);
        (result.run.code != Some(0))
            .then(|| println!("{} by {way}: {}{}", keep(seed, &program), result.json["checks"], result.run.stderr));
        if result.run.code == Some(0) { Ok(result.statuses()[1] == "passed") } else { Err(seed) }
    };
    let outcomes: Vec<_> = seeds(DIALECTS_IN_CI).into_par_iter().map(check).collect();
    let failures: Vec<u64> = outcomes.iter().filter_map(|outcome| outcome.err()).collect();
    let spread = outcomes.iter().filter(|outcome| **outcome == Ok(true)).count();
    println!("{} programs: {spread} ran a parallel loop, {} failed", outcomes.len(), failures.len());
    assert!(failures.is_empty(), "these seeds fail: {failures:?}");
    assert!(outcomes.len() < 20 || 2 * spread >= outcomes.len(), "too few programs run a parallel loop");
}

#[test]
fn the_programs_are_well_defined() {
    for seed in 0..16 {
        let language = Language::of(seed);
        let project = language.project(&generate(seed));
        project.write(if seed % 2 == 0 { "z.c" } else { "z.f90" }, project.read("library"));
        let checks = match language {
            Language::C => "-fsanitize=address,undefined -fno-sanitize-recover=all",
            Language::Fortran => "-fcheck=bounds,pointer,do -finit-real=snan -ffpe-trap=invalid -ftrapv",
        };
        Run::of(project.command(project.compile(checks), "").env("ASAN_OPTIONS", "detect_leaks=0")).succeeds();
    }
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
            let project = Language::Fortran.project(&Program { is_legacy: false, ..generate(seed) });
            let annotated = project.annotate("--all-safe");
            project.write("main.f90", annotated.replace(right, wrong));
            annotated.contains(right) && Language::Fortran.verify(&project).is_err_and(|fault| fault.contains("failed"))
        };
        assert!(SEEDS_IN_CI.into_iter().any(is_caught), "`{wrong}` for `{right}` goes unseen");
    }
}
