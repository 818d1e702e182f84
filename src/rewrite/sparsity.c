#include "rewrite/sparsity.h"

#include "rewrite/recipes.h"

static const kn_sparsity *known(const kn_lowerer *lowerer, const kn_tensor *tensor) {
    return &lowerer->sparsities.items[tensor->id];
}

static bool is_zero(kn_number number, kerna_dtype dtype) {
    return kn_is_float(dtype) ? number.real == 0 : number.integer == 0;
}

static bool is_wide_float(kerna_dtype dtype) {
    return dtype == KERNA_FLOAT32 || dtype == KERNA_FLOAT64;
}

static kn_sparsity of_input(kn_lowerer *lowerer, const kn_tensor *input) {
    const kerna_pattern *given = lowerer->request->inputs[input->index].pattern;
    if (!given) return (kn_sparsity){0};
    const kn_support *support =
        kn_pattern_support(lowerer, kn_input_pattern(lowerer, input->index), given->format == KERNA_CSC);
    return (kn_sparsity){support,          true,        .is_absent = true, is_wide_float(input->dtype),
                         support->axes[0], input->index};
}

static kn_sparsity of_selection(kn_lowerer *lowerer, const kn_tensor *selection) {
    kn_sparsity picked = *known(lowerer, selection->args[0]);
    picked.support = kn_pattern_support(lowerer, selection->index, picked.row_axis);
    return picked;
}

static kn_sparsity without_support(kn_lowerer *lowerer, const kn_sparsity *source) {
    if (source->is_absent)
        kn_reject(lowerer, KERNA_ERROR_UNSUPPORTED,
                  "reshaping a sparse matrix is not supported: do it before the call, or on toarray()");
    return (kn_sparsity){.why_dense = source->why_dense};
}

static kn_sparsity of_view(kn_lowerer *lowerer, const kn_tensor *view) {
    kn_sparsity seen = *known(lowerer, view->args[0]);
    if (!seen.support) return seen;
    const kn_support *support = kn_view_support(lowerer, view, seen.support);
    if (!support) return without_support(lowerer, &seen);
    seen.support = support;
    seen.row_axis = kn_axis_in_view(view, seen.row_axis);
    return seen;
}

/* The elements at which every operand that keeps its absent entries absent is present, or NULL. */
static const kn_support *kept_support(kn_lowerer *lowerer, const kn_tensor *map) {
    const kn_support *support = NULL;
    for (int i = 0; i < KN_MIN(map->arg_count, 2); i++) {
        const kn_sparsity *arg = known(lowerer, map->args[i]);
        if (arg->is_absent && kn_ops[map->op].flags & KN_KEEPS_FIRST_ABSENT << i)
            support = kn_join_supports(lowerer, KN_RECIPE_INTERSECTION, support, arg->support);
    }
    return support;
}

/* The value may be known though a branch or the condition is not. Returns the operands that it rests on. */
static unsigned settle_choice(const kn_lowerer *lowerer, const kn_tensor *map, kn_sparsity *result) {
    const kn_sparsity *condition = known(lowerer, map->args[0]), *yes = known(lowerer, map->args[1]),
                      *no = known(lowerer, map->args[2]);
    int branch = condition->rest.integer ? 1 : 2;
    const kn_sparsity *chosen = branch == 1 ? yes : no;
    result->rest = chosen->rest;
    result->is_known = chosen->is_known;
    if (condition->is_known && chosen->is_known) return 1U | 1U << branch;
    result->is_known = yes->is_known && no->is_known && yes->rest.integer == no->rest.integer;
    return result->is_known ? 6 : 7;
}

static void evaluate_at_zero(kn_lowerer *lowerer, const kn_tensor *map, kn_sparsity *result) {
    kn_number operands[3] = {0};
    result->is_known = true;
    for (int i = 0; i < map->arg_count; i++) {
        operands[i] = known(lowerer, map->args[i])->rest;
        result->is_known &= known(lowerer, map->args[i])->is_known;
    }
    unsigned used = map->op == KN_OP_WHERE ? settle_choice(lowerer, map, result) : 7;
    if (map->op != KN_OP_WHERE && result->is_known)
        result->is_known = kn_evaluate_map(lowerer->request->target, map, operands, &result->rest);
    for (int i = 0; i < map->arg_count; i++) {
        if (used >> i & 1)
            result->support = kn_join_supports(lowerer, KN_RECIPE_UNION, result->support,
                                               known(lowerer, map->args[i])->support);
    }
}

