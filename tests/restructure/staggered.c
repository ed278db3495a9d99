/* Parallel nests over nearly the same range share one kernel. */
#include <stdio.h>

enum { N = 40, ROUNDS = 2000 };
static double u[N][N], v[N][N], h[N][N];

static void velocities(void) {
    for (int j = 1; j < N - 1; j++) // changed: fused 2 nests over `j` and `i`
        for (int i = 1; i < N; i++) u[j][i] += h[j][i] - h[j][i - 1];
    for (int j = 1; j < N; j++)
        for (int i = 0; i < N - 1; i++) v[j][i] += h[j][i] - h[j - 1][i];
}

/* The second nest reads what a neighbouring thread of the first writes. */
static void flux_and_height(void) {
    for (int j = 0; j < N; j++) // kept: fused
        for (int i = 1; i < N; i++) u[j][i] = (int)(u[j][i] + i) % 5;
    for (int j = 1; j < N; j++)
        for (int i = 1; i < N - 1; i++) h[j][i] = (int)(u[j - 1][i] + v[j][i] + j) % 7;
}

/* Inside the first nest, its bound `i` would be the inner counter. */
static void hidden_bound(int i) {
    int k = i;
    for (int j = 1; j < i - 1; j++) // kept: fused
        for (int i = 1; i < N; i++) u[j][i] += h[j][i];
    for (int j = 1; j < k; j++)
        for (int i = 0; i < N; i++) v[j][i] += h[j][i];
}

int main(int argc, char **argv) {
    for (int round = 0; round < ROUNDS; round++) {
        hidden_bound(N + 1 - argc);
        velocities();
        flux_and_height();
    }
    double sum = 0;
    for (int j = 0; j < N; j++)
        for (int i = 0; i < N; i++) sum += (j * N + i + 1) * (u[j][i] + 3 * v[j][i] + 7 * h[j][i]);
    printf("%.0f\n", sum);
    return 0;
}
