//! The third check: a folder with both builds that runs on any node with a GPU, and what its results say.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::build::{Additions, quoted, words};
use super::compare::{Rules, excerpt};
use super::process::{End, Run, number};
use super::tree::unwritable;
use super::{Check, Finding, Outcome, Status, Workshop, usable_baseline};
use crate::source::{Error, Result};

pub(super) const MANIFEST: &str = "genacc-stage.json";
const FORMAT: u32 = 1;
pub const OFFLOAD_COMPILER: &str = "accel/nvptx-none/mkoffload";
/// The offload compiler lacks the hardening that some distributions turn on.
pub const GPU_FLAGS: &str = "-foffload=nvptx-none -fcf-protection=none -fno-stack-protector";
/// What a node with only the driver lacks.
pub const GPU_LIBRARIES: [&str; 2] = ["libgomp.so.1", "libgomp-plugin-nvptx.so.1"];
const FORTRAN_LIBRARIES: [&str; 2] = ["libgfortran.so.5", "libquadmath.so.0"];
/// Where NVIDIA's driver shows itself, on Linux and under WSL.
const DRIVER_FILES: [&str; 2] = ["/dev/nvidiactl", "/usr/lib/wsl/lib/libcuda.so.1"];
/// The status with which `timeout` says that it stopped a command.
const TIMEOUT_STATUS: u64 = 124;

#[derive(Deserialize, Serialize)]
struct Manifest {
    format: u32,
    rules: Rules,
    /// Why no kernel is due to run, if that is known.
    idle_because: Option<String>,
}

impl Workshop<'_> {
    /// `is_idle` says that the separate-memory check saw no launch.
    pub(super) fn check_gpu(&self, is_idle: bool) -> Result<Finding> {
        if self.options.stage.is_none() && !DRIVER_FILES.iter().any(|path| Path::new(path).exists()) {
            return Ok(Finding::new(
                Status::Unavailable,
                "there is no NVIDIA GPU here; --stage DIR builds for a node that has one",
            ));
        }
        if self.compiler_file("prog", OFFLOAD_COMPILER)?.is_none() {
            let summary = format!(
                "`{}` cannot compile for NVIDIA GPUs; install GCC's nvptx offload compiler",
                self.options.cc.display()
            );
            return Ok(Finding::new(Status::Unavailable, summary));
        }
        let folder = self.options.stage.clone().unwrap_or_else(|| self.scratch.join("stage"));
        let idle_because = (is_idle || !self.subject.has_directives()).then(|| self.why_no_kernel().to_owned());
        let manifest = Manifest { format: FORMAT, rules: self.rules.clone(), idle_because };
        self.stage(&folder, &manifest)?;
        if self.options.stage.is_some() {
            let [script, folder] = [folder.join("run.sh"), folder].map(|path| quoted([path]).as_bstr().to_string());
            return Ok(Finding::new(
                Status::Staged,
                format!("run {script} on a node with a GPU, then `genacc verify --read {folder}`"),
            ));
        }
        let serial = self.serial()?;
        Run::new(Command::new("sh").arg(folder.join("run.sh")).arg("gpu"), &self.tools(), &|_| false)?;
        manifest.judge(serial, &staged_run(&folder, "gpu")?)
    }

    fn stage(&self, folder: &Path, manifest: &Manifest) -> Result<()> {
        let refused = |messages: Vec<String>| Error::new(messages.join("\n"), "use GCC 12 or later");
        self.compile(&format!("-fPIC {} -foffload=disable -c witness.c", self.directives_flag()))?.map_err(refused)?;
        let mut link = words(if self.has_fortran() { "-foffload-options=-lgfortran" } else { "" });
        link.extend(
            words("-foffload-options=-lm -foffload-options=-latomic -no-pie -ldl")
                .into_iter()
                .chain([self.tools().join("files/witness.o").into()]),
        );
        let gpu = self.build_annotated(
            "gpu",
            &Additions { compile: words(&format!("{} {GPU_FLAGS}", self.directives_flag())), link },
        )?;
        let builds = [("serial", self.build_serial("staged-serial")?.folder), ("gpu", gpu.folder)];
        let mut libraries = Vec::new();
        for name in GPU_LIBRARIES.iter().chain(FORTRAN_LIBRARIES.iter().filter(|_| self.has_fortran())) {
            libraries.extend(self.compiler_file("file", name)?.map(|path| (name, path)));
        }
        // The manifest comes first: it marks even a half-written folder as one that may be replaced.
        let write = || {
            fs::create_dir_all(folder)?;
            fs::write(folder.join(MANIFEST), serde_json::to_vec_pretty(manifest)?)?;
            for part in
                ["serial", "gpu", "lib", "results"].map(|name| folder.join(name)).iter().filter(|part| part.exists())
            {
                fs::remove_dir_all(part)?;
            }
            fs::create_dir(folder.join("lib"))?;
            libraries.iter().try_for_each(|(name, path)| fs::copy(path, folder.join("lib").join(name)).map(drop))?;
            fs::write(folder.join("command"), gpu.command.as_bytes())?;
            fs::write(folder.join("timeout"), self.options.patience().as_secs_f64().to_string())?;
            fs::write(folder.join("run.sh"), include_str!("runtime/run.sh"))?;
            fs::set_permissions(folder.join("run.sh"), fs::Permissions::from_mode(0o755))
        };
        write().map_err(|error| unwritable(folder, error))?;
        builds.iter().try_for_each(|(name, built)| {
            super::tree::Tree::new(&[built.join("files")], false)?.copy_to(&folder.join(name), &Default::default())
        })
    }
}

