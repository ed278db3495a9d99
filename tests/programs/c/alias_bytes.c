/* Bytes alias wider elements, and the two views have different extents. */
#include <stdio.h>
#ifndef N
#define N 300
#endif
static void show_ints(const int *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) // @seq
    sum = 0.999 * sum + x[i] * (1 + i % 7);
  printf("%.10e\n", sum);
}
static int w[N];
int main(void) {
  unsigned char *bytes = (unsigned char *)w;
  for (int i = 0; i < N; i++) // @par
    w[i] = i * 37 + 5;
  for (int i = 0; i < N; i++) // @guard
    w[i] = bytes[i] + 300;
  for (int t = 0; t < 3; t++) { // @seq
    for (int i = 0; i < N; i++) // @par
      w[i] += t;
    bytes[4 * N - 3] ^= 1;
  }
  for (int i = 0; i < 4 * N; i++)
    bytes[i] &= 0x3f;
  show_ints(w, N);
}
