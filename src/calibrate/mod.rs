//! Measuring a computer with small benchmarks, and fitting a machine's parameters to the results.

mod fit;
mod fit_device;
mod fit_host;
mod results;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

pub use self::fit::fit;
pub use self::results::Results;
use crate::source::clang::{AFTER_FAILURE, Clang};
use crate::source::gcc::{FOR_GPU, GPU_LINK, Gcc, NO_HARDENING};
use crate::source::{Error, Result, runnable_anywhere};
use crate::verify::{End, Run, check_stage_folder, scratch_folder, unwritable, write_script};

const SOURCES: [(&str, &str); 5] = [
    ("runtime.h", include_str!("benchmarks/runtime.h")),
    ("meter.h", include_str!("benchmarks/meter.h")),
    ("host.c", include_str!("benchmarks/host.c")),
    ("device.c", include_str!("benchmarks/device.c")),
    ("start.c", include_str!("benchmarks/start.c")),
];
const PATIENCE: Duration = Duration::from_secs(600);

/// The built benchmarks, in a scratch folder.
pub struct Benchmarks {
    scratch: tempfile::TempDir,
    cc: PathBuf,
    /// Whether the compiler builds for a GPU.
    pub has_device: bool,
}

impl Gcc for Benchmarks {
    fn ask(&self, option: &str) -> Result<Vec<u8>> {
        Ok(self.run(Command::new(&self.cc).arg(option), "the compiler", "check --cc")?.read("stdout"))
    }
}

impl Benchmarks {
    pub fn build(cc: &Path, flags: &str, architecture: &str) -> Result<Self> {
        let flags = shlex::split(flags)
            .ok_or_else(|| Error::new("--cflags has an open quote", "write the flags as for the shell"))?;
        let mut built = Self { scratch: scratch_folder()?, cc: runnable_anywhere(cc), has_device: false };
        let folder = built.folder();
        let write = || {
            fs::create_dir_all(folder.join("lib"))?;
            SOURCES.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))?;
            write_script(&folder.join("run.sh"), include_str!("benchmarks/run.sh"))
        };
        write().map_err(|error| unwritable(&folder, error))?;
        built.compile("host", &flags, "", "check --cc and --cflags; the benchmarks need GCC or Clang")?;
        let (offloading, libraries, next_step) = match Clang::at(cc) {
            Some(clang) => (Clang::flags(architecture), clang.runtime_libraries()?, AFTER_FAILURE),
            None if built.builds_for_gpu()? => {
                let offloading = format!("-fopenacc {FOR_GPU} {NO_HARDENING} {GPU_LINK}");
                (offloading, built.runtime_libraries(false)?, "check --cc and --cflags")
            }
            None => return Ok(built),
        };
        ["device", "start"].into_iter().try_for_each(|name| built.compile(name, &flags, &offloading, next_step))?;
        for (name, path) in libraries {
            fs::copy(path, folder.join("lib").join(name)).map_err(|error| unwritable(&folder, error))?;
        }
        built.has_device = true;
        Ok(built)
    }

    fn compile(&self, name: &str, users_flags: &[String], own_flags: &str, next_step: &str) -> Result<()> {
        let mut command = Command::new(&self.cc);
        command.args(users_flags).args(format!("{own_flags} -w {name}.c -lm -ldl -o {name}").split_whitespace());
        self.run(&mut command, "the compiler", next_step).map(drop)
    }

    fn folder(&self) -> PathBuf {
        self.scratch.path().join("files")
    }

    fn run(&self, command: &mut Command, what: &str, next_step: &str) -> Result<Run> {
        let run = Run::execute(command, self.scratch.path(), &|time| time > PATIENCE)?;
        if run.end == End::Status(0) {
            return Ok(run);
        }
        Err(Error::new(run.failure(what).join("\n"), next_step))
    }

    pub fn measure(&self) -> Result<Results> {
        self.run(
            Command::new("sh").arg("run.sh"),
            "a benchmark",
            "run it on an idle node with 2 GB free on each side",
        )?;
        Results::read(&self.folder())
    }

    /// Copies them to a folder that is new, empty, or an earlier stage.
    pub fn stage(&self, target: &Path) -> Result<()> {
        check_stage_folder(target, &["meter.h", "run.sh"])?;
        let copy = |part: &str| {
            fs::create_dir_all(target.join(part))?;
            let mut files = fs::read_dir(self.folder().join(part))?.flatten().filter(|entry| entry.path().is_file());
            files.try_for_each(|entry| fs::copy(entry.path(), target.join(part).join(entry.file_name())).map(drop))
        };
        for stale in [results::FILE_NAME, "start", "device"] {
            _ = fs::remove_file(target.join(stale));
        }
        ["", "lib"].into_iter().try_for_each(copy).map_err(|error| unwritable(target, error))
    }
}
