/* Writes each stored tensor as a stage. Views sink to the loads, where they become offsets and strides. */
#include "fuse/roots.h"

/* Along one axis of a tensor, a point of the stage is at start + step * its index along `axis`, or else * a
 * term's value. */
typedef struct motion {
    int64_t start, step;
    int axis;
    int term; /* its index + 1, or 0 */
} motion;

enum { ROWS_AXIS = 0 }; /* of a stage that has segments, until it proves not to need it */

typedef struct builder {
    kn_planner *p;
    kn_roots roots;
    kn_stage *stage;
    size_t loads;
} builder;

static int add_binary(builder *b, kn_op op, int first, int second) {
    return kn_add_term(b->p, b->stage, (kn_term){KN_TERM_OPERATION, KERNA_INT64, op, {first, second}});
}

static int widened(builder *b, int term) {
    return b->stage->terms.items[term].dtype == KERNA_INT64 ? term : add_binary(b, KN_OP_CAST, term, 0);
}

/* A number that is passed to the kernel. In the general plan, two that happen to be equal stay apart. */
static int parameter(builder *b, int64_t value) {
    kn_access number = {NULL, KERNA_INT64, .offset = value, .strides = (int64_t[KN_MAX_RANK]){0}};
    if (b->p->request->general) number.use = ++b->loads;
    return kn_add_load(b->p, b->stage, number);
}

static int scaled(builder *b, int term, int64_t factor) {
    term = widened(b, term);
    return add_binary(b, KN_OP_MULTIPLY, term, parameter(b, factor));
}

/* An access has room for two indices, so the second takes up any more as a number of bytes. */
static void add_index(builder *b, kn_access *access, int *indices, int term, int64_t stride) {
    if (access->index_count == KN_COUNT(access->index_strides)) {
        term = add_binary(b, KN_OP_ADD, scaled(b, indices[1], access->index_strides[1]),
                          scaled(b, term, stride));
        stride = 1;
        access->index_count--;
    }
    indices[access->index_count] = term;
    access->index_strides[access->index_count++] = stride;
}

/* `indices` gets the terms that go with the index strides. */
static kn_access indexed_access(builder *b, const kn_tensor *tensor, kn_location location,
                                const motion *motions, int *indices) {
    kn_access access = {location.buffer, tensor->dtype, .offset = location.offset,
                        .strides = KN_NEW(b->p->arena, int64_t, b->stage->rank)};
    for (int i = 0; i < tensor->rank; i++) {
        access.offset += motions[i].start * location.strides[i];
        int64_t stride = motions[i].step * location.strides[i];
        if (motions[i].term && (b->p->request->general ? motions[i].step : stride)) {
            add_index(b, &access, indices, motions[i].term - 1, stride);
            access.index_reach += llabs(location.strides[i]) * tensor->shape[i];
        } else if (stride) {
            *(motions[i].axis == KN_FROM_TASK ? &access.part_stride : &access.strides[motions[i].axis]) +=
                stride;
        }
    }
    return access;
}

static kn_access access_to(builder *b, const kn_tensor *tensor, kn_location location, const motion *motions) {
    return indexed_access(b, tensor, location, motions, (int[2]){0});
}

static motion along(motion outer, int64_t start, int64_t step) {
    return (motion){start + step * outer.start, step * outer.step, outer.axis, outer.term};
}

static const motion *through_view(kn_arena *arena, const kn_tensor *view, const motion *motions) {
    motion *source = KN_NEW(arena, motion, view->args[0]->rank);
    for (int i = 0; i < view->args[0]->rank; i++) source[i].start = view->view.start[i];
    for (int i = 0; i < view->rank; i++) {
        kn_view_axis axis = view->view.axes[i];
        if (axis.step && view->shape[i] > 1)
            source[axis.axis] = along(motions[i], source[axis.axis].start, axis.step);
    }
    return source;
}

static int term_of(builder *b, const kn_tensor *tensor, const motion *motions, size_t use);

