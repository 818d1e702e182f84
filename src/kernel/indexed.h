/* Loads and stores whose addresses depend on values. */
#pragma once

#include "kernel/access.h"
#include "kernel/reduction.h"

/* One for each of an access's index strides. Each is a scalar or has the points' lanes. None is negative. */
typedef struct kn_indices {
    kn_ref values[KN_MAX_INDICES];
    int copy; /* that they belong to */
} kn_indices;

void kn_prefetch_indexed(kn_writer *w, const kn_points *points, int access, kn_indices indices);
kn_ref kn_load_indexed(kn_writer *w, const kn_points *points, int access, kn_indices indices);
/* Lanes take effect in order, so several may accumulate at one place. `has_last_key` is for sorted values
 * whose rounding errors are kept. */
void kn_store_indexed(kn_writer *w, const kn_points *points, const kn_result *result, kn_indices indices,
                      kn_ref value, kn_ref has_last_key);
/* Joins a value to the total at an address. `errors` is the address of a float64 sum's rounding errors, or 0.
 */
void kn_accumulate_at(kn_writer *w, const kn_accumulator *a, kn_ref address, kn_ref errors, kn_ref value);
/* The value of a KN_TERM_CALL. */
kn_ref kn_call_outside(kn_writer *w, const kn_term *term, kn_ref pointer, kn_ref a, kn_ref b);
/* As kn_load_picked_rows, for indices that are the same for all copies. */
bool kn_load_indexed_rows(kn_writer *w, const kn_points *points, int access, kn_indices indices,
                          kn_ref *values);
