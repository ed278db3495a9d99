//! Which names share storage, and which keep their values between calls.

use crate::support::{Project, check_fixed, check_free};

#[test]
fn common_is_matched_by_position() {
    check_fixed(
        "
      SUBROUTINE S
      COMMON /C/ A(100), B(100)
      DO 10 I = 1, 99 ! parallel
   10 B(I) = FRONT(I+1)
      DO 20 I = 1, 99 ! serial
   20 A(I) = FRONT(I+1)
      END
      FUNCTION FRONT(I)
      COMMON /C/ B(100), A(100)
      FRONT = B(I)
      END",
    );
}

#[test]
fn one_array_may_span_several_of_another_unit() {
    check_fixed(
        "
      SUBROUTINE S
      COMMON A(100), B(100)
      DO 10 I = 1, 100 ! parallel
   10 B(I) = FLAT(I)
      DO 20 I = 1, 100 ! serial
   20 B(I) = FLAT(I+99)
      END
      FUNCTION FLAT(I)
      COMMON // W(200)
      FLAT = W(I)
      END",
    );
}

#[test]
fn a_scalar_in_common_changes_under_another_name() {
    check_fixed(
        "
      PROGRAM P
      REAL A(200)
      COMMON /C/ KEPT, LAG
      A = 1
      KEPT = 0
      LAG = 0
      CALL SET
      DO 10 I = 1, 100 ! offload
   10 A(I+KEPT) = A(I) + 1
      DO 20 I = 1, 100 ! serial
   20 A(I+LAG) = A(I) + 1
      PRINT *, A
      END
      SUBROUTINE SET
      COMMON /C/ LAG, KEPT
      KEPT = 1
      END",
    );
}

#[test]
fn equivalence_shifts_arrays() {
    check_fixed(
        "
      SUBROUTINE S(OUT)
      REAL A(200), B(100), C(200), D(100)
      EQUIVALENCE (A(101), B(1)), (C(2), D(1))
      READ *, A, C
      DO 10 I = 1, 100 ! parallel
   10 B(I) = A(I)
      DO 20 I = 1, 100 ! serial
   20 D(I) = C(I)
      OUT = A(150) + C(50)
      END",
    );
}

#[test]
fn equivalence_gives_a_scalar_two_names() {
    check_fixed(
        "
      SUBROUTINE S(A)
      REAL A(100)
      EQUIVALENCE (T, U)
      READ *, U
      DO 10 I = 1, 100 ! parallel
      V = A(I)
   10 A(I) = U + V
      DO 20 I = 1, 100 ! serial
      A(I) = A(I) + U
   20 T = A(I)
      END",
    );
}

#[test]
fn data_and_save_keep_a_value_between_calls() {
    check_fixed(
        "
      SUBROUTINE S(A)
      REAL A(100)
      DO 10 I = 1, 100 ! parallel
   10 A(I) = FIXED(A(I))
      DO 20 I = 1, 100 ! serial
   20 A(I) = DATAD(A(I))
      DO 30 I = 1, 100 ! serial
   30 A(I) = SAVED(A(I))
      END
      FUNCTION FIXED(X)
      DATA T /2.0/
      FIXED = T + X
      END
      FUNCTION DATAD(X)
      DATA T /2.0/
      T = T + X
      DATAD = T
      END
      FUNCTION SAVED(X)
      SAVE
      IF (X .GT. 0) T = X
      SAVED = T
      END",
    );
}

#[test]
fn an_initial_value_implies_save() {
    check_free(
        "subroutine fresh(a)
            real :: a(100), t
            t = 0
            a(1) = t
            do i = 1, 100 ! offload
                t = a(i)
                a(i) = t * t
            end do
        end
        subroutine kept(a)
            real :: a(100), t = 0
            a(1) = t
            do i = 1, 100 ! serial: last-value
                t = a(i)
                a(i) = t * t
            end do
        end",
    );
}

#[test]
fn a_pointer_is_its_target() {
    check_free(
        "program p
            real, target :: a(101), b(101)
            real, pointer :: other(:), same(:)
            read *, a, b
            other => b
            same => a
            do i = 1, 100 ! offload
                a(i) = other(i+1)
            end do
            do i = 1, 100 ! serial
                a(i) = same(i+1)
            end do
            print *, a
        end",
    );
}

