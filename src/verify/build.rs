//! Building one program in several ways with one command.
//!
//! The command finds wrappers in place of the compilers, on its PATH and in `CC` and `FC`. They add each way's flags after its own.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::process::Command;

use bstr::ByteSlice;

use super::originals::Originals;
use super::process::{End, Run, shell};
use super::tree::Texts;
use super::{Options, Workshop, steps, unwritable, write_script};
use crate::source::clang::AFTER_FAILURE;
use crate::source::gcc::{Gcc, NO_OPENMP, STATIC_ARRAYS};
use crate::source::shell::quoted;
use crate::source::{Error, Result};

pub const WATCH: &str = "libgenacc-watch.so";
const RUNTIME: [(&str, &str); 11] = [
    ("watch.c", include_str!("runtime/watch.c")),
    ("meter.h", include_str!("runtime/meter.h")),
    ("sites.h", include_str!("runtime/sites.h")),
    ("report.h", include_str!("runtime/report.h")),
    ("device.c", include_str!("runtime/device.c")),
    ("register.h", include_str!("runtime/register.h")),
    ("probe.c", include_str!("runtime/probe.c")),
    ("order.c", include_str!("runtime/order.c")),
    ("trace.h", include_str!("runtime/trace.h")),
    ("steps.c", include_str!("runtime/steps.c")),
    ("witness.c", include_str!("runtime/witness.c")),
];

/// What one way of building adds to each compiler's command line.
#[derive(Clone, Debug, Default)]
pub struct Additions {
    pub compile: Vec<OsString>,
    /// For each link, also that of a shared library.
    pub shared: Vec<OsString>,
    /// For the link of a program.
    pub link: Vec<OsString>,
    /// The C compiler that takes the place of each that the build names.
    pub cc: Option<PathBuf>,
}

/// A built copy of the tree, in `folder/files`.
#[derive(Clone)]
pub struct Build {
    pub folder: PathBuf,
    /// The shell command that runs it.
    pub command: OsString,
}

/// The compiler's messages, if it refuses.
pub type Compiled<T> = std::result::Result<T, Vec<String>>;

pub fn words(text: &str) -> Vec<OsString> {
    text.split_whitespace().map(OsString::from).collect()
}

/// Writes the runtimes' sources and the wrappers into `tools`.
pub fn install(tools: &Path, options: &Options) -> io::Result<()> {
    fs::create_dir_all(tools.join("files"))?;
    fs::create_dir_all(tools.join("bin"))?;
    RUNTIME.iter().try_for_each(|(name, text)| fs::write(tools.join("files").join(name), text))?;
    let path = std::env::var_os("PATH").unwrap_or_default();
    let installed =
        std::env::split_paths(&path).flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.file_name());
    let named = installed.filter_map(|name| Some((name.clone(), PathBuf::from(&name), is_fortran_compiler(&name)?)));
    let chosen = [("genacc-cc".into(), options.cc.clone(), false), ("genacc-fc".into(), options.fc.clone(), true)];
    for (name, compiler, is_fortran) in named.chain(chosen) {
        let is_clang = name.as_bytes().starts_with(b"clang");
        let script = [
            &b"#!/bin/sh\nPATH="[..],
            &quoted([&path]),
            b"\ncompiler=",
            &quoted([if is_clang { &options.cc } else { &compiler }]),
            format!("\nis_fortran={is_fortran} extra={}\n. ", if is_fortran { STATIC_ARRAYS } else { "" }).as_bytes(),
            &quoted([tools.join("compile")]),
        ]
        .concat();
        write_script(&tools.join("bin").join(name), script)?;
    }
    Ok(())
}

