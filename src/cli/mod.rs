//! The commands. Results go to standard output, messages to standard error.

mod annotate;
mod args;
mod batch;
mod calibrate;
mod count;
mod explain;
mod flags;
mod inspect;
mod job;
mod output;
mod project;
mod review;
mod strip;
mod translate;
mod values;
mod verify;

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use self::args::{Cli, Command};
use crate::cost::{DEFAULT_MACHINE, Machine};
use crate::report::explanation;
use crate::source::{Error, Result, note_start};
use crate::verify::unwritable;

/// Trees may be thousands of levels deep, and the passes over them recurse. Only what is used is committed.
const STACK_BYTES: usize = 256 << 20;

pub fn main() -> ExitCode {
    note_start();
    let cli = Cli::parse();
    let pool =
        rayon::ThreadPoolBuilder::new().num_threads(cli.jobs.map_or(0, usize::from)).stack_size(STACK_BYTES).build();
    let pool = pool.map_err(|error| Error::new(format!("cannot start threads: {error}"), "ask for fewer with --jobs"));
    inspect::start_tracing().and(pool).and_then(|pool| pool.install(|| run(cli.command))).unwrap_or_else(|error| {
        anstream::eprintln!("{error}");
        ExitCode::from(2)
    })
}

fn run(command: Command) -> Result<ExitCode> {
    match command {
        Command::Annotate { program, output, split, interactive, count, no_hints } => {
            annotate::run(&program, &count, &output, split.as_deref(), interactive, !no_hints)
        }
        Command::Translate { paths, emit, build, output } => translate::run(&paths, emit.into(), &build, &output),
        Command::Explain { code: Some(code), .. } => print(|out| out.write_all(explanation(code).as_bytes())),
        Command::Explain { program, format, top, no_hints, count, .. } => {
            explain::run(&program, &count, format, top, !no_hints)
        }
        Command::Verify { program, verify } => verify::run(&program, *verify),
        Command::Batch(args) => batch::run(&args),
        Command::Strip { paths, user_directives, keep_restructured, output } => {
            strip::run(&paths, user_directives, keep_restructured, &output)
        }
        Command::Calibrate(args) => calibrate::run(&args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "genacc", &mut script);
            print(|out| out.write_all(&script))
        }
        Command::Man { folder } => {
            let written =
                std::fs::create_dir_all(&folder).and_then(|()| clap_mangen::generate_to(Cli::command(), &folder));
            written.map(|()| ExitCode::SUCCESS).map_err(|error| unwritable(&folder, error))
        }
        Command::Machines { machine } => machines(machine.as_deref()),
    }
}

fn machines(wanted: Option<&Path>) -> Result<ExitCode> {
    if let Some(machine) = wanted.map(Machine::load).transpose()? {
        return print(|out| out.write_all(machine.to_json().as_bytes()));
    }
    let machines = Machine::built_in()?;
    let mark = |machine: &Machine| if machine.name == DEFAULT_MACHINE { " (default)" } else { "" };
    print(|out| {
        machines
            .iter()
            .try_for_each(|machine| writeln!(out, "{}  {}{}", machine.name, machine.description, mark(machine)))
    })
}

/// Writes bytes to standard output as they are.
fn print(write: impl FnOnce(&mut io::BufWriter<io::StdoutLock>) -> io::Result<()>) -> Result<ExitCode> {
    let mut out = io::BufWriter::new(io::stdout().lock());
    write(&mut out).and_then(|()| out.flush()).or_else(output_error).map(|()| ExitCode::SUCCESS)
}

/// A reader that stops early, as `head` does, is no error.
fn output_error(error: io::Error) -> Result<()> {
    match error.kind() {
        io::ErrorKind::BrokenPipe => Ok(()),
        _ => Err(Error::new(format!("cannot write the output: {error}"), "check the free space where it goes")),
    }
}
