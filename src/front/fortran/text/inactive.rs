//! Code that only another build has: a branch of an `#if`, a macro's other body, and `D` and `!$` lines.
//!
//! It is not compiled here, so little more is known of it than the names in it.

use std::path::Path;

use super::scanner::Scanner;
use super::{Item, Line, Location, words};
use crate::ir::Site;
use crate::source::{Flags, Form};

#[derive(Debug)]
pub struct Inactive {
    pub at: Location,
    pub source: InactiveSource,
    /// In the order of its text, then those that its macros and included files bring in.
    pub names: Vec<String>,
    /// Its statements, with their macros unexpanded.
    pub items: Vec<Item>,
    /// Whether macros or included files add statements to those.
    pub hides_statements: bool,
    /// It has room only if no statement goes on across its ends.
    pub site: Site,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum InactiveSource {
    /// The only sort whose lines a directive can share.
    Branch,
    /// A branch in an included file. It counts only if it has executable statements.
    Header,
    /// `D` or `!$` lines, or a macro that stands for statements.
    Statements,
    /// A macro in an expression or a declaration. It counts only if it names a variable or a procedure.
    Operand,
}

impl Inactive {
    /// What some lines hold, unless that is only comments. `site` is the room around them.
    pub(super) fn of_lines(
        path: &Path,
        lines: &[Line],
        flags: &Flags,
        source: InactiveSource,
        site: Site,
    ) -> Option<Self> {
        let mut scanner = Scanner::with_optional_lines(path, flags);
        let scanned = lines.iter().try_for_each(|line| scanner.add(line)).is_ok() && !scanner.is_continued;
        let (included, mut items) = scanner.into_items().unwrap_or_default();
        items.retain(|item| matches!(item, Item::Statement(_)));
        if items.is_empty() && scanned {
            return None;
        }
        let is_whole = scanned && !matches!(items.first(), Some(Item::Statement(card)) if card.starts_midway);
        let mut names: Vec<String> = lines.iter().flat_map(|line| words(&line.text)).collect();
        if flags.fortran.form_of(path) != Form::Free {
            // A continuation mark may be a letter, which joins the name after it.
            names.extend(lines.iter().flat_map(|line| words(line.text.get(6..).unwrap_or_default()).take(1)));
        }
        for path in included.iter().skip(1) {
            names.extend(words(&std::fs::read(path).unwrap_or_default()));
        }
        let site = if is_whole { site } else { Site::default() };
        Some(Self { at: lines.first()?.at, source, names, items, hides_statements: false, site })
    }

    /// Code of which only the words are known.
    pub(super) fn of_words(line: u32, names: Vec<String>, source: InactiveSource, site: Site) -> Self {
        let hides_statements = source != InactiveSource::Operand;
        Self { at: Location { file: 0, line }, source, names, items: Vec::new(), hides_statements, site }
    }
}

/// Where the `!$` of a line stands that only a build with OpenMP compiles.
pub(super) fn openmp_sentinel(line: &[u8], form: Form) -> Option<usize> {
    if form == Form::Free {
        let start = line.len() - line.trim_ascii_start().len();
        return matches!(line[start..], [b'!', b'$', b' ' | b'\t' | b'&', ..]).then_some(start);
    }
    let [b'!' | b'c' | b'C' | b'*', b'$', rest @ ..] = line else { return None };
    let mut label = rest.iter().take(3).take_while(|&&byte| byte != b'\t');
    label.all(|byte| *byte == b' ' || byte.is_ascii_digit()).then_some(0)
}
