// test: build=-DN=2000
// test: max-kb=300
/* Rare output and a growing size must not cost a transfer each step. */
#include <stdio.h>
#include <stdlib.h>
#ifndef N
#define N 300
#endif
static void show(const double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) // @seq
    sum = 0.999 * sum + x[i] * (1 + i % 7);
  printf("%.10e\n", sum);
}
static void step(int n, const double *in, double *out) {
  for (int i = 1; i < n - 1; i++) // @par
    out[i] = 0.45 * (in[i - 1] + in[i + 1]) + i % 3;
}
int main(void) {
  double *a = calloc(N, sizeof(double));
  double *b = calloc(N, sizeof(double));
  for (int t = 0; t < 200; t++) { // @seq
    a[0] = t;
    step(N, a, b);
    step(N, b, a);
    if (t % 50 == 0) show(a, N);
  }
  show(a, N);
  show(b, N);
}
