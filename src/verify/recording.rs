//! Learning from a build which files make each program, and how each is compiled.
//!
//! The build runs once, in a copy of the tree, and the compilers' wrappers write down every call. Each call tags its objects
//! with its own name. So the tags in a linked file tell its calls, whatever archives and renamings lie between; of a call with
//! several sources, the linked file's symbols tell which. A program also has the files of the shared libraries that it needs.
//!
//! A compiled file stands for the user's file of which it is the copy, or from which a [step](super::steps) made it. Any other
//! is generated, and stays in the scratch folder with the generated headers.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use tempfile::TempDir;

use super::build::{Additions, install, run_build, words};
use super::process::shell;
use super::steps::Step;
use super::tree::{Texts, Tree};
use super::{Options, scratch_folder, unwritable};
use crate::emit::rewrite;
use crate::source::{Compilation, Error, Flags, Language, Result, SourceFile, folder_of, interrupt, resolved};

const TAG: &str = "-frandom-seed=genacc-";
/// The options whose next word is a file that is not compiled.
const TAKE_FILES: [&str; 6] = ["-o", "-MF", "-MT", "-MQ", "-include", "-imacros"];
const SEARCH_OPTIONS: [&str; 4] = ["-I", "-isystem", "-iquote", "-idirafter"];

pub struct Recording {
    /// Each program that has a file of the user's.
    pub programs: Vec<Linked>,
    /// All that the build compiles, in its order.
    pub compilations: Vec<Compilation>,
    /// The user's files that the build writes anew, with other contents.
    pub rewritten: BTreeSet<PathBuf>,
    /// The user's files that the build preprocesses, and then changes or does not compile.
    pub unfollowed: BTreeSet<PathBuf>,
    pub is_cmake: bool,
    copy: Copy,
    _scratch: TempDir,
}

#[derive(Clone)]
pub struct Linked {
    /// Below the folder in which the build starts. Empty for the files of a build that links nothing.
    pub name: PathBuf,
    pub compilations: Vec<Compilation>,
}

/// The tree, and where the build had it.
struct Copy {
    tree: Tree,
    folder: PathBuf,
}

struct Call {
    tag: Vec<u8>,
    directory: PathBuf,
    output: PathBuf,
    arguments: Vec<String>,
    sources: Vec<PathBuf>,
    /// The name of the step that made each of some of them.
    made_by: BTreeMap<PathBuf, OsString>,
    /// What `readelf` says of the program or the shared library that it links.
    program: Option<Vec<u8>>,
    library: Option<Vec<u8>>,
}

impl Recording {
    pub fn of(command: &OsStr, options: &Options) -> Result<Self> {
        // Listed first, since the scratch folder may lie inside it.
        let tree = Tree::new(&options.paths, true)?;
        let scratch = scratch_folder()?;
        let top = resolved(scratch.path())?;
        let (tools, records, folder) = (top.join("tools"), top.join("calls"), top.join("build"));
        install(&tools, options).and_then(|()| fs::create_dir(&records)).map_err(|error| unwritable(&top, error))?;
        let (texts, copy) = (unmarked_sources(&tree), Copy { tree, folder: folder.join("files") });
        copy.tree.copy_to(&copy.folder, &texts)?;
        // The last option about symbols wins, and this one keeps the files' names.
        let additions = Additions { shared: words("-Wl,--strip-debug"), ..Additions::default() };
        let run = run_build(
            shell(command).env("GENACC_CALLS", &records).env("GENACC_TREE", &copy.tree.root),
            &tools,
            &folder,
            &additions,
            texts.keys().any(|file| Language::of(file) == Some(Language::Fortran)),
            options,
        )?;
        let run = run.map_err(|messages| {
            let next_step = format!("it runs in a copy of {}, without CMake's cache; check that it works in a fresh checkout, or raise --timeout", copy.tree.root.display());
            Error::new(format!("cannot build the serial program: {}", messages.join("\n  ")), next_step)
        })?;
        let calls: Vec<Call> =
            run.reported("compiled").into_iter().filter_map(|tag| Call::read(&records, tag)).collect();
        let steps = Step::all(&tools);
        let compiled: Vec<Vec<(&Path, Compilation)>> =
            calls.iter().map(|call| copy.compilations(call, &steps, &texts)).collect();
        // A later link replaces an earlier one of the same name.
        let mut programs = BTreeMap::new();
        for (call, listing) in calls.iter().filter_map(|call| Some((call, call.program.as_deref()?))) {
            let name = call.output.strip_prefix(&copy.folder).unwrap_or(&call.output).to_owned();
            programs.insert(name.clone(), Linked { name, compilations: linked_into(listing, &calls, &compiled) });
        }
        let is_users = |own: &Compilation| own.file.starts_with(&copy.tree.root) && !own.file.starts_with(&top);
        let compilations: Vec<Compilation> = compiled.into_iter().flatten().map(|(_, own)| own).collect();
        let mut programs: Vec<Linked> =
            programs.into_values().filter(|own| own.compilations.iter().any(is_users)).collect();
        if programs.is_empty() {
            let compilations = compilations.iter().filter(|own| is_users(own)).cloned().collect();
            programs.push(Linked { name: PathBuf::new(), compilations });
        }
        let preprocessed = steps.iter().filter_map(|step| copy.users_file(&step.source, &texts));
        let unfollowed = preprocessed.filter(|file| compilations.iter().all(|own| own.file != *file)).collect();
        let is_cmake = calls.iter().any(|call| call.output.iter().any(|part| part == "CMakeFiles"));
        interrupt::remove_on_signal(&top);
        interrupt::resume("your files were not touched")?;
        Ok(Self {
            programs,
            compilations,
            rewritten: copy.rewritten(&texts),
            unfollowed,
            is_cmake,
            copy,
            _scratch: scratch,
        })
    }

