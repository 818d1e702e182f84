/* searchsorted, digitize and interp. A search halves its range once for each bit of the table's length, by a
 * gather and a choice, so that every lane takes the same steps. */
#include "numpy/search.h"

#include "ir/view.h"
#include "numpy/functions.h"
#include "numpy/requirements.h"
#include "numpy/subscripts.h"

/* Tables */

const kn_tensor *kn_as_table(kn_lowerer *lowerer, kn_object object, const char *role) {
    const kn_tensor *table = kn_as_array(lowerer, object);
    if (table->rank != 1)
        kn_reject(lowerer, KERNA_ERROR_VALUE, "in %s, %s must have one axis, not the shape %s",
                  kn_callee(lowerer), role, kn_shape_text(lowerer, table));
    return kn_mark_dense(&lowerer->analysis, table);
}

static const kn_tensor *stepping(kn_lowerer *lowerer, const kn_tensor *table, kn_sliced part) {
    kn_view view = kn_view_start(&lowerer->builder, table);
    view.map.subscripts[0].start = part.count ? part.start : 0;
    kn_view_add_axis(&view, part.count, 0, part.step);
    return kn_view_finish(&view);
}

const kn_tensor *kn_table_part(kn_lowerer *lowerer, const kn_tensor *table, int64_t start, int64_t count) {
    return stepping(lowerer, table, (kn_sliced){start, 1, count});
}

const kn_tensor *kn_table_item(kn_lowerer *lowerer, const kn_tensor *table, int64_t place) {
    return kn_tensor_squeeze(&lowerer->builder, kn_table_part(lowerer, table, place, 1), kn_axis_bit(0));
}

const kn_tensor *kn_compare_neighbours(kn_lowerer *lowerer, kn_op op, const kn_tensor *table) {
    int64_t count = KN_MAX(table->shape[0] - 1, 0);
    return kn_apply_in(lowerer, table->dtype, op, kn_object_of(kn_table_part(lowerer, table, 0, count)),
                       kn_object_of(kn_table_part(lowerer, table, 1, count)))
        .tensor;
}

/* The places are in range. */
static const kn_tensor *look_up(kn_lowerer *lowerer, const kn_tensor *table, const kn_tensor *places) {
    kn_builder *builder = &lowerer->builder;
    int rank = KN_MAX((int)places->rank, 1);
    const kn_tensor *found = kn_take_along(&lowerer->takes, kn_tensor_lay_along(builder, table, 0, rank), 0,
                                           kn_tensor_lay_along(builder, places, 0, rank));
    return kn_tensor_squeeze(builder, found, places->rank ? 0 : kn_axis_bit(0));
}

/* Searching */

static const kn_tensor *comes_before(kn_builder *builder, const kn_tensor *entry, const kn_tensor *value,
                                     kn_search_side side) {
    const kn_tensor *before =
        kn_tensor_binary(builder, side == KN_BEFORE_EQUALS ? KN_OP_LESS : KN_OP_LESS_EQUAL, entry, value);
    if (!kn_is_float(value->dtype)) return before;
    const kn_tensor *before_nan = kn_tensor_binary(builder, KN_OP_NOT_EQUAL, value, value);
    if (side == KN_BEFORE_EQUALS)
        before_nan = kn_tensor_binary(builder, KN_OP_AND, before_nan,
                                      kn_tensor_binary(builder, KN_OP_EQUAL, entry, entry));
    return kn_tensor_binary(builder, KN_OP_OR, before, before_nan);
}

const kn_tensor *kn_search_sorted(kn_lowerer *lowerer, const kn_tensor *table, const kn_tensor *values,
                                  kn_search_side side) {
    kn_builder *builder = &lowerer->builder;
    kn_type common = kn_promote(table->dtype, values->dtype);
    table = kn_widen(lowerer, kn_object_of(table), common).tensor;
    values = kn_widen(lowerer, kn_object_of(kn_mark_dense(&lowerer->analysis, values)), common).tensor;
    kerna_dtype dtype = table->shape[0] < INT32_MAX ? KERNA_INT32 : KERNA_INT64;
    const kn_tensor *zero = kn_tensor_constant(builder, dtype, 0), *passed = zero;
    /* The answer is one of the `candidates` numbers from `passed` on. */
    for (int64_t candidates = table->shape[0] + 1; candidates > 1; candidates -= candidates / 2) {
        int64_t half = candidates / 2;
        const kn_tensor *rest = kn_table_part(lowerer, table, half - 1, table->shape[0] - (half - 1));
        const kn_tensor *entry =
            passed == zero ? kn_table_item(lowerer, rest, 0) : look_up(lowerer, rest, passed);
        const kn_tensor *step = kn_tensor_where(builder, comes_before(builder, entry, values, side),
                                                kn_tensor_integer(builder, dtype, half), zero);
        passed = kn_tensor_binary(builder, KN_OP_ADD, passed, step);
    }
    return kn_tensor_broadcast(builder, passed, values->shape, values->rank);
}

