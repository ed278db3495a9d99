//! What is compared: all that a run leaves behind, on the same input, within the noise of its own numbers.

use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use crate::support::{MEMORY, ORDER, Project, Run};

/// With `WRONG`, the result stays on the device. `ending` shows it.
fn port(ending: &str) -> Project {
    Project::new(format!(
        "#include <math.h>
        #include <stdio.h>
        #include <stdlib.h>
        static double u[1000];
        int main(int argc, char **argv) {{
        #ifdef WRONG
            #pragma acc parallel loop copyin(u)
        #else
            #pragma acc parallel loop copy(u)
        #endif
            for (int i = 0; i < 1000; i++) u[i] += i;
            {ending}
        }}"
    ))
}

#[test]
fn every_file_and_standard_error_are_compared() {
    let project = port(
        r#"fprintf(fopen("out/old.dat", "a"), "%g\n", u[7]);
        fwrite(u, 8, 1000, fopen("new.bin", "w"));
        fprintf(stderr, "%g\n", u[7]);"#,
    )
    .with("out/old.dat", "7\n")
    .with("untouched.dat", "7\n");
    let compared = json!([
        {"name": "standard output", "bytes": 0, "lines": 0},
        {"name": "standard error", "bytes": 2, "lines": 1},
        {"name": "new.bin", "bytes": 8000, "lines": null},
        {"name": "out/old.dat", "bytes": 4, "lines": 2},
    ]);
    assert_eq!(project.verify(". --run 'cp a.out b.out; ./b.out'").passes().json["compared"], compared);
    let mut args = String::from(". -DWRONG");
    for (name, difference) in [
        ("/dev/stderr", "standard error differs on line 1"),
        ("*.bin", "new.bin is binary, and differs at byte 15"),
        ("out/", "out/old.dat differs on line 2"),
    ] {
        project.verify_by("memory", &args).fails(MEMORY, difference);
        args += &format!(" --ignore-file {name}");
    }
    project.verify_by("memory", &args).finds_nothing_to_judge("prints and writes nothing");
    project.verify_by("memory", ". --output untouched.dat").refuses("which did not write it");
}

