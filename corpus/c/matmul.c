/* Dense matrix product C = A B.
 * Checked by associativity: C x must equal A (B x), which needs only
 * matrix-vector products. */
#include <math.h>
#include <stdio.h>

#ifndef N
#define N 2000
#endif

static double a[N][N], b[N][N], c[N][N];
static double x[N], bx[N], abx[N], cx[N];

/* Positive entries keep the sums free of cancellation. */
static void fill(void) {
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) {
            a[i][j] = 1.0 / (1 + (3 * i + 7 * j) % 31);
            b[i][j] = 1.0 + 0.5 * sin(0.3 * i - 0.7 * j);
        }
    for (int i = 0; i < N; i++)
        x[i] = 2.0 + cos(i);
}

static void multiply(void) {
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) {
            double sum = 0.0;
            for (int k = 0; k < N; k++)
                sum += a[i][k] * b[k][j];
            c[i][j] = sum;
        }
}

static void apply(double m[N][N], const double in[N], double out[N]) {
    for (int i = 0; i < N; i++) {
        double sum = 0.0;
        for (int j = 0; j < N; j++)
            sum += m[i][j] * in[j];
        out[i] = sum;
    }
}

int main(void) {
    fill();
    multiply();

    double trace = 0.0, squares = 0.0;
    for (int i = 0; i < N; i++)
        trace += c[i][i];
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            squares += c[i][j] * c[i][j];
    printf("trace  %.10e\n", trace);
    printf("norm   %.10e\n", sqrt(squares));
    printf("corner %.10e\n", c[0][N - 1]);

    apply(b, x, bx);
    apply(a, bx, abx);
    apply(c, x, cx);
    double error = 0.0;
    for (int i = 0; i < N; i++)
        error += fabs(cx[i] / abx[i] - 1.0);

    int ok = error / N < 1e-13;
    puts(ok ? "ok" : "FAILED");
    return ok ? 0 : 1;
}
