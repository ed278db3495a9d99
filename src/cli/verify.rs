//! The `verify` command.

use std::io::Write;
use std::process::ExitCode;

use super::args::{ProgramArgs, RunArgs, VerifyArgs};
use super::job::Job;
use super::print;
use super::project::Project;
use super::values::{CheckName, Format};
use crate::emit::Dialect;
use crate::front::{Directive, Family};
use crate::source::clang::Clang;
use crate::source::{Error, Flags, Result, SourceFile, runnable_anywhere};
use crate::verify::{Check, LINE_DIFFERS, Options, Outcome, Status, Subject, read_stage, verify};

pub fn run(program: &ProgramArgs, VerifyArgs { run: args, read, format }: VerifyArgs) -> Result<ExitCode> {
    let outcome = match &read {
        Some(folder) => read_stage(folder, |rules| {
            rules.ignore.extend(args.ignore.iter().cloned());
            rules.ignore_files.extend(args.ignore_files.iter().cloned());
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
    exit_code(&outcome, &args)
}

fn exit_code(outcome: &Outcome, args: &RunArgs) -> Result<ExitCode> {
    if outcome.status() == Status::Failed {
        let mut details = outcome.findings.iter().flat_map(|(_, finding)| &finding.details);
        if details.any(|line| line.contains(LINE_DIFFERS)) {
            anstream::eprintln!(
                "note: if that line holds a timing, leave it out with --ignore, or its file with --ignore-file; if it is \
                 rounding, raise --tolerance, or --absolute-tolerance for values near zero"
            );
        }
        if outcome.fails_only_on_gpu() {
            anstream::eprintln!(
                "note: a GPU fuses multiplications with additions; a serial build with -mfma shows what that alone changes"
            );
        }
        return Ok(ExitCode::from(1));
    }
    let mut missing = outcome.findings.iter().filter(|(_, found)| found.status == Status::Unavailable);
    if let Some((check, finding)) = missing.find(|(check, _)| args.asks_for(*check)) {
        return Err(Error::new(format!("the {} check cannot run", check.title()), &finding.summary));
    }
    outcome.require_verdict().map(|()| ExitCode::SUCCESS)
}

/// Checks the directives that the files have, or else those that genacc would write.
fn check(job: Job, args: &RunArgs) -> Result<Outcome> {
    job.only_machine()?;
    let project = Project::learn(job.args, &args.options(job, Flags::default()))?;
    let job = Job { project: project.as_ref(), ..job };
    let sources = job.sources()?;
    let flags = job.flags(&sources)?;
    // Each directive of a family, after whether genacc wrote it.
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
    let plan = job.with_plan(|report| Ok((report.annotated_files()?, report.plan.traffic)));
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
    let options = args.options(job, flags);
    let outcome = verify(&subject, &options)?;
    let Some(unguarded) = outcome.ran_no_kernel().then(|| subject.without_least_sizes()).flatten() else {
        return Ok(outcome);
    };
    anstream::eprintln!(
        "note: the guards keep a run of this size on the host, so it is checked without their least sizes"
    );
    verify(&unguarded, &options)
}

/// The dialect in which genacc last wrote, as far as its OpenMP directives tell.
fn dialect_of(openmp: &[(bool, Directive)]) -> Dialect {
    let mut own = openmp.iter().filter(|(is_marked, _)| *is_marked);
    if own.clone().any(|(_, found)| found.has("target")) {
        Dialect::OpenMpTarget
    } else if own.next().is_some() {
        Dialect::OpenMp
    } else {
        Dialect::OpenAcc
    }
}

impl RunArgs {
    fn asks_for(&self, check: Check) -> bool {
        self.checks.iter().any(|&name| Check::from(name) == check) || check == Check::Gpu && self.stage.is_some()
    }

    pub fn options(&self, job: Job, flags: Flags) -> Options {
        let checks = Check::ALL.into_iter().filter(|&check| self.checks.is_empty() || self.asks_for(check)).collect();
        let clang = Clang::at(&job.args.build.cc);
        Options {
            paths: job.paths.to_vec(),
            flags,
            cc: if clang.is_some() { "gcc".into() } else { runnable_anywhere(&job.args.build.cc) },
            clang,
            offload_arch: self.offload_arch.clone(),
            fc: runnable_anywhere(&self.fc),
            build: self.build.clone(),
            program: job.project.map(|project| project.name.clone()),
            run: self.run.clone(),
            arguments: self.arguments.clone(),
            outputs: self.outputs.clone(),
            ignore: self.ignore.clone(),
            ignore_files: self.ignore_files.clone(),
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
