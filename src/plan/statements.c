/* Writes each stored tensor as a stage. Views sink to the loads, where they become offsets and strides. */
#include "plan/roots.h"

/* Along one axis of a tensor, a point of the stage is at start + step * its index along `axis`. */
typedef struct motion {
    int64_t start, step;
    int axis;
} motion;

typedef struct builder {
    kn_planner *p;
    kn_roots roots;
    kn_stage *stage;
    size_t loads;
} builder;

static kn_access access_to(const builder *b, const kn_tensor *tensor, kn_location location,
                           const motion *motions) {
    kn_access access = {location.buffer, tensor->dtype, .offset = location.offset,
                        .strides = KN_NEW(b->p->arena, int64_t, b->stage->rank)};
    for (int i = 0; i < tensor->rank; i++) {
        access.offset += motions[i].start * location.strides[i];
        if (motions[i].step) access.strides[motions[i].axis] += motions[i].step * location.strides[i];
    }
    return access;
}

static const motion *through_view(kn_arena *arena, const kn_tensor *view, const motion *motions) {
    motion *source = KN_NEW(arena, motion, view->args[0]->rank);
    for (int i = 0; i < view->args[0]->rank; i++) source[i].start = view->view.start[i];
    for (int i = 0; i < view->rank; i++) {
        kn_view_axis axis = view->view.axes[i];
        if (axis.step && view->shape[i] > 1) {
            source[axis.axis] = (motion){source[axis.axis].start + axis.step * motions[i].start,
                                         axis.step * motions[i].step, motions[i].axis};
        }
    }
    return source;
}

static int term_of(builder *b, const kn_tensor *tensor, const motion *motions, size_t use);

static int compute_map(builder *b, const kn_tensor *map, const motion *motions) {
    kn_term term = {KN_TERM_OPERATION, map->dtype, map->op};
    for (int i = 0; i < map->arg_count; i++)
        term.args[i] = term_of(b, map->args[i], motions, map->id * KN_COUNT(map->args) + (size_t)i + 1);
    return kn_add_term(b->p, b->stage, term);
}

/* Each use of a scalar has its own load, so that a kernel is the same whether or not two are equal. In the
 * general plan that goes for every load. */
static int term_of(builder *b, const kn_tensor *tensor, const motion *motions, size_t use) {
    kn_location location = b->roots.tensors[tensor->id].location;
    if (tensor->kind == KN_TENSOR_CONSTANT)
        return kn_add_term(b->p, b->stage, (kn_term){KN_TERM_CONSTANT, tensor->dtype, .bits = tensor->bits});
    if (tensor->kind == KN_TENSOR_VIEW && !location.buffer)
        return term_of(b, tensor->args[0], through_view(b->p->arena, tensor, motions), use);
    if (tensor->kind == KN_TENSOR_MAP && !location.buffer) return compute_map(b, tensor, motions);
    static const int64_t counting[KN_MAX_RANK] = {1};
    if (tensor->kind == KN_TENSOR_RANGE) location.strides = counting;
    kn_access access = access_to(b, tensor, location, motions);
    if (b->p->request->general)
        access.use = ++b->loads;
    else if (location.buffer && location.buffer->home == KN_HOME_SCALARS)
        access.use = use;
    return kn_add_load(b->p, b->stage, access);
}

/* Starts a stage over a tensor's points, and returns how the tensor moves with them. */
static const motion *begin(builder *b, const kn_tensor *tensor, uint64_t reduced) {
    kn_axis axes[KN_MAX_RANK];
    motion *motions = KN_NEW(b->p->arena, motion, tensor->rank);
    int rank = 0;
    for (int i = 0; i < tensor->rank; i++) {
        if (tensor->shape[i] == 1 && !b->p->request->general) continue;
        motions[i] = (motion){0, 1, rank};
        axes[rank++] = (kn_axis){tensor->shape[i], reduced >> i & 1, .shared = KN_NONE, .tile = KN_NONE};
    }
    b->stage = kn_stage_new(b->p, axes, rank);
    KN_PUSH(b->p->arena, b->p->stages, b->stage);
    return motions;
}

static void write_copy(builder *b, const kn_tensor *tensor, kn_location target) {
    const motion *motions = begin(b, tensor, 0);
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
    const motion *motions = begin(b, reduce->args[0], reduce->reduced);
    kn_result result = {term_of(b, reduce->args[0], motions, 0), .reduces = true,
                        .reduction = reduce->reduction, .position = KN_NONE, .best_access = KN_NONE};
    if (kn_finds_position(&result)) result.position = position_term(b, reduce->args[0]->dtype);
    kn_access store = access_to(b, reduce, target, motions);
    store.stores = true;
    for (int i = 0; i < b->stage->rank; i++) store.strides[i] *= !b->stage->axes[i].reduced;
    result.access = kn_add_access(b->p, b->stage, store);
    KN_PUSH(b->p->arena, b->stage->results, result);
}

static void write_root(builder *b, const kn_tensor *tensor, kn_location target) {
    if (tensor->kind == KN_TENSOR_REDUCE) {
        write_reduction(b, tensor, target);
    } else if (tensor->kind == KN_TENSOR_RESHAPE) {
        target.strides = kn_c_strides(b->p->arena, tensor->args[0]);
        write_copy(b, tensor->args[0], target);
    } else {
        const motion *motions = begin(b, tensor, 0);
        int term = compute_map(b, tensor, motions);
        kn_add_store(b->p, b->stage, term, access_to(b, tensor, target, motions));
    }
}

static void write_detour(builder *b, const kn_tensor *tensor, kn_location from, kn_location to) {
    const motion *motions = begin(b, tensor, 0);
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
}
