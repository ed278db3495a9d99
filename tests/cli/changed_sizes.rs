//! A size that is changed after annotating gives the right result, or a message.

use crate::support::Project;
use crate::support::changes::{Change, c_program};

fn sized_by(items: &str, setting: &str, size: &str) -> Project {
    let main = format!(
        "{setting}
        double *u = calloc({size}, sizeof *u);
        for (int t = 0; t < 3; t++)
            for (int i = 0; i < {size}; i++)
                u[i] = 0.5 * u[i] + i;
        printf(\"%g\\n\", u[{size} - 1]);"
    );
    c_program(items, &main)
}

#[test]
fn assigned_sizes_keep_their_names() {
    sized_by("", "const int n = 70, ghost = 1;", "n + 2 * ghost").follows(Change::Edit("ghost = 1", "ghost = 9"));
    sized_by("", "int n = 20;\nn = 70;", "n").follows(Change::Edit("70", "700"));
    sized_by("", "enum { CELLS = 70, FACES };", "FACES").follows(Change::Edit("70", "700"));
    sized_by("void choose(int *n) { *n = 70; }", "int n;\nchoose(&n);", "n").follows(Change::Edit("70", "700"));
    sized_by("int cells(void) { return 70; }", "int n = cells();", "n").follows(Change::Edit("70", "700"));
    sized_by("struct { int cells; } tube;", "tube.cells = 70;", "tube.cells").follows(Change::Edit("70", "700"));
}

#[test]
fn a_macro_that_the_build_chooses_keeps_its_name() {
    sized_by("#if N > 100\n#define M (N / 2)\n#else\n#define M (9 * N)\n#endif", "", "M")
        .follows(Change::Flags("-DN=99"));
    sized_by("#ifndef M\n#define M N\n#endif", "", "M").follows(Change::Flags("-DM=900"));
}

#[test]
fn a_macro_whose_name_is_lost_keeps_its_value() {
    sized_by("#ifndef M\n#define M 10+10\n#endif", "", "1 * M").stops(Change::Flags("-DM=900"));
}

#[test]
fn a_proof_holds_constants_to_no_more_than_it_needs() {
    let pool = || {
        let main =
            "for (int i = 0; i < N; i++)\n pool[i + OFFSET] = pool[i] + i;\nprintf(\"%g\\n\", pool[OFFSET + N - 1]);";
        c_program("#define OFFSET 200\nstatic double pool[OFFSET + N];", main)
    };
    pool().follows(Change::Flags("-DN=150"));
    pool().stops(Change::Flags("-DN=201"));
}

#[test]
fn the_members_of_a_record_follow_its_arrays() {
    let main = "for (int i = 1; i < N; i++)\n s.v[i] = s.u[i - 1] + i;\nprintf(\"%g\\n\", s.v[N - 1]);";
    c_program("static struct { double u[N], v[N]; } s;", main).follows(Change::Flags("-DN=500"));
}

#[test]
fn a_switch_may_become_zero() {
    let main = "for (int i = 1; i < N; i++)\n u[i] = FRESH ? i : u[i - 1] + 1;\nprintf(\"%g\\n\", u[9]);";
    c_program("#ifndef FRESH\n#define FRESH 1\n#endif\nstatic double u[N];", main).stops(Change::Flags("-DFRESH=0"));
}

#[test]
fn a_variable_that_a_proof_needs_is_tested_at_run_time() {
    let main = "int lag = 0;\nfor (int i = 1; i < N; i++)\n u[i] = u[i - lag] + 1;\nprintf(\"%g\\n\", u[9]);";
    c_program("static double u[N];", main).stops(Change::Edit("lag = 0", "lag = 1"));
}

#[test]
fn a_collapsed_nest_may_not_outgrow_its_counters() {
    let main = "char *u = calloc(N, N);
        for (int j = 0; j < N; j++)
            for (int i = 0; i < N; i++)
                u[(long)j * N + i] = sin(i + j) > 0;
        printf(\"%d\\n\", u[5]);";
    let annotated = c_program("", main).annotate("--all-safe -DN=4000");
    assert!(annotated.contains("collapse(2)") && annotated.contains("(long long)N*N < 1000000000"), "{annotated}");
}

const PARAMETERS: &str = "module sizes
  integer, parameter :: cells = 50, faces = 2*cells + 1
end module
program main
  use sizes, only: faces
  integer, parameter :: lag = 0
  real(8), allocatable :: u(:)
  allocate(u(faces), source=0d0)
  do k = 1, 3
    do i = 2, faces
      u(i) = u(i-lag) + i
    end do
    print *, u(faces)
  end do
end program
";

#[test]
fn parameters_may_change() {
    Project::of("main.f90", PARAMETERS).follows(Change::Edit("cells = 50", "cells = 500"));
    Project::of("main.f90", PARAMETERS).stops(Change::Edit("lag = 0", "lag = 1"));
    let with_macro =
        format!("#ifndef DELAY\n#define DELAY 0\n#endif\n{}", PARAMETERS.replace("lag = 0", "lag = DELAY"));
    Project::of("main.F90", with_macro).stops(Change::Flags("-DDELAY=1"));
}

#[test]
fn empty_arrays_neither_enter_nor_leave() {
    let main = "int n = argc - 1;
        double *a = malloc(n * sizeof *a), s = 0;
        for (int i = 0; i < n; i++) a[i] = i;
        if (n > 100) return 1;
        for (int i = 0; i < n; i++) s += a[i];
        printf(\"%f\\n\", s);";
    assert!(c_program("", main).follows(Change::None).contains("enter data"));
    let rows = "double **a = malloc(9 * sizeof *a);
        for (int j = 0; j < 9; j++) {
            a[j] = malloc((argc - 1) * sizeof **a);
        }
        for (int j = 0; j < 9; j++)
            for (int i = 0; i < argc - 1; i++)
                a[j][i] = i + j;
        puts(\"done\");";
    assert!(c_program("", rows).follows(Change::None).contains("acc_attach"));
    let members = "struct grid g = {argc - 1};
        g.u = calloc(g.n, 8);
        for (int i = 0; i < g.n; i++) g.u[i] = i;
        STEP(v)
        printf(\"%g\\n\", v[9]);";
    c_program("struct grid { int n; double *u; };\ndouble v[N];", members).follows(Change::None);
}

#[test]
fn a_switch_that_is_off_hides_no_recurrence() {
    for (switch, update) in [
        ("static const _Bool in_place = 0 != 0;", "if (in_place) u[i] = u[i - 1];"),
        ("typedef float real;", "u[i] = sizeof(real) == 8 ? u[i - 1] : 0;"),
    ] {
        let main = format!("for (int i = 1; i < N; i++) {{\n{update}\nu[i] += i;\n}}\nprintf(\"%g\", u[9]);");
        let annotated = c_program(&format!("static double u[N];\n{switch}"), &main).annotate("--all-safe");
        assert!(!annotated.contains("acc parallel"), "{annotated}");
    }
}

#[test]
fn a_default_that_is_no_number_stops_a_build_that_replaces_it() {
    let items = "enum { SMALL = 50, LARGE = 150 };\n#ifndef M\n#define M SMALL\n#endif";
    let main = "double *u = calloc(M, 8);\nfor (int i = 0; i < M; i++)\n    u[i] = i;\nprintf(\"%g\", u[M - 1]);";
    for default in ["SMALL", "'2'", "(sizeof(int) + 46)"] {
        c_program(&items.replace("M SMALL", &format!("M {default}")), main).stops(Change::Flags("-DM=LARGE"));
    }
}
