//! The real preprocessor, run so that integer macros keep their names.
//!
//! A first pass resolves only the directives. Each integer macro's body is then put between two
//! marker words, and a second pass expands everything. The markers show where each value came from.

use std::path::Path;

use bstr::ByteSlice;
use rustc_hash::{FxHashMap, FxHashSet};

use super::lexer::{Lexeme, lex, words};
use super::tokens::{Token, Tokens, nesting};
use crate::front::cpp::{Included, Origin, clashing_name, compiler_input, object_macro};
use crate::source::{Compiler, Result, SourceFile};

const OPEN: &str = "__genacc_open";
const CLOSE: &str = "__genacc_close";
const UNIT_START: &str = "#pragma genacc_unit_start\n";
const UNIT_END: &str = "#pragma genacc_unit_end\n";

#[derive(Debug, Default)]
pub struct Macro {
    pub name: String,
    pub body: Vec<u8>,
    /// The macro whose name is all of its body.
    pub alias: Option<u32>,
    /// The tokens, by origin, for which the name stands for this body.
    pub visible: std::ops::Range<u32>,
}

#[derive(Debug, Default)]
pub struct Preprocessed {
    pub tokens: Tokens,
    pub files: Vec<Included>,
    pub macros: Vec<Macro>,
    /// For each pragma, the origin of the token that follows it, and its text.
    pub pragmas: Vec<(u32, Vec<u8>)>,
    /// Each macro without arguments, with the origin of the first token after its definition.
    pub macro_names: Vec<(String, u32)>,
    /// The name of every macro, the system's too.
    pub defined: FxHashSet<Vec<u8>>,
    /// Whether some integer macros were expanded without markers.
    pub lost_macro_names: bool,
    /// The names and bodies of those.
    pub unmarked: Vec<(String, Vec<u8>)>,
    pub omits_assertions: bool,
    /// Whether `bool`, `true` and their kin are keywords.
    pub is_c23: bool,
    /// A macro that the compiler would expand inside a directive.
    pub clashing_macro: Option<String>,
    /// Whether `max` or `min` is a macro when math.h is read.
    pub has_macros_above_math: bool,
}

/// Preprocesses some files. They share one run of the second pass, as starting a compiler takes as long as using it.
pub fn preprocess(files: &[&SourceFile], compiler: &Compiler) -> Vec<Result<Preprocessed>> {
    let resolve = |file: &&SourceFile| compiler.resolve_directives(&file.path, &["-E"], &compiler_input(file));
    let resolved: Vec<Vec<u8>> = files.iter().map(resolve).map(|text| unindented(&text.unwrap_or_default())).collect();
    let together =
        expand(files.iter().zip(&resolved).map(|(file, text)| (*file, text.as_slice())), &Default::default(), compiler);
    let mut together = together.into_iter().flatten();
    let finish = |(file, resolved): (&&SourceFile, &Vec<u8>)| {
        let alone = |skipped: &Pasted| expand(std::iter::once((*file, resolved.as_slice())), skipped, compiler)?.pop();
        let marked = match together.next().filter(|_| !resolved.is_empty()).or_else(|| alone(&Default::default())) {
            Some((_, pasted)) if !pasted.is_empty() => alone(&pasted),
            first => first,
        };
        if let Some((unit, _)) = marked.filter(|(_, pasted)| pasted.is_empty() && !resolved.is_empty()) {
            return Ok(unit);
        }
        // Some valid uses of `__COUNTER__` and `##` fail above; a real error fails here too.
        let mut unit = Preprocessed { lost_macro_names: true, ..Preprocessed::default() };
        unit.read_tokens(&file.path, &compiler.run(&file.path, &["-E", "-dD"], &compiler_input(file))?, true);
        Ok(unit)
    };
    files.iter().zip(&resolved).map(finish).collect()
}

/// The first pass keeps the blanks before a directive, and puts them before the line marker of an `#include` too.
fn unindented(resolved: &[u8]) -> Vec<u8> {
    let lines = resolved.lines_with_terminator();
    lines
        .flat_map(|line| if line.trim_ascii_start().starts_with(b"#") { line.trim_ascii_start() } else { line })
        .copied()
        .collect()
}

/// The macros whose markers `##` glued to something.
type Pasted = FxHashSet<usize>;

