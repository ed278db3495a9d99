! Records in a sum, strings in a test, and a function that returns an array.
module cases
  implicit none
  integer, parameter :: n = 1600
  type totals
    real(8) :: mass = 0, heat = 0
  end type
  interface operator(+)
    module procedure add
  end interface
  interface operator(*)
    module procedure mix
  end interface
  real(8) :: a(n) = 0, b(n) = 0
contains
  type(totals) function add(p, q)
    type(totals), intent(in) :: p, q
    add%mass = p%mass + q%mass
    add%heat = p%heat + q%heat
  end function

  type(totals) function mix(p, q)
    type(totals), intent(in) :: p, q
    mix%mass = p%heat + q%mass
    mix%heat = q%heat - p%mass
  end function

  real(8) function summed()
    type(totals) :: total, one
    integer :: i
    total = totals(1, 2)
    do i = 1, n ! changed: for each member
      one%mass = a(i)
      one%heat = b(i)
      total = total + one
    end do
    summed = total%mass + 3 * total%heat
  end function

  ! Each member feeds the other, so neither is a sum.
  real(8) function mixed()
    type(totals) :: total, one
    integer :: i
    total = totals(1, 2)
    do i = 1, n ! kept: for each member
      one%mass = a(i)
      one%heat = b(i)
      total = total * one
    end do
    mixed = total%mass + 3 * total%heat
  end function

  subroutine by_name(model)
    character(*), intent(in) :: model
    integer :: i
    do i = 1, n ! changed: strings above
      select case (model)
      case ('double')
        a(i) = 2 * b(i)
      case default
        a(i) = -b(i)
      end select
    end do
  end subroutine

  pure function slope(u) result(d)
    real(8), intent(in) :: u(n)
    real(8) :: d(n-1)
    d = u(2:n) - u(1:n-1)
  end function

  subroutine slopes()
    a(2:n) = slope(b) ! changed: inlined
  end subroutine

  real(8) function drain()
    integer :: i
    drain = 0
    do i = 1, n
      drain = drain + i * a(i)
      a(i) = mod(i*i, 5)
      b(i) = mod(3*i, 7)
    end do
  end function
end module

program main
  use cases
  implicit none
  real(8) :: sums(4)
  integer :: round
  sums = drain()
  do round = 1, 200
    sums(1) = sums(1) + summed()
    sums(2) = sums(2) + mixed()
    call by_name(merge('double  ', 'negative', mod(round, 3) == 0))
    sums(3) = sums(3) + drain()
    call slopes()
    sums(4) = sums(4) + drain()
  end do
  print '(f20.0)', sums
end program
