/* A reduction of a tensor that has a support is one over the stored entries, joined with what the absent ones
 * give. That needs the absent ones to be alike along the reduced axes of the pattern. */
#include "rewrite/prod.h"
#include "rewrite/rewrite.h"

/* One pattern's entries, less those of the pieces before it */
typedef struct piece {
    size_t pattern;
    int axes[2]; /* KN_NO_AXIS for one of extent 1 */
    kn_placement at;
    const kn_tensor *is_fresh; /* or NULL if all are */
    int64_t column_limit; /* if not 0, only so many columns get totals, and the last stands for the rest */
} piece;

typedef struct reducer {
    kn_rewriter *r;
    const kn_tensor *x;
    uint64_t pattern_axes;
    piece *pieces;
    int piece_count;
} reducer;

/* What to compute */
typedef struct total {
    kn_reduction reduction;
    kerna_dtype dtype;
    uint64_t axes; /* of x */
} total;

int kn_cover(const kn_support *support, const kn_support **pieces, int count) {
    if (support->kind != KN_RECIPE_INPUT) {
        count = kn_cover(support->sides[0], pieces, count);
        return support->kind == KN_RECIPE_UNION ? kn_cover(support->sides[1], pieces, count) : count;
    }
    for (int i = 0; i < count; i++) {
        if (pieces[i] == support) return count;
    }
    pieces[count] = support;
    return count + 1;
}

static uint64_t bit_of(int axis) {
    return axis == KN_NO_AXIS ? 0 : kn_axis_bit(axis);
}

static kerna_dtype partial_dtype(total t) {
    return t.reduction == KN_REDUCE_SUM && kn_is_float(t.dtype) ? KERNA_FLOAT64 : t.dtype;
}

static const kn_tensor *identity(kn_rewriter *r, kn_reduction reduction, kerna_dtype dtype) {
    return kn_tensor_constant(r->lowerer, dtype, kn_identity_bits(reduction, dtype));
}

/* Gives a tensor that was seen in a frame the frame's extents along some axes. */
static const kn_tensor *widen(kn_rewriter *r, const kn_tensor *seen, const kn_frame *frame, uint64_t axes) {
    int64_t shape[KN_MAX_RANK];
    for (int axis = 0; axis < frame->rank; axis++)
        shape[axis] = axes & kn_axis_bit(axis) ? frame->shape[axis] : seen->rank ? seen->shape[axis] : 1;
    return kn_tensor_broadcast(r->lowerer, seen, shape, frame->rank);
}

static const kn_tensor *fold(kn_rewriter *r, total t, const kn_tensor *values, const kn_segments *segments) {
    int64_t shape[KN_MAX_RANK] = {segments->count};
    for (int axis = 1; axis < values->rank; axis++)
        shape[axis] = t.axes & kn_axis_bit(axis) ? 1 : values->shape[axis];
    kn_tensor draft = {KN_TENSOR_FOLD, t.dtype,          values->rank,        1,
                       .shape = shape, .args = {values}, .segments = segments};
    draft.reduction = t.reduction;
    draft.reduced = t.axes;
    return kn_tensor_new(r->lowerer, draft);
}

/* In these three, the total's axes are the frame's. */
static const kn_tensor *into_rows(kn_rewriter *r, const piece *p, total t, const kn_tensor *values) {
    const kn_segments *segments = kn_segments_of(r, p->pattern, KN_SHARE_FINELY);
    if (!kn_has_cut_rows(r, p->pattern)) return fold(r, t, values, segments);
    const kn_tensor *parts = fold(r, (total){t.reduction, partial_dtype(t), t.axes}, values, segments);
    const kn_segments *rows = kn_segments_of(r, p->pattern, KN_SHARE_CUT_ROWS);
    return kn_tensor_cast(r->lowerer, fold(r, (total){t.reduction, parts->dtype, 1}, parts, rows), t.dtype);
}

static const kn_tensor *into_one(kn_rewriter *r, const piece *p, total t, const kn_tensor *values) {
    if (!values->needs_segment) return kn_tensor_reduce(r->lowerer, t.reduction, t.dtype, values, t.axes);
    const kn_segments *segments = kn_segments_of(r, p->pattern, KN_SHARE_FINELY);
    const kn_tensor *parts = fold(r, (total){t.reduction, partial_dtype(t), t.axes}, values, segments);
    return kn_tensor_cast(r->lowerer, kn_tensor_reduce(r->lowerer, t.reduction, parts->dtype, parts, 1),
                          t.dtype);
}

