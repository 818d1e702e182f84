/* A *take* picks elements along one axis by an index tensor, as NumPy's take_along_axis does. All indexing by
 * arrays comes down to takes, and each becomes one or more gathers. */
#pragma once

#include "rewrite/sparse/analysis.h"
#include "tuning/thresholds.h"

/* What all the takes of one program share. Set the first three members, and zero the rest. */
typedef struct kn_takes {
    kn_builder *builder;
    kn_sparse_analysis *analysis;
    const kn_thresholds *thresholds;
    kn_map finished;        /* from a tensor and an index to the take's result */
    kn_map copied_elements; /* from a tensor's id to how much of its budget is spent */
} kn_takes;

/* Integers as places in [0, extent): a kernel wraps negative ones, and reports any that is out of range. */
const kn_tensor *kn_check_index(kn_takes *takes, const kn_tensor *index, int64_t extent);
/* The same, but a negative one is a fault. */
const kn_tensor *kn_check_key(kn_takes *takes, const kn_tensor *key, int64_t extent);
/* The index must be in range, have the rank of `x`, and broadcast with it along the other axes. The result is
 * in C order. */
const kn_tensor *kn_take_along(kn_takes *takes, const kn_tensor *x, int axis, const kn_tensor *index);
/* The same, for a result that only another take will read, as the rows x[i] are in x[i, j]. */
const kn_tensor *kn_take_partly(kn_takes *takes, const kn_tensor *x, int axis, const kn_tensor *index);
