//! Lines to statements, in both source forms.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::columns::FixedFields;
use super::conditionals::Conditionals;
use super::directives::{self, Directive};
use super::inactive::{Inactive, InactiveSource, openmp_sentinel};
use super::{Card, Item, Line, Location, SourceMap};
use crate::front::fortran::syntax::AbsentNames;
use crate::ir::Site;
use crate::source::{Error, Flags, Form, Result, SourceFile, folder_of};

const MAX_INCLUDE_DEPTH: usize = 64;
const MAX_INCLUDES: usize = 20_000;
const MAX_INCLUDED_BYTES: u64 = 64 << 20;
/// Headers that come with a library, and not with the program.
const LIBRARY_HEADERS: [&str; 5] = ["mpif.h", "netcdf.inc", "omp_lib.h", "openacc_lib.h", "fftw3.f"];

/// Where in a statement the scanner is.
#[derive(Clone, Copy, Default, PartialEq)]
enum Within {
    #[default]
    Code,
    /// A string that this quote ends.
    Quotes(u8),
    /// A Hollerith constant with this many characters to go.
    Hollerith(usize),
}

pub(super) struct Scanner<'a> {
    flags: &'a Flags,
    form: Form,
    pub files: Vec<PathBuf>,
    pub conditionals: Conditionals,
    items: Vec<Item>,
    card: Card,
    within: Within,
    /// Whether the last free-form line ended in `&`.
    pub is_continued: bool,
    /// What came after the start of the open statement.
    waiting: Vec<Item>,
    /// Whether the compiler wants the next statement straight after a comment of its own.
    follows_hint: bool,
    /// Whether `!$` lines and `D` lines are code, and the latest run of those that are not.
    has_openmp: bool,
    has_debug_lines: bool,
    optional_lines: Vec<Line<'static>>,
    depth: usize,
    includes: usize,
}

impl<'a> Scanner<'a> {
    pub fn new(path: &Path, flags: &'a Flags) -> Self {
        Self {
            flags,
            form: flags.fortran.form_of(path),
            files: vec![path.to_owned()],
            conditionals: Conditionals::default(),
            items: Vec::new(),
            card: Card::default(),
            within: Within::Code,
            is_continued: false,
            waiting: Vec::new(),
            follows_hint: false,
            has_openmp: flags.defines_macro(path, "_OPENMP"),
            has_debug_lines: flags.fortran.debug_lines_are_code,
            optional_lines: Vec::new(),
            depth: 0,
            includes: 0,
        }
    }

    /// A scanner for the build that has the most code.
    pub fn with_optional_lines(path: &Path, flags: &'a Flags) -> Self {
        Self { has_openmp: true, has_debug_lines: true, ..Self::new(path, flags) }
    }

    pub fn add_lines(&mut self, file: &SourceFile, number: u32, lines: impl Iterator<Item = u32>) -> Result<()> {
        for line in lines {
            let (at, text) = (Location { file: number, line }, file.line(line));
            let map = if number == 0 { SourceMap::of_copy(text, file.start_of(line)) } else { SourceMap::default() };
            self.add(&Line { at, text: text.into(), macros: Vec::new(), map })?;
        }
        self.end_optional_lines();
        self.end_statement()
    }

    pub fn add(&mut self, line: &Line) -> Result<()> {
        let sentinel = openmp_sentinel(&line.text, self.form);
        let is_debug_line = self.form != Form::Free && matches!(line.text.first(), Some(b'd' | b'D'));
        let is_optional = sentinel.is_some() && !self.has_openmp || is_debug_line && !self.has_debug_lines;
        let is_next = |last: &Line| last.at.file == line.at.file && self.group_of(last.at) == self.group_of(line.at);
        if !is_optional || !self.optional_lines.last().is_none_or(is_next) {
            self.end_optional_lines();
        }
        if line.at.file == 0 {
            self.waiting.extend(self.conditionals.take_up_to(line.at.line).map(Item::Inactive));
        }
        if is_optional {
            self.optional_lines.push(Line { at: line.at, text: line.text.to_vec().into(), ..Line::default() });
            return Ok(());
        }
        let Some(start) = sentinel else { return self.add_built(line) };
        let mut line = line.clone();
        line.text.to_mut()[start..start + 2].fill(b' ');
        self.add_built(&line)
    }

