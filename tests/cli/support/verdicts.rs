//! Fixtures that state their own verdicts, in a comment on each loop's line.
//!
//! `// parallel` and `// serial` are the proof's verdict. `// offload`, `// inside` and `// host`
//! are the decision for a parallel loop. Reason codes may follow, as in `// serial: dependence`.
//! Fortran has `!` for `//`.

use super::Project;

/// Checks `source` with `--all-safe`, which keeps the cost model out of it.
#[track_caller]
pub fn check(source: &str) {
    check_with("--all-safe", source);
}

#[track_caller]
pub fn check_with(options: &str, source: &str) {
    Project::new(source).check_verdicts(options);
}

#[track_caller]
pub fn check_fixed(source: &str) {
    Project::of("main.f", source).check_and_compile("");
}

#[track_caller]
pub fn check_free(source: &str) {
    Project::of("main.f90", source).check_and_compile("");
}

impl Project {
    #[track_caller]
    pub fn check_verdicts(&self, options: &str) {
        let (report, marks, mut mismatches) = (self.explain(options), self.comments(), Vec::new());
        assert!(!marks.is_empty(), "the fixture has no marks");
        for (file, line, mark) in marks {
            let (verdict, codes) = mark.split_once(':').unwrap_or((&mark, ""));
            let found = report.loop_at(&file, line);
            let holds = match verdict {
                "parallel" => found.parallel,
                "serial" => !found.parallel && found.decision != "offload",
                "offload" | "inside" | "host" => found.parallel && found.decision == verdict,
                _ => panic!("{file}:{line} has the unknown mark `{mark}`"),
            };
            if !holds || !codes.split_whitespace().all(|code| found.has_reason(code)) {
                mismatches.push(format!("{}\n    {found:?}", self.text(&file).lines().nth(line - 1).unwrap().trim()));
            }
        }
        assert!(mismatches.is_empty(), "\n{}", mismatches.join("\n"));
        assert!(report.loops.iter().all(|found| !found.reasons.is_empty()), "a loop has no reason: {report:?}");
    }

    /// Checks the verdicts, then that GCC accepts both the fixture and its directives. Both tools get `flags`.
    #[track_caller]
    pub fn check_and_compile(&self, flags: &str) {
        let options = format!("--all-safe {flags}");
        self.check_verdicts(&options);
        self.genacc(&format!("annotate . {options}")).succeeds();
        // A shared library needs neither a main program nor the procedures that it calls.
        self.compile(&format!("{flags} -fopenacc -foffload=disable -shared -fPIC"));
    }
}
