//! Splits a nest between the statements of its body, where nothing flows back from a later one to an earlier one.
//!
//! ```text
//! do j = 1, m                  do j = 1, m
//!   do i = 1, n; A; end do       do i = 1, n; A; end do
//!   do i = 2, n; B; end do     end do
//! end do                       do j = 1, m
//!                                do i = 2, n; B; end do
//! ```

use std::ops::Range;

use super::{Needed, Outcome, Rewrite};
use crate::algebra::{Constraint, Sym};
use crate::ir::{StmtId, StmtKind, VarId};
use crate::restructure::band::Band;
use crate::restructure::code::{Kind, Node, is_declaration};
use crate::restructure::repetition::is_repetition;
use crate::restructure::scene::Scene;

/// Each cut is tested against all statements before it. A longer body is only cut beside its long loops.
const FEW_PARTS: usize = 64;
const MAX_PARTS: usize = 1000;

/// A nest's body, statement by statement.
pub struct Parts<'a> {
    pub band: Band<'a>,
    pub stmts: Vec<Vec<StmtId>>,
    /// The scalar that each defines, if it can be repeated further on.
    definitions: Vec<Option<VarId>>,
}

pub fn distribute<'a>(scene: &Scene<'a>, nodes: &'a [Node]) -> Outcome {
    let mut parts = Parts::of(scene, &nodes[0]).or_skip()?;
    let groups = parts.groups(scene);
    (groups.len() > 1).or_skip()?;
    let (body, count) = (parts.band.inner().node.body(), groups.len());
    let nest = |(at, group): (usize, &Range<usize>)| {
        let repeated = parts.needed(scene, group).into_iter().map(|at| body[at].bare_copy());
        let is_only_for_later = |&own: &usize| {
            let is_needed_by = |users: Range<usize>| parts.needed(scene, &users).contains(&own);
            group.end < body.len() && is_needed_by(group.end..body.len()) && !is_needed_by(own + 1..group.end)
        };
        let own = group.clone().filter(|own| !is_only_for_later(own)).map(|own| body[own].clone());
        let inside: Vec<Node> = repeated.chain(own).collect();
        // A jump to the loop's end, by its label or its name, can only be in the last group.
        parts.band.levels.iter().rev().fold(inside, |inside, level| {
            let shell = scene.style.refilled(level.node, inside);
            vec![if at + 1 == count { shell } else { scene.style.anonymous(shell) }]
        })
    };
    let nests = groups.iter().enumerate().flat_map(nest).collect();
    parts.band.finish(scene);
    Ok(Rewrite::new(
        nests,
        format!("split the loop over {} so that each part gets its own schedule", parts.band.counter_names()),
    ))
}

impl<'a> Parts<'a> {
    pub fn of(scene: &Scene<'a>, node: &'a Node) -> Option<Self> {
        let mut band =
            Band::rectangular(scene, node).filter(|band| !is_repetition(scene.facts, band.levels[0].stmt))?;
        let inner = band.inner().node;
        let stmts = scene.parts_of(inner).filter(|stmts| stmts.len() <= MAX_PARTS)?;
        let defined = |(node, own): (&Node, &Vec<StmtId>)| {
            band.is_definition(scene, node, own).then(|| scene.facts.scalars_set_in(own).first().copied())?
        };
        let definitions = inner.body().iter().zip(&stmts).map(defined).collect();
        Some(Self { band, stmts, definitions })
    }

    pub fn flat(&self, range: Range<usize>) -> Vec<StmtId> {
        self.stmts[range].concat()
    }

    /// The statements before which a cut is worth trying.
    pub fn boundaries(&self, scene: &Scene) -> Vec<usize> {
        let count = self.stmts.len();
        (1..count).filter(|&cut| count <= FEW_PARTS || self.is_beside_long_loop(scene, cut)).collect()
    }

    pub fn is_beside_long_loop(&self, scene: &Scene, cut: usize) -> bool {
        scene.has_long_loop(&self.flat(cut - 1..cut + 1))
    }

    /// The statements before which the nest can be split. `later` has the cases of a later iteration.
    fn cuts(&mut self, scene: &Scene, later: &[Vec<Constraint>], is_parallel: bool) -> Vec<usize> {
        let count = self.stmts.len();
        let mut cuts = self.boundaries(scene);
        cuts.retain(|&cut| self.definitions[cut - 1].is_none() && self.has_free_cut(scene, cut));
        if is_parallel {
            return cuts;
        }
        if count > FEW_PARTS {
            return Vec::new();
        }
        let proved: Vec<usize> = cuts.iter().copied().filter(|&cut| self.only_shares_scratch(scene, cut)).collect();
        let accesses: Vec<_> = self.stmts.iter().map(|stmts| self.band.reordering.accesses(stmts)).collect();
        for (from, to) in (0..count).rev().flat_map(|from| (0..from).map(move |to| (from, to))) {
            let is_between = |cut: &usize| to < *cut && *cut <= from && !proved.contains(cut);
            if cuts.iter().any(is_between) && self.band.reordering.can_meet(&accesses[from], &accesses[to], later) {
                cuts.retain(|cut| !is_between(cut));
            }
        }
        cuts
    }

