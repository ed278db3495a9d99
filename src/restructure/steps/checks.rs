//! Moves a loop whose only effect is a check that stops the program. The host repeats the first iteration that fails.
//!
//! ```text
//! for (i = 0; i < n; i++) {            for (i = 0; i < n; i++) {
//!     if (a[i] < 0) die(i);                if (a[i] < 0) { if (i < i_failed) i_failed = i; continue; }
//!     b[i] = sqrt(a[i]);                   b[i] = sqrt(a[i]);
//! }                                    }
//!                                      if (i_failed < LARGEST) { i = i_failed; if (a[i] < 0) die(i); }
//! ```
//!
//! `add_replay` writes the repetition, in the user's own code and with its calls, so that the message and the exit are the same.
//! Inlining then brings the callees' checks into the loop, and `note_failures` replaces them. The repetition takes the same path
//! if the iteration has overwritten nothing that it reads on the way, and no other iteration has. The iterations after the
//! failing one run too, so they must be unable to crash.

use std::ops::Range;

use bstr::ByteSlice;

use super::expand::library;
use super::relabel::relabel;
use super::{Needed, Outcome, Refusal, Rewrite};
use crate::analysis::values::Access;
use crate::analysis::{Facts, Proof};
use crate::ir::{Errno, Program, StmtId, StmtKind, VarId};
use crate::restructure::band::Level;
use crate::restructure::code::{Kind, Node, closer_of, flat};
use crate::restructure::position::Position;
use crate::restructure::repetition::is_repetition;
use crate::restructure::scene::Scene;

const SUFFIX: &str = "_failed";
const UNREACHED: &str = "genacc cannot repeat a failed check";

/// The branches that stop the program, in a statement and its callees. `None` if it has any other effect.
pub fn failures(scene: &Scene, id: StmtId) -> Option<Vec<StmtId>> {
    let (program, stmt) = (scene.program, &scene.program.stmts[id]);
    if stmt.parent.is_some_and(|parent| matches!(program.stmts[parent].kind, StmtKind::If(_))) && scene.facts.stops(id)
    {
        return Some(vec![id]);
    }
    if stmt.as_call().is_some() && scene.facts.has_side_effect(id) {
        let callee = program.known_callee(id).filter(|&callee| !scene.facts.calls.nodes[callee].is_recursive)?;
        return failures(scene, program.procs[callee].root()?);
    }
    let mut children: Vec<StmtId> = program.children(id).collect();
    let tail = children.split_off(failing_tail(scene, id, &children).unwrap_or(children.len()));
    let others = children.into_iter().map(|child| failures(scene, child)).collect::<Option<Vec<_>>>()?;
    Some([others.concat(), tail].concat())
}

/// Where the statements start with which a body stops the program, if none of its branches has returned.
fn failing_tail(scene: &Scene, body: StmtId, children: &[StmtId]) -> Option<usize> {
    let program = scene.program;
    let returns = |id: &StmtId| program.subtree(*id).any(|(_, stmt)| matches!(stmt.kind, StmtKind::Return(_)));
    let stop = children.iter().position(|&child| program.stmts[body].parent.is_none() && scene.facts.stops(child))?;
    Some(children[..stop].iter().rposition(returns)? + 1)
}

/// The loops of a nest with nothing between them.
fn levels_of<'a>(scene: &Scene<'a>, node: &'a Node) -> Option<Vec<Level<'a>>> {
    let is_plain = |level: &Level| level.step == 1 && scene.facts.is_harmless(level.stmt);
    let mut levels = vec![Level::of(scene, node).filter(is_plain)?];
    while let [only] = levels[levels.len() - 1].node.body()
        && let Some(inner) = Level::of(scene, only).filter(|inner| is_plain(inner) && !inner.depends_on(scene, &levels))
    {
        levels.push(inner);
    }
    Some(levels)
}

