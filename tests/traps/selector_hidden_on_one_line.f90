! The inner ASSOCIATE hides the outer one's name.
module fields
  implicit none
  integer, parameter :: n = 40
  real(8) :: a(n,n), b(n,n), c(n,n) = 1, x(3,n,n), y(3,n,n) = 1
contains
  subroutine work()
    integer :: i, j, step
    associate (u => a)
      step = 1; associate (u => c)
        do j = 1, n
          do i = 1, n
            u(i,j) = u(i,j) + i
          end do
        end do
      end associate
    end associate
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
