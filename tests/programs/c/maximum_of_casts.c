#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <math.h>
#ifndef N
#define N 1000
#endif
int main(int argc, char **argv) {
  double *a = malloc(N * sizeof *a);
  int m = 0;
  for (int i = 0; i < N; i++)
    a[i] = i;
  for (int i = 0; i < N; i++) // @par
    if ((int)a[i] > m) m = (int)a[i];
  printf("%d\n", m);
}
