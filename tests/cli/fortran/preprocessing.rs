//! `.F` and `.F90` files, whose directives must hold in other builds too.

use crate::support::Project;
use crate::support::runs::check_program;

#[test]
fn macros_and_headers_are_expanded() {
    let source = "
#include \"lag.h\"
#define AT(k) a(k)
      subroutine s(a)
      real a(101)
      do i = 1, 100 ! offload
         AT(i) = AT(i + LAG - SHIFT)
      end do
      do i = 1, 100 ! serial: dependence
         AT(i) = AT(i + LAG)
      end do
      end";
    for file in ["main.F", "main.F90"] {
        Project::of(file, source).with("lag.h", "#define LAG 1\n").check_and_compile("-DSHIFT=1");
    }
}

#[test]
fn clauses_name_the_macros() {
    let source = "
! test: build=-DPoints=150
! test: needs=(1:Points)
#ifndef Points
#define Points 100
#endif
      double precision a(Points)
      a = 1
      call twice(a)
      print *, sum(a)
      end
      subroutine twice(x)
      double precision x(*)
      do i = 1, Points ! @par
         x(i) = 2*x(i)
      end do
      end";
    for file in ["main.F", "main.F90"] {
        check_program(&Project::of(file, source));
    }
}

#[test]
fn inactive_code_gets_its_updates() {
    let source = "
! test: build=-DDEBUG
! test: needs=update
      double precision a(1000)
      a = 1
      do k = 1, 5
         do i = 1, 1000 ! @par
            a(i) = a(i)/2 + i
         end do
#ifdef DEBUG
         print *, a(7)
         a(8) = -1
#endif
      end do
      print *, sum(a)
      end";
    for file in ["main.F", "main.F90"] {
        check_program(&Project::of(file, source));
    }
}

#[test]
fn inactive_code_keeps_its_loop_on_the_host() {
    let source = "
        subroutine s(a)
            real :: a(100)
#ifndef DEBUG
            do i = 1, 100 ! offload
                a(i) = i
            end do
#endif
            do i = 2, 100 ! host: inactive-code
                a(i) = i
#ifdef DEBUG
                a(i) = a(i-1)
#endif
            end do
        end";
    Project::of("main.F90", source).check_and_compile("");
}

#[test]
fn concatenation_is_no_comment() {
    let source = "
        subroutine s(a)
            real :: a(100)
            do i = 2, 100 ! parallel
                a(i) = len('a' // 'b') + a(i)
            end do
            do i = 2, 100 ! serial: dependence
                a(i) = len('a' // 'b') + a(i-1)
            end do
        end";
    Project::of("main.F90", source).check_and_compile("");
}
