//! The original text's lines: where a new one can go, and what `#if` leaves out.

use std::collections::BTreeSet;
use std::ops::Range;

use bstr::ByteSlice;
use rustc_hash::FxHashSet;

use super::lexer::{Lexeme, lex, words};
use super::tokens::nesting;
use crate::front::cpp::is_line_directive;
use crate::front::preprocessor_word;
use crate::source::{Language, SourceFile};

#[derive(Debug, Default)]
pub struct Layout {
    /// For each line, and the one past the end: whether a line put above it starts between
    /// two tokens, outside comments and macro arguments.
    open: Vec<bool>,
    /// For each line, the line of the `#if` or `#else` that governs it; 0 if none does.
    groups: Vec<u32>,
    /// Where each OpenMP pragma starts, and each line that is neither blank, a pragma nor a conditional, in order.
    openmp_lines: Vec<u32>,
    code_lines: Vec<u32>,
    pub inactive: Vec<Inactive>,
    /// The lines that change a macro in some build, in order.
    definitions: Vec<u32>,
}

/// One branch of an `#if` that this build leaves out.
#[derive(Debug, Default)]
pub struct Inactive {
    /// From the line after the opening directive up to the closing one.
    pub lines: Range<u32>,
    pub names: Vec<Vec<u8>>,
    /// The names that it uses only inside `for` loops that set them first.
    pub counters: Vec<Vec<u8>>,
    pub pragmas: Vec<Vec<u8>>,
    /// Whether it closes each brace that it opens.
    pub is_balanced: bool,
    /// Whether it ends in the head of a statement, and so governs the code after it.
    pub is_unfinished: bool,
    /// Whether it holds whole statements that run straight through.
    pub is_self_contained: bool,
}

/// A line, with those that backslashes or comments join to it.
pub struct LogicalLine<'a> {
    pub lines: Range<u32>,
    pub tokens: Vec<&'a [u8]>,
}

impl<'a> LogicalLine<'a> {
    pub fn directive(&self) -> Option<&'a [u8]> {
        (self.tokens.first() == Some(&&b"#"[..])).then(|| self.tokens.get(1).copied().unwrap_or_default())
    }
}

pub fn logical_lines(file: &SourceFile) -> Vec<LogicalLine<'_>> {
    let text = &file.bytes[file.preamble().len()..];
    let mut tokens = lex(text).peekable();
    let (mut all, mut line_end, mut token_end) = (Vec::<LogicalLine>::new(), 0, 0);
    for line in 1..=file.line_count() {
        let is_joined = line > 1 && (token_end > line_end || file.is_continued(line - 1));
        let mut current = all.pop_if(|_| is_joined).unwrap_or(LogicalLine { lines: line..line, tokens: Vec::new() });
        line_end += file.saved_line(line).len();
        while let Some((lexeme, range)) = tokens.next_if(|(_, range)| range.start < line_end) {
            token_end = range.end;
            if lexeme != Lexeme::Comment && !file.is_inserted(file.preamble().len() + range.start) {
                current.tokens.push(&text[range]);
            }
        }
        current.lines.end = line + 1;
        all.push(current);
    }
    all
}

/// The names that occur only in statements of the form `for (name = ...`, and never in that first value.
fn own_counters(code: &[&[u8]]) -> Vec<Vec<u8>> {
    let mut is_covered = vec![false; code.len()];
    for at in 0..code.len() {
        let [b"for", b"(", name, b"=", ..] = code[at..] else { continue };
        let mut depth = 0;
        let length = code[at..].iter().position(|&token| {
            depth += nesting(token);
            depth <= 0 && matches!(token, b";" | b"}")
        });
        let is_fresh = code[at + 4..].iter().take_while(|&&token| token != b";").all(|&token| token != name);
        for inner in at..at + length.filter(|_| is_fresh).unwrap_or(0) {
            is_covered[inner] |= code[inner] == name;
        }
    }
    let names = |covered: bool| -> BTreeSet<&[u8]> {
        code.iter().zip(&is_covered).filter(|pair| *pair.1 == covered).map(|pair| *pair.0).collect()
    };
    names(true).difference(&names(false)).map(|name| name.to_vec()).collect()
}

