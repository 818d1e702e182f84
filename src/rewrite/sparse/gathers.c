/* Sees dense tensors from frames. Where the map follows an entry's row or column, that takes a gather. */
#include "rewrite/sparse/rewriter.h"

#include <stdlib.h>

static const kn_coordinate segment = {KN_COORDINATE_SEGMENT};

/* A map to a vector. */
static kn_index_map vector_map(kn_rewriter *r, kn_subscript subscript) {
    return (kn_index_map){KN_COPY(r->scratch, &subscript, 1), 1};
}

/* A gather over the frame's entries, and over those of its other axes that the map follows. */
static const kn_tensor *gather_at_entries(kn_rewriter *r, const kn_frame *frame, const kn_tensor *source,
                                          kn_index_map map, const kn_tensor *const *indices,
                                          int index_count) {
    int64_t shape[KN_MAX_RANK];
    for (int axis = 0; axis < frame->rank; axis++)
        shape[axis] = axis == 0 || kn_step_along(map, axis) ? frame->shape[axis] : 1;
    kn_tensor draft = {
        KN_TENSOR_READ,
        source->dtype,
        frame->rank,
        .arg_count = 1 + index_count,
        .needs_segment = kn_index_map_uses(map, KN_COORDINATE_SEGMENT),
        .shape = shape,
        .segments = kn_segments_of(r, frame->pattern, KN_SHARE_FINELY),
        .map = &map,
    };
    const kn_tensor *args[KN_MAX_ARGUMENTS] = {source};
    for (int i = 0; i < index_count; i++) {
        args[1 + i] = kn_tensor_broadcast(r->builder, indices[i], shape, frame->rank);
        draft.needs_segment |= indices[i]->needs_segment;
    }
    return kn_tensor_new(r->builder, &draft, args);
}

/* Each entry's column. Kernels check the columns, unless the host has. */
static const kn_tensor *columns_of(kn_rewriter *r, const kn_frame *frame) {
    const kn_tensor *columns = kn_table_of(r, frame->pattern, KN_TABLE_INDICES);
    if (!columns->table->is_bounded) {
        int64_t last = KN_MAX(kn_recipe_at(r->analysis, frame->pattern)->columns - 1, 0);
        const kn_tensor *bound = kn_tensor_integer(r->builder, columns->dtype, last);
        columns = kn_tensor_binary(r->builder, KN_OP_BOUND, columns, bound);
    }
    return kn_tensor_lay_along(r->builder, columns, 0, frame->rank);
}

/* Each entry's row, in a pattern whose rows are cut: a table has the row of each segment. */
static const kn_tensor *rows_of(kn_rewriter *r, const kn_frame *frame) {
    kn_subscript by_segment = {0};
    kn_subscript_add(r->scratch, &by_segment, 1, segment);
    const kn_tensor *owners = kn_table_of(r, frame->pattern, KN_TABLE_OWNERS);
    return gather_at_entries(r, frame, owners, vector_map(r, by_segment), NULL, 0);
}

int kn_resolve_entry_indices(kn_rewriter *r, const kn_frame *frame, kn_index_map *map,
                             const kn_tensor **indices) {
    kn_coordinate replacements[] = {[KN_ENTRY_ROW] = segment, [KN_ENTRY_COLUMN] = {0}};
    int index_count = 0;
    for (int axis = 0; axis < map->rank; axis++) {
        kn_subscript subscript = map->subscripts[axis];
        kn_coordinate own = kn_sole_summand(subscript).coordinate;
        /* The subscripts of a diagonal share one index. */
        if (kn_follows_entry(subscript) && replacements[own.number].kind == KN_COORDINATE_INDEX) continue;
        if (kn_follows_column(subscript))
            indices[index_count] = columns_of(r, frame);
        else if (kn_follows_row(subscript) && kn_has_cut_rows(r, frame->pattern))
            indices[index_count] = rows_of(r, frame);
        else
            continue;
        replacements[own.number] = kn_index_coordinate(index_count++, own.count);
    }
    *map = kn_index_map_replace_indices(r->scratch, *map, replacements);
    return index_count;
}

