//! What Fortran adds to C. Fixed-form fixtures start in the first column of these files.

mod arguments;
mod array_syntax;
mod bad_input;
mod directives;
mod files;
mod fixed_form;
mod flags;
mod free_form;
mod hidden_uses;
mod jumps;
mod look_alikes;
mod mixed;
mod modules;
mod old_code;
mod other_builds;
mod preprocessing;
mod storage;
mod time_loop;

/// A program that is worth offloading, with kernels, resident data and an `update`.
const FREE_SMOOTHING: &str = "\
program smooth
    implicit none
    integer, parameter :: n = 4000000
    real(8) :: a(n), b(n)
    integer :: i, t
    do i = 1, n
        a(i) = mod(i, 7)
    end do
    do t = 1, 5000
        do i = 2, n - 1
            b(i) = 0.5d0 * (a(i-1) + a(i+1))
        end do
        do i = 2, n - 1
            a(i) = b(i) + 1
        end do
        print *, a(5)
    end do
end program
";

/// The same program on cards.
const FIXED_SMOOTHING: &str = "      PROGRAM SMOOTH
      PARAMETER (N = 4000000)
      DOUBLE PRECISION A(N), B(N)
      DO 10 I = 1, N
   10 A(I) = MOD(I, 7)
      DO 40 K = 1, 5000
      DO 20 I = 2, N - 1
   20 B(I) = 0.5D0*(A(I-1) + A(I+1))
      DO 30 I = 2, N - 1
   30 A(I) = B(I) + 1
      PRINT *, A(5)
   40 CONTINUE
      END
";

const SMOOTHINGS: [(&str, &str); 2] = [("main.f90", FREE_SMOOTHING), ("main.f", FIXED_SMOOTHING)];
