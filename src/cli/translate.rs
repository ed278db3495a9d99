//! The `translate` command.

use std::path::PathBuf;
use std::process::ExitCode;

use super::args::{BuildArgs, OutputArgs};
use super::output;
use crate::analysis::Facts;
use crate::emit::Dialect;
use crate::front::read_program;
use crate::restructure::records;
use crate::source::{Compiler, Result, Sources};
use crate::translate::translate;

pub fn run(paths: &[PathBuf], dialect: Dialect, build: &BuildArgs, output: &OutputArgs) -> Result<ExitCode> {
    let mut sources = Sources::read(paths)?;
    let flags = build.flags_for(paths, &[], &sources)?;
    let program = read_program(&mut sources, &Compiler::new(&build.cc, &flags)?, &flags, &[])?;
    let translation = translate(&Facts::new(&program), &sources, &flags.fortran, dialect)?;
    let edited = translation.texts.into_iter().map(|(id, text)| (&sources[id], text));
    let status = output::deliver(edited.collect(), records(&sources, None)?, paths, output)?;
    translation.notes.iter().for_each(|note| anstream::eprintln!("note: {note}"));
    anstream::eprintln!("{} OpenACC directives translated.", translation.count);
    Ok(status)
}
