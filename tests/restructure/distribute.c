/* A recurrence is split from the parallel work beside it. */
#include <stdio.h>

enum { N = 40, ROUNDS = 200, CASES = 3 };
static double a[N][N], b[N][N], x[N];

static void offsets_first(void) {
    for (int i = 1; i < N; i++) { // changed: split the loop
        x[i] = x[i - 1] + 1;
        for (int j = 0; j < N; j++) a[i][j] = b[i][j] + x[i];
    }
}

/* The recurrence reads the row before. */
static void fed_back(void) {
    for (int i = 1; i < N; i++) { // kept: split the loop
        x[i] = a[i - 1][0] + 1;
        for (int j = 0; j < N; j++) a[i][j] = b[i][j] + x[i];
    }
}

/* The rows need the element that the next iteration overwrites. */
static void read_ahead(void) {
    for (int i = 1; i < N - 1; i++) { // kept: split the loop
        x[i] = x[i - 1] + 1;
        for (int j = 0; j < N; j++) a[i][j] = b[i][j] + x[i + 1];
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
        offsets_first();
        sums[0] += drain();
        fed_back();
        sums[1] += drain();
        read_ahead();
        sums[2] += drain();
    }
    for (int k = 0; k < CASES; k++) printf("%.0f\n", sums[k]);
    return 0;
}
