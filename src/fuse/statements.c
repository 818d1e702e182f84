/* Writes each stored tensor as a stage.
 *
 * The walk down a tensor's expression carries an index map, `at`, which says which element of the tensor in
 * hand each point of the stage sees. The map's axes are the stage's, and its indices are the stage's terms. A
 * READ composes its own map with it, and at a load it becomes an offset and strides. */
#include "fuse/locations.h"
#include "fuse/sources.h"

#include <stdlib.h>

enum { ROWS_AXIS = 0 }; /* of a stage that has segments, until it proves not to need it */

typedef struct builder {
    kn_fusion *fusion;
    kn_arena *fleeting; /* for index maps; emptied after each stage */
    kn_roots roots;
    const kn_tensor *goal; /* the root or output that is being written */
    kn_stage *stage;
} builder;

static int add_binary(builder *b, kn_op op, int first, int second) {
    return kn_add_term(b->fusion, b->stage, (kn_term){KN_TERM_OPERATION, KERNA_INT64, op, {first, second}});
}

static int widened(builder *b, int term) {
    return b->stage->terms.items[term].dtype == KERNA_INT64 ? term : add_binary(b, KN_OP_CAST, term, 0);
}

/* A number that is passed to the kernel. */
static int parameter(builder *b, int64_t value) {
    kn_access number = {NULL, KERNA_INT64, .offset = value, .strides = (int64_t[KN_MAX_RANK]){0}};
    return kn_add_load(b->fusion, b->stage, number);
}

static int scaled(builder *b, int term, int64_t factor) {
    term = widened(b, term);
    return add_binary(b, KN_OP_MULTIPLY, term, parameter(b, factor));
}

/* Sums two indices, each with its stride, into one that counts bytes from 0. */
static kn_summand merge_indices(builder *b, kn_access *access, kn_summand first, kn_summand second) {
    int64_t first_span = first.step * (first.coordinate.count - 1);
    int64_t second_span = second.step * (second.coordinate.count - 1);
    int64_t lowest = KN_MIN(first_span, 0) + KN_MIN(second_span, 0);
    int first_bytes = scaled(b, first.coordinate.number, first.step);
    int term = add_binary(b, KN_OP_ADD, first_bytes, scaled(b, second.coordinate.number, second.step));
    if (lowest < 0) term = add_binary(b, KN_OP_SUBTRACT, term, parameter(b, lowest));
    access->offset += lowest;
    return (kn_summand){1, kn_index_coordinate(term, llabs(first_span) + llabs(second_span) + 1)};
}

/* The summand's step is a stride. An access has room for two indices, so the second takes up any more. */
static void add_index(builder *b, kn_access *access, int *indices, kn_summand index) {
    access->index_reach += llabs(index.step) * index.coordinate.count;
    if (access->index_count == KN_MAX_INDICES) {
        int last = --access->index_count;
        kn_summand held = {access->index_strides[last],
                           kn_index_coordinate(indices[last], access->index_counts[last])};
        index = merge_indices(b, access, held, index);
    }
    indices[access->index_count] = index.coordinate.number;
    access->index_counts[access->index_count] = index.coordinate.count;
    access->index_strides[access->index_count++] = index.step;
}

/* `indices` gets the terms that go with the index strides. */
static kn_access indexed_access(builder *b, const kn_tensor *tensor, kn_location location, kn_index_map at,
                                int *indices) {
    kn_access access = {location.buffer, tensor->dtype,
                        .strides = KN_NEW(b->fleeting, int64_t, b->stage->rank)};
    kn_displacement moved = kn_index_map_onto_strides(b->fleeting, at, location.strides, access.strides);
    access.offset = location.offset + moved.offset;
    KN_EACH(other, moved.others) {
        if (other->coordinate.kind == KN_COORDINATE_SEGMENT)
            access.strides[ROWS_AXIS] += other->step;
        else if (other->coordinate.kind == KN_COORDINATE_TASK)
            access.part_stride += other->step;
        else if (other->coordinate.count ==
                 1) /* Its stride leads nowhere, so it must not shape the kernel. */
            add_index(b, &access, indices, (kn_summand){kn_size(tensor->dtype), other->coordinate});
        else if (other->step)
            add_index(b, &access, indices, *other);
    }
    return access;
}

