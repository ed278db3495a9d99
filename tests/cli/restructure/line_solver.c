/* Three species diffuse along x: a tridiagonal solve in each line, with global scratch for one plane. */
#include <stdio.h>
#ifndef N
#define N 160
#endif
static double u[N][N][N][3], lower[N][N][3], diag[N][N][3];
static void solve_x(void) {
  for (int k = 0; k < N; k++) {
    for (int j = 0; j < N; j++)
      for (int i = 0; i < N; i++)
        for (int m = 0; m < 3; m++) {
          lower[j][i][m] = -0.1 - 0.05 * u[k][j][i][m];
          diag[j][i][m] = 1 - 2 * lower[j][i][m];
        }
    for (int j = 0; j < N; j++)
      for (int i = 1; i < N; i++)
        for (int m = 0; m < 3; m++) {
          double f = lower[j][i][m] / diag[j][i - 1][m];
          diag[j][i][m] -= f * lower[j][i - 1][m];
          u[k][j][i][m] -= f * u[k][j][i - 1][m];
        }
    for (int j = 0; j < N; j++)
      for (int i = N - 2; i >= 0; i--)
        for (int m = 0; m < 3; m++)
          u[k][j][i][m] = (u[k][j][i][m] - lower[j][i][m] * u[k][j][i + 1][m]) / diag[j][i][m];
  }
}
int main(void) {
  for (int k = 0; k < N; k++)
    for (int j = 0; j < N; j++)
      for (int i = 0; i < N; i++)
        for (int m = 0; m < 3; m++) u[k][j][i][m] = (k + 2 * j + 3 * i + m) % 7 / 7.0;
  double probe[1] = {0};
  for (int t = 0; t < 200; t++) {
    solve_x();
    for (int s = 1; s <= 64; s++)
      probe[0] = 0.5 * probe[0] + u[s % N][3 * s % N][5 * s % N][1];
  }
  printf("%.12e\n", probe[0]);
}
