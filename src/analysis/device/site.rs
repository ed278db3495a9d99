//! Whether a directive may go on a statement, wherever that is then to run.

use super::DeviceFacts;
use super::claims::UserClaims;
use crate::analysis::dependence::Proof;
use crate::analysis::values::{Index, Run, Trust};
use crate::analysis::{Code, Reason};
use crate::ir::{Claim, Counter, StmtId};

impl DeviceFacts<'_> {
    /// Whether a loop directive may go on a parallel loop, be it a kernel's outermost or not.
    pub fn check_loop_form(&self, id: StmtId, proof: &Proof) -> Result<(), Reason> {
        let stmt = &self.program.stmts[id];
        let refuse = |code, message: String| Err(Reason::new(code, stmt.span, message));
        let (Some(found), Some(counter), Some(run)) = (stmt.as_loop(), stmt.counter(), self.values.run_of(id)) else {
            return refuse(Code::NotCounted, "it has no counter".into());
        };
        let name = self.quoted(Some(counter.var));
        let moves = run
            .index
            .as_ref()
            .is_some_and(|index| self.values.proves(run.scope, Trust::AnyBuild, &(&index.stride - 1)));
        let shadowed = &self.program.units[self.program.procs[stmt.proc].unit].shadowed;
        let mut functions = proof.reductions.iter().filter_map(|(_, reduction)| reduction.function());
        if let Some(function) = functions.find(|function| shadowed.contains(function)) {
            return refuse(Code::MacroClash, format!("its reduction needs the name `{function}`, which is taken here"));
        }
        if let Some(&var) = proof
            .privates
            .iter()
            .chain(&proof.first_values)
            .chain(&proof.last_values)
            .chain([&counter.var])
            .find(|&&var| self.program.vars[var].refuses_private)
        {
            return refuse(
                Code::Unmappable,
                format!("{} is in a NAMELIST, so it cannot be private", self.quoted(Some(var))),
            );
        }
        match found.irregularity {
            Some(irregularity) => refuse(Code::LoopForm, irregularity.into()),
            None if counter.start.any(|part| part.as_scalar() == Some(counter.var)) => {
                refuse(Code::LoopForm, format!("the counter {name} starts from its own earlier value"))
            }
            None if !moves => refuse(Code::LoopForm, format!("the step of {name} may be zero")),
            None if !run.index.as_ref().is_some_and(|index| self.limit_fits(counter, run, index)) => {
                refuse(Code::LoopForm, format!("the limit may not fit the type of the counter {name}"))
            }
            None if proof.counter_is_live => refuse(
                Code::LastValue,
                format!("the counter {name} is read after the loop, and a device loop does not set it"),
            ),
            None => Ok(()),
        }
    }

    /// The compiler counts the trips in the counter's own type, so the limit must fit that.
    fn limit_fits(&self, counter: &Counter, run: &Run, index: &Index) -> bool {
        let (values, ty) = (&self.values, self.program.vars[counter.var].ty);
        let (low, high) = values.symbols.range(&values.symbols.fold(&index.last, Trust::ThisBuild));
        // A limit that an array's size is made of is not hugely negative.
        let is_size = |sym| {
            let mut sizes = values.accesses_in(run).iter().filter_map(|access| self.extent(access.root));
            sizes.any(|size| size.mentions(sym))
        };
        let is_same_kind = ty.is_unsigned() == counter.limit.ty.is_unsigned()
            && (ty.size() >= counter.limit.ty.size() || index.last.symbols().all(is_size));
        let is_wide = ty.size() >= Some(4);
        is_wide && (is_same_kind || low >= ty.range().0.min(-1).into())
            || low >= 0
                && high < ty.range().1.into()
                && (is_wide || values.proves(run.scope, Trust::ThisBuild, &index.first))
    }

    /// `proof` is that of a loop whose iterations are to be spread.
    pub(super) fn check_site(&self, id: StmtId, proof: Option<&Proof>, claims: &UserClaims) -> Result<(), Reason> {
        let (program, span) = (self.program, self.program.stmts[id].span);
        let proc = program.stmts[id].proc;
        let inner_directive =
            || program.subtree(id).find(|(_, stmt)| program.followed_directive(stmt).is_some()).map(|(inner, _)| inner);
        if let Some(directive) = claims.governing(self, id).or_else(inner_directive) {
            return Err(Reason::new(
                Code::UserDirective,
                program.stmts[directive].span,
                "your own OpenACC or OpenMP directive governs this code",
            ));
        }
        let is_nested = |other: StmtId| program.contains(other, id) || program.contains(id, other);
        let is_skipped = |claim: &Claim| matches!(*claim, Claim::Skip(other) if is_nested(other));
        if let Some(assertion) = program.find_assertion(is_skipped) {
            return Err(Reason::new(
                Code::Skipped,
                span,
                format!("you ruled it out: {}", program.assertions[assertion]),
            ));
        }
        self.check_environment(id)?;
        if !self.calls.nodes[proc].is_reachable {
            return Err(Reason::new(Code::Unreachable, span, format!("nothing calls `{}`", program.procs[proc].name)));
        }
        if let Some(proof) = proof {
            self.check_loop_form(id, proof)?;
        }
        if let Some(name) = &program.units[program.procs[proc].unit].clashing_macro {
            return Err(Reason::new(
                Code::MacroClash,
                span,
                format!("the macro `{name}` would replace a word of its directive"),
            ));
        }
        if program.stmts[id].site.before.is_none() {
            return Err(Reason::new(Code::NoRoom, span, "no directive can go on the line above it"));
        }
        Ok(())
    }
}
