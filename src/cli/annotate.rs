//! The `annotate` command.

use std::path::Path;
use std::process::ExitCode;

use clap::ValueEnum;

use super::args::{OutputArgs, ProgramArgs};
use super::job::{Job, annotated_files};
use super::output;
use super::review::review;
use crate::emit::Dialect;
use crate::plan::Scope;
use crate::source::{Error, Flags, Result};
use crate::split::split;
use crate::verify::quoted;

pub fn run(
    program: &ProgramArgs,
    output: &OutputArgs,
    split_into: Option<&Path>,
    is_interactive: bool,
) -> Result<ExitCode> {
    let job = Job::new(&program.plan, &program.paths);
    if split_into.is_some() && job.dialect != Dialect::Mhoat {
        return Err(Error::new(
            "only a plan for a GPU and an FPGA is split",
            "add --emit mhoat, or write elsewhere with --out",
        ));
    }
    let Some(choices) = (if is_interactive { review(job)? } else { Some(Scope::default()) }) else {
        anstream::eprintln!("no file was changed");
        return Ok(ExitCode::SUCCESS);
    };
    Job { choices: Some(&choices), ..job }.with_plan(|report, flags| {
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
        let is_in_place = output.out.is_none() && split_into.is_none();
        let verify =
            (is_in_place && !output.diff && !report.plan.kernels.is_empty()).then(|| verify_advice(program, flags));
        let closing = [report.moved(), report.largest_blocker(), report.build_advice(flags, is_in_place), verify];
        closing.iter().flatten().filter(|_| !output.check).for_each(|line| anstream::eprintln!("{line}"));
        anstream::eprintln!("{}", report.summary());
        Ok(status)
    })
}

fn verify_advice(program: &ProgramArgs, flags: &Flags) -> String {
    let build = &program.plan.build;
    let mut words: Vec<String> = program
        .paths
        .iter()
        .map(|path| {
            Path::new(if path.to_string_lossy().starts_with('-') { "." } else { "" }).join(path).display().to_string()
        })
        .collect();
    words.extend(build.include_dirs.iter().map(|folder| format!("-I{}", folder.display())));
    words.extend(build.defines.iter().map(|define| format!("-D{define}")));
    words.extend(build.flags().fortran.written.iter().map(|flag| format!("-f{flag}")));
    words.extend(flags.fortran.preprocesses_all.then(|| "--cpp".into()));
    words.extend(
        program.plan.emit.and_then(|name| name.to_possible_value()).map(|name| format!("--emit={}", name.get_name())),
    );
    format!("check with: genacc verify {}", String::from_utf8_lossy(&quoted(words)))
}
