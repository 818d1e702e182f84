/* Writes a piece of a tensor as a stage. If its expression meets the edges of a pad, the piece is cut into
 * *cells*: an interior, which meets none, and a border on either side of it along each axis. A border that is
 * large is cut again. Cells along a reduced axis each have results of their own, which one more stage merges.
 */
#include "fuse/measure.h"
#include "fuse/statements.h"

static bool reduces(const kn_tensor *tensor) {
    return tensor->kind == KN_TENSOR_REDUCE || tensor->kind == KN_TENSOR_FOLD;
}

/* The tensor whose elements are the points of the piece's stage. */
static const kn_tensor *spanned_by(kn_tensor_piece piece) {
    return piece.is_root && reduces(piece.tensor) ? piece.tensor->args[0] : piece.tensor;
}

static uint64_t reduced_axes(kn_tensor_piece piece) {
    return piece.is_root && (reduces(piece.tensor) || piece.tensor->kind == KN_TENSOR_SCAN)
               ? piece.tensor->reduced
               : 0;
}

/* Results */

/* Numbers the points in C order over the reduced axes, in lanes as narrow as the compared values if they fit.
 */
static int position_term(kn_stage_writer *w, kerna_dtype compared) {
    int64_t strides[KN_MAX_RANK], count = 1;
    for (int i = w->stage->rank - 1; i >= 0; i--) {
        strides[i] = w->stage->axes[i].reduced ? count : 0;
        count *= w->stage->axes[i].reduced ? w->stage->axes[i].extent : 1;
    }
    int size = kn_size(compared);
    kerna_dtype dtype = KERNA_INT64;
    if (size <= 4 && count - 1 <= INT32_MAX) dtype = KERNA_INT32;
    if (size <= 2 && count - 1 <= UINT16_MAX) dtype = KERNA_UINT16;
    if (size == 1 && count - 1 <= UINT8_MAX) dtype = KERNA_UINT8;
    return kn_add_load(w->fusion, w->stage, (kn_access){NULL, dtype, .strides = strides});
}

static void add_reduction(kn_stage_writer *w, const kn_tensor *reduce, int term, kn_location target,
                          kn_index_map at) {
    kn_result result = {term, .reduces = true, .reduction = reduce->reduction, .position = KN_NONE,
                        .best_access = KN_NONE};
    result.keeps_dtype =
        reduce->reduction == KN_REDUCE_SUM && !kn_is_float(reduce->dtype) && kn_size(reduce->dtype) < 8;
    if (kn_finds_position(&result)) result.position = position_term(w, reduce->args[0]->dtype);
    for (int axis = 0; axis < reduce->rank; axis++) {
        if (reduce->reduced & kn_axis_bit(axis)) at.subscripts[axis] = (kn_subscript){0};
    }
    if (reduce->kind == KN_TENSOR_FOLD) at.subscripts[0] = kn_subscript_along(KN_ROWS_AXIS);
    kn_access store = kn_access_to(w, reduce->dtype, target, at, NULL);
    store.stores = true;
    result.access = kn_add_access(w->fusion, w->stage, store);
    KN_PUSH(w->fusion->arena, w->stage->results, result);
}

static void add_result(kn_stage_writer *w, kn_tensor_piece piece, int term, kn_index_map at) {
    const kn_tensor *tensor = piece.tensor;
    if (piece.is_root && reduces(tensor)) {
        add_reduction(w, tensor, term, piece.target, at);
        return;
    }
    kn_add_store(w->fusion, w->stage, term, kn_access_to(w, tensor->dtype, piece.target, at, NULL));
    if (piece.is_root && tensor->kind == KN_TENSOR_SCAN) kn_make_scan(w->stage, tensor->reduction);
}

/* Cells */

typedef KN_LIST(kn_stretch *) boxes;

static kn_stretch *box_of(kn_arena *arena, kn_tensor_piece piece) {
    const kn_tensor *tensor = spanned_by(piece);
    if (piece.box) return KN_COPY(arena, piece.box, tensor->rank);
    kn_stretch *box = KN_NEW(arena, kn_stretch, tensor->rank);
    for (int axis = 0; axis < tensor->rank; axis++) box[axis] = (kn_stretch){0, 1, tensor->shape[axis]};
    return box;
}

static void add_border(kn_arena *arena, boxes *cells, const kn_stretch *box, int rank, int axis,
                       int64_t first, int64_t end) {
    if (first == end) return;
    kn_stretch *border = KN_COPY(arena, box, rank);
    border[axis].start += first * box[axis].step;
    border[axis].count = end - first;
    KN_PUSH(arena, *cells, border);
}

/* Cuts the stage in hand along some of the tensor's axes. Gives no cells if none of those has an interior
 * that is a good part of it. */
static boxes cut_along(const kn_stage_writer *w, kn_tensor_piece piece, uint64_t axes) {
    kn_arena *arena = w->fusion->arena;
    int rank = spanned_by(piece)->rank;
    kn_stretch *rest = box_of(arena, piece);
    boxes cells = {0};
    for (int axis = 0, own = 0; axis < rank; axis++) {
        if (rest[axis].count == 1) continue;
        kn_stretch interior = w->interior[own++];
        if (!(axes >> axis & 1) || interior.count < KN_MAX(rest[axis].count / 4, 1)) continue;
        add_border(arena, &cells, rest, rank, axis, 0, interior.start);
        add_border(arena, &cells, rest, rank, axis, interior.start + interior.count, rest[axis].count);
        rest[axis].start += interior.start * rest[axis].step;
        rest[axis].count = interior.count;
    }
    if (cells.count) KN_PUSH(arena, cells, rest);
    return cells;
}

