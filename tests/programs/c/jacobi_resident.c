// test: by-cost
// test: build=-DN=128
// test: build=-DSTEPS=200
// test: max-kb=1100
#include <math.h>
#include <stdio.h>
#ifndef N
#define N 4096
#endif
#ifndef STEPS
#define STEPS 2000
#endif
static double a[N][N], b[N][N];
int main(void) {
  int i, j, t;
  for (i = 0; i < N; i++) a[i][0] = b[i][0] = 1.0;
  for (t = 0; t < STEPS; t++) { // @seq
    double err = 0;
    for (i = 1; i < N - 1; i++) // @par
      for (j = 1; j < N - 1; j++) {
        b[i][j] = 0.25 * (a[i - 1][j] + a[i + 1][j] + a[i][j - 1] + a[i][j + 1]);
        err = fmax(err, fabs(b[i][j] - a[i][j]));
      }
    for (i = 1; i < N - 1; i++) // @par
      for (j = 1; j < N - 1; j++) a[i][j] = b[i][j];
    if (t % 100 == 0) printf("%d %.10e %.10e\n", t, err, a[N / 2][1]);
  }
  printf("%.10e %.10e\n", a[N / 2][3], b[5][0]);
  return 0;
}
