// test: by-cost
// test: build=-DN=500
// test: build=-DTICKS=20
/* The time loop counts in a member. */
#include <stdio.h>
#include <stdlib.h>
#ifndef N
#define N 500000
#endif
#ifndef TICKS
#define TICKS 100000
#endif
typedef struct { int tick, ticks; } Clock;
static double sag[N], speed[N];
static void advance(void) {
  for (int i = 1; i < N - 1; i++) // @par
    speed[i] += 0.3 * (sag[i - 1] - 2 * sag[i] + sag[i + 1]);
  for (int i = 1; i < N - 1; i++) // @par
    sag[i] += speed[i];
}
int main(void) {
  Clock *c = calloc(1, sizeof *c);
  c->ticks = TICKS;
  sag[N / 2] = 1;
  for (c->tick = 0; c->tick < c->ticks; c->tick++) // @seq
    advance();
  printf("%.10e\n", sag[N / 2 + 3]);
  return 0;
}
