// The first of two zeros wins, with its sign.
#include <stdio.h>
#include <stdlib.h>
#include <math.h>
#define N 4000
static double a[N], b[N];
static int c[N];
int main(int argc, char **argv) {
  for (int i = 0; i < N; i++) { a[i] = i * 7 % 23 + 1; c[i] = i * 5 % 13 + 1; }
  for (int i = 0; i < N; i++) a[i] = -a[i];
  a[5] = -0.0; a[900] = 0.0;
  double top = -100; int at = -1;
  for (int i = 0; i < N; i++) if (a[i] > top) { top = a[i]; at = i; }
  printf("%g %d %g\n", top, at, atan2(top, -1));
  double z = 0;
  for (int i = 0; i < N; i++) z += (i + 1) * (a[i] + 3 * b[i] + 5 * c[i]);
  printf("%.12g\n", z);
  return 0;
}
