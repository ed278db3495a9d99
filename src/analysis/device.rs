//! Whether a parallel loop can also be compiled for a device, and what it needs there.

use rustc_hash::FxHashSet;

use super::claims::UserClaims;
use super::data_names::DataName;
use super::indirect::Indirection;
use super::points_to::Locations;
use super::values::{Index, Trust};
use super::{Code, Facts, Proof, Reason};
use crate::ir::{Callee, Claim, Expr, ExprKind, Place, ProcId, Stmt, StmtId, StmtKind, Type, VarId};

/// Each of a device's many threads gets its own copy of a local array.
const MAX_LOCAL_BYTES: i64 = 16 << 10;

#[derive(Clone, Debug, Default)]
pub struct Needs {
    pub data: Vec<DataName>,
    /// Each procedure that it calls, with the procedure that makes the call.
    pub routines: Vec<(ProcId, ProcId)>,
    pub indirection: Indirection,
    /// The static variables that its routines read, each with such a routine.
    pub globals: Vec<(VarId, ProcId)>,
}

impl Facts<'_> {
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
        // The compiler counts the trips in the counter's own type.
        let ty = self.program.vars[counter.var].ty;
        let limit_fits = |index: &Index| {
            let (low, high) = self.values.symbols.range(&self.values.symbols.fold(&index.last, Trust::ThisBuild));
            // A limit that an array's size is made of is not hugely negative.
            let is_size = |sym| {
                self.values
                    .accesses_in(run)
                    .iter()
                    .filter_map(|access| self.extent(access.root))
                    .any(|size| size.mentions(sym))
            };
            let is_same_kind = ty.is_unsigned() == counter.limit.ty.is_unsigned()
                && (ty.size() >= counter.limit.ty.size() || index.last.symbols().all(is_size));
            ty.size() >= Some(4) && (is_same_kind || low >= ty.range().0.min(-1).into())
                || low >= 0
                    && high < ty.range().1.into()
                    && (ty.size() >= Some(4) || self.values.proves(run.scope, Trust::ThisBuild, &index.first))
        };
        let shadowed = &self.program.units[self.program.procs[stmt.proc].unit].shadowed;
        let mut functions = proof.reductions.iter().filter_map(|(_, reduction)| reduction.function());
        if let Some(function) = functions.find(|function| shadowed.contains(function)) {
            return refuse(Code::MacroClash, format!("its reduction needs the name `{function}`, which is taken here"));
        }
        if let Some(&var) =
            proof.privates.iter().chain([&counter.var]).find(|&&var| self.program.vars[var].refuses_private)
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
            None if !run.index.as_ref().is_some_and(limit_fits) => {
                refuse(Code::LoopForm, format!("the limit may not fit the type of the counter {name}"))
            }
            None if proof.counter_is_live => refuse(
                Code::LastValue,
                format!("the counter {name} is read after the loop, and a device loop does not set it"),
            ),
            None => Ok(()),
        }
    }

    /// What a parallel loop, or an assignment, needs in order to be a kernel.
    pub fn kernel_needs(&self, id: StmtId, proof: &Proof, claims: &UserClaims) -> Result<Needs, Reason> {
        let (program, span) = (self.program, self.program.stmts[id].span);
        let proc = program.stmts[id].proc;
        let inner_directive =
            || program.subtree(id).find(|(_, stmt)| stmt.user_directive.is_some()).map(|(inner, _)| inner);
        if let Some(directive) = claims.governing(self, id).or_else(inner_directive) {
            return Err(Reason::new(
                Code::UserDirective,
                program.stmts[directive].span,
                "your own OpenACC or OpenMP directive governs this code",
            ));
        }
        let is_skipped = |claim: &Claim| matches!(*claim, Claim::Skip(other) if program.contains(other, id) || program.contains(id, other));
        if let Some(assertion) = program.find_assertion(is_skipped) {
            return Err(Reason::new(
                Code::Skipped,
                span,
                format!("you ruled it out: {}", program.assertions[assertion]),
            ));
        }
        if let Some(call) = self.calls.starts_threads {
            return Err(Reason::new(
                Code::Threads,
                program.stmts[call].span,
                "the program starts threads, which could use its data while a kernel has it",
            ));
        }
        if !self.calls.nodes[proc].is_reachable {
            return Err(Reason::new(Code::Unreachable, span, format!("nothing calls `{}`", program.procs[proc].name)));
        }
        if program.stmts[id].as_loop().is_some() {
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
        let mut needs = Needs::default();
        self.check_code(id, &mut needs)?;
        self.check_names(id)?;
        let bodies: Vec<StmtId> =
            [id].into_iter().chain(needs.routines.iter().filter_map(|entry| program.procs[entry.0].root())).collect();
        needs.indirection = self.indirection(&bodies)?;
        needs.data = self.data_names(id, proof, &mut needs.indirection, &needs.globals)?;
        match needs
            .data
            .iter()
            .find(|name| self.points_to.may_overlap(&self.values.symbols[name.root].targets, &claims.data))
        {
            Some(name) => Err(Reason::new(
                Code::UserDirective,
                span,
                format!("your own directives manage {}", self.quoted(Some(name.var))),
            )),
            None => self.check_background_use(id, &needs).map(|()| needs),
        }
    }

    /// Checks that the compiler can hand a kernel each variable that it names.
    fn check_names(&self, kernel: StmtId) -> Result<(), Reason> {
        let program = self.program;
        let (mut doubtful, mut certain) = (Vec::new(), FxHashSet::default());
        for (id, stmt) in program.subtree(kernel) {
            let mut around = program.ancestors(id).take_while(|&around| around > kernel);
            let always_runs = !around.any(|around| matches!(program.stmts[around].kind, StmtKind::If(_)));
            stmt.for_each_var(&mut |var| {
                doubtful.extend((!program.vars[var].is_nameable()).then_some((var, stmt.span)));
                certain.extend(always_runs.then_some(var));
            });
        }
        let problem = doubtful.into_iter().find_map(|(var, span)| {
            let absence = (!certain.contains(&var)).then_some("is optional, and may be absent when the loop starts");
            let message = format!("{} {}", self.quoted(Some(var)), program.vars[var].obstacle.or(absence)?);
            Some(Reason::new(Code::Unmappable, span, message))
        });
        problem.map_or(Ok(()), Err)
    }

    fn check_background_use(&self, id: StmtId, needs: &Needs) -> Result<(), Reason> {
        for &call in &self.calls.background_calls {
            let args = self.program.stmts[call].as_call().into_iter().flat_map(|call| &call.args);
            let held: Locations = args.flat_map(|arg| self.points_to.targets(arg)).collect();
            if let Some(name) = needs.data.iter().find(|name| self.values.symbols[name.root].targets.intersects(&held))
            {
                let message = format!(
                    "{} may still be using {} when the loop runs",
                    self.callee_name(call),
                    self.quoted(Some(name.var))
                );
                return Err(Reason {
                    related: Some(self.program.stmts[call].span),
                    ..Reason::new(Code::Threads, self.program.stmts[id].span, message)
                });
            }
        }
        Ok(())
    }

    /// Checks a kernel's statements, and those of the routines that it calls.
    fn check_code(&self, kernel: StmtId, needs: &mut Needs) -> Result<(), Reason> {
        let program = self.program;
        let (mut pending, mut seen) = (vec![kernel], FxHashSet::default());
        while let Some(root) = pending.pop() {
            for (id, stmt) in program.subtree(root) {
                self.check_statement(stmt)?;
                let mut shared = Vec::new();
                stmt.for_each_var(&mut |var| {
                    let is_inside = stmt.proc != program.stmts[kernel].proc
                        || program.stmts[kernel].positions.contains(&program.vars[var].scope.start)
                            && program.procs[stmt.proc].locals.contains(&var);
                    shared.extend((is_inside && program.object_of(var).frame.is_none()).then_some(var));
                });
                for var in shared {
                    let is_written = stmt.target().and_then(Place::base_var).or(stmt.assigned_scalar()) == Some(var);
                    if let Some(obstacle) =
                        is_written.then_some("writes it").or(self.declaration_lines(var, stmt.proc).err())
                    {
                        let (user, name) = (&program.procs[stmt.proc].name, self.quoted(Some(var)));
                        return Err(Reason::new(
                            Code::Routine,
                            stmt.span,
                            format!("`{user}` uses the static variable {name} on the device, and {obstacle}"),
                        ));
                    }
                    needs.globals.extend((!needs.globals.contains(&(var, stmt.proc))).then_some((var, stmt.proc)));
                }
                let Some(callee) = program.known_callee(id) else { continue };
                let proc = &program.procs[callee];
                let problem = match () {
                    _ if self.calls.nodes[callee].is_recursive => Some("is recursive"),
                    _ if !proc.is_user_routine && program.units[proc.unit].early_uses.get(&callee) == Some(&None) => {
                        Some("is used before a line where a directive could declare it")
                    }
                    _ if proc.directive_line.is_none() && !proc.is_user_routine => {
                        Some("has no room for a directive above it, in a given file")
                    }
                    _ if program.statements_of(callee).any(|(_, stmt)| stmt.user_directive.is_some()) => {
                        Some("has directives of yours")
                    }
                    _ if stmt.as_call().is_some_and(|call| call.args.len() != proc.params.len()) => {
                        Some("is called with the wrong number of arguments")
                    }
                    _ => None,
                };
                if let Some(problem) = problem {
                    return Err(Reason::new(Code::Routine, stmt.span, format!("`{}` {problem}", proc.name)));
                }
                if !needs.routines.contains(&(callee, stmt.proc)) {
                    needs.routines.push((callee, stmt.proc));
                }
                pending.extend(proc.root().filter(|_| seen.insert(callee)));
            }
        }
        Ok(())
    }

    fn check_statement(&self, stmt: &Stmt) -> Result<(), Reason> {
        let missing = |what: String| Some((Code::NotOnDevice, format!("the device has no {what}")));
        let stores_pointer = |place: &Place| {
            let message = format!(
                "it stores a pointer in {}, which would be the device's address",
                self.quoted(place.named_var())
            );
            (place.ty == Type::Pointer && place.as_scalar().is_none()).then_some((Code::IndirectData, message))
        };
        let mut problem = match &stmt.kind {
            _ if stmt.host_only.is_some() => {
                stmt.host_only.map(|what| (Code::NotOnDevice, format!("the compiler cannot run {what} on the device")))
            }
            StmtKind::Call(call) => match call.callee {
                Callee::Library(routine) => missing(format!("`{}`", routine.name)),
                _ => None,
            },
            StmtKind::Inactive { .. } => {
                Some((Code::Inactive, "another build compiles this code, which the proof does not cover".into()))
            }
            StmtKind::Declare(var)
                if self.program.object_of(*var).size.as_ref().is_none_or(|size| {
                    self.program.constant_value(size).is_none_or(|bytes| bytes > MAX_LOCAL_BYTES)
                }) =>
            {
                missing(format!(
                    "room for the local array {}, whose size is large or not constant",
                    self.quoted(Some(*var))
                ))
            }
            _ => stmt.target().and_then(stores_pointer),
        };
        let is_null = |expr: &Expr| expr.unconverted().kind == ExprKind::Int(0);
        stmt.walk_exprs(&mut |expr| {
            problem = problem.take().or_else(|| match &expr.kind {
                _ if expr.ty.is_extended() => {
                    missing("numbers wider than 64 bits, such as `long double` or `real(16)`".into())
                }
                ExprKind::Intrinsic(routine, _) if !routine.on_device => missing(format!("`{}`", routine.name)),
                ExprKind::Text | ExprKind::Procedure(_) => missing("copy of this string or function".into()),

                ExprKind::Convert(inner)
                    if (inner.ty == Type::Pointer) != (expr.ty == Type::Pointer) && !is_null(inner) =>
                {
                    missing("host addresses to use as numbers".into())
                }
                ExprKind::Binary(op, sides)
                    if op.mirrored().is_some() && sides[0].ty == Type::Pointer && !sides.iter().any(is_null) =>
                {
                    missing("host addresses to compare".into())
                }
                _ => None,
            });
        });
        problem.map_or(Ok(()), |(code, message)| Err(Reason::new(code, stmt.span, message)))
    }
}
