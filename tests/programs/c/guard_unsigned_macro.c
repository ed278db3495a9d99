#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <math.h>
#ifndef N
#define N 1000
#endif
#define WARM 3u
int main(int argc, char **argv) {
  double *a = malloc(N * sizeof *a);
  for (int i = 0; i < N; i++)
    a[i] = i;
  for (int t = -20; t < 200; t++) {
    for (int i = 0; i < N; i++)
    a[i] += 1;
    if (t < (int)WARM) printf("%g\n", a[7]);
  }
  printf("%g %g %g\n", (double)a[0], (double)a[5], (double)a[N-1]);
}
