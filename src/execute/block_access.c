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

/* Each entry's row, counted from the batch's first. */
static kn_grid rows_of_entries(kn_evaluation *e) {
    char *rows = kn_spare(e, KN_SPARE_ROWS);
    if (!e->knows_rows) number_rows(e, (int32_t *)rows);
    e->knows_rows = true;
    kn_block_size size = e->block.size;
    if (e->block.outer == KN_RAGGED_ENTRIES) size.width = 1;
    return kn_dense_grid(rows, KERNA_INT32, size);
}

/* All that moves an access by a value. */
typedef struct index_list {
    int count;
    kn_grid grids[3];
    int64_t strides[3];
    bool vary_by_line, vary_by_point;
} index_list;

static void list_index(index_list *list, kn_grid grid, int64_t stride) {
    list->grids[list->count] = grid;
    list->strides[list->count++] = stride;
    list->vary_by_line |= grid.line_stride != 0;
    list->vary_by_point |= grid.step != 0;
}

static bool moves_with_rows(const kn_evaluation *e, const kn_ready_access *access, kn_block block) {
    return e->stage->is_ragged && block.outer != KN_RAGGED_ROWS && access->strides[KN_RAGGED_ROWS];
}

static bool is_indexed(const kn_evaluation *e, int access, kn_block block) {
    const kn_ready_access *ready = &e->stage->accesses[access];
    return ready->index_count || moves_with_rows(e, ready, block);
}

static index_list list_indices(kn_evaluation *e, int access, const int *terms) {
    const kn_ready_access *ready = &e->stage->accesses[access];
    index_list list = {0};
    for (int i = 0; terms && i < ready->index_count; i++)
        list_index(&list, e->stage->terms[terms[i]].grid, ready->index_strides[i]);
    if (moves_with_rows(e, ready, e->block))
        list_index(&list, rows_of_entries(e), ready->strides[KN_RAGGED_ROWS]);
    return list;
}

/* The offsets that the indices give the points of `size`, on top of those that the strides of `grid` give. */
static int64_t *offsets_over(const kn_evaluation *e, const index_list *indices, kn_grid grid,
                             kn_block_size size) {
    int64_t *offsets = (int64_t *)kn_spare(e, KN_SPARE_PLACES);
    kn_count_up((char *)offsets, KERNA_INT64, size, 0, grid.line_stride, grid.step);
    for (int i = 0; i < indices->count; i++)
        kn_add_indices(offsets, indices->grids[i], indices->strides[i], size);
    return offsets;
}

static const int64_t *line_offsets(const kn_evaluation *e, const index_list *indices, int64_t height) {
    return offsets_over(e, indices, (kn_grid){0}, (kn_block_size){height, 1});
}

static int64_t first_offset(const kn_evaluation *e, const kn_ready_access *access) {
    int64_t offset = access->tile_offset;
    for (int axis = 0; axis < e->stage->form->rank; axis++) offset += e->first[axis] * access->strides[axis];
    return offset;
}

static kn_grid strides_over(const kn_ready_access *access, kn_block block) {
    return (kn_grid){NULL, block.size.height > 1 ? access->strides[block.outer] : 0,
                     block.size.width > 1 ? access->strides[block.inner] : 0, access->dtype};
}

kn_grid kn_access_grid(const kn_evaluation *e, int access, kn_block block) {
    const kn_ready_access *ready = &e->stage->accesses[access];
    kn_grid grid = strides_over(ready, block);
    grid.data = ready->memory + first_offset(e, ready);
    return grid;
}

int64_t *kn_point_offsets(kn_evaluation *e, int access, const int *indices) {
    index_list list = list_indices(e, access, indices);
    return offsets_over(e, &list, strides_over(&e->stage->accesses[access], e->block), e->block.size);
}

static kn_block_size distinct_size(const kn_evaluation *e, kn_grid grid, const index_list *indices) {
    kn_block_size size = e->block.size;
    return (kn_block_size){grid.line_stride || indices->vary_by_line ? size.height : 1,
                           grid.step || indices->vary_by_point ? size.width : 1};
}