/// The second pass over the first one's output, with all integer macros marked but the `skipped`.
fn expand<'a>(
    units: impl Iterator<Item = (&'a SourceFile, &'a [u8])>,
    skipped: &Pasted,
    compiler: &Compiler,
) -> Option<Vec<(Preprocessed, Pasted)>> {
    let (mut text, mut marked, mut previous) = (Vec::new(), Vec::new(), &[][..]);
    for (file, resolved) in units {
        for name in previous.lines().filter_map(|line| words(line.strip_prefix(b"#define ")?).next()) {
            text.extend([b"#undef ", name, b"\n"].concat());
        }
        let mut unit = Preprocessed { lost_macro_names: !skipped.is_empty(), ..Preprocessed::default() };
        text.extend_from_slice(if marked.is_empty() { b"" } else { UNIT_START.as_bytes() });
        text.extend(unit.mark_macros(&file.path, resolved, skipped));
        text.extend_from_slice(UNIT_END.as_bytes());
        marked.push((file, unit));
        previous = resolved;
    }
    let expanded =
        compiler.run_without_flags(&marked.first()?.0.path, Compiler::expansion_options(&text), &text).ok()?;
    let parts: Vec<&[u8]> =
        expanded.split_str(UNIT_START).filter_map(|part| Some(part.split_once_str(UNIT_END)?.0)).collect();
    let read = |((file, mut unit), part): ((&SourceFile, Preprocessed), &&[u8])| {
        let pasted = unit.read_tokens(&file.path, part, false);
        (unit, pasted)
    };
    (parts.len() == marked.len()).then(|| marked.into_iter().zip(&parts).map(read).collect())
}

fn is_integer_expression(body: &[u8]) -> bool {
    let is_integer = |text: &[u8]| text.starts_with(b"0x") || text.find_byteset(".eE").is_none();
    let is_allowed = |(lexeme, range): (Lexeme, std::ops::Range<usize>)| match lexeme {
        Lexeme::Number => is_integer(&body[range]),
        _ => matches!(&body[range], b"(" | b")" | b"+" | b"-" | b"*" | b"/" | b"<<"),
    };
    body.iter().any(u8::is_ascii_digit) && lex(body).all(is_allowed)
}

/// Whether a body is one operand that only combines integers, casts and the macros in `known`.
fn is_derived_integer(body: &[u8], known: &FxHashMap<Vec<u8>, u32>) -> bool {
    let tokens: Vec<(Lexeme, &[u8])> = lex(body).map(|(lexeme, range)| (lexeme, &body[range])).collect();
    let is_allowed = |&(lexeme, text): &(Lexeme, &[u8])| match lexeme {
        Lexeme::Word => known.contains_key(text) || matches!(text, b"int" | b"long" | b"unsigned" | b"size_t"),
        _ => matches!(text, b"%" | b">>") || is_integer_expression(&[b"1 ", text].concat()),
    };
    let has_value = tokens.iter().any(|(lexeme, text)| *lexeme == Lexeme::Number || known.contains_key(*text));
    has_value && is_one_operand(body) && tokens.iter().all(is_allowed)
}

pub fn is_one_operand(body: &[u8]) -> bool {
    let (tokens, mut depth) = (lex(body).count(), 0);
    let first_end = lex(body).position(|(_, range)| {
        depth += nesting(&body[range]);
        depth == 0
    });
    first_end == Some(tokens.wrapping_sub(1))
}

/// The macro number in each marker that occurs in a word.
fn marker_numbers<'a>(word: &'a [u8], marker: &'static str) -> impl Iterator<Item = usize> + 'a {
    word.split_str(marker).skip(1).filter_map(|rest| rest.split_str("_").next()?.to_str().ok()?.parse().ok())
}