/* How the first argument of a GATHER or SCATTER moves. */
static const motion *through_picks(builder *b, const kn_tensor *tensor, const motion *motions) {
    motion *source = KN_NEW(b->p->arena, motion, tensor->args[0]->rank);
    for (int i = 0; i < tensor->args[0]->rank; i++) {
        kn_pick pick = tensor->picks[i];
        motion outer = {0, 1, pick.from == KN_FROM_SEGMENT ? ROWS_AXIS : pick.from};
        if (pick.step && pick.from >= 0) outer = motions[pick.from];
        if (pick.step && pick.from <= KN_FROM_FIRST_INDEX)
            outer.term = 1 + term_of(b, tensor->args[1 + KN_FROM_FIRST_INDEX - pick.from], motions, 0);
        source[i] = along(outer, pick.start, pick.step);
    }
    return source;
}

static int compute(builder *b, const kn_tensor *tensor, const motion *motions) {
    if (tensor->kind == KN_TENSOR_GATHER)
        return term_of(b, tensor->args[0], through_picks(b, tensor, motions), 0);
    bool finds = tensor->kind == KN_TENSOR_FIND;
    kn_term term = {finds ? KN_TERM_FIND : KN_TERM_OPERATION, tensor->dtype, finds ? 0 : tensor->op};
    for (int i = finds; i < tensor->arg_count; i++)
        term.args[i - finds] =
            term_of(b, tensor->args[i], motions, tensor->id * KN_COUNT(tensor->args) + (size_t)i + 1);
    if (finds) {
        kn_location pattern = b->roots.tensors[tensor->args[0]->id].location;
        static const motion still[KN_MAX_RANK];
        term.access = kn_add_access(b->p, b->stage, access_to(b, tensor->args[0], pattern, still));
    }
    return kn_add_term(b->p, b->stage, term);
}

static int add_operation(builder *b, kn_op op, int first, int64_t second) {
    return add_binary(
        b, op, first,
        kn_add_term(b->p, b->stage, (kn_term){KN_TERM_CONSTANT, KERNA_INT64, .bits = (uint64_t)second}));
}

/* A range's value at an index is that index. */
static int place_of(builder *b, motion at) {
    int term = widened(b, at.term - 1);
    if (b->p->request->general) {
        term = scaled(b, term, at.step);
        return add_binary(b, KN_OP_ADD, term, parameter(b, at.start));
    }
    if (at.step != 1) term = add_operation(b, KN_OP_MULTIPLY, term, at.step);
    return at.start ? add_operation(b, KN_OP_ADD, term, at.start) : term;
}

/* Each use of a scalar has its own load, so that a kernel is the same whether or not two are equal. In the
 * general plan that goes for every load. */
static int term_of(builder *b, const kn_tensor *tensor, const motion *motions, size_t use) {
    kn_location location = b->roots.tensors[tensor->id].location;
    if (tensor->kind == KN_TENSOR_CONSTANT)
        return kn_add_term(b->p, b->stage, (kn_term){KN_TERM_CONSTANT, tensor->dtype, .bits = tensor->bits});
    if (tensor->kind == KN_TENSOR_VIEW && !location.buffer)
        return term_of(b, tensor->args[0], through_view(b->p->arena, tensor, motions), use);
    if (kn_is_pointwise(tensor) && !location.buffer) return compute(b, tensor, motions);
    if (tensor->kind == KN_TENSOR_RANGE && motions[0].term) return place_of(b, motions[0]);
    static const int64_t counting[KN_MAX_RANK] = {1};
    if (tensor->kind == KN_TENSOR_RANGE) location.strides = counting;
    int indices[2] = {0};
    kn_access access = indexed_access(b, tensor, location, motions, indices);
    if (b->p->request->general)
        access.use = ++b->loads;
    else if (location.buffer && location.buffer->home == KN_HOME_SCALARS)
        access.use = use;
    return kn_add_indexed_load(b->p, b->stage, access, indices);
}

