//! Where the given paths really are.

use std::path::{Path, PathBuf};

use super::{Error, Result};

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
