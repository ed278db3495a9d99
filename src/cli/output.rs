//! What becomes of edited files: written in place, written elsewhere, shown or only counted.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::args::OutputArgs;
use super::print;
use crate::report::{coloured, patch};
use crate::source::{Error, Replacement, Result, SourceFile, common_folder, resolved, write_all};

/// `edited` has every given file, with its new bytes.
pub fn deliver(edited: Vec<(&SourceFile, Vec<u8>)>, roots: &[PathBuf], output: &OutputArgs) -> Result<ExitCode> {
    let replacement = |file: &SourceFile, target, bytes| Replacement { target, origin: file.path.clone(), bytes };
    if let Some(folder) = &output.out {
        let copies = edited.into_iter().map(|(file, bytes)| Replacement {
            target: file.path.clone(),
            origin: file.path.clone(),
            bytes,
        });
        return write_under(folder, copies.collect(), roots, false);
    }
    let changed: Vec<_> = edited.into_iter().filter(|(file, bytes)| file.bytes != *bytes).collect();
    if output.diff {
        let here = resolved(Path::new("."))?;
        let paths = changed.iter().map(|(file, _)| resolved(&file.path)).collect::<Result<Vec<_>>>()?;
        let mut text = Vec::new();
        for ((file, bytes), path) in changed.iter().zip(&paths) {
            // Writing to memory cannot fail.
            _ = patch(&mut text, path.strip_prefix(&here).unwrap_or(&file.path), &file.bytes, bytes);
        }
        // In a pipe every byte stays as it is, so that the patch applies.
        let is_plain = anstream::AutoStream::choice(&std::io::stdout()) == anstream::ColorChoice::Never;
        print(|out| out.write_all(&if is_plain { text } else { coloured(&text) }))?;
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

/// Writes files under a folder, laid out as they are below their roots. `spares_originals` refuses the roots' own folder.
pub fn write_under(
    folder: &Path,
    files: Vec<Replacement>,
    roots: &[PathBuf],
    spares_originals: bool,
) -> Result<ExitCode> {
    let base = common_folder(roots)?;
    if spares_originals && folder.canonicalize().is_ok_and(|folder| folder == base) {
        return Err(Error::new("this would overwrite the program's own files", "give another folder").in_file(folder));
    }
    let copies = files.into_iter().map(|file| {
        let path = resolved(&file.origin)?.with_file_name(file.target.file_name().unwrap_or_default());
        Ok(Replacement { target: folder.join(path.strip_prefix(&base).unwrap_or(&path)), ..file })
    });
    write_all(&copies.collect::<Result<Vec<_>>>()?).map(|()| ExitCode::SUCCESS)
}
