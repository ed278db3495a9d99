#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <math.h>
#ifndef N
#define N 1000
#endif
struct f { unsigned a : 4, b : 4, c : 4; };
int main(int argc, char **argv) {
  double *a = malloc(N * sizeof *a);
  for (int i = 0; i < N; i++)
    a[i] = i;
  for (int i = 0; i < 12; i++) // @seq
    a[i + sizeof(struct f)] = a[i] + 1;
  printf("%g %g %g\n", (double)a[0], (double)a[5], (double)a[N-1]);
}
