! A callee that fills module scratch joins the loop that calls it.
module cases
  implicit none
  integer, parameter :: n = 40
  real(8) :: a(n,n) = 0, b(n,n) = 0, x(n) = 0
  real(8) :: work(n)
contains
  subroutine smooth(j, weight)
    integer, intent(in) :: j
    real(8), intent(in) :: weight
    integer :: i
    do i = 1, n
      work(i) = weight * a(i,j)
    end do
    do i = 2, n
      b(i,j) = work(i) + work(i-1)
    end do
  end subroutine

  subroutine all_columns()
    integer :: i
    do i = 1, n ! changed: inlined `smooth`
      call smooth(i, x(i) + 1)
    end do
  end subroutine

  ! Here `work` is not the array that the callee means, so that needs a new name.
  subroutine hidden_scratch()
    integer :: j
    real(8) :: work
    work = 2
    do j = 1, n ! changed: inlined
      call smooth(j, work)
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
  sums = 0
  call drain(sums(1))
  do round = 1, 200
    call all_columns()
    call drain(sums(1))
    call hidden_scratch()
    call drain(sums(2))
  end do
  print '(f20.0)', sums
end program
