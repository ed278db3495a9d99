program sections
  implicit none
  real(8), allocatable, target :: flat(:)
  real(8), pointer :: grid(:,:), row(:), back(:), moved(:), one
  integer :: i, j, t
  allocate(flat(100))
  do i = 1, 100 ! @par
    flat(i) = i
  end do
  grid(0:9,0:9) => flat
  back => flat(100:1:-1)
  moved(2:) => flat
  one => flat(50)
  do t = 1, 3 ! @seq
    do j = 0, 9
      do i = 0, 9
        grid(i,j) = grid(i,j) + i * j
      end do
    end do
    row => grid(t,:)
    do i = 1, 10
      row(i) = -row(i)
    end do
    one = one + 1
    do i = 1, 100 ! @guard
      flat(i) = 0.5d0 * back(i) + i
    end do
    do i = 2, 100 ! @guard
      flat(i) = 0.5d0 * moved(i) + flat(i)
    end do
    do i = 1, 100 ! @guard
      flat(i) = flat(i) + 0.25d0 * one
    end do
  end do
  print *, sum(flat), flat(2), flat(99)
end program
