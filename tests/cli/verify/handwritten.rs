//! Right ports in the styles that people write. None may raise an alarm.

use crate::support::{ORDER, Project};

#[test]
fn c_constructs() {
    let source = r#"#include <stdio.h>
        #include <stddef.h>
        #ifdef _OPENACC
        #include <openacc.h>
        #endif
        #define DEPTH 2
        static void half(double x, double *out);
        #pragma acc routine(half) seq
        static void half(double x, double *out) { *out = x / 2; }
        double a[40][50], b[40][50], row[3];
        int bins[4], found, i, j;
        int main(void) {
            double t, sum = 0, top = 0;
        #ifdef _OPENACC
            acc_init(acc_device_nvidia);
            #pragma acc parallel loop collapse(DEPTH) async(1)
        #endif
            for (i = 0; i < 40; i++)
                for (j = 0; j < 50; j++) a[i][j] = i - j;
            #pragma acc wait
            #pragma acc parallel loop
            for (i = 39; i >= 0; i -= 1)
                for (j = 0; j < 50; j++) { half(a[i][j], &t); b[i][j] = t * t; }
            #pragma acc parallel private(row) reduction(+:sum) reduction(max:top)
            {
                #pragma acc loop gang reduction(+:sum)
                for (size_t k = 0; k < 40; k += 3) {
                    t = 0;
                    for (int m = 0; m < 3; m++) row[m] = b[k][m];
                    #pragma acc loop vector reduction(+:t)
                    for (j = 0; j < 50; j++) t += b[k][j] * row[j % 3];
                    sum += t;
                    top = t > top ? t : top;
                }
            }
            #pragma acc parallel loop gang vector
            for (i = 0; i < 40; i++) {
                #pragma acc loop seq private(row)
                for (j = 1; j < 50; j++) { row[0] = a[i][j - 1]; a[i][j] += row[0] / 4; }
            }
            #pragma acc parallel loop tile(4, 8) copy(found)
            for (i = 0; i < 40; i++)
                for (j = 0; j < 50; j++) {
                    #pragma acc atomic update
                    bins[(i + j) % 4]++;
                    if (a[i][j] > 3) found = 1;
                }
            #pragma acc kernels loop
            for (i = 1; i < 40; i++) b[i][0] += b[i - 1][0];
            #pragma acc parallel loop if(sum < 0)
            for (i = 1; i < 40; i++) b[i][1] += b[i - 1][1];
            #pragma omp parallel for
            for (i = 1; i < 40; i++) b[i][2] += b[i - 1][2];
            #pragma acc serial
            printf("%s\n", "from a kernel");
            printf("%f %f %f %f %f %f %d %d\n", sum, top, a[7][49], b[39][0], b[39][1], b[39][2], bins[1], found);
        }"#;
    let result = Project::new(source).verify(".").passes();
    assert_eq!(result.json["checks"][ORDER]["summary"], "6 of 7 parallel loops ran backwards, traced");
}

#[test]
fn fortran_constructs() {
    let main = "      PROGRAM MAIN
      USE SHAPES
      DOUBLE PRECISION A(30,30), B(30,30), SOME_LONG_TEMPORARY_NAME
      INTEGER BINS(0:1)
      DATA BINS /2*0/
C$ACC PARALLEL
C$ACC LOOP GANG
      DO 10 J = 1, 30
C$ACC LOOP
C$ACC+ VECTOR
      DO 10 I = 1, 30
   10 A(I,J) = I + 2*J
C$ACC END PARALLEL
!$ACC PARALLEL LOOP
      DO J = 1, 30
         CALL TWICE(A(1,J), SOME_LONG_TEMPORARY_NAME)
         B(:,J) = A(:,J) * SOME_LONG_TEMPORARY_NAME
         CALL FLIP(B(1,J), 30 - MOD(J, 2))
!$ACC ATOMIC
         BINS(MOD(J,2)) = BINS(MOD(J,2)) + 1
!$ACC END ATOMIC
      END DO
!$ACC END PARALLEL LOOP
      PRINT *, SUM(B(1,:)), BINS
      END
";
    let module = "module shapes
        contains
        subroutine twice(x, y)
            !$acc routine seq
            real(8) :: x, y
            y = 2 * x
        end
        subroutine flip(x, n)
            !$acc routine seq
            real(8) :: x(n), copy(n)
            copy = x
            x = copy(n:1:-1)
        end
        end";
    // The module's file comes last by name, and must be compiled first.
    Project::of("main.f", main).with("shapes.f90", module).verify(".").passes();
}

#[test]
fn a_sum_in_single_precision_gets_a_wider_tolerance() {
    let source = "int printf(const char *, ...);
        int main(void) {
            float sum = 0;
            for (int i = 1; i < 5000; i++)
                sum += 1.0f / i;
            printf(\"%.9f\\n\", sum);
        }";
    assert_eq!(Project::new(source).verify(". --all-safe").passes().json["tolerance"], 1e-4);
    Project::new(source).verify(". --all-safe --tolerance 1e-9").fails(ORDER, "where the tolerance is 1e-9");
}

/// gfortran keeps the private copy of an allocatable array on the heap.
#[test]
fn an_allocatable_array_is_private_only_if_a_clause_says_so() {
    let verify = |clauses: &str| {
        let source = format!(
            "real(8), allocatable :: bins(:), row(:)
            allocate(bins(0:3), row(5))
            bins = 0
            !$omp parallel do {clauses}
            do i = 1, 100
              row = i
              bins(mod(i, 4)) = bins(mod(i, 4)) + row(mod(i, 5) + 1)
            end do
            print *, bins
            end"
        );
        Project::of("main.f90", source).verify(". --emit openmp")
    };
    verify("private(row) reduction(+:bins)").passes_by(&["order"]);
    verify("private(row)").fails(ORDER, "writes what another reads");
    verify("reduction(+:bins)").fails(ORDER, "writes what another reads");
}
