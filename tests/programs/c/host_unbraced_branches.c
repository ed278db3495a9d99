/* Kernels and host accesses as the sole statement of a branch or loop. */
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
  for (int t = 0; t < 7; t++) // @seq
    if (t % 3 == 0)
      for (int i = 0; i < N; i++) // @par
        a[i] += b[i] + i;
    else if (t % 3 == 1)
      if (t > 2)
        a[t] = -a[t + 1];
      else
        b[t] = a[t + 2];
    else
      for (int i = 0; i < N; i++) // @par
        b[i] += 0.5 * a[i];
  for (int t = 0; t < 4; t++) { // @seq
    for (int i = 0; i < N; i++) // @par
      a[i] += 1;
    if (t == 1) b[0] = a[9]; else a[9] = b[0] + t;
    while (a[3] > 9) a[3] /= 2;
  }
  show(a, N);
  show(b, N);
}
