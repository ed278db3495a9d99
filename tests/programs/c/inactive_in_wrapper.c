// test: max-kb=40
/* Code that another build adds to an allocator does not make its blocks alias in this one. */
#include <stdio.h>
#include <stdlib.h>
#define N 1000
static void *allocate(size_t bytes) {
  void *block = calloc(bytes, 1);
#ifdef TRACK_BLOCKS
  block = track(block, bytes);
#endif
  return block;
}
int main(void) {
  double *a = allocate(N * sizeof *a), *b = allocate(N * sizeof *b);
  for (int t = 0; t < 20; t++) {
    for (int i = 1; i < N; i++) // @par
      a[i] = 0.5 * b[i - 1] + i;
    for (int i = 1; i < N; i++) // @par
      b[i] = 0.5 * a[i - 1] + t;
  }
  printf("%.10e %.10e\n", a[N - 1], b[7]);
  return 0;
}
