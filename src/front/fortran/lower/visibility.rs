//! The names that a directive in the current procedure can use.

use std::hash::BuildHasher;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::values::number_of_switch;
use super::{Lowered, Lowerer};
use crate::front::fortran::parse;
use crate::front::fortran::symbols::{Kind, Role, ScopeId, SymbolId};
use crate::front::fortran::syntax::{Attributes, is_operator};
use crate::ir::{Constant, ConstantId, Definition, Definitions, ExprKind, VarId};

/// The intrinsic functions that directives are written with.
const FUNCTIONS: [&str; 17] = [
    "isnan",
    "real",
    "kind",
    "min",
    "max",
    "mod",
    "int",
    "iand",
    "ior",
    "ieor",
    "merge",
    "size",
    "lbound",
    "loc",
    "sizeof",
    "is_contiguous",
    "allocated",
];

/// What all procedures of one host see of it.
#[derive(Default)]
pub(super) struct Inherited<'a> {
    /// The variables and the constants.
    data: Vec<(&'a str, SymbolId)>,
    definitions: Arc<FxHashMap<String, Definition>>,
}

impl<'a> Lowerer<'a, '_> {
    pub(super) fn is_variable(&self, id: SymbolId) -> bool {
        let symbol = &self.symbols[id];
        matches!(symbol.role, Role::Data)
            && !symbol.attributes.has(Attributes::PARAMETER)
            && !symbol.name.starts_with('/')
    }

    pub(super) fn own_vars(&mut self, scope: ScopeId) -> Lowered<Vec<VarId>> {
        let own: Vec<SymbolId> =
            self.symbols.scopes[scope].own.iter().copied().filter(|&id| self.is_variable(id)).collect();
        let mut vars = Vec::new();
        for id in own {
            vars.extend(&self.storage_of(id, self.symbols[id].name)?.vars);
        }
        Ok(vars)
    }

    /// Fills in the current procedure's locals, and the rest of what it sees.
    pub(super) fn list_names(&mut self) -> Lowered<()> {
        let (scope, file) = (self.scope, self.file_of(self.scope));
        let (locals, mut globals, mut constants) = (self.own_vars(scope)?, Vec::new(), Vec::new());
        let (inherited, own) = (self.inherited_names(), &self.symbols.scopes[scope].names);
        let mut visible: Vec<(&'a str, SymbolId)> = own.iter().map(|(&name, &id)| (name, id)).collect();
        visible.extend(inherited.data.iter().filter(|(name, _)| !own.contains_key(name)));
        visible.sort_by_key(|entry| entry.0);
        for (name, id) in visible {
            let owner = self.symbols.scopes[self.symbols[id].scope].routine;
            if self.is_variable(id) && owner.is_none_or(|owner| owner == self.body.routine) {
                self.name_parts_of(id, name)?;
            }
            if self.symbols[id].value.is_some() {
                constants.extend(self.constant_named(id, name)?);
            } else if let Some(is_on) = self.switch(id) {
                let is_named = self.symbols[id].name == name && self.symbols.find(scope, "merge").is_none();
                let number = Constant::new(number_of_switch(self.spelling(name, id)), is_on.into());
                constants.extend(is_named.then(|| self.program.constant(number)));
            } else if self.symbols[id].scope != scope && self.is_variable(id) && self.is_static(id) {
                globals.extend(&self.storage_of(id, name)?.vars);
            }
        }
        let definitions = Definitions { own: self.own_definitions(), inherited: Arc::clone(&inherited.definitions) };
        let start = self.program.procs[self.body.proc].span.line;
        for known in file.macros.integers.iter().filter(|known| known.is_steady && known.line < start) {
            let value = parse::integer(&known.body).and_then(|term| self.symbols.evaluate(scope, &term));
            constants.extend(value.map(|value| self.macro_constant(&known.name, value)));
        }
        let is_taken = |function: &&str| {
            let is_declared =
                self.symbols.find(scope, function).is_some_and(|id| !matches!(self.symbols[id].role, Role::Intrinsic));
            is_declared
                || !self.symbols.specifics(scope, function).is_empty()
                || file.macros.names.iter().any(|name| name.eq_ignore_ascii_case(function))
        };
        let shadowed: Vec<&'static str> = FUNCTIONS.into_iter().filter(is_taken).collect();
        let calls_shadowed = |name: &&String| {
            name.split_once('(')
                .is_some_and(|(function, _)| shadowed.iter().any(|taken| taken.eq_ignore_ascii_case(function)))
        };
        let bounds = locals.iter().chain(&globals).map(|&var| &self.program.vars[var].name).filter(calls_shadowed);
        let hidden = bounds.chain(&file.macros.names).map(|name| (name.clone(), 0..u32::MAX)).collect();
        for name in self.symbols.chain(scope).flat_map(|scope| scope.user_data.clone()).collect::<Vec<_>>() {
            if let Some(id) = self.symbols.find(scope, name).filter(|&id| self.is_variable(id)) {
                let var = self.cells_of(id)[0];
                self.program.user_managed.push(var);
            }
        }
        let proc = &mut self.program.procs[self.body.proc];
        proc.locals.splice(0..0, locals);
        let unit = &mut self.program.units[proc.unit];
        (unit.globals, unit.hidden, unit.shadowed, unit.definitions) = (globals, hidden, shadowed, definitions);
        unit.constants = constants.into_iter().map(|constant| (constant, 0..u32::MAX)).collect();
        Ok(())
    }

    fn inherited_names(&mut self) -> Rc<Inherited<'a>> {
        let Some(host) = self.symbols.scopes[self.scope].host else { return Rc::default() };
        if let Some(known) = self.inherited.get(&host) {
            return Rc::clone(known);
        }
        let mut data = self.symbols.visible(host);
        let plain = data.iter().filter_map(|&(name, id)| Some((name.to_owned(), self.definition(id)?)));
        let generics = self.symbols.chain(host).flat_map(|scope| scope.generics.keys());
        let definitions = plain.chain(generics.map(|name| (name.to_string(), self.generic(host, name)))).collect();
        data.retain(|&(_, id)| self.is_variable(id) || self.symbols[id].value.is_some() || self.switch(id).is_some());
        let inherited = Rc::new(Inherited { data, definitions: Arc::new(definitions) });
        self.inherited.insert(host, Rc::clone(&inherited));
        inherited
    }

    fn own_definitions(&self) -> FxHashMap<String, Option<Definition>> {
        let own = &self.symbols.scopes[self.scope];
        let definition = |name: &str| {
            if self.symbols.chain(self.scope).any(|scope| scope.generics.contains_key(name)) {
                return Some(self.generic(self.scope, name));
            }
            self.definition(*own.names.get(name)?)
        };
        own.names.keys().chain(own.generics.keys()).map(|name| (name.to_string(), definition(name))).collect()
    }

    fn generic(&self, scope: ScopeId, name: &str) -> Definition {
        let fingerprint = FxBuildHasher.hash_one(self.symbols.specifics(scope, name));
        Definition { fingerprint, is_operator: is_operator(name), ..Definition::default() }
    }

    fn definition(&self, id: SymbolId) -> Option<Definition> {
        let symbol = &self.symbols[id];
        let is_external = matches!(symbol.role, Role::External(None)) && !symbol.attributes.has(Attributes::DUMMY);
        let (text, uses) = match (&symbol.role, symbol.value) {
            _ if self.is_variable(id) || matches!(symbol.role, Role::Intrinsic) => return None,
            _ if is_external => (format!("{:?}", symbol.kind), Vec::new()),
            (_, Some((value, false))) => (format!("{:?} {value}", self.symbols.kind_of(id)), Vec::new()),
            _ => self.formula(id).unwrap_or_else(|| (id.0.to_string(), Vec::new())),
        };
        let hides_variables = matches!(symbol.role, Role::StatementFunction(..) | Role::Namelist(_));
        let kind = self.symbols.kind_of(id);
        let is_number = symbol.attributes.has(Attributes::PARAMETER)
            && symbol.dimensions.is_empty()
            && matches!(kind, Kind::Integer(_) | Kind::Real(_) | Kind::Complex(_));
        let number = is_number.then(|| (kind.ir(), symbol.value.filter(|value| !value.1).map(|value| value.0)));
        Some(Definition {
            fingerprint: FxBuildHasher.hash_one(&text),
            uses,
            hides_variables,
            is_operator: false,
            number,
            is_plain_external: is_external && symbol.kind.is_none(),
        })
    }

    /// A local real PARAMETER's definition and the names in it, if those decide its value.
    fn formula(&self, id: SymbolId) -> Option<(String, Vec<String>)> {
        let (symbol, kind) = (&self.symbols[id], self.symbols.kind_of(id));
        let is_local_real = matches!((&symbol.role, kind), (Role::Data, Kind::Real(_)))
            && symbol.scope == self.scope
            && symbol.dimensions.is_empty();
        let term = symbol.initial.filter(|_| is_local_real)?;
        // `size(x)` and `epsilon(x)` depend on how `x` is declared.
        let is_variable = |name: &&str| self.symbols.find(self.scope, name).is_some_and(|id| self.is_variable(id));
        let names = term.names_in_arithmetic().filter(|names| !names.iter().any(is_variable))?;
        Some((format!("{kind:?} {}", term.structure()), names.into_iter().map(String::from).collect()))
    }

    /// The constant that an integer PARAMETER is, under the name that it has here.
    fn constant_named(&mut self, id: SymbolId, name: &'a str) -> Lowered<Option<ConstantId>> {
        self.body.inlined = 0;
        let ExprKind::Constant(constant) = self.parameter(id)?.expr.kind else { return Ok(None) };
        let (name, known) = (self.spelling(name, id), &self.program.constants[constant]);
        Ok(Some(if known.name == name {
            constant
        } else {
            self.program.constant(Constant { same_as: Some(constant), ..Constant::new(name, known.value) })
        }))
    }
}