pub fn add_replay<'a>(scene: &Scene<'a>, nodes: &'a [Node]) -> Outcome {
    let (style, program, stmt) = (scene.style, scene.program, nodes[0].stmt.or_skip()?);
    let failed = failures(scene, stmt).filter(|all| !all.is_empty()).or_skip()?;
    (!is_repetition(scene.facts, stmt) && program.early_exit(stmt).is_none()).or_skip()?;
    let levels = levels_of(scene, &nodes[0]).or_skip()?;
    let position = Position::of(scene, &levels).or_refuse("its iterations cannot be numbered")?;
    (!has_exit_handler(scene.facts))
        .or_refuse("a handler that runs at the exit would see later iterations' results")?;
    let inner = &levels[levels.len() - 1];
    reads_own_results(scene, &levels, &failed).or_refuse("its message reads what other iterations write")?;
    let kept = replayed(scene, &levels, &failed)
        .or_refuse("an iteration overwrites what it needs to fail in the same way again")?;

    let name = scene.fresh(&format!("{}{SUFFIX}", levels[0].counter));
    let mut nest = style.refilled(inner.node, inner.node.body()[kept].to_vec());
    let mut replay = Vec::new();
    for (level, value) in levels.iter().zip(position.counters(&name)).rev() {
        let at = scene.fresh(&format!("{}_at", level.counter));
        replay.insert(0, scene.define(&scene.type_of(level.var).or_skip()?, &at, &value));
        if level.stmt != inner.stmt {
            nest = style.refilled(level.node, vec![nest]);
        }
        let limit = level.control.test.map_or(level.control.limit.clone(), |test| test..level.control.limit.end);
        style.replace(nest.head_mut(), limit, &format!("{}{at}", style.either("<= ", "")));
        style.replace(nest.head_mut(), level.control.first.clone(), &at);
    }
    nest = nest.bare_copy();
    relabel(scene, &mut nest);
    replay.push(nest);
    replay.extend(match style.is_c() {
        true => vec![
            style.statement(&format!("__builtin_printf(\"{UNREACHED}\\n\")")),
            style.statement(&format!("{}()", library(scene, "abort"))),
        ],
        false => vec![style.statement(&format!("{} '{UNREACHED}'", style.keyword("error stop")))],
    });
    let new = vec![
        scene.define(&position.ty(), &name, &position.beyond()),
        nodes[0].clone(),
        style.branch(&format!("{name} < {}", position.beyond()), replay, Vec::new()),
    ];
    Ok(Rewrite::new(new, "let the host repeat the first iteration whose check fails".into()))
}

/// Whether the region repeats its failures in the user's own code, so that the checks in its loop may be copies.
pub fn has_replay(scene: &Scene) -> bool {
    scene.reading.sources[scene.file].text(scene.lines.clone()).contains_str(UNREACHED)
}

/// Handlers and destructors are among the procedures that unknown code may call.
fn has_exit_handler(facts: &Facts) -> bool {
    let calls = &facts.calls;
    calls.gap.is_some() || calls.nodes.iter().any(|(proc, node)| node.has_unknown_callers && Some(proc) != calls.main)
}

/// Whether the failing branches read nothing that another iteration may have changed.
fn reads_own_results(scene: &Scene, levels: &[Level], failed: &[StmtId]) -> bool {
    let (facts, program, outer) = (scene.facts, scene.program, &levels[0]);
    let called = facts.called_from(failed);
    let is_failing = |id: StmtId| {
        failed.iter().any(|&branch| program.contains(branch, id)) || called.contains(&program.stmts[id].proc)
    };
    let all = facts.values.accesses_in(outer.run);
    let writes: Vec<&Access> = all.iter().filter(|access| access.is_write && !is_failing(access.stmt)).collect();
    let is_own = |read: &Access| {
        let is_apart = |write: &&Access| match write.root == read.root {
            true => {
                write.offset == read.offset && levels.iter().all(|level| write.offset.mentions(level.index.sym))
                    || facts.can_be_private(levels[levels.len() - 1].run, read.root)
                    || facts.values.varies_in(read.root, outer.run)
            }
            false => facts.never_meet([read.root, write.root], outer.run.start),
        };
        writes.iter().all(is_apart)
    };
    let is_summed =
        |&var: &VarId| levels.iter().any(|level| facts.is_carried(var, level.stmt)) && facts.is_named_in(var, failed);
    let shows_errno = |(id, _)| {
        program.library_callee(id).is_some_and(|routine| matches!(routine.errno, Errno::Gives | Errno::Reports))
    };
    outer.run.unwalked_call.is_none()
        && !program.stmts.iter().filter(|&(id, _)| is_failing(id)).any(shows_errno)
        && all.iter().filter(|access| is_failing(access.stmt) && access.may_read()).all(is_own)
        && !facts.scalars_set_in(&[outer.stmt.next()]).iter().any(is_summed)
}

fn is_passed(program: &Program, stmt: StmtId, var: VarId) -> bool {
    let mut calls = program.subtree(stmt).filter_map(|(_, inner)| inner.as_call());
    calls.any(|call| call.args.iter().any(|argument| argument.any(|part| part.as_scalar() == Some(var))))
}

