#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <math.h>
#ifndef N
#define N 1000
#endif
int main(int argc, char **argv) {
  double *a = calloc(N * 8 + 8, sizeof *a);
  for (int i = 1; i < N; i++) { // @seq
    int s = -1;
    for (int j = 0; j < 8; j += s) {
      a[8 * i + j] = a[8 * i + j] * 2 + i;
      if (j < 0) s = 1;
    }
  }
  printf("%g\n", a[15]);
}
