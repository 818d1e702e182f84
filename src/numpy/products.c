/* Sums of the products of two arrays: matmul, dot and their kin. Each says which axes meet; see pairing.h. */
#include "numpy/products.h"

#include "ir/view.h"
#include "numpy/functions.h"
#include "numpy/pairing.h"

static kn_pairing pair_operands(kn_lowerer *lowerer, const kn_object *args) {
    const kn_tensor *left = kn_as_tensor(lowerer, args[0]);
    return (kn_pairing){left, kn_as_tensor(lowerer, args[1])};
}

static _Noreturn void refuse_shapes(const kn_lowerer *lowerer, const kn_pairing *pairing, const char *fault) {
    kn_reject(lowerer, KERNA_ERROR_VALUE, "%s cannot multiply the shapes %s and %s: %s", kn_callee(lowerer),
              kn_shape_text(lowerer, pairing->left), kn_shape_text(lowerer, pairing->right), fault);
}

static void require_axes(const kn_lowerer *lowerer, const kn_pairing *pairing) {
    if (pairing->left->rank == 0 || pairing->right->rank == 0)
        refuse_shapes(lowerer, pairing, "each needs an axis; use * to scale");
}

/* Axes that are summed do not broadcast. */
static void sum_along(kn_lowerer *lowerer, kn_pairing *pairing, int left_axis, int right_axis) {
    if (pairing->left->shape[left_axis] != pairing->right->shape[right_axis])
        refuse_shapes(lowerer, pairing, "their inner extents differ");
    kn_pair_summed_axes(lowerer, pairing, left_axis, right_axis);
}

/* Removes the first axis from a set, and returns it. */
static int pop_first_axis(uint64_t *axes) {
    int axis = __builtin_ctzll(*axes);
    *axes &= *axes - 1;
    return axis;
}

/* Keeps two sets of axes, which broadcast together as if each were a shape. */
static void keep_broadcast(kn_lowerer *lowerer, kn_pairing *pairing, uint64_t left_axes,
                           uint64_t right_axes) {
    while (left_axes || right_axes) {
        int surplus = __builtin_popcountll(left_axes) - __builtin_popcountll(right_axes);
        int left = surplus >= 0 ? pop_first_axis(&left_axes) : KN_NO_AXIS;
        int right = surplus <= 0 ? pop_first_axis(&right_axes) : KN_NO_AXIS;
        int64_t first = left == KN_NO_AXIS ? 1 : pairing->left->shape[left];
        int64_t second = right == KN_NO_AXIS ? 1 : pairing->right->shape[right];
        if (first != second && first != 1 && second != 1)
            refuse_shapes(lowerer, pairing, "their leading axes do not broadcast together");
        kn_pair_kept_axes(lowerer, pairing, left, right);
    }
}

/* The call's dtype argument, or else the factors' promoted dtype. */
static kerna_dtype result_dtype(const kn_lowerer *lowerer, const kn_object *args, const kn_pairing *pairing) {
    kerna_dtype dtype = kn_as_dtype(lowerer, kn_argument(lowerer, args, "dtype"));
    kerna_dtype left = pairing->left->dtype, right = pairing->right->dtype;
    if (!dtype) return kn_promote(left, right);
    kerna_dtype higher = kn_casts_same_kind(left, right) ? right : left;
    if (!kn_casts_same_kind(higher, dtype))
        kn_reject(lowerer, KERNA_ERROR_TYPE, "in %s, the same_kind rule does not cast %s to %s",
                  kn_callee(lowerer), kn_type_name(higher), kn_type_name(dtype));
    return dtype;
}

/* Products of stacks, whose other axes broadcast */

/* How many of an operand's last axes make up each item of its stack */
enum { VECTOR = 1, MATRIX = 2 };

static kn_object multiply_stacks(kn_lowerer *lowerer, const kn_object *args, kn_pairing *pairing,
                                 int left_item, int right_item) {
    require_axes(lowerer, pairing);
    int left_leading = (int)pairing->left->rank - left_item,
        right_leading = (int)pairing->right->rank - right_item;
    if (left_leading < 0 || right_leading < 0) refuse_shapes(lowerer, pairing, "the matrix needs two axes");
    keep_broadcast(lowerer, pairing, kn_axis_bit(left_leading) - 1, kn_axis_bit(right_leading) - 1);
    if (left_item == MATRIX) kn_pair_kept_axes(lowerer, pairing, left_leading, KN_NO_AXIS);
    sum_along(lowerer, pairing, pairing->left->rank - 1, right_leading);
    if (right_item == MATRIX) kn_pair_kept_axes(lowerer, pairing, KN_NO_AXIS, right_leading + 1);
    return kn_object_of(kn_multiply_paired(lowerer, pairing, result_dtype(lowerer, args, pairing)));
}

