//! What the cost model moves to the device, and what it leaves.

use crate::support::{Project, SMOOTHING, check_with};

/// The line of the stencil loop in `SMOOTHING`.
const STENCIL: usize = 13;

const SIZED_AT_RUN_TIME: &str = "
    void *calloc(unsigned long, unsigned long); int atoi(const char *), printf(const char *, ...);
    int main(int argc, char **argv) {
        int n = atoi(argv[1]);
        double *a = calloc(n, sizeof *a);
        for (int t = 0; t < 5000; t++)
            for (int i = 0; i < n; i++) a[i] = 0.5 * a[i] + i;
        printf(\"%f\\n\", a[1]);
        return 0;
    }";

/// `SMOOTHING`, with the default machine as `machine.json` but for the given changes.
fn with_machine(changes: &[(&str, f64)]) -> Project {
    let project = Project::new(SMOOTHING);
    let mut machine = project.genacc("machines h100-gcc").json();
    for &(pointer, value) in changes {
        *machine.pointer_mut(pointer).unwrap() = value.into();
    }
    project.with("machine.json", machine.to_string())
}

#[test]
fn a_large_program_is_offloaded_and_predicted_faster() {
    let report = Project::new(SMOOTHING).explain("");
    assert_eq!(report.loop_at("main.c", STENCIL).decision, "offload");
    assert!(report.estimate.offloaded_s < report.estimate.serial_s / 5.0, "{report:?}");
    assert!(report.estimate.offloaded_j < report.estimate.serial_j, "{report:?}");
}

#[test]
fn a_small_program_is_left_untouched() {
    let project = Project::new(SMOOTHING);
    assert_eq!(project.annotate("-DN=100"), SMOOTHING);
    let report = project.explain("-DN=100");
    assert!(report.loop_at("main.c", STENCIL).has_reason("too-small"), "{report:?}");
    assert_eq!(report.estimate.offloaded_s, report.estimate.serial_s);
    assert!(project.annotate("-DN=100 --all-safe").contains("acc parallel loop"));
}

#[test]
fn clauses_name_a_macro_and_a_fixed_size_needs_no_guard() {
    let annotated = Project::new(SMOOTHING).annotate("");
    let directives: String = annotated.lines().filter(|line| line.contains("#pragma acc")).collect();
    assert!(directives.contains("parallel loop"), "{annotated}");
    assert!(!directives.contains("if(") && !directives.contains("000000"), "{annotated}");
}

#[test]
fn a_run_time_size_gets_a_guard_that_keeps_small_runs_on_the_host() {
    let project = Project::new(SIZED_AT_RUN_TIME);
    let serial = project.run_on_host("", "10");
    assert!(project.explain("").loop_at("main.c", 7).has_reason("guarded"));
    assert!(project.annotate("").contains(" if("));
    let device = project.run_on_device("", "10");
    assert!(device.agrees_with(&serial) && (device.launches, device.bytes_moved) == (0, 0), "{device:?}");
}

/// The kernel sees two sizes, and only its caller can keep their arrays on the device.
const TWO_RUN_TIME_SIZES: &str = "#include <stdio.h>
#include <stdlib.h>
static void damp(int count, double *x) {
  for (int i = 0; i < count; i++)
    x[i] = 0.5 * x[i] + 1;
}
int main(int argc, char **argv) {
  int n = atoi(argv[1]);
  double *fine = calloc(n, sizeof *fine), *coarse = calloc(n / 2, sizeof *coarse);
  for (int t = 0; t < 5000; t++) {
    damp(n, fine);
    damp(n / 2, coarse);
  }
  printf(\"%g\\n\", fine[0] + coarse[0]);
}
";

#[test]
fn a_kernel_that_cannot_name_the_size_follows_its_data() {
    let project = Project::new(TWO_RUN_TIME_SIZES);
    let annotated = project.annotate("");
    assert!(annotated.contains("if(acc_is_present("), "{annotated}");
    for (size, launches) in [("10", 0), ("400000", 10_000)] {
        let device = project.run_on_device("-O2", size);
        assert!(device.launches == launches && device.agrees_with(&project.run_on_host("-O2", size)), "{device:?}");
    }
    assert_eq!(Project::new(TWO_RUN_TIME_SIZES).explain("--param n=100").loop_at("main.c", 4).decision, "host");
}

#[test]
fn all_safe_needs_no_guard() {
    let annotated = Project::new(SIZED_AT_RUN_TIME).annotate("--all-safe");
    assert!(annotated.contains("acc parallel loop") && !annotated.contains(" if("), "{annotated}");
}

#[test]
fn param_scales_the_estimate() {
    let seconds = |n: &str| Project::new(SIZED_AT_RUN_TIME).explain(&format!("--param n={n}")).estimate.serial_s;
    assert!((9.0..11.0).contains(&(seconds("1e8") / seconds("1e7"))));
}

#[test]
fn the_objective_chooses_between_time_and_energy() {
    let project = with_machine(&[("/device/active_w", 1e5), ("/device/idle_w", 1e4)]);
    let offloads = |objective: &str| {
        let report = project.explain(&format!("--machine machine.json --objective {objective}"));
        report.loop_at("main.c", STENCIL).decision == "offload"
    };
    assert_eq!(["time", "energy", "edp"].map(offloads), [true, false, true]);
}

#[test]
fn data_must_fit_the_device() {
    let project = with_machine(&[("/device/memory_bytes", 1e6)]);
    assert!(project.explain("--machine machine.json").loop_at("main.c", STENCIL).has_reason("device-memory"));
    assert_eq!(project.annotate("--machine machine.json"), SMOOTHING);
}

#[test]
fn a_hot_loop_stays_when_its_data_would_bounce() {
    check_with(
        "",
        "static double a[4000000];
        int main(void) {
            for (int t = 0; t < 5000; t++) {
                for (int i = 0; i < 4000000; i++) a[i] += t; // host: transfers-dominate
                for (int i = 1; i < 4000000; i++) a[i] += a[i - 1]; // serial
            }
            return a[1];
        }",
    );
}

#[test]
fn a_cold_loop_moves_to_keep_an_array_on_the_device() {
    check_with(
        "",
        "static double a[2000][2000];
        int main(void) {
            for (int t = 0; t < 5000; t++) {
                for (int i = 0; i < 2000; i++) // offload: offloaded
                    for (int j = 0; j < 2000; j++) a[i][j] += t;
                for (int i = 0; i < 2000; i++) a[i][0] = a[i][1999]; // offload: keeps-data-on-device
            }
            return a[1][1];
        }",
    );
}

#[test]
fn a_short_outer_loop_yields_to_the_loops_inside_it() {
    check_with(
        "",
        "static double a[2][4000000];
        int main(void) {
            for (int k = 0; k < 2; k++) // host: inner-is-better
                for (int t = 0; t < 5000; t++)
                    for (int i = 0; i < 4000000; i++) a[k][i] += t; // offload
            return a[1][1];
        }",
    );
}

#[test]
fn a_guard_names_the_size_that_a_fixed_factor_was_multiplied_into() {
    let source = "int atoi(const char *);
        void *calloc(unsigned long, unsigned long);
        static double relax(double *a, int m) {
            for (int t = 0; t < 5000; t++)
                for (int i = 0; i < m; i++)
                    a[i] = a[i] / (1 + a[i]) + i;
            return a[1];
        }
        int main(int argc, char **argv) {
            int base = 32, scale = atoi(argv[1]), m = base * scale;
            return relax(calloc(m, 8), m);
        }";
    let annotated = Project::new(source).annotate("--param scale=100000");
    assert!(annotated.contains("parallel loop") && annotated.contains("if(m > "), "{annotated}");
}
