//! Finding the programs in a folder, each with the files that it needs.

mod headers;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use rayon::prelude::*;

use self::headers::Headers;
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
}

struct Suite<'a> {
    root: &'a Path,
    units: Vec<Unit>,
    definers: BTreeMap<String, Vec<usize>>,
    /// The words of each make file, by its folder.
    make_words: Vec<(PathBuf, BTreeSet<String>)>,
}

/// `flags_of` gives the flags for one file alone.
pub fn programs(root: &Path, cc: &Path, flags_of: &(dyn Fn(&Path) -> Result<Flags> + Sync)) -> Result<Vec<Member>> {
    let files = files_in(root)?;
    let read = |path: &PathBuf| {
        let flags = flags_of(path);
        let headers = Headers::of(path, &files, flags.as_ref().map_or(&[], |flags| &flags.include_dirs));
        let outline = flags.and_then(|mut flags| {
            flags.include_dirs.extend(headers.folders.iter().cloned());
            outline(path, cc, &flags)
        });
        Unit { path: path.clone(), headers, outline }
    };
    let is_source = |path: &&PathBuf| matches!(Language::of(path), Some(Language::C | Language::Fortran));
    let mut units: Vec<Unit> = files.par_iter().filter(is_source).map(read).collect();
    let included: BTreeSet<PathBuf> = units.iter().flat_map(|unit| unit.headers.files.iter().cloned()).collect();
    units.retain(|unit| !included.contains(&unit.path));
    let mut definers: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    for (at, outline) in units.iter().enumerate().filter_map(|(at, unit)| Some((at, unit.outline.as_ref().ok()?))) {
        outline.defines.iter().for_each(|name| definers.entry(name.clone()).or_default().push(at));
    }
    let suite = Suite { root, units, definers, make_words: files.iter().filter_map(|path| make_words(path)).collect() };
    let mains: Vec<&Unit> = suite.units.iter().filter(|unit| unit.is_main()).collect();
    if mains.is_empty() {
        return Err(Error::new(
            "no main program was found",
            "name a folder with C or Fortran programs, or use `genacc annotate` for a library",
        )
        .in_file(root));
    }
    Ok(mains.iter().map(|main| suite.member(main, &mains)).collect())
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

impl Unit {
    /// A file that cannot be read counts by its looks, so that its program is reported and not lost.
    fn is_main(&self) -> bool {
        let looks_like_it = || {
            let text = std::fs::read(&self.path).unwrap_or_default().to_ascii_lowercase();
            text.lines().any(|line| {
                let words: Vec<&[u8]> = line.fields_with(|c| c.is_whitespace() || c == '(').take(2).collect();
                matches!(words[..], [b"program", _] | [b"int" | b"void", b"main"]) || line.starts_with(b"main(")
            })
        };
        self.outline.as_ref().map_or_else(|_| looks_like_it(), |outline| outline.has_main)
    }
}

impl Suite<'_> {
    fn member(&self, main: &Unit, mains: &[&Unit]) -> Member {
        let home = folder_of(&main.path);
        let is_alone = mains.iter().filter(|other| folder_of(&other.path) == home).count() == 1;
        let is_anothers = |unit: &Unit| {
            let folder = folder_of(&unit.path);
            unit.is_main()
                || !main.path.starts_with(folder)
                    && folder != home
                    && mains.iter().any(|other| folder_of(&other.path) == folder)
        };
        // Nothing calls BLOCK DATA, and what an unreadable file defines is not known.
        let is_nameless = |unit: &&Unit| {
            unit.outline.as_ref().map_or(is_alone, |outline| {
                outline.defines.is_empty() && Language::of(&unit.path) == Some(Language::Fortran)
            })
        };
        let mut units = vec![main];
        units.extend(
            self.units.iter().filter(|unit| folder_of(&unit.path) == home && !unit.is_main()).filter(is_nameless),
        );
        let (mut next, mut notes) = (0, Vec::new());
        while let Some(&unit) = units.get(next) {
            for name in unit.outline.iter().flat_map(|outline| &outline.needs) {
                let definers = || self.definers.get(name).into_iter().flatten().map(|&at| &self.units[at]);
                if !definers().any(|definer| units.iter().any(|known| std::ptr::eq(*known, definer))) {
                    units.extend(self.choose(
                        name,
                        main,
                        definers().filter(|definer| !is_anothers(definer)).collect(),
                        &mut notes,
                    ));
                }
            }
            next += 1;
        }
        let headers = units.iter().flat_map(|unit| &unit.headers.files).filter(|header| Language::of(header).is_some());
        let sources: BTreeSet<&PathBuf> = units.iter().map(|unit| &unit.path).collect();
        let mut include_dirs: Vec<PathBuf> = Vec::new();
        for folder in units.iter().flat_map(|unit| &unit.headers.folders) {
            include_dirs.extend((!include_dirs.contains(folder)).then(|| folder.clone()));
        }
        let is_incomplete = units.iter().any(|unit| unit.outline.is_err());
        let others = self.units.iter().filter(|unit| is_incomplete && !is_anothers(unit));
        let inside = |path: &Path| {
            path.strip_prefix(self.root.strip_prefix(".").unwrap_or(self.root))
                .unwrap_or(path)
                .to_string_lossy()
                .into_owned()
        };
        Member {
            name: Some(inside(home))
                .filter(|folder| is_alone && !["", "."].contains(&folder.as_str()))
                .unwrap_or_else(|| inside(&main.path.with_extension(""))),
            main: main.path.clone(),
            files: sources.into_iter().chain(headers.collect::<BTreeSet<_>>()).cloned().collect(),
            possible_files: others.map(|unit| unit.path.clone()).collect(),
            include_dirs,
            notes,
        }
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
