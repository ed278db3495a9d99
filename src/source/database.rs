//! Each file's flags, from `compile_commands.json` or from the compiler's calls in a build.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::options::Reader;
use super::{Error, Flags, FortranFlags, Language, Preprocessing, Result, Sources, folder_of, read_text};

pub const DATABASE_NAMES: [&str; 2] = ["compile_commands.json", "build/compile_commands.json"];
const MAX_BYTES: u64 = 256 << 20;
const GENERATE: &str = "generate it again, or pass --no-compile-commands and the flags themselves";

/// The databases that have been read. A suite asks about each of its files in turn.
#[derive(Debug, Default)]
pub struct Databases(Mutex<FxHashMap<PathBuf, Result<Arc<Database>>>>);

#[derive(Debug)]
pub struct Database {
    /// `None` if the entries are a build's calls.
    path: Option<PathBuf>,
    /// Each file's first entry and its position, by the file's real path.
    entries: FxHashMap<PathBuf, (usize, Entry)>,
}

/// One file, as one call of the compiler compiles it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Compilation {
    /// Its real path.
    pub file: PathBuf,
    pub directory: PathBuf,
    pub arguments: Vec<String>,
    /// Set if the call gets what an earlier step made of the file.
    pub preprocessing: Option<Preprocessing>,
}

#[derive(Debug, Deserialize)]
struct Entry {
    directory: PathBuf,
    file: PathBuf,
    arguments: Option<Vec<String>>,
    command: Option<String>,
    #[serde(skip)]
    preprocessing: Option<Preprocessing>,
}

impl Databases {
    pub fn get(&self, path: &Path) -> Result<Arc<Database>> {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        known.entry(path.to_owned()).or_insert_with(|| Database::read(path).map(Arc::new)).clone()
    }
}

impl Database {
    fn read(path: &Path) -> Result<Self> {
        let listed: Vec<Entry> = serde_json::from_str(&read_text(path, MAX_BYTES)?)
            .map_err(|error| Error::new(error, GENERATE).in_file(path))?;
        let mut entries = FxHashMap::default();
        for (position, mut entry) in listed.into_iter().enumerate() {
            entry.directory = folder_of(path).join(&entry.directory);
            if let Ok(real) = entry.directory.join(&entry.file).canonicalize() {
                entries.entry(real).or_insert((position, entry));
            }
        }
        Ok(Self { path: Some(path.to_owned()), entries })
    }

    pub fn of_build(compilations: &[Compilation]) -> Self {
        let mut entries = FxHashMap::default();
        for (position, Compilation { file, directory, arguments, preprocessing }) in
            compilations.iter().cloned().enumerate()
        {
            let entry =
                Entry { directory, file: file.clone(), arguments: Some(arguments), command: None, preprocessing };
            entries.entry(file).or_insert((position, entry));
        }
        Self { path: None, entries }
    }

    pub fn preprocessed_apart(&self) -> impl Iterator<Item = &PathBuf> {
        self.entries.iter().filter(|(_, (_, entry))| entry.preprocessing.is_some()).map(|(file, _)| file)
    }

    fn refusal(&self, title: String) -> Error {
        match &self.path {
            Some(path) => Error::new(title, GENERATE).in_file(path),
            None => Error::new(
                format!("cannot follow the build: {title}"),
                "pass --no-compile-commands and the flags themselves",
            ),
        }
    }

    /// Adds what it says of some files, but for the `ignored` options. The flags that are there already win.
    pub fn add_to(&self, flags: &mut Flags, sources: &Sources, ignored: &[String]) -> Result<()> {
        let mut wanted: Vec<_> = sources.real_paths().filter_map(|real| self.entries.get_key_value(real)).collect();
        wanted.sort_by_key(|(_, (position, _))| *position);
        let has = |language| sources.given().any(|(_, file)| file.language() == Some(language));
        let is_mixed = has(Language::Fortran) && (has(Language::C) || has(Language::Foreign));
        let mut in_fortran = BTreeMap::new();
        for (file, (_, entry)) in wanted {
            let is_fortran = match Language::of(&entry.file) {
                Some(Language::Foreign | Language::CHeader) => continue,
                language => language == Some(Language::Fortran),
            };
            let Some(words) = entry.arguments.clone().or_else(|| shlex::split(entry.command.as_ref()?)) else {
                let title = format!("the entry for {} has no command that a shell could read", entry.file.display());
                return Err(self.refusal(title));
            };
            let folder = std::path::absolute(&entry.directory).unwrap_or(entry.directory.clone());
            let mut own = Reader { folder: &folder, is_fortran, is_mixed, ignored }.read(&words)?;
            if !own.refusals.is_empty() {
                let place = if self.path.is_some() { "the entry for" } else { "the build of" };
                let title = format!("in {place} {}, {}", entry.file.display(), own.refusals.join("; "));
                let next_step =
                    "build without it; or pass --ignore-flag=FLAG, if the program's results do not depend on it";
                return Err(Error { path: self.path.clone(), ..Error::new(title, next_step) });
            }
            if let Some(step) = &entry.preprocessing {
                own = step.joined_with(own, file)?;
            }
            flags.by_file.insert(file.clone(), own.preprocessor);
            flags.built_with.insert(file.clone(), own.built);
            if is_fortran {
                let mut fortran = own.fortran.with_all(&flags.fortran.written);
                fortran.preprocesses = flags.fortran.preprocesses.or(fortran.preprocesses);
                in_fortran.insert(file.clone(), fortran);
            }
        }
        if !in_fortran.is_empty() {
            flags.fortran = shared_flags(in_fortran).map_err(|flag| {
                self.refusal(format!("its Fortran files differ in `-f{flag}`, and genacc reads them all alike"))
            })?;
        }
        Ok(())
    }
}

/// The flags that all files have, which a file without an entry gets too; or else one on which they must not differ.
fn shared_flags(files: BTreeMap<PathBuf, FortranFlags>) -> std::result::Result<FortranFlags, &'static str> {
    let Some(first) = files.values().next() else { return Ok(FortranFlags::default()) };
    let mut settings = files.values().flat_map(FortranFlags::shared_meaning);
    if let Some((flag, _)) = settings.find(|setting| !first.shared_meaning().contains(setting)) {
        return Err(flag);
    }
    let is_common = |flag: &&String| files.values().all(|own| own.written.contains(flag));
    let mut shared = FortranFlags::default().with_all(first.written.iter().filter(is_common));
    shared.preprocesses =
        first.preprocesses.filter(|_| files.values().all(|own| own.preprocesses == first.preprocesses));
    shared.initializes_locals = files.values().any(|own| own.initializes_locals);
    shared.by_file = files;
    Ok(shared)
}
