#include "numpy/selections.h"

#include "ir/view.h"
#include "numpy/functions.h"
#include "numpy/reductions.h"
#include "numpy/requirements.h"

kn_object kn_object_of_selection(kn_lowerer *lowerer, kn_selection selection) {
    return (kn_object){KN_OBJECT_SELECTION, selection.values->dtype,
                       .selection = KN_COPY(lowerer->scratch, &selection, 1)};
}

void kn_refuse_selection(const kn_lowerer *lowerer, const char *use) {
    kn_reject(lowerer, KERNA_ERROR_UNSUPPORTED,
              "a selection x[mask] cannot be %s, since its shape depends on values: reduce it, assign it "
              "under the same mask, write where(mask, x, 0), or pass numpy.flatnonzero(mask) as the index",
              use);
}

/* The selection's rank in NumPy, and the selected axis among those. */
static int apparent_rank(const kn_selection *s) {
    return s->values->rank - s->mask->rank + 1;
}

static int selected_axis(const kn_selection *s) {
    return apparent_rank(s) - 1 - s->trailing;
}

const kn_tensor *kn_aligned_mask(kn_lowerer *lowerer, const kn_selection *selection) {
    const kn_tensor *mask = selection->mask;
    return kn_tensor_lay_along(&lowerer->builder, mask, 0, mask->rank + selection->trailing);
}

/* For each of the mask's elements, how many selected ones come before it, kept below `count`. */
static const kn_tensor *places_among_selected(kn_lowerer *lowerer, const kn_tensor *mask, int64_t count) {
    kn_builder *builder = &lowerer->builder;
    int64_t length = kn_element_count(mask);
    kerna_dtype dtype = length <= INT32_MAX ? KERNA_INT32 : KERNA_INT64;
    const kn_tensor *flat = kn_tensor_reshape(builder, kn_mark_dense(&lowerer->analysis, mask), &length, 1);
    const kn_tensor *so_far = kn_tensor_scan(builder, KN_REDUCE_SUM, kn_tensor_cast(builder, flat, dtype), 0);
    so_far = kn_tensor_reshape(builder, so_far, mask->shape, mask->rank);
    const kn_tensor *place =
        kn_tensor_binary(builder, KN_OP_SUBTRACT, so_far, kn_tensor_constant(builder, dtype, 1));
    place = kn_tensor_binary(builder, KN_OP_MAXIMUM, place, kn_tensor_constant(builder, dtype, 0));
    return kn_tensor_binary(builder, KN_OP_MINIMUM, place, kn_tensor_integer(builder, dtype, count - 1));
}

/* Gives each selected element the array's next value along the axis. Their numbers must be equal. */
static const kn_tensor *deal(kn_lowerer *lowerer, const kn_tensor *mask, const kn_tensor *array, int axis) {
    kn_builder *builder = &lowerer->builder;
    int64_t count = array->shape[axis], shape[KN_MAX_RANK];
    if (count > kn_element_count(mask))
        kn_reject(lowerer, KERNA_ERROR_VALUE,
                  "%" PRId64 " values are more than a mask of the shape %s can select", count,
                  kn_shape_text(lowerer, mask));
    if (count > 0) {
        const kn_tensor *places = places_among_selected(lowerer, mask, count);
        array = kn_take_along(&lowerer->takes, array, axis,
                              kn_tensor_lay_along(builder, places, axis, array->rank));
    } else {
        kn_reduced_shape(array, kn_axis_bit(axis), shape);
        array = kn_tensor_broadcast(builder, kn_tensor_number(builder, array->dtype, (kn_number){0}), shape,
                                    array->rank);
    }
    const kn_tensor *matches = kn_tensor_binary(builder, KN_OP_EQUAL, kn_count_true(lowerer, mask),
                                                kn_tensor_integer(builder, KERNA_INT64, count));
    return kn_require(lowerer, matches, KN_FAULT_SELECTED_COUNT, array);
}

