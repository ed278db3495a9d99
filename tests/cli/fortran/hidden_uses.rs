//! Code that uses a kernel's data though no statement shows it.

use super::time_loop::TimeLoop;
use crate::support::Project;
use crate::support::runs::check_program;

#[test]
fn default_values_reach_the_device() {
    TimeLoop {
        module: "type point
            real(8) :: x = 3, y
            end type",
        procedures: "subroutine fresh(k)
            integer :: k, j
            type(point) :: p(k)
            do j = 1, k
            p(j)%y = p(j)%x + u(j)
            end do
            print *, p(9)
            end subroutine",
        between: "call fresh(n - t)
            block
            type(point) :: q(n)
            do i = 1, n
            q(i)%y = 2*q(i)%x
            end do
            print *, q(9)
            end block",
        ..TimeLoop::default()
    }
    .keeps_its_results();
}

#[test]
fn a_copy_of_a_record_reads_what_it_owns() {
    TimeLoop {
        module: "type state
            real(8), allocatable :: a(:)
            end type",
        start: "type(state) :: s, c, list(1)
            allocate(s%a(n))
            s%a = 1",
        kernel: "s%a(i) = 0.5d0*s%a(i) + t",
        between: "if (t == 5) list = [s]
            if (t == 5) print *, list(1)%a(9)
            if (t == 10) c = merge(s, s, t > 0)
            if (t == 10) print *, c%a(9)",
        ..TimeLoop::default()
    }
    .keeps_its_results();
}

#[test]
fn pointers_pass_through_constructors_and_transfer() {
    TimeLoop {
        module: "type view
            real(8), pointer :: p(:)
            end type",
        start: "type(view) :: s, list(1)
            character, allocatable :: bytes(:)
            s%p => u
            list = [s]
            bytes = transfer(list(1), bytes)
            list(1) = transfer(bytes, s)",
        between: "print *, list(1)%p(9)",
        ..TimeLoop::default()
    }
    .keeps_its_results();
}

#[test]
fn a_record_passed_by_value_is_a_copy() {
    TimeLoop {
        module: "type box
            real(8) :: a(n)
            end type",
        procedures: "subroutine add(x)
            type(box), value :: x
            integer :: j
            do j = 1, n
            x%a(j) = x%a(j) + j
            end do
            print *, x%a(9)
            end subroutine",
        start: "type(box) :: s
            s%a = 1",
        kernel: "s%a(i) = 0.5d0*s%a(i) + t",
        between: "call add(s)",
        ..TimeLoop::default()
    }
    .keeps_its_results();
}

#[test]
fn the_source_of_an_unlimited_polymorphic_array_is_read() {
    TimeLoop {
        start: "class(*), allocatable :: x(:)",
        between: "allocate(x, source=u)
            select type (x)
            type is (real(8))
            print *, x(9)
            end select
            deallocate(x)",
        ..TimeLoop::default()
    }
    .keeps_its_results();
}

#[test]
fn a_procedure_pointer_has_its_initial_target() {
    TimeLoop {
        module: "procedure(show), pointer :: output => show",
        procedures: "subroutine show()
            print *, u(9)
            end subroutine",
        between: "call output()",
        ..TimeLoop::default()
    }
    .keeps_its_results();
}

#[test]
fn a_data_pointer_has_its_initial_target() {
    TimeLoop { module: "real(8), pointer :: p => u(9)", between: "print *, p", ..TimeLoop::default() }
        .keeps_its_results();
}

#[test]
fn lengths_and_inquiries_read_their_operands() {
    TimeLoop {
        procedures: "subroutine bar()
            character(len=nint(20*abs(u(9)))) :: line
            print *, len(line)
            end subroutine",
        start: "character(:), allocatable :: s",
        between: "if (t == 5) call bar()
            if (t == 10) allocate(character(len=nint(20*abs(u(9)))) :: s)
            if (t == 10) print *, len(s)",
        ..TimeLoop::default()
    }
    .keeps_its_results();
}

#[test]
fn literal_substrings_and_shapes_read_their_bounds() {
    TimeLoop {
        start: "real :: v(900)",
        between: "if (t == 5) print *, 'abcdefghijklmnopqrstuvwxyz'(1:1+nint(5*abs(u(9))))
            if (t == 10) print *, shape(v(1:nint(50*abs(u(9)))))",
        ..TimeLoop::default()
    }
    .keeps_its_results();
}

