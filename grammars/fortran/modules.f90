! The intrinsic modules' constants and types, with gfortran's values on 64-bit systems.
! Their procedures are in library.json.
module iso_fortran_env
  integer, parameter :: int8 = 1, int16 = 2, int32 = 4, int64 = 8, real32 = 4, real64 = 8, real128 = 16
  integer, parameter :: input_unit = 5, output_unit = 6, error_unit = 0, iostat_end = -1, iostat_eor = -2
  integer, parameter :: character_storage_size = 8, file_storage_size = 8, numeric_storage_size = 32
end module

module iso_c_binding
  integer, parameter :: c_signed_char = 1, c_short = 2, c_int = 4, c_long = 8, c_long_long = 8
  integer, parameter :: c_int8_t = 1, c_int16_t = 2, c_int32_t = 4, c_int64_t = 8
  integer, parameter :: c_size_t = 8, c_intptr_t = 8, c_ptrdiff_t = 8
  integer, parameter :: c_float = 4, c_double = 8, c_long_double = 10, c_bool = 1, c_char = 1
  integer, parameter :: c_float_complex = 4, c_double_complex = 8, c_long_double_complex = 10
  character, parameter :: c_null_char = ' ', c_new_line = ' '
  type c_ptr
    integer(8) :: address
  end type
  type c_funptr
    integer(8) :: address
  end type
  type(c_ptr), parameter :: c_null_ptr = c_ptr(0)
  type(c_funptr), parameter :: c_null_funptr = c_funptr(0)
  ! These move addresses where no analysis follows, so they count as unknown code.
  interface
    function c_loc(x)
      type(c_ptr) :: c_loc
    end function
    function c_funloc(x)
      type(c_funptr) :: c_funloc
    end function
    subroutine c_f_pointer(cptr, fptr, shape)
      pointer :: fptr
    end subroutine
    subroutine c_f_procpointer(cptr, fptr)
      pointer :: fptr
    end subroutine
  end interface
end module

module ieee_arithmetic
end module

module ieee_exceptions
end module

module ieee_features
end module

module omp_lib
end module
