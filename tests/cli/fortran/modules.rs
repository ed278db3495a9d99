//! Which variable or procedure a name means.

use crate::support::{Project, check_free};

#[test]
fn a_rename_follows_the_variable_through_modules() {
    let modules = "
        module store
            real :: a(101), b(101)
        end
        module facade
            use store, only: again => a
        end";
    let user = "
        subroutine s
            use store, only: b => a, a => b
            use facade
            do i = 1, 100 ! offload
                a(i) = again(i+1)
            end do
            do i = 1, 100 ! serial: dependence
                b(i) = again(i+1)
            end do
        end";
    Project::of("a.f90", modules).with("b.f90", user).check_and_compile("");
    Project::of("a.f90", user).with("b.f90", modules).check_verdicts("--all-safe");
}

#[test]
fn a_private_name_is_not_imported() {
    check_free(
        "module store
            real :: hidden, shown
            private :: hidden
        contains
            real function both()
                both = hidden + shown
            end
        end
        subroutine s(a)
            use store
            real :: a(100)
            do i = 1, 100 ! parallel
                a(i) = both()
                hidden = a(i)
            end do
            do i = 1, 100 ! serial
                a(i) = both()
                shown = a(i)
            end do
        end",
    );
}

#[test]
fn an_internal_procedure_sees_its_hosts_variables() {
    check_free(
        "subroutine s(a)
            real :: a(100), carry
            carry = 0
            do i = 1, 100 ! parallel
                a(i) = own(a(i))
            end do
            do i = 1, 100 ! serial
                a(i) = hosts(a(i))
            end do
        contains
            real function own(x)
                real :: carry
                carry = x
                own = carry
            end
            real function hosts(x)
                carry = carry / 2 + x
                hosts = carry
            end
        end",
    );
}

/// GCC keeps such arrays together in one frame, of which libgomp cannot map a part.
#[test]
fn an_array_shared_with_an_internal_procedure_needs_save() {
    check_free(
        "subroutine s
            real :: on_stack(100)
            real, save :: saved(100)
            do i = 1, 100 ! offload
                saved(i) = i
            end do
            do i = 1, 100 ! host: unmappable
                on_stack(i) = i
            end do
            call show
        contains
            subroutine show
                print *, on_stack, saved
            end
        end",
    );
}

#[test]
fn a_generic_name_is_resolved_by_type_and_kind() {
    check_free(
        "module m
            integer :: calls
            interface twice
                module procedure counting, plain
            end interface
        contains
            real(8) function plain(x)
                real(8) :: x
                plain = 2 * x
            end
            real(4) function counting(x)
                real(4) :: x
                calls = calls + 1
                counting = calls * x
            end
            subroutine s(wide, narrow)
                real(8) :: wide(100)
                real(4) :: narrow(100)
                do i = 1, 100 ! offload
                    wide(i) = twice(wide(i))
                end do
                do i = 1, 100 ! serial
                    narrow(i) = twice(narrow(i))
                end do
            end
        end",
    );
}

#[test]
fn a_pure_function_may_still_read_what_the_loop_writes() {
    check_free(
        "module m
            real :: a(101)
        contains
            pure real function cube(x)
                real, intent(in) :: x
                cube = x**3
            end
            pure real function next(i)
                integer, intent(in) :: i
                next = a(i+1)
            end
            subroutine s
                do i = 1, 100 ! offload
                    a(i) = cube(a(i))
                end do
                do i = 1, 100 ! serial
                    a(i) = next(i)
                end do
            end
        end",
    );
}

#[test]
fn an_elemental_call_touches_every_element() {
    check_free(
        "module m
        contains
            elemental subroutine halve(x)
                real, intent(inout) :: x
                x = x / 2
            end
            subroutine s(a)
                real :: a(10,51)
                do j = 1, 50 ! parallel
                    call halve(a(:,j))
                end do
                do j = 1, 50 ! serial
                    call halve(a(:,j:j+1))
                end do
            end
        end",
    );
}

#[test]
fn a_pure_procedure_takes_no_kernel() {
    check_free(
        "subroutine plain(a)
            real, intent(out) :: a(100)
            do i = 1, 100 ! offload
                a(i) = i
            end do
        end
        pure subroutine promised(a)
            real, intent(out) :: a(100)
            do i = 1, 100 ! host
                a(i) = i
            end do
        end",
    );
}

#[test]
fn names_from_an_absent_module_are_opaque() {
    for (import, routine) in [
        ("use mpi", "mpi_barrier"),
        ("include 'mpif.h'", "mpi_barrier"),
        ("use netcdf", "nf90_sync"),
        ("use in_house", "anything"),
    ] {
        let source = format!(
            "subroutine s(a)
                {import}
                real :: a(100)
                integer :: i
                do i = 1, 100 ! offload
                    a(i) = i
                end do
                do i = 1, 100 ! serial
                    call {routine}(a(i), status)
                end do
            end"
        );
        Project::of("main.f90", source).check_verdicts("--all-safe");
    }
}

#[test]
fn an_absent_module_may_declare_any_undeclared_name() {
    let source = "
        subroutine s(a)
            use in_house
            real :: a(100), own
            integer :: i
            do i = 1, 100 ! offload
                own = a(i)
                a(i) = own * own
            end do
            do i = 1, 100 ! serial
                theirs = a(i)
                a(i) = theirs * theirs
            end do
            do i = 1, 100 ! serial
                a(i) = array_or_function(i)
            end do
        end";
    Project::of("main.f90", source).check_verdicts("--all-safe");
}