/* Each of a few parts has totals of its own, which are then joined in a fixed order. */
static const kn_tensor *into_columns(kn_rewriter *r, const piece *p, total t, const kn_tensor *values) {
    if (t.axes != 1) values = kn_tensor_reduce(r->lowerer, t.reduction, t.dtype, values, t.axes - 1);
    bool is_serial = t.reduction == KN_REDUCE_GAP;
    const kn_segments *segments =
        kn_segments_of(r, p->pattern, is_serial ? KN_SHARE_NOTHING : KN_SHARE_IN_PARTS);
    kn_recipe *recipe = kn_recipe_at(r->lowerer, p->pattern);
    int64_t each = t.reduction == KN_REDUCE_SUM && values->dtype == KERNA_FLOAT64 ? 2 : 1;
    int64_t shape[KN_MAX_RANK + 1] = {each * segments->task_count,
                                      p->column_limit ? p->column_limit : recipe->columns};
    kn_pick picks[KN_MAX_RANK + 1] = {{0, each, KN_FROM_TASK}, {0, 1, KN_FROM_COLUMN}};
    int rank = values->rank + 1;
    for (int axis = 1; axis < values->rank; axis++) {
        shape[axis + 1] = values->shape[axis];
        picks[axis + 1] = (kn_pick){0, 1, axis};
    }
    const kn_tensor *empty = kn_tensor_broadcast(r->lowerer, identity(r, t.reduction, partial_dtype(t)),
                                                 shape, rank),
                    *columns[2];
    int64_t bytes = each * kn_count_along(empty, kn_all_axes(empty) - 1) * kn_size(empty->dtype);
    recipe->part_bytes += KN_MIN(bytes, INT64_MAX - recipe->part_bytes);
    kn_resolve_picks(r, p->at.frame, picks, rank, columns);
    if (p->column_limit)
        columns[0] = kn_compute(r, KN_OP_MINIMUM, columns[0],
                                kn_count_tensor(r, p->column_limit - 1, columns[0]->dtype), NULL);
    columns[0] = kn_tensor_broadcast(r->lowerer, columns[0], values->shape, values->rank);
    kn_tensor draft = {KN_TENSOR_SCATTER,
                       empty->dtype,
                       rank,
                       4,
                       .shape = shape,
                       .args = {empty, columns[0], columns[0], values},
                       .segments = segments,
                       .accumulates = true};
    draft.reduction = t.reduction;
    draft.picks = picks;
    const kn_tensor *parts = kn_tensor_new(r->lowerer, draft);
    if (!is_serial) parts = kn_tensor_reduce(r->lowerer, t.reduction, parts->dtype, parts, 1);
    return kn_tensor_squeeze(r->lowerer, kn_tensor_cast(r->lowerer, parts, t.dtype), 1);
}

/* Reduces values that were seen at a piece's entries. The result has the rank of x. */
static const kn_tensor *reduce_piece(const reducer *d, const piece *p, total t, const kn_tensor *values) {
    kn_rewriter *r = d->r;
    const kn_frame *frame = p->at.frame;
    if (frame->shape[0] == 0) return identity(r, t.reduction, t.dtype);
    total in_frame = {t.reduction, t.dtype, 1};
    for (int axis = 0; axis < d->x->rank; axis++) {
        kn_pick pick = p->at.picks[axis];
        if (t.axes & kn_axis_bit(axis) && pick.step && pick.from > 0) in_frame.axes |= kn_axis_bit(pick.from);
    }
    if (p->is_fresh)
        values = kn_compute(r, KN_OP_WHERE, p->is_fresh, values, identity(r, t.reduction, values->dtype));
    values = widen(r, values, frame, in_frame.axes);
    const kn_tensor *result = (bit_of(p->axes[0]) & ~t.axes   ? into_rows
                               : bit_of(p->axes[1]) & ~t.axes ? into_columns
                                                              : into_one)(r, p, in_frame, values);
    kn_window window = {0};
    for (int axis = 0; axis < d->x->rank; axis++) {
        kn_pick pick = p->at.picks[axis];
        if (t.axes & kn_axis_bit(axis) || !pick.step)
            kn_window_add(r->lowerer, &window, 1, 0, 0);
        else
            kn_window_keep(r->lowerer, &window, result, KN_MAX(pick.from, 0));
    }
    return kn_tensor_view(r->lowerer, result, &window);
}