static kn_object as_result(kn_lowerer *lowerer, const kn_tensor *x, kerna_dtype dtype) {
    return kn_object_of(kn_tensor_in_c_order(&lowerer->builder, kn_tensor_cast(&lowerer->builder, x, dtype)));
}

static kn_search_side as_side(const kn_lowerer *lowerer, kn_object side) {
    const char *text = side.kind == KN_OBJECT_STRING ? side.text : "";
    if (!kn_given(side) || strcmp(text, "left") == 0) return KN_BEFORE_EQUALS;
    if (strcmp(text, "right") != 0)
        kn_reject(lowerer, KERNA_ERROR_VALUE, "the side of searchsorted must be 'left' or 'right', not %s",
                  kn_describe(lowerer, side));
    return KN_AFTER_EQUALS;
}

static kn_object lower_searchsorted(kn_lowerer *lowerer, const kn_object *args) {
    const kn_tensor *table = kn_as_table(lowerer, args[0], "the sorted array");
    if (kn_given(args[3])) {
        const kn_tensor *sorter = kn_as_index_array(lowerer, args[3]);
        if (!kn_has_shape(sorter, table->shape, 1))
            kn_reject(lowerer, KERNA_ERROR_VALUE,
                      "the sorter of searchsorted has the shape %s, not the array's %s",
                      kn_shape_text(lowerer, sorter), kn_shape_text(lowerer, table));
        table = look_up(lowerer, table, kn_check_index(&lowerer->takes, sorter, table->shape[0]));
    }
    kn_search_side side = as_side(lowerer, args[2]);
    return as_result(lowerer, kn_search_sorted(lowerer, table, kn_as_array(lowerer, args[1]), side),
                     KERNA_INT64);
}

/* Bins that fall are searched from their other end. */
static kn_object lower_digitize(kn_lowerer *lowerer, const kn_object *args) {
    kn_builder *builder = &lowerer->builder;
    const kn_tensor *x = kn_as_array(lowerer, args[0]), *bins = kn_as_table(lowerer, args[1], "bins");
    int64_t count = bins->shape[0];
    const kn_tensor *reversed = stepping(lowerer, bins, (kn_sliced){count - 1, -1, count});
    const kn_tensor *falls = kn_any_true(lowerer, kn_compare_neighbours(lowerer, KN_OP_LESS, reversed));
    const kn_tensor *rises = kn_any_true(lowerer, kn_compare_neighbours(lowerer, KN_OP_LESS, bins));
    const kn_tensor *is_monotonic =
        kn_tensor_unary(builder, KN_OP_INVERT, kn_tensor_binary(builder, KN_OP_AND, falls, rises));
    falls = kn_require(lowerer, is_monotonic, KN_FAULT_BIN_EDGES, falls);
    kn_search_side side = kn_as_flag(lowerer, args[2], "right") ? KN_BEFORE_EQUALS : KN_AFTER_EQUALS;
    const kn_tensor *place =
        kn_search_sorted(lowerer, kn_tensor_where(builder, falls, reversed, bins), x, side);
    const kn_tensor *from_end =
        kn_tensor_binary(builder, KN_OP_SUBTRACT, kn_tensor_integer(builder, place->dtype, count), place);
    return as_result(lowerer, kn_tensor_where(builder, falls, from_end, place), KERNA_INT64);
}

/* Interpolation */

typedef struct point {
    const kn_tensor *x, *y;
} point;

static point look_up_point(kn_lowerer *lowerer, point table, int64_t start, const kn_tensor *places) {
    int64_t count = table.x->shape[0] - 1;
    return (point){look_up(lowerer, kn_table_part(lowerer, table.x, start, count), places),
                   look_up(lowerer, kn_table_part(lowerer, table.y, start, count), places)};
}

static const kn_tensor *on_line(kn_builder *builder, point through, const kn_tensor *slope,
                                const kn_tensor *x) {
    const kn_tensor *run = kn_tensor_binary(builder, KN_OP_SUBTRACT, x, through.x);
    return kn_tensor_binary(builder, KN_OP_ADD, kn_tensor_binary(builder, KN_OP_MULTIPLY, slope, run),
                            through.y);
}

