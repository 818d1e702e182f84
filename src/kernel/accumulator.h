/* The arithmetic of reductions. A block of points accumulates in a narrow type, in registers. Blocks then add
 * to a total that is wide or compensated, so the error of a sum does not grow with its length. */
#pragma once

#include "kernel/writer.h"

/* The second part is a position for argmin and argmax, the lost low bits for a float64 total, or else 0. */
typedef struct kn_state {
    kn_ref parts[2];
} kn_state;

typedef struct kn_accumulator {
    kn_reduction reduction;
    kerna_dtype block_dtype, total_dtype;
    kerna_dtype position_dtype; /* or KERNA_DTYPE_NONE */
} kn_accumulator;

kn_accumulator kn_accumulator_of(const kn_result *result, const kn_term *terms);

kn_state kn_empty_block(kn_writer *w, const kn_accumulator *a, int lanes);
/* With `ordered`, every position in `later` is above those in `earlier`. */
kn_state kn_combine(kn_writer *w, const kn_accumulator *a, kn_state earlier, kn_state later, bool ordered);
/* Combines lanes until `lanes` are left. */
kn_state kn_fold(kn_writer *w, const kn_accumulator *a, kn_state state, int lanes);

kn_state kn_empty_total(kn_writer *w, const kn_accumulator *a, int lanes);
kn_state kn_add_block(kn_writer *w, const kn_accumulator *a, kn_state total, kn_state block);
/* The lost low bits of a compensated total, or 0 if it has overflowed. */
kn_ref kn_finite_error(kn_writer *w, kn_state total);
/* A total without its compensation, fit for kn_fold. */
kn_state kn_settle(kn_writer *w, const kn_accumulator *a, kn_state total);