static kn_access access_to(builder *b, const kn_tensor *tensor, kn_location location, kn_index_map at) {
    return indexed_access(b, tensor, location, at, (int[KN_MAX_INDICES]){0});
}

static int term_of(builder *b, const kn_tensor *tensor, kn_index_map at, size_t use);

/* Which element a READ reads, or an UPDATE writes. Its indices become terms. */
static kn_index_map through_map_of(builder *b, const kn_tensor *tensor, kn_index_map at) {
    kn_arena *arena = b->fleeting;
    kn_index_map map = *tensor->map;
    if (tensor->is_view) /* an index into an axis of extent 1 can only be 0 */
        return kn_index_map_compose(arena, kn_index_map_without_axes(arena, map, kn_unit_axes(tensor)), at);
    kn_coordinate terms[KN_MAX_ARGUMENTS] = {0};
    for (int axis = 0; axis < map.rank; axis++) {
        KN_EACH_SUMMAND(summand, map.subscripts[axis]) {
            kn_coordinate index = summand->coordinate;
            if (index.kind != KN_COORDINATE_INDEX) continue;
            int term = term_of(b, tensor->args[kn_first_index(tensor) + index.number], at, 0);
            terms[index.number] = kn_index_coordinate(term, index.count);
        }
    }
    return kn_index_map_compose(arena, kn_index_map_replace_indices(arena, map, terms), at);
}

static kn_location place_of_joined_halves(const builder *b, const kn_tensor *joined);

/* Where in an input a half lies, before the cast that widens it. */
static kn_location place_of_half(const builder *b, const kn_tensor *widened) {
    if (widened->kind != KN_TENSOR_MAP || widened->op != KN_OP_CAST) return (kn_location){0};
    const kn_tensor *half = widened->args[0];
    if (2 * kn_size(half->dtype) != kn_size(widened->dtype) || kn_is_float(half->dtype) ||
        half->dtype == KERNA_BOOL || half->rank != widened->rank)
        return (kn_location){0};
    kn_location location = kn_location_of(&b->roots, half);
    return location.buffer && location.buffer->home == KN_HOME_INPUT ? location
                                                                     : place_of_joined_halves(b, half);
}

/* If a tensor joins halves that lie side by side in an input: where. Else no buffer. */
static kn_location place_of_joined_halves(const builder *b, const kn_tensor *joined) {
    if (joined->kind != KN_TENSOR_MAP || joined->op != KN_OP_JOIN_HALVES) return (kn_location){0};
    kn_location low = place_of_half(b, joined->args[0]), high = place_of_half(b, joined->args[1]);
    bool are_neighbours = low.buffer && low.buffer == high.buffer &&
                          high.offset == low.offset + kn_size(joined->dtype) / 2 &&
                          memcmp(low.strides, high.strides, joined->rank * sizeof *low.strides) == 0;
    return are_neighbours ? low : (kn_location){0};
}

static int load_from(builder *b, const kn_tensor *tensor, kn_location location, kn_index_map at, size_t use) {
    int indices[KN_MAX_INDICES] = {0};
    kn_access access = indexed_access(b, tensor, location, at, indices);
    if (location.buffer && location.buffer->home == KN_HOME_SCALARS) access.use = use;
    return kn_add_indexed_load(b->fusion, b->stage, access, indices);
}

