/* Building and measuring stages. */
#pragma once

#include "fuse/planner.h"

#define KN_EACH(item, list)                                                                                  \
    for (__typeof__((list).items + 0)(item) = (list).items; (item) != KN_END(list); (item)++)
#define KN_END(list) ((list).items ? (list).items + (list).count : NULL)

kn_stage *kn_stage_new(kn_planner *p, const kn_axis *axes, int rank);
kn_buffer *kn_temporary_new(kn_planner *p, int64_t points, kerna_dtype dtype, const char *name);

/* The end of `bytes` that start at `offset`, rounded up to a cache line. Raises past the limit. */
int64_t kn_add_bytes(int64_t offset, int64_t bytes);

/* These return the index of an equal item if the stage has one. An access's strides are copied. */
int kn_add_access(kn_planner *p, kn_stage *stage, kn_access access);
int kn_add_term(kn_planner *p, kn_stage *stage, kn_term term);
int kn_add_load(kn_planner *p, kn_stage *stage, kn_access access);
int kn_add_indexed_load(kn_planner *p, kn_stage *stage, kn_access access, const int *indices);
void kn_add_store(kn_planner *p, kn_stage *stage, int term, kn_access access);
bool kn_same_places(const kn_access *a, const kn_access *b, int rank);

/* Makes axis i of the stage what was axis order[i], and drops those that are not listed. */
void kn_select_axes(kn_stage *stage, const int *order, int rank);
bool kn_axes_are_contiguous(const kn_stage *stage, int outer, int inner);
/* Folds `outer` into `inner`, and removes it. */
void kn_join_axes(kn_stage *stage, int outer, int inner);

const kn_access *kn_store_of(const kn_buffer *buffer);
/* Whether an access's index along an axis of a dense buffer is always the stage's index along `axis`. */
bool kn_follows(const kn_stage *stage, const kn_access *access, int axis, int64_t stride, int64_t extent);
/* The stage's axis that is the kernel's axis `shared`, or KN_NONE. */
int kn_shared_axis(const kn_stage *stage, int shared);
/* The outer axis along which a transposed operand is contiguous, or KN_NONE. */
int kn_crossing_axis(const kn_stage *stage, const kn_access *access);
/* Whether the axis is short and beneath enough work to have its extent compiled in. */
bool kn_has_fixed_extent(const kn_stage *stage, int axis);
bool kn_touches(const kn_stage *stage, const kn_buffer *buffer);
/* Whether it has segments, or any address in it depends on a value. */
bool kn_is_irregular(const kn_stage *stage);
/* Fills in, for each term, the axes along which it varies. */
void kn_term_axes(const kn_stage *stage, uint64_t *varies);
/* The axis along which an indexed access runs through neighbouring elements, or KN_NONE. */
int kn_row_axis(const kn_stage *stage, const kn_access *access);
/* Whether some access has indices that vary along an axis. */
bool kn_has_indices_along(const kn_stage *stage, int axis);
/* The axes along which an access's indices vary, one bit for each. */
uint64_t kn_index_axes(const kn_stage *stage, const kn_access *access);
/* How many earlier terms a term takes. */
int kn_argument_count(const kn_stage *stage, const kn_term *term);
bool kn_reduces(const kn_stage *stage);
bool kn_is_split(const kn_stage *stage);
int64_t kn_point_count(const kn_stage *stage);
/* The bytes of the distinct elements that it reaches, if its indices are distinct. */
int64_t kn_footprint(const kn_stage *stage, const kn_access *access);
/* Whether it is a large part of what makes a kernel too large for the cache. */
bool kn_is_large(const kn_stage *stage, const kn_access *access);
/* The access with the largest footprint, loads before stores. */
const kn_access *kn_main_access(const kn_stage *stage);
/* Vector instructions for one vector of points. */
int kn_cost(const kn_stage *stage);
int kn_widest_size(const kn_stage *stage);
double kn_cycles(const kn_stage *stage);
/* For a kept axis inside a reduced one, the tile that makes its runs of memory long. Else 1. */
int64_t kn_long_run_extent(const kn_stage *stage, int axis);

/* Cuts an axis into about equal tiles near `wanted`, none of which is much under `least`. */
kn_cut kn_cut_axis(int64_t extent, int64_t wanted, int64_t least);

/* The one stage whose results a load reads, or NULL. */
static inline kn_stage *kn_source_of(const kn_access *access) {
    return access->buffer && !access->stores && !access->buffer->has_parts ? access->buffer->writer : NULL;
}

/* Whether its first axis is a sparse matrix's rows, and its second their entries. */
static inline bool kn_is_ragged(const kn_stage *stage) {
    return stage->rank > 1 && stage->axes[0].role == KN_ROLE_ROWS && stage->axes[1].role == KN_ROLE_ENTRIES;
}

static inline int64_t kn_ceiling_divide(int64_t a, int64_t b) {
    return a / b + (a % b != 0);
}

static inline int64_t kn_round_up(int64_t value, int64_t multiple) {
    return kn_ceiling_divide(value, multiple) * multiple;
}

static inline int64_t kn_power_of_two_below(int64_t value) {
    return INT64_C(1) << (63 - __builtin_clzll((uint64_t)KN_MAX(value, 1)));
}
