/* assign, and the method `at` of add and its kin. Each gives the whole array's new value. */
#include "ir/layout.h"
#include "numpy/functions.h"
#include "numpy/requirements.h"
#include "numpy/scatters.h"
#include "numpy/subscripts.h"

/* A row's `variant` is the reduction that combines a value with what is there, and its `rule` is one of
 * these. */
enum rule { REPLACES, COMBINES, COMBINES_NEGATED };

static const kn_tensor *as_array_to_change(kn_lowerer *lowerer, kn_object object) {
    if (object.kind != KN_OBJECT_TENSOR)
        kn_reject(lowerer, KERNA_ERROR_TYPE, "only an array's elements can be assigned to, not those of %s",
                  kn_describe(lowerer, object));
    return kn_mark_dense(&lowerer->analysis, object.tensor);
}

/* The same elements, for a result that is laid out as `model` is. */
static const kn_tensor *in_order_of(kn_builder *builder, const kn_tensor *x, const kn_tensor *model) {
    int64_t order[KN_MAX_RANK];
    kn_common_order(&model, 1, model->shape, model->rank, order);
    int places[KN_MAX_RANK] = {0}, axes[KN_MAX_RANK] = {0}; /* of the axes in memory, and the inverse */
    for (int axis = 0; axis < x->rank; axis++) {
        for (int other = 0; other < x->rank; other++)
            places[axis] += order[other] > order[axis] || (order[other] == order[axis] && other < axis);
        axes[places[axis]] = axis;
    }
    kn_view sorted = kn_view_start(builder, x);
    sorted.is_in_c_order = true;
    for (int place = 0; place < x->rank; place++) kn_view_keep_axis(&sorted, axes[place]);
    kn_view restored = kn_view_start(builder, kn_view_finish(&sorted));
    for (int axis = 0; axis < x->rank; axis++) kn_view_keep_axis(&restored, places[axis]);
    return kn_view_finish(&restored);
}

static bool only_moves_axes(const kn_tensor *x) {
    if (!x->is_view || x->args[0]->rank != x->rank) return false;
    uint64_t followed = 0;
    for (int axis = 0; axis < x->rank; axis++) {
        kn_subscript subscript = x->map->subscripts[axis];
        int own = kn_followed_axis(subscript);
        if (own == KN_NO_AXIS || !kn_is_shifted_axis(subscript, own, 0) ||
            x->shape[own] != x->args[0]->shape[axis])
            return false;
        followed |= kn_axis_bit(own);
    }
    return followed == kn_all_axes(x);
}

/* An update of a transpose is made in its source, so that `x.T[i] = v` can run in place. */
static const kn_tensor *apply_update(kn_lowerer *lowerer, const kn_tensor *x, kn_update update) {
    if (!only_moves_axes(x)) return kn_apply_update(lowerer, x, &update);
    kn_view transpose = kn_view_open(&lowerer->builder, x);
    update.map = kn_index_map_compose(lowerer->scratch, transpose.map, update.map);
    return kn_view_apply(&transpose, kn_apply_update(lowerer, transpose.source, &update));
}

/* Values */

/* Drops the leading axes of extent 1 that pass this rank. */
static const kn_tensor *within_rank(kn_builder *builder, const kn_tensor *values, int rank) {
    uint64_t extra = kn_axis_bit(KN_MAX((int)values->rank - rank, 0)) - 1;
    return extra & ~kn_unit_axes(values) ? values : kn_tensor_squeeze(builder, values, extra);
}

static const kn_tensor *broadcast_values(kn_lowerer *lowerer, const kn_tensor *values, const kn_view *part) {
    const kn_tensor *fitted = within_rank(&lowerer->builder, values, part->rank);
    if (!kn_broadcasts_to(fitted, part->shape, part->rank))
        kn_reject(lowerer, KERNA_ERROR_VALUE,
                  "values of the shape %s cannot be broadcast to the indexed shape %s",
                  kn_shape_text(lowerer, values), kn_format_tuple(lowerer->scratch, part->shape, part->rank));
    return kn_tensor_broadcast(&lowerer->builder, fitted, part->shape, part->rank);
}

/* NumPy combines in the promoted dtype, and casts back after each value. Casting the values first gives the
 * same integers, unless they are of a higher kind, or a large one would wrap where it should lose a
 * comparison. For floats it is a listed difference. */
