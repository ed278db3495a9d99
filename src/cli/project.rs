//! `--build`: one program of a build, with its files and their flags.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::args::{BuildArgs, PlanArgs};
use crate::front::{outline, preprocessed};
use crate::source::{Compilation, Compiler, Database, Error, Flags, Language, Result, SourceFile, Sources, from_here};
use crate::verify::{Linked, Options, Recording};

const UNFOLLOWED: &str = "preprocesses this file, and compiles none with the resulting text";

pub struct Project {
    pub name: PathBuf,
    /// Those among the user's paths come first, and generated ones last.
    pub files: Vec<PathBuf>,
    /// The files that are only read, since they are generated or lie outside the user's paths.
    pub read_only: Vec<PathBuf>,
    /// The files that it compiles in several ways, of which genacc sees one.
    pub repeated: Vec<PathBuf>,
    pub recording: Arc<Recording>,
    database: Database,
}

impl Project {
    /// Runs the build, if there is one.
    pub fn learn(args: &PlanArgs, options: &Options) -> Result<Option<Self>> {
        let Some(command) = &options.build else { return Ok(None) };
        let listed = Sources::list(&options.paths)?;
        let recording = Arc::new(Recording::of(command, options)?);
        let real = real_paths(&listed);
        let candidates =
            recording.programs.iter().filter(|own| own.compilations.iter().any(|own| real.contains(&own.file)));
        let Some(program) = choose(candidates.collect(), &args.programs, options.run.as_deref())? else {
            if let Some(file) = recording.unfollowed.intersection(&real).next() {
                let next_step = "genacc cannot follow a filter after the preprocessor; build without it, or annotate what it writes";
                return Err(Error::new(format!("the build {UNFOLLOWED}"), next_step).in_file(&from_here(file)));
            }
            let next_step = "give the command that builds this program, or name the files that it compiles";
            return Err(Error::new("the build compiles none of the given files", next_step));
        };
        Self::new(&recording, program, listed, &args.build).map(Some)
    }

    /// `listed` are the files that may be edited.
    pub fn new(recording: &Arc<Recording>, program: &Linked, listed: Vec<PathBuf>, args: &BuildArgs) -> Result<Self> {
        let mut compilations = program.compilations.clone();
        add_modules(&mut compilations, recording, args)?;
        let (mut compiled, mut repeated) = (BTreeSet::new(), Vec::new());
        for own in &compilations {
            if !compiled.insert(own.file.clone()) {
                repeated.push(own.file.clone());
            }
        }
        let given = real_paths(&listed);
        let mut read_only: Vec<PathBuf> = compiled.difference(&given).cloned().collect();
        read_only.sort_by_key(|file| recording.is_generated(file));
        let mut project = Self {
            name: program.name.clone(),
            files: Vec::new(),
            read_only: read_only.iter().map(|file| from_here(file)).collect(),
            repeated,
            recording: recording.clone(),
            database: Database::of_build(&compilations),
        };
        let is_c = |file: &&PathBuf| Language::of(file) == Some(Language::C);
        let mut wanted = compiled.clone();
        if given.difference(&compiled).any(|file| is_c(&file)) {
            wanted.extend(
                project
                    .included_by(compiled.iter().filter(is_c).cloned().collect(), args)?
                    .iter()
                    .filter(is_c)
                    .cloned(),
            );
        }
        let is_wanted = |path: &PathBuf| {
            let is_header = Language::of(path) == Some(Language::CHeader);
            path.canonicalize()
                .is_ok_and(|real| wanted.contains(&real) || is_header && !recording.rewritten.contains(&real))
        };
        project.files = listed.into_iter().filter(is_wanted).chain(project.read_only.clone()).collect();
        project.check()?;
        if !args.no_compile_commands {
            let checks: Vec<_> = compilations.par_iter().map(|own| check_preprocessing(own, recording, args)).collect();
            checks.into_iter().collect::<Result<()>>()?;
        }
        Ok(project)
    }

    pub fn add_flags(&self, flags: &mut Flags, sources: &Sources, args: &BuildArgs) -> Result<()> {
        add_flags(&self.database, &self.recording, flags, sources, args)
    }

    pub fn preprocessed_apart(&self) -> BTreeSet<PathBuf> {
        self.database.preprocessed_apart().cloned().collect()
    }

    /// The real paths of all that some C files include.
    fn included_by(&self, files: Vec<PathBuf>, args: &BuildArgs) -> Result<BTreeSet<PathBuf>> {
        let mut included = BTreeSet::new();
        for path in files {
            let (sources, mut flags) = (Sources::read(&[path])?, args.flags());
            self.add_flags(&mut flags, &sources, args)?;
            let compiler = Compiler::new(&args.cc, &flags)?;
            for file in sources.all() {
                included.extend(preprocessed(file, &compiler, &flags.fortran)?.into_iter().map(|(path, ..)| path));
            }
        }
        Ok(real_paths(&Vec::from_iter(included)))
    }

    /// Lines of an earlier plan that cannot be taken out would spoil the new one.
    fn check(&self) -> Result<()> {
        for path in &self.read_only {
            let sources = Sources::read(std::slice::from_ref(path))?;
            if sources.all().any(|file| (1..=file.line_count()).any(|line| file.is_marked(line))) {
                let title = "this file of the program has genacc's directives, but is not among the given ones";
                return Err(Error::new(title, "give it too, or run `genacc strip` on it").in_file(path));
            }
        }
        Ok(())
    }

