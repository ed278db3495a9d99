//! The procedures that a derived type binds, and those that a call through it can reach.

use bstr::ByteSlice;

use super::{RecordId, ScopeId, SymbolId, Symbols};

#[derive(Clone, Debug)]
pub enum Binding {
    Specific(Specific),
    /// The names of its specific bindings.
    Generic(Vec<String>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Specific {
    pub owner: RecordId,
    /// For a deferred binding, its interface.
    pub procedure: SymbolId,
    pub is_deferred: bool,
    pub passing: Passing,
}

/// Which argument gets the object.
#[derive(Clone, Debug, PartialEq)]
pub enum Passing {
    First,
    Named(String),
    None,
}

const RELATIONS: [(&str, &str); 6] =
    [(".lt.", "<"), (".le.", "<="), (".gt.", ">"), (".ge.", ">="), (".eq.", "=="), (".ne.", "/=")];

impl Symbols<'_> {
    /// Reads a type's bindings, one statement to a line and without blanks. If one is not understood, none is followed.
    pub(super) fn add_bindings(&mut self, scope: ScopeId, owner: RecordId, text: &[u8]) {
        let lines = text.lines().map(|line| self.bindings_in(scope, owner, line.to_str().ok()?));
        let all: Option<Vec<_>> = lines.collect();
        self.type_bindings.insert(owner, all.map(|all| all.concat()));
    }

    fn bindings_in(&self, scope: ScopeId, owner: RecordId, line: &str) -> Option<Vec<(String, Binding)>> {
        if ["contains", "private"].contains(&line) || line.starts_with("final") {
            return Some(Vec::new());
        }
        if line.starts_with("generic") {
            let (name, specifics) = line.split_once("::")?.1.rsplit_once("=>")?;
            let name = name.strip_prefix("operator(").and_then(|rest| rest.strip_suffix(')')).unwrap_or(name);
            let name = RELATIONS.iter().find(|entry| entry.0 == name).map_or(name, |entry| entry.1);
            return Some(vec![(name.into(), Binding::Generic(specifics.split(',').map(String::from).collect()))]);
        }
        let rest = line.strip_prefix("procedure")?;
        let (attributes, list) = rest.split_once("::").unwrap_or(("", rest));
        let inside = |text: &'_ str, opening: &str| Some(text.strip_prefix(opening)?.strip_suffix(')')?.to_owned());
        let interface = attributes.split(',').find_map(|attribute| inside(attribute, "("));
        let passing = match attributes.split(',').find_map(|attribute| inside(attribute, "pass(")) {
            Some(dummy) => Passing::Named(dummy),
            None if attributes.split(',').any(|attribute| attribute == "nopass") => Passing::None,
            None => Passing::First,
        };
        let binding = |item: &str| {
            let (name, target) = item.split_once("=>").unwrap_or((item, item));
            let procedure = self.find(scope, interface.as_deref().unwrap_or(target))?;
            let specific = Specific { owner, procedure, is_deferred: interface.is_some(), passing: passing.clone() };
            Some((name.to_owned(), Binding::Specific(specific)))
        };
        list.split(',').map(binding).collect()
    }

    fn lineage(&self, record: RecordId) -> impl Iterator<Item = RecordId> {
        std::iter::successors(Some(record), |&own| self.records[own].parent).take(self.records.count())
    }

    /// All bindings of a name in a type and its parents, the nearest first. `None` if some are not known.
    fn bindings_named(&self, record: RecordId, name: &str) -> Option<Vec<&Binding>> {
        let mut found = Vec::new();
        for own in self.lineage(record) {
            if self.records[own].lacks_parent {
                return None;
            }
            if let Some(bindings) = self.type_bindings.get(&own) {
                found.extend(bindings.as_ref()?.iter().filter(|entry| entry.0 == name).map(|entry| &entry.1));
            }
        }
        Some(found)
    }

    pub fn specific_binding(&self, record: RecordId, name: &str) -> Option<Specific> {
        match self.bindings_named(record, name)?.first()? {
            Binding::Specific(specific) => Some(specific.clone()),
            Binding::Generic(_) => None,
        }
    }

    /// The specific bindings that a name stands for.
    pub fn specific_names(&self, record: RecordId, name: &str) -> Vec<String> {
        let mut names = Vec::new();
        for binding in self.bindings_named(record, name).unwrap_or_default() {
            match binding {
                Binding::Specific(_) => return vec![name.into()],
                Binding::Generic(own) => names.extend(own.iter().cloned()),
            }
        }
        names.sort();
        names.dedup();
        names
    }

    /// What a specific binding is in a type and in each that extends it.
    pub fn overriders(&self, record: RecordId, name: &str) -> Option<Vec<Specific>> {
        let mut found = Vec::new();
        for own in self.records.ids().filter(|&own| self.lineage(own).any(|parent| parent == record)) {
            let specific = self.specific_binding(own, name)?;
            if !specific.is_deferred && !found.contains(&specific) {
                found.push(specific);
            }
        }
        Some(found)
    }
}
