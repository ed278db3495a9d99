//! Choosing what moves, and reading the result.

use std::io::Write;
use std::process::Stdio;

use crate::support::errors::check_error;
use crate::support::{Project, SMALL_SIZE, SMOOTHING};

/// The exit status and the messages of a review with these answers.
fn review(project: &Project, answers: &str) -> (Option<i32>, String) {
    let mut command = project.genacc_command("annotate . --interactive --all-safe");
    let mut child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(answers.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    (output.status.code(), String::from_utf8(output.stderr).unwrap())
}

fn offloaded(project: &Project, options: &str) -> Vec<usize> {
    let report = project.explain(&format!("--all-safe {options}"));
    report.loops.iter().filter(|found| found.decision == "offload").map(|found| found.line).collect()
}

#[test]
fn every_choice_is_a_correct_program() {
    let serial = Project::new(SMOOTHING).run_on_host(SMALL_SIZE, "");
    for choice in 0..8_u32 {
        let project = Project::new(SMOOTHING);
        let answers: String = (0..3).map(|region| if choice >> region & 1 == 1 { "y\n" } else { "n\n" }).collect();
        let (status, messages) = review(&project, &answers);
        assert!(
            status == Some(0)
                && messages.contains("on the host and")
                && messages.contains("+    #pragma acc parallel loop"),
            "{messages}"
        );
        assert_eq!(project.text("main.c").matches("parallel loop").count(), choice.count_ones() as usize);
        assert!(project.run_on_device(SMALL_SIZE, "").agrees_with(&serial), "{}", project.text("main.c"));
    }
}

#[test]
fn a_review_can_end_early() {
    for (answers, status, kernels) in [("?\nA\n", 0, 3), ("y\nd\n", 0, 1), ("y\nq\n", 0, 0), ("y\n", 2, 0)] {
        let project = Project::new(SMOOTHING);
        assert_eq!(review(&project, answers).0, Some(status), "{answers}");
        assert_eq!(project.text("main.c").matches("parallel loop").count(), kernels, "{answers}");
    }
}

#[test]
fn only_and_skip_select_functions_and_loops() {
    let project = Project::new(SMOOTHING);
    assert_eq!(offloaded(&project, "--only main"), [10, 13, 15]);
    assert_eq!(offloaded(&project, "--only main.c:12"), [13, 15]);
    assert_eq!(offloaded(&project, "--only main.c:12 --skip ./main.c:15"), [13]);
    assert!(offloaded(&project, "--skip main").is_empty());
    assert!(project.explain("--skip main.c:13").loop_at("main.c", 13).has_reason("skipped"));
    for selector in ["--skip nowhere", "--only main.c:11", "--only other.c:10"] {
        check_error(("notes.txt", b""), &format!(". {selector}"), &["neither a function nor"]);
    }
}

#[test]
fn a_diff_has_colours_only_when_asked() {
    let project = Project::new(SMOOTHING);
    let diff = |variables: &[(&str, &str)]| {
        project
            .genacc_command("annotate . --diff")
            .env_remove("NO_COLOR")
            .envs(variables.iter().copied())
            .output()
            .unwrap()
            .stdout
    };
    assert!(diff(&[("CLICOLOR_FORCE", "1")]).contains(&0x1B));
    assert!(!diff(&[]).contains(&0x1B));
    assert_eq!(diff(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]), diff(&[]));
}

#[test]
fn annotate_ends_with_what_moved_and_what_did_not() {
    let source = SMOOTHING.replace(
        "        printf",
        "        for (int i = 1; i < N / 20; i++)\n            b[i] = b[i - 1] / (1 + b[i]);\n        printf",
    );
    let messages = Project::new(source).genacc("annotate . -DSTEPS=4000").succeeds().stderr;
    for part in [
        "moved: ",
        "in `main`",
        "largest blocker: main.c:18",
        "[dependence]",
        "build with: gcc",
        "check with: genacc verify . '-DSTEPS=4000'",
    ] {
        assert!(messages.contains(part), "no `{part}` in\n{messages}");
    }
}

#[test]
fn the_largest_blocker_is_not_the_time_loop() {
    let source = "program p
  real(8), save :: a(4000000), b(4000000)
  a = 1
  do it = 1, 5000
    b = sqrt(a + 1)
    a(2:) = b(:3999999)
    print *, a(9)
  end do
end
";
    let messages = Project::of("main.f90", source).genacc("annotate .").succeeds().stderr;
    assert!(messages.contains("largest blocker: main.f90:5") && messages.contains("--restructure"), "{messages}");
}

#[test]
fn what_stops_a_whole_nest_is_said_once() {
    let source = "void poke(void);
        void f(void) {
            for (int i = 0; i < 99; i++)
                for (int j = 0; j < 99; j++)
                    poke();
        }";
    let text = Project::new(source).genacc("explain .").succeeds().stdout.to_string();
    assert_eq!(text.matches("host[unknown-call]").count(), 1, "{text}");
}
