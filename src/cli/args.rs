//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::ArgPredicate;
use clap::{ArgGroup, Args, Parser, Subcommand};

use super::inspect::Dump;
use super::values::{
    CheckName, DialectName, EnergyModel, Format, Goal, ReportFormat, TableFormat, Translated, code_parser,
    parse_fortran_flag, parse_output, parse_param, parse_timeout, parse_tolerance,
};
use crate::analysis::Code;
use crate::source::Databases;
use crate::source::clang::NATIVE;

/// The group of the options with which a command needs no paths.
const NO_PATHS: &str = "no_paths";

/// Proves a serial program's loops parallel, and inserts OpenACC directives where a GPU pays.
#[derive(Debug, Parser)]
#[command(
    version,
    after_help = "Exit status: 0 done, 1 --check would change something or verify found a difference, 2 error."
)]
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
        /// With --emit mhoat: write the host's files, and a file for each device, under this folder
        #[arg(long, value_name = "DIR", conflicts_with_all = ["diff", "check", "out"])]
        split: Option<PathBuf>,
        /// Ask about each region. Declining one plans the rest afresh
        #[arg(long, short, conflicts_with = "check")]
        interactive: bool,
        /// Do not try what --restructure would unblock
        #[arg(long)]
        no_hints: bool,
        #[command(flatten)]
        count: Box<CountArgs>,
    },
    /// Say what moves, what that gains and what to do next, with a reason for each nest
    Explain {
        #[command(flatten)]
        program: ProgramArgs,
        #[arg(long, value_enum, default_value_t = ReportFormat::Text)]
        format: ReportFormat,
        /// Only say what a reason code means, with an example and the remedy
        #[arg(long, value_name = "CODE", group = NO_PATHS, conflicts_with_all = ["paths", "format"], value_parser = code_parser(), hide_possible_values = true)]
        code: Option<Code>,
        /// How many of the hottest nests the text shows; JSON lists all
        #[arg(long, default_value_t = 15, value_name = "N")]
        top: usize,
        /// Do not try what --restructure would unblock, which takes some seconds on a large program
        #[arg(long)]
        no_hints: bool,
        #[command(flatten)]
        count: Box<CountArgs>,
    },
    /// Build and run the serial and the annotated program, and compare their results
    Verify {
        #[command(flatten)]
        program: ProgramArgs,
        #[command(flatten)]
        verify: Box<VerifyArgs>,
    },
    /// Annotate every program in a folder, and print one table
    ///
    /// With --build, --run, --checks or --stage it also verifies each. In the two commands, {name}, {dir}, {main},
    /// {stem} and {files} stand for the program's name, its folder, its main file, that file's bare name and its sources.
    Batch(Box<BatchArgs>),
    /// Turn the OpenACC directives in a program, yours too, into another dialect
    Translate {
        /// The files of one program, or folders of them
        #[arg(required = true, value_name = "PATH")]
        paths: Vec<PathBuf>,
        /// The dialect to write
        #[arg(long, value_enum, value_name = "DIALECT")]
        emit: Translated,
        #[command(flatten)]
        build: BuildArgs,
        #[command(flatten)]
        output: OutputArgs,
    },
    /// Take genacc's directives out again, and undo --restructure
    Strip {
        /// Source files, or folders of them
        #[arg(required = true, value_name = "PATH")]
        paths: Vec<PathBuf>,
        /// Also remove your own OpenACC and OpenMP directives
        #[arg(long)]
        user_directives: bool,
        /// Leave restructured code as it is
        #[arg(long)]
        keep_restructured: bool,
        #[command(flatten)]
        output: OutputArgs,
    },
    /// Measure this computer with small benchmarks, and write a machine file for it
    Calibrate(CalibrateArgs),
    /// List the built-in machines, or print one as a machine file
    Machines {
        #[arg(value_name = "NAME|FILE")]
        machine: Option<PathBuf>,
    },
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Write the manual pages into a folder
    Man {
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
}

#[derive(Debug, Args)]
pub struct ProgramArgs {
    /// The files of one program, or folders of them [default with --build: the current folder]
    #[arg(required_unless_present = NO_PATHS, default_value_if("build", ArgPredicate::IsPresent, "."), value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub plan: PlanArgs,
}

#[derive(Debug, Args)]
pub struct BatchArgs {
    /// A folder of programs
    #[arg(value_name = "DIR")]
    pub folder: PathBuf,
    #[command(flatten)]
    pub plan: PlanArgs,
    #[command(flatten)]
    pub output: OutputArgs,
    #[arg(long, value_enum, default_value_t = TableFormat::Text)]
    pub format: TableFormat,
    #[command(flatten)]
    pub run: RunArgs,
}

