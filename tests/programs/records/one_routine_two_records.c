// test: by-cost
// test: build=-DN=8000
// test: build=-DSTEPS=50
/* One routine serves a huge rod and a tiny one. Each length is a member of its record. */
#include <stdio.h>
#include <stdlib.h>
#ifndef N
#define N 20000000
#endif
#ifndef STEPS
#define STEPS 2000
#endif
typedef struct { int len; double *sag, *speed; } Rod;
static void twang(Rod *r) {
  for (int i = 1; i < r->len - 1; i++) // @par
    r->speed[i] += 0.3 * (r->sag[i - 1] - 2 * r->sag[i] + r->sag[i + 1]);
  for (int i = 1; i < r->len - 1; i++) // @par
    r->sag[i] += r->speed[i];
}
int main(void) {
  Rod *big = calloc(1, sizeof *big), *tiny = calloc(1, sizeof *tiny);
  big->len = N;
  big->sag = calloc(big->len, sizeof(double));
  big->speed = calloc(big->len, sizeof(double));
  tiny->len = 50;
  tiny->sag = calloc(tiny->len, sizeof(double));
  tiny->speed = calloc(tiny->len, sizeof(double));
  big->sag[N / 2] = tiny->sag[25] = 1;
  for (int t = 0; t < STEPS; t++) { // @seq
    twang(big);
    twang(tiny);
  }
  printf("%.10e %.10e\n", big->sag[N / 2 + 10], tiny->sag[20]);
  return 0;
}
