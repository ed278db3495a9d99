//! Bad Fortran gives exit 2, a place and a next step, and nothing is written.

use super::FIXED_SMOOTHING;
use crate::support::Project;
use crate::support::errors::{Damage, check_error};

#[test]
fn a_missing_end() {
    check_error(("other.f", b"      END\n      SUBROUTINE S\n      X = 1\n"), ".", &["other.f:2: ", "END"]);
    check_error(("other.f90", b"\nmodule m\ncontains\nsubroutine s\nend\n"), ".", &["other.f90:2: ", "END"]);
}

#[test]
fn free_form_in_a_fixed_form_file() {
    check_error(("other.f", b"subroutine s\n      x = 1\nend\n"), ".", &["other.f:", "-ffree-form"]);
}

#[test]
fn an_unreadable_statement_harms_one_procedure() {
    let fill = |name, extra| format!("subroutine {name}(a)\nreal a(9)\n{extra}\ndo i = 1, 9\na(i) = i\nend do\nend\n");
    let (unreadable, readable) = (fill("first", "vendor magic a"), fill("second", ""));
    let project = Project::of("main.f90", format!("{unreadable}{readable}"));
    let run = project.genacc("annotate . --all-safe").succeeds();
    assert!(run.stderr.contains("main.f90:3: genacc cannot read `first`"), "{run:?}");
    assert!(project.text("main.f90").strip_prefix(&unreadable).is_some_and(|rest| rest.contains("!$acc")));
}

#[test]
fn a_missing_included_file() {
    let source = b"      SUBROUTINE S\n      INCLUDE 'absent.inc'\n      END\n";
    check_error(("other.f", source), ".", &["other.f:2: ", "absent.inc", "-I"]);
}

#[test]
fn a_missing_header() {
    check_error(("other.F90", b"\n#include \"absent.h\"\nend\n"), ".", &["other.F90:2: ", "absent.h", "-I"]);
}

#[test]
fn a_file_that_includes_itself() {
    check_error(("other.f90", b"\ninclude 'other.f90'\nend\n"), ".", &["other.f90:2: ", "includes itself"]);
}

#[test]
fn a_utf_16_file() {
    check_error(("other.f90", b"\xff\xfee\0n\0d\0"), ".", &["other.f90:1: ", "UTF-8"]);
}

#[test]
fn an_unknown_flag() {
    let project = Project::of("main.f", FIXED_SMOOTHING);
    for flag in ["no-such-option", "fixed-line-length-wide"] {
        let run = project.genacc(&format!("annotate . -f{flag}"));
        assert!(run.code == Some(2) && run.stderr.contains(flag) && run.stderr.contains("--help"), "{run:?}");
    }
    assert_eq!(project.text("main.f"), FIXED_SMOOTHING);
}

const FREE_SEED: &str = "module m
    integer , parameter :: k = 8
    type cell ; real ( k ) :: v ( 3 ) ; end type
    contains
    pure real function twice ( x ) ; real , intent ( in ) :: x ; twice = 2 * x ; end function
    end module
    program main
    use m , only : twice , box => cell
    real , allocatable , target :: a ( : , : ) , b ( : , : )
    real , pointer :: p ( : , : )
    type ( box ) :: cells ( 0 : 63 )
    read * , n
    allocate ( a ( n , n ) , b ( 0 : n , n ) )
    time : do t = 1 , 900
        do j = 2 , n - 1
            do i = 1 , n , 1
                b ( i , j ) = twice ( a ( i , j - 1 ) ) + cells ( i / 2 ) % v ( 1 )
            end do
        end do
        p => b ( 1 : n : 2 , : )
        where ( a > 0 ) a = a ** 2
        if ( sum ( p ) > 1 ) exit time
    end do time
    end program
";

const FIXED_SEED: &str = "      program main
      parameter ( n = 63 )
      real a ( n , n ) , b ( 0 : n * n ) , p ( 8 )
      common / c / a , b
      equivalence ( p ( 1 ) , b ( 2 ) )
      data t / 1 /
      f ( j ) = j * 2
      do 20 j = 2 , n
      do 20 i = 1 , n - 1 , 1
      if ( a ( i , j ) ) 10 , 20 , 30
   10 a ( i , j ) = f ( i ) +
     & b ( i + j )
   20 continue
   30 call s ( a ( 1 , 2 ) , n , * 30 )
      end
      subroutine s ( p , n , * )
      real p ( n , * )
      entry e ( p , n )
      do 10 i = 1 , n
   10 p ( i , 1 ) = p ( i , 2 ) / 3
      end
";

const KINDS: [&[&str]; 5] = [
    &["0", "1", "2", "3", "8", "63", "900", "n", "i", "j", "t", "-1", "0.5", "9223372036854775807_8", "'x'"],
    &["+", "-", "/", "*", "**", ">", ".and.", "//"],
    &["a", "b", "p", "cells", "f", "twice"],
    &["real", "integer", "complex", "logical", "character"],
    &["10", "20", "30"],
];

const DEBRIS: &[&str] =
    &["(", ")", "'", "&", ";", "\t", "\0", "\r", "9h", "é", "\n      end\n", "\n      contains\n", "\n!$acc\n"];

#[test]
fn damaged_free_form_never_crashes() {
    Damage { file: "main.f90", seed: FREE_SEED, kinds: &KINDS, debris: DEBRIS }.check_no_crash();
}

#[test]
fn damaged_fixed_form_never_crashes() {
    Damage { file: "main.f", seed: FIXED_SEED, kinds: &KINDS, debris: DEBRIS }.check_no_crash();
}
