//! The third check: a folder with both builds that runs on any node with a GPU, and what its results say.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::build::{Additions, WATCH, words};
use super::compare::{Rules, Side};
use super::input::Input;
use super::outcome::Baseline;
use super::process::{End, Run, number};
use super::runs::{ROUNDINGS, usable_baseline};
use super::text::excerpt;
use super::tree::{Texts, Tree};
use super::written::{files_in, have_same_bytes, plain, rearranged};
use super::{Check, Finding, NOTHING_OFFLOADED, Outcome, Status, Workshop, unwritable, write_script};
use crate::source::clang::{Clang, MATH_FIRST};
use crate::source::gcc::{FOR_GPU, GPU_LINK, GPU_LINK_FORTRAN, GPU_LINK_OPENMP, Gcc, NO_HARDENING, RECORD_RESULTS};
use crate::source::{Error, Result, shell};

pub(super) const MANIFEST: &str = "genacc-stage.json";
const FORMAT: u32 = 1;
/// Where NVIDIA's driver shows itself, on Linux and under WSL.
const DRIVER_FILES: [&str; 2] = ["/dev/nvidiactl", "/usr/lib/wsl/lib/libcuda.so.1"];
/// What libgomp and libomptarget say when they find no GPU.
const NO_DEVICE_WORDS: [&str; 4] = ["no device found", "not supported", "MANDATORY", "offloading is mandatory"];
/// The status with which `timeout` says that it stopped a command.
const TIMEOUT_STATUS: u64 = 124;
/// What a job that measures no rounding holds if its user gave no `--absolute-tolerance`.
const FIXED_ABSOLUTE_TOLERANCE: f64 = 1e-12;

#[derive(Deserialize, Serialize)]
struct Manifest {
    format: u32,
    rules: Rules,
    /// Why no kernel is due to run, if that is known.
    idle_because: Option<String>,
    /// Whether the results depend on the kernels, if the memory check has tried that.
    shows_kernels: Option<bool>,
    /// Whether its `run.sh` can run in other roundings.
    #[serde(default)]
    measures_rounding: bool,
}

pub fn is_here() -> bool {
    DRIVER_FILES.iter().any(|path| Path::new(path).exists())
}

impl Workshop<'_> {
    /// `is_idle` says that the separate-memory check saw no launch.
    pub(super) fn check_gpu(&self, is_idle: bool) -> Result<Finding> {
        if self.options.stage.is_none() && !is_here() {
            return Ok(Finding::new(
                Status::Unavailable,
                "there is no NVIDIA GPU here; --stage DIR builds for a node that has one",
            ));
        }
        if self.clang().is_none() && !self.builds_for_gpu()? {
            let summary = format!(
                "`{}` cannot compile for NVIDIA GPUs; install GCC's nvptx offload compiler",
                self.options.cc.display()
            );
            return Ok(Finding::new(Status::Unavailable, summary));
        }
        let folder = self.options.stage.clone().unwrap_or_else(|| self.scratch.join("stage"));
        let idle_because = (is_idle || !self.subject.has_directives()).then(|| self.why_no_kernel().to_owned());
        let (rules, shows_kernels) = (self.rules.clone(), self.shows_kernels.get());
        let manifest = Manifest { format: FORMAT, rules, idle_because, shows_kernels, measures_rounding: true };
        let is_open_ended = Input::standard().is_open_ended().map_err(|error| unwritable(&folder, error))?;
        if is_open_ended || self.options.stage.is_none() {
            self.serial()?;
        }
        self.stage(&folder, &manifest)?;
        if self.options.stage.is_some() {
            let [script, folder] = [folder.join("run.sh"), folder].map(|path| shell::shown([path]));
            return Ok(Finding::new(
                Status::Staged,
                format!("run {script} on a node with a GPU, then `genacc verify --read {folder}`"),
            ));
        }
        let run_script =
            |part| Run::execute(Command::new("sh").arg(folder.join("run.sh")).arg(part), &self.tools(), &|_| false);
        run_script("gpu")?;
        let gpu = staged_run(&folder, "gpu", "")?;
        let details = self.difference_of(&gpu, || run_script("rounding").map(|_| rounded_runs(&folder, "gpu")))?;
        Ok(manifest.judge(&self.serial()?.run, &gpu, details))
    }

    /// The user's Clang, if it offloads this program.
    fn clang(&self) -> Option<&Clang> {
        self.options.clang.as_ref().filter(|_| self.is_openmp() && !self.has_fortran())
    }

    /// How to build for the GPU, and the libraries that the program then needs.
    fn offloading(&self) -> Result<(Additions, Vec<(String, PathBuf)>)> {
        let refused = |messages: Vec<String>| Error::new(messages.join("\n"), "use GCC 12 or later");
        self.compile(&format!("-fPIC {} -foffload=disable -c witness.c", self.witness_flag()))?.map_err(refused)?;
        let mut link = vec![self.tools().join("files/witness.o").into(), "-ldl".into()];
        if let Some(clang) = self.clang() {
            let math = if self.has_macros_above_math { MATH_FIRST } else { "" };
            let compile = words(&format!("{} {math}", Clang::flags(&self.options.offload_arch)));
            let additions = Additions { compile, link, cc: Some(clang.program.clone()), ..Additions::default() };
            return Ok((additions, clang.runtime_libraries()?));
        }
        let for_fortran = if self.has_fortran() { GPU_LINK_FORTRAN } else { "" };
        link.extend(words(&format!("{for_fortran} {GPU_LINK} {GPU_LINK_OPENMP} {RECORD_RESULTS}")));
        let compile = words(&format!("{} {FOR_GPU} {NO_HARDENING}", self.directives_flag()));
        Ok((Additions { compile, link, ..Additions::default() }, self.runtime_libraries(self.has_fortran())?))
    }

    fn witness_flag(&self) -> &'static str {
        if self.clang().is_some() { "-DFOR_CLANG" } else { self.directives_flag() }
    }

    fn stage(&self, folder: &Path, manifest: &Manifest) -> Result<()> {
        let (additions, mut libraries) = self.offloading()?;
        let gpu = self.build_annotated("gpu", &additions)?;
        let builds =
            [("serial", self.build_serial("staged-serial", Additions::default())?.folder), ("gpu", gpu.folder)];
        libraries.push((WATCH.into(), self.watch()?));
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
            Input::standard().save(&folder.join("input"))?;
            fs::write(folder.join("timeout"), self.options.patience().as_secs_f64().to_string())?;
            write_script(&folder.join("run.sh"), include_str!("runtime/run.sh"))
        };
        write().map_err(|error| unwritable(folder, error))?;
        builds.iter().try_for_each(|(name, built)| {
            Tree::new(&[built.join("files")], false)?.copy_to(&folder.join(name), &Texts::new())
        })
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
    if !manifest.measures_rounding && manifest.rules.absolute_tolerance == FIXED_ABSOLUTE_TOLERANCE {
        manifest.rules.absolute_tolerance = 0.0;
    }
    adjust(&mut manifest.rules);
    let (serial, gpu) = (usable_baseline(staged_run(folder, "serial", "")?)?, staged_run(folder, "gpu", "")?);
    let [serial_rounded, gpu_rounded] = ["serial", "gpu"].map(|build| rounded_runs(folder, build));
    let sides =
        [(&serial, &serial_rounded), (&gpu, &gpu_rounded)].map(|(run, rounded)| Side { rounded, ..Side::plain(run) });
    let mut found = manifest.rules.first_difference(sides[0], sides[1])?;
    if found.may_be_rounding && serial_rounded.is_empty() && manifest.measures_rounding {
        let script = shell::shown([folder.join("run.sh")]);
        found.details.push(format!("this may be rounding noise; run {script} rounding, and read the folder again"));
    }
    let outcome = Outcome {
        findings: vec![(Check::Gpu, manifest.judge(&serial, &gpu, found.details))],
        serial: Some(Baseline::of(&serial, &manifest.rules)?),
        tolerance: manifest.rules.tolerance,
        prediction: None,
        is_ported: manifest.idle_because.as_deref() != Some(NOTHING_OFFLOADED),
    };
    Ok(outcome.without_blind_passes(manifest.shows_kernels))
}

