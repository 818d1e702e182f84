/* Functions that give several views: the parts of one array, or several arrays with more axes. */
#include "ir/view.h"
#include "numpy/composition.h"
#include "numpy/functions.h"

/* Each part is a tensor, whether the program uses it or not. */
enum { MOST_PARTS = 1 << 16 };

static kn_object *new_parts(kn_lowerer *lowerer, int64_t count) {
    if (count > MOST_PARTS)
        kn_reject(lowerer, KERNA_ERROR_LIMIT, "%s passes the limit of %d parts", kn_callee(lowerer),
                  MOST_PARTS);
    return KN_NEW(lowerer->scratch, kn_object, count);
}

static kn_object list_of(const kn_object *parts, int64_t count) {
    return (kn_object){KN_OBJECT_LIST, .count = (uint32_t)count, .items = parts};
}

/* The places are a slice's bounds, so they may be negative, out of range or out of order. */
static kn_object split_at(kn_lowerer *lowerer, const kn_tensor *x, int axis, kn_object places) {
    int64_t count = (int64_t)places.count + 1;
    kn_object *parts = new_parts(lowerer, count);
    for (int64_t i = 0; i < count; i++) {
        kn_object bounds[3] = {0}, slice = {KN_OBJECT_SLICE, .count = 3, .items = bounds};
        if (i > 0) bounds[0] = places.items[i - 1];
        if (i < count - 1) bounds[1] = places.items[i];
        parts[i] = kn_object_of(kn_slice_axis(lowerer, x, axis, kn_as_slice(lowerer, slice, x->shape[axis])));
    }
    return list_of(parts, count);
}

/* A row's `rule` */
enum { EQUAL_PARTS, FIRST_PARTS_LONGER };

static kn_object split_into(kn_lowerer *lowerer, const kn_tensor *x, int axis, int64_t count) {
    int64_t extent = x->shape[axis];
    bool must_be_equal = lowerer->builtin->rule == EQUAL_PARTS;
    if (count <= 0 || (must_be_equal && extent % count != 0))
        kn_reject(lowerer, KERNA_ERROR_VALUE, "%s cannot divide axis %d of %s into %" PRId64 "%s parts",
                  kn_callee(lowerer), axis, kn_shape_text(lowerer, x), count, must_be_equal ? " equal" : "");
    kn_object *parts = new_parts(lowerer, count);
    for (int64_t i = 0, start = 0; i < count; i++) {
        int64_t length = extent / count + (i < extent % count ? 1 : 0);
        parts[i] = kn_object_of(kn_slice_axis(lowerer, x, axis, (kn_sliced){start, 1, length}));
        start += length;
    }
    return list_of(parts, count);
}

/* A row's `variant` */
enum { ANY_AXIS, COLUMNS, ROWS };

static kn_object lower_split(kn_lowerer *lowerer, const kn_object *args) {
    const kn_tensor *x = kn_as_dense(lowerer, args[0]);
    int way = lowerer->builtin->variant;
    if (x->rank < (way == ROWS ? 2 : 1))
        kn_reject(lowerer, KERNA_ERROR_VALUE, "%s needs more axes than the shape %s has", kn_callee(lowerer),
                  kn_shape_text(lowerer, x));
    int axis = way == COLUMNS && x->rank > 1 ? 1 : 0;
    if (kn_given(args[2])) axis = kn_as_axis(lowerer, args[2], x->rank);
    if (kn_is_sequence(args[1])) return split_at(lowerer, x, axis, args[1]);
    return split_into(lowerer, x, axis, kn_as_integer(lowerer, args[1], "the number of parts"));
}

static kn_object lower_unstack(kn_lowerer *lowerer, const kn_object *args) {
    const kn_tensor *x = kn_as_dense(lowerer, args[0]);
    if (x->rank == 0) kn_reject(lowerer, KERNA_ERROR_VALUE, "unstack needs an array that has an axis");
    int axis = kn_given(args[1]) ? kn_as_axis(lowerer, args[1], x->rank) : 0;
    kn_object *parts = new_parts(lowerer, x->shape[axis]);
    for (int64_t i = 0; i < x->shape[axis]; i++) {
        const kn_tensor *part = kn_slice_axis(lowerer, x, axis, (kn_sliced){i, 1, 1});
        parts[i] = kn_object_of(kn_tensor_squeeze(&lowerer->builder, part, kn_axis_bit(axis)));
    }
    return kn_tuple_of(parts, x->shape[axis]);
}

/* The row's `variant` is the least rank. A vector becomes a row, and a third axis goes last. */
static kn_object lower_atleast(kn_lowerer *lowerer, const kn_object *args) {
    int64_t count = (int64_t)kn_variadic_count(lowerer->node);
    kn_object *results = new_parts(lowerer, count);
    for (int64_t i = 0; i < count; i++) {
        const kn_tensor *x = kn_as_array(lowerer, args[KN_FIRST_VARIADIC + i]);
        while (x->rank < lowerer->builtin->variant)
            x = kn_tensor_expand(&lowerer->builder, x, x->rank < 2 ? 0 : 2);
        results[i] = kn_object_of(x);
    }
    return count == 1 ? results[0] : kn_tuple_of(results, count);
}

const kn_builtin kn_split_builtins[] = {
    {{"split"}, {"ary", "indices_or_sections", "axis"}, 2, lower_split, ANY_AXIS, EQUAL_PARTS},
    {{"array_split"}, {"ary", "indices_or_sections", "axis"}, 2, lower_split, ANY_AXIS, FIRST_PARTS_LONGER},
    {{"hsplit"}, {"ary", "indices_or_sections"}, 2, lower_split, COLUMNS, EQUAL_PARTS},
    {{"vsplit"}, {"ary", "indices_or_sections"}, 2, lower_split, ROWS, EQUAL_PARTS},
    {{"unstack"}, {"x", "axis"}, 1, lower_unstack},
    {{"atleast_1d"}, {0}, 0, lower_atleast, 1, .is_variadic = true},
    {{"atleast_2d"}, {0}, 0, lower_atleast, 2, .is_variadic = true},
    {{"atleast_3d"}, {0}, 0, lower_atleast, 3, .is_variadic = true},
    {{0}},
};
