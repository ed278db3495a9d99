//! Code that only another build has, which must find its data current.

use super::time_loop::TimeLoop;
use crate::support::changes::Change;
use crate::support::runs::check_program;
use crate::support::{Project, Run};

#[test]
fn a_macro_has_another_body() {
    TimeLoop {
        top: "! test: build=-DDEBUG
            #ifdef DEBUG
            #define CHECK(x) print *, x(9)
            #define PROBE u(8)
            #else
            #define CHECK(x)
            #define PROBE 0
            #endif",
        between: "if (t == 5) then
            CHECK(u)
            else
            print *, PROBE
            end if",
        ..TimeLoop::default()
    }
    .keeps_its_results();
}

#[test]
fn a_macro_computes_other_subscripts() {
    TimeLoop {
        top: "! test: build=-DDEBUG
            #ifdef DEBUG
            #define AT(i) (n+1-(i))
            #else
            #define AT(i) (i)
            #endif",
        between: "print *, u(AT(9))",
        ..TimeLoop::default()
    }
    .keeps_its_results();
}

#[test]
fn a_macro_in_a_branch_names_the_data() {
    TimeLoop {
        top: "! test: build=-DDEBUG
            #define SHOW print *, u(9)",
        between: "#ifdef DEBUG
            SHOW
            #endif",
        ..TimeLoop::default()
    }
    .keeps_its_results();
}

#[test]
fn a_procedure_has_two_bodies() {
    TimeLoop {
        top: "! test: build=-DDEBUG",
        between: "call check()",
        externals: "#ifdef DEBUG
            subroutine check()
            use m
            print *, u(9)
            end subroutine
            #else
            subroutine check()
            end subroutine
            #endif",
        ..TimeLoop::default()
    }
    .keeps_its_results();
}

#[test]
fn only_another_build_has_the_procedure() {
    TimeLoop {
        top: "! test: build=-DDEBUG",
        procedures: "#ifdef DEBUG
            subroutine show()
            print *, u(9)
            end subroutine
            #endif",
        between: "#ifdef DEBUG
            call show()
            #endif",
        ..TimeLoop::default()
    }
    .keeps_its_results();
}

#[test]
fn a_branch_reads_a_component() {
    TimeLoop {
        top: "! test: build=-DDEBUG",
        module: "type state
            real(8), allocatable :: a(:)
            end type",
        start: "type(state) :: s
            allocate(s%a(n))
            s%a = 1",
        kernel: "s%a(i) = 0.5d0*s%a(i) + t",
        between: "#ifdef DEBUG
            print *, s%a(9)
            #endif",
        ..TimeLoop::default()
    }
    .keeps_its_results();
}

#[test]
fn a_branch_sets_a_pointer() {
    TimeLoop {
        top: "! test: build=-DDEBUG",
        start: "real(8), pointer :: p(:)
            real(8), target :: v(n) = 2
            p => v
            #ifdef DEBUG
            p => u
            #endif",
        between: "print *, p(9)",
        ..TimeLoop::default()
    }
    .keeps_its_results();
}

#[test]
fn a_branch_returns() {
    TimeLoop {
        top: "! test: build=-DDEBUG",
        procedures: "subroutine relax(x)
            real(8) :: x(n)
            integer :: j, k
            do k = 1, 9
            do j = 1, n
            x(j) = x(j)/2 + k
            end do
            #ifdef DEBUG
            if (k == 3) return
            #endif
            end do
            end subroutine",
        start: "real(8) :: v(n) = 1
            call relax(v)
            print *, v(9)",
        ..TimeLoop::default()
    }
    .keeps_its_results();
}

#[test]
fn a_branch_passes_other_arguments() {
    TimeLoop {
        top: "! test: build=-DDEBUG",
        procedures: "subroutine fill(x, k)
            real(8) :: x(*)
            integer :: j, k
            do j = 1, k
            x(j) = j
            end do
            end subroutine",
        start: "real(8) :: v(100), w(90000)
            call fill(v, 100)
            #ifdef DEBUG
            call fill(w, 90000)
            print *, sum(w)
            #endif",
        ..TimeLoop::default()
    }
    .keeps_its_results();
}

