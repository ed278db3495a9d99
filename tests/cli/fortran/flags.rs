//! Compiler flags that change what a source means. Each turns one verdict around.

use crate::support::Project;

/// `source` has the mark `VERDICT`.
#[track_caller]
fn check_flag(file: &str, source: &str, without: &str, (flag, with): (&str, &str)) {
    Project::of(file, source.replace("VERDICT", without)).check_and_compile("");
    Project::of(file, source.replace("VERDICT", with)).check_and_compile(flag);
}

#[test]
fn longer_lines() {
    let source = "
      SUBROUTINE S(A)
      REAL A(100)
      DO 10 I = 2, 100 ! VERDICT
   10 A(I) = 1                                                          +A(I-1)
      END";
    for flag in ["-ffixed-line-length-132", "-ffixed-line-length-none"] {
        check_flag("main.f", source, "offload", (flag, "serial: dependence"));
    }
}

#[test]
fn a_wider_default_real() {
    let source = "
      SUBROUTINE S
      DOUBLE PRECISION B(100)
      REAL*8 D(200)
      COMMON A(100), B
      EQUIVALENCE (D, A)
      DO 10 I = 1, 49 ! VERDICT
   10 B(I) = D(I+99)
      END";
    check_flag("main.f", source, "parallel", ("-fdefault-real-8 -fdefault-double-8", "serial"));
    check_flag("main.f", source, "parallel", ("-fdefault-real-8", "serial"));
}

#[test]
fn static_local_variables() {
    let source = "
      SUBROUTINE S(A)
      REAL A(100)
      DO 10 I = 1, 100 ! VERDICT
   10 A(I) = HELD(A(I))
      END
      FUNCTION HELD(X)
      IF (X .GT. 0) T = X
      HELD = T
      END";
    check_flag("main.f", source, "parallel", ("-fno-automatic", "serial"));
}

#[test]
fn initialized_local_variables() {
    let source = "
        subroutine s(total)
            real :: w(500), total
            do i = 1, 500
                w(i) = w(i) + i
            end do
            total = w(7)
        end
        call s(x)
        call s(y)
        print *, x, y
        end";
    let project = Project::of("main.f90", source);
    project.verify(". --all-safe --checks memory -finit-real=zero").passes();
    assert!(project.annotate("--all-safe -finit-local-zero").contains("copy(w)"));
}

#[test]
fn the_other_source_form() {
    let source = "
      subroutine s(a)
      real a(100)
      do i = 1, 100 ! VERDICT
call pause
      a(i) = i
      end do
      end";
    check_flag("main.f", source, "offload", ("-ffree-form", "serial"));
    check_flag("main.f90", source, "serial", ("-ffixed-form", "offload"));
}

#[test]
fn directives_follow_the_form_that_is_given() {
    for (file, flag, like) in [("main.f", "-ffree-form", "main.f90"), ("main.f90", "-ffixed-form", "main.f")] {
        let source = super::FIXED_SMOOTHING;
        assert_eq!(Project::of(file, source).annotate(flag), Project::of(like, source).annotate(""));
    }
}

#[test]
fn cpp_preprocesses_any_extension() {
    let source = "
#define lag 1
        subroutine s(a)
            real :: a(101)
            do i = 1, 100 ! VERDICT
                a(i) = a(i + lag - SHIFT)
            end do
        end";
    for (shift, verdict) in [(1, "offload"), (0, "serial: dependence")] {
        let project = Project::of("main.f90", source.replace("VERDICT", verdict));
        project.check_verdicts(&format!("--all-safe --cpp -DSHIFT={shift}"));
    }
}

/// With the flag, `b` in `s` is that of its host, which overlaps `a`.
#[test]
fn private_modules() {
    let source = "
        module hidden
            ACCESS
            real :: b(100)
        end module
        module host
            real :: a(100), b(100)
            equivalence (a, b)
        contains
            subroutine s
                use hidden
                use iso_fortran_env
                integer(int32) :: i
                do i = 2, 100 ! VERDICT
                    a(i) = b(i - 1)
                end do
            end subroutine
        end module";
    check_flag("main.f90", &source.replace("ACCESS", ""), "parallel", ("-fmodule-private", "serial: dependence"));
    for access in ["public", "public :: b"] {
        check_flag("main.f90", &source.replace("ACCESS", access), "parallel", ("-fmodule-private", "parallel"));
    }
}

#[test]
fn backslashes_end_no_string() {
    let source = r"
        real :: a(100)
        print *, 'one\ntwo\'; a = 1
        do i = 2, 100 ! offload
            a(i) = a(i) + i
        end do
        print *, a(7)
        end";
    let project = Project::of("main.f90", source).with("other.f90", "subroutine other\nend\n");
    project.check_and_compile("-fbackslash");
    project
        .genacc_quoted("annotate --build 'gfortran -c -fbackslash main.f90 && gfortran main.o other.f90'")
        .refuses("differ in `-fbackslash`");
}
