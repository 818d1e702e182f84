/* Where views, reshapes and the parts of joins lie in memory. */
#pragma once

#include "fuse/roots.h"

int64_t *kn_c_strides(kn_arena *arena, const kn_tensor *tensor);
bool kn_lies_in_c_order(const kn_tensor *tensor, const int64_t *strides);
/* Whether the elements fill their span of memory, with every axis running forward. */
bool kn_lies_densely(const kn_tensor *tensor, const int64_t *strides);

/* Where a view of what lies at `location` is, or a part that is written there through `map`. */
kn_location kn_mapped_location(kn_arena *arena, kn_location location, kn_index_map map,
                               const kn_tensor *reader);
/* If a view only reorders its source's axes, and lies at `strides`: the source's strides. Else NULL. */
const int64_t *kn_strides_behind_view(kn_arena *arena, const kn_tensor *view, const int64_t *strides);
/* The strides under which a reshape's source reads as the reshape, or NULL if there are none. */
const int64_t *kn_reshaped_strides(kn_arena *arena, const kn_tensor *reshape, const int64_t *source_strides);
