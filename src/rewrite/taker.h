/* What the files that sink a take share. takes.c explains sinking. */
#pragma once

#include "ir/view.h"
#include "rewrite/takes.h"

enum { KN_DEEPEST_TAKE = 256 }; /* the most tensors that a take sinks through, since it recurses */

/* One take, on its way down */
typedef struct kn_taker {
    kn_takes *takes;
    kn_builder *builder;
    int axis; /* of the tensor in hand, along which the index picks */
    /* Beneath a sparse matrix: the other axes of the tensor in hand that run along that matrix. */
    uint64_t sparse_axes;
    bool is_partial; /* the gathers that it makes are; see kn_tensor */
    int depth;
    bool has_read_index; /* some gather or selection uses the index, so a kernel will check it */
} kn_taker;

static inline bool kn_has_support(const kn_taker *t, const kn_tensor *tensor) {
    return kn_support_of(t->takes->analysis, tensor) != NULL;
}

/* In all of these, `x` is the tensor in hand and `index` has its rank. `view` is `x`, opened as a view of a
 * source that is no view, and may be changed. A result has extent 1 wherever it turns out not to depend on
 * the index. */

/* take_sharing.c */

/* Sinks the take into `x`, or returns what an equal take gave. */
const kn_tensor *kn_take(kn_taker *t, const kn_tensor *x, const kn_tensor *index);

/* takes.c */

const int64_t *kn_taken_shape(const kn_taker *t, const kn_tensor *x, const kn_tensor *index);
/* The axes, apart from the picked one, along which a view moves through its source. */
uint64_t kn_other_moving_axes(const kn_taker *t, const kn_view *view);
/* Passes through the view's source if that is possible and pays, and else stops. */
const kn_tensor *kn_sink_take(kn_taker *t, const kn_tensor *x, kn_view *view, const kn_tensor *index);
/* Makes the gather that reads `x` as it is. */
const kn_tensor *kn_stop_take(kn_taker *t, const kn_tensor *x, const kn_tensor *index);

/* take_passages.c */

/* Makes the view's source again, from takes of its arguments. */
typedef const kn_tensor *kn_passage(kn_taker *t, kn_view *view, const kn_tensor *index);

/* How the take can pass through the view's source, or NULL. */
kn_passage *kn_passage_through(const kn_taker *t, const kn_view *view, const kn_tensor *index);
const kn_tensor *kn_take_through_map(kn_taker *t, kn_view *view, const kn_tensor *index);

/* take_lines.c: for an `x` that has a support */

/* For a picked axis of extent 1 that the view has added: has it show a single row or column instead. */
void kn_reveal_single_line(const kn_taker *t, kn_view *view);
const kn_tensor *kn_take_lines(kn_taker *t, const kn_tensor *x, kn_view *view, const kn_tensor *index);
