//! OpenMP's offloading under Clang, whose device here is the CPU with memory of its own.

use rayon::prelude::*;

use super::assert_has;
use crate::support::device::agree;
use crate::support::{Project, SMALL_SIZE, check_with, repository};

const FOR_CLANG: &str = "--all-safe --emit openmp-target --machine h100-clang";

#[test]
fn c_programs_are_right_on_its_device() {
    let corpus = repository("corpus/c").read_dir().unwrap().map(|entry| (entry.unwrap().path(), SMALL_SIZE));
    let others = ["matrix_rows.c", "structure_members.c", "routine_globals"]
        .map(|name| (repository(&format!("tests/programs/c/{name}")), ""));
    corpus.chain(others).collect::<Vec<_>>().par_iter().for_each(|(path, size)| {
        let (project, args) = (Project::copy_of(path), if size.is_empty() { "" } else { "32" });
        let serial = project.run_on_host(size, args);
        project.genacc(&format!("annotate . {FOR_CLANG} {size}")).succeeds();
        let offloaded = project.run_under_clang(size, args);
        assert!(offloaded.stderr.contains("Entering OpenMP kernel"), "{path:?} launched nothing");
        assert!(agree(&serial, &offloaded), "{path:?}:\n{}\n{}", serial.stdout, offloaded.stdout);
    });
}

#[test]
fn threads_take_the_place_of_lanes() {
    let source = "double a[4000][4000], x[4000], y[4000];
void f(void) {
    for (int i = 0; i < 4000; i++) {
        double sum = 0;
        for (int j = 0; j < 4000; j++)
            sum += a[i][j] * x[j];
        y[i] = sum;
    }
}
";
    let project = Project::new(source);
    let run = project.genacc(&format!("annotate . {FOR_CLANG}")).succeeds();
    assert!(run.stderr.contains("-O3 -fopenmp --offload-arch=native"), "{}", run.stderr);
    let text = project.text("main.c");
    assert_has(&text, &["omp target teams distribute map(", "omp parallel for reduction(+:sum)"]);
    assert!(!text.contains("simd"), "{text}");
}

#[test]
fn what_it_cannot_compile_stays_on_the_host() {
    let rows = "double p[90000];
    void f(int n, int m, double a[restrict n][m]) {
        for (int i = 0; i < n; i++) // offload
            a[i][0] = 1;
        for (int i = 0; i < n; i++) { // host: dialect
            double (*rows)[m] = (double (*)[m])p;
            rows[i][0] = 1;
        }
    }";
    check_with(FOR_CLANG, rows);
    Project::new(rows.replace("host: dialect", "offload")).check_verdicts("--all-safe --emit openmp-target");
    let fortran = "subroutine f(a)\n  real :: a(900)\n  do i = 1, 900 ! host: dialect\n    a(i) = i\n  end do\nend\n";
    Project::of("main.f90", fortran).check_verdicts(FOR_CLANG);
}

#[test]
fn its_machine_needs_its_dialect() {
    Project::new("int x;\n").genacc("annotate . --machine h100-clang").refuses("add --emit openmp-target");
}
