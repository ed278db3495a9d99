//! The build flags that decide what the source means, from the command line and from `compile_commands.json`.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::{Error, FortranFlags, Language, Result, Sources, folder_of, read_text};

pub const DATABASE_NAMES: [&str; 2] = ["compile_commands.json", "build/compile_commands.json"];
const MAX_DATABASE_BYTES: u64 = 256 << 20;
/// The options that take a path, joined or as the next word.
const PATH_OPTIONS: [&str; 6] = ["-I", "-isystem", "-iquote", "-idirafter", "-include", "-imacros"];
/// Each of these must be on all Fortran files or on none, since it changes the types that they share.
const KIND_FLAGS: [&str; 4] = ["default-real-8", "default-double-8", "default-integer-8", "no-automatic"];

#[derive(Clone, Debug, Default)]
pub struct Flags {
    pub include_dirs: Vec<PathBuf>,
    pub defines: Vec<String>,
    pub fortran: FortranFlags,
    /// The preprocessor's options for single files, by their real paths. Each path in them is absolute.
    pub by_file: BTreeMap<PathBuf, Vec<Setting>>,
}

/// An option, and the path that follows it.
pub type Setting = (String, Option<PathBuf>);

#[derive(Deserialize)]
struct Entry {
    directory: PathBuf,
    file: PathBuf,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

impl Flags {
    pub fn settings_of(&self, file: &Path) -> &[Setting] {
        let real = (!self.by_file.is_empty()).then(|| file.canonicalize().ok()).flatten();
        real.and_then(|real| self.by_file.get(&real)).map_or(&[], Vec::as_slice)
    }

    pub fn words_of(&self, file: &Path) -> impl Iterator<Item = OsString> {
        self.settings_of(file)
            .iter()
            .flat_map(|(option, path)| [Some(option.into()), path.clone().map(OsString::from)])
            .flatten()
    }

    /// The same flags for a copy of the files.
    pub fn moved(&self, to: impl Fn(&Path) -> PathBuf) -> Self {
        let settings =
            |all: &Vec<Setting>| all.iter().map(|(option, path)| (option.clone(), path.as_deref().map(&to))).collect();
        Self { by_file: self.by_file.iter().map(|(file, all)| (to(file), settings(all))).collect(), ..self.clone() }
    }

    /// Adds what a compilation database says of the given files. A file's first entry counts.
    pub fn add_database(&mut self, path: &Path, sources: &Sources) -> Result<()> {
        let refuse = |title: String| {
            Error::new(title, "generate it again, or pass --no-compile-commands and the flags themselves").in_file(path)
        };
        let entries: Vec<Entry> =
            serde_json::from_str(&read_text(path, MAX_DATABASE_BYTES)?).map_err(|error| refuse(error.to_string()))?;
        let mut in_fortran: Vec<(PathBuf, Vec<String>)> = Vec::new();
        for entry in entries {
            let folder = folder_of(path).join(&entry.directory);
            let Some(file) = folder
                .join(&entry.file)
                .canonicalize()
                .ok()
                .filter(|file| sources.find(file).is_some() && !self.by_file.contains_key(file))
            else {
                continue;
            };
            let words = entry.arguments.or_else(|| shlex::split(&entry.command?));
            let words = words.ok_or_else(|| {
                refuse(format!("the entry for {} has no command that a shell could read", entry.file.display()))
            })?;
            let is_fortran = Language::of(&file) == Some(Language::Fortran);
            self.by_file
                .insert(file.clone(), settings(&words, &std::path::absolute(&folder).unwrap_or(folder), is_fortran));
            in_fortran.extend(is_fortran.then_some((file, words)));
        }
        self.add_fortran_flags(&in_fortran)
            .map_err(|flag| refuse(format!("its Fortran files differ in `{flag}`, and genacc reads them all alike")))
    }

    /// Returns a flag on which the files disagree.
    fn add_fortran_flags(&mut self, files: &[(PathBuf, Vec<String>)]) -> std::result::Result<(), String> {
        let own = |words: &[String]| {
            let flags = words.iter().filter_map(|word| word.strip_prefix("-f"));
            flags.fold(FortranFlags::default(), |all, flag| all.clone().with(flag).unwrap_or(all))
        };
        let mut shared = FortranFlags::default();
        for (file, words) in files {
            let is_implied = |flag: &str| {
                flag.ends_with("-form") && own(words).form_of(file) == own(words).without_form().form_of(file)
            };
            for flag in own(words).written.iter().filter(|flag| !is_implied(flag)) {
                let is_everywhere = || files.iter().all(|(_, other)| own(other).written.contains(flag));
                (!KIND_FLAGS.contains(&flag.as_str()) || is_everywhere()).then_some(()).ok_or(format!("-f{flag}"))?;
                if !shared.written.contains(flag) {
                    shared = shared.with(flag).ok_or(format!("-f{flag}"))?;
                }
            }
            shared.preprocesses_all |= words.iter().any(|word| word == "-cpp");
        }
        if files.iter().any(|(file, words)| own(words).form_of(file) != shared.form_of(file)) {
            return Err("-ffixed-form, -ffree-form or -ffixed-line-length".into());
        }
        shared.preprocesses_all |= self.fortran.preprocesses_all;
        self.fortran = self.fortran.written.iter().try_fold(shared, |all, flag| all.with(flag)).unwrap_or_default();
        Ok(())
    }
}

/// The words of a command that matter to the preprocessor. No other reaches the compiler.
fn settings(words: &[String], folder: &Path, is_fortran: bool) -> Vec<Setting> {
    let (mut words, mut found) = (words.iter().skip(1), Vec::new());
    while let Some(word) = words.next() {
        let option = PATH_OPTIONS.into_iter().chain(["-D", "-U"]).find(|option| word.starts_with(option));
        let Some(option) = option else {
            let is_dialect = word.starts_with("-std=") || word == "-ansi" || word == "-fopenmp";
            found.extend((is_dialect && !is_fortran).then(|| (word.clone(), None)));
            continue;
        };
        let value = Some(&word[option.len()..])
            .filter(|joined| !joined.is_empty())
            .or_else(|| words.next().map(String::as_str));
        found.extend(value.map(|value| match PATH_OPTIONS.contains(&option) {
            true => (option.into(), Some(folder.join(value))),
            false => (format!("{option}{value}"), None),
        }));
    }
    found
}