    pub fn is_generated(&self, file: &Path) -> bool {
        file.starts_with(&self.copy.folder)
    }

    /// Turns the paths in the calls' flags into the user's. A header that only the build has is still found in the copy.
    pub fn map_paths(&self, flags: &mut Flags) {
        for (file, options) in &mut flags.by_file {
            for (option, path) in std::mem::take(options) {
                let own = path.as_deref().and_then(|path| self.copy.original(path));
                options.extend(own.clone().map(|own| (option.clone(), Some(own))));
                let is_mpi = path.as_ref().is_some_and(|folder| folder.join("mpi.h").is_file());
                if own.is_none() && is_mpi && option == "-I" && Language::of(file) == Some(Language::C) {
                    // The conditionals in the library's headers are no builds of the user's.
                    options.push(("-isystem".into(), path));
                } else if own.is_none() || SEARCH_OPTIONS.contains(&option.as_str()) {
                    options.push((option, path));
                }
            }
            if let Ok(name) = folder_of(file).strip_prefix(&self.copy.tree.root) {
                let option = if Language::of(file) == Some(Language::Fortran) { "-I" } else { "-idirafter" };
                options.push((option.into(), Some(self.copy.folder.join(name))));
            }
        }
    }
}

/// An earlier plan's lines may refuse a build with other flags. Written anew, the sources are also newer than any object.
fn unmarked_sources(tree: &Tree) -> Texts {
    let sources = tree.entries().values().filter(|real| Language::of(real).is_some());
    let unmarked = |real: &PathBuf| Some(rewrite(&SourceFile::new(real.clone(), fs::read(real).ok()?, true), &[], &[]));
    sources.filter_map(|real| Some((real.clone(), unmarked(real)?))).collect()
}

/// The files in a linked program, and in the build's shared libraries that it needs.
fn linked_into(listing: &[u8], calls: &[Call], compiled: &[Vec<(&Path, Compilation)>]) -> Vec<Compilation> {
    let (mut pending, mut found, mut libraries) = (vec![listing], BTreeMap::new(), BTreeSet::new());
    while let Some(listing) = pending.pop() {
        let tags: BTreeSet<&[u8]> = listing.fields().filter_map(|word| word.strip_prefix(TAG.as_bytes())).collect();
        let values_of = |kind: &'static str, opening: &'static str| {
            let lines = listing.lines().filter(move |line| line.contains_str(kind));
            lines.filter_map(move |line| Some(line.split_once_str(opening)?.1))
        };
        let names: BTreeSet<&[u8]> = values_of(" FILE ", " ABS ").collect();
        let needed: BTreeSet<&[u8]> = values_of("(NEEDED)", "[").filter_map(library_stem).collect();
        for (at, call) in calls.iter().enumerate() {
            if tags.contains(&call.tag[..]) {
                let is_named =
                    |source: &Path| source.file_name().is_some_and(|name| names.contains(name.as_encoded_bytes()));
                // Line markers give an object the name of the file that was preprocessed.
                let is_linked = |(source, own): &(&Path, Compilation)| is_named(source) || is_named(&own.file);
                let names_some = compiled[at].iter().any(is_linked);
                let linked = compiled[at].iter().enumerate().filter(|(_, own)| !names_some || is_linked(own));
                found.extend(linked.map(|(position, (_, own))| ((at, position), own.clone())));
            }
            let stem = library_stem(call.output.as_os_str().as_encoded_bytes());
            if stem.is_some_and(|stem| needed.contains(stem)) && libraries.insert(at) {
                pending.extend(call.library.as_deref());
            }
        }
    }
    found.into_values().collect()
}

