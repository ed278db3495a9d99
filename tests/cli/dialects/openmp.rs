//! OpenMP for the host and for a GPU.

use rayon::prelude::*;

use super::{assert_has, joined};
use crate::support::{MEMORY, ORDER, Project, SMALL_SIZE, SMOOTHING, check_with, repository};

const ON_THREADS: [&str; 2] = ["order", "threads"];
const ON_DEVICE: [&str; 2] = ["memory", "order"];

fn check_corpus(dialect: &str, checks: &[&str]) {
    let folders = ["corpus/c", "corpus/fortran"].map(|folder| repository(folder).read_dir().unwrap());
    let programs: Vec<_> = folders.into_iter().flatten().map(|entry| entry.unwrap().path()).collect();
    programs.par_iter().for_each(|path| {
        Project::copy_of(path)
            .verify_fully(&format!(". --emit {dialect} --all-safe {SMALL_SIZE} -- 32"))
            .passes_by(checks);
    });
}

#[test]
fn the_corpus_is_right_on_threads() {
    check_corpus("openmp", &ON_THREADS);
}

#[test]
fn the_corpus_is_right_on_a_device() {
    check_corpus("openmp-target", &ON_DEVICE);
}

#[test]
fn rows_members_and_common_blocks_are_right_on_a_device() {
    let programs = [
        "c/matrix_rows.c",
        "c/structure_members.c",
        "c/routine_globals",
        "fortran/card_image.f",
        "fortran/entry_points.f",
    ];
    programs.par_iter().for_each(|name| {
        let project = Project::copy_of(&repository(&format!("tests/programs/{name}")));
        project.verify_fully(". --emit openmp-target --all-safe").passes_by(&ON_DEVICE);
    });
}

