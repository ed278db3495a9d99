//! Replacing several files so that a failure leaves none of them changed, and nobody's save is lost.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::SystemTime;

use rustc_hash::FxHashMap;
use tempfile::TempPath;

use super::{Error, Result, SourceFile, interrupt};

static START: LazyLock<SystemTime> = LazyLock::new(SystemTime::now);

#[derive(Clone, Debug)]
pub struct Replacement {
    pub target: PathBuf,
    /// The file whose permissions the target gets.
    pub origin: PathBuf,
    pub bytes: Vec<u8>,
}

/// A file that is ready beside its target.
struct Staged<'a> {
    file: TempPath,
    target: PathBuf,
    replacement: &'a Replacement,
    /// The target as it was read, if it is a source.
    source: Option<&'a SourceFile>,
}

/// A file that is saved from now on is not overwritten.
pub fn note_start() {
    LazyLock::force(&START);
}

/// Writes every file beside its target first, and only then renames them into place.
///
/// `read` has the files from which they were made. If one of those is a target, all must still be as they were read.
pub fn write_all(replacements: &[Replacement], read: &[&SourceFile]) -> Result<()> {
    interrupt::defer();
    let by_real_path: FxHashMap<PathBuf, &SourceFile> =
        read.iter().filter_map(|&file| Some((real_path(&file.path).ok()?, file))).collect();
    let mut staged = Vec::new();
    for replacement in replacements {
        let (file, target) = stage(replacement, &replacement.bytes).map_err(|error| {
            if let Err(changed) = check_unchanged(read.iter().copied()) {
                return changed;
            }
            let title = format!("cannot write it: {error}; no file was changed");
            Error::new(title, "check the permissions and the free space, or write elsewhere with --out")
                .in_file(&replacement.target)
        })?;
        staged.push(Staged { file, source: by_real_path.get(&target).copied(), target, replacement });
        interrupt::check("no file was changed")?;
    }
    if staged.iter().any(|one| one.source.is_some()) {
        check_unchanged(read.iter().copied())?;
    }
    staged.iter().filter(|one| one.source.is_none()).try_for_each(|one| check_untouched(&one.replacement.target))?;
    rename_all(staged)?;
    // Half a port would give wrong results, so the renames are not cut short.
    interrupt::check("all files had been written")
}

/// On a failure, puts back the sources that it has replaced.
fn rename_all(staged: Vec<Staged>) -> Result<()> {
    let mut done = Vec::new();
    for Staged { file, target, replacement, source } in staged {
        // Renaming many files takes long enough for another save.
        let cause = match source {
            Some(source) if !holds(&target, &source.bytes) => Some("it was saved while genacc ran".to_owned()),
            _ => file.persist(&target).err().map(|error| error.error.to_string()),
        };
        if let Some(cause) = cause {
            let state = match done.into_iter().filter(|&(earlier, source)| !restore(earlier, source)).count() {
                0 => "no file was changed".to_owned(),
                left => format!("{left} other files were written"),
            };
            let title = format!("cannot replace it: {cause}; {state}");
            return Err(Error::new(title, "remove the cause and run the same command again").in_file(&target));
        }
        done.push((replacement, source));
    }
    Ok(())
}

fn restore(replacement: &Replacement, source: Option<&SourceFile>) -> bool {
    let Some(Ok((file, target))) = source.map(|source| stage(replacement, &source.bytes)) else { return false };
    holds(&target, &replacement.bytes) && file.persist(target).is_ok()
}

/// Refuses if one of some files is no longer as it was read.
pub fn check_unchanged<'a>(read: impl IntoIterator<Item = &'a SourceFile>) -> Result<()> {
    match read.into_iter().find(|file| !holds(&file.path, &file.bytes)) {
        Some(file) => Err(saved_meanwhile(&file.path)),
        None => Ok(()),
    }
}

/// Refuses a file that was not read, if it was saved during this run.
pub fn check_untouched(path: &Path) -> Result<()> {
    // A time in the future comes from another machine's clock.
    let is_recent = |saved: SystemTime| *START < saved && saved <= SystemTime::now();
    if path.metadata().is_ok_and(|file| file.is_file() && file.modified().is_ok_and(is_recent)) {
        return Err(saved_meanwhile(path));
    }
    Ok(())
}

fn saved_meanwhile(path: &Path) -> Error {
    Error::new("it was saved, moved or deleted while genacc ran; no file was changed", "run the same command again")
        .in_file(path)
}

fn holds(path: &Path, bytes: &[u8]) -> bool {
    std::fs::read(path).is_ok_and(|now| now == bytes)
}

/// A symbolic link is written through, not over.
fn real_path(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize().or_else(|_| std::path::absolute(path))
}

fn stage(replacement: &Replacement, bytes: &[u8]) -> io::Result<(TempPath, PathBuf)> {
    let permissions = replacement.origin.metadata()?.permissions();
    if permissions.readonly() && replacement.origin == replacement.target {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is read-only"));
    }
    let target = real_path(&replacement.target)?;
    let folder = target.parent().unwrap_or(Path::new("."));
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    file.as_file().set_permissions(permissions)?;
    file.as_file().sync_all()?;
    Ok((file.into_temp_path(), target))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_save_between_two_renames_undoes_the_first() {
        let folder = tempfile::tempdir().unwrap();
        let sources = ["a.c", "b.c"].map(|name| SourceFile::new(folder.path().join(name), b"old".into(), true));
        let replacements = sources.each_ref().map(|file| {
            std::fs::write(&file.path, &file.bytes).unwrap();
            Replacement { target: file.path.clone(), origin: file.path.clone(), bytes: b"new".into() }
        });
        let staged = replacements.iter().zip(&sources).map(|(replacement, source)| {
            let (file, target) = stage(replacement, &replacement.bytes).unwrap();
            Staged { file, target, replacement, source: Some(source) }
        });
        let staged = staged.collect();
        std::fs::write(&sources[1].path, "saved").unwrap();
        assert!(rename_all(staged).unwrap_err().title.ends_with("no file was changed"));
        assert_eq!(sources.map(|file| std::fs::read_to_string(file.path).unwrap()), ["old", "saved"]);
    }
}
