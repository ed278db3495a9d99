//! Calls: of the program's own procedures, through pointers, and of the library.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::Walk;
use super::evaluate::name_of;
use super::memory::{Cell, RESULT, Unknown};
use super::value::Value;
use crate::analysis::pointers::Location;
use crate::ir::{ArgumentUse, Body, Call, Callee, Expr, ExprKind, Meaning, ProcId, Routine, SideEffect, StmtId, Type};

/// How often it walks one procedure, and how deep in itself.
const MAX_WALKS: usize = 512;
const MAX_RECURSION: usize = 24;
/// The statements that it spends on one that does no real work, such as a parser.
const MAX_STEPS: usize = 4000;
/// The most procedures among which it shares out a call whose pointer it does not know.
const MAX_CANDIDATES: usize = 8;
const TYPICAL_RANKS: i64 = 4;

#[derive(Clone, Copy, Debug, Default)]
pub struct Calls {
    walks: usize,
    steps: usize,
    open: usize,
    /// The branches in doubt around its latest open call.
    doubts: usize,
}

impl Walk<'_> {
    pub(super) fn call(&mut self, id: StmtId, call: &Call, weight: f64) -> bool {
        let start = self.clock;
        self.memory.write(RESULT, None, &[]);
        let goes_on = match &call.callee {
            Callee::Library(routine) => self.library_call(id, Some(routine), &call.args),
            Callee::Procedure(proc) => self.follow(id, *proc, &call.args, weight),
            Callee::Indirect(pointer) => self.indirect_call(id, pointer, &call.args, weight),
        };
        self.last_call = start;
        match &call.result {
            Some(place) if place.ty == Type::Aggregate => self.store_record(place, &self.memory.read(RESULT, None)),
            Some(place) => self.store(id, place, self.memory.get(RESULT), true),
            None => {}
        }
        goes_on
    }

    fn indirect_call(&mut self, id: StmtId, pointer: &Expr, args: &[Expr], weight: f64) -> bool {
        let mut candidates = Vec::from_iter(self.procedure_at(pointer));
        if candidates.is_empty() {
            pointer.walk(&mut |part| {
                candidates.extend(if let ExprKind::Procedure(proc) = part.kind { Some(proc) } else { None })
            });
        }
        if candidates.is_empty() {
            let procs = self.program.procs.iter();
            self.glance(self.program.procs.count());
            candidates.extend(
                procs.filter(|(_, proc)| proc.address_taken && proc.params.len() == args.len()).map(|(id, _)| id),
            );
        }
        if !(1..=MAX_CANDIDATES).contains(&candidates.len()) {
            return self.library_call(id, None, args);
        }
        let (start, share) = (self.memory.mark(), weight / candidates.len() as f64);
        for proc in candidates {
            self.go_back(start);
            *self.found.entries.entry(proc).or_default() += share;
            if self.follow(id, proc, args, share) {
                self.jump(id, true);
            }
        }
        self.join(id, false)
    }

    fn follow(&mut self, id: StmtId, callee: ProcId, args: &[Expr], weight: f64) -> bool {
        let (proc, own) = (&self.program.procs[callee], self.calls[callee]);
        let is_endless = own.open > 0 && (own.doubts < self.doubts || own.open >= MAX_RECURSION);
        let is_spent = own.walks >= MAX_WALKS || own.steps > MAX_STEPS && !self.script.working.contains(&callee);
        let Some(body) = proc.root().filter(|_| !is_spent && !is_endless) else {
            for (at, (&param, arg)) in proc.params.iter().zip(args).enumerate() {
                let address = self.memory.address_of(param);
                let cell = if arg.ty == Type::Pointer {
                    self.copy(arg)
                } else {
                    Some(Cell::Unknown(self.unknown((id, at), None)))
                };
                self.memory.set(address, if own.open == 0 { cell } else { self.memory.get(address) });
            }
            // Such code may read the settings. Inside a loop it is taken not to.
            if self.varying_since.is_none() && !matches!(proc.body, Body::System) {
                let written = self.facts.effects_of([id]).written();
                self.set_options(id, &written);
                if written.contains(Location::Outside) {
                    self.set_options(id, &self.script.escaped);
                    self.glance(self.script.escaped.as_slice().len());
                }
                for arg in args.iter().filter(|arg| arg.ty == Type::Pointer) {
                    self.whole(arg).into_iter().for_each(|start| self.unsettle(id, start));
                }
            }
            return self.library_call(id, None, args);
        };
        let cells: Vec<Vec<(i64, Cell)>> = args
            .iter()
            .map(|arg| match arg.ty {
                Type::Aggregate => self.record(arg),
                ty if ty.is_floating() => Vec::from_iter(self.aside(|walk| walk.copy(arg)).map(|cell| (0, cell))),
                _ => Vec::from_iter(self.copy(arg).map(|cell| (0, cell))),
            })
            .collect();
        let in_frame = proc.locals.iter().filter(|&&var| own.open > 0 && self.program.object_of(var).frame.is_some());
        let frame: Vec<i64> = in_frame.map(|&var| self.memory.block_of(var)).collect();
        let saved: Vec<_> = frame.iter().map(|&block| self.memory.read(block, None)).collect();
        for (at, &param) in proc.params.iter().enumerate() {
            let (address, is_pointer) = (self.memory.address_of(param), self.program.vars[param].ty == Type::Pointer);
            let fits = args.get(at).is_some_and(|arg| (arg.ty == Type::Pointer) == is_pointer);
            self.memory.write(address, None, if fits { &cells[at] } else { &[] });
            if self.memory.get(address).is_none() && self.program.vars[param].ty != Type::Aggregate {
                let unknown = self.unknown((id, at), Some(param));
                self.memory.set(address, Some(Cell::Unknown(unknown)));
            }
        }
        self.calls[callee] = Calls { walks: own.walks + 1, open: own.open + 1, doubts: self.doubts, ..own };
        let (context, outer, budget) = (self.context, self.frame, self.budget);
        (self.context, self.frame) = (FxBuildHasher.hash_one((context, id)), self.waiting.len());
        let goes_on = self.run(body, weight, true);
        self.waiting.truncate(self.frame);
        (self.context, self.frame) = (context, outer);
        self.calls[callee] = Calls { walks: self.calls[callee].walks, steps: own.steps + budget - self.budget, ..own };
        for (block, cells) in frame.into_iter().zip(saved) {
            self.memory.write(block, None, &cells);
        }
        goes_on
    }

    /// Code that is not followed is taken to set the scalars whose addresses it gets, and to leave all else alone.
    fn library_call(&mut self, id: StmtId, routine: Option<&Routine>, args: &[Expr]) -> bool {
        if routine.is_some_and(|routine| routine.effect == SideEffect::Exit) {
            return false;
        }
        if let (Some(Meaning::Copy), [to, from, bytes]) = (routine.and_then(|routine| routine.meaning), args) {
            if let (Some(to), Some(from), bytes @ Some(_)) = (self.whole(to), self.whole(from), self.whole(bytes)) {
                self.memory.write(to, bytes, &self.memory.read(from, bytes));
            }
            return true;
        }
        if let (Some(Meaning::RankCount), [_, count, ..]) = (routine.and_then(|routine| routine.meaning), args) {
            self.fill(id, 1, count);
            if let Some(address) = self.whole(count)
                && let Some(Cell::Unknown(ranks)) = self.memory.get(address)
            {
                let default = Some(Value::whole(TYPICAL_RANKS).number);
                self.memory.set(address, Some(Cell::Unknown(Unknown { default, is_sure: true, ..ranks })));
            }
            return true;
        }
        let allocates = routine.is_some_and(Routine::allocates);
        for (at, arg) in args.iter().enumerate() {
            match routine.map_or(ArgumentUse::Write, |routine| routine.use_of(at)) {
                _ if allocates && arg.ty.is_integer() => {
                    self.evaluate(arg).into_iter().for_each(|size| self.note_use(id, size, 0));
                }
                ArgumentUse::Write | ArgumentUse::Cursor if arg.ty == Type::Pointer => self.fill(id, at, arg),
                ArgumentUse::Allocation => {
                    let block = Cell::Known(self.memory.allocate());
                    self.whole(arg).into_iter().for_each(|address| self.memory.set(address, Some(block)));
                }
                _ => {}
            }
        }
        if allocates {
            let block = self.memory.allocate();
            self.memory.set(RESULT, Some(Cell::Known(block)));
        }
        true
    }

    fn fill(&mut self, id: StmtId, position: usize, pointer: &Expr) {
        let Some(address) = self.whole(pointer) else {
            let is_listed = matches!(&pointer.unconverted().kind, ExprKind::Load(place) if place.as_scalar().is_none());
            if is_listed {
                self.set_options(id, &self.facts.points_to.targets(pointer));
            }
            return;
        };
        let place = if let ExprKind::Address(place) = &pointer.unconverted().kind { Some(place) } else { None };
        let holds_address = matches!(self.memory.get(address), Some(Cell::Known(old)) if old.is_address());
        if !holds_address && place.is_none_or(|place| place.ty != Type::Aggregate) {
            let unknown = self.overwritten(address, (id, position), place.and_then(|place| name_of(place)));
            self.memory.set(address, Some(Cell::Unknown(unknown)));
        }
    }
}
