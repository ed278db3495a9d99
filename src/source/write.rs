//! Replacing several files so that a failure leaves none of them half written.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::{Error, Result, interrupt};

#[derive(Debug)]
pub struct Replacement {
    pub target: PathBuf,
    /// The file whose permissions the target gets.
    pub origin: PathBuf,
    pub bytes: Vec<u8>,
}

/// Writes every file beside its target first, and only then renames them into place.
pub fn write_all(replacements: &[Replacement]) -> Result<()> {
    interrupt::defer();
    let mut staged = Vec::new();
    for replacement in replacements {
        let (file, target) = stage(replacement).map_err(|error| {
            let title = format!("cannot write it: {error}; no file was changed");
            Error::new(title, "check the permissions and the free space, or write elsewhere with --out")
                .in_file(&replacement.target)
        })?;
        staged.push((file.into_temp_path(), target));
        interrupt::check("no file was changed")?;
    }
    for (done, (file, target)) in staged.into_iter().enumerate() {
        file.persist(&target).map_err(|error| {
            let title =
                format!("cannot replace it: {}; {done} of {} files were written", error.error, replacements.len());
            Error::new(title, "remove the cause and run the same command again").in_file(&target)
        })?;
    }
    // Half a port would give wrong results, so the renames are not cut short.
    interrupt::check("all files had been written")
}

fn stage(replacement: &Replacement) -> io::Result<(NamedTempFile, PathBuf)> {
    // Write through a symbolic link, not over it.
    let target = replacement.target.canonicalize().or_else(|_| std::path::absolute(&replacement.target))?;
    let folder = target.parent().unwrap_or(Path::new("."));
    std::fs::create_dir_all(folder)?;
    let permissions = replacement.origin.metadata()?.permissions();
    if permissions.readonly() && replacement.origin == replacement.target {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is read-only"));
    }
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(&replacement.bytes)?;
    file.as_file().set_permissions(permissions)?;
    file.as_file().sync_all()?;
    Ok((file, target))
}
