/* Loads, stores and positions over a block. An access with no indices is a grid. Indices that are the same
 * all along a line move whole lines, and any others give each point an offset of its own. */
#include "execute/block.h"

kn_row_range kn_rows_in_block(const kn_evaluation *e) {
    const int64_t *starts = (const int64_t *)kn_spare(e, KN_SPARE_ROW_STARTS);
    int64_t first = e->first[KN_RAGGED_ENTRIES], entries[] = {first, first + e->count[KN_RAGGED_ENTRIES] - 1};
    int64_t rows[2] = {0};
    /* An entry's row is the last that starts at it or before it. */
    for (int i = 0; i < 2; i++) {
        for (int64_t left = e->count[KN_RAGGED_ROWS]; left > 1; left -= left / 2)
            rows[i] += starts[rows[i] + left / 2] <= entries[i] ? left / 2 : 0;
    }
    return (kn_row_range){rows[0], rows[1] - rows[0] + 1};
}

/* Marks where each row starts and then carries the marks on, since a loop for each short row would often be
 * mispredicted. Of several rows that start at one entry, all but the last are empty. */
static void number_rows(const kn_evaluation *e, int32_t *rows) {
    const int64_t *starts = (const int64_t *)kn_spare(e, KN_SPARE_ROW_STARTS);
    kn_row_range range = kn_rows_in_block(e);
    int64_t first = e->first[KN_RAGGED_ENTRIES], count = e->count[KN_RAGGED_ENTRIES];
    memset(rows, 0, (size_t)count * sizeof *rows);
    for (int64_t row = range.first + 1; row < range.first + range.count; row++)
        rows[starts[row] - first] = (int32_t)row;
    int32_t row = (int32_t)range.first;
    for (int64_t i = 0; i < count; i++) rows[i] = row = KN_MAX(row, rows[i]);
}

static const kn_grid *rows_of_entries(kn_evaluation *e) {
    if (e->rows.data) return &e->rows;
    kn_block_size size = e->block.size;
    if (e->block.outer == KN_RAGGED_ENTRIES) size.width = 1;
    e->rows = kn_dense_grid(kn_spare(e, KN_SPARE_ROWS), KERNA_INT32, size);
    number_rows(e, (int32_t *)e->rows.data);
    return &e->rows;
}

/* All that moves an access by a value. */
typedef struct index_list {
    int count;
    const kn_grid *grids[KN_MAX_INDICES + 1];
    int64_t strides[KN_MAX_INDICES + 1];
    bool vary_by_line, vary_by_point;
    kn_grid folded; /* the offsets of lines, if they are among the grids */
} index_list;

static void list_index(index_list *list, const kn_grid *grid, int64_t stride) {
    list->grids[list->count] = grid;
    list->strides[list->count++] = stride;
    list->vary_by_line |= grid->line_stride != 0;
    list->vary_by_point |= grid->step != 0;
}

static bool moves_with_rows(const kn_evaluation *e, const kn_ready_access *access, const kn_block *block) {
    return e->stage->is_ragged && block->outer != KN_RAGGED_ROWS && access->strides[KN_RAGGED_ROWS];
}

static bool is_indexed(const kn_evaluation *e, int access, const kn_block *block) {
    const kn_ready_access *ready = &e->stage->accesses[access];
    return ready->index_count || moves_with_rows(e, ready, block) || !kn_has_line_stride(e, ready, block);
}

/* Each folded axis repeats the offsets so far, moved on by its stride. */
static kn_grid folded_offsets(const kn_evaluation *e, const kn_ready_access *access, const kn_block *block) {
    int64_t *offsets = (int64_t *)kn_spare(e, KN_SPARE_FOLDED), lines = e->count[block->outer];
    for (int64_t line = 0; line < lines; line++) offsets[line] = line * access->strides[block->outer];
    for (int i = 0; i < block->folded_count; i++) {
        int axis = e->stage->folded[i];
        for (int64_t copy = 1; copy < e->count[axis]; copy++) {
            int64_t shift = copy * access->strides[axis];
            for (int64_t line = 0; line < lines; line++) offsets[copy * lines + line] = offsets[line] + shift;
        }
        lines *= e->count[axis];
    }
    return kn_dense_grid((char *)offsets, KERNA_INT64, (kn_block_size){lines, 1});
}

/* A ragged stage has no folded axes, so there is one index at most beside the access's own. */
static void list_indices(kn_evaluation *e, int access, const int *terms, const kn_block *block,
                         index_list *list) {
    const kn_ready_access *ready = &e->stage->accesses[access];
    list->count = 0;
    list->vary_by_line = list->vary_by_point = false;
    for (int i = 0; terms && i < KN_MIN(ready->index_count, KN_MAX_INDICES); i++)
        list_index(list, &e->stage->terms[terms[i]].grid, ready->index_strides[i]);
    if (moves_with_rows(e, ready, block)) {
        list_index(list, rows_of_entries(e), ready->strides[KN_RAGGED_ROWS]);
    } else if (!kn_has_line_stride(e, ready, block)) {
        list->folded = folded_offsets(e, ready, block);
        list_index(list, &list->folded, 1);
    }
}