#[test]
fn a_branch_passes_one_array_twice() {
    TimeLoop {
        top: "! test: build=-DDEBUG",
        procedures: "subroutine add(x, y, k, r)
            integer :: j, k
            real(8) :: x(k), y(k), r
            do j = 1, k
            r = r + y(j)
            end do
            do j = 1, k - 1
            x(j + 1) = y(j) + 1
            end do
            end subroutine",
        start: "real(8) :: v(100), w(100), total
            v = 1; w = 2; total = 0
            call add(v, w, 100, total)
            #ifdef DEBUG
            call add(w, w, 100, w(50))
            print *, sum(w)
            #endif",
        ..TimeLoop::default()
    }
    .keeps_its_results();
}

#[test]
fn macros_for_kinds_and_bounds_leave_a_loop_alone() {
    TimeLoop {
        top: "#ifdef SINGLE
            #define VALUE(x) real(x, kind=4)
            #define CHOOSE(x, y) x
            #else
            #define VALUE(x) real(x, kind=8)
            #define CHOOSE(x, y) y
            #endif
            #define LAST CHOOSE(500, n)",
        start: "real(8) :: v(n) = 1",
        kernel: "u(i) = VALUE(2)*v(LAST)",
        ..TimeLoop::default()
    }
    .has_verdict("offload");
}

#[test]
fn a_header_has_the_branch() {
    let program = TimeLoop { top: "! test: build=-DDEBUG", between: "#include \"debug.inc\"", ..TimeLoop::default() };
    check_program(&program.project("@par").with("debug.inc", "#ifdef DEBUG\nprint *, u(9)\n#endif\n"));
}

#[test]
fn debug_lines_and_openmp_lines_get_updates() {
    let source = "
! test: build=-fd-lines-as-code
! test: build=-fopenmp
      double precision u(500), v(500)
      u = 1
      v = 2
      do k = 1, 5
         do i = 1, 500 ! @par
            u(i) = u(i)/2 + k
            v(i) = v(i)/2 + k
         end do
d        print *,
d    &      u(9)
         continue
c$       print *, v(9)
      end do
      print *, u(8), v(8)
      end";
    check_program(&Project::of("main.f", source));
}

#[test]
fn openmp_lines_are_code_with_its_macro() {
    let source = "
        subroutine s(a)
            real :: a(100)
            do i = 2, 100 ! VERDICT
                a(i) = i
                !$ a(i) = a(i-1)
            end do
        end";
    Project::of("main.f90", source.replace("VERDICT", "host: inactive-code")).check_verdicts("--all-safe");
    Project::of("main.f90", source.replace("VERDICT", "serial: dependence")).check_verdicts("--all-safe -D_OPENMP");
}

#[test]
fn another_bound_subscript_or_attribute_stops_the_build() {
    let program = |other: &str, own: &str, declared: &str, update: &str| {
        let head = format!("#ifdef OTHER\n#define {other}\n#else\n#define {own}\n#endif\n! Don't read /* as C.");
        Project::of(
            "main.F90",
            format!("{head}\n{declared} :: u(400)\nn = 100\nu = 1\n{update}\nend do\nprint *, sum(u)\nend\n"),
        )
    };
    let (flags, plain) = (Change::Flags("-DOTHER"), "do i = 1, n\nu(i) = u(i) + i");
    program("LAST(n) (3*n)", "LAST(n) (n)", "real", "do i = 1, LAST(n)\nu(i+n) = u(i) + 1").stops(flags);
    program("BY -", "BY *", "real", "do i = 2, n\nu(i) = u(i BY 1) + 1").stops(flags);
    program("KEPT ,save", "KEPT", "real KEPT", plain).stops(flags);
    program("KEPT ,save", "KEPT", "real KEPT", plain).follows(Change::None);
    program("NUMBER real(kind=8)", "NUMBER real*4", "NUMBER", plain).follows(flags);
}

#[test]
fn other_storage_for_a_variable_stops_the_build() {
    let program = |declaration: &str| {
        let work = "u = 1\ndo i = 1, 199\nv(i) = u(i) + i\nend do\nprint *, v(9)\nend\n";
        Project::of("main.F90", format!("real u(200), v(200)\n#ifdef OTHER\n{declaration}\n#endif\n{work}"))
    };
    for declaration in ["save", "SAVE :: v", "equivalence (u(2), v(1))", "common /work/ v", "data v /200*3./"] {
        program(declaration).stops(Change::Flags("-DOTHER"));
    }
    program("integer, save :: calls(size(u)) = 0").follows(Change::Flags("-DOTHER"));
}

