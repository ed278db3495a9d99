/* Escape times of the Mandelbrot set on an N x N image, and the set's area.
 * Checked three ways: the image is symmetric about the real axis, no point of
 * the main cardioid or the period-2 disc escapes, and the area is near 1.5066. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>

#ifndef N
#define N 4096
#endif

#define MAX_ITERATIONS 1500
#define WIDTH 2.5

/* Orbits near the boundary are chaotic. Fixed point makes their escape times
 * the same on every machine, which floating point would not. */
#define ONE ((int64_t)1 << 28)

static int escape[N][N];

/* The offset of a pixel's centre from the middle of the image. */
static int64_t offset(int pixel) {
    return (2 * pixel + 1 - N) * (int64_t)(WIDTH * ONE) / (2 * N);
}

static void render(void) {
    for (int row = 0; row < N; row++)
        for (int col = 0; col < N; col++) {
            int64_t cx = offset(col) - 3 * ONE / 4, cy = offset(row);
            int64_t x = 0, y = 0;
            int count = 0;
            while (count < MAX_ITERATIONS && x * x + y * y <= 4 * ONE * ONE) {
                int64_t next = (x * x - y * y) / ONE + cx;
                y = 2 * x * y / ONE + cy;
                x = next;
                count++;
            }
            escape[row][col] = count;
        }
}

static int known_inside(double x, double y) {
    double q = (x - 0.25) * (x - 0.25) + y * y;
    return q * (q + x - 0.25) < 0.25 * y * y || (x + 1.0) * (x + 1.0) + y * y < 0.0625;
}

int main(void) {
    render();

    long inside = 0, iterations = 0, faults = 0;
    for (int row = 0; row < N; row++)
        for (int col = 0; col < N; col++) {
            iterations += escape[row][col];
            if (escape[row][col] == MAX_ITERATIONS)
                inside++;
            else if (known_inside((double)offset(col) / ONE - 0.75, (double)offset(row) / ONE))
                faults++;
            if (escape[row][col] != escape[N - 1 - row][col])
                faults++;
        }

    double area = WIDTH * WIDTH * inside / N / N;
    printf("area            %.10e\n", area);
    printf("mean iterations %.10e\n", (double)iterations / N / N);

    /* The iteration cap overstates the area, and the pixels blur its edge. */
    int ok = faults == 0 && fabs(area - 1.5066) < 0.01 + 4.0 / N;
    puts(ok ? "ok" : "FAILED");
    return ok ? 0 : 1;
}
