//! The second check: the parallel loops in another order, with their accesses traced.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use super::build::{Additions, words};
use super::locate::LINE_TABLES;
use super::process::{End, number, reported};
use super::reorder::Reordering;
use super::runs::Trial;
use super::{Finding, Status, Workshop, unwritable};
use crate::source::Result;

/// Given to the compiler proper, so that the link does not add the sanitizer's own library.
const TRACE_SPECS: &str = "*cc1_options:\n+ -fsanitize=thread\n";
/// The optimizer must not forward a store to the load that would race with it.
const TRACE_FLAGS: &str = "-Og -fno-tree-fre -fno-lto";
/// Tracing is slow, so a long run is cut short: at this time, or later if some loops have not run yet.
const TRACE_TIME: Duration = Duration::from_secs(5);

impl Workshop<'_> {
    pub(super) fn check_order(&self) -> Result<Finding> {
        let reordering = match &self.reordering {
            Ok(reordering) if reordering.parallel_loops() > 0 => reordering,
            Ok(_) if !self.subject.has_directives() => return Ok(Finding::new(Status::Skipped, self.why_no_kernel())),
            Ok(Reordering { unreadable: 0, .. }) => {
                return Ok(Finding::new(Status::Skipped, "no directive declares a loop independent"));
            }
            Ok(_) => {
                return Ok(Finding::new(
                    Status::Unavailable,
                    "genacc cannot read the functions with the parallel loops",
                ));
            }
            Err(error) => {
                let details = error.to_string().lines().map(String::from).collect();
                return Ok(Finding::new(Status::Unavailable, "genacc cannot read the program").with_details(details));
            }
        };
        let unavailable =
            |details| Finding::new(Status::Unavailable, "the loops do not build as OpenMP").with_details(details);
        if let Err(details) = self.compile("-Og -fPIC -fno-strict-aliasing -c order.c")? {
            return Ok(unavailable(details));
        }
        let runtime = self.tools().join("files");
        std::fs::write(runtime.join("specs"), TRACE_SPECS).map_err(|error| unwritable(&runtime, error))?;
        let plain = Additions {
            compile: words(&format!(
                "-fno-openacc -fopenmp -foffload=disable -U_OPENMP -D{}",
                self.subject.dialect.family().macro_definition()
            )),
            link: vec![runtime.join("order.o").into(), "-ldl".into()],
            ..Additions::default()
        };
        let mut traced = plain.clone();
        traced.compile.extend(
            words(&format!("{LINE_TABLES} {TRACE_FLAGS}"))
                .into_iter()
                .chain(["--specs".into(), runtime.join("specs").into()]),
        );

        let build = match self.build_copy("trace", &reordering.texts, &traced)? {
            Ok(build) => build,
            Err(details) => return Ok(unavailable(details)),
        };
        let longest = TRACE_TIME + Duration::from_secs_f64(2.0 * self.serial()?.run.seconds);
        let has_enough =
            |time| time > longest || time > TRACE_TIME && loops_in(&build.folder) == reordering.parallel_loops();
        let mut trial =
            self.try_build(build.clone(), &[("GENACC_TRACE", "1"), ("ACC_DEVICE_TYPE", "host")], &has_enough)?;
        let run = &trial.run;
        if let Some(race) = run.reported("race").first().and_then(|race| reordering.loops.get(number(race)? as usize)) {
            let mut details = vec![format!("loop:  {}", self.place(&race.file, race.line, &self.annotated))];
            for word in ["write", "read"] {
                let code = run.reported(word).into_iter().next().unwrap_or_default();
                details.extend(
                    self.locate(&code, &build, &reordering.texts)?
                        .map(|line| format!("{:6} {line}", format!("{word}:"))),
                );
            }
            details
                .push("a temporary needs `private`, a sum needs `reduction`, and a recurrence must stay serial".into());
            let summary = "one iteration of a parallel loop writes what another reads";
            return Ok(Finding::new(Status::Failed, summary).with_details(details));
        }
        let traced_loops = loops_in(&run.folder);
        if run.end == End::TimedOut {
            trial = match self.build_copy("order", &reordering.texts, &plain)? {
                Ok(build) => self.try_build(build, &[("ACC_DEVICE_TYPE", "host")], &|_| false)?,
                Err(details) => return Ok(unavailable(details)),
            };
        }
        self.judge_order(&trial, reordering, traced_loops)
    }

    fn judge_order(&self, trial: &Trial, reordering: &Reordering, traced: usize) -> Result<Finding> {
        let (details, ran) = (self.difference(trial)?, loops_in(&trial.run.folder));
        if !details.is_empty() {
            return Ok(Finding::new(Status::Failed, "the results differ when the loops run in another order")
                .with_details(details));
        }
        if ran == 0 {
            return Ok(Finding::new(Status::Skipped, self.why_no_kernel()));
        }
        let mut summary = format!("{ran} of {} parallel loops ran backwards", reordering.parallel_loops());
        summary += &if traced < ran { format!(", {traced} of them traced") } else { ", traced".into() };
        if reordering.unreadable > 0 {
            summary += &format!("; {} more are in functions that genacc cannot read", reordering.unreadable);
        }
        Ok(Finding::new(Status::Passed, summary))
    }
}

/// How many different loops a run has started so far.
fn loops_in(folder: &Path) -> usize {
    reported(folder, "loop").into_iter().collect::<BTreeSet<_>>().len()
}
