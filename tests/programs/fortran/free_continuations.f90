program amp
  implicit none
  real(8) :: alpha(100), beta(100)
  integer :: i
  do i = 1, & ! @par
     ! a comment between the lines of a header
     100
    alpha(i) = i; beta(i) = 1
  end &
  do
  do i = 2, 100 ! @seq
    beta(i) = al&
      &pha(i) + 0.5d0 * be&

      &ta(i-1)
  end do
  print *, 'it''s no comment ! do i = 1, 3; &
    &end do', beta(100); &
  do i = 1, 100
    alpha(i) = alpha(i) + beta(i)
  end do
  print *, "& !", &
    sum(alpha)
end program
