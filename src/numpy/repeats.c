/* tile, repeat and meshgrid, which are broadcasts. The first two then merge the new axes with the old. */
#include "ir/view.h"
#include "numpy/composition.h"
#include "numpy/functions.h"

/* A row's `variant`: whether the whole axis is repeated, as in a b a b, or each element, as in a a b b */
enum { WHOLE_AXES, EACH_ELEMENT };

static kn_object repeated(kn_lowerer *lowerer, const kn_tensor *x, const int64_t *repeats) {
    kn_view view = kn_view_start(&lowerer->builder, x);
    int64_t shape[KN_MAX_RANK];
    bool is_whole = lowerer->builtin->variant == WHOLE_AXES;
    /* Axes of extent 1 are left out, so that they do not count towards the limit on rank. */
    for (int axis = 0; axis < x->rank; axis++) {
        if (is_whole && repeats[axis] != 1) kn_view_add_new_axis(&view, repeats[axis]);
        if (x->shape[axis] != 1) kn_view_keep_axis(&view, axis);
        if (!is_whole && repeats[axis] != 1) kn_view_add_new_axis(&view, repeats[axis]);
        if (__builtin_mul_overflow(x->shape[axis], repeats[axis], &shape[axis])) shape[axis] = INT64_MAX;
    }
    const kn_tensor *merged = kn_tensor_reshape(&lowerer->builder, kn_view_finish(&view), shape, x->rank);
    return kn_object_of(kn_tensor_in_c_order(&lowerer->builder, merged));
}

/* The array's axes and the repeats are aligned at their ends. */
static kn_object lower_tile(kn_lowerer *lowerer, const kn_object *args) {
    const kn_tensor *x = kn_as_dense(lowerer, args[0]);
    int64_t given[KERNA_MAX_RANK], repeats[KERNA_MAX_RANK] = {0};
    int count = kn_as_integers(lowerer, args[1], "a number of repeats", given),
        rank = KN_MAX(count, (int)x->rank);
    for (int axis = 0; axis < rank; axis++) {
        repeats[axis] = axis < rank - count ? 1 : given[axis - (rank - count)];
        if (repeats[axis] < 0)
            kn_reject(lowerer, KERNA_ERROR_VALUE, "tile cannot repeat an array %" PRId64 " times",
                      repeats[axis]);
    }
    return repeated(lowerer, kn_tensor_lay_along(&lowerer->builder, x, rank - x->rank, rank), repeats);
}

static kn_object lower_repeat(kn_lowerer *lowerer, const kn_object *args) {
    const kn_tensor *x = kn_as_dense(lowerer, args[0]);
    if (kn_is_sequence(args[1]) || (args[1].kind == KN_OBJECT_TENSOR && args[1].tensor->rank > 0))
        kn_reject(lowerer, KERNA_ERROR_UNSUPPORTED,
                  "repeat takes one number for all elements: for a count for each, index with "
                  "numpy.repeat(numpy.arange(n), counts)");
    if (!kn_given(args[2]) || x->rank == 0) x = kn_flatten(lowerer, x);
    int64_t repeats[KERNA_MAX_RANK] = {0};
    for (int axis = 0; axis < x->rank; axis++) repeats[axis] = 1;
    int along = kn_given(args[2]) ? kn_as_axis(lowerer, args[2], x->rank) : 0;
    repeats[along] = kn_as_count(lowerer, args[1], "the number of repeats");
    return repeated(lowerer, x, repeats);
}

static kn_object lower_meshgrid(kn_lowerer *lowerer, const kn_object *args) {
    kn_builder *builder = &lowerer->builder;
    if (kn_variadic_count(lowerer->node) > KERNA_MAX_RANK)
        kn_reject(lowerer, KERNA_ERROR_LIMIT, "the result passes the limit of %d axes", KERNA_MAX_RANK);
    int rank = (int)kn_variadic_count(lowerer->node);
    bool swaps =
        kn_as_word(lowerer, args[0], "indexing", (const char *const[]){"xy", "ij", NULL}) == 0 && rank > 1;
    bool is_open = kn_as_flag(lowerer, args[1], "sparse");
    int64_t shape[KERNA_MAX_RANK];
    kn_object *grids = KN_NEW(lowerer->scratch, kn_object, rank);
    for (int i = 0; i < rank; i++) {
        const kn_tensor *line = kn_flatten(lowerer, kn_as_dense(lowerer, args[KN_FIRST_VARIADIC + i]));
        int axis = swaps && i < 2 ? 1 - i : i;
        shape[axis] = line->shape[0];
        grids[i] = kn_object_of(kn_tensor_lay_along(builder, line, axis, rank));
    }
    for (int i = 0; !is_open && i < rank; i++)
        grids[i].tensor =
            kn_tensor_in_c_order(builder, kn_tensor_broadcast(builder, grids[i].tensor, shape, rank));
    return kn_tuple_of(grids, rank);
}

const kn_builtin kn_repeat_builtins[] = {
    {{"tile"}, {"A", "reps"}, 2, lower_tile, WHOLE_AXES},
    {{"repeat"}, {"x", "repeats", "axis"}, 2, lower_repeat, EACH_ELEMENT},
    {{"meshgrid"}, {"indexing", "sparse", "copy"}, 0, lower_meshgrid, .is_variadic = true},
    {{0}},
};
