//! The given files with a plan's directives.

use super::Report;
use crate::emit::{Insertion, Placer, rewrite};
use crate::source::{FileId, Result, SourceFile};

impl<'a> Report<'a> {
    pub fn placer(&self) -> Placer<'a> {
        Placer::new(self.facts.program, self.dialect, self.sources, &self.flags.fortran)
            .for_toolchain(self.machine.toolchain)
    }

    /// The lines to insert, in order. It is an error if one of the program's macros would change them.
    pub fn checked_insertions(&self) -> Result<Vec<Insertion>> {
        let placer = self.placer();
        let mut all = placer.insertions(&placer.place(self.plan));
        self.dialect.check_macros(self.sources, all.iter().flat_map(|insertion| &insertion.words))?;
        self.demand_macro(&mut all);
        Ok(all)
    }

    /// Every given file, changed or not.
    pub fn annotated_files(&self) -> Result<Vec<(FileId, Vec<u8>)>> {
        let all = self.checked_insertions()?;
        let own = |id: FileId| {
            let start = all.partition_point(|insertion| insertion.file < id);
            &all[start..all.partition_point(|insertion| insertion.file <= id)]
        };
        let annotated = |(id, file): (FileId, &SourceFile)| {
            let text = rewrite(file, own(id), &[]);
            // Undoing a formatter's work would make `--check` fail for ever.
            let is_current = text != file.bytes && !own(id).is_empty() && file.is_layout_of(&text);
            (id, if is_current { file.bytes.clone() } else { text })
        };
        Ok(self.sources.given().map(annotated).collect())
    }
}
