! Scratch that one nest fills and the next reads in place becomes an iteration's own.
module cases
  implicit none
  integer, parameter :: n = 40
  real(8) :: p(n,n,n) = 1, q(n,n,n) = 1, weight(3,n,n), kept(3,n,n)
contains
  subroutine sweep()
    integer :: i, j, k
    do k = 2, n ! changed: contracted `weight`
      do j = 2, n
        do i = 2, n
          weight(1,i,j) = 1d0 / (3 + i)
          weight(2,i,j) = 1d0 / (3 + j)
          weight(3,i,j) = 1d0 / (3 + k)
        end do
      end do
      do j = 2, n
        do i = 2, n
          p(i,j,k) = 1 + weight(1,i,j) * p(i-1,j,k) + weight(2,i,j) * p(i,j-1,k) + weight(3,i,j) * p(i,j,k-1)
        end do
      end do
    end do
  end subroutine

  ! The program prints the last plane's weights.
  subroutine sweep_and_keep()
    integer :: i, j, k
    do k = 2, n ! kept: contracted
      do j = 2, n
        do i = 2, n
          kept(1,i,j) = 1d0 / (3 + i)
          kept(2,i,j) = 1d0 / (3 + j)
          kept(3,i,j) = 1d0 / (3 + k)
        end do
      end do
      do j = 2, n
        do i = 2, n
          q(i,j,k) = 1 + kept(1,i,j) * q(i-1,j,k) + kept(2,i,j) * q(i,j-1,k) + kept(3,i,j) * q(i,j,k-1)
        end do
      end do
    end do
  end subroutine
end module

program main
  use cases
  implicit none
  integer :: round
  do round = 1, 4
    call sweep()
    call sweep_and_keep()
  end do
  print '(f20.8)', sum(p), sum(q), kept(3,n,n)
end program
