//! The value analysis as text: what each symbol stands for, and then each loop's index and each statement's accesses.
//!
//! A symbol is `%5`, after the name of the first variable that held it. Only a procedure's home walk is shown.

use std::fmt::{self, Display, Formatter};

use super::{list, operation, sum};
use crate::algebra::{Poly, Sym};
use crate::analysis::values::{Access, Origin, PhiKind, Values};
use crate::ir::{Program, StmtId};

pub struct ValuesDump<'a>(pub &'a Program, pub &'a Values);

impl Display for ValuesDump<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let Self(program, values) = self;
        for (sym, symbol) in values.symbols.iter() {
            write!(out, "{}: {} = {}", self.sym(sym), symbol.ty, self.origin(&symbol.origin))?;
            match symbol.known {
                Some(known) if known.configurable => writeln!(out, ", {} in this build", known.value)?,
                Some(known) => writeln!(out, ", always {}", known.value)?,
                None => writeln!(out)?,
            }
        }
        let mut accesses = program.stmts.table::<Vec<&Access>>();
        for access in values.accesses.values().iter().filter(|access| access.is_home) {
            accesses[access.stmt].push(access);
        }
        for (proc, found) in program.procs.iter().filter(|(_, proc)| proc.root().is_some()) {
            writeln!(out, "\nproc {}", found.name)?;
            for (id, _) in program.statements_of(proc) {
                self.write_stmt(out, id, &accesses[id])?;
            }
        }
        Ok(())
    }
}

impl ValuesDump<'_> {
    fn write_stmt(&self, out: &mut Formatter, id: StmtId, accesses: &[&Access]) -> fmt::Result {
        let Self(program, values) = self;
        let mut lines = Vec::new();
        if let Some(run) = values.run_of(id) {
            lines.push(match &run.index {
                Some(index) => {
                    let [first, last, stride] = [&index.first, &index.last, &index.stride].map(|poly| self.poly(poly));
                    let direction = if index.ascending { "up" } else { "down" };
                    format!("{} runs from {first} {direction} to {last} by {stride}", self.sym(index.sym))
                }
                None => "a loop without an index".into(),
            });
            lines.extend(run.irregularity.map(|irregularity| format!("irregular: {irregularity:?}")));
        }
        for access in accesses {
            let verb = match (access.is_release, access.is_write) {
                (true, _) => "frees",
                (false, true) => "writes",
                (false, false) => "reads",
            };
            let size = access.size.as_ref().map_or("any".into(), |size| self.poly(size));
            lines.push(format!("{verb} {size} bytes of {} at {}", self.sym(access.root), self.poly(&access.offset)));
        }
        if let Some(var) = program.stmts[id].target().and_then(|place| place.as_scalar())
            && let Some(value) = values.visits[id].after.register(var)
        {
            lines.push(format!("{} = {}", program.show_var(var), self.poly(value)));
        }
        lines.iter().try_for_each(|line| writeln!(out, "  s{}, line {}: {line}", id.0, program.stmts[id].span.line))
    }

    fn origin(&self, origin: &Origin) -> String {
        let Self(program, values) = self;
        match origin {
            Origin::Constant(constant) => format!("constant {}", program.constants[*constant].name),
            Origin::Literal => "literal".into(),
            Origin::Index(run) => format!("index of s{}", values.runs[*run].stmt.0),
            Origin::Multiple => "multiple".into(),
            Origin::Block(block) => {
                let size = block.size.as_ref().map_or("?".into(), |size| self.poly(size));
                let object = block.object.map(|object| format!(" for {}", program.objects[object].name));
                let site = block.site.map(|site| format!(" from s{}", site.0));
                format!("block of {size} bytes{}", object.or(site).unwrap_or_default())
            }
            Origin::Phi(kind, incoming) => {
                let over = match kind {
                    PhiKind::Branches => "branches".into(),
                    PhiKind::Iterations => "iterations".into(),
                    PhiKind::Calls(proc) => format!("the calls of {}", program.procs[*proc].name),
                };
                format!("phi({}) over {over}", list(incoming, |value| self.poly(value)))
            }
            Origin::Derived(op, a, b) => operation(*op, &self.poly(a), &self.poly(b)),
            Origin::Loaded(address) => format!("load({})", self.poly(address)),
            Origin::Parameter => "parameter".into(),
            Origin::Opaque => "unknown".into(),
        }
    }

    fn sym(&self, sym: Sym) -> String {
        let Self(program, values) = self;
        let symbol = &values.symbols[sym];
        let name = match (&symbol.origin, symbol.var, values.symbols.object(sym)) {
            (Origin::Constant(constant), ..) => &program.constants[*constant].name,
            (_, _, Some(object)) => &program.objects[object].name,
            (_, Some(var), _) => &program.vars[var].name,
            _ => "",
        };
        format!("{name}%{}", sym.0)
    }

    fn poly(&self, poly: &Poly) -> String {
        if poly.is_lost() {
            return "lost".into();
        }
        sum(poly
            .terms()
            .iter()
            .map(|(monomial, factor)| (*factor, monomial.iter().map(|&sym| self.sym(sym)).collect())))
    }
}
