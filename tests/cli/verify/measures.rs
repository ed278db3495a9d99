//! The share of the work that ran on the device, and the lines that move data.

use serde_json::Value;

use crate::support::{MEMORY, Project};

/// The same loop runs three times on the device and once on the host.
const C: &str = r#"#include <stdio.h>
double u[20000];
int main(void) {
#pragma acc data copy(u)
    for (int t = 0; t < 3; t++) {
#pragma acc parallel loop
        for (int i = 0; i < 20000; i++) u[i] = u[i] * 0.5 + i;
        for (int k = 0; k < 2; k++) {
#pragma acc update self(u[7:1])
        }
    }
    for (int i = 0; i < 20000; i++) u[i] = u[i] * 0.5 + i;
    printf("%f\n", u[7]);
}
"#;

const FORTRAN: &str = "program p
  real(8) :: u(20000) = 0
  !$acc data &
  !$acc copy(u)
  do j = 1, 3
    !$acc parallel loop
    do i = 1, 20000; u(i) = u(i) * 0.5 + i; end do
    do k = 1, 2
      !$acc update self(u(7:7))
    end do
  end do
  !$acc end data
  do i = 1, 20000; u(i) = u(i) * 0.5 + i; end do
  print *, u(7), sum(u(::5000))
end
";

fn measured(project: &Project, args: &str) -> Value {
    project.verify_by("memory", args).passes_by(&["memory"]).json["checks"][MEMORY].take()
}

#[test]
fn the_share_and_the_lines_hold_in_both_languages_at_any_optimization() {
    for (name, source, args, [region, update]) in [
        ("main.c", C, ".", [4, 9]),
        ("main.c", C, ". --build 'gcc -O0 -c main.c && gcc main.o'", [4, 9]),
        ("main.f90", FORTRAN, ". --build 'gfortran -O2 main.f90'", [3, 9]),
    ] {
        let found = measured(&Project::of(name, source), args);
        assert!((0.70..0.80).contains(&found["device_share"].as_f64().unwrap()), "{found:#}");
        let lines = found["lines"].as_array().unwrap();
        let figures = |number: u64| {
            let line = lines.iter().find(|line| line["line"] == number && line["file"] == name).unwrap();
            ["bytes", "transfers"].map(|key| line[key].as_u64().unwrap())
        };
        assert_eq!((figures(region)[0] / 1000, figures(update)), (320, [48, 6]), "{found:#}");
        assert_eq!(lines[0]["line"], region);
        for key in ["bytes", "transfers"] {
            assert_eq!(found[key], lines.iter().map(|line| line[key].as_u64().unwrap()).sum::<u64>());
        }
    }
}

#[test]
fn long_bodies_and_copies_on_the_host_weigh_what_they_cost() {
    let host_loop = "\n    for (int i = 0; i < 20000; i++) u[i] = u[i] * 0.5 + i;";
    let long = format!("\nfor (int i = 0; i < 20000; i++) u[i] = {}u[i]{};", "(".repeat(60), " * 0.5 + i)".repeat(60));
    let copies = "\nfor (volatile int k = 1; k < 30; k++) __builtin_memmove(u, u + k % 2, 8 * (20000 - k));";
    for host in [&long, copies] {
        let found = measured(&Project::new(C.replace(host_loop, host)), ".");
        assert!(found["device_share"].as_f64().unwrap() < 0.35, "{found:#}");
    }
}

#[test]
fn the_text_names_genaccs_directives_by_the_users_lines() {
    let plain: String = C.lines().filter(|line| !line.contains("pragma")).map(|line| format!("{line}\n")).collect();
    let text = Project::new(plain).genacc("verify main.c --all-safe --checks memory").succeeds().stdout.to_string();
    for part in [
        "Compared: the exit status, standard output (1 line), standard error (empty).",
        "Measured: 99.9% of the serial work ran on the device.",
        "main.c:4: #pragma acc ",
    ] {
        assert!(text.contains(part), "{text}");
    }
}
