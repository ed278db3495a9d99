//! From the build options to a program's flags.

use std::path::PathBuf;

use super::args::BuildArgs;
use crate::source::{DATABASE_NAMES, Flags, Result, Sources, fortran_flags, nearest};

impl BuildArgs {
    /// The flags of the command line alone.
    pub fn flags(&self) -> Flags {
        // Each was checked when it was parsed.
        let mut fortran = fortran_flags(&self.fortran_flags).unwrap_or_default();
        fortran.preprocesses = self.cpp.then_some(true);
        Flags { include_dirs: self.include_dirs.clone(), defines: self.defines.clone(), fortran, ..Flags::default() }
    }

    /// The same, with those of the program's `compile_commands.json`.
    pub fn flags_for(&self, roots: &[PathBuf], more_include_dirs: &[PathBuf], sources: &Sources) -> Result<Flags> {
        let mut flags = self.flags();
        flags.include_dirs.extend_from_slice(more_include_dirs);
        let database = self.compile_commands.clone().or(nearest(roots, &DATABASE_NAMES)?);
        if let Some(path) = database.filter(|_| !self.no_compile_commands) {
            self.databases.get(&path)?.add_to(&mut flags, sources, &self.ignored_flags)?;
        }
        Ok(flags)
    }
}