impl Preprocessed {
    fn mark_macros(&mut self, main: &Path, resolved: &[u8], skipped: &Pasted) -> Vec<u8> {
        let mut origin = Origin::new(main, &mut self.files);
        let (mut marked, mut operands) = (Vec::with_capacity(resolved.len()), FxHashMap::default());
        for line in resolved.lines() {
            let is_users = !origin.advance(line, &mut self.files) && !self.files[origin.file].is_system;
            if is_users && !line.trim().is_empty() {
                self.files[origin.file].active_lines.insert(origin.line);
            }
            let is_integer = |body: &[u8]| is_integer_expression(body) || is_derived_integer(body, &operands);
            match object_macro(line).filter(|(_, body)| is_users && is_integer(body)) {
                Some((name, body)) => {
                    let alias = operands.get(body.trim()).copied();
                    if is_one_operand(body) {
                        operands.insert(name.to_vec(), self.macros.len() as u32);
                    }
                    let (number, name) = (self.macros.len(), name.to_str_lossy().into_owned());
                    let wrapped = format!("#define {name} {OPEN}{number}_ {} {CLOSE}{number}_", body.as_bstr());
                    marked.extend_from_slice(if skipped.contains(&number) { line } else { wrapped.as_bytes() });
                    self.macros.push(Macro { name, body: body.to_vec(), alias, visible: 0..0 });
                }
                None => marked.extend_from_slice(line),
            }
            marked.push(b'\n');
        }
        marked
    }

    fn read_tokens(&mut self, main: &Path, expanded: &[u8], note_active_lines: bool) -> Pasted {
        let mut origin = Origin::new(main, &mut self.files);
        let (mut pasted, mut opened) = (FxHashSet::default(), Vec::new());
        for line in expanded.lines() {
            if origin.advance(line, &mut self.files) {
                continue;
            }
            let is_users = !self.files[origin.file].is_system;
            if note_active_lines && is_users && !line.trim().is_empty() {
                self.files[origin.file].active_lines.insert(origin.line);
            }
            if line.starts_with(b"#") {
                self.defined.extend(line.strip_prefix(b"#define ").and_then(|rest| words(rest).next()).map(Vec::from));
                match object_macro(line) {
                    Some((b"NDEBUG", _)) => self.omits_assertions = true,
                    Some((b"HUGE_VAL", _)) => {
                        self.has_macros_above_math |=
                            [b"max", b"min"].iter().any(|name| self.defined.contains(&name[..]))
                    }
                    Some((b"__STDC_VERSION__", version)) => self.is_c23 = version > &b"201710L"[..],
                    _ => {}
                }
                if is_users {
                    self.read_directive(line);
                }
                continue;
            }
            for (lexeme, range) in lex(line).filter(|(lexeme, _)| *lexeme != Lexeme::Comment) {
                let text = &line[range];
                let next = self.tokens.count();
                let can_be_marker = text.len() > OPEN.len() && matches!(lexeme, Lexeme::Word | Lexeme::Number);
                let markers = || marker_numbers(text, OPEN).chain(marker_numbers(text, CLOSE));
                match can_be_marker.then(|| markers().next()).flatten().filter(|&number| number < self.macros.len()) {
                    None => self.tokens.push(Token::new(lexeme, next, origin.file as u32, origin.line), text),
                    Some(number) if text == format!("{OPEN}{number}_").as_bytes() => opened.push(next),
                    Some(number) if text == format!("{CLOSE}{number}_").as_bytes() => {
                        if let Some(first) = opened.pop().filter(|&first| first < next) {
                            self.tokens[first].expansion = Some((number as u32, next - first));
                        }
                    }
                    Some(_) => pasted.extend(markers()),
                }
            }
        }
        pasted
    }

    fn read_directive(&mut self, line: &[u8]) {
        let here = self.tokens.count();
        if let Some(name) = line.strip_prefix(b"#define ").and_then(clashing_name) {
            self.clashing_macro = Some(name.to_owned());
        }
        self.macro_names.extend(object_macro(line).map(|(name, _)| (name.to_str_lossy().into_owned(), here)));
        if let Some((name, body)) = object_macro(line)
            .filter(|(name, body)| self.lost_macro_names && !name.starts_with(b"__") && is_integer_expression(body))
        {
            self.unmarked.push((name.to_str_lossy().into_owned(), body.to_vec()));
        }
        if let Some(text) = line.strip_prefix(b"#pragma") {
            self.pragmas.push((here, text.to_vec()));
        } else if let Some(name) = line.strip_prefix(b"#undef ").or(object_macro(line).map(|(name, _)| name)) {
            for earlier in self.macros.iter_mut().filter(|earlier| earlier.name.as_bytes() == name.trim()) {
                earlier.visible.end = earlier.visible.end.min(here);
            }
            if let Some(defined) = marker_numbers(line, OPEN).next().and_then(|number| self.macros.get_mut(number)) {
                defined.visible = here..u32::MAX;
            }
        }
    }
}
