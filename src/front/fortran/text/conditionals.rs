//! Which `#if` governs each line, and the code that this build leaves out.

use std::collections::VecDeque;
use std::ops::Range;

use bstr::ByteSlice;
use rustc_hash::FxHashSet;

use super::scanner::FixedFields;
use super::{Card, Location, words};
use crate::ir::Site;
use crate::source::{Form, SourceFile};

/// The words with which code may not run straight through, or may move storage.
const BREAKS_THE_FLOW: [&str; 14] = [
    "return",
    "go",
    "goto",
    "exit",
    "cycle",
    "entry",
    "case",
    "allocate",
    "deallocate",
    "move_alloc",
    "contains",
    "subroutine",
    "function",
    "err",
];

/// One branch of an `#if` that this build leaves out.
#[derive(Debug)]
pub struct Inactive {
    pub at: Location,
    pub names: Vec<String>,
    /// The names that it may assign to.
    pub assigned: Vec<String>,
    /// It has room only if it holds whole statements that run straight through.
    pub site: Site,
}

#[derive(Default)]
pub(super) struct Conditionals {
    /// For each line, the line of the `#if` or `#else` that governs it; 0 if none does.
    groups: Vec<u32>,
    inactive: VecDeque<Inactive>,
}

impl Conditionals {
    pub fn new(file: &SourceFile, active_lines: &FxHashSet<u32>, form: Form) -> Self {
        let (mut found, mut openers) = (Self { groups: vec![0], ..Self::default() }, Vec::new());
        for line in 1..=file.line_count() {
            found.groups.push(openers.last().copied().unwrap_or(0));
            let directive = file.line(line).strip_prefix(b"#").and_then(|text| words(text).next()).unwrap_or_default();
            if let Some(opener) = openers.pop_if(|_| matches!(&*directive, "elif" | "else" | "endif")) {
                let lines = file.end_of_logical_line(opener) + 1..line;
                if !lines.clone().any(|line| active_lines.contains(&line)) {
                    found.inactive.retain(|inner| inner.at.line < opener);
                    let is_disabled = file.line(opener).fields().last() == Some(b"0")
                        && file.line(opener).fields().count() <= 3
                        && !file.line(opener).contains(&b'=');
                    found.inactive.extend(Inactive::of(file, lines, form).filter(|_| !is_disabled));
                }
            }
            openers.extend(matches!(&*directive, "if" | "ifdef" | "ifndef" | "elif" | "else").then_some(line));
        }
        found
    }

    pub fn group(&self, line: u32) -> u32 {
        self.groups.get(line as usize).copied().unwrap_or(0)
    }

    /// Whether a line below a statement comes straight after it in every build.
    pub fn can_follow(&self, file: &SourceFile, card: &Card) -> bool {
        // A macro's arguments may go on past the line that its expansion stands on.
        let is_balanced = || {
            let code = (card.at.line..=card.last.line)
                .flat_map(|line| file.line(line).split_str("!").next().unwrap_or_default());
            code.map(|&byte| i32::from(byte == b'(') - i32::from(byte == b')')).sum::<i32>() <= 0
        };
        self.groups.is_empty() || self.group(card.at.line) == self.group(card.last.line) && is_balanced()
    }

    pub fn take_before(&mut self, line: u32) -> impl Iterator<Item = Inactive> {
        self.inactive.drain(..self.inactive.partition_point(|block| block.at.line < line))
    }
}

impl Inactive {
    fn of(file: &SourceFile, lines: Range<u32>, form: Form) -> Option<Self> {
        let mut block = Self {
            at: Location { file: 0, line: lines.start },
            names: Vec::new(),
            assigned: Vec::new(),
            site: Site::default(),
        };
        let (mut is_straight, mut depth, mut is_open) = (true, 0, false);
        for line in lines.clone().filter(|&line| !file.is_marked(line)).map(|line| file.line(line)) {
            let fields =
                if let Form::Fixed { columns } = form { Some(FixedFields::of(line, columns, false)) } else { None };
            if line.starts_with(b"#") || line.trim_ascii_start().starts_with(b"!") || matches!(fields, Some(None)) {
                continue;
            }
            let fields = fields.flatten();
            let continues = fields.as_ref().is_some_and(|fields| fields.continues);
            let code = if continues && !line.starts_with(b"\t") { line.get(6..).unwrap_or_default() } else { line };
            let names: Vec<String> = words(code).collect();
            let starts =
                |word: &str| names.first().is_some_and(|first| first.starts_with(word) && !code.contains(&b'='));
            let opens = names.last().is_some_and(|last| last == "then") && !names[0].starts_with("else")
                || names.first().is_some_and(|first| first == "do");
            depth += i32::from(opens) - i32::from(starts("end"));
            is_straight &= depth >= i32::from(names.first().is_some_and(|first| first.starts_with("else")))
                && !(continues && block.names.is_empty())
                && !code
                    .trim_ascii_start()
                    .first()
                    .is_some_and(|first| first.is_ascii_digit() && !continues && !is_open)
                && !code.contains_str("=>")
                && !names.iter().any(|name| BREAKS_THE_FLOW.contains(&name.as_str()));
            is_open = form == Form::Free && code.contains(&b'&') || is_open && names.is_empty();
            let passes_them = names.iter().any(|name| name == "call" || name == "read") || continues || is_open;
            let targets = code.rsplit_once_str("=").map_or(&[][..], |(targets, _)| targets);
            block.assigned.extend(
                words(if passes_them { code } else { targets }).filter(|name| passes_them || is_set_in(targets, name)),
            );
            block.names.extend(names);
        }
        if is_straight && depth == 0 && !is_open {
            block.site =
                Site { before: Some(lines.start), after: Some(lines.end), group: lines.start - 1, ..Site::default() };
        }
        (!block.names.is_empty()).then_some(block)
    }
}

/// Whether a name stands just before an `=` in `targets`, or at its end.
fn is_set_in(targets: &[u8], name: &str) -> bool {
    targets.split_str("=").any(|part| part.trim_ascii_end().to_ascii_lowercase().ends_with(name.as_bytes()))
}
