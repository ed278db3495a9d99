//! Tries the recipes on each hot region in turn, and keeps the best form that the first one that pays passes through.
//!
//! Regions that share no line, and of which none calls the other, go their ways side by side: one reading of the program serves
//! a step of each. A region that has been changed goes on with the next recipe, once the others have come as far as they can.
//!
//! A step edits text. The result is read, proved and priced like any other program before the next step sees it.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::ops::Range;

use rayon::prelude::*;
use tracing::{debug, trace};

use super::Task;
use super::code::{Kind, Line, Node, is_declaration};
use super::draft::{Change, Draft, Edit};
use super::reading::{Manners, Reading, Trial};
use super::regions::{self, Extent, Region};
use super::reliance::Reliance;
use super::scene::Scene;
use super::steps::{self, Check, RECIPES, Step, UNBLOCKING};
use super::{constants, entry_labels, shared_lines, undeclared};
use crate::plan::duration;
use crate::source::RESTRUCTURED;
use crate::source::{Result, Span};

/// How much faster a region must get, as the model is rough and each change is one more to review.
const REQUIRED_GAIN: f64 = 1.25;
/// How much a further step must gain over the steps before it.
const FURTHER_GAIN: f64 = 1.08;
const MAX_PASSES: usize = 3;
/// The part of the run that a region must take to get a hint.
const HINT_SHARE: f64 = 0.03;

pub struct Search<'a> {
    pub task: &'a Task<'a>,
    pub manners: &'a Manners,
    /// How many more statements may be read.
    pub budget: Cell<usize>,
    /// Only the regions that start on these lines of the user's, if it is set.
    pub only: Option<&'a dyn Fn(Span) -> bool>,
}

/// One region's way through a recipe.
struct Attempt<'r> {
    /// Counts the recipes through all passes.
    turn: usize,
    region: &'r Region,
    before_s: f64,
    /// Its latest text, which counts lines as the region's draft does.
    text: Option<Vec<Line>>,
    reasons: Vec<String>,
    reliances: Vec<Reliance>,
    checks: Vec<Check>,
    /// How many of the recipe's steps it has been through.
    done: usize,
    best: Option<Best>,
}

/// The fastest form that a region has had.
struct Best {
    text: Vec<Line>,
    reasons: Vec<String>,
    reliances: Vec<Reliance>,
    seconds: f64,
}

/// Each recipe with the place and the text of each region that it has been tried on.
type Tried = BTreeSet<(usize, Span, Vec<u8>)>;

