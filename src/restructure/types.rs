//! The types of new variables, in words that follow the user's own, so that another typedef, kind or `-D` flag reaches them too.
//!
//! A type is spelled as the declaration of its model spells it. Where that cannot be told for certain, the compiler is asked,
//! with `__typeof__` or `kind`.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::code::{Token, c_tokens, closer_of, declared, flat, is_declaration, split, type_statement};
use super::scene::Scene;
use super::steps::is_builtin;
use crate::ir::{ProcId, Type, VarId};
use crate::source::Span;

/// What a declaration says of its variable, and not of the type.
const STORAGE_WORDS: [&str; 4] = ["register", "static", "const", "extern"];

static IMPLICIT_TYPE: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"(?i-u)implicit\s*[cdilrt]").ok());

impl Scene<'_> {
    /// The type of a scalar, as the top of the region can write it.
    pub fn type_of(&self, var: VarId) -> Option<String> {
        if !self.style.is_c() {
            return self.fortran_type_like(var, self.program.vars[var].ty);
        }
        let asked = (!self.is_declared_here(var)).then(|| format!("__typeof__({})", self.name(var)));
        self.written_c_type(var).or(asked)
    }

    /// The type of an array's numbers, after `subscripts` subscripts in C. In C, the array must be in scope.
    pub fn type_like(&self, var: VarId, subscripts: usize, ty: Type) -> Option<String> {
        if !self.style.is_c() {
            return self.fortran_type_like(var, ty);
        }
        Some(format!("__typeof__({}{})", self.name(var), "[0]".repeat(subscripts)))
    }

    /// A Fortran type of a fixed kind.
    pub fn fixed_type(&self, ty: Type) -> Option<String> {
        let (word, kind) = word_and_kind(ty)?;
        Some(self.style.keyword(&format!("{word}({kind})")))
    }

    /// The type of a Fortran variable or component that is visible around the region.
    pub fn type_by_kind(&self, designator: &str, ty: Type) -> Option<String> {
        // Every kind holds the same two values.
        if ty == Type::Bool {
            return Some(self.style.keyword("logical"));
        }
        let (word, _) = word_and_kind(ty)?;
        if !is_builtin(self, "kind", self.stmts[0])
            || self.names_inner(&self.style.tokens(designator), &self.fortran_statements()?)
        {
            return None;
        }
        Some(format!("{}({designator}))", self.style.keyword(&format!("{word}(kind"))))
    }

    /// Whether a C variable is declared on the region's lines.
    fn is_declared_here(&self, var: VarId) -> bool {
        self.program.vars[var].scope.start >= self.program.stmts[self.stmts[0]].positions.start
            && self.program.procs[self.proc].locals.contains(&var)
    }

    fn fortran_type_like(&self, var: VarId, ty: Type) -> Option<String> {
        word_and_kind(ty)?;
        let (key, here) = (self.key_of(var), self.fortran_statements()?);
        let found: Vec<Vec<Token>> = here.iter().filter_map(|tokens| type_in(tokens, &key)).collect();
        let written = match &found[..] {
            [] => self.written_fortran_type(self.proc, var),
            [only] => Some(only.clone()),
            _ => return None,
        };
        match written.filter(|tokens| !self.names_inner(tokens, &here)) {
            Some(tokens) => Some(flat(&tokens)),
            None => self.type_by_kind(self.name(var), ty),
        }
    }

    fn fortran_statements(&self) -> Option<Vec<Vec<Token>>> {
        self.style.statements(&self.reading.sources[self.file].text(self.lines.clone()), self.lines.start)
    }

    /// Whether some tokens have a name that the region declares. A new declaration would stand above that.
    fn names_inner(&self, tokens: &[Token], region: &[Vec<Token>]) -> bool {
        tokens.iter().any(|token| region.iter().any(|statement| type_in(statement, &token.key).is_some()))
    }

    /// The type that a procedure's own type statements or IMPLICIT rules give a variable.
    pub fn written_fortran_type(&self, id: ProcId, var: VarId) -> Option<Vec<Token>> {
        let (proc, key) = (&self.program.procs[id], self.key_of(var));
        if !proc.locals.iter().filter(|&&other| self.key_of(other) == key).eq([&var]) {
            return None;
        }
        let (file, style) = (&self.reading.sources[proc.span.file], self.reading.style(proc.span.file)?);
        let end = self.body_of(id)?.1.start;
        let statements = style.statements(&file.text(proc.span.line..end), proc.span.line)?;
        // These have names of their own.
        let is_scope = |tokens: &Vec<Token>| tokens[0].is_any(&["interface", "abstract", "end", "endtype", "block"]);
        let own: Vec<&Vec<Token>> = statements.iter().take_while(|tokens| !is_scope(tokens)).collect();
        let in_type =
            own.iter().position(|tokens| tokens[0].is("type") && tokens.get(1).is_some_and(|next| !next.is("(")));
        if let Some(found) = own[..in_type.unwrap_or(own.len())].iter().find_map(|tokens| type_in(tokens, &key)) {
            return Some(found);
        }
        let macros = self.reading.macros(proc.span.file)?;
        let may_declare = |tokens: &&Vec<Token>| {
            tokens[0].is("include") || macros.defines(&tokens[0].text) || tokens.iter().any(|token| token.is(";"))
        };
        if own.len() < statements.len() || own.iter().any(may_declare) || proc.name.eq_ignore_ascii_case(&key) {
            return None;
        }
        let letter = key.chars().next()?;
        if let Some(found) = own.iter().find_map(|tokens| implicit_type_in(tokens, letter)) {
            return Some(found);
        }
        let has_host_rules = !proc.is_external && !proc.is_main && IMPLICIT_TYPE.as_ref()?.is_match(&file.bytes);
        let (word, ty) =
            if ('i'..='n').contains(&letter) { ("integer", Type::INT) } else { ("real", Type::Real { bytes: 4 }) };
        (!has_host_rules && self.declared_type(var) == Some(ty)).then(|| style.tokens(&style.keyword(word)))
    }

    /// The type with which the function declares a scalar, above the region or in it.
    pub fn written_c_type(&self, var: VarId) -> Option<String> {
        let (proc, name) = (&self.program.procs[self.proc], self.name(var));
        let last = self.program.stmts[self.stmts[self.stmts.len() - 1]].positions.end;
        let is_namesake = |&&other: &&VarId| self.name(other) == name && self.program.vars[other].scope.start <= last;
        let namesakes: Vec<VarId> = proc.locals.iter().filter(is_namesake).copied().collect();
        let tokens = c_tokens(&self.reading.sources[self.file].text(proc.span.line..self.lines.end), proc.span.line);
        let is_local = |word: &str| proc.locals.iter().any(|&local| self.name(local) == word);
        let all = c_declarations(&tokens).filter_map(|range| declared(&tokens[range], &is_local)).flatten();
        let all: Vec<_> = all.filter(|own| own.declarator[own.name].is(name)).collect();
        // A macro may declare one, and a conditional may declare it twice.
        if all.len() != namesakes.len() {
            return None;
        }
        let own = &all[namesakes.iter().position(|&other| other == var)?];
        let lines = [proc.span.line, self.lines.start];
        let [from, to] = lines.map(|line| self.reading.draft.origin(Span { file: self.file, line }).line);
        let words: Vec<Token> = own.specifiers.iter().filter(|word| !word.is_any(&STORAGE_WORDS)).cloned().collect();
        let is_plain = |word: &Token| {
            word.is_word()
                && !word.is_any(&["auto", "__auto_type", "volatile"])
                && self.macros.expands_alike(from, (self.macros, to), &word.text)
        };
        (own.declarator.len() == 1 && !words.is_empty() && words.iter().all(is_plain)).then(|| flat(&words))
    }
}

