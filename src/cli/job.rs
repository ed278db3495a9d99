//! From the options and the files beside a program to its plan.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::args::{BuildArgs, PlanArgs};
use crate::analysis::{Facts, reallocation};
use crate::cost::Machine;
use crate::emit::{Dialect, Placer, rewrite};
use crate::front::read_program;
use crate::ir::Program;
use crate::plan::{Options, Plan, Scope, Selector};
use crate::report::{Report, Standing};
use crate::restructure::Task;
use crate::source::{
    Compiler, DATABASE_NAMES, Error, FileId, Flags, Result, SETTINGS_NAME, Settings, Sources, Statement, Subject,
    common_folder, gcov, resolved,
};

/// One program to plan.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub args: &'a PlanArgs,
    pub paths: &'a [PathBuf],
    pub dialect: Dialect,
    /// Set for a program of a suite.
    pub in_suite: Option<InSuite<'a>>,
    /// Whether to look for what `--restructure` would unblock.
    pub hints: bool,
    /// What the user accepted and declined in a review.
    pub choices: Option<&'a Scope>,
}

#[derive(Clone, Copy)]
pub struct InSuite<'a> {
    /// Its main file, from which settings are looked for.
    pub main: &'a PathBuf,
    pub include_dirs: &'a [PathBuf],
    /// The files in which nothing may be inserted.
    pub frozen: &'a [PathBuf],
    /// The files that several programs have.
    pub shared: &'a [PathBuf],
}

impl<'a> Job<'a> {
    pub fn new(args: &'a PlanArgs, paths: &'a [PathBuf]) -> Self {
        Self {
            args,
            paths,
            dialect: args.emit.map(Dialect::from).unwrap_or_default(),
            in_suite: None,
            hints: false,
            choices: None,
        }
    }

    /// Those that were named, or the dialect's own. There is at least one.
    pub fn machines(self) -> Result<Vec<Machine>> {
        let default = [PathBuf::from(self.dialect.default_machine())];
        let load = |name: &PathBuf| {
            let machine = Machine::load(name)?;
            let Some(group) = self.dialect.target().missing_group(&machine) else { return Ok(machine) };
            let next_step =
                format!("leave --machine out, or start from `genacc machines {}`", self.dialect.default_machine());
            Err(Error::new(format!("this dialect needs a machine with the group `{group}`"), next_step).in_file(name))
        };
        if self.args.machines.is_empty() { &default[..] } else { &self.args.machines }.iter().map(load).collect()
    }

    /// For the commands that write or run one plan.
    pub fn only_machine(self) -> Result<Machine> {
        let several =
            |_| Error::new("a port is planned for one machine", "give --machine once; `genacc explain` ranks several");
        <[Machine; 1]>::try_from(self.machines()?).map(|[only]| only).map_err(several)
    }