/* Of x, or else of a constant. */
static const kn_tensor *reduce_stored(const reducer *d, total t, const kn_tensor *constant) {
    const kn_tensor *result = NULL;
    for (const piece *p = d->pieces; p < d->pieces + d->piece_count; p++) {
        const kn_tensor *values =
            constant || p->at.frame->shape[0] == 0 ? constant : kn_see(d->r, d->x, p->at);
        const kn_tensor *part = reduce_piece(d, p, t, values);
        result = result ? kn_compute(d->r, kn_combining_ops[t.reduction], result, part, NULL) : part;
    }
    return result;
}

/* What `count` absent elements of one value give. */
static const kn_tensor *repeat(kn_rewriter *r, kn_reduction reduction, const kn_tensor *value,
                               const kn_tensor *count) {
    if (!kn_counts_repeats(reduction)) return value;
    if (reduction == KN_REDUCE_SCALED_PROD)
        return kn_significand_of_power(r->lowerer, value, kn_tensor_cast(r->lowerer, count, KERNA_FLOAT64));
    kerna_dtype wide = kn_is_float(value->dtype) ? KERNA_FLOAT64 : KERNA_UINT64;
    const kn_tensor *result =
        kn_compute(r, reduction == KN_REDUCE_SUM ? KN_OP_MULTIPLY : KN_OP_POWER,
                   kn_tensor_cast(r->lowerer, value, wide), kn_tensor_cast(r->lowerer, count, wide), NULL);
    return kn_tensor_cast(r->lowerer, result, value->dtype);
}

static const kn_tensor *reduce_all(const reducer *d, total t, const kn_tensor *rest) {
    kn_rewriter *r = d->r;
    bool ignores_zeros = t.reduction == KN_REDUCE_SUM || t.reduction == KN_REDUCE_ANY;
    if (ignores_zeros && kn_sparsity_in(r, d->x).is_absent) {
        total stored = {t.reduction, d->piece_count > 1 ? partial_dtype(t) : t.dtype, t.axes};
        return kn_tensor_cast(r->lowerer, reduce_stored(d, stored, NULL), t.dtype);
    }
    total wide = {t.reduction, partial_dtype(t), t.axes},
          counting = {KN_REDUCE_SUM, KERNA_INT64, t.axes & d->pattern_axes};
    const kn_tensor *stored = reduce_stored(d, wide, NULL);
    const kn_tensor *absent =
        kn_compute(r, KN_OP_SUBTRACT, kn_count_tensor(r, kn_count_along(d->x, counting.axes), KERNA_INT64),
                   reduce_stored(d, counting, identity(r, KN_REDUCE_ALL, KERNA_BOOL)), NULL);
    uint64_t others = t.axes & ~d->pattern_axes;
    if (others) rest = widen(r, rest, kn_in_place(r, d->x, KN_FRAME_ABSENT).frame, others);
    rest = kn_reduce(r->lowerer, t.reduction, kn_object_of(rest), others, wide.dtype).tensor;
    const kn_tensor *joined =
        kn_compute(r, kn_combining_ops[t.reduction], stored, repeat(r, t.reduction, rest, absent), NULL);
    const kn_tensor *is_full =
        kn_compute(r, KN_OP_EQUAL, absent, identity(r, KN_REDUCE_SUM, KERNA_INT64), NULL);
    return kn_tensor_cast(r->lowerer, kn_compute(r, KN_OP_WHERE, is_full, stored, joined), t.dtype);
}

/* Absent elements that differ along one of a pattern's axes, as in sum(s - row), are still alike along the
 * other. So that is reduced first. */
static const kn_tensor *reduce_in_two_steps(const reducer *d, total t, const kn_tensor *rest,
                                            uint64_t varying) {
    kn_lowerer *lowerer = d->r->lowerer;
    total first = {t.reduction, partial_dtype(t), t.axes & ~varying};
    int64_t *shape = KN_COPY(d->r->arena, d->x->shape, d->x->rank);
    for (int axis = 0; axis < d->x->rank; axis++) {
        if (first.axes & kn_axis_bit(axis)) shape[axis] = 1;
    }
    const kn_tensor *lines = kn_tensor_broadcast(lowerer, reduce_all(d, first, rest), shape, d->x->rank);
    return kn_tensor_cast(lowerer, kn_tensor_reduce(lowerer, t.reduction, first.dtype, lines, varying),
                          t.dtype);
}