/* In `s @ table`, each entry reads one row of the table. If the elements of such a row lie far apart, as in a
 * transposed table, it pays to copy the table first. Returns the axis that the entry's column picks along, or
 * KN_NO_AXIS if a copy does not pay. */
static int axis_to_pack(const kn_rewriter *r, const kn_tensor *table, kn_viewpoint at) {
    /* A copy pays if its rows fill a short vector, and are on average read more than once. */
    enum { LEAST_WIDTH = 4, LEAST_USES = 2 };
    if (table->rank != 2 || at.frame->kind != KN_FRAME_ENTRIES) return KN_NO_AXIS;
    int outer = kn_follows_column(at.map.subscripts[1]) ? 1 : 0, inner = kn_other_axis(outer);
    bool reads_rows =
        kn_follows_column(at.map.subscripts[outer]) && kn_followed_axis(at.map.subscripts[inner]) > 0;
    if (!reads_rows) return KN_NO_AXIS;
    bool is_scattered = llabs(table->order[inner]) > llabs(table->order[outer]);
    bool is_reused = table->shape[outer] * LEAST_USES <= kn_entry_count(at.frame);
    bool is_affordable = kn_element_count(table) * kn_size(table->dtype) <= r->spare_bytes;
    return is_scattered && table->shape[inner] >= LEAST_WIDTH && is_reused && is_affordable ? outer
                                                                                            : KN_NO_AXIS;
}

/* A copy in C order, with `outer` as its first axis. Changes the map to suit it. */
static const kn_tensor *pack_rows(kn_rewriter *r, const kn_tensor *table, int outer, kn_index_map *map) {
    int inner = kn_other_axis(outer);
    r->spare_bytes -= kn_element_count(table) * kn_size(table->dtype);
    kn_view view = kn_view_start(r->builder, table);
    kn_view_keep_axis(&view, outer);
    kn_view_keep_axis(&view, inner);
    /* Keeping or swapping two axes is its own inverse, so the view's map also leads from table to copy. */
    *map = kn_index_map_compose(r->scratch, view.map, *map);
    const kn_tensor *rows = kn_view_finish(&view);
    kn_tensor copy = {KN_TENSOR_MAP,       table->dtype,    2, .arg_count = 1, .shape = view.shape,
                      .name = table->name, .op = KN_OP_CAST};
    return kn_tensor_new(r->builder, &copy, &rows);
}

static const kn_tensor *view_in_frame(kn_rewriter *r, const kn_tensor *source, kn_viewpoint at) {
    kn_view view = kn_view_start(r->builder, source);
    view.map = at.map;
    for (int axis = 0; axis < at.frame->rank; axis++)
        kn_view_add_new_axis(&view, kn_step_along(at.map, axis) ? at.frame->shape[axis] : 1);
    return kn_view_finish(&view);
}

const kn_tensor *kn_see_dense(kn_rewriter *r, const kn_tensor *source, kn_viewpoint at) {
    if (source->rank == 0) return source;
    if (kn_index_map_is_affine(at.map)) return view_in_frame(r, source, at);
    int outer = axis_to_pack(r, source, at);
    if (outer != KN_NO_AXIS) source = pack_rows(r, source, outer, &at.map);
    const kn_tensor *indices[2];
    int index_count = kn_resolve_entry_indices(r, at.frame, &at.map, indices);
    return gather_at_entries(r, at.frame, source, at.map, indices, index_count);
}

const kn_tensor *kn_subscript_value(kn_rewriter *r, const kn_frame *frame, kn_subscript subscript) {
    if (subscript.summand_count == 0) return kn_tensor_constant(r->builder, KERNA_INT64, 0);
    if (kn_follows_column(subscript)) return kn_tensor_cast(r->builder, columns_of(r, frame), KERNA_INT64);
    int64_t extent = kn_follows_row(subscript) ? kn_recipe_at(r->analysis, frame->pattern)->rows
                                               : frame->shape[kn_followed_axis(subscript)];
    const kn_tensor *range = kn_tensor_range(r->builder, extent);
    return kn_see_dense(r, range, (kn_viewpoint){frame, vector_map(r, subscript)});
}
