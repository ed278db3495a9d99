/* A stand-in GPU: a libgomp plugin that runs kernels on the CPU, in memory of their own.
 *
 * Without a device, libgomp lets kernels use the host's arrays, and then any data clause works.
 * This device makes the usual mistakes visible:
 *   - data that was never copied in reads as NaN or -1;
 *   - running off the end of a device block faults;
 *   - so does following a pointer into the host's heap.
 * Iterations run in order, so it cannot show a race. */
#include "report.h"
#include <execinfo.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>

#define HOOK(name) GOMP_OFFLOAD_##name

/* Values from libgomp's private headers. */
enum { SHARES_MEMORY = 1, RUNS_HOST_CODE = 2, SPEAKS_OPENMP = 4, SPEAKS_OPENACC = 8, HOST_TYPE = 2, NVIDIA_TYPE = 5 };

/* ---- Traffic ---- */

#include "sites.h"

/* Ways to go wrong on purpose, with which genacc learns whether the results depend on the device at all. */
static bool skips_kernels, returns_garbage;
static size_t launches, transfers, bytes_moved, kernel_work;

__attribute__((destructor)) static void report_traffic(void) {
    report("launches %zu\ntransfers %zu\nbytes %zu\nkernel-work %zu\n", launches, transfers, bytes_moved, kernel_work);
}

bool HOOK(host2dev)(int id, void *target, const void *source, size_t bytes) {
    memcpy(target, source, bytes);
    transfers++, bytes_moved += bytes;
    charge_transfer(bytes);
    return true;
}

bool HOOK(dev2host)(int id, void *target, const void *source, size_t bytes) {
    HOOK(host2dev)(id, target, source, bytes);
    /* Huge in any type. A NaN would slip through a test such as `error > limit`. */
    if (returns_garbage)
        memset(target, 0x7F, bytes);
    return true;
}

/* ---- Memory ---- */

static struct block {
    struct block *next;
    char *pages, *data;
    size_t length;
} *blocks;

static uintptr_t round_up(uintptr_t value, uintptr_t unit) { return value + -value % unit; }

void *HOOK(alloc)(int id, size_t bytes) {
    size_t page = getpagesize(), usable = round_up(bytes, page), length = usable + page;
    char *pages = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_ANONYMOUS | MAP_PRIVATE, -1, 0);
    struct block *block = pages == MAP_FAILED ? NULL : malloc(sizeof *block);
    if (!block)
        return NULL;
    memset(pages, -1, usable);
    /* The data sits against the last page, which nothing may touch. */
    mprotect(pages + usable, page, PROT_NONE);
    *block = (struct block){blocks, pages, pages + usable - round_up(bytes, sizeof(double)), length};
    blocks = block;
    return block->data;
}

bool HOOK(free)(int id, void *data) {
    for (struct block **link = &blocks; *link; link = &(*link)->next) {
        struct block *block = *link;
        if (block->data == data) {
            *link = block->next;
            munmap(block->pages, block->length);
            free(block);
            return true;
        }
    }
    return false;
}

/* ---- Kernels ---- */

typedef void kernel_code(void *);

/* The count of meter.h, if the program has it. */
extern uint64_t genacc_work __attribute__((weak));

static uint64_t work(void) { return &genacc_work ? genacc_work : 0; }

static char *heap_start, *heap_end;
static kernel_code *running;
static pthread_t launcher;
static struct sigaction earlier_handler;

static void open_heap(void) {
    mprotect(heap_start, heap_end - heap_start, PROT_READ | PROT_WRITE);
    heap_end = heap_start;
}

static void *binary_of(const void *code) {
    Dl_info info;
    return dladdr(code, &info) ? info.dli_fbase : NULL;
}

static void on_fault(int number, siginfo_t *fault, void *context) {
    bool is_in_heap = (char *)fault->si_addr >= heap_start && (char *)fault->si_addr < heap_end;
    open_heap();
    /* This handler, the kernel's return from it, and the instruction that faulted. */
    void *frames[3] = {0};
    backtrace(frames, 3);
    bool is_in_kernel = running && pthread_equal(launcher, pthread_self());
    /* A device has a heap of its own for malloc and printf. */
    if (is_in_heap && (!is_in_kernel || binary_of(frames[2]) != binary_of(running)))
        return;
    if (is_in_kernel)
        report_code(is_in_heap ? "host-access" : "stray-access", frames[2]);
    sigaction(SIGSEGV, &earlier_handler, NULL);
}

