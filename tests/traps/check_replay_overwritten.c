// A later iteration of the row overwrites what the check reads.
#include <stdio.h>
#include <stdlib.h>
#define N 4000
static double a[N], b[N];
static int c[N];
static double m[200][100];
int main(int argc, char **argv) {
  for (int i = 0; i < N; i++) { a[i] = i * 7 % 23 + 1; c[i] = i * 5 % 13 + 1; }
  for (int i = 0; i < 200; i++) for (int j = 0; j < 100; j++) m[i][j] = 1;
  m[50][10] = -1; m[50][9] = 0.5; m[50][11] = 5;
  for (int i = 0; i < 200; i++)
    for (int j = 1; j < 99; j++) {
      if (m[i][j] + m[i][j+1] < 0) { printf("bad %d %d\n", i, j); exit(3); }
      m[i][j] = 200;
    }
  printf("%g\n", m[3][3]);
  double z = 0;
  for (int i = 0; i < N; i++) z += (i + 1) * (a[i] + 3 * b[i] + 5 * c[i]);
  printf("%.12g\n", z);
  return 0;
}
