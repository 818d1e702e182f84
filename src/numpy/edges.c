/* pad, roll and flip. */
#include "numpy/edges.h"

#include "ir/view.h"
#include "numpy/composition.h"
#include "numpy/functions.h"

const kn_tensor *kn_extend(kn_lowerer *lowerer, const kn_tensor *x, int axis, kn_padding padding) {
    if (padding.start == 0 && padding.extent == x->shape[axis]) return x;
    if (kn_element_count(x) == 0 || padding.extent == 0)
        return kn_uniform(lowerer, x->dtype, 0, kn_resized_shape(lowerer, x, axis, padding.extent), x->rank);
    /* Every other rule repeats a lone element. */
    if (x->shape[axis] == 1 && padding.edge != KN_EDGE_FILL) padding.edge = KN_EDGE_CLAMP;
    return kn_tensor_pad(&lowerer->builder, x, axis, padding);
}

static const kn_tensor *widen_axis(kn_lowerer *lowerer, const kn_tensor *x, int axis, int64_t before,
                                   int64_t after, kn_edge edge) {
    return kn_extend(lowerer, x, axis, (kn_padding){-before, before + x->shape[axis] + after, edge});
}

/* Padded with zeros as `x` is, this tells the elements of `x` from those that were added. */
static const kn_tensor *all_true(kn_lowerer *lowerer, const kn_tensor *x) {
    return kn_uniform(lowerer, KERNA_BOOL, 1, x->shape, x->rank);
}

/* A mask has no layout of its own, so the result takes that of `padded`. */
static const kn_tensor *fill_outside(kn_lowerer *lowerer, const kn_tensor *is_inside, const kn_tensor *padded,
                                     const kn_tensor *value) {
    kn_builder *builder = &lowerer->builder;
    if (value->rank > 0) value = kn_tensor_broadcast(builder, value, padded->shape, padded->rank);
    kn_tensor draft = {KN_TENSOR_MAP,          padded->dtype,          padded->rank,     .arg_count = 3,
                       .shape = padded->shape, .order = padded->order, .op = KN_OP_WHERE};
    return kn_tensor_new(builder, &draft, (const kn_tensor *[]){is_inside, padded, value});
}

const kn_tensor *kn_surround(kn_lowerer *lowerer, const kn_tensor *x, int axis, int64_t before, int64_t after,
                             const kn_tensor *value) {
    if (before == 0 && after == 0) return x;
    const kn_tensor *is_inside = widen_axis(lowerer, all_true(lowerer, x), axis, before, after, KN_EDGE_FILL);
    return fill_outside(lowerer, is_inside, widen_axis(lowerer, x, axis, before, after, KN_EDGE_FILL), value);
}

/* pad */

enum { BEFORE, AFTER, SIDE_COUNT };

typedef struct margins {
    int64_t widths[KERNA_MAX_RANK][SIDE_COUNT];
} margins;

static _Noreturn void refuse_pairs(const kn_lowerer *lowerer, const char *role, int rank) {
    kn_reject(lowerer, KERNA_ERROR_VALUE,
              "the %s of pad must be one number, a pair (before, after), or such a pair for each of %d axes",
              role, rank);
}

/* The item for one side of one axis, from numbers that broadcast to the shape (rank, 2). */
static kn_object pair_item(kn_lowerer *lowerer, kn_object pairs, const char *role, int rank, int axis,
                           int side) {
    if (kn_is_sequence(pairs) && pairs.count > 0 && kn_is_sequence(pairs.items[0])) {
        if (pairs.count != 1 && pairs.count != (uint32_t)rank) refuse_pairs(lowerer, role, rank);
        pairs = pairs.items[pairs.count == 1 ? 0 : axis];
    }
    if (!kn_is_sequence(pairs)) return pairs;
    if (pairs.count != 1 && pairs.count != SIDE_COUNT) refuse_pairs(lowerer, role, rank);
    return pairs.items[pairs.count == 1 ? 0 : side];
}

