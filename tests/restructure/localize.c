/* An iteration works on its small blocks in local variables. */
#include <stdio.h>

enum { N = 40, ROUNDS = 200, PARTS = 3 };
static double x[N][N][PARTS], c[N][N][PARTS];
static int pick[N];

static void eliminate(void) {
    for (int j = 0; j < N; j++) // changed: in local variables
        for (int i = 1; i < N; i++) {
            x[j][i][0] -= c[j][i][0] * x[j][i - 1][1];
            x[j][i][1] -= c[j][i][1] * x[j][i][0] * x[j][i - 1][0];
            x[j][i][2] -= c[j][i][2] * x[j][i][1] * x[j][i - 1][2];
            for (int m = 0; m < PARTS; m++) x[j][i][m] = 0.5 * x[j][i][m] + c[j][i][m] * x[j][i - 1][m] + 0.1;
        }
}

/* The second block is the first one in some iterations. */
static void maybe_the_same(void) {
    for (int j = 0; j < N; j++) // kept: in local variables
        for (int i = 1; i < N; i++) {
            int k = pick[i];
            x[j][i][0] = 0.5 * x[j][i][0] + 0.1 * x[j][k][1];
            x[j][k][1] = 0.5 * x[j][k][1] + 0.1 * x[j][i][0];
            x[j][i][1] = 0.5 * x[j][i][1] + 0.1 * x[j][k][0];
            x[j][k][2] = 0.5 * x[j][i][2] + 0.1 * x[j][i][1];
        }
}

int main(void) {
    for (int j = 0; j < N; j++) {
        pick[j] = j * j % N;
        for (int i = 0; i < N; i++)
            for (int m = 0; m < PARTS; m++) x[j][i][m] = c[j][i][m] = (i + j * m) % 7 / 50.0;
    }
    for (int round = 0; round < ROUNDS; round++) {
        eliminate();
        maybe_the_same();
    }
    double sum = 0;
    for (int j = 0; j < N; j++)
        for (int i = 0; i < N; i++) sum += (j + i) * (x[j][i][0] + 3 * x[j][i][1] + 7 * x[j][i][2]);
    printf("%.6f\n", sum);
    return 0;
}
