/* Integers and pointers that step along with the counter are computed from it. */
#include <stdio.h>

enum { N = 40, ROUNDS = 200, CASES = 5 };
static double a[N][N], b[N][N], x[N];

static void running_index(void) {
    int k = N * N;
    for (int i = 0; i < N * N; i++) { // changed: computed `k` from the counter
        k--;
        a[i / N][i % N] = k;
    }
    x[0] = k;
}

static void pointers(void) {
    double *to = (double *)a;
    const double *from = (double *)b;
    for (int i = 0; i < N * N; i++) *to++ = 2 * *from++; // changed: from the counter
}

/* It starts just below zero, modulo its size. */
static void unsigned_index(void) {
    unsigned k = -1;
    size_t from = N * N;
    for (int i = 0; i < N * N; i++) { // changed: from the counter
        k++;
        from -= 1;
        if (i % 7 == 0) continue;
        a[i / N][i % N] = k + 2.0 * from;
    }
    x[0] = k + from;
}

/* The step depends on the data. */
static void compacting(void) {
    int k = 0;
    for (int i = 0; i < N * N; i++) { // kept: from the counter
        if (b[i / N][i % N] > 2) k++;
        a[i / N][i % N] = k;
    }
}

/* The variable wraps around. */
static void narrow(void) {
    unsigned char k = 0;
    for (int i = 0; i < N * N; i++) { // kept: from the counter
        k++;
        a[i / N][i % N] = k;
    }
}

/* Returns a checksum of the arrays, and fills them again. */
static double drain(void) {
    double sum = 0;
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) {
            sum += (i * N + j + 1) * (a[i][j] + 3 * b[i][j] + 7 * x[j]);
            a[i][j] = (i * i + 3 * j) % 5;
            b[i][j] = (i + j * j) % 7;
        }
    for (int i = 0; i < N; i++) x[i] = i % 3;
    return sum;
}

int main(void) {
    double sums[CASES] = {0};
    drain();
    for (int round = 0; round < ROUNDS; round++) {
        running_index();
        sums[0] += drain();
        pointers();
        sums[1] += drain();
        compacting();
        sums[2] += drain();
        narrow();
        sums[3] += drain();
        unsigned_index();
        sums[4] += drain();
    }
    for (int k = 0; k < CASES; k++) printf("%.0f\n", sums[k]);
    return 0;
}
