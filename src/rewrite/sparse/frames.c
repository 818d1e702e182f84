/* Sees tensors from frames. Work that involves a sparse operand, or has its shape, moves into the frame: it
 * is done again on what its arguments look like from there. All other work stays as it is, and its results
 * are gathered. */
#include "rewrite/sparse/rewriter.h"

/* Frames and viewpoints */

static const kn_frame *intern_frame(kn_rewriter *r, const kn_frame *draft) {
    int64_t key[2 + KN_MAX_RANK] = {draft->kind, (int64_t)draft->pattern};
    memcpy(key + 2, draft->shape, draft->rank * sizeof *key);
    size_t *known = kn_map_at(r->scratch, &r->frames, key, (2 + draft->rank) * sizeof *key);
    if (!*known) *known = (uintptr_t)KN_COPY(r->scratch, draft, 1);
    if (draft->kind == KN_FRAME_ENTRIES) { /* the host sizes tasks by the work for each entry */
        kn_recipe *recipe = kn_recipe_at(r->analysis, draft->pattern);
        int64_t weight = 1;
        for (int axis = 1; axis < draft->rank; axis++) weight *= draft->shape[axis];
        recipe->weight = KN_MAX(recipe->weight, weight);
    }
    return (const kn_frame *)*known;
}

/* Returns the subscript that follows the new axis. */
static kn_subscript add_axis(const kn_rewriter *r, kn_frame *frame, int64_t extent) {
    if (frame->rank == KN_MAX_RANK)
        kn_builder_reject(r->builder, KERNA_ERROR_LIMIT, "the result passes the limit of %d axes",
                          KERNA_MAX_RANK);
    frame->shape[frame->rank] = extent;
    return kn_subscript_along(frame->rank++);
}

/* Along an axis of extent 1 there is nothing to choose, so this clears the map's subscripts there. */
static kn_viewpoint viewpoint_on(const kn_tensor *tensor, const kn_frame *frame, kn_index_map map) {
    for (int axis = 0; axis < tensor->rank; axis++)
        if (tensor->shape[axis] == 1) map.subscripts[axis] = (kn_subscript){0};
    return (kn_viewpoint){frame, map};
}

kn_subscript kn_entry_subscript(kn_rewriter *r, size_t pattern, int which) {
    const kn_recipe *recipe = kn_recipe_at(r->analysis, pattern);
    int64_t count = which == KN_ENTRY_ROW ? recipe->rows : recipe->columns;
    kn_subscript subscript = {0};
    kn_subscript_add(r->scratch, &subscript, 1, kn_index_coordinate(which, count));
    return subscript;
}

kn_viewpoint kn_at_elements(kn_rewriter *r, const kn_tensor *tensor, kn_frame_kind kind) {
    kn_frame frame = {kind};
    kn_index_map map = kn_index_map_new(r->scratch, tensor->rank);
    for (int axis = 0; axis < tensor->rank; axis++)
        map.subscripts[axis] = add_axis(r, &frame, tensor->shape[axis]);
    return viewpoint_on(tensor, intern_frame(r, &frame), map);
}

kn_viewpoint kn_at_entries(kn_rewriter *r, const kn_tensor *tensor, size_t pattern, const int axes[2]) {
    kn_frame frame = {KN_FRAME_ENTRIES, pattern, 1, {kn_facts_of(r, pattern)->entries}};
    kn_index_map map = kn_index_map_new(r->scratch, tensor->rank);
    for (int axis = 0; axis < tensor->rank; axis++) {
        if (axis == axes[0])
            map.subscripts[axis] = kn_entry_subscript(r, pattern, KN_ENTRY_ROW);
        else if (axis == axes[1])
            map.subscripts[axis] = kn_entry_subscript(r, pattern, KN_ENTRY_COLUMN);
        else if (tensor->shape[axis] != 1)
            map.subscripts[axis] = add_axis(r, &frame, tensor->shape[axis]);
    }
    return viewpoint_on(tensor, intern_frame(r, &frame), map);
}

/* The frame gains the reduced axes, at its end. */
static kn_viewpoint beneath_reduction(kn_rewriter *r, const kn_tensor *reduce, kn_viewpoint at) {
    kn_frame frame = *at.frame;
    kn_index_map map = kn_index_map_copy(r->scratch, at.map);
    for (int axis = 0; axis < reduce->rank; axis++) {
        if (reduce->reduced & kn_axis_bit(axis))
            map.subscripts[axis] = add_axis(r, &frame, reduce->args[0]->shape[axis]);
    }
    return viewpoint_on(reduce->args[0], intern_frame(r, &frame), map);
}

