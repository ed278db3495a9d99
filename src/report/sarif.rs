//! `explain --format sarif`, for editors and code scanning.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Value, json};

use super::{Report, decision_name, is_wholly_on_host};
use crate::analysis::{Code, Reason};
use crate::plan::{Decision, LoopReport};
use crate::source::{Span, repository_of, resolved};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
const ROOT_ID: &str = "%SRCROOT%";
/// From this share of the serial time on, a loop that stays on the host is a warning.
const HOT_SHARE: f64 = 0.05;

impl Report<'_> {
    pub fn sarif(&self) -> Value {
        let rule = |code: &Code| {
            let meaning = code.explanation().map_or("", |own| &own.meaning);
            json!({
                "id": code.id(),
                "shortDescription": {"text": meaning},
                "fullDescription": {"text": format!("{meaning} What to do: {}.", code.remedy())},
                "help": {"text": code.remedy()},
            })
        };
        let root = &self.root();
        let loops = self.plan.loops.iter().filter(|found| found.decision != Decision::Inside);
        let results = loops
            .flat_map(|found| self.reasons(found).into_iter().map(move |reason| self.result(found, &reason, root)));
        let notes = self.notes().into_iter().map(|note| json!({"level": "note", "message": message(&note)}));
        let rules: Vec<Value> = Code::ALL.iter().map(rule).collect();
        json!({
            "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
            "version": "2.1.0",
            "runs": [{
                "tool": {"driver": {"name": "genacc", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
                "invocations": [{"executionSuccessful": true, "toolExecutionNotifications": notes.collect::<Vec<_>>()}],
                "results": results.collect::<Vec<_>>(),
            }],
        })
    }

    fn result(&self, found: &LoopReport, reason: &Reason, root: &Path) -> Value {
        let is_obstacle = is_wholly_on_host(found) && self.remedy(reason).is_some();
        let mut related: Vec<Span> =
            [found.span].into_iter().chain(reason.related).filter(|span| *span != reason.span).collect();
        related.dedup();
        json!({
            "ruleId": reason.code.id(),
            "ruleIndex": Code::ALL.iter().position(|code| *code == reason.code),
            "level": if is_obstacle && found.share >= HOT_SHARE { "warning" } else { "note" },
            "message": message(&reason.message),
            "locations": [self.location(reason.span, root)],
            "relatedLocations": related.into_iter().map(|span| self.location(span, root)).collect::<Vec<_>>(),
            "properties": {"decision": decision_name(found.decision), "parallel": found.parallel, "share": found.share},
        })
    }

    fn location(&self, span: Span, root: &Path) -> Value {
        let line = self.facts.program.users_line(span).max(1);
        let artifact = artifact(&self.sources[span.file].path, root);
        json!({"physicalLocation": {"artifactLocation": artifact, "region": {"startLine": line}}})
    }

    /// The top of the program's repository, from which code scanning follows paths; or else the current folder.
    fn root(&self) -> PathBuf {
        let first = self.sources.given().find_map(|(_, file)| resolved(&file.path).ok());
        let top = first.as_deref().and_then(repository_of).map(Path::to_owned);
        top.or_else(|| resolved(Path::new(".")).ok()).unwrap_or_default()
    }
}

fn artifact(path: &Path, root: &Path) -> Value {
    let path = resolved(path).unwrap_or(path.to_owned());
    match path.strip_prefix(root) {
        Ok(inside) => json!({"uri": escaped(inside), "uriBaseId": ROOT_ID}),
        Err(_) => json!({"uri": format!("file://{}", escaped(&path))}),
    }
}

fn escaped(path: &Path) -> String {
    percent_encode(path.as_os_str().as_bytes(), ESCAPED).to_string()
}

/// SARIF reads braces as placeholders, and square brackets as links.
fn message(text: &str) -> Value {
    json!({"text": text.replace('{', "{{").replace('}', "}}").replace("](", "\\](")})
}
