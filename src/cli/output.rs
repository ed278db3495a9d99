//! What becomes of edited files: written in place, written elsewhere, shown or only counted.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::args::OutputArgs;
use super::print;
use crate::report::patch;
use crate::source::{Error, Replacement, Result, SourceFile, write_all};

/// `edited` has every given file, with its new bytes.
pub fn deliver(edited: Vec<(&SourceFile, Vec<u8>)>, roots: &[PathBuf], output: &OutputArgs) -> Result<ExitCode> {
    let replacement = |file: &SourceFile, target, bytes| Replacement { target, origin: file.path.clone(), bytes };
    if let Some(folder) = &output.out {
        let base = common_folder(roots)?;
        let copies = edited.into_iter().map(|(file, bytes)| {
            let path = resolved(&file.path)?;
            Ok(replacement(file, folder.join(path.strip_prefix(&base).unwrap_or(&path)), bytes))
        });
        return write_all(&copies.collect::<Result<Vec<_>>>()?).map(|()| ExitCode::SUCCESS);
    }
    let changed: Vec<_> = edited.into_iter().filter(|(file, bytes)| file.bytes != *bytes).collect();
    if output.diff {
        let here = resolved(Path::new("."))?;
        let paths = changed.iter().map(|(file, _)| resolved(&file.path)).collect::<Result<Vec<_>>>()?;
        print(|out| {
            changed.iter().zip(&paths).try_for_each(|((file, bytes), path)| {
                patch(out, path.strip_prefix(&here).unwrap_or(&file.path), &file.bytes, bytes)
            })
        })?;
    }
    if output.check {
        changed.iter().for_each(|(file, _)| anstream::eprintln!("would change {}", file.path.display()));
        return Ok(ExitCode::from(u8::from(!changed.is_empty())));
    }
    if !output.diff {
        write_all(
            &changed.into_iter().map(|(file, bytes)| replacement(file, file.path.clone(), bytes)).collect::<Vec<_>>(),
        )?;
    }
    Ok(ExitCode::SUCCESS)
}

/// A path without `..` and linked folders. A link to a file keeps its own name.
fn resolved(path: &Path) -> Result<PathBuf> {
    let real = match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) if !path.is_dir() => {
            Path::new(".").join(folder).canonicalize().map(|folder| folder.join(name))
        }
        _ => path.canonicalize(),
    };
    real.map_err(|error| Error::new(error, "check the path").in_file(path))
}

/// The deepest folder that holds all the given paths. `--out` keeps the layout below it.
fn common_folder(roots: &[PathBuf]) -> Result<PathBuf> {
    let paths = roots.iter().map(|root| resolved(root)).collect::<Result<Vec<_>>>()?;
    let mut folders = paths.iter().take(1).flat_map(|path| path.ancestors()).filter(|folder| folder.is_dir());
    Ok(folders.find(|folder| paths.iter().all(|path| path.starts_with(folder))).map(Path::to_owned).unwrap_or_default())
}