kn_object kn_align_with_selection(kn_lowerer *lowerer, const kn_selection *selection, kn_object operand) {
    if (operand.kind == KN_OBJECT_SELECTION) {
        if (operand.selection->mask != selection->mask)
            kn_refuse_selection(lowerer, "combined with a selection by another mask");
        if (operand.selection->trailing != selection->trailing)
            kn_refuse_selection(lowerer, "broadcast along another selection's selected axis");
        return kn_object_of(operand.selection->values);
    }
    if (operand.kind != KN_OBJECT_TENSOR || operand.tensor->rank <= selection->trailing) return operand;
    const kn_tensor *array = operand.tensor;
    int axis = array->rank - 1 - selection->trailing;
    for (int added = 1; added < selection->mask->rank; added++)
        array = kn_tensor_expand(&lowerer->builder, array, axis + 1);
    return kn_object_of(array->shape[axis] == 1 ? array : deal(lowerer, selection->mask, array, axis));
}

/* Elementwise functions */

static bool is_called(const kn_lowerer *lowerer, const char *name) {
    return strcmp(kn_callee(lowerer), name) == 0;
}

static bool is_in_family(const kn_builtin *builtin, const kn_builtin *family) {
    while (family->lower && family != builtin) family++;
    return family == builtin;
}

static bool is_elementwise(const kn_lowerer *lowerer) {
    static const char *const in_other_families[] = {"isclose", "nextafter", "real", "imag", "view"};
    for (size_t i = 0; i < KN_COUNT(in_other_families); i++)
        if (is_called(lowerer, in_other_families[i])) return true;
    return is_in_family(lowerer->builtin, kn_elementwise_builtins) ||
           is_in_family(lowerer->builtin, kn_conversion_builtins);
}

static kn_object map_selections(kn_lowerer *lowerer, kn_object *args, size_t count) {
    const kn_object *first = args;
    while (first->kind != KN_OBJECT_SELECTION) first++;
    kn_selection s = *first->selection;
    for (size_t i = 0; i < count; i++) args[i] = kn_align_with_selection(lowerer, &s, args[i]);
    /* A negative exponent of an integer is a fault, but not where the mask leaves it out. */
    if (is_called(lowerer, "power") && args[1].kind == KN_OBJECT_TENSOR && kn_is_signed(args[1].type))
        args[1] = kn_replace_others(lowerer, args[1], kn_object_of(kn_aligned_mask(lowerer, &s)), 0);
    kn_object result = lowerer->builtin->lower(lowerer, args);
    if (result.kind != KN_OBJECT_TENSOR) return result;
    s.values = result.tensor;
    return kn_object_of_selection(lowerer, s);
}

/* Reductions and sizes */

/* The axes of the values that some of the selection's apparent axes stand for. */
static uint64_t axes_of_values(const kn_selection *s, uint64_t apparent) {
    int axis = selected_axis(s);
    uint64_t before = apparent & (kn_axis_bit(axis) - 1), after = apparent >> (axis + 1);
    uint64_t masked = apparent & kn_axis_bit(axis) ? kn_all_axes(s->mask) : 0;
    return before | masked << axis | after << (axis + s->mask->rank);
}

static kn_object tuple_of_axes(kn_lowerer *lowerer, uint64_t axes) {
    kn_object *items = KN_NEW(lowerer->scratch, kn_object, KN_MAX_RANK);
    uint32_t count = 0;
    for (int axis = 0; axis < KN_MAX_RANK; axis++)
        if (axes & kn_axis_bit(axis)) items[count++] = kn_weak_integer(lowerer, axis, KN_FROM_TEXT);
    return (kn_object){KN_OBJECT_TUPLE, .count = count, .items = items};
}

