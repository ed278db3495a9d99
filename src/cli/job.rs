//! From the options and the files beside a program to its plan.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::args::PlanArgs;
use crate::analysis::{Facts, reallocation};
use crate::cost::Machine;
use crate::emit::{insertions, rewrite};
use crate::front::read_program;
use crate::ir::Program;
use crate::plan::{Options, Plan};
use crate::report::{Report, Standing};
use crate::restructure::Task;
use crate::source::{
    Compiler, DATABASE_NAMES, FileId, Flags, Result, SETTINGS_NAME, Settings, Sources, Statement, Subject,
    common_folder, gcov, resolved,
};

/// One program to plan.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub args: &'a PlanArgs,
    pub paths: &'a [PathBuf],
    /// Set for a program of a suite.
    pub in_suite: Option<InSuite<'a>>,
    /// Whether to look for what `--restructure` would unblock.
    pub hints: bool,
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
        Self { args, paths, in_suite: None, hints: false }
    }

    /// The nearest file with one of some names, from the program's folder up to the top of its repository.
    fn nearest(self, names: &[&str]) -> Result<Option<PathBuf>> {
        let start = common_folder(self.in_suite.map_or(self.paths, |suite| std::slice::from_ref(suite.main)))?;
        let top = start.ancestors().position(|folder| folder.join(".git").exists()).unwrap_or(usize::MAX);
        let folders = start.ancestors().take(top.saturating_add(1));
        let found = folders.flat_map(|folder| names.iter().map(|name| folder.join(name))).find(|path| path.is_file());
        let here = resolved(Path::new("."))?;
        Ok(found.map(|path| path.strip_prefix(&here).unwrap_or(&path).to_owned()))
    }

    pub fn flags(self, sources: &Sources) -> Result<Flags> {
        let mut flags = self.args.flags();
        flags.include_dirs.extend(self.in_suite.iter().flat_map(|suite| suite.include_dirs).cloned());
        let database = self.args.compile_commands.clone().or(self.nearest(&DATABASE_NAMES)?);
        if let Some(database) = database.filter(|_| !self.args.no_compile_commands) {
            flags.add_database(&database, sources)?;
        }
        Ok(flags)
    }

    pub fn with_plan<T>(self, finish: impl FnOnce(Report, &Flags) -> Result<T>) -> Result<T> {
        self.with_plans(&self.args.only_machine()?, &[], false, |report, _, flags| finish(report, flags))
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
        let settings = args.config.clone().or(self.nearest(&[SETTINGS_NAME])?).map(|path| Settings::read(&path));
        let Settings { params, statements } = settings.transpose()?.unwrap_or_default();
        let compiler = Compiler::new(&args.cc, &flags)?;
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

    /// The files whose code must stay: those that other programs share, and those whose lines the settings count.
    fn fixed_files(self, sources: &Sources, settled: &[Statement]) -> Vec<FileId> {
        let counted = settled.iter().filter_map(|statement| match &statement.subject {
            Subject::UnmarkedLine(path, _) => Some(path),
            _ => None,
        });
        ids_of(sources, self.in_suite.iter().flat_map(|suite| suite.shared).chain(counted))
    }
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
pub fn annotated_files(report: &Report, flags: &Flags) -> Vec<(FileId, Vec<u8>)> {
    let all = insertions(report.facts.program, report.plan, report.sources, &flags.fortran);
    let own = |id: FileId| {
        &all[all.partition_point(|insertion| insertion.file < id)
            ..all.partition_point(|insertion| insertion.file <= id)]
    };
    report.sources.given().map(|(id, file)| (id, rewrite(file, own(id), &[]))).collect()
}
