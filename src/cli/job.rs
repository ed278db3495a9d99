//! From a program's paths and options to its plan.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::args::PlanArgs;
use super::inspect::Dump;
use super::project::Project;
use crate::analysis::{Facts, reallocation};
use crate::cost::{CLANG_MACHINE, Machine, Toolchain};
use crate::emit::Dialect;
use crate::front::{Parses, read_changed};
use crate::ir::Program;
use crate::plan::{Options, Plan, Scope, Selector};
use crate::profile::Growth;
use crate::report::dump::{PlanDump, ValuesDump};
use crate::report::{BuildSystem, Report};
use crate::restructure::{Hints, Task};
use crate::source::clang::Clang;
use crate::source::{
    Compiler, Error, FileId, Flags, LineCounts, Result, SETTINGS_NAME, Settings, SourceFile, Sources, Statement,
    Subject, gcov, nearest,
};

const FOR_ONE_BUILD: &str = "the code of other `#if` branches would keep hot loops on the host, so the plan is for this build's; \
                             another stops with an `#error`";

/// One program to plan.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub args: &'a PlanArgs,
    pub paths: &'a [PathBuf],
    pub dialect: Dialect,
    /// Set if `--build` tells the files and their flags.
    pub project: Option<&'a Project>,
    /// Set for a program of a suite.
    pub in_suite: Option<InSuite<'a>>,
    /// Whether to work out the predictions that only `explain` shows.
    pub explains: bool,
    pub hints: Hints,
    /// How many steps of advice to work out.
    pub steps: usize,
    /// What the user accepted and declined in a review.
    pub choices: Option<&'a Scope>,
    /// Those of the short run that `--run` made.
    pub counts: Option<&'a LineCounts>,
    /// Why the build keeps the user's OpenMP, once that is known.
    pub kept_openmp: Option<&'a str>,
    /// Set for the plan for one build alone: the plan for all builds, which it must be better than.
    pub for_all_builds: Option<&'a Plan>,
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
            project: None,
            in_suite: None,
            explains: false,
            hints: Hints::None,
            steps: 0,
            choices: None,
            counts: None,
            kept_openmp: None,
            for_all_builds: None,
        }
    }

    /// Those that were named, or the one for the dialect and the compiler. There is at least one.
    pub fn machines(self) -> Result<Vec<Machine>> {
        let is_for_clang = self.dialect == Dialect::OpenMpTarget
            && self.args.machines.is_empty()
            && Clang::at(&self.args.build.cc).is_some();
        if self.args.gpu_aware_mpi && self.dialect != Dialect::OpenAcc {
            return Err(Error::new("--gpu-aware-mpi writes OpenACC's `host_data`", "leave it or --emit out"));
        }
        let default = [PathBuf::from(if is_for_clang { CLANG_MACHINE } else { self.dialect.default_machine() })];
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
        let [machine] = <[Machine; 1]>::try_from(self.machines()?).map_err(several)?;
        if machine.toolchain == Toolchain::Clang && self.dialect != Dialect::OpenMpTarget {
            return Err(Error::new("this machine's Clang offloads only OpenMP", "add --emit openmp-target"));
        }
        Ok(machine)
    }

    /// Where settings are looked for.
    fn roots(self) -> &'a [PathBuf] {
        self.in_suite.map_or(self.paths, |suite| std::slice::from_ref(suite.main))
    }

    pub fn sources(self) -> Result<Sources> {
        Sources::read(self.project.map_or(self.paths, |project| &project.files))
    }

    pub fn flags(self, sources: &Sources) -> Result<Flags> {
        let args = &self.args.build;
        let mut flags = args.flags();
        match self.project.filter(|_| args.compile_commands.is_none()) {
            Some(project) => project.add_flags(&mut flags, sources, args)?,
            None => {
                flags = args.flags_for(self.roots(), self.in_suite.map_or(&[], |suite| suite.include_dirs), sources)?
            }
        }
        flags.preprocessed_apart = self.project.map(Project::preprocessed_apart).unwrap_or_default();
        Ok(flags)
    }

    /// Whether a file of the program's is among those that the user gave.
    pub fn delivers(self, file: &SourceFile) -> bool {
        self.project.is_none_or(|project| !project.read_only.contains(&file.path))
    }

    /// The files in which nothing may be inserted.
    fn frozen(self) -> impl Iterator<Item = &'a PathBuf> {
        let in_build = self.project.into_iter().flat_map(|project| project.read_only.iter().chain(&project.repeated));
        self.in_suite.into_iter().flat_map(|suite| suite.frozen).chain(in_build)
    }

    fn settings(self) -> Result<Settings> {
        match self.args.config.clone().or(nearest(self.roots(), &[SETTINGS_NAME])?) {
            Some(path) => Settings::read(&path),
            None => Ok(Settings::default()),
        }
    }

    pub fn with_plan<T>(self, finish: impl FnOnce(Report) -> Result<T>) -> Result<T> {
        self.with_plan_for(&self.only_machine()?, |report, _| finish(report))
    }

    /// Reads, restructures if asked to, and plans. `finish` gets the result, and the options that it was planned with.
    pub fn with_plan_for<T>(self, machine: &Machine, finish: impl FnOnce(Report, &Options) -> Result<T>) -> Result<T> {
        let mut finish = Some(finish);
        let result = self.try_plan(machine, &mut |report, options| {
            finish.take().map(|finish| finish(report, options)).transpose()
        })?;
        result.ok_or_else(|| Error::new("no plan was made", "report this"))
    }

    /// `None` if the plan is for one build alone, and gains too little by that.
    fn try_plan<T>(
        self,
        machine: &Machine,
        finish: &mut dyn FnMut(Report, &Options) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        let (args, is_for_one_build) = (self.args, self.for_all_builds.is_some());
        let mut originals = self.sources()?;
        let flags = self.flags(&originals)?;
        let Settings { params, statements } = self.settings()?;
        // The plan is for the build that follows its directives.
        let mut as_built = Flags { stops_other_builds: is_for_one_build, ..flags.clone() };
        as_built.defines.push(self.dialect.family().macro_definition().into());
        let has_openmp_flag = self.ignores_openmp() && as_built.drop_openmp();
        let compiler = Compiler::new(&args.build.cc, &as_built)?;
        let read =
            |sources: &mut Sources, parses: &mut Parses| self.read(sources, &compiler, &as_built, &statements, parses);
        let program = read(&mut originals, &mut Parses::default())?;
        if has_openmp_flag && program.thread_regions.is_empty() {
            return Job { kept_openmp: Some("it has no directives"), ..self }.try_plan(machine, finish);
        }
        let (facts, options) = (self.analyse(&program), self.options(params, &originals)?);
        // A recorded build without the flag has never had the directives' meaning.
        let may_have_openmp = has_openmp_flag || self.project.is_none();
        if let Some(reason) = (program.ignores_openmp && may_have_openmp).then(|| facts.reliance_on_openmp()).flatten()
        {
            let (path, line) = (originals[reason.span.file].path.display(), reason.span.line);
            let cause = format!("{path}:{line}: {}", reason.message);
            return Job { kept_openmp: Some(&cause), ..self }.try_plan(machine, finish);
        }
        let plan = self.plan(&facts, machine, &options)?;
        // Restructured versions are compared with this plan, so they take its sizes.
        let options = Options { growth: plan.long_run.as_ref().map(|run| Growth::Doublings(run.doublings)), ..options };
        let fixed = self.fixed_files(&originals, &statements);
        let task = Task {
            sources: &originals,
            read: &read,
            is_editable: &|file| !fixed.contains(&file),
            compiler: &compiler,
            flags: &flags.fortran,
            machine,
            options: &options,
            is_for_one_build,
            refusals: Default::default(),
            parses: Default::default(),
        };
        let restructured = args.restructure.then(|| task.restructure(&facts, &plan)).transpose()?.flatten();
        let best = restructured.as_ref().map_or(&plan, |(.., new)| new);
        if has_openmp_flag && !best.kernels.is_empty() && !best.excludes_openmp {
            return Job { kept_openmp: Some("none of them would move"), ..self }.try_plan(machine, finish);
        }
        match self.for_all_builds {
            // If neither moves anything, this one has the true reasons.
            Some(other) if !best.is_far_ahead_of(other) && best.kernels.len() + other.kernels.len() > 0 => {
                return Ok(None);
            }
            None if !args.all_safe && best.leaves_much() && program.can_stop_other_builds() => {
                let alone = Job { for_all_builds: Some(best), ..self };
                if let Some(result) = alone.try_plan(machine, finish)? {
                    return Ok(Some(result));
                }
            }
            _ => {}
        }
        let refusals = task.refusals.lock().map(|own| own.clone()).unwrap_or_default();
        let mut notes = self.project.map(|project| project.notes(&originals)).unwrap_or_default();
        notes.extend(
            self.kept_openmp
                .filter(|_| !program.thread_regions.is_empty())
                .map(|cause| format!("your OpenMP stays in the build, and its loops on the host: {cause}")),
        );
        notes.extend((is_for_one_build && !best.kernels.is_empty()).then(|| FOR_ONE_BUILD.into()));
        let build =
            self.project.map(|project| if project.recording.is_cmake { BuildSystem::CMake } else { BuildSystem::Make });
        let report = Report {
            sources: &originals,
            originals: &originals,
            flags: &flags,
            build,
            input_notes: &notes,
            restructuring: None,
            refusals: &refusals,
            dialect: self.dialect,
            facts: &facts,
            machine,
            plan: &plan,
        };
        let result = match restructured {
            Some((restructuring, version, new)) => {
                let facts = self.analyse(&version.program);
                Dump::Plan.print_if_in(&args.dump, &PlanDump(facts.program, &new));
                let plan = new.against(&plan);
                let report = Report {
                    sources: &version.sources,
                    restructuring: Some(&restructuring),
                    facts: &facts,
                    plan: &plan,
                    ..report
                };
                finish(report, &version.options)
            }
            None => {
                let hints = if args.restructure { None } else { task.hints(&facts, &plan, self.hints)? };
                finish(Report { restructuring: hints.as_ref(), ..report }, &options)
            }
        };
        if self.in_suite.is_none() {
            // The end of the process frees millions of small blocks much faster.
            std::mem::forget(facts);
            std::mem::forget((program, plan));
        }
        result
    }

    /// No compiler takes OpenACC's directives among OpenMP's. `-D_OPENMP` says that the build has OpenMP in any case.
    fn ignores_openmp(self) -> bool {
        let is_asked_for = self.args.build.defines.iter().any(|define| define.split('=').next() == Some("_OPENMP"));
        self.dialect == Dialect::OpenAcc && self.kept_openmp.is_none() && !is_asked_for
    }

    fn analyse(self, program: &Program) -> Facts<'_> {
        Dump::Ir.print_if_in(&self.args.dump, program);
        let facts = Facts::new(program);
        Dump::Values.print_if_in(&self.args.dump, &ValuesDump(program, &facts.values));
        facts
    }

    fn plan(self, facts: &Facts, machine: &Machine, options: &Options) -> Result<Plan> {
        let plan = Plan::new(facts, machine, options)?;
        Dump::Plan.print_if_in(&self.args.dump, &PlanDump(facts.program, &plan));
        Ok(plan)
    }

    fn read(
        self,
        sources: &mut Sources,
        compiler: &Compiler,
        flags: &Flags,
        stated_in_settings: &[Statement],
        parses: &mut Parses,
    ) -> Result<Program> {
        let statements = [stated_in_settings, &sources.stated_in_comments(&flags.fortran)?].concat();
        let mut program = read_changed(sources, compiler, flags, &statements, parses)?;
        program.freeze(&ids_of(sources, self.frozen()));
        program.ignores_openmp = self.ignores_openmp();
        reallocation::remove_impossible(&mut program);
        Ok(program)
    }

    fn options(self, mut params: BTreeMap<String, f64>, sources: &Sources) -> Result<Options> {
        let args = self.args;
        params.extend(args.params.iter().cloned());
        Ok(Options {
            target: self.dialect.target(),
            scope: self.scope(sources),
            objective: args.objective.into(),
            energy: args.energy_model.into(),
            explains: self.explains,
            steps: self.steps,
            counts: self.counts.cloned().map_or_else(|| gcov::read(&args.profiles, sources), Ok)?,
            growth: self.counts.map(|_| Growth::ToLargeRun),
            all_safe: args.all_safe,
            strict_fp: args.strict_fp,
            gpu_aware_mpi: args.gpu_aware_mpi,
            params,
            required: args.params.iter().filter(|_| self.in_suite.is_none()).map(|(name, _)| name.clone()).collect(),
        })
    }

    fn scope(self, sources: &Sources) -> Scope {
        // A line of a file that is not given matches nothing, as no function has such a name.
        let selector = |text: &String| loop_at(text, sources).unwrap_or_else(|| Selector::Procedure(text.clone()));
        let (args, choices) = (self.args, self.choices.cloned().unwrap_or_default());
        let written = args.only.iter().chain(&args.skip).filter(|_| self.in_suite.is_none());
        Scope {
            only: choices.only.or_else(|| (!args.only.is_empty()).then(|| args.only.iter().map(selector).collect())),
            skipped: args.skip.iter().map(selector).chain(choices.skipped).collect(),
            required: written.map(|text| (selector(text), text.clone())).collect(),
        }
    }

    /// The files whose code must stay: those that other programs share, and those whose lines the settings count.
    fn fixed_files(self, sources: &Sources, stated_in_settings: &[Statement]) -> Vec<FileId> {
        let counted = stated_in_settings.iter().filter_map(|statement| match &statement.subject {
            Subject::UnmarkedLine(path, _) => Some(path),
            _ => None,
        });
        ids_of(sources, self.in_suite.iter().flat_map(|suite| suite.shared).chain(self.frozen()).chain(counted))
    }
}

/// The loop that `FILE:LINE` names. The file is given by its path, or by an ending that only its path has.
fn loop_at(text: &str, sources: &Sources) -> Option<Selector> {
    let (path, line) = text.rsplit_once(':')?;
    let by_path = Path::new(path).canonicalize().ok().and_then(|real| sources.find(&real));
    let mut by_ending = sources.given().filter(|(_, file)| file.path.ends_with(path)).map(|(id, _)| id);
    let file = by_path.or_else(|| by_ending.next().filter(|_| by_ending.next().is_none()))?;
    Some(Selector::Loop(file, line.parse().ok()?))
}

fn ids_of<'p>(sources: &Sources, paths: impl Iterator<Item = &'p PathBuf>) -> Vec<FileId> {
    paths.filter_map(|path| sources.find(&path.canonicalize().ok()?)).collect()
}
