/* Runs OpenMP loops on one thread, last iteration first, as several gangs that each have their own private variables.
 *
 * It stands in for the few entry points of libgomp that `parallel for schedule(dynamic)` calls. genacc numbers each loop
 * in its `num_threads` clause. With GENACC_TRACE set, trace.h also looks for iterations that meet in memory. */
#include "report.h"

enum {
    /* `num_threads` is 1 where an `if` clause fails. Otherwise it is this, plus twice the number, plus 1 to keep the order. */
    FIRST_CODE = 2,
    OUTER_GANGS = 16,
    INNER_GANGS = 2,
};

/* One execution of a loop. It lives in the frame just above the loop's private variables. */
struct loop {
    struct loop *outer;
    unsigned number;
    bool is_on_host, keeps_order, has_bounds;
    uint64_t start, end, step, count;
    /* The iterations below `left` are still to run, and those from `gang_floor` on belong to the current gang. */
    uint64_t left, gang_floor, gangs_left;
    /* On the tracer's clock. They are equal outside the iterations. */
    uint64_t started, iteration_started;
    /* How many of the tracer's private blocks belong to the loops around it. */
    unsigned outer_blocks;
};

static struct loop *current;

#include "trace.h"

static void start_gang(struct loop *loop) {
    loop->gang_floor = loop->left - (loop->left + loop->gangs_left - 1) / loop->gangs_left;
    loop->gangs_left--;
}

/* Each gang states the bounds again. */
static void set_bounds(bool has_iterations, bool ascends, uint64_t start, uint64_t end, uint64_t step) {
    struct loop *loop = current;
    if (loop->has_bounds)
        return;
    loop->has_bounds = true;
    loop->start = start, loop->end = end, loop->step = step;
    loop->left = loop->count = has_iterations ? (ascends ? (end - start - 1) / step : (start - end - 1) / -step) + 1 : 0;
    loop->gangs_left = loop->keeps_order ? 1 : loop->outer ? INNER_GANGS : OUTER_GANGS;
    /* A gang hands on its last values only if it ends with the last iteration. */
    if (loop->keeps_order || loop->left < 2)
        start_gang(loop);
    else
        loop->gang_floor = loop->left - 1;
}

static void run(void (*body)(void *), void *data, unsigned code, const long *bounds) {
    struct loop loop = {.outer = current, .number = (code - FIRST_CODE) / 2};
    loop.is_on_host = code < FIRST_CODE || (current && current->is_on_host);
    loop.keeps_order = loop.is_on_host || code % 2;
    current = &loop;
    enter_loop(&loop);
    if (bounds)
        set_bounds(bounds[2] > 0 ? bounds[0] < bounds[1] : bounds[0] > bounds[1], bounds[2] > 0, bounds[0], bounds[1], bounds[2]);
    for (run_gang(&loop, body, data); loop.left > 0; run_gang(&loop, body, data))
        start_gang(&loop);
    leave_loop(&loop);
    finished_data = data;
    current = loop.outer;
}

bool GOMP_loop_ull_nonmonotonic_dynamic_next(uint64_t *first, uint64_t *end) {
    struct loop *loop = current;
    loop->iteration_started = loop->started;
    finished_data = NULL;
    if (loop->left == loop->gang_floor)
        return false;
    *end = loop->left == loop->count ? loop->end : loop->start + loop->left * loop->step;
    /* Where nobody watches, a gang takes all its iterations at once, at full speed. */
    loop->left = credit > 0 && !loop->keeps_order ? loop->left - 1 : loop->gang_floor;
    *first = loop->start + loop->left * loop->step;
    if (!loop->keeps_order)
        loop->iteration_started = ++now;
    return true;
}

bool GOMP_loop_nonmonotonic_dynamic_next(long *first, long *end) {
    return GOMP_loop_ull_nonmonotonic_dynamic_next((uint64_t *)first, (uint64_t *)end);
}

bool GOMP_loop_ull_nonmonotonic_dynamic_start(bool ascends, uint64_t start, uint64_t end, uint64_t step, uint64_t chunk,
                                              uint64_t *first, uint64_t *chunk_end) {
    set_bounds(ascends ? start < end : start > end, ascends, start, end, step);
    return GOMP_loop_ull_nonmonotonic_dynamic_next(first, chunk_end);
}

bool GOMP_loop_nonmonotonic_dynamic_start(long start, long end, long step, long chunk, long *first, long *chunk_end) {
    set_bounds(step > 0 ? start < end : start > end, step > 0, start, end, step);
    return GOMP_loop_nonmonotonic_dynamic_next(first, chunk_end);
}

void GOMP_parallel(void (*body)(void *), void *data, unsigned code, unsigned flags) { run(body, data, code, NULL); }

void GOMP_parallel_loop_nonmonotonic_dynamic(void (*body)(void *), void *data, unsigned code, long start, long end,
                                             long step, long chunk, unsigned flags) {
    run(body, data, code, (long[]){start, end, step});
}

void GOMP_loop_end_nowait(void) {}
void GOMP_loop_end(void) {}
void GOMP_barrier(void) {}
void GOMP_atomic_start(void) { is_atomic = true; }
void GOMP_atomic_end(void) { is_atomic = false; }

/* A program that asks for a GPU gets one, under the C and the Fortran names. */
#define DEVICE_ROUTINE(name) \
    __attribute__((weak)) int name() { return 1; } \
    __attribute__((weak)) int name##_h_() { return 1; }

DEVICE_ROUTINE(acc_get_num_devices) DEVICE_ROUTINE(acc_set_device_type) DEVICE_ROUTINE(acc_set_device_num)
DEVICE_ROUTINE(acc_init) DEVICE_ROUTINE(acc_shutdown)
