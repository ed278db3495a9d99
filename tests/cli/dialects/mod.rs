//! `--emit` and `translate`.

mod clang;
mod intel;
mod mhoat;
mod openmp;
mod sunway;
mod translate;

use crate::support::errors::check_error;
use crate::support::{Project, SMOOTHING, repository_text};

const DIALECTS: [&str; 6] = ["openacc", "openmp", "openmp-target", "intel-offload", "sunway", "mhoat"];

/// A file's text with each directive on one line.
fn joined(text: &str) -> String {
    let text = regex::Regex::new(r"\\\n\s*|&\n\s*!\w?\$?\w*\$?& ").unwrap().replace_all(text, "");
    text.replace(" /* genacc */", "").replace(" ! genacc", "")
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    let text = joined(text);
    parts.iter().for_each(|part| assert!(text.contains(part), "no `{part}` in\n{text}"));
}

#[test]
fn each_dialect_replaces_the_last_and_strips_cleanly() {
    let fixed = repository_text("corpus/fortran/tomography.f");
    let ends_in_routine = "double f(double);\nint main(void) {\n  static double a[999];\n  for (int i = 0; i < 999; i++)\n    a[i] = f(i);\n  return a[5];\n}\ndouble f(double x) { return 2 * x; }";
    for (name, source) in
        [("main.c", SMOOTHING.replace('\n', "\r\n")), ("main.f", fixed), ("main.c", ends_in_routine.into())]
    {
        let project = Project::of(name, &source);
        for dialect in DIALECTS {
            let options = format!("--all-safe --emit {dialect}");
            let annotated = project.annotate(&options);
            assert_ne!(annotated, source, "{dialect}");
            assert_eq!(annotated, Project::of(name, &source).annotate(&options), "{dialect}");
            assert!(name == "main.c" || annotated.lines().all(|line| line.len() <= 72), "{annotated}");
            project.genacc(&format!("annotate . --check {options}")).succeeds();
        }
        project.annotate("--all-safe --emit openmp-target");
        project.genacc("strip .").succeeds();
        assert_eq!(project.text(name), source);
    }
}

#[test]
fn a_dialect_refuses_what_it_cannot_work_with() {
    let notes = ("notes.txt", &b""[..]);
    check_error(notes, ". --emit sunway --machine h100-gcc", &["`cores`", "sw26010-swacc"]);
    check_error(notes, ". --emit mhoat --machine xeon16-gcc", &["`fpga`"]);
    check_error(notes, ". --split parts", &["--emit mhoat"]);
    check_error(notes, ". --emit mhoat --split .", &["overwrite"]);
    check_error(("names.h", b"\n#define teams 4\n"), ". --emit openmp-target", &["names.h:2", "`teams`"]);
}

#[test]
fn machines_that_nobody_measured_say_so() {
    let list = Project::empty().genacc("machines").succeeds().stdout.to_string();
    for name in ["phi7120p-icc", "sw26010-swacc", "h100-stratix10"] {
        assert!(list.lines().any(|line| line.starts_with(name) && line.contains("Not calibrated")), "{list}");
    }
}
