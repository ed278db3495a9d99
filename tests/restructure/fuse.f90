! Loops over one range become one, and so do two whose ranges follow each other.
module cases
  implicit none
  integer, parameter :: n = 40
  real(8) :: a(n,n) = 0, b(n,n) = 0, x(n) = 0
contains
  subroutine same_element()
    integer :: i, j
    do j = 2, n ! changed: fused 2 nests
      do i = 2, n
        b(i,j) = a(i,j-1) + 1
      end do
      do i = 2, n
        a(i,j) = max(a(i-1,j), b(i,j))
      end do
    end do
  end subroutine

  ! The second loop reads an element that the first has yet to write.
  subroutine next_element()
    integer :: i, j
    do j = 2, n ! kept: fused
      do i = 2, n-1
        b(i,j) = a(i,j-1) + 1
      end do
      do i = 2, n-1
        a(i,j) = max(a(i-1,j), b(i+1,j))
      end do
    end do
  end subroutine

  subroutine two_halves()
    integer :: i, j
    do j = 2, n ! changed: joined the two loops
      do i = 2, n/2
        a(i,j) = max(a(i-1,j), a(i,j-1)) + 1
      end do
      do i = n/2 + 1, n
        a(i,j) = max(a(i-1,j), a(i,j-1)) + b(i,j)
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
  real(8) :: sums(3)
  integer :: round
  sums = 0
  call drain(sums(1))
  do round = 1, 200
    call same_element()
    call drain(sums(1))
    call next_element()
    call drain(sums(2))
    call two_halves()
    call drain(sums(3))
  end do
  print '(f20.0)', sums
end program