    /// The runs of statements that get a nest each.
    fn groups(&mut self, scene: &Scene) -> Vec<Range<usize>> {
        let later = self.band.later(&self.band.order(), 1);
        let is_parallel = self.is_parallel_with(scene, <[_]>::is_empty);
        // Statements without a long loop stay together, unless some hold the others back.
        let mut groups: Vec<(Range<usize>, Option<bool>)> = Vec::new();
        for end in self.cuts(scene, &later, is_parallel).into_iter().chain([self.stmts.len()]) {
            let range = groups.last().map_or(0, |last| last.0.end)..end;
            let stmts = self.flat(range.clone());
            let is_free = (!scene.has_long_loop(&stmts)).then(|| {
                let own = self.band.reordering.accesses(&stmts);
                let is_carried = |&var: &VarId| {
                    scene.facts.is_carried(var, self.band.inner().stmt)
                        && scene.facts.reduction(var, self.band.levels[0].stmt).is_none()
                };
                is_parallel
                    || !scene.facts.scalars_set_in(&stmts).iter().any(is_carried)
                        && !self.band.reordering.can_meet(&own, &own, &later)
            });
            match groups
                .last_mut()
                .filter(|last| is_free.is_some() && last.1 == is_free || scene.actions(&stmts).is_empty())
            {
                Some(last) => last.0.end = end,
                None => groups.push((range, is_free)),
            }
        }
        groups.into_iter().map(|group| group.0).collect()
    }

    /// Whether the nest is parallel, and the statements from one on fill all the scratch that they read.
    fn only_shares_scratch(&self, scene: &Scene, cut: usize) -> bool {
        let rest = self.flat(cut..self.stmts.len());
        let is_refilled = |&(_, root): &(VarId, Sym)| {
            rest.first()
                .zip(rest.last())
                .is_some_and(|(&first, &last)| scene.facts.fills_in_any_build(root, first, last))
        };
        self.is_parallel_with(scene, |scratch| scratch.iter().all(is_refilled))
    }

    /// Whether each loop of the nest has a plain proof, with scratch that `allows` accepts.
    fn is_parallel_with(&self, scene: &Scene, allows: impl Fn(&[(VarId, Sym)]) -> bool) -> bool {
        self.band.levels.iter().all(|level| scene.plain_proof(level.stmt).is_some_and(|proof| allows(&proof.scratch)))
    }

    /// Whether no jump, no declaration and no scalar's value crosses the start of a statement.
    fn has_free_cut(&self, scene: &Scene, cut: usize) -> bool {
        let program = scene.program;
        let [before, after] = [0..cut, cut..self.stmts.len()].map(|range| self.flat(range));
        let leaves = |side: &[StmtId]| {
            let is_inside = |target: StmtId| side.iter().any(|&stmt| program.contains(stmt, target));
            let mut all = side.iter().flat_map(|&stmt| program.subtree(stmt));
            all.any(|(_, stmt)| matches!(stmt.kind, StmtKind::Goto(label) if !is_inside(program.labels[label])))
        };
        let is_label = self.band.inner().node.body()[cut - 1].kind == Kind::Label;
        !is_label && !leaves(&before) && !leaves(&after) && self.crossing(scene, cut).is_empty()
    }

    /// The variables that tie the statements before one to the rest.
    pub fn crossing(&self, scene: &Scene, cut: usize) -> Vec<VarId> {
        let (facts, program, outer, inner) =
            (scene.facts, scene.program, self.band.levels[0].stmt, self.band.inner().stmt);
        let [before, after] = [0..cut, cut..self.stmts.len()].map(|range| self.flat(range));
        let is_set_before = facts.scalars_set_in(&before);
        let ties = |&var: &VarId| match facts.is_carried(var, inner) || facts.is_read_after(var, outer) {
            true => facts.is_named_in(var, &before) && facts.is_named_in(var, &after),
            false => facts.reads_before_setting(var, &after) && is_set_before.contains(&var),
        };
        let start = after.first().map_or(u32::MAX, |&first| program.stmts[first].positions.start);
        let users: Vec<usize> =
            self.needed(scene, &(cut..self.stmts.len())).into_iter().chain(cut..self.stmts.len()).collect();
        let is_declared_before = |&var: &VarId| {
            program.vars[var].scope.contains(&start)
                && program.vars[var].scope.start < start
                && self.is_used_by(scene, var, &users)
        };
        let declared = scene.declared_in(inner.next()).filter(is_declared_before);
        let mut all: Vec<VarId> =
            facts.scalars_set_in(&[inner.next()]).into_iter().filter(ties).chain(declared).collect();
        // A definition is repeated, with its declaration if it is one.
        all.retain(|var| {
            let at = self.definitions.iter().position(|defined| *defined == Some(*var));
            at.is_none_or(|at| {
                facts.program.is_declared_in(*var, inner) && !is_declaration(self.band.inner().node.body()[at].head())
            })
        });
        all.sort();
        all.dedup();
        all
    }

    /// Whether some of the statements use a variable, if only for its size.
    fn is_used_by(&self, scene: &Scene, var: VarId, users: &[usize]) -> bool {
        let is_spelled =
            |at: usize| self.band.inner().node.body()[at].tokens().iter().any(|token| token.is(scene.name(var)));
        users.iter().any(|&at| scene.facts.is_named_in(var, &self.stmts[at]) || is_spelled(at))
    }

    /// The definitions from before a group that it needs.
    fn needed(&self, scene: &Scene, group: &Range<usize>) -> Vec<usize> {
        let (mut users, mut needed): (Vec<usize>, _) = (group.clone().collect(), Vec::new());
        for at in (0..group.start).rev() {
            if self.definitions[at].is_some_and(|var| self.is_used_by(scene, var, &users)) {
                users.push(at);
                needed.insert(0, at);
            }
        }
        needed
    }
}