static int compute(builder *b, const kn_tensor *tensor, kn_index_map at) {
    kn_note_source(b->fusion, b->stage, tensor);
    kn_location whole = place_of_joined_halves(b, tensor);
    if (whole.buffer) return load_from(b, tensor, whole, at, 0);
    if (tensor->kind == KN_TENSOR_READ) return term_of(b, tensor->args[0], through_map_of(b, tensor, at), 0);
    bool finds = tensor->kind == KN_TENSOR_FIND;
    int first = finds ? 1 : 0; /* a FIND's pattern is an access, and no term */
    kn_term term = {finds ? KN_TERM_FIND : KN_TERM_OPERATION, tensor->dtype, finds ? 0 : tensor->op};
    for (int i = first; i < tensor->arg_count; i++) {
        const kn_tensor *arg = tensor->args[i];
        size_t use = (size_t)tensor->id * KN_MAX_ARGUMENTS + (size_t)i + 1;
        term.args[i - first] = term_of(b, arg, arg->rank ? at : (kn_index_map){0}, use);
    }
    if (finds) {
        kn_location pattern = kn_location_of(&b->roots, tensor->args[0]);
        term.access =
            kn_add_access(b->fusion, b->stage, access_to(b, tensor->args[0], pattern, (kn_index_map){0}));
    }
    return kn_add_term(b->fusion, b->stage, term);
}

static int add_operation(builder *b, kn_op op, int first, int64_t second) {
    return add_binary(
        b, op, first,
        kn_add_term(b->fusion, b->stage, (kn_term){KN_TERM_CONSTANT, KERNA_INT64, .bits = (uint64_t)second}));
}

/* A range's value at a subscript that follows an index is that subscript. */
static int subscript_term(builder *b, kn_subscript subscript) {
    kn_summand index = kn_sole_summand(subscript);
    int term = widened(b, index.coordinate.number);
    if (index.step != 1) term = add_operation(b, KN_OP_MULTIPLY, term, index.step);
    return subscript.start ? add_operation(b, KN_OP_ADD, term, subscript.start) : term;
}

/* Each use of a scalar has its own load, so that a kernel is the same whether or not two are equal. */
static int term_of(builder *b, const kn_tensor *tensor, kn_index_map at, size_t use) {
    kn_location location = kn_location_of(&b->roots, tensor);
    if (tensor->kind == KN_TENSOR_CONSTANT)
        return kn_add_term(b->fusion, b->stage,
                           (kn_term){KN_TERM_CONSTANT, tensor->dtype, .bits = tensor->bits});
    if (tensor->is_view && !location.buffer)
        return term_of(b, tensor->args[0], through_map_of(b, tensor, at), use);
    if (kn_is_pointwise(tensor) && !location.buffer) return compute(b, tensor, at);
    if (tensor->kind == KN_TENSOR_RANGE && at.rank == 1 && kn_index_map_uses(at, KN_COORDINATE_INDEX))
        return subscript_term(b, at.subscripts[0]);
    static const int64_t counting[KN_MAX_RANK] = {1};
    if (tensor->kind == KN_TENSOR_RANGE) location.strides = counting;
    return load_from(b, tensor, location, at, use);
}

/* Starts a stage over a tensor's points, and returns which element each sees. */
static kn_index_map begin(builder *b, const kn_tensor *tensor, uint64_t reduced,
                          const kn_segments *segments) {
    kn_axis axes[KN_MAX_RANK + 1];
    kn_index_map at = kn_index_map_new(b->fleeting, tensor->rank);
    int rank = 0;
    if (segments) axes[rank++] = (kn_axis){segments->count, .role = KN_ROLE_ROWS};
    for (int i = 0; i < tensor->rank; i++) {
        kn_role role = segments && i == 0 ? KN_ROLE_ENTRIES : KN_ROLE_DENSE;
        if (tensor->shape[i] == 1 && !role) continue;
        at.subscripts[i] = kn_subscript_along(rank);
        axes[rank++] = (kn_axis){tensor->shape[i], reduced >> i & 1, .role = role};
    }
    if (rank > KN_MAX_RANK)
        kn_raise(KERNA_ERROR_LIMIT, "a value passes the limit of %d axes", KERNA_MAX_RANK);
    b->stage = kn_start_stage(b->fusion, axes, rank);
    b->stage->segments = segments;
    kn_note_source(b->fusion, b->stage, b->goal);
    return at;
}

