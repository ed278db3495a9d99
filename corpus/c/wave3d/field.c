/* The field and its leapfrog update. */
#include <stdio.h>
#include <stdlib.h>

#include "wave.h"

int n;
double *now, *before;

void allocate_fields(void) {
    now = calloc((size_t)n * n * n, sizeof *now);
    before = calloc((size_t)n * n * n, sizeof *before);
    if (!now || !before) {
        fprintf(stderr, "out of memory\n");
        exit(1);
    }
}

void free_fields(void) {
    free(now);
    free(before);
}

/* Each old value is read only at its own point, so the new one can replace it. */
void step(void) {
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < n - 1; j++)
            for (int k = 1; k < n - 1; k++) {
                double laplacian = now[AT(i - 1, j, k)] + now[AT(i + 1, j, k)]
                                 + now[AT(i, j - 1, k)] + now[AT(i, j + 1, k)]
                                 + now[AT(i, j, k - 1)] + now[AT(i, j, k + 1)]
                                 - 6.0 * now[AT(i, j, k)];
                before[AT(i, j, k)] = 2.0 * now[AT(i, j, k)] - before[AT(i, j, k)]
                                    + COURANT * COURANT * laplacian;
            }
    double *swap = now;
    now = before;
    before = swap;
}
