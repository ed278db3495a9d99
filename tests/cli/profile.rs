//! Each loop's predicted share of the serial run.

use crate::support::Project;

/// Asserts how many times hotter the loop on one line is than the loop on another, within a fifth.
#[track_caller]
fn assert_ratio(source: &str, options: &str, (hot, cool): (usize, usize), expected: f64) {
    let report = Project::new(source).explain(options);
    let ratio = report.loop_at("main.c", hot).share / report.loop_at("main.c", cool).share;
    assert!((ratio / expected - 1.0).abs() < 0.2, "expected {expected}, got {ratio}");
}

const SQUARE_AND_TRIANGLE: &str = "static double a[2000][2000];
    int main(void) {
        for (int i = 0; i < 2000; i++)
            for (int j = 0; j < 2000; j++) a[i][j] += 1;
        for (int i = 0; i < 2000; i++)
            for (int j = 0; j < i; j++) a[i][j] += 1;
        return a[9][1];
    }";

#[test]
fn a_triangle_is_half_a_square() {
    assert_ratio(SQUARE_AND_TRIANGLE, "", (3, 5), 2.0);
}

#[test]
fn a_share_includes_the_inner_loops() {
    let report = Project::new(SQUARE_AND_TRIANGLE).explain("");
    let share = |line| report.loop_at("main.c", line).share;
    assert!((0.99..1.001).contains(&(share(3) + share(5))), "{report:?}");
    assert!((0.9..=1.0).contains(&(share(4) / share(3))), "{report:?}");
}

#[test]
fn call_frequencies_multiply_down_the_call_graph() {
    let source = "static double a[10000];
        static void often(void) { for (int i = 0; i < 10000; i++) a[i] += 1; }
        static void once(void) { for (int i = 0; i < 10000; i++) a[i] += 1; }
        static void between(void) { for (int k = 0; k < 5; k++) often(); }
        int main(void) {
            for (int t = 0; t < 8; t++) between();
            once();
            return a[1];
        }";
    assert_ratio(source, "", (2, 3), 40.0);
}

#[test]
fn param_gives_a_size_that_is_known_only_at_run_time() {
    let source = "static double a[10000];
        void f(int n) {
            for (int i = 0; i < n; i++) a[i] += 1;
            for (int i = 0; i < 1000; i++) a[i] += 1;
        }";
    assert_ratio(source, "--param n=3000", (3, 4), 3.0);
    assert_ratio(source, "--param n=9000", (3, 4), 9.0);
}

#[test]
fn param_never_enters_a_proof() {
    let source = "void f(int n, double *a) { for (int i = 0; i < n; i++) a[i] = a[i + 100]; }";
    assert!(!Project::new(source).explain("--param n=100").loop_at("main.c", 1).parallel);
}
