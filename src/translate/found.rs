//! A directive in its place: the statements that it governs, and what its names stand for.

use std::collections::BTreeMap;

use bstr::ByteSlice;

use crate::emit::Syntax;
use crate::front::{Directive, Family, FixedFields, Lexeme, lex_c};
use crate::ir::{Program, StmtId, StmtKind, VarId};
use crate::source::{Error, FileId, Form, FortranFlags, Result, SourceFile};

const BLOCKS: [&str; 5] = ["parallel", "kernels", "serial", "data", "host_data"];

pub struct Found<'a> {
    pub file: FileId,
    pub source: &'a SourceFile,
    pub syntax: Syntax,
    pub directive: Directive,
    /// The first line of code below it.
    pub next_line: u32,
    /// The statements that follow each other in it.
    pub statements: Vec<StmtId>,
    /// The line of its `end` directive.
    pub end: Option<u32>,
    /// A statement beside it.
    pub anchor: Option<StmtId>,
    pub is_in_procedure: bool,
    /// Whether it governs code that this build leaves out.
    pub is_inactive: bool,
}

pub fn in_file<'a>(
    program: &Program,
    (id, source): (FileId, &'a SourceFile),
    flags: &FortranFlags,
) -> Result<Vec<Found<'a>>> {
    let (syntax, directives) = (Syntax::of(source, flags), Family::OpenAcc.directives(source, flags));
    let code = if directives.is_empty() { Vec::new() } else { code_lines(source, syntax) };
    // The outermost statement that starts on each line.
    let mut starting: BTreeMap<u32, StmtId> = BTreeMap::new();
    for (stmt, own) in
        program.stmts.iter().filter(|(_, own)| own.span.file == id && own.parent.is_some() && !own.is_inactive())
    {
        let is_body = matches!(own.kind, StmtKind::Block)
            && own.site.after.is_none()
            && own.user_directive.is_none()
            && own.site.before.is_none();
        if !is_body || stmt.next() == own.end {
            starting.entry(own.span.line).or_insert(stmt);
        }
    }
    let (mut all, mut open): (Vec<Found>, Vec<usize>) = (Vec::new(), Vec::new());
    for directive in directives {
        let line = directive.line;
        let next_line = code.get(code.partition_point(|&other| other < line)).copied().unwrap_or(u32::MAX - 2);
        let (before, after) = (
            starting.range(..line).next_back().map(|entry| *entry.1),
            starting.range(line..).next().map(|entry| *entry.1),
        );
        let starts_above = |stmt: &StmtId| program.procs[program.stmts[*stmt].proc].span.line < line;
        let anchor = after.filter(starts_above);
        let mut found = Found {
            file: id,
            source,
            syntax,
            directive,
            next_line,
            statements: Vec::new(),
            end: None,
            anchor: anchor.or(before),
            is_in_procedure: anchor.is_some(),
            is_inactive: false,
        };
        let (name, is_loop) = (found.directive.name(), found.directive.has("loop"));
        let unseen = |line: u32| {
            let depth = |word: &[u8]| {
                (1..line).filter_map(|own| preprocessor_word(source, own)).filter(|own| own.starts_with(word)).count()
            };
            let title = "genacc cannot read the statement below this directive";
            let next_step = "`genacc explain` says what it cannot read";
            (depth(b"if") > depth(b"endif"))
                .then_some(true)
                .ok_or_else(|| Error::new(title, next_step).at(&source.path, line))
        };
        if name == "end" && !is_loop && BLOCKS.iter().any(|block| found.directive.has(block)) {
            let opener = open.pop().map(|at| &mut all[at]);
            let opener =
                opener.ok_or_else(|| Error::new("this directive ends nothing", "remove it").at(&source.path, line))?;
            let inside = starting.range(opener.directive.line..line).map(|entry| *entry.1);
            (opener.end, opener.statements) = (Some(line), outermost(program, inside));
            opener.is_inactive = opener.statements.is_empty() && unseen(opener.directive.line)?;
            found.is_inactive = opener.is_inactive;
        } else if name != "end" && is_loop {
            let own = starting.get(&next_line).into_iter().flat_map(|&stmt| program.subtree(stmt));
            let mut loops = own.filter(|(_, stmt)| {
                stmt.span.line == next_line && stmt.counter().is_some() && !stmt.is_implicit_loop()
            });
            found.statements = Vec::from_iter(loops.next().map(|(stmt, _)| stmt));
            found.is_inactive = found.statements.is_empty() && unseen(line)?;
        } else if BLOCKS.contains(&name) && syntax == Syntax::C {
            found.statements = Vec::from_iter(starting.get(&next_line).copied());
            found.is_inactive = found.statements.is_empty() && unseen(line)?;
        } else if BLOCKS.contains(&name) {
            open.push(all.len());
        }
        all.push(found);
    }
    match open.first() {
        Some(&at) => {
            Err(Error::new("this directive has no end", "add its `end` directive")
                .at(&source.path, all[at].directive.line))
        }
        None => Ok(all),
    }
}

