/* Arrays that are made from numbers: constants, triangles and evenly spaced values. None takes memory until
 * it is an output. */
#include "ir/view.h"
#include "numpy/composition.h"
#include "numpy/functions.h"

#include <math.h>

/* Constants. A row's `variant` is the value, unless the call gives one. */

static int read_shape(kn_lowerer *lowerer, kn_object object, int64_t *shape) {
    int rank = kn_as_integers(lowerer, object, "an extent", shape);
    for (int axis = 0; axis < rank; axis++)
        if (shape[axis] < 0)
            kn_reject(lowerer, KERNA_ERROR_VALUE, "%s cannot make the shape %s, which has a negative extent",
                      kn_callee(lowerer), kn_format_tuple(lowerer->scratch, shape, rank));
    return rank;
}

/* `usual` is the dtype if the call names none, or KERNA_DTYPE_NONE for that of the value. */
static const kn_tensor *filled(kn_lowerer *lowerer, const kn_object *args, const int64_t *shape, int rank,
                               kerna_dtype usual) {
    kerna_dtype dtype = kn_as_dtype(lowerer, kn_argument(lowerer, args, "dtype"));
    if (!dtype) dtype = usual;
    int position = kn_builtin_parameter(lowerer->builtin, "fill_value");
    if (position < 0)
        return kn_uniform(lowerer, dtype ? dtype : KERNA_FLOAT64, lowerer->builtin->variant, shape, rank);
    kn_object given = args[position];
    if (given.kind != KN_OBJECT_WEAK || !dtype) given = kn_object_of(kn_as_dense(lowerer, given));
    const kn_tensor *value = kn_convert(lowerer, given, dtype ? dtype : given.type).tensor;
    if (!kn_broadcasts_to(value, shape, rank))
        kn_reject(lowerer, KERNA_ERROR_VALUE, "%s cannot broadcast its value's shape %s to %s",
                  kn_callee(lowerer), kn_shape_text(lowerer, value),
                  kn_format_tuple(lowerer->scratch, shape, rank));
    return kn_tensor_broadcast(&lowerer->builder, value, shape, rank);
}

static kn_object lower_constant(kn_lowerer *lowerer, const kn_object *args) {
    int64_t shape[KERNA_MAX_RANK];
    int rank = read_shape(lowerer, args[0], shape);
    return kn_object_of(
        kn_tensor_in_c_order(&lowerer->builder, filled(lowerer, args, shape, rank, KERNA_DTYPE_NONE)));
}

static kn_object lower_constant_like(kn_lowerer *lowerer, const kn_object *args) {
    const kn_tensor *like = kn_as_array(lowerer, args[0]);
    kn_object other_shape = kn_argument(lowerer, args, "shape");
    int64_t extents[KERNA_MAX_RANK];
    int rank = kn_given(other_shape) ? read_shape(lowerer, other_shape, extents) : like->rank;
    const kn_tensor *result =
        filled(lowerer, args, kn_given(other_shape) ? extents : like->shape, rank, like->dtype);
    kn_builder *builder = &lowerer->builder;
    return kn_object_of(rank == like->rank ? kn_tensor_in_order_of(builder, result, like)
                                           : kn_tensor_in_c_order(builder, result));
}

/* Triangles */

/* For each element of a matrix, compares how far it lies above the main diagonal with `offset`. */
static kn_object compare_diagonals(kn_lowerer *lowerer, const char *comparison, int64_t rows, int64_t columns,
                                   kn_object offset) {
    kn_builder *builder = &lowerer->builder;
    int64_t wanted = kn_given(offset) ? kn_as_integer(lowerer, offset, "a diagonal's offset") : 0;
    wanted = KN_MAX(KN_MIN(wanted, columns), -rows);
    kerna_dtype dtype = rows + columns <= INT32_MAX ? KERNA_INT32 : KERNA_INT64;
    const kn_tensor *row = kn_tensor_cast(builder, kn_tensor_range(builder, rows), dtype);
    const kn_tensor *column = kn_tensor_cast(builder, kn_tensor_range(builder, columns), dtype);
    const kn_tensor *on_diagonal =
        kn_tensor_binary(builder, KN_OP_ADD, row, kn_tensor_integer(builder, dtype, wanted));
    return kn_compose2(lowerer, comparison, kn_object_of(column),
                       kn_object_of(kn_tensor_expand(builder, on_diagonal, 1)));
}

/* eye and identity */
static kn_object lower_eye(kn_lowerer *lowerer, const kn_object *args) {
    kn_object width = kn_argument(lowerer, args, "M");
    int64_t rows = kn_as_count(lowerer, args[0], "an extent");
    int64_t columns = kn_given(width) ? kn_as_count(lowerer, width, "an extent") : rows;
    kerna_dtype dtype = kn_as_dtype(lowerer, kn_argument(lowerer, args, "dtype"));
    kn_object is_one = compare_diagonals(lowerer, "equal", rows, columns, kn_argument(lowerer, args, "k"));
    return kn_convert(lowerer, is_one, dtype ? dtype : KERNA_FLOAT64);
}

enum { LOWER_TRIANGLE, UPPER_TRIANGLE };

/* A vector stands for a square matrix of equal rows. A sparse matrix stays sparse. */
static kn_object lower_triangle(kn_lowerer *lowerer, const kn_object *args) {
    const kn_tensor *x = kn_as_array(lowerer, args[0]);
    if (x->rank == 0)
        kn_reject(lowerer, KERNA_ERROR_TYPE, "%s needs an array that has an axis", kn_callee(lowerer));
    const char *comparison = lowerer->builtin->variant == LOWER_TRIANGLE ? "less_equal" : "greater_equal";
    kn_object is_kept = compare_diagonals(lowerer, comparison, x->shape[KN_MAX((int)x->rank - 2, 0)],
                                          x->shape[x->rank - 1], args[1]);
    return kn_choose(lowerer, is_kept, kn_object_of(x),
                     kn_object_of(kn_uniform(lowerer, x->dtype, 0, NULL, 0)));
}

