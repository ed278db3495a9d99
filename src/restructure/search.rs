//! Tries each recipe on all hot regions at once, and keeps for each the best form that it passes through.
//!
//! A step edits text. The result is read, proved and priced like any other program before the next step sees it.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::ops::Range;

use tracing::{debug, trace};

use super::Task;
use super::code::{Kind, Line, Node, is_declaration};
use super::draft::{Change, Draft, Edit, Hunk};
use super::reading::{Manners, Reading, Trial};
use super::regions::{self, Extent, Region};
use super::reliance::Reliance;
use super::scene::Scene;
use super::steps::{self, Check, RECIPES, Recipe, Step};
use super::{constants, undeclared};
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
struct Attempt {
    region: Region,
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

/// What is to be tried next: a pass, a recipe, and the depth of the regions.
#[derive(Default)]
struct Turn {
    has_begun: bool,
    /// Counts the recipes through all passes.
    number: usize,
    depth: usize,
    /// Each recipe with the place and the text of each region that it has been tried on.
    tried: BTreeSet<(usize, Span, Vec<u8>)>,
}

impl Search<'_> {
    pub fn run(&self, draft: &mut Draft) -> Result<()> {
        let (mut turn, mut size) = (Turn::default(), None);
        loop {
            let advance = |reading: &Reading| {
                (reading.survey.size, reading.facts.program.stmts.count(), self.advance(draft, reading, &mut turn))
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

    /// The edits of the next turn that has any.
    fn advance(&self, draft: &Draft, reading: &Reading, turn: &mut Turn) -> Vec<Edit> {
        if !std::mem::replace(&mut turn.has_begun, true) {
            let edits = constants::edits(reading, self.task.is_editable);
            if !edits.is_empty() {
                return edits;
            }
        }
        let all = [Extent::Nest, Extent::WithRepetition, Extent::Run]
            .map(|extent| regions::find(reading, self.task.is_editable, extent));
        // A hint only tells the first change that helps a large part of the run.
        let is_worth_a_hint = |region: &Region| {
            let seconds: f64 = region.stmts.iter().map(|&stmt| reading.survey.seconds[stmt]).sum();
            let meets = |hunk: &Hunk| {
                hunk.file == region.file && hunk.lines.start < region.lines.end && region.lines.start < hunk.lines.end
            };
            seconds > HINT_SHARE * reading.survey.total_s && !draft.hunks.iter().any(meets)
        };
        let can_read = || self.budget.get() >= reading.facts.program.stmts.count();
        while can_read() && turn.number < RECIPES.len() * if self.only.is_some() { 1 } else { MAX_PASSES } {
            let (which, depth) = (turn.number % RECIPES.len(), turn.depth);
            let regions = &all[RECIPES[which].extent as usize];
            match regions.iter().any(|region| region.depth > depth) {
                true => turn.depth += 1,
                false => (turn.number, turn.depth) = (turn.number + 1, 0),
            }
            let key = |region: &Region| {
                let file = &reading.sources[region.file];
                let place = draft.origin(Span { file: region.file, line: region.lines.start });
                (which, place, bstr::concat(region.lines.clone().map(|line| file.raw_line(line))))
            };
            let is_wanted = |region: &&Region| {
                let mut lines = region.lines.clone().map(|line| draft.origin(Span { file: region.file, line }));
                region.depth == depth
                    && self.only.is_none_or(|only| is_worth_a_hint(region) && lines.any(only))
                    && turn.tried.insert(key(region))
            };
            let mut attempts: Vec<Attempt> = regions.iter().filter(is_wanted).map(Attempt::new).collect();
            self.follow(&RECIPES[which], draft, reading, &mut attempts);
            let edits: Vec<Edit> =
                attempts.into_iter().filter_map(|attempt| attempt.into_edit(draft, reading)).collect();
            if !edits.is_empty() {
                return edits;
            }
        }
        Vec::new()
    }

    /// Takes all attempts through a recipe together, with one reading of the program for each step.
    fn follow(&self, recipe: &Recipe, draft: &Draft, reading: &Reading, attempts: &mut [Attempt]) {
        let mut open: Vec<&mut Attempt> = attempts.iter_mut().collect();
        open.retain_mut(|attempt| attempt.step(recipe, reading, attempt.region.lines.clone()));
        while let Some(left) =
            self.budget.get().checked_sub(reading.facts.program.stmts.count()).filter(|_| !open.is_empty())
        {
            self.budget.set(left);
            let edit = |attempt: &&mut Attempt| attempt.edit(attempt.text.clone().unwrap_or_default(), Vec::new());
            let (trial, ranges) = draft.with(&open.iter().map(edit).collect::<Vec<_>>());
            let both = |(attempt, new): (&&mut Attempt, &Range<u32>)| {
                (attempt.region.file, [attempt.region.lines.clone(), new.clone()])
            };
            let changed = open.iter().zip(&ranges).map(both).collect();
            let go_on = |trial: &Reading| {
                let mut ranges = ranges.into_iter();
                open.retain_mut(|attempt| ranges.next().is_some_and(|lines| attempt.step(recipe, trial, lines)));
            };
            let (size, changes) = (Some(reading.survey.size), Some(Trial { base: reading, changed }));
            // Text that cannot be read is never priced, and so never kept.
            if let Err(error) = Reading::with(self.task, self.manners, &trial, size, changes, go_on) {
                debug!("a trial cannot be read: {error:?}");
                return;
            }
        }
    }
}

impl Attempt {
    fn new(region: &Region) -> Self {
        let (reasons, reliances, checks) = Default::default();
        Self { region: region.clone(), before_s: 0.0, text: None, reasons, reliances, checks, done: 0, best: None }
    }

    /// Prices the region as it has been read, and takes the next step that applies. Tells whether there was one.
    fn step(&mut self, recipe: &Recipe, reading: &Reading, lines: Range<u32>) -> bool {
        let scene = Scene::new(reading, self.region.file, lines.clone());
        let text = || bstr::BString::from(reading.sources[self.region.file].text(lines.clone()));
        trace!(steps = ?self.reasons, is_read = scene.is_some(), "a trial:\n{}", text());
        let Some((scene, nodes)) = scene.filter(|(scene, _)| self.checks.drain(..).all(|holds| holds(scene))) else {
            return false;
        };
        let seconds = scene.seconds();
        debug!(line = lines.start, steps = ?self.reasons, seconds, "priced");
        let limit = self.best.as_ref().map_or(self.before_s / REQUIRED_GAIN, |best| best.seconds / FURTHER_GAIN);
        let has_kernel = || {
            scene.stmts.iter().flat_map(|&stmt| scene.program.subtree(stmt)).any(|(id, _)| reading.survey.is_kernel[id])
        };
        match &self.text {
            None => self.before_s = seconds,
            Some(text) if seconds < limit && has_kernel() => {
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
            if self.done == recipe.openers && self.text.is_none() {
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
        for reason in reasons.into_iter().chain(assumed) {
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
    fn into_edit(mut self, draft: &Draft, reading: &Reading) -> Option<Edit> {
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
        let mentions = undeclared::first_mentions(reading, style, &self.region, &text, code_indent);
        let comment =
            style.comment(&words, &indent).into_iter().map(|text| Line { text: text.into_bytes(), origin: 0 });
        let first = reading.facts.program.stmts[self.region.stmts[0]].span;
        let origins = || self.region.lines.clone().map(|line| draft.origin(Span { file, line }).line);
        let lines = origins().min()?..origins().max()? + 1;
        let change =
            Change { span: draft.origin(first), lines, reasons, seconds: Some([self.before_s, after_s]), reliances };
        Some(self.edit(comment.chain(mentions).chain(text).collect(), vec![change]))
    }
}
