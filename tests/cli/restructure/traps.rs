//! The programs in `tests/traps` invite a step that would change them. Each must print and exit as it did.

use std::fs;

use crate::support::{Project, Run, eager_machine, repository};

fn outcome(project: &Project, name: &str) -> (Option<i32>, String) {
    Run::of(&mut project.command("gfortran", &format!("-fopenacc -foffload=disable {name}"))).succeeds();
    let run = Run::of(&mut project.command("timeout", "60 ./a.out"));
    (run.code, run.stdout.to_string())
}

#[test]
fn no_step_changes_what_a_program_prints() {
    for entry in fs::read_dir(repository("tests/traps")).unwrap() {
        let path = entry.unwrap().path();
        let name = &format!("main.{}", path.extension().unwrap().display());
        let project = Project::of(name, fs::read(&path).unwrap()).with("eager.json", eager_machine());
        let before = outcome(&project, name);
        let text = project.annotate("--machine eager.json --restructure --all-safe");
        assert_eq!(outcome(&project, name), before, "{path:?}:\n{text}");
    }
}