    fn group_of(&self, at: Location) -> u32 {
        if at.file == 0 { self.conditionals.group(at.line) } else { 0 }
    }

    fn end_optional_lines(&mut self) {
        let lines = std::mem::take(&mut self.optional_lines);
        let (Some(first), Some(last)) = (lines.first(), lines.last()) else { return };
        let mut site = Site { group: self.group_of(first.at), ..Site::default() };
        if first.at.file == 0 {
            (site.before, site.after) = (Some(first.at.line), Some(last.at.line + 1));
        }
        let block = Inactive::of_lines(&self.files[0], &lines, self.flags, InactiveSource::Statements, site);
        self.waiting.extend(block.map(Item::Inactive));
    }

    fn add_built(&mut self, line: &Line) -> Result<()> {
        let text = line.text.trim_end_with(|c| c == '\x1A');
        if let Some((directive, continues)) = directives::split(text, self.form) {
            match self.waiting.last_mut() {
                Some(Item::Directive(open)) if continues || open.is_continued() => open.extend(directive),
                _ => self.waiting.push(Item::Directive(Directive::new(directive, line.at))),
            }
            return Ok(());
        }
        self.follows_hint |= directives::is_loop_hint(text);
        match self.form {
            _ if text.starts_with(b"#") => Ok(()),
            Form::Fixed { columns } => self.add_fixed(line, text, columns),
            Form::Free => self.add_free(line, text),
        }
    }

    fn add_fixed(&mut self, line: &Line, text: &[u8], columns: usize) -> Result<()> {
        let Some(fields) = FixedFields::of(text, columns, self.has_debug_lines) else {
            return Ok(());
        };
        if fields.continues {
            self.resume();
        } else {
            self.end_statement()?;
            let skipped = usize::from(matches!(fields.label.first(), Some(b'd' | b'D')));
            if !fields.label[skipped..].iter().all(|&byte| byte == b' ' || byte.is_ascii_digit()) {
                let next_step = "start statements in column 7, or pass the -ffree-form that your build uses";
                return Err(Error::new("in fixed form, columns 1 to 5 hold only a label", next_step)
                    .at(&self.files[line.at.file as usize], line.at.line));
            }
            for column in (skipped..fields.label.len()).filter(|&column| text[column] != b' ') {
                self.push(line, column, text[column]);
            }
        }
        let width = fields.body.len();
        self.scan(line, fields.body)?;
        // A short line counts as padded with blanks.
        if let Within::Hollerith(left) = self.within {
            (0..left.min((columns - 6).saturating_sub(width))).for_each(|_| self.add_hollerith(line, line.text.len()));
        }
        Ok(())
    }

    fn add_free(&mut self, line: &Line, text: &[u8]) -> Result<()> {
        let code = text.trim_ascii();
        if code.is_empty() || code.starts_with(b"!") {
            return Ok(());
        }
        let mut start = text.len() - text.trim_ascii_start().len();
        if std::mem::take(&mut self.is_continued) {
            self.resume();
            start += usize::from(code.starts_with(b"&"));
        } else {
            self.end_statement()?;
        }
        self.scan(line, start..text.trim_ascii_end().len())
    }

    /// Goes on with the open statement. Code that was left out of its middle has no room around it.
    fn resume(&mut self) {
        self.card.starts_midway |= self.card.text.is_empty();
        for item in &mut self.waiting {
            if let Item::Inactive(block) = item {
                block.site = Default::default();
            }
        }
    }

