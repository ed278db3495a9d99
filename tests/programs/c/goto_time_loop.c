/* A time loop made of gotos, with host accesses straight after labels. */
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
int main(void) {
  double *a = calloc(N, sizeof(double));
  double *b = calloc(N, sizeof(double));
  int t = 0;
  goto start;
again:
  a[t] += b[t + 1];
start:
  for (int i = 0; i < N; i++) // @par
    b[i] = 0.5 * a[i] + i;
  if (t == 2) goto skip;
  for (int i = 0; i < N; i++) // @par
    a[i] = b[i] + t;
skip: b[0] = a[1] + b[2];
  if (++t < 5) goto again;
  show(a, N);
  show(b, N);
  if (a[3] > 0) goto cleanup;
  a[3] = 1;
cleanup:
  free(a);
  free(b);
}
