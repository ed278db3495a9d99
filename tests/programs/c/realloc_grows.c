/* A block that kernels use is grown, moved and shrunk. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifndef N
#define N 300
#endif
static void show(const double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) // @seq
    sum = 0.999 * sum + x[i] * (1 + i % 7);
  printf("%.10e\n", sum);
}
int main(void) {
  int n = N;
  double *a = calloc(n, sizeof(double));
  for (int t = 0; t < 4; t++) { // @seq
    for (int i = 0; i < n; i++) // @par
      a[i] = 0.5 * a[i] + i % 5;
    a = realloc(a, 2 * n * sizeof *a);
    memset(a + n, 0, n * sizeof *a);
    n *= 2;
  }
  for (int i = 0; i < n; i++) // @par
    a[i] += 1;
  n /= 3;
  a = realloc(a, n * sizeof *a);
  for (int i = 0; i < n; i++) // @par
    a[i] *= 3;
  show(a, n);
  free(a);
}
