/* What assignments, `add.at`, `bincount` and their kin come down to. */
#pragma once

#include "numpy/lowerer.h"

enum { KN_MAX_SCATTER_INDICES = KN_MAX_ARGUMENTS - 2 };

/* Values, and where in an array each of them goes */
typedef struct kn_update {
    /* In the array's dtype, with the whole shape that the map's points have. The axes along which any index
     * varies come before the others. */
    const kn_tensor *values;
    /* From a point of the values to an element of the array. Each subscript is a start, plus a step along one
     * of the values' other axes, or one of the indices. */
    kn_index_map map;
    const kn_tensor
        *indices[KN_MAX_SCATTER_INDICES]; /* in range (kn_check_index), and broadcast to that shape */
    int index_count;
    /* Whether a value is combined with what is there, by SUM, PROD, MIN or MAX. For that the array holds
     * integers, float32 or float64. Otherwise the last value for a place, in C order, wins. */
    bool accumulates;
    kn_reduction reduction;
} kn_update;

/* The array with the values in their places. Any of the tensors may be sparse or empty. */
const kn_tensor *kn_apply_update(kn_lowerer *lowerer, const kn_tensor *array, const kn_update *update);
/* The same, where the values have the array's shape and dtype and take the place of all of it. */
const kn_tensor *kn_replace_array(kn_lowerer *lowerer, const kn_tensor *array, const kn_tensor *values);
