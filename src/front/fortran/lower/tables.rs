//! The intrinsic procedures and known libraries, as `grammars/fortran` lists them.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use serde::Deserialize;

use crate::ir::{Callee, Expr, Library, Routine, Type};

/// The statements in the routine table. No CALL reaches them.
const STATEMENTS: &str = "read write print open close inquire rewind backspace endfile wait stop allocate deallocate";

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Function {
    names: String,
    pub form: Form,
    pub gives: Gives,
    /// The position of the argument that chooses the result's kind.
    pub kind: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Form {
    Elemental,
    /// It asks about its argument without reading the elements.
    Inquiry,
    Reduction,
    Array,
    /// It has side effects.
    Call,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Gives {
    Same,
    /// The same, but a real for a complex.
    Magnitude,
    Integer,
    Real,
    Double,
    Complex,
    DoubleComplex,
    Logical,
    Character,
    Unknown,
}

// A test checks that the tables parse.
static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
    Library::parse(include_str!("../../../../grammars/fortran/library.json"), str::to_ascii_lowercase)
        .unwrap_or_default()
});
static FUNCTIONS: LazyLock<FxHashMap<String, Function>> = LazyLock::new(|| {
    let all: Vec<Function> =
        serde_json::from_str(include_str!("../../../../grammars/fortran/functions.json")).unwrap_or_default();
    all.iter().flat_map(|function| function.names.split(' ').map(|name| (name.into(), function.clone()))).collect()
});

pub fn function(name: &str) -> Option<&'static Function> {
    FUNCTIONS.get(name)
}

pub fn routine(name: &str) -> Option<&'static Routine> {
    LIBRARY.get(name)
}

/// The routine that a statement stands for.
pub fn library(name: &str) -> Callee {
    routine(name).map_or(Callee::Indirect(Expr::unknown(Type::Pointer)), Callee::Library)
}

/// Whether a name starts like those of a known library, such as MPI.
pub fn is_from_library(name: &str) -> bool {
    name.split_once('_').is_some_and(|(prefix, _)| routine(&format!("{prefix}_*")).is_some())
}

pub fn has_effects(name: &str) -> bool {
    routine(name).is_some_and(|routine| !routine.is_pure())
}

pub fn exists(name: &str, is_call: bool) -> bool {
    let is_subroutine =
        name == "move_alloc" || has_effects(name) && !STATEMENTS.split(' ').any(|statement| statement == name);
    if is_call { is_subroutine } else { FUNCTIONS.contains_key(name) || is_from_library(name) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tables_parse_and_cover_whole_libraries() {
        assert!(exists("dsqrt", false) && !exists("dsqrt", true));
        assert!(exists("mpi_barrier", true) && is_from_library("nf90_noerr"));
        assert!(STATEMENTS.split(' ').all(|name| matches!(library(name), Callee::Library(_)) && !exists(name, true)));
    }
}
