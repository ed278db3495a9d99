//! How often each line ran, from gcov's text reports.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use rustc_hash::FxHashMap;

use super::{Error, Result, SourceFile, Sources, Span, read_text};

const MAX_BYTES: u64 = 128 << 20;
const NEXT_STEP: &str = "build this source with `-O0 --coverage`, run it, run `gcov` on it, and name the .gcov files";

pub type LineCounts = FxHashMap<Span, LineCount>;

#[derive(Clone, Copy, Debug)]
pub struct LineCount {
    pub runs: f64,
    /// If the line has just one test, and gcov ran with `-b -c`.
    pub test: Option<TestCount>,
}

/// How often a test led on to the code that follows it, and how often it jumped.
#[derive(Clone, Copy, Debug)]
pub struct TestCount {
    pub falls: f64,
    pub jumps: f64,
}

/// `paths` are reports, or folders of them.
pub fn read(paths: &[PathBuf], sources: &Sources) -> Result<LineCounts> {
    let mut counts = LineCounts::default();
    for path in paths {
        let walk = ignore::WalkBuilder::new(path).standard_filters(false).sort_by_file_path(Path::cmp).build();
        let mut is_used = false;
        for entry in walk {
            let entry =
                entry.map_err(|error| Error::new(format!("cannot read it: {error}"), NEXT_STEP).in_file(path))?;
            let is_report = entry.depth() == 0 || entry.path().extension().is_some_and(|ending| ending == "gcov");
            if is_report && entry.path().is_file() {
                is_used |= add_reports(entry.path(), sources, &mut counts)?;
            }
        }
        if !is_used {
            return Err(Error::new("this has no counts for any of the given files", NEXT_STEP).in_file(path));
        }
    }
    Ok(counts)
}

/// Returns whether one is about a given file. `gcov -t` prints the reports of all sources as one text.
fn add_reports(path: &Path, sources: &Sources, counts: &mut LineCounts) -> Result<bool> {
    let text = read_text(path, MAX_BYTES)?.into_bytes();
    let lines: Vec<(usize, &[u8])> = text.lines().enumerate().collect();
    let is_heading =
        |line: &[u8]| line.splitn_str(4, ":").skip(1).take(2).map(<[u8]>::trim_ascii).eq([&b"0"[..], b"Source"]);
    let mut is_used = false;
    for report in lines.chunk_by(|_, (_, line)| !is_heading(line)) {
        is_used |= add_report(path, report, sources, counts)?;
    }
    Ok(is_used)
}

/// Returns whether it is about a given file. Its text says which, so the files may have moved, or have gained directives.
fn add_report(path: &Path, lines: &[(usize, &[u8])], sources: &Sources, counts: &mut LineCounts) -> Result<bool> {
    let (mut name, mut code, mut numbers) = (None, Vec::new(), Vec::new());
    let mut branches: FxHashMap<usize, Vec<&[u8]>> = FxHashMap::default();
    for &(at, line) in lines {
        if line.starts_with(b"branch ") {
            branches.entry(numbers.len()).or_default().push(line);
            continue;
        }
        let [count, number, rest] = line.splitn_str(3, ":").collect::<Vec<_>>()[..] else { continue };
        match number.trim().to_str_lossy().parse::<usize>() {
            Ok(0) => name = name.or(rest.strip_prefix(b"Source:").and_then(|source| source.rsplit_str("/").next())),
            Ok(number) if number == numbers.len() + 1 => {
                let refuse = || Error::new("cannot read this count", "run gcov without -H").at(path, at as u32 + 1);
                numbers.push(parse_count(count.trim()).ok_or_else(refuse)?);
                code.extend([rest, b"\n"].concat());
            }
            _ => {}
        }
    }
    let has_name =
        |file: &SourceFile| file.path.file_name().is_some_and(|own| Some(own.to_string_lossy().as_bytes()) == name);
    let Some((_, namesake)) = sources.given().find(|(_, file)| has_name(file)) else { return Ok(false) };
    let counted = SourceFile::new(namesake.path.clone(), code, false);
    let is_same = |file: &SourceFile| unmarked(file).map(|line| line.1).eq(unmarked(&counted).map(|line| line.1));
    let Some((id, file)) = sources.given().find(|(_, file)| has_name(file) && is_same(file)) else {
        let title = format!("these counts are for another version of {}", namesake.path.display());
        return Err(Error::new(title, NEXT_STEP).in_file(path));
    };
    for ((line, _), (theirs, _)) in unmarked(file).zip(unmarked(&counted)) {
        let Some(runs) = numbers.get(theirs as usize - 1).copied().flatten() else { continue };
        let test = branches.get(&(theirs as usize)).and_then(|branches| parse_test(branches));
        counts.insert(Span { file: id, line }, LineCount { runs, test });
    }
    Ok(true)
}

/// Each of the two lines reads like `branch  0 taken 35 (fallthrough)`.
fn parse_test(branches: &[&[u8]]) -> Option<TestCount> {
    let taken = |falls: bool| {
        let line = branches.iter().find(|line| line.contains_str("(fallthrough)") == falls)?;
        parse_count(line.fields().nth(3)?)?
    };
    if branches.len() != 2 {
        return None;
    }
    Some(TestCount { falls: taken(true)?, jumps: taken(false)? })
}

/// The inner `None` is for a line without code.
fn parse_count(count: &[u8]) -> Option<Option<f64>> {
    match count {
        b"-" => Some(None),
        b"#####" | b"=====" => Some(Some(0.0)),
        _ => Some(Some(count.to_str().ok()?.trim_end_matches('*').parse::<u64>().ok()? as f64)),
    }
}

fn unmarked(file: &SourceFile) -> impl Iterator<Item = (u32, Cow<'_, str>)> {
    let lines = (1..=file.line_count()).filter(|&line| !file.is_marked(line));
    lines.map(|line| (line, String::from_utf8_lossy(file.line(line).trim_ascii()))).filter(|line| !line.1.is_empty())
}
