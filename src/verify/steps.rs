//! Builds that run the preprocessor on Fortran as a step of their own, as in `/usr/bin/cpp -P -traditional a.F a.f90`.
//!
//! A preloaded library hands each such run to `steps.sh`, which keeps its arguments and its output. The compilers' wrapper then
//! looks each source up by its text, so pipes, redirections and renamings may lie between, and make may delete the file
//! afterwards. A text that the build has changed in more than its blank lines matches no step, and counts as generated.
//!
//! A step gets none of the compiler's flags. So each way of building gives it the macros that its own flags stand for.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::process::Command;

use bstr::ByteSlice;

use super::process::{End, Run};
use super::{Options, unwritable};
use crate::front::Family;
use crate::source::shell::quoted;
use crate::source::{Error, Preprocessing, Result, folder_of};

const LIBRARY: &str = "libgenacc-steps.so";
const RECORDS: &str = "steps";
/// It is written just before each build.
const SCRIPT: &str = "steps.sh";

/// One run of the preprocessor.
pub struct Step {
    /// In the build's copy of the tree.
    pub source: PathBuf,
    directory: PathBuf,
    arguments: Vec<String>,
    /// The files about it have this path, with an ending each.
    record: PathBuf,
}

/// Makes a build in `files` show its steps. The result must stay open while it runs.
pub fn follow(
    command: &mut Command,
    tools: &Path,
    files: &Path,
    added: &[OsString],
    options: &Options,
) -> Result<File> {
    let (library, records, script) = (tools.join("files").join(LIBRARY), tools.join(RECORDS), tools.join(SCRIPT));
    if !library.exists() {
        let mut compile = Command::new(&options.cc);
        compile.args(["-w", "-std=gnu99", "-shared", "-fPIC", "steps.c", "-o", LIBRARY]);
        let run = Run::execute(&mut compile, tools, &|_| false)?;
        if run.end != End::Status(0) {
            return Err(Error::new(run.failure("the C compiler").join("\n  "), "name GCC 12 or later with --cc"));
        }
    }
    let text = include_bytes!("runtime/steps.sh").replace("MACRO_FLAGS", quoted(macro_flags(added)));
    _ = fs::remove_dir_all(&records);
    let opened = fs::create_dir(&records).and_then(|()| fs::write(&script, text)).and_then(|()| File::open(library));
    let library = opened.map_err(|error| unwritable(tools, error))?;
    // LD_PRELOAD cannot hold a path with a blank.
    let preloaded = format!("/proc/{}/fd/{} ", std::process::id(), library.as_raw_fd());
    for (name, own) in [("LD_PRELOAD", preloaded.as_str()), ("ASAN_OPTIONS", "verify_asan_link_order=0:")] {
        command.env(name, OsString::from_iter([own.into(), std::env::var_os(name).unwrap_or_default()]));
    }
    command.env("GENACC_STEP_SCRIPT", script).env("GENACC_STEPS", records).env("GENACC_FILES", files);
    Ok(library)
}

/// What a compiler's flags mean to a preprocessor.
fn macro_flags(flags: &[OsString]) -> Vec<String> {
    let own = |flag: &str| match flag {
        "-fopenacc" => Some(format!("-D{}", Family::OpenAcc.macro_definition())),
        "-fno-openacc" => Some(format!("-U{}", Family::OpenAcc.macro_name())),
        "-fopenmp" | "-fno-openmp" => Some(flag.into()),
        _ => (flag.starts_with("-D") || flag.starts_with("-U")).then(|| flag.into()),
    };
    flags.iter().filter_map(|flag| own(flag.to_str()?)).collect()
}

impl Step {
    /// Those of the latest build.
    pub fn all(tools: &Path) -> Vec<Self> {
        let paths = fs::read_dir(tools.join(RECORDS)).into_iter().flatten().flatten().map(|entry| entry.path());
        paths.filter(|path| path.extension().is_none()).filter_map(Self::read).collect()
    }

    fn read(record: PathBuf) -> Option<Self> {
        let call = fs::read(record.with_extension("call")).ok()?;
        let mut words = call.strip_suffix(b"\0")?.split_str("\0");
        let (source, directory) = (words.next()?.to_path_lossy().into(), words.next()?.to_path_lossy().into());
        Some(Self { source, directory, arguments: words.map(|word| word.to_str_lossy().into()).collect(), record })
    }

    pub fn is_named(&self, name: &OsStr) -> bool {
        self.record.file_name() == Some(name)
    }

    /// Whether a file with another text may still come from it.
    pub fn may_lead_to(&self, file: &Path) -> bool {
        let time = |path: &Path| path.metadata().and_then(|metadata| metadata.modified()).ok();
        let started = time(&folder_of(&self.record).with_file_name(SCRIPT));
        file.file_stem() == self.source.file_stem() && file != self.source && time(file) >= started
    }

    /// `compiled` is the file in which the compiler got its output.
    pub fn leading_to(&self, compiled: &Path) -> Preprocessing {
        Preprocessing {
            directory: self.directory.clone(),
            arguments: self.arguments.clone(),
            text: self.record.with_extension("text"),
            compiled: compiled.to_owned(),
        }
    }
}
