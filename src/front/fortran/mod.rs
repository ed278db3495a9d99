//! The Fortran front end: read and parse each file in parallel, resolve all names, then lower into one program.

mod build_order;
mod lower;
mod parse;
mod symbols;
mod syntax;
mod text;
mod usage;

use std::path::PathBuf;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

pub use self::parse::token_length;
use self::parse::{OtherBodies, Parsed, Spellings};
use self::symbols::Symbols;
pub use self::text::{AS_GFORTRAN, FixedFields, conditional_lines, directive_lines, written_directives};
use self::text::{Item, Location, Macros, Text};
use self::usage::Usage;
use super::assertions::Declared;
use super::cpp::end_of;
use super::directives::thread_region;
use super::{Outline, Parses};
use crate::ir::{Body, Program, Unit};
use crate::source::{Compiler, Error, FileId, Flags, Form, Language, Result, SourceFile, Sources, Span};

/// The compiler's own modules, as far as they declare more than procedures.
const INTRINSIC_MODULES: &str = include_str!("../../../grammars/fortran/modules.f90");

/// One compiled file.
pub(super) struct File {
    /// Its own path and id, then those of what it includes.
    paths: Vec<PathBuf>,
    ids: Vec<FileId>,
    /// The compiler's own modules are in no file.
    is_given: bool,
    units: Vec<syntax::Unit>,
    macros: Macros,
    spellings: Spellings,
    other_bodies: OtherBodies,
    thread_regions: Vec<(Vec<u8>, Location, u32)>,
    has_lasting_directives: bool,
}

/// Adds the given Fortran files to a program that may already hold C.
pub fn read(
    sources: &mut Sources,
    compiler: &Compiler,
    flags: &Flags,
    declared: &Declared,
    program: &mut Program,
    parses: &mut Parses,
) -> Result<()> {
    let given = sources.given().filter(|(_, file)| file.language() == Some(Language::Fortran));
    let given: Vec<_> = given.map(|(id, file)| (id, file, parses.fortran.take(id, file))).collect();
    let read = |(id, file, known): (FileId, &SourceFile, Option<File>)| {
        (id, known.map_or_else(|| File::read(id, file, compiler, flags), Ok))
    };
    let parsed = given.into_par_iter().map(read).collect();
    add_files(parsed, sources, compiler, flags, declared, program, parses)
}

fn add_files(
    parsed: Vec<(FileId, Result<File>)>,
    sources: &mut Sources,
    compiler: &Compiler,
    flags: &Flags,
    declared: &Declared,
    program: &mut Program,
    parses: &mut Parses,
) -> Result<()> {
    let Some(&(first, _)) = parsed.first() else { return Ok(()) };
    // A file that another one includes is part of that, and need not be a unit by itself.
    let included = parsed.iter().flat_map(|(_, file)| file).flat_map(|file| &file.paths[1..]);
    let included: FxHashSet<FileId> = included.filter_map(|path| sources.find(&path.canonicalize().ok()?)).collect();
    let standalone = parsed.into_iter().filter(|(id, _)| !included.contains(id)).map(|(_, file)| file);
    let mut files: Vec<File> = standalone.collect::<Result<_>>()?;
    for file in &mut files {
        let own = file.ids[0];
        file.ids.truncate(1);
        file.ids.extend(
            file.paths[1..].iter().map(|path| path.canonicalize().map_or(own, |real| sources.add_included(&real))),
        );
    }
    for file in &files {
        program.has_lasting_directives |= file.has_lasting_directives;
        let regions = file.thread_regions.iter();
        program.thread_regions.extend(regions.map(|(text, first, last)| thread_region(text, file.span(*first), *last)));
        let builds = &file.macros.unread_builds;
        if !builds.conditions.is_empty() || !builds.switches.is_empty() {
            program.units.push(Unit {
                end: Some(Span { file: file.ids[0], line: end_of(&sources[file.ids[0]]) }),
                unread_builds: builds.conditions.clone(),
                switches: builds.switches.clone(),
                tested_at_start: builds.tested_at_start.clone(),
                ..Unit::default()
            });
        }
    }
    program.build_order.extend(build_order::sorted(&files));
    let modules = SourceFile::new("modules.f90".into(), INTRINSIC_MODULES.into(), false);
    files.push(match parses.intrinsic_modules.take() {
        Some(known) => known,
        None => File::read(first, &modules, compiler, &Flags::default())?,
    });
    let mut symbols = Symbols::new(&files, &flags.fortran);
    // How a name is stored and passed depends on how all procedures use it, which a trial run finds out.
    let mut trial = |known: Usage| lower::lower(&mut symbols, &known, declared, &mut Program::default());
    let mut usage = trial(Usage { is_open: program.has_foreign_files, ..Usage::default() });
    if usage.is_open && !symbols.bindings.is_empty() {
        usage =
            lower::lower(&mut symbols, &Usage { is_open: true, ..Usage::default() }, declared, &mut Program::default());
    }
    let usage = usage.solved(&symbols);
    lower::lower(&mut symbols, &usage, declared, program);
    drop(symbols);
    parses.intrinsic_modules = files.pop();
    files.into_iter().for_each(|file| parses.fortran.put(file.ids[0], &sources[file.ids[0]], file));
    Ok(())
}

