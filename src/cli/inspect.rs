//! Ways to look inside a run: the hidden `--dump`, and a trace of the decisions. Both write to standard error.

use std::fmt::Display;
use std::io::Write;

use clap::ValueEnum;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;

use crate::source::{Error, Result};

/// A level, or a list of modules with their levels.
const LOG_VARIABLE: &str = "GENACC_LOG";

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Dump {
    Ir,
    Values,
    Plan,
}

impl Dump {
    /// Prints a stage's result, if it is among those `wanted`.
    pub fn print_if_in(self, wanted: &[Self], result: &dyn Display) {
        if wanted.contains(&self) {
            // One write keeps the programs of a batch apart. A reader that stops early is no error.
            _ = std::io::stderr().write_all(format!("=== {self:?}\n{result}\n").as_bytes());
        }
    }
}

pub fn start_tracing() -> Result<()> {
    let Some(filter) = std::env::var_os(LOG_VARIABLE).filter(|filter| !filter.is_empty()) else { return Ok(()) };
    let targets: Targets = filter.to_string_lossy().parse().map_err(|error| {
        let next_step = "set it to `debug`, or to a list such as `genacc::analysis=trace,genacc::plan=debug`";
        Error::new(format!("cannot read {LOG_VARIABLE}: {error}"), next_step)
    })?;
    let lines = tracing_subscriber::fmt::layer().without_time().log_internal_errors(false).with_writer(std::io::stderr);
    // It fails only if the caller of the library has set its own.
    _ = tracing::subscriber::set_global_default(tracing_subscriber::registry().with(targets).with(lines));
    Ok(())
}
