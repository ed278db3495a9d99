//! Building one program in several ways with one command.
//!
//! The command finds wrappers in place of GCC, on its PATH and in `CC` and `FC`. They add each way's flags after its own.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use bstr::ByteSlice;

use super::process::{End, Run, shell};
use super::tree::unwritable;
use super::{Options, Workshop};
use crate::source::{Error, FileId, Form, Language, Result, Sources};

const DEFAULT_PROGRAM: &str = "a.out";
/// OpenACC and OpenMP would put large local arrays on the stack. This is gfortran's usual limit.
const FORTRAN_FLAG: &str = "-fmax-stack-var-size=65536";
const RUNTIME: [(&str, &str); 7] = [
    ("report.h", include_str!("runtime/report.h")),
    ("device.c", include_str!("runtime/device.c")),
    ("register.h", include_str!("runtime/register.h")),
    ("probe.c", include_str!("runtime/probe.c")),
    ("order.c", include_str!("runtime/order.c")),
    ("trace.h", include_str!("runtime/trace.h")),
    ("witness.c", include_str!("runtime/witness.c")),
];

/// What one way of building adds to each compiler's command line.
#[derive(Clone, Debug, Default)]
pub struct Additions {
    pub compile: Vec<OsString>,
    pub link: Vec<OsString>,
}

/// A built copy of the tree, in `folder/files`.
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

/// Words as a shell command.
pub fn quoted<T: AsRef<OsStr>>(words: impl IntoIterator<Item = T>) -> Vec<u8> {
    let words: Vec<T> = words.into_iter().collect();
    // Only a NUL byte cannot be quoted, and no argument or path holds one.
    shlex::bytes::try_join(words.iter().map(|word| word.as_ref().as_bytes())).unwrap_or_default()
}

/// The command for a program that has none of its own. `units` are in an order that compiles.
pub fn default_command(
    options: &Options,
    include_dirs: &[PathBuf],
    sources: &Sources,
    units: &[(FileId, PathBuf)],
    own_words: &dyn Fn(FileId) -> Vec<OsString>,
) -> Result<Vec<u8>> {
    if let Some((_, file)) = sources.given().find(|(_, file)| file.language() == Some(Language::Foreign)) {
        return Err(Error::new("verify cannot build this file by itself", "give your build command with --build")
            .in_file(&file.path));
    }
    let fortran = &options.flags.fortran;
    let has_fortran = units.iter().any(|(id, _)| sources[*id].language() == Some(Language::Fortran));
    let mut line = words(if has_fortran { "-O3 -w -std=legacy" } else { "-O3 -w" });
    line.extend(include_dirs.iter().flat_map(|folder| ["-I".into(), folder.into()]));
    line.extend(options.flags.defines.iter().map(|define| format!("-D{define}").into()));
    line.extend(fortran.written.iter().filter(|_| has_fortran).map(|flag| format!("-f{flag}").into()));
    let compiler: &[u8] = if has_fortran { b"\"$FC\" " } else { b"\"$CC\" " };
    let (shared, mut steps) = (line.clone(), Vec::new());
    for (id, path) in units {
        let language = match (sources[*id].language(), fortran.form_of(path), fortran.is_preprocessed(path)) {
            (Some(Language::C), ..) => "c",
            (_, Form::Fixed { .. }, false) => "f77",
            (_, Form::Fixed { .. }, true) => "f77-cpp-input",
            (_, Form::Free, false) => "f95",
            (_, Form::Free, true) => "f95-cpp-input",
        };
        let source = ["-x".into(), language.into(), path.into()];
        if options.flags.by_file.is_empty() {
            line.extend(source);
            continue;
        }
        let object = OsString::from(format!("genacc-{}.o", steps.len()));
        steps.push(
            [own_words(*id), shared.clone(), source.into(), vec!["-c".into(), "-o".into(), object.clone()]].concat(),
        );
        line.push(object);
    }
    line.extend(words(&format!("-lm -o {DEFAULT_PROGRAM}")));
    let commands: Vec<Vec<u8>> =
        steps.into_iter().chain([line]).map(|words| [compiler, &quoted(words)].concat()).collect();
    Ok(commands.join(&b" && "[..]))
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
        let script = [
            &b"#!/bin/sh\nPATH="[..],
            &quoted([&path]),
            b"\ncompiler=",
            &quoted([compiler]),
            format!("\nextra={}\n. ", if is_fortran { FORTRAN_FLAG } else { "" }).as_bytes(),
            &quoted([tools.join("compile")]),
        ]
        .concat();
        let wrapper = tools.join("bin").join(name);
        fs::write(&wrapper, script)?;
        fs::set_permissions(wrapper, fs::Permissions::from_mode(0o755))?;
    }
    Ok(())
}

/// `None` unless the name is one of GCC's, such as `x86_64-linux-gnu-gfortran-12`.
fn is_fortran_compiler(name: &OsStr) -> Option<bool> {
    let stem = name.to_str()?.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    match stem.strip_suffix('-').unwrap_or(name.to_str()?).rsplit('-').next()? {
        "gcc" | "cc" | "g++" | "c++" => Some(false),
        "gfortran" | "f95" | "f77" => Some(true),
        _ => None,
    }
}

impl Workshop<'_> {
    /// Runs one of the user's tools on the runtimes' files.
    pub fn tool(&self, command: &mut Command) -> Result<Run> {
        Run::new(command, &self.tools(), &|time| time > self.options.patience())
    }

    /// Compiles the runtimes' files with the user's C compiler.
    pub fn compile(&self, arguments: &str) -> Result<Compiled<()>> {
        let run = self.tool(Command::new(&self.options.cc).arg("-w").args(words(arguments)))?;
        Ok(if run.end == End::Status(0) { Ok(()) } else { Err(run.complaint()) })
    }

    /// Where the C compiler finds one of its own files, if it has it.
    pub fn compiler_file(&self, kind: &str, name: &str) -> Result<Option<PathBuf>> {
        let run = self.tool(Command::new(&self.options.cc).arg(format!("-print-{kind}-name={name}")))?;
        Ok(Some(PathBuf::from(OsString::from_vec(run.read("stdout").trim().to_vec())))
            .filter(|path| path.is_absolute()))
    }

    /// Builds the copy in `folder/files`.
    pub fn build(&self, folder: &Path, additions: &Additions) -> Result<Compiled<Build>> {
        let tools = self.tools();
        let [compile, link] = [&additions.compile, &additions.link].map(quoted);

        let script = include_bytes!("runtime/compile.sh").replace("COMPILE_FLAGS", compile).replace("LINK_FLAGS", link);
        fs::write(tools.join("compile"), script).map_err(|error| unwritable(&tools, error))?;
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let mut path = tools.join("bin").into_os_string();
        path.extend([":".as_ref(), inherited.as_os_str()]);
        let mut command = shell(&self.build_command);
        command.env("PATH", path).env("CC", "genacc-cc").env("FC", "genacc-fc").env("F77", "genacc-fc");
        let run = Run::new(&mut command, folder, &|time| time > self.options.patience())?;
        if run.end != End::Status(0) {
            return Ok(Err([vec![format!("the build {}", run.end)], run.complaint()].concat()));
        }
        if run.reported("compiled").is_empty() {
            let next_step = "call gcc or gfortran by a bare name, or as $CC or $FC, so that verify can add its flags";
            return Err(Error::new("the build command did not run GCC in a way that verify can see", next_step));
        }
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
