/* Matrices with a block for each row are made, swapped, printed and freed in other functions, twice over. */
// test: needs=acc_attach
// test: max-kb=250
#include <stdio.h>
#include <stdlib.h>

static double **matrix(int rows, int columns) {
    double **m = malloc(rows * sizeof *m);
    if (!m) return NULL;
    for (int i = 0; i < rows; i++) {
        m[i] = malloc(columns * sizeof **m);
        if (m[i] == NULL) return NULL;
        for (int j = 0; j < columns; j++) m[i][j] = (i + 2 * j) % 5;
    }
    return m;
}

static void release(double **m, int rows) {
    for (int i = 0; i < rows; i++) free(m[i]);
    free(m);
}

static void smooth(double **to, double **from, int rows, int columns) {
    for (int i = 1; i < rows - 1; i++) // @par
        for (int j = 1; j < columns - 1; j++)
            to[i][j] = 0.25 * (from[i - 1][j] + from[i + 1][j] + from[i][j - 1] + from[i][j + 1]);
}

int main(void) {
    for (int round = 0; round < 2; round++) {
        double **a = matrix(30, 50), **b = matrix(30, 50);
        for (int t = 0; t < 100; t++) {
            smooth(b, a, 30, 50);
            smooth(a, b, 30, 50);
            a[5][6] += round + 1;
        }
        for (int i = 4; i < 7; i++)
            printf("%.8f\n", a[i][7]);
        release(a, 30);
        release(b, 30);
    }
    return 0;
}
