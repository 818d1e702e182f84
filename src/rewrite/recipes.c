#include "rewrite/recipes.h"

#include "syntax/graph.h"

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
    kn_object start = kn_convert(lowerer, kn_weak_integer(lowerer, slice.start, KN_FROM_SHAPES), KERNA_INT64);
    kn_object step = kn_convert(lowerer, kn_weak_integer(lowerer, slice.step, KN_FROM_SHAPES), KERNA_INT64);
    kn_object offsets =
        kn_apply2(lowerer, KN_OP_MULTIPLY, kn_object_of(kn_tensor_range(lowerer, count)), step);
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

static size_t add_derived(kn_lowerer *lowerer, kn_recipe recipe, const kn_tensor *matrix, int row_axis) {
    kn_recipe *first = kn_recipe_at(lowerer, recipe.first), *second = kn_recipe_at(lowerer, recipe.second);
    first->needs_canonical = second->needs_canonical = true;
    first->is_visited = second->is_visited = true;
    recipe.rows = matrix->shape[row_axis];
    recipe.columns = matrix->shape[!row_axis];
    return add_recipe(lowerer, recipe, recipe.is_turned);
}

static size_t derive(kn_lowerer *lowerer, kn_recipe_kind kind, size_t first, size_t second,
                     const kn_tensor *matrix, int row_axis) {
    return add_derived(lowerer, (kn_recipe){kind, first, second}, matrix, row_axis);
}

/* The matrix's axis along which the rows of a single pattern lie. */
static int own_row_axis(const kn_support *leaf, int row_axis) {
    if (leaf->axes[0] != KN_NO_AXIS) return leaf->axes[0];
    return leaf->axes[1] != KN_NO_AXIS ? !leaf->axes[1] : row_axis;
}

bool kn_is_broadcast(const kn_lowerer *lowerer, const kn_tensor *matrix, const kn_support *support) {
    if (support->kind != KN_RECIPE_INPUT) return false;
    const kn_recipe *recipe = &lowerer->request->sparse->recipes.items[support->pattern];
    int own = own_row_axis(support, 0);
    return recipe->rows != matrix->shape[own] || recipe->columns != matrix->shape[!own];
}

typedef struct factors {
    KN_LIST(const kn_support *) broadcast;
    const kn_support *others; /* their intersection, or NULL */
} factors;

static void sort_factors(kn_lowerer *lowerer, const kn_tensor *matrix, const kn_support *support,
                         factors *found) {
    if (support->kind == KN_RECIPE_INTERSECTION) {
        for (int side = 0; side < 2; side++) sort_factors(lowerer, matrix, support->sides[side], found);
    } else if (kn_is_broadcast(lowerer, matrix, support)) {
        KN_PUSH(lowerer->arena, found->broadcast, support);
    } else {
        found->others = kn_join_supports(lowerer, KN_RECIPE_INTERSECTION, found->others, support);
    }
}

/* An intersection looks its broadcast factors up. Spread out, they could be as large as a dense matrix. */
static size_t masked_pattern(kn_lowerer *lowerer, const kn_tensor *matrix, factors f, int row_axis) {
    size_t pattern = kn_result_pattern(lowerer, matrix, f.others, row_axis);
    for (size_t i = 0; i < f.broadcast.count; i++) {
        const kn_support *mask = f.broadcast.items[i];
        bool is_turned = own_row_axis(mask, row_axis) != row_axis;
        pattern =
            add_derived(lowerer, (kn_recipe){KN_RECIPE_MASK, pattern, mask->pattern, .is_turned = is_turned},
                        matrix, row_axis);
    }
    return pattern;
}

size_t kn_result_pattern(kn_lowerer *lowerer, const kn_tensor *matrix, const kn_support *support,
                         int row_axis) {
    factors f = {0};
    if (support->kind == KN_RECIPE_INTERSECTION) sort_factors(lowerer, matrix, support, &f);
    if (f.broadcast.count && f.others) return masked_pattern(lowerer, matrix, f, row_axis);
    if (support->kind != KN_RECIPE_INPUT) {
        size_t first = kn_result_pattern(lowerer, matrix, support->sides[0], row_axis);
        size_t second = kn_result_pattern(lowerer, matrix, support->sides[1], row_axis);
        return first == second ? first : derive(lowerer, support->kind, first, second, matrix, row_axis);
    }
    size_t pattern = support->pattern;
    int own = own_row_axis(support, row_axis);
    if (kn_is_broadcast(lowerer, matrix, support))
        pattern = derive(lowerer, KN_RECIPE_BROADCAST, pattern, pattern, matrix, own);
    return own == row_axis ? pattern
                           : derive(lowerer, KN_RECIPE_TRANSPOSE, pattern, pattern, matrix, row_axis);
}

const char *kn_pattern_name(kn_lowerer *lowerer, size_t pattern) {
    static const char *const kinds[] = {
        [KN_RECIPE_ROWS] = "rows",           [KN_RECIPE_COLUMNS] = "columns",
        [KN_RECIPE_TRANSPOSE] = "transpose", [KN_RECIPE_BROADCAST] = "broadcast",
        [KN_RECIPE_UNION] = "union",         [KN_RECIPE_INTERSECTION] = "intersection",
        [KN_RECIPE_MASK] = "intersection"};
    const kn_recipe *recipe = kn_recipe_at(lowerer, pattern);
    if (recipe->kind == KN_RECIPE_INPUT) return kn_graph_input_name(lowerer->request->graph, recipe->first);
    return kn_arena_format(lowerer->arena, "%s%zu", kinds[recipe->kind], pattern);
}
