program named
  implicit none
  real(8) :: a(30,30), b(30)
  integer :: i, j, t
  fill: do j = 1, 30 ! @par
    do i = 1, 30
      a(i,j) = mod(i * j, 13)
    end do
  end do fill
  outer: do j = 1, 30
    inner: do i = 1, 30 ! @seq
      if (a(i,j) > 11) cycle outer
      a(i,j) = a(i,j) + 0.5d0
    end do inner
  end do outer
  search: do j = 1, 30 ! @seq
    do i = 1, 30 ! @seq
      if (i * j > 400) exit search
      a(i,j) = -a(i,j)
    end do
  end do search
  print *, i, j
  do j = 1, 30
    b(j) = 0
    test: if (a(1,j) < 0) then
      if (j > 9) exit test
      b(j) = j
    end if test
  end do
  t = 0
  time: do
    t = t + 1
    do i = 1, 30 ! @par
      b(i) = b(i) + a(i,t)
    end do
    if (t == 2) cycle time
    if (t == 5) exit time
    b(t) = b(30)
  end do time
  print *, sum(a), sum(b)
end program
