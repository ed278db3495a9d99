//! The `annotate` command.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use clap::ValueEnum;

use super::args::{CountArgs, OutputArgs, ProgramArgs};
use super::job::Job;
use super::output;
use super::review::review;
use crate::emit::Dialect;
use crate::plan::Scope;
use crate::report::Report;
use crate::restructure::{Hints, records};
use crate::source::{Error, Replacement, Result, Sources, check_unchanged, common_folder, folder_of, shell};
use crate::split::split;

pub fn run(
    program: &ProgramArgs,
    count: &CountArgs,
    output: &OutputArgs,
    split_into: Option<&Path>,
    is_interactive: bool,
    wants_hints: bool,
) -> Result<ExitCode> {
    let job = Job::new(&program.plan, &program.paths);
    if split_into.is_some() && job.dialect != Dialect::Mhoat {
        return Err(Error::new(
            "only a plan for a GPU and an FPGA is split",
            "add --emit mhoat, or write elsewhere with --out",
        ));
    }
    let project = count.project(job)?;
    let job = Job { project: project.as_ref(), ..job };
    let counts = count.counts(job)?;
    let job = Job { counts: counts.as_ref(), ..job };
    // The answers are about the lines that were shown.
    let reviewed = if is_interactive { job.sources()? } else { Sources::default() };
    let Some(choices) = (if is_interactive { review(job)? } else { Some(Scope::default()) }) else {
        anstream::eprintln!("no file was changed");
        return Ok(ExitCode::SUCCESS);
    };
    // A check says nothing of the next step, and `--all-safe` prices nothing.
    let hints = if !wants_hints || output.check || program.plan.all_safe { Hints::None } else { Hints::Quick };
    Job { choices: Some(&choices), hints, steps: usize::from(!output.check), ..job }.with_plan(|report| {
        check_unchanged(reviewed.all())?;
        let mut notes = report.notes();
        let status = match split_into {
            Some(folder) => {
                notes.extend(write_parts(report, program, folder)?);
                ExitCode::SUCCESS
            }
            None => {
                let edited = report.annotated_files()?.into_iter().map(|(id, text)| (&report.originals[id], text));
                let edited: Vec<_> = edited.filter(|(file, _)| job.delivers(file)).collect();
                let changed =
                    edited.iter().filter(|(file, text)| file.bytes != *text).map(|(file, _)| file.path.clone());
                notes.extend(job.project.and_then(|project| project.note_on_sharing(&changed.collect::<Vec<_>>())));
                let records = records(report.originals, report.applied_restructuring())?;
                notes.extend(undo_advice(report, &records, output));
                output::deliver(edited, records, &program.paths, output)?
            }
        };
        notes.iter().for_each(|note| anstream::eprintln!("note: {note}"));
        if !output.check {
            let is_in_place = output.out.is_none() && split_into.is_none();
            let is_ready = is_in_place && !output.diff && !report.plan.kernels.is_empty();
            let verify = is_ready.then(|| verify_advice(program, count));
            let closing = [
                report.moved(),
                report.largest_blocker(),
                report.restructuring_offer(),
                report.build_advice(is_in_place),
                verify,
            ];
            closing.iter().flatten().for_each(|line| anstream::eprintln!("{line}"));
        }
        anstream::eprintln!("{}", report.summary());
        Ok(status)
    })
}

/// Writes the host's and the devices' files, and returns the notes on them.
fn write_parts(report: Report, program: &ProgramArgs, folder: &Path) -> Result<Vec<String>> {
    // The parts hold the same directives, so the same macros would spoil them.
    report.checked_insertions()?;
    let parts = split(report.facts, report.plan, report.sources, report.flags, &program.plan.build.cc)?;
    if folder.canonicalize().ok() == Some(common_folder(&program.paths)?) {
        return Err(Error::new("this would overwrite the program's own files", "give another folder").in_file(folder));
    }
    let read: Vec<_> = report.originals.given().map(|(_, file)| file).collect();
    output::write_under(folder, parts.files, &read, &program.paths)?;
    Ok(parts.notes)
}

/// How the code that this run has restructured can be had back.
fn undo_advice(report: Report, records: &[Replacement], output: &OutputArgs) -> Option<String> {
    if report.applied_restructuring().is_none() || output.check {
        return None;
    }
    if output.diff {
        return Some(
            "`git apply --reverse` undoes this patch; `genacc strip` only undoes what genacc itself writes".into(),
        );
    }
    let folders: BTreeSet<String> =
        records.iter().map(|record| folder_of(&record.target).display().to_string()).collect();
    let place =
        if output.out.is_some() { ".genacc beside the copies".into() } else { Vec::from_iter(folders).join(", ") };
    Some(format!("the replaced lines are kept in {place}, for `genacc strip` and `genacc verify`; commit them too"))
}

fn verify_advice(program: &ProgramArgs, count: &CountArgs) -> String {
    let mut words: Vec<OsString> = program.paths.iter().map(|path| shell::operand(path).into()).collect();
    words.extend(program.plan.build.flags().shared_words(true));
    words.extend(program.plan.build.cpp.then(|| "--cpp".into()));
    words.extend(program.plan.build.ignored_flags.iter().map(|flag| format!("--ignore-flag={flag}").into()));
    words.extend(program.plan.programs.iter().flat_map(|name| ["--program".into(), name.into()]));
    if let Some(build) = &count.build {
        words.extend(["--build".into(), build.clone()]);
        words.extend(count.run.iter().flat_map(|run| ["--run".into(), run.clone()]));
    }
    let dialect = program.plan.emit.and_then(|name| name.to_possible_value());
    words.extend(dialect.map(|name| format!("--emit={}", name.get_name()).into()));
    format!("check with: genacc verify {}", shell::shown(words))
}
