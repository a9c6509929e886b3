! Regions, counters and control for rankskew, from Fortran; rankskew.h describes each procedure.
! Compile this file with the program, because module files differ between compilers.
! Without librankskew.so in the process, every procedure does nothing.
module rankskew
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: rankskew_region_begin, rankskew_region_end, rankskew_counter
  public :: rankskew_pause, rankskew_resume, rankskew_flush

  ! Threads that look a hook up at the same time store the same address.
  type :: hook
    type(c_funptr) :: address = c_null_funptr
    logical :: absent = .false.
  end type

  interface
    type(c_ptr) function dlopen(path, mode) bind(c)
      import
      type(c_ptr), value :: path
      integer(c_int), value :: mode
    end function
    type(c_funptr) function dlsym(library, name) bind(c)
      import
      type(c_ptr), value :: library
      character(kind=c_char), intent(in) :: name(*)
    end function
  end interface

  abstract interface
    subroutine plain_hook() bind(c)
    end subroutine
    subroutine region_hook(name, length) bind(c)
      import
      character(kind=c_char), intent(in) :: name(*)
      integer(c_size_t), value :: length
    end subroutine
    subroutine counter_hook(name, length, unit, unit_length, level) bind(c)
      import
      character(kind=c_char), intent(in) :: name(*), unit(*)
      integer(c_size_t), value :: length, unit_length
      real(c_double), value :: level
    end subroutine
    integer(c_int) function flush_hook(wait) bind(c)
      import
      integer(c_int), value :: wait
    end function
  end interface

contains

  logical function found(cache, name)
    type(hook), intent(inout) :: cache
    character(*), intent(in) :: name
    integer(c_int), parameter :: lazy = 1
    if (.not. (cache%absent .or. c_associated(cache%address))) then
      cache%address = dlsym(dlopen(c_null_ptr, lazy), 'rankskew_hook_' // name // c_null_char)
      cache%absent = .not. c_associated(cache%address)
    end if
    found = c_associated(cache%address)
  end function

  subroutine call_plain(cache, name)
    type(hook), intent(inout) :: cache
    character(*), intent(in) :: name
    procedure(plain_hook), pointer :: target
    if (.not. found(cache, name)) return
    call c_f_procpointer(cache%address, target)
    call target()
  end subroutine

  subroutine rankskew_region_begin(name)
    character(*), intent(in) :: name
    type(hook), save :: cache
    procedure(region_hook), pointer :: target
    if (.not. found(cache, 'region_begin')) return
    call c_f_procpointer(cache%address, target)
    call target(name, len_trim(name, c_size_t))
  end subroutine

  subroutine rankskew_region_end()
    type(hook), save :: cache
    call call_plain(cache, 'region_end')
  end subroutine

  subroutine rankskew_counter(name, unit, level)
    character(*), intent(in) :: name, unit
    real(c_double), intent(in) :: level
    type(hook), save :: cache
    procedure(counter_hook), pointer :: target
    if (.not. found(cache, 'counter')) return
    call c_f_procpointer(cache%address, target)
    call target(name, len_trim(name, c_size_t), unit, len_trim(unit, c_size_t), level)
  end subroutine

  subroutine rankskew_pause()
    type(hook), save :: cache
    call call_plain(cache, 'pause')
  end subroutine

  subroutine rankskew_resume()
    type(hook), save :: cache
    call call_plain(cache, 'resume')
  end subroutine

  subroutine rankskew_flush(wait, flushed)
    logical, intent(in) :: wait
    logical, intent(out), optional :: flushed
    type(hook), save :: cache
    procedure(flush_hook), pointer :: target
    integer(c_int) :: outcome
    outcome = 0
    if (found(cache, 'flush')) then
      call c_f_procpointer(cache%address, target)
      outcome = target(merge(1_c_int, 0_c_int, wait))
    end if
    if (present(flushed)) flushed = outcome /= 0
  end subroutine

end module
