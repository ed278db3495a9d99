//! The folder for a node with a GPU. No test depends on there being one, or on there being none.

use crate::support::{Project, Run, SMALL_SIZE, SMOOTHING, repository};

#[track_caller]
fn check_read(node: &Project, args: &str, code: i32, text: &str) {
    let run = node.genacc(&format!("verify --read moved {args}"));
    assert!(run.code == Some(code) && format!("{}{}", run.stdout, run.stderr).contains(text), "{run:?}");
}

#[test]
fn a_staged_folder_runs_elsewhere_and_is_read_back() {
    let (project, node) = (Project::new(SMOOTHING), Project::empty());
    let mut stage =
        project.genacc_command(&format!("verify main.c --all-safe {SMALL_SIZE} --checks gpu --stage out --run"));
    let staged = Run::of(stage.arg("ACC_DEVICE_TYPE=host ./a.out")).succeeds();
    assert!(staged.stdout.to_string().contains("staged   run out/run.sh"), "{staged:?}");
    assert!(
        project.text("out/gpu/a.out").contains(".entry ")
            && project.path("out/lib/libgomp-plugin-nvptx.so.1").is_file()
    );
    std::fs::rename(project.path("out"), node.path("moved")).unwrap();
    drop(project);

    check_read(&node, "", 2, "has no results");
    Run::of(&mut node.command(node.path("moved/run.sh"), "")).succeeds();
    check_read(&node, "", 1, "fell back to the host");

    // What a node with a GPU would have brought back.
    node.write("moved/results/gpu/report", "launches 21\n");
    node.write("moved/results/gpu/card", "Some Card\n");
    node.write("moved/results/gpu/status", "0 500000000\n");
    node.write("moved/results/serial/status", "0 4000000000\n");
    check_read(&node, "", 0, "0.50 s on Some Card with 21 launches: 8.00 times");
    node.write("moved/results/gpu/stdout", node.text("moved/results/gpu/stdout") + "more\n");
    check_read(&node, "", 1, "differs on line 11");
    check_read(&node, "", 1, "a serial build with -mfma");
    check_read(&node, "--ignore more", 0, "passed");

    node.write(
        "moved/genacc-stage.json",
        node.text("moved/genacc-stage.json").replace("\"format\": 1", "\"format\": 2"),
    );
    check_read(&node, "", 2, "it has format 2");
}

/// Only the GPU's build has `_OPENACC`. Its residual is other noise, and its file is wrong if the input says so.
#[test]
fn a_job_takes_its_input_along_and_compares_files_within_their_noise() {
    let source = r#"#include <stdio.h>
        int main(void) {
            double third = 0, sum = 0, charge = 1e-18;
            scanf("%lf", &third);
            #pragma acc parallel loop reduction(+:sum)
            for (int i = 0; i < 300; i++) sum += third / 300;
        #ifdef _OPENACC
            sum *= 1 + 4e-16, charge = 0;
        #endif
            fprintf(fopen("residual", "w"), "%e\n", sum / third - 1);
            fprintf(fopen("charge", "w"), "%e\n", charge);
            fputs("same\n", fopen("again", "w"));
        }"#;
    let node =
        Project::of("src/main.c", source).with("src/again", "same\n").with("src/stale", "1").with("input", "0.3");
    let mut stage = node.genacc_command("verify src --checks gpu --stage moved --run");
    Run::of(stage.arg("ACC_DEVICE_TYPE=host ./a.out").stdin(std::fs::File::open(node.path("input")).unwrap()))
        .succeeds();
    let run = |part: &str| Run::of(&mut node.command(node.path("moved/run.sh"), part)).succeeds();
    run("serial");
    run("gpu");
    node.write("moved/results/gpu/report", "launches 1\n");
    check_read(&node, "--ignore-file charge", 1, "moved/run.sh rounding");
    run("rounding");
    check_read(&node, "--ignore-file charge --output again", 0, "again (1 line), residual (1 line)");
    check_read(&node, "", 1, "charge differs on line 1");
    check_read(&node, "--output stale", 2, "which did not write it");
    check_read(&node, "--ignore .", 2, "nothing to compare");
    node.write("moved/results/serial/status", "1 1000\n");
    check_read(&node, "", 2, "the serial program exits with 1");
}

/// Its `run.sh` lists no files, and its rules hold a fixed tolerance.
#[test]
fn a_stored_job_is_read_under_todays_rules() {
    let node = Project::empty();
    for (name, bytes) in Project::copy_of(&repository("tests/stored/stage-format-1")).files() {
        node.write(&format!("moved/{name}"), bytes);
    }
    node.write("moved/command", ". ./program");
    node.write("moved/serial/program", "echo 1.0; echo 1e-18 > charge");
    node.write("moved/gpu/program", "echo 1.0; echo 0 > charge; echo launches 1 > \"$GENACC_REPORT\"");
    Run::of(&mut node.command("sh", "moved/run.sh")).succeeds();
    check_read(&node, "", 1, "charge differs on line 1");
    check_read(&node, "--absolute-tolerance 1e-12 --output charge", 0, "passed");
}

#[test]
fn a_folder_with_other_files_is_not_overwritten() {
    let project = Project::new(SMOOTHING).with("work/lib/mine", "");
    let run = project.genacc("verify main.c --stage work");
    assert!(
        run.code == Some(2) && run.stderr.contains("not an empty folder") && project.path("work/lib/mine").exists(),
        "{run:?}"
    );
}
