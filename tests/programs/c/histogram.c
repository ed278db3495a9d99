// test: needs=atomic update
#include <stdio.h>
#define N 4000
static int key[N], count[16], ranks[N];
static double weight[16];

int main(void) {
    for (int i = 0; i < N; i++) key[i] = i * i % 16;
    for (int i = 0; i < N; i++) { // @par
        count[key[i]]++;
        weight[key[i]] += 0.5 * i;
    }
    for (int i = 0; i < N; i++) { // @seq
        count[key[i]]++;
        ranks[i] = count[key[i]];
    }
    printf("%d %.1f %d\n", count[4], weight[9], ranks[N - 1]);
    return 0;
}
