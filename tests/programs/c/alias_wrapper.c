/* One wrapper returns fresh blocks, the other hands out a cached one. */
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
static double *fresh(int n) { return calloc(n, sizeof(double)); }
static double *cached(int n) {
  static double *block;
  if (!block) block = fresh(n);
  return block;
}
int main(void) {
  double *a = fresh(N + 1), *b = fresh(N + 1), *c = cached(N + 1), *d = cached(N + 1);
  for (int i = 0; i < N; i++) // @par
    a[i] = i % 7;
  for (int i = 0; i < N; i++) // @par
    b[i + 1] = a[i] + 1;
  for (int i = 0; i < N; i++) // @guard
    c[i + 1] = d[i] + b[i];
  show(a, N + 1);
  show(b, N + 1);
  show(c, N + 1);
  show(d, N + 1);
}