static bool is_linear(const kn_lowerer *lowerer, const kn_tensor *map) {
    const kn_sparsity *a = known(lowerer, map->args[0]), *b = known(lowerer, map->args[map->arg_count - 1]);
    if (map->op == KN_OP_NEGATIVE || map->op == KN_OP_CAST) return a->is_linear && is_wide_float(map->dtype);
    if (kn_ops[map->op].flags & KN_ADDS) return a->is_linear && b->is_linear && a->support == b->support;
    if (map->op == KN_OP_MULTIPLY && b->is_linear && !a->support) return true;
    return (map->op == KN_OP_MULTIPLY || map->op == KN_OP_DIVIDE) && a->is_linear && !b->support;
}

static const char *why_dense(kn_lowerer *lowerer, const kn_tensor *map, const kn_sparsity *result) {
    const char *op = kn_ops[map->op].name;
    if (!lowerer->request->sparse->verdicts) return NULL;
    if (!result->is_known)
        return kn_arena_format(lowerer->arena,
                               "where entries are absent, %s depends on a dense or scalar input", op);
    return kn_arena_format(lowerer->arena, "where entries are absent, %s gives %g", op,
                           kn_is_float(map->dtype) ? result->rest.real : (double)result->rest.integer);
}

static kn_sparsity of_map(kn_lowerer *lowerer, const kn_tensor *map) {
    kn_sparsity result = {kept_support(lowerer, map), true, .row_axis = KN_NO_AXIS};
    if (!result.support) evaluate_at_zero(lowerer, map, &result);
    bool has_sparse_operand = false;
    for (int i = map->arg_count - 1; i >= 0; i--) {
        const kn_sparsity *arg = known(lowerer, map->args[i]);
        if (arg->support) {
            result.row_axis = arg->row_axis;
            result.source = arg->source;
        }
        if (arg->why_dense) result.why_dense = arg->why_dense;
        has_sparse_operand |= arg->is_absent;
    }
    if (map->op == KN_OP_CAST && map->dtype == map->args[0]->dtype)
        return (kn_sparsity){result.support, .row_axis = result.row_axis, result.source,
                             .why_dense = "toarray asks for it"};
    result.is_absent = result.support && result.is_known && is_zero(result.rest, map->dtype);
    if (result.is_absent) {
        result.rest = (kn_number){0};
        result.is_linear = is_linear(lowerer, map);
        result.why_dense = NULL;
    } else if (has_sparse_operand) {
        result.why_dense = why_dense(lowerer, map, &result);
    }
    return result;
}

static kn_sparsity analyze(kn_lowerer *lowerer, const kn_tensor *tensor) {
    switch (tensor->kind) {
    case KN_TENSOR_INPUT: return of_input(lowerer, tensor);
    case KN_TENSOR_SCALAR:
        return (kn_sparsity){.is_known = tensor->is_literal,
                             kn_decode(lowerer->slots.items[tensor->index], tensor->dtype)};
    case KN_TENSOR_CONSTANT: return (kn_sparsity){.is_known = true, kn_decode(tensor->bits, tensor->dtype)};
    case KN_TENSOR_SELECT: return of_selection(lowerer, tensor);
    case KN_TENSOR_GATHER:
        return (kn_sparsity){.why_dense = "only whole rows or columns of a sparse matrix are sparse"};
    case KN_TENSOR_VIEW: return of_view(lowerer, tensor);
    case KN_TENSOR_RESHAPE: return without_support(lowerer, known(lowerer, tensor->args[0]));
    case KN_TENSOR_MAP: return of_map(lowerer, tensor);
    case KN_TENSOR_REDUCE: return (kn_sparsity){.why_dense = "reductions give dense arrays"};
    default: return (kn_sparsity){0};
    }
}

void kn_analyze_sparsity(kn_lowerer *lowerer) {
    while (lowerer->request->sparse && lowerer->sparsities.count < lowerer->tensors.count)
        KN_PUSH(lowerer->arena, lowerer->sparsities,
                analyze(lowerer, lowerer->tensors.items[lowerer->sparsities.count]));
}

const kn_sparsity *kn_sparsity_of(kn_lowerer *lowerer, const kn_tensor *tensor) {
    static const kn_sparsity dense;
    kn_analyze_sparsity(lowerer);
    return lowerer->request->sparse ? known(lowerer, tensor) : &dense;
}
