//! The command that builds the annotated program.

use super::Report;
use crate::emit::Dialect;
use crate::source::{Flags, Language};

const NVPTX: &str = "-foffload=nvptx-none -foffload-options=-lm -no-pie";
const STATIC_ARRAYS: &str = "-fmax-stack-var-size=65536";
/// A program with more files than this has a build system of its own.
const MAX_FILES: usize = 24;

impl Report<'_> {
    /// The whole command where the given files make a program, and otherwise the flags to add to the user's own.
    pub fn build_advice(&self, flags: &Flags, is_in_place: bool) -> Option<String> {
        (!self.plan.kernels.is_empty()).then_some(())?;
        let files: Vec<_> = self.facts.program.build_order.iter().map(|&id| &self.originals[id]).collect();
        let has_fortran = files.iter().any(|file| file.language() == Some(Language::Fortran));
        let (compiler, offload) = compiler_and_flags(self.dialect, has_fortran);
        if !is_in_place || self.facts.calls.gap.is_some() || !flags.by_file.is_empty() || files.len() > MAX_FILES {
            return Some(format!("build with your usual command, and: {offload}"));
        }
        let mut words: Vec<String> =
            flags.include_dirs.iter().map(|folder| format!("-I{}", folder.display())).collect();
        words.extend(flags.defines.iter().map(|define| format!("-D{define}")));
        words.extend(flags.fortran.written.iter().filter(|_| has_fortran).map(|flag| format!("-f{flag}")));
        words.extend((has_fortran && flags.fortran.preprocesses_all).then(|| "-cpp".into()));
        let as_operand = |path: String| if path.starts_with('-') { format!("./{path}") } else { path };
        words.extend(files.iter().map(|file| as_operand(file.path.display().to_string())));
        let words = shlex::try_join(words.iter().map(String::as_str)).ok()?;
        Some(format!("build with: {compiler} {offload} {words} -lm"))
    }
}

fn compiler_and_flags(dialect: Dialect, has_fortran: bool) -> (&'static str, String) {
    let (compilers, flags, for_fortran) = match dialect {
        Dialect::OpenAcc | Dialect::Mhoat => (
            ["gcc", "gfortran"],
            format!("-O3 -fopenacc {NVPTX}"),
            format!(" -foffload-options=-lgfortran {STATIC_ARRAYS}"),
        ),
        Dialect::OpenMpTarget => (
            ["gcc", "gfortran"],
            format!("-O3 -fopenmp {NVPTX} -foffload-options=-latomic"),
            format!(" -foffload-options=-lgfortran {STATIC_ARRAYS}"),
        ),
        Dialect::OpenMp => (["gcc", "gfortran"], "-O3 -fopenmp -march=native".into(), format!(" {STATIC_ARRAYS}")),
        Dialect::IntelOffload => {
            (["icc", "ifort"], "-O3 -qopenmp -qoffload-attribute-target=mic".into(), String::new())
        }
        Dialect::Sunway => (["swacc", "swafort"], "-O3".into(), String::new()),
    };
    (compilers[usize::from(has_fortran)], if has_fortran { flags + &for_fortran } else { flags })
}
