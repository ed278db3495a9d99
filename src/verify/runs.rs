//! Running the builds, each time from the same files and with the same input, and comparing a run with the serial one.

use std::cell::OnceCell;
use std::ffi::OsString;
use std::fs;
use std::os::fd::AsRawFd;
use std::process::Command;
use std::time::Duration;

use super::build::{Additions, Build};
use super::compare::Side;
use super::input::Input;
use super::process::{End, Run, SIGNAL_STATUS, shell};
use super::written::Moment;
use super::{Check, Workshop, gpu, unwritable};
use crate::source::{Error, Result};

/// Without `--timeout`, an annotated run gets this many times the serial one's time, and a minute more.
const SLOWDOWN: f64 = 50.0;
/// The meter slows a run down. One that still ends within this time stands for the serial program, which saves a build.
const BRIEF: Duration = Duration::from_millis(100);
/// A shell's statuses for a command that it cannot start.
const NOT_RUNNABLE: i32 = 126;
const NOT_FOUND: i32 = 127;
pub const ROUNDINGS: [&str; 2] = ["up", "down"];
const ON_HOST: Environment = &[("ACC_DEVICE_TYPE", "host")];

pub type Environment<'a> = &'a [(&'a str, &'a str)];

/// A run, with what it takes to repeat it.
pub struct Trial<'a> {
    pub build: Build,
    pub environment: Environment<'a>,
    pub run: Run,
}

