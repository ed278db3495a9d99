//! What declarations say about the names of one scope.

use bstr::ByteSlice;

use super::{Kind, Record, Role, Scope, ScopeId, SymbolId, Symbols};
use crate::front::fortran::syntax::{
    AbsentNames, Attributes, Declaration, Entities, Entity, Term, TypeSpec, Unit, is_operator,
};

/// The initial value of a DATA item that cannot be matched with its own.
const UNSTATED: &Term = &Term::Star;
/// The modules of known libraries. They use none of the program's own.
const LIBRARY_MODULES: [&str; 6] = ["mpi", "mpi_f08", "netcdf", "pnetcdf", "omp_lib_kinds", "openacc"];

impl<'a> Symbols<'a> {
    pub(super) fn declare_all(&mut self, scope: ScopeId, declarations: &'a [Declaration]) {
        // A pointer component may name a type that is defined further down.
        for declaration in declarations {
            if let Declaration::Type(definition) = declaration {
                let record = self.records.push(Record::default());
                self.scopes[scope].records.insert(&definition.name, record);
            }
        }
        for declaration in declarations.iter().filter(|declaration| !may_be_about_host(declaration)) {
            self.declare(scope, declaration);
        }
        // These may name what is declared after them.
        for declaration in declarations {
            match declaration {
                Declaration::Interface { generic: Some(name), specifics, .. } => {
                    let found: Vec<SymbolId> = specifics.iter().map(|name| self.find_or_absent(scope, name)).collect();
                    if ["read()", "write()"].contains(&name.as_str()) {
                        self.has_defined_io = true;
                        self.bound.extend(&found);
                    }
                    self.scopes[scope].generics.entry(name).or_default().extend(found);
                }
                Declaration::Entities(entities) if may_be_about_host(declaration) => {
                    for entity in &entities.list {
                        let id = self.find(scope, &entity.name).unwrap_or_else(|| self.local(scope, &entity.name));
                        self.mark(id, entities.attributes);
                    }
                }
                Declaration::Type(definition) if !definition.bindings.is_empty() => {
                    let named =
                        self.visible(scope).into_iter().filter(|(name, _)| definition.bindings.contains_str(name));
                    let named: Vec<SymbolId> = named.map(|(_, symbol)| symbol).collect();
                    let unwritten = ["final", "assignment(", "read(", "write("];
                    if unwritten.iter().any(|word| definition.bindings.contains_str(word)) {
                        self.has_unwritten_bindings = true;
                    }
                    if let Some(record) = self.find_record(scope, &definition.name) {
                        self.add_bindings(scope, record, &definition.bindings);
                    }
                    self.bindings.push((&definition.bindings, named));
                    self.has_defined_io |=
                        ["read(", "write("].iter().any(|word| definition.bindings.contains_str(word));
                }
                Declaration::Namelist(_, members) => {
                    for name in members {
                        let member = self
                            .find(scope, name)
                            .or_else(|| (!self.may_be_absent(scope, name)).then(|| self.local(scope, name)));
                        if let Some(id) = member {
                            self.mark(id, Attributes::IN_NAMELIST);
                        }
                    }
                }
                Declaration::Data(objects, values) => {
                    self.scopes[scope].data_values.extend(values);
                    self.initialize(scope, objects, values);
                }
                _ => {}
            }
        }
    }

    fn find_or_absent(&mut self, scope: ScopeId, name: &'a str) -> SymbolId {
        self.find(scope, name).unwrap_or_else(|| {
            let symbol = self.local(scope, name);
            self.table[symbol].role = Role::Absent;
            symbol
        })
    }

