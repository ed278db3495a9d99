//! What a region takes from the procedure around it.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::PathBuf;

use bstr::ByteSlice;

use crate::analysis::Facts;
use crate::analysis::sections::{Atom, Formula, Part};
use crate::emit::Syntax;
use crate::front::FixedFields;
use crate::ir::{StmtKind, VarId};
use crate::plan::Kernel;
use crate::source::{Form, SourceFile};

/// Why a region cannot be a procedure of its own.
pub type Refused<T> = Result<T, String>;

pub struct Region<'a> {
    pub facts: &'a Facts<'a>,
    pub kernel: &'a Kernel,
    pub file: &'a SourceFile,
    pub syntax: Syntax,
    pub lines: Range<u32>,
    /// The words of its code and of its sections, macros expanded.
    pub words: BTreeSet<String>,
    /// The variables from outside it: arrays, scalars whose values it takes or gives, and scalars that it only uses itself.
    pub arrays: Vec<VarId>,
    pub passed: Vec<VarId>,
    pub local: Vec<VarId>,
}

impl<'a> Region<'a> {
    pub fn new(
        facts: &'a Facts<'a>,
        kernel: &'a Kernel,
        (file, syntax): (&'a SourceFile, Syntax),
        expanded: &[(PathBuf, u32, Vec<u8>)],
    ) -> Refused<Self> {
        let (program, id) = (facts.program, kernel.stmt());
        let (first, after) = program.stmts[id]
            .site
            .before
            .zip(program.stmts[id].site.after)
            .ok_or("it shares its last line with other code")?;
        let mut region = Self {
            facts,
            kernel,
            file,
            syntax,
            lines: first..after,
            words: BTreeSet::new(),
            arrays: Vec::new(),
            passed: Vec::new(),
            local: Vec::new(),
        };
        let mut vars = BTreeSet::new();
        for (inner, stmt) in program.subtree(id) {
            if let StmtKind::Call(_) = stmt.kind {
                return Err(format!("it calls {}", facts.callee_name(inner)));
            }
            stmt.for_each_var(&mut |var| _ = vars.insert(var));
        }
        for (_, section) in &kernel.data {
            vars.insert(section.var);
            formulas(&section.part).into_iter().for_each(|formula| add_vars(formula, &mut vars));
            region.add_words(syntax.section(program, section).as_bytes());
        }
        for line in region.lines.clone() {
            let own = expanded.iter().filter(|entry| entry.1 == line).map(|entry| entry.2.as_slice());
            own.chain([file.line(line)]).for_each(|text| region.add_line(text));
        }
        // A name that ends in a bracket asks for an array's bound.
        let is_named = |var: &VarId| !program.vars[*var].name.is_empty() && !program.vars[*var].name.ends_with(')');
        let scratch: Vec<VarId> = kernel.schedule.loops.iter().flat_map(|spread| &spread.privates).copied().collect();
        let set = facts.scalars_set_in(&[id]);
        for var in vars.into_iter().filter(|var| is_named(var) && !facts.program.is_declared_in(*var, id)) {
            let is_dead =
                || set.contains(&var) && !facts.reads_before_setting(var, &[id]) && !facts.is_read_after(var, id);
            let name = facts.quoted(Some(var));
            match program.vars[var].ty.may_hold_pointers() || program.vars[var].path.is_some() {
                true if scratch.contains(&var) => return Err(format!("each iteration has its own {name}")),
                true if program.vars[var].elements().is_none() || program.vars[var].path.is_some() => {
                    return Err(format!("{name} is no plain array of numbers"));
                }
                true => region.arrays.push(var),
                false if is_dead() => region.local.push(var),
                false => region.passed.push(var),
            }
        }
        Ok(region)
    }

    pub fn name(&self, var: VarId) -> &'a str {
        &self.facts.program.vars[var].name
    }

    /// Whether Fortran code uses a name where only a constant may stand: as a kind, or in a CASE.
    pub fn needs_constant(&self, name: &str) -> bool {
        let conversion = r"\b(real|n?int|an?int|cmplx|floor|ceiling)\s*\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*,\s*";
        let pattern =
            format!(r"(?i-u)([0-9.]_|kind\s*=\s*|{conversion}){0}\b|case\s*\([^)]*\b{0}\b", regex::escape(name));
        let text: Vec<u8> =
            self.lines.clone().flat_map(|line| self.file.line(line)).filter(|&&byte| byte != b'&').copied().collect();
        regex::bytes::Regex::new(&pattern).is_ok_and(|pattern| pattern.is_match(&text))
    }

    pub fn indentation(&self) -> String {
        self.file.indentation(self.facts.program.stmts[self.kernel.stmt()].span.line).to_str_lossy().into_owned()
    }

    fn add_line(&mut self, text: &[u8]) {
        let code = match self.syntax {
            Syntax::C => return self.add_words(text),
            Syntax::Fortran { form: Form::Fixed { columns }, .. } => {
                FixedFields::of(text, columns, false).map_or(&[][..], |fields| &text[fields.body])
            }
            Syntax::Fortran { .. } => text,
        };
        self.add_words(code.split_str("!").next().unwrap_or_default());
    }

    fn add_words(&mut self, text: &[u8]) {
        let text = if self.syntax == Syntax::C { text.to_vec() } else { text.to_ascii_lowercase() };
        for word in text.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_').filter(|word| !word.is_empty()) {
            // A literal's kind follows its digits.
            let word = if word[0].is_ascii_digit() {
                word.split_once_str("_").map_or(&[][..], |(_, kind)| kind)
            } else {
                word
            };
            self.words.insert(word.to_str_lossy().into_owned());
        }
    }
}

fn formulas(part: &Part) -> Vec<&Formula> {
    match part {
        Part::Whole => Vec::new(),
        Part::Behind(..) => Vec::new(),
        Part::Count(first, last) | Part::Between(first, last) => vec![first, last],
        Part::Run(start, last) => start.iter().chain([last]).collect(),
        Part::Element(subscripts) => subscripts.iter().collect(),
    }
}

fn add_vars(formula: &Formula, vars: &mut BTreeSet<VarId>) {
    for atom in formula.0.iter().flat_map(|term| &term.1) {
        match atom {
            Atom::Var(var) => _ = vars.insert(*var),
            Atom::Constant(_) => {}
            Atom::Operation(_, a, b) => [a, b].into_iter().for_each(|side| add_vars(side, vars)),
            Atom::Bracketed(inner) => add_vars(inner, vars),
            Atom::Element(var, subscripts) => {
                vars.insert(*var);
                subscripts.iter().for_each(|subscript| add_vars(subscript, vars));
            }
        }
    }
}
