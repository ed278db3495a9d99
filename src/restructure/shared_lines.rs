//! Gives each statement of a Fortran line a line of its own, if a hot one has no room for a directive or a change.
//!
//! ```text
//! u(0,:) = u(n,:); u(n+1,:) = u(1,:)         u(0,:) = u(n,:)
//!                                            u(n+1,:) = u(1,:)
//! ```

use std::collections::BTreeMap;

use super::code::Line;
use super::draft::Edit;
use super::reading::Reading;
use super::regions::is_claimed;
use super::repetition::is_repetition;
use crate::ir::StmtId;
use crate::source::Span;

/// Text past this column of a fixed-form line may be a comment, which must not move left.
const FIXED_COLUMNS: usize = 72;

pub fn edits(reading: &Reading) -> Vec<Edit> {
    let program = reading.facts.program;
    let has_room = |id: StmtId| {
        let own = &program.stmts[id];
        let mut lowered = std::iter::once(id).chain(program.ancestors(id)).map(|id| &program.stmts[id]);
        lowered.any(|stmt| stmt.span == own.span && stmt.site.before.is_some() && stmt.site.after.is_some())
    };
    // A nest is changed as a whole, whatever its lines hold.
    let is_outermost =
        |id: StmtId| program.enclosing_loop(id).is_none_or(|around| is_repetition(reading.facts, around));
    let hot = program.loops().map(|(id, _)| id).filter(|&id| reading.is_hot(id) && !has_room(id) && is_outermost(id));
    let lines: BTreeMap<Span, StmtId> = hot.map(|id| (program.stmts[id].span, id)).collect();
    lines.into_values().filter_map(|id| edit(reading, id)).collect()
}

fn edit(reading: &Reading, id: StmtId) -> Option<Edit> {
    let (program, stmt) = (reading.facts.program, &reading.facts.program.stmts[id]);
    let (Span { file, line }, source) = (stmt.span, &reading.sources[stmt.span.file]);
    let style = reading.style(file).filter(|style| !style.is_c() && reading.is_editable(file))?;
    let (text, indent) = (source.line(line), source.indentation(line));
    let starts: Vec<usize> = program
        .statements_of(stmt.proc)
        .filter(|(_, other)| other.span == stmt.span)
        .filter_map(|(_, other)| other.anchor.bytes()?.1.start.checked_sub(source.start_of(line)))
        .collect();
    if !starts.contains(&indent.len())
        || style.is_fixed() && text.len() > FIXED_COLUMNS
        || is_claimed(reading.facts, id)
    {
        return None;
    }
    let (mut new, mut from) = (Vec::new(), indent.len());
    for start in starts {
        if let Some(statement) = text.get(from..start).and_then(|part| part.trim_ascii_end().strip_suffix(b";")) {
            new.push([indent, statement.trim_ascii_end()].concat());
            from = start;
        }
    }
    if new.is_empty() {
        return None;
    }
    new.push([indent, &text[from..]].concat());
    let new = new.into_iter().map(|text| Line { text, origin: line }).collect();
    Some(reading.preparation(file, line..line + 1, new, "gave each statement a line of its own".into()))
}
