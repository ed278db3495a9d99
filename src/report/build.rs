//! The command that builds the annotated program for a GPU.

use super::Report;
use crate::source::{Flags, Language};

const OFFLOAD: &str = "-O3 -fopenacc -foffload=nvptx-none -foffload-options=-lm -no-pie";
const FORTRAN: &str = "-foffload-options=-lgfortran -fmax-stack-var-size=65536";
/// A program with more files than this has a build system of its own.
const MAX_FILES: usize = 24;

impl Report<'_> {
    /// The whole command where the given files make a program, and otherwise the flags to add to the user's own.
    pub fn build_advice(&self, flags: &Flags, is_in_place: bool) -> Option<String> {
        (!self.plan.kernels.is_empty()).then_some(())?;
        let files: Vec<_> = self.facts.program.build_order.iter().map(|&id| &self.originals[id]).collect();
        let has_fortran = files.iter().any(|file| file.language() == Some(Language::Fortran));
        let offload = if has_fortran { format!("{OFFLOAD} {FORTRAN}") } else { OFFLOAD.into() };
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
        let (compiler, words) =
            (if has_fortran { "gfortran" } else { "gcc" }, shlex::try_join(words.iter().map(String::as_str)).ok()?);
        Some(format!("build with: {compiler} {offload} {words} -lm"))
    }
}
