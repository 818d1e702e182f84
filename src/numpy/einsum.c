/* Lowers einsum, and linalg.multi_dot as a case of it. Each operand is first reduced by itself, to its
 * diagonals and its sums along labels that nothing else has. Then they are multiplied two at a time. */
#include "ir/view.h"
#include "numpy/diagonals.h"
#include "numpy/einsum_order.h"
#include "numpy/functions.h"
#include "numpy/pairing.h"
#include "numpy/products.h"
#include "numpy/reductions.h"

static kn_label_set set_of(const kn_axis_labels *labels) {
    kn_label_set set = 0;
    for (int axis = 0; axis < labels->rank; axis++) set |= kn_label_bit(labels->of_axis[axis]);
    return set;
}

static void remove_labels(kn_axis_labels *labels, uint64_t axes) {
    int kept = 0;
    for (int axis = 0; axis < labels->rank; axis++)
        if (!(axes & kn_axis_bit(axis))) labels->of_axis[kept++] = labels->of_axis[axis];
    labels->rank = kept;
}

/* Each operand by itself */

static void squeeze_operand(kn_lowerer *lowerer, kn_einsum_operand *operand, uint64_t axes) {
    operand->tensor = kn_tensor_squeeze(&lowerer->builder, operand->tensor, axes);
    remove_labels(&operand->labels, axes);
}

static void drop_broadcast_axes(kn_lowerer *lowerer, kn_einsum_operand *operand, const int64_t *extents) {
    uint64_t axes = 0;
    for (int axis = 0; axis < operand->labels.rank; axis++)
        if (operand->tensor->shape[axis] != extents[operand->labels.of_axis[axis]]) axes |= kn_axis_bit(axis);
    squeeze_operand(lowerer, operand, axes);
}

static void take_diagonals(kn_lowerer *lowerer, kn_einsum_operand *operand) {
    kn_axis_labels *labels = &operand->labels;
    for (int axis = 1; axis < labels->rank; axis++) {
        uint8_t label = labels->of_axis[axis];
        int first = kn_axis_with_label(labels, label);
        if (first == axis) continue;
        operand->tensor = kn_diagonal(lowerer, operand->tensor, first, axis, 0);
        remove_labels(labels, kn_axis_bit(first) | kn_axis_bit(axis));
        labels->of_axis[labels->rank++] = label;
        axis = 0; /* the axes have moved */
    }
}

static void sum_own_labels(kn_lowerer *lowerer, kn_einsum_operand *operand, kn_label_set needed,
                           kerna_dtype dtype) {
    uint64_t axes = 0;
    for (int axis = 0; axis < operand->labels.rank; axis++)
        if (!(needed & kn_label_bit(operand->labels.of_axis[axis]))) axes |= kn_axis_bit(axis);
    if (!axes) return;
    operand->tensor = kn_sum(lowerer, kn_object_of(operand->tensor), axes, dtype).tensor;
    squeeze_operand(lowerer, operand, axes);
}

/* Afterwards no operand repeats a label or broadcasts, and each label is in the output or in two operands. */
static void reduce_operands(kn_lowerer *lowerer, const kn_einsum *einsum, kerna_dtype dtype) {
    kn_label_set seen = set_of(&einsum->output), needed = seen;
    for (size_t i = 0; i < einsum->count; i++) {
        drop_broadcast_axes(lowerer, &einsum->operands[i], einsum->extents);
        take_diagonals(lowerer, &einsum->operands[i]);
        kn_label_set own = set_of(&einsum->operands[i].labels);
        needed |= own & seen;
        seen |= own;
    }
    for (size_t i = 0; i < einsum->count; i++) sum_own_labels(lowerer, &einsum->operands[i], needed, dtype);
}

/* Two at a time */

/* The kept labels of a step that is not the last, in the order in which its factors have them. */
static kn_axis_labels labels_between(const kn_lowerer *lowerer, const kn_einsum_operand *factors,
                                     kn_label_set kept) {
    kn_axis_labels labels = {0};
    for (const kn_einsum_operand *factor = factors; factor < factors + 2; factor++) {
        for (int axis = 0; axis < factor->labels.rank; axis++) {
            uint8_t label = factor->labels.of_axis[axis];
            if (!(kept & kn_label_bit(label))) continue;
            if (labels.rank == KERNA_MAX_RANK)
                kn_reject(lowerer, KERNA_ERROR_LIMIT,
                          "in einsum, a partial product passes the limit of %d axes", KERNA_MAX_RANK);
            labels.of_axis[labels.rank++] = label;
            kept &= ~kn_label_bit(label);
        }
    }
    return labels;
}

