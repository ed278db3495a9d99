//! The reasons of all blocked nests and the host's uses of their data, joined into obstacles.

use std::collections::BTreeMap;

use super::sketch::Pull;
use crate::analysis::{Code, Facts, Reason};
use crate::ir::{SideEffect, StmtId};
use crate::source::Span;

/// One cause, wherever it occurs.
#[derive(Clone, Debug)]
pub struct Obstacle {
    /// That of its hottest place.
    pub reason: Reason,
    /// The loop that it blocks there, or the statement itself.
    pub nest: Span,
    /// The other lines with the same cause.
    pub others: Vec<Span>,
}

/// The obstacles by number, with what each one blocks.
#[derive(Default)]
pub struct Obstacles {
    by_kind: BTreeMap<(&'static str, String), usize>,
    /// Each obstacle's reasons, with the prospect or the host's statement that has each.
    pub places: Vec<Vec<(Owner, Reason)>>,
    /// For each prospect, the obstacles that must all go.
    pub of_prospect: Vec<Vec<usize>>,
    /// The host's statements that would become kernels, each with its launches.
    launches: BTreeMap<StmtId, (Span, f64)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    Prospect(usize),
    Host(StmtId),
}

impl Obstacles {
    /// Within one nest, the reasons of one code are one obstacle.
    pub fn add_to_prospect(&mut self, index: usize, reasons: &[Reason]) {
        self.of_prospect.resize(self.of_prospect.len().max(index + 1), Vec::new());
        for reason in reasons {
            let first = reasons.iter().find(|other| other.code == reason.code).unwrap_or(reason);
            let kind = match reason.code {
                // One edit, or one option, removes all of these, whatever they name.
                Code::UserDirective | Code::StrictFp | Code::UnknownSize => "",
                Code::Unmappable => first.message.rsplit('`').next().unwrap_or_default(),
                _ => first.kind().1,
            };
            let number = self.add(kind, Owner::Prospect(index), reason.clone());
            if !self.of_prospect[index].contains(&number) {
                self.of_prospect[index].push(number);
            }
        }
    }

    /// The uses in one procedure are one obstacle.
    pub fn add_pull(&mut self, facts: &Facts, pull: &Pull) {
        let (program, stmt) = (facts.program, &facts.program.stmts[pull.site]);
        let Pull { site, times, .. } = *pull;
        if pull.is_unknown_call {
            let callee = facts.callee_name(site);
            let message = format!(
                "{callee} may use any array that it can reach, so those leave the device about {times:.0} times"
            );
            let help = "pass the file that defines it, or say what it writes with a `routine` assertion";
            self.add(&callee, Owner::Host(site), Reason::new(Code::UnknownCall, stmt.span, message).with_help(help));
            return;
        }
        let is_output =
            |id: StmtId| program.library_callee(id).is_some_and(|routine| routine.effect == SideEffect::InputOutput);
        let help = if program.subtree(site).any(|(id, _)| is_output(id)) {
            "leave this input or output out, or do it far less often"
        } else {
            self.launches.insert(site, (stmt.span, times));
            "put it in a parallel loop, even one with a single iteration, so that it can run on the device too"
        };
        let message =
            format!("the host uses {} here, so it crosses the link about {times:.0} times", facts.quoted(pull.name));
        let reason = Reason::new(Code::TransfersDominate, stmt.span, message).with_help(help);
        self.add(&program.procs[stmt.proc].name, Owner::Host(site), reason);
    }

    fn add(&mut self, kind: &str, owner: Owner, reason: Reason) -> usize {
        let number = *self.by_kind.entry((reason.code.id(), kind.to_owned())).or_insert(self.places.len());
        self.places.resize(self.places.len().max(number + 1), Vec::new());
        self.places[number].push((owner, reason));
        number
    }

    /// The prospects that nothing else blocks.
    pub fn open(&self, removed: &[usize]) -> Vec<usize> {
        let is_open = |&index: &usize| self.of_prospect[index].iter().all(|number| removed.contains(number));
        (0..self.of_prospect.len()).filter(is_open).collect()
    }

    /// The launches that would take the place of some obstacles. Statements on adjacent lines would share theirs.
    pub fn launches(&self, removed: &[usize]) -> f64 {
        let sites = self.sites(removed);
        let all: Vec<(Span, f64)> =
            self.launches.iter().filter(|entry| sites.contains(entry.0)).map(|entry| *entry.1).collect();
        let runs = all.chunk_by(|a, b| a.0.file == b.0.file && b.0.line <= a.0.line + 1);
        runs.map(|run| run[0].1).sum()
    }

    /// The host's statements that some obstacles stand for.
    pub fn sites(&self, removed: &[usize]) -> Vec<StmtId> {
        let owners = removed.iter().flat_map(|&number| &self.places[number]).map(|place| place.0);
        owners.filter_map(|owner| if let Owner::Host(site) = owner { Some(site) } else { None }).collect()
    }
}