/// A shared library's name without its folder and its version.
fn library_stem(path: &[u8]) -> Option<&[u8]> {
    Some(path.rsplit_str("/").next()?.rsplit_once_str(".so")?.0)
}

impl Call {
    fn read(records: &Path, tag: Vec<u8>) -> Option<Self> {
        let path = records.join(&*tag.to_path_lossy());
        let record = fs::read(&path).ok()?;
        let words: Vec<OsString> =
            record.strip_suffix(b"\0")?.split_str("\0").map(|word| word.to_os_str_lossy().into_owned()).collect();
        let [directory, output, command @ ..] = &words[..] else { return None };
        let directory = PathBuf::from(directory);
        let operands = command.windows(2).filter(|pair| !TAKE_FILES.iter().any(|option| pair[0] == **option));
        let is_source = |word: &&OsString| {
            !word.as_encoded_bytes().starts_with(b"-")
                && Language::of(word.as_ref()).is_some_and(|own| own != Language::CHeader)
        };
        let sources = operands.map(|pair| &pair[1]).filter(is_source).map(|word| directory.join(word)).collect();
        let output = directory.join(output);
        let steps = fs::read(path.with_extension("steps")).unwrap_or_default();
        let steps: Vec<OsString> = steps.split_str("\0").map(|word| word.to_os_str_lossy().into_owned()).collect();
        let made_by = steps.chunks_exact(2).map(|pair| (directory.join(&pair[0]), pair[1].clone())).collect();
        Some(Self {
            tag,
            output: resolved(&output).unwrap_or(output),
            directory,
            arguments: command.iter().map(|word| word.to_string_lossy().into_owned()).collect(),
            sources,
            made_by,
            program: fs::read(path.with_extension("program")).ok(),
            library: fs::read(path.with_extension("library")).ok(),
        })
    }

    fn has(&self, options: &[&str]) -> bool {
        self.arguments.iter().any(|word| options.contains(&word.as_str()))
    }
}

impl Copy {
    /// The user's file or folder that a path of the build's stands for.
    fn original(&self, path: &Path) -> Option<PathBuf> {
        self.tree.entries().get(path.canonicalize().ok()?.strip_prefix(&self.folder).ok()?).cloned()
    }

    fn users_file(&self, source: &Path, texts: &Texts) -> Option<PathBuf> {
        self.original(source).or_else(|| copied_from(source, texts))
    }

    /// Each source of a call, with what compiling it amounts to.
    fn compilations<'c>(&self, call: &'c Call, steps: &[Step], texts: &Texts) -> Vec<(&'c Path, Compilation)> {
        if call.has(&["-E", "-M", "-MM", "-fsyntax-only"]) {
            return Vec::new();
        }
        let compilation = |source: &Path| {
            let step = call.made_by.get(source).and_then(|name| steps.iter().find(|step| step.is_named(name)));
            let read = step.map_or(source, |step| &step.source);
            let real = read.canonicalize().ok()?;
            // The tree's file of that name is left from an earlier build.
            let is_generated = step.is_none() && steps.iter().any(|step| step.may_lead_to(&real));
            Some(Compilation {
                file: if is_generated { real } else { self.users_file(read, texts).unwrap_or(real) },
                directory: call.directory.clone(),
                arguments: call.arguments.clone(),
                preprocessing: step.map(|step| step.leading_to(source)),
            })
        };
        call.sources.iter().filter_map(|source| Some((source.as_path(), compilation(source)?))).collect()
    }

    fn rewritten(&self, texts: &Texts) -> BTreeSet<PathBuf> {
        let differs = |(name, real): &(&PathBuf, &PathBuf)| {
            texts.get(*real).is_some_and(|text| fs::read(self.folder.join(name)).is_ok_and(|new| new != *text))
        };
        self.tree.entries().iter().filter(differs).map(|(_, real)| real.clone()).collect()
    }
}

/// The one source that has a file's name and contents.
fn copied_from(path: &Path, texts: &Texts) -> Option<PathBuf> {
    let bytes = fs::read(path).ok()?;
    let mut alike = texts.iter().filter(|(real, text)| real.file_name() == path.file_name() && **text == bytes);
    let (first, _) = alike.next()?;
    alike.next().is_none().then(|| first.clone())
}
