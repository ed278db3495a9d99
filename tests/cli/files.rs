//! Bytes, line ends and file attributes survive an edit.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use bstr::ByteSlice;

use crate::support::{Project, SMOOTHING, check_same_result};

#[track_caller]
fn check_disguise(disguise: impl Fn(&str) -> Vec<u8>) {
    check_same_result("main.c", SMOOTHING, disguise);
}

#[test]
fn crlf_line_ends() {
    check_disguise(|source| source.replace('\n', "\r\n").into());
}

#[test]
fn cr_line_ends() {
    check_disguise(|source| source.replace('\n', "\r").into());
}

#[test]
fn a_byte_order_mark() {
    check_disguise(|source| format!("\u{feff}{source}").into());
}

#[test]
fn latin_1_text() {
    check_disguise(|source| source.as_bytes().replace("int main", b"/* caf\xe9 */ char *unit = \"\xb5m\";\nint main"));
}

#[test]
fn tabs() {
    check_disguise(|source| source.replace("    ", "\t").into());
}

#[test]
fn no_final_newline() {
    check_disguise(|source| source.trim_end().into());
}

#[test]
fn line_directives() {
    check_disguise(|source| source.replace("int main", "#line 500 \"generated.y\"\nint main").into());
}

#[test]
fn permissions_are_kept() {
    let project = Project::new(SMOOTHING);
    fs::set_permissions(project.path("main.c"), Permissions::from_mode(0o750)).unwrap();
    assert_ne!(project.annotate(""), SMOOTHING);
    assert_eq!(project.path("main.c").metadata().unwrap().permissions().mode() & 0o777, 0o750);
}

#[test]
fn a_symbolic_link_is_written_through() {
    let project = Project::empty().with("real/program.c", SMOOTHING);
    symlink("real/program.c", project.path("link.c")).unwrap();
    project.genacc("annotate link.c").succeeds();
    assert!(project.path("link.c").is_symlink());
    assert!(project.text("real/program.c").contains("#pragma acc"));
}

#[test]
fn one_read_only_file_stops_every_write() {
    let fill = |name| format!("void {name}(double *a) {{\n    for (int i = 0; i < 99; i++) a[i] = i;\n}}\n");
    let project = Project::empty().with("a.c", fill("first")).with("b.c", fill("second"));
    fs::set_permissions(project.path("b.c"), Permissions::from_mode(0o444)).unwrap();
    assert!(project.genacc("annotate . --all-safe --check").stderr.contains("would change a.c"));
    let before = project.files();
    let run = project.genacc("annotate . --all-safe");
    assert!(run.code == Some(2) && run.stderr.contains("b.c"), "{run:?}");
    assert_eq!(project.files(), before);
}
