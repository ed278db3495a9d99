// test: max-kb=120
/* One kernel serves resident data, host data and stack frames. */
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
static void relax(int n, double *x) {
  for (int i = 0; i < n; i++) // @par
    x[i] = 0.9 * x[i] + i % 5;
}
static double local(double seed) {
  double w[N] = {seed};
  relax(N, w);
  return w[0] + w[N - 1];
}
int main(void) {
  double *a = calloc(N, sizeof(double));
  double *b = calloc(N, sizeof(double));
  relax(N, a);
  a[3] = 50;
  for (int t = 0; t < 100; t++) { // @seq
    relax(N, a);
    if (t % 50 == 0) {
      relax(N / 2, b);
      b[1] += local(t);
    }
  }
  a[4] = 60;
  relax(N - 5, a + 5);
  show(a, N);
  show(b, N);
}
