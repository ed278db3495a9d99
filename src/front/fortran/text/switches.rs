//! The branches that a plan for one build may take as settled.
//!
//! Such a plan stops each build that would choose another branch, by a test at the file's end. That test must mean what the
//! `#if` did, so no macro in it may change further down. A settled branch is then plain code, or no code at all.

use std::ops::Range;

use bstr::ByteSlice;
use rustc_hash::FxHashSet;

use super::conditionals::directive_of;
use super::preprocess::AS_GFORTRAN;
use super::unread_builds::without_code;
use crate::front::c::{Branch, Conditionals};
use crate::front::stops::tested_at_start;
use crate::source::lexer::words;
use crate::source::{Compiler, SourceFile};

/// A branch with code, and the conditions of which one holds in each build where it goes the other way.
pub(super) struct Switch {
    pub lines: Range<u32>,
    pub conditions: Vec<String>,
}

/// `parts` has the compiled file and then its headers, with their active lines.
pub(super) fn find(parts: &[(&SourceFile, &FxHashSet<u32>)]) -> Vec<Switch> {
    let (file, active) = parts[0];
    let changes = last_changes(parts);
    // The user's OpenMP build must go on working, and so must the one without directives.
    let is_steady = |name: &[u8], line: u32| {
        name != b"_OPENMP" && name != b"_OPENACC" && changes.iter().all(|change| change.0 != name || change.1 < line)
    };
    let directives = without_code(file);
    let branches = Conditionals::new(&directives, active).branches;
    let can_settle = |branch: &Branch| {
        let line = opening_line(file, branch.lines.start);
        let mut names = branch.switch.iter().flat_map(|condition| words(condition.as_bytes()));
        !branch.code.is_empty() && !branch.switch.is_empty() && names.all(|name| is_steady(name, line))
    };
    let switches = branches.into_iter().filter(can_settle);
    switches.map(|branch| Switch { lines: branch.lines, conditions: branch.switch }).collect()
}

/// Keeps those whose conditions the preprocessor can evaluate at the file's end, and finds false there.
pub(super) fn retain_testable(switches: &mut Vec<Switch>, file: &SourceFile, compiler: &Compiler) {
    let options = [&AS_GFORTRAN[..], &["-traditional-cpp"]].concat();
    let failed = tested_at_start(&without_code(file), conditions(switches).iter(), compiler, &options);
    switches.retain(|switch| switch.conditions.iter().all(|condition| !failed.contains_key(condition)));
}

pub(super) fn conditions(switches: &[Switch]) -> Vec<String> {
    let mut all: Vec<String> = switches.iter().flat_map(|switch| switch.conditions.clone()).collect();
    all.sort();
    all.dedup();
    all
}

/// The line of the `#if` that a branch belongs to.
fn opening_line(file: &SourceFile, start: u32) -> u32 {
    let mut depth = 0;
    let opens = |line: &u32| {
        let directive = directive_of(file.line(*line)).unwrap_or_default();
        depth += i32::from(directive == "endif") - i32::from(directive.starts_with("if"));
        depth < 0
    };
    (1..start).rev().find(opens).unwrap_or(0)
}

/// Each macro that some build defines or undefines, with a line of the compiled file below which that has happened.
fn last_changes<'f>(parts: &[(&'f SourceFile, &FxHashSet<u32>)]) -> Vec<(&'f [u8], u32)> {
    let lines_with = |file: &'f SourceFile, wanted: &'static [&str]| {
        let is_wanted = move |line: &u32| directive_of(file.line(*line)).is_some_and(|own| wanted.contains(&&*own));
        (1..=file.line_count()).filter(is_wanted)
    };
    let main = parts[0].0;
    let mut changes = Vec::new();
    for (number, &(file, _)) in parts.iter().enumerate() {
        let name = file.path.file_name().unwrap_or_default().as_encoded_bytes();
        let includes = || lines_with(main, &["include"]);
        let included = includes().rfind(|&line| main.line(line).contains_str(name)).or(includes().next_back());
        for line in lines_with(file, &["define", "undef"]) {
            let at = if number == 0 { line } else { included.unwrap_or(u32::MAX) };
            changes.extend(words(file.line(line)).nth(1).map(|name| (name, at)));
        }
    }
    changes
}
