#include "rewrite/sparse/analysis.h"

#include "rewrite/fold.h"
#include "rewrite/sparse/recipes.h"

/* A set of a MAP's operands has one bit for each. */
enum {
    CONDITION = 1 << 0,
    IF_TRUE = 1 << 1,
    IF_FALSE = 1 << 2,
    ALL_OPERANDS = CONDITION | IF_TRUE | IF_FALSE
};

/* Of a tensor that has been analyzed. */
static const kn_sparsity *known(const kn_sparse_analysis *analysis, const kn_tensor *tensor) {
    return &analysis->sparsities.items[tensor->id];
}

static bool is_zero(kn_number number, kerna_dtype dtype) {
    return kn_is_float(dtype) ? number.real == 0 : number.integer == 0;
}

/* Only in these may duplicate entries be added after the work on them: narrower sums round or wrap first. */
static bool is_wide_float(kerna_dtype dtype) {
    return dtype == KERNA_FLOAT32 || dtype == KERNA_FLOAT64;
}

static kn_sparsity of_input(kn_sparse_analysis *analysis, const kn_tensor *input) {
    const kerna_pattern *given = analysis->inputs[input->index].pattern;
    if (!given) return (kn_sparsity){0};
    int row_axis = kn_row_axis_of(given->format);
    return (kn_sparsity){
        .support = kn_pattern_support(analysis, kn_input_pattern(analysis, input->index), row_axis),
        .is_known = true,
        .is_sparse = true,
        .is_linear = is_wide_float(input->dtype),
        .row_axis = row_axis,
        .source = input->index,
    };
}

static kn_sparsity of_selection(kn_sparse_analysis *analysis, const kn_tensor *selection) {
    kn_sparsity picked = *known(analysis, selection->args[0]);
    picked.support = kn_pattern_support(analysis, selection->index, picked.row_axis);
    return picked;
}

/* For elements that are rearranged in a way that no pattern describes. */
static kn_sparsity without_support(kn_sparse_analysis *analysis, const kn_sparsity *source) {
    if (source->is_sparse)
        kn_builder_reject(
            analysis->builder, KERNA_ERROR_UNSUPPORTED,
            "reshaping a sparse matrix is not supported: do it before the call, or on toarray()");
    return (kn_sparsity){.why_dense = source->why_dense};
}

static kn_sparsity of_view(kn_sparse_analysis *analysis, const kn_tensor *view) {
    kn_sparsity seen = *known(analysis, view->args[0]);
    if (!seen.support) return seen;
    if (kn_index_map_has_window(*view->map)) return without_support(analysis, &seen);
    const kn_support *support = kn_view_support(analysis, view, seen.support);
    if (!support) return without_support(analysis, &seen);
    seen.support = support;
    if (seen.row_axis != KN_NO_AXIS) seen.row_axis = kn_followed_axis(view->map->subscripts[seen.row_axis]);
    return seen;
}

/* An absent factor makes a product absent, whatever the other is. Returns the elements at which all such
 * operands are present, or NULL if there are none. */
static const kn_support *support_of_factors(kn_sparse_analysis *analysis, const kn_tensor *map) {
    static const unsigned keeps_absent[KN_MAX_ARGUMENTS] = {KN_KEEPS_FIRST_ABSENT, KN_KEEPS_SECOND_ABSENT};
    const kn_support *support = NULL;
    for (int i = 0; i < map->arg_count; i++) {
        const kn_sparsity *arg = known(analysis, map->args[i]);
        if (arg->is_sparse && kn_ops[map->op].flags & keeps_absent[i])
            support = kn_join_supports(analysis, KN_SUPPORT_INTERSECTION, support, arg->support);
    }
    return support;
}

/* These two work out a MAP's rest value, and return the operands that it depends on. */

/* A choice may be known though one branch is not, or though its condition is not. */
static unsigned find_rest_of_choice(const kn_sparse_analysis *analysis, const kn_tensor *map,
                                    kn_sparsity *result) {
    const kn_sparsity *condition = known(analysis, map->args[0]), *if_true = known(analysis, map->args[1]),
                      *if_false = known(analysis, map->args[2]);
    bool is_true = condition->rest.integer != 0;
    const kn_sparsity *chosen = is_true ? if_true : if_false;
    result->rest = chosen->rest;
    result->is_known = condition->is_known && chosen->is_known;
    if (result->is_known) return CONDITION | (is_true ? IF_TRUE : IF_FALSE);
    bool have_same_bits = if_true->rest.integer == if_false->rest.integer;
    result->is_known = if_true->is_known && if_false->is_known && have_same_bits;
    return result->is_known ? IF_TRUE | IF_FALSE : ALL_OPERANDS;
}

static unsigned find_rest(const kn_sparse_analysis *analysis, const kn_tensor *map, kn_sparsity *result) {
    if (map->op == KN_OP_WHERE) return find_rest_of_choice(analysis, map, result);
    kn_number operands[KN_MAX_ARGUMENTS] = {0};
    bool are_known = true;
    for (int i = 0; i < map->arg_count; i++) {
        operands[i] = known(analysis, map->args[i])->rest;
        are_known &= known(analysis, map->args[i])->is_known;
    }
    result->is_known = are_known && kn_evaluate_map(analysis->target, map, operands, &result->rest);
    return ALL_OPERANDS;
}

