//! What the checks found, as text and as JSON.

use std::cmp::Reverse;
use std::fmt;

use serde_json::{Value, json};

use super::compare::{Compared, Rules};
use super::measure::{LineTraffic, Measured};
use super::process::Run;
use crate::plan::Traffic;
use crate::source::{Error, Result};

const SCHEMA: u32 = 1;
/// How many the text names, of the outputs and of the lines that lead by each measure. The JSON has all.
const SHOWN_OUTPUTS: usize = 8;
const SHOWN_LINES: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Check {
    Memory,
    Order,
    Gpu,
    /// Only for the dialects whose loops run on the host's threads.
    Threads,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Passed,
    Failed,
    /// It was not wanted, or the program gave it nothing to check.
    Skipped,
    /// Skipped, because this machine or genacc cannot run it.
    Unavailable,
    Staged,
}

#[derive(Debug)]
pub struct Finding {
    pub status: Status,
    pub summary: String,
    pub details: Vec<String>,
    pub traffic: Option<Traffic>,
    pub measured: Option<Measured>,
    /// The launches and the seconds on a real GPU.
    pub gpu: Option<(u64, f64)>,
}

/// The serial run, with which the others were compared.
#[derive(Debug)]
pub struct Baseline {
    pub seconds: f64,
    input_bytes: u64,
    compared: Vec<Compared>,
    /// What its program has in the place of each restructured file.
    restructured: Vec<String>,
    has_timings: bool,
}

#[derive(Debug)]
pub struct Outcome {
    pub findings: Vec<(Check, Finding)>,
    /// `None` if no check needed it.
    pub serial: Option<Baseline>,
    pub tolerance: f64,
    pub prediction: Option<Traffic>,
    /// Whether the program has any directive to check.
    pub is_ported: bool,
}

impl Check {
    pub const ALL: [Self; 4] = [Self::Memory, Self::Order, Self::Gpu, Self::Threads];

    fn id(self) -> &'static str {
        match self {
            Self::Memory => "memory",
            Self::Order => "order",
            Self::Gpu => "gpu",
            Self::Threads => "threads",
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Memory => "separate memory",
            Self::Order => "order",
            Self::Gpu => "real GPU",
            Self::Threads => "real threads",
        }
    }
}

impl Status {
    pub fn id(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::Skipped | Self::Unavailable => "skipped",
            Self::Staged => "staged",
        }
    }
}

impl Finding {
    pub fn new(status: Status, summary: impl Into<String>) -> Self {
        Self { status, summary: summary.into(), details: Vec::new(), traffic: None, measured: None, gpu: None }
    }

    pub fn with_details(self, details: Vec<String>) -> Self {
        Self { details, ..self }
    }
}

impl Baseline {
    pub fn of(run: &Run, rules: &Rules) -> Result<Self> {
        Ok(Self {
            seconds: run.seconds,
            input_bytes: run.input_bytes,
            compared: rules.compared(run)?,
            restructured: Vec::new(),
            has_timings: false,
        })
    }

    pub fn with_timings(self, has_timings: bool) -> Self {
        Self { has_timings, ..self }
    }

    pub fn with_restructured(self, restructured: Vec<String>) -> Self {
        Self { restructured, ..self }
    }
}

impl Outcome {
    /// A check that agreed on results which say nothing of the kernels has not passed. `shows_kernels` is what runs
    /// on a faulty device found, if they were made.
    pub(super) fn without_blind_passes(mut self, shows_kernels: Option<bool>) -> Self {
        let is_silent = self.serial.as_ref().is_some_and(|serial| serial.compared.iter().all(Compared::is_empty));
        let reason = match shows_kernels {
            Some(true) => return self,
            _ if is_silent => "there is nothing to compare: the program prints and writes nothing that is not ignored",
            Some(false) => "there is nothing to compare: the results are the same whatever the device computes",
            None => return self,
        };
        for (_, finding) in self.findings.iter_mut().filter(|(_, finding)| finding.status == Status::Passed) {
            (finding.status, finding.summary) = (Status::Skipped, reason.into());
        }
        self
    }

    /// That of all the checks together.
    pub fn status(&self) -> Status {
        let has = |status: &Status| self.findings.iter().any(|(_, finding)| finding.status == *status);
        [Status::Failed, Status::Passed, Status::Staged].into_iter().find(has).unwrap_or(Status::Skipped)
    }

    /// An error if the program has directives, and no check says anything about them.
    pub fn require_verdict(&self) -> Result<()> {
        if self.findings.iter().all(|(_, finding)| finding.status == Status::Unavailable) {
            return Err(Error::new("no check can run", "each says above what it needs"));
        }
        if self.is_ported && self.status() == Status::Skipped {
            let next_step = "use a run in which the kernels start, and which prints or writes what they compute";
            return Err(Error::new("the directives were not checked", next_step));
        }
        Ok(())
    }

    pub fn ran_no_kernel(&self) -> bool {
        self.status() == Status::Skipped && self.findings.iter().any(|(_, found)| found.summary == super::NO_KERNEL_RAN)
    }

    pub fn device_share(&self) -> Option<f64> {
        self.findings.iter().find_map(|(_, finding)| finding.measured.as_ref()?.device_share)
    }

    pub fn fails_only_on_gpu(&self) -> bool {
        self.findings
            .iter()
            .filter(|(_, finding)| finding.status == Status::Failed)
            .map(|(check, _)| *check)
            .eq([Check::Gpu])
    }

