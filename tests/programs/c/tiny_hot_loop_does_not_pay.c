// test: by-cost
// test: untouched
// test: build=-DSTEPS=1000
#include <stdio.h>
#ifndef STEPS
#define STEPS 400000000
#endif
int main(void) {
  double p[8] = {1, 2, 3, 4, 5, 6, 7, 8};
  for (long t = 0; t < STEPS; t++)
    for (int i = 0; i < 8; i++) p[i] = 0.999 * p[i] + 0.01;
  printf("%.10e\n", p[3]);
  return 0;
}
