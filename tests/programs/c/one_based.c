#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <math.h>
#ifndef N
#define N 1000
#endif
static void scale(double *v, int n) {
  for (int i = 1; i <= n; i++)
    v[i] *= 2;
}
int main(int argc, char **argv) {
  double *a = malloc(N * sizeof *a);
  double *b = calloc(N, sizeof *b);
  for (int i = 0; i < N; i++)
    a[i] = i;
  for (int t = 0; t < 10; t++) {
    scale(a - 1, N);
    scale(b - 1, N);
    for (int i = 0; i < N; i++)
    a[i] += 1;
  }
  printf("%g %g %g\n", (double)a[0], (double)a[5], (double)a[N-1]);
}