    pub fn json(&self) -> Value {
        let serial_seconds = self.serial.as_ref().map(|serial| serial.seconds);
        let checks = self.findings.iter().map(|(check, finding)| {
            let mut entry = json!({
                "name": check.id(),
                "status": finding.status.id(),
                "summary": finding.summary,
                "details": finding.details,
            });
            if let Some(traffic) = finding.traffic {
                entry["launches"] = json!(traffic.launches as u64);
                entry["bytes"] = json!(traffic.bytes as u64);
            }
            if let Some(measured) = &finding.measured {
                entry["transfers"] = json!(measured.transfers);
                entry["device_share"] = json!(measured.device_share);
                entry["lines"] = measured.lines.iter().map(line_json).collect();
            }
            if let Some(((launches, seconds), serial)) = finding.gpu.zip(serial_seconds) {
                entry["launches"] = json!(launches);
                entry["seconds"] = json!(seconds);
                entry["speedup"] = json!(serial / seconds);
            }
            entry
        });
        let predicted =
            |traffic: Traffic| json!({"launches": traffic.launches.round(), "bytes": traffic.bytes.round()});
        json!({
            "schema": SCHEMA,
            "status": self.status().id(),
            "compared": self.serial.as_ref().map_or(&[][..], |serial| &serial.compared),
            "restructured": self.serial.as_ref().map_or(&[][..], |serial| &serial.restructured),
            "input_bytes": self.serial.as_ref().map(|serial| serial.input_bytes),
            "checks": checks.collect::<Vec<_>>(),
            "serial_s": serial_seconds,
            "tolerance": self.tolerance,
            "predicted": self.prediction.map(predicted),
        })
    }
}

fn line_json(line: &LineTraffic) -> Value {
    let place = line.place.as_ref();
    json!({
        "file": place.map(|place| place.file.to_string_lossy()),
        "line": place.map(|place| place.line),
        "text": place.map(|place| &place.text),
        "bytes": line.bytes,
        "transfers": line.transfers,
    })
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(serial) = &self.serial {
            writeln!(f, "{serial} Numbers may differ by {:.0e} of their value.", self.tolerance)?;
        }
        for (check, finding) in &self.findings {
            writeln!(f, "{:17}{:9}{}", check.title(), finding.status.id(), finding.summary)?;
            finding.details.iter().try_for_each(|line| writeln!(f, "    {line}"))?;
        }
        self.findings.iter().filter_map(|(_, finding)| finding.measured.as_ref()).try_for_each(|found| found.fmt(f))
    }
}

impl fmt::Display for Baseline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let input = if self.input_bytes == 0 { "no".into() } else { format!("{} of", size(self.input_bytes as f64)) };
        self.restructured.iter().try_for_each(|sentence| writeln!(f, "{sentence}"))?;
        if self.has_timings {
            writeln!(f, "Timings are left out: the numbers that change when its clock jumps.")?;
        }
        writeln!(f, "The serial program exits with 0 after {:.2} s, on {input} standard input.", self.seconds)?;
        write!(f, "Compared: the exit status")?;
        for output in self.compared.iter().take(SHOWN_OUTPUTS) {
            let extent = match output.lines {
                Some(0) => "empty".into(),
                Some(lines) => counted(lines as u64, "line", "lines"),
                None => size(output.bytes as f64),
            };
            write!(f, ", {} ({extent})", output.name)?;
        }
        match self.compared.len().saturating_sub(SHOWN_OUTPUTS) {
            0 => write!(f, "."),
            more => write!(f, " and {}.", counted(more as u64, "more file", "more files")),
        }
    }
}

impl fmt::Display for Measured {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.device_share {
            // Rounded down, since the host's rest bounds the gain.
            Some(share) => {
                write!(f, "Measured: {:.1}% of the serial work ran on the device.", (1000.0 * share).floor() / 10.0)?
            }
            None => write!(f, "The work could not be measured.")?,
        }
        writeln!(
            f,
            " The lines with the most bytes and transfers, of {} in all:",
            counted(self.transfers, "transfer", "transfers")
        )?;
        let mut by_transfers: Vec<usize> = (0..self.lines.len()).collect();
        by_transfers.sort_by_key(|&at| Reverse(self.lines[at].transfers));
        by_transfers.truncate(SHOWN_LINES);
        for (_, line) in self.lines.iter().enumerate().filter(|(at, _)| *at < SHOWN_LINES || by_transfers.contains(at))
        {
            let place = line.place.as_ref().map_or("(no line is known)".into(), ToString::to_string);
            writeln!(f, "{:>14} in {:<8} {place}", size(line.bytes as f64), line.transfers)?;
        }
        Ok(())
    }
}

pub fn describe(traffic: Traffic) -> String {
    format!("{} and {} moved", counted(traffic.launches.round() as u64, "launch", "launches"), size(traffic.bytes))
}

fn counted(count: u64, one: &str, several: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { several })
}

fn size(bytes: f64) -> String {
    match [(1 << 30, "GiB"), (1 << 20, "MiB"), (1 << 10, "KiB")].into_iter().find(|(unit, _)| bytes >= f64::from(*unit))
    {
        Some((unit, name)) => format!("{:.1} {name}", bytes / f64::from(unit)),
        None => counted(bytes as u64, "byte", "bytes"),
    }
}