/* The reduction applies the mask itself. One that keeps the selected axis gives a selection instead. */
static kn_object reduce_selection(kn_lowerer *lowerer, kn_object *args) {
    kn_selection s = *args[0].selection;
    int axis = selected_axis(&s), where = kn_builtin_parameter(lowerer->builtin, "where");
    uint64_t axes = kn_as_axis_set(lowerer, args[1], apparent_rank(&s));
    bool keeps_dims = kn_as_flag(lowerer, kn_argument(lowerer, args, "keepdims"), "keepdims");
    bool keeps_selected = !(axes & kn_axis_bit(axis));
    args[1] = tuple_of_axes(lowerer, axes_of_values(&s, axes));
    if (where >= 0 && kn_is_sequence(args[where]))
        args[where] = kn_object_of(kn_as_array(lowerer, args[where]));
    if (where >= 0) args[where] = kn_align_with_selection(lowerer, &s, args[where]);
    if (keeps_selected) args[0] = kn_object_of(s.values);
    const kn_tensor *result = lowerer->builtin->lower(lowerer, args).tensor;
    if (!keeps_selected) {
        uint64_t spare_axes = (kn_all_axes(s.mask) >> 1) << axis;
        return kn_object_of(kn_tensor_squeeze(&lowerer->builder, result, keeps_dims ? spare_axes : 0));
    }
    if (!keeps_dims) s.trailing -= __builtin_popcountll(axes >> axis);
    s.values = result;
    return kn_object_of_selection(lowerer, s);
}

/* The product of the extents along some apparent axes. It is weak unless the selected one is among them. */
static kn_object size_along(kn_lowerer *lowerer, const kn_selection *s, uint64_t axes) {
    uint64_t selected = kn_axis_bit(selected_axis(s));
    kn_object others = kn_weak_integer(
        lowerer, kn_count_along(s->values, axes_of_values(s, axes & ~selected)), KN_FROM_SHAPES);
    if (!(axes & selected)) return others;
    return kn_apply_in(lowerer, KERNA_INT64, KN_OP_MULTIPLY, kn_object_of(kn_count_true(lowerer, s->mask)),
                       others);
}

static kn_object shape_of_selection(kn_lowerer *lowerer, const kn_selection *s) {
    kn_object *items = KN_NEW(lowerer->scratch, kn_object, apparent_rank(s));
    for (int axis = 0; axis < apparent_rank(s); axis++)
        items[axis] = size_along(lowerer, s, kn_axis_bit(axis));
    return (kn_object){KN_OBJECT_TUPLE, .count = (uint32_t)apparent_rank(s), .items = items};
}

kn_object kn_call_on_selections(kn_lowerer *lowerer, kn_object *args, size_t count) {
    const kn_builtin *builtin = lowerer->builtin;
    if (lowerer->node->type == KN_CALL_FUNCTION && is_elementwise(lowerer))
        return map_selections(lowerer, args, count);
    if (args[0].kind == KN_OBJECT_SELECTION) {
        const kn_selection *s = args[0].selection;
        if (kn_builtin_parameter(builtin, "where") >= 0 || is_called(lowerer, "count_nonzero"))
            return reduce_selection(lowerer, args);
        if (is_called(lowerer, "size"))
            return size_along(lowerer, s, kn_as_axis_set(lowerer, args[1], apparent_rank(s)));
        if (is_called(lowerer, "len")) return size_along(lowerer, s, kn_axis_bit(0));
        if (is_called(lowerer, "shape")) return shape_of_selection(lowerer, s);
        if (is_called(lowerer, "ndim")) return kn_weak_integer(lowerer, apparent_rank(s), KN_FROM_SHAPES);
    } else if (is_in_family(builtin, kn_assignment_builtins) && args[1].kind != KN_OBJECT_SELECTION) {
        return builtin->lower(lowerer, args);
    }
    if (is_called(lowerer, "[]")) kn_refuse_selection(lowerer, "indexed or an index");
    kn_refuse_selection(lowerer,
                        kn_arena_format(lowerer->scratch, "this argument of %s", kn_callee(lowerer)));
}
