/* Each iteration gets its own copy of a scratch row. */
#include <stdio.h>

enum { N = 40, ROUNDS = 50, CASES = 3 };
static double a[N][N], b[N][N], x[N];
static double row[N], old[N], last[N];

static void mirrored(void) {
    for (int i = 0; i < N; i++) { // changed: its own `row`
        for (int j = 0; j < N; j++) row[j] = a[i][j] + 1;
        for (int j = 0; j < N; j++) row[j] *= b[i][j];
        for (int j = 0; j < N; j++) a[i][j] = row[j] + row[N - 1 - j];
    }
}

/* The first element comes from the iteration before. */
static void partly_filled(void) {
    for (int i = 0; i < N; i++) { // kept: its own `old`
        for (int j = 1; j < N; j++) old[j] = a[i][j] + 1;
        for (int j = 0; j < N; j++) b[i][j] = old[j] + old[N - 1 - j];
        old[0] = i;
    }
}

/* The last row is needed after the loop. */
static void read_afterwards(void) {
    for (int i = 0; i < N; i++) { // kept: its own `last`
        for (int j = 0; j < N; j++) last[j] = a[i][j] + 1;
        for (int j = 0; j < N; j++) b[i][j] = last[j] + last[N - 1 - j];
    }
    x[0] = last[3];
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
        for (int again = 0; again < 5; again++) mirrored();
        sums[0] += drain();
        partly_filled();
        sums[1] += drain();
        read_afterwards();
        sums[2] += drain();
    }
    for (int k = 0; k < CASES; k++) printf("%.0f\n", sums[k]);
    return 0;
}
