//! The `annotate` command.

use std::path::Path;
use std::process::ExitCode;

use super::args::{OutputArgs, ProgramArgs};
use super::job::{Job, annotated_files};
use super::output;
use crate::emit::Dialect;
use crate::source::{Error, Result};
use crate::split::split;

pub fn run(program: &ProgramArgs, output: &OutputArgs, split_into: Option<&Path>) -> Result<ExitCode> {
    let job = Job::new(&program.plan, &program.paths);
    if split_into.is_some() && job.dialect != Dialect::Mhoat {
        return Err(Error::new(
            "only a plan for a GPU and an FPGA is split",
            "add --emit mhoat, or write elsewhere with --out",
        ));
    }
    job.with_plan(|report, flags| {
        let (edited, mut notes) = (annotated_files(&report, flags)?, report.notes());
        let status = match split_into {
            Some(folder) => {
                let parts = split(report.facts, report.plan, report.sources, flags, &program.plan.build.cc)?;
                notes.extend(parts.notes);
                output::write_under(folder, parts.files, &program.paths, true)?
            }
            None => {
                let edited = edited.into_iter().map(|(id, text)| (&report.originals[id], text));
                output::deliver(edited.collect(), &program.paths, output)?
            }
        };
        notes.iter().for_each(|note| anstream::eprintln!("note: {note}"));
        let advice = report.build_advice(flags, output.out.is_none() && split_into.is_none()).filter(|_| !output.check);
        advice.iter().for_each(|advice| anstream::eprintln!("{advice}"));
        anstream::eprintln!("{}", report.summary());
        Ok(status)
    })
}
