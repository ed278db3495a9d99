//! Gives a name different meanings in a caller and its callees, which inlining must keep apart.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::generate::Generator;
use super::program::*;

/// A word, with what selects it if it is a component.
static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[.%]?\w+").unwrap());

/// What `bias` is in a procedure.
#[derive(Clone, Copy, Debug, Default)]
pub enum Bias {
    /// The file's or the module's constant.
    #[default]
    Inherited,
    Constant(i64),
    Variable(i64),
    /// A macro around the function in C, and a PARAMETER statement in Fortran.
    Defined(i64),
}

/// One procedure's own names.
#[derive(Clone, Debug, Default)]
pub struct Names {
    /// How its variables are spelled.
    pub locals: Spelling,
    /// How its USE statements rename the modules' variables, and their procedures.
    pub variables: Spelling,
    pub procedures: Spelling,
    pub bias: Bias,
    /// Whether a local typedef or an IMPLICIT statement makes `Expr::Half` an integer.
    pub truncates: bool,
}

pub type Spelling = BTreeMap<String, String>;

pub fn respelled(text: &str, spelling: &Spelling) -> String {
    WORD.replace_all(text, |word: &Captures| spelling.get(&word[0]).cloned().unwrap_or(word[0].into())).into()
}

impl Generator {
    fn shuffled(&mut self, names: &[&str], spare: &[&str]) -> Spelling {
        let mut spellings = [names, spare].concat();
        self.rng.shuffle(&mut spellings);
        names.iter().zip(spellings).map(|(name, spelling)| (name.to_string(), spelling.into())).collect()
    }

    pub fn names(&mut self, is_main: bool, sees_globals: bool) -> Names {
        let (mut names, program) = (Names::default(), self.program.clone());
        let arrays = |suits: &dyn Fn(Storage) -> bool| -> Vec<&str> {
            program.arrays.iter().filter(|array| suits(array.storage)).map(|array| array.name.as_str()).collect()
        };
        if program.features.has_clashes {
            // A name that a USE statement or a COMMON block brings in cannot be declared again.
            let may_hide = !sees_globals && !program.is_legacy;
            let mut spare = arrays(&|storage| !is_main && (may_hide || !storage.is_global()));
            spare.extend(may_hide.then_some(GLOBAL_VALUE));
            // The integers keep the first letters that make them so.
            names.locals = self.shuffled(&[&COUNTERS[..], &LOCAL_INDICES, &["k"]].concat(), &[]);
            names.locals.extend(self.shuffled(&[&LOCAL_VALUES[..], &["r", "x", "y", "z"]].concat(), &spare));
            let value = self.rng.i64(2..9);
            names.bias =
                self.pick(&[Bias::Inherited, Bias::Constant(value), Bias::Variable(value), Bias::Defined(value)]);
            names.truncates = self.chance(0.3);
        }
        if program.features.has_modules && sees_globals && self.chance(0.7) {
            let is_in_module =
                |storage| storage == Storage::GlobalHeap || storage == Storage::Global && !program.is_legacy;
            names.variables = self.shuffled(&[arrays(&is_in_module), vec![GLOBAL_VALUE]].concat(), &["other"]);
        }
        if program.features.has_modules && is_main && !program.is_legacy {
            let own: Vec<&str> = program.procedures.iter().map(|procedure| procedure.name.as_str()).collect();
            names.procedures = self.shuffled(&own, &["step"]);
        }
        names
    }
}
