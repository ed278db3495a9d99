/* Loops over one range become one, and so do two whose ranges follow each other. */
#include <math.h>
#include <stdio.h>

enum { N = 40, ROUNDS = 200, CASES = 4 };
static double a[N][N], b[N][N], x[N];

static void same_element(void) {
    for (int i = 1; i < N; i++) { // changed: fused 2 nests
        for (int j = 1; j < N; j++) b[i][j] = a[i - 1][j] + 1;
        for (int j = 1; j < N; j++) a[i][j] = fmax(a[i][j - 1], b[i][j]);
    }
}

/* The second loop reads an element that the first has yet to write. */
static void next_element(void) {
    for (int i = 1; i < N; i++) { // kept: fused
        for (int j = 1; j < N - 1; j++) b[i][j] = a[i - 1][j] + 1;
        for (int j = 1; j < N - 1; j++) a[i][j] = fmax(a[i][j - 1], b[i][j + 1]);
    }
}

static void two_halves(void) {
    int j;
    for (int i = 1; i < N; i++) { // changed: joined the two loops
        for (j = 1; j < N / 2; j++) a[i][j] = fmax(a[i][j - 1], a[i - 1][j]) + 1;
        for (j = N / 2; j < N; j++) a[i][j] = fmax(a[i][j - 1], a[i - 1][j]) + b[i][j];
    }
}

/* One column belongs to neither half. */
static void halves_with_a_gap(void) {
    int j;
    for (int i = 1; i < N; i++) { // kept: joined
        for (j = 1; j < N / 2; j++) a[i][j] = fmax(a[i][j - 1], a[i - 1][j]) + 1;
        for (j = N / 2 + 1; j < N; j++) a[i][j] = fmax(a[i][j - 1], a[i - 1][j]) + b[i][j];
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
        same_element();
        sums[0] += drain();
        next_element();
        sums[1] += drain();
        two_halves();
        sums[2] += drain();
        halves_with_a_gap();
        sums[3] += drain();
    }
    for (int k = 0; k < CASES; k++) printf("%.0f\n", sums[k]);
    return 0;
}
