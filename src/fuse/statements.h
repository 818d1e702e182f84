/* What the files that write tensors as stages share.
 *
 * The walk down a tensor's expression carries an index map, `at`, which says which element of the tensor in
 * hand each point of the stage sees. The map's axes are the stage's, and its indices are the stage's terms. A
 * READ composes its own map with it, and at a load it becomes an offset and strides. */
#pragma once

#include "fuse/locations.h"

enum { KN_ROWS_AXIS = 0 }; /* of a stage that has segments, until it proves not to need it */

/* Some evenly spaced points of an axis */
typedef struct kn_stretch {
    int64_t start, step, count;
} kn_stretch;

typedef struct kn_stage_writer {
    kn_fusion *fusion;
    kn_arena *fleeting; /* for index maps; emptied after each stage */
    kn_roots roots;
    const kn_tensor *goal; /* the root or output that is being written */
    kn_stage *stage;
    /* Along each of the stage's axes: the points at which no edge rule has had to be worked out so far. */
    kn_stretch interior[KN_MAX_RANK + 1];
} kn_stage_writer;

/* Some elements of a tensor, and where they go */
typedef struct kn_tensor_piece {
    const kn_tensor *tensor;
    bool is_root;          /* so it is computed, and not loaded from where it is being stored */
    const kn_stretch *box; /* along each of its axes; NULL for all of it. A reduction's are its operand's. */
    kn_location target;    /* of all of the tensor */
} kn_tensor_piece;

/* terms.c: these add to the stage in hand, and return terms. */

int kn_int64_term(kn_stage_writer *w, kn_op op, int first, int second);
/* An int64 that is passed to the kernel. */
int kn_parameter_term(kn_stage_writer *w, int64_t value);
/* `op` of an int64 term and such a parameter. */
static inline int kn_with_parameter(kn_stage_writer *w, kn_op op, int term, int64_t value) {
    return kn_int64_term(w, op, term, kn_parameter_term(w, value));
}
/* The value of a subscript of `at`, as an int64. */
int kn_subscript_term(kn_stage_writer *w, kn_subscript subscript);
/* Loads the tensor if it is in memory, and else computes it. `use` tells apart the uses of a scalar. */
int kn_term_of(kn_stage_writer *w, const kn_tensor *tensor, kn_index_map at, size_t use);
/* Computes a pointwise tensor or a view, wherever it is. */
int kn_computed_term(kn_stage_writer *w, const kn_tensor *tensor, kn_index_map at);
/* Which element a READ reads, or an UPDATE writes. Its indices become terms. */
kn_index_map kn_through_map_of(kn_stage_writer *w, const kn_tensor *tensor, kn_index_map at);
/* `indices` gets the terms that go with the index strides. It may be NULL if there are none. */
kn_access kn_access_to(kn_stage_writer *w, kerna_dtype dtype, kn_location location, kn_index_map at,
                       int *indices);

/* edges.c: narrows the interior. */
int kn_padded_term(kn_stage_writer *w, const kn_tensor *pad, kn_index_map at);

/* statements.c */

void kn_begin_statement(kn_stage_writer *w, const kn_axis *axes, int rank);
/* Starts a stage over some points of a tensor, and returns which element each sees. */
kn_index_map kn_begin_over(kn_stage_writer *w, const kn_tensor *tensor, const kn_stretch *box,
                           uint64_t reduced, const kn_segments *segments);
/* Appends the stage in hand to the fusion's. */
void kn_finish_statement(kn_stage_writer *w);
/* Has the stores of the stages from `first` on make the buffer's next version. */
void kn_close_version(kn_fusion *fusion, kn_buffer *buffer, size_t first);
/* Notes that several stages store to it. */
static inline void kn_give_parts(kn_buffer *buffer) {
    buffer->has_parts = buffer->is_read_by_others = true;
}

/* cells.c: appends one stage, or several where it meets edges. */
void kn_write_piece(kn_stage_writer *w, kn_tensor_piece piece);
/* assignments.c, scatters.c: these close their versions. */
void kn_write_assignments(kn_stage_writer *w, const kn_tensor *last, kn_location target);
void kn_write_scatter(kn_stage_writer *w, const kn_tensor *scatter, kn_location target);

/* overlaps.c: the fusion's last stages assign to a filled buffer, and may load it too. `ends` has the end of
 * each group of them that makes a version. Rewrites those stages so that every load comes before what
 * overwrites it, and closes the versions. */
void kn_read_before_overwriting(kn_fusion *fusion, kn_buffer *buffer, size_t first, const size_t *ends,
                                size_t group_count);