static const kn_tensor *widen_all(kn_lowerer *lowerer, const kn_tensor *x, const margins *m, kn_edge edge) {
    for (int axis = 0; axis < x->rank; axis++) {
        const int64_t *widths = m->widths[axis];
        if (edge != KN_EDGE_FILL && x->shape[axis] == 0 && widths[BEFORE] + widths[AFTER] > 0)
            kn_reject(lowerer, KERNA_ERROR_VALUE, "only the mode 'constant' can pad the empty axis %d of %s",
                      axis, kn_shape_text(lowerer, x));
        x = widen_axis(lowerer, x, axis, widths[BEFORE], widths[AFTER], edge);
    }
    return x;
}

/* As in NumPy, the values are cast as an array's would be, so -1 pads uint8 with 255. */
static const kn_tensor *constants_in(kn_lowerer *lowerer, kn_object values, kerna_dtype dtype) {
    if (values.kind == KN_OBJECT_WEAK && kn_is_float(dtype)) return kn_convert(lowerer, values, dtype).tensor;
    return kn_tensor_cast(&lowerer->builder, kn_as_dense(lowerer, values), dtype);
}

static bool is_literal_zero(kn_object value) {
    return value.kind == KN_OBJECT_WEAK && value.weak->origin == KN_FROM_TEXT &&
           value.weak->value.integer == 0;
}

/* A corner takes the constant of its last axis. */
static const kn_tensor *pad_side_by_side(kn_lowerer *lowerer, const kn_tensor *x, const margins *m,
                                         const kn_tensor *values) {
    const int64_t table_shape[] = {x->rank, SIDE_COUNT};
    if (!kn_broadcasts_to(values, table_shape, 2)) refuse_pairs(lowerer, "constant_values", x->rank);
    values = kn_tensor_broadcast(&lowerer->builder, values, table_shape, 2);
    for (int axis = 0; axis < x->rank; axis++) {
        for (int side = BEFORE; side < SIDE_COUNT; side++) {
            kn_view value = kn_view_start(&lowerer->builder, values);
            value.map.subscripts[0].start = axis;
            value.map.subscripts[1].start = side;
            int64_t width = m->widths[axis][side];
            x = kn_surround(lowerer, x, axis, side == BEFORE ? width : 0, side == AFTER ? width : 0,
                            kn_view_finish(&value));
        }
    }
    return x;
}

static const kn_tensor *pad_with_constants(kn_lowerer *lowerer, const kn_tensor *x, const margins *m,
                                           kn_object given) {
    if (!kn_given(given) || is_literal_zero(given)) return widen_all(lowerer, x, m, KN_EDGE_FILL);
    const kn_tensor *values = constants_in(lowerer, given, x->dtype);
    if (values->rank > 0) return pad_side_by_side(lowerer, x, m, values);
    const kn_tensor *is_inside = widen_all(lowerer, all_true(lowerer, x), m, KN_EDGE_FILL);
    return fill_outside(lowerer, is_inside, widen_all(lowerer, x, m, KN_EDGE_FILL), values);
}

static kn_object lower_pad(kn_lowerer *lowerer, const kn_object *args) {
    static const char *const modes[] = {"constant", "edge", "wrap", "reflect", "symmetric", NULL};
    static const kn_edge edges[] = {KN_EDGE_FILL, KN_EDGE_CLAMP, KN_EDGE_WRAP, KN_EDGE_REFLECT,
                                    KN_EDGE_SYMMETRIC};
    const kn_tensor *x = kn_as_dense(lowerer, args[0]);
    margins m = {0};
    for (int axis = 0; axis < x->rank; axis++) {
        for (int side = BEFORE; side < SIDE_COUNT; side++)
            m.widths[axis][side] = kn_as_count(
                lowerer, pair_item(lowerer, args[1], "pad_width", x->rank, axis, side), "a width");
    }
    kn_edge edge = edges[kn_as_word(lowerer, args[2], "mode", modes)];
    kn_as_word(lowerer, args[4], "reflect_type", (const char *const[]){"even", NULL});
    if (edge == KN_EDGE_FILL) return kn_object_of(pad_with_constants(lowerer, x, &m, args[3]));
    if (kn_given(args[3]))
        kn_reject(lowerer, KERNA_ERROR_VALUE, "pad takes constant_values only in the mode 'constant'");
    return kn_object_of(widen_all(lowerer, x, &m, edge));
}

