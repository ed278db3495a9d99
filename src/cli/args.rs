//! The command line.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};

use crate::cost::{DEFAULT_MACHINE, Objective};
use crate::source::{Flags, FortranFlags};

/// Proves a serial program's loops parallel, and inserts OpenACC directives where a GPU pays.
#[derive(Debug, Parser)]
#[command(version, after_help = "Exit status: 0 done, 1 --check would change something, 2 error.")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Threads to use [default: one a core]
    #[arg(short, long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub jobs: Option<u16>,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Write directives into the source files
    Annotate {
        #[command(flatten)]
        program: ProgramArgs,
        #[command(flatten)]
        output: OutputArgs,
    },
    /// Rank the loops, and give a verdict with its reason for each
    Explain {
        #[command(flatten)]
        program: ProgramArgs,
        #[arg(long, value_enum, default_value_t = Format::Text)]
        format: Format,
        /// How many of the hottest loops the text shows; JSON lists all
        #[arg(long, default_value_t = 15, value_name = "N")]
        top: usize,
    },
    /// Take genacc's directives out again
    Strip {
        /// Source files, or folders of them
        #[arg(required = true, value_name = "PATH")]
        paths: Vec<PathBuf>,
        /// Also remove your own OpenACC and OpenMP directives
        #[arg(long)]
        user_directives: bool,
        #[command(flatten)]
        output: OutputArgs,
    },
    /// List the built-in machines, or print one as a machine file
    Machines {
        #[arg(value_name = "NAME|FILE")]
        machine: Option<PathBuf>,
    },
}

#[derive(Debug, Args)]
pub struct ProgramArgs {
    /// The files of one program, or folders of them
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Look for headers and included files here
    #[arg(short = 'I', value_name = "DIR")]
    pub include_dirs: Vec<PathBuf>,
    /// Define a macro, as in your build
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    pub defines: Vec<String>,
    /// A gfortran flag of your build that changes what the source means
    ///
    /// One of -ffixed-form, -ffree-form, -ffixed-line-length-N, -ffree-line-length-N, -fd-lines-as-code,
    /// -fd-lines-as-comments, -fdefault-real-8, -fdefault-double-8, -fdefault-integer-8 and -fno-automatic.
    #[arg(short = 'f', value_name = "FLAG", value_parser = parse_fortran_flag)]
    fortran_flags: Vec<String>,
    /// Preprocess every Fortran file, as gfortran's -cpp does
    #[arg(long)]
    cpp: bool,
    /// The C compiler that preprocesses the files
    #[arg(long, env = "CC", default_value = "cc", value_name = "PROGRAM")]
    pub cc: PathBuf,
    /// The hardware and compiler to plan for
    #[arg(long, default_value = DEFAULT_MACHINE, value_name = "NAME|FILE")]
    pub machine: PathBuf,
    /// What to minimize
    #[arg(long, value_enum, default_value_t = Goal::Time)]
    pub objective: Goal,
    /// A typical value for a size that is known only at run time
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = parse_param)]
    pub params: Vec<(String, f64)>,
    /// Offload every outermost parallel nest, whatever it costs
    #[arg(long)]
    pub all_safe: bool,
    /// Never reorder a floating-point sum or product
    #[arg(long)]
    pub strict_fp: bool,
}

#[derive(Debug, Args)]
pub struct OutputArgs {
    /// Print a patch for `git apply`, and write nothing
    #[arg(long)]
    pub diff: bool,
    /// Exit with 1 if a file would change, and write nothing
    #[arg(long)]
    pub check: bool,
    /// Write all the given files under this folder, and leave the originals alone
    #[arg(long, value_name = "DIR", conflicts_with_all = ["diff", "check"])]
    pub out: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Format {
    Text,
    Json,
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

impl ProgramArgs {
    pub fn flags(&self) -> Flags {
        let mut fortran =
            self.fortran_flags.iter().try_fold(FortranFlags::default(), |all, flag| all.with(flag)).unwrap_or_default();
        fortran.preprocesses_all = self.cpp;
        Flags { include_dirs: self.include_dirs.clone(), defines: self.defines.clone(), fortran }
    }
}

fn parse_fortran_flag(flag: &str) -> Result<String, &'static str> {
    let known = FortranFlags::default().with(flag).map(|_| flag.to_owned());
    known.ok_or("--help lists the flags that genacc follows; leave out those that only tune the code")
}

fn parse_param(text: &str) -> Result<(String, f64), String> {
    let parsed = text
        .split_once('=')
        .and_then(|(name, value)| Some((name.trim().to_owned(), value.trim().parse::<f64>().ok()?)));
    parsed
        .filter(|(name, value)| !name.is_empty() && (0.0..=1e18).contains(value))
        .ok_or_else(|| "expected a name and a number from 0 to 1e18, such as n=4096".into())
}
