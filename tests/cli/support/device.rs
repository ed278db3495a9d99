//! Building a project with GCC, and running it on the host or on the stand-in device that `verify` uses.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::project::is_fortran;
use super::{Project, Run, repository};

pub const CLANG: &str = "clang-19";
/// Reductions are reordered, so the last printed digits may differ.
const RELATIVE_TOLERANCE: f64 = 1e-8;
const ABSOLUTE_TOLERANCE: f64 = 1e-12;

static PLUGIN_FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    // Built aside and renamed, because another test process may have the plugin loaded.
    let scratch = tempfile::tempdir_in(folder).unwrap();
    let plugin = scratch.path().join("plugin");
    let mut gcc = std::process::Command::new("gcc");
    Run::of(gcc.args(["-w", "-shared", "-fPIC", "-o"]).arg(&plugin).arg(repository("src/verify/runtime/device.c")))
        .succeeds();
    std::fs::rename(plugin, folder.join("libgomp-plugin-nvptx.so.1")).unwrap();
    folder.to_owned()
});

static PLUGIN_VERSION: LazyLock<String> = LazyLock::new(|| {
    let version = Run::of(std::process::Command::new("gcc").arg("-dumpversion")).stdout.to_string();
    (version[..2].parse::<u8>().unwrap().min(14) - 11).to_string()
});

#[derive(Debug)]
pub struct DeviceRun {
    pub run: Run,
    pub launches: u64,
    pub bytes_moved: u64,
    /// Whether a kernel touched the host's heap.
    pub has_strayed: bool,
}

impl Project {
    /// Files are compiled in the order of their names, which must put a module before its users.
    #[track_caller]
    pub fn compile(&self, flags: &str) -> PathBuf {
        let program = self.path("build/program");
        std::fs::create_dir_all(self.path("build")).unwrap();
        let names = self.files().into_iter().map(|(name, _)| name);
        let sources: Vec<String> = names.filter(|name| name.ends_with(".c") || is_fortran(name)).collect();
        let has_fortran = sources.iter().any(|name| is_fortran(name));
        let mut compiler =
            if has_fortran { self.command("gfortran", "-std=legacy -J build") } else { self.command("gcc", "") };
        Run::of(compiler.args(flags.split_whitespace()).args(sources).args(["-w", "-lm", "-o"]).arg(&program))
            .succeeds();
        program
    }

    /// Asserts that the program builds for NVIDIA GPUs, with a kernel in it.
    #[track_caller]
    pub fn compile_for_gpu(&self, flags: &str) {
        // The offload compiler has no control-flow or stack protection, which some distributions turn on.
        let hardening = "-fcf-protection=none -fno-stack-protector -no-pie";
        let unchecked = "-foffload-options=-Wa,--no-verify";
        self.compile(&format!("-O1 {flags} -foffload=nvptx-none -foffload-options=-lm {unchecked} {hardening}"));
        assert!(self.text("build/program").contains(".entry "), "the program holds no PTX kernel");
    }

    #[track_caller]
    pub fn run_on_host(&self, flags: &str, args: &str) -> Run {
        Run::of(&mut self.command(self.compile(flags), args)).succeeds()
    }

    /// Offloads to the CPU. The runtime logs each launch to standard error.
    #[track_caller]
    pub fn run_under_clang(&self, flags: &str, args: &str) -> Run {
        let sources = self.files().into_iter().map(|(name, _)| name).filter(|name| name.ends_with(".c"));
        let target = format!("-fopenmp -fopenmp-targets={}-pc-linux-gnu", std::env::consts::ARCH);
        let libraries = Run::of(&mut self.command(CLANG, "-print-resource-dir")).succeeds().stdout.to_string();
        let mut compiler = self.command(CLANG, &format!("{flags} {target} -w -o build/offloaded"));
        Run::of(compiler.args(sources).arg("-lm").arg(format!("-Wl,-rpath,{}/../..", libraries.trim()))).succeeds();
        let mut command = self.command(self.path("build/offloaded"), args);
        Run::of(command.env("OMP_TARGET_OFFLOAD", "MANDATORY").env("LIBOMPTARGET_INFO", "1"))
    }

    #[track_caller]
    pub fn run_on_device(&self, flags: &str, args: &str) -> DeviceRun {
        let program = self.compile(&format!("{flags} -fopenacc -foffload=disable -Wl,-z,now"));
        let mut command = self.command(program, args);
        command.env("LD_LIBRARY_PATH", &*PLUGIN_FOLDER).env("ACC_DEVICE_TYPE", "nvidia").env("MALLOC_MMAP_MAX_", "0");
        command.env("GENACC_PLUGIN_VERSION", &*PLUGIN_VERSION).env("GENACC_REPORT", "build/report");
        self.write("build/report", "");
        let (run, report) = (Run::of(command.env_remove("ACC_DEVICE_NUM")), self.text("build/report"));
        // A program without directives never loads the device.
        let count =
            |word| report.lines().find_map(|line| line.strip_prefix(word)).map_or(0, |count| count.parse().unwrap());
        let (launches, bytes_moved) = (count("launches "), count("bytes "));
        DeviceRun { run, launches, bytes_moved, has_strayed: report.contains("host-access") }
    }
}

impl DeviceRun {
    pub fn agrees_with(&self, serial: &Run) -> bool {
        !self.has_strayed && agree(serial, &self.run)
    }
}

pub fn agree(serial: &Run, other: &Run) -> bool {
    let words = |run: &Run| run.stdout.to_string().split_whitespace().map(str::to_owned).collect::<Vec<_>>();
    let (expected, actual) = (words(serial), words(other));
    other.code == serial.code
        && expected.len() == actual.len()
        && expected.iter().zip(&actual).all(|(a, b)| a == b || are_close_fractions(a, b))
}

/// Integers get no tolerance.
fn are_close_fractions(expected: &str, actual: &str) -> bool {
    let (Ok(a), Ok(b)) = (expected.parse::<f64>(), actual.parse::<f64>()) else { return false };
    expected.contains('.') && a.is_finite() && (a - b).abs() <= ABSOLUTE_TOLERANCE + RELATIVE_TOLERANCE * a.abs()
}
