//! Builds that run the preprocessor as a step of their own, and compile what it writes.

use crate::support::{Project, Run};

const GRID: &str = "module grid
#include \"sizes.h\"
  real :: a(SIZE), b(SIZE)
end module
";

/// Free form in a `.F` file. Only the step's `-DWEIGHT` makes it compile.
const MAIN: &str = "#include \"sizes.h\"
program sim
  use grid
#ifdef __GFORTRAN__
  this is for another build
#endif
  a = 1
  do k = 1, 3
    do i = 1, 50
      a(i + SIZE - 50) = WEIGHT * a(i) + i
    end do
  end do
  print *, a(60), len(__FILE__) > 0
end
";

/// `none.F` and `nothing.F` give the same text. `make` deletes the files in `out` that only lead to objects.
const MAKEFILE: &str = "CPPFLAGS = -Iinclude -DWEIGHT=0.5
.SUFFIXES:
sim: out/none.o out/nothing.o out/grid.o out/main.o
\tgfortran $(FFLAGS) -o sim $^ $(LDFLAGS)
out/%.o: out/%.f90
\tgfortran $(FFLAGS) -Jout -c $< -o $@
out/%.f90: src/%.F
\t@mkdir -p out
\tSTEP
";

const CPP: &str = "/usr/bin/cpp -P -traditional $(CPPFLAGS) $< $@";

fn project(step: &str) -> Project {
    let spare = |name| format!("#ifdef SPARE\nsubroutine {name}\nend\n#endif\n");
    Project::of("src/main.F", MAIN)
        .with("src/grid.F", GRID)
        .with("src/none.F", spare("none"))
        .with("src/nothing.F", spare("nothing"))
        .with("include/sizes.h", "#ifndef SIZE\n#define SIZE 100\n#endif\n")
        .with("Makefile", MAKEFILE.replace("STEP", step))
}

fn make(project: &Project, variables: &[&str]) -> Run {
    Run::of(project.command("make", "-B").args(variables))
}

#[test]
fn the_source_is_annotated_however_the_step_is_written() {
    for step in [
        CPP,
        "cpp -traditional-cpp $(CPPFLAGS) $< > $@",
        "cpp -P $(CPPFLAGS) -o $@ $<",
        "cat $< | /usr/bin/cpp -P -traditional $(CPPFLAGS) | sed '/^ *$$/d' > $@.new && mv $@.new $@",
        "cd out && gfortran -E -P -U__GFORTRAN__ -I ../include -D WEIGHT=0.5 ../$< -o $*.f90",
    ] {
        let project = project(step);
        let run = project.genacc_quoted("annotate --all-safe --build make").succeeds();
        assert!(project.text("src/main.F").contains("!$acc parallel loop"), "{step}: {}", run.stderr);
        assert!(!run.stderr.contains("gets no directives"), "{step}: {}", run.stderr);
    }
}

#[test]
fn a_run_is_counted_and_verified_at_the_sources_lines() {
    let project = project(CPP).with("Makefile", MAKEFILE.replace("STEP", CPP) + ".SECONDARY:\n");
    // What an earlier build has left is not taken for a source.
    make(&project, &[]).succeeds();
    let left = project.text("out/main.f90");
    project.genacc_quoted("annotate --all-safe --build make --run ./sim").succeeds();
    project.genacc_quoted("annotate --all-safe --check --build make --run ./sim").succeeds();
    assert_eq!(project.text("out/main.f90"), left);
    project.verify("--build make").passes();
    project.genacc("strip src").succeeds();
    assert_eq!(project.text("src/main.F"), MAIN);
    let racing = MAIN.replace("    do i", "    !$acc parallel loop\n    do i").replace("SIZE - 50", "1");
    project.write("src/main.F", racing);
    project.verify("--build make").fails(1, "write: src/main.F:11");
}

