// test: max-kb=200
/* Each step sets and adds to one cell, with a value from a routine that may stop the program. Only those cells cross the link. */
#include <stdio.h>
#include <stdlib.h>
typedef struct { int nx, ny, step; double *u; } Grid;
static double width = 0;
static double pulse(int step) {
  if (width <= 0) {
    fprintf(stderr, "no width\n");
    exit(1);
  }
  return step / width;
}
static void damp(Grid *g) {
  for (int i = 0; i < g->nx; i++) // @par
    for (int j = 0; j < g->ny; j++)
      g->u[i * g->ny + j] *= 0.9;
}
int main(int argc, char **argv) {
  Grid *g = calloc(1, sizeof *g);
  g->nx = 60;
  g->ny = 50;
  g->u = calloc(g->nx * g->ny, sizeof(double));
  width = argc;
  for (g->step = 0; g->step < 40; g->step++) {
    damp(g);
    g->u[g->nx / 2 * g->ny + g->ny / 2] = pulse(g->step);
    damp(g);
    g->u[g->nx / 3 * g->ny + g->ny / 2] += pulse(g->step);
  }
  printf("%.9g %.9g\n", g->u[30 * 50 + 25], g->u[20 * 50 + 25]);
  return 0;
}
