/* Matrix products: a broadcast multiply, and a sum along the shared axis. */
#include "ir/view.h"
#include "numpy/functions.h"
#include "numpy/reductions.h"

/* Gives a matrix or a stack of them a new axis, `from_end` places before the end. */
static kn_object with_new_axis(kn_lowerer *lowerer, kn_object x, int from_end) {
    return kn_object_of(kn_tensor_expand(&lowerer->builder, x.tensor, x.tensor->rank - from_end));
}

/* Why two shapes cannot be multiplied, or NULL. */
static const char *mismatch(const kn_tensor *a, const kn_tensor *b) {
    if (a->rank == 0 || b->rank == 0) return "each needs an axis; use * to scale";
    if (a->shape[a->rank - 1] != b->shape[KN_MAX(b->rank - 2, 0)]) return "their inner extents differ";
    return kn_broadcast_together(a, b, 2) ? NULL : "their leading axes do not broadcast together";
}

/* a[..., i, k] @ b[..., k, j] is the sum along k of a[..., i, k, None] * b[..., None, k, j]. */
static kn_object lower_matmul(kn_lowerer *lowerer, const kn_object *args) {
    const kn_tensor *a = kn_as_tensor(lowerer, args[0]), *b = kn_as_tensor(lowerer, args[1]);
    const char *fault = mismatch(a, b);
    if (fault)
        kn_reject(lowerer, KERNA_ERROR_VALUE, "%s cannot multiply the shapes %s and %s: %s",
                  kn_callee(lowerer), kn_shape_text(lowerer, a), kn_shape_text(lowerer, b), fault);
    if (kn_is_sparse(&lowerer->analysis, a) && kn_is_sparse(&lowerer->analysis, b))
        kn_reject(lowerer, KERNA_ERROR_UNSUPPORTED,
                  "%s of two sparse matrices is not supported: make one dense with toarray()",
                  kn_callee(lowerer));
    kerna_dtype dtype = kn_promote(a->dtype, b->dtype);
    kn_object left = kn_widen(lowerer, kn_object_of(a), dtype),
              right = kn_widen(lowerer, kn_object_of(b), dtype);
    if (b->rank > 1) left = with_new_axis(lowerer, left, 0);
    if (b->rank > 2 && a->rank > 1) right = with_new_axis(lowerer, right, 2);
    kn_object terms = kn_apply2(lowerer, dtype == KERNA_BOOL ? KN_OP_AND : KN_OP_MULTIPLY, left, right);
    int inner = terms.tensor->rank - (b->rank > 1 ? 2 : 1);
    const kn_tensor *sums =
        kn_convert(lowerer, kn_sum(lowerer, terms, kn_axis_bit(inner), terms.type), dtype).tensor;
    kn_view view = kn_view_start(&lowerer->builder, sums);
    view.is_in_c_order = true;
    for (int axis = 0; axis < sums->rank; axis++)
        if (axis != inner) kn_view_keep_axis(&view, axis);
    return kn_object_of(kn_view_finish(&view));
}

static kn_object lower_dot(kn_lowerer *lowerer, const kn_object *args) {
    const kn_tensor *a = kn_as_tensor(lowerer, args[0]), *b = kn_as_tensor(lowerer, args[1]);
    if (a->rank > 1 && b->rank > 2)
        kn_reject(lowerer, KERNA_ERROR_UNSUPPORTED, "dot of the shapes %s and %s is not supported: use @",
                  kn_shape_text(lowerer, a), kn_shape_text(lowerer, b));
    return lower_matmul(lowerer, args);
}

const kn_builtin kn_product_builtins[] = {
    {{"matmul"}, {"x1", "x2"}, 2, lower_matmul},
    {{"dot"}, {"a", "b"}, 2, lower_dot},
    {{0}},
};
