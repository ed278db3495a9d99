// test: arg=96
// test: max-kb=600
/* Read-only coefficients lie in a mapped region, after a header, and cross the link once. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
static void apply(float *to, const float *mix, const float *from, int n) {
  for (int r = 0; r < n; r++) { // @par
    float sum = 0;
    for (int c = 0; c < n; c++) sum += mix[r * n + c] * from[c];
    to[r] = sum > 500 ? sum - 500 : sum;
  }
}
int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 96;
  size_t bytes = (8 + (size_t)2 * n * n) * sizeof(float);
  float *region = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  float *mix = region + 8, *signal = calloc(n, sizeof(float)), *echo = calloc(n, sizeof(float));
  for (int r = 0; r < 2 * n; r++) mix[r * n + (r * 5 + 1) % n] = mix[r * n + (r * 7 + 2) % n] = 1;
  for (int r = 0; r < n; r++) signal[r] = r % 9;
  for (int pass = 0; pass < 40; pass++) { // @seq
    apply(echo, mix, signal, n);
    apply(signal, mix + n * n, echo, n);
  }
  printf("%.1f %.1f\n", signal[3], signal[n - 1]);
  munmap(region, bytes);
  return 0;
}
