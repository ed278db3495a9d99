#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <math.h>
#ifndef N
#define N 1000
#endif
int main(int argc, char **argv) {
  double *a = malloc(N * sizeof *a);
  unsigned lim = strlen(argv[0]) > 0;
  for (int i = 0; i < N; i++)
    a[i] = i;
  for (int t = -20; t < 200; t++) {
    for (int i = 0; i < N; i++)
    a[i] += 1;
    if (t < (long)lim) printf("%g\n", a[7]);
  }
  printf("%g %g %g\n", (double)a[0], (double)a[5], (double)a[N-1]);
}
