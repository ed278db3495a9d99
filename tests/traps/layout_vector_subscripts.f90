! Swapping the scratch's subscripts would transpose an array assignment.
module fields
  implicit none
  integer, parameter :: n = 40, rows(3) = [1, 5, 9], columns(3) = [2, 3, 7]
  real(8) :: w(n,n), z(n,n,n) = 1
contains
  subroutine work()
    integer :: i, j, l
    do l = 1, n
      do j = 1, n
        do i = 1, n
          w(i,j) = z(i,j,l) + i
        end do
      end do
      w(rows,columns) = z(1:3,1:3,l)
      do j = 1, n
        do i = 2, n
          w(i,j) = w(i,j) + 0.5d0*w(i-1,j)
        end do
      end do
      do j = 1, n
        do i = 1, n
          z(i,j,l) = 0.1d0*w(i,j)
        end do
      end do
    end do
  end subroutine
end module

program main
  use fields
  integer :: round
  do round = 1, 10
    call work()
  end do
  print '(es16.6)', sum(z), z(5,2,1)
end program
