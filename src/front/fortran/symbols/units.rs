//! The scopes of program units, each module before its users.

use super::{Kind, Role, Routine, RoutineId, Scope, ScopeId, SymbolId, Symbols};
use crate::front::MAX_DEPTH;
use crate::front::fortran::File;
use crate::front::fortran::syntax::{Action, Attributes, Header, Problem, Statement, TypeSpec, Unit, UnitKind};
use crate::source::FortranFlags;

/// The linker's name for a procedure or a COMMON block.
pub fn link_name(name: &str, binding: Option<&String>) -> String {
    match binding {
        Some(binding) if !binding.is_empty() => binding.clone(),
        Some(_) => name.into(),
        None => format!("{name}_"),
    }
}

impl<'a> Symbols<'a> {
    pub fn new(files: &'a [File], flags: &'a FortranFlags) -> Self {
        let mut symbols = Self {
            files,
            flags,
            table: Default::default(),
            scopes: Default::default(),
            routines: Default::default(),
            records: Default::default(),
            clusters: Default::default(),
            externals: Default::default(),
            linked: Default::default(),
            bound: Vec::new(),
            bindings: Vec::new(),
            has_unwritten_bindings: false,
            type_bindings: Default::default(),
            has_defined_io: false,
            lacks_module: false,
            modules: Default::default(),
            nested: Default::default(),
            depth: 0,
        };
        let units =
            || files.iter().enumerate().flat_map(|(number, file)| file.units.iter().map(move |unit| (number, unit)));
        for (file, unit) in units().filter(|(_, unit)| unit.header.kind == UnitKind::Module) {
            symbols.modules.entry(&unit.header.name).or_default().push((file, unit));
        }
        for (file, unit) in units() {
            match unit.header.kind {
                UnitKind::Module | UnitKind::Submodule(_) | UnitKind::BlockData => drop(symbols.module(file, unit)),
                _ => {
                    let routine = symbols.add_routine(file, unit, None);
                    symbols.declare_routine(routine);
                    for entry in symbols.routines[routine].entries.clone() {
                        symbols.routines[entry].is_exported = true;
                        if unit.header.kind != UnitKind::Program {
                            symbols.externals.entry(&symbols.routines[entry].header.name).or_default().push(entry);
                        }
                    }
                }
            }
        }
        for id in symbols.routines.ids() {
            if symbols.routines[id].is_exported && symbols.routines[id].unit.header.kind != UnitKind::Program {
                symbols.linked.entry(symbols.link_name_of_routine(id)).or_default().push(id);
            }
        }
        symbols.lay_out();
        symbols.mark_initial_targets();
        symbols
    }

    pub fn link_name_of_routine(&self, id: RoutineId) -> String {
        let Routine { header, scope, is_interface, .. } = self.routines[id];
        let module = self.scopes[scope].host.and_then(|host| self.scopes[host].module).filter(|_| !is_interface);
        match (module, &header.binding) {
            (Some(module), None) => format!("__{module}_MOD_{}", header.name),
            (_, binding) => link_name(&header.name, binding.as_ref()),
        }
    }

    /// What the linker looks for when an external procedure is called by a name.
    pub fn link_name_of(&self, id: SymbolId) -> String {
        let header = self.interface_of(id).map(|routine| self.routines[routine].header);
        let own = header.filter(|header| header.name == self[id].name).and_then(|header| header.binding.as_ref());
        link_name(self[id].name, self[id].binding.as_ref().or(own))
    }

    /// Of several definitions of a name, the one in `file`, or the only one in its folder.
    pub fn nearest<T: Copy>(&self, file: usize, all: &[T], file_of: impl Fn(T) -> usize) -> Option<T> {
        let folder = |file: usize| self.files[file].paths[0].parent();
        let only = |is_near: &dyn Fn(usize) -> bool| {
            let mut near = all.iter().copied().filter(|&each| is_near(file_of(each)));
            near.next().filter(|_| near.next().is_none())
        };
        only(&|_| true)
            .or_else(|| only(&|other| other == file))
            .or_else(|| only(&|other| folder(other) == folder(file)))
    }

    /// The scope of the module of a name, if it is there and readable.
    pub(super) fn find_module(&mut self, user: usize, name: &str) -> Option<ScopeId> {
        let all = self.modules.get(name).filter(|_| self.depth < MAX_DEPTH)?;
        // The intrinsic modules come last, and yield to the user's own of the same name.
        let own = all.split_last().filter(|(last, own)| last.0 + 1 == self.files.len() && !own.is_empty());
        let (file, unit) = self.nearest(user, own.map_or(all, |(_, own)| own), |(file, _)| file)?;
        Some(self.module(file, unit)).filter(|&scope| self.scopes[scope].problem.is_none())
    }

    fn module(&mut self, file: usize, unit: &'a Unit) -> ScopeId {
        if let Some(scope) = self.scope_of(&unit.declarations) {
            return scope;
        }
        let scope =
            self.add_nested(&unit.declarations, Scope { file, module: Some(&unit.header.name), ..Scope::default() });
        self.scopes[scope].directive_line = unit.directive_line.filter(|_| unit.at.file == 0);
        self.scopes[scope].is_private = unit.header.kind == UnitKind::Module
            && self.files[file].is_given
            && self.flags.has_private_modules(&self.files[file].paths[0]);
        self.depth += 1;
        if let UnitKind::Submodule(parent) = &unit.header.kind {
            self.scopes[scope].host = self.find_module(file, parent).filter(|&host| host != scope);
            self.scopes[scope].problem = Some(Problem { at: unit.at, cause: "its place in a submodule".into() });
        }
        self.declare_unit(scope, unit);
        self.depth -= 1;
        scope
    }

