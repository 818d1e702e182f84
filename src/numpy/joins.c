/* concatenate, stack and their kin. */
#include "numpy/joins.h"

#include "ir/view.h"
#include "numpy/functions.h"

/* Choosing among columns computes all of them for each element, so its cost grows with their number. */
enum { MOST_INTERLEAVED = 8 };

/* Joins a few single columns as `where(column == 1, b, a)` does. That fuses into one pass that writes whole
 * rows, where a JOIN would take a strided pass for each column. */
static const kn_tensor *interleave(kn_builder *builder, const kn_tensor *const *parts, size_t count) {
    const kn_tensor *column = kn_tensor_cast(builder, kn_tensor_range(builder, (int64_t)count), KERNA_INT32);
    const kn_tensor *result = parts[0];
    for (size_t i = 1; i < count; i++) {
        const kn_tensor *own = kn_tensor_constant(builder, KERNA_INT32, i);
        result =
            kn_tensor_where(builder, kn_tensor_binary(builder, KN_OP_EQUAL, column, own), parts[i], result);
    }
    return result;
}

/* `free_axis` may differ, unless it is KN_NO_AXIS. */
static void check_alike(const kn_lowerer *lowerer, const kn_tensor *const *parts, size_t count,
                        int free_axis) {
    for (size_t i = 1; i < count; i++) {
        bool fits = parts[i]->rank == parts[0]->rank;
        for (int axis = 0; fits && axis < parts[0]->rank; axis++)
            fits = axis == free_axis || parts[i]->shape[axis] == parts[0]->shape[axis];
        if (!fits)
            kn_reject(lowerer, KERNA_ERROR_VALUE,
                      "in %s, part 0 has the shape %s, which part %zu's %s does not fit", kn_callee(lowerer),
                      kn_shape_text(lowerer, parts[0]), i, kn_shape_text(lowerer, parts[i]));
    }
}

/* Drops the empty parts from the list. If all are empty, the first is the result. */
const kn_tensor *kn_concatenate_parts(kn_lowerer *lowerer, const kn_tensor **parts, size_t count, int axis) {
    check_alike(lowerer, parts, count, axis);
    size_t kept = 0;
    bool are_columns = axis == parts[0]->rank - 1;
    for (size_t i = 0; i < count; i++) {
        if (parts[i]->shape[axis] == 0) continue;
        are_columns &= parts[i]->shape[axis] == 1;
        parts[kept++] = parts[i];
    }
    kn_builder *builder = &lowerer->builder;
    const kn_tensor *joined = are_columns && kept <= MOST_INTERLEAVED
                                  ? interleave(builder, parts, kept)
                                  : kn_tensor_join(builder, parts, KN_MAX(kept, 1), axis);
    return kn_tensor_in_c_order(builder, joined);
}

static const kn_tensor *as_part(kn_lowerer *lowerer, kn_object item) {
    const kn_tensor *part = kn_as_array(lowerer, item);
    if (kn_is_sparse(&lowerer->analysis, part))
        kn_reject(lowerer, KERNA_ERROR_UNSUPPORTED, "%s of sparse matrices is not supported: use toarray()",
                  kn_callee(lowerer));
    return part;
}

/* In their common dtype, unless one is given. */
static const kn_tensor **parts_of(kn_lowerer *lowerer, kn_object list, kerna_dtype given) {
    if (!kn_is_sequence(list))
        kn_reject(lowerer, KERNA_ERROR_TYPE, "%s takes a list or a tuple of arrays, not %s",
                  kn_callee(lowerer), kn_describe(lowerer, list));
    if (list.count == 0)
        kn_reject(lowerer, KERNA_ERROR_VALUE, "%s needs at least one array", kn_callee(lowerer));
    const kn_tensor **parts = KN_NEW(lowerer->scratch, const kn_tensor *, list.count);
    kerna_dtype dtype = given ? given : KERNA_BOOL;
    for (uint32_t i = 0; i < list.count; i++) {
        parts[i] = as_part(lowerer, list.items[i]);
        if (!given) dtype = kn_promote(dtype, parts[i]->dtype);
        if (!kn_casts_same_kind(parts[i]->dtype, dtype))
            kn_reject(lowerer, KERNA_ERROR_TYPE, "in %s, the same_kind rule does not cast %s to %s",
                      kn_callee(lowerer), kn_type_name(parts[i]->dtype), kn_type_name(dtype));
    }
    for (uint32_t i = 0; i < list.count; i++) parts[i] = kn_tensor_cast(&lowerer->builder, parts[i], dtype);
    return parts;
}