/// Refuses a folder that holds anything but an earlier stage, which its `marks` give away.
pub fn check_stage_folder(folder: &Path, marks: &[&str]) -> Result<()> {
    match !folder.exists()
        || marks.iter().all(|name| folder.join(name).is_file())
        || fs::read_dir(folder).is_ok_and(|mut all| all.next().is_none())
    {
        true => Ok(()),
        false => Err(Error::new("this is not an empty folder", "give --stage a new one").in_file(folder)),
    }
}

/// The verdict on a staged folder that has been run.
pub fn read_stage(folder: &Path, adjust: impl FnOnce(&mut Rules)) -> Result<Outcome> {
    let path = folder.join(MANIFEST);
    let refused = |cause: &dyn std::fmt::Display| {
        Error::new(format!("cannot read it: {cause}"), "give --read a folder that --stage wrote").in_file(&path)
    };
    let text = fs::read(&path).map_err(|error| refused(&error))?;
    let mut manifest: Manifest = serde_json::from_slice(&text).map_err(|error| refused(&error))?;
    if manifest.format != FORMAT {
        return Err(refused(&format!("it has format {}, and this genacc reads format {FORMAT}", manifest.format)));
    }
    adjust(&mut manifest.rules);
    let serial = usable_baseline(staged_run(folder, "serial")?)?;
    let finding = manifest.judge(&serial, &staged_run(folder, "gpu")?)?;
    Ok(Outcome {
        findings: vec![(Check::Gpu, finding)],
        serial: Some((serial.end, serial.seconds)),
        tolerance: manifest.rules.tolerance,
        prediction: None,
    })
}

fn staged_run(stage: &Path, name: &str) -> Result<Run> {
    let folder = stage.join("results").join(name);
    let text = fs::read(folder.join("status")).unwrap_or_default();
    let Some([status, nanoseconds]) =
        text.fields().map(number).collect::<Option<Vec<_>>>().and_then(|all| <[u64; 2]>::try_from(all).ok())
    else {
        let next_step = "run its run.sh on a node with a GPU, and bring its `results` folder back";
        return Err(Error::new(format!("the {name} program has no results"), next_step).in_file(stage));
    };
    let end = if status == TIMEOUT_STATUS { End::TimedOut } else { End::Status(status as i32) };
    Ok(Run { folder, end, seconds: nanoseconds as f64 / 1e9 })
}

impl Manifest {
    fn judge(&self, serial: &Run, gpu: &Run) -> Result<Finding> {
        let (details, launches) = (self.rules.first_difference(serial, gpu)?, gpu.count("launches"));
        let card = gpu.read("card").lines().next().map_or("the GPU".into(), |name| excerpt(name, 0));
        let found_none = ["no device found", "not supported", "MANDATORY"]
            .iter()
            .any(|words| gpu.read("stderr").contains_str(words));
        let speedup = serial.seconds / gpu.seconds;
        Ok(match (details.is_empty(), launches, &self.idle_because) {
            (false, 0, _) if found_none => {
                Finding { details, ..Finding::new(Status::Failed, "the program found no GPU to run on") }
            }
            (false, ..) => Finding { details, ..Finding::new(Status::Failed, format!("the results differ on {card}")) },
            (true, 0, Some(reason)) => Finding::new(Status::Skipped, reason),
            (true, 0, None) => {
                Finding::new(Status::Failed, "the program fell back to the host: no kernel ran on the GPU")
            }
            (true, ..) => {
                let summary = format!(
                    "{:.2} s on {card} with {launches} launches: {speedup:.2} times the serial speed",
                    gpu.seconds
                );
                Finding { gpu: Some((launches, gpu.seconds)), ..Finding::new(Status::Passed, summary) }
            }
        })
    }
}
