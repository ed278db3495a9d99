/* The ways to call a function whose scratch holds a loop back. */
#include <stdio.h>
#include <stdlib.h>

enum { N = 32, ROUNDS = 100 };
static double a[N][N], b[N][N], x[N];
static double row[N];

static double product(int i) {
    double sum = 0;
    for (int j = 0; j < N; j++) row[j] = a[i][j] * 2;
    for (int j = 1; j < N; j++) sum += row[j] * row[j - 1];
    return sum;
}

static void result_in_element(int n) {
    for (int i = 0; i < n; i++) x[i] += product(i); // changed: inlined
}

static void smooth(const double *restrict in, double *restrict out) {
    static double own[N];
    for (int j = 0; j < N; j++) own[j] = in[j] * 2;
    for (int j = 1; j < N; j++) out[j] = own[j] + own[j - 1];
}

static void static_scratch(int n) {
    for (int i = 0; i < n; i++) smooth(a[i], b[i]); // changed: inlined
}

static void delay(const double *in, double *out) {
    static double before[N];
    for (int j = 0; j < N; j++) out[j] = before[j];
    for (int j = 0; j < N; j++) before[j] = in[j];
}

static void static_state(int n) {
    for (int i = 0; i < n; i++) delay(a[i], b[i]); // kept: inlined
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

int main(int argc, char **argv) {
    int n = argc > 1 ? atoi(argv[1]) : N;
    double sums[3] = {0};
    drain();
    for (int round = 0; round < ROUNDS; round++) {
        result_in_element(n);
        sums[0] += drain();
        static_scratch(n);
        sums[1] += drain();
        static_state(n);
        sums[2] += drain();
    }
    for (int k = 0; k < 3; k++) printf("%.0f\n", sums[k]);
    return 0;
}
