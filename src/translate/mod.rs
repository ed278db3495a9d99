//! A program's OpenACC directives, whoever wrote them, in another dialect.
//!
//! Each directive becomes the constructs that `emit` spells. What OpenACC leaves to the compiler, such as the variables
//! that are private and the loops of `kernels` that are parallel, comes from the analyses.

mod clauses;
mod found;
mod regions;
mod residence;
mod runtime;
mod sharing;
mod text;

use bstr::ByteSlice;
use rustc_hash::FxHashMap;

use self::clauses::Clauses;
use self::found::Found;
use self::residence::Residence;
use self::text::Edits;
use crate::analysis::Facts;
use crate::emit::{Construct, Data, Dialect, Syntax};
use crate::ir::{Proc, Slot, StmtId};
use crate::source::{Error, FileId, FortranFlags, Result, Sources, WITH_MACRO, WITHOUT_OPENMP};

pub struct Translation {
    /// Every given file.
    pub texts: Vec<(FileId, Vec<u8>)>,
    pub count: usize,
    pub notes: Vec<String>,
}

struct Translator<'a> {
    facts: &'a Facts<'a>,
    dialect: Dialect,
    /// All directives, in order, each with its clauses.
    all: &'a [(Found<'a>, Clauses)],
    /// The first `loop` directive on each loop.
    loop_directives: FxHashMap<StmtId, &'a (Found<'a>, Clauses)>,
    residence: Residence<'a>,
    edits: Edits,
    notes: Vec<String>,
}

pub fn translate(facts: &Facts, sources: &Sources, flags: &FortranFlags, dialect: Dialect) -> Result<Translation> {
    let (mut all, mut edits, mut notes) = (Vec::new(), Edits::default(), Vec::new());
    // A data construct needs no knowledge of its statement, unless that must get an end.
    let waits = |found: &Found| found.is_inactive && (!found.directive.has("data") || dialect == Dialect::IntelOffload);
    for (id, file) in sources.given() {
        if let Some(line) = (1..=file.line_count()).find(|&line| file.saved_line(line).contains_str(WITHOUT_OPENMP)) {
            let next_step = "run `genacc strip --user-directives`, and then `genacc annotate` with this --emit";
            return Err(Error::new("these directives would mix with your own OpenMP", next_step).at(&file.path, line));
        }
        if let Some(line) = (1..=file.line_count()).find(|&line| file.saved_line(line).contains_str(WITH_MACRO)) {
            let title = "these directives are for a build with a preprocessor step of its own";
            return Err(Error::new(title, "run `genacc annotate --build` with this --emit").at(&file.path, line));
        }
        let (inactive, found): (Vec<Found>, _) =
            found::in_file(facts.program, (id, file), flags)?.into_iter().partition(waits);
        notes.extend(inactive.iter().map(|found| {
            format!("{}:{}: this build leaves out the code below, so its directive is still OpenACC; translate again with that build's -D", file.path.display(), found.directive.line)
        }));
        runtime::translate_calls((id, file), Syntax::of(file, flags), dialect, &mut edits)?;
        text::rename_guards((id, file), &found, &mut edits)?;
        for found in found {
            let clauses = Clauses::of(&found, dialect)?;
            all.push((found, clauses));
        }
    }
    let mut loop_directives = FxHashMap::default();
    for entry in all.iter().filter(|(found, _)| found.directive.has("loop")) {
        if let [stmt] = entry.0.statements[..] {
            loop_directives.entry(stmt).or_insert(entry);
        }
    }
    let residence = Residence::new(facts, &all, dialect);
    let mut translator = Translator { facts, dialect, all: &all, loop_directives, residence, edits, notes };
    all.iter().for_each(|(found, _)| translator.edits.remove(found));
    all.iter().try_for_each(|(found, clauses)| translator.directive(found, clauses))?;
    let mut hints: Vec<&str> = all.iter().flat_map(|(_, clauses)| &clauses.hints).map(String::as_str).collect();
    hints.sort_unstable();
    hints.dedup();
    let note =
        (!hints.is_empty()).then(|| format!("these only tune the speed, and are left out: {}", hints.join(", ")));
    let texts = sources
        .given()
        .map(|(id, file)| Ok((id, translator.edits.apply(id, file, (dialect, Syntax::of(file, flags)), sources)?)));
    Ok(Translation {
        texts: texts.collect::<Result<_>>()?,
        count: all.len(),
        notes: translator.notes.iter().cloned().chain(note).chain(translator.pitfall()).collect(),
    })
}

impl<'a> Translator<'a> {
    fn directive(&mut self, found: &'a Found<'a>, clauses: &'a Clauses) -> Result<()> {
        let directive = &found.directive;
        match directive.name() {
            "parallel" | "kernels" | "serial" => self.region(found, clauses)?,
            "loop" if self.region_around(found).is_none() => self.orphan(found, clauses)?,
            "data" | "host_data" | "enter" | "exit" | "update" => self.data(found, clauses)?,
            "atomic" => {
                let words: Vec<&str> = directive.clauses[1..].iter().map(|clause| clause.name.as_str()).collect();
                self.edits.put(found, Construct::Atomic(words.join(" ")));
            }
            "end" if directive.has("atomic") => self.edits.put(found, Construct::EndAtomic),
            "routine" => self.routine(found)?,
            "declare" => self.declare(found, clauses)?,
            // A region deals with its loops and its end. Nothing is left to wait for.
            _ => {}
        }
        Ok(())
    }

