//! Which `#if` governs each line, and where another build has code that this one leaves out.

use std::collections::VecDeque;
use std::ops::Range;

use bstr::ByteSlice;
use rustc_hash::FxHashSet;

use super::inactive::Inactive;
use super::switches::Switch;
use super::{Card, words};
use crate::source::SourceFile;

#[derive(Default)]
pub(super) struct Conditionals {
    /// For each line, the line of the `#if` or `#else` that governs it; 0 if none does.
    groups: Vec<u32>,
    /// The lines of each outermost branch that this build leaves out. No build has those under `#if 0`.
    pub left_out: Vec<Range<u32>>,
    pub disabled: Vec<Range<u32>>,
    /// In the order of their lines.
    pub inactive: VecDeque<Inactive>,
}

impl Conditionals {
    /// The `settled` branches go the same way in every build that compiles.
    pub fn new(file: &SourceFile, active_lines: &FxHashSet<u32>, settled: &[Switch]) -> Self {
        let (mut found, mut openers) = (Self { groups: vec![0], ..Self::default() }, Vec::new());
        let settled: FxHashSet<u32> = settled.iter().map(|switch| switch.lines.start).collect();
        let is_settled = |opener: u32| settled.contains(&(file.end_of_logical_line(opener) + 1));
        for line in 1..=file.line_count() {
            found.groups.push(openers.iter().copied().rfind(|&opener| !is_settled(opener)).unwrap_or(0));
            let directive = directive_of(file.line(line)).unwrap_or_default();
            if let Some(opener) = openers.pop_if(|_| matches!(&*directive, "elif" | "else" | "endif")) {
                let lines = file.end_of_logical_line(opener) + 1..line;
                if !lines.clone().any(|line| active_lines.contains(&line)) {
                    found.left_out.retain(|inner| inner.start < opener);
                    let is_disabled = is_settled(opener) || file.line(opener)[1..].fields().skip(1).eq([b"0"]);
                    if is_disabled { &mut found.disabled } else { &mut found.left_out }.push(lines);
                }
            }
            openers.extend(matches!(&*directive, "if" | "ifdef" | "ifndef" | "elif" | "else").then_some(line));
        }
        found
    }

    pub fn group(&self, line: u32) -> u32 {
        self.groups.get(line as usize).copied().unwrap_or(0)
    }

    pub fn is_built(&self, line: u32) -> bool {
        let after = self.left_out.partition_point(|lines| lines.end <= line);
        !self.left_out.get(after).is_some_and(|lines| lines.contains(&line)) && !self.is_disabled(line)
    }

    pub fn is_disabled(&self, line: u32) -> bool {
        self.disabled.iter().any(|lines| lines.contains(&line))
    }

    /// Whether a line below a statement comes straight after it in every build.
    pub fn can_follow(&self, file: &SourceFile, card: &Card) -> bool {
        self.groups.is_empty()
            || self.group(card.at.line) == self.group(card.last.line) && is_balanced(file, card.at.line, card.last.line)
    }

    pub fn take_up_to(&mut self, line: u32) -> impl Iterator<Item = Inactive> {
        self.inactive.drain(..self.inactive.partition_point(|block| block.at.line <= line))
    }
}

/// The word after the `#` of a preprocessor's line.
pub(super) fn directive_of(line: &[u8]) -> Option<String> {
    Some(words(line.strip_prefix(b"#")?).next().unwrap_or_default())
}

/// A macro's arguments may go on past the line that its expansion stands on.
pub(super) fn is_balanced(file: &SourceFile, first: u32, last: u32) -> bool {
    let code = (first..=last).flat_map(|line| file.line(line).split_str("!").next().unwrap_or_default());
    code.map(|&byte| i32::from(byte == b'(') - i32::from(byte == b')')).sum::<i32>() <= 0
}
