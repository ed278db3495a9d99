//! Measuring a computer with small benchmarks, and fitting a machine's parameters to the results.

mod fit;
mod fit_device;
mod fit_host;
mod results;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use bstr::ByteSlice;

pub use self::fit::fit;
pub use self::results::Results;
use crate::source::{Error, Result, anywhere, interrupt};
use crate::verify::{End, GPU_FLAGS, GPU_LIBRARIES, OFFLOAD_COMPILER, Run, check_stage_folder, unwritable};

const FILES: [(&str, &str); 5] = [
    ("meter.h", include_str!("benchmarks/meter.h")),
    ("host.c", include_str!("benchmarks/host.c")),
    ("device.c", include_str!("benchmarks/device.c")),
    ("start.c", include_str!("benchmarks/start.c")),
    ("run.sh", include_str!("benchmarks/run.sh")),
];
const PATIENCE: Duration = Duration::from_secs(600);

/// The built benchmarks, in a scratch folder.
pub struct Benchmarks {
    scratch: tempfile::TempDir,
    /// Whether the compiler builds for a GPU.
    pub has_device: bool,
}

impl Benchmarks {
    pub fn build(cc: &Path, flags: &str) -> Result<Self> {
        let flags = shlex::split(flags)
            .ok_or_else(|| Error::new("--cflags has an open quote", "write the flags as for the shell"))?;
        interrupt::defer();
        let scratch =
            tempfile::TempDir::with_prefix("genacc-").map_err(|error| unwritable(&std::env::temp_dir(), error))?;
        let mut built = Self { scratch, has_device: false };
        let folder = built.folder();
        let write = || {
            fs::create_dir_all(folder.join("lib"))?;
            FILES.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))?;
            fs::set_permissions(folder.join("run.sh"), fs::Permissions::from_mode(0o755))
        };
        write().map_err(|error| unwritable(&folder, error))?;
        let cc = &anywhere(cc);
        let compile = |built: &Self, name: &str, more: &str| {
            let mut command = Command::new(cc);
            command.args(&flags).args(more.split_whitespace()).args([
                "-w",
                &format!("{name}.c"),
                "-lm",
                "-ldl",
                "-o",
                name,
            ]);
            built.run(&mut command, "the compiler", "check --cc and --cflags; the benchmarks need GCC").map(drop)
        };
        compile(&built, "host", "")?;
        built.has_device = built.compiler_file(cc, &format!("-print-prog-name={OFFLOAD_COMPILER}"))?.is_some();
        if built.has_device {
            let offloading = format!("-fopenacc {GPU_FLAGS} -foffload-options=-lm -no-pie");
            ["device", "start"].into_iter().try_for_each(|name| compile(&built, name, &offloading))?;
            for name in GPU_LIBRARIES {
                if let Some(path) = built.compiler_file(cc, &format!("-print-file-name={name}"))? {
                    fs::copy(path, folder.join("lib").join(name)).map_err(|error| unwritable(&folder, error))?;
                }
            }
        }
        Ok(built)
    }

    fn folder(&self) -> PathBuf {
        self.scratch.path().join("files")
    }

    fn run(&self, command: &mut Command, what: &str, next_step: &str) -> Result<Run> {
        let run = Run::new(command, self.scratch.path(), &|time| time > PATIENCE)?;
        if run.end == End::Status(0) {
            return Ok(run);
        }
        Err(Error::new([vec![format!("{what} {}", run.end)], run.complaint()].concat().join("\n"), next_step))
    }

    fn compiler_file(&self, cc: &Path, question: &str) -> Result<Option<PathBuf>> {
        let answer = self.run(Command::new(cc).arg(question), "the compiler", "check --cc")?.read("stdout");
        Ok(Some(answer.trim().to_path_lossy().into_owned()).filter(|path| path.is_absolute()))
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