#[test]
fn a_logical_parameter_that_a_proof_needs_is_tested() {
    let source = "logical, parameter :: in_place = .false.
        real :: u(200) = 1
        do i = 2, 200
            if (in_place) u(i) = u(i-1)
            u(i) = u(i) + i
        end do
        print *, sum(u)
        end";
    Project::of("main.f90", source).follows(Change::None);
    Project::of("main.f90", source).stops(Change::Edit(".false.", ".true."));
}

#[test]
fn another_builds_lag_is_no_race() {
    let program = |head: &str| {
        let work = "do i = 101, 200\nu(i) = u(i+(LAG)) + i\nend do\nprint *, sum(u)\nend\n";
        Project::of("main.F90", format!("real :: u(200) = 1\n{head}\n{work}"))
    };
    for choice in ["lag = -1\n#ifndef OTHER\nlag = 0\n#endif", "#ifdef OTHER\nlag = -1\n#else\nlag = 0\n#endif"] {
        assert!(!program(choice).annotate("--all-safe").contains("acc parallel"));
    }
    program("#ifdef OTHER\n#define LAG -1_4\n#else\n#define LAG 0_4\n#endif").stops(Change::Flags("-DOTHER"));
    program("parameter (none = 0)\n#ifndef LAG\n#define LAG none\n#endif").stops(Change::Flags("-DLAG=-1"));
    assert!(!program("real(4) c\n#define LAG -kind(c)/8").annotate("--all-safe").contains("acc parallel"));
    program("#ifndef LAG\n#define LAG -100\n#endif").stops(Change::Flags("-DLAG=-1"));
}

#[test]
fn an_update_that_another_build_leaves_out_serves_no_later_code() {
    let source = "real :: u(200) = 1\ndo k = 1, 4\ndo i = 1, 200\nu(i) = u(i) + i\nend do
#ifndef QUIET\nprint *, u(3)\n#endif\nprint *, u(5)\nend do\nend\n";
    Project::of("main.F90", source).follows(Change::Flags("-DQUIET"));
}

#[test]
fn another_build_may_add_an_arm_or_use_a_statement_function() {
    let program = |before: &str, added: &str, after: &str| {
        let head =
            "real :: u(200) = 1\nnamelist /state/ u\nat(k) = u(k)\ndo m = 1, 4\ndo i = 1, 200\nu(i) = u(i) + i\nend do";
        Project::of(
            "main.F90",
            format!("{head}\n{before}\n#ifdef OTHER\n{added}\n#endif\n{after}\nend do\nprint *, u(2)\nend\n"),
        )
    };
    let flags = Change::Flags("-DOTHER");
    program("if (m == 1) then\nu(1) = u(9)", "else\nu(2) = u(9)", "end if").stops(flags);
    program("select case (m)\ncase (1)\nu(1) = 0", "case (2)\nprint *, u(9)", "end select").stops(flags);
    program("", "print *, at(7)", "").follows(flags);
    program("", "write(*, nml=state)", "").follows(flags);
    program("", "if (m > 1) then\nprint *, u(7)\nelse\nprint *, m\nend if", "").follows(flags);
}

#[test]
fn a_build_that_drops_a_headers_assignment_stops() {
    let source = "real :: u(200) = 1\nlag = 1\n#include \"reset.h\"
do i = 2, 200\nu(i) = u(i-lag) + i\nend do\nprint *, u(9)\nend\n";
    Project::of("main.F90", source).with("reset.h", "#ifndef OTHER\nlag = 0\n#endif\n").stops(Change::Flags("-DOTHER"));
}

