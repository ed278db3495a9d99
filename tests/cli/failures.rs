//! A run that fails looks as it did: its NaNs, its `errno` and its floating-point flags.

use crate::support::changes::{Change, c_program};
use crate::support::{Project, check};

fn with_nans(reduction: &str) -> Project {
    let main = format!(
        "for (int i = 0; i < N; i++) u[i] = sqrt(-argc);\n{reduction}\nputs(isnan(r) ? \"blown up\" : \"converged\");"
    );
    c_program("#define MAX(a, b) ((a) > (b) ? (a) : (b))\nstatic double u[N];", &main)
}

#[test]
fn a_nan_comes_through_a_reduction_in_c() {
    for reduction in [
        "double r = 0;\nfor (int i = 0; i < N; i++) r = MAX(r, fabs(u[i]));",
        "double r = 0;\nfor (int i = 0; i < N; i++)\n if (i % 2) r = MAX(r, u[i]);",
        "double r = 0, s = 0;\nfor (int i = 0; i < N; i++) { r = MAX(r, u[i]); s = MAX(s, i); }\nu[0] = s;",
        "double r = u[0];\nfor (int i = 1; i < N; i++)\n if (u[i] < r) r = u[i];",
    ] {
        let project = with_nans(reduction);
        assert!(project.follows(Change::None).contains("reduction(m"));
        project.verify_by("order", ".").run.succeeds();
    }
}

#[test]
fn fmax_drops_a_first_nan() {
    let project = with_nans("double r = u[0];\nfor (int i = 0; i < N; i++)\n r = fmax(r, i);");
    project.follows(Change::None);
    project.verify_by("order", ".").run.succeeds();
}

#[test]
fn a_reduction_that_skips_nans_gets_no_lines() {
    let skipping = with_nans("double r = 0;\nfor (int i = 0; i < N; i++)\n if (u[i] > r) r = u[i];");
    let annotated = skipping.follows(Change::None);
    assert!(annotated.contains("reduction(max") && !annotated.contains("r != r"), "{annotated}");
}

/// A GPU's MAX never returns a NaN, so the operands themselves are tested.
#[test]
fn a_nan_comes_through_a_reduction_in_fortran() {
    let source = "      PROGRAM P
      DOUBLE PRECISION U(200), R, S
      U = SQRT(-1D0 - IARGC())
      R = 0
      S = 1
      DO 10 I = 1, 200
      IF (I .GT. 3) S = MIN(U(I), S)
   10 R = DMAX1(R, ABS(U(I)), 0D0)
      PRINT *, ISNAN(R), ISNAN(S)
      END
";
    let project = Project::of("main.f", source);
    let annotated = project.annotate("--all-safe");
    assert!(annotated.contains("IF (ISNAN(ABS(U(I)))) R = ") && annotated.contains("ISNAN(U(I))"), "{annotated}");
    let device = project.run_on_device("", "");
    assert_eq!((device.launches, device.run.stdout.to_string().trim()), (1, "T T"));
    project.genacc("strip .").succeeds();
    assert_eq!(project.text("main.f"), source);
}

#[test]
fn errno_keeps_the_maths_library_on_the_host() {
    check(
        "#include <errno.h>
        #include <math.h>
        int f(double *u) {
            errno = 0;
            for (int i = 0; i < 99; i++) u[i] = sqrt(u[i]); // host: error-state
            for (int i = 0; i < 99; i++) u[i] *= 2; // offload
            return errno == EDOM;
        }",
    );
}

#[test]
fn the_errors_of_other_calls_do_not() {
    check(
        "#include <errno.h>
        #include <math.h>
        #include <stdio.h>
        #include <stdlib.h>
        #include <string.h>
        static void die(const char *what) { fprintf(stderr, \"%s: %s\", what, strerror(errno)); }
        int f(double *u, const char *text) {
            for (int i = 0; i < 99; i++) u[i] = sqrt(u[i]); // offload
            if (!fopen(text, \"r\")) perror(text);
            if (remove(text)) die(text);
            errno = 0;
            return strtol(text, 0, 10) && errno;
        }",
    );
}

#[test]
fn a_rounding_mode_keeps_real_arithmetic_on_the_host() {
    check(
        "#include <fenv.h>
        void f(double *u, int *k) {
            fesetround(FE_UPWARD);
            for (int i = 0; i < 99; i++) u[i] /= 3; // host: error-state
            for (int i = 0; i < 99; i++) k[i] /= 3; // offload
        }",
    );
}