/// What the source means.
#[derive(Debug, Args)]
pub struct BuildArgs {
    /// Look for headers and included files here
    #[arg(short = 'I', value_name = "DIR")]
    pub include_dirs: Vec<PathBuf>,
    /// Define a macro, as in your build
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    pub defines: Vec<String>,
    /// A gfortran flag of your build that changes what the source means
    ///
    /// One of -ffixed-form, -ffree-form, -ffixed-line-length-N, -ffree-line-length-N, -fd-lines-as-code,
    /// -fd-lines-as-comments, -fdefault-real-8, -fdefault-double-8, -fdefault-integer-8, -fno-automatic and -finit-*.
    /// Flags that only tune the code are accepted too.
    #[arg(short = 'f', value_name = "FLAG", value_parser = parse_fortran_flag)]
    pub fortran_flags: Vec<String>,
    /// Preprocess every Fortran file, as gfortran's -cpp does
    #[arg(long)]
    pub cpp: bool,
    /// Take each file's flags from here [default: the nearest compile_commands.json]
    #[arg(long, value_name = "FILE")]
    pub compile_commands: Option<PathBuf>,
    /// Take no flags from a compile_commands.json, or from --build
    #[arg(long, conflicts_with = "compile_commands")]
    pub no_compile_commands: bool,
    /// Pass over a flag of the build or in compile_commands.json that genacc refuses, as the program's results do not depend on it
    #[arg(long = "ignore-flag", value_name = "FLAG", allow_hyphen_values = true)]
    pub ignored_flags: Vec<String>,
    #[arg(skip)]
    pub databases: Databases,
    /// The C compiler that preprocesses the files
    #[arg(long, env = "CC", default_value = "cc", value_name = "PROGRAM")]
    pub cc: PathBuf,
}

#[derive(Debug, Args)]
pub struct PlanArgs {
    #[command(flatten)]
    pub build: BuildArgs,
    /// Which of the programs that --build links is meant [default: the one that --run starts]
    #[arg(long = "program", value_name = "NAME", requires = "build")]
    pub programs: Vec<PathBuf>,
    /// Read assertions and parameters from here [default: the nearest genacc.toml]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// The directives to write [default: openacc]
    #[arg(long, value_enum, value_name = "DIALECT")]
    pub emit: Option<DialectName>,
    /// The hardware and compiler to plan for; `explain` takes several, and ranks them [default: h100-gcc, or the dialect's]
    #[arg(long = "machine", value_name = "NAME|FILE")]
    pub machines: Vec<PathBuf>,
    /// What to minimize
    #[arg(long, value_enum, default_value_t = Goal::Time)]
    pub objective: Goal,
    /// How finely energy is counted
    #[arg(long, value_enum, default_value_t = EnergyModel::Operation, value_name = "LEVEL")]
    pub energy_model: EnergyModel,
    /// Take sizes, trip counts and branches from this report of gcov's, or from those in this folder
    #[arg(long = "profile", value_name = "PATH")]
    pub profiles: Vec<PathBuf>,
    /// A typical value for a size or a switch that is known only at run time
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = parse_param)]
    pub params: Vec<(String, f64)>,
    /// Print these stages' results on standard error
    #[arg(long, value_enum, value_delimiter = ',', value_name = "STAGE", hide = true)]
    pub dump: Vec<Dump>,
    /// Offload every outermost parallel nest, whatever it costs
    #[arg(long)]
    pub all_safe: bool,
    /// Move only loops in this function, or at and in this loop
    #[arg(long, value_name = "FUNCTION|FILE:LINE")]
    pub only: Vec<String>,
    /// Leave this function or this loop on the host
    #[arg(long, value_name = "FUNCTION|FILE:LINE")]
    pub skip: Vec<String>,
    /// Also change the code itself, where that is proved to keep its results and predicted to pay
    #[arg(long)]
    pub restructure: bool,
    /// Never reorder a floating-point sum or product
    #[arg(long)]
    pub strict_fp: bool,
    /// Hand MPI the device's copy of each buffer, for an MPI library that is built for GPUs
    #[arg(long)]
    pub gpu_aware_mpi: bool,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Building and counting", group = ArgGroup::new("command").args(["build", "run"]).multiple(true))]
pub struct CountArgs {
    /// Build the serial program in a scratch folder, run this shell command there, and plan with what it counts
    ///
    /// A short run will do: its sizes and step counts are taken as lower bounds, unless --param gives them.
    #[arg(long, value_name = "CMD", conflicts_with = "profiles")]
    pub run: Option<OsString>,
    /// Learn the program's files and flags from this shell command, which builds it in a scratch folder
    ///
    /// Without it, --run builds the given files with GCC, into ./a.out.
    #[arg(long, value_name = "CMD", group = NO_PATHS)]
    pub build: Option<OsString>,
    /// The longest that the build or the run may take
    #[arg(long, value_name = "SECONDS", value_parser = parse_timeout, requires = "command")]
    pub timeout: Option<Duration>,
    /// The Fortran compiler
    #[arg(long, env = "FC", default_value = "gfortran", value_name = "PROGRAM")]
    pub fc: PathBuf,
    /// The gcov that belongs to the compilers
    #[arg(long, env = "GCOV", default_value = "gcov", value_name = "PROGRAM")]
    pub gcov: PathBuf,
}