impl Search<'_> {
    pub fn run(&self, draft: &mut Draft) -> Result<()> {
        let (mut tried, mut size) = (Tried::new(), None);
        loop {
            let advance = |reading: &Reading| {
                let mut edits = Vec::new();
                if size.is_none() {
                    edits = [constants::edits(reading, self.task.is_editable), entry_labels::edits(reading)].concat();
                    edits.sort_by_key(|edit| (edit.file, edit.old.start));
                }
                if edits.is_empty() {
                    edits = shared_lines::edits(reading);
                }
                if edits.is_empty() {
                    edits = self.advance(reading, &mut tried);
                }
                (reading.survey.size, reading.facts.program.stmts.count(), edits)
            };
            let (assumed, stmts, edits) = Reading::with(self.task, self.manners, draft, size, None, advance)?;
            if edits.is_empty() {
                return Ok(());
            }
            (*draft, size) = (draft.with(&edits).0, Some(assumed));
            if self.budget.get() < stmts {
                return Ok(());
            }
        }
    }

    /// The turns that the regions have yet to take, in their order.
    fn turns<'r>(&self, reading: &Reading, regions: &'r [Vec<Region>; 3], tried: &Tried) -> Vec<(usize, &'r Region)> {
        let draft = reading.draft;
        let hunks = |region: &'r Region| draft.hunks.iter().filter(|hunk| region.meets(hunk.file, &hunk.lines));
        // A hint only tells the first change that helps a large part of the run.
        let is_wanted = |region: &'r Region| {
            let seconds: f64 = region.stmts.iter().map(|&stmt| reading.survey.seconds[stmt]).sum();
            let mut lines = region.lines.clone().map(|line| draft.origin(Span { file: region.file, line }));
            self.only.is_none_or(|only| {
                seconds > HINT_SHARE * reading.survey.total_s && hunks(region).next().is_none() && lines.any(only)
            })
        };
        let mut turns = Vec::new();
        for (which, recipe) in RECIPES.iter().enumerate() {
            for region in regions[recipe.extent as usize].iter().filter(|region| is_wanted(region)) {
                let taken = hunks(region).flat_map(|hunk| &hunk.changes).map(|change| change.turns).max().unwrap_or(0);
                let turn = (which..MAX_PASSES * RECIPES.len()).step_by(RECIPES.len()).find(|&turn| turn >= taken);
                // A kernel that has been tuned is only tuned again after a change in the new pass.
                let is_due = |&turn: &usize| which < UNBLOCKING || turn == which || taken > turn - which;
                let is_new = |&turn: &usize| !tried.contains(&key(reading, turn, region));
                turns.extend(turn.filter(is_due).filter(is_new).map(|turn| (turn, region)));
            }
        }
        turns.sort_by_key(|(turn, region)| (*turn, region.depth));
        turns
    }

    /// Takes turns until each region has been changed or has none left. Returns the changes.
    fn advance(&self, reading: &Reading, tried: &mut Tried) -> Vec<Edit> {
        let all = [Extent::Nest, Extent::WithRepetition, Extent::Run]
            .map(|extent| regions::find(reading, self.task.is_editable, extent));
        let mut waiting = self.turns(reading, &all, tried);
        let (mut open, mut won): (Vec<Attempt>, Vec<(&Region, Edit)>) = Default::default();
        let size = reading.facts.program.stmts.count();
        while self.budget.get() >= size {
            let mut ahead: Vec<&Region> =
                open.iter().map(|own| own.region).chain(won.iter().map(|own| own.0)).collect();
            waiting.retain(|&(turn, region)| {
                let must_wait = ahead.iter().any(|other| other.bears_on(region));
                if !must_wait {
                    tried.insert(key(reading, turn, region));
                    let mut attempt = Attempt::new(turn, region);
                    if !attempt.step(reading, region.lines.clone()) {
                        return false;
                    }
                    open.push(attempt);
                }
                if !ahead.iter().any(|&other| std::ptr::eq(other, region)) {
                    ahead.push(region);
                }
                must_wait
            });
            if open.is_empty() {
                break;
            }
            self.budget.set(self.budget.get() - size);
            open.sort_by_key(|attempt| (attempt.region.file, attempt.region.lines.start));
            let finished = self.step_all(reading, &mut open);
            won.extend(finished.into_iter().filter_map(|attempt| Some((attempt.region, attempt.into_edit(reading)?))));
        }
        let cut_short = open.into_iter().filter_map(|attempt| attempt.into_edit(reading));
        let mut edits: Vec<Edit> = won.into_iter().map(|own| own.1).chain(cut_short).collect();
        edits.sort_by_key(|edit| (edit.file, edit.old.start));
        edits
    }

    /// Reads the program with the latest text of all attempts, and lets each take a step. Takes out those that have none left.
    fn step_all<'r>(&self, base: &Reading, open: &mut Vec<Attempt<'r>>) -> Vec<Attempt<'r>> {
        let edit = |attempt: &Attempt| attempt.edit(attempt.text.clone().unwrap_or_default(), Vec::new());
        let (trial, ranges) = base.draft.with(&open.iter().map(edit).collect::<Vec<_>>());
        let both = |(attempt, new): (&Attempt, &Range<u32>)| {
            (attempt.region.file, [attempt.region.lines.clone(), new.clone()])
        };
        let changes = Trial { base, changed: open.iter().zip(&ranges).map(both).collect() };
        let go_on = |trial: &Reading| {
            // A procedure that cannot be read would also spoil the prices of the others.
            let is_lost =
                |(attempt, lines): (&Attempt, &Range<u32>)| trial.statements_on(attempt.region.file, lines).is_empty();
            let lost: Vec<bool> = open.iter().zip(&ranges).map(is_lost).collect();
            let is_sound = !lost.contains(&true);
            let goes_on = |((attempt, lines), is_lost): ((&mut Attempt, Range<u32>), bool)| {
                if is_sound { attempt.step(trial, lines) } else { !is_lost }
            };
            let mut going_on = open.par_iter_mut().zip(ranges).zip(lost).map(goes_on).collect::<Vec<_>>().into_iter();
            open.extract_if(.., |_| going_on.next() != Some(true)).collect()
        };
        let read = Reading::with(self.task, self.manners, &trial, Some(base.survey.size), Some(changes), go_on);
        // Text that cannot be read is never priced, and so never kept.
        read.unwrap_or_else(|error| {
            debug!("a trial cannot be read: {error:?}");
            std::mem::take(open)
        })
    }
}

fn key(reading: &Reading, turn: usize, region: &Region) -> (usize, Span, Vec<u8>) {
    let file = &reading.sources[region.file];
    let place = reading.draft.origin(Span { file: region.file, line: region.lines.start });
    (turn % RECIPES.len(), place, bstr::concat(region.lines.clone().map(|line| file.raw_line(line))))
}

impl<'r> Attempt<'r> {
    fn new(turn: usize, region: &'r Region) -> Self {
        let (reasons, reliances, checks) = Default::default();
        Self { turn, region, before_s: 0.0, text: None, reasons, reliances, checks, done: 0, best: None }
    }

