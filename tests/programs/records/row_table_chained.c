// test: arg=3000
/* Rows of one block, each pointer set from the one before. Points are summed into the row of their
   nearest depot, which needs atomics only. */
#include <stdio.h>
#include <stdlib.h>
static double **table(int rows, int cols) {
  double **t = malloc(rows * sizeof *t);
  t[0] = calloc(rows * cols, sizeof **t);
  for (int r = 1; r < rows; r++) t[r] = t[r - 1] + cols;
  return t;
}
static double gap(int dims, const double *a, const double *b) {
  double g = 0;
  for (int d = 0; d < dims; d++) g += (a[d] - b[d]) * (a[d] - b[d]);
  return g;
}
int main(int argc, char **argv) {
  int homes = argc > 1 ? atoi(argv[1]) : 3000, depots = homes / 100, dims = homes / 500;
  double **home = table(homes, dims), **depot = table(depots, dims), **load = table(depots, dims);
  for (int h = 0; h < homes; h++)
    for (int d = 0; d < dims; d++) home[h][d] = (h * (d + 3) + d) % 101;
  for (int k = 0; k < depots; k++)
    for (int d = 0; d < dims; d++) depot[k][d] = (k * 17 + d * 29) % 101;
  for (int h = 0; h < homes; h++) { // @par
    int best = 0;
    double least = gap(dims, home[h], depot[0]);
    for (int k = 1; k < depots; k++) {
      double g = gap(dims, home[h], depot[k]);
      if (g < least) { least = g; best = k; }
    }
    for (int d = 0; d < dims; d++) load[best][d] += home[h][d];
  }
  printf("%.1f %.1f\n", load[1][0], load[depots - 1][dims - 1]);
  return 0;
}
