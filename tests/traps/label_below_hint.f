C     The hint must stay straight above its DO.
      program p
      integer i, j, r
      double precision a(40,40)
      data a /1600*1d0/
      r = 0
!GCC$ unroll 4
   10 do j = 1, 40
      do i = 1, 40
      a(i,j) = a(i,j) + i + 2*j
      end do
      end do
      r = r + 1
      if (r .lt. 200) go to 10
      print *, a(3,4)
      end
