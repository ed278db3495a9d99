//! Receivers and sources: host statements that touch a few elements of a resident field, which arrays of subscripts choose.

use crate::support::Project;
use crate::support::runs::check_program;

/// `u` has 313 KiB. `kernel` is one more statement in the nest, and `probe` runs for each of `count` places.
fn in_fortran(count: &str, kernel: &str, probe: &str, settings: &str) {
    let source = format!(
        "program main
          integer, parameter :: n = 200
          real(8) :: u(0:n-1, 0:n-1)
          integer :: ix(-1:n), place(2, n)
          m = {count}
          do k = 1, n
            if (k == 0) print *, k
            ix(k) = mod(7*k, n)
            place(1, k) = k - 1
            place(2, k) = mod(13*k, n)
          end do
          u = 1
          do it = 1, 20
            do j = 0, n-1 ! @par
              {kernel}
              do i = 0, n-1
                u(i,j) = 0.5d0*u(i,j) + i + 3*j
              end do
            end do
            do k = 1, m
              {probe}
            end do
          end do
          print *, u(7, 13), u(14, 26)
        end program
        {settings}\n"
    );
    check_program(&Project::of("main.f90", source));
}

const RECEIVER: &str = "print *, u(ix(k), place(2, k))";

#[test]
fn a_receiver_fetches_its_own_column() {
    in_fortran("2", "", RECEIVER, "! test: max-kb=800\n! test: needs=place(2,k):place(2,k)");
}

#[test]
fn a_source_sends_its_own_column() {
    in_fortran("2", "", "u(ix(k), place(2, k)) = u(ix(k), place(2, k)) + it", "! test: max-kb=900");
}

#[test]
fn places_that_a_kernel_moves_fetch_the_whole_field() {
    in_fortran("2", "place(2, j+1) = mod(j + it, n)", RECEIVER, "! test: lacks=place(2,k):");
}

#[test]
fn a_place_that_its_own_statement_sets_is_not_read_ahead() {
    let probe = "write (line, *) it, k\nread (line, *) ix(k), u(1, ix(k))";
    let source = format!(
        "character(40) :: line\nreal(8) :: u(200, 200)\ninteger :: ix(2)\nu = 1\nix = 1\ndo it = 1, 9
        do j = 1, 200 ! @par\ndo i = 1, 200\nu(i,j) = u(i,j) + i\nend do\nend do
        do k = 1, 2\n{probe}\nend do\nend do\nprint *, u(1, :9)\nend\n"
    );
    check_program(&Project::of("main.f90", source));
}

#[test]
fn the_length_of_the_list_chooses_between_elements_and_the_whole_field() {
    for settings in ["// test: max-kb=17000", "// test: arg=1\n// test: needs=[at[k]:1]"] {
        let source = format!(
            "#include <stdio.h>
            static double u[1000000];
            static int at[5000];
            int main(int argc, char **argv) {{
                int count = argc > 1 ? 5000 : 3;
                double sum = 0;
                for (int k = 1; k < 5000; k++)
                    at[k] = (at[k - 1] + k * k) % 999983;
                for (int t = 0; t < 10; t++) {{
                    for (int i = 0; i < 1000000; i++) // @par
                        u[i] += i + t;
                    for (int k = 0; k < count; k++) {{
                        sum = 0.5 * sum + u[at[k]];
                    }}
                }}
                printf(\"%f\\n\", sum);
            }}
            {settings}\n"
        );
        check_program(&Project::new(source));
    }
}

/// `v` is read and `u` written on the host, in a procedure of their own.
fn in_callee(callee: &str, call: &str, settings: &str) {
    let source = format!(
        "module fields
          integer, parameter :: n = 300
          real(8) :: u(n,n), v(n,n)
        contains
          subroutine inject(it)
            {callee}
          end subroutine
        end module
        program main
          use fields
          u = 1
          v = 0
          do it = 1, 400
            do j = 2, n-1 ! @par
              do i = 2, n-1
                v(i,j) = sqrt(u(i-1,j)**2 + u(i,j+1)**2 + 1)
              end do
            end do
            do j = 2, n-1 ! @par
              do i = 2, n-1
                u(i,j) = 0.5d0*v(i,j)
              end do
            end do
            {call}
          end do
          print *, u(5,7), u(9,3), v(6,7)
        end program
        {settings}\n"
    );
    check_program(&Project::of("main.f90", source));
}

const SOURCE_AND_OUTPUT: &str = "if (mod(it, 200) == 0) then\nprint *, sum(v)\nend if\nu(5,7) = u(5,7) + it";

#[test]
fn a_callee_without_kernels_moves_only_what_it_touches() {
    in_callee(SOURCE_AND_OUTPUT, "call inject(it)", "! test: max-kb=8000\n! test: needs=if_present");
}

#[test]
fn a_callee_that_updates_finds_what_its_caller_has_written() {
    in_callee(SOURCE_AND_OUTPUT, "u(9,7) = it\ncall inject(it)\nu(5,7) = 2*u(5,7)", "! test: max-kb=14000");
}

#[test]
fn a_callee_that_leaves_early_has_sent_what_it_wrote() {
    in_callee("u(5,7) = it\nif (mod(it, 3) == 0) return\nu(9,3) = v(9,3)", "call inject(it)", "");
}

/// `u` has three planes of 313 KiB, and `host` runs between the kernels.
fn in_planes(host: &str, settings: &str) {
    let source = format!(
        "program main
          integer, parameter :: n = 200
          real(8) :: u(0:n-1, n, 3), s
          u = 1
          s = 0
          do it = 1, 20
            do j = 1, n ! @par
              do i = 0, n-1
                u(i,j,1) = 0.5d0*u(i,j,2) + i + 3*j
                u(i,j,2) = u(i,j,1) + u(i,j,3)
              end do
            end do
            {host}
          end do
          print *, s, u(7, 13, 2), u(8, 13, 2)
        end program
        {settings}\n"
    );
    check_program(&Project::of("main.f90", source));
}

#[test]
fn one_element_of_a_plane_moves_alone() {
    in_planes("s = s + u(3, 5, 1)\nu(7, 13, 2) = s", "! test: max-kb=2500");
}

#[test]
fn two_elements_of_a_plane_are_both_current() {
    in_planes("u(7, 13, 2) = u(8, 13, 2) + u(7, 13, 2)", "");
}

#[test]
fn a_border_that_nothing_sets_is_copied_in() {
    let source = "program main
          integer, parameter :: n = 300
          real(8), allocatable :: u(:,:), r(:,:)
          allocate(u(n,n), r(n,n))
          u = 1
          do it = 1, 20
            do j = 2, n-1 ! @par
              do i = 2, n-1
                r(i,j) = u(i-1,j) - u(i,j+1) + i
              end do
            end do
            do j = 1, n ! @par
              do i = 1, n
                u(i,j) = 0.5d0*u(i,j) + r(i,j)
              end do
            end do
          end do
          print *, u(1,1), u(2,2)
        end program\n";
    check_program(&Project::of("main.f90", source));
}
