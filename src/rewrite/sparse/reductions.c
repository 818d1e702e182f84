/* Decides whether a reduction can follow the entries, and joins what the stored and the absent ones give. */
#include "rewrite/sparse/products.h"
#include "rewrite/sparse/reducer.h"

/* Joins a total over each piece: of x, or of `constant` if that is not NULL. */
static const kn_tensor *reduce_stored(const kn_reducer *d, kn_total total, const kn_tensor *constant) {
    const kn_tensor *result = NULL;
    for (const kn_piece *piece = d->pieces; piece < d->pieces + d->piece_count; piece++) {
        bool needs_x = !constant && kn_entry_count(piece->at.frame) > 0;
        const kn_tensor *values = needs_x ? kn_see(d->r, d->x, piece->at) : constant;
        const kn_tensor *part = kn_reduce_piece(d, piece, total, values);
        result =
            result ? kn_tensor_binary(d->builder, kn_combining_ops[total.reduction], result, part) : part;
    }
    return result;
}

/* How many elements are absent along some of the pattern's axes. */
static const kn_tensor *count_absent(const kn_reducer *d, uint64_t axes) {
    const kn_tensor *all = kn_tensor_integer(d->builder, KERNA_INT64, kn_count_along(d->x, axes));
    const kn_tensor *one = kn_tensor_constant(d->builder, KERNA_BOOL, true);
    const kn_tensor *stored = reduce_stored(d, (kn_total){KN_REDUCE_SUM, KERNA_INT64, axes}, one);
    return kn_tensor_binary(d->builder, KN_OP_SUBTRACT, all, stored);
}

/* What one absent entry gives: the rest value, reduced along the axes that are not the pattern's. */
static const kn_tensor *reduce_rest(const kn_reducer *d, kn_total total) {
    uint64_t axes = total.axes & ~d->pattern_axes;
    if (!axes) return kn_tensor_cast(d->builder, d->rest, total.dtype);
    const kn_frame *frame = kn_at_elements(d->r, d->x, KN_FRAME_ABSENT).frame;
    const kn_tensor *values = kn_spread_in_frame(d->r, d->rest, frame, axes);
    return kn_tensor_reduce(d->builder, total.reduction, total.dtype, values, axes);
}

/* The reduction of `count` copies of a value, where the count is not 0. */
static const kn_tensor *reduce_copies(kn_builder *builder, kn_reduction reduction, const kn_tensor *value,
                                      const kn_tensor *count) {
    if (!kn_counts_repeats(reduction)) return value;
    if (reduction == KN_REDUCE_SCALED_PROD)
        return kn_significand_of_power(builder, value, kn_tensor_cast(builder, count, KERNA_FLOAT64));
    kerna_dtype wide = kn_is_float(value->dtype) ? KERNA_FLOAT64 : KERNA_UINT64;
    kn_op op = reduction == KN_REDUCE_SUM ? KN_OP_MULTIPLY : KN_OP_POWER;
    const kn_tensor *wide_value = kn_tensor_cast(builder, value, wide);
    const kn_tensor *result = kn_tensor_binary(builder, op, wide_value, kn_tensor_cast(builder, count, wide));
    return kn_tensor_cast(builder, result, value->dtype);
}

const kn_tensor *kn_reduce_all_elements(const kn_reducer *d, kn_total total) {
    kn_builder *builder = d->builder;
    kn_total partial = kn_partial_total(total);
    bool ignores_zeros = total.reduction == KN_REDUCE_SUM || total.reduction == KN_REDUCE_ANY;
    if (ignores_zeros && kn_sparsity_in(d->r, d->x).is_sparse)
        return kn_tensor_cast(builder, reduce_stored(d, d->piece_count > 1 ? partial : total, NULL),
                              total.dtype);

    const kn_tensor *of_stored = reduce_stored(d, partial, NULL);
    const kn_tensor *absent_count = count_absent(d, total.axes & d->pattern_axes);
    const kn_tensor *of_absent =
        reduce_copies(builder, total.reduction, reduce_rest(d, partial), absent_count);
    const kn_tensor *of_both =
        kn_tensor_binary(builder, kn_combining_ops[total.reduction], of_stored, of_absent);
    const kn_tensor *is_full =
        kn_tensor_binary(builder, KN_OP_EQUAL, absent_count, kn_tensor_constant(builder, KERNA_INT64, 0));
    return kn_tensor_cast(builder, kn_tensor_where(builder, is_full, of_stored, of_both), total.dtype);
}

/* Absent elements that differ along one of a pattern's axes, as in sum(s - row), are still alike along the
 * other. So that is reduced first, and what is left is a dense reduction along the `varying` axis. */
static const kn_tensor *reduce_in_two_steps(const kn_reducer *d, kn_total total, uint64_t varying) {
    kn_total first = kn_partial_total(total);
    first.axes &= ~varying;
    int64_t shape[KN_MAX_RANK];
    kn_reduced_shape(d->x, first.axes, shape);
    const kn_tensor *lines =
        kn_tensor_broadcast(d->builder, kn_reduce_all_elements(d, first), shape, d->x->rank);
    const kn_tensor *whole = kn_tensor_reduce(d->builder, total.reduction, first.dtype, lines, varying);
    return kn_tensor_cast(d->builder, whole, total.dtype);
}

static uint64_t long_axes(const kn_tensor *tensor) {
    uint64_t axes = 0;
    for (int axis = 0; axis < tensor->rank; axis++)
        if (tensor->shape[axis] > 1) axes |= kn_axis_bit(axis);
    return axes;
}