    fn scan(&mut self, line: &Line, range: std::ops::Range<usize>) -> Result<()> {
        let (text, at) = (&line.text[..range.end], line.at);
        for (column, &byte) in text.iter().enumerate().skip(range.start) {
            let rest = || text[column + 1..].trim_ascii_start();
            let ends_line = || rest().is_empty() || self.within == Within::Code && rest().starts_with(b"!");
            if byte == b'&' && self.form == Form::Free && ends_line() {
                (self.is_continued, self.card.last) = (true, at);
                break;
            }
            match (self.within, byte) {
                (Within::Hollerith(_), _) => self.add_hollerith(line, column),
                (Within::Quotes(quote), _) if byte == quote => {
                    self.push(line, column, b'\'');
                    self.within = Within::Code;
                }
                (Within::Quotes(_), _) => self.push(line, column, b'x'),
                (_, b'!') => break,
                (_, b';') => self.end_statement()?,
                (_, b'\'' | b'"') => {
                    self.push(line, column, b'\'');
                    self.within = Within::Quotes(byte);
                }
                (_, b'h' | b'H') if self.start_hollerith() => self.push(line, column, b'x'),
                _ if byte.is_ascii_whitespace() => {}
                _ => {
                    let starting = line.macros.iter().filter(|entry| entry.0 == column);
                    self.card.macros.extend(starting.map(|entry| (self.card.text.len(), entry.1)));
                    self.push(line, column, byte.to_ascii_lowercase());
                }
            }
        }
        Ok(())
    }

    /// Adds `byte` for what the user wrote in a column. Past the end of the line, that is a blank.
    fn push(&mut self, line: &Line, column: usize, byte: u8) {
        if self.card.text.is_empty() {
            self.card.at = line.at;
            self.card.site.adjoins_pragma = std::mem::take(&mut self.follows_hint);
        }
        self.card.last = line.at;
        self.card.map.push(self.card.text.len(), &line.map, column);
        self.card.text.push(byte);
        self.card.spelling.push(line.text.get(column).copied().unwrap_or(b' '));
    }

    /// At an `H`: whether the digits before it count the characters of a constant. They then become its opening quote.
    fn start_hollerith(&mut self) -> bool {
        let text = &mut self.card.text;
        let start = text.iter().rposition(|byte| !byte.is_ascii_digit()).map_or(0, |before| before + 1);
        let may_start = start > 0
            && (b"(,/=.".contains(&text[start - 1])
                || text[start - 1] == b'*' && text.contains(&b'/') && text.starts_with(b"data"));
        let count =
            text[start..].to_str().ok().and_then(|digits| digits.parse().ok()).filter(|&count| may_start && count > 0);
        if let Some(count) = count {
            text[start] = b'\'';
            self.within = Within::Hollerith(count);
        }
        count.is_some()
    }

    fn add_hollerith(&mut self, line: &Line, column: usize) {
        let Within::Hollerith(left) = self.within else { return };
        self.push(line, column, if left == 1 { b'\'' } else { b'x' });
        self.within = if left == 1 { Within::Code } else { Within::Hollerith(left - 1) };
    }

    fn end_statement(&mut self) -> Result<()> {
        let (mut card, waiting) = (std::mem::take(&mut self.card), std::mem::take(&mut self.waiting));
        self.within = Within::Code;
        let digits = card.text.iter().take_while(|byte| byte.is_ascii_digit()).count();
        card.label = card.text[..digits].to_str().ok().and_then(|label| label.parse().ok());
        card.text.drain(..digits);
        card.spelling.drain(..digits);
        card.map.drop_front(digits);
        card.macros.retain_mut(|entry| entry.0.checked_sub(digits).map(|start| entry.0 = start).is_some());
        if card.text.starts_with(b"include'") && card.text.ends_with(b"x'") {
            self.include(&card.spelling[8..card.spelling.len() - 1], card.at)?;
        } else if !card.text.is_empty() {
            self.items.push(Item::Statement(card));
        }
        self.items.extend(waiting);
        Ok(())
    }

