/* Both old ways to cut one block into rows, and a table whose rows overlap. */
// test: max-kb=120
#include <stdio.h>
#include <stdlib.h>
#define N 40

int main(void) {
    double **a = malloc(N * sizeof *a);
    double **b = malloc(N * sizeof *b);
    double **window = malloc(N * sizeof *window);
    a[0] = calloc(N * N, sizeof **a);
    for (int i = 1; i < N; i++) a[i] = a[0] + i * N;
    b[0] = calloc(N * N, sizeof **b);
    for (int i = 1; i < N; i++) b[i] = b[i - 1] + N;
    window[0] = calloc(2 * N, sizeof **window);
    for (int i = 1; i < N; i++) window[i] = window[i - 1] + 1;
    for (int t = 0; t < 50; t++) {
        for (int i = 0; i < N; i++) // @par
            for (int j = 0; j < N; j++) a[i][j] = 0.5 * b[j][i] + i;
        for (int i = 0; i < N; i++) // @par
            for (int j = 0; j < N; j++) b[i][j] = a[i][j] - j;
    }
    for (int i = 0; i < N; i++) // @seq
        for (int j = 0; j < 2; j++) window[i][j] = 0.5 * window[i][j] + i;
    printf("%.8f %.8f\n", b[7][9], window[3][0]);
    return 0;
}
