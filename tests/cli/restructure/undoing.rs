//! After `--restructure`, `strip` gives the original back, and `verify` compares with it.

use bstr::ByteSlice;

use crate::support::{MEMORY, Project, Run, eager_machine};

const RESTRUCTURE: &str = "annotate . --machine eager.json --restructure --all-safe";
const RECORD: &str = ".genacc/main.c.undo";

/// Each of its two functions needs a change.
const SOURCE: &str = "\
int printf(const char *, ...);
static double a[2000];
static double twice(void) {
    double t = 0;
    for (int i = 0; i < 2000; i++) {
        t = a[i] + i; // a note
        a[i] = 2 * t;
    }
    return t;
}
static double halve(void) {
    double u = 0;
    for (int k = 0; k < 2000; k++) {
        u = a[k];
        a[k] = u / 2;
    }
    return u;
}
int main(void) {
    printf(\"%f\\n\", twice());
    printf(\"%f %f\\n\", halve(), a[9]);
    return 0;
}
";

fn restructured(source: impl AsRef<[u8]>) -> Project {
    let project = Project::new(source).with("eager.json", eager_machine());
    let run = project.genacc(RESTRUCTURE).succeeds();
    assert!(run.stderr.contains("kept in .genacc") && project.text("main.c").contains("Restructured"), "{run:?}");
    project
}

fn edit(project: &Project, old: &str, new: &str) {
    assert!(project.read("main.c").contains_str(old), "{}", project.text("main.c"));
    project.write("main.c", project.read("main.c").replace(old, new));
}

#[test]
fn edits_elsewhere_survive_in_any_encoding() {
    let source = SOURCE.replace('\n', "\r\n").as_bytes().replace("note", b"n\xf6te");
    let project = restructured(&source);
    edit(&project, "double t = 0;", "double t = 1;\r\n    /* mine */");
    project.genacc("annotate . --machine eager.json").succeeds();
    let before = project.read("main.c");
    assert!(project.genacc("strip . --diff").succeeds().stdout.contains_str("-    /* Restructured"));
    assert_eq!(project.genacc("strip . --check").code, Some(1));
    assert_eq!(project.read("main.c"), before);
    project.genacc("strip .").succeeds();
    assert_eq!(project.read("main.c"), source.replace("double t = 0;", "double t = 1;\r\n    /* mine */").as_bstr());
    assert!(!project.path(".genacc").exists());
}

#[test]
fn an_edit_of_the_new_code_stops_strip() {
    let project = restructured(SOURCE);
    edit(&project, "2 * t", "3 * t");
    let before = project.read("main.c");
    project.genacc("strip .").refuses("main.c:5: this restructured code has been edited");
    assert_eq!(project.read("main.c"), before);
    project.genacc("strip . --keep-restructured").succeeds();
    assert!(project.text("main.c").contains("3 * t") && !project.text("main.c").contains("#pragma"));
    edit(&project, "3 * t", "2 * t");
    project.genacc("strip .").succeeds();
    assert_eq!(project.text("main.c"), SOURCE);
}

#[test]
fn a_formatter_is_no_edit() {
    let project = restructured(SOURCE);
    let format =
        |style: &str| Run::of(&mut project.command("clang-format", &format!("--style={style} main.c"))).succeeds();
    project.write("main.c", format("GNU").stdout);
    project.genacc("strip .").succeeds();
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    assert_eq!(squeezed(&project.text("main.c")), squeezed(SOURCE));
}

#[test]
fn two_runs_are_both_undone_in_a_copy() {
    let kept = SOURCE.replace("k < 2000", "k < 1");
    let project = restructured(kept);
    edit(&project, "k < 1;", "k < 2000;");
    project.genacc(&format!("{RESTRUCTURE} --out port")).succeeds();
    assert_eq!(project.text("port/main.c").matches("Restructured").count(), 2);
    std::fs::rename(project.path("port"), project.path("moved")).unwrap();
    project.genacc("strip moved").succeeds();
    assert_eq!(project.text("moved/main.c"), SOURCE);
}

#[test]
fn without_a_usable_record_nothing_is_lost() {
    let project = restructured(SOURCE);
    let (record, before) = (project.text(RECORD), project.read("main.c"));
    project.write(RECORD, record.replace("record 1", "record 2"));
    project.genacc("strip .").refuses("only reads records");
    project.write(RECORD, record + "<<<<<<< HEAD\n");
    project.genacc("strip .").refuses("this record is damaged");
    assert_eq!(project.read("main.c"), before);
    std::fs::remove_file(project.path(RECORD)).unwrap();
    assert!(project.verify(".").passes().json["restructured"].to_string().contains("restructured code at main.c:5"));
    assert!(project.genacc("strip .").succeeds().stderr.contains("main.c:5: this restructured code cannot be undone"));
    assert!(project.text("main.c").contains("Restructured") && !project.text("main.c").contains("#pragma"));
}

#[test]
fn verify_compares_with_the_original() {
    let project = restructured(SOURCE);
    project.verify(".").passes();
    project.write(RECORD, project.text(RECORD).replace("-        a[i] = 2 * t;", "-        a[i] = 3 * t;"));
    project.verify(".").fails(MEMORY, "differs");
}

#[test]
fn no_copy_replaces_another_source() {
    let project = Project::new(SOURCE).with("old/main.c", "int unused;\n");
    for options in ["--out old", "--emit mhoat --split old"] {
        project.genacc(&format!("annotate . {options}")).refuses("would overwrite the program's own files");
    }
    assert_eq!(project.text("old/main.c"), "int unused;\n");
}
