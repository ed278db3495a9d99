#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <math.h>
#ifndef N
#define N 1000
#endif
static double f(double x);
static double (*const table[])(double) = {f};
static double f(double x) { return x * x; }
int main(int argc, char **argv) {
  double *a = malloc(N * sizeof *a);
  for (int i = 0; i < N; i++)
    a[i] = f(i);
  printf("%g\n", table[0](2));
  printf("%g %g %g\n", (double)a[0], (double)a[5], (double)a[N-1]);
}
