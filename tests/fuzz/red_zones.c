/* ASan sees an arena's chunk as one block. These wrappers put poisoned bytes after the things within it. */
#include "support/arena.h"

#include <sanitizer/asan_interface.h>

enum { RED_BYTES = 32 };

__typeof__(kn_arena_new) __real_kn_arena_new, __wrap_kn_arena_new;
__typeof__(kn_arena_copy) __wrap_kn_arena_copy;
__typeof__(kn_arena_reset) __wrap_kn_arena_reset;

void *__wrap_kn_arena_new(kn_arena *arena, size_t count, size_t size) {
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX)
        return __real_kn_arena_new(arena, count, size);
    char *memory = __real_kn_arena_new(arena, bytes + RED_BYTES, 1);
    __asan_poison_memory_region(memory + bytes, RED_BYTES);
    return memory;
}

void *__wrap_kn_arena_copy(kn_arena *arena, const void *items, size_t count, size_t size) {
    void *copy = __wrap_kn_arena_new(arena, count, size);
    return count ? memcpy(copy, items, count * size) : copy;
}

/* It keeps no memory, so ASan also sees a use of anything from before the reset. */
void __wrap_kn_arena_reset(kn_arena *arena) {
    kn_arena_free(arena);
}
