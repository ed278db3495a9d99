//! OpenACC* for the Sunway SW26010. Its data clauses fill each core's scratchpad, a tile at a time.

use crate::analysis::sections::Part;
use crate::emit::construct::Construct;
use crate::emit::openacc;
use crate::emit::syntax::Syntax;
use crate::emit::words::{Line, Words};
use crate::ir::{Program, VarId};
use crate::plan::Staging;

pub fn spell(syntax: Syntax, construct: &Construct) -> Vec<Line> {
    let directive = |name: &str| Words::new(syntax, "acc", name);
    match construct {
        Construct::Compute(compute) => directive("parallel loop")
            .clause("tile", compute.spread.block)
            .list("local(", &compute.spread.privates)
            .reductions(&compute.spread.reductions)
            .lists(compute.staged.iter().map(|(opening, item)| (opening, item)))
            .condition(&compute.condition)
            .finish(),
        Construct::Loop(spread) => directive("loop").clause("tile", spread.block).finish(),
        Construct::Routine => directive("routine").finish(),
        Construct::NamedRoutine(_) => Vec::new(),
        _ => openacc::spell(syntax, construct),
    }
}

/// The clauses that bring one array into the scratchpad.
pub(super) fn clauses(program: &Program, syntax: Syntax, var: VarId, staging: &Staging) -> Vec<(&'static str, String)> {
    let name = program.vars[var].name.clone();
    match staging {
        Staging::Tile { copies_in, copies_out, extent } => {
            let opening = match (copies_in, copies_out) {
                (_, false) => "copyin(",
                (true, true) => "copy(",
                (false, true) => "copyout(",
            };
            let dimension = extent.as_ref().and_then(|section| match &section.part {
                Part::Count(_, count) if program.vars[var].elements()?.1 == 1 => {
                    Some(("annotate(dimension(", format!("{name}({})", syntax.formula(program, count))))
                }
                _ => None,
            });
            [(opening, name)].into_iter().chain(dimension).collect()
        }
        Staging::Transposed(order) => {
            // Dimensions count from the fastest, and are listed as the language lists subscripts.
            let mut numbers: Vec<String> = order.iter().map(|dimension| (dimension + 1).to_string()).collect();
            if syntax == Syntax::C {
                numbers.reverse();
            }
            vec![("swapin(", format!("{name}({}:{})", syntax.keyword("dimension order"), numbers.join(",")))]
        }
        Staging::Entire => vec![("copyin(", name.clone()), ("annotate(entire(", name)],
        Staging::Cached => vec![("cache(", name)],
    }
}
