#include "ir/layout.h"

/* The size of a stride, or 0 where the tensor has no say in the order. */
static uint64_t stride_size(const kn_tensor *tensor, int axis) {
    if (tensor->rank == 0 || tensor->shape[axis] == 1) return 0;
    uint64_t stride = (uint64_t)tensor->order[axis];
    return tensor->order[axis] < 0 ? -stride : stride;
}

typedef enum vote { UNDECIDED, STAYS_OUTSIDE, MOVES_INSIDE } vote;

/* An axis moves inside a later one only if every operand that has a say agrees. */
static vote compare_axes(const kn_tensor *const *operands, int count, int axis, int later) {
    vote outcome = UNDECIDED;
    for (int i = 0; i < count; i++) {
        uint64_t own = stride_size(operands[i], axis), other = stride_size(operands[i], later);
        if (own == 0 || other == 0) continue;
        if (own >= other) return STAYS_OUTSIDE;
        outcome = MOVES_INSIDE;
    }
    return outcome;
}

/* NumPy's insertion sort, which starts from C order. */
static void sort_axes(const kn_tensor *const *operands, int count, int rank, int *inner_first) {
    for (int placed = 0; placed < rank; placed++) {
        int axis = rank - 1 - placed, position = placed;
        for (int i = placed - 1; i >= 0; i--) {
            vote outcome = compare_axes(operands, count, axis, inner_first[i]);
            if (outcome == STAYS_OUTSIDE) break;
            if (outcome == MOVES_INSIDE) position = i;
        }
        for (int i = placed; i > position; i--) inner_first[i] = inner_first[i - 1];
        inner_first[position] = axis;
    }
}

/* Whether a tensor's strides grow along the listed axes. */
static bool keeps_order(const kn_tensor *tensor, const int *inner_first, int rank) {
    uint64_t inner = 0;
    for (int i = 0; i < rank; i++) {
        uint64_t stride = stride_size(tensor, inner_first[i]);
        if (stride && stride < inner) return false;
        inner = KN_MAX(inner, stride);
    }
    return true;
}

static bool keeps_c_order(const kn_tensor *tensor) {
    uint64_t inner = 0;
    for (int axis = tensor->rank - 1; axis >= 0; axis--) {
        uint64_t stride = stride_size(tensor, axis);
        if (stride && stride < inner) return false;
        inner = KN_MAX(inner, stride);
    }
    return true;
}

/* Returns false if C order suits all of the operands, as it mostly does, or if they agree on no other. */
static bool find_other_order(const kn_tensor *const *operands, int count, int rank, int *inner_first) {
    int in_c_order = 0;
    while (in_c_order < count && keeps_c_order(operands[in_c_order])) in_c_order++;
    if (in_c_order == count) return false;
    sort_axes(operands, count, rank, inner_first);
    for (int i = 0; i < count; i++)
        if (!keeps_order(operands[i], inner_first, rank)) return false;
    return true;
}

void kn_c_order(const int64_t *shape, int rank, int64_t *order) {
    int64_t stride = 1;
    for (int axis = rank - 1; axis >= 0; axis--) {
        order[axis] = stride;
        stride *= KN_MAX(shape[axis], 1);
    }
}

void kn_common_order(const kn_tensor *const *operands, int count, const int64_t *shape, int rank,
                     int64_t *order) {
    int inner_first[KN_MAX_RANK];
    if (!find_other_order(operands, count, rank, inner_first)) {
        kn_c_order(shape, rank, order);
        return;
    }
    int64_t stride = 1;
    for (int i = 0; i < rank; i++) {
        order[inner_first[i]] = stride;
        stride *= KN_MAX(shape[inner_first[i]], 1);
    }
}

void kn_dense_strides(const kn_tensor *tensor, int64_t *strides) {
    kn_common_order(&tensor, 1, tensor->shape, tensor->rank, strides);
    for (int axis = 0; axis < tensor->rank; axis++) strides[axis] *= kn_size(tensor->dtype);
}
