//! Makes constants of the static variables that a procedure never changes, since a device routine cannot have any.

use std::collections::BTreeSet;
use std::ops::Range;

use super::code::{Kind, Line, Node, Style, Token, c_tokens, closer_of, flat, split};
use super::draft::Edit;
use super::listed;
use super::reading::Reading;
use super::regions::is_claimed;
use crate::ir::{Proc, ProcId, StmtId, Type, VarId};
use crate::source::FileId;

/// A larger table would be built again by each call.
const MAX_BYTES: i64 = 256;
const FORTRAN_TYPES: [&str; 6] = ["integer", "real", "double", "doubleprecision", "complex", "logical"];

struct Routine<'a> {
    reading: &'a Reading<'a>,
    id: ProcId,
    proc: &'a Proc,
    style: &'a Style,
}

/// One edit for each procedure that a hot loop calls and that needs one.
pub fn edits(reading: &Reading, is_editable: &dyn Fn(FileId) -> bool) -> Vec<Edit> {
    let (facts, program) = (reading.facts, reading.facts.program);
    let hot: Vec<StmtId> = facts.written_loops().filter(|&id| reading.is_hot(id)).collect();
    let edit = |id: ProcId| {
        let (proc, file) = (&program.procs[id], program.procs[id].span.file);
        let is_open = is_editable(file) && program.build_order.contains(&file) && !is_claimed(facts, proc.root()?);
        Routine { reading, id, proc, style: reading.style(file).filter(|_| is_open)? }.edit()
    };
    let mut all: Vec<Edit> = facts.called_from(&hot).into_iter().filter_map(edit).collect();
    all.sort_by_key(|edit| (edit.file, edit.old.start));
    all.dedup_by(|later, earlier| later.file == earlier.file && later.old.start < earlier.old.end);
    all
}

