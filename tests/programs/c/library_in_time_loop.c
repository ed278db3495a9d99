/* `qsort` is unknown code that calls back. The array leaves the device only when it runs. */
// test: max-kb=200
#include <stdio.h>
#include <stdlib.h>
#define N 2000

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(void) {
    double *a = calloc(N, sizeof *a);
    for (int t = 1; t <= 300; t++) {
        for (int i = 0; i < N; i++) a[i] = 0.5 * a[i] + i * t % 13; // @par
        if (t % 100 == 0) {
            qsort(a, N, sizeof *a, ascending);
        }
    }
    printf("%.8f %.8f\n", a[3], a[N - 3]);
    free(a);
    return 0;
}
