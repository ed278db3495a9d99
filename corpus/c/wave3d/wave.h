#ifndef WAVE_H
#define WAVE_H

#define COURANT 0.5 /* c * dt / h; stable up to 1 / sqrt(3) */
#define AT(i, j, k) (((i) * n + (j)) * n + (k))

/* Points along an edge, walls included, and the field at two time levels. */
extern int n;
extern double *now, *before;

void allocate_fields(void);
void free_fields(void);
void step(void);

void start_standing_wave(void);
double mean_error(int steps);
double mean_square(void);

#endif
