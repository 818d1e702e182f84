/* An index map says which element of a source each point of a reader sees. Every view, gather, join and
 * scatter is described by one, and so is each access of a stage before it becomes strides.
 *
 * A map has a *subscript* for each axis of the source: a start, plus a sum of steps times *coordinates*. A
 * coordinate is a number that the reader's point determines, most often its index along one of its own axes.
 * With i and j for the reader's axes:
 *
 *     x[3:, ::-1].T     x[3 + j, 9 - i]      a view of a matrix with 10 columns
 *     row + matrix      row[j]               a broadcast: no subscript depends on i
 *     x[k]              x[k(i, j), j]        a gather: the index tensor k is a coordinate
 *
 * The maps of `y = x[2:]` and `y[::3]` are [2 + i] and [3 i]. Composed, they are [2 + 3 i]. */
#pragma once

#include "support/map.h"

#include <stdint.h>

/* A matrix product adds an axis to its operands'. */
enum { KN_MAX_RANK = KERNA_MAX_RANK + 1, KN_NO_AXIS = -1 };

typedef enum kn_coordinate_kind {
    KN_COORDINATE_AXIS, /* the point's index along the reader's axis `number` */
    /* The value of the reader's index `number` at the point. A tensor's indices are among its arguments, and
     * a stage's are its terms. */
    KN_COORDINATE_INDEX,
    KN_COORDINATE_SEGMENT, /* among a sparse matrix's entries: the segment that holds the point's entry */
    KN_COORDINATE_TASK     /* the task that visits the point */
} kn_coordinate_kind;

typedef struct kn_coordinate {
    kn_coordinate_kind kind;
    int number;
    int64_t count; /* of an index, whose values lie in [0, count) */
} kn_coordinate;

typedef struct kn_summand {
    int64_t step; /* never 0 in a map */
    kn_coordinate coordinate;
} kn_summand;

/* What a subscript means if it falls outside its axis. The comments extend `a b c` to the right. */
typedef enum kn_edge {
    KN_EDGE_NONE,     /* it never does */
    KN_EDGE_FILL,     /* a b c 0 0 */
    KN_EDGE_WRAP,     /* a b c a b */
    KN_EDGE_CLAMP,    /* a b c c c */
    KN_EDGE_REFLECT,  /* a b c b a */
    KN_EDGE_SYMMETRIC /* a b c c b */
} kn_edge;

/* Zeroed, it is the first element of the axis. */
typedef struct kn_subscript {
    int64_t start;
    const kn_summand *summands; /* never changed, so subscripts may share them */
    int summand_count;
    kn_edge edge;
} kn_subscript;

typedef struct kn_index_map {
    kn_subscript *subscripts;
    int rank; /* of the source */
} kn_index_map;

#define KN_EACH_SUMMAND(summand, subscript)                                                                  \
    for (const kn_summand *(summand) = (subscript).summands, *end_ = kn_summands_end(subscript);             \
         (summand) != end_; (summand)++)

static inline const kn_summand *kn_summands_end(kn_subscript subscript) {
    return subscript.summand_count ? subscript.summands + subscript.summand_count : subscript.summands;
}

static inline kn_coordinate kn_axis_coordinate(int axis) {
    return (kn_coordinate){KN_COORDINATE_AXIS, axis};
}

static inline kn_coordinate kn_index_coordinate(int number, int64_t count) {
    return (kn_coordinate){KN_COORDINATE_INDEX, number, count};
}

/* Making maps */

/* The map by which every point sees the source's first element. */
kn_index_map kn_index_map_new(kn_arena *arena, int rank);
/* The map by which each point sees the element with its own indices. */
kn_index_map kn_index_map_identity(kn_arena *arena, int rank);
/* A copy that shares no memory with the original. */
kn_index_map kn_index_map_copy(kn_arena *arena, kn_index_map map);
/* The subscript that equals the point's index along one of the reader's axes. */
kn_subscript kn_subscript_along(int axis);
/* Adds step * coordinate. */
void kn_subscript_add(kn_arena *arena, kn_subscript *subscript, int64_t step, kn_coordinate coordinate);

/* Transforming maps. These leave their arguments as they are, but the result may share memory with them. */

/* If a tensor sees its source through `inner`, and a reader sees that tensor through `outer`, the reader sees
 * the source through the result. Coordinates other than axes pass through unchanged, as do the edge rules of
 * `inner`. An edge rule of `outer` applies at the edges of the tensor in between, which no single map can
 * express, so that raises. */
kn_index_map kn_index_map_compose(kn_arena *arena, kn_index_map inner, kn_index_map outer);
/* Puts replacements[n] in the place of each index coordinate with the number n. */
kn_index_map kn_index_map_replace_indices(kn_arena *arena, kn_index_map map,
                                          const kn_coordinate *replacements);
/* The map for points whose index is 0 along some of the reader's axes, given as one bit for each. */
kn_index_map kn_index_map_without_axes(kn_arena *arena, kn_index_map map, uint64_t axes);

/* Where a map leads in memory, apart from the strides along the reader's axes. */
typedef struct kn_displacement {
    int64_t offset;
    /* The summands whose coordinates are not axes, each with a stride for its step. That may be 0. */
    KN_LIST(kn_summand) others;
} kn_displacement;

/* Applies a map to a source that lies in memory with `source_strides`, and adds the reader's strides to
 * `strides`. Raises if the map has an edge rule. */
kn_displacement kn_index_map_onto_strides(kn_arena *arena, kn_index_map map, const int64_t *source_strides,
                                          int64_t *strides);

/* Questions about maps */

bool kn_index_map_equal(kn_index_map a, kn_index_map b);
/* Equal maps have equal hashes. */
kn_hash kn_index_map_hash(kn_index_map map);
bool kn_index_map_has_edge_rule(kn_index_map map);
/* Whether any subscript depends on a coordinate of this kind. */
bool kn_index_map_uses(kn_index_map map, kn_coordinate_kind kind);
/* Whether all of its coordinates are axes of the reader, as in a view. */
bool kn_index_map_is_affine(kn_index_map map);

/* Whether a subscript is just `start` plus the point's index along one of the reader's axes. */
bool kn_is_shifted_axis(kn_subscript subscript, int axis, int64_t start);

/* Whether some subscript has several summands, as that of a window x[i + j] has. */
bool kn_index_map_has_window(kn_index_map map);

/* The first of the source's axes whose subscript moves with one of the reader's, or KN_NO_AXIS. */
int kn_source_axis(kn_index_map map, int axis);
/* How far that subscript moves with each point along the reader's axis, or 0. */
int64_t kn_step_along(kn_index_map map, int axis);
/* Whether several subscripts move with one of the reader's axes, as in x[i, i]. */
bool kn_runs_along_diagonal(kn_index_map map, int axis);

/* The last two see only a subscript's first summand, so they must not be asked about a window. */

/* A subscript's only summand, or one with a step of 0 if it has none. */
static inline kn_summand kn_sole_summand(kn_subscript subscript) {
    return subscript.summand_count ? subscript.summands[0] : (kn_summand){0};
}

/* The reader's axis that a subscript follows, or KN_NO_AXIS. */
static inline int kn_followed_axis(kn_subscript subscript) {
    kn_summand sole = kn_sole_summand(subscript);
    return sole.step && sole.coordinate.kind == KN_COORDINATE_AXIS ? sole.coordinate.number : KN_NO_AXIS;
}