/// The statements of the innermost body that must be repeated, if that gives the same values.
fn replayed(scene: &Scene, levels: &[Level], failed: &[StmtId]) -> Option<Range<usize>> {
    let (facts, values, inner) = (scene.facts, &scene.facts.values, levels.last()?);
    let parts = scene.parts_of(inner.node)?;
    let can_fail = |part: &Vec<StmtId>| {
        part.iter().any(|&id| failures(scene, id).is_none_or(|own| own.iter().any(|id| failed.contains(id))))
    };
    let (first, last) = (parts.iter().position(can_fail)?, parts.iter().rposition(can_fail)?);
    let is_repeatable = |range: &Range<usize>| {
        let stmts = parts[range.clone()].concat();
        let all: Vec<&Access> = stmts
            .iter()
            .flat_map(|&id| values.accesses_at(id, id))
            .filter(|access| !values.varies_in(access.root, inner.run) || values.symbols.block(access.root).is_none())
            .collect();
        let is_kept = |(at, read): (usize, &&Access)| {
            let is_filled = |write: &&Access| {
                write.is_write
                    && (write.root, &write.offset) == (read.root, &read.offset)
                    && values.scopes.dominates(write.scope, read.scope)
            };
            let meets =
                |write: &&Access| write.is_write && !facts.never_meet([read.root, write.root], levels[0].run.start);
            read.is_write && !read.is_update
                || read.is_scalar
                || all[..at].iter().any(is_filled)
                || !all.iter().any(meets)
                || range.start == 0 && facts.is_filled_first(inner.run, read.root).is_some()
        };
        let is_needed = |&var: &VarId| range.start > 0 && facts.reads_before_setting(var, &stmts);
        let is_set_before = |root| {
            range.start > 0 && facts.can_be_private(inner.run, root) && all.iter().any(|access| access.root == root)
        };
        all.iter().enumerate().all(is_kept)
            && !facts.scalars_set_in(&[inner.stmt.next()]).iter().any(is_needed)
            && !facts.written_roots(inner.run).into_iter().any(is_set_before)
            && (range.start == 0
                || !scene.declared_in(inner.stmt.next()).any(|var| {
                    facts.is_named_in(var, &stmts) && !stmts.iter().any(|&id| facts.program.is_declared_in(var, id))
                }))
    };
    let whole = if scene.has_jumps(inner.stmt) { 0..parts.len() } else { 0..last + 1 };
    let alone = (first == last && !scene.has_jumps(inner.stmt)).then_some(first..last + 1);
    alone.into_iter().chain([whole]).find(is_repeatable)
}

pub fn note_failures<'a>(scene: &Scene<'a>, nodes: &'a [Node]) -> Outcome {
    let (style, [node, replay, ..]) = (scene.style, nodes) else { return Err(Refusal::DoesNotApply) };
    let name = replay
        .head()
        .get(2)
        .filter(|name| replay.kind == Kind::Branch && name.key.to_ascii_lowercase().contains(SUFFIX))
        .or_skip()?;
    let is_own = !scene.reading.draft.original[scene.file]
        .bytes
        .to_ascii_lowercase()
        .contains_str(name.text.to_ascii_lowercase());
    let levels = levels_of(scene, node).filter(|_| is_own).or_skip()?;
    // Inlining may have made the nest deeper than the one whose iterations the repetition counts.
    let depth = replay.body().iter().take_while(|inner| inner.kind == Kind::Simple).count();
    let levels = levels.get(..depth).filter(|levels| !levels.is_empty()).or_skip()?;
    let (position, inner) = (Position::of(scene, levels).or_skip()?, &levels[depth - 1]);
    let (current, name) = (position.current(), &name.text);
    let note = style.short_branch(&format!("{current} < {name}"), &format!("{name} = {current}"));
    let mut notes = Notes { scene, note, label: None, switch: None, is_used: false };
    let mut body = inner.node.clone();
    notes.replace(&mut body, false);
    let mut body = body.body().to_vec();
    notes.is_used.or_skip()?;
    if let Some(label) = &notes.label {
        let mut end = style.statement(&style.either(&format!("{label}: "), "continue"));
        if !style.is_c() {
            end = style.placed(vec![end], body[0].indent().unwrap_or_default()).remove(0);
            style.set_label(&mut end.head_mut()[0], label.parse().ok());
        }
        body.push(end);
    }
    let mut new = levels.iter().rev().fold(body, |body, level| vec![style.refilled(level.node, body)]);
    if let Some(switch) = &notes.switch {
        new.splice(..0, [scene.define("int", switch, "0"), style.statement(&format!("assert(({switch} = 1))"))]);
    }
    let (counters, failed) = (Vec::from_iter(levels.iter().map(|level| level.counter.clone())), name.clone());
    let is_parallel = move |scene: &Scene| {
        let is_note = |var: VarId| scene.key_of(var) == scene.key(&failed);
        // A callee's message could show a sum that now holds later iterations too.
        let is_hidden = |var: VarId| {
            scene.program.is_register(var) && !scene.stmts.iter().any(|&id| is_passed(scene.program, id, var))
        };
        let notes = |proof: &Proof| {
            proof.atomics.is_empty()
                && proof.reductions.iter().any(|entry| is_note(entry.0))
                && proof.reductions.iter().all(|entry| is_note(entry.0) || is_hidden(entry.0))
        };
        // The repetition needs the iterations of every level to leave each other alone.
        counters.iter().all(|counter| {
            let mut loops = scene.loops_over(std::slice::from_ref(counter)).into_iter();
            loops.any(|id| scene.proof(id).is_some_and(notes) && scene.facts.can_be_speculated(id))
        })
    };
    Ok(Rewrite {
        check: Some(Box::new(is_parallel)),
        ..Rewrite::new(new, "noted failed checks in the place of stopping".into())
    })
}