/* roll */

/* The shift of least magnitude leaves the longest stretch that does not wrap. */
static const kn_tensor *roll_axis(kn_lowerer *lowerer, const kn_tensor *x, int axis, kn_integer shift) {
    int64_t extent = x->shape[axis];
    if (extent == 0) return x;
    int64_t forward = (int64_t)((shift % extent + extent) % extent);
    int64_t least = 2 * forward > extent ? forward - extent : forward;
    return kn_extend(lowerer, x, axis, (kn_padding){-least, extent, KN_EDGE_WRAP});
}

/* Shifts and axes broadcast together, and the shifts of one axis add up. */
static const kn_tensor *roll_axes(kn_lowerer *lowerer, const kn_tensor *x, kn_object shift, kn_object axis) {
    int64_t shifts[KERNA_MAX_RANK];
    int shift_count = kn_as_integers(lowerer, shift, "a shift", shifts);
    const kn_object *axes = kn_is_sequence(axis) ? axis.items : &axis;
    int axis_count = kn_is_sequence(axis) ? (int)axis.count : 1;
    if (shift_count != axis_count && shift_count != 1 && axis_count != 1)
        kn_reject(lowerer, KERNA_ERROR_VALUE, "roll is given %d shifts for %d axes", shift_count, axis_count);
    kn_integer totals[KERNA_MAX_RANK] = {0};
    for (int i = 0; i < (shift_count == 1 ? axis_count : shift_count); i++)
        totals[kn_as_axis(lowerer, axes[axis_count == 1 ? 0 : i], x->rank)] +=
            shifts[shift_count == 1 ? 0 : i];
    for (int i = 0; i < x->rank; i++) x = roll_axis(lowerer, x, i, totals[i]);
    return x;
}

static kn_object lower_roll(kn_lowerer *lowerer, const kn_object *args) {
    const kn_tensor *x = kn_as_dense(lowerer, args[0]);
    if (kn_given(args[2])) return kn_object_of(roll_axes(lowerer, x, args[1], args[2]));
    const kn_tensor *rolled =
        roll_axes(lowerer, kn_flatten(lowerer, x), args[1], kn_weak_integer(lowerer, 0, KN_FROM_TEXT));
    return kn_object_of(kn_tensor_reshape(&lowerer->builder, rolled, x->shape, x->rank));
}

/* flip */

static kn_object flip_axes(kn_lowerer *lowerer, const kn_tensor *x, uint64_t axes) {
    for (int axis = 0; axis < x->rank; axis++) {
        if (axes & kn_axis_bit(axis))
            x = kn_slice_axis(lowerer, x, axis, (kn_sliced){x->shape[axis] - 1, -1, x->shape[axis]});
    }
    return kn_object_of(x);
}

static kn_object lower_flip(kn_lowerer *lowerer, const kn_object *args) {
    const kn_tensor *x = kn_as_dense(lowerer, args[0]);
    return flip_axes(lowerer, x, kn_as_axis_set(lowerer, args[1], x->rank));
}

/* The row's `variant` is the axis. */
static kn_object lower_flip_one(kn_lowerer *lowerer, const kn_object *args) {
    const kn_tensor *x = kn_as_dense(lowerer, args[0]);
    int axis = lowerer->builtin->variant;
    if (axis >= x->rank)
        kn_reject(lowerer, KERNA_ERROR_VALUE, "%s reverses axis %d, which the shape %s lacks",
                  kn_callee(lowerer), axis, kn_shape_text(lowerer, x));
    return flip_axes(lowerer, x, kn_axis_bit(axis));
}

const kn_builtin kn_edge_builtins[] = {
    {{"pad"}, {"x", "pad_width", "mode", "constant_values", "reflect_type"}, 2, lower_pad},
    {{"roll"}, {"x", "shift", "axis"}, 2, lower_roll},
    {{"flip"}, {"x", "axis"}, 1, lower_flip},
    {{"flipud"}, {"x"}, 1, lower_flip_one, 0},
    {{"fliplr"}, {"x"}, 1, lower_flip_one, 1},
    {{0}},
};
