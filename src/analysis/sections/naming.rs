//! Values in the source's own names: the way back from symbols to text that can stand in a directive.

use rustc_hash::FxHashMap;

use super::SectionFacts;
use crate::algebra::{Monomial, Poly, Sym};
use crate::analysis::pointers::{Locations, PointsTo};
use crate::analysis::values::{Operation, Origin, State, Trust};
use crate::ir::{
    Arena, BinaryOp, Call, Callee, ConstantId, Expr, ExprKind, ObjectId, Place, Point, Positions, ProcId, Program,
    Slot, StmtId, Type, Unit, UnitId, VarId,
};

/// Symbols from this number on stand for the atoms of the formula being built.
const FIRST_ATOM: u32 = 1 << 31;
/// The most rewrites that one formula may take.
const MAX_STEPS: usize = 24;

/// A sum of products of atoms.
#[derive(Clone, Debug, PartialEq)]
pub struct Formula(pub Vec<(i64, Vec<Atom>)>);

#[derive(Clone, Debug, PartialEq)]
pub enum Atom {
    Var(VarId),
    Constant(ConstantId),
    Operation(Operation, Formula, Formula),
    Bracketed(Formula),
    /// An element of an array of integers, by its subscripts.
    Element(VarId, Vec<Formula>),
}

impl Formula {
    /// `None` unless each term is a multiple of `unit`.
    pub fn divided(&self, unit: i64) -> Option<Self> {
        let term = |(factor, atoms): &(i64, Vec<Atom>)| {
            (factor.checked_rem(unit)? == 0).then(|| (factor / unit, atoms.clone()))
        };
        self.0.iter().map(term).collect::<Option<_>>().map(Self)
    }
}

/// A name of a constant, and where it is visible.
type VisibleName = (ConstantId, Positions);

/// Finds variables by name and by storage.
#[derive(Debug)]
pub struct NameIndex<'a> {
    locals: Arena<ProcId, FxHashMap<&'a str, Vec<VarId>>>,
    globals: Arena<UnitId, FxHashMap<&'a str, Vec<VarId>>>,
    hidden: Arena<UnitId, FxHashMap<&'a str, Vec<&'a Positions>>>,
    constants: Arena<UnitId, FxHashMap<ConstantId, Vec<&'a VisibleName>>>,
    /// A unit may know an object under another name than others do.
    by_object: FxHashMap<(UnitId, ObjectId), Vec<VarId>>,
    /// Where each path that holds a pointer may point.
    path_targets: FxHashMap<VarId, Locations>,
}

impl<'a> NameIndex<'a> {
    pub fn new(program: &'a Program, points_to: &PointsTo) -> Self {
        let by_name = |vars: &[VarId]| {
            let mut index: FxHashMap<&str, Vec<VarId>> = FxHashMap::default();
            vars.iter()
                .filter(|&&var| !program.vars[var].is_temporary())
                .for_each(|&var| index.entry(&program.vars[var].name).or_default().push(var));
            index
        };
        let by_constant = |unit: &'a Unit| {
            let mut index: FxHashMap<ConstantId, Vec<_>> = FxHashMap::default();
            for name in &unit.constants {
                index.entry(program.constants[name.0].same_as.unwrap_or(name.0)).or_default().push(name);
            }
            index
        };
        let by_hidden_name = |unit: &'a Unit| {
            let mut index: FxHashMap<&str, Vec<_>> = FxHashMap::default();
            unit.hidden.iter().for_each(|(name, range)| index.entry(name).or_default().push(range));
            index
        };
        let globals = program.units.iter().map(|(id, unit)| (id, &unit.globals));
        let mut by_object: FxHashMap<_, Vec<VarId>> = FxHashMap::default();
        for (unit, vars) in globals.chain(program.procs.values().iter().map(|proc| (proc.unit, &proc.locals))) {
            for &var in vars.iter().filter(|&&var| !program.vars[var].is_temporary() && !program.is_register(var)) {
                by_object.entry((unit, program.vars[var].object)).or_default().push(var);
            }
        }
        let pointers = program
            .vars
            .iter()
            .filter_map(|(id, var)| Some((id, &var.path.as_ref()?.place)))
            .filter(|(_, place)| place.ty == Type::Pointer);
        Self {
            path_targets: pointers
                .map(|(id, place)| (id, points_to.held_in(&points_to.locations(place), place.field)))
                .collect(),
            by_object,
            hidden: program.units.values().iter().map(by_hidden_name).collect(),
            locals: program.procs.values().iter().map(|proc| by_name(&proc.locals)).collect(),
            globals: program.units.values().iter().map(|unit| by_name(&unit.globals)).collect(),
            constants: program.units.values().iter().map(by_constant).collect(),
        }
    }
}

