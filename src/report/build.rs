//! The command that builds the annotated program.

use super::Report;
use crate::cost::Toolchain;
use crate::emit::Dialect;
use crate::ir::{ProcId, Stmt, Type};
use crate::source::clang::{Clang, MATH_FIRST, NATIVE};
use crate::source::gcc::{
    self, FOR_GPU, FORTRAN_COMPLEX, GPU_LINK, GPU_LINK_FORTRAN, GPU_LINK_OPENMP, NO_HARDENING, NO_OPENMP,
    RECORD_RESULTS, STATIC_ARRAYS,
};
use crate::source::{Language, shell};

/// A program with more files than this has a build system of its own.
const MAX_FILES: usize = 24;
const GCC: [&str; 2] = ["gcc", "gfortran"];

/// What the command of `--build` uses.
#[derive(Clone, Copy)]
pub enum BuildSystem {
    CMake,
    /// Or a script.
    Make,
}

impl Report<'_> {
    /// The whole command where the given files make a program, and otherwise the flags to add to the user's own.
    pub fn build_advice(&self, is_in_place: bool) -> Option<String> {
        if self.plan.kernels.is_empty() {
            return None;
        }
        let flags = self.flags;
        let files: Vec<_> = self.facts.program.build_order.iter().map(|&id| &self.originals[id]).collect();
        let has_fortran = files.iter().any(|file| file.language() == Some(Language::Fortran));
        let (compiler, mut offload) = compiler_and_flags(self.dialect, self.machine.toolchain, has_fortran);
        if offload.contains(FOR_GPU) && self.languages_with_complex() == [Language::Fortran] {
            offload = format!("{offload} {FORTRAN_COMPLEX}");
        }
        let returns_record =
            |&(callee, _): &(ProcId, ProcId)| self.facts.program.procs[callee].result == Some(Type::Aggregate);
        if offload.contains(FOR_GPU) && self.plan.routines.iter().any(returns_record) {
            offload = format!("{offload} {RECORD_RESULTS}");
        }
        if self.machine.toolchain == Toolchain::Clang && self.facts.program.has_macros_above_math() {
            offload = format!("{offload} {MATH_FIRST}");
        }
        if self.plan.excludes_openmp {
            offload = format!("{offload} {}", if self.machine.toolchain.is_gcc() { NO_OPENMP } else { "-nomp" });
        }
        if let Some(build) = self.build {
            let has_c = files.iter().any(|file| file.language() == Some(Language::C));
            let languages = [("C", "CFLAGS", has_c), ("Fortran", "FFLAGS", has_fortran)];
            let used = languages.into_iter().filter(|(.., is_used)| *is_used);
            // CMake gives its own steps the compiler's flags.
            let for_steps = self.preprocessor_advice().filter(|_| matches!(build, BuildSystem::Make));
            return Some(additions(build, &offload, self.plan.excludes_openmp, used) + &for_steps.unwrap_or_default());
        }
        if !is_in_place || self.facts.calls.gap.is_some() || !flags.by_file.is_empty() || files.len() > MAX_FILES {
            return Some(format!("build with your usual command, and: {offload}"));
        }
        let mut words = flags.shared_words(has_fortran);
        words.extend((has_fortran && flags.fortran.preprocesses == Some(true)).then(|| "-cpp".into()));
        for file in files {
            let operand = shell::operand(&file.path).into();
            if GCC.contains(&compiler) && !gcc::knows_ending(&file.path) {
                let language = gcc::language_name(&file.path, &flags.fortran);
                words.extend(["-x".into(), language.into(), operand, "-x".into(), "none".into()]);
            } else {
                words.push(operand);
            }
        }
        Some(format!("build with: {compiler} {offload} {} -lm", shell::shown(words)))
    }

    fn languages_with_complex(&self) -> Vec<Language> {
        let program = self.facts.program;
        let has_complex = |language: &Language| {
            let is_own = |stmt: &&Stmt| self.sources[program.procs[stmt.proc].span.file].language() == Some(*language);
            let mut found = false;
            for stmt in program.stmts.values().iter().filter(is_own) {
                stmt.walk_exprs(&mut |expr| found |= matches!(expr.ty, Type::Complex { .. }));
            }
            found
        };
        [Language::C, Language::CHeader, Language::Fortran].into_iter().filter(has_complex).collect()
    }
}

/// The lines to add to a build. Each language comes with its names in CMake and in make.
fn additions<'n>(
    build: BuildSystem,
    flags: &str,
    excludes_openmp: bool,
    languages: impl Iterator<Item = (&'n str, &'n str, bool)>,
) -> String {
    let mut lines = Vec::new();
    for (language, variable, _) in languages {
        let own = if language == "C" { flags.replace(&format!(" {STATIC_ARRAYS}"), "") } else { flags.to_owned() };
        lines.push(match build {
            BuildSystem::CMake => format!("string(APPEND CMAKE_{language}_FLAGS \" {own}\")"),
            BuildSystem::Make => format!("{variable} += {own}"),
        });
        if excludes_openmp && matches!(build, BuildSystem::CMake) {
            // That target's flag would come last.
            let target = format!("OpenMP::OpenMP_{language}");
            lines.extend([
                format!("if(TARGET {target})"),
                format!("  set_property(TARGET {target} PROPERTY INTERFACE_COMPILE_OPTIONS)"),
                "endif()".into(),
            ]);
        }
    }
    let ending = if excludes_openmp { ", after any -fopenmp" } else { "" };
    match build {
        BuildSystem::CMake => {
            format!("build with these lines at the end of CMakeLists.txt:\n    {}", lines.join("\n    "))
        }
        BuildSystem::Make => format!(
            "build with these flags in every compile and in the link{ending}; in a Makefile with the usual names:\n    {}\n    LDFLAGS += {flags}",
            lines.join("\n    ")
        ),
    }
}

fn compiler_and_flags(dialect: Dialect, toolchain: Toolchain, has_fortran: bool) -> (&'static str, String) {
    const FORTRAN_ON_GPU: &[&str] = &[GPU_LINK_FORTRAN, STATIC_ARRAYS];
    let ([c, fortran], flags, for_fortran): (_, &[&str], &[&str]) = match dialect {
        Dialect::OpenAcc if toolchain == Toolchain::Nvhpc => {
            (["nvc", "nvfortran"], &["-O3 -acc=gpu -Minfo=accel"], &[])
        }
        Dialect::OpenMpTarget if toolchain == Toolchain::Clang => {
            return ("clang", format!("-O3 {}", Clang::flags(NATIVE)));
        }
        Dialect::OpenAcc | Dialect::Mhoat => (GCC, &["-O3 -fopenacc", FOR_GPU, GPU_LINK, NO_HARDENING], FORTRAN_ON_GPU),
        Dialect::OpenMpTarget => {
            (GCC, &["-O3 -fopenmp", FOR_GPU, GPU_LINK, GPU_LINK_OPENMP, NO_HARDENING], FORTRAN_ON_GPU)
        }
        Dialect::OpenMp => (GCC, &["-O3 -fopenmp -march=native"], &[STATIC_ARRAYS]),
        Dialect::IntelOffload => (["icc", "ifort"], &["-O3 -qopenmp -qoffload-attribute-target=mic"], &[]),
        Dialect::Sunway => (["swacc", "swafort"], &["-O3"], &[]),
    };
    if has_fortran { (fortran, [flags, for_fortran].concat().join(" ")) } else { (c, flags.join(" ")) }
}
