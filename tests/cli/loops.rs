//! The loop headers and bodies that a device can run.

use crate::support::changes::c_program;
use crate::support::check;
use crate::support::runs::check_program;

#[test]
fn the_trip_count_must_be_known_at_the_start() {
    check(
        "double a[1000];
        void f(int n) {
            for (int i = 0; i < n; i++) a[i] = 0; // offload
            for (int i = 0; i < n; i++) { a[i] = 0; n--; } // serial: not-counted
            for (int i = 0; i < n; i++) if (a[i] > 0) i++; // serial: not-counted
            for (int i = 0; i <= (n < 0 ? -(-n / 4) : n / 4 + 1); i++) a[i] = 0; // offload
            for (int i = 0; i < (int)(0.5 * n); i++) a[i] = 0; // offload
            for (int i = 0; i < (int)a[0]; i++) a[i] = 0; // serial: not-counted
            while (a[0] > 1) a[0] /= 2; // serial: not-counted
            for (unsigned char i = 0; i < 200; i++) a[i] = 0; // parallel
            for (unsigned char i = 0; i < n; i++) a[i] = 0; // serial: not-counted
        }",
    );
}

#[test]
fn jumps_may_not_leave_the_loop() {
    check(
        "double a[100];
        void f(void) {
            for (int i = 0; i < 100; i++) { if (a[i] < 0) continue; a[i] = 1; } // offload
            for (int i = 0; i < 100; i++) { if (a[i] < 0) break; a[i] = 1; } // serial: early-exit
            for (int i = 0; i < 100; i++) switch (i % 2) { case 0: a[i] = 1; break; } // offload
            for (int i = 0; i < 100; i++) if (a[i] < 0) goto done; // serial: early-exit
            for (int i = 0; i < 100; i++) if (a[i] > 9) return; // serial: early-exit
            done: a[0] = 0;
        }",
    );
}

#[test]
fn a_test_that_is_always_false_keeps_its_side_effects() {
    check(
        "int a[1000];
        void f(int k) {
            for (int i = 0; i < 1000; i++) { // offload
                do { a[i] = k; } while (0);
            }
            for (int i = 0; i < 1000; i++) { // serial: carried-scalar
                do { a[i] = k; } while (k++, 0);
            }
        }",
    );
}

#[test]
fn a_character_with_a_prefix_has_its_own_size() {
    check(
        "int a[1000];
        void f(void) {
            for (int i = 2; i < 1000; i++) a[i] = a[i + sizeof('a') - 4] + 1; // parallel
            for (int i = 2; i < 1000; i++) a[i] = a[i + sizeof(u'a') - 4] + 1; // serial
        }",
    );
}

#[test]
fn the_header_must_have_a_form_that_openacc_accepts() {
    check(
        "double a[100];
        void f(int start) {
            for (int i = start; i < 100; i++) a[i] = 0; // offload
            for (start = start + 1; start < 100; start++) a[start] = 0; // host: loop-form
        }",
    );
}

#[test]
fn volatile_data_and_long_double_stay_on_the_host() {
    check(
        "double a[100], plain; volatile double port; long double wide[100];
        void f(void) {
            for (int i = 0; i < 100; i++) a[i] = plain; // offload
            for (int i = 0; i < 100; i++) a[i] = port; // serial: volatile
            for (int i = 0; i < 100; i++) wide[i] = plain; // host: not-on-device
        }",
    );
}

#[test]
fn a_limit_that_only_one_branch_sets_is_the_same_in_all_iterations() {
    check(
        "static double a[1000];
        void f(int known, int given) {
            int n;
            if (known) n = given;
            for (int i = 0; i < n; i++) // parallel
                a[i] = i;
        }",
    );
}

#[test]
fn a_macro_may_write_a_loops_header() {
    let items = "#define ROWS(first) for (int j = (first); j < N; j++)
        #define CELLS ROWS(1) for (int i = 1; i < N; i++)
        #define OPEN {
        #define CLEARED(a) a[0][0] = 0; ROWS(0)
        double u[N][N], v[N][N];";
    let main = r#"CELLS // @par
            u[j][i] = i + j;
        ROWS(1) // @seq
            u[j][1] += u[j - 1][1];
        CLEARED(v) // @seq
            v[j][2] = u[j][1];
        if (argc > 0) OPEN
            v[1][1] = 3;
        }
        printf("%g %g\n", u[N - 1][1], v[N - 1][2]);
        // test: needs=collapse(2)"#;
    check_program(&c_program(items, main));
}
