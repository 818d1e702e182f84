/* Where many values meet in few places, each task adds up its share in totals of its own, and a reduction
 * then merges those in a fixed order. `add.at(x, i, v)` becomes
 *
 *     totals = zeros((tasks, *x.shape));  totals[task, i] += v;  x + sum(totals, axis=0)
 *
 * Any other update stays one tensor, and fuse/scatters.c decides how it runs. */
#include "numpy/scatters.h"

#include "ir/layout.h"
#include "ir/view.h"
#include "support/integers.h"

static const kn_tensor *new_update(kn_lowerer *lowerer, const kn_tensor *array, const kn_update *update,
                                   const int64_t *order) {
    const kn_tensor *args[KN_MAX_ARGUMENTS] = {array, update->values};
    for (int i = 0; i < update->index_count; i++)
        args[2 + i] = kn_mark_dense(&lowerer->analysis, update->indices[i]);
    kn_tensor draft = {KN_TENSOR_UPDATE,        array->dtype,      array->rank,
                       2 + update->index_count, update->reduction, .accumulates = update->accumulates,
                       .shape = array->shape,   .order = order,    .map = &update->map};
    return kn_tensor_new(&lowerer->builder, &draft, args);
}

static const kn_tensor *update_as_given(kn_lowerer *lowerer, const kn_tensor *array,
                                        const kn_update *update) {
    int64_t order[KN_MAX_RANK];
    kn_common_order(&array, 1, array->shape, array->rank, order);
    return new_update(lowerer, array, update, order);
}

/* Assignments */

static bool covers_all_in_order(const kn_tensor *array, const kn_update *update) {
    if (!kn_has_shape(update->values, array->shape, array->rank)) return false;
    for (int axis = 0; axis < array->rank; axis++) {
        if (array->shape[axis] > 1 && !kn_is_shifted_axis(update->map.subscripts[axis], axis, 0))
            return false;
    }
    return true;
}

/* A step with edges stays an assignment even if it covers the array, so that it can run in place. */
static bool may_meet_edges(const kn_builder *builder, const kn_tensor *array, const kn_tensor *values) {
    for (uint32_t id = array->id + 1; array->kind == KN_TENSOR_INPUT && id <= values->id; id++) {
        if (builder->tensors.items[id]->kind == KN_TENSOR_PAD) return true;
    }
    return false;
}

/* The elements that an assignment replaces. */
static const kn_tensor *old_values(kn_builder *builder, const kn_tensor *array, const kn_update *update) {
    kn_view old = kn_view_start(builder, array);
    for (int axis = 0; axis < update->values->rank; axis++)
        kn_view_add_new_axis(&old, update->values->shape[axis]);
    old.map = update->map;
    return kn_view_finish(&old);
}

/* `x[1:][i] = v` updates a view, and assigns that back. One update of x does the same, and touches less. */
static const kn_tensor *update_through_view(kn_lowerer *lowerer, const kn_tensor *array,
                                            const kn_update *outer) {
    const kn_tensor *inner = outer->values;
    kn_update update = {inner->args[1],
                        kn_index_map_compose(lowerer->builder.scratch, outer->map, *inner->map),
                        .index_count = inner->arg_count - kn_first_index(inner),
                        .accumulates = inner->accumulates, .reduction = inner->reduction};
    for (int i = 0; i < update.index_count; i++) update.indices[i] = inner->args[kn_first_index(inner) + i];
    return update_as_given(lowerer, array, &update);
}

/* No two of its values meet, so each is combined with the array's element beforehand. */
static const kn_tensor *assign(kn_lowerer *lowerer, const kn_tensor *array, kn_update update) {
    kn_builder *builder = &lowerer->builder;
    if (update.accumulates) {
        update.values = kn_tensor_binary(builder, kn_combining_ops[update.reduction],
                                         old_values(builder, array, &update), update.values);
        update.accumulates = false;
    }
    if (update.values->kind == KN_TENSOR_UPDATE &&
        update.values->args[0] == old_values(builder, array, &update))
        return update_through_view(lowerer, array, &update);
    bool replaces_array =
        covers_all_in_order(array, &update) && !may_meet_edges(builder, array, update.values);
    return replaces_array ? update.values : update_as_given(lowerer, array, &update);
}

/* Totals for each task */

static int64_t key_count(const kn_update *update) {
    return kn_count_along(update->values, kn_key_axes(update->values, update->map));
}

/* How many tasks get totals of their own, or 0 if those would cost more than they save. Without them, single
 * values are sorted one by one, which is slow beside sorting whole rows. */
static int64_t private_tasks(const kn_thresholds *thresholds, const kn_tensor *array,
                             const kn_update *update) {
    enum { SHORTEST_ROW = 4 };
    int64_t values = kn_element_count(update->values), places = kn_element_count(array);
    int64_t keys = key_count(update);
    bool is_float = kn_is_float(array->dtype);
    if (!update->accumulates || (is_float && update->reduction == KN_REDUCE_PROD) ||
        keys <= thresholds->direct_keys || array->rank + 2 > KN_MAX_RANK)
        return 0;
    bool must_sort_values = is_float && update->reduction == KN_REDUCE_SUM && values / keys < SHORTEST_ROW;
    if (must_sort_values ? places / 2 > values : places > values / thresholds->private_ratio) return 0;
    int64_t for_threads = KN_MIN(values / thresholds->private_values, thresholds->max_tasks / 4);
    int64_t affordable = KN_MAX(values / places / thresholds->private_ratio, 2);
    return kn_power_of_two_below(KN_MIN(for_threads, affordable));
}

