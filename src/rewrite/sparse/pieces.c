/* Reduces the values at one pattern's entries into a total for each row, for each column, or for all. In the
 * static functions, a total's axes are the frame's, and include the entries. */
#include "rewrite/sparse/reducer.h"

enum { ENTRIES = 1 << 0 }; /* the set of a frame's first axis */

static const kn_tensor *fold(kn_builder *builder, kn_total total, const kn_tensor *values,
                             const kn_segments *segments) {
    int64_t shape[KN_MAX_RANK];
    kn_reduced_shape(values, total.axes, shape);
    shape[0] = segments->count;
    kn_tensor draft = {
        KN_TENSOR_FOLD,
        total.dtype,
        values->rank,
        .arg_count = 1,
        .reduction = total.reduction,
        .shape = shape,
        .segments = segments,
        .reduced = total.axes,
    };
    return kn_tensor_new(builder, &draft, &values);
}

/* Where rows are cut, a second fold joins the segments of each. */
static const kn_tensor *into_rows(kn_rewriter *r, const kn_piece *piece, kn_total total,
                                  const kn_tensor *values) {
    const kn_segments *segments = kn_segments_of(r, piece->pattern, KN_SHARE_FINELY);
    if (!kn_has_cut_rows(r, piece->pattern)) return fold(r->builder, total, values, segments);
    const kn_tensor *parts = fold(r->builder, kn_partial_total(total), values, segments);
    const kn_segments *rows = kn_segments_of(r, piece->pattern, KN_SHARE_CUT_ROWS);
    const kn_tensor *whole =
        fold(r->builder, (kn_total){total.reduction, parts->dtype, ENTRIES}, parts, rows);
    return kn_tensor_cast(r->builder, whole, total.dtype);
}

/* Values that depend on their row are reduced row by row first. Others are just a long vector. */
static const kn_tensor *into_one(kn_rewriter *r, const kn_piece *piece, kn_total total,
                                 const kn_tensor *values) {
    if (!values->needs_segment)
        return kn_tensor_reduce(r->builder, total.reduction, total.dtype, values, total.axes);
    const kn_segments *segments = kn_segments_of(r, piece->pattern, KN_SHARE_FINELY);
    const kn_tensor *parts = fold(r->builder, kn_partial_total(total), values, segments);
    const kn_tensor *whole = kn_tensor_reduce(r->builder, total.reduction, parts->dtype, parts, ENTRIES);
    return kn_tensor_cast(r->builder, whole, total.dtype);
}

/* A sum of float64 keeps its rounding errors in a second set of totals. */
static int64_t totals_per_task(kn_total total, const kn_tensor *values) {
    return kn_keeps_rounding_errors(total.reduction, values->dtype) ? 2 : 1;
}

/* The totals before any entry is added. Their axes are the tasks, the columns, and the values' other axes. */
static const kn_tensor *empty_totals(kn_rewriter *r, const kn_piece *piece, kn_total total,
                                     const kn_tensor *values, const kn_segments *segments) {
    kn_recipe *recipe = kn_recipe_at(r->analysis, piece->pattern);
    int64_t per_task = totals_per_task(total, values);
    int64_t shape[KN_MAX_RANK + 1] = {per_task * segments->task_count,
                                      piece->column_limit ? piece->column_limit : recipe->columns};
    for (int axis = 1; axis < values->rank; axis++) shape[axis + 1] = values->shape[axis];
    const kn_tensor *identity =
        kn_identity_tensor(r->builder, total.reduction, kn_partial_total(total).dtype);
    const kn_tensor *empty = kn_tensor_broadcast(r->builder, identity, shape, values->rank + 1);
    /* The host limits the tasks by the memory that each one's totals take. */
    int64_t bytes = per_task * kn_count_along(empty, ~kn_axis_bit(0)) * kn_size(empty->dtype);
    recipe->part_bytes += KN_MIN(bytes, INT64_MAX - recipe->part_bytes);
    return empty;
}

