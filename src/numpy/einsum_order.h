/* Chooses the order in which einsum multiplies its operands, two at a time. It sees only their labels. */
#pragma once

#include "numpy/einsum_subscripts.h"

/* One bit for each label */
typedef unsigned __int128 kn_label_set;

static inline kn_label_set kn_label_bit(int label) {
    return (kn_label_set)1 << label;
}

/* The product of two values. Values are numbered with the operands first, and then the result of each step.
 */
typedef struct kn_einsum_step {
    size_t left, right;
    kn_label_set kept; /* the labels of the result; the others that its factors have are summed */
} kn_einsum_step;

/* Returns count - 1 steps. Each label of an operand must be in the output or in another operand. The time
 * that this takes is at most in proportion to `count`. */
const kn_einsum_step *kn_order_einsum(kn_arena *arena, const kn_label_set *operands, size_t count,
                                      kn_label_set output, const int64_t *extents);
