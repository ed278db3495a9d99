//! The build flags that decide what the source means.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::FortranFlags;

#[derive(Clone, Debug, Default)]
pub struct Flags {
    pub include_dirs: Vec<PathBuf>,
    pub defines: Vec<String>,
    pub fortran: FortranFlags,
    /// The preprocessor's options for single files, by their real paths. Each path in them is absolute.
    pub by_file: BTreeMap<PathBuf, Vec<FileOption>>,
}

/// An option, and the path that follows it.
pub type FileOption = (String, Option<PathBuf>);

impl Flags {
    pub fn settings_of(&self, file: &Path) -> &[FileOption] {
        if self.by_file.is_empty() {
            return &[];
        }
        file.canonicalize().ok().and_then(|real| self.by_file.get(&real)).map_or(&[], Vec::as_slice)
    }

    /// Whether a `-D` for a file defines a macro.
    pub fn defines_macro(&self, file: &Path, name: &str) -> bool {
        let own = self.settings_of(file).iter().filter_map(|(option, _)| option.strip_prefix("-D"));
        own.chain(self.defines.iter().map(String::as_str)).any(|define| define.split('=').next() == Some(name))
    }

    /// The words that only this file gets.
    pub fn words_of(&self, file: &Path) -> impl Iterator<Item = OsString> {
        self.settings_of(file)
            .iter()
            .flat_map(|(option, path)| [Some(option.into()), path.clone().map(OsString::from)])
            .flatten()
    }

    /// The same flags for a copy of the files.
    pub fn moved(&self, to: impl Fn(&Path) -> PathBuf) -> Self {
        let settings = |all: &Vec<FileOption>| {
            all.iter().map(|(option, path)| (option.clone(), path.as_deref().map(&to))).collect()
        };
        Self { by_file: self.by_file.iter().map(|(file, all)| (to(file), settings(all))).collect(), ..self.clone() }
    }

    /// The `-I` and `-D` flags that all files get, and Fortran's `-f` flags if they are wanted.
    pub fn shared_words(&self, has_fortran: bool) -> Vec<OsString> {
        let folders = self.include_dirs.iter().map(|folder| OsString::from_iter(["-I".as_ref(), folder.as_os_str()]));
        let defines = self.defines.iter().map(|define| format!("-D{define}").into());
        let fortran = self.fortran.written.iter().filter(|_| has_fortran).map(|flag| format!("-f{flag}").into());
        folders.chain(defines).chain(fortran).collect()
    }
}
