//! Building, running and comparing as the options say.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Stdio;

use crate::support::{MEMORY, Project, Run, SMALL_SIZE, SMOOTHING};

/// `EXTRA` runs last. `BUILD` is 1 in the annotated builds and 0 in the serial one.
fn program(extra: &str) -> Project {
    Project::new(format!(
        "#include <stdio.h>
        #include <stdlib.h>
        #ifdef _OPENACC
        #define BUILD 1
        #else
        #define BUILD 0
        #endif
        double a[100];
        int main(int argc, char **argv) {{
            #pragma acc parallel loop
            for (int i = 0; i < 100; i++) a[i] = i;
            printf(\"%f\\n\", a[9]);
            {extra}
        }}"
    ))
}

#[test]
fn plain_sources_are_annotated_in_the_copy_and_traffic_is_predicted() {
    let project = Project::new(SMOOTHING);
    let args = "main.c --all-safe -DN=10000 -DSTEPS=10";
    let json = project.verify(args).passes().json;
    let (counted, predicted) = (&json["checks"][MEMORY], &json["predicted"]);
    assert_eq!((counted["launches"].as_f64(), predicted["launches"].as_f64()), (Some(21.0), Some(21.0)));
    let ratio = counted["bytes"].as_f64().unwrap() / predicted["bytes"].as_f64().unwrap();
    assert!((1.0..1.1).contains(&ratio), "{json:#}");

    project.genacc(&format!("annotate {args}")).succeeds();
    assert_eq!(project.verify(args).passes().json["predicted"], json["predicted"]);
}

#[test]
fn each_check_is_named_even_if_it_has_nothing_to_do() {
    let text = Project::new(SMOOTHING).genacc(&format!("verify . {SMALL_SIZE}")).succeeds().stdout.to_string();
    for check in
        ["separate memory  skipped  genacc offloads nothing", "order            skipped", "real GPU         skipped"]
    {
        assert!(text.contains(check), "{text}");
    }
}

#[test]
fn exit_statuses_are_compared() {
    program("return BUILD * 4;").verify(".").fails(MEMORY, "exits with 0, and the annotated one exits with 4");
    program("return 3;").verify(".").refuses("the serial program exits with 3");
    program("abort();").verify(".").refuses("the serial program is killed by SIGABRT");
}

#[test]
fn ignored_lines_may_differ() {
    let project = program("printf(\"took %d\\033[2J s\\n\", BUILD);");
    project.verify(".").fails(MEMORY, r"annotated: took 1\\u{1b}[2J s");
    project.verify(". --ignore ^took").passes();
    project.verify(". --ignore (").refuses("--ignore");
}

#[test]
fn named_files_are_compared_and_stay_in_the_copy() {
    let project =
        program("fprintf(fopen(\"out put\", \"w\"), \"a\\n%d\\n\", BUILD * (argc - 1));").with("kept", "mine");
    symlink(project.path("kept"), project.path("out put")).unwrap();
    project.verify(". --output 'out put'").passes();
    project.verify(". --output 'out put' -- '$(one word)'").fails(MEMORY, "out put differs on line 2");
    project.verify(". --output other").refuses("cannot read other after the serial run");
    project.verify(". --output ../kept").refuses("--output");
}

#[test]
fn a_makefile_is_used_as_it_is_and_its_old_products_are_not() {
    let makefile = "bin/sim: main.o\n\tmkdir -p bin; $(CC) -o $@ main.o\nmain.o: src/main.c\n\tgcc --version; gcc -DSCALE=2 -Werror -c $<\n";
    let source = program("int n; printf(\"%d\\n\", scanf(\"%d\", &n) == 1 ? SCALE * n * BUILD : 0);").text("main.c");
    let project =
        Project::of("src/main.c", source).with("Makefile", makefile).with("data/one", "1").with("data/zero", "0");
    Run::of(&mut project.command("make", "")).succeeds();
    project.verify("src -DSCALE=2 --build make").passes();
    project.verify("src -DSCALE=2 --build make --run 'bin/sim < data/zero'").passes();
    project.verify("src -DSCALE=2 --build make --run 'bin/sim < data/one'").fails(MEMORY, "annotated: 2");
    project.verify("src -DSCALE=2 --build make --run ./missing").refuses("exits with 127");
    project.verify("src -DSCALE=2 --build true").refuses("did not run GCC");
    project.verify("src -DSCALE=2 --build 'gcc src/main.c'").refuses("cannot build the serial program");
}

#[test]
fn headers_outside_the_given_folder_are_found() {
    let source = format!("#include \"../common/n.h\"\n#include \"steps.h\"\n{SMOOTHING}");
    let project = Project::of("my app/-main.c", source)
        .with("common/n.h", "#define N 50\n")
        .with("in c/steps.h", "#define STEPS 3\n");
    project.verify("'my app' -I 'in c' --all-safe").passes();
}

#[test]
fn a_directive_that_does_not_compile_is_an_error() {
    program("\n#pragma acc update self(nothing)\n").verify(".").refuses("builds, but not with OpenACC");
    program("\n#if BUILD\n#error genacc: N must be 9\n#endif\n")
        .verify(". --build 'gcc main.c'")
        .refuses("run `genacc annotate` with");
}

#[test]
fn a_run_that_never_ends_is_stopped() {
    let stopped = program("while (BUILD) {}").genacc("verify . --checks memory --timeout 3");
    assert!(stopped.code == Some(1) && stopped.stdout.to_string().contains("runs past its time limit"), "{stopped:?}");
}

#[test]
fn ctrl_c_leaves_no_scratch_folder() {
    let (project, scratch) = (program(""), Project::empty());
    // The program's parent is genacc, once the shell has replaced itself.
    let mut command = project.genacc_command("verify . --run");
    command.arg("kill -INT $PPID; exec sleep 100").env("TMPDIR", scratch.path("")).stdin(Stdio::null());
    Run::of(&mut command).refuses("interrupted; your files were not touched");
    assert_eq!(scratch.path("").read_dir().unwrap().count(), 0);
}

#[test]
fn a_libgomp_that_takes_no_device_refuses() {
    let project = program("");
    let stub = "void GOACC_parallel_keyed(int flags, void (*kernel)(void *), long count, void *data) { kernel(data); }";
    project.write("old/gomp.txt", stub);
    Run::of(&mut project.command("gcc", "-shared -fPIC -x c old/gomp.txt -o old/libgomp.so")).succeeds();
    let folder = project.path("old").display().to_string();
    project.write("old/cc", format!("#!/bin/sh\nexec gcc -B{folder} -Wl,-rpath,{folder} \"$@\"\n"));
    std::fs::set_permissions(project.path("old/cc"), std::fs::Permissions::from_mode(0o755)).unwrap();
    project.verify("main.c --cc old/cc").refuses("old/libgomp.so) does not accept genacc's device");
}

#[test]
fn updates_for_another_build_are_no_traffic() {
    let source = |other: &str| {
        format!(
            "static double a[10000];
            int main(void) {{
                for (int t = 0; t < 10; t++) {{
                    for (int i = 0; i < 10000; i++)
                        a[i] += i;
                    {other}
                }}
                return a[1] != 10;
            }}"
        )
    };
    let bytes = |other| Project::new(source(other)).verify(". --all-safe").passes().json["predicted"]["bytes"].clone();
    assert_eq!(bytes("\n#ifdef OTHER\na[t] = a[t + 1];\n#endif"), bytes(""));
}

#[test]
fn a_crash_of_the_serial_program_points_to_the_stack() {
    program("*(volatile int *)0 = 1;").verify(".").refuses("ulimit -s");
}