static kn_object stack(kn_lowerer *lowerer, kn_object list, kn_object place, kerna_dtype dtype) {
    const kn_tensor **parts = parts_of(lowerer, list, dtype);
    int axis = kn_given(place) ? kn_as_axis(lowerer, place, parts[0]->rank + 1) : 0;
    check_alike(lowerer, parts, list.count, KN_NO_AXIS);
    for (uint32_t i = 0; i < list.count; i++) parts[i] = kn_tensor_expand(&lowerer->builder, parts[i], axis);
    return kn_object_of(kn_concatenate_parts(lowerer, parts, list.count, axis));
}

/* Lists may share their items, so a few lines such as `t = [t, t]` stand for a huge one. Each is made an
 * array only once, and may hold no more values than one that is written out. */
typedef struct list_array {
    const kn_tensor *tensor;
    int64_t values;
} list_array;

static const list_array *array_of_list(kn_lowerer *lowerer, kn_object list) {
    uintptr_t key[] = {(uintptr_t)list.items, list.count};
    const list_array *known = (const list_array *)kn_map_get(&lowerer->list_arrays, key, sizeof key);
    if (known) return known;
    if (++lowerer->list_depth > KERNA_MAX_RANK)
        kn_reject(lowerer, KERNA_ERROR_LIMIT, "a nested list passes the limit of %d axes", KERNA_MAX_RANK);
    list_array *made = KN_NEW(lowerer->scratch, list_array, 1);
    for (const kn_object *item = list.items; item < list.items + list.count; item++)
        made->values += kn_is_sequence(*item) && item->count ? array_of_list(lowerer, *item)->values : 1;
    if (made->values > KN_MAX_OPERATIONS)
        kn_reject(lowerer, KERNA_ERROR_LIMIT,
                  "a nested list passes the limit of 4,000,000 values; pass an array as an input");
    made->tensor = stack(lowerer, list, (kn_object){0}, KERNA_DTYPE_NONE).tensor;
    lowerer->list_depth--;
    *kn_map_at(lowerer->scratch, &lowerer->list_arrays, key, sizeof key) = (uintptr_t)made;
    return made;
}

const kn_tensor *kn_as_array(kn_lowerer *lowerer, kn_object object) {
    if (!kn_is_sequence(object)) return kn_as_tensor(lowerer, object);
    return object.count ? array_of_list(lowerer, object)->tensor : kn_tensor_range(&lowerer->builder, 0);
}

static kn_object lower_stack(kn_lowerer *lowerer, const kn_object *args) {
    return stack(lowerer, args[0], args[1], kn_as_dtype(lowerer, args[3]));
}

static kn_object lower_concatenate(kn_lowerer *lowerer, const kn_object *args) {
    const kn_tensor **parts = parts_of(lowerer, args[0], kn_as_dtype(lowerer, args[3]));
    bool flattens = !kn_given(args[1]) && kn_is_passed(lowerer, 1);
    for (uint32_t i = 0; flattens && i < args[0].count; i++)
        parts[i] = kn_tensor_reshape(&lowerer->builder, parts[i], (int64_t[]){kn_element_count(parts[i])}, 1);
    if (parts[0]->rank == 0)
        kn_reject(lowerer, KERNA_ERROR_VALUE, "concatenate needs arrays that have axes; use stack");
    return kn_object_of(kn_concatenate_parts(
        lowerer, parts, args[0].count, kn_given(args[1]) ? kn_as_axis(lowerer, args[1], parts[0]->rank) : 0));
}

/* A row's `variant`, for hstack, vstack and column_stack */
enum { SIDEWAYS, DOWNWARDS, AS_COLUMNS };

/* hstack, vstack and column_stack first give their parts enough axes. */
static kn_object lower_pile(kn_lowerer *lowerer, const kn_object *args) {
    const kn_tensor **parts = parts_of(lowerer, args[0], kn_as_dtype(lowerer, args[1]));
    int way = lowerer->builtin->variant;
    for (uint32_t i = 0; i < args[0].count; i++) {
        while (parts[i]->rank < (way == SIDEWAYS ? 1 : 2))
            parts[i] = kn_tensor_expand(&lowerer->builder, parts[i], way == AS_COLUMNS ? parts[i]->rank : 0);
    }
    int axis = way == DOWNWARDS || parts[0]->rank == 1 ? 0 : 1;
    return kn_object_of(kn_concatenate_parts(lowerer, parts, args[0].count, axis));
}

const kn_builtin kn_join_builtins[] = {
    {{"concatenate", "concat"}, {"arrays", "axis", "out", "dtype"}, 1, lower_concatenate},
    {{"stack"}, {"arrays", "axis", "out", "dtype"}, 1, lower_stack},
    {{"hstack"}, {"tup", "dtype"}, 1, lower_pile, SIDEWAYS},
    {{"vstack"}, {"tup", "dtype"}, 1, lower_pile, DOWNWARDS},
    {{"column_stack"}, {"tup"}, 1, lower_pile, AS_COLUMNS},
    {{0}},
};
