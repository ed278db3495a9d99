//! What a file's macros hide from its tokens.

use bstr::ByteSlice;
use rustc_hash::{FxHashMap, FxHashSet};

use super::layout;
use super::token::{Token, closer_of, from_latin_1};
use crate::front::preprocessed;
use crate::source::{Compiler, FortranFlags, Result, SourceFile};

#[derive(Debug, Default)]
pub struct Macros {
    /// Every definition that a name ever has.
    definitions: FxHashMap<String, Vec<Definition>>,
    /// The first line of preprocessed code that has each word. For a type or an enumerator, that declares it.
    first_uses: FxHashMap<String, (String, u32)>,
    /// The line of the file itself from which each word or macro is known.
    known_from: FxHashMap<String, u32>,
    /// The lines of the file itself that define or undefine each macro, and which of the two.
    switches: FxHashMap<String, Vec<(u32, bool)>>,
}

#[derive(Debug, PartialEq)]
struct Definition {
    text: String,
    /// The words in it that are not its parameters.
    words: Vec<String>,
    /// Whether it has no operator or argument outside parentheses, and whether it is all in one pair.
    is_closed: bool,
    is_bracketed: bool,
    /// Whether it makes names or strings of its arguments, or has words that only the compiler knows.
    is_opaque: bool,
}

impl Macros {
    pub fn of(file: &SourceFile, compiler: &Compiler, flags: &FortranFlags) -> Result<Self> {
        let (mut macros, mut own_line) = (Self::default(), 0);
        for (path, line, text) in preprocessed(file, compiler, flags)? {
            own_line = if path == file.path { line } else { own_line };
            if let Some(name) = text.strip_prefix(b"#undef ") {
                macros.switches.entry(from_latin_1(name.trim())).or_default().push((own_line, false));
            }
            let Some(definition) = text.strip_prefix(b"#define ") else {
                for word in layout::c(&text, 1).into_iter().filter(Token::is_word) {
                    macros.known_from.entry(word.text.clone()).or_insert(own_line);
                    macros.first_uses.entry(word.text).or_insert_with(|| (path.display().to_string(), line));
                }
                continue;
            };
            let tokens = layout::c(definition, 1);
            let takes_arguments = tokens.get(1).is_some_and(|next| next.is("(") && next.blanks.is_empty());
            let end = if takes_arguments { closer_of(&tokens, 1).unwrap_or(0) } else { 0 };
            let Some((name, (parameters, body))) = tokens.first().zip(tokens.split_at_checked(end + 1)) else {
                continue;
            };
            let is_parameter = |word: &Token| word.is_word() && parameters[1..].iter().any(|other| other.is(&word.key));
            let is_free = |word: &&Token| word.is_word() && !is_parameter(word);
            let is_outside = |at: usize| body[..at].iter().map(Token::nesting).sum::<i32>() == 0;
            let has_bare_argument = (0..body.len()).any(|at| is_parameter(&body[at]) && is_outside(at));
            let has_no_operator =
                body.len() == 1 || body.iter().all(|token| token.is_word() || token.is_any(&["(", ",", ")"]));
            let is_number = body.len() > 1 && body[0].text.starts_with(|c: char| c.is_ascii_digit());
            let is_bracketed = closer_of(body, 0).is_some_and(|at| at > 0 && at + 1 == body.len());
            macros.known_from.entry(name.text.clone()).or_insert(own_line);
            macros.switches.entry(name.text.clone()).or_default().push((own_line, true));
            macros.definitions.entry(name.text.clone()).or_default().push(Definition {
                text: from_latin_1(definition.trim()),
                words: body.iter().filter(is_free).map(|word| word.text.clone()).collect(),
                is_closed: has_no_operator && !has_bare_argument || is_bracketed,
                is_bracketed,
                is_opaque: body.iter().any(|token| token.is("#")) && !is_number && !is_literal_suffix(body),
            });
        }
        Ok(macros)
    }

    pub fn defines(&self, word: &str) -> bool {
        self.definitions.contains_key(word)
    }

    /// Whether the preprocessed file has a word anywhere.
    pub fn knows(&self, word: &str) -> bool {
        self.defines(word) || self.first_uses.contains_key(word)
    }

    pub fn is_known_before(&self, word: &str, line: u32) -> bool {
        self.known_from.get(word).is_none_or(|&known| known < line)
    }

    /// The words that the macros among some may expand to. `None` if they cannot all be told.
    pub fn hidden_in<'a>(&'a self, words: impl Iterator<Item = &'a str>) -> Option<FxHashSet<&'a str>> {
        let (mut pending, mut hidden): (Vec<&str>, _) = (words.collect(), FxHashSet::default());
        while let Some(word) = pending.pop() {
            // It hides no variable, and no step moves it without `checks`.
            if word == "assert" {
                continue;
            }
            (!["__LINE__", "__COUNTER__", "__func__", "__FILE__"].contains(&word)).then_some(())?;
            for definition in self.definitions.get(word).into_iter().flatten() {
                (!definition.is_opaque).then_some(())?;
                pending.extend(definition.words.iter().map(String::as_str).filter(|word| hidden.insert(*word)));
            }
        }
        Some(hidden)
    }

    /// Whether an operator beside a word takes all that it expands to as one operand.
    pub fn is_closed(&self, word: &str) -> bool {
        let is_closed = |word: &str| self.definitions.get(word).into_iter().flatten().all(|found| found.is_closed);
        let is_bracketed = |found: &Definition| found.is_bracketed;
        self.definitions.get(word).is_some_and(|all| all.iter().all(is_bracketed))
            || is_closed(word)
                && self.hidden_in([word].into_iter()).is_some_and(|hidden| hidden.into_iter().all(is_closed))
    }

    /// Whether a word expands at a line as it does at a line of another file, or of this one.
    pub fn expands_alike(&self, line: u32, (other, other_line): (&Self, u32), word: &str) -> bool {
        let (own, others) = (self.definitions.get(word), other.definitions.get(word));
        let is_steady = |all: &Vec<Definition>| all.iter().all(|found| *found == all[0]);
        own.into_iter().chain(others).all(is_steady)
            && own.map(|all| &all[0]) == others.map(|all| &all[0])
            && self.is_defined_at(word, line) == other.is_defined_at(word, other_line)
    }

    pub fn is_defined_at(&self, word: &str, line: u32) -> bool {
        let last = self.switches.get(word).and_then(|all| all.iter().rfind(|&&(at, _)| at < line));
        last.is_some_and(|&(_, is_defined)| is_defined)
    }

    /// Whether one line of one header brings a word into both files.
    pub fn declares_alike(&self, other: &Self, word: &str) -> bool {
        self.first_uses.get(word).is_some_and(|place| Some(place) == other.first_uses.get(word))
    }
}

/// `x##f`, which gives a number a type.
fn is_literal_suffix(body: &[Token]) -> bool {
    matches!(body, [_, first, second, suffix]
        if first.is("#") && second.is("#") && suffix.text.chars().all(|c| "fFlLuU".contains(c)))
}
