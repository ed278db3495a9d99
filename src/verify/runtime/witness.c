/* Counts the kernels that really ran on a GPU, through OpenACC's profiling interface. */
#include "report.h"
#include <acc_prof.h>

static size_t launches;

/* Only at its end does libgomp say where a construct ran. */
static void count(acc_prof_info *construct, acc_event_info *event, acc_api_info *api) {
    launches += construct->device_type != acc_device_host;
}

__attribute__((constructor)) static void start(void) { acc_prof_register(acc_ev_compute_construct_end, count, acc_reg); }

__attribute__((destructor)) static void finish(void) { report("launches %zu\n", launches); }
