//! The names, labels and values that new text is written with.

use bstr::ByteSlice;

use super::code::Node;
use super::scene::Scene;
use crate::algebra::{Poly, Sym};
use crate::analysis::sections::{Atom, Formula};
use crate::ir::{ExprKind, Point, StmtId, VarId};

/// With a number after it, a new name still fits the 31 characters of Fortran 95.
const MAX_STEM: usize = 28;

impl Scene<'_> {
    /// A statement label near `wish` that the file does not have.
    pub fn fresh_label(&self, wish: u32) -> u32 {
        self.note_taken();
        (wish..99_999).chain(1..wish).find(|label| self.taken.borrow_mut().insert(label.to_string())).unwrap_or(wish)
    }

    /// A value in the names of constants alone.
    pub fn constant_formula(&self, value: &Poly, stmt: StmtId) -> Option<String> {
        let formula = self.facts.names_at(Point::Before(stmt)).without_variables().formula(value)?;
        Some(self.style.syntax.formula(self.program, &formula))
    }

    /// A name like `wish` that nothing else has.
    pub fn fresh(&self, wish: &str) -> String {
        self.note_taken();
        let wish: String = wish.chars().take(MAX_STEM).collect();
        let wish = match () {
            _ if self.is_upper_case => wish.to_ascii_uppercase(),
            _ if wish.contains(char::is_uppercase) => self.style.keyword(&wish),
            _ => wish,
        };
        let gap = if wish.ends_with(char::is_numeric) { "_" } else { "" };
        let mut names = (1..).map(|number| if number == 1 { wish.clone() } else { format!("{wish}{gap}{number}") });
        let mut taken = self.taken.borrow_mut();
        names.find(|name| !self.macros.knows(name) && taken.insert(self.key(name))).unwrap_or_default()
    }

    /// Fills `taken` with the file's words and the procedure's names, the first time.
    fn note_taken(&self) {
        let (program, proc) = (self.program, &self.program.procs[self.proc]);
        let (unit, mut taken) = (&program.units[proc.unit], self.taken.borrow_mut());
        if taken.is_empty() {
            let text = self.reading.sources[self.file].bytes.fields_with(|c| !c.is_ascii_alphanumeric() && c != '_');
            taken.extend(text.map(|word| self.key(&word.to_str_lossy())));
            taken.extend(proc.locals.iter().chain(&unit.globals).map(|&var| self.key_of(var)));
            taken.extend(unit.definitions.keys().cloned());
        }
    }

    /// Declares a variable at the top of the region.
    pub fn declare(&self, ty: &str, declarator: &str) {
        let (text, mut all) =
            (format!("{ty} {}{declarator}", self.style.either("", ":: ")), self.declarations.borrow_mut());
        if !all.contains(&text) {
            all.push(text);
        }
    }

    /// A counter for new short loops, which all loops of the region can share.
    pub fn shared_counter(&self, wish: &'static str) -> String {
        let name = self.counters.borrow_mut().entry(wish).or_insert_with(|| self.fresh(wish)).clone();
        self.declare(&self.style.either("int", "integer"), &name);
        name
    }

    /// The statement that gives a new variable its first value.
    pub fn define(&self, ty: &str, name: &str, value: &str) -> Node {
        if self.style.is_c() {
            return self.style.assignment(&format!("{ty} {name}"), value);
        }
        self.declare(ty, name);
        self.style.assignment(name, value)
    }

    /// A value as it is before a statement, in names that no loop sets.
    pub fn formula(&self, value: &Poly, stmt: StmtId) -> Option<String> {
        let at = self.facts.names_at(Point::Before(stmt));
        let formula = at.formula(value)?;
        let is_variable =
            |formula: &Formula| matches!(&formula.0[..], [(1, atoms)] if matches!(atoms[..], [Atom::Var(_)]));
        // A size that the source assigns must not become a number.
        let is_named =
            |sym: Sym| at.formula(&sym.into()).is_some_and(|own| own.0.iter().any(|term| !term.1.is_empty()));
        let keeps_names = is_variable(&formula) || self.assigned_sizes(value).into_iter().all(is_named);
        (keeps_names && self.is_steady(&formula)).then(|| self.style.syntax.formula(self.program, &formula))
    }

    /// The same with a variable in the place of a number, if the statement has one that is known to hold it.
    /// A size that this program's callers happen to give then stays right when they give another.
    pub fn named_formula(&self, value: &Poly, stmt: StmtId) -> Option<String> {
        let at = self.facts.names_at(Point::Before(stmt));
        let holds_it = |&var: &VarId| {
            self.program.vars[var].ty.is_integer()
                && at.can_name(var)
                && self.is_steady(&Formula(vec![(1, vec![Atom::Var(var)])]))
                && self
                    .facts
                    .pointer_value(var, at.state)
                    .is_some_and(|held| self.facts.values.symbols.are_equal(&held, value))
        };
        let mut named = Vec::new();
        self.program.subtree(stmt).for_each(|(_, stmt)| stmt.for_each_var(&mut |var| named.push(var)));
        let text = self.formula(value, stmt)?;
        let holder = named.into_iter().find(holds_it).filter(|_| text.parse().is_ok_and(|number: i64| number > 2));
        Some(holder.map_or(text, |var| self.name(var).into()))
    }

    /// The first and the last subscript in one dimension of a Fortran array, in words that follow its declaration.
    pub fn array_bounds(&self, var: VarId, axis: usize, stmt: StmtId) -> Option<[String; 2]> {
        let (bounds, at) = (self.program.vars[var].bounds.as_ref()?, self.facts.names_at(Point::Before(stmt)));
        let known = self.facts.dimensions(var, &at).and_then(|all| all.get(axis).cloned());
        let ask = |function: &str| {
            at.can_call(function).then(|| format!("{}({},{})", self.style.keyword(function), self.name(var), axis + 1))
        };
        // A number that only this program's callers make true must not be written down.
        let write = |value: &Poly, is_declared: bool| {
            let has_variable =
                |text: &String| self.style.tokens(text).iter().any(|token| self.visible(&token.key, stmt).is_some());
            self.formula(value, stmt).filter(|text| is_declared || has_variable(text))
        };
        let lower = known.as_ref().and_then(|(low, _)| {
            let is_default = low.as_const() == Some(1) || matches!(bounds.lower[axis].kind, ExprKind::Int(_));
            write(low, is_default || self.program.constant_value(&bounds.lower[axis]).is_some())
        });
        let is_written = lower.is_some();
        let first = lower.or_else(|| ask("lbound"))?;
        let is_constant =
            bounds.extents[axis].as_ref().is_some_and(|count| self.program.constant_value(count).is_some());
        // `lbound` gives 1 for an empty array, so only a count from there has a known number of trips.
        let value = known.filter(|_| is_written).and_then(|(low, count)| Some(low + count? - 1));
        let last = value.and_then(|value| write(&value, is_constant)).filter(|text| text.parse::<i64>().is_err());
        // Unlike `ubound`, this is below the first subscript of any empty array.
        let counted = || Some(self.sum_of(&first).plus(&self.sum_of(&ask("size")?), 1).offset(-1).to_string());
        let last = last.or_else(counted)?;
        Some([first, last])
    }

    fn is_steady(&self, formula: &Formula) -> bool {
        formula.0.iter().flat_map(|term| &term.1).all(|atom| match atom {
            Atom::Var(var) => {
                !self.reading.set_in_loops.contains(&self.program.vars[*var].object)
                    && self.program.vars[*var].path.is_none()
            }
            Atom::Constant(_) => true,
            Atom::Element(..) => false,
            Atom::Operation(_, a, b) => self.is_steady(a) && self.is_steady(b),
            Atom::Bracketed(inner) => self.is_steady(inner),
        })
    }
}
