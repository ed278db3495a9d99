//! `genacc batch`: finding a suite's programs, and keeping their shared files right.

use serde_json::Value;

use crate::support::{Project, Run};

const SCALE: &str = "#include \"scale.h\"
void scale(double *a, int n) {
    for (int i = 0; i < n; i++) a[i] = 0.5 * a[i] + i;
}
";

fn user_of_scale(arrays: &str) -> String {
    format!(
        "#include <stdio.h>
#include <stdlib.h>
#include <scale.h>
double offset(void);
int main(void) {{
    {arrays}
    for (int t = 0; t < 9; t++) {{
        scale(a, 300);
        for (int i = 0; i < 300; i++) a[i] += 1;
    }}
    printf(\"%g\\n\", a[7] + offset());
    return 0;
}}
"
    )
}

/// Two C programs that share `scale` and each have an `offset`, and one in Fortran with a module and a C routine.
fn suite() -> Project {
    Project::of("common/scale.c", SCALE)
        .with("common/scale.h", "void scale(double *a, int n);\n")
        .with("common/unused.c", "int unused(void) { return 1; }\n")
        .with("common/clock.c", "double ticks_(void) { return 2; }\n")
        .with("one/main.c", user_of_scale("static double a[300];"))
        .with("one/offset.c", "double offset(void) { return 1; }\n")
        .with("two/main.c", user_of_scale("double *a = calloc(400, sizeof *a);"))
        .with("two/offset.c", "double offset(void) { return 2; }\n")
        .with(
            "waves/main.f90",
            "use sizes\nreal(8) :: a(n), ticks\ndo i = 1, n\n  a(i) = i\nend do\nprint *, a(3) + ticks()\nend\n",
        )
        .with("waves/z.f90", "module sizes\ninteger, parameter :: n = 50\nend module\n")
}

fn programs(run: &Run) -> Vec<Value> {
    let json: Value = serde_json::from_slice(&run.stdout).unwrap_or_else(|_| panic!("{run:?}"));
    json["programs"].as_array().unwrap().clone()
}

fn column(run: &Run, field: &str) -> Vec<String> {
    programs(run).iter().map(|program| program[field].to_string().replace('"', "")).collect()
}

#[test]
fn each_program_is_found_with_just_its_files() {
    let run = suite().genacc("batch . --format json").succeeds();
    assert_eq!(column(&run, "program"), ["one", "two", "waves"]);
    assert_eq!(
        column(&run, "files"),
        [
            "[common/scale.c,one/main.c,one/offset.c,common/scale.h]",
            "[common/scale.c,two/main.c,two/offset.c,common/scale.h]",
            "[common/clock.c,waves/main.f90,waves/z.f90]"
        ]
    );
    assert_eq!(column(&run, "loops"), ["3", "3", "1"]);
    assert!(run.stderr.contains("[3/3]"), "{run:?}");
}

#[test]
fn an_example_beside_a_library_does_not_hide_it() {
    let project = suite().with("common/example.c", "int main(void) { return 0; }\n");
    let files = column(&project.genacc("batch . --format json").succeeds(), "files");
    assert_eq!(files[1], "[common/scale.c,one/main.c,one/offset.c,common/scale.h]");
    assert_eq!(files[3], "[waves/main.f90,waves/z.f90]");
}

#[test]
fn a_shared_file_on_which_the_programs_differ_gets_no_directives() {
    let project = suite();
    let run = project.genacc("batch . --all-safe --checks memory,order --format json").succeeds();
    assert_eq!(column(&run, "verified"), ["passed"; 3]);
    assert!(run.stderr.contains("common/scale.c gets no directives"), "{run:?}");
    assert_eq!(project.text("common/scale.c"), SCALE);
    assert!(project.text("one/main.c").contains("parallel loop"));
    project.genacc("batch . --all-safe --check --jobs 1").succeeds();
}

#[test]
fn a_shared_file_on_which_they_agree_gets_them() {
    let project = suite().with("two/main.c", user_of_scale("static double a[300];"));
    assert_eq!(column(&project.genacc("batch . --all-safe --format json").succeeds(), "offloaded"), ["2", "2", "1"]);
    assert!(project.text("common/scale.c").contains("parallel loop"));
}

#[test]
fn one_failure_spares_the_others_and_what_it_may_share() {
    let project = suite().with("two/main.c", "#include \"absent.h\"\nint main(void) { return 0; }\n");
    let run = project.genacc("batch . --all-safe --format json");
    assert_eq!(run.code, Some(2));
    assert!(column(&run, "error")[1].contains("absent.h") && column(&run, "error")[0] == "null", "{run:?}");
    assert!(project.text("one/main.c").contains("parallel loop"));
    assert_eq!(project.text("common/scale.c"), SCALE);
}

#[test]
fn a_make_file_decides_between_two_definitions() {
    let project = suite().with("one/offset_fast.c", "double offset(void) { return 3; }\n");
    assert!(project.genacc("batch . --check").stderr.contains("both define `offset`"));
    project.write("one/Makefile", "# not offset\nprogram: main.o offset_fast.o\n");
    assert!(column(&project.genacc("batch . --format json"), "files")[0].contains("offset_fast.c"));
}

#[test]
fn diff_and_out_leave_the_suite_alone() {
    let project = suite();
    let run = project.genacc("batch . --all-safe --diff").succeeds();
    assert!(run.stdout.starts_with(b"--- a/one/main.c\n") && run.stderr.contains("top blocker"), "{run:?}");
    assert_eq!(project.genacc("batch . --all-safe --check").code, Some(1));
    let out = Project::empty();
    Run::of(project.genacc_command("batch . --all-safe --out").arg(out.path(""))).succeeds();
    assert!(out.text("waves/main.f90").contains("parallel loop") && out.path("common/scale.h").exists());
    assert!(!project.text("waves/main.f90").contains("genacc"));
}

const RECURRENCE: &str = "#include <stdio.h>
static double a[99];
int main(void) {
    MARK
    for (int i = 1; i < 99; i++) a[i] = 0.5 * a[i - 1] + 1;
    printf(\"%g\\n\", a[50]);
    return 0;
}
";

#[test]
fn the_table_names_the_blocker_and_quotes_names() {
    let project = Project::of("a, \"b\"/main.c", RECURRENCE.replace("MARK", ""));
    let run = project.genacc("batch . --format csv").succeeds();
    let rows: Vec<csv::StringRecord> =
        csv::Reader::from_reader(&run.stdout[..]).records().map(Result::unwrap).collect();
    assert_eq!([&rows[0][0], &rows[0][1], &rows[0][2], &rows[0][6]], ["a, \"b\"", "1", "0", "dependence"]);
    assert!(project.genacc("batch .").stdout.to_string().contains("dependence at a, \"b\"/main.c:5"));
}

#[test]
fn no_cell_is_a_formula() {
    let run = Project::of("=1+1/main.c", RECURRENCE.replace("MARK", "")).genacc("batch . --format csv").succeeds();
    let row = csv::Reader::from_reader(&run.stdout[..]).records().next().unwrap().unwrap();
    assert_eq!([&row[0], &row[7]], ["'=1+1", "'=1+1/main.c:5"]);
}

#[test]
fn the_top_blocker_is_the_loop_inside_the_time_loop() {
    let project = Project::of("one/main.c", RECURRENCE.replace("MARK", "for (int t = 0; t < 50; t++)"));
    assert_eq!(column(&project.genacc("batch . --format json").succeeds(), "blocker_at"), ["one/main.c:5"]);
}

#[test]
fn templates_build_and_run_each_and_a_difference_stops_all_writing() {
    let project = Project::of("it's $(wrong)/main.c", RECURRENCE.replace("MARK", "// genacc: independent"));
    project.write("right/sum.c", RECURRENCE.replace("MARK", "").replace("a[i - 1]", "i"));
    let mut command = project.genacc_command("batch . --all-safe --format json --checks memory,order");
    let run = Run::of(command.args(["--build", "gcc {files} -o {dir}/{stem}.x", "--run", "./{name}/{stem}.x"]));
    assert_eq!((run.code, column(&run, "verified")), (Some(1), vec!["failed".into(), "passed".into()]), "{run:?}");
    assert!(programs(&run)[1]["serial_s"].as_f64().unwrap() > 0.0);
    assert!(!project.text("right/sum.c").contains("pragma"));
}

#[test]
fn a_folder_without_programs_is_an_error() {
    Project::of("scale.c", "int one(void) { return 1; }\n").genacc("batch .").refuses("no main program");
    assert_eq!(Project::empty().genacc("batch absent").code, Some(2));
}
