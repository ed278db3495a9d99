//! What a port needs if the build runs the preprocessor as a step of its own.
//!
//! That step does not define `_OPENACC`, so it would drop the lines that stop a build for which the plan was not made. A file
//! that tests the macro therefore starts with a directive that only such a step lets through. A compiler that follows
//! directives refuses it, and to any other it is a comment:
//!
//! ```text
//! #ifndef _OPENACC
//! !$acc genacc: run cpp with -D_OPENACC
//! #endif
//! ```

use bstr::ByteSlice;

use super::Report;
use crate::emit::{Insertion, Syntax};
use crate::front::Family;
use crate::source::{C_CLOSING, SourceFile, WITH_MACRO};

impl Report<'_> {
    /// Adds those lines to a plan's, which are in order.
    pub(super) fn demand_macro(&self, insertions: &mut Vec<Insertion>) {
        if self.plan.kernels.is_empty() || self.flags.preprocessed_apart.is_empty() {
            return;
        }
        let family = self.dialect.family();
        let (name, sentinel) = (family.macro_name(), if family == Family::OpenAcc { "!$acc" } else { "!$omp" });
        let user_tests = |file: &SourceFile| {
            (1..=file.line_count()).any(|line| !file.is_marked(line) && file.line(line).contains_str(name))
        };
        let header_tests = self.sources.all().any(|file| !self.is_preprocessed_apart(file) && user_tests(file));
        for (id, file) in self.sources.given().filter(|(_, file)| self.is_preprocessed_apart(file)) {
            let mut words = insertions.iter().filter(|own| own.file == id).flat_map(|own| &own.words);
            if !header_tests && !user_tests(file) && !words.any(|word| word.contains(name)) {
                continue;
            }
            let syntax = Syntax::of(file, &self.flags.fortran);
            let lines = [format!("#ifndef {name}"), format!("{sentinel} {WITH_MACRO}{name}"), C_CLOSING.into()];
            let start = insertions.partition_point(|own| own.file < id);
            let line = |text| Insertion { file: id, line: 1, indent_like: 1, words: vec![text], syntax };
            insertions.splice(start..start, lines.map(line));
        }
    }

    /// What to add to such a step.
    pub(super) fn preprocessor_advice(&self) -> Option<String> {
        if self.flags.preprocessed_apart.is_empty() {
            return None;
        }
        let definition = self.dialect.family().macro_definition();
        let without_openmp = if self.plan.excludes_openmp { " -fno-openmp" } else { "" };
        Some(format!(
            "\nand with this wherever the preprocessor runs as a step of its own:\n    CPPFLAGS += -D{definition}{without_openmp}"
        ))
    }

    fn is_preprocessed_apart(&self, file: &SourceFile) -> bool {
        file.path.canonicalize().is_ok_and(|real| self.flags.preprocessed_apart.contains(&real))
    }
}
