//! A token with the layout around it, and lists of them.

use std::ops::Range;

use crate::source::SourceFile;

#[derive(Clone, Debug, Default)]
pub struct Token {
    pub text: String,
    /// The text as the language compares it.
    pub key: String,
    /// The blanks before it, or its indentation if it starts a line.
    pub blanks: String,
    pub start: Option<Box<LineStart>>,
    /// The comment after it, if it ends its line.
    pub tail: String,
    /// Whether it was the last of its line.
    pub ends_line: bool,
    /// Its line in the text that was read; 0 if it is new.
    pub line: u32,
    /// The bytes before it on that line.
    pub column: u32,
}

/// What comes before the indentation of a line.
#[derive(Clone, Debug, Default)]
pub struct LineStart {
    /// What continues the line above.
    pub joint: String,
    /// Comment lines and empty ones.
    pub above: Vec<String>,
    /// Fortran's label or continuation mark.
    pub margin: String,
    pub continues: bool,
    /// What a fixed-form line has past its last column.
    pub sequence: String,
}

/// A variable with its subscripts or arguments.
pub struct Reference {
    pub range: Range<usize>,
    pub subscripts: Vec<Range<usize>>,
}

impl Token {
    pub fn is(&self, key: &str) -> bool {
        self.key == key
    }

    pub fn is_any(&self, keys: &[&str]) -> bool {
        keys.contains(&self.key.as_str())
    }

    /// Where it starts in the file that it was read from.
    pub fn offset(&self, file: &SourceFile) -> u32 {
        file.start_of(self.line) as u32 + self.column
    }

    pub fn is_word(&self) -> bool {
        self.text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') && !self.text.ends_with(['"', '\''])
    }

    pub fn nesting(&self) -> i32 {
        match self.text.as_str() {
            "(" | "[" | "{" => 1,
            ")" | "]" | "}" => -1,
            _ => 0,
        }
    }

    /// The label of the Fortran statement that it starts.
    pub fn label(&self) -> Option<u32> {
        let start = self.start.as_ref().filter(|start| !start.continues)?;
        let field: String = start.margin.chars().filter(|c| !c.is_whitespace()).collect();
        field.parse().ok()
    }

    /// Gives it the place in the layout that another has.
    pub fn lead_like(&mut self, other: &Self) {
        (self.blanks, self.start, self.line) = (other.blanks.clone(), other.start.clone(), other.line);
    }
}

/// The position of the bracket that closes the one at `open`.
pub fn closer_of(tokens: &[Token], open: usize) -> Option<usize> {
    let mut depth = 0;
    (open..tokens.len()).find(|&at| {
        depth += tokens[at].nesting();
        depth <= 0
    })
}

/// The parts of a range between its separators outside brackets.
pub fn split(tokens: &[Token], range: Range<usize>, separator: &str) -> Vec<Range<usize>> {
    let (mut parts, mut start, mut depth) = (Vec::new(), range.start, 0);
    for at in range.clone() {
        depth += tokens[at].nesting();
        if depth == 0 && tokens[at].is(separator) {
            parts.push(start..at);
            start = at + 1;
        }
    }
    parts.push(start..range.end.max(start));
    parts
}

/// Tokens on one line, without their comments.
pub fn flat(tokens: &[Token]) -> String {
    let spaced = |(at, token): (usize, &Token)| {
        let is_apart = at > 0 && (token.start.is_some() || !token.blanks.is_empty());
        format!("{}{}", if is_apart { " " } else { "" }, token.text)
    };
    tokens.iter().enumerate().map(spaced).collect()
}

/// What stands before a member's name.
pub fn selectors(is_fortran: bool) -> &'static [&'static str] {
    if is_fortran { &["%"] } else { &[".", "->"] }
}

/// The uses of a name that are not members, in order. C's subscripts are each in `[]`, and Fortran's in one `()`.
pub fn references(tokens: &[Token], key: &str, is_fortran: bool) -> Vec<Reference> {
    let is_use = |&at: &usize| tokens[at].is(key) && (at == 0 || !tokens[at - 1].is_any(selectors(is_fortran)));
    let reference = |at: usize| {
        let (mut end, mut subscripts) = (at + 1, Vec::new());
        let opens = |end: usize| tokens.get(end).is_some_and(|next| next.is(if is_fortran { "(" } else { "[" }));
        while let Some(close) = opens(end).then(|| closer_of(tokens, end)).flatten() {
            subscripts.extend(split(tokens, end + 1..close, if is_fortran { "," } else { "" }));
            end = close + 1;
            if is_fortran {
                break;
            }
        }
        Reference { range: at..end, subscripts }
    };
    (0..tokens.len()).filter(is_use).map(reference).collect()
}

pub fn from_latin_1(bytes: &[u8]) -> String {
    bytes.iter().copied().map(char::from).collect()
}

pub fn to_latin_1(text: &str) -> Vec<u8> {
    text.chars().map(|c| c as u8).collect()
}
