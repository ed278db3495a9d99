! A nest inside ASSOCIATE gets the selectors in the place of the names.
module cases
  implicit none
  integer, parameter :: n = 40
  type field
    real(8), allocatable :: u(:,:), v(:,:)
    integer :: last
  end type
  real(8), target :: a(n,n) = 1, b(n,n) = 2
contains
  subroutine components(f)
    type(field), intent(inout) :: f
    integer :: i, j
    associate (old => f%u, new => f%v, last => f%last)
      do j = 2, last ! changed: wrote `f%last`, `f%u` and `f%v`
        do i = 2, last
          new(i,j) = new(i,j) + old(i-1,j) + old(i,j-1)
        end do
      end do
    end associate
  end subroutine

  ! The name counts from 1 where the array counts from 3.
  subroutine section()
    integer :: i, j
    associate (part => a(3:,3:))
      do j = 1, n - 2 ! kept: wrote
        do i = 1, n - 2
          part(i,j) = part(i,j) + i + 2*j
        end do
      end do
    end associate
  end subroutine

  ! The name keeps the old target.
  subroutine pointed_elsewhere()
    real(8), pointer :: p(:,:)
    integer :: i, j
    p => a
    associate (first => p)
      p => b
      do j = 1, n ! kept: wrote
        do i = 1, n
          first(i,j) = first(i,j) + i*j
        end do
      end do
    end associate
  end subroutine
end module

program main
  use cases
  implicit none
  type(field) :: f
  integer :: round
  allocate(f%u(n,n), f%v(n,n), source=1d0)
  f%last = n
  do round = 1, 200
    call components(f)
    call section()
    call pointed_elsewhere()
  end do
  print '(f20.0)', sum(f%v), sum(a), sum(b), a(3,4)
end program