/// The names in scope at one point, with their values there.
#[derive(Clone, Copy)]
pub struct NamesInScope<'a> {
    pub facts: &'a SectionFacts<'a>,
    pub state: &'a State,
    pub(super) proc: ProcId,
    position: u32,
    /// The array whose subscripts are being written.
    subject: Option<VarId>,
    /// Whether formulas may read variables.
    has_variables: bool,
    /// A statement beside the point. Formulas may read the array elements that it does.
    pub(super) reader: Option<StmtId>,
}

impl<'a> SectionFacts<'a> {
    pub fn names_at(&'a self, point: Point) -> NamesInScope<'a> {
        let id = point.stmt();
        let (stmt, visit) = (&self.program.stmts[id], &self.values.visits[id]);
        let (state, position) = if point == Point::Before(id) {
            (&visit.before, stmt.positions.start)
        } else if stmt.site.slot == Slot::Sole {
            // The braces that it gets keep its loop's counter in scope.
            (&visit.after, stmt.positions.start)
        } else {
            (&visit.after, stmt.positions.end + 1)
        };
        NamesInScope { facts: self, state, proc: stmt.proc, position, subject: None, has_variables: true, reader: None }
    }
}

impl NamesInScope<'_> {
    /// The same point, for formulas that the compiler can evaluate.
    pub fn without_variables(self) -> Self {
        Self { has_variables: false, ..self }
    }

    /// The same point, where the host has the elements that a statement without branches reads.
    pub fn with_elements_of(self, reader: Option<StmtId>) -> Self {
        Self { reader, ..self }
    }

    /// The same names, for the subscripts of an array. They do not matter if it is empty.
    pub fn within(&self, array: VarId) -> Self {
        Self { subject: Some(array), ..*self }
    }

    /// Whether a name is a call for an array's bound that may not give the bound's value, as its dimension may be empty.
    fn may_misreport(&self, var: VarId, held: &Poly) -> bool {
        let (facts, values) = (self.facts, &self.facts.values);
        let Some(inquiry) = facts.program.vars[var].inquiry else { return false };
        // A value that came with the array is known to the program only by such calls.
        let came_with_it = held.as_sym().is_some_and(|sym| values.symbols[sym].var == Some(var));
        if came_with_it || self.subject == Some(inquiry.array) {
            return false;
        }
        let bounds = facts.program.vars[inquiry.array].bounds.as_ref();
        let extent = bounds.and_then(|bounds| facts.size_value(bounds.extents.get(inquiry.axis)?.as_ref()?, self));
        let least = i64::from(inquiry.is_lower);
        !extent.is_some_and(|extent| values.proves(self.state.scope, Trust::AnyBuild, &(extent - least)))
    }

    pub fn resolve(&self, name: &str) -> Option<VarId> {
        let (program, names) = (self.facts.program, &self.facts.names);
        let innermost = |index: &FxHashMap<&str, Vec<VarId>>| {
            let is_in_scope = |var: &VarId| {
                program.vars[*var].scope.start < self.position && self.position <= program.vars[*var].scope.end
            };
            index.get(name)?.iter().copied().rfind(is_in_scope)
        };
        let hiding = names.hidden[program.procs[self.proc].unit].get(name);
        if hiding.is_some_and(|ranges| ranges.iter().any(|range| range.contains(&self.position))) {
            return None;
        }
        innermost(&names.locals[self.proc]).or_else(|| innermost(&names.globals[program.procs[self.proc].unit]))
    }

    /// Its procedure's and its unit's, whether or not they are in scope.
    pub fn variables(&self) -> impl Iterator<Item = VarId> {
        let (program, proc) = (self.facts.program, &self.facts.program.procs[self.proc]);
        proc.locals.iter().chain(&program.units[proc.unit].globals).copied()
    }

