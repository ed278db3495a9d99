//! What other `-D` flags would add to a file.
//!
//! Every `#define` in the file and its headers is read, whether this build takes it or not. A branch that is left out
//! then gets the words of all bodies of the macros in it. A line that is built gets those of the bodies that are left out.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use rustc_hash::{FxHashMap, FxHashSet};

use super::columns::FixedFields;
use super::conditionals::{Conditionals, directive_of, is_balanced};
use super::inactive::{Inactive, InactiveSource};
use super::preprocess::Expanded;
use super::switches;
use super::unread_builds::{self, UnreadBuilds};
use super::{Line, Location, is_name_byte, words};
use crate::front::cpp::Included;
use crate::ir::Site;
use crate::source::{Compiler, Flags, Form, SourceFile, folder_of};

/// The words that start an executable statement other than an assignment.
const STATEMENT_WORDS: [&str; 14] = [
    "call",
    "print",
    "write",
    "read",
    "if",
    "do",
    "allocate",
    "deallocate",
    "nullify",
    "return",
    "stop",
    "goto",
    "exit",
    "cycle",
];

struct Definition {
    /// As written, without its parameters.
    words: Vec<Vec<u8>>,
    is_built: bool,
    is_statement: bool,
    has_parameters: bool,
}

/// The compiled file or one of its headers.
struct Part<'a> {
    file: &'a SourceFile,
    conditionals: &'a Conditionals,
    /// The lines that leave some code in this build.
    code_lines: FxHashSet<u32>,
}

struct OtherBuilds<'a> {
    flags: &'a Flags,
    parts: Vec<Part<'a>>,
    macros: FxHashMap<Vec<u8>, Vec<Definition>>,
}

/// The conditions in a preprocessed file, with the code that other builds have, and the builds that must stop.
pub(super) fn conditionals(
    file: &SourceFile,
    Expanded { files: included, lines, macros }: &Expanded,
    compiler: &Compiler,
    flags: &Flags,
) -> (Conditionals, UnreadBuilds) {
    let own = (0..).zip(included).skip(1).filter(|(_, header)| !header.is_system);
    let read = |(number, header): (u32, &Included)| {
        let file = SourceFile::new(header.path.clone(), std::fs::read(&header.path).ok()?, false);
        Some((number, Conditionals::new(&file, &header.active_lines, &[]), file))
    };
    let headers: Vec<(u32, Conditionals, SourceFile)> = own.filter_map(read).collect();
    let active = headers.iter().map(|(number, _, file)| (file, &included[*number as usize].active_lines));
    let active: Vec<_> = [(file, &included[0].active_lines)].into_iter().chain(active).collect();
    let mut switches = switches::find(&active);
    if flags.stops_other_builds {
        switches::retain_testable(&mut switches, file, compiler);
    }
    let settled = if flags.stops_other_builds { &switches[..] } else { &[] };
    let mut conditionals = Conditionals::new(file, &included[0].active_lines, settled);
    let form = flags.fortran.form_of(&file.path);
    let part = |number: u32, file, conditionals| {
        let code = lines.iter().filter(|line| line.at.file == number && !is_comment(&line.text, form));
        Part { file, conditionals, code_lines: code.map(|line| line.at.line).collect() }
    };
    let mut parts = vec![part(0, file, &conditionals)];
    parts.extend(headers.iter().map(|(number, conditionals, file)| part(*number, file, conditionals)));
    let builds = OtherBuilds { flags, macros: definitions(&parts), parts };
    let mut inactive = builds.inactive_in(0, &mut vec![0]);
    inactive.sort_by_key(|block| block.at.line);
    let mut stops = unread_builds::find(&active, &builds.operands(), &macros.unmarked, compiler);
    stops.switches = switches::conditions(&switches);
    stops.conditions.extend(switches::conditions(settled));
    conditionals.inactive = inactive.into();
    (conditionals, stops)
}

fn is_comment(line: &[u8], form: Form) -> bool {
    match form {
        Form::Fixed { columns } => FixedFields::of(line, columns, true).is_none(),
        Form::Free => line.trim_ascii_start().starts_with(b"!"),
    }
}

