//! The loops that could be kernels, and the data clauses that each can carry by itself.

use rayon::prelude::*;

use super::Context;
use crate::algebra::{Constraint, Poly};
use crate::analysis::data_names::DataName;
use crate::analysis::device::Needs;
use crate::analysis::naming::Vantage;
use crate::analysis::sections::{Reach, Section};
use crate::analysis::values::{Access, Origin, Trust};
use crate::analysis::{Facts, Reason};
use crate::ir::{Point, StmtId};

#[derive(Debug)]
pub struct Candidate {
    pub stmt: StmtId,
    pub needs: Needs,
    /// For each name, a section that is right whether or not its block is on the device.
    pub sections: Vec<Option<Section>>,
    /// For each name, a section that is right while its block is on the device.
    pub resident_sections: Vec<Option<Section>>,
    /// Sections for all names that are right when some conditions hold, where `sections` has gaps.
    pub fallback: Option<(Vec<Section>, Vec<Constraint>)>,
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
        let (at, names) = (facts.vantage(Point::Before(stmt)), &needs.data);
        let whole: Vec<Option<Section>> =
            names.iter().map(|name| facts.whole_section(name.var, name.root, &name.offset, &at)).collect();
        let choose = |(index, name): (usize, &DataName)| {
            let mut aliases = (0..names.len())
                .filter(|&other| other != index && !facts.are_distinct(name.root, names[other].root))
                .peekable();
            let is_alone = aliases.peek().is_none();
            // Whole blocks are equal or apart. Parts of one block could overlap, which is fatal.
            let can_share =
                aliases.all(|other| whole[other].is_some()) && !(name.is_written && facts.may_be_read_only(name.root));
            match &whole[index] {
                Some(section) => (is_alone || can_share).then(|| (section.clone(), Vec::new())),
                None => is_alone.then(|| touched_part(facts, stmt, name, &at)).flatten(),
            }
        };
        let chosen: Vec<Option<(Section, Vec<Constraint>)>> = names.iter().enumerate().map(choose).collect();
        let sections: Vec<Option<Section>> = chosen
            .iter()
            .map(|entry| entry.clone().filter(|(_, conditions)| conditions.is_empty()).map(|(section, _)| section))
            .collect();
        let fallback = chosen
            .into_iter()
            .collect::<Option<(Vec<Section>, Vec<Vec<Constraint>>)>>()
            .map(|(sections, conditions)| (sections, conditions.concat()));
        let is_testable = |(_, conditions): &(_, Vec<Constraint>)| {
            !conditions.is_empty() && conditions.iter().all(|condition| at.formula(condition.poly()).is_some())
        };
        let resident = |((own, whole), name): ((&Option<Section>, Option<Section>), &DataName)| {
            whole.or(own.clone()).or_else(|| anchor(facts, stmt, name, &at))
        };
        let resident_sections = sections.iter().zip(whole).zip(names).map(resident).collect();
        Self { stmt, sections, resident_sections, fallback: fallback.filter(is_testable), needs }
    }
}

/// Whether a name's element 0 is in its block. Code that counts from 1 passes `a - 1`.
fn starts_inside(facts: &Facts, name: &DataName) -> bool {
    let symbols = &facts.values.symbols;
    let is_forward = |offset: &Poly| symbols.range(&symbols.fold(offset, Trust::ThisBuild)).0 >= 0;
    let only_adds = |sym| matches!(&symbols[sym].origin, Origin::Merge(_, incoming) if incoming.iter().filter_map(|value| symbols.split(value)).all(|(_, offset)| is_forward(&offset)));
    is_forward(&name.offset)
        && facts.sources_of(name.root, |sym, _| only_adds(sym)).iter().all(|source| symbols.block(source).is_some())
}

/// An empty section at an element in the name's block. It only translates the pointer, once the block is mapped.
fn anchor(facts: &Facts, stmt: StmtId, name: &DataName, at: &Vantage) -> Option<Section> {
    let touched = || {
        let accesses =
            facts.values.accesses_in(facts.values.run_of(stmt)?).iter().filter(|access| access.root == name.root);
        let lows = accesses.filter_map(|access| facts.reach(access, name.var, &name.offset, at)).map(|[low, _]| low);
        lows.filter(|low| low.conditions.is_some()).map(|low| low.element).next()
    };
    let element = starts_inside(facts, name).then(|| Poly::from(0)).or_else(touched)?;
    facts.section(name.var, &element, &(&element - 1), at)
}

/// The elements of a name that a kernel touches, and the conditions under which all of them exist.
fn touched_part(facts: &Facts, stmt: StmtId, name: &DataName, at: &Vantage) -> Option<(Section, Vec<Constraint>)> {
    let (values, run) = (&facts.values, facts.values.run_of(stmt)?);
    let is_relevant = |access: &&Access| facts.sources_since(access.root, run.start).contains(name.root);
    let mut reaches: Vec<(&Access, [Reach; 2])> = Vec::new();
    for access in values.accesses_in(run).iter().filter(is_relevant) {
        reaches.push((access, facts.reach(access, name.var, &name.offset, at).filter(|_| access.root == name.root)?));
    }
    // An end that the kernel really touches, and that no access goes past.
    let end = |side: usize, sign: i64| {
        let covers = |end: &Poly| {
            reaches.iter().all(|(access, reach)| {
                values.proves(access.scope, Trust::AnyBuild, &((end - &reach[side].element) * sign))
            })
        };
        let touched = reaches
            .iter()
            .filter_map(|(_, reach)| Some((reach[side].element.clone(), reach[side].conditions.clone()?)));
        let start = (side == 0 && starts_inside(facts, name)).then(|| (Poly::from(0), Vec::new()));
        let mut ends: Vec<_> = start.into_iter().chain(touched).collect();
        ends.sort_by_key(|(_, conditions)| conditions.len());
        ends.into_iter().find(|(end, _)| covers(end))
    };
    let ((first, mut conditions), (last, more)) = (end(0, -1)?, end(1, 1)?);
    conditions.extend(more);
    let known = values.facts(at.state.scope, Trust::AnyBuild, conditions.iter().map(Constraint::poly));
    conditions.retain(|condition| !known.proves(&condition.map(|poly| values.symbols.fold(poly, Trust::AnyBuild))));
    Some((facts.section(name.var, &first, &last, at)?, conditions))
}