/* A stage in which nothing moves with the rows needs no loop over them. */
static void settle_rows(kn_stage *stage) {
    bool needs_rows = stage->axes[1].reduced;
    KN_EACH(access, stage->accesses) needs_rows |= access->strides[ROWS_AXIS] != 0;
    int rest[KN_MAX_RANK];
    for (int i = 1; i < stage->rank; i++) rest[i - 1] = i;
    if (!needs_rows) kn_select_axes(stage, rest, stage->rank - 1);
}

static void finish(builder *b) {
    kn_finish_stage(b->fusion, b->stage);
    if (b->stage->segments) settle_rows(b->stage);
    KN_PUSH(b->fusion->arena, b->fusion->stages, b->stage);
    kn_arena_reset(b->fleeting);
}

/* Finishes a stage that stores a term at each point. */
static void finish_with_store(builder *b, int term, const kn_tensor *tensor, kn_location target,
                              kn_index_map at) {
    kn_add_store(b->fusion, b->stage, term, access_to(b, tensor, target, at));
    finish(b);
}

static void write_copy(builder *b, const kn_tensor *tensor, kn_location target) {
    kn_index_map at = begin(b, tensor, 0, kn_entries_of(tensor));
    finish_with_store(b, term_of(b, tensor, at, 0), tensor, target, at);
}

/* Numbers the points in C order over the reduced axes, in lanes as narrow as the compared values if they fit.
 */
static int position_term(builder *b, kerna_dtype compared) {
    int64_t strides[KN_MAX_RANK], count = 1;
    for (int i = b->stage->rank - 1; i >= 0; i--) {
        strides[i] = b->stage->axes[i].reduced ? count : 0;
        count *= b->stage->axes[i].reduced ? b->stage->axes[i].extent : 1;
    }
    int size = kn_size(compared);
    kerna_dtype dtype = KERNA_INT64;
    if (size <= 4 && count - 1 <= INT32_MAX) dtype = KERNA_INT32;
    if (size <= 2 && count - 1 <= UINT16_MAX) dtype = KERNA_UINT16;
    if (size == 1 && count - 1 <= UINT8_MAX) dtype = KERNA_UINT8;
    return kn_add_load(b->fusion, b->stage, (kn_access){NULL, dtype, .strides = strides});
}

static void write_reduction(builder *b, const kn_tensor *reduce, kn_location target) {
    kn_index_map at = begin(b, reduce->args[0], reduce->reduced, reduce->segments);
    kn_result result = {term_of(b, reduce->args[0], at, 0), .reduces = true, .reduction = reduce->reduction,
                        .position = KN_NONE, .best_access = KN_NONE};
    result.wraps =
        reduce->reduction == KN_REDUCE_SUM && !kn_is_float(reduce->dtype) && kn_size(reduce->dtype) < 8;
    if (kn_finds_position(&result)) result.position = position_term(b, reduce->args[0]->dtype);
    if (reduce->kind == KN_TENSOR_FOLD) at.subscripts[0] = kn_subscript_along(ROWS_AXIS);
    kn_access store = access_to(b, reduce, target, at);
    store.stores = true;
    for (int i = 0; i < b->stage->rank; i++) {
        if (b->stage->axes[i].reduced) store.strides[i] = 0;
    }
    result.access = kn_add_access(b->fusion, b->stage, store);
    KN_PUSH(b->fusion->arena, b->stage->results, result);
    finish(b);
}

