/* Sees tensors from frames. Work that involves a sparse operand, or has its shape, moves into the frame. All
 * other work stays as it is, and its results are gathered. */
#include "rewrite/rewrite.h"

static const kn_frame *intern_frame(kn_rewriter *r, const kn_frame *draft) {
    int64_t key[3 + KN_MAX_RANK] = {-1, draft->kind, (int64_t)draft->pattern};
    memcpy(key + 3, draft->shape, draft->rank * sizeof *key);
    size_t *known = kn_map_at(r->arena, &r->seen, key, (3 + draft->rank) * sizeof *key);
    if (!*known) *known = (uintptr_t)KN_COPY(r->arena, draft, 1);
    if (draft->kind == KN_FRAME_ENTRIES) {
        kn_recipe *recipe = kn_recipe_at(r->lowerer, draft->pattern);
        int64_t weight = 1;
        for (int axis = 1; axis < draft->rank; axis++) weight *= draft->shape[axis];
        recipe->weight = KN_MAX(recipe->weight, weight);
    }
    return (const kn_frame *)*known;
}

static kn_pick add_axis(const kn_rewriter *r, kn_frame *frame, int64_t extent) {
    if (frame->rank == KN_MAX_RANK)
        kn_reject(r->lowerer, KERNA_ERROR_LIMIT, "the result passes the limit of %d axes", KERNA_MAX_RANK);
    frame->shape[frame->rank] = extent;
    return (kn_pick){0, 1, frame->rank++};
}

/* Along an axis of extent 1 there is nothing to pick. */
static kn_placement place(const kn_tensor *tensor, const kn_frame *frame, kn_pick *picks) {
    for (int axis = 0; axis < tensor->rank; axis++) {
        if (tensor->shape[axis] == 1) picks[axis] = (kn_pick){0};
    }
    return (kn_placement){frame, picks};
}

kn_placement kn_in_place(kn_rewriter *r, const kn_tensor *tensor, kn_frame_kind kind) {
    kn_frame frame = {kind};
    kn_pick *picks = KN_NEW(r->arena, kn_pick, tensor->rank);
    for (int axis = 0; axis < tensor->rank; axis++) picks[axis] = add_axis(r, &frame, tensor->shape[axis]);
    return place(tensor, intern_frame(r, &frame), picks);
}

kn_placement kn_at_entries(kn_rewriter *r, const kn_tensor *tensor, size_t pattern, const int axes[2]) {
    kn_frame frame = {KN_FRAME_ENTRIES, pattern, 1, {kn_facts_of(r, pattern)->entries}};
    kn_pick *picks = KN_NEW(r->arena, kn_pick, tensor->rank);
    for (int axis = 0; axis < tensor->rank; axis++) {
        if (axis == axes[0] || axis == axes[1])
            picks[axis] = (kn_pick){0, 1, axis == axes[0] ? KN_FROM_ROW : KN_FROM_COLUMN};
        else if (tensor->shape[axis] != 1)
            picks[axis] = add_axis(r, &frame, tensor->shape[axis]);
    }
    return place(tensor, intern_frame(r, &frame), picks);
}

static kn_placement through_view(kn_rewriter *r, const kn_tensor *view, kn_placement at) {
    kn_pick *picks = KN_NEW(r->arena, kn_pick, view->args[0]->rank);
    for (int axis = 0; axis < view->args[0]->rank; axis++) picks[axis].start = view->view.start[axis];
    for (int axis = 0; axis < view->rank; axis++) {
        kn_view_axis along = view->view.axes[axis];
        kn_pick outer = at.picks[axis];
        if (along.step)
            picks[along.axis] = (kn_pick){picks[along.axis].start + along.step * outer.start,
                                          along.step * outer.step, outer.from};
    }
    return place(view->args[0], at.frame, picks);
}

/* The frame gains the reduced axes, at its end. */
static kn_placement through_reduction(kn_rewriter *r, const kn_tensor *reduce, kn_placement at) {
    kn_frame frame = *at.frame;
    kn_pick *picks = KN_COPY(r->arena, at.picks, reduce->rank);
    for (int axis = 0; axis < reduce->rank; axis++) {
        if (reduce->reduced & kn_axis_bit(axis))
            picks[axis] = add_axis(r, &frame, reduce->args[0]->shape[axis]);
    }
    return place(reduce->args[0], intern_frame(r, &frame), picks);
}

static const kn_tensor *reduce_in_frame(kn_rewriter *r, const kn_tensor *reduce, const kn_tensor *x, int rank,
                                        const kn_frame *inner) {
    int64_t shape[KN_MAX_RANK];
    for (int axis = 0; axis < inner->rank; axis++)
        shape[axis] = axis >= rank ? inner->shape[axis] : x->rank ? x->shape[axis] : 1;
    uint64_t added = kn_axis_bit(inner->rank) - kn_axis_bit(rank);
    x = kn_tensor_broadcast(r->lowerer, x, shape, inner->rank);
    return kn_tensor_squeeze(r->lowerer,
                             kn_tensor_reduce(r->lowerer, reduce->reduction, reduce->dtype, x, added), added);
}