/* Starts a stage over a tensor's points, and returns how the tensor moves with them. */
static const motion *begin(builder *b, const kn_tensor *tensor, uint64_t reduced,
                           const kn_segments *segments) {
    kn_axis axes[KN_MAX_RANK + 1];
    motion *motions = KN_NEW(b->p->arena, motion, tensor->rank);
    int rank = 0;
    if (segments)
        axes[rank++] = (kn_axis){segments->count, .shared = KN_NONE, .tile = KN_NONE, .role = KN_ROLE_ROWS};
    for (int i = 0; i < tensor->rank; i++) {
        kn_role role = segments && i == 0 ? KN_ROLE_ENTRIES : KN_ROLE_DENSE;
        if (tensor->shape[i] == 1 && !b->p->request->general && !role) continue;
        motions[i] = (motion){0, 1, rank};
        axes[rank++] =
            (kn_axis){tensor->shape[i], reduced >> i & 1, .shared = KN_NONE, .tile = KN_NONE, .role = role};
    }
    if (rank > KN_MAX_RANK)
        kn_raise(KERNA_ERROR_LIMIT, "a value passes the limit of %d axes", KERNA_MAX_RANK);
    b->stage = kn_stage_new(b->p, axes, rank);
    b->stage->segments = segments;
    KN_PUSH(b->p->arena, b->p->stages, b->stage);
    return motions;
}

static const kn_segments *entries_of(const kn_tensor *tensor) {
    return tensor->kind == KN_TENSOR_FOLD || tensor->kind == KN_TENSOR_SCATTER ? NULL : tensor->segments;
}

static void write_copy(builder *b, const kn_tensor *tensor, kn_location target) {
    const motion *motions = begin(b, tensor, 0, entries_of(tensor));
    int term = term_of(b, tensor, motions, 0);
    kn_add_store(b->p, b->stage, term, access_to(b, tensor, target, motions));
}

/* Numbers the points in C order over the reduced axes, in lanes no wider than need be. */
static int position_term(builder *b, kerna_dtype compared) {
    int64_t strides[KN_MAX_RANK], count = 1;
    for (int i = b->stage->rank - 1; i >= 0; i--) {
        strides[i] = b->stage->axes[i].reduced ? count : 0;
        count *= b->stage->axes[i].reduced ? b->stage->axes[i].extent : 1;
    }
    int size = b->p->request->general ? 8 : kn_size(compared);
    while (size < 8 && count > INT64_C(1) << (8 * size - (size == 4))) size *= 2;
    kerna_dtype dtype = kn_dtype_of(size < 4 ? KN_KIND_UNSIGNED : KN_KIND_SIGNED, size);
    return kn_add_load(b->p, b->stage, (kn_access){NULL, dtype, .strides = strides});
}

static void write_reduction(builder *b, const kn_tensor *reduce, kn_location target) {
    const motion *motions = begin(b, reduce->args[0], reduce->reduced, reduce->segments);
    kn_result result = {term_of(b, reduce->args[0], motions, 0), .reduces = true,
                        .reduction = reduce->reduction, .position = KN_NONE, .best_access = KN_NONE};
    if (kn_finds_position(&result)) result.position = position_term(b, reduce->args[0]->dtype);
    motion *kept = KN_COPY(b->p->arena, motions, reduce->rank);
    if (reduce->kind == KN_TENSOR_FOLD) kept[0].axis = ROWS_AXIS;
    kn_access store = access_to(b, reduce, target, kept);
    store.stores = true;
    for (int i = 0; i < b->stage->rank; i++) store.strides[i] *= !b->stage->axes[i].reduced;
    result.access = kn_add_access(b->p, b->stage, store);
    KN_PUSH(b->p->arena, b->stage->results, result);
}