    /// Where settings are looked for.
    fn roots(self) -> &'a [PathBuf] {
        self.in_suite.map_or(self.paths, |suite| std::slice::from_ref(suite.main))
    }

    pub fn flags(self, sources: &Sources) -> Result<Flags> {
        self.args.build.flags_for(self.roots(), self.in_suite.map_or(&[], |suite| suite.include_dirs), sources)
    }

    pub fn with_plan<T>(self, finish: impl FnOnce(Report, &Flags) -> Result<T>) -> Result<T> {
        self.with_plans(&self.only_machine()?, &[], false, |report, _, flags| finish(report, flags))
    }

    /// The plan for one machine, and how it and some rivals stand, the best first.
    pub fn with_plans<T>(
        self,
        machine: &Machine,
        rivals: &[Machine],
        explains: bool,
        finish: impl FnOnce(Report, &[Standing], &Flags) -> Result<T>,
    ) -> Result<T> {
        let args = self.args;
        let mut originals = Sources::read(self.paths)?;
        let flags = self.flags(&originals)?;
        let settings =
            args.config.clone().or(nearest(self.roots(), &[SETTINGS_NAME])?).map(|path| Settings::read(&path));
        let Settings { params, statements } = settings.transpose()?.unwrap_or_default();
        let compiler = Compiler::new(&args.build.cc, &flags)?;
        let read = |sources: &mut Sources| self.read(sources, &compiler, &flags, &statements);
        let program = read(&mut originals)?;
        let (facts, options) = (Facts::new(&program), self.options(params, explains, &originals)?);
        let plan = Plan::new(&facts, machine, &options)?;
        let fixed = self.fixed_files(&originals, &statements);
        let task = Task {
            sources: &originals,
            read: &read,
            is_editable: &|file| !fixed.contains(&file),
            compiler: &compiler,
            flags: &flags.fortran,
            machine,
            options: &options,
        };
        let report = Report {
            sources: &originals,
            originals: &originals,
            restructuring: None,
            dialect: self.dialect,
            facts: &facts,
            machine,
            plan: &plan,
        };
        let result = match args.restructure.then(|| task.restructure(&plan)).transpose()?.flatten() {
            Some((restructuring, version)) => {
                let facts = Facts::new(&version.program);
                let plan = Plan::new(&facts, machine, &version.options)?.against(&plan);
                let report = Report {
                    sources: &version.sources,
                    restructuring: Some(&restructuring),
                    facts: &facts,
                    plan: &plan,
                    ..report
                };
                finish(report, &standings(report, rivals, &version.options)?, &flags)
            }
            None => {
                let hints =
                    (self.hints && !args.restructure).then(|| task.hints(&program, &plan)).transpose()?.flatten();
                finish(
                    Report { restructuring: hints.as_ref(), ..report },
                    &standings(report, rivals, &options)?,
                    &flags,
                )
            }
        };
        if self.in_suite.is_none() {
            // The end of the process frees millions of small blocks much faster.
            std::mem::forget(facts);
            std::mem::forget((program, plan));
        }
        result
    }

    fn read(self, sources: &mut Sources, compiler: &Compiler, flags: &Flags, settled: &[Statement]) -> Result<Program> {
        let statements = [settled, &sources.stated_in_comments(&flags.fortran)?].concat();
        let mut program = read_program(sources, compiler, flags, &statements)?;
        program.freeze(&ids_of(sources, self.in_suite.iter().flat_map(|suite| suite.frozen)));
        reallocation::remove_impossible(&mut program);
        Ok(program)
    }

    fn options(self, mut params: BTreeMap<String, f64>, explains: bool, sources: &Sources) -> Result<Options> {
        let args = self.args;
        params.extend(args.params.iter().cloned());
        Ok(Options {
            target: self.dialect.target(),
            scope: self.scope(sources),
            objective: args.objective.into(),
            energy: args.energy_model.into(),
            explains,
            counts: gcov::read(&args.profiles, sources)?,
            all_safe: args.all_safe,
            strict_fp: args.strict_fp,
            params,
            required: args.params.iter().filter(|_| self.in_suite.is_none()).map(|(name, _)| name.clone()).collect(),
        })
    }

    fn scope(self, sources: &Sources) -> Scope {
        // A line of a file that is not given matches nothing, as no function has such a name.
        let selector = |text: &String| {
            let place = text.rsplit_once(':').and_then(|(path, line)| {
                let by_path = Path::new(path).canonicalize().ok().and_then(|real| sources.find(&real));
                let mut by_name = sources.given().filter(|(_, file)| file.path.ends_with(path)).map(|(id, _)| id);
                Some(Selector::Loop(
                    by_path.or_else(|| by_name.next().filter(|_| by_name.next().is_none()))?,
                    line.parse().ok()?,
                ))
            });
            place.unwrap_or_else(|| Selector::Procedure(text.clone()))
        };
        let (args, choices) = (self.args, self.choices.cloned().unwrap_or_default());
        let written = args.only.iter().chain(&args.skip).filter(|_| self.in_suite.is_none());
        Scope {
            only: choices.only.or_else(|| (!args.only.is_empty()).then(|| args.only.iter().map(selector).collect())),
            skipped: args.skip.iter().map(selector).chain(choices.skipped).collect(),
            required: written.map(|text| (selector(text), text.clone())).collect(),
        }
    }

    /// The files whose code must stay: those that other programs share, and those whose lines the settings count.
    fn fixed_files(self, sources: &Sources, settled: &[Statement]) -> Vec<FileId> {
        let counted = settled.iter().filter_map(|statement| match &statement.subject {
            Subject::UnmarkedLine(path, _) => Some(path),
            _ => None,
        });
        ids_of(sources, self.in_suite.iter().flat_map(|suite| suite.shared).chain(counted))
    }
}

impl BuildArgs {
    /// The flags of the command line, with those of the program's `compile_commands.json`.
    pub fn flags_for(&self, roots: &[PathBuf], more_include_dirs: &[PathBuf], sources: &Sources) -> Result<Flags> {
        let mut flags = self.flags();
        flags.include_dirs.extend_from_slice(more_include_dirs);
        let database = self.compile_commands.clone().or(nearest(roots, &DATABASE_NAMES)?);
        if let Some(database) = database.filter(|_| !self.no_compile_commands) {
            flags.add_database(&database, sources)?;
        }
        Ok(flags)
    }
}

/// The nearest file with one of some names, from a program's folder up to the top of its repository.
fn nearest(roots: &[PathBuf], names: &[&str]) -> Result<Option<PathBuf>> {
    let start = common_folder(roots)?;
    let top = start.ancestors().position(|folder| folder.join(".git").exists()).unwrap_or(usize::MAX);
    let folders = start.ancestors().take(top.saturating_add(1));
    let found = folders.flat_map(|folder| names.iter().map(|name| folder.join(name))).find(|path| path.is_file());
    let here = resolved(Path::new("."))?;
    Ok(found.map(|path| path.strip_prefix(&here).unwrap_or(&path).to_owned()))
}

fn ids_of<'p>(sources: &Sources, paths: impl Iterator<Item = &'p PathBuf>) -> Vec<FileId> {
    paths.filter_map(|path| sources.find(&path.canonicalize().ok()?)).collect()
}

/// How a report's machine and some rivals stand, the best first.
fn standings(report: Report, rivals: &[Machine], options: &Options) -> Result<Vec<Standing>> {
    let (mut standings, options) = (vec![report.standing()], Options { explains: false, ..options.clone() });
    for machine in rivals {
        standings.push(Report { machine, plan: &Plan::new(report.facts, machine, &options)?, ..report }.standing());
    }
    standings.sort_by(|a, b| options.objective.score(a.cost()).total_cmp(&options.objective.score(b.cost())));
    Ok(standings)
}

/// Every given file, with the plan's directives.
pub fn annotated_files(report: &Report, flags: &Flags) -> Result<Vec<(FileId, Vec<u8>)>> {
    let placer = Placer::new(report.facts.program, report.dialect, report.sources, &flags.fortran);
    let all = placer.insertions(&placer.place(report.plan));
    report.dialect.check_macros(report.sources, all.iter().flat_map(|insertion| &insertion.words))?;
    let own = |id: FileId| {
        &all[all.partition_point(|insertion| insertion.file < id)
            ..all.partition_point(|insertion| insertion.file <= id)]
    };
    Ok(report.sources.given().map(|(id, file)| (id, rewrite(file, own(id), &[]))).collect())
}
