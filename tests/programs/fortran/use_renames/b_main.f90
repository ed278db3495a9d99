program renames
  use store, only: b => a, a => b, none => lag
  use facade, fix => edge
  implicit none
  real(8) :: c(101)
  integer :: i, t
  do i = 1, 101 ! @par
    a(i) = i
    b(i) = 1
    c(i) = 2
  end do
  do t = 1, 3 ! @seq
    do i = 2, 101 ! @seq
      b(i) = 0.5d0 * again(i-1) + a(i)
    end do
    do i = 1, 101
      a(i) = again(i) + b(i) + c(i)
    end do
    call fix()
    do i = 2, 101 ! @seq
      c(i) = c(i - none) * 0.5d0 + t
    end do
  end do
  print *, sum(a), sum(b), sum(c)
end program
