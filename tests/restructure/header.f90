! A DO WHILE that counts becomes a counted DO.
module cases
  implicit none
  integer, parameter :: n = 40
  real(8) :: a(n,n) = 0, b(n,n) = 0, x(n) = 0
contains
  subroutine counted()
    integer :: k
    k = 0
    do while (k < n*n) ! changed: as a counted loop
      a(mod(k,n)+1, k/n+1) = k
      k = k + 1
    end do
  end subroutine

  ! The body moves the counter too.
  subroutine skipping()
    integer :: k
    k = 0
    do while (k < n*n) ! kept: as a counted loop
      a(mod(k,n)+1, k/n+1) = k
      if (b(mod(k,n)+1, 1) > 4) k = k + 1
      k = k + 1
    end do
  end subroutine

  ! The body moves the limit.
  subroutine shrinking()
    integer :: k, last
    last = n*n
    k = 0
    do while (k < last) ! kept: as a counted loop
      a(mod(k,n)+1, k/n+1) = k
      if (b(mod(k,n)+1, 1) > 4) last = last - 1
      k = k + 1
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
    call counted()
    call drain(sums(1))
    call skipping()
    call drain(sums(2))
    call shrinking()
    call drain(sums(3))
  end do
  print '(f20.0)', sums
end program
