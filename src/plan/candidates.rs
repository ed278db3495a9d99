//! The loops that could be kernels.

use rayon::prelude::*;

use super::clauses::{Clause, Clauses};
use super::{Context, Test};
use crate::analysis::device::Needs;
use crate::analysis::sections::Section;
use crate::analysis::{Facts, Reason};
use crate::ir::StmtId;

#[derive(Debug)]
pub struct Candidate {
    pub stmt: StmtId,
    pub needs: Needs,
    /// For each name, a section that is right whether or not its block is on the device.
    pub sections: Vec<Option<Section>>,
    /// For each name, a section that is right while its block is on the device.
    pub resident_sections: Vec<Option<Section>>,
    /// Sections for all names that are right when some tests hold, where `sections` has gaps.
    pub fallback: Option<(Vec<Section>, Vec<Test>)>,
}

/// The candidates in source order, and why each other parallel loop is none.
pub fn find(context: Context) -> (Vec<Candidate>, Vec<(StmtId, Reason)>) {
    let facts = context.facts;
    let parallel: Vec<_> =
        facts.program.loops().filter_map(|(id, _)| Some((id, context.verdicts.get(&id)?.as_ref().ok()?))).collect();
    parallel.into_par_iter().partition_map(|(stmt, proof)| match facts.kernel_needs(stmt, proof, context.claims) {
        Ok(needs) => rayon::iter::Either::Left(Candidate::new(facts, stmt, needs)),
        Err(reason) => rayon::iter::Either::Right((stmt, reason)),
    })
}

impl Candidate {
    fn new(facts: &Facts, stmt: StmtId, needs: Needs) -> Self {
        let clauses = Clauses::new(facts, stmt, &needs.data);
        let chosen = clauses.choose();
        let unconditional = |clause: &Option<Clause>| clause.clone().filter(|(_, tests)| tests.is_empty());
        let sections: Vec<Option<Section>> = chosen.iter().map(|clause| Some(unconditional(clause)?.0)).collect();
        let resident_sections = sections.iter().enumerate().map(|(at, own)| clauses.resident(at, own)).collect();
        let fallback = chosen.into_iter().collect::<Option<(Vec<Section>, Vec<Vec<Test>>)>>();
        let fallback =
            fallback.map(|(sections, tests)| (sections, tests.concat())).filter(|(_, tests)| !tests.is_empty());
        Self { stmt, sections, resident_sections, fallback, needs }
    }
}
