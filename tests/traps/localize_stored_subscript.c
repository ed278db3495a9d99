/* The iteration stores what a subscript reads. */
#include <stdio.h>
#define N 40
static double a[N][N], b[N][N], c[N][N], x[N][N][3], y[N][N][3];
static double v[N * N][2] = {{1, 2}, {3, 4}, {5, 6}, {7, 8}};

static void work(void) {
    for (int j = 0; j < N; j++) {
        double pick[1] = {0};
        for (int i = 1; i < N; i++) {
            x[j][i][0] -= y[j][i][0] * x[j][i - 1][1];
            x[j][i][1] -= y[j][i][1] * x[j][i][0] * x[j][i - 1][0];
            pick[0] = i % 4;
            for (int m = 0; m < 2; m++) x[j][i][2] += v[(int)pick[0]][m];
            for (int m = 0; m < 3; m++) x[j][i][m] = 0.5 * x[j][i][m] + y[j][i][m] * x[j][i - 1][m] + 0.1;
        }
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
