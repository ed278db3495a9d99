! A small array keeps some values from before the loop, and each iteration sets the others.
module cases
  implicit none
  integer, parameter :: n = 40
  real(8) :: a(n,n,4) = 0, b(n,n) = 0
contains
  subroutine flux(d)
    integer, intent(in) :: d
    integer :: i, j, k, l
    real(8) :: f(4), g(0:3)
    k = 1 + mod(d, 3)
    l = 1 + mod(d + 1, 3)
    f = 7
    g = 5
    do j = 1, n ! changed: first values
      do i = 1, n
        f(k) = b(i,j) + 1
        f(l) = 2*b(i,j)
        g(1:2) = b(i,j)
        if (b(i,j) > 2) then
          g(l) = i
          a(i,j,:) = f + g
        else
          g(l) = j
          a(i,j,:) = f - g
        end if
      end do
    end do
  end subroutine

  subroutine sometimes_set(d)
    integer, intent(in) :: d
    integer :: i, j, k
    real(8) :: f(4)
    k = 1 + mod(d, 3)
    f = 7
    do j = 1, n ! kept: first values
      do i = 1, n
        if (b(i,j) > 2) f(k) = b(i,j)
        a(i,j,:) = f
      end do
    end do
  end subroutine

  subroutine set_later(d)
    integer, intent(in) :: d
    integer :: i, j, k
    real(8) :: f(4)
    k = 1 + mod(d, 3)
    f = 7
    do j = 1, n ! kept: first values
      do i = 1, n
        f(4) = i
        a(i,j,:) = f
        f(k) = b(i,j)
      end do
    end do
  end subroutine

  subroutine moving_place()
    integer :: i, j
    real(8) :: f(4), g(4)
    f = 7
    g = 5
    do j = 1, n ! kept: first values
      do i = 1, n
        f(1 + mod(j, 4)) = b(i,j)
        a(i,j,:) = f
      end do
    end do
    do j = 1, n ! kept: first values
      do i = 1, n
        g(1:1 + mod(i, 4)) = b(i,j)
        a(i,j,:) = a(i,j,:) + g
      end do
    end do
  end subroutine

  subroutine read_afterwards(d)
    integer, intent(in) :: d
    integer :: i, j, k
    real(8) :: f(4)
    k = 1 + mod(d, 3)
    f = 7
    do j = 1, n ! kept: first values
      do i = 1, n
        if (b(i,j) > 3) then
          f(k) = b(i,j)
          a(i,j,:) = f
        end if
      end do
    end do
    a(1,1,:) = f
  end subroutine

  ! Adds a checksum of the arrays to a total, and fills them again.
  subroutine drain(total)
    real(8), intent(inout) :: total
    integer :: i, j
    do j = 1, n
      do i = 1, n
        total = total + (j*n + i) * (a(i,j,1) + 2*a(i,j,2) + 3*a(i,j,3) + 5*a(i,j,4))
        b(i,j) = mod(j + i*i, 7)
      end do
    end do
  end subroutine
end module

program main
  use cases
  implicit none
  real(8) :: sums(5)
  integer :: round
  sums = 0
  call drain(sums(1))
  do round = 1, 200
    call flux(round)
    call drain(sums(1))
    call sometimes_set(round)
    call drain(sums(2))
    call set_later(round)
    call drain(sums(3))
    call moving_place()
    call drain(sums(4))
    call read_afterwards(round)
    call drain(sums(5))
  end do
  print '(f20.0)', sums
end program
