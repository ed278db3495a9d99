/* A freed address comes back with other contents, and a callee frees. */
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
static void release(double *p) {
  printf("%.10e\n", p[N - 1]);
  free(p);
}
static double total[N];
int main(void) {
  for (int t = 0; t < 4; t++) { // @seq
    double *w = malloc((N + t % 2) * sizeof *w);
    for (int i = 0; i < N; i++) // @seq
      w[i] = i ? 0.5 * w[i - 1] + t : 1;
    for (int k = 0; k < 3; k++) // @seq
      for (int i = 0; i < N; i++) // @par
        w[i] += total[i] * 0.25 + k;
    for (int i = 0; i < N; i++) // @par
      total[i] += w[i];
    if (t == 1) {
      free(w);
      continue;
    }
    release(w);
  }
  show(total, N);
}