/* Where along an axis of the pattern the first absent entry is, or the axis's extent. If only the first gap
 * of all matters, the columns that come after it may be left out. */
static const kn_tensor *first_gap(const reducer *d, int axis, bool only_first) {
    kn_rewriter *r = d->r;
    const piece *p = d->pieces;
    const kn_frame *frame = p->at.frame;
    total t = {KN_REDUCE_SUM, KERNA_INT64, kn_axis_bit(axis)};
    if (frame->shape[0] == 0) return identity(r, t.reduction, t.dtype);
    const kn_tensor *index = kn_index_of(r, frame, p->at.picks[axis]);
    if (axis == p->axes[0] && p->axes[1] != KN_NO_AXIS) {
        piece limited = *p;
        int64_t most_full_columns = frame->shape[0] / d->x->shape[axis];
        if (only_first) limited.column_limit = KN_MIN(most_full_columns + 2, d->x->shape[p->axes[1]]);
        return reduce_piece(d, &limited, (total){KN_REDUCE_GAP, t.dtype, t.axes}, index);
    }
    /* Before the first gap, and only there, an entry's index is its place in its row. */
    const kn_tensor *place = kn_index_of(r, frame, (kn_pick){0, 1, 0});
    if (axis == p->axes[1] && p->axes[0] != KN_NO_AXIS) {
        const kn_tensor *start = kn_gather(r, kn_table_of(r, p->pattern, KN_TABLE_POINTERS),
                                           (kn_placement){frame, &(kn_pick){0, 1, KN_FROM_ROW}});
        place = kn_compute(r, KN_OP_SUBTRACT, place, kn_tensor_cast(r->lowerer, start, KERNA_INT64), NULL);
    }
    return reduce_piece(d, p, t, kn_compute(r, KN_OP_EQUAL, index, place, NULL));
}

/* A NaN beats every number. */
static const kn_tensor *position_if_best(kn_rewriter *r, const kn_tensor *value, const kn_tensor *best,
                                         const kn_tensor *position) {
    const kn_tensor *wins = kn_compute(r, KN_OP_EQUAL, value, best, NULL);
    if (kn_is_float(value->dtype))
        wins = kn_compute(r, KN_OP_OR, wins, kn_compute(r, KN_OP_NOT_EQUAL, value, value, NULL), NULL);
    return kn_compute(r, KN_OP_WHERE, wins, position, identity(r, KN_REDUCE_MIN, KERNA_INT64));
}

/* Adds to a position along the inner axis the rows of it that come before. */
static const kn_tensor *flatten(const reducer *d, const kn_tensor *position, int inner, int outer,
                                kn_placement at) {
    if (outer == inner) return position;
    const kn_tensor *extent = kn_count_tensor(d->r, d->x->shape[inner], KERNA_INT64);
    const kn_tensor *before =
        kn_compute(d->r, KN_OP_MULTIPLY, kn_index_of(d->r, at.frame, at.picks[outer]), extent, NULL);
    return kn_compute(d->r, KN_OP_ADD, before, position, NULL);
}

/* The first place that holds the best value, among the stored entries or the absent ones. */
static const kn_tensor *find_position(const reducer *d, total t, const kn_tensor *rest) {
    kn_rewriter *r = d->r;
    const piece *p = d->pieces;
    int outer = __builtin_ctzll(t.axes), inner = 63 - __builtin_clzll(t.axes);
    kn_reduction extreme = t.reduction == KN_REDUCE_ARGMIN ? KN_REDUCE_MIN : KN_REDUCE_MAX;
    const kn_tensor *best = reduce_all(d, (total){extreme, d->x->dtype, t.axes}, rest);
    const kn_tensor *gap = first_gap(d, inner, outer != inner),
                    *none = identity(r, KN_REDUCE_MIN, KERNA_INT64);
    const kn_tensor *has_gap =
        kn_compute(r, KN_OP_LESS, gap, kn_count_tensor(r, d->x->shape[inner], KERNA_INT64), NULL);
    if (gap->rank) gap = flatten(d, gap, inner, outer, kn_in_place(r, gap, KN_FRAME_ABSENT));
    gap = kn_compute(r, KN_OP_WHERE, has_gap, gap, none);
    if (outer != inner && gap->rank)
        gap = kn_tensor_reduce(r->lowerer, KN_REDUCE_MIN, KERNA_INT64, gap, kn_axis_bit(outer));
    const kn_tensor *among_absent = position_if_best(r, rest, best, gap);
    if (p->at.frame->shape[0] == 0) return among_absent;
    const kn_tensor *position =
        flatten(d, kn_index_of(r, p->at.frame, p->at.picks[inner]), inner, outer, p->at);
    position = position_if_best(r, kn_see(r, d->x, p->at), kn_see(r, best, p->at), position);
    const kn_tensor *among_stored = reduce_piece(d, p, (total){KN_REDUCE_MIN, KERNA_INT64, t.axes}, position);
    return kn_compute(r, KN_OP_MINIMUM, among_stored, among_absent, NULL);
}

