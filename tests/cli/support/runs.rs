//! Programs that state how they must be annotated, and are then run on the host and on the test device.
//!
//! A loop marked `@par` must be offloaded, one marked `@seq` must not, and one
//! marked `@guard` only behind a run-time test. Lines of the form `// test: SETTING` say, with `!` for
//! `//` in Fortran:
//!
//! | Setting | Meaning |
//! |---|---|
//! | `by-cost` | The cost model decides, in place of `--all-safe` |
//! | `untouched` | Nothing is inserted |
//! | `build=FLAG` | GCC gets this flag, and genacc does not |
//! | `arg=WORD` | The program gets this argument |
//! | `needs=TEXT` | A directive has this text |
//! | `lacks=TEXT` | No directive has this text |
//! | `max-kb=N`, `max-launches=N` | Limits on what the device counts |

use super::Project;

#[derive(Default)]
pub struct Settings {
    pub by_cost: bool,
    pub untouched: bool,
    pub must_launch: bool,
    pub flags: String,
    pub args: String,
    pub needs: Option<String>,
    pub lacks: Option<String>,
    pub max_kb: Option<u64>,
    pub max_launches: Option<u64>,
}

impl Settings {
    fn written_in(project: &Project) -> Self {
        let comments: Vec<String> = project.comments().into_iter().map(|(_, _, comment)| comment).collect();
        let mut settings = Self { must_launch: comments.iter().any(|comment| comment == "@par"), ..Self::default() };
        for setting in comments.iter().filter_map(|comment| comment.strip_prefix("test: ")) {
            match setting.split_once('=').unwrap_or((setting, "")) {
                ("by-cost", "") => settings.by_cost = true,
                ("untouched", "") => settings.untouched = true,
                ("build", flag) => settings.flags += &format!(" {flag}"),
                ("arg", word) => settings.args += &format!(" {word}"),
                ("needs", text) => settings.needs = Some(text.into()),
                ("lacks", text) => settings.lacks = Some(text.into()),
                ("max-kb", limit) => settings.max_kb = Some(limit.parse().unwrap()),
                ("max-launches", limit) => settings.max_launches = Some(limit.parse().unwrap()),
                _ => panic!("unknown setting `{setting}`"),
            }
        }
        settings
    }

    pub fn options(&self) -> &str {
        if self.by_cost { "" } else { "--all-safe" }
    }
}

fn check_marks(project: &Project, options: &str) {
    let report = project.explain(options);
    for (file, line, comment) in project.comments() {
        let Some(mark) = comment.strip_prefix('@') else { continue };
        let found = report.loop_at(&file, line);
        let is_spread = found.decision == "offload" || found.decision == "inside" && found.parallel;
        let holds = match mark {
            "par" => is_spread,
            "seq" => !is_spread,
            "guard" => !is_spread || found.has_reason("guarded"),
            _ => panic!("{file}:{line} has the unknown mark `{mark}`"),
        };
        assert!(holds, "@{mark} does not hold: {found:#?}");
    }
}

pub fn check_annotated_run(project: &Project, settings: &Settings) {
    let original = project.files();
    let serial = project.run_on_host(&settings.flags, &settings.args);
    assert!(!serial.stdout.is_empty(), "the program prints nothing to compare");

    project.genacc(&format!("annotate . {}", settings.options())).succeeds();
    let annotated = project.files();
    let listing: String = annotated.iter().map(|(name, bytes)| format!("--- {name}\n{bytes}")).collect();
    assert!(!settings.untouched || annotated == original, "offloading cannot pay here:\n{listing}");
    // The setting's own line is one match.
    assert!(settings.needs.as_ref().is_none_or(|text| listing.matches(text).count() > 1), "{listing}");
    assert!(settings.lacks.as_ref().is_none_or(|text| listing.matches(text).count() == 1), "{listing}");
    project.genacc(&format!("annotate . --check {}", settings.options())).succeeds();

    let device = project.run_on_device(&settings.flags, &settings.args);
    assert!(device.agrees_with(&serial), "{serial:?}\n{device:?}\n{listing}");
    assert!(!settings.must_launch || device.launches > 0, "no kernel ran:\n{listing}");
    assert!(settings.max_launches.is_none_or(|limit| device.launches <= limit), "{device:?}\n{listing}");
    assert!(settings.max_kb.is_none_or(|limit| device.bytes_moved <= limit * 1024), "{device:?}\n{listing}");

    project.genacc("strip .").succeeds();
    assert_eq!(project.files(), original);
}

pub fn check_program(project: &Project) {
    let settings = Settings::written_in(project);
    check_marks(project, settings.options());
    check_annotated_run(project, &settings);
}
