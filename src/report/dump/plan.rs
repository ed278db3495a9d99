//! A plan as text, before any dialect has spelled it: kernels, moves, requirements, and each loop's decision.

use std::fmt::{self, Display, Formatter};

use super::{list, operation, sum};
use crate::analysis::sections::{Atom, Extent, Formula, Part, Section, Step};
use crate::ir::{Point, Program, StmtId, VarId};
use crate::plan::{Comparison, Kernel, Move, Plan, Test};

pub struct PlanDump<'a>(pub &'a Program, pub &'a Plan);

impl Display for PlanDump<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let Self(program, plan) = self;
        for kernel in &plan.kernels {
            self.write_kernel(out, kernel)?;
        }
        for step in &plan.moves {
            writeln!(out, "move {}", self.movement(step))?;
        }
        for (stmt, tests) in &plan.requirements {
            writeln!(out, "require before {}: {}", self.stmt(*stmt), self.tests(tests))?;
        }
        for &(routine, caller) in &plan.routines {
            writeln!(out, "routine {} for {}", program.procs[routine].name, program.procs[caller].name)?;
        }
        for found in &plan.loops {
            let (name, codes) = (&program.procs[found.proc].name, list(&found.reasons, |why| why.code.id().into()));
            let verdict = if found.parallel { "parallel" } else { "serial" };
            let (line, decision, percent) = (found.span.line, found.decision, 100.0 * found.share);
            writeln!(out, "loop in {name}, line {line}: {verdict}, {decision:?}, {percent:.1}% of the time: {codes}")?;
        }
        writeln!(out, "serial: {:?}\noffloaded: {:?}", plan.serial, plan.offloaded)
    }
}

impl PlanDump<'_> {
    fn write_kernel(&self, out: &mut Formatter, kernel: &Kernel) -> fmt::Result {
        let schedule = &kernel.schedule;
        writeln!(out, "kernel {}: {:?}", self.stmt(kernel.stmt()), schedule.spreading)?;
        let sizes = [("gangs", schedule.gangs), ("workers", schedule.workers), ("vector", schedule.vector_length)];
        let sizes = sizes.into_iter().filter_map(|(name, size)| Some(format!("{name} {}", size?)));
        write_if_any(out, "  sizes", &list(sizes, |size| size))?;
        for spread in &schedule.loops {
            writeln!(out, "  loop {}: {:?}", self.stmt(spread.stmt), spread.levels)?;
            write_if_any(out, "    collapses", &list(&spread.collapsed, |&inner| self.stmt(inner)))?;
            write_if_any(out, "    private", &self.vars(&spread.privates))?;
            write_if_any(out, "    last value", &self.vars(&spread.last_values))?;
            let reductions = list(&spread.reductions, |(var, op)| format!("{op:?} into {}", self.0.show_var(*var)));
            write_if_any(out, "    reduction", &reductions)?;
        }
        for (mapping, section) in &kernel.data {
            writeln!(out, "  data {}: {mapping:?}", self.section(section))?;
        }
        write_if_any(out, "  holders", &list(&kernel.holders, |holder| self.section(holder)))?;
        for link in &kernel.links {
            writeln!(out, "  link {}", self.movement(link))?;
        }
        write_if_any(out, "  atomic", &list(&kernel.atomics, |&stmt| self.stmt(stmt)))?;
        write_if_any(out, "  if", &self.tests(&kernel.guard))
    }

    fn movement(&self, step: &Move) -> String {
        let side = if matches!(step.point, Point::Before(_)) { "before" } else { "after" };
        let guard = if step.guard.is_empty() { String::new() } else { format!(" if {}", self.tests(&step.guard)) };
        format!("{} {side} {}: {:?}{guard}", self.section(&step.section), self.stmt(step.point.stmt()), step.kind)
    }

    fn stmt(&self, id: StmtId) -> String {
        let stmt = &self.0.stmts[id];
        format!("s{} ({}, line {})", id.0, self.0.procs[stmt.proc].name, stmt.span.line)
    }

    fn vars(&self, vars: &[VarId]) -> String {
        list(vars, |&var| self.0.show_var(var))
    }

    fn section(&self, section: &Section) -> String {
        let subscripts = |formulas: &[Formula]| list(formulas, |formula| self.formula(formula));
        let part = match &section.part {
            Part::Whole => String::new(),
            Part::Count(first, count) => format!("[{} : {}]", self.formula(first), self.formula(count)),
            Part::Between(first, last) => format!("[{} ..= {}]", self.formula(first), self.formula(last)),
            Part::Run(first, last) => format!("[({}) ..= {}]", subscripts(first), self.formula(last)),
            Part::Element(element) => format!("[{}]", subscripts(element)),
            Part::Behind(steps, extent) => {
                let steps: String = steps.iter().map(|step| self.step(step)).collect();
                match extent {
                    Extent::Bytes(bytes) => format!("{steps} ({} bytes behind it)", self.formula(bytes)),
                    Extent::Block(offset) => format!("{steps} (the block {offset} bytes behind it)"),
                }
            }
        };
        self.0.show_var(section.var) + &part
    }

    fn step(&self, step: &Step) -> String {
        match step {
            Step::Member(name) => format!(".{name}"),
            Step::Arrow(name) => format!("->{name}"),
            Step::Index(index) => format!("[{}]", self.formula(index)),
            Step::Each(first, count) => format!("[each {} : {}]", self.formula(first), self.formula(count)),
        }
    }

    fn tests(&self, tests: &[Test]) -> String {
        tests.iter().map(|test| self.test(test)).collect::<Vec<_>>().join(" && ")
    }

    fn test(&self, test: &Test) -> String {
        match test {
            Test::Compare(left, comparison, right) => {
                let operator = match comparison {
                    Comparison::Greater => ">",
                    Comparison::AtLeast => ">=",
                    Comparison::Less => "<",
                    Comparison::Equal => "==",
                    Comparison::Unequal => "!=",
                };
                format!("{} {operator} {}", self.formula(left), self.formula(right))
            }
            Test::Apart(sections) => format!("apart({})", list(&sections[..], |section| self.section(section))),
            Test::Contiguous(var) => format!("contiguous({})", self.0.show_var(*var)),
            Test::Allocated(var) => format!("allocated({})", self.0.show_var(*var)),
            Test::Present(var) => format!("present({})", self.0.show_var(*var)),
            Test::Written(condition) => format!("`{}`", self.0.conditions[*condition]),
            Test::NoneOfBuilds(all) => format!("none_of({})", list(all, |&own| self.0.conditions[own].clone())),
            Test::Not(tests) => format!("!({})", self.tests(tests)),
        }
    }

    fn formula(&self, formula: &Formula) -> String {
        let atom = |atom: &Atom| match atom {
            Atom::Var(var) => self.0.show_var(*var),
            Atom::Constant(constant) => self.0.constants[*constant].name.clone(),
            Atom::Operation(op, a, b) => operation(*op, &self.formula(a), &self.formula(b)),
            Atom::Bracketed(inner) => format!("({})", self.formula(inner)),
            Atom::Element(var, subscripts) => {
                let subscripts: Vec<String> = subscripts.iter().map(|own| self.formula(own)).collect();
                format!("{}[{}]", self.0.show_var(*var), subscripts.join(", "))
            }
        };
        sum(formula.0.iter().map(|(factor, atoms)| (*factor, atoms.iter().map(atom).collect())))
    }
}

fn write_if_any(out: &mut Formatter, label: &str, text: &str) -> fmt::Result {
    if text.is_empty() { Ok(()) } else { writeln!(out, "{label} {text}") }
}
