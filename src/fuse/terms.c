/* Turns a tensor's expression into a stage's terms, down to the tensors that are in memory. */
#include "fuse/sources.h"
#include "fuse/statements.h"
#include "runtime/functions.h"

#include <stdlib.h>

int kn_int64_term(kn_stage_writer *w, kn_op op, int first, int second) {
    return kn_add_term(w->fusion, w->stage, (kn_term){KN_TERM_OPERATION, KERNA_INT64, op, {first, second}});
}

static int widened(kn_stage_writer *w, int term) {
    return w->stage->terms.items[term].dtype == KERNA_INT64 ? term : kn_int64_term(w, KN_OP_CAST, term, 0);
}

int kn_parameter_term(kn_stage_writer *w, int64_t value) {
    kn_access number = {NULL, KERNA_INT64, .offset = value, .strides = (int64_t[KN_MAX_RANK]){0}};
    return kn_add_load(w->fusion, w->stage, number);
}

static int scaled(kn_stage_writer *w, int term, int64_t factor) {
    term = widened(w, term);
    return kn_int64_term(w, KN_OP_MULTIPLY, term, kn_parameter_term(w, factor));
}

/* Sums two indices, each with its stride, into one that counts bytes from 0. */
static kn_summand merge_indices(kn_stage_writer *w, kn_access *access, kn_summand first, kn_summand second) {
    int64_t first_span = first.step * (first.coordinate.count - 1);
    int64_t second_span = second.step * (second.coordinate.count - 1);
    int64_t lowest = KN_MIN(first_span, 0) + KN_MIN(second_span, 0);
    int first_bytes = scaled(w, first.coordinate.number, first.step);
    int term = kn_int64_term(w, KN_OP_ADD, first_bytes, scaled(w, second.coordinate.number, second.step));
    if (lowest < 0) term = kn_int64_term(w, KN_OP_SUBTRACT, term, kn_parameter_term(w, lowest));
    access->offset += lowest;
    return (kn_summand){1, kn_index_coordinate(term, llabs(first_span) + llabs(second_span) + 1)};
}

/* The summand's step is a stride. An access has room for two indices, so the second takes up any more. */
static void add_index(kn_stage_writer *w, kn_access *access, int *indices, kn_summand index) {
    access->index_reach += llabs(index.step) * index.coordinate.count;
    if (access->index_count == KN_MAX_INDICES) {
        int last = --access->index_count;
        kn_summand held = {access->index_strides[last],
                           kn_index_coordinate(indices[last], access->index_counts[last])};
        index = merge_indices(w, access, held, index);
    }
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a caller whose map has indices gives room */
    indices[access->index_count] = index.coordinate.number;
    access->index_counts[access->index_count] = index.coordinate.count;
    access->index_strides[access->index_count++] = index.step;
}

kn_access kn_access_to(kn_stage_writer *w, kerna_dtype dtype, kn_location location, kn_index_map at,
                       int *indices) {
    kn_access access = {location.buffer, dtype, .version = location.buffer ? location.buffer->version : 0,
                        .strides = KN_NEW(w->fleeting, int64_t, w->stage->rank)};
    kn_displacement moved = kn_index_map_onto_strides(w->fleeting, at, location.strides, access.strides);
    access.offset = location.offset + moved.offset;
    KN_EACH(other, moved.others) {
        if (other->coordinate.kind == KN_COORDINATE_SEGMENT)
            access.strides[KN_ROWS_AXIS] += other->step;
        else if (other->coordinate.kind == KN_COORDINATE_TASK)
            access.part_stride += other->step;
        else if (other->coordinate.count ==
                 1) /* Its stride leads nowhere, so it must not shape the kernel. */
            add_index(w, &access, indices, (kn_summand){kn_size(dtype), other->coordinate});
        else if (other->step)
            add_index(w, &access, indices, *other);
    }
    return access;
}

