//! What the names that are no variables stand for in a Fortran procedure.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Type;

/// What a name stands for. Two procedures mean the same by it if this is equal, and also for each name in `uses`.
#[derive(Debug, Default, PartialEq)]
pub struct Definition {
    pub fingerprint: u64,
    pub uses: Vec<String>,
    /// Whether it is a subroutine that can be called without a declaration.
    pub is_plain_external: bool,
    /// Whether a use of it may read variables that the statement does not name.
    pub hides_variables: bool,
    /// Whether it is an operator or an assignment that the program defines.
    pub is_operator: bool,
    /// The type of a named number, and its value if that is the same integer in every build.
    pub number: Option<(Type, Option<i64>)>,
}

#[derive(Debug, Default)]
pub struct Definitions {
    /// The procedure's own names. One without a definition only hides the host's.
    pub own: FxHashMap<String, Option<Definition>>,
    /// All procedures of one host share this, as a module may have thousands.
    pub inherited: Arc<FxHashMap<String, Definition>>,
}

impl Definitions {
    pub fn get_key_value(&self, name: &str) -> Option<(&String, &Definition)> {
        match self.own.get_key_value(name) {
            Some((name, own)) => Some((name, own.as_ref()?)),
            None => self.inherited.get_key_value(name),
        }
    }

    pub fn get(&self, name: &str) -> Option<&Definition> {
        self.get_key_value(name).map(|(_, definition)| definition)
    }

    pub fn contains_key(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    pub fn keys(&self) -> impl Iterator<Item = &String> {
        self.into_iter().map(|(name, _)| name)
    }
}

impl<'a> IntoIterator for &'a Definitions {
    type Item = (&'a String, &'a Definition);
    type IntoIter = Box<dyn Iterator<Item = Self::Item> + 'a>;

    fn into_iter(self) -> Self::IntoIter {
        let own = self.own.iter().filter_map(|(name, own)| Some((name, own.as_ref()?)));
        Box::new(own.chain(self.inherited.iter().filter(|(name, _)| !self.own.contains_key(*name))))
    }
}
