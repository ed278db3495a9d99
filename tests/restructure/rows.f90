! A row that is made of an array which may overlap the result.
module cases
  implicit none
  integer, parameter :: n = 32
  real(8) :: a(n,n), b(n,n), x(n)
  integer, volatile :: start = n/2 + 1
contains
  subroutine blur(u, v, columns)
    integer, intent(in) :: columns
    real(8) :: u(n,columns), v(n,columns), sums(n)
    integer :: i, j
    do j = 1, columns ! changed: in case `u` and `v` overlap
      do i = 1, n
        sums(i) = u(i,j) + x(i)
      end do
      do i = 2, n
        v(i,j) = sums(i-1) + sums(i)
      end do
    end do
  end subroutine

  subroutine may_overlap(m)
    integer, intent(in) :: m
    call blur(a, a(1,start), m/2)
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
  real(8) :: sums(1) = 0
  integer :: m, round
  m = n
  if (command_argument_count() > 0) read *, m
  call drain(sums(1))
  do round = 1, 100
    call may_overlap(m)
    call drain(sums(1))
  end do
  print '(f20.0)', sums
end program