/// Runs a build command in `folder/files`, with the wrappers that are installed in `tools`.
pub fn run_build(
    command: &mut Command,
    tools: &Path,
    folder: &Path,
    additions: &Additions,
    has_fortran: bool,
    options: &Options,
) -> Result<Compiled<Run>> {
    let script = include_bytes!("runtime/compile.sh")
        .replace("COMPILE_FLAGS", quoted(&additions.compile))
        .replace("OTHER_CC", quoted([additions.cc.as_deref().unwrap_or("".as_ref())]))
        .replace("SHARED_FLAGS", quoted(&additions.shared))
        .replace("LINK_FLAGS", quoted(&additions.link));
    fs::write(tools.join("compile"), script).map_err(|error| unwritable(tools, error))?;
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    let mut path = tools.join("bin").into_os_string();
    path.extend([":".as_ref(), inherited.as_os_str()]);
    // A makefile may choose its flags by the compiler's name.
    let name = |compiler: &Path, other: &str| {
        let is_wrapped = compiler.parent() == Some(Path::new("")) && tools.join("bin").join(compiler).exists();
        PathBuf::from(if is_wrapped && !compiler.as_os_str().as_bytes().starts_with(b"clang") {
            compiler
        } else {
            other.as_ref()
        })
    };
    let (cc, fc) = (name(&options.cc, "genacc-cc"), name(&options.fc, "genacc-fc"));
    command.env("PATH", path).env("CC", cc).env("FC", &fc).env("F77", fc);
    // A cache would hand out objects that were made without the added flags.
    command.env("CCACHE_DISABLE", "1");
    let follow = || steps::follow(command, tools, &folder.join("files"), &additions.compile, options);
    let _preloaded = (has_fortran && options.build.is_some()).then(follow).transpose()?;
    let run = Run::execute(command, folder, &|time| time > options.patience())?;
    if run.end != End::Status(0) {
        return Ok(Err(run.failure("the build")));
    }
    if run.reported("compiled").is_empty() {
        let next_step =
            "give a command that compiles the sources, and calls gcc or gfortran by a bare name, or as $CC or $FC";
        return Err(Error::new("the build command did not run GCC in a way that genacc can see", next_step));
    }
    Ok(Ok(run))
}

/// Whether a compiler is for Fortran. `None` unless the name is Clang's or one of GCC's, such as `x86_64-linux-gnu-gfortran-12`.
fn is_fortran_compiler(name: &OsStr) -> Option<bool> {
    let stem = name.to_str()?.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    match stem.strip_suffix('-').unwrap_or(name.to_str()?).rsplit('-').next()? {
        "gcc" | "cc" | "g++" | "c++" | "clang" => Some(false),
        "gfortran" | "f95" | "f77" => Some(true),
        _ => None,
    }
}

/// The source tests what a plan relied on with an error that names genacc. A scratch path has that name with a hyphen.
fn after_build_error(messages: &[String], usual_step: &'static str) -> &'static str {
    match messages.iter().any(|line| line.replace("genacc-", "").contains("genacc:")) {
        true => "the directives were planned for another build; run `genacc annotate` with these flags",
        false => usual_step,
    }
}

impl Gcc for Workshop<'_> {
    fn ask(&self, option: &str) -> Result<Vec<u8>> {
        Ok(self.tool(Command::new(&self.options.cc).arg(option))?.read("stdout"))
    }
}

