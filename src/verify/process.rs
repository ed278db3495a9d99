//! Running one command to its end or its time limit, and what it leaves behind.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use rustix::process::{Pid, Signal, kill_process_group};

use super::input::Input;
use super::written::Names;
use crate::source::{Error, Result, interrupt};

/// The most that a program may print, or write to a file that is compared.
pub const MAX_OUTPUT_BYTES: u64 = 256 << 20;
const LONGEST_PAUSE: Duration = Duration::from_millis(10);
/// A shell reports a signal as this plus its number.
pub const SIGNAL_STATUS: i32 = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Status(i32),
    TimedOut,
    PrintedTooMuch,
}

/// A finished run. Its folder has `stdout`, `stderr`, the runtime's `report`, and the working folder `files`.
#[derive(Debug)]
pub struct Run {
    pub folder: PathBuf,
    pub end: End,
    pub seconds: f64,
    /// How much of its standard input it read.
    pub input_bytes: u64,
    /// The files that it wrote. Only a run of the user's program lists them.
    pub written: Names,
    /// What it removed, and the folders and links that it made.
    pub rearranged: Names,
}

pub fn shell(script: &OsStr) -> Command {
    let mut command = Command::new("sh");
    command.arg("-c").arg(script);
    command
}

impl Run {
    /// Runs a command in `folder/files`, until it ends or `is_overdue` says so.
    pub fn execute(command: &mut Command, folder: &Path, is_overdue: &dyn Fn(Duration) -> bool) -> Result<Self> {
        Self::execute_on(&mut Input::Empty, command, folder, is_overdue)
    }

    pub(super) fn execute_on(
        input: &mut Input,
        command: &mut Command,
        folder: &Path,
        is_overdue: &dyn Fn(Duration) -> bool,
    ) -> Result<Self> {
        let name = command.get_program().display().to_string();
        let failed = |error| {
            Error::new(
                format!("cannot run `{name}`: {error}"),
                "check the PATH, and the free space in the temporary folder",
            )
        };
        let [stdout, stderr] = ["stdout", "stderr"].map(|name| File::create(folder.join(name)));
        let (stdout, stderr) = (stdout.map_err(failed)?, stderr.map_err(failed)?);
        let (files, report) = (folder.join("files"), folder.join("report"));
        _ = fs::remove_file(&report);
        command.current_dir(&files).env("PWD", &files).env("GENACC_REPORT", report);
        let (mut feed, stdin) = input.open().map_err(failed)?;
        // A group of its own, so that all that it starts can be stopped.
        command.stdin(stdin).stdout(stdout).stderr(stderr).process_group(0);
        let started = Instant::now();
        let waited = command.spawn().and_then(|mut child| {
            let end = loop {
                let printed =
                    ["stdout", "stderr"].map(|name| fs::metadata(folder.join(name)).map_or(0, |file| file.len()));
                match child.try_wait()? {
                    _ if printed.iter().any(|&bytes| bytes > MAX_OUTPUT_BYTES) => break Ok(End::PrintedTooMuch),
                    Some(status) => {
                        break Ok(End::Status(status.code().unwrap_or(SIGNAL_STATUS + status.signal().unwrap_or(0))));
                    }
                    None if interrupt::is_requested() || is_overdue(started.elapsed()) => break Ok(End::TimedOut),
                    None => {
                        if let Err(error) = feed.step((started.elapsed() / 16).min(LONGEST_PAUSE)) {
                            break Err(error);
                        }
                    }
                }
            };
            _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
            child.wait().and(end)
        });
        interrupt::check("your files were not touched")?;
        let (end, seconds) = (waited.map_err(failed)?, started.elapsed().as_secs_f64());
        let input_bytes = feed.finish().map_err(failed)?;
        Ok(Self {
            folder: folder.to_owned(),
            end,
            seconds,
            input_bytes,
            written: Names::new(),
            rearranged: Names::new(),
        })
    }

    /// One of its files; empty if there is none.
    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.folder.join(name)).unwrap_or_default()
    }

    /// The values after a word in the runtime's report.
    pub fn reported(&self, word: &str) -> Vec<Vec<u8>> {
        reported(&self.folder, word)
    }

    /// The sum over all its processes.
    pub fn count(&self, word: &str) -> u64 {
        self.reported(word).iter().filter_map(|value| number(value)).sum()
    }

    /// How `what` ended, and its complaint.
    pub fn failure(&self, what: &str) -> Vec<String> {
        [vec![format!("{what} {}", self.end)], self.complaint()].concat()
    }

    /// The lines of its messages that most likely say what went wrong.
    pub fn complaint(&self) -> Vec<String> {
        let text = self.read("stderr");
        let lines: Vec<&[u8]> = text.lines().filter(|line| !line.trim().is_empty()).collect();
        // The first word matches `error` and `Error`.
        let names_cause =
            |line: &&[u8]| ["rror", "libgomp:", "undefined", "signal"].iter().any(|word| line.contains_str(word));
        // gfortran quotes the line first, and names the error below it.
        let end = lines.iter().position(names_cause).map_or(lines.len(), |at| at + 1);
        lines[end.saturating_sub(4)..end].iter().map(|line| super::text::excerpt(line, 0)).collect()
    }
}

pub fn reported(folder: &Path, word: &str) -> Vec<Vec<u8>> {
    let report = fs::read(folder.join("report")).unwrap_or_default();
    report.lines().filter_map(|line| Some(line.strip_prefix(word.as_bytes())?.strip_prefix(b" ")?.to_vec())).collect()
}

pub fn number(text: &[u8]) -> Option<u64> {
    text.to_str().ok()?.parse().ok()
}

impl std::fmt::Display for End {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match *self {
            Self::Status(status) => match signal_hook::low_level::signal_name(status.saturating_sub(SIGNAL_STATUS)) {
                Some(signal) => write!(f, "is killed by {signal}"),
                None => write!(f, "exits with {status}"),
            },
            Self::TimedOut => write!(f, "runs past its time limit"),
            Self::PrintedTooMuch => write!(f, "prints more than {} MiB", MAX_OUTPUT_BYTES >> 20),
        }
    }
}