#[derive(Debug, Args)]
pub struct CalibrateArgs {
    /// Write the machine file here [default: standard output]
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// Only build the benchmarks, as a folder to run on another node
    #[arg(long, value_name = "DIR", conflicts_with_all = ["out", "read", "name", "base"])]
    pub stage: Option<PathBuf>,
    /// Fit the results in a staged folder that has been run
    #[arg(long, value_name = "DIR", conflicts_with = "cflags")]
    pub read: Option<PathBuf>,
    /// The machine's name in reports
    #[arg(long, default_value = "calibrated")]
    pub name: String,
    /// The machine that gives the parameters which cannot be measured here [default: h100-gcc, or h100-clang]
    #[arg(long, value_name = "NAME|FILE")]
    pub base: Option<PathBuf>,
    /// The GPU that Clang builds for, such as sm_90
    #[arg(long, default_value = NATIVE, value_name = "ARCH", conflicts_with = "read")]
    pub offload_arch: String,
    /// The GCC or Clang that builds your programs
    #[arg(long, env = "CC", default_value = "cc", value_name = "PROGRAM")]
    pub cc: PathBuf,
    /// The flags with which you optimize them
    #[arg(long, default_value = "-O3", value_name = "FLAGS", allow_hyphen_values = true)]
    pub cflags: String,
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

#[derive(Debug, Args)]
#[command(next_help_heading = "Building, running and comparing")]
pub struct RunArgs {
    /// The shell command that builds the serial program [default: GCC on the given files]
    ///
    /// It runs in a copy of the current folder. genacc learns the program's files and flags from its calls of GCC, and
    /// adds each check's flags to them.
    #[arg(long, value_name = "CMD", group = NO_PATHS)]
    pub build: Option<OsString>,
    /// The shell command that runs the program [default: what the build links, or ./a.out]
    #[arg(long, value_name = "CMD")]
    pub run: Option<OsString>,
    /// The Fortran compiler
    #[arg(long, env = "FC", default_value = "gfortran", value_name = "PROGRAM")]
    pub fc: PathBuf,
    /// A file that the program must write. All that it writes are compared
    #[arg(long = "output", value_name = "FILE", value_parser = parse_output)]
    pub outputs: Vec<PathBuf>,
    /// Leave out the lines that match, such as timings
    #[arg(long, value_name = "REGEX", value_parser = |pattern: &str| regex::bytes::Regex::new(pattern).map(|_| pattern.to_owned()))]
    pub ignore: Vec<String>,
    /// Leave out the files that match, as in .gitignore; /dev/stderr is standard error
    #[arg(long = "ignore-file", value_name = "PATTERN")]
    pub ignore_files: Vec<String>,
    /// The relative difference that numbers may have [default: 1e-8, or 1e-4 in single precision]
    #[arg(long, value_name = "X", value_parser = parse_tolerance)]
    pub tolerance: Option<f64>,
    /// The difference that numbers may have besides [default: their measured rounding noise]
    #[arg(long, value_name = "X", value_parser = parse_tolerance)]
    pub absolute_tolerance: Option<f64>,
    /// The longest that a build or a run may take
    #[arg(long, value_name = "SECONDS", value_parser = parse_timeout)]
    pub timeout: Option<Duration>,
    /// Run just these checks, and fail if one cannot run
    #[arg(long, value_enum, value_delimiter = ',', value_name = "LIST")]
    pub checks: Vec<CheckName>,
    /// Write the GPU check as a folder to run on another node
    #[arg(long, value_name = "DIR")]
    pub stage: Option<PathBuf>,
    /// The GPU that Clang builds for, such as sm_90
    #[arg(long, default_value = NATIVE, value_name = "ARCH")]
    pub offload_arch: String,
    /// The program's arguments
    #[arg(last = true, value_name = "ARG")]
    pub arguments: Vec<OsString>,
}

#[derive(Debug, Args)]
pub struct VerifyArgs {
    #[command(flatten)]
    pub run: RunArgs,
    /// Compare the results in a staged folder that has been run
    #[arg(long, value_name = "DIR", group = NO_PATHS, conflicts_with_all = ["paths", "stage", "build", "run", "checks", "arguments"])]
    pub read: Option<PathBuf>,
    #[arg(long, value_enum, default_value_t = Format::Text)]
    pub format: Format,
}