/* The viewpoint on the arguments of a view, a MAP or a REDUCE. */
static kn_viewpoint beneath(kn_rewriter *r, const kn_tensor *tensor, kn_viewpoint at) {
    if (tensor->kind == KN_TENSOR_MAP) return at;
    if (tensor->kind == KN_TENSOR_REDUCE) return beneath_reduction(r, tensor, at);
    return viewpoint_on(tensor->args[0], at.frame, kn_index_map_compose(r->scratch, *tensor->map, at.map));
}

/* Doing work again in a frame */

const kn_tensor *kn_spread_in_frame(kn_rewriter *r, const kn_tensor *seen, const kn_frame *frame,
                                    uint64_t axes) {
    int64_t shape[KN_MAX_RANK];
    for (int axis = 0; axis < frame->rank; axis++) {
        int64_t own = seen->rank ? seen->shape[axis] : 1;
        shape[axis] = axes & kn_axis_bit(axis) ? frame->shape[axis] : own;
    }
    return kn_tensor_broadcast(r->builder, seen, shape, frame->rank);
}

/* `x` was seen from the inner frame, which is the outer one and then the reduced axes. */
static const kn_tensor *reduce_in_frame(kn_rewriter *r, const kn_tensor *reduce, const kn_tensor *x,
                                        const kn_frame *outer, const kn_frame *inner) {
    uint64_t added = kn_axis_bit(inner->rank) - kn_axis_bit(outer->rank);
    x = kn_spread_in_frame(r, x, inner, added);
    x = kn_tensor_reduce(r->builder, reduce->reduction, reduce->dtype, x, added);
    return kn_tensor_squeeze(r->builder, x, added);
}

/* Absent entries of the operands are seen as zeros. Sums and casts of those are zero too, but other results
 * need not be: 0 * inf is NaN, and -0.0 is not an absent entry. */
static bool gives_zero_by_itself(const kn_rewriter *r, const kn_tensor *map) {
    bool is_zero = kn_ops[map->op].flags & KN_ADDS || map->op == KN_OP_CAST;
    for (int i = 0; i < map->arg_count; i++) is_zero &= kn_sparsity_in(r, map->args[i]).is_sparse;
    return is_zero;
}

static const kn_tensor *map_in_frame(kn_rewriter *r, const kn_tensor *map, const kn_tensor *const *args,
                                     kn_viewpoint at) {
    kn_sparsity sparsity = kn_sparsity_in(r, map);
    const kn_tensor *value = map->op == KN_OP_CAST ? kn_tensor_cast(r->builder, args[0], map->dtype)
                                                   : kn_tensor_map(r->builder, map->op, map->dtype, args);
    kn_tensor_name(r->builder, value, map->name);
    if (!sparsity.is_sparse || gives_zero_by_itself(r, map)) return value;
    return kn_zero_if_absent(r, value, sparsity.support, at);
}

/* Whether a tensor varies with both the entry's row and its column, as `u @ v.T` does in `s * (u @ v.T)`.
 * Computed whole, it would be as large as the dense matrix. */
static bool spans_pattern(const kn_tensor *tensor, kn_viewpoint at) {
    bool follows_row = false, follows_column = false;
    for (int axis = 0; axis < tensor->rank; axis++) {
        follows_row |= kn_follows_row(at.map.subscripts[axis]);
        follows_column |= kn_follows_column(at.map.subscripts[axis]);
    }
    return follows_row && follows_column;
}

/* What is seen of a tensor without a look at its arguments; or NULL if it moves into the frame. */
static const kn_tensor *see_directly(kn_rewriter *r, const kn_tensor *tensor, kn_viewpoint at) {
    kn_sparsity sparsity = kn_sparsity_in(r, tensor);
    /* A choice's rest value may be known though an operand's is not. */
    bool is_known_choice = sparsity.is_known && tensor->kind == KN_TENSOR_MAP && tensor->op == KN_OP_WHERE;
    if (at.frame->kind == KN_FRAME_ABSENT && (sparsity.is_sparse || is_known_choice))
        return kn_tensor_number(r->builder, tensor->dtype, sparsity.rest);
    if (sparsity.support && (tensor->kind == KN_TENSOR_INPUT || tensor->kind == KN_TENSOR_SELECT))
        return kn_see_sparse(r, tensor, sparsity.support, at);
    /* A reduction over entries is in a frame of its own already, and cannot move to another. */
    bool computes = tensor->kind == KN_TENSOR_MAP ||
                    (tensor->kind == KN_TENSOR_REDUCE && !kn_entries_of(tensor->args[0]));
    /* A viewpoint pairs axes one to one, so it cannot take in a window's map. */
    bool is_plain_view = tensor->is_view && !kn_index_map_has_window(*tensor->map);
    bool moves = is_plain_view || sparsity.support || (computes && spans_pattern(tensor, at));
    return moves ? NULL : kn_see_dense(r, tensor, at);
}