    fn include(&mut self, name: &[u8], at: Location) -> Result<()> {
        let error = |title: String, next_step| Error::new(title, next_step).at(&self.files[at.file as usize], at.line);
        let folders = [folder_of(&self.files[at.file as usize]), folder_of(&self.files[0])];
        let own = self
            .flags
            .settings_of(&self.files[0])
            .iter()
            .filter(|(option, _)| option == "-I")
            .flat_map(|(_, path)| path);
        let folders = folders.into_iter().chain(own.chain(&self.flags.include_dirs).map(PathBuf::as_path));
        let is_readable =
            |path: &PathBuf| path.metadata().is_ok_and(|file| file.is_file() && file.len() <= MAX_INCLUDED_BYTES);
        let Some(path) = folders.map(|folder| folder.join(name.trim().to_path_lossy())).find(is_readable) else {
            if LIBRARY_HEADERS.iter().any(|header| header.as_bytes() == name) {
                self.items.push(Item::AbsentHeader(if name == b"mpif.h" {
                    AbsentNames::Prefixed
                } else {
                    AbsentNames::Any
                }));
                return Ok(());
            }
            return Err(error(
                format!("cannot find the included file `{}`", name.as_bstr()),
                "pass its folder with -I",
            ));
        };
        if self.depth >= MAX_INCLUDE_DEPTH || self.includes >= MAX_INCLUDES {
            let title =
                format!("INCLUDE nests more than {MAX_INCLUDE_DEPTH} deep, or is used more than {MAX_INCLUDES} times");
            return Err(error(title, "check for a file that includes itself"));
        }
        let bytes = std::fs::read(&path)
            .map_err(|cause| error(format!("cannot read `{}`: {cause}", name.as_bstr()), "check its permissions"))?;
        // A file that includes itself must not get room for directives, so it never is file 0.
        let number = self.files.iter().skip(1).position(|known| *known == path).unwrap_or_else(|| {
            self.files.push(path.clone());
            self.files.len() - 2
        });
        (self.depth, self.includes) = (self.depth + 1, self.includes + 1);
        let file = SourceFile::new(path, bytes, false);
        self.add_lines(&file, number as u32 + 1, 1..=file.line_count())?;
        self.depth -= 1;
        Ok(())
    }

    /// The files that were read, and the statements without any room around them.
    pub fn into_items(mut self) -> Result<(Vec<PathBuf>, Vec<Item>)> {
        self.end_statement()?;
        Ok((self.files, self.items))
    }

    /// The same with that room.
    pub fn finish(mut self, file: &SourceFile) -> Result<(Vec<PathBuf>, Vec<Item>)> {
        self.end_optional_lines();
        self.waiting.extend(self.conditionals.take_up_to(u32::MAX).map(Item::Inactive));
        self.end_statement()?;
        let neighbours = directives::Neighbours { file, form: self.form, conditionals: &self.conditionals };
        let mut previous: Option<&mut Card> = None;
        for item in &mut self.items {
            match item {
                Item::Statement(card) if card.at.file == 0 => {
                    let shares_line =
                        card.starts_midway || previous.as_ref().is_some_and(|previous| previous.last == card.at);
                    previous.filter(|_| shares_line).into_iter().for_each(|previous| previous.site.after = None);
                    card.site.group = self.conditionals.group(card.at.line);
                    card.site.before =
                        (!shares_line && !card.site.adjoins_pragma).then(|| neighbours.above(card.at.line)).flatten();
                    card.site.after = (card.last.file == 0 && self.conditionals.can_follow(file, card))
                        .then(|| neighbours.below(card.last.line))
                        .flatten();
                    previous = Some(card);
                }
                // Another build may continue the statement there.
                Item::Inactive(block) if block.site.before.is_none() && !block.items.is_empty() => {
                    previous.iter_mut().for_each(|previous| previous.site.after = None)
                }
                _ => {}
            }
        }
        Ok((self.files, self.items))
    }
}
