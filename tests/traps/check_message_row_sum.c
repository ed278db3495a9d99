// The message shows a sum that later iterations of the row add to.
#include <stdio.h>
#include <stdlib.h>
#define N 4000
static double a[N], b[N];
static int c[N];
static double m[200][100], r[200];
int main(int argc, char **argv) {
  for (int i = 0; i < N; i++) { a[i] = i * 7 % 23 + 1; c[i] = i * 5 % 13 + 1; }
  for (int i = 0; i < 200; i++) for (int j = 0; j < 100; j++) m[i][j] = i + j;
  m[50][10] = -1;
  for (int i = 0; i < 200; i++)
    for (int j = 0; j < 100; j++) {
      if (m[i][j] < 0) { printf("bad %d %d, sum so far %g\n", i, j, r[i]); exit(3); }
      r[i] += m[i][j];
    }
  printf("%g\n", r[3]);
  double z = 0;
  for (int i = 0; i < N; i++) z += (i + 1) * (a[i] + 3 * b[i] + 5 * c[i]);
  printf("%.12g\n", z);
  return 0;
}