    /// Prices the region as it has been read, and takes the next step that applies. Tells whether there was one.
    fn step(&mut self, reading: &Reading, lines: Range<u32>) -> bool {
        let recipe = &RECIPES[self.turn % RECIPES.len()];
        let scene = Scene::new(reading, self.region.file, lines.clone());
        let text = || bstr::BString::from(reading.sources[self.region.file].text(lines.clone()));
        trace!(steps = ?self.reasons, is_read = scene.is_some(), "a trial:\n{}", text());
        let Some((scene, nodes)) = scene.filter(|(scene, _)| self.checks.drain(..).all(|holds| holds(scene))) else {
            return false;
        };
        let seconds = scene.seconds();
        debug!(line = lines.start, steps = ?self.reasons, seconds, "priced");
        // Only some of a run's nests may change.
        let required = if recipe.extent == Extent::Run { FURTHER_GAIN } else { REQUIRED_GAIN };
        let limit = self.best.as_ref().map_or(self.before_s / required, |best| best.seconds / FURTHER_GAIN);
        let has_kernel = || {
            scene.stmts.iter().flat_map(|&stmt| scene.program.subtree(stmt)).any(|(id, _)| reading.survey.is_kernel[id])
        };
        match &self.text {
            None => self.before_s = seconds,
            Some(text) if seconds < limit && recipe.goal.is_none_or(|goal| self.done > goal) && has_kernel() => {
                let (reasons, reliances) = (self.reasons.clone(), self.reliances.clone());
                self.best = Some(Best { text: text.clone(), reasons, reliances, seconds })
            }
            Some(_) => {}
        }
        while let Some(&step) = recipe.steps.get(self.done) {
            self.done += 1;
            if self.take(step, &scene, nodes.clone(), &lines) {
                return true;
            }
            if self.done == recipe.openers && self.text.is_none() || recipe.goal == Some(self.done - 1) {
                break;
            }
        }
        false
    }

    /// Applies a step, and keeps the text that it gives. Tells whether it applied anywhere.
    fn take(&mut self, step: Step, scene: &Scene, mut nodes: Vec<Node>, lines: &Range<u32>) -> bool {
        let (style, indent) = (scene.style, nodes.first().and_then(Node::indent).unwrap_or_default().to_owned());
        scene.declarations.take();
        scene.assumed.take();
        scene.reliances.take();
        let comments = style.comments_in(&nodes);
        let rewrites = steps::apply(step, scene, &mut nodes);
        let Some(reliances) = scene.take_reliances().filter(|_| !rewrites.is_empty()) else { return false };
        let declarations = scene.declarations.take();
        let is_one = matches!(&nodes[..], [only] if only.kind == Kind::Loop);
        let needs_braces =
            style.is_c() && (!self.region.is_listed && !is_one || nodes.iter().any(|node| is_declaration(node.head())));
        match &mut nodes[..] {
            [only] if only.kind == Kind::Block || only.starts_with("block") => style.declare_in(only, &declarations),
            _ if needs_braces || !declarations.is_empty() => {
                nodes = style.placed(vec![style.scope(&declarations, nodes)], &indent)
            }
            _ => {}
        }
        style.restore_comments(comments, &mut nodes);
        let mut text = style.print(&nodes);
        for line in &mut text {
            let at = line.origin.checked_sub(lines.start).filter(|_| lines.contains(&line.origin));
            line.origin =
                at.map_or(0, |at| self.text.as_ref().map_or(line.origin, |earlier| earlier[at as usize].origin));
        }
        let assumed = reliances.iter().map(|reliance| format!("relied on `{}`", reliance.condition));
        let (reasons, checks): (Vec<String>, Vec<Option<Check>>) = rewrites.into_iter().unzip();
        for reason in reasons.iter().flat_map(|reason| reason.split("; ")).map(String::from).chain(assumed) {
            self.reasons.extend((!self.reasons.contains(&reason)).then_some(reason));
        }
        self.reliances.extend(reliances);
        (self.text, self.checks) = (Some(text), checks.into_iter().flatten().collect());
        true
    }

    fn edit(&self, new: Vec<Line>, changes: Vec<Change>) -> Edit {
        Edit { file: self.region.file, old: self.region.lines.clone(), new, changes }
    }

    /// Its best form under a comment that gives the reasons.
    fn into_edit(mut self, reading: &Reading) -> Option<Edit> {
        let draft = reading.draft;
        let Best { text, reasons, reliances, seconds: after_s } =
            self.best.take().filter(|best| self.before_s - best.seconds > reading.least_gain())?;
        let (file, line) = (self.region.file, self.region.lines.start);
        let indent = String::from_utf8_lossy(reading.sources[file].indentation(line));
        let words = format!(
            "{RESTRUCTURED}, for a predicted {} in place of {}: {}.",
            duration(after_s),
            duration(self.before_s),
            reasons.join("; ")
        );
        let style = reading.style(file)?;
        let code_indent = style.code_indent(&indent);
        let mentions = undeclared::first_mentions(reading, style, self.region, &text, code_indent);
        let comment =
            style.comment(&words, &indent).into_iter().map(|text| Line { text: text.into_bytes(), origin: 0 });
        let first = reading.facts.program.stmts[self.region.stmts[0]].span;
        let origins = || self.region.lines.clone().map(|line| draft.origin(Span { file, line }).line);
        let lines = origins().min()?..origins().max()? + 1;
        let change = Change {
            span: draft.origin(first),
            lines,
            reasons,
            seconds: Some([self.before_s, after_s]),
            reliances,
            turns: self.turn + 1,
        };
        Some(self.edit(comment.chain(mentions).chain(text).collect(), vec![change]))
    }
}
