/* A check that stops the program does not keep its loop on the host. An argument makes the checks fail. */
#include <stdio.h>
#include <stdlib.h>

enum { N = 1600, ROUNDS = 200 };
static double a[N], b[N];
static int next[N];

static void die(int i) {
    printf("cell %d holds %.0f\n", i, a[i]);
    exit(3);
}

static void checked(void) {
    for (int i = 0; i < N; i++) { // changed: noted failed checks
        if (a[i] < 0) die(i);
        b[i] = a[i] * a[i] + 1;
    }
}

/* What lies behind the sentinel need not be an index. */
static void until_sentinel(void) {
    for (int i = 0; i < N; i++) { // kept: noted failed checks
        if (next[i] == -1) die(i);
        b[i] += a[next[i]];
    }
}

/* Nor need it be a divisor. */
static void divided(void) {
    for (int i = 0; i < N; i++) { // kept: noted failed checks
        if (next[i] == -1) die(i);
        b[i] += 1000 / (next[i] + 2);
    }
}

int main(int argc, char **argv) {
    double sum = 0;
    for (int i = 0; i < N; i++) a[i] = i % 9, next[i] = (7 * i) % N;
    for (int round = 0; round < ROUNDS; round++) {
        if (argc > 1 && round == atoi(argv[1])) a[900] = -2, a[70] = -5;
        checked();
        until_sentinel();
        divided();
        for (int i = 0; i < N; i++) sum += i * b[i];
    }
    printf("%.0f\n", sum);
    return 0;
}
