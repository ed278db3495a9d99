//! The user's own OpenACC and OpenMP comments, and what they govern.

use bstr::ByteSlice;

use super::conditionals::{Conditionals, directive_of};
use super::inactive::openmp_sentinel;
use super::{Item, Location};
use crate::front::directives::{Written, is_lasting};
use crate::ir::UserDirective;
use crate::source::{Form, SourceFile};

/// A directive from its `acc` or `omp` on, in lower case.
#[derive(Debug)]
pub struct Directive {
    text: Vec<u8>,
    at: Location,
}

const LOOP_WORDS: [&str; 6] = ["loop", "do", "simd", "atomic", "distribute", "taskloop"];
const BLOCK_WORDS: [&str; 15] = [
    "parallel",
    "kernels",
    "serial",
    "data",
    "host_data",
    "target",
    "teams",
    "sections",
    "single",
    "master",
    "masked",
    "critical",
    "ordered",
    "workshare",
    "task",
];

impl Directive {
    pub(super) fn new(text: &[u8], at: Location) -> Self {
        Self { text: text.split_str("!").next().unwrap_or_default().trim_ascii_end().to_ascii_lowercase(), at }
    }

    pub(super) fn is_continued(&self) -> bool {
        self.text.ends_with(b"&")
    }

    pub(super) fn extend(&mut self, text: &[u8]) {
        self.text.retain(|&byte| byte != b'&');
        self.text.extend(Self::new(text, self.at).text.into_iter().skip(3));
    }

    /// The words before its first clause with a list, with an `end` taken off.
    fn heading(&self) -> (bool, Vec<String>) {
        let text = self.text[3..].split_str("(").next().unwrap_or_default().trim_ascii_start();
        let rest = text.strip_prefix(b"end").unwrap_or(text).replace("paralleldo", "parallel do");
        (text.starts_with(b"end"), super::words(&rest).collect())
    }

    fn has(&self, words: &[&str]) -> bool {
        self.heading().1.iter().any(|word| words.contains(&word.as_str()))
    }

    /// Whether it moves data, or runs code, on a device.
    pub fn is_for_device(&self) -> bool {
        self.text.starts_with(b"acc") || self.has(&["target"])
    }

    pub fn kind(&self) -> UserDirective {
        if self.is_for_device() { UserDirective::Device } else { UserDirective::Threads }
    }

    pub fn governs_next_statement(&self) -> bool {
        !self.heading().0 && self.has(&LOOP_WORDS)
    }

    /// 1 if it governs all up to a matching `end`, -1 if it is that `end`, and otherwise 0.
    pub fn nesting(&self) -> i32 {
        let (is_end, words) = self.heading();
        let is_block = words.first().is_some_and(|word| BLOCK_WORDS.contains(&word.as_str()))
            && !self.has(&LOOP_WORDS)
            && !self.has(&["enter", "exit", "update"]);
        i32::from(is_block) * if is_end { -1 } else { 1 }
    }

    pub fn is_lasting(&self) -> bool {
        self.is_for_device() && is_lasting(&self.text[3..])
    }

    pub fn is_routine(&self) -> bool {
        self.has(&["routine"])
    }

    /// The words in its parentheses.
    pub fn names(&self) -> Vec<String> {
        self.text
            .split_str("(")
            .skip(1)
            .flat_map(|list| super::words(list.split_str(")").next().unwrap_or_default()))
            .collect()
    }
}

/// The text of each OpenMP construct, with the first and the last line that it governs.
pub fn thread_regions(items: &[Item]) -> Vec<(Vec<u8>, Location, u32)> {
    let (mut regions, mut open, mut waiting) = (Vec::new(), Vec::<&Directive>::new(), Vec::<&Directive>::new());
    for item in items {
        match item {
            Item::Statement(card) => {
                regions.extend(waiting.drain(..).map(|own| (own.text[3..].to_vec(), card.at, card.at.line)))
            }
            Item::Directive(directive) if directive.is_for_device() => {}
            Item::Directive(directive) => match directive.nesting() {
                1 => open.push(directive),
                -1 => regions.extend(open.pop().map(|own| (own.text[3..].to_vec(), own.at, directive.at.line))),
                _ => waiting.extend(directive.governs_next_statement().then_some(directive)),
            },
            _ => {}
        }
    }
    regions
}

/// Keeps inserted lines from coming between a statement and the OpenMP directives on it, in any build.
pub(super) struct Neighbours<'a> {
    pub file: &'a SourceFile,
    pub form: Form,
    pub conditionals: &'a Conditionals,
}