static uint64_t long_axes(const kn_tensor *tensor) {
    uint64_t axes = 0;
    for (int axis = 0; axis < tensor->rank; axis++) axes |= tensor->shape[axis] > 1 ? kn_axis_bit(axis) : 0;
    return axes;
}

/* Returns false unless all lie along the same axes. */
static bool list_pieces(reducer *d, const kn_support *const *leaves) {
    for (int i = 0; i < d->piece_count; i++) {
        piece *p = &d->pieces[i];
        p->pattern = leaves[i]->pattern;
        for (int side = 0; side < 2; side++)
            p->axes[side] =
                bit_of(leaves[i]->axes[side]) & long_axes(d->x) ? leaves[i]->axes[side] : KN_NO_AXIS;
        uint64_t axes = bit_of(p->axes[0]) | bit_of(p->axes[1]);
        if (i > 0 && axes != d->pattern_axes) return false;
        d->pattern_axes = axes;
    }
    return true;
}

static void enter_pieces(reducer *d, const kn_support *const *leaves, bool needs_canonical) {
    const kn_support *earlier = NULL;
    for (int i = 0; i < d->piece_count; i++) {
        piece *p = &d->pieces[i];
        kn_recipe_at(d->r->lowerer, p->pattern)->needs_canonical |= needs_canonical;
        p->at = kn_at_entries(d->r, d->x, p->pattern, p->axes);
        if (earlier && p->at.frame->shape[0] > 0)
            p->is_fresh = kn_compute(d->r, KN_OP_INVERT, kn_is_present(d->r, earlier, p->at), NULL, NULL);
        earlier = kn_join_supports(d->r->lowerer, KN_RECIPE_UNION, earlier, leaves[i]);
    }
}

const kn_tensor *kn_reduce_entries(kn_rewriter *r, const kn_tensor *reduce) {
    const kn_tensor *x = reduce->args[0];
    kn_sparsity sparsity = kn_sparsity_in(r, x);
    if (!sparsity.support) return NULL;
    const kn_support **leaves = KN_NEW(r->arena, const kn_support *, sparsity.support->pattern_count);
    reducer d = {r, x, .piece_count = kn_cover(sparsity.support, leaves, 0)};
    d.pieces = KN_NEW(r->arena, piece, d.piece_count);
    total t = {reduce->reduction, reduce->dtype, reduce->reduced & long_axes(x)};
    if (!list_pieces(&d, leaves) || !(t.axes & d.pattern_axes)) return NULL;
    bool finds = t.reduction == KN_REDUCE_ARGMIN || t.reduction == KN_REDUCE_ARGMAX;
    const kn_tensor *rest = kn_see(r, x, kn_in_place(r, x, KN_FRAME_ABSENT));
    uint64_t varying = long_axes(rest) & t.axes & d.pattern_axes;
    bool multiplies = t.reduction == KN_REDUCE_PROD || t.reduction == KN_REDUCE_SCALED_PROD;
    bool can_take_two_steps = !finds && !multiplies && varying != (t.axes & d.pattern_axes);
    if ((varying && !can_take_two_steps) || (finds && (d.piece_count > 1 || t.axes & ~d.pattern_axes)))
        return NULL;
    enter_pieces(&d, leaves, t.reduction != KN_REDUCE_SUM || !sparsity.is_linear);
    if (varying) return reduce_in_two_steps(&d, t, rest, varying);
    const kn_tensor *result = (finds ? find_position : reduce_all)(&d, t, rest);
    return kn_tensor_broadcast(r->lowerer, result, reduce->shape, reduce->rank);
}