static const kn_tensor *if_equal(kn_builder *builder, const kn_tensor *a, const kn_tensor *b,
                                 const kn_tensor *then, const kn_tensor *otherwise) {
    return kn_tensor_where(builder, kn_tensor_binary(builder, KN_OP_EQUAL, a, b), then, otherwise);
}

/* As in NumPy, an infinity that gives NaN from the segment's start is tried again from its end. */
static const kn_tensor *interpolate(kn_lowerer *lowerer, point table, const kn_tensor *x) {
    kn_builder *builder = &lowerer->builder;
    const kn_tensor *inner = kn_table_part(lowerer, table.x, 1, table.x->shape[0] - 2);
    const kn_tensor *segment = kn_search_sorted(lowerer, inner, x, KN_AFTER_EQUALS);
    point start = look_up_point(lowerer, table, 0, segment), end = look_up_point(lowerer, table, 1, segment);
    const kn_tensor *rise = kn_tensor_binary(builder, KN_OP_SUBTRACT, end.y, start.y);
    const kn_tensor *slope = kn_tensor_binary(builder, KN_OP_DIVIDE, rise,
                                              kn_tensor_binary(builder, KN_OP_SUBTRACT, end.x, start.x));
    const kn_tensor *y = on_line(builder, start, slope, x), *retried = on_line(builder, end, slope, x);
    retried =
        if_equal(builder, retried, retried, retried, if_equal(builder, start.y, end.y, start.y, retried));
    y = if_equal(builder, x, start.x, start.y, if_equal(builder, y, y, y, retried));
    return if_equal(builder, x, x, if_equal(builder, x, end.x, end.y, y), x);
}

static const kn_tensor *value_outside(kn_lowerer *lowerer, kn_object given, const kn_tensor *nearest,
                                      const char *role) {
    if (!kn_given(given)) return nearest;
    if (given.kind != KN_OBJECT_TENSOR || given.tensor->rank > 0) kn_as_weak(lowerer, given, role);
    return kn_convert(lowerer, given, KERNA_FLOAT64).tensor;
}

static kn_object lower_interp(kn_lowerer *lowerer, const kn_object *args) {
    kn_builder *builder = &lowerer->builder;
    const kn_tensor *x = kn_tensor_cast(
        builder, kn_mark_dense(&lowerer->analysis, kn_as_array(lowerer, args[0])), KERNA_FLOAT64);
    point table = {kn_tensor_cast(builder, kn_as_table(lowerer, args[1], "xp"), KERNA_FLOAT64),
                   kn_tensor_cast(builder, kn_as_table(lowerer, args[2], "fp"), KERNA_FLOAT64)};
    int64_t last = table.x->shape[0] - 1;
    if (table.y->shape[0] != last + 1 || last < 0)
        kn_reject(lowerer, KERNA_ERROR_VALUE,
                  "interp needs xp and fp of one length above 0, not the shapes %s and %s",
                  kn_shape_text(lowerer, table.x), kn_shape_text(lowerer, table.y));
    if (kn_given(kn_argument(lowerer, args, "period")))
        kn_reject(lowerer, KERNA_ERROR_UNSUPPORTED,
                  "the period of interp is not supported: Kerna has no sorting");
    const kn_tensor *y = last ? interpolate(lowerer, table, x) : kn_table_item(lowerer, table.y, 0);
    const kn_tensor *left = value_outside(lowerer, args[3], kn_table_item(lowerer, table.y, 0), "left");
    const kn_tensor *right = value_outside(lowerer, args[4], kn_table_item(lowerer, table.y, last), "right");
    y = kn_tensor_where(builder, kn_tensor_binary(builder, KN_OP_LESS, x, kn_table_item(lowerer, table.x, 0)),
                        left, y);
    y = kn_tensor_where(
        builder, kn_tensor_binary(builder, KN_OP_LESS, kn_table_item(lowerer, table.x, last), x), right, y);
    return as_result(lowerer, y, KERNA_FLOAT64);
}

const kn_builtin kn_search_builtins[] = {
    {{"searchsorted"}, {"x", "v", "side", "sorter"}, 2, lower_searchsorted},
    {{"digitize"}, {"x", "bins", "right"}, 2, lower_digitize},
    {{"interp"}, {"x", "xp", "fp", "left", "right", "period"}, 3, lower_interp},
    {{0}},
};
