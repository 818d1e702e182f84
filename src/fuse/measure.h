/* Questions about a stage, which both fusion and scheduling ask. */
#pragma once

#include "fuse/stage.h"
#include "support/integers.h"
#include "tuning/thresholds.h"

#include <stdlib.h>

enum {
    KN_FIND_COST = 60,    /* of looking up a sparse matrix's entry, in vector instructions */
    KN_VECTOR_POINTS = 64 /* a piece of an axis with this many points holds whole vectors of any width */
};

/* Terms and results */

/* How many earlier terms a term takes. */
int kn_argument_count(const kn_stage *stage, const kn_term *term);
/* Fills in, for each term, one bit for each axis along which it varies. */
void kn_term_axes(const kn_stage *stage, uint64_t *varies);
bool kn_reduces(const kn_stage *stage);
bool kn_stage_can_fault(const kn_stage *stage);
bool kn_stores_output(const kn_stage *stage);
/* Whether some reduction would change if it met a point twice, as a sum would and a maximum would not. */
bool kn_adds_up(const kn_stage *stage);
/* Whether the order in which it reduces may show in a result: in its rounding, or in the sign of a zero. */
bool kn_order_shows(const kn_stage *stage);
/* Whether all of its results are `any` or `all`, and skipping a point could hide no error. */
bool kn_may_stop_early(const kn_stage *stage);
/* Whether it may compute on values that mean nothing: no address follows from one, and none causes a fault.
 */
bool kn_takes_any_values(const kn_stage *stage);
/* Whether it runs over a sparse matrix, or any address in it depends on a value. */
bool kn_is_irregular(const kn_stage *stage);
/* Whether a sparse matrix's rows are too short, on average, to fill vectors. */
bool kn_has_short_rows(const kn_thresholds *thresholds, const kn_segments *segments);
/* Whether they also nearly all have one length, as a banded matrix's do. The CPU then foresees where each row
 * ends, so a plain loop over its entries is the fastest. */
bool kn_has_even_short_rows(const kn_thresholds *thresholds, const kn_segments *segments);
/* The stage's axis that is the kernel's shared axis `shared`, or KN_NONE. */
int kn_shared_axis(const kn_stage *stage, int shared);

/* Accesses */

bool kn_same_places(const kn_access *a, const kn_access *b, int rank);
bool kn_touches(const kn_stage *stage, const kn_buffer *buffer);
/* The access by which a buffer's one writer stores it. */
const kn_access *kn_store_of(const kn_buffer *buffer);
/* A dense buffer has an axis with this stride and extent. Returns whether the access's coordinate along that
 * axis is always the point's own coordinate along the stage's `axis`. */
bool kn_follows(const kn_stage *stage, const kn_access *access, int axis, int64_t stride, int64_t extent);
/* The same for an axis that may be shorter than the buffer's, where the coordinate may be ahead by as much.
 */
bool kn_follows_ahead(const kn_stage *stage, const kn_access *access, int axis, int64_t stride,
                      int64_t extent);
/* For a transposed operand: the outer axis along which it is contiguous. Else KN_NONE. */
int kn_crossing_axis(const kn_stage *stage, const kn_access *access);
/* One bit for each axis along which an access's indices vary. */
uint64_t kn_index_axes(const kn_stage *stage, const kn_access *access);
bool kn_has_indices_along(const kn_stage *stage, int axis);
/* For an access whose indices pick whole rows: the axis that runs along a row. Else KN_NONE. */
int kn_row_axis(const kn_stage *stage, const kn_access *access);

/* Sizes and costs */

int64_t kn_point_count(const kn_stage *stage);
/* Whether two axes move an access alike, as the windows of a sliding view and the points within them do. */
bool kn_slides_along(const kn_access *access, int a, int b);
/* The bytes of the distinct elements that an access reaches, if its indices are distinct. */
int64_t kn_footprint(const kn_stage *stage, const kn_access *access);
/* The access with the largest footprint. Of equal ones it is the first, so loads come before stores. */
const kn_access *kn_main_access(const kn_stage *stage);
/* Whether the access is a good part of what makes a kernel too large for the cache. */
bool kn_is_large(const kn_thresholds *thresholds, const kn_stage *stage, const kn_access *access);
/* For a kept axis inside a reduced one: the points along it that make a long run of memory. Else 1. */
int64_t kn_long_run_extent(const kn_thresholds *thresholds, const kn_stage *stage, int axis);
/* Vector instructions for one vector of points. */
int kn_cost(const kn_stage *stage);
/* The size of the widest dtype among its terms. */
int kn_widest_size(const kn_stage *stage);
/* A rough estimate of its time on one thread. */
double kn_cycles(const kn_stage *stage);

/* Cuts an axis into about equal pieces of about `wanted` points, none of which is much under `least`. */
kn_cut kn_cut_axis(int64_t extent, int64_t wanted, int64_t least);
/* The end of `bytes` that start at `offset`, rounded up to a cache line. Raises past 8 TiB. */
int64_t kn_add_bytes(int64_t offset, int64_t bytes);
