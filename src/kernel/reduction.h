/* The arithmetic of reductions, in the dtypes that fuse/accumulator.h gives their blocks and totals.
 *
 * A product of floats has an exponent beside its value. A multiplication that would leave the range of normal
 * floats takes its factors' significands instead, and adds their exponents to that one. The exponent is a
 * float too, so that it can record a zero as -inf, an infinity as inf, and both or a NaN as NaN. */
#pragma once

#include "fuse/accumulator.h"
#include "kernel/writer.h"

/* What a reduction has accumulated. The second part is a position for argmin and argmax, an exponent for a
 * product of floats, the lost low bits for a float64 total, or else 0. */
typedef struct kn_state {
    kn_ref parts[2];
} kn_state;

static inline uint64_t kn_negative_zero_bits(kerna_dtype dtype) {
    return (uint64_t)1 << (8 * kn_size(dtype) - 1);
}

/* The state of one point. `companion` is its position, or an exponent by which to scale it, or 0. */
kn_state kn_enter_point(kn_writer *w, const kn_accumulator *a, kn_ref value, kn_ref companion);
/* What the reduction gives for a state that is folded. */
kn_ref kn_outcome(kn_writer *w, const kn_accumulator *a, kn_state state);

kn_state kn_empty_block(kn_writer *w, const kn_accumulator *a, int lanes);
/* With `ordered`, every position in `later` is above those in `earlier`. */
kn_state kn_combine(kn_writer *w, const kn_accumulator *a, kn_state earlier, kn_state later, bool ordered);
/* Combines lanes until `lanes` are left. */
kn_state kn_fold(kn_writer *w, const kn_accumulator *a, kn_state state, int lanes);

kn_state kn_empty_total(kn_writer *w, const kn_accumulator *a, int lanes);
/* A sum of floats, and exactly what its rounding has lost, by Knuth's method. */
kn_state kn_two_sum(kn_writer *w, kn_ref a, kn_ref b);
kn_state kn_add_block(kn_writer *w, const kn_accumulator *a, kn_state total, kn_state block);
/* The lost low bits of a compensated total, or 0 if it has overflowed. */
kn_ref kn_finite_error(kn_writer *w, kn_state total);
/* Adds the lost low bits to a compensated total, which kn_fold can then take. */
kn_state kn_settle(kn_writer *w, const kn_accumulator *a, kn_state total);