/* The support and the rest value of a MAP. */
static kn_sparsity outside_entries(kn_sparse_analysis *analysis, const kn_tensor *map) {
    kn_sparsity result = {support_of_factors(analysis, map), .is_known = true, .row_axis = KN_NO_AXIS};
    if (result.support) return result;
    unsigned operands = find_rest(analysis, map, &result);
    for (int i = 0; i < map->arg_count; i++) {
        if (!(operands >> i & 1)) continue;
        const kn_support *own = known(analysis, map->args[i])->support;
        result.support = kn_join_supports(analysis, KN_SUPPORT_UNION, result.support, own);
    }
    return result;
}

static bool is_linear(const kn_sparse_analysis *analysis, const kn_tensor *map) {
    const kn_sparsity *a = known(analysis, map->args[0]), *b = known(analysis, map->args[map->arg_count - 1]);
    if (map->op == KN_OP_NEGATIVE || map->op == KN_OP_CAST) return a->is_linear && is_wide_float(map->dtype);
    if (kn_ops[map->op].flags & KN_ADDS) return a->is_linear && b->is_linear && a->support == b->support;
    if (map->op == KN_OP_MULTIPLY && b->is_linear && !a->support) return true;
    return (map->op == KN_OP_MULTIPLY || map->op == KN_OP_DIVIDE) && a->is_linear && !b->support;
}

/* For `kerna dump`. */
static const char *why_dense(kn_sparse_analysis *analysis, const kn_tensor *map, const kn_sparsity *result) {
    kn_arena *scratch = analysis->builder->scratch;
    const char *op = kn_ops[map->op].name;
    if (!analysis->sparse->verdicts) return NULL;
    if (!result->is_known)
        return kn_arena_format(scratch, "where entries are absent, %s depends on a dense or scalar input",
                               op);
    return kn_arena_format(scratch, "where entries are absent, %s gives %g", op,
                           kn_is_float(map->dtype) ? result->rest.real : (double)result->rest.integer);
}

static kn_sparsity of_map(kn_sparse_analysis *analysis, const kn_tensor *map) {
    kn_sparsity result = outside_entries(analysis, map);
    bool has_sparse_operand = false;
    for (int i = map->arg_count - 1; i >= 0; i--) { /* backwards, so that the first operand wins */
        const kn_sparsity *arg = known(analysis, map->args[i]);
        if (arg->support) {
            result.row_axis = arg->row_axis;
            result.source = arg->source;
        }
        if (arg->why_dense) result.why_dense = arg->why_dense;
        has_sparse_operand |= arg->is_sparse;
    }
    if (kn_is_copy(map)) /* the mark of kn_mark_dense */
        return (kn_sparsity){result.support, .row_axis = result.row_axis, .source = result.source,
                             .why_dense = "toarray asks for it"};
    result.is_sparse = result.support && result.is_known && is_zero(result.rest, map->dtype);
    if (result.is_sparse) {
        result.rest = (kn_number){0}; /* and not a negative zero */
        result.is_linear = is_linear(analysis, map);
        result.why_dense = NULL;
    } else if (has_sparse_operand) {
        result.why_dense = why_dense(analysis, map, &result);
    }
    return result;
}

static kn_sparsity analyze(kn_sparse_analysis *analysis, const kn_tensor *tensor) {
    switch (tensor->kind) {
    case KN_TENSOR_INPUT: return of_input(analysis, tensor);
    case KN_TENSOR_SCALAR:
        return (kn_sparsity){
            .is_known = tensor->origin == KN_FROM_TEXT,
            .rest = kn_number_decode(analysis->builder->slots.items[tensor->index], tensor->dtype)};
    case KN_TENSOR_CONSTANT:
        return (kn_sparsity){.is_known = true, .rest = kn_number_decode(tensor->bits, tensor->dtype)};
    case KN_TENSOR_SELECT: return of_selection(analysis, tensor);
    case KN_TENSOR_READ:
        if (tensor->is_view) return of_view(analysis, tensor);
        return (kn_sparsity){.why_dense = "only whole rows or columns of a sparse matrix are sparse"};
    case KN_TENSOR_RESHAPE: return without_support(analysis, known(analysis, tensor->args[0]));
    case KN_TENSOR_MAP: return of_map(analysis, tensor);
    case KN_TENSOR_REDUCE: return (kn_sparsity){.why_dense = "reductions give dense arrays"};
    default: return (kn_sparsity){0};
    }
}

void kn_analyze_sparsity(kn_sparse_analysis *analysis) {
    kn_builder *builder = analysis->builder;
    while (analysis->sparse && analysis->sparsities.count < builder->tensors.count)
        KN_PUSH(builder->scratch, analysis->sparsities,
                analyze(analysis, builder->tensors.items[analysis->sparsities.count]));
}

const kn_sparsity *kn_sparsity_of(kn_sparse_analysis *analysis, const kn_tensor *tensor) {
    static const kn_sparsity dense;
    if (!analysis->sparse) return &dense;
    kn_analyze_sparsity(analysis);
    return known(analysis, tensor);
}

const kn_tensor *kn_mark_dense(kn_sparse_analysis *analysis, const kn_tensor *x) {
    return kn_support_of(analysis, x) ? kn_tensor_map(analysis->builder, KN_OP_CAST, x->dtype, &x) : x;
}