/// The names in some text, in their own letter case.
fn spelled_words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| !is_name_byte(byte)).filter(|word| word.first().is_some_and(|first| !first.is_ascii_digit()))
}

/// The lines of a file, each with those that a backslash joins to it.
fn logical_lines(file: &SourceFile) -> impl Iterator<Item = (u32, Vec<u8>)> {
    let starts = std::iter::successors(Some(1), |&line| Some(file.end_of_logical_line(line) + 1));
    let text = |line: u32| bstr::join(" ", (line..=file.end_of_logical_line(line)).map(|line| file.line(line)));
    starts.take_while(|&line| line <= file.line_count()).map(move |line| (line, text(line)))
}

fn definitions(parts: &[Part]) -> FxHashMap<Vec<u8>, Vec<Definition>> {
    let mut macros: FxHashMap<Vec<u8>, Vec<Definition>> = FxHashMap::default();
    for Part { file, conditionals, .. } in parts {
        for (line, text) in logical_lines(file) {
            if directive_of(&text).as_deref() != Some("define") || conditionals.is_disabled(line) {
                continue;
            }
            let rest = text.split_once_str("define").unwrap_or_default().1.trim_ascii_start();
            let (name, rest) = rest.split_at(rest.iter().take_while(|&&byte| is_name_byte(byte)).count());
            let (parameters, body) =
                rest.strip_prefix(b"(").and_then(|rest| rest.split_once_str(")")).unwrap_or((b"", rest));
            let is_own = |word: &&[u8]| spelled_words(parameters).all(|parameter| parameter != *word);
            let is_statement = words(body).next().is_some_and(|first| STATEMENT_WORDS.contains(&first.as_str()))
                && !is_bare_condition(body)
                || is_assignment(body);
            let words = spelled_words(body).filter(is_own).map(Vec::from).collect();
            let definition = Definition {
                words,
                is_built: conditionals.is_built(line),
                is_statement,
                has_parameters: !parameters.is_empty(),
            };
            macros.entry(name.to_vec()).or_default().push(definition);
        }
    }
    macros
}

