program host
  real(8) :: a(100), b(100), carry, t
  do i = 1, 100 ! @par
    a(i) = i
    b(i) = 0
  end do
  carry = 0
  do i = 1, 100 ! @seq
    call push()
  end do
  do i = 2, 100 ! @seq
    a(i) = 0.5d0 * before() + 1
  end do
  do i = 1, 100
    t = a(i) * 2
    b(i) = b(i) + t
  end do
  call show()
  do k = 1, 3 ! @seq
    call own()
    print *, j
    do j = 1, 100
      a(j) = a(j) + b(j)
    end do
  end do
  print *, sum(a), sum(b)
contains
  subroutine push()
    carry = 0.5d0 * carry + a(i)
    b(i) = carry
  end subroutine
  real(8) function before()
    before = a(i-1)
  end function
  subroutine show()
    print *, t, i
  end subroutine
  subroutine own()
    real(8) :: a(50)
    do j = 1, 50
      a(j) = j
    end do
    b(k) = a(7) + b(100)
  end subroutine
end program
