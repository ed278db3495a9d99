//! The `explain` command.

use std::io::Write;
use std::process::ExitCode;

use super::args::{CountArgs, ProgramArgs};
use super::job::Job;
use super::values::ReportFormat;
use super::{output_error, print};
use crate::report::Standing;
use crate::restructure::Hints;
use crate::source::Result;

const STEPS: usize = 3;

pub fn run(
    program: &ProgramArgs,
    count: &CountArgs,
    format: ReportFormat,
    top: usize,
    hints: bool,
) -> Result<ExitCode> {
    let hints = if hints { Hints::Thorough } else { Hints::None };
    let job = Job { explains: true, hints, steps: STEPS, ..Job::new(&program.plan, &program.paths) };
    let project = count.project(job)?;
    let job = Job { project: project.as_ref(), ..job };
    let counts = count.counts(job)?;
    let job = Job { counts: counts.as_ref(), ..job };
    let machines = job.machines()?;
    let Some((first, rivals)) = machines.split_first() else { return Ok(ExitCode::SUCCESS) };
    job.with_plan_for(first, |report, options| match format {
        ReportFormat::Text => {
            let standings = report.standings(rivals, options)?;
            let out = &mut anstream::stdout().lock();
            let ranking = |out| if rivals.is_empty() { Ok(()) } else { Standing::write_table(out, &standings) };
            report.text(out, top).and_then(|()| ranking(out)).or_else(output_error).map(|()| ExitCode::SUCCESS)
        }
        ReportFormat::Json => {
            let mut json = report.json();
            json["machines"] = report.standings(rivals, options)?.iter().map(Standing::json).collect();
            print(|out| writeln!(out, "{json:#}"))
        }
        ReportFormat::Sarif => print(|out| writeln!(out, "{:#}", report.sarif())),
        ReportFormat::Html => {
            let page = report.html(top)?;
            print(|out| out.write_all(page.as_bytes()))
        }
    })
}
