#include "sparse/recipes.h"

#include "graph/graph.h"

/* `mark` tells apart recipes that are otherwise equal. */
static size_t add_recipe(kn_lowerer *lowerer, kn_recipe recipe, size_t mark) {
    kn_sparse_lowering *sparse = lowerer->request->sparse;
    int64_t key[] = {-1,          (int64_t)mark, recipe.kind, (int64_t)recipe.first, (int64_t)recipe.second,
                     recipe.rows, recipe.columns};
    size_t *number = kn_map_at(lowerer->arena, &lowerer->support_numbers, key, sizeof key);
    if (!*number) {
        KN_PUSH(lowerer->request->lasting, sparse->recipes, recipe);
        *number = sparse->recipes.count;
    }
    return *number - 1;
}

size_t kn_input_pattern(kn_lowerer *lowerer, size_t input) {
    const kn_lowering *request = lowerer->request;
    const kerna_array *array = &request->inputs[input];
    int row_axis = array->pattern->format == KERNA_CSC;
    return request->sparse->patterns[input] =
               add_recipe(lowerer,
                          (kn_recipe){KN_RECIPE_INPUT, request->sparse->leaders[input], 0,
                                      array->shape[row_axis], array->shape[!row_axis]},
                          0);
}

/* Where the address of the slice that a vector lists is kept. It is 0 for any other vector. */
static size_t *slice_note(kn_lowerer *lowerer, const kn_tensor *list) {
    size_t id = (list->kind == KN_TENSOR_VIEW ? list->args[0] : list)->id;
    return kn_map_at(lowerer->arena, &lowerer->support_numbers, &id, sizeof id);
}

const kn_tensor *kn_slice_places(kn_lowerer *lowerer, kn_slice slice, int64_t count) {
    kn_term start = kn_convert(lowerer, kn_weak_integer(lowerer, slice.start, KN_FROM_SHAPES), KERNA_INT64);
    kn_term step = kn_convert(lowerer, kn_weak_integer(lowerer, slice.step, KN_FROM_SHAPES), KERNA_INT64);
    kn_term offsets = kn_apply2(lowerer, KN_OP_MULTIPLY, kn_term_of(kn_tensor_range(lowerer, count)), step);
    const kn_tensor *places = kn_apply2(lowerer, KN_OP_ADD, start, offsets).tensor;
    *slice_note(lowerer, places) = (uintptr_t)KN_COPY(lowerer->arena, &slice, 1);
    return places;
}

const kn_tensor *kn_select_lines(kn_lowerer *lowerer, const kn_tensor *matrix, int axis,
                                 const kn_tensor *list) {
    kn_sparsity from = *kn_sparsity_of(lowerer, matrix);
    int64_t shape[] = {matrix->shape[0], matrix->shape[1]};
    shape[axis] = list->shape[0];
    list = kn_tensor_cast(lowerer, list, KERNA_INT64);
    kn_recipe recipe = {axis == from.row_axis ? KN_RECIPE_ROWS : KN_RECIPE_COLUMNS, from.support->pattern,
                        from.source, shape[from.row_axis], shape[!from.row_axis]};
    const kn_slice *slice = (const kn_slice *)*slice_note(lowerer, list);
    if (slice) recipe.slice = *slice;
    return kn_tensor_new(lowerer,
                         (kn_tensor){KN_TENSOR_SELECT, matrix->dtype, 2, 2, .shape = shape,
                                     .args = {matrix, list}, .index = add_recipe(lowerer, recipe, list->id)});
}

const kn_tensor *kn_stored_matrix(kn_lowerer *lowerer, const kn_tensor *matrix) {
    kn_sparsity stored = *kn_sparsity_of(lowerer, matrix);
    stored.row_axis = stored.row_axis == 1;
    stored.is_linear = false;
    kn_recipe recipe = {KN_RECIPE_INPUT, stored.source, 0, matrix->shape[stored.row_axis],
                        matrix->shape[!stored.row_axis]};
    size_t pattern = add_recipe(lowerer, recipe, lowerer->tensors.count);
    stored.support = kn_pattern_support(lowerer, pattern, stored.row_axis);
    KN_PUSH(lowerer->arena, lowerer->sparsities, stored);
    return kn_tensor_new(
        lowerer, (kn_tensor){KN_TENSOR_SELECT, matrix->dtype, 2, .shape = matrix->shape, .index = pattern});
}

static size_t derive(kn_lowerer *lowerer, kn_recipe_kind kind, size_t first, size_t second,
                     const kn_tensor *matrix, int row_axis) {
    kn_recipe_at(lowerer, first)->needs_canonical = kn_recipe_at(lowerer, second)->needs_canonical = true;
    kn_recipe_at(lowerer, first)->is_visited = kn_recipe_at(lowerer, second)->is_visited = true;
    return add_recipe(lowerer,
                      (kn_recipe){kind, first, second, matrix->shape[row_axis], matrix->shape[!row_axis]}, 0);
}

size_t kn_result_pattern(kn_lowerer *lowerer, const kn_tensor *matrix, const kn_support *support,
                         int row_axis) {
    if (support->kind != KN_RECIPE_INPUT) {
        size_t first = kn_result_pattern(lowerer, matrix, support->sides[0], row_axis);
        size_t second = kn_result_pattern(lowerer, matrix, support->sides[1], row_axis);
        return first == second ? first : derive(lowerer, support->kind, first, second, matrix, row_axis);
    }
    size_t pattern = support->pattern;
    int own = support->axes[0] != KN_NO_AXIS   ? support->axes[0]
              : support->axes[1] != KN_NO_AXIS ? !support->axes[1]
                                               : row_axis;
    const kn_recipe *recipe = kn_recipe_at(lowerer, pattern);
    if (recipe->rows != matrix->shape[own] || recipe->columns != matrix->shape[!own])
        pattern = derive(lowerer, KN_RECIPE_BROADCAST, pattern, pattern, matrix, own);
    return own == row_axis ? pattern
                           : derive(lowerer, KN_RECIPE_TRANSPOSE, pattern, pattern, matrix, row_axis);
}

const char *kn_pattern_name(kn_lowerer *lowerer, size_t pattern) {
    static const char *const kinds[] = {
        [KN_RECIPE_ROWS] = "rows",           [KN_RECIPE_COLUMNS] = "columns",
        [KN_RECIPE_TRANSPOSE] = "transpose", [KN_RECIPE_BROADCAST] = "broadcast",
        [KN_RECIPE_UNION] = "union",         [KN_RECIPE_INTERSECTION] = "intersection"};
    const kn_recipe *recipe = kn_recipe_at(lowerer, pattern);
    if (recipe->kind == KN_RECIPE_INPUT) return kn_graph_input_name(lowerer->request->graph, recipe->first);
    return kn_arena_format(lowerer->arena, "%s%zu", kinds[recipe->kind], pattern);
}