/* The walk. It keeps its own stack, since a program may be one very long chain. */

typedef struct request {
    const kn_tensor *tensor;
    kn_viewpoint at;
} request;

typedef KN_LIST(request) requests;

/* Rewritten work may share an original tensor that was dead, and so has no replacement. */
static request request_for(const kn_rewriter *r, const kn_tensor *tensor, kn_viewpoint at) {
    bool is_replaced =
        tensor->id < r->original_count && !kn_sparsity_in(r, tensor).support && r->replacements[tensor->id];
    if (tensor->rank == 0) at.map.rank = 0; /* a MAP's scalar operand */
    return (request){is_replaced ? r->replacements[tensor->id] : tensor, at};
}

/* Where the address of what is seen is kept. It is 0 until that is known. */
static size_t *answer_to(kn_rewriter *r, request asked) {
    kn_hash map = kn_index_map_hash(asked.at.map);
    uint64_t key[] = {asked.tensor->id, (uintptr_t)asked.at.frame, map.low, map.high};
    return kn_map_at(r->scratch, &r->seen, key, sizeof key);
}

/* Returns NULL if it first needs arguments, which it has then put on the stack. */
static const kn_tensor *try_seeing(kn_rewriter *r, request asked, requests *stack) {
    const kn_tensor *tensor = asked.tensor, *direct = see_directly(r, tensor, asked.at);
    if (direct) return direct;
    kn_viewpoint inner = beneath(r, tensor, asked.at);
    const kn_tensor *args[KN_MAX_ARGUMENTS] = {0};
    size_t waiting = stack->count;
    for (int i = 0; i < tensor->arg_count; i++) {
        request arg = request_for(r, tensor->args[i], inner);
        args[i] = (const kn_tensor *)*answer_to(r, arg);
        if (!args[i]) KN_PUSH(r->scratch, *stack, arg);
    }
    if (stack->count > waiting || !args[0]) return NULL;
    if (tensor->kind == KN_TENSOR_MAP) return map_in_frame(r, tensor, args, asked.at);
    if (tensor->kind == KN_TENSOR_REDUCE)
        return reduce_in_frame(r, tensor, args[0], asked.at.frame, inner.frame);
    return args[0]; /* a view is all in the map */
}

const kn_tensor *kn_see(kn_rewriter *r, const kn_tensor *tensor, kn_viewpoint at) {
    requests stack = {0};
    at = viewpoint_on(tensor, at.frame, kn_index_map_copy(r->scratch, at.map));
    request first = request_for(r, tensor, at);
    KN_PUSH(r->scratch, stack, first);
    uint32_t statement = r->builder->statement;
    while (stack.count) {
        request asked = stack.items[stack.count - 1];
        const kn_tensor *seen = (const kn_tensor *)*answer_to(r, asked);
        r->builder->statement = statement;
        if (kn_sparsity_in(r, asked.tensor).support) kn_builder_stand_for(r->builder, asked.tensor);
        if (!seen) seen = try_seeing(r, asked, &stack);
        if (!seen) continue;
        *answer_to(r, asked) = (uintptr_t)seen;
        stack.count--;
    }
    r->builder->statement = statement;
    return (const kn_tensor *)*answer_to(r, first);
}

const kn_tensor *kn_densify(kn_rewriter *r, const kn_tensor *tensor) {
    if (!kn_sparsity_in(r, tensor).support) return r->replacements[tensor->id];
    const kn_tensor *seen = kn_element_count(tensor) == 0
                                ? kn_tensor_number(r->builder, tensor->dtype, (kn_number){0})
                                : kn_see(r, tensor, kn_at_elements(r, tensor, KN_FRAME_DENSE));
    return kn_tensor_broadcast(r->builder, seen, tensor->shape, tensor->rank);
}
