#include "runtime/fault.h"

static _Thread_local kn_bad_index noted;

kn_bad_index kn_first_bad_index(kn_bad_index a, kn_bad_index b) {
    if (!a.bound || !b.bound) return a.bound ? a : b;
    if (a.value != b.value) return (uint64_t)a.value < (uint64_t)b.value ? a : b;
    if (a.bound != b.bound) return a.bound < b.bound ? a : b;
    return a.is_signed ? a : b;
}

void kn_note_bad_indices(const int64_t *values, const int64_t *bounds, int64_t count, int64_t is_signed) {
    for (int64_t i = 0; i < count; i++) {
        /* A negative index counts from the end. One that is still negative then looks vast as a uint64. */
        uint64_t wrapped = (uint64_t)values[i] + (is_signed && values[i] < 0 ? (uint64_t)bounds[i] : 0);
        if (wrapped >= (uint64_t)bounds[i])
            noted = kn_first_bad_index(noted, (kn_bad_index){bounds[i], values[i], is_signed});
    }
}

kn_bad_index kn_take_bad_index(void) {
    kn_bad_index taken = noted;
    noted = (kn_bad_index){0};
    return taken;
}
