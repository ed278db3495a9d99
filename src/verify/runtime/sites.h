/* Charges each transfer to the place in the program that asked for it: the nearest caller outside libgomp. */

enum { SITES = 1 << 14, FRAMES = 32, NESTED_REGIONS = 256 };

static struct site {
    const char *code;
    bool is_in_runtime;
    size_t bytes, transfers;
} sites[SITES];

/* Null once the table is full. */
static struct site *site_at(const char *code) {
    for (size_t step = 0; step < SITES; step++) {
        struct site *site = &sites[((uintptr_t)code + step) % SITES];
        Dl_info binary;
        /* This device has a plugin's name, which starts like libgomp's own. */
        if (!site->code)
            *site = (struct site){code, dladdr(code, &binary) && strstr(binary.dli_fname, "/libgomp")};
        if (site->code == code)
            return site;
    }
    return NULL;
}

/* GCC gives the call that ends a data region no line of its own, so what that moves is charged to the region's start. */
static __thread const char *region_starts[NESTED_REGIONS], *ending_region;
static __thread size_t open_regions;

#define WATCH_REGIONS(start, end) \
    void start(int device, size_t count, void *addresses, void *sizes, void *kinds) { \
        if (open_regions++ < NESTED_REGIONS) \
            region_starts[open_regions - 1] = __builtin_return_address(0); \
        ((__typeof__(start) *)dlsym(RTLD_NEXT, #start))(device, count, addresses, sizes, kinds); \
    } \
    void end(void) { \
        ending_region = --open_regions < NESTED_REGIONS ? region_starts[open_regions] : NULL; \
        ((__typeof__(end) *)dlsym(RTLD_NEXT, #end))(); \
        ending_region = NULL; \
    }

WATCH_REGIONS(GOACC_data_start, GOACC_data_end)
WATCH_REGIONS(GOMP_target_data_ext, GOMP_target_end_data)

static void charge_transfer(size_t bytes) {
    void *frames[FRAMES] = {(void *)ending_region};
    int count = ending_region ? 1 : backtrace(frames, FRAMES);
    for (int at = 0; at < count; at++) {
        struct site *site = site_at(frames[at]);
        if (site && !site->is_in_runtime) {
            site->bytes += bytes, site->transfers++;
            return;
        }
    }
}

__attribute__((destructor)) static void report_sites(void) {
    for (const struct site *site = sites; site < sites + SITES; site++) {
        char start[64];
        if (!site->transfers)
            continue;
        snprintf(start, sizeof start, "site %zu %zu", site->bytes, site->transfers);
        report_code(start, site->code - 1);
    }
}
