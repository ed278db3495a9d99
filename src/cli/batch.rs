//! The `batch` command: every program of a suite, in one table.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use regex::bytes::{Captures, Regex};

use super::args::BatchArgs;
use super::job::{InSuite, Job};
use super::project::{Project, choose};
use super::values::TableFormat;
use super::{output, print};
use crate::plan::Traffic;
use crate::report::suite::{self, Row};
use crate::restructure::records;
use crate::source::shell::quoted;
use crate::source::{
    Error, Flags, Language, Replacement, Result, SourceFile, Sources, check_unchanged, folder_of, interrupt,
};
use crate::suite::{Member, programs};
use crate::verify::{Linked, Outcome, Recording, Subject, verify};

struct Planned {
    row: Row,
    notes: Vec<String>,
    /// Each of its files with its directives.
    texts: BTreeMap<PathBuf, Vec<u8>>,
    /// The same files as they were read.
    read: Vec<SourceFile>,
    /// What undoes their restructuring.
    records: Vec<Replacement>,
    traffic: Traffic,
}

struct Batch<'a> {
    args: &'a BatchArgs,
    members: Vec<Member>,
    /// What `--build` tells of each member, by its main file.
    projects: BTreeMap<PathBuf, Result<Project>>,
    /// The shared files whose programs do not agree on their directives.
    frozen: Vec<PathBuf>,
    /// The files that several programs have.
    shared: Vec<PathBuf>,
}

pub fn run(args: &BatchArgs) -> Result<ExitCode> {
    // A bad machine is one error, and not one for each program.
    Job::new(&args.plan, &[]).only_machine()?;
    let flags_of = |path: &Path| {
        let paths = [path.to_owned()];
        Job::new(&args.plan, &paths).flags(&Sources::read(&paths)?)
    };
    let mut members = programs(&args.folder, &args.plan.build.cc, &flags_of)?;
    let projects = learn_builds(args, &mut members)?;
    let mut seen = BTreeSet::new();
    let files =
        members.iter().flat_map(|member| member.files.iter().chain(&member.possible_files).collect::<BTreeSet<_>>());
    let shared = files.filter(|&file| !seen.insert(file)).cloned().collect();
    let mut batch = Batch { args, members, projects, frozen: Vec::new(), shared };
    let plans = batch.plan_all();
    let mut rows = Vec::new();
    for (member, planned) in batch.members.iter().zip(&plans) {
        let notes = member.notes.iter().chain(planned.iter().flat_map(|planned| &planned.notes));
        notes.for_each(|note| anstream::eprintln!("note: {}: {note}", member.name));
        let row = match planned {
            Ok(planned) => batch.verified_row(member, planned),
            Err(error) => {
                anstream::eprintln!("{}: {error}", member.name);
                Row { error: Some(error.to_string()), ..Row::default() }
            }
        };
        rows.push(Row { program: member.name.clone(), ..row });
        interrupt::check("no file was changed")?;
    }
    let status = if rows.iter().any(|row| row.verified == Some("failed")) {
        anstream::eprintln!("a program's results differ, so no file was changed");
        ExitCode::from(1)
    } else {
        batch.deliver(&plans)?
    };
    batch.show(&rows)?;
    Ok(if rows.iter().any(|row| row.error.is_some()) { ExitCode::from(2) } else { status })
}

/// Gives each member the files that its build compiles. A main file that a build of the whole suite leaves out is no program.
fn learn_builds(args: &BatchArgs, members: &mut Vec<Member>) -> Result<BTreeMap<PathBuf, Result<Project>>> {
    let (mut projects, mut recordings) = (BTreeMap::new(), BTreeMap::new());
    let Some(template) = &args.run.build else { return Ok(projects) };
    let roots = std::slice::from_ref(&args.folder);
    let (listed, options) = (Sources::list(roots)?, args.run.options(Job::new(&args.plan, roots), Flags::default()));
    for member in members.iter_mut() {
        let (command, run) = (fill(template, member), args.run.run.as_ref().map(|template| fill(template, member)));
        let recording =
            recordings.entry(command.clone()).or_insert_with(|| Recording::of(&command, &options).map(Arc::new));
        interrupt::check("no file was changed")?;
        let main = member.main.canonicalize().ok();
        let project = recording.clone().and_then(|recording| {
            let has_main = |own: &&Linked| own.compilations.iter().any(|own| Some(&own.file) == main.as_ref());
            let candidates: Vec<&Linked> = recording.programs.iter().filter(has_main).collect();
            let named = if candidates.len() > 1 { &args.plan.programs[..] } else { &[] };
            let is_own = |path: &&PathBuf| Language::of(path) != Some(Language::CHeader) || member.files.contains(path);
            let files = listed.iter().filter(is_own).cloned().collect();
            let program = choose(candidates, named, run.as_deref())?;
            program.map(|program| Project::new(&recording, program, files, &args.plan.build)).transpose()
        });
        let unbuilt =
            Error::new("the build does not compile this file", "check the command of --build").in_file(&member.main);
        let project = match project {
            Ok(None) if command == *template => continue,
            Err(error) if command == *template && recording.is_err() => return Err(error),
            project => project.and_then(|project| project.ok_or(unbuilt)),
        };
        if let Ok(project) = &project {
            (member.files, member.possible_files, member.notes) = (project.files.clone(), Vec::new(), Vec::new());
            member.files.retain(|file| !project.read_only.contains(file));
        }
        projects.insert(member.main.clone(), project);
    }
    members.retain(|member| projects.contains_key(&member.main));
    if members.is_empty() {
        return Err(Error::new("the build compiles no main program of this folder", "check the command of --build")
            .in_file(&args.folder));
    }
    Ok(projects)
}