/* The offsets that the indices give the points of `size`, on top of those that the grid's strides give. */
static int64_t *offsets_over(const kn_evaluation *e, const index_list *indices, const kn_grid *grid,
                             kn_block_size size) {
    int64_t *offsets = (int64_t *)kn_spare(e, KN_SPARE_PLACES);
    bool starts_by_counting = grid->line_stride || grid->step || !indices->count;
    if (starts_by_counting) kn_count_up((char *)offsets, KERNA_INT64, size, 0, grid->line_stride, grid->step);
    for (int i = 0; i < indices->count; i++)
        kn_scale_indices(offsets, starts_by_counting || i > 0, indices->grids[i], indices->strides[i], size);
    return offsets;
}

static const int64_t *line_offsets(const kn_evaluation *e, const index_list *indices, int64_t height) {
    return offsets_over(e, indices, &(kn_grid){0}, (kn_block_size){height, 1});
}

int64_t *kn_point_offsets(kn_evaluation *e, int access, const int *indices) {
    index_list list;
    list_indices(e, access, indices, &e->block, &list);
    kn_grid grid = kn_access_grid(e, access, &e->block);
    return offsets_over(e, &list, &grid, e->block.size);
}

static kn_block_size distinct_size(const kn_evaluation *e, const kn_grid *grid, const index_list *indices) {
    kn_block_size size = e->block.size;
    return (kn_block_size){grid->line_stride || indices->vary_by_line ? size.height : 1,
                           grid->step || indices->vary_by_point ? size.width : 1};
}

/* A copy goes straight where it is wanted if it covers the block. */
static void place_copy(const kn_evaluation *e, kerna_dtype dtype, kn_block_size size, bool must_be_dense,
                       const kn_destination *to) {
    bool fits = to->wanted && kn_block_points(size) == kn_block_points(e->block.size) &&
                (!must_be_dense || kn_is_dense_grid(to->wanted, size));
    *to->result = fits ? *to->wanted : kn_dense_grid(to->room, dtype, size);
}

static void gather(const kn_evaluation *e, const kn_grid *source, const index_list *indices,
                   const kn_destination *to) {
    kn_block_size size = distinct_size(e, source, indices);
    place_copy(e, source->dtype, size, indices->vary_by_point, to);
    if (indices->vary_by_point)
        kn_gather_points(to->result->data, source->data, offsets_over(e, indices, source, size),
                         kn_block_points(size), source->dtype);
    else
        kn_gather_lines(to->result, source, line_offsets(e, indices, size.height), size);
}

/* Takes a load's values from where they lie, to a place that suits routines and outlasts the stores. */
static void copy_load(const kn_evaluation *e, const kn_destination *to) {
    kn_grid source = *to->result;
    kn_block_size size = kn_distinct_size(&source, e->block.size);
    place_copy(e, source.dtype, size, false, to);
    kn_copy_grid(to->result, &source, size);
}

void kn_load_block(kn_evaluation *e, int access, const int *indices, const kn_destination *to) {
    kn_grid *values = to->result;
    *values = kn_access_grid(e, access, &e->block);
    if (is_indexed(e, access, &e->block)) {
        index_list list;
        list_indices(e, access, indices, &e->block, &list);
        if (list.vary_by_line || list.vary_by_point) {
            kn_grid source = *values;
            gather(e, &source, &list, to);
            return;
        }
        values->data += line_offsets(e, &list, 1)[0];
    }
    bool has_gaps = values->step && values->step != kn_size(values->dtype);
    if (has_gaps || e->stage->is_in_place) copy_load(e, to);
}

void kn_block_positions(kn_evaluation *e, int access, const kn_destination *to) {
    kn_grid strides = kn_access_grid(e, access, &e->block);
    index_list indices;
    list_indices(e, access, NULL, &e->block, &indices);
    kn_block_size size = distinct_size(e, &strides, &indices);
    int64_t first = kn_first_offset(e, &e->stage->accesses[access]);
    *to->result = kn_dense_grid(to->room, strides.dtype, size);
    if (!indices.count) {
        kn_count_up(to->room, strides.dtype, size, first, strides.line_stride, strides.step);
        return;
    }
    int64_t *positions = offsets_over(e, &indices, &strides, size);
    for (int64_t i = 0; i < kn_block_points(size); i++) positions[i] += first;
    /* A narrow position is the first bytes of a wide one. */
    kn_grid wide = kn_dense_grid((char *)positions, KERNA_INT64, size);
    wide.dtype = strides.dtype;
    kn_copy_grid(to->result, &wide, size);
}

static void scatter(const kn_evaluation *e, const kn_grid *target, const index_list *indices,
                    const kn_grid *values, kn_block_size size) {
    if (!indices->vary_by_point) {
        kn_scatter_lines(target, line_offsets(e, indices, size.height), values, size);
        return;
    }
    const char *list = kn_is_dense_grid(values, size)
                           ? values->data
                           : kn_pack_grid(kn_spare(e, KN_SPARE_OPERANDS), values, size).data;
    kn_scatter_points(target->data, offsets_over(e, indices, target, size), list, kn_block_points(size),
                      values->dtype);
}

void kn_store_block(kn_evaluation *e, int access, const int *indices, const kn_block *block,
                    const kn_grid *values) {
    kn_grid target = kn_access_grid(e, access, block);
    if (is_indexed(e, access, block)) {
        index_list list;
        list_indices(e, access, indices, block, &list);
        scatter(e, &target, &list, values, block->size);
    } else if (target.data != values->data) { /* or else they were put there as they were made */
        kn_copy_grid(&target, values, block->size);
    }
}