/* Where to put a copy of `size`: straight where it is wanted if it covers the block, and else in `room`. */
static kn_grid destination(const kn_evaluation *e, kerna_dtype dtype, kn_block_size size, char *room,
                           kn_grid wanted) {
    bool is_whole = kn_block_points(size) == kn_block_points(e->block.size);
    return wanted.data && is_whole ? wanted : kn_dense_grid(room, dtype, size);
}

static kn_grid gather(const kn_evaluation *e, kn_grid source, const index_list *indices, char *room,
                      kn_grid wanted) {
    kn_block_size size = distinct_size(e, source, indices);
    kn_grid copy = destination(e, source.dtype, size, room, wanted);
    if (!indices->vary_by_point) {
        kn_gather_lines(copy, source, line_offsets(e, indices, size.height), size);
        return copy;
    }
    if (!kn_is_dense_grid(copy, size)) copy = kn_dense_grid(room, source.dtype, size);
    kn_gather_points(copy.data, source.data, offsets_over(e, indices, source, size), kn_block_points(size),
                     source.dtype);
    return copy;
}

kn_grid kn_load_block(kn_evaluation *e, int access, const int *indices, char *room, kn_grid wanted) {
    kn_grid source = kn_access_grid(e, access, e->block);
    if (is_indexed(e, access, e->block)) {
        index_list list = list_indices(e, access, indices);
        if (list.vary_by_line || list.vary_by_point) return gather(e, source, &list, room, wanted);
        source.data += line_offsets(e, &list, 1)[0];
    }
    bool suits_routines = source.step == 0 || source.step == kn_size(source.dtype);
    if (suits_routines && !e->stage->is_in_place) return source;
    kn_block_size size = kn_distinct_size(source, e->block.size);
    kn_grid copy = destination(e, source.dtype, size, room, wanted);
    kn_copy_grid(copy, source, size);
    return copy;
}

kn_grid kn_block_positions(kn_evaluation *e, int access, char *room) {
    const kn_ready_access *ready = &e->stage->accesses[access];
    kn_grid strides = strides_over(ready, e->block);
    index_list rows = list_indices(e, access, NULL);
    kn_block_size size = distinct_size(e, strides, &rows);
    int64_t first = first_offset(e, ready);
    if (!rows.count) {
        kn_count_up(room, ready->dtype, size, first, strides.line_stride, strides.step);
        return kn_dense_grid(room, ready->dtype, size);
    }
    int64_t *positions = offsets_over(e, &rows, strides, size);
    for (int64_t i = 0; i < kn_block_points(size); i++) positions[i] += first;
    /* A narrow position is the first bytes of a wide one. */
    kn_grid wide = kn_dense_grid((char *)positions, KERNA_INT64, size);
    wide.dtype = ready->dtype;
    return kn_pack_grid(room, wide, size);
}

static void scatter(const kn_evaluation *e, kn_grid target, const index_list *indices, kn_grid values) {
    kn_block_size size = e->block.size;
    if (!indices->vary_by_point) {
        kn_scatter_lines(target, line_offsets(e, indices, size.height), values, size);
        return;
    }
    if (!kn_is_dense_grid(values, size)) values = kn_pack_grid(kn_spare(e, KN_SPARE_OPERANDS), values, size);
    kn_scatter_points(target.data, offsets_over(e, indices, target, size), values.data, kn_block_points(size),
                      values.dtype);
}

void kn_store_block(kn_evaluation *e, int access, const int *indices, kn_block block, kn_grid values) {
    kn_grid target = kn_access_grid(e, access, block);
    if (is_indexed(e, access, block)) {
        index_list list = list_indices(e, access, indices);
        scatter(e, target, &list, values);
    } else if (target.data != values.data) { /* or else they were computed there */
        kn_copy_grid(target, values, block.size);
    }
}