impl Workshop<'_> {
    /// Runs one of the user's tools on the runtimes' files.
    pub fn tool(&self, command: &mut Command) -> Result<Run> {
        Run::execute(command, &self.tools(), &|time| time > self.options.patience())
    }

    /// Compiles the runtimes' files with the user's C compiler.
    pub fn compile(&self, arguments: &str) -> Result<Compiled<()>> {
        let run = self.tool(Command::new(&self.options.cc).arg("-w").args(words(arguments)))?;
        Ok(if run.end == End::Status(0) { Ok(()) } else { Err(run.complaint()) })
    }

    /// The library that each run of the program preloads.
    pub(super) fn watch(&self) -> Result<PathBuf> {
        let path = self.tools().join("files").join(WATCH);
        if !path.exists() {
            self.compile(&format!("-Og -U_FORTIFY_SOURCE -shared -fPIC watch.c -o {WATCH} -ldl -lm"))?
                .map_err(|messages| Error::new(messages.join("\n"), "use GCC 12 or later, with --cc and --fc"))?;
        }
        Ok(path)
    }

    /// Builds a new copy of the tree, with some files replaced.
    pub(super) fn build_copy(&self, name: &str, texts: &Texts, additions: &Additions) -> Result<Compiled<Build>> {
        let folder = self.scratch.join(name);
        self.tree.copy_to(&folder.join("files"), texts)?;
        self.build(&folder, additions)
    }

    /// The user's own text, with any directives ignored. It may still call OpenACC's library.
    pub(super) fn build_serial(&self, name: &str, additions: Additions) -> Result<Build> {
        self.build_serial_from(name, &Originals::of(self.subject.sources)?.texts, additions)
    }

    pub(super) fn build_serial_from(&self, name: &str, texts: &Texts, mut additions: Additions) -> Result<Build> {
        additions.compile.extend(words(if self.is_openmp() { "-fno-openacc -fno-openmp" } else { "-fno-openacc" }));
        additions.link.extend(words("-Wl,--as-needed -lgomp"));
        self.build_copy(name, texts, &additions)?.map_err(|messages| {
            let next_step =
                after_build_error(&messages, "pass your build's -I and -D flags, or its command with --build");
            Error::new(format!("cannot build the serial program: {}", messages.join("\n  ")), next_step)
        })
    }

    pub(super) fn build_annotated(&self, name: &str, additions: &Additions) -> Result<Build> {
        self.build_copy(name, &self.annotated, additions)?.or_else(|messages| {
            // If the serial program does not build either, that is the error to report.
            self.build_serial("serial-again", Additions::default())?;
            let family = if self.is_openmp() { "OpenMP" } else { "OpenACC" };
            let title = format!("the program builds, but not with {family}: {}", messages.join("\n  "));
            let usual_step = if additions.cc.is_some() { AFTER_FAILURE } else { "correct the directive" };
            Err(Error::new(title, after_build_error(&messages, usual_step)))
        })
    }

    /// Builds the copy in `folder/files`.
    fn build(&self, folder: &Path, additions: &Additions) -> Result<Compiled<Build>> {
        let mut additions = additions.clone();
        if self.subject.excludes_openmp() {
            additions.compile.splice(0..0, words(NO_OPENMP));
        }
        let mut command = shell(&self.build_command);
        let run = match run_build(&mut command, &self.tools(), folder, &additions, self.has_fortran(), self.options)? {
            Ok(run) => run,
            Err(messages) => return Ok(Err(messages)),
        };
        Ok(Ok(Build { folder: folder.to_owned(), command: self.run_command(&run)? }))
    }

    fn run_command(&self, build: &Run) -> Result<OsString> {
        let files = build.folder.join("files");
        let linked = build
            .reported("linked")
            .into_iter()
            .filter_map(|path| Path::new(OsStr::from_bytes(&path)).canonicalize().ok());
        let mut programs: Vec<PathBuf> =
            linked.filter_map(|path| Some(Path::new(".").join(path.strip_prefix(&files).ok()?))).collect();
        programs.dedup();
        if programs.len() > 1 {
            programs.retain(|path| self.options.program.as_ref().is_none_or(|chosen| path.ends_with(chosen)));
        }
        let start = match (&self.options.run, &programs[..]) {
            (Some(command), _) => command.clone().into_vec(),
            (None, [program]) => quoted([program]),
            (None, _) => {
                let title = format!("the build links {} programs", programs.len());
                return Err(Error::new(title, "give the command that runs the right one with --run"));
            }
        };
        Ok(OsString::from_vec([start, quoted(&self.options.arguments)].join(&b' ')))
    }
}
