//! OpenMP's offloading under Clang, whose device here is the CPU with memory of its own.

use rayon::prelude::*;

use super::assert_has;
use crate::support::device::{CLANG, agree};
use crate::support::{Project, Run, SMALL_SIZE, check_with, repository};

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
    assert!(run.stderr.contains("-O3 -fopenmp -foffload-lto --offload-arch=native"), "{}", run.stderr);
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
        for (int i = 0; i < n; i++) // host: dialect
            ((double (*)[m])p)[i][0] = 1;
        for (int i = 0; i < n; i++) // host: dialect
            a[i][1] = 1.0L;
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

#[test]
fn rows_of_a_variable_length_reach_only_threads_that_start_with_their_kernel() {
    let source = "void f(int n, int m, double (*restrict a)[m], double *restrict y) {
    #pragma acc parallel loop gang
    for (int i = 0; i < n; i++) {
        double sum = 0;
        #pragma acc loop worker reduction(+:sum)
        for (int j = 0; j < m; j++)
            sum += a[i][j];
        y[i] = sum;
    }
    #pragma acc parallel present(a[0:n])
    a[1][1] = 0;
}
";
    let kernels = |project: &Project| -> Vec<String> {
        project
            .text("main.c")
            .lines()
            .filter(|line| line.contains("pragma omp"))
            .map(|line| line.trim().into())
            .collect()
    };
    let project = Project::new(source);
    project.genacc("translate . --emit openmp-target").succeeds();
    let translated = kernels(&project);
    assert!(translated[0].starts_with("#pragma omp target teams distribute parallel for"), "{translated:?}");
    assert!(translated[2].starts_with("#pragma omp target parallel num_threads(1)"), "{translated:?}");
    for machine in ["h100-clang", "h100-gcc-openmp"] {
        let project = Project::new(source.replace("#pragma acc", "//"));
        project.genacc(&format!("annotate . --all-safe --emit openmp-target --machine {machine}")).succeeds();
        let planned = kernels(&project);
        assert!(planned.iter().any(|line| line.contains("teams distribute parallel for")), "{planned:?}");
        assert!(planned.iter().all(|line| !line.contains("omp parallel")), "{planned:?}");
    }
}

const WITH_A_TEST_OF_SIZES: &str = "#define max(a, b) ((a) > (b) ? (a) : (b))
#include <math.h>
#include <stdio.h>
double a[4000], b[4000];
int gap = 2000;
int main(void) {
    for (int i = 0; i < 2000; i++)
        a[i] = a[i + gap] + max(sqrt(i), 3);
    printf(\"%g\\n\", a[1999]);
}
";

/// A Clang that offloads to the CPU where it is asked for a GPU.
fn with_stand_in(project: &Project) {
    let target = format!("-fopenmp-targets={}-pc-linux-gnu", std::env::consts::ARCH);
    let script = format!(
        "#!/bin/sh\nfor word; do\nshift\ncase $word in --offload-arch=sm_0) word={target};; -foffload-lto) continue;; esac
        set -- \"$@\" \"$word\"\ndone\nexec {CLANG} \"$@\"\n"
    );
    project.write("tools/clang", &script);
    Run::of(&mut project.command("chmod", "+x tools/clang")).succeeds();
}

#[test]
fn the_compiler_at_hand_picks_the_machine_and_builds_the_gpu_check() {
    let project = Project::new(WITH_A_TEST_OF_SIZES);
    let run = project.genacc(&format!("annotate main.c --all-safe --emit openmp-target --cc {CLANG}")).succeeds();
    assert!(run.stderr.contains("on h100-clang") && run.stderr.contains("-include math.h"), "{}", run.stderr);
    assert!(project.text("main.c").contains("exit(1)"));
    with_stand_in(&project);
    let verify = format!("verify --cc tools/clang --checks memory,gpu --build '{CLANG} -O2 main.c -lm' --stage node");
    project.genacc_quoted(&format!("{verify} --offload-arch none")).refuses("--offload-arch");
    project.genacc_quoted(&format!("{verify} --offload-arch sm_0")).succeeds();
    Run::of(&mut project.command("sh", "node/run.sh")).succeeds();
    let run = project.genacc("verify --read node").succeeds();
    assert!(run.stdout.to_string().contains("with 1 launches"), "{}", run.stdout);
}

#[test]
fn calibration_builds_with_it() {
    let project = Project::new("");
    with_stand_in(&project);
    project.genacc("calibrate --cc tools/clang --offload-arch sm_0 --stage node").succeeds();
    Run::of(project.command("node/start", "").env("LD_LIBRARY_PATH", "node/lib")).succeeds();
    // The device's benchmarks are too large for a CPU.
    std::fs::remove_file(project.path("node/start")).unwrap();
    Run::of(project.command("sh", "node/run.sh").env("GENACC_CALIBRATE_EFFORT", "0.01")).succeeds();
    assert_eq!(project.genacc("calibrate --read node").json()["toolchain"], "clang");
}
