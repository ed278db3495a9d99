//! Which pointers are known to differ.

use crate::support::changes::c_program;
use crate::support::runs::check_program;
use crate::support::{Project, check};

#[test]
fn unknown_callers_may_pass_anything_but_restrict() {
    check(
        "void promised(int n, double *restrict a, const double *restrict b) {
            for (int i = 0; i < n; i++) a[i] = b[i + 1]; // parallel
        }
        void plain(int n, double *a, const double *b) {
            for (int i = 0; i < n; i++) a[i] = b[i + 1]; // offload: guarded
        }",
    );
}

#[test]
fn call_sites_decide() {
    check(
        "static double x[101], y[101];
        static void apart(double *a, double *b) {
            for (int i = 0; i < 100; i++) a[i] = b[i + 1]; // offload
        }
        static void once_together(double *a, double *b) {
            for (int i = 0; i < 100; i++) a[i] = b[i + 1]; // serial
        }
        int main(void) {
            apart(x, y);
            apart(y, x);
            once_together(x, y);
            once_together(x, x);
            return x[0];
        }",
    );
}

#[test]
fn a_wrapper_returns_fresh_blocks_unless_it_caches() {
    check(
        "void *malloc(unsigned long);
        static double *fresh(int n) { return malloc(n * sizeof(double)); }
        static double *cached(int n) { static double *kept; if (!kept) kept = fresh(n); return kept; }
        int main(void) {
            double *a = fresh(101), *b = fresh(101), *c = cached(101), *d = cached(101);
            for (int i = 0; i < 100; i++) a[i] = b[i + 1]; // offload
            for (int i = 0; i < 100; i++) c[i] = d[i + 1]; // offload: guarded
            return a[0] + c[0];
        }",
    );
}

#[test]
fn swapped_buffers_stay_apart_unless_the_swap_is_broken() {
    check(
        "static double w[101], x[101], y[101], z[101];
        int main(void) {
            double *a = w, *b = x, *c = y, *d = z, *held;
            for (int t = 0; t < 9; t++) {
                for (int i = 0; i < 100; i++) a[i] = b[i + 1]; // offload
                held = a; a = b; b = held;
            }
            for (int t = 0; t < 9; t++) {
                for (int i = 0; i < 100; i++) c[i] = d[i + 1]; // offload: guarded
                c = d; d = c;
            }
            return a[0] + c[0];
        }",
    );
}

#[test]
fn members_of_a_union_overlap() {
    check(
        "struct { double a[101], b[101]; } apart;
        union { double a[101], b[101]; } together;
        void f(void) {
            for (int i = 0; i < 100; i++) apart.a[i] = apart.b[i + 1]; // parallel
            for (int i = 0; i < 100; i++) together.a[i] = together.b[i + 1]; // serial
        }",
    );
}

#[test]
fn pointers_stored_in_arrays_are_not_mapped() {
    check(
        "static double sums[2], first[9], second[9], *rows[2] = {first, second};
        int main(void) {
            for (int i = 0; i < 2; i++) sums[i] = first[i]; // offload
            for (int i = 0; i < 2; i++) sums[i] += rows[i][0]; // host: indirect-data
            return sums[0];
        }",
    );
}

#[test]
fn a_gather_needs_the_extent_of_its_source() {
    check(
        "double table[100];
        void known(int n, double *restrict a, const int *restrict at) {
            for (int i = 0; i < n; i++) a[i] = table[at[i]]; // offload
        }
        void unknown(int n, double *restrict a, const int *restrict at, const double *restrict from) {
            for (int i = 0; i < n; i++) a[i] = from[at[i]]; // host: unknown-extent
        }",
    );
}

/// `restrict` lets two sub-matrices interleave, but a clause maps whole rows.
#[test]
fn restrict_pointers_with_holes_are_tested_for_overlap() {
    let project = Project::new(
        "void add(int m, const double *restrict x, double *restrict y) {
            for (int i = 0; i < m; i++) // offload: guarded
                for (int j = 0; j < 4; j++) y[8 * i + j] += x[8 * i + j];
        }",
    );
    project.check_verdicts("--all-safe");
    let annotated = project.annotate("--all-safe");
    for (offset, launches) in [(32, 1), (4, 0)] {
        let caller = format!(
            "void add(int, const double *, double *);
            int printf(const char *, ...);
            int main(void) {{
                double a[64];
                for (int i = 0; i < 64; i++) a[i] = i;
                add(4, a, a + {offset});
                for (int i = 0; i < 64; i++) printf(\"%f\\n\", a[i]);
            }}"
        );
        project.write("caller.c", caller);
        let device = project.run_on_device("", "");
        assert!(device.agrees_with(&project.run_on_host("", "")), "{offset}: {device:?}\n{annotated}");
        assert_eq!(device.launches, launches, "{offset}\n{annotated}");
    }
}

