//! The C front end: preprocess, normalize and parse each file in parallel, then lower all into one program.

mod conditionals;
mod footprint;
mod items;
mod keywords;
mod layout;
mod lower;
mod normalize;
mod pragmas;
mod preprocess;
mod source_map;
mod tokens;
mod unit;
mod variants;

use rayon::prelude::*;

pub use conditionals::{Branch, Conditionals};
pub use keywords::keyword;
pub use lexer::{Lexeme, lex};
pub use pragmas::{directive_lines, written_directives};
pub(super) use unit::ParsedUnit;

use super::parses::Shelf;
use super::stops::tested_at_start;
use crate::ir::{Callees, Program, Unit};
use crate::source::{Compiler, FileId, Flags, Language, Result, Sources, lexer};

/// How many files share one run of the compiler.
const MAX_BATCH: usize = 8;

pub(super) fn read(
    sources: &mut Sources,
    compiler: &Compiler,
    flags: &Flags,
    shelf: &mut Shelf<ParsedUnit>,
) -> Result<Program> {
    let files: Vec<FileId> =
        sources.given().filter(|(_, file)| file.language() == Some(Language::C)).map(|(id, _)| id).collect();
    let parse = |batch: &[FileId]| {
        let units = preprocess::preprocess(&batch.iter().map(|&file| &sources[file]).collect::<Vec<_>>(), compiler);
        batch.iter().zip(units).map(|(&file, unit)| ParsedUnit::new(file, unit?, sources)).collect::<Vec<_>>()
    };
    let known: Vec<Option<ParsedUnit>> = files.iter().map(|&file| shelf.take(file, &sources[file])).collect();
    let new: Vec<FileId> = files.iter().zip(&known).filter(|(_, unit)| unit.is_none()).map(|(&file, _)| file).collect();
    let batch_size = (new.len() / (2 * rayon::current_num_threads())).clamp(1, MAX_BATCH);
    let mut new = new.par_chunks(batch_size).flat_map_iter(parse).collect::<Vec<_>>().into_iter();
    let parsed: Vec<Result<ParsedUnit>> =
        known.into_iter().filter_map(|unit| unit.map(Ok).or_else(|| new.next())).collect();
    // A `.c` file that another one includes is part of that unit, and need not compile alone.
    let included: Vec<FileId> = parsed.iter().flatten().flat_map(|unit| unit.included_given_files()).collect();
    let standalone = files.iter().zip(parsed).filter(|(file, _)| !included.contains(file));
    let build_order = files.iter().copied().filter(|file| !included.contains(file)).collect();
    let units: Vec<ParsedUnit> = standalone.map(|(_, unit)| unit).collect::<Result<_>>()?;
    let mut lower_with = |callees: Callees| {
        let (mut program, doubtful) = lower::lower(&units, sources, callees);
        program.distrust_mpi_if_unlisted();
        if flags.stops_other_builds {
            program.stop_other_builds();
        }
        (program, doubtful)
    };
    let first = lower_with(Callees::default());
    let callees = first.0.calls_with_several_callees();
    let (mut program, doubtful) = if callees.is_empty() { first } else { lower_with(callees) };
    // What genacc cannot read is either the user's error or a limit of genacc. The compiler knows which.
    let checks: Vec<Result<Vec<u8>>> = doubtful
        .par_iter()
        .map(|&file| compiler.run(&sources[file].path, &["-fsyntax-only"], &super::cpp::compiler_input(&sources[file])))
        .collect();
    checks.into_iter().collect::<Result<Vec<_>>>()?;
    let asked: Vec<&Unit> = program.units.values().iter().collect();
    let moved = units.par_iter().zip(asked).map(|(parsed, unit)| {
        let others = unit.other_builds.iter().map(|&id| &program.conditions[id]);
        tested_at_start(&sources[parsed.main_file], unit.unread_builds.iter().chain(others), compiler, &["-E"])
    });
    for (id, moved) in program.units.ids().zip(moved.collect::<Vec<_>>()) {
        program.units[id].tested_at_start = moved;
    }
    program.build_order = build_order;
    units.into_iter().for_each(|unit| shelf.put(unit.main_file, &sources[unit.main_file], unit));
    Ok(program)
}