/* totals[task, column, ...] is combined with each value. */
static const kn_tensor *update_totals(kn_rewriter *r, const kn_piece *piece, kn_total total,
                                      const kn_tensor *values, const kn_segments *segments) {
    const kn_tensor *empty = empty_totals(r, piece, total, values, segments), *column = NULL;
    kn_index_map map = kn_index_map_new(r->scratch, empty->rank);
    kn_subscript_add(r->scratch, &map.subscripts[0], totals_per_task(total, values),
                     (kn_coordinate){KN_COORDINATE_TASK});
    kn_subscript_add(r->scratch, &map.subscripts[1], 1,
                     kn_index_coordinate(KN_ENTRY_COLUMN, empty->shape[1]));
    for (int axis = 1; axis < values->rank; axis++) map.subscripts[axis + 1] = kn_subscript_along(axis);
    kn_resolve_entry_indices(r, piece->at.frame, &map, &column);
    if (piece->column_limit) {
        const kn_tensor *last = kn_tensor_integer(r->builder, column->dtype, piece->column_limit - 1);
        column = kn_tensor_binary(r->builder, KN_OP_MINIMUM, column, last);
    }
    column = kn_tensor_broadcast(r->builder, column, values->shape, values->rank);
    kn_tensor draft = {
        KN_TENSOR_UPDATE,
        empty->dtype,
        empty->rank,
        .arg_count = 3,
        .reduction = total.reduction,
        .accumulates = true,
        .shape = empty->shape,
        .segments = segments,
        .map = &map,
    };
    return kn_tensor_new(r->builder, &draft, (const kn_tensor *[]){empty, values, column});
}

/* Each of a few tasks has totals of its own, which are then joined in a fixed order. A search for gaps must
 * meet the rows in order, so it has one task. */
static const kn_tensor *into_columns(kn_rewriter *r, const kn_piece *piece, kn_total total,
                                     const kn_tensor *values) {
    uint64_t other_axes = total.axes & ~kn_axis_bit(0), task_axis = kn_axis_bit(0);
    if (other_axes) values = kn_tensor_reduce(r->builder, total.reduction, total.dtype, values, other_axes);
    bool is_serial = total.reduction == KN_REDUCE_GAP;
    const kn_segments *segments =
        kn_segments_of(r, piece->pattern, is_serial ? KN_SHARE_NOTHING : KN_SHARE_IN_PARTS);
    const kn_tensor *totals = update_totals(r, piece, total, values, segments);
    if (!is_serial) totals = kn_tensor_reduce(r->builder, total.reduction, totals->dtype, totals, task_axis);
    return kn_tensor_squeeze(r->builder, kn_tensor_cast(r->builder, totals, total.dtype), task_axis);
}

/* The frame's axes that stand for some axes of x. */
static uint64_t axes_in_frame(kn_viewpoint at, uint64_t axes) {
    uint64_t found = ENTRIES;
    for (int axis = 0; axis < at.map.rank; axis++)
        if (axes & kn_axis_bit(axis)) found |= kn_axis_or_none(kn_followed_axis(at.map.subscripts[axis]));
    return found;
}

/* Gives a result in the frame the axes of x. Its first axis runs over the rows or the columns, if one is
 * kept. */
static const kn_tensor *out_of_frame(kn_builder *builder, const kn_tensor *result, kn_viewpoint at,
                                     uint64_t reduced) {
    kn_view view = kn_view_start(builder, result);
    for (int axis = 0; axis < at.map.rank; axis++) {
        kn_subscript subscript = at.map.subscripts[axis];
        if (reduced & kn_axis_bit(axis) || subscript.summand_count == 0)
            kn_view_add_new_axis(&view, 1);
        else
            kn_view_keep_axis(&view, kn_follows_entry(subscript) ? 0 : kn_followed_axis(subscript));
    }
    return kn_view_finish(&view);
}

const kn_tensor *kn_reduce_piece(const kn_reducer *d, const kn_piece *piece, kn_total total,
                                 const kn_tensor *values) {
    kn_rewriter *r = d->r;
    if (kn_entry_count(piece->at.frame) == 0)
        return kn_identity_tensor(r->builder, total.reduction, total.dtype);
    if (piece->is_fresh)
        values = kn_tensor_where(r->builder, piece->is_fresh, values,
                                 kn_identity_tensor(r->builder, total.reduction, values->dtype));
    kn_total in_frame = {total.reduction, total.dtype, axes_in_frame(piece->at, total.axes)};
    values = kn_spread_in_frame(r, values, piece->at.frame, in_frame.axes);
    const kn_tensor *result;
    if (kn_axis_or_none(piece->axes[KN_ENTRY_ROW]) & ~total.axes)
        result = into_rows(r, piece, in_frame, values);
    else if (kn_axis_or_none(piece->axes[KN_ENTRY_COLUMN]) & ~total.axes)
        result = into_columns(r, piece, in_frame, values);
    else
        result = into_one(r, piece, in_frame, values);
    return out_of_frame(r->builder, result, piece->at, total.axes);
}