static kn_einsum_operand multiply_two(kn_lowerer *lowerer, const kn_einsum_operand *factors,
                                      kn_axis_labels kept, kerna_dtype dtype) {
    const kn_axis_labels *left = &factors[0].labels, *right = &factors[1].labels;
    kn_pairing pairing = {factors[0].tensor, factors[1].tensor};
    for (int axis = 0; axis < kept.rank; axis++)
        kn_pair_kept_axes(lowerer, &pairing, kn_axis_with_label(left, kept.of_axis[axis]),
                          kn_axis_with_label(right, kept.of_axis[axis]));
    for (int axis = 0; axis < left->rank; axis++)
        if (kn_axis_with_label(&kept, left->of_axis[axis]) == KN_NO_AXIS)
            kn_pair_summed_axes(lowerer, &pairing, axis, kn_axis_with_label(right, left->of_axis[axis]));
    return (kn_einsum_operand){kn_multiply_paired(lowerer, &pairing, dtype), kept};
}

static const kn_tensor *multiply_all(kn_lowerer *lowerer, const kn_einsum *einsum, kerna_dtype dtype) {
    size_t count = einsum->count, last = 2 * count - 2;
    kn_label_set *sets = KN_NEW(lowerer->scratch, kn_label_set, count);
    kn_einsum_operand *values = KN_NEW(lowerer->scratch, kn_einsum_operand, last + 1);
    for (size_t i = 0; i < count; i++) {
        values[i] = einsum->operands[i];
        sets[i] = set_of(&values[i].labels);
    }
    const kn_einsum_step *step =
        kn_order_einsum(lowerer->scratch, sets, count, set_of(&einsum->output), einsum->extents);
    for (size_t i = count; i <= last; i++, step++) {
        kn_einsum_operand factors[] = {values[step->left], values[step->right]};
        kn_axis_labels kept = i == last ? einsum->output : labels_between(lowerer, factors, step->kept);
        values[i] = multiply_two(lowerer, factors, kept, dtype);
    }
    return values[last].tensor;
}

/* The whole */

static const kn_tensor *transpose_to(kn_lowerer *lowerer, const kn_einsum_operand *operand,
                                     const kn_axis_labels *output) {
    kn_view view = kn_view_start(&lowerer->builder, operand->tensor);
    for (int axis = 0; axis < output->rank; axis++)
        kn_view_keep_axis(&view, kn_axis_with_label(&operand->labels, output->of_axis[axis]));
    return kn_view_finish(&view);
}

static bool has_empty_operand(const kn_einsum *einsum) {
    for (size_t i = 0; i < einsum->count; i++)
        if (kn_element_count(einsum->operands[i].tensor) == 0) return true;
    return false;
}

static const kn_tensor *zero_output(kn_lowerer *lowerer, const kn_einsum *einsum, kerna_dtype dtype) {
    int64_t shape[KERNA_MAX_RANK];
    for (int axis = 0; axis < einsum->output.rank; axis++)
        shape[axis] = einsum->extents[einsum->output.of_axis[axis]];
    const kn_tensor *zero = kn_tensor_number(&lowerer->builder, dtype, (kn_number){0});
    return kn_tensor_broadcast(&lowerer->builder, zero, shape, einsum->output.rank);
}

/* Each operand casts safely to the dtype. A 16-bit float is rounded only once, at the end. */
static kn_object evaluate(kn_lowerer *lowerer, const kn_einsum *einsum, kerna_dtype dtype) {
    /* A sum of no terms is zero, even where another operand is infinite. */
    if (has_empty_operand(einsum)) return kn_object_of(zero_output(lowerer, einsum, dtype));
    kerna_dtype wide = kn_is_half(dtype) ? KERNA_FLOAT32 : dtype;
    reduce_operands(lowerer, einsum, wide);
    const kn_tensor *result = einsum->count == 1 ? transpose_to(lowerer, einsum->operands, &einsum->output)
                                                 : multiply_all(lowerer, einsum, wide);
    return kn_convert(lowerer, kn_object_of(result), dtype);
}

/* Promotion is not associative, and NumPy starts from the highest kind: int8, uint8 and float16 give float16.
 */
static kerna_dtype promoted_dtype(const kn_einsum *einsum) {
    kerna_dtype dtype = KERNA_BOOL;
    for (size_t i = 0; i < einsum->count; i++)
        if (kn_casts_same_kind(dtype, einsum->operands[i].tensor->dtype))
            dtype = einsum->operands[i].tensor->dtype;
    for (size_t i = 0; i < einsum->count; i++) dtype = kn_promote(dtype, einsum->operands[i].tensor->dtype);
    return dtype;
}

