/* A callee that fills static scratch joins the loop that calls it. */
#include <stdio.h>

enum { N = 40, ROUNDS = 200, CASES = 3 };
static double a[N][N], b[N][N], x[N];
static double work[N];
static int calls;

static void smooth(int i, double weight) {
    int j;
    for (j = 0; j < N; j++) work[j] = weight * a[i][j];
    for (j = 1; j < N; j++) b[i][j] = work[j] + work[j - 1];
}

static void all_rows(void) {
    for (int j = 0; j < N; j++) { // changed: inlined `smooth`
        smooth(j, x[j] + 1);
    }
}

static void smooth_upper(int i) {
    if (i > N / 2) return;
    for (int j = 0; j < N; j++) work[j] = a[i][j] + calls;
    for (int j = 1; j < N; j++) b[i][j] = work[j] + work[j - 1];
    calls = (calls + 1) % 5;
}

/* Each call sees what the one before it left. */
static void with_state(void) {
    for (int i = 0; i < N; i++) { // kept: inlined
        smooth_upper(i);
    }
}

/* Here `work` is not the array that the callee means. */
static void hidden_scratch(void) {
    double work = 2;
    for (int i = 0; i < N; i++) { // kept: inlined
        smooth(i, work);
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
        all_rows();
        sums[0] += drain();
        with_state();
        sums[1] += drain();
        hidden_scratch();
        sums[2] += drain();
    }
    for (int k = 0; k < CASES; k++) printf("%.0f\n", sums[k]);
    return 0;
}
