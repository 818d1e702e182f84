/* The linker sends the command's calls of each function NAME to __wrap_NAME. */
#include "attempt.h"

#include "harness.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <zip.h>

#define WRAP(name) __typeof__(name) __real_##name, __wrap_##name

typedef void releaser(void *resource);

enum { MOST_HELD = 1 << 16 };

static struct holding {
    void *resource;
    releaser *release;
} held[MOST_HELD];
static size_t held_count;
static char message[4096];
static _Thread_local jmp_buf *escape; /* libFuzzer's other thread comes through here too */

static void *hold(void *resource, releaser *release) {
    if (!escape || !resource) return resource;
    REQUIRE(held_count < MOST_HELD);
    held[held_count++] = (struct holding){resource, release};
    return resource;
}

static void *let_go(void *resource) {
    for (size_t i = escape ? held_count : 0; i-- > 0;) {
        if (held[i].resource != resource) continue;
        for (held_count--; i < held_count; i++) held[i] = held[i + 1];
        held[held_count] = (struct holding){0};
        break;
    }
    return resource;
}

bool attempt(void (*work)(void *), void *argument) {
    jmp_buf here;
    volatile bool has_succeeded = false;
    message[0] = '\0';
    escape = &here;
    if (setjmp(here) == 0) {
        work(argument);
        has_succeeded = true;
    }
    while (held_count > 0) { /* Releasing one may let go of others, as closing a stream frees its state. */
        struct holding *last = &held[--held_count];
        if (!has_succeeded) last->release(last->resource);
        *last = (struct holding){0};
    }
    escape = NULL;
    if (!has_succeeded) require_fit_to_show(message);
    return has_succeeded;
}

void __wrap_warnx(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
}

WRAP(exit);
void __wrap_exit(int status) {
    if (escape) longjmp(*escape, 1);
    __real_exit(status);
}

WRAP(calloc);
void *__wrap_calloc(size_t count, size_t size) {
    return hold(__real_calloc(count, size), free);
}

WRAP(realloc);
void *__wrap_realloc(void *memory, size_t size) {
    void *moved = __real_realloc(memory, size);
    if (moved) let_go(memory);
    return hold(moved, free);
}

WRAP(vasprintf);
int __wrap_vasprintf(char **text, const char *format, va_list arguments) {
    int length = __real_vasprintf(text, format, arguments);
    if (length >= 0) hold(*text, free);
    return length;
}

WRAP(free);
void __wrap_free(void *memory) {
    __real_free(let_go(memory));
}

WRAP(kerna_buffer_new);
void *__wrap_kerna_buffer_new(kerna_context *context, size_t bytes) {
    return hold(__real_kerna_buffer_new(context, bytes), kerna_buffer_free);
}

WRAP(kerna_buffer_free);
void __wrap_kerna_buffer_free(void *buffer) {
    __real_kerna_buffer_free(let_go(buffer));
}

static void close_file(void *file) {
    fclose(file);
}

/* Meson asks for 64-bit offsets, which gives fopen this name. */
WRAP(fopen64);
FILE *__wrap_fopen64(const char *path, const char *mode) {
    return hold(__real_fopen64(path, mode), close_file);
}

WRAP(fopencookie);
FILE *__wrap_fopencookie(void *cookie, const char *mode, cookie_io_functions_t functions) {
    return hold(__real_fopencookie(cookie, mode, functions), close_file);
}

WRAP(fclose);
int __wrap_fclose(FILE *file) {
    return __real_fclose(let_go(file));
}

static void close_archive(void *zip) {
    zip_discard(zip);
}

WRAP(zip_open);
zip_t *__wrap_zip_open(const char *path, int flags, int *code) {
    return hold(__real_zip_open(path, flags, code), close_archive);
}

WRAP(zip_discard);
void __wrap_zip_discard(zip_t *zip) {
    __real_zip_discard(let_go(zip));
}

static void close_member(void *member) {
    zip_fclose(member);
}

WRAP(zip_fopen_index);
zip_file_t *__wrap_zip_fopen_index(zip_t *zip, zip_uint64_t index, zip_flags_t flags) {
    return hold(__real_zip_fopen_index(zip, index, flags), close_member);
}

WRAP(zip_fclose);
int __wrap_zip_fclose(zip_file_t *member) {
    return __real_zip_fclose(let_go(member));
}