static kn_object lower_matmul(kn_lowerer *lowerer, const kn_object *args) {
    kn_pairing pairing = pair_operands(lowerer, args);
    return multiply_stacks(lowerer, args, &pairing, pairing.left->rank > 1 ? MATRIX : VECTOR,
                           pairing.right->rank > 1 ? MATRIX : VECTOR);
}

static kn_object lower_matvec(kn_lowerer *lowerer, const kn_object *args) {
    kn_pairing pairing = pair_operands(lowerer, args);
    return multiply_stacks(lowerer, args, &pairing, MATRIX, VECTOR);
}

static kn_object lower_vecmat(kn_lowerer *lowerer, const kn_object *args) {
    kn_pairing pairing = pair_operands(lowerer, args);
    return multiply_stacks(lowerer, args, &pairing, VECTOR, MATRIX);
}

/* `axis` is counted in each operand apart, and with keepdims in the result too. */
static kn_object lower_vecdot(kn_lowerer *lowerer, const kn_object *args) {
    kn_pairing pairing = pair_operands(lowerer, args);
    require_axes(lowerer, &pairing);
    kn_object axis = kn_argument(lowerer, args, "axis");
    if (!kn_given(axis)) axis = kn_weak_integer(lowerer, -1, KN_FROM_TEXT);
    int left = kn_as_axis(lowerer, axis, pairing.left->rank),
        right = kn_as_axis(lowerer, axis, pairing.right->rank);
    keep_broadcast(lowerer, &pairing, kn_all_axes(pairing.left) & ~kn_axis_bit(left),
                   kn_all_axes(pairing.right) & ~kn_axis_bit(right));
    sum_along(lowerer, &pairing, left, right);
    const kn_tensor *result = kn_multiply_paired(lowerer, &pairing, result_dtype(lowerer, args, &pairing));
    if (kn_as_flag(lowerer, kn_argument(lowerer, args, "keepdims"), "keepdims"))
        result = kn_tensor_expand(&lowerer->builder, result, kn_as_axis(lowerer, axis, result->rank + 1));
    return kn_object_of(result);
}

/* Products whose other axes meet in all pairs */

/* Sums along `count` pairs of axes. The result has the left factor's other axes, and then the right one's. */
static const kn_tensor *tensordot(kn_lowerer *lowerer, kn_pairing *pairing, const int *left_axes,
                                  const int *right_axes, int count) {
    uint64_t left_kept = kn_all_axes(pairing->left), right_kept = kn_all_axes(pairing->right);
    for (int i = 0; i < count; i++) {
        left_kept &= ~kn_axis_bit(left_axes[i]);
        right_kept &= ~kn_axis_bit(right_axes[i]);
    }
    keep_broadcast(lowerer, pairing, left_kept, 0);
    for (int i = 0; i < count; i++) sum_along(lowerer, pairing, left_axes[i], right_axes[i]);
    keep_broadcast(lowerer, pairing, 0, right_kept);
    kerna_dtype dtype = kn_promote(pairing->left->dtype, pairing->right->dtype);
    return kn_tensor_in_c_order(&lowerer->builder, kn_multiply_paired(lowerer, pairing, dtype));
}

/* Sums along the left factor's last axis and one of the right one's. With a scalar there is nothing to sum.
 */
static const kn_tensor *sum_last_axis_with(kn_lowerer *lowerer, kn_pairing *pairing, int right_axis) {
    int left_axis = (int)pairing->left->rank - 1;
    return tensordot(lowerer, pairing, &left_axis, &right_axis, pairing->left->rank && pairing->right->rank);
}

const kn_tensor *kn_dot(kn_lowerer *lowerer, const kn_tensor *a, const kn_tensor *b) {
    return sum_last_axis_with(lowerer, &(kn_pairing){a, b}, b->rank > 1 ? b->rank - 2 : 0);
}

static kn_object lower_dot(kn_lowerer *lowerer, const kn_object *args) {
    const kn_tensor *a = kn_as_tensor(lowerer, args[0]);
    return kn_object_of(kn_dot(lowerer, a, kn_as_tensor(lowerer, args[1])));
}