static bool meets_edges(const kn_stage_writer *w) {
    for (int axis = 0; axis < w->stage->rank; axis++) {
        if (w->interior[axis].count < w->stage->axes[axis].extent) return true;
    }
    return false;
}

/* What one piece may spend on cutting. Each cell is a kernel to compile. */
typedef struct budget {
    int cells_left;
    int64_t least_points;
} budget;

static void write_cell(kn_stage_writer *w, kn_tensor_piece piece, budget *left);

static void write_cells(kn_stage_writer *w, kn_tensor_piece piece, boxes cells, int64_t target_stride,
                        budget *left) {
    kn_give_parts(piece.target.buffer);
    size_t first = w->fusion->stages.count;
    /* The interior is the last, and has the first claim to the budget. */
    for (size_t i = cells.count; i-- > 0; piece.target.offset += target_stride) {
        piece.box = cells.items[i];
        write_cell(w, piece, left);
    }
    for (size_t i = first; i < w->fusion->stages.count; i++)
        w->fusion->stages.items[i]->rules |= kn_rule_bit(KN_RULE_INTERIOR);
}

static void write_reduced_cells(kn_stage_writer *w, kn_tensor_piece piece, boxes cells, budget *left) {
    const kn_tensor *reduce = piece.tensor;
    int64_t count = (int64_t)cells.count, bytes = kn_element_count(reduce) * kn_size(reduce->dtype);
    kn_tensor_piece partial = piece;
    partial.target =
        (kn_location){kn_temporary_new(w->fusion, count * kn_element_count(reduce), reduce->dtype, "cells"),
                      0, kn_c_strides(w->fusion->arena, reduce)};
    write_cells(w, partial, cells, bytes, left);

    /* The first of the reduced axes now runs over the cells. */
    int along = __builtin_ctzll(reduce->reduced);
    kn_stretch *box = box_of(w->fusion->arena, piece);
    for (int axis = 0; axis < reduce->rank; axis++) {
        if (reduce->reduced >> axis & 1) box[axis] = (kn_stretch){0, 1, axis == along ? count : 1};
    }
    int64_t *strides = KN_COPY(w->fusion->arena, partial.target.strides, reduce->rank);
    strides[along] = bytes;
    partial.target.strides = strides;
    kn_index_map at = kn_begin_over(w, reduce, box, reduce->reduced, NULL);
    int term = kn_add_load(w->fusion, w->stage, kn_access_to(w, reduce->dtype, partial.target, at, NULL));
    add_reduction(w, reduce, term, piece.target, at);
    kn_finish_statement(w);
}

/* Writes the piece as cells in the place of the stage in hand, if that pays. */
static bool try_cutting(kn_stage_writer *w, kn_tensor_piece piece, budget *left) {
    if (w->stage->segments || !meets_edges(w) || left->cells_left <= 0 ||
        kn_point_count(w->stage) < left->least_points ||
        !kn_allows(w->fusion->request->tuning, KN_RULE_INTERIOR))
        return false;
    const kn_tensor *tensor = piece.tensor;
    boxes cells = cut_along(w, piece, ~reduced_axes(piece));
    bool has_partial_results = cells.count == 0;
    if (has_partial_results && piece.is_root && reduces(tensor) && tensor->reduction != KN_REDUCE_PROD &&
        tensor->reduction < KN_REDUCE_ARGMIN)
        cells = cut_along(w, piece, reduced_axes(piece));
    if (cells.count == 0) return false;
    kn_abandon_stage(w->fusion, w->stage);
    left->cells_left -= (int)cells.count;
    if (has_partial_results)
        write_reduced_cells(w, piece, cells, left);
    else
        write_cells(w, piece, cells, 0, left);
    return true;
}

static void write_cell(kn_stage_writer *w, kn_tensor_piece piece, budget *left) {
    enum { NEGLIGIBLE_SHARE = 1024 };
    const kn_tensor *tensor = piece.tensor;
    bool takes_operand = piece.is_root && (reduces(tensor) || tensor->kind == KN_TENSOR_SCAN);
    const kn_segments *segments = piece.is_root ? tensor->segments : kn_entries_of(tensor);
    kn_index_map at = kn_begin_over(w, spanned_by(piece), piece.box, reduced_axes(piece), segments);
    int term = takes_operand   ? kn_term_of(w, tensor->args[0], at, 0)
               : piece.is_root ? kn_computed_term(w, tensor, at)
                               : kn_term_of(w, tensor, at, 0);
    left->least_points = KN_MAX(left->least_points, kn_point_count(w->stage) / NEGLIGIBLE_SHARE);
    if (try_cutting(w, piece, left)) return;
    add_result(w, piece, term, at);
    kn_finish_statement(w);
}

void kn_write_piece(kn_stage_writer *w, kn_tensor_piece piece) {
    enum { MOST_CELLS = 40 };
    write_cell(w, piece, &(budget){MOST_CELLS, w->fusion->thresholds->interior_points});
}
