// test: by-cost
// test: arg=3
// test: arg=5
// test: build=-DN=500
/* The driver loop runs between two bounds that are both set at run time. */
#include <stdio.h>
#include <stdlib.h>
#ifndef N
#define N 40000000
#endif
static double sag[N], speed[N];
int main(int argc, char **argv) {
  int from = atoi(argc > 2 ? argv[1] : "3"), upto = atoi(argc > 2 ? argv[2] : "5");
  sag[N / 2] = 1;
  for (int day = from; day < upto; day++) // @seq
    for (int hour = 0; hour < 24; hour++) { // @seq
      for (int i = 1; i < N - 1; i++) // @par
        speed[i] += 0.3 * (sag[i - 1] - 2 * sag[i] + sag[i + 1]);
      for (int i = 1; i < N - 1; i++) // @par
        sag[i] += speed[i];
    }
  printf("%.10e\n", sag[N / 2 + 3]);
  return 0;
}
