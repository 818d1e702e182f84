/* An arena holds memory that is freed all at once. Work whose memory is all in arenas needs no clean-up, so
 * it runs under kn_try and gives up from any depth with kn_raise. */
#pragma once

#include "support/error.h"

#include <string.h>

/* Starts zeroed. */
typedef struct kn_arena {
    struct kn_chunk *chunks;
    char *start, *next, *end; /* of the chunk that small allocations come from */
    size_t bytes;             /* taken from the system */
    /* If set, this is called before the arena grows, and its failure is raised. kn_arena_free keeps it. */
    kerna_status (*poll)(void);
} kn_arena;

/* Runs `work` in the standard floating-point mode, and returns KERNA_OK or the status that it raised. Calls
 * may nest. */
kerna_status kn_try(void (*work)(void *), void *argument);
/* Sets this thread's message and leaves the innermost kn_try. */
_Noreturn void kn_raise(kerna_status status, const char *format, ...) KN_PRINTF(2);
/* Raises a failure whose message is already set. */
void kn_check(kerna_status status);

/* Zeroed and aligned to 16 bytes. These raise when memory runs out. */
void *kn_arena_new(kn_arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
void *kn_arena_copy(kn_arena *arena, const void *items, size_t count, size_t size)
    __attribute__((returns_nonnull));
char *kn_arena_format(kn_arena *arena, const char *format, ...) KN_PRINTF(2);
void kn_arena_free(kn_arena *arena);
/* Frees all that was allocated, but keeps memory for about as much again. It polls, and may raise. */
void kn_arena_reset(kn_arena *arena);

#define KN_NEW(arena, type, count) ((type *)kn_arena_new(arena, count, sizeof(type)))
#define KN_COPY(arena, items, count) kn_arena_copy(arena, items, count, sizeof *(items))
#define KN_COUNT(array) (sizeof(array) / sizeof *(array))
#define KN_MIN(a, b) ((a) < (b) ? (a) : (b))
#define KN_MAX(a, b) ((a) > (b) ? (a) : (b))

/* A growing array in an arena. It starts zeroed, and a push may move its items. */
#define KN_LIST(type)                                                                                        \
    struct {                                                                                                 \
        type *items;                                                                                         \
        size_t count, capacity;                                                                              \
    }

/* A loop with a pointer to each item of a list. */
#define KN_EACH(item, list)                                                                                  \
    for (__typeof__((list).items + 0)(item) = (list).items; (item) != KN_END(list); (item)++)
#define KN_END(list) ((list).items ? (list).items + (list).count : NULL)

/* Returns `items`, moved to where `needed` of them fit, and at least twice as many as before. */
void *kn_arena_grow(kn_arena *arena, void *items, size_t *capacity, size_t needed, size_t size)
    __attribute__((returns_nonnull));

/* The same, if need be. */
__attribute__((returns_nonnull)) static inline void *
kn_arena_reserve(kn_arena *arena, void *items, size_t *capacity, size_t needed, size_t size) {
    return items && needed <= *capacity ? items : kn_arena_grow(arena, items, capacity, needed, size);
}

#define KN_RESERVE(arena, list, needed)                                                                      \
    ((list).items = kn_arena_reserve(arena, (list).items, &(list).capacity, needed, sizeof *(list).items))

/* The item is evaluated first, so it may itself read or grow the list. */
#define KN_PUSH(arena, list, ...)                                                                            \
    do {                                                                                                     \
        __typeof__(*(list).items) pushed_ = (__VA_ARGS__);                                                   \
        (list).items =                                                                                       \
            kn_arena_reserve(arena, (list).items, &(list).capacity, (list).count + 1, sizeof pushed_);       \
        (list).items[(list).count++] = pushed_;                                                              \
    } while (0)

/* Text that grows in an arena. It starts zeroed, and after any print `items` ends in a NUL. */
typedef KN_LIST(char) kn_text;

void kn_print(kn_arena *arena, kn_text *text, const char *format, ...) KN_PRINTF(3);
/* A shape or strides as Python prints a tuple: "(3,)", "(2, 3)". */
const char *kn_format_tuple(kn_arena *arena, const int64_t *items, int count);
