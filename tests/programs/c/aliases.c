// test: max-launches=1
#include <stdio.h>
#include <stdlib.h>
#define N 500
static void shift(int n, double *to, const double *from) {
  for (int i = 0; i < n; i++) // @guard
    to[i] = from[i] + 1;
}
static void scale(int n, double *to, const double *from) {
  for (int i = 0; i < n; i++) // @par
    to[i] = 2 * from[i];
}
static void normalize(int n, double *x, const double *by) {
  for (int i = 0; i < n; i++) // @guard
    x[i] /= *by;
}
int main(void) {
  double *p = calloc(N + 1, sizeof *p), *q = calloc(N + 1, sizeof *q);
  shift(N, p + 1, p);
  scale(N, q, p);
  normalize(N, q, &q[4]);
  printf("%.10e %.10e\n", p[N], q[N - 1]);
  return 0;
}
