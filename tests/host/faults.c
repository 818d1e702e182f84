#include "tests/host/faults.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <uninorm.h>
#include <unistd.h>

/* Declares both of the names that the linker's --wrap gives a function. */
#define WRAPPED(function) __typeof__(function) __real_##function, __wrap_##function

WRAPPED(malloc);
WRAPPED(calloc);
WRAPPED(realloc);
WRAPPED(free);
WRAPPED(strdup);
WRAPPED(strndup);
WRAPPED(asprintf);
WRAPPED(getline);
WRAPPED(__getdelim);
WRAPPED(u8_normalize);
WRAPPED(newlocale);
WRAPPED(fopen64);
WRAPPED(fdopendir);
WRAPPED(mmap64);
WRAPPED(mprotect);
WRAPPED(munmap);
WRAPPED(dlopen);

ledger *faults = &(ledger){0};

static bool is_refused(void) {
    long past = ++faults->requests - faults->first_refused;
    if (!faults->first_refused || past < 0 || (past > 0 && !faults->keeps_refusing)) return false;
    faults->refusals++;
    errno = ENOMEM;
    return true;
}

static void *hold(void *block) {
    if (faults->held_count == MOST_HELD) abort();
    if (block) faults->held[faults->held_count++] = block;
    return block;
}

static void forget(const void *block) {
    for (size_t i = faults->held_count; i-- > 0;) {
        if (faults->held[i] == block) faults->held[i] = faults->held[--faults->held_count];
    }
}

void *__wrap_malloc(size_t bytes) {
    return is_refused() ? NULL : hold(__real_malloc(bytes));
}

void *__wrap_calloc(size_t count, size_t size) {
    return is_refused() ? NULL : hold(__real_calloc(count, size));
}

void *__wrap_realloc(void *block, size_t bytes) {
    if (is_refused()) return NULL;
    forget(block);
    return hold(__real_realloc(block, bytes));
}

void __wrap_free(void *block) {
    forget(block);
    __real_free(block);
}

char *__wrap_strdup(const char *text) {
    return is_refused() ? NULL : hold(__real_strdup(text));
}

char *__wrap_strndup(const char *text, size_t length) {
    return is_refused() ? NULL : hold(__real_strndup(text, length));
}

int __wrap_asprintf(char **text, const char *format, ...) {
    if (is_refused()) return -1;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(text, format, arguments);
    va_end(arguments);
    if (length >= 0) hold(*text);
    return length;
}

/* What getline becomes in an optimized build. */
ssize_t __wrap___getdelim(char **line, size_t *room, int end, FILE *file) {
    if (is_refused()) return -1;
    forget(*line);
    ssize_t length = __real___getdelim(line, room, end, file);
    hold(*line);
    return length;
}

ssize_t __wrap_getline(char **line, size_t *room, FILE *file) {
    return __wrap___getdelim(line, room, '\n', file);
}

uint8_t *__wrap_u8_normalize(uninorm_t form, const uint8_t *text, size_t length, uint8_t *to, size_t *room) {
    return is_refused() ? NULL : hold(__real_u8_normalize(form, text, length, to, room));
}

locale_t __wrap_newlocale(int categories, const char *name, locale_t base) {
    return is_refused() ? (locale_t)0 : __real_newlocale(categories, name, base);
}

/* A stream that is lost shows in the count of open files. */
FILE *__wrap_fopen64(const char *path, const char *mode) {
    return is_refused() ? NULL : __real_fopen64(path, mode);
}

DIR *__wrap_fdopendir(int folder) {
    return is_refused() ? NULL : __real_fdopendir(folder);
}

static ptrdiff_t pages_of(size_t bytes) {
    return ((ptrdiff_t)bytes + getpagesize() - 1) / getpagesize();
}

void *__wrap_mmap64(void *address, size_t bytes, int protection, int flags, int file, off64_t offset) {
    void *pages = is_refused() ? MAP_FAILED : __real_mmap64(address, bytes, protection, flags, file, offset);
    if (pages != MAP_FAILED) faults->mapped_pages += pages_of(bytes);
    return pages;
}

int __wrap_mprotect(void *address, size_t bytes, int protection) {
    return is_refused() ? -1 : __real_mprotect(address, bytes, protection);
}

int __wrap_munmap(void *address, size_t bytes) {
    faults->mapped_pages -= pages_of(bytes);
    return __real_munmap(address, bytes);
}

/* Opens a code generator that is wrapped too. */
void *__wrap_dlopen(const char *path, int flags) {
    void *module = __real_dlopen(path ? WRAPPED_MODULE : NULL, flags);
    if (module && path) *(ledger **)dlsym(module, "faults") = faults;
    return module;
}