static kn_object as_combined_values(kn_lowerer *lowerer, kn_object values, kerna_dtype dtype) {
    kn_reduction reduction = lowerer->builtin->variant;
    bool negates = lowerer->builtin->rule == COMBINES_NEGATED;
    bool are_integers = kn_type_is_integer(values.type) && kn_type_is_integer(dtype);
    if (!are_integers && !kn_casts_same_kind(values.type, dtype))
        kn_reject(lowerer, KERNA_ERROR_TYPE,
                  "%s cannot combine %s values with an array of %s: cast them first", kn_callee(lowerer),
                  kn_type_name(values.type), kn_type_name(dtype));
    if (negates && dtype == KERNA_BOOL)
        kn_reject(lowerer, KERNA_ERROR_TYPE, "subtract.at does not take bool");
    if (are_integers && (reduction == KN_REDUCE_MIN || reduction == KN_REDUCE_MAX) && values.type != dtype) {
        kn_integer end = reduction == KN_REDUCE_MIN ? KN_MIN(kn_highest(dtype), kn_highest(values.type))
                                                    : KN_MAX(kn_lowest(dtype), kn_lowest(values.type));
        values = kn_apply_in(lowerer, values.type, kn_combining_ops[reduction], values,
                             kn_weak_integer(lowerer, end, KN_FROM_TEXT));
    }
    return negates ? kn_apply_in(lowerer, dtype, KN_OP_NEGATIVE, values, (kn_object){0})
                   : kn_convert(lowerer, values, dtype);
}

/* The values in the array's dtype. */
static const kn_tensor *read_values(kn_lowerer *lowerer, kn_object values, kerna_dtype dtype) {
    bool replaces = lowerer->builtin->rule == REPLACES;
    if (!kn_is_numeric(values) && !kn_is_sequence(values))
        kn_reject(lowerer, KERNA_ERROR_TYPE, "an array cannot hold %s", kn_describe(lowerer, values));
    if (!replaces || kn_is_sequence(values)) values = kn_object_of(kn_as_array(lowerer, values));
    return (replaces ? kn_convert_as_element(lowerer, values, dtype)
                     : as_combined_values(lowerer, values, dtype))
        .tensor;
}

/* Bools are combined as bytes, where a sum is a maximum and a product a minimum. */
static kn_reduction reduction_for(const kn_lowerer *lowerer, kerna_dtype dtype) {
    kn_reduction reduction = lowerer->builtin->variant;
    if (dtype != KERNA_BOOL) return reduction;
    return reduction == KN_REDUCE_SUM || reduction == KN_REDUCE_MAX ? KN_REDUCE_MAX : KN_REDUCE_MIN;
}

static kerna_dtype combining_dtype(kerna_dtype dtype) {
    if (dtype == KERNA_BOOL) return KERNA_UINT8;
    return kn_is_half(dtype) ? KERNA_FLOAT32 : dtype;
}

/* What elements become that meet one value each. */
static const kn_tensor *combine(kn_lowerer *lowerer, const kn_tensor *old, const kn_tensor *values) {
    if (lowerer->builtin->rule == REPLACES) return values;
    kn_op op = kn_combining_ops[reduction_for(lowerer, old->dtype)];
    kn_object result =
        kn_apply_in(lowerer, combining_dtype(old->dtype), op, kn_object_of(old), kn_object_of(values));
    return kn_convert(lowerer, result, old->dtype).tensor;
}

/* Masks */

static const kn_tensor *update_masked(kn_lowerer *lowerer, const kn_subscripts *s, kn_object given) {
    kn_builder *builder = &lowerer->builder;
    kn_view view;
    kn_selection part = kn_masked_part(s, &view);
    kerna_dtype dtype = part.values->dtype;
    const kn_tensor *values;
    if (given.kind == KN_OBJECT_SELECTION) {
        values = read_values(lowerer, kn_align_with_selection(lowerer, &part, given), dtype);
    } else {
        values = within_rank(builder, read_values(lowerer, given, dtype), s->view.rank + 1);
        values = kn_align_with_selection(lowerer, &part, kn_object_of(values)).tensor;
    }
    values = combine(lowerer, part.values, broadcast_values(lowerer, values, &view));
    kn_update update = {kn_tensor_where(builder, kn_aligned_mask(lowerer, &part), values, part.values),
                        view.map};
    return apply_update(lowerer, s->view.source, update);
}

/* Slices and index arrays */

/* Fills in the shape that the index arrays broadcast to, and returns its rank. */
static int picked_shape(kn_lowerer *lowerer, const kn_subscripts *s, int64_t *shape) {
    if (s->array_count > KN_MAX_SCATTER_INDICES)
        kn_reject(lowerer, KERNA_ERROR_LIMIT, "an assignment with %d index arrays passes the limit of %d",
                  s->array_count, KN_MAX_SCATTER_INDICES);
    int rank = kn_index_arrays_rank(lowerer, s);
    for (int axis = 0; axis < rank; axis++) shape[axis] = 1;
    for (int i = 0; i < s->array_count; i++) {
        const kn_tensor *array = s->arrays[i];
        for (int axis = 0; axis < array->rank; axis++)
            if (array->shape[axis] != 1) shape[rank - array->rank + axis] = array->shape[axis];
    }
    return rank;
}

/* Moves `count` axes from `place` to the front. */
static const kn_tensor *move_to_front(kn_builder *builder, const kn_tensor *x, int place, int count) {
    kn_view view = kn_view_start(builder, x);
    for (int axis = place; axis < place + count; axis++) kn_view_keep_axis(&view, axis);
    for (int axis = 0; axis < x->rank; axis++)
        if (axis < place || axis >= place + count) kn_view_keep_axis(&view, axis);
    return kn_view_finish(&view);
}

