//! Fixtures that state their own verdicts, in a comment on each loop's line.
//!
//! `// parallel` and `// serial` are the proof's verdict. `// offload`, `// inside` and `// host`
//! are the decision for a parallel loop. Reason codes may follow, as in `// serial: dependence`.

use super::Project;

/// Checks `source` with `--all-safe`, which keeps the cost model out of it.
#[track_caller]
pub fn check(source: &str) {
    check_with("--all-safe", source);
}

#[track_caller]
pub fn check_with(options: &str, source: &str) {
    let report = Project::new(source).explain(options);
    let (mut marks, mut mismatches) = (0, Vec::new());
    for (line, text) in (1..).zip(source.lines()) {
        let Some((_, mark)) = text.split_once("// ") else { continue };
        let (verdict, codes) = mark.split_once(':').unwrap_or((mark, ""));
        let found = report.loop_at("main.c", line);
        let holds = match verdict {
            "parallel" => found.parallel,
            "serial" => !found.parallel && found.decision != "offload",
            "offload" | "inside" | "host" => found.parallel && found.decision == verdict,
            _ => panic!("line {line} has the unknown mark `{mark}`"),
        };
        if !holds || !codes.split_whitespace().all(|code| found.has_reason(code)) {
            mismatches.push(format!("{}\n    {found:?}", text.trim()));
        }
        marks += 1;
    }
    assert!(marks > 0, "the fixture has no marks");
    assert!(mismatches.is_empty(), "\n{}", mismatches.join("\n"));
    assert!(report.loops.iter().all(|found| !found.reasons.is_empty()), "a loop has no reason: {report:?}");
}
