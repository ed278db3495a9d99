//! The translated files: the old directives' lines out, the new ones' in, and every other byte as it was.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;

use super::found::{Found, code_lines};
use crate::emit::{Construct, Dialect, Syntax, finish_line, write_line};
use crate::front::preprocessor_word;
use crate::source::{Error, FileId, Form, Result, SourceFile, Sources, Span, is_mark};

enum New {
    Construct {
        construct: Construct,
        indent_like: u32,
        is_marked: bool,
    },
    /// A whole line, without its end.
    Line(Vec<u8>),
}

#[derive(Default)]
pub struct Edits {
    removed: BTreeSet<Span>,
    /// What goes above each line.
    added: BTreeMap<Span, Vec<New>>,
}

impl Edits {
    /// Takes a directive out, and keeps its comments.
    pub fn remove(&mut self, found: &Found) {
        let (file, written) = (found.file, &found.directive.written);
        self.removed.extend(written.lines.iter().map(|&line| Span { file, line }));
        let margin = match found.syntax {
            Syntax::Fortran { form: Form::Fixed { .. }, .. } => &[],
            _ => found.source.indentation(found.directive.line),
        };
        // A comment that goes on below the directive keeps its start.
        let comments = written
            .comments
            .iter()
            .filter(|comment| !is_mark(comment))
            .map(|comment| New::Line([margin, comment].concat()));
        let last = Span { file, line: *written.lines.last().unwrap_or(&found.directive.line) };
        let (open, closed): (Vec<New>, Vec<New>) = comments.partition(
            |new| matches!(new, New::Line(text) if text.trim().starts_with(b"/*") && !text.ends_with(b"*/")),
        );
        self.added.entry(Span { file, line: found.directive.line }).or_default().extend(closed);
        self.added.entry(Span { line: last.line + 1, ..last }).or_default().splice(0..0, open);
    }

    /// Replaces some lines of genacc's.
    pub fn replace(&mut self, file: FileId, lines: &[u32], construct: Construct) {
        let Some(&first) = lines.first() else { return };
        let new = New::Construct { construct, indent_like: first, is_marked: true };
        self.added.entry(Span { file, line: first }).or_default().push(new);
        self.removed.extend(lines.iter().map(|&line| Span { file, line }));
    }

    pub fn put(&mut self, found: &Found, construct: Construct) {
        self.put_above(found, found.directive.line, construct);
    }

    pub fn put_at_end(&mut self, found: &Found, construct: Construct) {
        found.end.into_iter().for_each(|line| self.put_above(found, line, construct.clone()));
    }

    pub fn put_above(&mut self, found: &Found, line: u32, construct: Construct) {
        self.added.entry(Span { file: found.file, line }).or_default().push(new(found, line, construct));
    }

    /// What ends here comes before what starts here, and an inner construct ends before an outer one.
    pub fn put_below(&mut self, found: &Found, line: u32, constructs: impl Iterator<Item = Construct>) {
        let all = constructs.map(|construct| new(found, found.directive.line, construct));
        self.added.entry(Span { file: found.file, line }).or_default().splice(0..0, all);
    }

    /// Puts two constructs around some lines of a file, unless they stand there already.
    pub fn enclose(
        &mut self,
        found: &Found,
        file: FileId,
        [(above, opening), (below, closing)]: [(u32, Construct); 2],
    ) {
        let first = self.added.entry(Span { file, line: above }).or_default();
        if !first.iter().any(|known| matches!(known, New::Construct { construct, .. } if *construct == opening)) {
            first.push(new(found, above, opening));
            self.added.entry(Span { file, line: below }).or_default().insert(0, new(found, above, closing));
        }
    }

    pub fn apply(
        &self,
        id: FileId,
        file: &SourceFile,
        (dialect, syntax): (Dialect, Syntax),
        sources: &Sources,
    ) -> Result<Vec<u8>> {
        let (mut text, mut words) = (file.preamble().to_vec(), Vec::new());
        for line in 1..=file.line_count() + 1 {
            let (at, line_end) = (Span { file: id, line }, file.line_end(line));
            for new in self.added.get(&at).into_iter().flatten() {
                finish_line(&mut text, line_end);
                match new {
                    New::Line(own) => text.extend([own, line_end].concat()),
                    New::Construct { construct, indent_like, is_marked } => {
                        for own in dialect.spell(syntax, construct) {
                            write_line(&mut text, &own, (syntax, *is_marked), file.indentation(*indent_like), line_end);
                            words.extend(own);
                        }
                    }
                }
            }
            text.extend(if self.removed.contains(&at) { b"" } else { file.saved_line(line) });
        }
        dialect.check_macros(sources, words.iter()).map(|()| text)
    }
}

fn new(found: &Found, indent_like: u32, construct: Construct) -> New {
    New::Construct { construct, indent_like, is_marked: found.source.is_marked(found.directive.line) }
}

/// A directive behind `_OPENACC` must go behind `_OPENMP`.
pub fn rename_guards((id, file): (FileId, &SourceFile), all: &[Found], edits: &mut Edits) -> Result<()> {
    for line in (1..=file.line_count()).filter(|&line| file.is_marked(line) && file.line(line).contains_str("_OPENACC"))
    {
        if edits.removed.insert(Span { file: id, line }) {
            let renamed = New::Line(file.line(line).replace("_OPENACC", "_OPENMP"));
            edits.added.entry(Span { file: id, line }).or_default().push(renamed);
        }
    }
    let Some(first) = all.first() else { return Ok(()) };
    let (code, mut open) = (code_lines(file, first.syntax), Vec::new());
    for line in (1..=file.line_count()).filter(|&line| !file.is_marked(line)) {
        let Some(text) = preprocessor_word(file, line) else {
            continue;
        };
        if text.starts_with(b"if") {
            open.push(line);
        }
        let Some(opener) =
            open.pop_if(|_| text.starts_with(b"endif")).filter(|&opener| file.line(opener).contains_str("_OPENACC"))
        else {
            continue;
        };
        let Some(inside) = all.iter().find(|found| (opener..line).contains(&found.directive.line)) else { continue };
        if code.iter().any(|own| (opener..line).contains(own)) {
            let title =
                format!("the directive on line {} shares this test of `_OPENACC` with code", inside.directive.line);
            return Err(Error::new(title, "give the directive a test of its own, or none").at(&file.path, opener));
        }
        edits.removed.insert(Span { file: id, line: opener });
        edits
            .added
            .entry(Span { file: id, line: opener })
            .or_default()
            .push(New::Line(file.line(opener).replace("_OPENACC", "_OPENMP")));
    }
    Ok(())
}