    fn declare(&mut self, found: &Found, clauses: &Clauses) -> Result<()> {
        let program = self.facts.program;
        for (_, item) in &clauses.data {
            let is_local = found.resolve(program, &item.name).is_some_and(|var| program.object_of(var).frame.is_some());
            if self.dialect != Dialect::OpenMp && (is_local && found.is_in_procedure || item.is_section()) {
                return Err(found.refusal(&format!("declare {}", item.text), "give it a `data` construct"));
            }
            self.edits.put(found, Construct::Declare(item.name.clone()));
        }
        Ok(())
    }

    /// The first place where the translation is right, but gfortran 12 refuses it or runs it wrongly.
    fn pitfall(&self) -> Option<String> {
        let program = self.facts.program;
        let in_fortran =
            self.all.iter().filter(|(found, _)| found.syntax != Syntax::C && self.dialect == Dialect::OpenMpTarget);
        let mut items = in_fortran.flat_map(|(found, clauses)| clauses.data.iter().map(move |(_, item)| (found, item)));
        items.find_map(|(found, item)| {
            let (var, directive) = (found.resolve(program, &item.name), found.directive.name());
            let fault = match () {
                _ if item.name.contains('%') => "refuses most components",
                _ if matches!(directive, "data" | "enter") && program.object_of(var?).block.is_some() => {
                    "can give wrong results once a member of COMMON stays on the device"
                }
                _ if directive == "enter" && program.has_hidden_pointer(var?) => {
                    "can give wrong results once a dummy or automatic array has entered the device"
                }
                _ => return None,
            };
            let place = format!("{}:{}", found.source.path.display(), found.directive.line);
            Some(format!("{place}: gfortran 12 {fault}, such as `{}`; run `genacc verify`", item.name))
        })
    }

    fn data(&mut self, found: &Found, clauses: &Clauses) -> Result<()> {
        let items = self.residence.settle(found, &clauses.data)?;
        let data = Data { items, if_present: false, condition: clauses.condition.clone() };
        if !data.items.is_empty() {
            self.scope(found, data)?;
        }
        Ok(())
    }

    /// A data directive, with its end if it has one.
    fn scope(&mut self, found: &Found, data: Data) -> Result<()> {
        let needs_end = data.is_scope() && self.dialect == Dialect::IntelOffload;
        let Some(last) = found.statements.last().filter(|_| needs_end && found.end.is_none()) else {
            self.edits.put_at_end(found, Construct::EndData(data.clone()));
            self.edits.put(found, Construct::Data(data));
            return Ok(());
        };
        let site = self.facts.program.stmts[*last].site;
        let below = site.after.ok_or_else(|| found.refusal("data", "end its statement on a line of its own"))?;
        let brace = |brace| (site.slot != Slot::Listed).then_some(Construct::Brace(brace));
        for construct in brace("{").into_iter().chain([Construct::Data(data.clone())]) {
            self.edits.put(found, construct);
        }
        self.edits.put_below(found, below, [Construct::EndData(data)].into_iter().chain(brace("}")));
        Ok(())
    }

    /// Only a definition needs it: the compiler finds what a kernel calls by itself.
    fn routine(&mut self, found: &Found) -> Result<()> {
        let mut procs = self.facts.program.procs.values().iter().filter(|proc| proc.root().is_some());
        if found.syntax != Syntax::C {
            let around = procs
                .filter(|proc| proc.span.file == found.file && proc.span.line < found.directive.line)
                .max_by_key(|proc| proc.span.line);
            let is_own = |name: &String| around.is_some_and(|proc| proc.name.eq_ignore_ascii_case(name));
            if found.directive.clauses[0].argument.as_ref().is_none_or(is_own) {
                self.edits.put(found, Construct::Routine);
            }
            return Ok(());
        }
        let name = found.directive.clauses[0].argument.clone().or_else(|| found.declared_function());
        let is_it = |proc: &&Proc| Some(&proc.name) == name.as_ref() && (proc.exported || proc.span.file == found.file);
        let Some(proc) = procs.find(is_it).filter(|_| self.dialect == Dialect::OpenMpTarget) else { return Ok(()) };
        let is_on_it = |other: &&Found| {
            other.directive.name() == "routine"
                && other.file == proc.span.file
                && (other.next_line..=other.next_line + 2).contains(&proc.span.line)
        };
        let own = self.all.iter().map(|(other, _)| other).rfind(is_on_it).map(|own| own.directive.line);
        let lines = proc.directive_line.or(own).zip(proc.line_below);
        let lines =
            lines.ok_or_else(|| found.refusal("routine", "start and end the function on lines of their own"))?;
        self.edits.enclose(found, proc.span.file, [(lines.0, Construct::Routine), (lines.1, Construct::EndRoutine)]);
        Ok(())
    }
}
