/* Products in which every element of one array meets every element of the other. */
#include "ir/view.h"
#include "numpy/functions.h"
#include "numpy/pairing.h"

static const kn_tensor *multiply_promoted(kn_lowerer *lowerer, const kn_pairing *pairing) {
    return kn_multiply_paired(lowerer, pairing, kn_promote(pairing->left->dtype, pairing->right->dtype));
}

static kn_object lower_outer(kn_lowerer *lowerer, const kn_object *args) {
    const kn_tensor *a = kn_flatten_factor(lowerer, kn_as_tensor(lowerer, args[0]));
    kn_pairing pairing = {a, kn_flatten_factor(lowerer, kn_as_tensor(lowerer, args[1]))};
    kn_pair_kept_axes(lowerer, &pairing, 0, KN_NO_AXIS);
    kn_pair_kept_axes(lowerer, &pairing, KN_NO_AXIS, 0);
    return kn_object_of(multiply_promoted(lowerer, &pairing));
}

static kn_object lower_outer_of_vectors(kn_lowerer *lowerer, const kn_object *args) {
    const kn_tensor *a = kn_as_tensor(lowerer, args[0]), *b = kn_as_tensor(lowerer, args[1]);
    if (a->rank != 1 || b->rank != 1)
        kn_reject(lowerer, KERNA_ERROR_VALUE, "linalg.outer takes two vectors, not the shapes %s and %s",
                  kn_shape_text(lowerer, a), kn_shape_text(lowerer, b));
    return lower_outer(lowerer, args);
}

/* The factor's axis for one of a result with `rank` axes, aligned at the end. Axes of extent 1 are left out,
 * so that they do not count towards the limit on rank. */
static int long_axis(const kn_tensor *factor, int axis, int rank) {
    int own = axis - (rank - factor->rank);
    return own >= 0 && factor->shape[own] != 1 ? own : KN_NO_AXIS;
}

/* For matrices, kron(a, b) is a[:, None, :, None] * b[None, :, None, :], with each two axes made one. */
static kn_object lower_kron(kn_lowerer *lowerer, const kn_object *args) {
    const kn_tensor *a = kn_as_tensor(lowerer, args[0]), *b = kn_as_tensor(lowerer, args[1]);
    if (kn_is_sparse(&lowerer->analysis, a) || kn_is_sparse(&lowerer->analysis, b))
        kn_reject(lowerer, KERNA_ERROR_UNSUPPORTED,
                  "kron of a sparse matrix is not supported: use toarray()");
    kn_pairing pairing = {a, b};
    int rank = KN_MAX(a->rank, b->rank);
    int64_t shape[KERNA_MAX_RANK];
    for (int axis = 0; axis < rank; axis++) {
        int left = long_axis(a, axis, rank), right = long_axis(b, axis, rank);
        if (left != KN_NO_AXIS) kn_pair_kept_axes(lowerer, &pairing, left, KN_NO_AXIS);
        if (right != KN_NO_AXIS) kn_pair_kept_axes(lowerer, &pairing, KN_NO_AXIS, right);
        /* If this overflows, the product is refused as too big before the shape is used. */
        (void)__builtin_mul_overflow(left == KN_NO_AXIS ? 1 : a->shape[left],
                                     right == KN_NO_AXIS ? 1 : b->shape[right], &shape[axis]);
    }
    return kn_object_of(
        kn_tensor_reshape(&lowerer->builder, multiply_promoted(lowerer, &pairing), shape, rank));
}

const kn_builtin kn_outer_product_builtins[] = {
    {{"outer"}, {"a", "b", "out"}, 2, lower_outer},
    {{"linalg.outer"}, {"x1", "x2"}, 2, lower_outer_of_vectors},
    {{"kron"}, {"a", "b"}, 2, lower_kron},
    {{0}},
};
