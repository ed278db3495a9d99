// An iteration after the failing one would never end.
#include <stdio.h>
#include <stdlib.h>
#define N 4000
static double a[N], b[N];
static int c[N];
int main(int argc, char **argv) {
  for (int i = 0; i < N; i++) { a[i] = i * 7 % 23 + 1; c[i] = i * 5 % 13 + 1; }
  c[100] = -1; c[200] = 0;
  for (int i = 0; i < N; i++) {
    if (c[i] < 0) { printf("bad %d\n", i); exit(3); }
    int x = c[i], k = 0;
    while (x != 1) { x = x % 2 ? 3 * x + 1 : x / 2; k++; }
    b[i] = k;
  }
  double z = 0;
  for (int i = 0; i < N; i++) z += (i + 1) * (a[i] + 3 * b[i] + 5 * c[i]);
  printf("%.12g\n", z);
  return 0;
}
