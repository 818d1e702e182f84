/* Describes a product of two tensors by its *common shape*, in which each axis is one of the left factor's,
 * one of the right factor's, or a pair of them. The matrix product of `a` and `b` is
 *
 *     kn_pairing pairing = {a, b};
 *     kn_pair_kept_axes(lowerer, &pairing, 0, KN_NO_AXIS);
 *     kn_pair_kept_axes(lowerer, &pairing, KN_NO_AXIS, 1);
 *     kn_pair_summed_axes(lowerer, &pairing, 1, 0);
 *     return kn_multiply_paired(lowerer, &pairing, dtype);
 */
#pragma once

#include "numpy/lowerer.h"

/* Set the factors, and zero the rest. */
typedef struct kn_pairing {
    const kn_tensor *left, *right;
    int rank;
    int left_axes[KN_MAX_RANK], right_axes[KN_MAX_RANK]; /* KN_NO_AXIS where a factor has none */
    uint64_t summed;
} kn_pairing;

/* Each adds an axis to the common shape, and raises if that passes the limit on rank. The extents of a pair
 * must broadcast together. An axis that is never added must have extent 1. */
void kn_pair_kept_axes(kn_lowerer *lowerer, kn_pairing *pairing, int left_axis, int right_axis);
void kn_pair_summed_axes(kn_lowerer *lowerer, kn_pairing *pairing, int left_axis, int right_axis);

/* The result has the kept axes, in the order in which they were added. If any are summed, it is laid out in C
 * order. Otherwise it is a plain multiply. */
const kn_tensor *kn_multiply_paired(kn_lowerer *lowerer, const kn_pairing *pairing, kerna_dtype dtype);

/* The elements in C order, for a function that takes any array as a vector. Raises for a sparse matrix. */
const kn_tensor *kn_flatten_factor(kn_lowerer *lowerer, const kn_tensor *factor);
