program swap
  implicit none
  real(8), allocatable :: u(:), v(:), spare(:)
  integer :: i, t
  allocate(u(0:101), v(0:101))
  u = 1; v = -1
  do t = 1, 5 ! @seq
    do i = 1, 100 ! @par
      v(i) = 0.5d0 * (u(i-1) + u(i+1)) + i
    end do
    call move_alloc(u, spare)
    call move_alloc(to=u, from=v)
    call move_alloc(spare, v)
  end do
  print *, sum(u), sum(v)
  do t = 1, 3 ! @seq
    allocate(spare(0:2 * size(u) - 1))
    do i = 0, size(spare) - 1 ! @par
      spare(i) = u(i / 2) + t
    end do
    call move_alloc(spare, u)
  end do
  print *, size(u), sum(u)
end program
