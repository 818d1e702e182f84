/* What the files that rewrite sparse tensors share.
 *
 * A tensor with a support has two sides: its values at the stored entries, and its value everywhere else.
 * Each is the tensor as seen from a frame. What comes out has the frame's rank, or rank 0, and extent 1 along
 * each axis that it does not vary with. */
#pragma once

#include "rewrite/recipes.h"

typedef enum kn_frame_kind {
    KN_FRAME_ENTRIES, /* its first axis runs over a pattern's entries */
    KN_FRAME_ABSENT,  /* as if no entry were stored */
    KN_FRAME_DENSE    /* each element looks its entry up */
} kn_frame_kind;

typedef struct kn_frame {
    kn_frame_kind kind;
    size_t pattern;
    int rank;
    int64_t shape[KN_MAX_RANK];
} kn_frame;

/* In a frame of entries, a pick may also come from these. */
enum { KN_FROM_ROW = KN_FROM_SEGMENT, KN_FROM_COLUMN = KN_FROM_FIRST_INDEX };

/* Which element of a tensor each point of a frame sees. */
typedef struct kn_placement {
    const kn_frame *frame;
    const kn_pick *picks; /* for each axis of the tensor */
} kn_placement;

typedef struct kn_rewriter {
    kn_lowerer *lowerer;
    kn_arena *arena;
    size_t original_count;   /* of tensors */
    const kn_tensor **dense; /* for each of those that has no support: what replaces it */
    kn_segments *segments;   /* for each pattern and kn_sharing */
    int64_t spare_bytes;     /* for copies that only save time */
    kn_map seen;
} kn_rewriter;

static inline kn_sparsity kn_sparsity_in(const kn_rewriter *r, const kn_tensor *tensor) {
    return tensor->id < r->original_count ? r->lowerer->sparsities.items[tensor->id] : (kn_sparsity){0};
}

/* tables.c: tensors over a pattern's arrays, and small helpers */

const kn_pattern_facts *kn_facts_of(const kn_rewriter *r, size_t pattern);
const kn_segments *kn_segments_of(kn_rewriter *r, size_t pattern, kn_sharing sharing);
bool kn_has_cut_rows(const kn_rewriter *r, size_t pattern);
const kn_tensor *kn_table_of(kn_rewriter *r, size_t pattern, kn_table table);
/* The stored values of a sparse input or a selection, along one axis. */
const kn_tensor *kn_values_of(kn_rewriter *r, const kn_tensor *input);
/* A tensor of rank 1, laid along an axis of a frame. */
const kn_tensor *kn_lay_along(kn_rewriter *r, const kn_tensor *vector, const kn_frame *frame, int axis);
/* Turns picks from rows and columns into ones that a GATHER or SCATTER takes, and fills in its indices.
 * Returns how many those are. */
int kn_resolve_picks(kn_rewriter *r, const kn_frame *frame, kn_pick *picks, int count,
                     const kn_tensor **indices);
/* A dense tensor's elements, loaded where they lie. */
const kn_tensor *kn_gather(kn_rewriter *r, const kn_tensor *source, kn_placement at);
/* The int64 number that a pick with no start and a step of 0 or 1 stands for. */
const kn_tensor *kn_index_of(kn_rewriter *r, const kn_frame *frame, kn_pick pick);
const kn_tensor *kn_count_tensor(kn_rewriter *r, int64_t count, kerna_dtype dtype);
const kn_tensor *kn_number_tensor(kn_rewriter *r, kn_number number, kerna_dtype dtype);
/* `b` and `c` are NULL where the operation has no such operand. */
const kn_tensor *kn_compute(kn_rewriter *r, kn_op op, const kn_tensor *a, const kn_tensor *b,
                            const kn_tensor *c);

/* lookups.c */

/* Whether each point is in a tensor's support. */
const kn_tensor *kn_is_present(kn_rewriter *r, const kn_support *support, kn_placement at);
const kn_tensor *kn_zero_if_absent(kn_rewriter *r, const kn_tensor *value, const kn_support *support,
                                   kn_placement at);
/* kn_see, for a sparse input or a selection. */
const kn_tensor *kn_see_input(kn_rewriter *r, const kn_tensor *input, const kn_support *leaf,
                              kn_placement at);

/* places.c */

/* Sees a tensor in a frame of its own shape. */
kn_placement kn_in_place(kn_rewriter *r, const kn_tensor *tensor, kn_frame_kind kind);
/* Sees a tensor from a pattern's entries. Its other axes follow the frame's first, in their order. */
kn_placement kn_at_entries(kn_rewriter *r, const kn_tensor *tensor, size_t pattern, const int axes[2]);
const kn_tensor *kn_see(kn_rewriter *r, const kn_tensor *tensor, kn_placement at);
/* The tensor in its own shape, with nothing sparse left in it. */
const kn_tensor *kn_densify(kn_rewriter *r, const kn_tensor *tensor);

/* reduce.c: a reduction of a tensor that has a support, in time that follows its entries. Or NULL. */
const kn_tensor *kn_reduce_entries(kn_rewriter *r, const kn_tensor *reduce);
/* Lists patterns whose entries, together, include the support. Returns how many. */
int kn_cover(const kn_support *support, const kn_support **pieces, int count);

/* outputs.c */

/* Gives each sparse result its pattern, and lists those that dense results need. */
void kn_choose_patterns(kn_rewriter *r, const kn_tensor *const *results);
const kn_tensor *kn_rewrite_output(kn_rewriter *r, size_t index, const kn_tensor *result);
void kn_write_verdicts(kn_rewriter *r, const kn_tensor *const *results);
