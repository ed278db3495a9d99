/* A routine in another file reads globals that a third defines, and that change between launches. */
// test: needs=declare copyin(table)
#include <stdio.h>
#define N 600
extern double gain, table[8];
double response(int i);
static double out[N];

int main(void) {
    for (int t = 0; t < 5; t++) {
        gain += t;
        table[t] = t + 1;
        for (int i = 0; i < N; i++) out[i] += response(i) * table[0]; // @par
    }
    printf("%.4f %.4f\n", out[3], out[N - 7]);
    return 0;
}