/// The outline of the one given file. Without the modules that it uses, some of their names count as needed too.
pub fn outline(sources: &mut Sources, compiler: &Compiler, flags: &Flags) -> Result<Outline> {
    let (mut outline, mut program) = (Outline::default(), Program::default());
    let files: Vec<File> =
        sources.given().map(|(id, file)| File::read(id, file, compiler, flags)).collect::<Result<_>>()?;
    let module = |name: &str| format!("module {name}");
    for unit in files.iter().flat_map(|file| &file.units) {
        outline.has_main |= unit.header.kind == syntax::UnitKind::Program;
        outline.defines.extend((unit.header.kind == syntax::UnitKind::Module).then(|| module(&unit.header.name)));
        outline.needs.extend(build_order::used_modules(unit).into_iter().map(module));
    }
    let symbols = Symbols::new(&files, &flags.fortran);
    outline.defines.extend(symbols.linked.keys().cloned());
    outline
        .needs
        .extend(symbols.table.ids().filter(|&id| symbols[id].binding.is_some()).map(|id| symbols.link_name_of(id)));
    let parsed = files.into_iter().map(|file| (file.ids[0], Ok(file))).collect();
    add_files(parsed, sources, compiler, flags, &[], &mut program, &mut Parses::default())?;
    let missing = program.procs.values().iter().filter(|proc| matches!(proc.body, Body::Missing));
    outline.needs.extend(missing.map(|proc| symbols::link_name(&proc.name.to_ascii_lowercase(), None)));
    Ok(outline)
}

impl File {
    fn read(id: FileId, file: &SourceFile, compiler: &Compiler, flags: &Flags) -> Result<Self> {
        let Text { files: paths, items, macros } = Text::read(file, compiler, flags)?;
        let thread_regions = text::thread_regions(&items);
        let has_lasting_directives = items.iter().any(|item| matches!(item, Item::Directive(own) if own.is_lasting()));
        let Parsed { units, spellings, other_bodies } = parse::parse(items, &macros.integers).map_err(|at| {
            let next_step = match flags.fortran.form_of(&file.path) {
                Form::Fixed { .. } => "add it, or pass the -ffree-form or -ffixed-line-length-N that your build uses",
                Form::Free => "add it, or pass the -ffixed-form that your build uses",
            };
            Error::new("the program unit that starts here has no END", next_step).at(&paths[at.file as usize], at.line)
        })?;
        Ok(Self {
            paths,
            ids: vec![id],
            is_given: file.given,
            units,
            macros,
            spellings,
            other_bodies,
            thread_regions,
            has_lasting_directives,
        })
    }

    fn span(&self, at: Location) -> Span {
        Span { file: self.ids[at.file as usize], line: at.line }
    }

    /// A name as this file writes it, if it does.
    fn spelling(&self, name: &str) -> Option<&str> {
        self.spellings.get(name).map(String::as_str)
    }
}