impl Layout {
    pub fn new(file: &SourceFile, active_lines: &FxHashSet<u32>) -> Self {
        let count = file.line_count() as usize + 2;
        let defines = |&line: &u32| {
            let starts = [&b"define"[..], b"undef", b"include", b"import", b"pragma p"];
            preprocessor_word(file, line).is_some_and(|text| starts.iter().any(|start| text.starts_with(start)))
        };
        let definitions = (1..=file.line_count()).filter(defines).collect();
        let mut layout = Self { open: vec![false; count], groups: vec![0; count], definitions, ..Self::default() };
        // Only a compiled file has its `#line` directives taken out; a header's numbers would lie.
        if file.language() != Some(Language::C)
            && (1..=file.line_count()).any(|line| is_line_directive(file.line(line)))
        {
            return layout;
        }
        let lines = logical_lines(file);
        let is_active = |line: &LogicalLine| line.lines.clone().any(|number| active_lines.contains(&number));
        let (mut openers, mut parentheses) = (Vec::<usize>::new(), 0);
        for (at, line) in lines.iter().enumerate() {
            layout.open[line.lines.start as usize] = parentheses <= 0;
            let group = openers.last().map_or(0, |&opener| lines[opener].lines.start);
            layout.groups[line.lines.start as usize..line.lines.end as usize].fill(group);
            let directive = line.directive();
            match directive {
                Some(b"pragma") if line.tokens.get(2) == Some(&&b"omp"[..]) => {
                    layout.openmp_lines.push(line.lines.start)
                }
                Some(b"pragma" | b"if" | b"ifdef" | b"ifndef" | b"elif" | b"else" | b"endif") => {}
                _ => layout.code_lines.extend((!line.tokens.is_empty()).then_some(line.lines.start)),
            }
            if directive.is_none() && is_active(line) {
                parentheses +=
                    line.tokens.iter().map(|&token| i32::from(token == b"(") - i32::from(token == b")")).sum::<i32>();
            }
            if let Some(opener) = openers.pop_if(|_| matches!(directive, Some(b"elif" | b"else" | b"endif")))
                && !lines[opener + 1..at].iter().any(is_active)
            {
                layout.add_inactive(&lines[opener], &lines[opener + 1..at], line.lines.start);
            }
            if matches!(directive, Some(b"if" | b"ifdef" | b"ifndef" | b"elif" | b"else")) {
                openers.push(at);
            }
        }
        layout.open[count - 1] = file.bytes.ends_with(b"\n") && !file.is_continued(file.line_count());
        layout
    }

    fn add_inactive(&mut self, opener: &LogicalLine, body: &[LogicalLine], closing_line: u32) {
        self.inactive.retain(|earlier| earlier.lines.start < opener.lines.end);
        if opener.tokens[2..] == [b"0"] {
            return;
        }
        let code: Vec<&[u8]> =
            body.iter().filter(|line| line.directive().is_none()).flat_map(|line| line.tokens.clone()).collect();
        let count = |brace: &[u8]| code.iter().filter(|&&token| token == brace).count();
        let jumps = code.iter().any(|&token| matches!(token, b"return" | b"goto" | b"case" | b"free" | b"realloc"));
        let pragmas = body.iter().filter(|line| line.directive() == Some(b"pragma"));
        let is_plain = body.iter().all(|line| line.directive().is_none_or(|directive| directive == b"pragma"));
        self.inactive.push(Inactive {
            lines: opener.lines.end..closing_line,
            names: code.iter().flat_map(|token| words(token)).map(<[u8]>::to_vec).collect(),
            counters: if is_plain { own_counters(&code) } else { Vec::new() },
            pragmas: pragmas.map(|line| bstr::join(" ", &line.tokens[2..]).replace("\\", "")).collect(),
            is_balanced: count(b"{") == count(b"}"),
            is_unfinished: matches!(code.last().copied(), Some(b")" | b"else" | b"do"))
                && code.iter().any(|token| matches!(*token, b"if" | b"else" | b"for" | b"while" | b"do")),
            is_self_contained: count(b"{") == count(b"}")
                && matches!(code.last().copied(), Some(b";" | b"}"))
                && code.first().copied() != Some(b"else")
                && !jumps,
        });
    }

    pub fn is_open(&self, line: u32) -> bool {
        self.open.get(line as usize).copied().unwrap_or(false)
    }

    /// The line at which the OpenMP pragmas between two lines start, with the `#if` that holds just them.
    pub fn above_openmp(&self, above: u32, below: u32) -> Option<u32> {
        let first_from = |lines: &[u32], from: u32| lines.get(lines.partition_point(|&line| line < from)).copied();
        let mut line = first_from(&self.openmp_lines, above + 1).filter(|&line| line < below)?;
        while line > above && self.group(line) != self.group(below) {
            line = self.group(line);
        }
        (line > above && first_from(&self.code_lines, line) == Some(below)).then_some(line)
    }

    pub fn changes_macros(&self, lines: Range<u32>) -> bool {
        self.definitions
            .get(self.definitions.partition_point(|&line| line < lines.start))
            .is_some_and(|line| lines.contains(line))
    }

    pub fn ends_at(&self, line: u32) -> bool {
        line as usize + 2 >= self.open.len()
    }

    pub fn group(&self, line: u32) -> u32 {
        self.groups.get(line as usize).copied().unwrap_or(0)
    }

    /// The inactive branches that lie after the line `above` and before the line `below`.
    pub fn inactive_between(&self, above: u32, below: u32) -> &[Inactive] {
        let first = self.inactive.partition_point(|block| block.lines.start <= above);
        let rest = &self.inactive[first..];
        &rest[..rest.partition_point(|block| block.lines.end < below)]
    }
}
