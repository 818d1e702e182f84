/* Decides which tensors are stored, and where. All others are computed inside those that use them. */
#pragma once

#include "fuse/stage.h"

/* Where a tensor's elements are. */
typedef struct kn_location {
    kn_buffer *buffer; /* NULL if it is not in memory */
    int64_t offset;
    const int64_t *strides;
} kn_location;

typedef struct kn_root {
    kn_location location;
    bool is_computed; /* by a stage of its own */
} kn_root;

typedef struct kn_roots {
    kn_root *tensors;     /* by id */
    kn_location *outputs; /* what each is first written to: itself, or a temporary on a detour */
    kn_location *finals;  /* the outputs themselves */
    bool *needs_copy;     /* for each output: no tensor is computed right into it */
} kn_roots;

/* Whether it can be computed inside a stage that uses it. */
static inline bool kn_is_pointwise(const kn_tensor *tensor) {
    return tensor->kind == KN_TENSOR_MAP || kn_is_gather(tensor) || tensor->kind == KN_TENSOR_FIND;
}

kn_roots kn_find_roots(kn_planner *p);
/* Where a view of what lies at `location` is, or a part that is written there through `map`. */
kn_location kn_mapped_location(kn_arena *arena, kn_location location, kn_index_map map,
                               const kn_tensor *reader);
int64_t *kn_c_strides(kn_arena *arena, const kn_tensor *tensor);
