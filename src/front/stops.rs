//! Where in a file the preprocessor can tell that a build is another one.
//!
//! A condition is tested at the file's end, below all headers. That fails if the file has changed the condition's macros by then,
//! as it does with `#ifndef N` and `#define N`. Such a build differs in its flags, so the test goes above the first line.

use std::path::Path;

use bstr::ByteSlice;
use rustc_hash::{FxHashMap, FxHashSet};

use super::cpp::compiler_input;
use crate::source::lexer::words;
use crate::source::{Compiler, SourceFile};

const FAILS: &str = "__genacc_fails";

/// The conditions that would stop this very build at the end of a file, each with those that replace it at the start.
pub fn tested_at_start<'c>(
    file: &SourceFile,
    conditions: impl Iterator<Item = &'c String>,
    compiler: &Compiler,
    options: &[&str],
) -> FxHashMap<String, Vec<String>> {
    let preprocessor = Preprocessor { path: &file.path, compiler, options };
    let conditions: Vec<String> = conditions.cloned().collect();
    if conditions.is_empty() {
        return FxHashMap::default();
    }
    let usable = preprocessor.failing(&compiler_input(file), &conditions);
    let moved: Vec<String> = conditions.into_iter().filter(|condition| !usable.contains(condition)).collect();
    let candidates: Vec<String> =
        moved.iter().flat_map(|condition| flag_tests(condition)).chain(moved.clone()).collect();
    let usable = preprocessor.failing(b"", &candidates);
    let replace = |condition: String| {
        let mut tests = if usable.contains(&condition) { vec![condition.clone()] } else { flag_tests(&condition) };
        tests.retain(|test| usable.contains(test));
        (condition, tests)
    };
    moved.into_iter().map(replace).collect()
}

/// That each macro of a condition is given, and that it is not.
fn flag_tests(condition: &str) -> Vec<String> {
    let is_flag = |word: &&[u8]| *word != b"defined" && word[0].is_ascii_alphabetic();
    let names = words(condition.as_bytes()).filter(is_flag).map(ByteSlice::as_bstr);
    names.flat_map(|name| [format!("defined({name})"), format!("!defined({name})")]).collect()
}

struct Preprocessor<'a> {
    path: &'a Path,
    compiler: &'a Compiler,
    options: &'a [&'a str],
}

impl Preprocessor<'_> {
    /// The conditions that can be evaluated below some text, and are false there.
    fn failing(&self, text: &[u8], conditions: &[String]) -> FxHashSet<String> {
        if conditions.is_empty() {
            return FxHashSet::default();
        }
        let mut input = text.to_vec();
        for (number, condition) in conditions.iter().enumerate() {
            input.extend(format!("#if {condition}\n#else\n{FAILS}{number}\n#endif\n").bytes());
        }
        match self.compiler.run(self.path, self.options, &input) {
            Ok(output) => {
                let numbers = output.lines().filter_map(|line| line.trim().strip_prefix(FAILS.as_bytes()));
                numbers
                    .filter_map(|number| conditions.get(number.to_str().ok()?.parse::<usize>().ok()?).cloned())
                    .collect()
            }
            Err(_) if conditions.len() == 1 => FxHashSet::default(),
            Err(_) => {
                conditions.chunks(conditions.len().div_ceil(2)).flat_map(|half| self.failing(text, half)).collect()
            }
        }
    }
}