#[test]
fn a_components_defined_assignment_is_a_call() {
    TimeLoop {
        module: "integer :: copies = 0
            type tag
            integer :: id
            contains
            procedure :: renumber
            generic :: assignment(=) => renumber
            end type
            type particle
            type(tag) :: tag
            end type",
        procedures: "subroutine renumber(to, from)
            class(tag), intent(out) :: to
            type(tag), intent(in) :: from
            copies = copies + 1
            to%id = copies
            end subroutine",
        start: "type(particle) :: a(n), b(n)",
        kernel: "a(i) = b(i)",
        ..TimeLoop::default()
    }
    .has_verdict("serial: unknown-call");
}

#[test]
fn assignment_may_be_defined_by_rank() {
    TimeLoop {
        module: "interface assignment(=)
            module procedure total
            end interface",
        procedures: "subroutine total(x, y)
            real(8), intent(out) :: x
            real(8), intent(in) :: y(:)
            x = y(1) + u(9)
            end subroutine",
        start: "real(8) :: z, v(2) = 1",
        between: "z = v
            print *, z",
        ..TimeLoop::default()
    }
    .keeps_its_results();
}

#[test]
fn output_of_a_record_calls_its_procedure() {
    TimeLoop {
        module: "type item
            integer :: k = 9
            end type
            interface write(formatted)
            module procedure put
            end interface",
        procedures: "subroutine put(s, unit, iotype, list, iostat, message)
            class(item), intent(in) :: s
            integer, intent(in) :: unit, list(:)
            character(*), intent(in) :: iotype
            integer, intent(out) :: iostat
            character(*), intent(inout) :: message
            write(unit, *, iostat=iostat) u(s%k)
            end subroutine",
        start: "type(item) :: s",
        between: "print *, s",
        ..TimeLoop::default()
    }
    .keeps_its_results();
}

#[test]
fn the_dynamic_type_is_finalized() {
    TimeLoop {
        module: "type base
            end type
            type, extends(base) :: writer
            integer :: unit
            contains
            final :: finish
            end type",
        procedures: "subroutine finish(w)
            type(writer) :: w
            print *, u(9)
            end subroutine",
        start: "class(base), allocatable :: w",
        between: "allocate(writer :: w)
            deallocate(w)",
        ..TimeLoop::default()
    }
    .keeps_its_results();
}

#[test]
fn a_final_procedure_runs_last() {
    TimeLoop {
        module: "integer :: last
            type guard
            integer :: z
            contains
            final :: finish
            end type",
        procedures: "subroutine finish(g)
            type(guard) :: g
            last = n
            end subroutine
            subroutine scope()
            type(guard) :: g
            g%z = 1
            last = 100
            end subroutine
            subroutine fill(x)
            real(8) :: x(*)
            integer :: j
            do j = 1, last
            x(j) = j
            end do
            end subroutine",
        start: "real(8) :: v(n) = 0",
        between: "call scope()
            call fill(v)
            print *, sum(v)",
        ..TimeLoop::default()
    }
    .keeps_its_results();
}

#[test]
fn arguments_of_intrinsic_subroutines_may_have_keywords() {
    TimeLoop {
        start: "integer :: k(n) = 0",
        kernel: "k(i) = k(i) + t",
        between: "print *, k(9)
            call mvbits(from=255, to=k(9), frompos=0, len=8, topos=8)",
        ..TimeLoop::default()
    }
    .keeps_its_results();
}

#[test]
fn a_module_procedure_is_no_library_routine() {
    TimeLoop {
        procedures: "subroutine mpi_exchange()
            print *, u(9)
            end subroutine",
        between: "call mpi_exchange()",
        ..TimeLoop::default()
    }
    .keeps_its_results();
}

#[test]
fn an_asynchronous_read_keeps_its_array_on_the_host() {
    TimeLoop {
        between: "read(9, asynchronous='yes') u
            wait(9)",
        ..TimeLoop::default()
    }
    .has_verdict("host: threads");
}

#[test]
fn an_unlisted_mpi_routine_may_keep_its_buffer() {
    TimeLoop {
        start: "integer :: request, error
            call mpi_bcast_init(u, n, 0, 0, 0, 0, request, error)",
        between: "call mpi_start(request, error)",
        ..TimeLoop::default()
    }
    .has_verdict("host: threads");
}

#[test]
fn a_blocking_mpi_routine_forgets_its_buffer() {
    TimeLoop {
        start: "integer :: error",
        between: "call mpi_allgather(u, 1, 0, u(9), 1, 0, 0, error)",
        ..TimeLoop::default()
    }
    .has_verdict("offload");
}

#[test]
fn an_opaque_procedure_may_start_a_transfer() {
    TimeLoop {
        procedures: "subroutine post(x)
            real(8) :: x(..)
            call mpi_irecv(u)
            end subroutine",
        start: "call post(1d0)",
        ..TimeLoop::default()
    }
    .has_verdict("host: threads");
}