impl OtherBuilds<'_> {
    /// The definitions that some text reaches through its macros, each with whether only another build does so.
    fn reached_from(&self, text: &[u8], is_left_out: bool) -> Vec<(&Definition, bool)> {
        let mut pending: Vec<(&[u8], bool)> = spelled_words(text).map(|word| (word, is_left_out)).collect();
        let (mut seen, mut reached) = (FxHashSet::default(), Vec::new());
        while let Some((word, is_other)) = pending.pop() {
            for definition in self.macros.get(word).filter(|_| seen.insert((word, is_other))).into_iter().flatten() {
                let is_other = is_other || !definition.is_built;
                pending.extend(definition.words.iter().map(|word| (word.as_slice(), is_other)));
                reached.push((definition, is_other));
            }
        }
        reached
    }

    /// The macros that this build uses in a declaration or an expression, other than to print them.
    fn operands(&self) -> FxHashSet<Vec<u8>> {
        let mut pending: Vec<Vec<u8>> = Vec::new();
        for part in &self.parts {
            let mut is_output = false;
            for line in (1..=part.file.line_count()).filter(|line| part.code_lines.contains(line)) {
                let (text, above) = (part.file.line(line), part.file.line(line.max(2) - 1));
                let starts_output = words(text).next().is_some_and(|first| first == "print" || first == "write");
                is_output = (starts_output || is_output && ends_in_ampersand(above)) && !text.contains(&b';');
                let mut before: &[u8] = b"";
                for word in spelled_words(text) {
                    let is_called = std::mem::replace(&mut before, word).eq_ignore_ascii_case(b"call");
                    let Some(definitions) = self.macros.get(word) else { continue };
                    // An update repeats the name of a number in a subscript.
                    let is_number =
                        || definitions.iter().any(|own| own.is_built && !own.has_parameters && own.words.is_empty());
                    let is_inside = || {
                        text.split_str(word)
                            .next()
                            .is_some_and(|left| left.find_iter("(").count() > left.find_iter(")").count())
                    };
                    if !is_called && (!is_output || is_number() && is_inside()) {
                        pending.push(word.to_vec());
                    }
                }
            }
        }
        let mut found = FxHashSet::default();
        while let Some(name) = pending.pop() {
            let Some(definitions) = self.macros.get(&name) else { continue };
            if !definitions.iter().any(|definition| definition.is_statement) && found.insert(name) {
                pending.extend(definitions.iter().flat_map(|definition| definition.words.iter().cloned()));
            }
        }
        found
    }

    /// A part's inactive code, with that of its headers at their `#include`. `open` has the parts being read.
    fn inactive_in(&self, number: usize, open: &mut Vec<usize>) -> Vec<Inactive> {
        let part = &self.parts[number];
        let branches = part.conditionals.left_out.iter();
        let mut found: Vec<Inactive> = branches.filter_map(|lines| self.branch(part, lines.clone())).collect();
        for (line, text) in logical_lines(part.file).filter(|(line, _)| part.conditionals.is_built(*line)) {
            if directive_of(&text).is_none() {
                found.extend(self.macro_use(part, line, &text));
                continue;
            }
            let is_named = |name: PathBuf| self.parts.iter().position(|header| header.file.path.ends_with(&name));
            let Some(header) = included_name(&text).and_then(is_named).filter(|header| !open.contains(header)) else {
                continue;
            };
            open.push(header);
            for block in self.inactive_in(header, open) {
                let source = if block.source == InactiveSource::Branch { InactiveSource::Header } else { block.source };
                found.push(Inactive { at: Location { file: 0, line }, source, site: Site::default(), ..block });
            }
            // A header with a guard is read once, and nested ones would multiply.
            if number == 0 {
                open.truncate(1);
            }
        }
        found
    }

    fn branch(&self, part: &Part, range: std::ops::Range<u32>) -> Option<Inactive> {
        let (file, mut lines, mut included) = (part.file, Vec::new(), Vec::new());
        let mut line = range.start;
        while line < range.end {
            let text = file.line(line);
            if directive_of(text).is_some() {
                included.extend(
                    included_name(text).and_then(|name| self.read_header(&file.path, &name)).unwrap_or_default(),
                );
                line = file.end_of_logical_line(line);
            } else if !file.is_marked(line) {
                lines.push(Line { at: Location { file: 0, line }, text: text.into(), ..Line::default() });
            }
            line += 1;
        }
        let site =
            Site { before: Some(range.start), after: Some(range.end), group: range.start - 1, ..Site::default() };
        let path = &self.parts[0].file.path;
        let mut block = match Inactive::of_lines(path, &lines, self.flags, InactiveSource::Branch, site) {
            Some(block) => block,
            None if included.is_empty() => return None,
            None => Inactive::of_words(range.start, Vec::new(), InactiveSource::Branch, site),
        };
        block.at.line = range.start;
        block.hides_statements |= !included.is_empty();
        block.names.extend(words(&included));
        let text = bstr::join(" ", lines.iter().map(|line| &*line.text).chain([&included[..]]));
        for (definition, _) in self.reached_from(&text, true) {
            block.hides_statements |= definition.is_statement;
            block.names.extend(definition.words.iter().flat_map(|word| words(word)));
        }
        Some(block)
    }

    /// The text of a header that only another build includes.
    fn read_header(&self, includer: &Path, name: &Path) -> Option<Vec<u8>> {
        let folders = [folder_of(includer)].into_iter().chain(self.flags.include_dirs.iter().map(PathBuf::as_path));
        std::fs::read(folders.map(|folder| folder.join(name)).find(|path| path.is_file())?).ok()
    }

    /// The names on a line whose subscripts another build computes in another way, as `a` in `a(INDEX(i,j))`.
    fn subscripted_by_macros(&self, text: &[u8]) -> Vec<String> {
        let (mut open, mut found) = (Vec::new(), Vec::new());
        for piece in text.split_inclusive(|byte| b"()".contains(byte)).filter(|_| !text.contains_str("::")) {
            let called = spelled_words(piece).last().filter(|_| piece.ends_with(b"(")).unwrap_or_default();
            if self
                .reached_from(called, false)
                .iter()
                .any(|(definition, is_other)| *is_other && definition.has_parameters)
            {
                found.extend(open.iter().flatten().cloned());
            }
            if piece.ends_with(b"(") {
                // A component stands for its record.
                let path =
                    piece.trim_end_with(|c| c == '(' || c == ' ').rsplit(|&byte| !is_name_byte(byte) && byte != b'%');
                open.push(path.take(1).flat_map(words).next());
            } else {
                open.pop();
            }
        }
        found
    }

    /// What another build makes of a line, if one of its macros has another body there.
    fn macro_use(&self, part: &Part, line: u32, text: &[u8]) -> Option<Inactive> {
        let is_macro = |word: &[u8]| self.macros.contains_key(word);
        let form = self.flags.fortran.form_of(&self.parts[0].file.path);
        let starts_with_macro = text.split(|&byte| !is_name_byte(byte)).next().is_some_and(is_macro);
        if is_comment(text, form) && !starts_with_macro || part.file.is_marked(line) {
            return None;
        }
        let text = text.split_str("!").next().unwrap_or_default();
        let reached = self.reached_from(text, false);
        let others: Vec<&Definition> = reached.iter().filter(|entry| entry.1).map(|entry| entry.0).collect();
        if others.is_empty() {
            return None;
        }
        let mut names: Vec<String> =
            others.iter().flat_map(|other| &other.words).flat_map(|word| words(word)).collect();
        let has_code = part.code_lines.contains(&line);
        let is_called = spelled_words(text).zip(spelled_words(text).skip(1)).any(|(first, second)| {
            first.eq_ignore_ascii_case(b"call") && self.reached_from(second, false).iter().any(|entry| entry.1)
        });
        if has_code && !is_called && !others.iter().any(|other| other.is_statement) {
            names.extend(self.subscripted_by_macros(text));
            return Some(Inactive::of_words(line, names, InactiveSource::Operand, Site::default()));
        }
        let mut last = line;
        while last < part.file.line_count()
            && (!is_balanced(part.file, line, last) || ends_in_ampersand(part.file.line(last)))
        {
            last += 1;
        }
        names.extend((line..=last).flat_map(|line| words(part.file.line(line))));
        names.extend(reached.iter().flat_map(|entry| &entry.0.words).flat_map(|word| words(word)));
        let room =
            Site { before: Some(line), after: Some(last + 1), group: part.conditionals.group(line), ..Site::default() };
        let has_room = !(line..=last).any(|line| part.code_lines.contains(&line));
        Some(Inactive::of_words(line, names, InactiveSource::Statements, if has_room { room } else { Site::default() }))
    }
}