impl Routine<'_> {
    fn edit(&self) -> Option<Edit> {
        let (file, statics) = (self.proc.span.file, self.unchanged_statics()?);
        let (old, new) = if self.style.is_c() { self.in_c(&statics)? } else { self.in_fortran(&statics)? };
        let names = listed(statics.iter().map(|&var| self.name(var)));
        let reason =
            format!("took {names} out of static storage, which nothing changes and a device routine cannot have");
        Some(self.reading.preparation(file, old, new, reason))
    }

    fn name(&self, var: VarId) -> &str {
        &self.reading.facts.program.vars[var].name
    }

    /// The static variables that keep it off the device, if there are some and all can go.
    fn unchanged_statics(&self) -> Option<BTreeSet<VarId>> {
        let (facts, program, mut statics) = (self.reading.facts, self.reading.facts.program, BTreeSet::new());
        for (_, stmt) in program.statements_of(self.id) {
            stmt.for_each_var(&mut |var| {
                let is_static = program.object_of(var).frame.is_none();
                statics.extend((is_static && facts.declaration_lines(var, self.id).is_err()).then_some(var));
            });
        }
        let can_go = |&var: &VarId| {
            let (object, id) = (program.object_of(var), program.vars[var].object);
            !facts.may_change(id)
                && !object.address_taken
                && !object.leaked
                && facts.object_bytes(id).is_some_and(|bytes| bytes <= MAX_BYTES)
        };
        let is_all_read = program.statements_of(self.id).all(|(_, stmt)| !stmt.is_inactive());
        (!statics.is_empty() && is_all_read && statics.iter().all(can_go)).then_some(statics)
    }

    fn text(&self, lines: Range<u32>) -> Vec<u8> {
        self.reading.sources[self.proc.span.file].text(lines)
    }

    /// Drops `static` from declarations that no jump can pass.
    fn in_c(&self, statics: &BTreeSet<VarId>) -> Option<(Range<u32>, Vec<Line>)> {
        let (program, first) = (self.reading.facts.program, self.proc.span.line);
        let last = program.statements_of(self.id).map(|(_, stmt)| stmt.span.line).max()?;
        let tokens = c_tokens(&self.text(first..last + 1), first);
        let body = tokens.iter().position(|token| token.is("{"))? + 1;
        let end = tokens.iter().position(|token| token.is("goto") || token.is("switch")).unwrap_or(tokens.len());
        let (mut left, mut lines): (BTreeSet<&str>, Vec<u32>) =
            (statics.iter().map(|&var| self.name(var)).collect(), Vec::new());
        for at in (body..end).filter(|&at| tokens[at].is("static")) {
            let declaration = split(&tokens, at..tokens.len(), ";").into_iter().next()?;
            for entity in split(&tokens, declaration, ",") {
                let [declarator, _] = &split(&tokens, entity, "=")[..] else { return None };
                tokens[declarator.clone()].iter().any(|token| left.remove(token.text.as_str())).then_some(())?;
            }
            lines.push(tokens[at].start.as_ref().map(|_| tokens[at].line)?);
        }
        let old = *lines.first().filter(|_| left.is_empty())?..lines.last()? + 1;
        let new = |origin: u32| {
            let text = self.text(origin..origin + 1);
            let (indent, code) = text.split_at(text.len() - text.trim_ascii_start().len());
            let rest = code.strip_prefix(b"static").filter(|_| lines.contains(&origin));
            Line { text: [indent, rest.map_or(code, <[u8]>::trim_ascii_start)].concat(), origin }
        };
        Some((old.clone(), old.map(new).collect()))
    }

    /// Turns DATA statements and initializations into PARAMETERs.
    fn in_fortran(&self, statics: &BTreeSet<VarId>) -> Option<(Range<u32>, Vec<Line>)> {
        let (program, first) = (self.reading.facts.program, self.proc.span.line);
        let end = program.children(self.proc.root()?).find_map(|id| program.stmts[id].site.before)?;
        let mut statements = self.style.statements(&self.text(first..end), first)?;
        // The comments after the last statement stay where they are.
        let last = statements.last_mut()?.last_mut()?;
        last.tail.truncate(last.tail.find('\n').unwrap_or(last.tail.len()));
        let macros = self.reading.macros(self.proc.span.file)?;
        // An argument may be one that a constant cannot stand for.
        let calls = program.stmts.values().iter().filter_map(|stmt| stmt.as_call());
        let is_passed = |object| {
            let mut passed = calls.clone().flat_map(|call| &call.args).filter_map(|argument| argument.as_scalar());
            passed.any(|var| program.vars[var].object == object)
        };
        let is_plain = |&var: &VarId| program.vars[var].ty != Type::Aggregate && !is_passed(program.vars[var].object);
        statics.iter().all(is_plain).then_some(())?;
        let var_of =
            |token: &Token| statics.iter().copied().find(|&var| self.name(var).eq_ignore_ascii_case(&token.key));
        let (mut made, mut nodes, mut old) = (BTreeSet::new(), Vec::new(), None::<Range<u32>>);
        let (mut comments, mut kept, mut follows_function) = (Vec::new(), 0, false);
        for tokens in statements {
            let lines =
                tokens[0].line - tokens[0].start.as_ref()?.above.len() as u32..tokens[tokens.len() - 1].line + 1;
            follows_function |=
                !tokens.iter().any(|token| token.is("::")) && split(&tokens, 0..tokens.len(), "=").len() > 1;
            let is_about_them = tokens.iter().any(|token| var_of(token).is_some());
            let is_odd =
                tokens.iter().any(|token| token.is(";") || macros.defines(&token.text) || token.label().is_some());
            (!is_about_them || !is_odd && !follows_function).then_some(())?;
            let new = if is_about_them { self.declaration(&tokens, &var_of, &mut made)? } else { tokens.clone() };
            let is_changed = flat(&new) != flat(&tokens);
            old = if is_changed { Some(old.map_or(lines.start, |old| old.start)..lines.end) } else { old };
            if new.is_empty() {
                comments.extend(tokens[0].start.iter().flat_map(|start| start.above.clone()));
                comments
                    .extend(tokens.iter().map(|token| token.tail.trim().to_owned()).filter(|tail| !tail.is_empty()));
            } else if old.is_some() {
                nodes.push(Node::new(Kind::Simple, new));
                nodes.last_mut()?.add_comments(std::mem::take(&mut comments));
            }
            kept = if is_changed { nodes.len() } else { kept };
        }
        nodes.truncate(kept);
        (made == *statics && comments.is_empty()).then_some((old?, self.style.print(&nodes)))
    }

    /// What becomes of a statement that names one of the variables. `made` has those that are constants by now.
    fn declaration(
        &self,
        tokens: &[Token],
        var_of: &dyn Fn(&Token) -> Option<VarId>,
        made: &mut BTreeSet<VarId>,
    ) -> Option<Vec<Token>> {
        let (mut new, colons) = (tokens.to_vec(), tokens.iter().position(|token| token.is("::")));
        let entities = split(tokens, colons.unwrap_or(0) + 1..tokens.len(), ",");
        if tokens[0].is("save") {
            let others = entities.into_iter().filter(|entity| tokens.get(entity.start).and_then(var_of).is_none());
            let others: Vec<String> = others.map(|entity| flat(&tokens[entity])).collect();
            self.style.replace(&mut new, 0..tokens.len(), &format!("{} {}", tokens[0].text, others.join(", ")));
            return Some(if others.is_empty() { Vec::new() } else { new });
        }
        if tokens[0].is("data") {
            let mut values = Vec::new();
            for pair in split(tokens, 1..tokens.len(), "/").chunks_exact(2) {
                let [names, given] = [0, 1].map(|side| split(tokens, pair[side].clone(), ","));
                let names: Vec<&Range<usize>> = names.iter().filter(|name| !name.is_empty()).collect();
                (names.len() == given.len()).then_some(())?;
                for (name, value) in names.into_iter().zip(given) {
                    let var = var_of(&tokens[name.start]).filter(|&var| name.len() == 1 && made.insert(var))?;
                    values.push(format!("{} = {}", tokens[name.start].text, self.literal(var, &tokens[value])?));
                }
            }
            self.style.replace(
                &mut new,
                0..tokens.len(),
                &format!("{} ({})", self.style.keyword("parameter"), values.join(", ")),
            );
            return Some(new);
        }
        let is_new = tokens.iter().filter_map(var_of).all(|var| !made.contains(&var));
        (is_new && tokens[0].is_any(&FORTRAN_TYPES)).then_some(())?;
        let Some(colons) = colons.filter(|&colons| tokens[colons..].iter().any(|token| token.is("="))) else {
            let has_attributes = colons.is_some_and(|colons| split(tokens, 0..colons, ",").len() > 1);
            return (!has_attributes && !tokens.iter().any(|token| token.is("/"))).then_some(new);
        };
        for entity in entities {
            let var = tokens.get(entity.start + 1).filter(|next| next.is("=")).and(var_of(&tokens[entity.start]))?;
            made.insert(var);
        }
        let words = split(tokens, 0..colons, ",");
        words[1..].iter().all(|attribute| attribute.len() == 1 && tokens[attribute.start].is("save")).then_some(())?;
        self.style.replace(
            &mut new,
            0..colons,
            &format!("{}, {}", flat(&tokens[words[0].clone()]), self.style.keyword("parameter")),
        );
        Some(new)
    }

    /// A DATA statement's value as an expression.
    fn literal(&self, var: VarId, value: &[Token]) -> Option<String> {
        let text = flat(value).to_ascii_lowercase();
        let Some((base, digits)) = text.strip_suffix(['\'', '"']).and_then(|text| text.split_once(['\'', '"'])) else {
            let is_complex = value.first()?.is("(") && closer_of(value, 0).is_some();
            let is_number = value.len() <= 2 && !value.iter().any(|token| token.text.ends_with(['h', 'H']));
            return (is_complex || is_number).then(|| flat(value));
        };
        let radix = [("b", 2), ("o", 8), ("z", 16), ("x", 16)].into_iter().find(|entry| entry.0 == base)?.1;
        let (number, ty) = (i64::from_str_radix(digits, radix).ok()?, self.reading.facts.program.vars[var].ty);
        (ty.is_integer() && number <= ty.range().1).then(|| Some(format!("{number}_{}", ty.size()?)))?
    }
}
