/* `exit` runs the destructors of LLVM's static objects while other threads go on. A handler that waits for
 * those threads is not enough: handlers run newest first, and LLVM registers destructors all through its
 * loading and its first compile, which are just when a short-lived process ends.
 *
 * So an LLVM that is loaded for Kerna registers none. They would only free memory. This module is linked with
 * `-z initfirst`, which runs its constructor before LLVM's, and that points LLVM's import of __cxa_atexit at
 * a function that does nothing. `exit` then has nothing to wait for, and the host's handlers may compile too.
 *
 * An LLVM that the host had loaded already is left as it is, and gets the waiting handler. */
#include "codegen/exit.h"

#include <link.h>
#include <llvm-c/Core.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct dl_phdr_info library;

/* The segment of this type that holds the address, or NULL. With an address of 0, the first of the type. */
static const Elf64_Phdr *find_segment(const library *lib, uint32_t type, uintptr_t address) {
    for (const Elf64_Phdr *segment = lib->dlpi_phdr; segment < lib->dlpi_phdr + lib->dlpi_phnum; segment++) {
        bool holds = !address || address - (lib->dlpi_addr + segment->p_vaddr) < segment->p_memsz;
        if (segment->p_type == type && holds) return segment;
    }
    return NULL;
}

static uintptr_t dynamic_value(const library *lib, int64_t tag) {
    const Elf64_Dyn *entry = (const Elf64_Dyn *)(lib->dlpi_addr + find_segment(lib, PT_DYNAMIC, 0)->p_vaddr);
    while (entry->d_tag != DT_NULL && entry->d_tag != tag) entry++;
    return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

/* The loader has made such an address absolute, unless the dynamic section is read-only. */
static const void *dynamic_table(const library *lib, int64_t tag) {
    uintptr_t address = dynamic_value(lib, tag);
    return (const void *)(address < lib->dlpi_addr ? lib->dlpi_addr + address : address);
}

/* The address of the pointer through which the library calls a function of another, or 0. */
static uintptr_t find_import(const library *lib, const char *name) {
    /* The second table has it in a library that is built with -fno-plt. */
    static const struct {
        int64_t start, bytes;
    } tables[] = {{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}};
    const Elf64_Sym *symbols = dynamic_table(lib, DT_SYMTAB);
    const char *names = dynamic_table(lib, DT_STRTAB);
    for (size_t table = 0; table < sizeof tables / sizeof *tables; table++) {
        const Elf64_Rela *relocations = dynamic_table(lib, tables[table].start);
        size_t count = dynamic_value(lib, tables[table].bytes) / sizeof *relocations;
        for (size_t i = 0; i < count; i++) {
            if (strcmp(names + symbols[ELF64_R_SYM(relocations[i].r_info)].st_name, name) == 0)
                return lib->dlpi_addr + relocations[i].r_offset;
        }
    }
    return 0;
}

static int register_nothing(void (*destructor)(void *), void *object, void *owner) {
    (void)destructor, (void)object, (void)owner;
    return 0;
}

static bool drop_destructors(const library *lib) {
    uintptr_t import = find_import(lib, "__cxa_atexit");
    if (!import) return false;
    /* The loader has made each page read-only whose last byte is in the RELRO segment. */
    size_t page_bytes = (size_t)getpagesize();
    uintptr_t page = import / page_bytes * page_bytes;
    bool is_read_only = find_segment(lib, PT_GNU_RELRO, page + page_bytes - 1);
    if (is_read_only && mprotect((void *)page, page_bytes, PROT_READ | PROT_WRITE) != 0) return false;
    *(uintptr_t *)import = (uintptr_t)register_nothing;
    if (is_read_only) mprotect((void *)page, page_bytes, PROT_READ);
    return true;
}

static bool llvm_outlasts_exit;

/* Libraries come in the order of their loading, so one that was loaded for this module comes after it. */
static int visit_library(library *lib, size_t size, void *argument) {
    (void)size;
    bool *is_past_module = argument;
    if (*is_past_module && find_segment(lib, PT_LOAD, (uintptr_t)LLVMContextCreate))
        llvm_outlasts_exit = drop_destructors(lib);
    if (find_segment(lib, PT_LOAD, (uintptr_t)visit_library)) *is_past_module = true;
    return 0;
}

static atomic_int users;
static atomic_bool is_exiting;

static void wait_for_users(void) {
    enum { PAUSE_MICROSECONDS = 1000 };
    is_exiting = true;
    while (users) usleep(PAUSE_MICROSECONDS);
}

__attribute__((constructor)) static void prepare_for_exit(void) {
    dl_iterate_phdr(visit_library, &(bool){false});
    if (!llvm_outlasts_exit) (void)atexit(wait_for_users);
}

bool kn_begin_using_llvm(void) {
    users++;
    if (!is_exiting) return true;
    users--;
    return false;
}

/* The handler is registered again after the 1st, 2nd, 4th, ... use, to run before what those have added. */
void kn_end_using_llvm(void) {
    static atomic_size_t uses;
    size_t count = ++uses;
    if (!llvm_outlasts_exit && (count & (count - 1)) == 0) (void)atexit(wait_for_users);
    users--;
}
