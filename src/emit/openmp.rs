//! OpenMP on the host: gangs are threads, and vector lanes are SIMD lanes. No data moves.

use super::construct::{Construct, Spread};
use super::syntax::Syntax;
use super::words::{Line, Words};
use crate::plan::Level;

pub fn spell(syntax: Syntax, construct: &Construct) -> Vec<Line> {
    let directive = |name: &str| Words::new(syntax, "omp", name);
    let has_own_variables = |spread: &Spread| !spread.privates.is_empty() || !spread.first_values.is_empty();
    match construct {
        Construct::Compute(compute) if compute.is_loop => loop_directive(syntax, &compute.spread, &compute.condition),
        // One thread runs the region, with its own copies. The loops in it may still start more.
        Construct::Compute(compute) if has_own_variables(&compute.spread) => {
            let words = directive("parallel").clause("num_threads", Some(1));
            words
                .list("private(", &compute.spread.privates)
                .list("firstprivate(", &compute.spread.first_values)
                .finish()
        }
        Construct::EndCompute(compute) if has_own_variables(&compute.spread) => directive("end parallel").finish(),
        Construct::Loop(spread) => loop_directive(syntax, spread, &spread.condition),
        Construct::Atomic(words) => directive(format!("atomic {words}").trim_end()).finish(),
        Construct::EndAtomic => directive("end atomic").finish(),
        _ => Vec::new(),
    }
}

fn loop_directive(syntax: Syntax, spread: &Spread, condition: &[String]) -> Vec<Line> {
    let has_threads = spread.has(Level::Gang) || spread.has(Level::Worker);
    let name: Vec<&str> = has_threads
        .then(|| parallel_loop(syntax))
        .into_iter()
        .chain(spread.has(Level::Vector).then_some("simd"))
        .collect();
    let words = Words::new(syntax, "omp", &name.join(" "))
        .clause("schedule", spread.block.map(|block| format!("{}, {block}", syntax.keyword("dynamic"))))
        .clause("simdlen", spread.width);
    loop_clauses(words, spread).condition(if has_threads { condition } else { &[] }).finish()
}

pub(super) fn parallel_loop(syntax: Syntax) -> &'static str {
    if syntax == Syntax::C { "parallel for" } else { "parallel do" }
}

pub(super) fn loop_clauses(words: Words, spread: &Spread) -> Words {
    words
        .clause("collapse", spread.collapse.as_ref())
        .list("private(", &spread.privates)
        .list("firstprivate(", &spread.first_values)
        .list("lastprivate(", &spread.last_values)
        .reductions(&spread.reductions)
}