static void write_scatter(builder *b, const kn_tensor *scatter, kn_location target) {
    write_copy(b, scatter->args[0], target);
    kn_stage *background = b->stage;
    const kn_tensor *values = scatter->args[3];
    const motion *motions = begin(b, values, 0, scatter->segments),
                 *places = through_picks(b, scatter, motions);
    b->stage->background = background;
    background->is_background = target.buffer->is_read_by_others = true;
    int indices[2] = {0};
    kn_access store = indexed_access(b, scatter, target, places, indices);
    kn_add_store(b->p, b->stage, term_of(b, values, motions, 0), store);
    kn_result *result = b->stage->results.items;
    memcpy(result->indices, indices, sizeof indices);
    result->accumulates = scatter->accumulates;
    result->reduction = scatter->reduction;
    if (scatter->accumulates && scatter->reduction == KN_REDUCE_SUM && values->dtype == KERNA_FLOAT64) {
        store.stores = true;
        store.offset += target.strides[0];
        result->best_access = kn_add_access(b->p, b->stage, store);
    }
}

static void write_parts(builder *b, const kn_tensor *join, kn_location target) {
    target.buffer->has_parts = target.buffer->is_read_by_others = true;
    for (const kn_tensor *const *part = join->args; part < join->args + join->arg_count; part++) {
        bool is_inner = (*part)->kind == KN_TENSOR_JOIN && !b->roots.tensors[(*part)->id].location.buffer;
        (is_inner ? write_parts : write_copy)(b, *part, target);
        target.offset += (*part)->shape[join->axis] * target.strides[join->axis];
    }
}

/* A stage in which nothing moves with the rows needs no loop over them. */
static void settle_rows(kn_stage *stage) {
    bool needs_rows = stage->axes[1].reduced;
    KN_EACH(access, stage->accesses) needs_rows |= access->strides[ROWS_AXIS] != 0;
    int rest[KN_MAX_RANK];
    for (int i = 1; i < stage->rank; i++) rest[i - 1] = i;
    if (!needs_rows) kn_select_axes(stage, rest, stage->rank - 1);
}

static void write_root(builder *b, const kn_tensor *tensor, kn_location target) {
    if (tensor->kind == KN_TENSOR_REDUCE || tensor->kind == KN_TENSOR_FOLD) {
        write_reduction(b, tensor, target);
    } else if (tensor->kind == KN_TENSOR_SCATTER) {
        write_scatter(b, tensor, target);
    } else if (tensor->kind == KN_TENSOR_JOIN) {
        write_parts(b, tensor, target);
    } else if (tensor->kind == KN_TENSOR_RESHAPE) {
        target.strides = kn_c_strides(b->p->arena, tensor->args[0]);
        write_copy(b, tensor->args[0], target);
    } else {
        const motion *motions = begin(b, tensor, 0, tensor->segments);
        int term = compute(b, tensor, motions);
        kn_add_store(b->p, b->stage, term, access_to(b, tensor, target, motions));
    }
}

static void write_detour(builder *b, const kn_tensor *tensor, kn_location from, kn_location to) {
    const motion *motions = begin(b, tensor, 0, NULL);
    int term = kn_add_load(b->p, b->stage, access_to(b, tensor, from, motions));
    kn_add_store(b->p, b->stage, term, access_to(b, tensor, to, motions));
    b->stage->runs_last = true;
}

void kn_make_statements(kn_planner *p) {
    const kn_lowered *lowered = p->request->lowered;
    builder b = {p, kn_find_roots(p)};
    for (size_t id = 0; id < lowered->tensor_count; id++) {
        if (b.roots.tensors[id].is_computed)
            write_root(&b, lowered->tensors[id], b.roots.tensors[id].location);
    }
    for (size_t i = 0; i < p->request->output_count; i++) {
        if (b.roots.needs_copy[i]) write_copy(&b, lowered->outputs[i], b.roots.outputs[i]);
    }
    for (size_t i = 0; i < p->request->output_count; i++) {
        if (b.roots.outputs[i].buffer && b.roots.outputs[i].buffer != b.roots.finals[i].buffer)
            write_detour(&b, lowered->outputs[i], b.roots.outputs[i], b.roots.finals[i]);
    }
    KN_EACH(stage, p->stages) {
        if ((*stage)->segments && !p->request->general) settle_rows(*stage);
    }
}