const BEYOND_OPENACC: &str = "\
int printf(const char *, ...);
static double a[4000], grid[300][300];
static int bins[16], mixed[16];
int main(int argc, char **argv) {
    int i, n = 4000 * (argc - 1);
    double last = -1, unset = -1, found = -1;
    for (i = 0; i < 4000; i++) { // offload: last-private
        last = i % 13;
        a[i] = last;
    }
    printf(\"%d %f\\n\", i, last);
    for (int k = 0; k < n; k++) { // offload: last-private
        unset = a[k];
        a[k] = unset + 1;
    }
    for (i = 0; i < n; i++) // host: last-value
        a[i] += 1;
    for (int k = 0; k < 4000; k++) // serial
        if (a[k] > 3)
            found = k;
    for (int k = 0; k < 4000; k++) // offload: array-reduction
        bins[(int)a[k] & 15] += 1;
    for (int k = 0; k < 4000; k++) {
        mixed[1 + ((int)a[k] & 7)] += 1;
        a[k] = mixed[0];
    }
    for (int r = 0; r < 300; r++) // offload
        for (int c = 0; c < r; c++) // inside
            grid[r][c] = r + 0.5 * c;
    printf(\"%d %f %f %d %d %f\\n\", i, unset, found, bins[3], mixed[3], grid[200][100]);
    return 0;
}
";

#[test]
fn threads_keep_last_values_and_reduce_arrays() {
    check_with("--all-safe --emit openmp", BEYOND_OPENACC);
    let project = Project::new(BEYOND_OPENACC);
    let annotated = project.annotate("--all-safe --emit openmp");
    assert_has(
        &annotated,
        &[
            "lastprivate(last, i)",
            "firstprivate(unset) lastprivate(unset)",
            "reduction(+:bins)",
            "schedule(dynamic",
            "simd simdlen(8)",
        ],
    );
    assert!(!annotated.contains("reduction(+:mixed"), "{annotated}");
    project.verify_fully(".").passes_by(&ON_THREADS);
    project.verify_fully(". -- once").passes_by(&ON_THREADS);
    assert!(!Project::new(BEYOND_OPENACC).explain("--all-safe").loop_at("main.c", 7).parallel);
}

#[test]
fn an_allocatable_array_is_reduced_and_a_pointer_is_updated_atomically() {
    for (attribute, wanted) in [("allocatable", "reduction(+:bins)"), ("pointer", "!$omp atomic")] {
        let source = format!(
            "integer, {attribute} :: bins(:)
            allocate(bins(0:7))
            bins = 0
            do i = 1, 5000
              bins(mod(i, 8)) = bins(mod(i, 8)) + i
            end do
            print *, bins
            end"
        );
        let project = Project::of("main.f90", source);
        assert_has(&project.annotate("--all-safe --emit openmp"), &[wanted]);
        project.verify_fully(".").passes_by(&ON_THREADS);
    }
}

#[test]
fn fortran_threads_do_the_same() {
    let project = Project::of(
        "main.f90",
        "program p
           real :: a(5000), last
           integer :: bins(0:15), i
           bins = 0
           do i = 1, 5000
             last = mod(i, 13)
             a(i) = last
           end do
           print *, i, last
           do i = 1, 5000
             bins(iand(int(a(i)), 15)) = bins(iand(int(a(i)), 15)) + 1
           end do
           print *, bins
         end
",
    );
    assert_has(
        &project.annotate("--all-safe --emit openmp"),
        &["!$omp parallel do", "lastprivate(last, i)", "reduction(+:bins)"],
    );
    project.verify_fully(".").passes_by(&ON_THREADS);
}

#[test]
fn the_model_decides_for_threads_too() {
    assert_has(&Project::new(SMOOTHING).annotate("--emit openmp"), &["omp parallel for simd simdlen(8)"]);
    let tiny = "--emit openmp -DN=100 -DSTEPS=1000000";
    assert_eq!(Project::new(SMOOTHING).annotate(tiny), SMOOTHING);
    let machine = Project::empty()
        .genacc("machines xeon16-gcc")
        .stdout
        .to_string()
        .replace("\"vector_bytes\": 64", "\"vector_bytes\": 32");
    assert_has(
        &Project::new(SMOOTHING).with("narrow.json", machine).annotate("--emit openmp --machine narrow.json"),
        &["simdlen(4)"],
    );
}

#[test]
fn verify_catches_damaged_openmp() {
    let project = Project::new(SMOOTHING);
    let annotated = project.annotate("--emit openmp-target");
    assert_has(&annotated, &["target teams distribute parallel for simd", "target update from("]);
    project.verify_fully(&format!(". {SMALL_SIZE}")).passes_by(&ON_DEVICE);
    project.write("main.c", annotated.replace("update from(", "update to("));
    project.verify_fully(&format!(". {SMALL_SIZE}")).fails(MEMORY, "differs");

    let project = Project::new(BEYOND_OPENACC);
    let annotated = joined(&project.annotate("--all-safe --emit openmp"));
    project.write("main.c", annotated.replace("reduction(+:bins)", ""));
    project.verify_fully(". --emit openmp").fails(ORDER, "another reads");
}

#[test]
fn a_kernel_that_a_test_sends_to_the_host_keeps_its_order() {
    let library = "void shift(int n, double *to, const double *from) {\n  for (int i = 0; i < n; i++)\n    to[i] = from[i] + 1;\n}\n";
    assert_has(&Project::new(library).annotate("--all-safe --emit openmp-target"), &[" : 1)", "num_teams(", " if("]);
    let on_threads = Project::new(library).annotate("--all-safe --emit openmp");
    assert!(on_threads.contains("parallel for if(") && !on_threads.contains("simd"), "{on_threads}");
}

#[test]
fn gfortrans_limits_are_reasons() {
    let report = Project::copy_of(&repository("tests/programs/fortran/boundary_statements.f90"))
        .explain("--all-safe --emit openmp-target");
    assert!(report.loops.iter().any(|found| found.has_reason("dialect")), "{report:?}");
}

#[test]
fn the_directives_compile_for_nvidia_gpus() {
    for name in ["corpus/c/monte_carlo.c", "corpus/fortran/option_book.F90"] {
        let project = Project::copy_of(&repository(name));
        project.genacc("annotate . --emit openmp-target --all-safe").succeeds();
        project.compile_for_gpu("-fopenmp -foffload-options=-latomic");
    }
}

/// A large angle overflows the 128 bytes of stack that GCC gives a lane on a GPU.
#[test]
fn lanes_take_no_trigonometry() {
    for (function, has_lanes) in [("exp", true), ("sin", false)] {
        let source = format!(
            "#include <math.h>\ndouble a[9000];\nvoid f(void) {{\n for (int i = 0; i < 9000; i++)\n  a[i] = {function}(a[i]);\n}}\n"
        );
        assert_eq!(Project::new(&source).annotate("--all-safe --emit openmp-target").contains("simd"), has_lanes);
        let project = Project::new(Project::new(source).annotate("--all-safe"));
        project.genacc("translate . --emit openmp-target").succeeds();
        assert_eq!(project.text("main.c").contains("simd"), has_lanes);
    }
}

#[test]
fn a_stray_directive_does_not_stand_in_for_the_port() {
    let stray = "void unused(int *a) {\n#pragma omp parallel for\n for (int i = 0; i < 9; i++)\n  a[i] = 0;\n}\n";
    let project = Project::new(SMOOTHING).with("other.c", stray);
    let result = project.verify_fully(&format!(". --emit openmp --all-safe {SMALL_SIZE}")).passes_by(&ON_THREADS);
    assert!(result.json["checks"][ORDER]["summary"].as_str().unwrap().starts_with("3 of 4"), "{}", result.json);
}

#[test]
fn a_collapsed_fortran_nest_with_a_step_takes_no_lanes() {
    let source = "real a(900, 900)\na = 0\ndo j = 1, 900\n do i = 1, 900, 2\n  a(i, j) = i\n end do\nend do\nprint *, a(3, 4)\nend\n";
    let project = Project::of("main.f90", source.replace("do j", "!$acc parallel loop collapse(2) copy(a)\ndo j"));
    project.genacc("translate . --emit openmp-target").succeeds();
    for project in [project, Project::of("main.f90", source)] {
        project.verify_fully(". --emit openmp-target --all-safe").passes_by(&ON_DEVICE);
    }
}