fn is_format(node: &Node) -> bool {
    node.label().is_some() && node.starts_with("format")
}

struct Notes<'a> {
    scene: &'a Scene<'a>,
    note: Node,
    is_used: bool,
    /// The label at the end of an iteration, once a jump needs it.
    label: Option<String>,
    /// The variable that tells whether this build has its assertions.
    switch: Option<String>,
}

impl Notes<'_> {
    fn leave(&mut self, is_nested: bool) -> Vec<Node> {
        let (scene, style) = (self.scene, self.scene.style);
        self.is_used = true;
        if !is_nested {
            return vec![self.note.clone(), style.statement(&style.either("continue", "cycle"))];
        }
        let label = self
            .label
            .get_or_insert_with(|| if style.is_c() { scene.fresh("next") } else { scene.fresh_label(900).to_string() });
        vec![self.note.clone(), style.statement(&format!("{} {label}", style.keyword("goto")))]
    }

    /// Replaces the branches that stop, and the assertions. `is_nested` says that an inner loop stands around the node's parts.
    fn replace(&mut self, node: &mut Node, is_nested: bool) {
        let (scene, is_branching) = (self.scene, matches!(node.kind, Kind::Branch | Kind::Other));
        let short = scene
            .statements_of(node)
            .unwrap_or_default()
            .into_iter()
            .find(|&id| matches!(scene.program.stmts[id].kind, StmtKind::If(_)));
        for part in 0..node.parts.len() {
            let (mut body, mut is_changed, mut start) = (Vec::<Node>::new(), false, 0);
            let is_alone = node.parts.len() == 1 && node.kind == Kind::Branch && node.body().len() == 1;
            for mut inner in node.parts[part].body.clone() {
                let own = scene.statements_of(&inner).or(short.filter(|_| is_alone).map(|test| vec![test.next()]));
                let is_case = inner.kind == Kind::Label
                    || !scene.style.is_c() && inner.target().is_none() && inner.starts_with("case");
                if is_case {
                    start = body.len() + 1;
                } else if is_branching
                    && !is_format(&inner)
                    && own.is_some_and(|own| own.iter().any(|&id| scene.facts.stops(id)))
                    && body[start..].iter().all(|earlier| earlier.kind == Kind::Simple)
                {
                    // Other statements may use a FORMAT among those that go.
                    let formats: Vec<Node> = body.drain(start..).filter(is_format).collect();
                    body.extend(formats);
                    body.extend(scene.style.placed(self.leave(is_nested), inner.indent().unwrap_or_default()));
                    is_changed = true;
                    continue;
                } else if scene.style.is_c()
                    && inner.starts_with("assert")
                    && closer_of(inner.head(), 1) == Some(inner.head().len() - 2)
                {
                    let switch = self.switch.get_or_insert_with(|| scene.fresh("asserts")).clone();
                    let test = format!("{switch} && !{}", flat(&inner.head()[1..inner.head().len() - 1]));
                    let branch = scene.style.branch(&test, self.leave(is_nested), Vec::new());
                    body.extend(scene.style.placed(vec![branch], inner.indent().unwrap_or_default()));
                    is_changed = true;
                    continue;
                }
                let is_loop = inner.stmt.is_some();
                self.replace(&mut inner, is_nested || is_loop);
                body.push(inner);
            }
            match is_changed && node.kind != Kind::Other {
                true => scene.style.fill(node, part, body),
                false => node.parts[part].body = body,
            }
        }
    }
}
