/* Adding the device to a libgomp that was built to load no plugins, as conda-forge's is.
 *
 * Such a library still has the whole mapping code. Its table for the host device is copied, and the entries that its
 * symbols name are replaced, so nothing depends on the table's layout. genacc tests the result before it trusts it. */

static struct {
    const char *file;
    char *base;
} library;

/* Looks a name up in the library's own symbol table, which lists private names too. */
static char *private_symbol(const char *name, size_t *bytes) {
    const Elf64_Ehdr *header = (const void *)library.file;
    const Elf64_Shdr *sections = (const void *)(library.file + header->e_shoff);
    for (const Elf64_Shdr *table = sections; table < sections + header->e_shnum; table++) {
        const Elf64_Sym *symbols = (const void *)(library.file + table->sh_offset);
        for (size_t at = 0; table->sh_type == SHT_SYMTAB && at < table->sh_size / sizeof *symbols; at++)
            if (strcmp(library.file + sections[table->sh_link].sh_offset + symbols[at].st_name, name) == 0)
                return *bytes = symbols[at].st_size, library.base + symbols[at].st_value;
    }
    return NULL;
}

static void register_without_plugin(void) {
    Dl_info info;
    int file = dladdr(dlsym(RTLD_NEXT, "acc_get_num_devices"), &info) ? open(info.dli_fname, O_RDONLY) : -1;
    library.file = mmap(NULL, lseek(file, 0, SEEK_END), PROT_READ, MAP_PRIVATE, file, 0);
    library.base = info.dli_fbase;
    close(file);
    if (library.file == MAP_FAILED)
        return;
    static void *table[256];
    size_t bytes, ignored;
    void (*register_device)(void *) = (void *)private_symbol("goacc_register", &ignored);
    char *host_table = private_symbol("host_dispatch", &bytes);
    if (!register_device || !host_table || bytes > sizeof table)
        return;
    memcpy(table, host_table, bytes);

#define ENTRY(name) {"host_" #name, HOOK(name)}
    const struct {
        const char *name;
        void *replacement;
    } entries[] = {
        ENTRY(alloc), ENTRY(free), ENTRY(host2dev), ENTRY(dev2host), ENTRY(openacc_exec),
        ENTRY(openacc_async_exec), ENTRY(openacc_async_host2dev), ENTRY(openacc_async_dev2host),
    };
    for (size_t entry = 0; entry < sizeof entries / sizeof *entries; entry++) {
        void *original = private_symbol(entries[entry].name, &ignored);
        for (size_t slot = 0; original && slot < bytes / sizeof *table; slot++)
            if (table[slot] == original)
                table[slot] = entries[entry].replacement;
    }
    /* The name comes first. The capabilities, the device's number and its type follow within a few words. */
    table[0] = (void *)HOOK(get_name)();
    const unsigned host[] = {SHARES_MEMORY | RUNS_HOST_CODE | SPEAKS_OPENACC, 0, HOST_TYPE};
    const unsigned own[] = {HOOK(get_caps)(), 0, NVIDIA_TYPE};
    void *description = memmem(table, bytes, host, sizeof host);
    if (description) {
        memcpy(description, own, sizeof own);
        register_device(table);
    }
}
