#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <math.h>
#ifndef N
#define N 1000
#endif
static const double tab[4] = {1, 2, 3, 4};
static double f(double x, const double *params) { return x * x; }
int main(int argc, char **argv) {
  double *a = malloc(N * sizeof *a);
  for (int i = 0; i < N; i++)
    a[i] = f(i, tab);
  printf("%g %g %g\n", (double)a[0], (double)a[5], (double)a[N-1]);
}