#[test]
fn a_file_that_one_run_leaves_as_it_was_is_a_difference() {
    let project = port(r#"if (u[7] > 0) fputs("done\n", fopen("flag", "w"));"#).with("flag", "done\n");
    project.verify_by("memory", ". -DWRONG").fails(MEMORY, "only the serial program writes flag");
    let project = port(r#"if (u[7] > 0) remove("lock");"#).with("lock", "");
    project.verify_by("memory", ". -DWRONG").fails(MEMORY, "only the serial program makes or removes lock");
}

#[test]
fn files_outside_the_folder_are_compared() {
    let (project, elsewhere) = (port(r#"puts("1"); fprintf(fopen(argv[1], "w"), "%g\n", u[7]);"#), Project::empty());
    project.verify_by("memory", ". -DWRONG -- ../up").fails(MEMORY, "../up differs on line 1");
    let path = elsewhere.path("result").display().to_string();
    project.verify_by("memory", &format!(". -DWRONG -- {path}")).fails(MEMORY, "result differs on line 1");
    project.verify_by("memory", &format!(". -- {path}")).passes_by(&["memory"]);
    assert_eq!(elsewhere.text("result"), "7\n");
}

#[test]
fn results_that_no_kernel_affects_pass_nothing() {
    port(r#"printf("%d points\n", 1000);"#)
        .verify(". -DWRONG")
        .finds_nothing_to_judge("the same whatever the device computes");
    port("").verify_by("order", ".").finds_nothing_to_judge("prints and writes nothing");
    port("return u[7] != 7;").verify_by("memory", ".").passes_by(&["memory"]);
    let guarded = port(r#"printf("%g\n", u[7]);"#).text("main.c").replace("copy(u)", "copy(u) if(argc > 1)");
    Project::new(guarded).verify(".").finds_nothing_to_judge("no kernel ran");
    let threads = port(r#"printf("%g\n", u[7]);"#)
        .text("main.c")
        .replace("acc parallel loop copy(u)", "omp parallel for if(argc > 1)");
    Project::new(threads).verify_by("threads", ". --emit openmp").finds_nothing_to_judge("no kernel ran");
}

#[test]
fn every_run_gets_the_same_input_and_a_pipe_that_none_reads_is_left_alone() {
    let project = port(r#"int k = 3; while (argc > 1 && k < 7 && scanf("%d", &k) == 1) {} printf("%g\n", u[k]);"#);
    let verify = format!("'{}' verify . --checks memory", env!("CARGO_BIN_EXE_genacc"));
    project.write("input", format!("{}8\n", "0\n".repeat(100_000)));
    let script = format!("{verify} -DWRONG -- read < input; echo mine | ({verify}; cat)");
    let text = Run::of(project.command("sh", "-c").arg(script)).stdout.to_string();
    assert!(text.contains("serial:    8\n      annotated: 0\n") && text.ends_with("mine\n"), "{text}");

    // This pipe stays open until genacc has ended.
    let mut command = project.genacc_command("verify . --checks memory,order -- read");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut pipe = child.stdin.take().unwrap();
    pipe.write_all(&project.read("input")).unwrap();
    let output = child.wait_with_output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && text.contains("on 195.3 KiB of standard input"), "{text}");
}

#[test]
fn tiny_data_is_no_rounding_noise() {
    let project = port(r#"printf("time 1.0 charge %g\n", 1.6e-19 * u[7]);"#);
    project.verify_by("memory", ". -DWRONG").fails(MEMORY, "charge 1.12e-18");
    project
        .verify_by("memory", ". -DWRONG --absolute-tolerance 1e-12")
        .finds_nothing_to_judge("whatever the device computes");
}

/// The order check adds the sums backwards, which changes the residuals wholly, and the last bits in the file.
#[test]
fn residuals_and_binary_reals_may_differ_by_their_noise() {
    let source = "real(8) :: u(5000), total, again
        total = 0
        !$acc parallel loop reduction(+:total)
        do i = 1, 5000
          u(i) = 1 / (sqrt(i + 0d0) + sqrt(i + 1d0))
          total = total + u(i)
        end do
        again = 0
        do i = 1, 5000
          again = again + u(i)
        end do
        print '(2D12.4)', total + 1 - sqrt(5001d0), total - again
        n = 5000
        write(10) n, u / total, real(u / total)
        end";
    let project = Project::of("main.f90", source);
    project.verify_by("order", ".").passes_by(&["order"]);
    project.verify_by("order", ". --tolerance 0 --ignore D").fails(ORDER, "fort.10 is binary");
    let miscounted = source.replace("n = 5000", "n = 5000\n!$ n = 5001");
    Project::of("main.f90", miscounted)
        .verify_by("order", ".")
        .fails(ORDER, "fort.10 is binary, and differs at byte 5");
}

#[test]
fn timings_are_left_out_and_the_results_beside_them_are_not() {
    let source = "#include <stdio.h>
#include <time.h>
static double a[100];
static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}
int main(void) {
    double start = now();
    #pragma acc parallel loop copy(a)
    for (int i = 0; i < 100; i++)
        a[i] = i;
    printf(\"%.9f s for %f\\n\", now() - start, a[7]);
}
";
    Project::new(source).verify(".").passes();
    Project::new(source.replace("copy(", "copyin(")).verify(".").fails(MEMORY, "7.000000");
    Project::new(source.replace("a[7])", "0.0)")).verify(".").finds_nothing_to_judge("nothing to compare");
}

#[test]
fn the_flags_of_a_fortran_build_are_no_result() {
    let source = "use iso_fortran_env\nreal :: a(900)\ndo i = 1, 900\na(i) = i\nend do
        print *, compiler_options()\nprint *, a(9)\nend\n";
    Project::of("main.f90", source).verify_by("memory", ". --all-safe").passes_by(&["memory"]);
}

#[test]
fn all_runs_have_the_same_dates_and_seeds() {
    let source = "real :: a(900), b(900)
        character(10) :: day, hour
        call date_and_time(day, hour)
        call system_clock(kount)
        call random_number(b)
        !$acc parallel loop copyin(b) copy(a)
        do i = 1, 900
        a(i) = 1 + b(i)
        end do
        print *, day, ' ', hour, ' ', kount, time()
        call date_and_time(day, hour)
        print *, hour, a(9)\nend\n";
    let run = Project::of("main.f90", source).verify(".").passes().run;
    assert!(!run.stdout.to_string().contains("timing"), "{}", run.stdout);
    Project::of("main.f90", source.replace("copy(a)", "copyin(a)")).verify(".").fails(MEMORY, "differs on line 2");
}