/// A preprocessor line's text after its `#`.
pub fn preprocessor_word(file: &SourceFile, line: u32) -> Option<&[u8]> {
    Some(file.line(line).trim_ascii_start().strip_prefix(b"#")?.trim_ascii_start())
}

fn outermost(program: &Program, stmts: impl Iterator<Item = StmtId>) -> Vec<StmtId> {
    let mut kept: Vec<StmtId> = Vec::new();
    for stmt in stmts {
        if kept.last().is_none_or(|&last| !program.contains(last, stmt)) {
            kept.push(stmt);
        }
    }
    kept
}

/// The lines on which something starts that is neither a comment nor the preprocessor's.
pub fn code_lines(file: &SourceFile, syntax: Syntax) -> Vec<u32> {
    let is_preprocessors = |line: u32| {
        let first = (1..=line).rev().find(|&line| !file.is_continued(line - 1)).unwrap_or(line);
        file.line(first).trim_ascii_start().starts_with(b"#")
    };
    let all = (1..=file.line_count()).filter(|&line| !is_preprocessors(line) && !file.is_marked(line));
    match syntax {
        Syntax::Fortran { form: Form::Fixed { columns }, .. } => {
            all.filter(|&line| FixedFields::of(file.line(line), columns, false).is_some()).collect()
        }
        Syntax::Fortran { .. } => {
            all.filter(|&line| !matches!(file.line(line).trim_ascii(), [] | [b'!', ..])).collect()
        }
        Syntax::C => {
            let lines: Vec<u32> = c_words(file).into_iter().map(|(line, _)| line).collect();
            all.filter(|line| lines.binary_search(line).is_ok()).collect()
        }
    }
}

/// The tokens of a C file with their lines, without comments and strings.
pub fn c_words(file: &SourceFile) -> Vec<(u32, Vec<u8>)> {
    let text: Vec<u8> = (1..=file.line_count()).flat_map(|line| [file.line(line), b"\n"].concat()).collect();
    let ends: Vec<usize> = text.find_iter("\n").collect();
    let tokens = lex_c(&text).filter(|(lexeme, _)| !matches!(lexeme, Lexeme::Comment | Lexeme::Text));
    tokens.map(|(_, range)| (ends.partition_point(|&end| end < range.start) as u32 + 1, text[range].to_vec())).collect()
}

impl Found<'_> {
    /// The error for something in it that the dialect cannot say.
    pub fn refusal(&self, what: &str, next_step: &str) -> Error {
        Error::new(format!("`{what}` has no equivalent in this dialect"), next_step)
            .at(&self.source.path, self.directive.line)
    }

    pub fn governs(&self, program: &Program, stmt: StmtId) -> bool {
        self.statements.iter().any(|&own| program.contains(own, stmt))
    }

    pub fn is_same_name(&self, a: &str, b: &str) -> bool {
        a == b || self.syntax != Syntax::C && a.eq_ignore_ascii_case(b)
    }

    pub fn resolve(&self, program: &Program, name: &str) -> Option<VarId> {
        let stmt = &program.stmts[self.statements.first().copied().or(self.anchor)?];
        let proc = &program.procs[stmt.proc];
        let named = |vars: &[VarId]| {
            let is_visible = |var: &&VarId| {
                self.is_same_name(&program.vars[**var].name, name)
                    && program.vars[**var].scope.start <= stmt.positions.end
            };
            let visible = vars.iter().filter(is_visible).copied();
            visible.max_by_key(|&var| program.vars[var].scope.contains(&stmt.positions.start))
        };
        named(&proc.locals).or_else(|| named(&program.units[proc.unit].globals))
    }

    /// The function that the C declaration below it declares.
    pub fn declared_function(&self) -> Option<String> {
        let text: Vec<u8> =
            (self.next_line..self.next_line + 2).flat_map(|line| [self.source.line(line), b" "].concat()).collect();
        let (_, name) = lex_c(text.split_str("(").next()?).last()?;
        Some(text[name].to_str_lossy().into_owned())
    }
}