    pub fn can_name(&self, var: VarId) -> bool {
        let variable = &self.facts.program.vars[var];
        let Some(path) = &variable.path else {
            return variable.is_nameable() && self.resolve(&variable.name) == Some(var);
        };
        let mut has_constants = true;
        for operand in path.place.operands() {
            operand.walk(&mut |part| {
                has_constants &= variable.bounds.is_some()
                    || !matches!(part.kind, ExprKind::Constant(constant) if self.name_of(constant).is_none())
            });
        }
        let is_visible = |var: VarId| self.facts.program.vars[var].is_bound || self.can_name(var);
        has_constants
            && self.facts.program.object_of(var).frame == Some(self.proc)
            && path.place.plain_operands().is_some_and(|vars| vars.into_iter().all(is_visible))
    }

    /// Whether a directive here can call a built-in function.
    pub fn can_call(&self, function: &str) -> bool {
        let program = self.facts.program;
        !program.units[program.procs[self.proc].unit].shadowed.contains(&function)
    }

    /// The visible names of an object in memory.
    pub fn vars_of(&self, object: ObjectId) -> impl Iterator<Item = VarId> {
        let vars = self.facts.names.by_object.get(&(self.facts.program.procs[self.proc].unit, object));
        vars.into_iter().flatten().copied().filter(|&var| self.can_name(var))
    }

    fn var_of(&self, object: ObjectId) -> Option<VarId> {
        self.vars_of(object).next()
    }

    /// A visible name for a constant.
    fn name_of(&self, constant: ConstantId) -> Option<ConstantId> {
        let (program, names) = (self.facts.program, &self.facts.names);
        let unit = program.procs[self.proc].unit;
        // A later name of the same spelling takes its place.
        let is_hidden = |name: ConstantId, range: &Positions| {
            let mut hiding = names.hidden[unit].get(program.constants[name].name.as_str()).into_iter().flatten();
            hiding.any(|other| other.start > range.start && other.contains(&self.position))
        };
        let mut names = names.constants[unit].get(&constant)?.iter();
        let is_visible = |(name, range): &&&VisibleName| {
            range.start < self.position
                && self.position < range.end
                && (program.constants[*name].is_macro || !is_hidden(*name, range))
                && self.resolve(&program.constants[*name].name).is_none()
        };
        names.find(is_visible).map(|name| name.0)
    }

    /// The visible constants that are defined from a symbol, with their values.
    fn constants_from(&self, sym: Sym) -> Vec<(ConstantId, Poly)> {
        let values = &self.facts.values;
        let all = values.derived_constants.get(&sym).into_iter().flatten();
        all.filter_map(|id| Some((self.name_of(*id)?, values.constants.get(id)?.clone()))).collect()
    }

    fn is_derived(&self, sym: Sym) -> bool {
        matches!(self.facts.values.symbols[sym].origin, Origin::Derived(..))
    }

    /// The visible scalar variables whose values mention a symbol, with those values.
    fn holders(&self, sym: Sym) -> Vec<(VarId, Poly)> {
        if !self.has_variables {
            return Vec::new();
        }
        let values = &self.facts.values;
        let in_registers =
            self.state.registers.iter().filter(|(var, value)| value.mentions(sym) && self.can_name(*var));
        let in_memory = values.holders.get(&sym).into_iter().flatten().filter_map(|&object| self.var_of(object));
        let in_memory = in_memory.filter_map(|var| {
            Some((var, self.facts.pointer_value(var, self.state).filter(|value| value.mentions(sym))?))
        });
        let paths = match values.symbols[sym].ty {
            Type::Pointer => &self.facts.program.procs[self.proc].paths[..],
            _ => values.path_holders.get(&sym).map_or(&[][..], Vec::as_slice),
        };
        let mut found: Vec<(VarId, Poly)> =
            in_registers.cloned().chain(in_memory).chain(self.holding_paths(paths, sym)).collect();
        // Elsewhere than in its own subscripts, a component may not be allocated.
        if let Some(bounds) = self.subject.and_then(|array| self.facts.program.vars[array].bounds.as_ref())
            && found.is_empty()
            && self.can_call("size")
            && self.can_call("lbound")
        {
            found.extend(self.holding_paths(&bounds.inquiries, sym));
        }
        // A member may hold it that this procedure never reads.
        if found.is_empty() && values.symbols[sym].ty != Type::Pointer && values.path_holders.contains_key(&sym) {
            let all = &self.facts.program.procs[self.proc].paths;
            let members: Vec<VarId> = all
                .iter()
                .copied()
                .filter(|&var| self.facts.program.vars[var].c_type().scalar().is_some_and(Type::is_integer))
                .collect();
            return self.holding_paths(&members, sym).collect();
        }
        found
    }

