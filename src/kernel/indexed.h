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
/* Lanes take effect in order, so several may accumulate at one place. */
void kn_store_indexed(kn_writer *w, const kn_points *points, const kn_result *result, kn_indices indices,
                      kn_ref value);
/* Joins a value to the total at an address. `errors` is the address of a float64 sum's rounding errors, or 0.
 */
void kn_accumulate_at(kn_writer *w, const kn_accumulator *a, kn_ref address, kn_ref errors, kn_ref value);
/* The number of the kn_pattern's entry at each row and column, or -1. */
kn_ref kn_find(kn_writer *w, kn_ref pattern, kn_ref rows, kn_ref columns);
/* As kn_load_picked_rows, for indices that are the same for all copies. */
bool kn_load_indexed_rows(kn_writer *w, const kn_points *points, int access, kn_indices indices,
                          kn_ref *values);
