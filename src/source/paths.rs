//! Where paths really are, and what lies near them.

use std::path::{Path, PathBuf};

use super::{Error, Result};

/// The folder that a file is in, which is `.` for a bare name.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// A program's name, such that it is found from any folder. A bare name is left to the PATH.
pub fn runnable_anywhere(program: &Path) -> PathBuf {
    std::path::absolute(program).ok().filter(|_| program.components().count() > 1).unwrap_or(program.to_owned())
}

/// A path without `..` and linked folders. A link to a file keeps its own name.
pub fn resolved(path: &Path) -> Result<PathBuf> {
    let real = match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) if !path.is_dir() => {
            Path::new(".").join(folder).canonicalize().map(|folder| folder.join(name))
        }
        _ => path.canonicalize(),
    };
    real.map_err(|error| Error::new(error, "check the path").in_file(path))
}

/// The deepest folder that holds all the given paths.
pub fn common_folder(roots: &[PathBuf]) -> Result<PathBuf> {
    let paths = roots.iter().map(|root| resolved(root)).collect::<Result<Vec<_>>>()?;
    let mut folders = paths.iter().take(1).flat_map(|path| path.ancestors()).filter(|folder| folder.is_dir());
    Ok(folders.find(|folder| paths.iter().all(|path| path.starts_with(folder))).map(Path::to_owned).unwrap_or_default())
}

/// The top of the repository that holds a resolved path.
pub fn repository_of(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.join(".git").exists())
}

/// The nearest file with one of some names, from a program's folder up to the top of its repository.
pub fn nearest(roots: &[PathBuf], names: &[&str]) -> Result<Option<PathBuf>> {
    let start = common_folder(roots)?;
    let top = repository_of(&start);
    let folders = start.ancestors().take_while(|folder| top.is_none_or(|top| folder.starts_with(top)));
    let found = folders.flat_map(|folder| names.iter().map(|name| folder.join(name))).find(|path| path.is_file());
    Ok(found.map(|path| from_here(&path)))
}

/// A resolved path as the user would write it.
pub fn from_here(path: &Path) -> PathBuf {
    let here = resolved(Path::new(".")).unwrap_or_default();
    path.strip_prefix(here).unwrap_or(path).to_owned()
}
