/* A macro asks for the size of a pointer, whose argument is a row. */
#include <stdio.h>
#define N 40
static double a[N][N], b[N][N], c[N][N], x[N][N][3], y[N][N][3];
#define BYTES(z) sizeof(z)
static double t[N];

static void mirror(double *m, double *p) {
    for (int k = 0; k < N; k++) t[k] = m[k] + p[k];
    for (int k = 1; k < N; k++) m[k] = 0.2 * (t[k] + t[N - k]);
    m[1] += BYTES(m);
}

static void work(void) {
    for (int j = 0; j < N; j++) {
        mirror(a[j], b[j]);
    }
}

int main(void) {
    double sum = 0;
    for (int j = 0; j < N; j++)
        for (int i = 0; i < N; i++) {
            a[j][i] = (j * j + 3 * i) % 7, b[j][i] = (j + i * i) % 5;
            for (int m = 0; m < 3; m++) x[j][i][m] = y[j][i][m] = (i + j * m + m) % 7 / 50.0;
        }
    for (int round = 0; round < 100; round++) work();
    for (int j = 0; j < N; j++)
        for (int i = 0; i < N; i++) sum += (j * N + i + 1) * (a[j][i] + 7 * c[j][i] + 5 * x[j][i][2]);
    printf("%.6e\n", sum);
    return 0;
}