#[test]
fn a_build_that_gives_a_name_another_meaning_stops() {
    let program = |other: &str, own: &str, statement: &str| {
        let modules = "module a\nparameter (k = 1)\nend module\nmodule b\nparameter (k = 2)\nend module";
        let work = "real :: u(200) = 1\ndo m = 1, 4\ndo i = 1, 200\nu(i) = u(i) + i\nend do";
        Project::of(
            "main.F90",
            format!("{modules}\n#ifdef OTHER\n{other}\n#else\n{own}\n#endif\n{work}\n{statement}\nend do\nend\n"),
        )
    };
    let flags = Change::Flags("-DOTHER");
    program("use b", "use a", "print *, u(k)").stops(flags);
    program("real w(2)", "real w(1)", "print *, u(size(w))").stops(flags);
    program("real x(2)", "", "x = u(9)\nprint *, x").stops(flags);
    program("real, save :: &\nw", "real :: w", "print *, u(9)").stops(flags);
    program("real t0", "", "print *, u(9)").follows(flags);
    program("#define PART 7:9", "#define PART 1", "print *, u(PART)").stops(flags);
    program("real(8) w(2)", "real(4) w(2)", "print *, u(size(w))").follows(flags);
    program("#define TRACE", "#define TRACE if (.false.)", "TRACE print *, u(9)").stops(flags);
}

#[test]
fn a_branch_calls_a_procedure_that_takes_no_arguments() {
    let source = "! test: build=-DDEBUG
        module fields
            real(8), allocatable :: u(:), v(:)
            integer :: n
        contains
            subroutine report
                total = 0
                do i = 1, n
                    total = total + real(u(i) + v(i))
                end do
                print *, nint(total)
            end subroutine
        end module
        use fields
        n = 300
        allocate (u(n), v(n), source=1d0)
        call report
        do k = 1, 5
            do i = 2, n ! @par
                u(i) = u(i) + v(i - 1)
            end do
#ifdef DEBUG
            call report
#endif
        end do
        print *, u(9)
        end
    ";
    check_program(&Project::of("main.F90", source));
}

/// `update` is the time loop's last statement, and `end` stands below the program.
fn with_a_branch_in_its_kernel(macro_name: &str, update: &str, end: &str) -> Project {
    let source = format!(
        "program main
  real(8), allocatable :: u(:), v(:)
  allocate (u(N), v(N))
  u = 1
  v = 2
  do it = 1, STEPS
    do i = 2, N - 1
#ifdef {macro_name}
      v(i) = v(i-1) + u(i)
#else
      v(i) = sin(u(i-1) + u(i+1) + i)
#endif
    end do
    {update}
  end do
  print *, u(9)
end program
{end}"
    );
    Project::of("main.F90", source)
}

const COPY: &str = "do i = 1, N\n      u(i) = v(i)\n    end do";
const LARGE: &str = "-DN=4000000 -DSTEPS=500";
const SMALL: &str = "-DN=400 -DSTEPS=3";

fn complaint(project: &Project, flags: &str) -> String {
    Run::of(&mut project.command("gfortran", &format!("-fsyntax-only {SMALL} {flags} main.F90"))).stderr
}

#[test]
fn other_builds_stop_where_their_code_would_keep_the_gain_down() {
    let project = with_a_branch_in_its_kernel("SCAN", COPY, "");
    let serial = project.run_on_host(SMALL, "");
    let run = project.genacc(&format!("annotate . {LARGE}")).succeeds();
    assert!(run.stderr.contains("the plan is for this build's"), "{}", run.stderr);
    let device = project.run_on_device(SMALL, "");
    assert!(device.agrees_with(&serial) && device.launches == 6, "{device:?}");
    assert!(complaint(&project, "-fopenacc -DSCAN").contains("genacc: annotate again"));
    assert_eq!(complaint(&project, "-DSCAN"), "");
}

#[test]
fn a_branch_stays_open_if_no_test_can_stop_its_build() {
    for (name, end) in [("SCAN", "#undef SCAN\n"), ("_OPENMP", "")] {
        let report = with_a_branch_in_its_kernel(name, COPY, end).explain(&format!("{LARGE} --no-hints"));
        assert!(!report.loop_at("main.F90", 7).parallel, "{name}");
    }
}

#[test]
fn code_that_is_restructured_for_one_build_stops_the_others_for_good() {
    let project = with_a_branch_in_its_kernel("SCAN", "u(:) = v(:)", "");
    let (serial, original) = (project.run_on_host(SMALL, ""), project.text("main.F90"));
    project.genacc(&format!("annotate . {LARGE} --restructure")).succeeds();
    let device = project.run_on_device(SMALL, "");
    assert!(device.agrees_with(&serial) && device.launches >= 6, "{device:?}\n{}", project.text("main.F90"));
    assert!(complaint(&project, "-DSCAN").contains("run genacc strip"));
    project.genacc("strip .").succeeds();
    assert_eq!(project.text("main.F90"), original);
}
