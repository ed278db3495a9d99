// test: arg=96
// test: max-kb=400
/* A loader fills a settings record with the sizes, and allocates through out-parameters. Kernels get the record by value. */
#include <stdio.h>
#include <stdlib.h>
typedef struct { int wide, tall, rounds; double leak; } Setup;
static void load(const char *text, Setup *s, double **ink, double **spare) {
  sscanf(text, "%d", &s->wide);
  sscanf(text, "%d", &s->tall);
  s->rounds = 20;
  s->leak = 0.2;
  *ink = calloc(s->wide * s->tall, sizeof(double));
  *spare = calloc(s->wide * s->tall, sizeof(double));
}
static void bleed(const Setup s, const double *from, double *to) {
  for (int y = 0; y < s.tall; y++) // @par
    for (int x = 0; x < s.wide; x++) {
      int right = (x + 1) % s.wide, below = (y + 1) % s.tall;
      to[y * s.wide + x] = (1 - 2 * s.leak) * from[y * s.wide + x] +
                           s.leak * (from[y * s.wide + right] + from[below * s.wide + x]);
    }
}
int main(int argc, char **argv) {
  Setup s;
  double *ink = NULL, *spare = NULL;
  load(argc > 1 ? argv[1] : "96", &s, &ink, &spare);
  ink[50 * s.wide + 50] = 1;
  for (int r = 0; r < s.rounds; r++) { // @seq
    bleed(s, ink, spare);
    bleed(s, spare, ink);
  }
  printf("%.10e\n", ink[42 * s.wide + 42]);
  free(ink);
  free(spare);
  return 0;
}