kn_index_map kn_through_map_of(kn_stage_writer *w, const kn_tensor *tensor, kn_index_map at) {
    kn_arena *arena = w->fleeting;
    kn_index_map map = *tensor->map;
    if (tensor->is_view) /* an index into an axis of extent 1 can only be 0 */
        return kn_index_map_compose(arena, kn_index_map_without_axes(arena, map, kn_unit_axes(tensor)), at);
    kn_coordinate terms[KN_MAX_ARGUMENTS] = {0};
    for (int axis = 0; axis < map.rank; axis++) {
        KN_EACH_SUMMAND(summand, map.subscripts[axis]) {
            kn_coordinate index = summand->coordinate;
            if (index.kind != KN_COORDINATE_INDEX) continue;
            int term = kn_term_of(w, tensor->args[kn_first_index(tensor) + index.number], at, 0);
            terms[index.number] = kn_index_coordinate(term, index.count);
        }
    }
    return kn_index_map_compose(arena, kn_index_map_replace_indices(arena, map, terms), at);
}

static kn_location place_of_joined_halves(const kn_stage_writer *w, const kn_tensor *joined);

/* Where in an input a half lies, before the cast that widens it. */
static kn_location place_of_half(const kn_stage_writer *w, const kn_tensor *widened) {
    if (widened->kind != KN_TENSOR_MAP || widened->op != KN_OP_CAST) return (kn_location){0};
    const kn_tensor *half = widened->args[0];
    if (2 * kn_size(half->dtype) != kn_size(widened->dtype) || kn_is_float(half->dtype) ||
        half->dtype == KERNA_BOOL || half->rank != widened->rank)
        return (kn_location){0};
    kn_location location = kn_location_of(&w->roots, half);
    return location.buffer && location.buffer->home == KN_HOME_INPUT ? location
                                                                     : place_of_joined_halves(w, half);
}

/* If a tensor joins halves that lie side by side in an input: where. Else no buffer. */
static kn_location place_of_joined_halves(const kn_stage_writer *w, const kn_tensor *joined) {
    if (joined->kind != KN_TENSOR_MAP || joined->op != KN_OP_JOIN_HALVES) return (kn_location){0};
    kn_location low = place_of_half(w, joined->args[0]), high = place_of_half(w, joined->args[1]);
    bool are_neighbours = low.buffer && low.buffer == high.buffer && low.strides && high.strides &&
                          high.offset == low.offset + kn_size(joined->dtype) / 2 &&
                          memcmp(low.strides, high.strides, joined->rank * sizeof *low.strides) == 0;
    return are_neighbours ? low : (kn_location){0};
}

static int load_from(kn_stage_writer *w, const kn_tensor *tensor, kn_location location, kn_index_map at,
                     size_t use) {
    int indices[KN_MAX_INDICES] = {0};
    kn_access access = kn_access_to(w, tensor->dtype, location, at, indices);
    if (location.buffer && location.buffer->home == KN_HOME_SCALARS) access.use = use;
    return kn_add_indexed_load(w->fusion, w->stage, access, indices);
}

static int operand_term(kn_stage_writer *w, const kn_tensor *tensor, int place, kn_index_map at) {
    const kn_tensor *operand = tensor->args[place];
    size_t use = (size_t)tensor->id * KN_MAX_ARGUMENTS + (size_t)place + 1;
    return kn_term_of(w, operand, operand->rank ? at : (kn_index_map){0}, use);
}