#[test]
fn a_step_without_the_macro_cannot_hide_another_build() {
    let project = project(CPP);
    let run = project.genacc_quoted("annotate --all-safe --build make").succeeds();
    assert!(run.stderr.contains("CPPFLAGS += -D_OPENACC=201711"), "{}", run.stderr);
    let port = "FFLAGS=-fopenacc -foffload=disable";
    let fails = |flags: &str, message: &str| {
        let run = make(&project, &[port, &format!("CPPFLAGS=-Iinclude -DWEIGHT=0.5 {flags}")]);
        assert!(run.code != Some(0) && run.stderr.contains(message), "{flags}: {}", run.stderr);
    };
    fails("-DSIZE=60", "genacc: run cpp with -D_OPENACC");
    fails("-DSIZE=60 -D_OPENACC", "genacc: annotate again");
    make(&project, &[port, "CPPFLAGS=-Iinclude -DWEIGHT=0.5 -D_OPENACC"]).succeeds();
    make(&project, &[]).succeeds();
    project
        .genacc("translate src -ffree-form -Iinclude --emit openmp-target")
        .refuses("a preprocessor step of its own");
}

#[test]
fn fixed_form_follows_the_generated_file() {
    let source = "      REAL A(100)\n      DO 10 I = 1,\n     &  100\nC     Fill it\n   10 A(I) = WEIGHT * I\n\
        #ifdef _OPENACC\n      K = 1\n#endif\n      PRINT *, A(7)\n      END\n";
    let project = Project::of("main.F90", source);
    let build = "--build 'cpp -P -traditional -DWEIGHT=2 main.F90 > m.f && gfortran m.f'";
    project.genacc_quoted(&format!("annotate --all-safe {build}")).succeeds();
    assert!(project.text("main.F90").contains("genacc: run cpp"));
    project.verify(build).passes();
    let script = "cpp -P -traditional -DWEIGHT=2 main.F90 > m.f && gfortran -fopenacc -fsyntax-only m.f";
    assert!(Run::of(project.command("sh", "-c").arg(script)).stderr.contains("run cpp with -D_OPENACC"));
}

#[test]
fn what_genacc_would_read_otherwise_is_refused() {
    let refuses = |project: Project, message: &str| {
        let before = project.files();
        project.genacc_quoted("annotate --all-safe --build make").refuses(message);
        assert_eq!(project.files(), before);
    };
    let filtered = "cpp -P -traditional $(CPPFLAGS) $< | sed 's/real/real(8)/; s/+ i$$/- i/; 1i !' > $@";
    refuses(project(filtered), "compiles none with the resulting text");
    // Without -traditional, `//` starts a comment.
    let joined = MAIN.replace("> 0", "> 0, 'a' // 'b'");
    refuses(project("cpp -P $(CPPFLAGS) $< $@").with("src/main.F", joined), "makes other code of this");
    let twice = MAKEFILE.replace("STEP", CPP).replace("-Jout", "-Jout -cpp -Db=c");
    refuses(project(CPP).with("Makefile", twice), "preprocesses this file twice");
    let shadowed = project(CPP)
        .with("src/grid.F", GRID.replace("end module", "  include 'more.inc'\nend module"))
        .with("src/more.inc", "real :: c(100)\n")
        .with("out/more.inc", "real :: c(100)\nequivalence (a, c)\n");
    refuses(shadowed, "includes another `more.inc`");
    let outside = project(CPP);
    outside.write("Makefile", MAKEFILE.replace("STEP", &CPP.replace("$@", &outside.path("a.f90").to_string_lossy())));
    refuses(outside, "which is in your own tree");
}

#[test]
fn a_filtered_file_is_only_read() {
    let project = project("cpp -P -traditional $(CPPFLAGS) $< | sed 's/+ i$$/- i/' > $@");
    project.write("Makefile", project.text("Makefile") + ".SECONDARY:\n");
    make(&project, &[]).succeeds();
    let before = project.files();
    let run = project.genacc_quoted("annotate --all-safe --build make").succeeds();
    assert!(run.stderr.contains("src/main.F gets no directives, since the build preprocesses"), "{}", run.stderr);
    assert_eq!(project.files(), before);
}

#[test]
fn cmake_with_ninja_preprocesses_every_file() {
    // These are Ninja's commands.
    let build = "--build 'gfortran -cpp -DWEIGHT=2 -O2 -E main.f90 -o main.f90-pp.f90 \
        && gfortran -DWEIGHT=2 -O2 -fpreprocessed -c main.f90-pp.f90 -o main.o && gfortran main.o'";
    let project =
        Project::of("main.f90", "real :: a(100)\ndo i = 1, 100\n  a(i) = WEIGHT * i\nend do\nprint *, a(7)\nend\n");
    project.genacc_quoted(&format!("annotate --all-safe {build} --run ./a.out")).succeeds();
    project.verify(build).passes();
}