    fn declare(&mut self, scope: ScopeId, declaration: &'a Declaration) {
        match declaration {
            Declaration::Use { module, is_only, names } => self.import(scope, module, *is_only, names),
            Declaration::Implicit(ty, ranges) => {
                let kind = self.kind_in(scope, ty, None);
                self.scopes[scope].lengths.extend(ty.lengths());
                for letter in ranges.iter().flat_map(|&[first, last]| first..=last) {
                    self.scopes[scope].implicit[usize::from(letter - b'a')] = Some(kind);
                }
            }
            Declaration::Entities(entities) => self.declare_entities(scope, entities),
            Declaration::Common(block, members) => {
                for member in members {
                    let symbol = self.declare_entity(scope, member);
                    self.scopes[scope].commons.push((block, symbol));
                }
            }
            Declaration::Equivalence(members) => self.scopes[scope].equivalences.push(members),
            Declaration::Namelist(name, members) => {
                let symbol = self.local(scope, name);
                // A second statement adds to the group, which one list cannot hold.
                let is_first = matches!(self[symbol].role, Role::Data);
                self.table[symbol].role = Role::Namelist(if is_first { members } else { &[] });
            }
            Declaration::Type(definition) => self.define_record(scope, definition),
            Declaration::Interface { bodies, .. } => bodies.iter().for_each(|body| self.declare_interface(scope, body)),
            Declaration::Enumeration(enumerators) => {
                let mut next = Some((0, false));
                for enumerator in enumerators {
                    let symbol = self.declare_entity(scope, enumerator);
                    let value =
                        enumerator.initial.as_ref().map_or(next, |initial| self.evaluate_noting_macros(scope, initial));
                    let symbol = &mut self.table[symbol];
                    (symbol.kind, symbol.attributes, symbol.value) =
                        (Some(Kind::Integer(4)), Attributes::PARAMETER, value);
                    next = value.map(|(value, _)| (value.saturating_add(1), false));
                }
            }
            Declaration::AbsentHeader(names) => {
                self.scopes[scope].absent_names = self.scopes[scope].absent_names.max(*names)
            }
            Declaration::UserData(names) => self.scopes[scope].user_data.extend(names.iter().map(String::as_str)),
            Declaration::Data(..) => {}
        }
    }

    fn import(&mut self, scope: ScopeId, module: &str, is_only: bool, names: &'a [(String, String)]) {
        let source = self.find_module(self.scopes[scope].file, module).filter(|&source| source != scope);
        self.lacks_module |= source.is_none() && !LIBRARY_MODULES.contains(&module);
        let mut wanted: Vec<(&'a str, &'a str)> = names.iter().map(|(local, remote)| (&**local, &**remote)).collect();
        let mut user = std::mem::take(&mut self.scopes[scope]);
        let has_prefixes = matches!(module, "mpi" | "mpi_f08" | "netcdf" | "pnetcdf");
        let absent_names = if has_prefixes { AbsentNames::Prefixed } else { AbsentNames::Any };
        let empty = Scope { absent_names, ..Scope::default() };
        let source = source.map_or(&empty, |source| &self.scopes[source]);
        user.uses_ieee |= module.starts_with("ieee_") || source.uses_ieee && !is_only;
        if !is_only {
            let all = source.names.keys().chain(source.generics.keys()).chain(source.records.keys());
            let plain = all.filter(|name| source.exports(name) && names.iter().all(|(_, remote)| remote != **name));
            wanted.extend(plain.map(|&name| (name, name)));
            user.absent_names = user.absent_names.max(source.absent_names);
        }
        let mut absent = Vec::new();
        for (local, remote) in wanted {
            let (symbol, specifics, record) =
                (source.names.get(remote), source.generics.get(remote), source.records.get(remote));
            user.uses_ieee |= source.uses_ieee && remote.starts_with("ieee_");
            user.names.extend(symbol.map(|&symbol| (local, symbol)));
            user.records.extend(record.map(|&record| (local, record)));
            if let Some(specifics) = specifics {
                let all = user.generics.entry(local).or_default();
                all.extend(specifics);
                all.sort();
                all.dedup();
            }
            // The intrinsic modules do not list their procedures.
            let may_be_unlisted = source.absent_names != AbsentNames::None || local != remote;
            if symbol.is_none() && specifics.is_none() && record.is_none() && may_be_unlisted && !is_operator(local) {
                absent.push((local, remote));
            }
        }
        self.scopes[scope] = user;
        for (name, remote) in absent {
            let symbol = self.local(scope, name);
            if self[symbol].scope == scope {
                (self.table[symbol].role, self.table[symbol].library_name) = (Role::Absent, Some(remote));
            }
        }
    }

