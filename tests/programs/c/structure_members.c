/* Pointer members, reached through a pointer and through an array of structures. A size changes midway. */
// test: max-kb=300
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    int n;
    double rate;
    double *u, *change;
} Level;

static void relax(Level *level) {
    for (int i = 1; i < level->n - 1; i++) // @par
        level->change[i] = level->rate * (level->u[i - 1] - 2 * level->u[i] + level->u[i + 1]);
    for (int i = 1; i < level->n - 1; i++) // @par
        level->u[i] += level->change[i];
}

int main(void) {
    Level levels[2];
    for (int l = 0; l < 2; l++) {
        levels[l].n = 1000;
        levels[l].u = calloc(1000, sizeof(double));
        levels[l].change = calloc(1000, sizeof(double));
        levels[l].u[400] = 1 + l;
    }
    for (int t = 0; t < 100; t++)
        for (int l = 0; l < 2; l++) {
            levels[l].rate = 0.1 + 0.001 * t;
            levels[l].n -= t == 50;
            relax(&levels[l]);
        }
    printf("%.10f %.10f\n", levels[0].u[402], levels[1].u[395]);
    return 0;
}
