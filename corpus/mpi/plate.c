/* Heat in a plate that is cut into bands of rows, one for each rank. The halo rows arrive in place. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef N
#define N 8192
#endif
#ifndef STEPS
#define STEPS 2000
#endif

static void exchange(double *u, int rows, int rank, int ranks) {
    MPI_Request requests[4];
    int pending = 0;
    if (rank > 0) {
        MPI_Irecv(u, N, MPI_DOUBLE, rank - 1, 0, MPI_COMM_WORLD, &requests[pending++]);
        MPI_Isend(u + N, N, MPI_DOUBLE, rank - 1, 0, MPI_COMM_WORLD, &requests[pending++]);
    }
    if (rank < ranks - 1) {
        MPI_Irecv(u + (rows + 1) * N, N, MPI_DOUBLE, rank + 1, 0, MPI_COMM_WORLD, &requests[pending++]);
        MPI_Isend(u + rows * N, N, MPI_DOUBLE, rank + 1, 0, MPI_COMM_WORLD, &requests[pending++]);
    }
    MPI_Waitall(pending, requests, MPI_STATUSES_IGNORE);
}

int main(int argc, char **argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int rows = N / ranks;
    double *u = malloc(sizeof *u * (rows + 2) * N), *next = malloc(sizeof *next * (rows + 2) * N);
    for (int i = 0; i < rows + 2; i++)
        for (int j = 0; j < N; j++)
            u[i * N + j] = (rank * rows + i) % 7 + j % 5;
    for (int step = 0; step < STEPS; step++) {
        exchange(u, rows, rank, ranks);
        for (int i = 1; i <= rows; i++)
            for (int j = 1; j < N - 1; j++)
                next[i * N + j] = 0.25 * (u[(i - 1) * N + j] + u[(i + 1) * N + j] + u[i * N + j - 1] + u[i * N + j + 1]);
        for (int i = 1; i <= rows; i++)
            for (int j = 1; j < N - 1; j++)
                u[i * N + j] = next[i * N + j];
    }
    double own = 0, total;
    for (int i = 1; i <= rows; i++)
        for (int j = 0; j < N; j++)
            own += u[i * N + j] * u[i * N + j];
    MPI_Allreduce(&own, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    printf("rank %d has %.10e of %.10e\n", rank, own, total);
    free(u);
    free(next);
    MPI_Finalize();
    return 0;
}