    fn add_nested<T>(&mut self, declarations: &T, scope: Scope<'a>) -> ScopeId {
        let scope = self.scopes.push(scope);
        self.nested.insert(std::ptr::from_ref(declarations).addr(), scope);
        scope
    }

    pub(super) fn add_routine(&mut self, file: usize, unit: &'a Unit, host: Option<ScopeId>) -> RoutineId {
        let master = self.routines.next_id();
        let scope = self.scopes.push(Scope { file, host, routine: Some(master), ..Scope::default() });
        self.add_entry(unit, &unit.header, scope, master)
    }

    fn add_entry(&mut self, unit: &'a Unit, header: &'a Header, scope: ScopeId, master: RoutineId) -> RoutineId {
        let mut marked = |name: &'a str, attribute| {
            let symbol = self.local(scope, name);
            self.table[symbol].attributes = self[symbol].attributes | attribute;
            symbol
        };
        let dummies =
            header.dummies.iter().map(|name| (!name.is_empty()).then(|| marked(name, Attributes::DUMMY))).collect();
        let result = (unit.header.kind == UnitKind::Function)
            .then(|| marked(header.result.as_ref().unwrap_or(&header.name), Attributes::RESULT));
        let routine = Routine {
            unit,
            header,
            scope,
            dummies,
            result,
            master,
            entries: Vec::new(),
            is_interface: false,
            is_exported: false,
        };
        let id = self.routines.push(routine);
        self.routines[master].entries.push(id);
        id
    }

    pub(super) fn declare_routine(&mut self, routine: RoutineId) {
        let Routine { unit, scope, result, .. } = self.routines[routine];
        for statement in &unit.body {
            if let Action::Entry(header) = &statement.action {
                self.add_entry(unit, header, scope, routine);
            }
        }
        self.declare_unit(scope, unit);
        if let Some((result, ty)) = result.zip(unit.header.ty.as_ref()) {
            self.table[result].kind = Some(self.kind_in(scope, ty, None));
            self.scopes[scope].lengths.extend(ty.lengths());
            if matches!(ty, TypeSpec::Derived { is_polymorphic: true, .. }) {
                self.mark(result, Attributes::POLYMORPHIC);
            }
        }
    }

    fn declare_unit(&mut self, scope: ScopeId, unit: &'a Unit) {
        let file = self.scopes[scope].file;
        let contained: Vec<RoutineId> =
            unit.contained.iter().map(|inner| self.add_routine(file, inner, Some(scope))).collect();
        contained.iter().for_each(|&routine| _ = self.name_procedure(scope, routine));
        self.declare_all(scope, &unit.declarations);
        self.declare_blocks(scope, &unit.body);
        let problem = &mut self.scopes[scope].problem;
        *problem = problem.take().or(unit.problem.clone());
        for routine in contained {
            self.declare_routine(routine);
            for entry in self.routines[routine].entries.clone() {
                let symbol = self.name_procedure(scope, entry);
                let is_visible = self.is_public(symbol)
                    || self.routines[entry].header.binding.is_some()
                    || self.is_specific_of_public(scope, symbol);
                self.routines[entry].is_exported = unit.header.kind == UnitKind::Module && is_visible;
            }
        }
    }

    fn is_specific_of_public(&self, scope: ScopeId, symbol: SymbolId) -> bool {
        let module = &self.scopes[scope];
        module.generics.iter().any(|(name, specifics)| specifics.contains(&symbol) && module.exports(name))
    }

    fn name_procedure(&mut self, scope: ScopeId, routine: RoutineId) -> SymbolId {
        let symbol = self.local(scope, &self.routines[routine].header.name);
        self.table[symbol].role = Role::Procedure(routine);
        symbol
    }

    fn declare_blocks(&mut self, scope: ScopeId, statements: &'a [Statement]) {
        for statement in statements {
            let mut inner = scope;
            if let Action::Block(declarations, _) = &statement.action {
                let Scope { file, routine, .. } = self.scopes[scope];
                inner = self.add_nested(declarations, Scope { file, routine, host: Some(scope), ..Scope::default() });
                self.declare_all(inner, declarations);
            }
            statement.action.bodies().into_iter().for_each(|body| self.declare_blocks(inner, body));
        }
    }

    /// The routine whose interface a procedure's symbol has.
    pub fn interface_of(&self, symbol: SymbolId) -> Option<RoutineId> {
        match self[symbol].role {
            Role::Procedure(routine) | Role::External(Some(routine)) => Some(routine),
            _ => None,
        }
    }

    /// Whether a value of type `actual` may be passed for `dummy`, as far as the types are known.
    pub fn is_compatible(&self, actual: Kind, dummy: Kind) -> bool {
        match (actual, dummy) {
            (Kind::Unknown, _) | (_, Kind::Unknown) | (Kind::Character(_), Kind::Character(_)) => true,
            (Kind::Record(actual), Kind::Record(dummy)) => {
                let lineage = std::iter::successors(Some(actual), |&record| self.records[record].parent);
                lineage.take(MAX_DEPTH).any(|record| record == dummy)
            }
            _ => actual == dummy,
        }
    }
}
