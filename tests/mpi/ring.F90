! The exchange of ring.c, and calls with strings, sections and pointers, through the binding that
! BINDING names: 77 for mpif.h, 90 for `use mpi` and 8 for `use mpi_f08`.
program ring
  use, intrinsic :: iso_c_binding, only: c_ptr
#if BINDING == 8
  use mpi_f08
  implicit none
  type(MPI_Comm) :: comm
  type(MPI_Request) :: requests(2)
  type(MPI_File) :: file
  type(MPI_Win) :: window
#else
#if BINDING == 90
  use mpi
  implicit none
#else
  implicit none
  include 'mpif.h'
#endif
  integer :: comm, requests(2), file, window
#endif
  integer :: rank, size, right, error, section(6)
  integer, volatile :: sum
  integer(MPI_OFFSET_KIND) :: offset = 0
  integer(MPI_ADDRESS_KIND) :: bytes = 64
  type(c_ptr) :: memory

  call MPI_Init(error)
  call MPI_Comm_dup(MPI_COMM_WORLD, comm, error)
  call MPI_Comm_rank(comm, rank, error)
  call MPI_Comm_size(comm, size, error)
  right = mod(rank + 1, size)
  call MPI_Irecv(sum, 1, MPI_INTEGER, MPI_ANY_SOURCE, 1, comm, requests(1), error)
  call MPI_Isend(rank, 1, MPI_INTEGER, right, 1, comm, requests(2), error)
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
  call MPI_Allreduce(MPI_IN_PLACE, sum, 1, MPI_INTEGER, MPI_SUM, comm, error)
  section = rank
  call MPI_Sendrecv_replace(section(1:6:2), 3, MPI_INTEGER, right, 2, MPI_ANY_SOURCE, 2, comm, MPI_STATUS_IGNORE, error)
  call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, section, 1, MPI_INTEGER, comm, error)
  call MPI_File_open(comm, 'ring.data', MPI_MODE_CREATE + MPI_MODE_WRONLY, MPI_INFO_NULL, file, error)
  call MPI_File_set_view(file, offset, MPI_INTEGER, MPI_INTEGER, 'native', MPI_INFO_NULL, error)
  call MPI_File_write_ordered(file, section, 6, MPI_INTEGER, MPI_STATUS_IGNORE, error)
  call MPI_File_close(file, error)
  call MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, comm, memory, window, error)
  call MPI_Win_free(window, error)
  if (rank == 0) print '(a, i0)', 'sum ', sum
#if BINDING == 8
#define OPTIONAL_ERROR
#else
#define OPTIONAL_ERROR , error
#endif
  call MPI_Barrier(comm OPTIONAL_ERROR)
  call MPI_Finalize(error)
end program
