//! Programs in both C and Fortran.

use crate::support::Project;
use crate::support::runs::check_program;

#[test]
fn fortran_sees_what_c_does() {
    let fortran = "
        subroutine s(a)
            use, intrinsic :: iso_c_binding
            interface
                real(c_float) function plain(x) bind(c, name='Twice')
                    import
                    real(c_float), value :: x
                end
            end interface
            real :: a(100)
            do i = 1, 100 ! parallel
                a(i) = plain(a(i))
            end do
            do i = 1, 100 ! parallel
                call halve(a(i))
            end do
            do i = 1, 99 ! serial
                call spill(a(i))
            end do
        end";
    let c = "
        float Twice(float x) { return 2 * x; }
        void halve_(float *x) { x[0] /= 2; }
        void spill_(float *x) { x[1] += x[0]; }";
    Project::of("main.f90", fortran).with("helpers.c", c).check_and_compile("");
}

#[test]
fn c_sees_what_fortran_does() {
    let c = "
        void halve_(float *), spill_(float *);
        void s(float *a) {
            for (int i = 0; i < 100; i++) halve_(a + i); // parallel
            for (int i = 0; i < 100; i++) spill_(a + i); // serial
        }";
    let fortran = "
      SUBROUTINE HALVE(X)
      X = X/2
      END
      SUBROUTINE SPILL(X)
      REAL X(2)
      X(2) = X(2) + X(1)
      END";
    Project::new(c).with("helpers.f", fortran).check_and_compile("");
}

#[test]
fn a_fortran_program_keeps_data_for_a_c_kernel() {
    let fortran = "
        ! test: max-kb=60
        real(8) :: a(1000)
        a = 1
        do k = 1, 50
            call relax(1000, a)
            do i = 1, 1000 ! @par
                a(i) = a(i) + k
            end do
        end do
        call edge(a)
        print *, sum(a)
        end";
    let c = "
        void relax_(int *count, double *a) {
            int n = *count;
            for (int i = 0; i < n; i++) // @par
                a[i] = a[i] / 2 + i;
        }
        void edge_(double *a) { a[0] = a[999]; }";
    check_program(&Project::of("main.f90", fortran).with("kernel.c", c));
}

#[test]
fn a_c_program_keeps_data_for_a_fortran_kernel() {
    let c = "
        // test: max-kb=60
        void *calloc(unsigned long, unsigned long), relax_(int *, double *);
        int printf(const char *, ...);
        int main(void) {
            int n = 1000;
            double *a = calloc(1000, sizeof *a);
            for (int t = 0; t < 50; t++) {
                relax_(&n, a);
                printf(\"%f\\n\", a[7]);
            }
            return 0;
        }";
    let fortran = "
      SUBROUTINE RELAX(N, A)
      DOUBLE PRECISION A(N)
      DO 10 I = 1, N ! @par
   10 A(I) = A(I)/2 + I
      END";
    check_program(&Project::new(c).with("kernel.f", fortran));
}

#[test]
fn a_common_block_is_a_c_structure() {
    let fortran = "
      DOUBLE PRECISION A, B
      COMMON /GRID/ A(100), B(100)
      DO 30 K = 1, 5
      DO 10 I = 1, 100 ! @par
   10 B(I) = B(I)/2 + A(I) + I
      CALL EDGE
      DO 20 I = 2, 100 ! @seq
   20 CALL CARRY(I, A(I))
   30 CONTINUE
      PRINT *, SUM(A), SUM(B)
      END";
    let c = "
        extern struct { double first[100], second[100]; } grid_;
        void edge_(void) { grid_.first[0] = grid_.second[99]; }
        void carry_(int *i, double *x) { *x = grid_.first[*i - 2] / 2; }";
    check_program(&Project::of("main.f", fortran).with("edge.c", c));
}