/* One stage fills the buffer with the base, and a second puts the values in. */
static void write_scatter(builder *b, const kn_tensor *scatter, kn_location target) {
    write_copy(b, scatter->args[0], target);
    kn_stage *base = b->stage;
    const kn_tensor *values = scatter->args[1];
    kn_index_map at = begin(b, values, 0, scatter->segments), places = through_map_of(b, scatter, at);
    b->stage->scatter_base = base;
    base->is_scatter_base = true;
    target.buffer->is_read_by_others = true;
    int indices[KN_MAX_INDICES] = {0};
    kn_access store = indexed_access(b, scatter, target, places, indices);
    kn_add_store(b->fusion, b->stage, term_of(b, values, at, 0), store);
    kn_result *result = b->stage->results.items;
    memcpy(result->indices, indices, sizeof indices);
    result->accumulates = scatter->accumulates;
    result->reduction = scatter->reduction;
    if (scatter->accumulates && scatter->reduction == KN_REDUCE_SUM && values->dtype == KERNA_FLOAT64) {
        store.stores = true;
        store.offset += target.strides[0];
        result->best_access = kn_add_access(b->fusion, b->stage, store);
    }
    finish(b);
}

static void write_parts(builder *b, const kn_tensor *join, kn_location target) {
    kn_fusion *fusion = b->fusion;
    target.buffer->has_parts = target.buffer->is_read_by_others = true;
    for (int i = 0; i < join->arg_count; i++) {
        const kn_tensor *part = join->args[i];
        kn_location place = kn_mapped_location(fusion->arena, target, join->part_maps[i], part);
        if (part->kind == KN_TENSOR_JOIN && !b->roots.tensors[part->id]) {
            write_parts(b, part, place);
            continue;
        }
        write_copy(b, part, place);
        if (target.buffer->home != KN_HOME_OUTPUT) continue;
        KN_PUSH(fusion->arena, fusion->joined_parts,
                (kn_output_part){target.buffer->index, part->rank, place.offset, part->shape, place.strides});
    }
}

static void write_root(builder *b, const kn_tensor *tensor, kn_location target) {
    if (tensor->kind == KN_TENSOR_REDUCE || tensor->kind == KN_TENSOR_FOLD) {
        write_reduction(b, tensor, target);
    } else if (tensor->kind == KN_TENSOR_UPDATE) {
        write_scatter(b, tensor, target);
    } else if (tensor->kind == KN_TENSOR_JOIN) {
        write_parts(b, tensor, target);
    } else if (tensor->kind == KN_TENSOR_RESHAPE) {
        /* In C order, a reshape and its source are the same bytes. */
        target.strides = kn_c_strides(b->fusion->arena, tensor->args[0]);
        write_copy(b, tensor->args[0], target);
    } else {
        kn_index_map at = begin(b, tensor, 0, tensor->segments);
        finish_with_store(b, compute(b, tensor, at), tensor, target, at);
    }
}

static void write_detour(builder *b, const kn_tensor *tensor, const kn_output_route *route) {
    kn_index_map at = begin(b, tensor, 0, NULL);
    b->stage->runs_last = true;
    int term = kn_add_load(b->fusion, b->stage, access_to(b, tensor, route->first, at));
    finish_with_store(b, term, tensor, route->final, at);
}

void kn_make_statements(kn_fusion *fusion) {
    const kn_lowered *lowered = fusion->request->lowered;
    builder b = {fusion, fusion->request->fleeting, kn_find_roots(fusion)};
    for (size_t id = 0; id < lowered->tensor_count; id++) {
        const kn_root *root = b.roots.tensors[id];
        b.goal = lowered->tensors[id];
        if (root && root->is_computed) write_root(&b, b.goal, root->location);
    }
    for (size_t i = 0; i < fusion->request->output_count; i++) {
        b.goal = lowered->outputs[i];
        if (b.roots.outputs[i].needs_copy) write_copy(&b, b.goal, b.roots.outputs[i].first);
    }
    for (size_t i = 0; i < fusion->request->output_count; i++) {
        const kn_output_route *route = &b.roots.outputs[i];
        b.goal = lowered->outputs[i];
        if (route->first.buffer != route->final.buffer) write_detour(&b, b.goal, route);
    }
}