static const kn_tensor *map_in_frame(kn_rewriter *r, const kn_tensor *map, const kn_tensor *const *args,
                                     kn_placement at) {
    kn_sparsity sparsity = kn_sparsity_in(r, map);
    const kn_tensor *value = map->op == KN_OP_CAST ? kn_tensor_cast(r->lowerer, args[0], map->dtype)
                                                   : kn_tensor_map(r->lowerer, map->op, map->dtype, args);
    if (map->name && !value->name) r->lowerer->tensors.items[value->id]->name = map->name;
    bool is_zero_anyway = kn_ops[map->op].flags & KN_ADDS || map->op == KN_OP_CAST;
    for (int i = 0; i < map->arg_count; i++) is_zero_anyway &= kn_sparsity_in(r, map->args[i]).is_absent;
    return sparsity.is_absent && !is_zero_anyway ? kn_zero_if_absent(r, value, sparsity.support, at) : value;
}

static bool spans_pattern(const kn_tensor *tensor, kn_placement at) {
    int seen = 0;
    for (int axis = 0; axis < tensor->rank; axis++) seen += at.picks[axis].step && at.picks[axis].from < 0;
    return seen == 2;
}

/* A tensor to be seen. The walk keeps its own stack, since a program may be one very long chain. */
typedef struct request {
    const kn_tensor *tensor;
    kn_placement at;
} request;

typedef KN_LIST(request) requests;

static request request_for(const kn_rewriter *r, const kn_tensor *tensor, kn_placement at) {
    bool is_replaced = tensor->id < r->original_count && !kn_sparsity_in(r, tensor).support;
    return (request){is_replaced ? r->dense[tensor->id] : tensor, at};
}

static size_t *answer_to(kn_rewriter *r, request asked) {
    int64_t key[2 + 3 * KN_MAX_RANK] = {(int64_t)asked.tensor->id, (intptr_t)asked.at.frame}, *next = key + 2;
    for (const kn_pick *pick = asked.at.picks; pick < asked.at.picks + asked.tensor->rank; pick++) {
        *next++ = pick->start;
        *next++ = pick->step;
        *next++ = pick->step ? pick->from : 0;
    }
    return kn_map_at(r->arena, &r->seen, key, (size_t)(next - key) * sizeof *key);
}

/* Returns NULL if it first needs arguments, which it has then put on the stack. */
static const kn_tensor *try_seeing(kn_rewriter *r, request asked, requests *stack) {
    const kn_tensor *tensor = asked.tensor, *args[3] = {0};
    kn_placement at = asked.at, inner = at;
    kn_sparsity sparsity = kn_sparsity_in(r, tensor);
    bool is_choice = tensor->kind == KN_TENSOR_MAP && tensor->op == KN_OP_WHERE;
    if (at.frame->kind == KN_FRAME_ABSENT && (sparsity.is_absent || (sparsity.is_known && is_choice)))
        return kn_number_tensor(r, sparsity.rest, tensor->dtype);
    if (sparsity.support && (tensor->kind == KN_TENSOR_INPUT || tensor->kind == KN_TENSOR_SELECT))
        return kn_see_input(r, tensor, sparsity.support, at);
    bool computes = tensor->kind == KN_TENSOR_MAP || tensor->kind == KN_TENSOR_REDUCE;
    if (tensor->kind != KN_TENSOR_VIEW && !sparsity.support && !(computes && spans_pattern(tensor, at)))
        return kn_gather(r, tensor, at);

    if (tensor->kind != KN_TENSOR_MAP) inner = (computes ? through_reduction : through_view)(r, tensor, at);
    size_t waiting = stack->count;
    for (int i = 0; i < tensor->arg_count; i++) {
        request arg = request_for(r, tensor->args[i], inner);
        if (!(args[i] = (const kn_tensor *)*answer_to(r, arg))) KN_PUSH(r->arena, *stack, arg);
    }
    if (stack->count > waiting || !args[0]) return NULL;
    if (tensor->kind == KN_TENSOR_MAP) return map_in_frame(r, tensor, args, at);
    return computes ? reduce_in_frame(r, tensor, args[0], at.frame->rank, inner.frame) : args[0];
}

const kn_tensor *kn_see(kn_rewriter *r, const kn_tensor *tensor, kn_placement at) {
    requests stack = {0};
    request first =
        request_for(r, tensor, place(tensor, at.frame, KN_COPY(r->arena, at.picks, tensor->rank)));
    KN_PUSH(r->arena, stack, first);
    while (stack.count) {
        request asked = stack.items[stack.count - 1];
        const kn_tensor *seen = (const kn_tensor *)*answer_to(r, asked);
        if (!seen && !(seen = try_seeing(r, asked, &stack))) continue;
        *answer_to(r, asked) = (uintptr_t)seen;
        stack.count--;
    }
    return (const kn_tensor *)*answer_to(r, first);
}

const kn_tensor *kn_densify(kn_rewriter *r, const kn_tensor *tensor) {
    if (!kn_sparsity_in(r, tensor).support) return r->dense[tensor->id];
    bool is_empty = kn_count_along(tensor, kn_all_axes(tensor)) == 0;
    const kn_tensor *seen = is_empty ? kn_number_tensor(r, (kn_number){0}, tensor->dtype)
                                     : kn_see(r, tensor, kn_in_place(r, tensor, KN_FRAME_DENSE));
    return kn_tensor_broadcast(r->lowerer, seen, tensor->shape, tensor->rank);
}