    fn holding_paths(&self, paths: &[VarId], sym: Sym) -> impl Iterator<Item = (VarId, Poly)> {
        let values = &self.facts.values;
        let may_hold = move |var: &VarId| {
            values.symbols[sym].ty != Type::Pointer
                || self
                    .facts
                    .names
                    .path_targets
                    .get(var)
                    .is_some_and(|held| held.intersects(&values.symbols[sym].targets))
        };
        paths.iter().copied().filter(move |var| may_hold(var) && self.can_name(*var)).filter_map(move |var| {
            let read = || self.facts.current_path_value(var, self.state).filter(|_| self.has_just_read(var));
            Some((var, self.facts.path_value(var, self.state).or_else(read).filter(|value| value.mentions(sym))?))
        })
    }

    /// Whether the reader is an allocation whose size has a path.
    fn has_just_read(&self, path: VarId) -> bool {
        let is_path = |part: &Expr| matches!(&part.kind, ExprKind::Load(own) if own.path == Some(path));
        let call = self.reader.and_then(|reader| self.facts.program.stmts[reader].as_call());
        let allocates = |call: &&Call| matches!(call.callee, Callee::Library(routine) if routine.allocates());
        call.filter(allocates).is_some_and(|call| call.args.iter().any(|arg| arg.any(is_path)))
    }

    /// A visible variable that holds a constant multiple of a symbol, with the factor's value and the factor.
    pub fn multiple_of(&self, sym: Sym, trust: Trust) -> Option<(VarId, i64, Poly)> {
        let is_signed = |var: VarId| matches!(self.facts.program.vars[var].ty, Type::Int { signed: true, .. });
        let mut holders = self.holders(sym).into_iter().filter(|(var, _)| is_signed(*var));
        holders.find_map(|(var, held)| {
            let factor = held.divide_exactly(&sym.into())?;
            Some((var, self.facts.values.symbols.fold(&factor, trust).as_const().filter(|&value| value > 1)?, factor))
        })
    }

    /// The visible names that point into a root's block, each with its offset; those at the root first.
    pub fn names_of(&self, root: Sym) -> Vec<(VarId, Poly)> {
        let (program, symbols) = (self.facts.program, &self.facts.values.symbols);
        let own = symbols.object(root).into_iter().flat_map(|object| self.vars_of(object));
        let own = own.filter(|&var| program.vars[var].ty == Type::Aggregate);
        let mut names: Vec<(VarId, Poly)> = own.map(|var| (var, program.vars[var].offset.into())).collect();
        names.extend(self.holders(root).into_iter().map(|(var, value)| (var, value - Poly::from(root))));
        names.sort_by_key(|(_, offset)| !offset.is_zero());
        names
    }

    /// The roots of the pointer variables that may hold one of `roots` through a phi.
    pub fn merged_roots(&self, roots: &[Sym]) -> Vec<Sym> {
        let (program, values) = (self.facts.program, &self.facts.values);
        let in_memory = roots
            .iter()
            .filter_map(|root| values.holders.get(root))
            .flatten()
            .filter_map(|&object| self.var_of(object));
        let vars = self
            .state
            .registers
            .iter()
            .map(|entry| entry.0)
            .chain(in_memory)
            .filter(|&var| program.vars[var].ty == Type::Pointer);
        let held = vars.filter_map(|var| values.symbols.split(&self.facts.pointer_value(var, self.state)?));
        held.map(|(root, _)| root).filter(|&root| matches!(values.symbols[root].origin, Origin::Phi(..))).collect()
    }

