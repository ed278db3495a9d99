//! Which `#if` governs each line, and the code that this build leaves out.

use std::collections::VecDeque;
use std::ops::Range;

use bstr::ByteSlice;
use rustc_hash::FxHashSet;

use super::scanner::Scanner;
use super::{Card, Item, Location, words};
use crate::ir::Site;
use crate::source::{Flags, SourceFile};

/// One branch of an `#if` that this build leaves out.
#[derive(Debug)]
pub struct Inactive {
    pub at: Location,
    pub names: Vec<String>,
    /// Its statements, with their macros unexpanded.
    pub items: Vec<Item>,
    /// It has room only if no statement goes on across its ends.
    pub site: Site,
}

#[derive(Default)]
pub(super) struct Conditionals {
    /// For each line, the line of the `#if` or `#else` that governs it; 0 if none does.
    groups: Vec<u32>,
    inactive: VecDeque<Inactive>,
}

impl Conditionals {
    pub fn new(file: &SourceFile, active_lines: &FxHashSet<u32>, flags: &Flags) -> Self {
        let (mut found, mut openers) = (Self { groups: vec![0], ..Self::default() }, Vec::new());
        for line in 1..=file.line_count() {
            found.groups.push(openers.last().copied().unwrap_or(0));
            let directive = file.line(line).strip_prefix(b"#").and_then(|text| words(text).next()).unwrap_or_default();
            if let Some(opener) = openers.pop_if(|_| matches!(&*directive, "elif" | "else" | "endif")) {
                let lines = file.end_of_logical_line(opener) + 1..line;
                if !lines.clone().any(|line| active_lines.contains(&line)) {
                    found.inactive.retain(|inner| inner.at.line < opener);
                    let is_disabled = file.line(opener)[1..].fields().skip(1).eq([b"0"]);
                    found.inactive.extend(Inactive::of(file, lines, flags).filter(|_| !is_disabled));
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
    fn of(file: &SourceFile, lines: Range<u32>, flags: &Flags) -> Option<Self> {
        let (mut scanner, own) = (Scanner::new(&file.path, flags), lines.clone().filter(|&line| !file.is_marked(line)));
        let scanned = scanner.add_lines(file, 0, own.clone()).is_ok() && !scanner.is_continued;
        let (_, mut items) = scanner.finish(file).unwrap_or_default();
        items.retain(|item| matches!(item, Item::Statement(_)));
        let is_whole = scanned && !matches!(items.first(), Some(Item::Statement(card)) if card.starts_midway);
        let site =
            Site { before: Some(lines.start), after: Some(lines.end), group: lines.start - 1, ..Site::default() };
        // A continuation mark may be a letter, which joins the name after it.
        let texts = own.map(|line| file.line(line)).flat_map(|text| [text, text.get(6..).unwrap_or_default()]);
        (!items.is_empty() || !scanned).then(|| Self {
            at: Location { file: 0, line: lines.start },
            names: texts.flat_map(words).collect(),
            items,
            site: if is_whole { site } else { Site::default() },
        })
    }
}