impl Neighbours<'_> {
    /// Where a line goes that comes before the statement which starts on `line`.
    pub fn above(&self, line: u32) -> Option<u32> {
        let gap = (1..line).rev().take_while(|&own| !self.is_code(own));
        let (top, group) = (gap.clone().last().unwrap_or(line), |line| self.conditionals.group(line));
        let first = gap.filter(|&own| self.directive(own).is_some_and(|own| own.governs_next_statement())).last();
        let mut first = first.unwrap_or(line);
        while first >= top && group(first) != group(line) {
            first = group(first);
        }
        (first >= top).then_some(first)
    }

    /// The same for one that follows the statement which ends on `line`.
    pub fn below(&self, line: u32) -> Option<u32> {
        let mut gap = (line + 1..=self.file.line_count()).take_while(|&own| !self.is_code(own));
        let next = gap.by_ref().find_map(|own| Some((own, self.directive(own)?)));
        let Some((end, _)) = next.filter(|(_, own)| own.heading().0 && own.has(&LOOP_WORDS)) else {
            return Some(line + 1);
        };
        let is_continued = |own: u32| self.directive(own).is_some_and(|own| own.is_continued());
        let is_built_alike = |own: u32| self.conditionals.group(own + 1) == self.conditionals.group(line);
        std::iter::once(end).chain(gap).find(|&own| !is_continued(own) && is_built_alike(own)).map(|own| own + 1)
    }

    fn directive(&self, line: u32) -> Option<Directive> {
        let (text, _) = split(self.file.line(line), self.form).filter(|_| !self.file.is_marked(line))?;
        Some(Directive::new(text, Location::default())).filter(|own| !own.is_for_device())
    }

    fn is_code(&self, line: u32) -> bool {
        let text = self.file.line(line);
        let is_comment = matches!(text.trim_ascii_start(), [] | [b'!', ..])
            || self.form != Form::Free && matches!(text, [b'c' | b'C' | b'*', ..]);
        let is_conditional = directive_of(text).is_some_and(|word| word.starts_with("if") || word.starts_with("e"));
        !self.file.is_marked(line) && (openmp_sentinel(text, self.form).is_some() || !is_comment && !is_conditional)
    }
}

/// The lines that only a build with OpenMP compiles.
pub fn conditional_lines(file: &SourceFile, form: Form) -> impl Iterator<Item = u32> {
    (1..=file.line_count()).filter(move |&line| openmp_sentinel(file.line(line), form).is_some())
}

/// A directive's line from its `acc` or `omp` on, and whether its column 6 continues the line above.
pub(super) fn split(line: &[u8], form: Form) -> Option<(&[u8], bool)> {
    let line = if form == Form::Free { line.trim_ascii_start() } else { line };
    let (sentinel, text) = line.split_at_checked(2)?;
    let is_comment = sentinel[0] == b'!' || form != Form::Free && b"cC*".contains(&sentinel[0]);
    let is_directive =
        text.get(..3).is_some_and(|name| name.eq_ignore_ascii_case(b"acc") || name.eq_ignore_ascii_case(b"omp"));
    (is_comment && sentinel[1] == b'$' && is_directive)
        .then(|| (text, !matches!(text.get(3), None | Some(b' ' | b'\t' | b'0'))))
}

/// Whether a comment such as `!GCC$ unroll` must stay straight above its loop.
pub(super) fn is_loop_hint(line: &[u8]) -> bool {
    let name = line.trim_ascii_start().get(1..5).unwrap_or_default();
    name.eq_ignore_ascii_case(b"gcc$") || name.eq_ignore_ascii_case(b"dir$")
}

/// The lines of every OpenACC and OpenMP directive in a file.
pub fn directive_lines(file: &SourceFile) -> Vec<u32> {
    // No free-form statement starts like a fixed-form directive, so the form need not be known.
    let is_directive = |line: &[u8]| split(line, Form::Free).or(split(line, Form::Fixed { columns: 72 })).is_some();
    (1..=file.line_count()).filter(|&line| is_directive(file.line(line))).collect()
}

/// The directives whose sentinel has a word.
pub fn written_directives(file: &SourceFile, form: Form, word: &[u8]) -> Vec<Written> {
    let columns = if let Form::Fixed { columns } = form { columns } else { usize::MAX };
    let (mut found, mut goes_on) = (Vec::<Written>::new(), false);
    for line in 1..=file.line_count() {
        let card = file.line(line).get(..columns).unwrap_or(file.line(line));
        let Some((text, is_marked)) = split(card, form).filter(|(text, _)| text[..3].eq_ignore_ascii_case(word)) else {
            continue;
        };
        let (continues, start) = if form == Form::Free { (goes_on, 3) } else { (is_marked, text.len().min(4)) };
        let (text, comment) = text[start..].split_at(text[start..].find_byte(b'!').unwrap_or(text.len() - start));
        let (text, comments) = (text.trim_ascii_end(), (!comment.is_empty()).then(|| comment.to_vec()));
        let text = text.trim_ascii_start().strip_prefix(b"&").unwrap_or(text);
        goes_on = text.ends_with(b"&");
        let text = text.strip_suffix(b"&").unwrap_or(text);
        match found.last_mut().filter(|_| continues) {
            Some(earlier) => {
                earlier.lines.push(line);
                earlier.text.extend(text);
                earlier.comments.extend(comments);
            }
            None => found.push(Written { lines: vec![line], text: text.to_vec(), comments: Vec::from_iter(comments) }),
        }
    }
    found
}
