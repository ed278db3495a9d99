//! What GCC needs to build an annotated program: its flags, and its own files.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::{Form, FortranFlags, Language, Result};

pub const FOR_GPU: &str = "-foffload=nvptx-none";
/// The offload compiler lacks the hardening that some distributions turn on.
pub const NO_HARDENING: &str = "-fcf-protection=none -fno-stack-protector";
/// What every link for a GPU needs, and what OpenMP and Fortran add. GCC's assembler would have any `ptxas` on the PATH
/// check the kernels for a card that CUDA 12 has dropped. The driver compiles them for the card at hand.
pub const GPU_LINK: &str = "-foffload-options=-lm -foffload-options=-Wa,--no-verify -no-pie";
pub const GPU_LINK_OPENMP: &str = "-foffload-options=-latomic";
pub const GPU_LINK_FORTRAN: &str = "-foffload-options=-lgfortran";
/// The offload compiler would multiply complex numbers by C's rules, which need a call.
pub const FORTRAN_COMPLEX: &str = "-foffload-options=-fcx-fortran-rules";
/// The offload compiler crashes in this pass if a routine returns a local record.
pub const RECORD_RESULTS: &str = "-foffload-options=-fdisable-tree-nrv";
/// OpenACC and OpenMP would put large local arrays on the stack. This is gfortran's usual limit.
pub const STATIC_ARRAYS: &str = "-fmax-stack-var-size=65536";

pub const NO_OPENMP: &str = "-fno-openmp -fno-openmp-simd";

const OFFLOAD_COMPILER: &str = "accel/nvptx-none/mkoffload";
const GPU_LIBRARIES: [&str; 2] = ["libgomp.so.1", "libgomp-plugin-nvptx.so.1"];
const FORTRAN_LIBRARIES: [&str; 2] = ["libgfortran.so.5", "libquadmath.so.0"];

/// The endings that GCC takes as genacc does. It reads `.C` as C++, and hands `.f77` or `.For` to the linker.
const KNOWN_ENDINGS: [&str; 17] =
    ["c", "f", "F", "for", "FOR", "ftn", "FTN", "fpp", "FPP", "f90", "F90", "f95", "F95", "f03", "F03", "f08", "F08"];

pub fn knows_ending(path: &Path) -> bool {
    path.extension().is_some_and(|ending| KNOWN_ENDINGS.iter().any(|known| ending == *known))
}

/// What follows GCC's `-x` for a C or Fortran file.
pub fn language_name(path: &Path, flags: &FortranFlags) -> &'static str {
    match (Language::of(path), flags.form_of(path), flags.is_preprocessed(path)) {
        (Some(Language::C), ..) => "c",
        (_, Form::Fixed { .. }, false) => "f77",
        (_, Form::Fixed { .. }, true) => "f77-cpp-input",
        (_, Form::Free, false) => "f95",
        (_, Form::Free, true) => "f95-cpp-input",
    }
}

/// The user's GCC, which can say where its own files are.
pub trait Gcc {
    /// What it prints when it gets just this option.
    fn ask(&self, option: &str) -> Result<Vec<u8>>;

    fn program(&self, name: &str) -> Result<Option<PathBuf>> {
        Ok(path_in(&self.ask(&format!("-print-prog-name={name}"))?))
    }

    fn library(&self, name: &str) -> Result<Option<PathBuf>> {
        Ok(path_in(&self.ask(&format!("-print-file-name={name}"))?))
    }

    fn builds_for_gpu(&self) -> Result<bool> {
        Ok(self.program(OFFLOAD_COMPILER)?.is_some())
    }

    /// The name and the path of each library that a node with only the GPU's driver lacks.
    fn runtime_libraries(&self, has_fortran: bool) -> Result<Vec<(String, PathBuf)>> {
        let mut found = Vec::new();
        for name in GPU_LIBRARIES.into_iter().chain(FORTRAN_LIBRARIES.into_iter().filter(|_| has_fortran)) {
            found.extend(self.library(name)?.map(|path| (name.into(), path)));
        }
        Ok(found)
    }
}

/// GCC answers with the bare name if it has no such file.
fn path_in(answer: &[u8]) -> Option<PathBuf> {
    Some(PathBuf::from(OsStr::from_bytes(answer.trim_ascii()))).filter(|path| path.is_absolute())
}