static void check_safe_casts(const kn_lowerer *lowerer, const kn_einsum *einsum, kerna_dtype dtype) {
    for (size_t i = 0; i < einsum->count; i++) {
        kerna_dtype own = einsum->operands[i].tensor->dtype;
        if (kn_promote(own, dtype) != (kn_type)dtype)
            kn_reject(lowerer, KERNA_ERROR_TYPE,
                      "in einsum, the safe rule does not cast operand %zu from %s to %s", i,
                      kn_type_name(own), kn_type_name(dtype));
    }
}

/* The order is Kerna's own in any case. But when NumPy optimizes, it also lets an ellipsis be summed. */
static bool asks_to_optimize(kn_lowerer *lowerer, kn_object optimize) {
    return optimize.kind == KN_OBJECT_WEAK ? kn_as_flag(lowerer, optimize, "optimize") : kn_given(optimize);
}

static kn_object lower_einsum(kn_lowerer *lowerer, const kn_object *args) {
    size_t count = kn_variadic_count(lowerer->node);
    bool sums_ellipsis = asks_to_optimize(lowerer, kn_argument(lowerer, args, "optimize"));
    kn_einsum einsum = kn_read_einsum(lowerer, args + KN_FIRST_VARIADIC, count, sums_ellipsis);
    kerna_dtype dtype = kn_as_dtype(lowerer, kn_argument(lowerer, args, "dtype"));
    if (dtype) check_safe_casts(lowerer, &einsum, dtype);
    return evaluate(lowerer, &einsum, dtype ? dtype : promoted_dtype(&einsum));
}

/* Array i of a chain has the labels i and i + 1. A vector at either end lacks the outer one. */
static void add_to_chain(kn_lowerer *lowerer, kn_einsum *chain, const kn_tensor *array, bool is_last) {
    size_t i = chain->count++;
    bool is_first = i == 0;
    if (array->rank != 2 && !(array->rank == 1 && (is_first || is_last)))
        kn_reject(
            lowerer, KERNA_ERROR_VALUE,
            "linalg.multi_dot takes matrices, and a vector at either end, but array %zu has the shape %s", i,
            kn_shape_text(lowerer, array));
    if (!is_first && array->shape[0] != chain->extents[i])
        kn_reject(lowerer, KERNA_ERROR_VALUE,
                  "linalg.multi_dot cannot multiply the shapes %s and %s: their inner extents differ",
                  kn_shape_text(lowerer, chain->operands[i - 1].tensor), kn_shape_text(lowerer, array));
    uint8_t first = (uint8_t)(is_first && array->rank == 1 ? 1 : i), second = first + 1;
    chain->operands[i] = (kn_einsum_operand){array, {array->rank, {first, second}}};
    for (int axis = 0; axis < array->rank; axis++) chain->extents[first + axis] = array->shape[axis];
    if (array->rank == 2 && (is_first || is_last))
        chain->output.of_axis[chain->output.rank++] = is_first ? first : second;
}

static kn_object lower_multi_dot(kn_lowerer *lowerer, const kn_object *args) {
    kn_object arrays = args[0];
    if (!kn_is_sequence(arrays))
        kn_reject(lowerer, KERNA_ERROR_TYPE, "linalg.multi_dot takes a list or a tuple of arrays, not %s",
                  kn_describe(lowerer, arrays));
    if (arrays.count < 2) kn_reject(lowerer, KERNA_ERROR_VALUE, "linalg.multi_dot needs at least two arrays");
    if (arrays.count >= KN_LABEL_COUNT)
        kn_reject(lowerer, KERNA_ERROR_LIMIT, "linalg.multi_dot passes the limit of %d arrays",
                  KN_LABEL_COUNT - 1);
    if (arrays.count == 2) {
        const kn_tensor *first = kn_as_tensor(lowerer, arrays.items[0]);
        return kn_object_of(kn_dot(lowerer, first, kn_as_tensor(lowerer, arrays.items[1])));
    }
    kn_einsum chain = {KN_NEW(lowerer->scratch, kn_einsum_operand, arrays.count)};
    for (uint32_t i = 0; i < arrays.count; i++)
        add_to_chain(lowerer, &chain, kn_as_tensor(lowerer, arrays.items[i]), i == arrays.count - 1);
    return evaluate(lowerer, &chain, promoted_dtype(&chain));
}

const kn_builtin kn_einsum_builtins[] = {
    {{"einsum"}, {"out", "dtype", "optimize"}, 0, lower_einsum, .is_variadic = true},
    {{"linalg.multi_dot"}, {"arrays", "out"}, 1, lower_multi_dot},
    {{0}},
};