/* linspace. It takes NumPy's own steps, and so gives its bits. */

enum { DEFAULT_SAMPLES = 50 };

/* If any step has underflowed to zero, the span is divided only after it has been multiplied out. */
static kn_object offsets_from_start(kn_lowerer *lowerer, kn_object places, kn_object span, kn_object step,
                                    kn_object gaps) {
    kn_object by_steps = kn_compose2(lowerer, "multiply", places, step);
    kn_object is_zero = kn_compose1(lowerer, "logical_not", step);
    if (is_zero.kind == KN_OBJECT_WEAK && !kn_weak_pin(lowerer, is_zero).integer) return by_steps;
    kn_object by_fractions =
        kn_compose2(lowerer, "multiply", kn_compose2(lowerer, "divide", places, gaps), span);
    return kn_compose_where(lowerer, kn_compose1(lowerer, "any", is_zero), by_fractions, by_steps);
}

static kn_object as_bound(kn_lowerer *lowerer, kn_object object) {
    return object.kind == KN_OBJECT_WEAK ? object : kn_object_of(kn_as_dense(lowerer, object));
}

static kn_object lower_linspace(kn_lowerer *lowerer, const kn_object *args) {
    kn_builder *builder = &lowerer->builder;
    kn_object start = as_bound(lowerer, args[0]), stop = as_bound(lowerer, args[1]);
    int64_t count =
        kn_given(args[2]) ? kn_as_count(lowerer, args[2], "the number of samples") : DEFAULT_SAMPLES;
    bool has_endpoint = !kn_given(args[3]) || kn_as_flag(lowerer, args[3], "endpoint");
    kn_type type = kn_promote(kn_promote(start.type, stop.type), KN_WEAK_FLOAT);
    start = kn_convert(lowerer, start, type);
    stop = kn_convert(lowerer, stop, type);
    kn_object span = kn_compose2(lowerer, "subtract", stop, start);
    int rank = 1 + (span.kind == KN_OBJECT_TENSOR ? span.tensor->rank : 0);
    const kn_tensor *range = kn_tensor_lay_along(builder, kn_tensor_range(builder, count), 0, rank);
    kn_object places = kn_convert(lowerer, kn_object_of(range), kn_strong_type(type));

    int64_t gap_count = has_endpoint ? count - 1 : count;
    kn_object gaps = kn_weak_integer(lowerer, gap_count, KN_FROM_SHAPES);
    kn_object step = gap_count > 0 ? kn_compose2(lowerer, "divide", span, gaps) : kn_weak_real(lowerer, NAN);
    kn_object offsets = gap_count > 0 ? offsets_from_start(lowerer, places, span, step, gaps)
                                      : kn_compose2(lowerer, "multiply", places, span);
    kn_object values = kn_compose2(lowerer, "add", offsets, start);
    if (has_endpoint && count > 1)
        values =
            kn_compose_where(lowerer, kn_compose2(lowerer, "equal", kn_object_of(range), gaps), stop, values);

    values = kn_object_of(kn_tensor_in_c_order(builder, values.tensor));
    if (kn_given(args[6])) {
        kn_object move[KN_MAX_PARAMETERS] = {values, kn_weak_integer(lowerer, 0, KN_FROM_TEXT), args[6]};
        values = kn_compose(lowerer, "moveaxis", move);
    }
    kerna_dtype dtype = kn_as_dtype(lowerer, args[5]);
    if (dtype && kn_type_is_integer(dtype)) values = kn_compose1(lowerer, "floor", values);
    if (dtype) values = kn_convert(lowerer, values, dtype);
    if (!kn_as_flag(lowerer, args[4], "retstep")) return values;
    const kn_object both[] = {values, kn_object_of(kn_as_tensor(lowerer, step))};
    return kn_tuple_of(KN_COPY(lowerer->scratch, both, 2), 2);
}

const kn_builtin kn_creation_builtins[] = {
    {{"zeros"}, {"shape", "dtype"}, 1, lower_constant, 0},
    {{"empty"}, {"shape", "dtype"}, 1, lower_constant, 0},
    {{"ones"}, {"shape", "dtype"}, 1, lower_constant, 1},
    {{"full"}, {"shape", "fill_value", "dtype"}, 2, lower_constant},
    {{"zeros_like"}, {"x", "dtype", "shape"}, 1, lower_constant_like, 0},
    {{"empty_like"}, {"x", "dtype", "shape"}, 1, lower_constant_like, 0},
    {{"ones_like"}, {"x", "dtype", "shape"}, 1, lower_constant_like, 1},
    {{"full_like"}, {"x", "fill_value", "dtype", "shape"}, 2, lower_constant_like},
    {{"eye"}, {"N", "M", "k", "dtype"}, 1, lower_eye},
    {{"identity"}, {"n", "dtype"}, 1, lower_eye},
    {{"tril"}, {"x", "k"}, 1, lower_triangle, LOWER_TRIANGLE},
    {{"triu"}, {"x", "k"}, 1, lower_triangle, UPPER_TRIANGLE},
    {{"linspace"}, {"start", "stop", "num", "endpoint", "retstep", "dtype", "axis"}, 2, lower_linspace},
    {{0}},
};
