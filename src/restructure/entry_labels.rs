//! Moves the label of a hot Fortran DO to a CONTINUE above it, so that a directive or a change can come between the two.
//!
//! ```text
//! 10 do 20 i = 1, n                    10 continue
//!                                         do 20 i = 1, n
//! ```

use super::code::Line;
use super::draft::Edit;
use super::reading::Reading;
use super::regions::is_claimed;
use crate::ir::StmtId;
use crate::source::Span;

pub fn edits(reading: &Reading) -> Vec<Edit> {
    reading.facts.written_loops().filter(|&id| reading.is_hot(id)).filter_map(|id| edit(reading, id)).collect()
}

fn edit(reading: &Reading, id: StmtId) -> Option<Edit> {
    let stmt = &reading.facts.program.stmts[id];
    let (Span { file, line }, source) = (stmt.span, &reading.sources[stmt.span.file]);
    if stmt.site.before.is_some()
        || stmt.site.adjoins_pragma
        || !reading.is_editable(file)
        || is_claimed(reading.facts, id)
    {
        return None;
    }
    let style = reading.style(file).filter(|style| !style.is_c())?;
    let first = style.tokens_on(source, line..stmt.site.after?)?.into_iter().next()?;
    let label =
        first.label().filter(|_| stmt.anchor.bytes().is_some_and(|own| own.1.start as u32 == first.offset(source)))?;
    let (margin, rest) = source.line(line).split_at(source.line(line).iter().position(u8::is_ascii_alphabetic)?);
    let blanks: Vec<u8> = margin.iter().map(|&byte| if byte == b'\t' { byte } else { b' ' }).collect();
    let new = [[margin, style.keyword("continue").as_bytes()].concat(), [&blanks, rest].concat()];
    let reason = format!("moved the label {label} to a line of its own");
    Some(reading.preparation(file, line..line + 1, new.map(|text| Line { text, origin: line }).into(), reason))
}
