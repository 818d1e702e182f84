/* The pieces that reductions, statistics and products share. The reduced axes stay with extent 1. An
 * axis may have no elements, and the set of axes may be empty. */
#pragma once

#include "numpy/lowerer.h"

/* A row's `rule`, in the tables of reductions and statistics */
enum { KN_KEEPS_NAN, KN_SKIPS_NAN };

/* What a call reduces */
typedef struct kn_reduced {
    kn_object x;     /* a tensor: the first argument, or a selection's values */
    kn_object where; /* the elements that count, by the mask and where=, in the shape of x; or None for all */
} kn_reduced;

kn_reduced kn_read_reduced(kn_lowerer *lowerer, const kn_object *args);
/* Replaces each element that `kept` does not select, unless that is None. */
kn_object kn_replace_others(kn_lowerer *lowerer, kn_object x, kn_object kept, double value);
/* The dtype in which NumPy sums and multiplies values of this one. */
kerna_dtype kn_total_dtype(kerna_dtype dtype);
/* The dtype is one that the primitive gives. */
kn_object kn_reduce(kn_lowerer *lowerer, kn_reduction reduction, kn_object x, uint64_t axes,
                    kerna_dtype dtype);
/* A sum in `dtype`, but in float32 for a 16-bit float. */
kn_object kn_sum(kn_lowerer *lowerer, kn_object x, uint64_t axes, kerna_dtype dtype);
/* Replaces each NaN of a float32 or float64 tensor. */
kn_object kn_replace_nan(kn_lowerer *lowerer, kn_object x, double value);
/* Casts a result, and drops its reduced axes unless the call's keepdims is set. */
kn_object kn_finish_reduction(kn_lowerer *lowerer, const kn_object *args, kn_object result, uint64_t axes,
                              kerna_dtype dtype);
