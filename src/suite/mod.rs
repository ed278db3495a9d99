//! Finding the programs in a folder, each with the files that it needs.

mod headers;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use rayon::prelude::*;

use self::headers::{Headers, Index};
use crate::front::{Outline, outline};
use crate::source::{Error, Flags, Language, Result, folder_of, read_text};

/// The most files that a suite's folder may hold.
const MAX_FILES: usize = 200_000;
const MAX_MAKEFILE_BYTES: u64 = 1 << 20;

#[derive(Debug)]
pub struct Member {
    /// Its folder within the suite, or its main file's path without the ending if it shares that folder.
    pub name: String,
    pub main: PathBuf,
    /// Its source files, then the suite's headers that they include.
    pub files: Vec<PathBuf>,
    /// The other files that it may use, if one of its own cannot be read.
    pub possible_files: Vec<PathBuf>,
    pub include_dirs: Vec<PathBuf>,
    /// The choices that nothing in the suite decides.
    pub notes: Vec<String>,
}

struct Unit {
    path: PathBuf,
    headers: Headers,
    outline: Result<Outline>,
    is_main: bool,
}

struct Suite<'a> {
    root: &'a Path,
    units: Vec<Unit>,
    definers: BTreeMap<String, Vec<usize>>,
    /// How many main programs each folder holds, if any.
    mains_in: BTreeMap<PathBuf, usize>,
    /// The words of each make file, by its folder.
    make_words: Vec<(PathBuf, BTreeSet<String>)>,
}

/// `flags_of` gives the flags for one file alone.
pub fn programs(root: &Path, cc: &Path, flags_of: &(dyn Fn(&Path) -> Result<Flags> + Sync)) -> Result<Vec<Member>> {
    let files = files_in(root)?;
    let index = Index::new(&files);
    let read = |path: &PathBuf| {
        let flags = flags_of(path);
        let headers = Headers::of(path, &index, flags.as_ref().map_or(&[], |flags| &flags.include_dirs));
        let outline = flags.and_then(|mut flags| {
            flags.include_dirs.extend(headers.folders.iter().cloned());
            outline(path, cc, &flags)
        });
        let is_main = outline.as_ref().map_or_else(|_| looks_like_main(path), |outline| outline.has_main);
        Unit { path: path.clone(), headers, outline, is_main }
    };
    let is_source = |path: &&PathBuf| matches!(Language::of(path), Some(Language::C | Language::Fortran));
    let mut units: Vec<Unit> = files.par_iter().filter(is_source).map(read).collect();
    let included: BTreeSet<PathBuf> = units.iter().flat_map(|unit| unit.headers.files.iter().cloned()).collect();
    units.retain(|unit| !included.contains(&unit.path));
    let mut definers: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    for (at, outline) in units.iter().enumerate().filter_map(|(at, unit)| Some((at, unit.outline.as_ref().ok()?))) {
        outline.defines.iter().for_each(|name| definers.entry(name.clone()).or_default().push(at));
    }
    let mut mains_in: BTreeMap<PathBuf, usize> = BTreeMap::new();
    for main in units.iter().filter(|unit| unit.is_main) {
        *mains_in.entry(folder_of(&main.path).to_owned()).or_default() += 1;
    }
    if mains_in.is_empty() {
        return Err(Error::new(
            "no main program was found",
            "name a folder with C or Fortran programs, or use `genacc annotate` for a library",
        )
        .in_file(root));
    }
    let make_words = files.iter().filter_map(|path| make_words(path)).collect();
    let suite = Suite { root, units, definers, mains_in, make_words };
    Ok(suite.units.iter().filter(|unit| unit.is_main).map(|main| suite.member(main)).collect())
}

fn files_in(root: &Path) -> Result<Vec<PathBuf>> {
    let refuse = |cause: &dyn std::fmt::Display| Error::new(cause, "name a suite's folder").in_file(root);
    root.read_dir().map_err(|error| refuse(&format!("cannot read it: {error}")))?;
    let walk = ignore::WalkBuilder::new(root).standard_filters(false).hidden(true).sort_by_file_path(Path::cmp).build();
    let paths = walk.flatten().map(ignore::DirEntry::into_path).filter(|path| path.is_file());
    let files: Vec<PathBuf> =
        paths.map(|path| path.strip_prefix(".").unwrap_or(&path).to_owned()).take(MAX_FILES + 1).collect();
    if files.len() > MAX_FILES { Err(refuse(&format!("it holds over {MAX_FILES} files"))) } else { Ok(files) }
}

/// How far apart two files are in the tree. The nearer one is less.
fn distance(from: &Path, to: &Path) -> (usize, usize) {
    let [from, to] = [from, to].map(|path| path.parent().unwrap_or(path));
    let shared = from.components().zip(to.components()).take_while(|(a, b)| a == b).count();
    (from.components().count() - shared, to.components().count() - shared)
}

fn make_words(path: &Path) -> Option<(PathBuf, BTreeSet<String>)> {
    let name = path.file_name()?.to_str()?.to_ascii_lowercase();
    let is_make_file = ["makefile", "gnumakefile", "cmakelists.txt"].contains(&name.as_str())
        || name.ends_with(".mk")
        || name.starts_with("make.") && name.matches('.').count() == 1;
    let text = is_make_file.then(|| read_text(path, MAX_MAKEFILE_BYTES).ok())??;
    let code = text.lines().flat_map(|line| line.split('#').next());
    let words = code.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '-'));
    Some((folder_of(path).to_owned(), words.map(String::from).collect()))
}

