//! What is on the device at a directive, for a dialect whose runtime does not know.

use std::ops::Range;

use super::clauses::Clauses;
use super::found::Found;
use crate::analysis::Facts;
use crate::analysis::pointers::{Location, Locations};
use crate::emit::{DataKind, Dialect, Item};
use crate::ir::{ProcId, Shape, Type, VarId};
use crate::plan::Mapping;
use crate::source::{Error, Result};

const MAX_CALL_DEPTH: usize = 32;

/// The lines of a procedure in which a directive keeps some storage on the device.
struct Stay {
    proc: ProcId,
    /// `None` if it outlasts the procedure.
    lines: Option<Range<u32>>,
    storage: Locations,
}

pub struct Residence<'a> {
    facts: &'a Facts<'a>,
    /// `None` if the dialect's runtime knows.
    stays: Option<Vec<Stay>>,
}

impl<'a> Residence<'a> {
    pub fn new(facts: &'a Facts<'a>, all: &[(Found, Clauses)], dialect: Dialect) -> Self {
        if dialect != Dialect::IntelOffload {
            return Self { facts, stays: None };
        }
        let (program, mut stays) = (facts.program, Vec::new());
        let moves = || {
            all.iter().flat_map(|(found, clauses)| clauses.data.iter().map(move |(kind, item)| (found, *kind, item)))
        };
        let place = |found: &Found, item: &Item| {
            Some((
                program.stmts[found.statements.first().copied().or(found.anchor)?].proc,
                storage(facts, found.resolve(program, &item.name)?),
            ))
        };
        for (found, kind, item) in moves().filter(|(found, ..)| matches!(found.directive.name(), "data" | "enter")) {
            let Some((proc, own)) = place(found, item) else { continue };
            let leaves = |&(other, kind, item): &(&Found, DataKind, &Item)| {
                matches!(kind, DataKind::Exit { .. } | DataKind::Finalize)
                    && other.directive.line > found.directive.line
                    && place(other, item).is_some_and(|(there, storage)| there == proc && storage.intersects(&own))
            };
            let last_line = || {
                found
                    .statements
                    .iter()
                    .flat_map(|&stmt| program.subtree(stmt))
                    .map(|(_, stmt)| stmt.span.line + 1)
                    .max()
            };
            let end = match kind {
                DataKind::Enter { .. } => moves()
                    .rfind(leaves)
                    .map(|(other, ..)| other.directive.line + 1)
                    .or(program.procs[proc].is_main.then_some(u32::MAX)),
                _ => found.end.or_else(last_line),
            };
            stays.push(Stay { proc, lines: end.map(|end| found.directive.line + 1..end), storage: own });
        }
        Self { facts, stays: Some(stays) }
    }

    /// A directive's items, with each that is on the device already marked so.
    pub fn settle(&self, found: &Found, items: &[(DataKind, Item)]) -> Result<Vec<(DataKind, Item)>> {
        let mut settled = Vec::new();
        for (kind, item) in items {
            let var = found.resolve(self.facts.program, &item.name);
            if self.stays.is_none() || *kind == DataKind::Scope(Mapping::Present) {
                settled.push((*kind, item.clone()));
                continue;
            }
            // Each offload copies the scalars that it names both ways, so the host's stay valid.
            if var.is_some_and(|var| is_scalar(self.facts, var)) {
                continue;
            }
            let is_there = var.and_then(|var| self.is_there(found, var)).ok_or_else(|| self.doubt(found, item))?;
            match (kind, is_there) {
                (DataKind::Scope(_), true) => settled.push((DataKind::Scope(Mapping::Present), item.clone())),
                (DataKind::Enter { .. }, true) => return Err(self.doubt(found, item)),
                (DataKind::Update(_) | DataKind::Exit { .. } | DataKind::Finalize, false) => {}
                _ => settled.push((*kind, item.clone())),
            }
        }
        Ok(settled)
    }

    /// The item that an array without a clause needs, if any.
    pub fn unnamed(&self, found: &Found, var: VarId) -> Result<Option<Item>> {
        let variable = &self.facts.program.vars[var];
        if self.stays.is_none() || is_scalar(self.facts, var) {
            return Ok(None);
        }
        let is_pointer = variable.ty == Type::Pointer && variable.bounds.is_none();
        let item = Item {
            name: variable.name.clone(),
            text: format!("{}{}", variable.name, if is_pointer { "[0:0]" } else { "" }),
        };
        match self.is_there(found, var) {
            Some(true) => Ok(Some(item)),
            Some(false) if !is_pointer => Ok(None),
            _ => Err(self.doubt(found, &Item::whole(item.name))),
        }
    }

    fn doubt(&self, found: &Found, item: &Item) -> Error {
        let next_step = "only the run can tell whether it is on the device here; keep it in one `data` construct around all its uses";
        found.refusal(&format!("{} {}", found.directive.name(), item.text), next_step)
    }

    fn is_there(&self, found: &Found, var: VarId) -> Option<bool> {
        let proc = self.facts.program.stmts[found.statements.first().copied().or(found.anchor)?].proc;
        self.holds(&storage(self.facts, var), proc, found.directive.line, 0)
    }

    fn holds(&self, storage: &Locations, proc: ProcId, line: u32, depth: usize) -> Option<bool> {
        let stays = || self.stays.iter().flatten().filter(|stay| stay.storage.intersects(storage));
        (depth < MAX_CALL_DEPTH && stays().all(|stay| stay.lines.is_some())).then_some(())?;
        let here =
            stays().filter(|stay| stay.proc == proc && stay.lines.as_ref().is_some_and(|lines| lines.contains(&line)));
        let kept: Locations = here.flat_map(|stay| stay.storage.iter()).collect();
        if !kept.is_empty() {
            // Other calls may pass other arrays, which have their own stays.
            return storage.iter().all(|location| stays().any(|stay| stay.storage.contains(location))).then_some(true);
        }
        let at_call = |&site: &_| {
            let stmt = &self.facts.program.stmts[site];
            self.holds(storage, stmt.proc, stmt.span.line, depth + 1)
        };
        let answers: Vec<bool> = self.facts.calls.nodes[proc]
            .sites
            .iter()
            .filter(|_| stays().next().is_some())
            .map(at_call)
            .collect::<Option<_>>()?;
        answers.windows(2).all(|pair| pair[0] == pair[1]).then(|| answers.first() == Some(&true))
    }
}

pub fn is_scalar(facts: &Facts, var: VarId) -> bool {
    let variable = &facts.program.vars[var];
    variable.shape == Shape::Scalar && !variable.ty.may_hold_pointers()
}

pub fn storage(facts: &Facts, var: VarId) -> Locations {
    match facts.program.vars[var].ty {
        Type::Pointer => facts.points_to.targets_of_var(var),
        _ => Locations::one(Location::Object(facts.program.vars[var].object)),
    }
}
