#include "rewrite/sparse/recipes.h"

/* Returns the place of an equal recipe, if there is one. `mark` stands for what the recipe's sources and
 * shape leave open: a selection's list, whether a mask is turned, or which stand-in it is. */
static size_t add_recipe(kn_sparse_analysis *analysis, kn_recipe recipe, size_t mark) {
    int64_t key[] = {(int64_t)mark,          recipe.kind, (int64_t)recipe.first,
                     (int64_t)recipe.second, recipe.rows, recipe.columns};
    size_t *number = kn_map_at(analysis->builder->scratch, &analysis->recipe_numbers, key, sizeof key);
    if (!*number) {
        KN_PUSH(analysis->lasting, analysis->sparse->recipes, recipe);
        *number = analysis->sparse->recipes.count;
    }
    return *number - 1;
}

/* A recipe for a matrix of this shape, with its rows along `row_axis`. */
static kn_recipe recipe_for(kn_recipe_kind kind, size_t first, size_t second, const int64_t *shape,
                            int row_axis) {
    return (kn_recipe){kind, first, second, .rows = shape[row_axis],
                       .columns = shape[kn_other_axis(row_axis)]};
}

size_t kn_input_pattern(kn_sparse_analysis *analysis, size_t input) {
    kn_sparse_lowering *sparse = analysis->sparse;
    const kerna_array *array = &analysis->inputs[input];
    int row_axis = kn_row_axis_of(array->pattern->format);
    kn_recipe recipe = recipe_for(KN_RECIPE_INPUT, sparse->leaders[input], 0, array->shape, row_axis);
    sparse->patterns[input] = add_recipe(analysis, recipe, 0);
    return sparse->patterns[input];
}

const char *kn_pattern_name(kn_sparse_analysis *analysis, size_t pattern) {
    static const char *const kinds[] = {
        [KN_RECIPE_ROWS] = "rows",           [KN_RECIPE_COLUMNS] = "columns",
        [KN_RECIPE_TRANSPOSE] = "transpose", [KN_RECIPE_BROADCAST] = "broadcast",
        [KN_RECIPE_UNION] = "union",         [KN_RECIPE_INTERSECTION] = "intersection",
        [KN_RECIPE_MASK] = "intersection"};
    const kn_recipe *recipe = kn_recipe_at(analysis, pattern);
    if (recipe->kind == KN_RECIPE_INPUT) return kn_graph_input_name(analysis->graph, recipe->first);
    return kn_arena_format(analysis->builder->arena, "%s%zu", kinds[recipe->kind], pattern);
}

/* Selections and stand-ins */

const kn_tensor *kn_slice_places(kn_sparse_analysis *analysis, kn_slice slice, int64_t count) {
    kn_builder *builder = analysis->builder;
    const kn_tensor *start = kn_tensor_integer(builder, KERNA_INT64, slice.start);
    const kn_tensor *step = kn_tensor_integer(builder, KERNA_INT64, slice.step);
    const kn_tensor *offsets =
        kn_tensor_binary(builder, KN_OP_MULTIPLY, kn_tensor_range(builder, count), step);
    const kn_tensor *places = kn_tensor_binary(builder, KN_OP_ADD, start, offsets);
    const kn_slice *kept = KN_COPY(builder->scratch, &slice, 1);
    *kn_map_at(builder->scratch, &analysis->slices, &places->id, sizeof places->id) = (uintptr_t)kept;
    return places;
}

/* The slice that a list of lines spells out, or NULL. */
static const kn_slice *slice_behind(const kn_sparse_analysis *analysis, const kn_tensor *list) {
    const kn_tensor *places = kn_behind_view(list);
    return (const kn_slice *)kn_map_get(&analysis->slices, &places->id, sizeof places->id);
}

const kn_tensor *kn_select_lines(kn_sparse_analysis *analysis, const kn_tensor *matrix, int axis,
                                 const kn_tensor *list) {
    kn_sparsity from = *kn_sparsity_of(analysis, matrix);
    int64_t shape[] = {matrix->shape[0], matrix->shape[1]};
    shape[axis] = list->shape[0];
    list = kn_tensor_cast(analysis->builder, list, KERNA_INT64);
    kn_recipe_kind kind = axis == from.row_axis ? KN_RECIPE_ROWS : KN_RECIPE_COLUMNS;
    kn_recipe recipe = recipe_for(kind, from.support->pattern, from.source, shape, from.row_axis);
    const kn_slice *slice = slice_behind(analysis, list);
    if (slice) recipe.slice = *slice;
    kn_tensor draft = {KN_TENSOR_SELECT, matrix->dtype,  2,
                       .arg_count = 2,   .shape = shape, .index = add_recipe(analysis, recipe, list->id)};
    return kn_tensor_new(analysis->builder, &draft, (const kn_tensor *[]){matrix, list});
}

