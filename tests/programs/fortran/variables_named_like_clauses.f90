program clauses
  implicit none
  real(8) :: copy(100), present(100), size(100), max, min, loop, data(100), gang, iand
  integer :: i, if, lbound, ubound
  lbound = 1; ubound = 100
  do i = lbound, ubound ! @par
    copy(i) = i; present(i) = 2; size(i) = 3; data(i) = 0
  end do
  max = 0; min = 1d9; gang = 0; iand = 0
  do if = 1, 100
    loop = copy(if) * present(if) + size(if)
    if (loop > max) max = loop
    if (loop < min) min = loop
    gang = gang + loop
    iand = iand + 1
    data(if) = loop
  end do
  call tail(data, 100)
  print *, max, min, gang, iand, sum(data)
end program
subroutine tail(x, max)
  real(8) :: x(*)
  integer :: max, min, i
  min = max / 2
  do i = min, max ! @par
    x(i) = x(i) + x(1)
  end do
end subroutine
