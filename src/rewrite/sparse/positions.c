/* argmin and argmax of a tensor that has a support.
 *
 * The best value is found first. The answer is the least position that holds it: among the stored entries,
 * or, if the absent ones have that value, at the first *gap*, which is the first place with no entry. In the
 * row (-3, absent, -1, absent), the maximum is 0, no entry has it, and the first gap is at 1. */
#include "rewrite/sparse/reducer.h"

/* Greater than any position, so that a minimum passes over it. */
static const kn_tensor *no_position(kn_builder *builder) {
    return kn_identity_tensor(builder, KN_REDUCE_MIN, KERNA_INT64);
}

/* The first gap in each column. Rows come in order, so each column counts them until one is missing. */
static const kn_tensor *first_gaps_in_columns(const kn_reducer *d, const kn_tensor *row, bool only_first) {
    kn_piece piece = d->pieces[0];
    int row_axis = piece.axes[KN_ENTRY_ROW], column_axis = piece.axes[KN_ENTRY_COLUMN];
    if (only_first) {
        /* The entries can fill only so many columns, so those and one more include a gap. A last total stands
         * for all the other columns. */
        int64_t most_full_columns = kn_entry_count(piece.at.frame) / d->x->shape[row_axis];
        piece.column_limit = KN_MIN(most_full_columns + 2, d->x->shape[column_axis]);
    }
    return kn_reduce_piece(d, &piece, (kn_total){KN_REDUCE_GAP, KERNA_INT64, kn_axis_bit(row_axis)}, row);
}

/* How many entries come before each in its line along `axis`. */
static const kn_tensor *place_in_line(const kn_reducer *d, int axis) {
    kn_rewriter *r = d->r;
    const kn_piece *piece = d->pieces;
    const kn_tensor *entry = kn_subscript_value(r, piece->at.frame, kn_subscript_along(0));
    bool has_one_line = axis != piece->axes[KN_ENTRY_COLUMN] || piece->axes[KN_ENTRY_ROW] == KN_NO_AXIS;
    if (has_one_line) return entry;
    kn_subscript row = kn_entry_subscript(r, piece->pattern, KN_ENTRY_ROW);
    const kn_tensor *pointers = kn_table_of(r, piece->pattern, KN_TABLE_POINTERS);
    const kn_tensor *start = kn_see_dense(r, pointers, (kn_viewpoint){piece->at.frame, {&row, 1}});
    return kn_tensor_binary(d->builder, KN_OP_SUBTRACT, entry,
                            kn_tensor_cast(d->builder, start, KERNA_INT64));
}

/* The first gap in each line along an axis of the pattern, or the axis's extent if the line is full. If only
 * the first gap of all matters, the columns that come after it may be left out. */
static const kn_tensor *first_gaps(const kn_reducer *d, int axis, bool only_first) {
    const kn_piece *piece = d->pieces;
    if (kn_entry_count(piece->at.frame) == 0) return kn_tensor_constant(d->builder, KERNA_INT64, 0);
    const kn_tensor *index = kn_subscript_value(d->r, piece->at.frame, piece->at.map.subscripts[axis]);
    uint64_t along_line = kn_axis_bit(axis);
    if (axis == piece->axes[KN_ENTRY_ROW] && piece->axes[KN_ENTRY_COLUMN] != KN_NO_AXIS)
        return first_gaps_in_columns(d, index, only_first);
    /* Before the first gap, and only there, an entry's index is its place in its line. */
    const kn_tensor *is_before_gap = kn_tensor_binary(d->builder, KN_OP_EQUAL, index, place_in_line(d, axis));
    return kn_reduce_piece(d, piece, (kn_total){KN_REDUCE_SUM, KERNA_INT64, along_line}, is_before_gap);
}

/* A NaN beats every number, so if a value is NaN, the best is too. */
static const kn_tensor *position_if_best(kn_builder *builder, const kn_tensor *value, const kn_tensor *best,
                                         const kn_tensor *position) {
    const kn_tensor *wins = kn_tensor_binary(builder, KN_OP_EQUAL, value, best);
    if (kn_is_float(value->dtype))
        wins = kn_tensor_binary(builder, KN_OP_OR, wins,
                                kn_tensor_binary(builder, KN_OP_NOT_EQUAL, value, value));
    return kn_tensor_where(builder, wins, position, no_position(builder));
}

/* The reduced axes: one, which is then both of these, or two. */
typedef struct searched_axes {
    int outer, inner;
} searched_axes;

/* From a position along the inner axis to one in C order over both. */
static const kn_tensor *flatten(const kn_reducer *d, const kn_tensor *position, searched_axes axes,
                                kn_viewpoint at) {
    if (axes.outer == axes.inner) return position;
    const kn_tensor *extent = kn_tensor_integer(d->builder, KERNA_INT64, d->x->shape[axes.inner]);
    const kn_tensor *line = kn_subscript_value(d->r, at.frame, at.map.subscripts[axes.outer]);
    const kn_tensor *before = kn_tensor_binary(d->builder, KN_OP_MULTIPLY, line, extent);
    return kn_tensor_binary(d->builder, KN_OP_ADD, before, position);
}

/* The position of the first absent element, or no_position. */
static const kn_tensor *first_absent(const kn_reducer *d, searched_axes axes) {
    kn_builder *builder = d->builder;
    bool searches_both = axes.outer != axes.inner;
    const kn_tensor *gap = first_gaps(d, axes.inner, searches_both);
    const kn_tensor *extent = kn_tensor_integer(builder, KERNA_INT64, d->x->shape[axes.inner]);
    const kn_tensor *has_gap = kn_tensor_binary(builder, KN_OP_LESS, gap, extent);
    if (gap->rank) gap = flatten(d, gap, axes, kn_at_elements(d->r, gap, KN_FRAME_ABSENT));
    gap = kn_tensor_where(builder, has_gap, gap, no_position(builder));
    if (!searches_both || gap->rank == 0) return gap;
    return kn_tensor_reduce(builder, KN_REDUCE_MIN, KERNA_INT64, gap, kn_axis_bit(axes.outer));
}

/* The position of the first entry that has the best value, or no_position. */
static const kn_tensor *first_best_entry(const kn_reducer *d, const kn_tensor *best, searched_axes axes) {
    const kn_piece *piece = d->pieces;
    kn_viewpoint at = piece->at;
    const kn_tensor *position =
        flatten(d, kn_subscript_value(d->r, at.frame, at.map.subscripts[axes.inner]), axes, at);
    const kn_tensor *value = kn_see(d->r, d->x, at);
    position = position_if_best(d->builder, value, kn_see(d->r, best, at), position);
    kn_total least = {KN_REDUCE_MIN, KERNA_INT64, kn_axis_bit(axes.outer) | kn_axis_bit(axes.inner)};
    return kn_reduce_piece(d, piece, least, position);
}

const kn_tensor *kn_find_best_position(const kn_reducer *d, kn_total total) {
    searched_axes axes = {.outer = __builtin_ctzll(total.axes), .inner = 63 - __builtin_clzll(total.axes)};
    kn_reduction extreme = total.reduction == KN_REDUCE_ARGMIN ? KN_REDUCE_MIN : KN_REDUCE_MAX;
    const kn_tensor *best = kn_reduce_all_elements(d, (kn_total){extreme, d->x->dtype, total.axes});
    const kn_tensor *among_absent = position_if_best(d->builder, d->rest, best, first_absent(d, axes));
    if (kn_entry_count(d->pieces[0].at.frame) == 0) return among_absent;
    return kn_tensor_binary(d->builder, KN_OP_MINIMUM, first_best_entry(d, best, axes), among_absent);
}
