#include "numpy/lower.h"

int64_t kn_count_along(const kn_tensor *tensor, uint64_t axes) {
    int64_t count = 1;
    for (int axis = 0; axis < tensor->rank; axis++)
        if (axes & kn_axis_bit(axis)) count *= tensor->shape[axis];
    return count;
}

bool kn_has_shape(const kn_tensor *tensor, const int64_t *shape, int rank) {
    if (tensor->rank != rank) return false;
    return rank == 0 || tensor->shape == shape || memcmp(tensor->shape, shape, rank * sizeof *shape) == 0;
}

bool kn_broadcasts_to(const kn_tensor *tensor, const int64_t *shape, int rank) {
    if (tensor->rank > rank) return false;
    for (int axis = 0; axis < tensor->rank; axis++)
        if (tensor->shape[axis] != 1 && tensor->shape[axis] != shape[rank - tensor->rank + axis])
            return false;
    return true;
}

/* Zero where a tensor has no say in the order. */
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

static bool keeps_order(const kn_tensor *tensor, const int *inner_first, int rank) {
    uint64_t inner = 0;
    for (int i = 0; i < rank; i++) {
        uint64_t stride = stride_size(tensor, inner_first[i]);
        if (stride && stride < inner) return false;
        inner = KN_MAX(inner, stride);
    }
    return true;
}

void kn_common_order(const kn_tensor *const *operands, int count, const int64_t *shape, int rank,
                     int64_t *order) {
    int inner_first[KN_MAX_RANK];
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
    bool agreed = true;
    for (int i = 0; i < count; i++) agreed &= keeps_order(operands[i], inner_first, rank);
    int64_t stride = 1;
    for (int i = 0; i < rank; i++) {
        int axis = agreed ? inner_first[i] : rank - 1 - i;
        order[axis] = stride;
        stride *= KN_MAX(shape[axis], 1);
    }
}

void kn_dense_strides(const kn_tensor *tensor, int64_t *strides) {
    kn_common_order(&tensor, 1, tensor->shape, tensor->rank, strides);
    for (int axis = 0; axis < tensor->rank; axis++) strides[axis] *= kn_size(tensor->dtype);
}
