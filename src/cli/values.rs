//! The values that options take.

use std::path::{Component, PathBuf};
use std::time::Duration;

use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::analysis::Code;
use crate::cost::{Granularity, Objective};
use crate::emit::Dialect;
use crate::source::fortran_flags;

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum DialectName {
    /// OpenACC for a GPU
    Openacc,
    /// OpenMP for the host's cores
    Openmp,
    /// OpenMP for a GPU
    OpenmpTarget,
    /// Intel's offload directives for a Xeon Phi
    IntelOffload,
    /// OpenACC* for the Sunway SW26010
    Sunway,
    /// OpenACC for a GPU and an FPGA together
    Mhoat,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Translated {
    Openmp,
    OpenmpTarget,
    IntelOffload,
}

impl From<DialectName> for Dialect {
    fn from(name: DialectName) -> Self {
        match name {
            DialectName::Openacc => Self::OpenAcc,
            DialectName::Openmp => Self::OpenMp,
            DialectName::OpenmpTarget => Self::OpenMpTarget,
            DialectName::IntelOffload => Self::IntelOffload,
            DialectName::Sunway => Self::Sunway,
            DialectName::Mhoat => Self::Mhoat,
        }
    }
}

impl From<Translated> for Dialect {
    fn from(name: Translated) -> Self {
        match name {
            Translated::Openmp => Self::OpenMp,
            Translated::OpenmpTarget => Self::OpenMpTarget,
            Translated::IntelOffload => Self::IntelOffload,
        }
    }
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum TableFormat {
    Text,
    Json,
    Csv,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum CheckName {
    /// On the CPU, with separate memory for the device
    Memory,
    /// On the CPU, with the parallel loops in another order
    Order,
    /// On a real GPU
    Gpu,
    /// On real threads, for OpenMP on the host
    Threads,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Format {
    Text,
    Json,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum ReportFormat {
    Text,
    Json,
    /// SARIF 2.1.0, for editors and code scanning
    Sarif,
    /// One self-contained page
    Html,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Goal {
    Time,
    Energy,
    /// Energy times time
    Edp,
}

impl From<Goal> for Objective {
    fn from(goal: Goal) -> Self {
        match goal {
            Goal::Time => Self::Time,
            Goal::Energy => Self::Energy,
            Goal::Edp => Self::EnergyDelay,
        }
    }
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum EnergyModel {
    /// Each side's power times its time
    Device,
    /// Idle power, arithmetic, memory, the link and the waiting host
    Component,
    /// Joules for each operation, and for each byte at each level
    Operation,
}

impl From<EnergyModel> for Granularity {
    fn from(model: EnergyModel) -> Self {
        match model {
            EnergyModel::Device => Self::Device,
            EnergyModel::Component => Self::Component,
            EnergyModel::Operation => Self::Operation,
        }
    }
}

pub fn code_parser() -> impl TypedValueParser<Value = Code> {
    let find = |id: String| Code::ALL.iter().copied().find(|code| code.id() == id).ok_or("no such code");
    PossibleValuesParser::new(Code::ALL.iter().map(|code| code.id())).try_map(find)
}

pub fn parse_fortran_flag(flag: &str) -> Result<String, String> {
    match fortran_flags(&[flag.to_owned()]) {
        Ok(_) => Ok(flag.to_owned()),
        Err(refusal) => Err(format!("{refusal}; leave it out if the program's results do not depend on it")),
    }
}

pub fn parse_param(text: &str) -> Result<(String, f64), String> {
    let parsed = text
        .split_once('=')
        .and_then(|(name, value)| Some((name.trim().to_owned(), value.trim().parse::<f64>().ok()?)));
    parsed
        .filter(|(name, value)| !name.is_empty() && (0.0..=1e18).contains(value))
        .ok_or_else(|| "expected a name and a number from 0 to 1e18, such as n=4096".into())
}

pub fn parse_output(text: &str) -> Result<PathBuf, &'static str> {
    let is_inside =
        |path: &PathBuf| path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    Some(PathBuf::from(text)).filter(is_inside).ok_or("expected a path below the folder in which the program runs")
}

pub fn parse_tolerance(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|value: &f64| value.is_finite() && *value >= 0.0)
        .ok_or("expected a number from 0 up, such as 1e-6")
}

pub fn parse_timeout(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds: &f64| (0.001..=1e9).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected a positive number of seconds")
}
