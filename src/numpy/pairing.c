#include "numpy/pairing.h"

#include "ir/view.h"
#include "numpy/arithmetic.h"
#include "numpy/contraction.h"

void kn_pair_kept_axes(kn_lowerer *lowerer, kn_pairing *pairing, int left_axis, int right_axis) {
    if (pairing->rank == KN_MAX_RANK)
        kn_reject(lowerer, KERNA_ERROR_LIMIT,
                  "in %s, the product of the shapes %s and %s passes the limit of %d axes, with those that "
                  "are summed",
                  kn_callee(lowerer), kn_shape_text(lowerer, pairing->left),
                  kn_shape_text(lowerer, pairing->right), KN_MAX_RANK);
    pairing->left_axes[pairing->rank] = left_axis;
    pairing->right_axes[pairing->rank++] = right_axis;
}

void kn_pair_summed_axes(kn_lowerer *lowerer, kn_pairing *pairing, int left_axis, int right_axis) {
    kn_pair_kept_axes(lowerer, pairing, left_axis, right_axis);
    pairing->summed |= kn_axis_bit(pairing->rank - 1);
}

/* A view of a factor that broadcasts to the common shape. It needs none of the axes before its own first one.
 */
static const kn_tensor *align(kn_lowerer *lowerer, const kn_tensor *factor, const int *axes, int rank) {
    kn_view view = kn_view_start(&lowerer->builder, factor);
    for (int axis = 0; axis < rank; axis++) {
        if (axes[axis] != KN_NO_AXIS)
            kn_view_keep_axis(&view, axes[axis]);
        else if (view.rank > 0)
            kn_view_add_new_axis(&view, 1);
    }
    return kn_view_finish(&view);
}

static const kn_tensor *multiply(kn_lowerer *lowerer, const kn_tensor *left, const kn_tensor *right,
                                 kerna_dtype dtype) {
    kn_object first = kn_widen(lowerer, kn_object_of(left), dtype);
    kn_object second = kn_widen(lowerer, kn_object_of(right), dtype);
    kn_object product = kn_apply2(lowerer, dtype == KERNA_BOOL ? KN_OP_AND : KN_OP_MULTIPLY, first, second);
    return kn_convert(lowerer, product, dtype).tensor;
}

/* Two sparse matrices can only be multiplied entry by entry. */
static void check_sparse_factors(kn_lowerer *lowerer, const kn_pairing *pairing) {
    if (pairing->rank > 2 && kn_is_sparse(&lowerer->analysis, pairing->left) &&
        kn_is_sparse(&lowerer->analysis, pairing->right))
        kn_reject(lowerer, KERNA_ERROR_UNSUPPORTED,
                  "%s of two sparse matrices is not supported: make one dense with toarray()",
                  kn_callee(lowerer));
}

const kn_tensor *kn_multiply_paired(kn_lowerer *lowerer, const kn_pairing *pairing, kerna_dtype dtype) {
    check_sparse_factors(lowerer, pairing);
    const kn_tensor *left = align(lowerer, pairing->left, pairing->left_axes, pairing->rank);
    const kn_tensor *right = align(lowerer, pairing->right, pairing->right_axes, pairing->rank);
    if (!pairing->summed) return multiply(lowerer, left, right, dtype);
    kn_view view =
        kn_view_start(&lowerer->builder, kn_contract(lowerer, left, right, pairing->summed, dtype));
    view.is_in_c_order = true;
    for (int axis = 0; axis < pairing->rank; axis++)
        if (!(pairing->summed & kn_axis_bit(axis))) kn_view_keep_axis(&view, axis);
    return kn_view_finish(&view);
}

const kn_tensor *kn_flatten_factor(kn_lowerer *lowerer, const kn_tensor *factor) {
    if (factor->rank > 1 && kn_is_sparse(&lowerer->analysis, factor))
        kn_reject(lowerer, KERNA_ERROR_UNSUPPORTED, "%s cannot flatten a sparse matrix: use toarray()",
                  kn_callee(lowerer));
    int64_t count = kn_element_count(factor);
    return kn_tensor_reshape(&lowerer->builder, factor, &count, 1);
}
