! What marked.c does, through the Fortran module.
program marked
  use, intrinsic :: iso_c_binding, only: c_int
  use rankskew
  implicit none
  interface
    integer(c_int) function raise(signal) bind(c)
      import
      integer(c_int), value :: signal
    end function
  end interface
  integer(c_int), parameter :: stop_signal = 19
  character(20) :: padded = 'outer'
  logical :: flushed
  integer :: number

  call rankskew_region_begin(padded)
  do number = 1, 3
    call step(number)
  end do
  call rankskew_pause()
  call step(100)
  call rankskew_region_begin('begun while paused')
  call rankskew_resume()
  call step(6)
  call rankskew_region_end()
  call rankskew_region_end()
  call rankskew_flush(.true., flushed)
  print '(a, i0)', 'flushed ', merge(1, 0, flushed)
  flush(6)
  if (raise(stop_signal) /= 0) error stop

contains

  subroutine step(level)
    integer, intent(in) :: level
    call rankskew_region_begin('inner')
    call rankskew_counter('residual', 'm/s', dble(level))
    call rankskew_region_end()
  end subroutine

end program
