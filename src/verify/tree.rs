//! Scratch copies of the user's files. Everything is copied, so that no write can reach an original through a link.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::unwritable;
use crate::source::{Error, FortranFlags, Language, Result, common_folder, interrupt, resolved};

const MAX_FILES: usize = 20_000;
const MAX_BYTES: u64 = 2 << 30;
/// The largest file that is copied only because it lies beside a given one.
const MAX_NEIGHBOUR_BYTES: u64 = 16 << 20;
const HISTORY_FOLDERS: [&str; 3] = [".git", ".hg", ".svn"];
const CMAKE_CACHE: &str = "CMakeCache.txt";
/// What CMake generates beside its cache. These name the original folders, so a build would write there.
const CMAKE_FILES: [&str; 4] = [CMAKE_CACHE, "CMakeFiles", "Makefile", "build.ninja"];

/// New contents for some files, by their real paths.
pub type Texts = BTreeMap<PathBuf, Vec<u8>>;

pub struct Tree {
    /// The folder in whose copy the commands run.
    pub root: PathBuf,
    /// Each file and folder, relative to the root, with its real path.
    entries: BTreeMap<PathBuf, PathBuf>,
}

impl Tree {
    /// The user's own commands may use anything below the current folder. Otherwise the given paths are enough.
    pub fn new(paths: &[PathBuf], has_commands: bool) -> Result<Self> {
        let (common, here) = (common_folder(paths)?, resolved(Path::new("."))?);
        let root = if has_commands && common.starts_with(&here) { here } else { common };
        let (mut tree, mut bytes) = (Self { root: root.clone(), entries: BTreeMap::new() }, 0);
        let given = paths.iter().map(|path| resolved(path)).collect::<Result<Vec<_>>>()?;
        for path in if has_commands { std::slice::from_ref(&root) } else { &given } {
            let beside = path.parent().filter(|_| !path.is_dir());
            let mut walk = ignore::WalkBuilder::new(beside.unwrap_or(path));
            walk.standard_filters(false).follow_links(true).max_depth(beside.map(|_| 1));
            walk.filter_entry(|entry| !is_left_out(entry.path()));
            // What cannot be read, such as a dangling link, the build cannot use either.
            for (entry, metadata) in
                walk.build().flatten().filter_map(|entry| Some((entry.clone(), entry.metadata().ok()?)))
            {
                let is_bulky = beside.is_some() && metadata.len() > MAX_NEIGHBOUR_BYTES && entry.path() != path;
                let real =
                    entry.path().canonicalize().ok().filter(|_| metadata.is_dir() || metadata.is_file() && !is_bulky);
                let (Ok(name), Some(real)) = (entry.path().strip_prefix(&root), real) else { continue };
                bytes += if tree.entries.insert(name.to_owned(), real).is_none() { metadata.len() } else { 0 };
                if tree.entries.len() > MAX_FILES || bytes > MAX_BYTES {
                    let title = format!(
                        "genacc copies this folder, and it holds over {MAX_FILES} files or {} GiB",
                        MAX_BYTES >> 30
                    );
                    return Err(
                        Error::new(title, "run it in a folder with just the program and its input").in_file(&root)
                    );
                }
            }
        }
        Ok(tree)
    }

    /// A path of the user's, as the commands in a copy know it.
    pub fn relative(&self, path: &Path) -> Option<PathBuf> {
        let name = resolved(path).ok()?.strip_prefix(&self.root).ok()?.to_owned();
        Some(Path::new(".").join(name))
    }

    /// Each file and folder, by its name in a copy and by its real path.
    pub fn entries(&self) -> &BTreeMap<PathBuf, PathBuf> {
        &self.entries
    }

    pub fn copy_to(&self, folder: &Path, texts: &Texts) -> Result<()> {
        // The sources come out newest, so that `make` trusts nothing that was built from them before.
        let earlier = SystemTime::now() - Duration::from_secs(2);
        for (name, real) in &self.entries {
            interrupt::check("your files were not touched")?;
            copy(real, &folder.join(name), texts.get(real), earlier).map_err(|error| unwritable(folder, error))?;
        }
        Ok(())
    }
}

fn is_left_out(path: &Path) -> bool {
    let is_among = |names: &[&str]| names.iter().any(|name| path.ends_with(name));
    is_among(&HISTORY_FOLDERS) || is_among(&CMAKE_FILES) && path.with_file_name(CMAKE_CACHE).exists()
}

fn copy(real: &Path, target: &Path, text: Option<&Vec<u8>>, earlier: SystemTime) -> io::Result<()> {
    if real.is_dir() {
        return fs::create_dir_all(target);
    }
    fs::create_dir_all(target.parent().unwrap_or(target))?;
    match (text, File::open(real)) {
        (Some(text), _) => fs::write(target, text)?,
        (None, Ok(_)) if Language::of(real).is_some() => _ = fs::copy(real, target)?,
        (None, Ok(original)) => {
            fs::copy(real, target)?;
            File::open(target)?.set_modified(original.metadata()?.modified()?.min(earlier))?
        }
        (None, Err(_)) => return Ok(()),
    }
    // An earlier build may have left `a.f90`, which `make` must make from `a.F` again.
    if Language::of(real) == Some(Language::Fortran) && !FortranFlags::default().is_preprocessed(real) {
        File::open(target)?.set_modified(earlier + Duration::from_secs(1))?;
    }
    Ok(())
}

/// The key of a file in `Texts`.
pub fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}