    /// An expression for an integer value, if the names in scope can make one.
    pub fn formula(&self, value: &Poly) -> Option<Formula> {
        let (mut rest, mut atoms) = (value.clone(), Vec::new());
        for _ in 0..MAX_STEPS {
            let Some(sym) = rest.symbols().filter(|sym| sym.0 < FIRST_ATOM).max() else {
                let term = |(monomial, coefficient): &(Monomial, i64)| {
                    (
                        *coefficient,
                        monomial.iter().rev().map(|sym| Atom::clone(&atoms[(sym.0 - FIRST_ATOM) as usize])).collect(),
                    )
                };
                return (!rest.is_lost()).then(|| Formula(rest.terms().iter().map(term).collect()));
            };
            let stand_in = Poly::from(Sym(FIRST_ATOM + atoms.len() as u32));
            let (atom, next) = self.eliminate(&rest, sym, &stand_in)?;
            atoms.extend(atom);
            rest = next;
        }
        None
    }

    /// An element that the reader reads, and that holds a symbol here.
    fn element_holding(&self, sym: Sym) -> Option<Atom> {
        let (facts, mut found) = (self.facts, None);
        for (_, stmt) in facts.program.subtree(self.reader?) {
            stmt.walk_exprs(&mut |expr| match &expr.kind {
                ExprKind::Load(place) if found.is_none() && facts.value_at(expr, self.state) == Some(sym.into()) => {
                    found = self.element(place)
                }
                _ => {}
            });
        }
        found
    }

    fn element(&self, place: &Place) -> Option<Atom> {
        let (facts, var) = (self.facts, place.name_of_base()?);
        let (root, offset) = facts.values.symbols.split(&facts.address_at(place, self.state)?)?;
        let distance = offset - self.names_of(root).into_iter().find(|name| name.0 == var)?.1;
        let (variable, size) = (&facts.program.vars[var], Poly::from(place.size?));
        let mut types = std::iter::successors(variable.declared.element(), |ty| ty.element());
        let ty = if variable.bounds.is_some() { types.last() } else { types.next() };
        if ty?.scalar() != Some(place.ty) || place.ty.is_unsigned() || place.volatile {
            return None;
        }
        if variable.bounds.is_none() {
            return Some(Atom::Element(var, vec![self.formula(&facts.in_units(&distance, &size)?)?]));
        }
        let (dimensions, at) = (facts.dimensions(var, self)?, self.within(var));
        let (mut subscripts, mut rest, mut stride) = (Vec::new(), distance, size);
        for (subscript, (lower, extent)) in place.subscripts.iter().zip(&dimensions) {
            let index = facts.value_at(&subscript.index, self.state)?;
            subscripts.push(at.formula(&(&index + lower))?);
            rest = rest - index * &stride;
            stride = stride * extent.as_ref().unwrap_or(&Poly::LOST);
        }
        (rest.is_zero() && subscripts.len() == dimensions.len()).then_some(Atom::Element(var, subscripts))
    }