/* An update with no values leaves the array as it is, but its indices must still be in range. */
static const kn_tensor *after_checks(kn_lowerer *lowerer, const kn_subscripts *s) {
    kn_builder *builder = &lowerer->builder;
    const kn_tensor *x = s->view.source;
    for (int i = 0; i < s->array_count; i++) {
        const kn_tensor *count = kn_count_true(lowerer, kn_tensor_cast(builder, s->arrays[i], KERNA_BOOL));
        x = kn_tensor_where(builder, kn_tensor_cast(builder, count, KERNA_BOOL), x, x);
    }
    return x;
}

/* Whether the values that meet in one place are all the same, and combining them twice changes nothing. */
static bool ignores_repeats(const kn_lowerer *lowerer, const kn_tensor *values, int place, int picked) {
    uint64_t picked_axes = (kn_axis_bit(picked) - 1) << place;
    return !kn_counts_repeats(reduction_for(lowerer, values->dtype)) &&
           !(kn_moving_axes(values) & picked_axes);
}

static const kn_tensor *update_indexed(kn_lowerer *lowerer, const kn_subscripts *s, kn_object given) {
    kn_builder *builder = &lowerer->builder;
    if (given.kind == KN_OBJECT_SELECTION) kn_refuse_selection(lowerer, "assigned without its mask");
    const kn_tensor *x = s->view.source;
    int64_t shape[KN_MAX_RANK];
    int picked = picked_shape(lowerer, s, shape);
    kn_view part = kn_view_with_picked_axes(s, s->place, shape, picked);
    const kn_tensor *values = broadcast_values(lowerer, read_values(lowerer, given, x->dtype), &part);
    for (int axis = 0; axis < picked; axis++)
        if (shape[axis] == 0) return x;
    for (int i = 0; i < s->array_count; i++)
        if (x->shape[s->axes[i]] == 0)
            kn_reject(lowerer, KERNA_ERROR_INDEX, "every index is out of bounds for an axis of size 0");
    if (kn_element_count(values) == 0) return after_checks(lowerer, s);

    /* A scatter cannot combine bools or 16-bit floats, and widening the array touches all of it. */
    bool accumulates = lowerer->builtin->rule != REPLACES;
    if (accumulates && combining_dtype(x->dtype) != x->dtype &&
        (picked == 0 || ignores_repeats(lowerer, values, s->place, picked))) {
        values = combine(lowerer, kn_read_subscripted(lowerer, s).tensor, values);
        accumulates = false;
    }
    kerna_dtype dtype = accumulates ? combining_dtype(x->dtype) : x->dtype;
    kn_update update = {kn_tensor_cast(builder, move_to_front(builder, values, s->place, picked), dtype),
                        kn_view_with_picked_axes(s, 0, shape, picked).map, .index_count = s->array_count,
                        .accumulates = accumulates,
                        .reduction = accumulates ? reduction_for(lowerer, x->dtype) : KN_REDUCE_SUM};
    for (int i = 0; i < s->array_count; i++) {
        const kn_tensor *index =
            kn_tensor_lay_along(builder, s->arrays[i], picked - s->arrays[i]->rank, values->rank);
        update.indices[i] = kn_tensor_broadcast(builder, index, update.values->shape, values->rank);
        kn_subscript_add(builder->scratch, &update.map.subscripts[s->axes[i]], 1,
                         kn_index_coordinate(i, x->shape[s->axes[i]]));
    }
    return kn_tensor_cast(builder, apply_update(lowerer, kn_tensor_cast(builder, x, dtype), update),
                          x->dtype);
}

static kn_object lower_assignment(kn_lowerer *lowerer, const kn_object *args) {
    const kn_tensor *x = as_array_to_change(lowerer, args[0]);
    kn_subscripts s;
    kn_parse_subscripts(lowerer, &s, x, args[1]);
    if (kn_as_flag(lowerer, args[3], "through_view") && (s.mask || kn_index_arrays_rank(lowerer, &s) > 0))
        kn_reject(
            lowerer, KERNA_ERROR_UNSUPPORTED,
            "an index array or a mask gives a copy, so x[i][j] = v would not change x: write x[i, j] = v");
    const kn_tensor *result =
        s.mask ? update_masked(lowerer, &s, args[2]) : update_indexed(lowerer, &s, args[2]);
    return kn_object_of(in_order_of(&lowerer->builder, result, x));
}

#define AT {"x", "indices", "b"}, 3, lower_assignment

const kn_builtin kn_assignment_builtins[] = {
    {{"assign"}, {"x", "index", "values", "through_view"}, 3, lower_assignment, .rule = REPLACES},
    {{"add.at"}, AT, KN_REDUCE_SUM, COMBINES},
    {{"subtract.at"}, AT, KN_REDUCE_SUM, COMBINES_NEGATED},
    {{"multiply.at"}, AT, KN_REDUCE_PROD, COMBINES},
    {{"minimum.at"}, AT, KN_REDUCE_MIN, COMBINES},
    {{"maximum.at"}, AT, KN_REDUCE_MAX, COMBINES},
    {{0}},
};
