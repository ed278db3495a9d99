//! Each loop's predicted share of the serial run.

use crate::support::{Project, Run};

/// Asserts how many times hotter the loop on one line is than the loop on another, within a fifth.
#[track_caller]
fn assert_ratio(source: &str, options: &str, (hot, cool): (usize, usize), expected: f64) {
    let report = Project::new(source).explain(options);
    let ratio = report.loop_at("main.c", hot).share / report.loop_at("main.c", cool).share;
    assert!((ratio / expected - 1.0).abs() < 0.2, "expected {expected}, got {ratio}");
}

const SQUARE_AND_TRIANGLE: &str = "static double a[2000][2000];
    static void sweep(void) {
        for (int i = 0; i < 2000; i++)
            for (int j = 0; j < 2000; j++) a[i][j] += 1;
        for (int i = 0; i < 2000; i++)
            for (int j = 0; j < i; j++) a[i][j] += 1;
    }
    int main(void) { for (int t = 0; t < 1000; t++) sweep(); }";

#[test]
fn a_triangle_is_half_a_square() {
    assert_ratio(SQUARE_AND_TRIANGLE, "", (3, 5), 2.0);
}

#[test]
fn the_first_loop_to_touch_an_array_pays_for_its_pages() {
    let report = Project::new(SQUARE_AND_TRIANGLE.replace("t < 1000", "t < 1")).explain("");
    assert!(report.loop_at("main.c", 3).share > 4.0 * report.loop_at("main.c", 5).share, "{report:?}");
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
            for (int t = 0; t < 800; t++) between();
            for (int t = 0; t < 100; t++) once();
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

#[test]
fn param_matches_a_name_in_any_letter_case() {
    let source = "subroutine f(a, N)\n real a(N)\n do i = 1, N\n a(i) = 0\n end do\nend";
    let seconds = |size: &str| Project::of("main.f90", source).explain(size).estimate.serial_s;
    assert_eq!(seconds("--param n=70000"), seconds("--param N=70000"));
}

#[test]
fn levels_in_a_table_are_counted() {
    let source = "static double a[4096]; static int sizes[13];
        static void sweep(int n) { for (int i = 0; i < n; i++) a[i] += 1; }
        static void whole(void) { for (int i = 0; i < 4096; i++) a[i] += 1; }
        int main(void) {
            sizes[12] = 4096;
            for (int level = 11; level >= 0; level--) sizes[level] = sizes[level + 1] / 2;
            for (int t = 0; t < 1000; t++) {
                for (int level = 12; level >= 0; level--) sweep(sizes[level]);
                whole();
            }
        }";
    assert_ratio(source, "", (2, 3), 2.0);
}

#[test]
fn a_step_count_from_constants_is_no_input() {
    let source = "static double a[999], end = 50, step = 0.01;
        static void sweep(void) { for (int i = 0; i < 999; i++) a[i] += 1; }
        static void other(void) { for (int i = 0; i < 999; i++) a[i] += 1; }
        int main(void) {
            int steps = end / step;
            for (int t = 0; t < steps; t++) sweep();
            for (int t = 0; t < 100; t++) other();
        }";
    assert_ratio(source, "", (2, 3), 50.0);
    assert_ratio(source, "--param steps=300", (2, 3), 3.0);
}

#[test]
fn a_size_that_unknown_code_may_set_is_an_input() {
    let source = "double a[9999]; int n = 10; void configure(void);
        static void sweep(void) { for (int i = 0; i < n; i++) a[i] += 1; }
        static void other(void) { for (int i = 0; i < 1000; i++) a[i] += 1; }
        int main(void) {
            configure();
            for (int t = 0; t < 1000; t++) sweep(), other();
        }";
    assert_ratio(source, "--param n=3000", (2, 3), 3.0);
}

#[test]
fn what_the_first_call_sets_up_runs_once() {
    let source = "static double a[999];
        static void sweep(void) {
            static int is_ready;
            if (!is_ready) for (int i = 0; i < 999; i++) a[i] += 1;
            is_ready = 1;
            for (int i = 0; i < 999; i++) a[i] += 1;
        }
        int main(void) { for (int t = 0; t < 100000; t++) sweep(); }";
    assert!(Project::new(source).explain("").loop_at("main.c", 4).share < 1e-3);
}

const SETTLING: &str = "int atoi(const char *);
static double a[100000];
int main(int argc, char **argv) {
    int n = atoi(argv[1]);
    for (double change = 1e300; change > 1; change /= a[0] + 10) {
        for (int i = 1; i < n; i++)
            a[i] += 1;
    }
    for (int t = 0; t < 3000; t++) {
        for (int i = 1; i < 2000; i++)
            a[i] += 1;
    }
    return 0;
}
";

fn with_counts() -> Project {
    let project = Project::new(SETTLING);
    Run::of(&mut project.command("gcc", "-O0 --coverage main.c -o main")).succeeds();
    Run::of(&mut project.command(project.path("main"), "2000")).succeeds();
    Run::of(&mut project.command("gcov", "main.c")).succeeds();
    project
}

#[test]
fn a_gcov_report_gives_sizes_and_trips() {
    let project = with_counts();
    for (options, expected) in [("--profile .", 10.0), ("--profile main.c.gcov --param n=1000", 20.0)] {
        let report = project.explain(options);
        let ratio = report.loop_at("main.c", 9).share / report.loop_at("main.c", 5).share;
        assert!((ratio / expected - 1.0).abs() < 0.3, "{options}: {ratio}");
    }
}

#[test]
fn one_text_may_hold_the_reports_of_several_files() {
    let project = with_counts();
    let other =
        "        -:    0:Source:other.c\n".to_owned() + &(1..99).map(|n| format!("1:{n}:x;\n")).collect::<String>();
    let own = Run::of(&mut project.command("gcov", "-t main.c")).succeeds().stdout;
    project.write("all.txt", format!("{other}{own}{other}"));
    let seconds = |options| project.explain(options).estimate.serial_s;
    assert_eq!(seconds("--profile all.txt"), seconds("--profile main.c.gcov"));
}

#[test]
fn counts_outlive_directives_but_not_edits() {
    let project = with_counts();
    let before = project.explain("--profile .").estimate.serial_s;
    assert!(project.annotate("--all-safe").contains("acc parallel"));
    assert_eq!(project.explain("--profile .").estimate.serial_s, before);
    project.write("main.c", SETTLING.replace("3000", "4000"));
    project.genacc("explain . --profile .").refuses("another version of");
}