/* Makes a piece of each leaf. Returns false unless all lie along the same axes. */
static bool list_pieces(kn_reducer *d, kn_cover cover) {
    d->pieces = KN_NEW(d->r->scratch, kn_piece, cover.count);
    d->piece_count = cover.count;
    for (int i = 0; i < cover.count; i++) {
        kn_piece *piece = &d->pieces[i];
        piece->pattern = cover.leaves[i]->pattern;
        for (int which = 0; which < 2; which++) {
            int axis = cover.leaves[i]->axes[which];
            piece->axes[which] = kn_axis_or_none(axis) & long_axes(d->x) ? axis : KN_NO_AXIS;
        }
        uint64_t axes = kn_axis_or_none(piece->axes[0]) | kn_axis_or_none(piece->axes[1]);
        if (i > 0 && axes != d->pattern_axes) return false;
        d->pattern_axes = axes;
    }
    return true;
}

/* A prelude runs before the host has made any pattern that a reduction adds. */
static bool may_have_prelude(const kn_sparse_lowering *sparse) {
    KN_EACH(recipe, sparse->recipes) {
        if ((recipe->kind == KN_RECIPE_ROWS || recipe->kind == KN_RECIPE_COLUMNS) && !recipe->slice.step)
            return true;
    }
    return false;
}

/* In `s.T @ d`, each entry adds to a row of totals. If those are wide and too many for the cache, it is
 * faster to transpose the pattern first, so that each row's totals stay in registers until they are done. */
static void transpose_if_totals_are_vast(kn_reducer *d, kn_total total) {
    enum { LEAST_WIDTH = 32, LEAST_TOTALS = 1 << 20 };
    kn_piece *piece = &d->pieces[0];
    int rows = piece->axes[KN_ENTRY_ROW], columns = piece->axes[KN_ENTRY_COLUMN];
    if (d->piece_count > 1 || !(kn_axis_or_none(rows) & total.axes) ||
        !(kn_axis_or_none(columns) & ~total.axes) || kn_gives_position(total.reduction))
        return;
    int64_t width = kn_count_along(d->x, ~(total.axes | d->pattern_axes));
    if (width < LEAST_WIDTH || width * d->x->shape[columns] < LEAST_TOTALS ||
        may_have_prelude(d->r->analysis->sparse))
        return;
    piece->pattern = kn_transposed_pattern(d->r->analysis, piece->pattern);
    piece->axes[KN_ENTRY_ROW] = columns;
    piece->axes[KN_ENTRY_COLUMN] = rows;
}

/* Gives each piece its frame, and finds which of its entries are fresh. */
static void enter_pieces(kn_reducer *d, kn_cover cover, bool needs_canonical) {
    kn_rewriter *r = d->r;
    const kn_support *earlier = NULL;
    for (int i = 0; i < d->piece_count; i++) {
        kn_piece *piece = &d->pieces[i];
        kn_recipe_at(r->analysis, piece->pattern)->needs_canonical |= needs_canonical;
        piece->at = kn_at_entries(r, d->x, piece->pattern, piece->axes);
        if (earlier && kn_entry_count(piece->at.frame) > 0)
            piece->is_fresh = kn_tensor_unary(d->builder, KN_OP_INVERT, kn_is_present(r, earlier, piece->at));
        earlier = kn_join_supports(r->analysis, KN_SUPPORT_UNION, earlier, cover.leaves[i]);
    }
}

/* `varying` has the reduced axes of the pattern along which the absent elements differ. */
static bool can_follow_entries(const kn_reducer *d, kn_total total, uint64_t varying) {
    if (kn_gives_position(total.reduction))
        return !varying && d->piece_count == 1 && !(total.axes & ~d->pattern_axes);
    if (!varying) return true;
    bool multiplies = total.reduction == KN_REDUCE_PROD || total.reduction == KN_REDUCE_SCALED_PROD;
    bool has_uniform_axis = varying != (total.axes & d->pattern_axes);
    return has_uniform_axis && !multiplies;
}

const kn_tensor *kn_reduce_entries(kn_rewriter *r, const kn_tensor *reduce) {
    const kn_tensor *x = reduce->args[0];
    kn_sparsity sparsity = kn_sparsity_in(r, x);
    if (!sparsity.support) return NULL;
    kn_cover cover = kn_cover_of(r->analysis, sparsity.support);
    kn_reducer d = {r, r->builder, x};
    kn_total total = {reduce->reduction, reduce->dtype, reduce->reduced & long_axes(x)};
    if (!list_pieces(&d, cover) || !(total.axes & d.pattern_axes)) return NULL;
    d.rest = kn_see(r, x, kn_at_elements(r, x, KN_FRAME_ABSENT));
    uint64_t varying = long_axes(d.rest) & total.axes & d.pattern_axes;
    if (!can_follow_entries(&d, total, varying)) return NULL;

    transpose_if_totals_are_vast(&d, total);
    bool tolerates_duplicates = total.reduction == KN_REDUCE_SUM && sparsity.is_linear;
    enter_pieces(&d, cover, !tolerates_duplicates);
    if (varying) return reduce_in_two_steps(&d, total, varying);
    const kn_tensor *result = kn_gives_position(total.reduction) ? kn_find_best_position(&d, total)
                                                                 : kn_reduce_all_elements(&d, total);
    return kn_tensor_broadcast(r->builder, result, reduce->shape, reduce->rank);
}
