! Debug output leaves a copy of the loop, which runs while the switch is off.
module cases
  implicit none
  integer, parameter :: n = 40
  real(8) :: a(n,n) = 0, b(n,n) = 0, x(n) = 0
contains
  subroutine traced(verbose)
    logical, intent(inout) :: verbose
    integer :: i, j
    do j = 1, n ! changed: timer and debug calls
      if (verbose) print *, 'column', j
      do i = 1, n
        a(i,j) = b(i,j) + j
      end do
    end do
  end subroutine

  ! The loop turns the switch on.
  subroutine switched_on(verbose)
    logical, intent(inout) :: verbose
    integer :: i, j
    do j = 1, n ! kept: timer and debug calls
      if (verbose) print *, 'column', j
      do i = 1, n
        a(i,j) = b(i,j) + j
      end do
      if (a(1,j) > 100) verbose = .true.
    end do
  end subroutine

  ! Adds a checksum of the arrays to a total, and fills them again.
  subroutine drain(total)
    real(8), intent(inout) :: total
    integer :: i, j
    do j = 1, n
      do i = 1, n
        total = total + (j*n + i) * (a(i,j) + 3*b(i,j) + 7*x(i))
        a(i,j) = mod(j*j + 3*i, 5)
        b(i,j) = mod(j + i*i, 7)
      end do
    end do
    do i = 1, n
      x(i) = mod(i, 3)
    end do
  end subroutine
end module

program main
  use cases
  implicit none
  real(8) :: sums(2)
  integer :: round
  logical :: verbose
  verbose = command_argument_count() > 1
  sums = 0
  call drain(sums(1))
  do round = 1, 200
    call traced(verbose)
    call drain(sums(1))
    call switched_on(verbose)
    call drain(sums(2))
  end do
  print '(f20.0)', sums
end program