    /// Rewrites `value` with less of `sym`, using at most one new atom, for which `stand_in` stands.
    fn eliminate(&self, value: &Poly, sym: Sym, stand_in: &Poly) -> Option<(Option<Atom>, Poly)> {
        let (program, symbols) = (self.facts.program, &self.facts.values.symbols);
        let replaced = |by: &Poly| value.substitute(|other| (other == sym).then(|| by.clone()));
        let mut holders = self.holders(sym);
        // A 64-bit unsigned variable holds its polynomial only modulo 2^64.
        holders.retain(|(var, held)| {
            program.vars[*var].ty.is_integer()
                && (!program.vars[*var].ty.is_unsigned() || held.terms().iter().all(|term| term.1 > 0))
        });
        // Where such a size is wrong, it is 0 for a negative value. That may stand for the value itself, or for the only
        // one in sight, but not for a part of another.
        let is_alone = holders.iter().all(|(var, held)| program.vars[*var].inquiry.is_some() && *held == holders[0].1);
        holders.retain(|(var, held)| {
            let is_size = program.vars[*var].inquiry.is_some_and(|inquiry| !inquiry.is_lower);
            is_size && (is_alone || held == value) || !self.may_misreport(*var, held)
        });
        // A variable reads better than a path, or the call that asks for an array's bound.
        let is_call = |var: VarId| program.vars[var].is_bound || program.vars[var].path.is_some();
        holders.sort_by_key(|(var, held)| {
            (held != value, held.terms().len(), is_call(*var), symbols[sym].var != Some(*var))
        });
        if matches!(symbols[sym].origin, Origin::Constant(constant) if self.name_of(constant).is_some()) {
            holders.retain(|(var, _)| !is_call(*var));
        }
        if let Some((var, _)) = holders.iter().find(|(_, held)| held == value) {
            return Some((Some(Atom::Var(*var)), stand_in.clone()));
        }
        let derived = self.constants_from(sym);
        for (constant, held) in derived.iter().filter(|(_, held)| held.as_sym().is_none() || self.is_derived(sym)) {
            let quotient = value.divide_exactly(held).filter(|quotient| !quotient.is_lost());
            if let Some(quotient) =
                quotient.filter(|quotient| held.terms().len() > 1 || self.is_derived(sym) || *quotient == 1.into())
            {
                return Some((Some(Atom::Constant(*constant)), quotient * stand_in));
            }
        }
        // A constant's name is shorter than the operation behind it.
        if self.is_derived(sym) {
            for (constant, held) in derived.iter() {
                let (quotient, remainder) = value.divide(held);
                if quotient.as_const().is_some() && remainder.as_const().is_some() {
                    return Some((Some(Atom::Constant(*constant)), quotient * stand_in + remainder));
                }
            }
        }
        if let Some((var, _)) = holders.iter().find(|(_, held)| held.as_sym() == Some(sym)) {
            return Some((Some(Atom::Var(*var)), replaced(stand_in)));
        }
        let direct = match &symbols[sym].origin {
            Origin::Constant(constant) => self.name_of(*constant).map(Atom::Constant),
            Origin::Derived(operation, a, b)
                if cannot_trap(*operation, symbols.fold(b, Trust::ThisBuild).as_const())
                    && operation.function().is_none_or(|function| self.can_call(function)) =>
            {
                self.formula(a).zip(self.formula(b)).map(|(a, b)| Atom::Operation(*operation, a, b))
            }
            Origin::Loaded(_) if holders.is_empty() => self.element_holding(sym),
            _ => None,
        };
        if direct.is_some() {
            return Some((direct, replaced(stand_in)));
        }
        let holders = holders.into_iter().map(|(var, held)| (Atom::Var(var), held));
        for (atom, held) in derived.into_iter().map(|(constant, held)| (Atom::Constant(constant), held)).chain(holders)
        {
            let (quotient, remainder) = value.divide(&held);
            let is_largest_part = held.terms().first().is_some_and(|term| term.0.contains(&sym));
            if is_largest_part && !quotient.is_zero() && !quotient.is_lost() {
                return Some((Some(atom), quotient * stand_in + remainder));
            }
        }
        let literal = symbols[sym].known.filter(|known| !known.configurable);
        // An `int` that was passed as `unsigned` comes back by a cast.
        let converted = || {
            let is_it = |held: &Poly| {
                held.as_sym().is_some_and(|own| {
                    matches!(&symbols[own].origin, Origin::Derived(Operation::Wrap(ty), from, _)
                        if from.as_sym() == Some(sym) && ty.size() == symbols[sym].ty.size())
                })
            };
            let mut registers = self.state.registers.iter().filter(|_| self.has_variables);
            let (var, _) = registers.find(|(var, held)| is_it(held) && self.can_name(*var))?;
            let [own, none] = [vec![(1, vec![Atom::Var(*var)])], Vec::new()].map(Formula);
            Some((Some(Atom::Operation(Operation::Wrap(symbols[sym].ty), own, none)), replaced(stand_in)))
        };
        literal.map(|known| (None, replaced(&known.value.into()))).or_else(converted).or_else(|| {
            // After `n = 100*n`, the size that was read is `n/100`.
            let (var, factor, _) = self.multiple_of(sym, Trust::AnyBuild)?;
            let [scaled, factor] = [(1, vec![Atom::Var(var)]), (factor, Vec::new())].map(|term| Formula(vec![term]));
            Some((Some(Atom::Operation(Operation::Binary(BinaryOp::Divide), scaled, factor)), replaced(stand_in)))
        })
    }
}

/// Whether evaluating an operation earlier than the program does cannot trap.
fn cannot_trap(operation: Operation, second: Option<i64>) -> bool {
    !matches!(operation, Operation::Binary(BinaryOp::Divide | BinaryOp::Remainder))
        || second.is_some_and(|divisor| divisor > 0)
}
