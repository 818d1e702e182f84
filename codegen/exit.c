/* The problem: `exit` runs the destructors of LLVM's static objects while other threads keep running, so a
 * thread that is compiling crashes.
 *
 * The obvious cure is an exit handler that waits for those threads. It is not enough, because handlers run
 * newest first, and LLVM keeps registering destructors while it loads and during its first compile. Those
 * would run before the handler, and a short-lived process is likely to exit at just that time.
 *
 * So when LLVM is loaded for Kerna alone, it is kept from registering destructors, which would only free
 * memory:
 *   1. prepare_for_exit runs before LLVM's constructors. This module is linked with `-z initfirst`, and
 *      where LLVM is linked into it, the constructor's priority does the same.
 *   2. That finds the library that holds LLVM, and in it the GOT slots through which it calls __cxa_atexit,
 *      the function that registers a C++ destructor.
 *   3. It points them at a function that does nothing.
 * `exit` then has nothing to wait for, and even the host program's own exit handlers may compile.
 *
 * If the host program had loaded LLVM already, or a slot cannot be changed, the waiting handler is used. */
#include "codegen/exit.h"

#include <link.h>
#include <llvm-c/Core.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct dl_phdr_info library;

enum { ANY_ADDRESS = 0 };

/* Returns the library's first segment of this type that holds the address, or NULL. */
static const Elf64_Phdr *find_segment(const library *lib, uint32_t type, uintptr_t address) {
    for (const Elf64_Phdr *segment = lib->dlpi_phdr; segment < lib->dlpi_phdr + lib->dlpi_phnum; segment++) {
        uintptr_t start = lib->dlpi_addr + segment->p_vaddr;
        bool holds = address == ANY_ADDRESS || (address >= start && address - start < segment->p_memsz);
        if (segment->p_type == type && holds) return segment;
    }
    return NULL;
}

/* Returns the value of a tag in the library's dynamic section, or 0 if the tag is absent. */
static uintptr_t dynamic_value(const library *lib, int64_t tag) {
    const Elf64_Phdr *dynamic = find_segment(lib, PT_DYNAMIC, ANY_ADDRESS);
    const Elf64_Dyn *entry = (const Elf64_Dyn *)(lib->dlpi_addr + dynamic->p_vaddr);
    while (entry->d_tag != DT_NULL && entry->d_tag != tag) entry++;
    return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

/* Returns the table that a tag points to. The loader makes these addresses absolute, except where the
 * dynamic section is read-only: there they are still offsets from the library's base. */
static const void *dynamic_table(const library *lib, int64_t tag) {
    uintptr_t address = dynamic_value(lib, tag);
    return (const void *)(address < lib->dlpi_addr ? lib->dlpi_addr + address : address);
}

static int register_nothing(void (*destructor)(void *), void *object, void *owner) {
    (void)destructor, (void)object, (void)owner;
    return 0;
}

/* Points one of the library's GOT slots at register_nothing. Returns whether that succeeded. */
static bool redirect(const library *lib, uintptr_t slot) {
    /* After relocating, the loader write-protects each page whose last byte is in the RELRO segment. */
    size_t page_bytes = (size_t)getpagesize();
    uintptr_t page = slot / page_bytes * page_bytes;
    bool is_read_only = find_segment(lib, PT_GNU_RELRO, page + page_bytes - 1);
    if (is_read_only && mprotect((void *)page, page_bytes, PROT_READ | PROT_WRITE) != 0) return false;
    *(uintptr_t *)slot = (uintptr_t)register_nothing;
    if (is_read_only) mprotect((void *)page, page_bytes, PROT_READ);
    return true;
}

/* Makes the library's later calls to __cxa_atexit do nothing. Returns whether that succeeded. */
static bool drop_destructors(const library *lib) {
    /* Code that was built with -fno-plt has its slot among the ordinary relocations, and other code among the
     * PLT's. A library may have both kinds. */
    static const struct {
        int64_t start, bytes;
    } tables[] = {{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}};
    const Elf64_Sym *symbols = dynamic_table(lib, DT_SYMTAB);
    const char *names = dynamic_table(lib, DT_STRTAB);
    bool has_slot = false;
    for (size_t table = 0; table < sizeof tables / sizeof *tables; table++) {
        const Elf64_Rela *relocations = dynamic_table(lib, tables[table].start);
        size_t count = dynamic_value(lib, tables[table].bytes) / sizeof *relocations;
        /* The ordinary ones start with those that have no symbol, which are nearly all. */
        size_t first = tables[table].start == DT_RELA ? dynamic_value(lib, DT_RELACOUNT) : 0;
        for (size_t i = first; i < count; i++) {
            if (strcmp(names + symbols[ELF64_R_SYM(relocations[i].r_info)].st_name, "__cxa_atexit") != 0)
                continue;
            if (!redirect(lib, lib->dlpi_addr + relocations[i].r_offset)) return false;
            has_slot = true;
        }
    }
    return has_slot;
}

static bool llvm_outlasts_exit;

/* Libraries are visited in the order in which they were loaded. So LLVM was loaded for this module only if
 * it does not come before the module. Each of the two is recognized by holding the address of one of its
 * functions. */
static int visit_library(library *lib, size_t size, void *argument) {
    (void)size;
    bool *has_met_module = argument;
    if (find_segment(lib, PT_LOAD, (uintptr_t)visit_library)) *has_met_module = true;
    if (*has_met_module && find_segment(lib, PT_LOAD, (uintptr_t)LLVMContextCreate))
        llvm_outlasts_exit = drop_destructors(lib);
    return 0;
}

/* The waiting handler, for an LLVM whose destructors will run */

static atomic_int users; /* the threads that are inside LLVM */
static atomic_bool is_exiting;

static void wait_for_users(void) {
    enum { PAUSE_MICROSECONDS = 1000 };
    is_exiting = true;
    while (users) usleep(PAUSE_MICROSECONDS);
}

enum { EARLIEST_PRIORITY = 101 };

__attribute__((constructor(EARLIEST_PRIORITY))) static void prepare_for_exit(void) {
    bool has_met_module = false;
    dl_iterate_phdr(visit_library, &has_met_module);
    if (!llvm_outlasts_exit) (void)atexit(wait_for_users);
}

bool kn_begin_using_llvm(void) {
    users++;
    if (!is_exiting) return true;
    users--;
    return false;
}

/* A compile may register new destructors, which would run before the waiting handler. So the handler is
 * registered again, but only after the 1st, 2nd, 4th, 8th, ... use, to keep the list of handlers short. */
void kn_end_using_llvm(void) {
    static atomic_size_t uses;
    size_t count = ++uses;
    bool is_power_of_two = (count & (count - 1)) == 0;
    if (!llvm_outlasts_exit && is_power_of_two) (void)atexit(wait_for_users);
    users--;
}
