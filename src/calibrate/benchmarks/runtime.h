/* The calls of the offloading runtime: OpenACC's under GCC, and OpenMP's under Clang. */
#include <stddef.h>

#ifdef _OPENMP
#include <omp.h>

static int open_device(void) { return omp_get_num_devices() > 0; }
static int device_number(void) { return omp_get_default_device(); }

#define MOVE(name, directive) static void name(void *address, size_t size) { char *p = address; _Pragma(directive) }
MOVE(allocate, "omp target enter data map(alloc:p[0:size])")
MOVE(release, "omp target exit data map(release:p[0:size])")
MOVE(to_device, "omp target update to(p[0:size])")
MOVE(to_host, "omp target update from(p[0:size])")

/* genacc writes no `nowait`, so these wait too. */
static void start_to_device(void *address, size_t size, int queue) { to_device(address, size); }
static void start_to_host(void *address, size_t size, int queue) { to_host(address, size); }
static void wait_for(int queue) {}
#else
#include <openacc.h>

static int open_device(void) {
    if (acc_get_num_devices(acc_device_nvidia) == 0) return 0;
    acc_set_device_type(acc_device_nvidia);
    return 1;
}

static int device_number(void) { return acc_get_device_num(acc_device_nvidia); }

#define allocate acc_create
#define release acc_delete
#define to_device acc_update_device
#define to_host acc_update_self
#define start_to_device acc_update_device_async
#define start_to_host acc_update_self_async
#define wait_for acc_wait
#endif
