/* Counts the kernels that really ran on a GPU. */
#include "report.h"

static size_t launches;

__attribute__((destructor)) static void finish(void) { report("launches %zu\n", launches); }

#ifdef FOR_CLANG
/* It stands in front of the entry point through which every target region starts. Unless that gives 0, the host runs it. */
int __tgt_target_kernel(void *place, long device, int teams, int threads, void *kernel, void *arguments) {
    static __typeof__(__tgt_target_kernel) *real;
    real = real ? real : dlsym(RTLD_NEXT, "__tgt_target_kernel");
    int failure = real(place, device, teams, threads, kernel, arguments);
    launches += !failure;
    return failure;
}
#elif defined(_OPENMP)
#include <omp.h>

/* The device that GCC asks for where an `if` clause fails. */
enum { HOST_FALLBACK = -2 };

/* It stands in front of the entry point through which every target region starts. */
void GOMP_target_ext(int device, void (*kernel)(void *), size_t count, void **addresses, size_t *sizes, unsigned short *kinds,
                     unsigned flags, void **depend, void **arguments) {
    static __typeof__(GOMP_target_ext) *real;
    real = real ? real : dlsym(RTLD_NEXT, "GOMP_target_ext");
    real(device, kernel, count, addresses, sizes, kinds, flags, depend, arguments);
    launches += device != HOST_FALLBACK && omp_get_num_devices() > 0;
}
#else
#include <acc_prof.h>

/* Only at its end does libgomp say where a construct ran. */
static void count(acc_prof_info *construct, acc_event_info *event, acc_api_info *api) {
    launches += construct->device_type != acc_device_host;
}

__attribute__((constructor)) static void start(void) { acc_prof_register(acc_ev_compute_construct_end, count, acc_reg); }
#endif
