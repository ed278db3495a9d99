//! Files are replaced whole or not at all, whatever their paths and whatever goes wrong.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{Project, Run, SMALL_SIZE, SMOOTHING};

fn fill(name: &str) -> String {
    format!("void {name}(double *a) {{\n    for (int i = 0; i < 99; i++) a[i] = i;\n}}\n")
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
    let project = Project::empty().with("a.c", fill("first")).with("b.c", fill("second"));
    fs::set_permissions(project.path("b.c"), Permissions::from_mode(0o444)).unwrap();
    assert!(project.genacc("annotate . --all-safe --check").stderr.contains("would change a.c"));
    let before = project.files();
    project.genacc("annotate . --all-safe").refuses("b.c");
    assert_eq!(project.files(), before);
}

/// A limit on file sizes fails a write halfway, as a full disk does.
#[test]
fn a_write_that_runs_out_of_room_changes_nothing() {
    let project = Project::of("a.c", fill("first")).with("b.c", fill("second") + &"/* padding */\n".repeat(1000));
    let before = project.files();
    let script = "ulimit -f 4; exec \"$0\" annotate . --all-safe";
    let run = Run::of(project.command("sh", "-c").args([script, env!("CARGO_BIN_EXE_genacc")]));
    assert!(run.code == Some(2) && run.stderr.contains("b.c") && run.stderr.contains("no file was changed"), "{run:?}");
    assert_eq!(project.files(), before);
}

/// The signal lands anywhere from the first temporary file on, and each outcome must say what it is.
#[test]
fn ctrl_c_leaves_all_files_changed_or_none() {
    const FILES: usize = 100;
    let source = |at| format!("subroutine s{at}(a)\nreal a(99)\ndo i = 1, 99\na(i) = i\nend do\nend\n");
    let project = (0..FILES).fold(Project::empty(), |project, at| project.with(&format!("{at}.f90"), source(at)));
    let mut child = project.genacc_command("annotate . --all-safe").stderr(Stdio::piped()).spawn().unwrap();
    while child.try_wait().unwrap().is_none() {
        if project.path("").read_dir().unwrap().count() > FILES {
            kill_process(Pid::from_child(&child), Signal::INT).unwrap();
            break;
        }
    }
    let message = String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap();
    let changed = project.files().iter().filter(|(_, text)| text.to_string().contains("!$acc")).count();
    let expected = if message.contains("interrupted; no file was changed") { 0 } else { FILES };
    assert_eq!((project.files().len(), changed), (FILES, expected), "{message}");
}

#[test]
fn blanks_links_and_latin_1_in_paths() {
    let fortran = "include 'n.inc'\nreal a(n)\ndo i = 1, n\na(i) = i\nend do\nprint *, 'caf\u{e9}', a(3)\nend\n";
    let c = format!("#include \"n.inc\"\n{SMOOTHING}");
    for (name, source, header) in
        [(&b"m \xb5.c"[..], &c[..], "enum { M };\n"), (b"m \xb5.F90", fortran, "parameter (n = 9)\n")]
    {
        let project = Project::empty();
        let folder = project.path("").join(OsStr::from_bytes(b"caf\xe9 \"1\""));
        let file = folder.join(OsStr::from_bytes(name));
        fs::create_dir(&folder).unwrap();
        fs::write(&file, source).unwrap();
        fs::write(folder.join("n.inc"), header).unwrap();
        symlink(&folder, project.path("link")).unwrap();

        Run::of(project.genacc_command(&format!("verify --checks memory,order --all-safe {SMALL_SIZE}")).arg(&folder))
            .succeeds();
        assert!(project.explain("").loops[0].file.contains("m \u{fffd}"));
        project
            .write("patch", Run::of(project.genacc_command("annotate --all-safe --diff").arg(&file)).succeeds().stdout);
        Run::of(&mut project.command("git", "apply patch")).succeeds();
        project.genacc("annotate link --all-safe --check").succeeds();
        assert_ne!(fs::read(&file).unwrap(), source.as_bytes());
        project.genacc("strip link").succeeds();
        assert_eq!(fs::read(&file).unwrap(), source.as_bytes());
    }
}

/// The compiler stands in for an editor: genacc runs it between reading and writing.
#[test]
fn a_file_saved_during_the_run_stops_every_write() {
    let program = |name: &str| format!("{}int main(void) {{ double a[99]; {name}(a); }}\n", fill(name));
    for (command, saved) in [
        ("annotate a.c b.c --all-safe", "b.c"),
        ("annotate a.c b.c c.h --all-safe", "c.h"),
        ("annotate a.c b.c --all-safe --out .", "b.c"),
        ("annotate a.c b.c --all-safe --out out", "out/b.c"),
        ("translate a.c b.c --emit openmp", "b.c"),
        ("batch . --all-safe", "a.c"),
    ] {
        let directive = fill("second").replace("    for", "#pragma acc parallel loop\n    for");
        let project = Project::of("a.c", program("first")).with("b.c", directive).with("c.h", "").with("out/b.c", "");
        let script = "sleep 0.02\necho '/* saved */' | tee -a saves >> \"$0.target\"\nexec gcc \"$@\"\n";
        project.write("cc", format!("#!/bin/sh\n{script}"));
        fs::set_permissions(project.path("cc"), Permissions::from_mode(0o755)).unwrap();
        symlink(saved, project.path("cc.target")).unwrap();
        let before = ["a.c", "b.c"].map(|name| project.text(name));
        project.genacc(&format!("{command} --cc ./cc")).refuses(&format!("{saved}: it was saved"));
        assert!(project.text(saved).ends_with(&project.text("saves")), "{command}");
        assert_eq!(["a.c", "b.c"].map(|name| project.text(name).replace("/* saved */\n", "")), before);
        assert!(!project.path("out/a.c").exists());
    }
}
