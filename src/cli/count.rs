//! `--run`: the line counts of a run that genacc builds and starts itself.

use super::args::CountArgs;
use super::job::Job;
use crate::source::{LineCounts, Result, Sources, runnable_anywhere};
use crate::verify::{Options, count_lines};

impl CountArgs {
    /// `None` without `--run`.
    pub fn counts(&self, job: Job) -> Result<Option<LineCounts>> {
        if self.run.is_none() {
            return Ok(None);
        }
        // A mistake in the options should not cost a run.
        job.machines()?;
        let sources = Sources::read(job.paths)?;
        let options = Options {
            paths: job.paths.to_vec(),
            flags: job.flags(&sources)?,
            cc: runnable_anywhere(&job.args.build.cc),
            fc: runnable_anywhere(&self.fc),
            build: self.build.clone(),
            run: self.run.clone(),
            timeout: self.timeout,
            ..Options::default()
        };
        count_lines(&sources, &options, &runnable_anywhere(&self.gcov)).map(Some)
    }
}