    /// `read` has the files that the program includes, too.
    pub fn notes(&self, read: &Sources) -> Vec<String> {
        let shown = |file: &PathBuf| from_here(file).display().to_string();
        let stale = self.recording.rewritten.iter().filter(|file| read.find(file).is_some());
        let stale = stale
            .map(|file| format!("the build writes {} anew, and genacc has read the one in your tree", shown(file)));
        let repeated = self
            .repeated
            .iter()
            .map(|file| format!("{} gets no directives, since the program has it twice", shown(file)));
        let mut unfollowed = self.recording.unfollowed.iter().filter(|file| read.find(file).is_none());
        let unfollowed = unfollowed.next().map(|first| {
            let others = match unfollowed.count() {
                0 => String::new(),
                count => format!("; the same goes for {count} more"),
            };
            format!("{} gets no directives, since the build {UNFOLLOWED}{others}", shown(first))
        });
        stale.chain(repeated).chain(unfollowed).collect()
    }

    /// The other programs of the build that have some of these files, and other sources too.
    pub fn note_on_sharing(&self, edited: &[PathBuf]) -> Option<String> {
        let (edited, own) = (real_paths(edited), real_paths(&self.files));
        let shares = |other: &&Linked| {
            let files = || other.compilations.iter().map(|compilation| &compilation.file);
            files().any(|file| edited.contains(file)) && !files().all(|file| own.contains(file))
        };
        let others: Vec<&Linked> = self.recording.programs.iter().filter(shares).collect();
        (!others.is_empty()).then(|| {
            let name = self.name.display();
            format!("the directives are planned for {name} alone; build these without them: {}", names(&others))
        })
    }
}

/// The one that `--program` or else the run command names. `None` if there are no candidates.
pub fn choose<'r>(
    mut candidates: Vec<&'r Linked>,
    named: &[PathBuf],
    run: Option<&OsStr>,
) -> Result<Option<&'r Linked>> {
    let all = names(&candidates);
    let is_named = |own: &Linked, path: &Path| own.name.ends_with(path.strip_prefix(".").unwrap_or(path));
    if !named.is_empty() && !candidates.is_empty() {
        candidates.retain(|own| named.iter().any(|path| is_named(own, path)));
        if candidates.is_empty() {
            return Err(Error::new("the build links no program of that name", format!("give --program one of: {all}")));
        }
    }
    let command = run.map(OsStr::to_string_lossy).unwrap_or_default();
    let words =
        || command.split(|c: char| c.is_whitespace() || ";&|<>()'\"".contains(c)).filter(|word| word.contains('/'));
    let is_run = |own: &&Linked| words().any(|word| is_named(own, Path::new(word)));
    if candidates.iter().any(is_run) {
        candidates.retain(is_run);
    }
    if candidates.windows(2).any(|pair| pair[0].compilations != pair[1].compilations) {
        let title = format!("the build links {} programs: {}", candidates.len(), names(&candidates));
        return Err(Error::new(title, "say which with --program"));
    }
    Ok(candidates.first().copied())
}

/// A module that only declares has no code, so a linker takes nothing of it from an archive.
fn add_modules(own: &mut Vec<Compilation>, recording: &Recording, args: &BuildArgs) -> Result<()> {
    let is_fortran = |compilation: &&Compilation| Language::of(&compilation.file) == Some(Language::Fortran);
    let is_other = |other: &&Compilation| own.iter().all(|known| known.file != other.file);
    let others: Vec<&Compilation> = recording.compilations.iter().filter(is_fortran).filter(is_other).collect();
    if others.is_empty() {
        return Ok(());
    }
    let outline_of = |compilation: &Compilation| {
        let (sources, mut flags) = (Sources::read(std::slice::from_ref(&compilation.file))?, args.flags());
        add_flags(&Database::of_build(std::slice::from_ref(compilation)), recording, &mut flags, &sources, args)?;
        outline(&compilation.file, &args.cc, &flags)
    };
    let mut outlines = own.iter().filter(is_fortran).map(outline_of).collect::<Result<Vec<_>>>()?;
    let mut spare: Vec<_> = others.into_iter().filter_map(|other| Some((other, outline_of(other).ok()?))).collect();
    loop {
        let is_missing = |name: &String| {
            name.starts_with("module ")
                && outlines.iter().any(|known| known.needs.contains(name))
                && !outlines.iter().any(|known| known.defines.contains(name))
        };
        let Some(at) = spare.iter().position(|(_, outline)| outline.defines.iter().any(is_missing)) else {
            return Ok(());
        };
        let (compilation, outline) = spare.remove(at);
        own.push(compilation.clone());
        outlines.push(outline);
    }
}

/// Refuses a source that genacc would read otherwise than a step of the build has.
fn check_preprocessing(compilation: &Compilation, recording: &Recording, args: &BuildArgs) -> Result<()> {
    let Some(step) = &compilation.preprocessing else { return Ok(()) };
    // The user's own flags ask for another build.
    let (sources, mut flags) = (Sources::read(&[from_here(&compilation.file)])?, Flags::default());
    add_flags(&Database::of_build(std::slice::from_ref(compilation)), recording, &mut flags, &sources, args)?;
    let compiler = Compiler::new(&args.cc, &flags)?;
    let check =
        |file: &SourceFile| step.check_reading(&file.path, &preprocessed(file, &compiler, &flags.fortran)?, &flags);
    sources.all().try_for_each(check)
}

fn add_flags(
    database: &Database,
    recording: &Recording,
    flags: &mut Flags,
    sources: &Sources,
    args: &BuildArgs,
) -> Result<()> {
    if !args.no_compile_commands {
        database.add_to(flags, sources, &args.ignored_flags)?;
        recording.map_paths(flags);
    }
    Ok(())
}

fn real_paths(paths: &[PathBuf]) -> BTreeSet<PathBuf> {
    paths.iter().filter_map(|path| path.canonicalize().ok()).collect()
}

fn names(programs: &[&Linked]) -> String {
    programs.iter().map(|own| own.name.display().to_string()).collect::<Vec<_>>().join(", ")
}
