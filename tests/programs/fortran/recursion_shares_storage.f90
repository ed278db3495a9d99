! A recursive procedure reaches one array through an argument and through its module.
! test: build=-O0
module grid
  integer, parameter :: n = 400
  real(8), target :: c(n)
contains
  recursive subroutine sweep(x, levels)
    real(8) :: x(n)
    do k = 1, 3
      do j = 2, 4
        call bump(j)
        if (x(j) < 1d9) then
          do i = 1, n ! @par
            x(i) = x(i) / 2 + i
          end do
        end if
      end do
    end do
    if (levels > 0) call sweep(x, levels - 1)
  end subroutine
  subroutine bump(j)
    c(j) = c(j) + c(j + 1)
  end subroutine
end module

program main
  use grid
  c = 1
  call sweep(c, 2)
  print *, c(2), c(3), sum(c)
end program
