/* What one core sustains on compiled loops. Each loop loads one part of the processor. */
#define _GNU_SOURCE
#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "meter.h"

#define BENCHMARK __attribute__((noinline)) static void
#define SCALAR __attribute__((optimize("no-tree-vectorize"))) BENCHMARK
/* Keeps the compiler from merging the rounds. */
#define ROUNDS for (int round = 0; round < REPEATS; round++, ({ __asm__ volatile("" ::: "memory"); }))
#define EACH ROUNDS for (int i = 0; i < length; i++)
#define REPEATS 50
#define LENGTH 400
#define LARGEST (1L << 29)

/* Not static, so that the compiler knows no value and drops no store. */
int length = LENGTH, few = 4, divisor = 7, whole[LENGTH], other[LENGTH];
double a[LENGTH], b[LENGTH], c[LENGTH], d[LENGTH], e[LENGTH], p = 0.999, q = 0.001, result;
float single_a[LENGTH], single_b[LENGTH];
double *big;
long count, rows, columns;

/* Eleven operations, few of which wait for each other. */
#define ARITHMETIC(x, p, q) (((x + p) * (x + q) + (x - p) * (x - q)) * (x * p + x * q))

SCALAR flop(void) { EACH a[i] = ARITHMETIC(b[i], p, q); }
BENCHMARK vector_flop(void) { EACH a[i] = ARITHMETIC(b[i], p, q); }
BENCHMARK single_vector_flop(void) {
    float x = p, y = q;
    EACH single_a[i] = ARITHMETIC(single_b[i], x, y);
}
SCALAR integer(void) {
    int x = few, y = divisor;
    EACH whole[i] = (((other[i] + x) ^ (other[i] - y)) + ((other[i] | x) & (i + y))) ^ ((i << 2) + (other[i] >> 3));
}
SCALAR division(void) { EACH a[i] = b[i] / c[i]; }
SCALAR integer_division(void) { EACH whole[i] = other[i] / divisor; }
SCALAR special(void) { EACH a[i] = exp(b[i]) + log(c[i]) + sin(d[i]) + cos(e[i]) + pow(b[i], c[i]); }

BENCHMARK sum_chain(void) {
    double sum = 0;
    EACH sum += b[i];
    result = sum;
}
BENCHMARK product_chain(void) {
    double x = 1;
    EACH x = x * p + b[i];
    result = x;
}
BENCHMARK division_chain(void) {
    double x = 1;
    EACH x = b[i] / x;
    result = x;
}
BENCHMARK short_loop(void) {
    ROUNDS for (int i = 0; i < length; i += few) for (int j = 0; j < few; j++) a[i + j] += b[j];
}

/* Three arrays of `count` elements. */
BENCHMARK stream(void) {
    double *restrict x = big, *restrict y = x + count + 24, *restrict z = y + count + 24;
    for (long round = 0; round < 1 + (1 << 18) / count; round++, ({ __asm__ volatile("" ::: "memory"); }))
        for (long i = 0; i < count; i++) x[i] = y[i] + 0.5 * z[i];
}

/* Down the columns of a matrix, going on where the last call stopped. */
BENCHMARK column(void) {
    static long j;
    for (int done = 0; done < 64; done++) {
        long sum = 0;
        j = (j + 1) % columns;
        for (long i = 0; i < rows; i++) sum ^= ((long *)big)[i * columns + j];
        result = sum;
    }
}

/* Scattered over `count` elements, a power of two. */
BENCHMARK gather(void) {
    static unsigned long state;
    long sum = 0;
    for (long i = 0; i < 1 << 16; i++) sum ^= ((long *)big)[((state + i) * 0x9E3779B97F4A7C15UL >> 32) & (count - 1)];
    state += 1 << 16, result = sum;
}

BENCHMARK first_touch(void) {
    char *block = mmap(NULL, count, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED) exit(1);
    for (long at = 0; at < count; at += 4096) block[at] = 1;
    munmap(block, count);
}

static void name_processor(void) {
    char line[256], name[256];
    FILE *file = fopen("/proc/cpuinfo", "r");
    while (file && fgets(line, sizeof line, file))
        if (sscanf(line, "model name : %[^\n]", name) == 1) {
            printf("processor %s\n", name);
            break;
        }
}

static void measure_arithmetic(void) {
    const double each = (double)REPEATS * LENGTH;
    for (int i = 0; i < LENGTH; i++) b[i] = c[i] = d[i] = e[i] = single_b[i] = 1 + i / 200.0, other[i] = 1000 * i;
    metered("host.flop", flop, 11 * each);
    timed("host.vector_flop", vector_flop, 11 * each);
    timed("host.single_vector_flop", single_vector_flop, 11 * each);
    /* With its load, its store and its counting. */
    timed("host.integer", integer, 15 * each);
    timed("host.division", division, each);
    timed("host.integer_division", integer_division, each);
    /* In exponentials: a sine or a power counts as two. */
    timed("host.special", special, 8 * each);
    metered("host.sum_chain", sum_chain, each);
    timed("host.product_chain", product_chain, each);
    timed("host.division_chain", division_chain, each);
    timed("host.short_loop", short_loop, each / few);
}

static void measure_memory(void) {
    char name[64];
    long largest = effort() < 1 ? LARGEST / 16 : LARGEST;
    if (!(big = malloc(largest + 4096))) exit(1);
    for (long i = 0; i < largest / 8 + 512; i++) big[i] = 1;
    for (long bytes = 1 << 14; bytes <= largest; bytes *= 2) {
        count = bytes / 24;
        sprintf(name, "host.stream.%ld", bytes);
        (bytes == largest || bytes == 1 << 18 ? metered : timed)(name, stream, 24.0 * count * (1 + (1 << 18) / count));
        count = bytes / 8;
        sprintf(name, "host.gather.%ld", bytes);
        timed(name, gather, 1 << 16);
    }
    /* Rows of just over a page, so that each element is on a page of its own. */
    for (rows = 256, columns = 536; rows * columns * 8 <= largest && rows <= 16384; rows *= 2) {
        sprintf(name, "host.column.%ld", rows);
        timed(name, column, 64.0 * rows);
    }
    count = largest / 8;
    timed("host.first_touch", first_touch, count);
}

int main(void) {
#ifdef __clang__
    puts("toolchain clang");
#endif
    name_processor();
#ifdef _SC_LEVEL1_DCACHE_SIZE
    fact("host.first_cache", sysconf(_SC_LEVEL1_DCACHE_SIZE));
    fact("host.second_cache", sysconf(_SC_LEVEL2_CACHE_SIZE));
#endif
    measure_arithmetic();
    measure_memory();
    return 0;
}