#[test]
fn an_associate_name_is_its_selector() {
    check_free(
        "subroutine s(a, b)
            real :: a(101), b(101)
            associate (other => b, same => a)
                do i = 1, 100 ! host: not-on-device
                    a(i) = other(i+1)
                end do
                do i = 1, 100 ! serial
                    a(i) = same(i+1)
                end do
                do i = 1, 100 ! offload
                    a(i) = b(i+1)
                end do
            end associate
        end",
    );
}

#[test]
fn allocatables_stay_apart_through_move_alloc() {
    check_free(
        "program p
            real, allocatable :: u(:), v(:), spare(:)
            allocate(u(101), v(101), source=1.0)
            do k = 1, 9
                do i = 1, 100 ! offload
                    v(i) = u(i+1)
                end do
                call move_alloc(u, spare)
                call move_alloc(v, u)
                call move_alloc(spare, v)
                do i = 1, 100 ! serial: dependence
                    v(i) = v(i+1)
                end do
            end do
            print *, u
        end",
    );
}

#[test]
fn a_parameter_array_has_no_storage_to_map() {
    check_free(
        "subroutine s(a)
            real, parameter :: constant(2) = [1, 2]
            real :: a(100), variable(2)
            variable = constant
            do i = 1, 100 ! offload
                a(i) = variable(mod(i, 2) + 1)
            end do
            do i = 1, 100 ! host: unmappable
                a(i) = constant(mod(i, 2) + 1)
            end do
        end",
    );
}

#[test]
fn a_first_allocation_with_a_status_needs_no_test() {
    let source = "real, allocatable :: u(:)
        allocate(u(200), stat=k)
        do m = 1, 9
            do i = 1, 200
                u(i) = i + m
            end do
        end do
        print *, u(9)
        end";
    let annotated = crate::support::Project::of("main.f90", source).annotate("--all-safe");
    assert!(annotated.contains("acc parallel") && !annotated.contains("allocated(u)"), "{annotated}");
}

/// Under gfortran 14, a plain `delete` would leave the first round's bounds on the device.
#[test]
fn a_descriptor_leaves_the_device_with_its_array() {
    let source = "real(8), allocatable :: a(:)
        real(8) :: total = 0
        do k = 1, 3
            allocate(a(900*k:2000*k))
            do i = 900*k, 2000*k
                a(i) = i
            end do
            do i = 900*k, 2000*k
                total = total + a(i)
            end do
            deallocate(a)
        end do
        print *, total
        end
    ";
    let project = Project::of("main.f90", source);
    project.genacc("annotate . --all-safe").succeeds();
    assert!(project.text("main.f90").contains("exit data delete(a) finalize"), "{}", project.text("main.f90"));
    project.verify_by("memory", ".").passes_by(&["memory"]);
}

#[test]
fn a_callers_own_device_copy_outlives_the_call() {
    let library = "module fields
        real(8), allocatable :: a(:)
        contains
        subroutine measure(n, total)
            real(8) total
            do i = 1, n
                total = total + a(i)
            end do
            do i = 1, n
                total = total + a(i)**2
            end do
        end subroutine
        end module
    ";
    let caller = "use fields
        real(8) :: total = 0
        allocate(a(1000))
        a = 1
        !$acc enter data copyin(a)
        call measure(1000, total)
        !$acc parallel loop present(a)
        do i = 1, 1000
            a(i) = 5
        end do
        !$acc exit data copyout(a)
        print *, nint(total), nint(sum(a))
        end
    ";
    let project = Project::of("fields.f90", library);
    project.genacc("annotate . --all-safe").succeeds();
    assert_eq!(project.text("fields.f90").matches("parallel loop").count(), 2);
    project.write("main.f90", caller);
    let printed = project.run_on_device("", "").run.stdout;
    assert_eq!(printed.to_string().split_whitespace().collect::<Vec<_>>(), ["2000", "5000"]);
}
