//! OpenMP's offloading: gangs are teams, workers are threads, and vector lanes are SIMD lanes.

use super::construct::{Call, Compute, Construct, Data, DataKind, Operands, Spread};
use super::openmp::{self, loop_clauses, parallel_loop};
use super::syntax::Syntax;
use super::words::{Line, Words, between, conjunction};
use crate::cost::Direction;
use crate::plan::{Level, Mapping};
use crate::source::{C_CLOSING, C_OPENINGS};

pub fn spell(syntax: Syntax, construct: &Construct) -> Vec<Line> {
    let directive = |name: &str| Words::new(syntax, "omp", name);
    let enclosed = |lines: Vec<Line>| between(C_OPENINGS[1], lines, C_CLOSING);
    match construct {
        Construct::Compute(compute) => kernel(syntax, compute),
        Construct::EndCompute(compute) => {
            directive(if compute.has_gangs { "end target teams" } else { "end target" }).finish()
        }
        Construct::Loop(spread) => loop_clauses(directive(&loop_name(syntax, spread).join(" ")), spread).finish(),
        Construct::Atomic(_) | Construct::EndAtomic => openmp::spell(syntax, construct),
        Construct::Data(data) => data_directive(syntax, data),
        Construct::EndData(_) => directive("end target data").finish(),
        Construct::Routine => directive("declare target").finish(),
        Construct::EndRoutine => directive("end declare target").finish(),
        Construct::Declare(name) => directive("declare").clause("target", Some(name)).finish(),
        Construct::Include => enclosed(vec![vec!["#include <omp.h>".into()]]),
        Construct::Calls(calls) => enclosed(calls.iter().flat_map(statements).collect()),
        // The compiler finds the procedures that a kernel calls by itself.
        _ => Vec::new(),
    }
}

fn loop_name(syntax: Syntax, spread: &Spread) -> Vec<&'static str> {
    let all = [(Level::Gang, "distribute"), (Level::Worker, parallel_loop(syntax)), (Level::Vector, "simd")];
    all.into_iter().filter(|(level, _)| spread.has(*level)).map(|(_, name)| name).collect()
}

fn kernel(syntax: Syntax, compute: &Compute) -> Vec<Line> {
    let spread = &compute.spread;
    let has_teams = compute.has_gangs || spread.has(Level::Gang);
    // Clang 19 loses a pointer to such rows in a region that does not start with `parallel`, and drops the accesses.
    let is_one_thread = compute.captures_variable_length && !has_teams && !spread.has(Level::Worker);
    let start = [(true, "target"), (has_teams, "teams"), (is_one_thread, "parallel")];
    let start = start.into_iter().filter(|(is_there, _)| *is_there).map(|(_, word)| word);
    let name: Vec<&str> = start.chain(loop_name(syntax, spread)).collect();
    let (words, teams) = (Words::new(syntax, "omp", &name.join(" ")), compute.gangs.as_ref().filter(|_| has_teams));
    // The host may run teams side by side too.
    let words = match (teams, syntax) {
        (Some(teams), Syntax::C) if compute.is_tested => {
            words.conjunction("num_teams(", &compute.condition, &format!(" ? {teams} : 1)"))
        }
        (Some(teams), _) if compute.is_tested => {
            words.conjunction(&syntax.keyword(&format!("num_teams(merge({teams}, 1, ")), &compute.condition, "))")
        }
        _ => words.clause("num_teams", teams).clause("num_threads", is_one_thread.then_some(1)),
    };
    let results =
        spread.reductions.iter().map(|(_, name)| name).chain(&spread.last_values).chain(&compute.shared_scalars);
    let results = results.filter(|name| compute.data.iter().all(|(_, item)| !item.name.eq_ignore_ascii_case(name)));
    let data = compute.data.iter().map(|(mapping, item)| (map_clause(*mapping), &item.text));
    loop_clauses(words, spread)
        .lists(data.chain(results.map(|name| ("map(tofrom:", name))))
        .list("is_device_ptr(", &compute.device_pointers)
        .condition(&compute.condition)
        .finish()
}

fn map_clause(mapping: Mapping) -> &'static str {
    match mapping {
        Mapping::Copied { to_device: true, to_host: true } => "map(tofrom:",
        Mapping::Copied { to_device: true, to_host: false } => "map(to:",
        Mapping::Copied { to_device: false, to_host: true } => "map(from:",
        Mapping::Copied { to_device: false, to_host: false } | Mapping::Present => "map(alloc:",
    }
}

fn names_of(kind: DataKind) -> (&'static str, &'static str) {
    match kind {
        DataKind::Scope(mapping) => ("target data", map_clause(mapping)),
        DataKind::UseDevice => ("target data", "use_device_ptr("),
        DataKind::Enter { copies: true } => ("target enter data", "map(to:"),
        DataKind::Enter { copies: false } | DataKind::Attach => ("target enter data", "map(alloc:"),
        DataKind::Exit { copies } => ("target exit data", if copies { "map(from:" } else { "map(release:" }),
        DataKind::Detach => ("target exit data", "map(release:"),
        DataKind::Finalize => ("target exit data", "map(delete:"),
        // An update of what is not there does nothing.
        DataKind::Update(direction) => ("target update", if direction == Direction::ToHost { "from(" } else { "to(" }),
    }
}

fn data_directive(syntax: Syntax, data: &Data) -> Vec<Line> {
    let Some(&(kind, _)) = data.items.first() else { return Vec::new() };
    Words::new(syntax, "omp", names_of(kind).0)
        .lists(data.items.iter().map(|(kind, item)| (names_of(*kind).1, &item.text)))
        .condition(&data.condition)
        .finish()
}

/// A block that moves the bytes behind a pointer of its own, or points a slot of the device's table at the device's row.
fn statements(call: &Call) -> Vec<Line> {
    let mut opening = conjunction(Syntax::C, "if (", &call.condition, ")");
    opening.extend(call.each.iter().cloned().chain(["{".into()]));
    let (address, (name, clause)) = (&call.address, names_of(call.kind));
    let body = match &call.operands {
        Operands::Bytes(bytes) => vec![
            format!("char *genacc_p = (char *)({address});"),
            format!("#pragma omp {name} {clause}genacc_p[0:{bytes}])"),
        ],
        _ => vec![
            format!("void **genacc_slot = (void **)&{address}, *genacc_row = *genacc_slot;"),
            "int genacc_d = omp_get_default_device(), genacc_h = omp_get_initial_device();".into(),
            "if (genacc_row && omp_get_num_devices() > 0 && omp_target_is_present(genacc_row, genacc_d))".into(),
            "#pragma omp target data use_device_ptr(genacc_slot, genacc_row)".into(),
            "omp_target_memcpy(genacc_slot, &(void *){genacc_row}, sizeof(void *), 0, 0, genacc_d, genacc_h);".into(),
        ],
    };
    [opening]
        .into_iter()
        .chain(body.into_iter().map(|line| vec![format!("    {line}")]))
        .chain([vec!["}".into()]])
        .collect()
}