int kn_computed_term(kn_stage_writer *w, const kn_tensor *tensor, kn_index_map at) {
    kn_note_source(w->fusion, w->stage, tensor);
    kn_location whole = place_of_joined_halves(w, tensor);
    if (whole.buffer) return load_from(w, tensor, whole, at, 0);
    if (tensor->kind == KN_TENSOR_READ)
        return kn_term_of(w, tensor->args[0], kn_through_map_of(w, tensor, at), 0);
    if (tensor->kind == KN_TENSOR_PAD) return kn_padded_term(w, tensor, at);
    if (tensor->kind == KN_TENSOR_MAP && tensor->op == KN_OP_WHERE &&
        kn_behind_view(tensor->args[0])->kind == KN_TENSOR_PAD) {
        /* A pad of a constant says where the edges are, and so is itself a constant away from them. */
        int condition = operand_term(w, tensor, 0, at);
        kn_term known = w->stage->terms.items[condition];
        if (known.kind == KN_TERM_CONSTANT) return operand_term(w, tensor, known.bits ? 1 : 2, at);
    }
    bool finds = tensor->kind == KN_TENSOR_FIND;
    int first = finds ? 1 : 0; /* a FIND's pattern is an access, and no term */
    kn_term term = {finds ? KN_TERM_CALL : KN_TERM_OPERATION, tensor->dtype, finds ? 0 : tensor->op};
    for (int i = first; i < tensor->arg_count; i++) term.args[i - first] = operand_term(w, tensor, i, at);
    if (finds) {
        term.bits = KN_FUNCTION_FIND;
        kn_location pattern = kn_location_of(&w->roots, tensor->args[0]);
        term.access = kn_add_access(
            w->fusion, w->stage, kn_access_to(w, tensor->args[0]->dtype, pattern, (kn_index_map){0}, NULL));
    }
    return kn_add_term(w->fusion, w->stage, term);
}

static int add_operation(kn_stage_writer *w, kn_op op, int first, int64_t second) {
    return kn_int64_term(
        w, op, first,
        kn_add_term(w->fusion, w->stage, (kn_term){KN_TERM_CONSTANT, KERNA_INT64, .bits = (uint64_t)second}));
}

int kn_subscript_term(kn_stage_writer *w, kn_subscript subscript) {
    kn_access position = {NULL, KERNA_INT64, .offset = subscript.start, .strides = (int64_t[KN_MAX_RANK]){0}};
    int sum = KN_NONE;
    bool follows_axes = false;
    KN_EACH_SUMMAND(summand, subscript) {
        bool is_row = summand->coordinate.kind == KN_COORDINATE_SEGMENT;
        if (is_row || summand->coordinate.kind == KN_COORDINATE_AXIS) {
            position.strides[is_row ? KN_ROWS_AXIS : summand->coordinate.number] += summand->step;
            follows_axes = true;
            continue;
        }
        int term = widened(w, summand->coordinate.number);
        if (summand->step != 1) term = add_operation(w, KN_OP_MULTIPLY, term, summand->step);
        sum = sum == KN_NONE ? term : kn_int64_term(w, KN_OP_ADD, sum, term);
    }
    if (sum != KN_NONE && !follows_axes && !subscript.start) return sum;
    int rest = kn_add_load(w->fusion, w->stage, position);
    return sum == KN_NONE ? rest : kn_int64_term(w, KN_OP_ADD, sum, rest);
}

/* Each use of a scalar has its own load, so that a kernel is the same whether or not two are equal. */
int kn_term_of(kn_stage_writer *w, const kn_tensor *tensor, kn_index_map at, size_t use) {
    kn_location location = kn_location_of(&w->roots, tensor);
    if (tensor->kind == KN_TENSOR_CONSTANT)
        return kn_add_term(w->fusion, w->stage,
                           (kn_term){KN_TERM_CONSTANT, tensor->dtype, .bits = tensor->bits});
    if (tensor->is_view && !location.buffer)
        return kn_term_of(w, tensor->args[0], kn_through_map_of(w, tensor, at), use);
    if (kn_is_pointwise(tensor) && !location.buffer) return kn_computed_term(w, tensor, at);
    if (tensor->kind == KN_TENSOR_RANGE && at.rank == 1 && kn_index_map_uses(at, KN_COORDINATE_INDEX))
        return kn_subscript_term(w, at.subscripts[0]);
    static const int64_t counting[KN_MAX_RANK] = {1};
    if (tensor->kind == KN_TENSOR_RANGE) location.strides = counting;
    return load_from(w, tensor, location, at, use);
}