fn rounded_runs(stage: &Path, build: &str) -> Vec<Run> {
    ROUNDINGS.iter().filter_map(|way| staged_run(stage, build, &format!("-{way}")).ok()).collect()
}

fn staged_run(stage: &Path, name: &str, suffix: &str) -> Result<Run> {
    let folder = stage.join("results").join(format!("{name}{suffix}"));
    let text = fs::read(folder.join("status")).unwrap_or_default();
    let Some([status, nanoseconds]) =
        text.fields().map(number).collect::<Option<Vec<_>>>().and_then(|all| <[u64; 2]>::try_from(all).ok())
    else {
        let next_step = "run its run.sh on a node with a GPU, and bring its `results` folder back";
        return Err(Error::new(format!("the {name} program has no results"), next_step).in_file(stage));
    };
    let end = if status == TIMEOUT_STATUS { End::TimedOut } else { End::Status(status as i32) };
    // The files' times may be lost on the way back. The list adds those that were written with the bytes they had.
    let (files, list) = (folder.join("files"), fs::read(folder.join("written")).unwrap_or_default());
    let listed =
        list.split_str("\0").filter(|name| !name.is_empty()).map(|name| plain(OsStr::from_bytes(name).as_ref()));
    let is_changed =
        |file: &PathBuf| !have_same_bytes(&stage.join(name).join(file), &files.join(file)).unwrap_or(false);
    let written = files_in(&files).filter(is_changed).chain(listed).collect();
    let input_bytes = stage.join("input").metadata().map_or(0, |input| input.len());
    Ok(Run {
        folder,
        end,
        seconds: nanoseconds as f64 / 1e9,
        input_bytes,
        written,
        rearranged: rearranged(&stage.join(name), &files),
    })
}

impl Manifest {
    fn judge(&self, serial: &Run, gpu: &Run, details: Vec<String>) -> Finding {
        let launches = gpu.count("launches");
        let card = gpu.read("card").lines().next().map_or("the GPU".into(), |name| excerpt(name, 0));
        let messages = gpu.read("stderr");
        let found_none = NO_DEVICE_WORDS.iter().any(|words| messages.contains_str(words));
        let speedup = serial.seconds / gpu.seconds;
        match (details.is_empty(), launches, &self.idle_because) {
            (false, 0, _) if found_none => {
                Finding::new(Status::Failed, "the program found no GPU to run on").with_details(details)
            }
            (false, ..) => Finding::new(Status::Failed, format!("the results differ on {card}")).with_details(details),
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
        }
    }
}