const kn_tensor *kn_stored_matrix(kn_sparse_analysis *analysis, const kn_tensor *matrix) {
    kn_builder *builder = analysis->builder;
    kn_sparsity stored = *kn_sparsity_of(analysis, matrix);
    stored.row_axis = kn_preferred_row_axis(&stored);
    stored.is_linear = false;
    kn_recipe recipe = recipe_for(KN_RECIPE_INPUT, stored.source, 0, matrix->shape, stored.row_axis);
    size_t pattern = add_recipe(analysis, recipe, builder->tensors.count);
    stored.support = kn_pattern_support(analysis, pattern, stored.row_axis);
    /* The analysis has caught up, so this becomes the sparsity of the next tensor. */
    KN_PUSH(builder->scratch, analysis->sparsities, stored);
    kn_tensor draft = {KN_TENSOR_SELECT, matrix->dtype, 2, .shape = matrix->shape, .index = pattern};
    return kn_tensor_new(builder, &draft, NULL);
}

/* The patterns of results */

/* The host derives a pattern by merging, which needs its sources' columns in order. */
static size_t add_derived(kn_sparse_analysis *analysis, kn_recipe recipe) {
    kn_recipe *first = kn_recipe_at(analysis, recipe.first), *second = kn_recipe_at(analysis, recipe.second);
    first->needs_canonical = second->needs_canonical = true;
    first->is_visited = second->is_visited = true;
    return add_recipe(analysis, recipe, recipe.is_turned);
}

/* The matrix's axis along which a leaf's rows lie. A pattern of one element leaves that open. */
static int row_axis_of_leaf(const kn_support *leaf, int if_open) {
    if (leaf->axes[0] != KN_NO_AXIS) return leaf->axes[0];
    return leaf->axes[1] != KN_NO_AXIS ? kn_other_axis(leaf->axes[1]) : if_open;
}

bool kn_is_broadcast(const kn_sparse_analysis *analysis, const kn_tensor *matrix, const kn_support *support) {
    if (!kn_is_leaf(support)) return false;
    const kn_recipe *recipe = kn_recipe_at(analysis, support->pattern);
    int row_axis = row_axis_of_leaf(support, 0);
    return recipe->rows != matrix->shape[row_axis] ||
           recipe->columns != matrix->shape[kn_other_axis(row_axis)];
}

size_t kn_transposed_pattern(kn_sparse_analysis *analysis, size_t pattern) {
    const kn_recipe *from = kn_recipe_at(analysis, pattern);
    return add_derived(analysis, (kn_recipe){KN_RECIPE_TRANSPOSE, pattern, pattern, .rows = from->columns,
                                             .columns = from->rows});
}

/* The leaf's own pattern, spread over the matrix and transposed if need be. */
static size_t leaf_pattern(kn_sparse_analysis *analysis, const kn_tensor *matrix, const kn_support *leaf,
                           int row_axis) {
    size_t pattern = leaf->pattern;
    int own_row_axis = row_axis_of_leaf(leaf, row_axis);
    if (kn_is_broadcast(analysis, matrix, leaf))
        pattern = add_derived(analysis,
                              recipe_for(KN_RECIPE_BROADCAST, pattern, pattern, matrix->shape, own_row_axis));
    return own_row_axis == row_axis ? pattern : kn_transposed_pattern(analysis, pattern);
}

/* The sides of an intersection */
typedef struct factors {
    KN_LIST(const kn_support *) broadcast;
    const kn_support *others; /* their intersection, or NULL */
} factors;

static void sort_factors(kn_sparse_analysis *analysis, const kn_tensor *matrix, const kn_support *support,
                         factors *found) {
    if (support->kind == KN_SUPPORT_INTERSECTION) {
        for (int side = 0; side < 2; side++) sort_factors(analysis, matrix, support->sides[side], found);
    } else if (kn_is_broadcast(analysis, matrix, support)) {
        KN_PUSH(analysis->builder->scratch, found->broadcast, support);
    } else {
        found->others = kn_join_supports(analysis, KN_SUPPORT_INTERSECTION, found->others, support);
    }
}

/* Spread out, a broadcast factor could be as large as a dense matrix. So it is a mask on the others. */
static size_t masked_pattern(kn_sparse_analysis *analysis, const kn_tensor *matrix, factors f, int row_axis) {
    size_t pattern = kn_result_pattern(analysis, matrix, f.others, row_axis);
    for (size_t i = 0; i < f.broadcast.count; i++) {
        const kn_support *mask = f.broadcast.items[i];
        kn_recipe recipe = recipe_for(KN_RECIPE_MASK, pattern, mask->pattern, matrix->shape, row_axis);
        recipe.is_turned = row_axis_of_leaf(mask, row_axis) != row_axis;
        pattern = add_derived(analysis, recipe);
    }
    return pattern;
}

size_t kn_result_pattern(kn_sparse_analysis *analysis, const kn_tensor *matrix, const kn_support *support,
                         int row_axis) {
    if (kn_is_leaf(support)) return leaf_pattern(analysis, matrix, support, row_axis);
    if (support->kind == KN_SUPPORT_INTERSECTION) {
        factors f = {0};
        sort_factors(analysis, matrix, support, &f);
        if (f.broadcast.count && f.others) return masked_pattern(analysis, matrix, f, row_axis);
    }
    size_t first = kn_result_pattern(analysis, matrix, support->sides[0], row_axis);
    size_t second = kn_result_pattern(analysis, matrix, support->sides[1], row_axis);
    if (first == second) return first;
    kn_recipe_kind kind = support->kind == KN_SUPPORT_UNION ? KN_RECIPE_UNION : KN_RECIPE_INTERSECTION;
    return add_derived(analysis, recipe_for(kind, first, second, matrix->shape, row_axis));
}
