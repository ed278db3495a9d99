//! HTML, SARIF, the reason codes' explanations, completions and manual pages.

use std::process::Stdio;

use rayon::prelude::*;
use serde_json::Value;

use crate::support::{Project, Run, SMOOTHING, repository_text};

fn sarif(project: &Project) -> Value {
    project.genacc("explain . --format sarif").json()
}

#[test]
fn each_codes_example_gets_that_code() {
    let (log, manual) = (sarif(&Project::new(SMOOTHING)), repository_text("docs/commands.md"));
    log["runs"][0]["tool"]["driver"]["rules"].as_array().unwrap().par_iter().for_each(|rule| {
        let code = rule["id"].as_str().unwrap();
        let text = Project::empty().genacc(&format!("explain --code {code}")).succeeds().stdout.to_string();
        let (command, rest) = text.split_once("`genacc explain ").unwrap().1.split_once("` gives it for:\n\n").unwrap();
        let (file, options) = command.split_once(' ').unwrap_or((command, ""));
        let report = Project::of(file, rest.split_once("\nWhat to do: ").unwrap().0).explain(options);
        assert!(report.loops.iter().any(|found| found.has_reason(code)), "{text}\n{report:#?}");
        assert!(manual.contains(&format!("`{code}`")), "the manual lacks {code}");
    });
    assert_eq!(Project::empty().genacc("explain --code nonsense").code, Some(2));
}

#[test]
fn sarif_results_point_at_rules_and_lines() {
    let log = sarif(&Project::of("a b#.c", SMOOTHING));
    let (run, results) = (&log["runs"][0], log["runs"][0]["results"].as_array().unwrap());
    assert_eq!(log["version"], "2.1.0");
    assert!(
        results
            .iter()
            .all(|result| run["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize]["id"]
                == result["ruleId"])
    );
    let place =
        &results.iter().rfind(|result| result["ruleId"] == "offloaded").unwrap()["locations"][0]["physicalLocation"];
    assert_eq!(
        (place["artifactLocation"]["uri"].as_str(), place["region"]["startLine"].as_u64()),
        (Some("a%20b%23.c"), Some(15))
    );
}

#[test]
fn sarif_paths_start_at_the_top_of_the_repository() {
    let project = Project::of("src/solver/main.c", SMOOTHING).with(".git/HEAD", "");
    let mut command = project.genacc_command("explain solver --format sarif --no-hints");
    let run = &Run::of(command.current_dir(project.path("src"))).json()["runs"][0];
    assert_eq!(run["results"][0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], "src/solver/main.c");
    assert!(run["tool"]["driver"]["rules"][0]["fullDescription"]["text"].as_str().unwrap().contains("What to do"));
}

#[test]
fn the_hook_runs_whichever_file_changed() {
    let hook = repository_text(".pre-commit-hooks.yaml");
    assert!(hook.contains("\n  always_run: true\n") && !hook.contains("\n  files:"), "{hook}");
}

#[test]
fn the_page_stands_alone_and_keeps_source_as_text() {
    let source = [b"/* </div><script>alert(1)</script> caf\xE9 */\n", SMOOTHING.as_bytes()].concat();
    let page = String::from_utf8(
        Project::of("<img src=x>.c", source).genacc("explain . --format html").succeeds().stdout.into(),
    )
    .unwrap();
    for part in [
        "&lt;script&gt;alert(1)",
        "<circle class=\"offload\"",
        "#pragma acc parallel loop",
        "To the host",
        "its iterations are independent",
    ] {
        assert!(page.contains(part), "no `{part}` in\n{page}");
    }
    assert!(["<script", "<img", "<link", "http", "NaN"].iter().all(|part| !page.contains(part)), "{page}");
    for link in page.split("href=\"#").skip(1) {
        assert!(page.contains(&format!("id=\"{}\"", link.split('"').next().unwrap())), "{link:.20}");
    }
}

#[test]
fn completions_and_manual_pages_know_the_options() {
    let project = Project::empty();
    for shell in ["bash", "zsh", "fish"] {
        assert!(project.genacc(&format!("completions {shell}")).succeeds().stdout.to_string().contains("interactive"));
    }
    project.genacc("man pages").succeeds();
    assert!(
        project.text("pages/genacc.1").contains("annotate")
            && project.text("pages/genacc-annotate.1").contains("restructure")
    );
}

#[test]
fn a_closed_pipe_ends_any_output_quietly() {
    let project = Project::new(SMOOTHING);
    for command in [
        "explain . --format html",
        "explain . --format sarif",
        "explain .",
        "completions bash",
        "explain --code dependence",
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = project.genacc_command(command).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{command}: {output:?}");
    }
}
