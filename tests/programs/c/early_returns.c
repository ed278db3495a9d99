/* Each way out of a solver must leave the data on the host. */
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
static double solve(double *x, int stop) {
  double w[N];
  if (stop < 0) return x[0];
  for (int t = 0; t < 6; t++) { // @seq
    for (int i = 0; i < N; i++) // @par
      w[i] = 0.5 * x[i] + i % 3;
    if (t == stop) return w[5] + x[6];
    for (int i = 0; i < N; i++) // @par
      x[i] = w[i] + 1;
    if (t + 10 == stop) break;
    if (t % 2) continue;
    x[1] += 1;
  }
  return x[N - 1];
}
int main(void) {
  double *a = calloc(N, sizeof(double));
  int stops[] = {2, -1, 13, 0, 99};
  for (int k = 0; k < 5; k++) { // @seq
    printf("%.10e\n", solve(a, stops[k]));
    a[5] += k;
    show(a, N);
  }
}