#[test]
fn a_signal_handler_may_run_at_any_time() {
    TimeLoop {
        procedures: "subroutine show()
            print *, u(9)
            end subroutine",
        start: "call signal(10, show)",
        ..TimeLoop::default()
    }
    .has_verdict("host: threads");
}

#[test]
fn a_renamed_ieee_routine_sets_the_rounding_mode() {
    TimeLoop {
        start: "block
            use ieee_arithmetic, only: round => ieee_set_rounding_mode, ieee_up
            call round(ieee_up)
            end block",
        ..TimeLoop::default()
    }
    .has_verdict("host");
}

#[test]
fn a_procedure_with_an_ieee_module_is_not_on_the_device() {
    TimeLoop {
        procedures: "real(8) function clean(x)
            use ieee_arithmetic
            real(8) :: x
            clean = merge(0d0, x, ieee_is_nan(x))
            end function",
        kernel: "u(i) = clean(u(i))",
        ..TimeLoop::default()
    }
    .has_verdict("host: not-on-device");
}

#[test]
fn an_opaque_procedure_reads_a_namelists_members() {
    TimeLoop {
        module: "namelist /group/ u",
        procedures: "subroutine dump(x)
            real(8) :: x(..)
            write(*, nml=group)
            end subroutine",
        between: "call dump(1d0)",
        ..TimeLoop::default()
    }
    .keeps_its_results();
}

#[test]
fn a_component_under_a_condition_may_be_unallocated() {
    TimeLoop {
        module: "type state
            real(8), allocatable :: a(:)
            end type",
        start: "type(state) :: s
            logical :: has
            has = command_argument_count() > 0
            if (has) allocate(s%a(n))",
        kernel: "if (has) u(i) = s%a(i)",
        ..TimeLoop::default()
    }
    .has_verdict("host: unmappable");
}

#[test]
fn a_kernel_tests_for_empty_arrays_that_its_caller_cannot_name() {
    let source = "
        real(8) :: u(4000) = 1, r(4000) = 2
        integer :: rows(3)
        character(9) :: text = '30 0 20'
        read(text, *) rows
        do k = 1, 9
            do level = 1, 3
                call smooth(u(1 + 900*level), r(1 + 900*level), rows(level), 20)
            end do
        end do
        print *, sum(u)
        end
        subroutine smooth(u, r, m, n)
            real(8) :: u(m, n), r(m, n)
            do j = 1, n
                w = j
                do i = 1, m
                    u(i, j) = u(i, j) + w*r(i, j)
                end do
            end do
        end";
    check_program(&Project::of("main.f90", source));
}

/// Each program has an array whose bounds cross, by one or by more.
#[test]
fn an_empty_dimension_reports_other_bounds() {
    let patch = "
        subroutine deposit(lo, hi, psi, rho)
            integer :: lo(2), hi(2)
            real(8) :: psi(lo(1):hi(1), lo(2):hi(2)), rho(lo(1):hi(1), lo(2):hi(2))
            do j = lo(2), hi(2)
                do i = lo(1), hi(1)
                    rho(i, j) = rho(i, j) + psi(i, j)
                end do
            end do
        end
        program main
            integer :: lo(2), hi(2)
            real(8), allocatable :: psi(:,:), rho(:,:)
            lo = [3, 51]
            hi = [40, 50 + command_argument_count()]
            allocate(psi(lo(1):hi(1), lo(2):hi(2)), rho(lo(1):hi(1), lo(2):hi(2)))
            psi = 0.5d0; rho = 1
            call deposit(lo, hi, psi, rho)
            print *, sum(rho)
        end";
    let far_below = "
        real(8), allocatable :: a(:), b(:), c(:,:), d(:,:)
        real(8) :: e(500) = 0
        m = -5 + command_argument_count()
        allocate(a(m), b(500), c(m,m), d(m,m))
        a = 2; b = 1; c = 3; d = 4
        do k = 1, 9
            do i = 1, 500
                if (i <= m) b(i) = b(i) + a(i)
            end do
        end do
        do k = 1, 9
            do j = 1, m
                do i = 1, m
                    c(i,j) = c(i,j) + d(i,j)
                end do
            end do
        end do
        call fill(e, size(a) + 100)
        print *, sum(b), sum(c), sum(e)
        end
        subroutine fill(b, n)
            real(8) :: b(*)
            do i = 1, n
                b(i) = i
            end do
        end";
    // Here `b` stays on the device in a procedure that cannot name the extent of `a`.
    for source in [patch, far_below, &far_below.replace("fill(e", "fill(b")] {
        check_program(&Project::of("main.f90", source));
    }
}
