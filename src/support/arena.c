#include "support/arena.h"

#include "support/float_mode.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { ALIGNMENT = 16, SMALLEST_CHUNK = 2048, LARGEST_CHUNK = 16 << 20, HUGE_PAGE = 2 << 20 };

struct kn_chunk {
    struct kn_chunk *previous;
    _Alignas(ALIGNMENT) char bytes[];
};

static _Thread_local jmp_buf *escape;
static _Thread_local kerna_status raised;

kerna_status kn_try(void (*work)(void *), void *argument) {
    jmp_buf here;
    jmp_buf *outer = escape;
    escape = &here;
    kn_float_mode mode = kn_float_mode_enter();
    if (setjmp(here) == 0) {
        work(argument);
        raised = KERNA_OK;
    }
    kn_float_mode_leave(mode);
    escape = outer;
    return raised;
}

static _Noreturn void leave(kerna_status status) {
    raised = status;
    longjmp(*escape, 1);
}

void kn_raise(kerna_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    kn_vfail(status, format, arguments);
    va_end(arguments);
    leave(status);
}

void kn_check(kerna_status status) {
    if (status != KERNA_OK) leave(status);
}

static char *add_chunk(kn_arena *arena, size_t bytes) {
    if (arena->poll) kn_check(arena->poll());
    struct kn_chunk *chunk = calloc(1, sizeof *chunk + bytes);
    if (!chunk) leave(kn_fail_memory(bytes));
    /* With small pages, faults and misses in the TLB would be most of a huge program's planning time. */
    size_t skipped = -(uintptr_t)chunk->bytes % HUGE_PAGE;
    if (bytes >= skipped + HUGE_PAGE)
        madvise(chunk->bytes + skipped, (bytes - skipped) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    chunk->previous = arena->chunks;
    arena->chunks = chunk;
    arena->bytes += bytes;
    return chunk->bytes;
}

static void start_chunk(kn_arena *arena, size_t bytes) {
    arena->start = arena->next = add_chunk(arena, bytes);
    arena->end = arena->start + bytes;
}

void *kn_arena_new(kn_arena *arena, size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX / 2)
        leave(kn_fail_memory(SIZE_MAX));
    bytes = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (!arena->next || bytes > (size_t)(arena->end - arena->next)) {
        size_t chunk = KN_MIN(KN_MAX(arena->bytes, (size_t)SMALLEST_CHUNK), (size_t)LARGEST_CHUNK);
        if (bytes > chunk / 2) return add_chunk(arena, bytes);
        start_chunk(arena, chunk);
    }
    arena->next += bytes;
    return arena->next - bytes;
}

void *kn_arena_copy(kn_arena *arena, const void *items, size_t count, size_t size) {
    void *copy = kn_arena_new(arena, count, size);
    if (count > 0) memcpy(copy, items, count * size);
    return copy;
}

void *kn_arena_grow(kn_arena *arena, void *items, size_t *capacity, size_t needed, size_t size) {
    size_t grown = KN_MAX(needed, 2 * *capacity);
    void *moved = kn_arena_new(arena, grown, size);
    if (items) memcpy(moved, items, *capacity * size);
    *capacity = grown;
    return moved;
}

void kn_arena_free(kn_arena *arena) {
    struct kn_chunk *chunk = arena->chunks;
    *arena = (kn_arena){.poll = arena->poll};
    while (chunk) {
        struct kn_chunk *previous = chunk->previous;
        free(chunk);
        chunk = previous;
    }
}

void kn_arena_reset(kn_arena *arena) {
    enum { MOST_KEPT = 256 << 10 };
    bool is_one_chunk = arena->bytes == (size_t)(arena->end - arena->start);
    if (!is_one_chunk) {
        size_t bytes = KN_MIN(arena->bytes, (size_t)MOST_KEPT);
        kn_arena_free(arena);
        start_chunk(arena, bytes);
    } else if (arena->next != arena->start) {
        memset(arena->start, 0, (size_t)(arena->next - arena->start));
        arena->next = arena->start;
        if (arena->poll) kn_check(arena->poll());
    }
}

static void print_arguments(kn_arena *arena, kn_text *text, const char *format, va_list arguments) {
    va_list measured;
    va_copy(measured, arguments);
    size_t length = (size_t)vsnprintf(NULL, 0, format, measured);
    va_end(measured);
    text->items = kn_arena_reserve(arena, text->items, &text->capacity, text->count + length + 1, 1);
    (void)vsnprintf(text->items + text->count, length + 1, format, arguments);
    text->count += length;
}

void kn_print(kn_arena *arena, kn_text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_arguments(arena, text, format, arguments);
    va_end(arguments);
}

char *kn_arena_format(kn_arena *arena, const char *format, ...) {
    kn_text text = {0};
    va_list arguments;
    va_start(arguments, format);
    print_arguments(arena, &text, format, arguments);
    va_end(arguments);
    return text.items;
}

const char *kn_format_tuple(kn_arena *arena, const int64_t *items, int count) {
    kn_text text = {0};
    kn_print(arena, &text, "(");
    for (int i = 0; i < count; i++) kn_print(arena, &text, "%s%" PRId64, i ? ", " : "", items[i]);
    kn_print(arena, &text, count == 1 ? ",)" : ")");
    return text.items;
}
