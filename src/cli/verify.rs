//! The `verify` command.

use std::io::Write;
use std::process::ExitCode;

use super::args::{ProgramArgs, RunArgs, VerifyArgs};
use super::job::{Job, annotated_files};
use super::print;
use super::values::{CheckName, Format};
use crate::emit::Dialect;
use crate::front::{Directive, Family};
use crate::source::{Error, Flags, Result, SourceFile, Sources, anywhere};
use crate::verify::{Check, Options, Outcome, Status, Subject, read_stage, verify};

pub fn run(program: &ProgramArgs, VerifyArgs { run: args, read, format }: VerifyArgs) -> Result<ExitCode> {
    let outcome = match &read {
        Some(folder) => read_stage(folder, |rules| {
            rules.ignore.extend(args.ignore.iter().cloned());
            rules.outputs.extend(args.outputs.iter().cloned());
            rules.tolerance = args.tolerance.unwrap_or(rules.tolerance);
            rules.absolute_tolerance = args.absolute_tolerance.unwrap_or(rules.absolute_tolerance);
        })?,
        None => check(Job::new(&program.plan, &program.paths), &args)?,
    };
    print(|out| match format {
        Format::Text => write!(out, "{outcome}"),
        Format::Json => writeln!(out, "{:#}", outcome.json()),
    })?;
    let is_wanted = |check: &Check| {
        args.checks.iter().any(|&name| Check::from(name) == *check) || *check == Check::Gpu && args.stage.is_some()
    };
    let mut missing = outcome.findings.iter().filter(|(_, finding)| finding.status == Status::Unavailable);
    if outcome.has(Status::Failed) {
        if outcome
            .findings
            .iter()
            .any(|(_, finding)| finding.details.iter().any(|line| line.contains("differs on line")))
        {
            anstream::eprintln!(
                "note: if that line holds a timing, leave it out with --ignore; if it is rounding, raise --tolerance"
            );
        }
        Ok(ExitCode::from(1))
    } else if let Some((check, finding)) = missing.clone().find(|(check, _)| is_wanted(check)) {
        Err(Error::new(format!("the {} check cannot run", check.title()), &finding.summary))
    } else if missing.by_ref().count() == outcome.findings.len() {
        Err(Error::new("no check can run", "each says above what it needs"))
    } else {
        Ok(ExitCode::SUCCESS)
    }
}

fn check(job: Job, args: &RunArgs) -> Result<Outcome> {
    let sources = Sources::read(job.paths)?;
    let flags = job.flags(&sources)?;
    let directives = |family: Family| {
        let own = |(_, file): (_, &SourceFile)| -> Vec<(bool, Directive)> {
            family
                .directives(file, &flags.fortran)
                .into_iter()
                .map(|found| (file.is_marked(found.line), found))
                .collect()
        };
        sources.given().flat_map(own).collect::<Vec<_>>()
    };
    let dialect = if job.args.emit.is_some() { job.dialect } else { dialect_of(&directives(Family::OpenMp)) };
    let (job, written) = (Job { dialect, ..job }, directives(dialect.family()));
    let plan = job.with_plan(|report, flags| Ok((annotated_files(&report, flags)?, report.plan.traffic)));
    // Many serial programs have a stray OpenMP directive. The user then means the port, which keeps that directive too.
    let is_unported = dialect.family() == Family::OpenMp
        && !written.iter().any(|(is_marked, _)| *is_marked)
        && plan.as_ref().is_ok_and(|(planned, _)| planned.iter().any(|(id, text)| sources[*id].bytes != *text));
    let is_as_given = !job.args.restructure && !written.is_empty() && !is_unported;
    let subject = if is_as_given {
        let given: Vec<_> = sources.given().map(|(id, file)| (id, file.bytes.clone())).collect();
        let is_own = written.iter().all(|(is_marked, _)| *is_marked);
        let prediction = plan.ok().filter(|(planned, _)| is_own && *planned == given).map(|(_, traffic)| traffic);
        Subject { sources: &sources, dialect, annotated: given, is_as_given, prediction }
    } else {
        let (annotated, traffic) = plan?;
        Subject { sources: &sources, dialect, annotated, is_as_given, prediction: Some(traffic) }
    };
    verify(&subject, &args.options(job, flags))
}

/// The dialect in which genacc last wrote, as far as its OpenMP directives tell.
fn dialect_of(openmp: &[(bool, Directive)]) -> Dialect {
    let mut own = openmp.iter().filter(|(is_marked, _)| *is_marked);
    match () {
        _ if own.clone().any(|(_, found)| found.has("target")) => Dialect::OpenMpTarget,
        _ if own.next().is_some() => Dialect::OpenMp,
        _ => Dialect::OpenAcc,
    }
}

impl RunArgs {
    pub fn options(&self, job: Job, flags: Flags) -> Options {
        let mut checks: Vec<Check> = self.checks.iter().map(|&name| name.into()).collect();
        checks.extend(
            Check::ALL
                .into_iter()
                .filter(|&check| self.checks.is_empty() || check == Check::Gpu && self.stage.is_some()),
        );
        Options {
            paths: job.paths.to_vec(),
            flags,
            cc: anywhere(&job.args.build.cc),
            fc: anywhere(&self.fc),
            build: self.build.clone(),
            run: self.run.clone(),
            arguments: self.arguments.clone(),
            outputs: self.outputs.clone(),
            ignore: self.ignore.clone(),
            tolerance: self.tolerance,
            absolute_tolerance: self.absolute_tolerance,
            timeout: self.timeout,
            checks,
            stage: self.stage.clone(),
        }
    }
}

impl From<CheckName> for Check {
    fn from(name: CheckName) -> Self {
        match name {
            CheckName::Memory => Self::Memory,
            CheckName::Order => Self::Order,
            CheckName::Gpu => Self::Gpu,
            CheckName::Threads => Self::Threads,
        }
    }
}