#[test]
fn buffers_that_a_function_swaps_in_both_branches_stay_apart() {
    let source = |body: &str, mark: &str| {
        format!(
            "void *calloc(unsigned long, unsigned long);
            static void swap(double **x, double **y) {{ double *t = *x; *x = *y; {body} }}
            int main(void) {{
                double *u = calloc(1000, 8), *next = calloc(1000, 8);
                for (int t = 0; t < 100; t++) {{
                    for (int i = 1; i < 999; i++) // {mark}
                        next[i] = u[i - 1] + u[i + 1];
                    if (t > 1) swap(&u, &next); else swap(&next, &u);
                }}
                return u[5];
            }}"
        )
    };
    let apart = Project::new(source("*y = t;", "offload"));
    apart.check_verdicts("--all-safe");
    assert!(!apart.explain("--all-safe").loop_at("main.c", 6).has_reason("guarded"));
    let same = Project::new(source("", "either")).explain("--all-safe");
    assert!(!same.loop_at("main.c", 6).parallel || same.loop_at("main.c", 6).has_reason("guarded"));
}

/// Scratch that the first call allocates, behind a static pointer. `between` runs in later calls.
fn with_static_scratch(between: &str, settings: &str) {
    let items = format!(
        "struct state {{ double u[N], v[N]; }};
        void blend(struct state *to, const struct state *from) {{
            for (int i = 0; i < N; i++)
                to->u[i] = 0.5 * (to->v[i] + from->u[i]) + i;
        }}
        void step(struct state *own, int t) {{
            static struct state *spare;
            if (t == 0) {{
                spare = calloc(1, sizeof *spare);
            }}
            {between}
            blend(spare, own);
            blend(own, spare);
        }}"
    );
    let main = format!(
        "struct state *own = calloc(1, sizeof *own);
        for (int t = 0; t < 50; t++)
            step(own, t);
        printf(\"%g\\n\", own->u[N - 1]);
        {settings}"
    );
    check_program(&c_program(&items, &main));
}

#[test]
fn a_static_pointer_has_the_size_that_its_allocation_always_has() {
    with_static_scratch("", "// test: max-kb=16\n// test: needs=spare[0:1]\n// test: build=-DN=300");
    with_static_scratch("if (t == 9) {\nspare = calloc(3, sizeof *spare);\n}\nif (t == 11)\nspare += 2;", "");
}

#[test]
fn time_levels_of_one_array_are_tested_to_differ() {
    // With an argument, they are equal in every other step, which then stays on the host.
    for settings in ["// test: max-kb=8", "// test: arg=1\n// test: max-launches=4"] {
        let main = format!(
            "int old = 0, new = 1;
            for (int t = 0; t < 8; t++) {{
                for (int i = 1; i < N - 1; i++) // @par
                    u[new][i] = 0.3 * (u[old][i - 1] + u[old][i + 1]) + i;
                old = 1 - old;
                new = argc > 1 ? new : 1 - new;
            }}
            printf(\"%g %g\\n\", u[0][9], u[1][9]);
            {settings}"
        );
        check_program(&c_program("double u[2][N];", &main));
    }
}

#[test]
fn rows_that_counters_choose_are_no_time_levels() {
    check(
        "double u[99][99];
        void f(void) {
            for (int j = 0; j < 99; j++)
                for (int k = 0; k < 99; k++)
                    for (int i = 1; i < 99; i++) // serial: dependence
                        u[j][i] = u[k][i - 1];
        }",
    );
}

#[test]
fn a_pointer_that_is_aligned_by_hand_stays_in_its_block() {
    let main = "int n = 99 + argc;
        char *pool = malloc(2 * n * sizeof(double) + 64);
        double *u = (double *)(((size_t)pool + 63) & ~(size_t)63), *v = u + n, *w = malloc(n * sizeof *w);
        for (int i = 0; i < n; i++) // @par
            u[i] = v[i] = i;
        for (int i = 0; i < n; i++) // @par
            w[i] = u[i] + 2 * v[n - 1 - i];
        for (int i = 1; i < n; i++) // @seq
            u[i] += ((double *)(((size_t)pool + 63) / 64 * 64))[i - 1];
        printf(\"%g %g\\n\", w[7], u[n - 1]);";
    check_program(&c_program("", main));
}