impl Batch<'_> {
    fn job<'j>(&'j self, member: &'j Member) -> Result<Job<'j>> {
        let in_suite = InSuite {
            main: &member.main,
            include_dirs: &member.include_dirs,
            frozen: &self.frozen,
            shared: &self.shared,
        };
        let project = self.projects.get(&member.main).map(Result::as_ref).transpose().map_err(Error::clone)?;
        Ok(Job { in_suite: Some(in_suite), project, ..Job::new(&self.args.plan, &member.files) })
    }

    /// A shared file keeps its directives only if all its programs want the same. Otherwise they plan again without it.
    fn plan_all(&mut self) -> Vec<Result<Planned>> {
        let mut plans = self.plan(&self.members.iter().collect::<Vec<_>>());
        loop {
            let disputed = self.disputed_files(&plans);
            if disputed.is_empty() {
                return plans;
            }
            for file in &disputed {
                anstream::eprintln!(
                    "note: {} gets no directives, since the programs that share it need different ones",
                    file.display()
                );
            }
            let has_some = |planned: &Planned| {
                disputed.iter().any(|file| planned.texts.get(file).is_some_and(|text| has_directives(file, text)))
            };
            let again: Vec<usize> = (0..plans.len()).filter(|&at| plans[at].as_ref().is_ok_and(has_some)).collect();
            self.frozen.extend(disputed);
            let replanned = self.plan(&again.iter().map(|&at| &self.members[at]).collect::<Vec<_>>());
            again.into_iter().zip(replanned).for_each(|(at, planned)| plans[at] = planned);
        }
    }

    /// The files that one program would give directives, while another has a different text or none.
    fn disputed_files(&self, plans: &[Result<Planned>]) -> Vec<PathBuf> {
        let mut wanted: BTreeMap<&PathBuf, BTreeSet<Option<&Vec<u8>>>> = BTreeMap::new();
        for (member, planned) in self.members.iter().zip(plans) {
            for file in member.files.iter().chain(&member.possible_files).filter(|file| !self.frozen.contains(file)) {
                let text = planned.as_ref().ok().and_then(|planned| planned.texts.get(file));
                wanted.entry(file).or_default().insert(text);
            }
        }
        wanted.retain(|file, texts| texts.len() > 1 && texts.iter().flatten().any(|text| has_directives(file, text)));
        wanted.into_keys().cloned().collect()
    }

    fn plan(&self, members: &[&Member]) -> Vec<Result<Planned>> {
        let done = AtomicUsize::new(0);
        let plan = |member: &&Member| {
            let planned = self.job(member).and_then(|job| {
                Job { steps: 1, ..job }.with_plan(|report| {
                    let texts =
                        report.annotated_files()?.into_iter().filter(|(id, _)| job.delivers(&report.sources[*id]));
                    let texts = texts.map(|(id, text)| (report.sources[id].path.clone(), text));
                    Ok(Planned {
                        row: report.row(),
                        notes: report.reliances(),
                        texts: texts.collect(),
                        read: report.originals.given().map(|(_, file)| file.clone()).collect(),
                        records: records(report.originals, report.restructuring)?,
                        traffic: report.plan.traffic,
                    })
                })
            });
            anstream::eprintln!("[{}/{}] {}", done.fetch_add(1, Ordering::Relaxed) + 1, members.len(), member.name);
            planned
        };
        members.par_iter().map(plan).collect()
    }

    /// The programs run one after another, so that their times mean something.
    fn verified_row(&self, member: &Member, planned: &Planned) -> Row {
        let (run, row) = (&self.args.run, planned.row.clone());
        if run.build.is_none() && run.run.is_none() && run.checks.is_empty() && run.stage.is_none() {
            return row;
        }
        anstream::eprintln!("verifying {}", member.name);
        let outcome = match self.verify(member, planned) {
            Ok(outcome) => outcome,
            Err(error) => {
                anstream::eprintln!("{}: {error}", member.name);
                return Row { verified: Some("error"), error: Some(error.to_string()), ..row };
            }
        };
        anstream::eprint!("{outcome}");
        let error = outcome.require_verdict().err();
        error.iter().for_each(|error| anstream::eprintln!("{}: {error}", member.name));
        Row {
            verified: Some(outcome.status().id()),
            serial_s: outcome.serial.as_ref().map(|serial| serial.seconds),
            error: error.map(|error| error.to_string()),
            device_share: outcome.device_share(),
            gpu_s: outcome.findings.iter().find_map(|(_, finding)| finding.gpu).map(|(_, seconds)| seconds),
            ..row
        }
    }

    fn verify(&self, member: &Member, planned: &Planned) -> Result<Outcome> {
        let job = self.job(member)?;
        let sources = job.sources()?;
        let annotated =
            sources.given().filter_map(|(id, file)| Some((id, planned.texts.get(&file.path)?.clone()))).collect();
        let mut options = self.args.run.options(job, job.flags(&sources)?);
        [options.build, options.run] = [options.build, options.run].map(|template| Some(fill(&template?, member)));
        options.stage = options.stage.map(|folder| folder.join(&member.name));
        let prediction = Some(planned.traffic);
        let subject = Subject { sources: &sources, dialect: job.dialect, annotated, is_as_given: false, prediction };
        verify(&subject, &options)
    }

    /// A file that a failed program shares stays as it is, unless another program's plan takes old directives out.
    fn deliver(&self, plans: &[Result<Planned>]) -> Result<ExitCode> {
        let texts: BTreeMap<&PathBuf, &Vec<u8>> = plans.iter().flatten().flat_map(|planned| &planned.texts).collect();
        if texts.is_empty() {
            return Ok(ExitCode::SUCCESS);
        }
        let sources = Sources::read(&texts.keys().map(|&path| path.clone()).collect::<Vec<_>>())?;
        check_unchanged(plans.iter().flatten().flat_map(|planned| &planned.read))?;
        let edited = sources.given().filter_map(|(_, file)| Some((file, Vec::clone(texts.get(&file.path)?))));
        let records = plans.iter().flatten().flat_map(|planned| &planned.records);
        let records: BTreeMap<_, _> = records.map(|record| (&record.target, record.clone())).collect();
        output::deliver(
            edited.collect(),
            records.into_values().collect(),
            std::slice::from_ref(&self.args.folder),
            &self.args.output,
        )
    }

    fn show(&self, rows: &[Row]) -> Result<ExitCode> {
        let files = |member: &Member| member.files.iter().map(|file| file.to_string_lossy().into_owned()).collect();
        let mut table = Vec::new();
        // Writing to memory cannot fail.
        _ = match self.args.format {
            TableFormat::Text => suite::text(&mut table, rows),
            TableFormat::Json => suite::json(&mut table, rows, &self.members.iter().map(files).collect::<Vec<_>>()),
            TableFormat::Csv => suite::csv(&mut table, rows),
        };
        if self.args.output.diff {
            anstream::eprint!("{}", String::from_utf8_lossy(&table));
            return Ok(ExitCode::SUCCESS);
        }
        print(|out| std::io::Write::write_all(out, &table))
    }
}

fn has_directives(path: &Path, text: &[u8]) -> bool {
    let file = SourceFile::new(path.to_owned(), text.to_vec(), true);
    (1..=file.line_count()).any(|line| file.is_marked(line))
}

/// A command template for one program. Each placeholder becomes words that the shell takes as they are.
fn fill(template: &OsString, member: &Member) -> OsString {
    let placeholder = Regex::new(r"\{(name|dir|main|stem|files)\}").expect("the pattern is fixed");
    let filled = placeholder.replace_all(template.as_bytes(), |found: &Captures| match &found[1] {
        b"name" => quoted([&member.name]),
        b"dir" => quoted([folder_of(&member.main)]),
        b"main" => quoted([&member.main]),
        b"stem" => quoted(member.main.file_stem()),
        _ => quoted(member.files.iter().filter(|file| Language::of(file) != Some(Language::CHeader))),
    });
    OsString::from_vec(filled.into_owned())
}
