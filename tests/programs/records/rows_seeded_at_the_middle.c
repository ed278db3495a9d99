// test: arg=64
/* Row-pointer grids, and one host statement that sets the middle cell. */
#include <stdio.h>
#include <stdlib.h>
static double **sheet(int n) {
  double **s = malloc(n * sizeof *s), *cells = calloc(n * n, sizeof *cells);
  for (int r = 0; r < n; r++) s[r] = &cells[n * r];
  return s;
}
static void blur(double **to, double **from, int n) {
  for (int r = 1; r < n - 1; r++) // @par
    for (int c = 1; c < n - 1; c++)
      to[r][c] = 0.25 * (from[r - 1][c] + from[r + 1][c] + from[r][c - 1] + from[r][c + 1]);
}
int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 64;
  double **a = sheet(n), **b = sheet(n);
  a[n / 2][n / 2] = 1;
  for (int t = 0; t < 20; t++) { // @seq
    blur(b, a, n);
    blur(a, b, n);
  }
  printf("%.10e\n", a[33][35]);
  return 0;
}
