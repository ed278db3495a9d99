#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <math.h>
#ifndef N
#define N 1000
#endif
double sqrt(), fabs();
#undef N
#define N 1000
static double erf2(double x) { return x; }
int main(int argc, char **argv) {
  double *a = malloc(N * sizeof *a);
  int k;
  for (int i = 0; i < N; i++) {
    a[i] = sqrt((double)i);
#pragma GCC diagnostic ignored "-Wall"
  }
  double (*m)[10] = (void *)a;
  for (int i = 0; i < 100; i++)
#pragma GCC diagnostic ignored "-Wall"
    for (k = 0; k < 10; k++)
      m[i][k] += 1;
  printf("%g %g %g\n", (double)a[0], (double)a[5], (double)a[N-1]);
}
