//! The result of `genacc verify`.

use serde_json::Value;

use super::{Project, Run};

/// The places of two checks in the report.
pub const MEMORY: usize = 0;
pub const ORDER: usize = 1;

#[derive(Debug)]
pub struct Verification {
    pub run: Run,
    pub json: Value,
}

impl Project {
    /// Runs the two checks that need no GPU, and makes sure that they leave the project alone. `args` is split as a shell does.
    #[track_caller]
    pub fn verify(&self, args: &str) -> Verification {
        self.verify_by("memory,order", args)
    }

    /// All the checks of any dialect that need no GPU.
    #[track_caller]
    pub fn verify_fully(&self, args: &str) -> Verification {
        let has_own_memory = !args.contains("--emit sunway") && !args.contains("--emit intel-offload");
        self.verify_by(if has_own_memory { "memory,order,threads" } else { "order,threads" }, args)
    }

    #[track_caller]
    pub fn verify_by(&self, checks: &str, args: &str) -> Verification {
        let before = self.files();
        let mut command = self.genacc_command(&format!("verify --format json --checks {checks}"));
        let run = Run::of(command.args(shlex::split(args).unwrap()));
        assert_eq!(self.files(), before);
        Verification { json: serde_json::from_slice(&run.stdout).unwrap_or_default(), run }
    }
}

impl Verification {
    /// The statuses of the separate-memory check and the order check.
    pub fn statuses(&self) -> [&str; 2] {
        [MEMORY, ORDER].map(|check| self.json["checks"][check]["status"].as_str().unwrap_or("missing"))
    }

    #[track_caller]
    pub fn passes(self) -> Self {
        assert_eq!(
            (self.run.code, self.statuses()),
            (Some(0), ["passed"; 2]),
            "{}{}",
            self.run.stdout,
            self.run.stderr
        );
        self
    }

    /// Exactly these checks passed, and none failed.
    #[track_caller]
    pub fn passes_by(self, names: &[&str]) -> Self {
        let checks = self.json["checks"].as_array().into_iter().flatten();
        let passed: Vec<_> = checks.filter(|check| check["status"] == "passed").map(|check| &check["name"]).collect();
        assert!(self.run.code == Some(0) && passed == names, "{}{}", self.run.stdout, self.run.stderr);
        self
    }

    /// `check` is `MEMORY` or `ORDER`.
    #[track_caller]
    pub fn fails(self, check: usize, detail: &str) -> Self {
        let says_it = self.json["checks"][check].to_string().contains(detail);
        assert!(
            self.run.code == Some(1) && self.statuses()[check] == "failed" && says_it,
            "{}{}",
            self.run.stdout,
            self.run.stderr
        );
        self
    }

    /// Whether the program has directives, and no check could judge them.
    pub fn checked_nothing(&self) -> bool {
        self.run.code == Some(2) && self.run.stderr.contains("the directives were not checked")
    }

    #[track_caller]
    pub fn finds_nothing_to_judge(self, reason: &str) {
        let says_it = self.json["status"] == "skipped" && self.json["checks"].to_string().contains(reason);
        assert!(self.checked_nothing() && says_it, "{}{}", self.run.stdout, self.run.stderr);
    }

    #[track_caller]
    pub fn refuses(self, message: &str) {
        self.run.refuses(message);
    }
}