/// A file that cannot be read counts by its looks, so that its program is reported and not lost.
fn looks_like_main(path: &Path) -> bool {
    let text = std::fs::read(path).unwrap_or_default().to_ascii_lowercase();
    text.lines().any(|line| {
        let words: Vec<&[u8]> = line.fields_with(|c| c.is_whitespace() || c == '(').take(2).collect();
        matches!(words[..], [b"program", _] | [b"int" | b"void", b"main"]) || line.starts_with(b"main(")
    })
}

impl Suite<'_> {
    fn member(&self, main: &Unit) -> Member {
        let mut notes = Vec::new();
        let units = self.linked_with(main, &mut notes);
        let headers = units.iter().flat_map(|unit| &unit.headers.files).filter(|header| Language::of(header).is_some());
        let sources: BTreeSet<&PathBuf> = units.iter().map(|unit| &unit.path).collect();
        let mut include_dirs: Vec<PathBuf> = Vec::new();
        for folder in units.iter().flat_map(|unit| &unit.headers.folders) {
            include_dirs.extend((!include_dirs.contains(folder)).then(|| folder.clone()));
        }
        let is_incomplete = units.iter().any(|unit| unit.outline.is_err());
        let others = self.units.iter().filter(|unit| is_incomplete && !self.is_anothers(unit, main));
        Member {
            name: self.name_of(main),
            main: main.path.clone(),
            files: sources.into_iter().chain(headers.collect::<BTreeSet<_>>()).cloned().collect(),
            possible_files: others.map(|unit| unit.path.clone()).collect(),
            include_dirs,
            notes,
        }
    }

    /// Whether no other main program shares its folder.
    fn is_alone(&self, main: &Unit) -> bool {
        self.mains_in.get(folder_of(&main.path)) == Some(&1)
    }

    /// Whether a file is a main program, or lies beside another one in a folder that `main` does not use.
    fn is_anothers(&self, unit: &Unit, main: &Unit) -> bool {
        let folder = folder_of(&unit.path);
        let is_around = main.path.starts_with(folder) || folder == folder_of(&main.path);
        // A library's folder may hold an example or a test with its own main program.
        let lends_a_header = || main.headers.files.iter().any(|header| folder_of(header) == folder);
        unit.is_main || !is_around && self.mains_in.contains_key(folder) && !lends_a_header()
    }

    fn name_of(&self, main: &Unit) -> String {
        let root = self.root.strip_prefix(".").unwrap_or(self.root);
        let inside = |path: &Path| path.strip_prefix(root).unwrap_or(path).to_string_lossy().into_owned();
        let folder = inside(folder_of(&main.path));
        if self.is_alone(main) && !["", "."].contains(&folder.as_str()) {
            folder
        } else {
            inside(&main.path.with_extension(""))
        }
    }

    /// A main program, and the files that define what it needs, directly or through others.
    fn linked_with<'u>(&'u self, main: &'u Unit, notes: &mut Vec<String>) -> Vec<&'u Unit> {
        // Nothing calls BLOCK DATA, and what an unreadable file defines is not known.
        let is_nameless = |unit: &&Unit| match &unit.outline {
            Ok(outline) => outline.defines.is_empty() && Language::of(&unit.path) == Some(Language::Fortran),
            Err(_) => self.is_alone(main),
        };
        let home = folder_of(&main.path);
        let neighbours = self.units.iter().filter(|unit| !unit.is_main && folder_of(&unit.path) == home);
        let mut units: Vec<&Unit> = std::iter::once(main).chain(neighbours.filter(is_nameless)).collect();
        let mut next = 0;
        while let Some(&unit) = units.get(next) {
            for name in unit.outline.iter().flat_map(|outline| &outline.needs) {
                let definers = || self.definers.get(name).into_iter().flatten().map(|&at| &self.units[at]);
                if !definers().any(|definer| units.iter().any(|known| std::ptr::eq(*known, definer))) {
                    let rivals = definers().filter(|definer| !self.is_anothers(definer, main)).collect();
                    units.extend(self.choose(name, main, rivals, notes));
                }
            }
            next += 1;
        }
        units
    }

    /// Of several files that define a name: the nearest, then the one that the nearest make file mentions.
    fn choose<'u>(
        &self,
        name: &str,
        main: &Unit,
        mut rivals: Vec<&'u Unit>,
        notes: &mut Vec<String>,
    ) -> Option<&'u Unit> {
        let rank = |unit: &Unit| {
            let stem = unit.path.file_stem().unwrap_or_default().to_string_lossy();
            let mentions = self.make_words.iter().filter(|(_, words)| words.contains(&*stem));
            let nearest = mentions.map(|(folder, _)| distance(&main.path, &folder.join("file"))).min();
            (distance(&main.path, &unit.path), nearest.is_none(), nearest)
        };
        rivals.sort_by_cached_key(|unit| (rank(unit), unit.path.as_os_str().len()));
        if let [first, second, ..] = rivals[..]
            && rank(first) == rank(second)
        {
            notes.push(format!(
                "{} and {} both define `{name}`, and genacc took the first",
                first.path.display(),
                second.path.display()
            ));
        }
        rivals.first().copied()
    }
}