    fn declare_interface(&mut self, scope: ScopeId, body: &'a Unit) {
        let routine = self.add_routine(self.scopes[scope].file, body, Some(scope));
        // It sees what it imports, but not its host's rules for first letters.
        let inner = self.routines[routine].scope;
        self.scopes[inner].implicit = std::array::from_fn(|letter| Some(self.default_kind(letter)));
        self.routines[routine].is_interface = true;
        self.declare_routine(routine);
        let symbol = self.local(scope, &body.header.name);
        self.table[symbol].role = Role::External(Some(routine));
    }

    pub(super) fn declare_entities(&mut self, scope: ScopeId, entities: &'a Entities) {
        let Entities { ty, attributes, dimensions, binding, list } = entities;
        if attributes.has(Attributes::PUBLIC | Attributes::PRIVATE) {
            let (module, is_public) = (&mut self.scopes[scope], attributes.has(Attributes::PUBLIC));
            module.access.extend(list.iter().map(|entity| (&*entity.name, is_public)));
            module.is_private = if list.is_empty() { !is_public } else { module.is_private };
            if ty.is_none() {
                return;
            }
        }
        self.scopes[scope].saves_all |= list.is_empty() && attributes.has(Attributes::SAVE);
        self.scopes[scope].lengths.extend(ty.iter().flat_map(TypeSpec::lengths));
        for entity in list {
            self.scopes[scope].lengths.extend(&entity.length);
            let id = self.declare_entity(scope, entity);
            let kind = ty.as_ref().map(|ty| self.kind_in(scope, ty, entity.length.as_ref()));
            let interface = if let Some(TypeSpec::Procedure(name)) = ty {
                Some(name.as_ref().and_then(|name| self.interface_of(self.find(scope, name)?)))
            } else {
                None
            };
            let symbol = &mut self.table[id];
            symbol.kind = kind.or(symbol.kind);
            symbol.attributes = symbol.attributes | *attributes;
            if matches!(ty, Some(TypeSpec::Derived { is_polymorphic: true, .. })) {
                symbol.attributes = symbol.attributes | Attributes::POLYMORPHIC;
            }
            if let (Some(dimensions), None) = (dimensions, &entity.dimensions) {
                symbol.dimensions = dimensions;
            }
            if let Some(name) = binding {
                symbol.binding =
                    Some(if name.is_empty() { entity.name.trim_start_matches('/').into() } else { name.clone() });
            }
            if attributes.has(Attributes::INTRINSIC) {
                symbol.role = Role::Intrinsic;
            } else if interface.is_some() || attributes.has(Attributes::EXTERNAL) {
                symbol.role = Role::External(interface.flatten());
            }
            let is_integer_constant =
                attributes.has(Attributes::PARAMETER) && matches!(self.kind_of(id), Kind::Integer(_));
            if let Some(initial) =
                entity.initial.as_ref().filter(|_| is_integer_constant && self[id].dimensions.is_empty())
            {
                self.table[id].value = self.evaluate_noting_macros(scope, initial);
            }
        }
    }

    fn declare_entity(&mut self, scope: ScopeId, entity: &'a Entity) -> SymbolId {
        let id = self.local(scope, &entity.name);
        let symbol = &mut self.table[id];
        symbol.dimensions = entity.dimensions.as_deref().unwrap_or(symbol.dimensions);
        symbol.initial = entity.initial.as_ref().or(symbol.initial);
        id
    }

    fn initialize(&mut self, scope: ScopeId, objects: &'a [Term], values: &'a [Term]) {
        let mut are_in_step = objects.len() == values.len();
        for (index, object) in objects.iter().enumerate() {
            match object {
                Term::Path(parts) => {
                    let symbol = self.local(scope, &parts[0].name);
                    are_in_step &= object.as_name().is_some() && self[symbol].dimensions.is_empty();
                    self.table[symbol].initial = Some(if are_in_step { &values[index] } else { UNSTATED });
                }
                Term::ImpliedDo(inner, _) => {
                    are_in_step = false;
                    self.initialize(scope, inner, &[]);
                }
                _ => are_in_step = false,
            }
        }
    }
}

/// A VOLATILE or ASYNCHRONOUS statement declares no new variable if a host has one of that name.
fn may_be_about_host(declaration: &Declaration) -> bool {
    matches!(declaration, Declaration::Entities(Entities { ty: None, attributes, .. })
        if attributes.has(Attributes::VOLATILE | Attributes::ASYNCHRONOUS))
}