impl Workshop<'_> {
    pub(super) fn serial(&self) -> Result<&Trial<'static>> {
        if let Some(trial) = self.serial.get() {
            return Ok(trial);
        }
        let Trial { build, environment, run } = match self.brief_serial()? {
            Some(trial) => trial,
            None => {
                let build = self.build_serial("serial", Additions::default())?;
                let run = self.execute(&build, ON_HOST, &|time| time > self.options.patience())?;
                Trial { build, environment: ON_HOST, run }
            }
        };
        let run = usable_baseline(run)?;
        Ok(self.serial.get_or_init(|| Trial { build, environment, run }))
    }

    /// Only if the memory check has a use for the meter, and no GPU's time is compared with this one.
    fn brief_serial(&self) -> Result<Option<Trial<'static>>> {
        if !self.is_metered.get() || self.options.checks.contains(&Check::Gpu) && gpu::is_here() {
            return Ok(None);
        }
        let build = self.metered_serial()?.clone();
        let run = self.execute(&build, ON_HOST, &|time| time > BRIEF)?;
        Ok((run.end != End::TimedOut).then_some(Trial { build, environment: ON_HOST, run }))
    }

    fn metered_serial(&self) -> Result<&Build> {
        if let Some(build) = self.metered_serial.get() {
            return Ok(build);
        }
        let build = self.build_serial("metered", self.meter()?)?;
        Ok(self.metered_serial.get_or_init(|| build))
    }

    /// The serial program's work in the meter's unit; 0 if it cannot be had.
    pub(super) fn serial_work(&self) -> Result<u64> {
        let work = self.serial()?.run.count("work");
        if work > 0 {
            return Ok(work);
        }
        let run = self.try_build(self.metered_serial()?.clone(), ON_HOST, &|_| false)?.run;
        Ok(if run.end == End::Status(0) { run.count("work") } else { 0 })
    }

    /// Runs a build until it ends, runs out of time, or `has_enough`.
    pub(super) fn try_build<'e>(
        &self,
        build: Build,
        environment: Environment<'e>,
        has_enough: &dyn Fn(Duration) -> bool,
    ) -> Result<Trial<'e>> {
        let usual = Duration::from_secs_f64(SLOWDOWN * self.serial()?.run.seconds + 60.0);
        let limit = self.options.timeout.unwrap_or(usual);
        let run = self.execute(&build, environment, &|time| time > limit || has_enough(time))?;
        Ok(Trial { build, environment, run })
    }

    /// Repeats a trial with one more variable, which may keep the program from ever ending.
    pub(super) fn repeat(&self, trial: &Trial, variable: (&str, &str)) -> Result<Run> {
        let limit = Duration::from_secs_f64(2.0 * trial.run.seconds + 2.0);
        self.execute(&trial.build, &[trial.environment, &[variable]].concat(), &|time| time > limit)
    }

    /// The program runs where it was built, as it may know that path. Its folder then moves away, and a copy of the
    /// build takes its place.
    pub(super) fn execute(
        &self,
        build: &Build,
        environment: Environment,
        is_overdue: &dyn Fn(Duration) -> bool,
    ) -> Result<Run> {
        let failed = |error| unwritable(&self.scratch, error);
        self.run_count.set(self.run_count.get() + 1);
        let (spare, results) = (self.scratch.join("spare"), self.scratch.join(format!("run-{}", self.run_count.get())));
        fs::create_dir(&spare).map_err(failed)?;
        let copying = self.tool(Command::new("cp").arg("-RPp").arg(build.folder.join("files")).arg(&spare))?;
        if copying.end != End::Status(0) {
            return Err(failed(std::io::Error::other(copying.complaint().join("\n"))));
        }
        // LD_PRELOAD cannot hold a path with a blank.
        let watch = fs::File::open(self.watch()?).map_err(failed)?;
        let preloaded = format!("/proc/{}/fd/{} ", std::process::id(), watch.as_raw_fd());
        let mut command = shell(&build.command);
        // Counters are not atomic, and many a program prints how many threads it has.
        command.env("OMP_NUM_THREADS", "1").env("GENACC_EPOCH", self.epoch.to_string());
        command.envs(environment.iter().copied());
        for (name, own) in [("LD_PRELOAD", preloaded.as_str()), ("ASAN_OPTIONS", "verify_asan_link_order=0:")] {
            command.env(name, OsString::from_iter([own.into(), std::env::var_os(name).unwrap_or_default()]));
        }
        let start = Moment::next(&build.folder).map_err(failed)?;
        let mut run = Run::execute_on(&mut Input::standard(), &mut command, &build.folder, is_overdue)?;
        run.keep_written(start, &spare.join("files")).map_err(failed)?;
        fs::rename(&build.folder, &results).and_then(|()| fs::rename(spare, &build.folder)).map_err(failed)?;
        Ok(Run { folder: results, ..run })
    }

    /// What differs first from the serial run, as lines for the user; none if nothing does.
    pub(super) fn difference(&self, trial: &Trial) -> Result<Vec<String>> {
        self.difference_of(&trial.run, || self.rounded(trial))
    }

    /// `rounded` repeats the run in each of the other roundings.
    pub(super) fn difference_of(&self, run: &Run, rounded: impl Fn() -> Result<Vec<Run>>) -> Result<Vec<String>> {
        let serial = self.serial()?;
        let mut sides = [self.without_timings(&serial.run), Side::plain(run)];
        let own_rounded = OnceCell::new();
        loop {
            let found = self.rules.first_difference(sides[0], sides[1])?;
            if found.may_be_timing && sides[0].retimed.is_none() && self.reads_clock() {
                let retimed = self.repeat(serial, ("GENACC_CLOCK", "jumping"))?;
                sides[0].retimed = Some(self.serial_retimed.get_or_init(|| retimed));
            } else if found.may_be_rounding && own_rounded.get().is_none() {
                sides[0].rounded = match self.serial_rounded.get() {
                    Some(runs) => runs,
                    None => self.rounded(serial).map(|runs| self.serial_rounded.get_or_init(|| runs))?,
                };
                sides[1].rounded = rounded().map(|runs| own_rounded.get_or_init(|| runs))?;
            } else {
                return Ok(found.details);
            }
        }
    }

    pub(super) fn without_timings<'r>(&'r self, run: &'r Run) -> Side<'r> {
        Side { retimed: self.serial_retimed.get(), ..Side::plain(run) }
    }

    fn reads_clock(&self) -> bool {
        self.serial.get().is_some_and(|serial| serial.run.count("clock") > 0)
    }

    fn rounded(&self, trial: &Trial) -> Result<Vec<Run>> {
        ROUNDINGS.iter().map(|way| self.repeat(trial, ("GENACC_ROUNDING", way))).collect()
    }
}

/// A serial run that failed or never ended says nothing about the port.
pub fn usable_baseline(run: Run) -> Result<Run> {
    let next_step = match run.end {
        End::Status(0) => return Ok(run),
        End::Status(status) if status == SIGNAL_STATUS + signal_hook::consts::SIGSEGV => {
            "check its arguments and its input; if it has large local arrays, run `ulimit -s unlimited` first"
        }
        End::Status(1..NOT_RUNNABLE) => {
            "check its arguments and its input; if that status is no failure, use --run './a.out; echo $?'"
        }
        End::Status(NOT_RUNNABLE | NOT_FOUND) => {
            "install the launcher or the program that --run names, or put it on the PATH"
        }
        End::Status(_) => "check the command, its arguments and its input; --run sets them",
        End::TimedOut => "raise --timeout, or use a smaller input",
        End::PrintedTooMuch => "use a smaller input",
    };
    Err(Error::new(run.failure("the serial program").join("\n  "), next_step))
}
