/* Each rank writes its neighbour's numbers as one row of all.h5, through parallel HDF5. */
#include <hdf5.h>

enum {
    COLUMNS = 1000
};

int main(void)
{
    int rank = 0;
    int size = 0;
    int row[COLUMNS];
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int column = 0; column < COLUMNS; column++)
        row[column] = rank * COLUMNS + column;
    MPI_Sendrecv_replace(row, COLUMNS, MPI_INT, (rank + 1) % size, 0, MPI_ANY_SOURCE, 0,
                         MPI_COMM_WORLD, MPI_STATUS_IGNORE);

    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    hid_t transfer = H5Pcreate(H5P_DATASET_XFER);
    H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL);
    H5Pset_dxpl_mpio(transfer, H5FD_MPIO_COLLECTIVE);
    hid_t file = H5Fcreate("all.h5", H5F_ACC_TRUNC, H5P_DEFAULT, access);
    const hsize_t whole[] = {(hsize_t)size, COLUMNS};
    const hsize_t start[] = {(hsize_t)rank, 0};
    const hsize_t part[] = {1, COLUMNS};
    hid_t in_file = H5Screate_simple(2, whole, NULL);
    hid_t in_memory = H5Screate_simple(2, part, NULL);
    hid_t values =
        H5Dcreate2(file, "values", H5T_NATIVE_INT, in_file, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start, NULL, part, NULL);
    herr_t status = H5Dwrite(values, H5T_NATIVE_INT, in_memory, in_file, transfer, row);
    H5Dclose(values);
    H5Fclose(file);
    MPI_Finalize();
    return status < 0;
}
