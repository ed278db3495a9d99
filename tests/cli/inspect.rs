//! `--dump` and `GENACC_LOG` show the stages' results and decisions, and change nothing.

use crate::support::{Project, Run};

const SOURCE: &str = "#define N 1000
double a[N], b[N];
int bin[N], count[N];
int main(void) {
    for (int i = 0; i < N; i++)
        a[i] = 2 * b[i];
    for (int i = 1; i < N; i++)
        a[i] = a[i - 1];
    for (int i = 0; i < N; i++)
        count[bin[i]] += 1;
    return a[5] + count[0];
}
";
const ANNOTATE: &str = "annotate . --all-safe --diff";

/// Each pattern must match a line of standard error.
#[track_caller]
fn assert_shows(run: &Run, patterns: &[&str]) {
    assert_eq!(run.stdout, Project::new(SOURCE).genacc(ANNOTATE).stdout);
    let text = run.stderr.to_string();
    for pattern in patterns {
        assert!(regex::Regex::new(pattern).unwrap().is_match(&text), "no `{pattern}` in:\n{text}");
    }
}

fn dump(stage: &str) -> Run {
    Project::new(SOURCE).genacc(&format!("{ANNOTATE} --dump {stage}"))
}

fn traced(filter: &str) -> Run {
    Run::of(Project::new(SOURCE).genacc_command(ANNOTATE).env("GENACC_LOG", filter))
}

#[test]
fn the_ir() {
    let statement = r"\[&a\.0 \+ i\.\d \* 8\]:f64 = f64\(2\) \* \[&b\.1 \+ i\.\d \* 8\]:f64  ; line 6, bytes 113\.\.129 \(113\.\.117, 120\.\.128\)";
    assert_shows(&dump("ir"), &[r"static a\.0: \[.*N\.0.*\]f64", r"loop i\.\d from 0 while < N\.0 by 1", statement]);
}

#[test]
fn the_values() {
    let patterns = [
        r"N%\d+: i32 = constant N, 1000 in this build",
        r"line 7: \w*%\d+ runs from 1 up to .*N%\d+.* by 1",
        r"line 6: writes 8 bytes of a%\d+ at 8\*\w*%\d+",
    ];
    assert_shows(&dump("values"), &patterns);
}

#[test]
fn the_plan() {
    let patterns = [r"kernel s\d+ \(main, line 5\)", r"  data b\.1", r"line 7: serial, Host, .*: dependence"];
    assert_shows(&dump("plan"), &patterns);
}

#[test]
fn the_trace_has_verdicts_and_remedies() {
    let patterns = [r"line=5\}.*: parallel", r"line=7\}.*: serial.*dependence", r"line=9\}.*: remedy: atomic update"];
    assert_shows(&traced("genacc::analysis=debug"), &patterns);
    assert!(!traced("").stderr.to_string().contains("DEBUG"));
    assert_eq!(traced("genacc=loud").code, Some(2));
}

#[test]
fn the_option_is_hidden() {
    assert!(!Project::empty().genacc("annotate --help").stdout.to_string().contains("--dump"));
}
