module store
  implicit none
  real(8) :: a(101), b(101), c(101)
  integer, parameter :: lag = 1, none = 0
contains
  subroutine edge()
    a(1) = b(101)
  end subroutine
end module
module facade
  use store, only: again => a, edge
end module
