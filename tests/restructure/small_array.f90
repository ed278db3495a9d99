! A few bins are summed in one scalar each.
module cases
  implicit none
  integer, parameter :: n = 40
  real(8) :: a(n,n) = 0, b(n,n) = 0, x(n) = 0
contains
  subroutine histogram()
    integer :: i, j, k
    real(8) :: bins(0:3)
    bins = 1
    do j = 1, n ! changed: each element of `bins`
      do i = 1, n
        k = iand(int(a(i,j)), 3)
        bins(k) = bins(k) + b(i,j)
      end do
    end do
    x(1) = bins(0) + 3*bins(1) + 5*bins(2) + 7*bins(3)
  end subroutine

  ! The loop reads the counts so far.
  subroutine ranks()
    integer :: i, j, k
    real(8) :: bins(0:3)
    bins = 0
    do j = 1, n/2 ! kept: each element of `bins`
      do i = 1, n/2
        k = iand(int(a(i,j)), 3)
        bins(k) = bins(k) + 1
        b(i,j) = bins(0)
      end do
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
  integer :: round, again
  sums = 0
  call drain(sums(1))
  do round = 1, 50
    do again = 1, 100
      call histogram()
    end do
    call drain(sums(1))
    call ranks()
    call drain(sums(2))
  end do
  print '(f20.0)', sums
end program
