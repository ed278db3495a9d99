//! `--build` and `--run`: what genacc learns from building the program and starting it.

use super::args::CountArgs;
use super::job::Job;
use super::project::Project;
use crate::source::{LineCounts, Result, Sources, runnable_anywhere};
use crate::verify::{Options, count_lines};

impl CountArgs {
    /// `None` without `--build`.
    pub fn project(&self, job: Job) -> Result<Option<Project>> {
        // A mistake in the options should not cost a build.
        job.machines()?;
        Project::learn(job.args, &self.options(job))
    }

    /// `None` without `--run`.
    pub fn counts(&self, job: Job) -> Result<Option<LineCounts>> {
        if self.run.is_none() {
            return Ok(None);
        }
        // Each build generates its files anew. They come last, so the others keep their numbers.
        let sources = match job.project {
            Some(project) => {
                let is_users =
                    |file: &&_| !project.recording.is_generated(&std::path::absolute(file).unwrap_or_default());
                Sources::read(&project.files.iter().filter(is_users).cloned().collect::<Vec<_>>())?
            }
            None => job.sources()?,
        };
        let options = Options { flags: job.flags(&sources)?, ..self.options(job) };
        count_lines(&sources, &options, &runnable_anywhere(&self.gcov)).map(Some)
    }

    fn options(&self, job: Job) -> Options {
        Options {
            paths: job.paths.to_vec(),
            cc: runnable_anywhere(&job.args.build.cc),
            fc: runnable_anywhere(&self.fc),
            build: self.build.clone(),
            run: self.run.clone(),
            timeout: self.timeout,
            ..Options::default()
        }
    }
}