/* Closing a large heap is slow, so only each kernel's launches 1, 2, 4, 8 and so on do it. */
static bool closes_heap(kernel_code *kernel, size_t heap_bytes) {
    static size_t counts[4093];
    size_t count = ++counts[(uintptr_t)kernel % (sizeof counts / sizeof *counts)];
    return heap_bytes < 1 << 20 || (count & (count - 1)) == 0;
}

void HOOK(openacc_exec)(kernel_code *kernel, size_t count, void **on_host, void **on_device, unsigned *shape, void *map) {
    /* Not earlier, since Fortran's runtime sets its own handler as it starts. */
    if (launches++ == 0)
        sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, &earlier_handler);
    char *top = sbrk(0);
    running = kernel, launcher = pthread_self();
    if (closes_heap(kernel, top - heap_start))
        mprotect(heap_start, (heap_end = top) - heap_start, PROT_NONE);
    uint64_t earlier_work = work();
    if (!skips_kernels)
        kernel(on_device);
    kernel_work += work() - earlier_work;
    open_heap();
    running = NULL;
}

void HOOK(run)(int id, kernel_code *kernel, void **on_device) { HOOK(openacc_exec)(kernel, 0, NULL, on_device, NULL, NULL); }

/* ---- Queues, which finish at once. Hooks do not list the last arguments that they ignore. ---- */

#define ALIAS_HOOK(name, other) __typeof__(HOOK(other)) HOOK(name) __attribute__((alias("GOMP_OFFLOAD_" #other)));
#define CONSTANT_HOOK(name, value) \
    intptr_t HOOK(name)(void) { return (intptr_t)(value); }

ALIAS_HOOK(openacc_async_exec, openacc_exec)
ALIAS_HOOK(openacc_async_host2dev, host2dev)
ALIAS_HOOK(openacc_async_dev2host, dev2host)
CONSTANT_HOOK(openacc_async_construct, &launches)
CONSTANT_HOOK(openacc_async_destruct, true)
CONSTANT_HOOK(openacc_async_serialize, true)
CONSTANT_HOOK(openacc_async_synchronize, true)
CONSTANT_HOOK(openacc_async_test, true)

void HOOK(openacc_async_queue_callback)(void *queue, void (*callback)(void *), void *data) { callback(data); }

bool HOOK(openacc_async_dev2dev)(int id, void *target, const void *source, size_t bytes) {
    return memmove(target, source, bytes);
}

ALIAS_HOOK(dev2dev, openacc_async_dev2dev)

/* ---- Discovery ---- */

/* libgomp wants its own plugin version, and does not say which that is. genacc finds it by trial. */
CONSTANT_HOOK(version, atoi(getenv("GENACC_PLUGIN_VERSION") ?: "0"))
CONSTANT_HOOK(get_name, "nvptx")
CONSTANT_HOOK(get_caps, RUNS_HOST_CODE | SPEAKS_OPENACC | (HOOK(version)() ? SPEAKS_OPENMP : 0))
CONSTANT_HOOK(get_type, NVIDIA_TYPE)
CONSTANT_HOOK(get_num_devices, 1)
CONSTANT_HOOK(init_device, true)
CONSTANT_HOOK(fini_device, true)
CONSTANT_HOOK(load_image, 0)
CONSTANT_HOOK(unload_image, true)
CONSTANT_HOOK(openacc_get_property, 0)
CONSTANT_HOOK(openacc_create_thread_data, 0)
CONSTANT_HOOK(openacc_destroy_thread_data, 0)

#include "register.h"

__attribute__((constructor)) static void start(void) {
    skips_kernels = getenv("GENACC_SKIP_KERNELS"), returns_garbage = getenv("GENACC_RETURN_GARBAGE");
    /* Its first call allocates, which the handler must not do. */
    backtrace((void *[1]){0}, 1);
    /* One heap, so that it can be closed as a whole. */
    mallopt(M_MMAP_MAX, 0);
    free(malloc(1));
    heap_start = heap_end = (char *)round_up((uintptr_t)sbrk(0) - mallinfo().arena, getpagesize());
    if (HOOK(version)() == 0)
        register_without_plugin();
}
