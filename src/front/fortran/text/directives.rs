//! The user's own OpenACC and OpenMP comments, and what they govern.

use bstr::ByteSlice;

use crate::front::directives::Written;
use crate::ir::UserDirective;
use crate::source::{Form, SourceFile};

/// A directive from its `acc` or `omp` on, in lower case.
#[derive(Debug)]
pub struct Directive(Vec<u8>);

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
    pub(super) fn new(text: &[u8]) -> Self {
        Self(text.split_str("!").next().unwrap_or_default().trim_ascii_end().to_ascii_lowercase())
    }

    pub(super) fn is_continued(&self) -> bool {
        self.0.ends_with(b"&")
    }

    pub(super) fn extend(&mut self, text: &[u8]) {
        self.0.retain(|&byte| byte != b'&');
        self.0.extend(Self::new(text).0.into_iter().skip(3));
    }

    /// The words before its first clause with a list, with an `end` taken off.
    fn heading(&self) -> (bool, Vec<String>) {
        let text = self.0[3..].split_str("(").next().unwrap_or_default().trim_ascii_start();
        let rest = text.strip_prefix(b"end").unwrap_or(text).replace("paralleldo", "parallel do");
        (text.starts_with(b"end"), super::words(&rest).collect())
    }

    fn has(&self, words: &[&str]) -> bool {
        self.heading().1.iter().any(|word| words.contains(&word.as_str()))
    }

    /// Whether it moves data, or runs code, on a device.
    pub fn is_for_device(&self) -> bool {
        self.0.starts_with(b"acc") || self.has(&["target"])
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

    pub fn is_routine(&self) -> bool {
        self.has(&["routine"])
    }

    /// The words in its parentheses.
    pub fn names(&self) -> Vec<String> {
        self.0
            .split_str("(")
            .skip(1)
            .flat_map(|list| super::words(list.split_str(")").next().unwrap_or_default()))
            .collect()
    }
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
