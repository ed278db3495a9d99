/* In-place calls: the clauses must copy back when both names are one block. */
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
static void add(int n, const double *x, const double *y, double *z) {
  for (int i = 0; i < n; i++) // @par
    z[i] = x[i] + 2 * y[i];
}
int main(void) {
  double *a = calloc(N, sizeof(double));
  double *b = calloc(N, sizeof(double));
  double *c = calloc(N, sizeof(double));
  for (int i = 0; i < N; i++) // @par
    a[i] = i % 7, b[i] = 1;
  add(N, a, b, c);
  add(N, a, a, a);
  a[3] = c[4];
  add(N, c, b, b);
  add(N, a, c, a);
  show(a, N);
  show(b, N);
  show(c, N);
}
