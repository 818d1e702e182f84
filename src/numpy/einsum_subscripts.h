/* Reads einsum's arguments, and gives each axis of its operands and of its output a *label*. Axes with one
 * label share an index, and a label that the output lacks is summed. */
#pragma once

#include "numpy/lowerer.h"

/* The labels of A to Z come first, and then those of a to z, as in NumPy's lists of integers. The rest stand
 * for the axes of an ellipsis, from its last one back. */
enum { KN_LETTER_LABELS = 52, KN_LABEL_COUNT = KN_LETTER_LABELS + KERNA_MAX_RANK };

typedef struct kn_axis_labels {
    int rank;
    uint8_t of_axis[KERNA_MAX_RANK];
} kn_axis_labels;

typedef struct kn_einsum_operand {
    const kn_tensor *tensor;
    kn_axis_labels labels;
} kn_einsum_operand;

/* An operand's axis has the extent of its label, or else 1. The output repeats no label. */
typedef struct kn_einsum {
    kn_einsum_operand *operands;
    size_t count; /* at least 1 */
    kn_axis_labels output;
    int64_t extents[KN_LABEL_COUNT];
} kn_einsum;

/* Takes the positional arguments: a string and the operands, or each operand followed by a list. If the
 * output leaves out the axes of an ellipsis, that is an error unless `sums_ellipsis` is set. */
kn_einsum kn_read_einsum(kn_lowerer *lowerer, const kn_object *args, size_t count, bool sums_ellipsis);

/* The first axis that has a label, or KN_NO_AXIS. */
static inline int kn_axis_with_label(const kn_axis_labels *labels, int label) {
    for (int axis = 0; axis < labels->rank; axis++)
        if (labels->of_axis[axis] == label) return axis;
    return KN_NO_AXIS;
}