static kerna_dtype dtype_of_totals(kn_reduction reduction, kerna_dtype dtype) {
    if (reduction != KN_REDUCE_SUM) return dtype;
    return kn_is_float(dtype) ? KERNA_FLOAT64 : kn_dtype_of(kn_dtypes[dtype].kind, 8);
}

enum { ERRORS_AXIS, TASKS_AXIS, ADDED_AXES }; /* of the totals, before the array's own */

static const kn_tensor *part_of_totals(kn_builder *builder, const kn_tensor *totals, int64_t part) {
    kn_view view = kn_view_start(builder, totals);
    view.map.subscripts[ERRORS_AXIS].start = part;
    kn_view_add_new_axis(&view, 1);
    for (int axis = TASKS_AXIS; axis < totals->rank; axis++) kn_view_keep_axis(&view, axis);
    return kn_view_finish(&view);
}

/* Errors that are not finite mean nothing. They come of a total that is not finite, or of an overflow. */
static const kn_tensor *with_errors_added(kn_builder *builder, const kn_tensor *totals) {
    const kn_tensor *sums = part_of_totals(builder, totals, 0), *errors = part_of_totals(builder, totals, 1);
    const kn_tensor *infinity =
        kn_tensor_constant(builder, sums->dtype, kn_identity_bits(KN_REDUCE_MIN, sums->dtype));
    const kn_tensor *is_finite =
        kn_tensor_binary(builder, KN_OP_LESS, kn_tensor_unary(builder, KN_OP_ABS, errors), infinity);
    return kn_tensor_where(builder, is_finite, kn_tensor_binary(builder, KN_OP_ADD, sums, errors), sums);
}

/* A total lies beside its rounding errors, so the two share a line of the cache. */
static const kn_tensor *scatter_privately(kn_lowerer *lowerer, const kn_tensor *array, kn_update update,
                                          int64_t tasks) {
    kn_builder *builder = &lowerer->builder;
    kerna_dtype dtype = dtype_of_totals(update.reduction, array->dtype);
    int rank = array->rank + ADDED_AXES;
    int64_t shape[KN_MAX_RANK] = {kn_keeps_rounding_errors(update.reduction, array->dtype) ? 2 : 1, tasks},
            order[KN_MAX_RANK];
    memcpy(shape + ADDED_AXES, array->shape, array->rank * sizeof *shape);
    kn_builder_check_size(builder, shape, rank);
    kn_c_order(shape, rank, order);
    bool has_single_values = key_count(&update) == kn_element_count(update.values);
    for (int axis = 0; has_single_values && axis < rank; axis++)
        order[axis] = axis == ERRORS_AXIS ? 1 : 2 * order[axis];

    kn_index_map map = kn_index_map_new(builder->scratch, rank);
    kn_subscript_add(builder->scratch, &map.subscripts[TASKS_AXIS], 1, (kn_coordinate){KN_COORDINATE_TASK});
    memcpy(map.subscripts + ADDED_AXES, update.map.subscripts, array->rank * sizeof *map.subscripts);
    update.map = map;
    const kn_tensor *identity = kn_tensor_constant(builder, dtype, kn_identity_bits(update.reduction, dtype));
    const kn_tensor *totals =
        new_update(lowerer, kn_tensor_broadcast(builder, identity, shape, rank), &update, order);

    if (shape[ERRORS_AXIS] > 1) totals = with_errors_added(builder, totals);
    uint64_t added = kn_axis_bit(ADDED_AXES) - 1, long_axes = added & ~kn_unit_axes(totals);
    if (long_axes) totals = kn_tensor_reduce(builder, update.reduction, dtype, totals, long_axes);
    const kn_tensor *merged = kn_tensor_squeeze(builder, totals, added);
    kn_op combine = kn_combining_ops[update.reduction];
    return kn_tensor_cast(builder,
                          kn_tensor_binary(builder, combine, kn_tensor_cast(builder, array, dtype), merged),
                          array->dtype);
}

const kn_tensor *kn_apply_update(kn_lowerer *lowerer, const kn_tensor *array, const kn_update *update) {
    if (kn_element_count(update->values) == 0 || kn_element_count(array) == 0) return array;
    kn_update dense = *update;
    array = kn_mark_dense(&lowerer->analysis, array);
    dense.values = kn_mark_dense(&lowerer->analysis, update->values);
    if (update->index_count == 0) return assign(lowerer, array, dense);
    int64_t tasks = private_tasks(lowerer->request->thresholds, array, &dense);
    return tasks ? scatter_privately(lowerer, array, dense, tasks) : update_as_given(lowerer, array, &dense);
}

const kn_tensor *kn_replace_array(kn_lowerer *lowerer, const kn_tensor *array, const kn_tensor *values) {
    if (!may_meet_edges(&lowerer->builder, array, values) ||
        kn_mark_dense(&lowerer->analysis, array) != array)
        return values;
    return kn_apply_update(
        lowerer, array, &(kn_update){values, kn_index_map_identity(lowerer->builder.scratch, array->rank)});
}
