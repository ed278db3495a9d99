//! The tree of conditions under which code runs. A scope's ancestors dominate it.

use std::ops::Range;

use super::{RunId, Time};
use crate::algebra::Constraint;
use crate::ir::{Arena, ProcId, ids};

ids!(ScopeId);

#[derive(Debug)]
pub struct Scope {
    pub kind: ScopeKind,
    pub parent: Option<ScopeId>,
    /// The scope at the top of its tree.
    pub top: ScopeId,
    /// For the second branch of an `If`, the first.
    pub other_branch: Option<ScopeId>,
    /// The nearest loop and the nearest guard with constraints around it. Chains of scopes get long.
    outer_loop: Option<ScopeId>,
    outer_guard: Option<ScopeId>,
    pub(super) created: Time,
    /// The times of a sibling branch, which never runs before this one.
    pub(super) sibling: Range<Time>,
}

#[derive(Debug)]
pub enum ScopeKind {
    /// The start of a walk that no caller's walk contains.
    Entry(ProcId),
    Loop(RunId),
    /// `is_exact` if the constraints are the whole condition.
    Guard {
        constraints: Vec<Constraint>,
        is_exact: bool,
    },
}

impl Scope {
    pub fn constraints(&self) -> &[Constraint] {
        if let ScopeKind::Guard { constraints, .. } = &self.kind { constraints } else { &[] }
    }
}

#[derive(Debug, Default)]
pub struct Scopes(Arena<ScopeId, Scope>);

impl std::ops::Index<ScopeId> for Scopes {
    type Output = Scope;

    fn index(&self, id: ScopeId) -> &Scope {
        &self.0[id]
    }
}

impl Scopes {
    pub(super) fn add(
        &mut self,
        kind: ScopeKind,
        parent: Option<ScopeId>,
        created: Time,
        sibling: Range<Time>,
    ) -> ScopeId {
        let top = parent.map_or(self.0.next_id(), |parent| self[parent].top);
        let (outer_loop, outer_guard) =
            (parent.and_then(|parent| self.nearest_loop(parent)), parent.and_then(|parent| self.nearest_guard(parent)));
        self.0.push(Scope { kind, parent, top, other_branch: None, outer_loop, outer_guard, created, sibling })
    }

    pub(super) fn pair(&mut self, first_branch: ScopeId, second_branch: ScopeId) {
        self.0[second_branch].other_branch = Some(first_branch);
    }

    fn nearest_loop(&self, scope: ScopeId) -> Option<ScopeId> {
        if matches!(self[scope].kind, ScopeKind::Loop(_)) { Some(scope) } else { self[scope].outer_loop }
    }

    fn nearest_guard(&self, scope: ScopeId) -> Option<ScopeId> {
        if self[scope].constraints().is_empty() { self[scope].outer_guard } else { Some(scope) }
    }

    /// The loops around a scope, the innermost first.
    pub fn loops(&self, scope: ScopeId) -> impl Iterator<Item = RunId> {
        let scopes = std::iter::successors(self.nearest_loop(scope), |&id| self[id].outer_loop);
        scopes.filter_map(|id| if let ScopeKind::Loop(run) = self[id].kind { Some(run) } else { None })
    }

    /// The conditions that hold in a scope, the nearest first.
    pub fn conditions(&self, scope: ScopeId) -> impl Iterator<Item = &Constraint> {
        std::iter::successors(self.nearest_guard(scope), |&id| self[id].outer_guard)
            .flat_map(|id| self[id].constraints())
    }

    /// A scope and its ancestors, the nearest first.
    pub fn chain(&self, scope: ScopeId) -> impl Iterator<Item = (ScopeId, &Scope)> {
        std::iter::successors(Some(scope), |&id| self[id].parent).map(|id| (id, &self[id]))
    }

    pub fn dominates(&self, outer: ScopeId, inner: ScopeId) -> bool {
        // Ancestors have smaller ids.
        self.chain(inner).map(|(id, _)| id).find(|&id| id <= outer) == Some(outer)
    }

    pub fn common_ancestor(&self, mut a: ScopeId, mut b: ScopeId) -> ScopeId {
        while a != b {
            let later = if a > b { &mut a } else { &mut b };
            let Some(parent) = self[*later].parent else { break };
            *later = parent;
        }
        a.min(b)
    }

    /// The start of the sibling branch that holds `time`, if code in `scope` cannot follow it.
    pub(super) fn excluded_since(&self, scope: ScopeId, time: Time) -> Option<Time> {
        let mut later = self.chain(scope).map(|(_, scope)| scope).take_while(|scope| scope.created >= time);
        later.find(|scope| scope.sibling.contains(&time)).map(|scope| scope.sibling.start)
    }
}
