// The message shows `errno`, which a later iteration would set.
#include <stdio.h>
#include <stdlib.h>
#include <math.h>
#define N 4000
static double a[N], b[N];
static int c[N];
int main(int argc, char **argv) {
  for (int i = 0; i < N; i++) { a[i] = i * 7 % 23 + 1; c[i] = i * 5 % 13 + 1; }
  a[100] = -1; a[200] = 0;
  for (int i = 0; i < N; i++) {
    if (a[i] < 0) { printf("%m\n"); exit(1); }
    b[i] = log(a[i]);
  }
  double z = 0;
  for (int i = 0; i < N; i++) z += (i + 1) * (a[i] + 3 * b[i] + 5 * c[i]);
  printf("%.12g\n", z);
  return 0;
}