static kn_object lower_inner(kn_lowerer *lowerer, const kn_object *args) {
    kn_pairing pairing = pair_operands(lowerer, args);
    return kn_object_of(sum_last_axis_with(lowerer, &pairing, (int)pairing.right->rank - 1));
}

/* Operands of one shape need no flattening, which would copy those that are not in C order. */
static kn_object lower_vdot(kn_lowerer *lowerer, const kn_object *args) {
    kn_pairing pairing = pair_operands(lowerer, args);
    if (kn_element_count(pairing.left) != kn_element_count(pairing.right))
        refuse_shapes(lowerer, &pairing, "their sizes differ");
    if (!kn_has_shape(pairing.left, pairing.right->shape, pairing.right->rank)) {
        pairing.left = kn_flatten_factor(lowerer, pairing.left);
        pairing.right = kn_flatten_factor(lowerer, pairing.right);
    }
    for (int axis = 0; axis < pairing.left->rank; axis++) sum_along(lowerer, &pairing, axis, axis);
    return kn_object_of(kn_multiply_paired(lowerer, &pairing, result_dtype(lowerer, args, &pairing)));
}

/* These two read tensordot's `axes`, and return how many pairs it gives. */

static int read_listed_axes(kn_lowerer *lowerer, const kn_pairing *pairing, kn_object lists, int *left_axes,
                            int *right_axes) {
    if (lists.count != 2)
        kn_reject(lowerer, KERNA_ERROR_VALUE, "the axes of %s must be a count, or one list for each operand",
                  kn_callee(lowerer));
    int count = kn_as_axes(lowerer, lists.items[0], pairing->left->rank, left_axes);
    if (kn_as_axes(lowerer, lists.items[1], pairing->right->rank, right_axes) != count)
        refuse_shapes(lowerer, pairing, "the two lists of axes differ in length");
    return count;
}

static int read_counted_axes(kn_lowerer *lowerer, const kn_pairing *pairing, kn_object given, int *left_axes,
                             int *right_axes) {
    int64_t count = kn_given(given) ? kn_as_integer(lowerer, given, "a count of axes") : 2;
    if (count > pairing->left->rank || count > pairing->right->rank)
        kn_reject(lowerer, KERNA_ERROR_AXIS, "%s cannot sum along %" PRId64 " axes of the shapes %s and %s",
                  kn_callee(lowerer), count, kn_shape_text(lowerer, pairing->left),
                  kn_shape_text(lowerer, pairing->right));
    for (int i = 0; i < count; i++) {
        left_axes[i] = pairing->left->rank - (int)count + i;
        right_axes[i] = i;
    }
    return (int)KN_MAX(count, 0);
}

static kn_object lower_tensordot(kn_lowerer *lowerer, const kn_object *args) {
    kn_pairing pairing = pair_operands(lowerer, args);
    int left_axes[KERNA_MAX_RANK] = {0}, right_axes[KERNA_MAX_RANK] = {0};
    int count = kn_is_sequence(args[2])
                    ? read_listed_axes(lowerer, &pairing, args[2], left_axes, right_axes)
                    : read_counted_axes(lowerer, &pairing, args[2], left_axes, right_axes);
    return kn_object_of(tensordot(lowerer, &pairing, left_axes, right_axes, count));
}

const kn_builtin kn_product_builtins[] = {
    {{"matmul"}, {"x1", "x2", "out", "dtype"}, 2, lower_matmul},
    {{"linalg.matmul"}, {"x1", "x2"}, 2, lower_matmul},
    {{"matvec"}, {"x1", "x2", "out", "dtype"}, 2, lower_matvec},
    {{"vecmat"}, {"x1", "x2", "out", "dtype"}, 2, lower_vecmat},
    {{"vecdot"}, {"x1", "x2", "out", "axis", "keepdims", "dtype"}, 2, lower_vecdot},
    {{"linalg.vecdot"}, {"x1", "x2", "axis"}, 2, lower_vecdot},
    {{"dot"}, {"a", "b", "out"}, 2, lower_dot},
    {{"inner"}, {"a", "b"}, 2, lower_inner},
    {{"vdot"}, {"a", "b"}, 2, lower_vdot},
    {{"tensordot"}, {"a", "b", "axes"}, 2, lower_tensordot},
    {{"linalg.tensordot"}, {"x1", "x2", "axes"}, 2, lower_tensordot},
    {{0}},
};
