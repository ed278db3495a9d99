//! Flags from a compilation database.

use serde_json::json;

use crate::support::Project;

const MAIN: &str = "#include <stdio.h>
#include \"size.h\"
void shift(double *a);
static double a[N + 1];
int main(void) {
    for (int i = 0; i < N; i++) a[i + STEP] = a[i] + i;
    shift(a);
    printf(\"%g\\n\", a[9]);
    return 0;
}
";

fn project() -> Project {
    let project = Project::new(MAIN).with("include/size.h", "#define N 100\n");
    project.write("shift.c", "void shift(double *a) {\n    for (int i = 0; i < 100; i++) a[i + STEP] = a[i] + 1;\n}\n");
    let entries = json!([
        {"directory": project.path("build"), "file": "../main.c", "command": "cc -I ../include '-DSTEP=0' -o main.o -c ../main.c"},
        {"directory": project.path(""), "file": "shift.c", "arguments": ["cc", "-D", "STEP=1", "-fplugin=evil.so", "-c", "shift.c"]},
        {"directory": "/", "file": "gone.c", "command": "cc gone.c"},
    ]);
    project.with("build/compile_commands.json", entries.to_string())
}

#[test]
fn each_file_gets_its_own_flags() {
    let project = project();
    let report = project.explain("--all-safe");
    assert!(report.loop_at("main.c", 6).parallel && !report.loop_at("shift.c", 2).parallel);
    project.verify(". --all-safe").passes();
}

#[test]
fn a_suite_gets_them_too() {
    let row = &project().genacc("batch . --all-safe --format json").json()["programs"][0];
    assert_eq!([&row["loops"], &row["parallel"]], [2, 1], "{row}");
}

#[test]
fn the_command_line_overrides_them_or_turns_them_off() {
    assert!(project().explain("--all-safe -DSTEP=0").loop_at("shift.c", 2).parallel);
    project().genacc("explain . --no-compile-commands").refuses("size.h");
}

#[test]
fn a_broken_database_is_an_error() {
    project().with("compile_commands.json", "[{").genacc("explain .").refuses("compile_commands.json: EOF");
}

#[test]
fn fortran_files_must_agree_on_their_kinds() {
    let project = Project::of("main.f", "program p\n  call s\nend\n").with("s.f", "subroutine s\nend\n");
    let explain = |second: &str| {
        let entry = |file: &str, flags: &str| json!({"directory": project.path(""), "file": file, "command": format!("gfortran {flags} -c {file}")});
        project.write(
            "compile_commands.json",
            json!([entry("main.f", "-ffree-form -fdefault-real-8"), entry("s.f", second)]).to_string(),
        );
        project.genacc("explain .")
    };
    explain("-O2 -fdefault-real-8 -ffree-form").succeeds();
    explain("-ffree-form").refuses("differ in `-fdefault-real-8`");
    explain("-fdefault-real-8").refuses("s.f:2: in fixed form");
}

/// A project with one entry for each command, whose last word is its file.
fn with_commands(project: Project, commands: &[&str]) -> Project {
    let entry = |command: &&str| json!({"directory": ".", "file": command.rsplit(' ').next(), "command": command});
    project.with("compile_commands.json", json!(commands.iter().map(entry).collect::<Vec<_>>()).to_string())
}

const SHIFT: &str = "#ifndef STEP\n#define STEP 0\n#endif
void shift(double *a) {
    for (int i = 0; i < 100; i++) a[i + STEP] = a[i] + 1;
}
";

#[test]
fn macros_come_through_response_files_and_precompiled_headers() {
    let project = |flags: &str| {
        let project = Project::new(SHIFT).with("outer.rsp", "-O2\r\n@inner.rsp\r\n").with("inner.rsp", "'-DSTEP=(1)'");
        let project = project.with("loop.rsp", "@loop.rsp").with("step.hxx", "#define STEP 1\n");
        with_commands(project, &[&format!("cc {flags} -c main.c")])
    };
    let is_parallel = |flags: &str| project(flags).explain("--all-safe").loop_at("main.c", 5).parallel;
    assert!(is_parallel("-Xclang -include-pch -Xclang gone.pch"));
    for flags in ["@outer.rsp", "-Wp,-DSTEP=1", "-Xclang -include-pch -Xclang step.hxx.pch"] {
        assert!(!is_parallel(flags), "{flags}");
    }
    project("@gone.rsp").genacc("explain .").refuses("gone.rsp: cannot read it");
    project("@loop.rsp").genacc("explain .").refuses("more than 100 response files");
}

#[test]
fn a_flag_that_is_not_followed_is_refused_by_name_until_it_is_waived() {
    let project = with_commands(Project::new(SHIFT), &["cc -fwrapv -O2 -fnovel main.c"]);
    let run = project.genacc("annotate .").refuses("`-fwrapv` defines what a signed overflow does; `-fnovel` is not");
    assert!(run.stderr.contains("--ignore-flag"));
    project.genacc("annotate . --ignore-flag -fwrapv --ignore-flag=-fnovel").succeeds();
    project.genacc("annotate . --no-compile-commands -funsigned-char").refuses("`-funsigned-char` changes");
}

#[test]
fn each_fortran_file_is_read_and_built_in_its_own_way() {
    let routine = |name: &str| {
        let statement = format!("{:72}+ A(I-1)", "      A(I) = LAG");
        format!(
            "      SUBROUTINE {name}(A, LAG)\n      REAL A(99)\n      DO I = 2, 99\n{statement}\n      END DO\n      END\n"
        )
    };
    let main = "real :: a(99) = 0\ncall wide(a, 1)\ncall narrow(a, 2)\nprint *, a(MIDDLE)\nend\n";
    let project = Project::of("main.f", main).with("wide.f", routine("WIDE")).with("narrow.f", routine("NARROW"));
    let commands = ["ifx -free -fpp -DMIDDLE=50 main.f", "nvfortran -Mextend wide.f", "gfortran -DLAG=( narrow.f"];
    let project = with_commands(project, &commands);
    let report = project.explain("--all-safe");
    assert!(!report.loop_at("wide.f", 3).parallel && report.loop_at("narrow.f", 3).parallel);
    project.verify(". --all-safe --checks memory").passes();
}

#[test]
fn openmp_turns_conditional_lines_on() {
    let source = "subroutine s(a)\nreal a(99)\ndo i = 2, 99\na(i) = 1\n!$ a(i) = a(i-1)\nend do\nend\n";
    let project = with_commands(Project::of("main.f90", source), &["ifx -qopenmp main.f90"]);
    assert!(project.explain("--all-safe").loop_at("main.f90", 3).has_reason("dependence"));
}
