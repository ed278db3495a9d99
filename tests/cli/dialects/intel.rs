//! The Xeon Phi. No compiler for it is at hand, so its transfers are replayed as OpenMP's on the stand-in device.

use rayon::prelude::*;
use regex::Regex;

use super::{assert_has, joined};
use crate::support::{Project, SMALL_SIZE, SMOOTHING, check_with, repository};

/// Each transfer as the OpenMP that does the same, if and only if its claim about what is on the card is true.
pub fn replayed(annotated: &str) -> String {
    let clause = Regex::new(r"\b(in|out|inout|nocopy)\(((?:[^()]|\((?:[^()]|\([^()]*\))*\))*)\)").unwrap();
    let line = |line: &str| {
        let Some(rest) = line.trim_start().strip_prefix("#pragma offload") else { return line.to_owned() };
        let condition = rest.find(" if(").map_or("", |at| &rest[at..]);
        let mut parts = Vec::new();
        for found in clause.captures_iter(rest) {
            let (items, lifetime) = found[2].split_once(" : ").unwrap_or((&found[2], "alloc_if(1) free_if(1)"));
            let [allocates, frees] = ["alloc_if(1)", "free_if(1)"].map(|word| lifetime.contains(word));
            parts.push(match (rest.starts_with("_transfer"), &found[1], allocates, frees) {
                // Data that is not there gives the kernel a null pointer, or a stale copy.
                (false, _, false, false) => String::new(),
                (false, "in", ..) => format!("map(always, to: {items})"),
                (false, ..) => format!("map(always, tofrom: {items})"),
                (true, "in", true, _) => format!("enter data map(always, to: {items})"),
                (true, _, true, _) => format!("enter data map(alloc: {items})"),
                (true, "out", _, true) => format!("exit data map(from: {items})"),
                (true, _, _, true) => format!("exit data map(delete: {items})"),
                (true, "in", ..) => format!("update to({items})"),
                (true, ..) => format!("update from({items})"),
            });
        }
        match rest.starts_with("_transfer") {
            true => parts.iter().map(|part| format!("#pragma omp target {part}{condition}\n")).collect(),
            false => format!("#pragma omp target defaultmap(tofrom: scalar) {}{condition}", parts.join(" ")),
        }
    };
    joined(annotated).lines().map(|text| line(text) + "\n").collect()
}

#[test]
fn resident_data_is_stated() {
    let annotated = Project::new(SMOOTHING).annotate("--emit intel-offload");
    assert_has(
        &annotated,
        &[
            "offload_transfer target(mic:0)",
            "alloc_if(1) free_if(0)",
            "nocopy(",
            "out(a[5:1] : alloc_if(0) free_if(0))",
            "omp parallel for",
        ],
    );
}

#[test]
fn the_openmp_part_and_the_transfers_give_the_serial_results() {
    ["heat2d", "matmul", "multigrid", "nbody", "sparse_cg"].par_iter().for_each(|name| {
        let project = Project::new(std::fs::read(repository(&format!("corpus/c/{name}.c"))).unwrap());
        let annotated = project.annotate("--all-safe --emit intel-offload");
        project.verify_fully(&format!(". --emit intel-offload {SMALL_SIZE}")).passes_by(&["order", "threads"]);
        project.write("main.c", replayed(&annotated));
        let replay = project.verify_fully(&format!(". --emit openmp-target {SMALL_SIZE}"));
        assert!(replay.run.code == Some(0) && replay.statuses()[0] == "passed", "{name}: {}", replay.run.stdout);
    });
}

#[test]
fn fortran_runs_through_its_openmp_part() {
    for name in ["sor.F", "lattice_boltzmann.F90"] {
        let project = Project::copy_of(&repository(&format!("corpus/fortran/{name}")));
        project.genacc("annotate . --all-safe --emit intel-offload").succeeds();
        assert_has(
            &project.text(name).to_lowercase(),
            &["!dir$ offload target(mic:0)", "alloc_if(.true.) free_if(.false.)"],
        );
        project.verify_fully(&format!(". --emit intel-offload {SMALL_SIZE}")).passes_by(&["order", "threads"]);
    }
}

#[test]
fn stored_pointers_do_not_cross() {
    check_with(
        "--all-safe --emit intel-offload",
        "void *malloc(unsigned long);
         struct grid { double *u; };
         int main(void) {
             struct grid *g = malloc(sizeof *g);
             double *u = g->u = malloc(8000);
             for (int i = 0; i < 1000; i++) // host: dialect
                 g->u[i] = i;
             return u[5];
         }",
    );
}