/// Whether a macro's body is an `if (...)` that governs what follows the macro.
fn is_bare_condition(body: &[u8]) -> bool {
    let mut depth = 0;
    let closes = |byte: &u8| {
        depth += i32::from(*byte == b'(') - i32::from(*byte == b')');
        depth == 0 && *byte == b')'
    };
    words(body).next().is_some_and(|first| first == "if")
        && body.iter().position(closes).is_some_and(|at| body[at + 1..].trim_ascii().is_empty())
}

/// Whether a macro's body has an `=` of its own outside all parentheses, and declares nothing.
fn is_assignment(body: &[u8]) -> bool {
    let mut depth = 0;
    let assigns = |around: &[u8]| {
        depth += i32::from(around[0] == b'(') - i32::from(around[0] == b')');
        depth == 0 && around[1] == b'=' && !b"=/<>".contains(&around[0]) && around[2] != b'='
    };
    !body.contains_str("::") && body.windows(3).any(assigns)
}

fn ends_in_ampersand(line: &[u8]) -> bool {
    line.trim_ascii_end().ends_with(b"&")
}

/// The file that an `#include` names.
fn included_name(line: &[u8]) -> Option<PathBuf> {
    if directive_of(line)? != "include" {
        return None;
    }
    Some(line.split(|byte| b"\"<>".contains(byte)).nth(1)?.to_path_lossy().into_owned())
}
