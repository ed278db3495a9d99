! A subscript is a BLOCK's constant, and a variable outside it.
module fields
  implicit none
  integer, parameter :: n = 40
  real(8) :: a(n,n), b(n,n), c(n,n) = 1, x(3,n,n), y(3,n,n) = 1
contains
  subroutine work()
    integer :: i, j, step
    step = 1
    do j = 1, n
      do i = 2, n
        y(1,i,j) = y(1,i,j) + 0.1d0*y(2,i-1,j)
        block
          integer, parameter :: step = 7
          y(2,i,j) = 0.5d0*y(2,i,j) + y(1,i,j)*0.1d0*x(1,i,step) + x(2,i,step)
          y(3,i,j) = y(2,i,j)*0.1d0 + y(3,i-1,j)*0.2d0 + x(1,i,step)*x(3,i,step)
        end block
      end do
    end do
  end subroutine
end module

program main
  use fields
  integer :: i, j, round
  do j = 1, n
    do i = 1, n
      a(i,j) = mod(i*i + j, 7)
      b(i,j) = mod(i + j*j, 11)
      x(:,i,j) = j
    end do
  end do
  do round = 1, 100
    call work()
  end do
  print '(es16.6)', sum(a), sum(b), sum(c), sum(y)
end program
