/* A macro makes a subscript unsigned. */
#include <stdio.h>
#define N 40
static double a[N][N], b[N][N], c[N][N], x[N][N][3], y[N][N][3];
#define ONE 1u

static void work(void) {
    double t[N];
    for (int j = 0; j < N; j++) {
        for (int i = 0; i < N; i++) t[i] = i - 9 < 0 ? a[j][i] : b[j][i];
        for (int i = 1; i < N - 1; i++) c[j][i] = t[i + ONE] - t[i - 1];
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
