// test: arg=96
// test: max-kb=600
/* One allocation is dealt out to a record's members through a table of their addresses. The pieces cross the link once. */
#include <stdio.h>
#include <stdlib.h>
typedef struct { float *mix, *signal, *echo; } Parts;
static float *deal(Parts *p, const size_t *length) {
  float **slot[] = {&p->mix, &p->signal, &p->echo};
  size_t total = 0;
  for (int k = 0; k < 3; k++) total += length[k];
  float *slab = calloc(total, sizeof *slab), *next = slab;
  for (int k = 0; k < 3; k++) {
    *slot[k] = next;
    next += length[k];
  }
  return slab;
}
static void apply(float *to, const float *mix, const float *from, int n) {
  for (int r = 0; r < n; r++) { // @par
    float sum = 0;
    for (int c = 0; c < n; c++) sum += mix[r * n + c] * from[c];
    to[r] = sum > 500 ? sum - 500 : sum;
  }
}
int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 96;
  size_t length[] = {(size_t)2 * n * n, n, n};
  Parts p;
  float *slab = deal(&p, length);
  for (int r = 0; r < 2 * n; r++) p.mix[r * n + (r * 5 + 1) % n] = p.mix[r * n + (r * 7 + 2) % n] = 1;
  for (int r = 0; r < n; r++) p.signal[r] = r % 9;
  for (int pass = 0; pass < 40; pass++) { // @seq
    apply(p.echo, p.mix, p.signal, n);
    apply(p.signal, p.mix + n * n, p.echo, n);
  }
  printf("%.1f %.1f\n", p.signal[3], p.signal[n - 1]);
  free(slab);
  return 0;
}
