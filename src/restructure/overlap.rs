//! Branches that only run a loop if its arrays do not overlap.

use super::code::{Kind, Node};
use super::scene::Scene;
use crate::analysis::Reordering;
use crate::ir::{StmtId, VarId};

impl<'a> Scene<'a> {
    /// The test that a loop needs to be parallel, if it needs one.
    pub fn overlap_test(&self, stmt: StmtId) -> Option<String> {
        let (tests, syntax) = (self.reading.survey.tests.get(&stmt)?, self.style.syntax);
        let texts: Vec<String> = tests.iter().map(|test| syntax.test(self.program, test)).collect();
        match &texts[..] {
            [] => None,
            [only] => Some(only.strip_prefix('(')?.strip_suffix(')')?.into()),
            _ => Some(self.style.all_of(&texts)),
        }
    }

    /// The loops that stand alone under their own test, each with the names that are then apart.
    pub fn tested_loops(&self, nodes: &[Node]) -> Vec<(StmtId, Vec<[VarId; 2]>)> {
        let tested = |node: &Node| {
            let ([only], Kind::Branch) = (node.body(), node.kind) else { return None };
            let (stmt, wanted) =
                (only.stmt?, self.style.branch(&self.overlap_test(only.stmt?)?, Vec::new(), Vec::new()));
            let is_it = node.head().iter().map(|token| &token.key).eq(wanted.head().iter().map(|token| &token.key));
            let proof = self.reading.survey.verdicts.get(&stmt)?.as_ref().ok().filter(|_| is_it)?;
            Some((stmt, proof.tests.iter().map(|test| test.names()).collect::<Option<_>>()?))
        };
        let mut all = Vec::new();
        nodes.iter().for_each(|node| node.walk(&mut |inner| all.extend(tested(inner))));
        all
    }

    /// The statements from the loop `first` to its sibling `last`, with what the tests around them have found.
    pub fn reordering(&self, first: StmtId, last: StmtId) -> Option<Reordering<'a>> {
        let mut reordering = Reordering::new(self.facts, first, last)?;
        let is_inside = |around: StmtId| self.program.contains(around, first) && self.program.contains(around, last);
        reordering.apart.extend(self.tested.iter().filter(|entry| is_inside(entry.0)).flat_map(|entry| &entry.1));
        Some(reordering)
    }
}
