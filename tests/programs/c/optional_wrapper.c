#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <math.h>
#ifndef N
#define N 1000
#endif
static double *opt(int on, int n) {
  if (!on) return NULL;
  double *p = calloc(n, sizeof *p);
  return p;
}
int main(int argc, char **argv) {
  double *a = malloc(N * sizeof *a);
  double *w = opt(argc > 1, N);
  for (int i = 0; i < N; i++)
    a[i] = i;
  for (int t = 0; t < 10; t++) {
    for (int i = 0; i < N; i++)
      if (w) w[i] += a[i]; else a[i] += 1;
    if (w) printf("%g\n", w[3]);
  }
  printf("%g %g %g\n", (double)a[0], (double)a[5], (double)a[N-1]);
}