pub fn word_and_kind(ty: Type) -> Option<(&'static str, i64)> {
    match ty {
        Type::Int { bytes: 4 | 8, signed: true } => Some(("integer", ty.size()?)),
        Type::Real { bytes: 4 | 8 } => Some(("real", ty.size()?)),
        Type::Complex { bytes: 8 | 16 } => Some(("complex", ty.size()? / 2)),
        _ => None,
    }
}

/// The parameters and the declarations among a function's tokens.
fn c_declarations(tokens: &[Token]) -> impl Iterator<Item = Range<usize>> {
    let body = tokens.iter().position(|token| token.is("{")).unwrap_or(0);
    let starts = (2..tokens.len()).filter(move |&at| {
        let before = &tokens[at - 1];
        let can_start = match at < body {
            true => before.is_any(&["(", ",", ")", ";"]),
            false => before.is_any(&[";", "{", "}"]) || before.is("(") && tokens[at - 2].is("for"),
        };
        can_start && is_declaration(&tokens[at..])
    });
    starts.map(move |start| {
        let mut depth = 0;
        let is_end = |token: &Token| {
            depth += token.nesting();
            depth < 0 || depth == 0 && (token.is(";") || token.is(",") && start < body)
        };
        start..tokens[start..].iter().position(is_end).map_or(tokens.len(), |length| start + length)
    })
}

/// The type that a Fortran statement gives a name.
fn type_in(tokens: &[Token], key: &str) -> Option<Vec<Token>> {
    let (words, entities) = type_statement(tokens).filter(|_| !tokens[0].is("parameter"))?;
    let is_it = |entity: Range<usize>| match &tokens[entity] {
        [function, name, ..] if function.is("function") => name.is(key),
        // A length after the name overrides the kind.
        own @ [name, ..] => name.is(key) && (split(own, 0..own.len(), "*").len() == 1 || own[1].is("=")),
        [] => false,
    };
    if !split(tokens, entities, ",").into_iter().any(is_it) {
        return None;
    }
    Some(tokens[split(tokens, words, ",").into_iter().next()?].to_vec())
}

/// The type that an IMPLICIT statement gives the names that start with a letter.
fn implicit_type_in(tokens: &[Token], letter: char) -> Option<Vec<Token>> {
    if !tokens[0].is("implicit") {
        return None;
    }
    split(tokens, 1..tokens.len(), ",").into_iter().find_map(|rule| {
        let open = rule.clone().rfind(|&at| tokens[at].is("(") && closer_of(tokens, at) == Some(rule.end - 1))?;
        let covers = |letters: Range<usize>| {
            let [first, last] = [letters.start, letters.end - 1].map(|at| tokens[at].key.chars().next());
            first <= Some(letter) && Some(letter) <= last
        };
        split(tokens, open + 1..rule.end - 1, ",").into_iter().any(covers).then(|| tokens[rule.start..open].to_vec())
    })
}
