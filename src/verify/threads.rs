//! The check for OpenMP on the host: the annotated program on real threads.

use super::build::{Additions, words};
use super::{Finding, Status, Workshop};
use crate::source::Result;

/// Fewer would leave most ways to deal out a loop untried.
const LEAST_THREADS: usize = 3;

impl Workshop<'_> {
    pub(super) fn check_threads(&self) -> Result<Finding> {
        if !self.subject.has_directives() {
            return Ok(Finding::new(Status::Skipped, self.why_no_kernel()));
        }
        let build = self.build_annotated(
            "threads",
            &Additions { compile: words("-fopenmp -foffload=disable"), ..Additions::default() },
        )?;
        let threads = std::thread::available_parallelism().map_or(1, usize::from).max(LEAST_THREADS).to_string();
        let environment = [("OMP_NUM_THREADS", threads.as_str())];
        let trial = self.try_build(build, &environment, &|_| false)?;
        let details = self.difference(&trial)?;
        Ok(match details.is_empty() {
            true if trial.run.count("threads") == 0 => Finding::new(Status::Skipped, self.why_no_kernel()),
            true => Finding::new(Status::Passed, format!("{:.2} s on {threads} threads", trial.run.seconds)),
            false => {
                Finding::new(Status::Failed, format!("the results differ on {threads} threads")).with_details(details)
            }
        })
    }
}
