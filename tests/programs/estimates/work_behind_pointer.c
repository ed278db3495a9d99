// test: by-cost
// test: build=-DN=200
// test: build=-DSTEPS=3
/* The hot routine is called through a member. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#ifndef N
#define N 5000
#endif
#ifndef STEPS
#define STEPS 5000
#endif
static double place[N], pull[N];
static void soft(void) {
  for (int i = 0; i < N; i++) { // @par
    double f = 0;
    for (int j = 0; j < N; j++) {
      double d = place[j] - place[i];
      f += d / sqrt(1 + d * d);
    }
    pull[i] = f;
  }
}
typedef struct { void (*evaluate)(void); } Law;
int main(void) {
  Law *law = malloc(sizeof *law);
  law->evaluate = soft;
  for (int i = 0; i < N; i++) place[i] = i % 97;
  for (int t = 0; t < STEPS; t++) { // @seq
    law->evaluate();
    for (int i = 0; i < N; i++) place[i] += 1e-3 * pull[i];
  }
  printf("%.9e\n", place[7]);
  return 0;
}
