#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <math.h>
#ifndef N
#define N 1000
#endif
enum c { A, Z = 100 };
int main(int argc, char **argv) {
  double *a = malloc(N * sizeof *a);
  for (int i = 0; i < N; i++)
    a[i] = i;
  for (enum c k = A; k < Z; k++)
    a[k] += 1;
  printf("%g %g %g\n", (double)a[0], (double)a[5], (double)a[N-1]);
}
