//! What becomes of edited files: written in place, written elsewhere, shown or only counted.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::args::OutputArgs;
use super::print;
use crate::report::{coloured, patch};
use crate::source::{Replacement, Result, SourceFile, common_folder, resolved, write_all};

/// `edited` has every given file, with its new bytes.
pub fn deliver(edited: Vec<(&SourceFile, Vec<u8>)>, roots: &[PathBuf], output: &OutputArgs) -> Result<ExitCode> {
    let in_place = |(file, bytes): (&SourceFile, Vec<u8>)| Replacement {
        target: file.path.clone(),
        origin: file.path.clone(),
        bytes,
    };
    let read: Vec<&SourceFile> = edited.iter().map(|(file, _)| *file).collect();
    if let Some(folder) = &output.out {
        write_under(folder, edited.into_iter().map(in_place).collect(), &read, roots)?;
        return Ok(ExitCode::SUCCESS);
    }
    let changed: Vec<_> = edited.into_iter().filter(|(file, bytes)| file.bytes != *bytes).collect();
    if output.diff {
        print_patch(&changed)?;
    }
    if output.check {
        changed.iter().for_each(|(file, _)| anstream::eprintln!("would change {}", file.path.display()));
        return Ok(ExitCode::from(u8::from(!changed.is_empty())));
    }
    if !output.diff {
        write_all(&changed.into_iter().map(in_place).collect::<Vec<_>>(), &read)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn print_patch(changed: &[(&SourceFile, Vec<u8>)]) -> Result<()> {
    let (here, mut text) = (resolved(Path::new("."))?, Vec::new());
    for (file, bytes) in changed {
        let path = resolved(&file.path)?;
        text.extend(patch(path.strip_prefix(&here).unwrap_or(&file.path), &file.bytes, bytes));
    }
    // In a pipe every byte stays as it is, so that the patch applies.
    let is_plain = anstream::AutoStream::choice(&std::io::stdout()) == anstream::ColorChoice::Never;
    print(|out| out.write_all(&if is_plain { text } else { coloured(&text) })).map(drop)
}

/// Writes files under a folder, laid out as they are below their roots.
pub fn write_under(folder: &Path, files: Vec<Replacement>, read: &[&SourceFile], roots: &[PathBuf]) -> Result<()> {
    let base = common_folder(roots)?;
    let copies = files.into_iter().map(|file| {
        let path = resolved(&file.origin)?.with_file_name(file.target.file_name().unwrap_or_default());
        Ok(Replacement { target: folder.join(path.strip_prefix(&base).unwrap_or(&path)), ..file })
    });
    write_all(&copies.collect::<Result<Vec<_>>>()?, read)
}
