//! What becomes of edited files: written in place, written elsewhere, shown or only counted.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::args::OutputArgs;
use super::print;
use crate::report::{coloured, patch};
use crate::restructure::record_beside;
use crate::source::{Error, Replacement, Result, SourceFile, common_folder, resolved, write_all};

/// `edited` has every given file, with its new bytes. `records` tell how to undo their restructuring, and go where they go.
pub fn deliver(
    edited: Vec<(&SourceFile, Vec<u8>)>,
    mut records: Vec<Replacement>,
    roots: &[PathBuf],
    output: &OutputArgs,
) -> Result<ExitCode> {
    let in_place = |(file, bytes): (&SourceFile, Vec<u8>)| Replacement {
        target: file.path.clone(),
        origin: file.path.clone(),
        bytes,
    };
    let read: Vec<&SourceFile> = edited.iter().map(|(file, _)| *file).collect();
    if let Some(folder) = &output.out {
        records.iter_mut().for_each(|record| record.target = record_beside(&record.origin));
        write_under(folder, records.into_iter().chain(edited.into_iter().map(in_place)).collect(), &read, roots)?;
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
        records.retain(|record| std::fs::read(&record.target).ok().as_ref() != Some(&record.bytes));
        write_all(&records.into_iter().chain(changed.into_iter().map(in_place)).collect::<Vec<_>>(), &read)?;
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
    let sources: BTreeSet<PathBuf> = read.iter().filter_map(|file| file.path.canonicalize().ok()).collect();
    // Nothing could give a file back that another has replaced.
    let may_replace = folder.canonicalize().is_ok_and(|real| real == base);
    let copies = files.into_iter().map(|file| {
        let name = file.target.strip_prefix(file.origin.parent().unwrap_or(Path::new(""))).unwrap_or(&file.target);
        let path = resolved(&file.origin)?.with_file_name(name);
        let target = folder.join(path.strip_prefix(&base).unwrap_or(&path));
        match target.canonicalize() {
            Ok(real)
                if sources.contains(&real)
                    && (!may_replace || file.origin.canonicalize().ok() != Some(real.clone())) =>
            {
                Err(Error::new("this would overwrite the program's own files", "give another folder").in_file(&target))
            }
            _ => Ok(Replacement { target, ..file }),
        }
    });
    write_all(&copies.collect::<Result<Vec<_>>>()?, read)
}
