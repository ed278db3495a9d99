//! What Clang needs to build an OpenMP program for a GPU: its flags, and its own files.

use std::path::{Path, PathBuf};
use std::process::Command;

use bstr::ByteSlice;

use super::{Error, Result, runnable_anywhere};

/// Link-time optimization inlines the device's runtime, and the routines of other files.
pub const OFFLOAD: &str = "-fopenmp -foffload-lto";
/// Stands for the GPU of the computer that compiles.
pub const NATIVE: &str = "native";
/// Clang's math.h declares `max` and `min` for the device, so it must come before the user's macros of those names.
pub const MATH_FIRST: &str = "-include math.h";
pub const AFTER_FAILURE: &str = "put CUDA's `ptxas` on the PATH, and name the GPU with --offload-arch, such as sm_90";

const RUNTIME: &str = "libomptarget.so";
/// The C library and its loader belong together, so the node's own must serve.
const SYSTEMS: [&str; 6] = ["libc.", "libm.", "libdl.", "libpthread.", "librt.", "ld-"];

#[derive(Clone, Debug)]
pub struct Clang {
    pub program: PathBuf,
}

impl Clang {
    /// `None` if the compiler is another, or does not run.
    pub fn at(program: &Path) -> Option<Self> {
        let clang = Self { program: runnable_anywhere(program) };
        clang.ask("--version")?.contains_str("clang version").then_some(clang)
    }

    fn ask(&self, option: &str) -> Option<Vec<u8>> {
        Some(Command::new(&self.program).arg(option).output().ok()?.stdout)
    }

    pub fn flags(architecture: &str) -> String {
        format!("{OFFLOAD} --offload-arch={architecture}")
    }

    /// The name and the path of each library that a node with only the GPU's driver lacks.
    pub fn runtime_libraries(&self) -> Result<Vec<(String, PathBuf)>> {
        let missing = || {
            let title = format!("`{}` has no {RUNTIME}", self.program.display());
            Error::new(title, "install LLVM's OpenMP runtime, such as libomp-19-dev")
        };
        // Its resources are in lib/clang/VERSION.
        let resources = self.ask("-print-resource-dir").ok_or_else(missing)?;
        let folder = resources.trim().to_path_lossy().join("../..");
        let runtime = folder.join(RUNTIME).canonicalize().map_err(|_| missing())?;
        let listed = Command::new("ldd").arg(&runtime).output();
        let listed = listed.map_err(|error| Error::new(format!("cannot run ldd: {error}"), "install it"))?.stdout;
        let mut found = vec![folder.join("libomp.so.5"), runtime];
        for line in listed.lines() {
            let path = line.split_once_str("=> ").and_then(|(_, rest)| rest.rsplit_once_str(" ("));
            found.extend(path.map(|(path, _)| path.to_path_lossy().into_owned()));
        }
        let named = |path: PathBuf| Some((path.file_name()?.to_str()?.to_owned(), path));
        let is_own = |(name, _): &(String, PathBuf)| !SYSTEMS.iter().any(|start| name.starts_with(start));
        Ok(found.into_iter().filter_map(named).filter(is_own).collect())
    }
}
