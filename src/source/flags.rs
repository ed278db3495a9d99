//! The build flags that decide what the source means.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::FortranFlags;

#[derive(Clone, Debug, Default)]
pub struct Flags {
    pub include_dirs: Vec<PathBuf>,
    pub defines: Vec<String>,
    pub fortran: FortranFlags,
    /// The preprocessor's options for single files, by their real paths.
    pub by_file: BTreeMap<PathBuf, Vec<FileOption>>,
    /// What else single C files are built with.
    pub built_with: BTreeMap<PathBuf, Vec<String>>,
    /// The real paths of the files that the build preprocesses in a step of its own.
    pub preprocessed_apart: BTreeSet<PathBuf>,
    /// Whether C is read without the code of the builds that an `#error` can stop.
    pub stops_other_builds: bool,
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

    /// Whether a `-D` or `-fopenmp` for a file defines a macro.
    pub fn defines_macro(&self, file: &Path, name: &str) -> bool {
        let own = self.settings_of(file).iter().filter_map(|(option, _)| match option.as_str() {
            "-fopenmp" => Some("_OPENMP"),
            option => option.strip_prefix("-D"),
        });
        own.chain(self.defines.iter().map(String::as_str)).any(|define| define.split('=').next() == Some(name))
    }

    /// Leaves of `-fopenmp` just the `-pthread` that OpenACC's flag implies too. Returns whether some file had it.
    pub fn drop_openmp(&mut self) -> bool {
        let is_openmp = |(option, _): &FileOption| option == "-fopenmp";
        let had_it = self.by_file.values().flatten().any(is_openmp);
        self.by_file.values_mut().flatten().filter(|own| is_openmp(own)).for_each(|own| own.0 = "-pthread".into());
        had_it
    }

    /// The words that only this file gets in a build.
    pub fn build_words_of(&self, file: &Path) -> impl Iterator<Item = OsString> {
        let c = file.canonicalize().ok().and_then(|real| self.built_with.get(&real)).into_iter().flatten().cloned();
        let fortran = self.fortran.of(file).written.iter().filter(|flag| !self.fortran.written.contains(flag));
        self.words_of(file).chain(c.chain(fortran.map(|flag| format!("-f{flag}"))).map(OsString::from))
    }

    /// Those of them that its preprocessor gets.
    pub fn words_of(&self, file: &Path) -> impl Iterator<Item = OsString> {
        self.settings_of(file)
            .iter()
            .flat_map(|(option, path)| [Some(option.into()), path.clone().map(OsString::from)])
            .flatten()
    }

    /// The same flags for a copy of the files.
    pub fn moved(&self, to: impl Fn(&Path) -> PathBuf) -> Self {
        // A relative one is looked for in the include folders.
        let moved_path = |path: &Path| if path.is_absolute() { to(path) } else { path.to_owned() };
        let settings = |all: &Vec<FileOption>| {
            all.iter().map(|(option, path)| (option.clone(), path.as_deref().map(moved_path))).collect()
        };
        let mut moved = self.clone();
        moved.by_file = self.by_file.iter().map(|(file, all)| (to(file), settings(all))).collect();
        moved.built_with = self.built_with.iter().map(|(file, all)| (to(file), all.clone())).collect();
        moved.fortran.by_file = self.fortran.by_file.iter().map(|(file, own)| (to(file), own.clone())).collect();
        moved
    }

    /// The `-I` and `-D` flags that all files get, and Fortran's `-f` flags if they are wanted.
    pub fn shared_words(&self, has_fortran: bool) -> Vec<OsString> {
        let folders = self.include_dirs.iter().map(|folder| OsString::from_iter(["-I".as_ref(), folder.as_os_str()]));
        let defines = self.defines.iter().map(|define| format!("-D{define}").into());
        let fortran = self.fortran.written.iter().filter(|_| has_fortran).map(|flag| format!("-f{flag}").into());
        folders.chain(defines).chain(fortran).collect()
    }
}
