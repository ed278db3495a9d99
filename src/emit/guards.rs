//! A long guard that a C file would repeat, stated once as a macro.
//!
//! ```c
//! #define GENACC_GUARD ((double)grid_points[0]*grid_points[1]*grid_points[2] > 28000)
//! #pragma acc parallel loop gang vector present(u) if(GENACC_GUARD)
//! ```
//!
//! The macro has the very words that it replaces, so it means at each directive what they did.

use std::collections::BTreeMap;

use super::construct::Construct;
use super::placement::{Placed, Placer, above};
use super::syntax::Syntax;
use crate::source::{FileId, GUARD_MACRO, Span};

/// A shorter term reads better where it applies.
const MIN_LENGTH: usize = 48;

impl Placer<'_> {
    /// Replaces the long terms that repeat, and returns the definitions. `top` gives the line above which a file takes them.
    pub(super) fn name_guards(&self, all: &mut [Placed], top: impl Fn(FileId) -> u32) -> Vec<Placed> {
        let mut uses: BTreeMap<FileId, Vec<(String, usize)>> = BTreeMap::new();
        for placed in all.iter_mut().filter(|placed| self.syntax_of(placed.at.file) == Syntax::C) {
            let own = uses.entry(placed.at.file).or_default();
            for term in terms_of(&mut placed.construct)
                .into_iter()
                .filter(|term| term.len() >= MIN_LENGTH && !term.starts_with('!'))
            {
                match own.iter_mut().find(|known| known.0 == *term) {
                    Some(known) => known.1 += 1,
                    None => own.push((term.clone(), 1)),
                }
            }
        }
        let mut definitions = Vec::new();
        for (file, mut terms) in uses {
            let mut own: Vec<&mut String> = all
                .iter_mut()
                .filter(|placed| placed.at.file == file)
                .flat_map(|placed| terms_of(&mut placed.construct))
                .collect();
            terms.retain(|(term, count)| {
                *count > 1 || own.iter().any(|other| *other != term && other.contains(term.as_str()))
            });
            for (number, (term, _)) in terms.iter().enumerate() {
                let name = if terms.len() == 1 { GUARD_MACRO.into() } else { format!("{GUARD_MACRO}_{}", number + 1) };
                let negated = format!("!{term}");
                for other in &mut own {
                    if **other == *term {
                        **other = name.clone();
                    } else if **other == negated && term.starts_with('(') {
                        **other = format!("!{name}");
                    }
                }
                definitions.push(above(Span { file, line: top(file) }, Construct::Guard(name, term.clone())));
            }
        }
        definitions
    }
}

fn terms_of(construct: &mut Construct) -> Vec<&mut String> {
    match construct {
        Construct::Compute(compute) => compute.condition.iter_mut().collect(),
        Construct::Data(data) => data.condition.iter_mut().collect(),
        Construct::Calls(calls) => calls.iter_mut().flat_map(|call| &mut call.condition).collect(),
        _ => Vec::new(),
    }
}
