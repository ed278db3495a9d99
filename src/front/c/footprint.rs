//! What can be told of C code from its tokens alone, for the code of builds that are not parsed.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::conditionals::{Code, Definition};
use super::keywords::{Keyword, keyword, standard_spelling};
use super::tokens::nesting;

/// What some code may use, through every definition of its macros and of the functions that this build lacks.
#[derive(Debug, Default)]
pub struct Footprint {
    /// The words that mean what they do where the code stands.
    pub names: BTreeSet<Vec<u8>>,
    /// Those in functions, which mean what they do at file scope.
    pub global_names: BTreeSet<Vec<u8>>,
    /// The functions whose bodies it covers.
    pub functions: BTreeSet<Vec<u8>>,
    pub assigned: BTreeSet<Vec<u8>>,
    /// The pointers that it declares, which may hide a variable from the code after it.
    pub pointers: BTreeSet<Vec<u8>>,
    pub stores_elements: bool,
    /// Whether it jumps, frees storage, or stores to something that has no plain name.
    pub is_unruly: bool,
}

#[derive(Clone, Copy)]
struct Meaning<'a> {
    code: &'a [&'a [u8]],
    parameters: &'a [&'a [u8]],
    is_function: bool,
    /// Whether it is a function of this build, whose names the program knows.
    is_parsed: bool,
}

#[derive(Default)]
pub struct Meanings<'a>(FxHashMap<&'a [u8], Vec<Meaning<'a>>>);

impl<'a> Meanings<'a> {
    pub fn add_macro(&mut self, Definition { name, parameters, body, .. }: &'a Definition<'a>) {
        self.0.entry(name).or_default().push(Meaning { code: body, parameters, is_function: false, is_parsed: false });
    }

    pub fn add_function(&mut self, name: &'a [u8], code: &'a [&'a [u8]], is_parsed: bool) {
        self.0.entry(name).or_default().push(Meaning { code, parameters: &[], is_function: true, is_parsed });
    }

    pub fn footprint(&self, code: &'a [&'a [u8]]) -> Footprint {
        let (mut found, mut seen) = (Footprint::default(), FxHashSet::default());
        let mut pending = vec![Meaning { code, parameters: &[], is_function: false, is_parsed: false }];
        while let Some(next) = pending.pop() {
            found.add_effects(next);
            for &word in
                next.code.iter().filter(|word| is_name(word) && !next.parameters.contains(word) && !next.is_parsed)
            {
                if next.is_function { &mut found.global_names } else { &mut found.names }.insert(word.to_vec());
                if seen.insert((word, next.is_function)) {
                    let meanings = self.0.get(word).into_iter().flatten();
                    found.functions.extend(meanings.clone().any(|own| own.is_function).then(|| word.to_vec()));
                    pending.extend(
                        meanings.map(|&own| Meaning { is_function: own.is_function || next.is_function, ..own }),
                    );
                }
            }
        }
        found
    }
}

impl Footprint {
    fn add_effects(&mut self, Meaning { code, parameters, is_function, .. }: Meaning) {
        let token = |at: usize| code.get(at).copied().unwrap_or_default();
        let is_type = |word: &[u8]| is_name(word) || matches!(keyword(word), Some(Keyword::Type | Keyword::Modifier));
        let is_declared = |at: usize| (0..at).rev().map(token).find(|&before| before != b"*").is_some_and(is_type);
        let locals: FxHashSet<&[u8]> = (0..code.len())
            .filter(|&at| is_name(code[at]) && is_declared(at) && token(at.wrapping_sub(1)) != b"*")
            .map(token)
            .collect();
        let has_own_target = code.iter().any(|&word| matches!(word, b"for" | b"while" | b"switch"));
        for (at, &text) in code.iter().enumerate() {
            let (before, after) = (at.wrapping_sub(1), at + 1);
            let target = match text {
                b"free" | b"realloc" => None,
                b"return" | b"goto" if !is_function => None,
                b"break" | b"continue" | b"case" if !has_own_target => None,
                b"++" | b"--" if is_name(token(before)) || matches!(token(before), b"]" | b")") => Some(before),
                b"++" | b"--" => Some(after),
                b"&" if matches!(token(before), b"(" | b",") && matches!(token(after + 1), b")" | b",") => Some(after),
                b"==" | b"!=" | b"<=" | b">=" => continue,
                _ if text.ends_with(b"=") && text.len() <= 3 => Some(before),
                _ => continue,
            };
            match target.map(|at| (token(at.wrapping_sub(1)), token(at), is_declared(at))) {
                Some((_, b"]", _)) => self.stores_elements = true,
                Some((b"*", name, true)) if is_name(name) && !is_function => _ = self.pointers.insert(name.to_vec()),
                Some((_, name, true)) if is_name(name) => {}
                Some((b"." | b"->" | b"*", ..)) | None => self.is_unruly = true,
                Some((_, name, _)) if !is_name(name) || parameters.contains(&name) => self.is_unruly = true,
                Some((_, name, _)) if locals.contains(name) => {}
                Some((_, name, _)) => _ = self.assigned.insert(name.to_vec()),
            }
        }
    }
}

