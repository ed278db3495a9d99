//! C that uses storage where no statement shows it, or otherwise than its types say.

use crate::support::changes::{Change, c_program};
use crate::support::check;

#[test]
fn a_signal_handler_keeps_its_data_on_the_host() {
    check(
        "#include <signal.h>
        double u[99], v[99], saved;
        static void checkpoint(int number) { saved = u[9]; }
        int main(void) {
            signal(SIGALRM, checkpoint);
            for (int i = 0; i < 99; i++) u[i] = i; // host: threads
            for (int i = 0; i < 99; i++) v[i] = i; // offload
        }",
    );
}

#[test]
fn only_mpi_routines_that_block_let_go_of_their_buffers() {
    check(
        "int MPI_Send(), MPI_Ssend_init();
        static double u[99], v[99];
        int main(void) {
            MPI_Ssend_init(u);
            for (int i = 0; i < 99; i++) u[i] = i; // host: threads
            for (int i = 0; i < 99; i++) v[i] = i; // offload
            MPI_Send(v);
        }",
    );
}

#[test]
fn pointers_are_followed_through_bytes_and_integers() {
    for swap in [
        "for (char *p = (char *)&u, *q = (char *)&v, n = 8; n--;) { char c = *p; *p++ = *q; *q++ = c; }",
        "unsigned *p = (unsigned *)&u, *q = (unsigned *)&v, c = *p; *p = *q; *q = c; c = p[1]; p[1] = q[1]; q[1] = c;",
        "FILE *f = tmpfile(); fwrite(&v, 8, 1, f); rewind(f); fread(&u, 8, 1, f);",
        "long *p = (long *)&u, *q = (long *)&v; *p ^= *q; *q ^= *p; *p ^= *q;",
    ] {
        let main = format!(
            "double *u = calloc(N, 8), *v = calloc(N, 8);
            for (int t = 0; t < 3; t++) {{
                STEP(v)
                {swap}
                printf(\"%g\\n\", u[9]);
            }}"
        );
        c_program("", &main).follows(Change::None);
    }
}

#[test]
fn code_and_storage_that_only_the_linker_connects() {
    let shows = "{ printf(\"%g\\n\", u[9]); }";
    let main = |call: &str| format!("for (int t = 0; t < 3; t++) {{\nSTEP(u)\nSTEP(v)\n{call}\n}}");
    let program = |items: &str, call: &str| c_program(&format!("double u[N], v[N];\n{items}"), &main(call));
    program(&format!("static void end(void) __attribute__((destructor));\nstatic void end(void) {shows}"), "")
        .follows(Change::None);
    program("extern double w[] __asm__(\"u\");\nvoid show(void) { printf(\"%g\\n\", w[9]); }", "show();")
        .follows(Change::None);
    let strong = format!("#include <stdio.h>\nextern double u[];\nvoid show(void) {shows}\n");
    program("#pragma weak show\nvoid show(void) {}", "show();").with("show.c", strong).follows(Change::None);
}

#[test]
fn the_library_may_keep_a_pointer_or_a_result() {
    check(
        "#include <math.h>
        #include <stdlib.h>
        static int state[64];
        int main(void) {
            initstate(1, (char *)state, sizeof state);
            for (int i = 2; i < 60; i++) state[i] += i; // host: threads
            for (int i = 2; i < 60; i++) state[i] = lgamma(i); // serial: side-effect
            return random() + signgam;
        }",
    );
}

#[test]
fn the_size_of_an_aligned_record_is_not_guessed() {
    let main = "struct cell *c = aligned_alloc(64, N * 64);
        for (int i = 0; i < N; i++) c[i].x = i;
        printf(\"%g\\n\", c[N - 1].x);";
    let annotated = c_program("struct cell { double x; } __attribute__((aligned(64)));", main).follows(Change::None);
    assert!(annotated.contains("c[0:N]"), "{annotated}");
}

#[test]
fn an_attribute_that_is_not_known_makes_its_function_opaque() {
    check(
        "__attribute__((optimize(\"wrapv\"))) void f(int *u) {
            for (int i = 0; i < 99; i++) u[i] = i; // serial: opaque
        }
        __attribute__((hot, nonnull(1))) void g(int *u) {
            for (int i = 0; i < 99; i++) u[i] = i; // offload
        }",
    );
}

#[test]
fn a_subscript_in_a_first_row_may_run_on() {
    let main = "for (int t = 0; t < 3; t++) {
            for (int j = 0; j < 20; j++)
                for (int i = 0; i < 10; i++)
                    a[j][i] += i + j;
            double s = 0;
            for (int k = 0; k < 201 - argc; k++) s = 0.99 * s + a[0][k];
            printf(\"%g\\n\", s);
        }";
    c_program("static double a[20][10];", main).follows(Change::None);
}
