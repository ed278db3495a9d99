// test: arg=64
/* Two-colour relaxation on a table of row pointers into one block. The proof needs rows r and r+1 to be apart. */
#include <stdio.h>
#include <stdlib.h>
static double **sheet(int n) {
  double **s = malloc(n * sizeof *s), *cells = calloc(n * n, sizeof *cells);
  for (int r = 0; r < n; r++) s[r] = &cells[n * r];
  return s;
}
static void relax(double **volt, int n) {
  for (int shade = 0; shade < 2; shade++) // @seq
    for (int r = 1; r < n - 1; r++) // @par
      for (int c = 1; c < n - 1; c++) {
        if ((r + c) % 2 != shade) continue;
        volt[r][c] = 0.25 * (volt[r - 1][c] + volt[r + 1][c] + volt[r][c - 1] + volt[r][c + 1]);
      }
}
int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 64;
  double **volt = sheet(n);
  for (int c = 0; c < n; c++) volt[0][c] = 1;
  for (int sweep = 0; sweep < 50; sweep++) relax(volt, n); // @seq
  printf("%.10e\n", volt[5][n / 2]);
  return 0;
}
