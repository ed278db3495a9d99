/* The arrays stay on the device through a recursion that exchanges them and touches one on the host. */
// test: max-kb=100
#include <stdio.h>
#define N 1000
static double x[N], y[N];

static void descend(double *restrict to, double *restrict from, int depth) {
    for (int i = 1; i < N - 1; i++) to[i] = 0.4 * (from[i - 1] + from[i + 1]) + 1; // @par
    to[0] = to[1];
    if (depth > 0) descend(from, to, depth - 1);
}

int main(void) {
    for (int t = 0; t < 20; t++) descend(x, y, 4);
    printf("%.8f %.8f\n", x[2], y[500]);
    return 0;
}
