//! The `strip` command.

use std::path::PathBuf;
use std::process::ExitCode;

use super::args::OutputArgs;
use super::output;
use crate::emit::rewrite;
use crate::front::directive_lines;
use crate::restructure::{Original, records};
use crate::source::{Error, Result, SourceFile, Sources};

pub fn run(paths: &[PathBuf], user_directives: bool, keeps_code: bool, output: &OutputArgs) -> Result<ExitCode> {
    let sources = Sources::read(paths)?;
    let dropped = |file| if user_directives { directive_lines(file) } else { Vec::new() };
    let files = sources.given().map(|(_, file)| file);
    if keeps_code {
        let edited = files.map(|file| (file, rewrite(file, &[], &dropped(file))));
        return output::deliver(edited.collect(), records(&sources, None)?, paths, output);
    }
    let originals: Vec<(&SourceFile, Original)> =
        files.map(|file| Ok((file, Original::of(file, &dropped(file))?))).collect::<Result<_>>()?;
    if let Some((file, original)) = originals.iter().find(|(_, original)| original.has_conflict()) {
        let title = "this restructured code has been edited, and undoing it would lose the edit; no file was changed";
        let next_step = format!(
            "take the edit back, put the old lines from {} in its place, or take out only the directives with \
             --keep-restructured",
            original.record.display()
        );
        return Err(Error::new(title, next_step).at(&file.path, original.left_at.unwrap_or(1)));
    }
    let edited = originals.iter().map(|(file, original)| (*file, original.text.clone()));
    let status = output::deliver(edited.collect(), Vec::new(), paths, output)?;
    for (file, original) in &originals {
        let (path, record) = (file.path.display(), original.record.display());
        if let Some(line) = original.left_at {
            anstream::eprintln!(
                "note: {path}:{line}: this restructured code cannot be undone, since there is no record of it in {record}; \
                 take the original from your history"
            );
        } else if original.missing > 0 {
            anstream::eprintln!(
                "note: {path}: {} of the changes in {record} cannot be undone, since their lines are no longer in the file",
                original.missing
            );
        }
        if output.out.is_none() && !output.diff && !output.check {
            original.delete_record();
        }
    }
    Ok(status)
}
