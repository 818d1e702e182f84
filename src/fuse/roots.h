/* Decides which tensors are in memory, and where. Those are the *roots* of the expressions that become
 * stages. All others are computed inside the stages that use them. */
#pragma once

#include "fuse/build.h"

/* Where a tensor's elements are. */
typedef struct kn_location {
    kn_buffer *buffer; /* NULL if it is not in memory */
    int64_t offset;
    const int64_t *strides;
} kn_location;

typedef struct kn_root {
    kn_location location;
    bool is_computed; /* by a stage of its own, and not an operand or a view of one */
} kn_root;

typedef struct kn_output_route {
    kn_location first; /* what it is first written to: itself, or a temporary on a detour */
    kn_location final; /* the output itself */
    bool needs_copy;   /* no tensor is computed right into `first` */
} kn_output_route;

typedef struct kn_roots {
    const kn_root **tensors; /* by id; NULL for a scalar, and for one that is not in memory */
    kn_output_route *outputs;
    kn_buffer *scalars;
} kn_roots;

/* Whether it can be computed inside a stage that uses it. */
static inline bool kn_is_pointwise(const kn_tensor *tensor) {
    return tensor->kind == KN_TENSOR_MAP || kn_is_gather(tensor) || tensor->kind == KN_TENSOR_PAD ||
           tensor->kind == KN_TENSOR_FIND;
}

static inline kn_location kn_location_of(const kn_roots *roots, const kn_tensor *tensor) {
    if (tensor->kind == KN_TENSOR_SCALAR)
        return (kn_location){roots->scalars, (int64_t)(tensor->index * sizeof(uint64_t))};
    return roots->tensors[tensor->id] ? roots->tensors[tensor->id]->location : (kn_location){0};
}

kn_roots kn_find_roots(kn_fusion *fusion);
