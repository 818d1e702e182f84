/* What the files of the sparse rewrite share. See rewrite.h for its aim, and analysis.h for supports.
 *
 * A *frame* is a space of points at which a tensor is computed. To *see* a tensor from a frame is to rewrite
 * it as a tensor over those points, given an index map from them to its elements. A tensor with a support has
 * two sides, which are seen from different frames: its values at the stored entries, and its value everywhere
 * else. What comes out has the frame's rank, or rank 0, and extent 1 along each axis that it does not vary
 * with.
 *
 * For example, `s[:, :, None] * d` has the shape (rows, columns, k). Its frame of entries has the shape
 * (entries, k), and the map [row, column, i1], where `row` and `column` are those of the entry i0. */
#pragma once

#include "ir/view.h"
#include "rewrite/sparse/recipes.h"

typedef enum kn_frame_kind {
    KN_FRAME_ENTRIES, /* its first axis runs over a pattern's entries */
    KN_FRAME_ABSENT,  /* the tensor's own elements, as if no entry were stored */
    KN_FRAME_DENSE    /* the tensor's own elements, each of which looks its entry up */
} kn_frame_kind;

/* Equal ones are one object. */
typedef struct kn_frame {
    kn_frame_kind kind;
    size_t pattern; /* in a frame of entries */
    int rank;
    int64_t shape[KN_MAX_RANK];
} kn_frame;

/* The numbers of the two indices that a frame of entries gives its maps. */
enum { KN_ENTRY_ROW, KN_ENTRY_COLUMN };

/* A frame, and which element of a tensor each of its points sees. No subscript has several summands, and
 * those for the tensor's axes of extent 1 have none. */
typedef struct kn_viewpoint {
    const kn_frame *frame;
    kn_index_map map;
} kn_viewpoint;

typedef struct kn_rewriter {
    kn_sparse_analysis *analysis;
    kn_builder *builder;
    kn_arena *scratch;
    size_t original_count; /* of tensors, before any was rewritten */
    /* By id. For an original that has no support, what replaces it; for a sparse input, its values. */
    const kn_tensor **replacements;
    kn_segments *segments; /* for each pattern and kn_sharing */
    int64_t spare_bytes;   /* for copies that only save time */
    kn_map frames;         /* from a frame's fields to its one object */
    kn_map seen;           /* from a tensor and a viewpoint to what is seen */
} kn_rewriter;

/* What the rewrite has made is dense. */
static inline kn_sparsity kn_sparsity_in(const kn_rewriter *r, const kn_tensor *tensor) {
    return tensor->id < r->original_count ? r->analysis->sparsities.items[tensor->id] : (kn_sparsity){0};
}

static inline int64_t kn_entry_count(const kn_frame *frame) {
    return frame->shape[0];
}

/* Whether a subscript follows the entry's row or column. */
static inline bool kn_follows_entry(kn_subscript subscript) {
    return kn_sole_summand(subscript).coordinate.kind == KN_COORDINATE_INDEX;
}

static inline bool kn_follows_row(kn_subscript subscript) {
    return kn_follows_entry(subscript) && kn_sole_summand(subscript).coordinate.number == KN_ENTRY_ROW;
}

static inline bool kn_follows_column(kn_subscript subscript) {
    return kn_follows_entry(subscript) && kn_sole_summand(subscript).coordinate.number == KN_ENTRY_COLUMN;
}

/* tables.c: what is known about a pattern, and its arrays as tensors */

const kn_pattern_facts *kn_facts_of(const kn_rewriter *r, size_t pattern);
/* Whether long rows are cut into several segments. If not, each row is one segment. */
bool kn_has_cut_rows(const kn_rewriter *r, size_t pattern);
const kn_segments *kn_segments_of(kn_rewriter *r, size_t pattern, kn_sharing sharing);
const kn_tensor *kn_table_of(kn_rewriter *r, size_t pattern, kn_table table);
/* The stored values of a sparse input or a selection, along one axis. */
const kn_tensor *kn_values_of(kn_rewriter *r, const kn_tensor *input);

/* frames.c */

/* The subscript that is the entry's row or column: `which` is KN_ENTRY_ROW or KN_ENTRY_COLUMN. */
kn_subscript kn_entry_subscript(kn_rewriter *r, size_t pattern, int which);
/* A viewpoint on a tensor, in a frame of its own shape. */
kn_viewpoint kn_at_elements(kn_rewriter *r, const kn_tensor *tensor, kn_frame_kind kind);
/* One at a pattern's entries, whose rows and columns lie along `axes`. The tensor's other axes follow the
 * frame's first, in their order. */
kn_viewpoint kn_at_entries(kn_rewriter *r, const kn_tensor *tensor, size_t pattern, const int axes[2]);
const kn_tensor *kn_see(kn_rewriter *r, const kn_tensor *tensor, kn_viewpoint at);
/* The tensor in its own shape, with nothing sparse left in it. */
const kn_tensor *kn_densify(kn_rewriter *r, const kn_tensor *tensor);
/* Broadcasts what was seen from a frame to the frame's extents along some axes. */
const kn_tensor *kn_spread_in_frame(kn_rewriter *r, const kn_tensor *seen, const kn_frame *frame,
                                    uint64_t axes);

/* gathers.c: dense tensors, seen from a frame */

/* Turns the rows and columns in a frame's map into coordinates that a READ or an UPDATE can have. Fills in
 * the index tensors that those need, and returns how many there are: two at most. */
int kn_resolve_entry_indices(kn_rewriter *r, const kn_frame *frame, kn_index_map *map,
                             const kn_tensor **indices);
/* A dense tensor's elements, loaded where they lie. */
const kn_tensor *kn_see_dense(kn_rewriter *r, const kn_tensor *source, kn_viewpoint at);
/* The int64 value at each point of a subscript that is 0, or else just one coordinate. */
const kn_tensor *kn_subscript_value(kn_rewriter *r, const kn_frame *frame, kn_subscript subscript);

/* lookups.c: sparse tensors, seen from a frame */

/* Whether each point is in a tensor's support. */
const kn_tensor *kn_is_present(kn_rewriter *r, const kn_support *support, kn_viewpoint at);
const kn_tensor *kn_zero_if_absent(kn_rewriter *r, const kn_tensor *value, const kn_support *support,
                                   kn_viewpoint at);
/* kn_see, for a sparse input or a selection. */
const kn_tensor *kn_see_sparse(kn_rewriter *r, const kn_tensor *input, const kn_support *leaf,
                               kn_viewpoint at);

/* reductions.c */

/* Rewrites a reduction of a tensor that has a support, to take time that follows its entries. Returns NULL if
 * it cannot. */
const kn_tensor *kn_reduce_entries(kn_rewriter *r, const kn_tensor *reduce);

/* outputs.c */

/* Gives each sparse result its pattern, and lists those that dense results need. */
void kn_choose_patterns(kn_rewriter *r, const kn_tensor *const *results);
/* What is stored for a result. */
const kn_tensor *kn_rewrite_output(kn_rewriter *r, size_t index, const kn_tensor *result);
void kn_write_verdicts(kn_rewriter *r, const kn_tensor *const *results);
