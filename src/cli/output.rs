//! What becomes of edited files: written in place, written elsewhere, shown or only counted.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::args::OutputArgs;
use super::print;
use crate::report::patch;
use crate::source::{Replacement, Result, SourceFile, common_folder, resolved, write_all};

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