pub fn is_name(token: &[u8]) -> bool {
    token.first().is_some_and(|first| first.is_ascii_alphabetic() || *first == b'_') && keyword(token).is_none()
}

/// A function's name and its tokens.
type Function<'a> = (&'a [u8], &'a [&'a [u8]]);

/// The functions that some top-level code defines, and the rest of it.
pub fn functions_in<'a>(code: &'a [&'a [u8]]) -> (Vec<Function<'a>>, Code<'a>) {
    let (mut functions, mut rest) = (Vec::new(), Vec::new());
    let (mut start, mut depth, mut name, mut has_body) = (0, 0, None, false);
    for (at, &token) in code.iter().enumerate() {
        let before = code.get(at.wrapping_sub(1)).copied().unwrap_or_default();
        if depth == 0 && token == b"(" && is_name(before) {
            name = Some(before);
        }
        has_body |= depth == 0 && token == b"{" && before == b")";
        depth += nesting(token);
        if depth == 0 && (token == b";" || token == b"}" && has_body) {
            match name.take().filter(|_| std::mem::take(&mut has_body)) {
                Some(name) => functions.push((name, &code[start..=at])),
                None => rest.extend(&code[start..=at]),
            }
            start = at + 1;
        }
    }
    rest.extend(&code[start..]);
    (functions, rest)
}

/// Code without what no proof and no clause depends on.
pub fn shape(code: &[&[u8]]) -> Vec<Vec<u8>> {
    let (mut shape, mut at) = (Vec::<Vec<u8>>::new(), 0);
    while let Some(token) = code.get(at).map(|token| standard_spelling(token)) {
        at += 1;
        let (next, last) = (code.get(at).copied().unwrap_or_default(), shape.last().map_or(&[][..], Vec::as_slice));
        let is_number = token[0].is_ascii_digit() || token.len() > 1 && token[0] == b'.' && token != b"...";
        let is_real = is_number && !token.starts_with(b"0x") && token.iter().any(|byte| b".eE".contains(byte));
        let plain: &[u8] = match token {
            b"static" | b"inline" | b"const" | b"restrict" | b"register" | b"#" => continue,
            b"##" | b"f" | b"F" if token == b"##" || at > 1 && matches!(code[at - 2], b"#" | b"##") => continue,
            b"float" | b"double" => b"real",
            b"int" | b"long" | b"int32_t" | b"int64_t" if last == b"int" => continue,
            b"long" | b"int32_t" | b"int64_t" if next != b"double" => b"int",
            [b'"', ..] if last == b"text" => continue,
            [b'"', ..] => b"text",
            _ if is_real => b"0.0",
            // A variable's first value is a size that the plan keeps by its name.
            _ if is_number && last == b"=" && matches!(next, b";" | b",") => b"1",
            _ if next == b"(" => token.strip_suffix(b"f").unwrap_or(token),
            _ => token,
        };
        shape.push(plain.to_vec());
    }
    shape
}
