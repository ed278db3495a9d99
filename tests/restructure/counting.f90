! Loops that count by hand, or carry a running index.
module cases
  implicit none
  integer, parameter :: n = 32
  real(8) :: a(n,n), b(n,n), x(n)
  real(8) :: packed(n*n)
contains
  subroutine while_around_loop(m)
    integer, intent(in) :: m
    integer :: i, j
    j = 1
    do while (j <= m) ! changed: as a counted loop
      do i = 1, m
        a(i,j) = b(i,j) + j
      end do
      j = j + 1
    end do
  end subroutine

  subroutine running_index(m)
    integer, intent(in) :: m
    integer :: i, j, k
    k = 0
    do j = 1, m ! changed: from the counter `j`
      do i = 1, m - 1
        k = k + 1; packed(k) = a(i,j) + i
      end do
    end do
    x(1) = packed(77) + k
  end subroutine

  subroutine wide_step(m)
    integer, intent(in) :: m
    integer :: i
    integer(8) :: k
    k = 0
    do i = 0, m*m - 1 ! changed: from the counter
      packed(i+1) = k / 1000000
      k = k + 100000000
    end do
    x(1) = packed(m*m)
  end subroutine

  subroutine short_sums(m)
    integer, intent(in) :: m
    integer :: i, j, k
    real(8) :: sums(2)
    sums = 0
    do j = 1, m ! changed: wrote out the 2 iterations
      do i = 1, m
        do k = 1, 2; sums(k) = sums(k) + a(i,j)**k; end do
      end do
    end do
    x(1:2) = sums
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
  real(8) :: sums(4) = 0
  integer :: m, round
  m = n
  if (command_argument_count() > 0) read *, m
  call drain(sums(1))
  do round = 1, 100
    call while_around_loop(m)
    call drain(sums(1))
    call running_index(m)
    call drain(sums(2))
    call wide_step(m)
    call drain(sums(3))
    call short_sums(m)
    call drain(sums(4))
  end do
  print '(f20.0)', sums
end program
