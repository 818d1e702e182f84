/* Cross products. Each product and each difference is rounded by itself, which gives NumPy's bits. */
#include "ir/view.h"
#include "numpy/functions.h"
#include "numpy/joins.h"

enum { COMPONENTS = 3 };

/* A row's `variant`: the fewest components that its vectors may have. A missing third one counts as zero. */
enum { TAKES_PLANE_VECTORS = 2, TAKES_SPACE_VECTORS = COMPONENTS };

/* The call's `axis`, or else its more particular `parameter`, or else the last axis. */
static int vector_axis(kn_lowerer *lowerer, const kn_object *args, const char *parameter, int rank) {
    kn_object axis = kn_argument(lowerer, args, "axis");
    if (!kn_given(axis)) axis = kn_argument(lowerer, args, parameter);
    return kn_given(axis) ? kn_as_axis(lowerer, axis, rank) : rank - 1;
}

/* Each component lacks the vectors' axis. One that the vectors do not have stays None. */
static void split_components(kn_lowerer *lowerer, const kn_tensor *vectors, int axis, kerna_dtype dtype,
                             kn_object *components) {
    int fewest = lowerer->builtin->variant;
    if (vectors->shape[axis] < fewest || vectors->shape[axis] > COMPONENTS)
        kn_reject(lowerer, KERNA_ERROR_VALUE,
                  "%s needs vectors of %s components, but they lie along axis %d of the shape %s",
                  kn_callee(lowerer), fewest == COMPONENTS ? "3" : "2 or 3", axis,
                  kn_shape_text(lowerer, vectors));
    vectors = kn_mark_dense(&lowerer->analysis, vectors);
    for (int i = 0; i < vectors->shape[axis]; i++) {
        kn_view view = kn_view_start(&lowerer->builder, vectors);
        view.map.subscripts[axis].start = i;
        for (int other = 0; other < vectors->rank; other++)
            if (other != axis) kn_view_keep_axis(&view, other);
        components[i] = kn_widen(lowerer, kn_object_of(kn_view_finish(&view)), dtype);
    }
}

/* None if either factor is. */
static kn_object rounded_product(kn_lowerer *lowerer, kn_object a, kn_object b, kerna_dtype dtype) {
    if (!kn_given(a) || !kn_given(b)) return (kn_object){0};
    return kn_widen(lowerer, kn_apply2(lowerer, KN_OP_MULTIPLY, a, b), dtype);
}

/* One component of the result, for which at least one of its two products exists. */
static const kn_tensor *cross_component(kn_lowerer *lowerer, const kn_object *a, const kn_object *b,
                                        int component, kerna_dtype dtype) {
    int next = (component + 1) % COMPONENTS, last = (component + 2) % COMPONENTS;
    kn_object result = rounded_product(lowerer, a[next], b[last], dtype);
    kn_object subtrahend = rounded_product(lowerer, a[last], b[next], dtype);
    if (!kn_given(result))
        result = kn_apply1(lowerer, KN_OP_NEGATIVE, subtrahend);
    else if (kn_given(subtrahend))
        result = kn_apply2(lowerer, KN_OP_SUBTRACT, result, subtrahend);
    return kn_convert(lowerer, result, dtype).tensor;
}

static kn_object move_last_axis(kn_lowerer *lowerer, const kn_tensor *x, int destination) {
    kn_view view = kn_view_start(&lowerer->builder, x);
    for (int axis = 0, next = 0; axis < x->rank; axis++)
        kn_view_keep_axis(&view, axis == destination ? x->rank - 1 : next++);
    return kn_object_of(kn_view_finish(&view));
}

static kn_object lower_cross(kn_lowerer *lowerer, const kn_object *args) {
    const kn_tensor *left = kn_as_tensor(lowerer, args[0]), *right = kn_as_tensor(lowerer, args[1]);
    if (left->rank == 0 || right->rank == 0)
        kn_reject(lowerer, KERNA_ERROR_VALUE, "%s takes vectors, not the shapes %s and %s",
                  kn_callee(lowerer), kn_shape_text(lowerer, left), kn_shape_text(lowerer, right));
    kerna_dtype dtype = kn_promote(left->dtype, right->dtype);
    if (dtype == KERNA_BOOL)
        kn_reject(lowerer, KERNA_ERROR_TYPE, "%s does not take bool and bool: cast them with astype",
                  kn_callee(lowerer));
    kn_object a[COMPONENTS] = {0}, b[COMPONENTS] = {0};
    split_components(lowerer, left, vector_axis(lowerer, args, "axisa", left->rank), dtype, a);
    split_components(lowerer, right, vector_axis(lowerer, args, "axisb", right->rank), dtype, b);
    /* Two vectors in the plane give only the third component, with no axis for it. */
    if (!kn_given(a[2]) && !kn_given(b[2])) return kn_object_of(cross_component(lowerer, a, b, 2, dtype));

    const kn_tensor *columns[COMPONENTS];
    for (int i = 0; i < COMPONENTS; i++) {
        const kn_tensor *component = cross_component(lowerer, a, b, i, dtype);
        columns[i] = kn_tensor_expand(&lowerer->builder, component, component->rank);
    }
    const kn_tensor *result = kn_concatenate_parts(lowerer, columns, COMPONENTS, columns[0]->rank - 1);
    return move_last_axis(lowerer, result, vector_axis(lowerer, args, "axisc", result->rank));
}

const kn_builtin kn_cross_builtins[] = {
    {{"cross"}, {"a", "b", "axisa", "axisb", "axisc", "axis"}, 2, lower_cross, TAKES_PLANE_VECTORS},
    {{"linalg.cross"}, {"x1", "x2", "axis"}, 2, lower_cross, TAKES_SPACE_VECTORS},
    {{0}},
};
