/* The index that a kernel has found out of range. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct kn_bad_index {
    int64_t bound; /* 0 if there is none */
    int64_t value; /* a uint64, unless `is_signed` */
    bool is_signed;
} kn_bad_index;

/* Which of two to report. It goes by their numbers alone, so the order in which threads find them does not
 * matter. */
kn_bad_index kn_first_bad_index(kn_bad_index a, kn_bad_index b);

/* A kernel calls this with a vector of indices when any is out of range, and it finds which. */
void kn_note_bad_indices(const int64_t *values, const int64_t *bounds, int64_t count, int64_t is_signed);
/* Returns what this thread has noted, and forgets it. */
kn_bad_index kn_take_bad_index(void);
