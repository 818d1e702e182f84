/* Reading a diagonal, summing it, and making a matrix from one. */
#include "numpy/diagonals.h"

#include "ir/view.h"
#include "numpy/functions.h"
#include "numpy/joins.h"
#include "numpy/reductions.h"

/* One of a matrix's two axes, and where along it a diagonal starts */
typedef struct side {
    int axis;
    int64_t start;
} side;

/* No pattern describes a sparse matrix's diagonal, so its elements are looked up, as those of s[i, j] are.
 * `view` has the other axes of the matrix. */
static const kn_tensor *look_up_diagonal(kn_lowerer *lowerer, kn_view *view, const side *sides,
                                         int64_t length) {
    kn_builder *builder = &lowerer->builder;
    int along = view->rank;
    kn_view_add_new_axis(view, 1);
    for (int i = 0; i < 2; i++) kn_view_keep_axis(view, sides[i].axis);
    const kn_tensor *x = kn_view_finish(view);
    for (int i = 0; i < 2; i++) {
        int axis = along + 1 + i;
        const kn_tensor *start = kn_tensor_integer(builder, KERNA_INT64, sides[i].start);
        const kn_tensor *index =
            kn_tensor_binary(builder, KN_OP_ADD, kn_tensor_range(builder, length), start);
        index = kn_check_index(&lowerer->takes, index, x->shape[axis]);
        index = kn_tensor_lay_along(builder, index, along, x->rank);
        x = i == 0 ? kn_take_partly(&lowerer->takes, x, axis, index)
                   : kn_take_along(&lowerer->takes, x, axis, index);
    }
    return kn_tensor_squeeze(builder, x, kn_axis_bit(along + 1) | kn_axis_bit(along + 2));
}

const kn_tensor *kn_diagonal(kn_lowerer *lowerer, const kn_tensor *x, int row_axis, int column_axis,
                             int64_t offset) {
    side sides[] = {{row_axis, KN_MAX(-offset, 0)}, {column_axis, KN_MAX(offset, 0)}};
    int64_t length = KN_MIN(x->shape[row_axis] - sides[0].start, x->shape[column_axis] - sides[1].start);
    kn_view view = kn_view_start(&lowerer->builder, x);
    for (int axis = 0; axis < x->rank; axis++)
        if (axis != row_axis && axis != column_axis) kn_view_keep_axis(&view, axis);
    if (length <= 0) {
        kn_view_add_new_axis(&view, 0);
        return kn_tensor_empty(&lowerer->builder, x->dtype, view.shape, view.rank);
    }
    if (kn_support_of(&lowerer->analysis, x)) return look_up_diagonal(lowerer, &view, sides, length);
    for (int i = 0; i < 2; i++) {
        view.map.subscripts[sides[i].axis] = kn_subscript_along(view.rank);
        view.map.subscripts[sides[i].axis].start = sides[i].start;
    }
    kn_view_add_new_axis(&view, length);
    return kn_view_finish(&view);
}

static int64_t read_offset(kn_lowerer *lowerer, kn_object offset) {
    return kn_given(offset) ? kn_as_integer(lowerer, offset, "a diagonal's offset") : 0;
}

/* A row's `variant`: where the matrices' axes are, unless the call says */
enum { FIRST_TWO_AXES, LAST_TWO_AXES };

static int matrix_axis(kn_lowerer *lowerer, kn_object given, const kn_tensor *x, int which) {
    if (kn_given(given)) return kn_as_axis(lowerer, given, x->rank);
    return lowerer->builtin->variant == LAST_TWO_AXES ? x->rank - 2 + which : which;
}

static kn_object lower_diagonal(kn_lowerer *lowerer, const kn_object *args) {
    const kn_tensor *x = kn_as_tensor(lowerer, args[0]);
    if (x->rank < 2)
        kn_reject(lowerer, KERNA_ERROR_VALUE, "%s needs two axes, not the shape %s", kn_callee(lowerer),
                  kn_shape_text(lowerer, x));
    int row_axis = matrix_axis(lowerer, kn_argument(lowerer, args, "axis1"), x, 0);
    int column_axis = matrix_axis(lowerer, kn_argument(lowerer, args, "axis2"), x, 1);
    if (row_axis == column_axis)
        kn_reject(lowerer, KERNA_ERROR_VALUE, "%s is given axis %d twice", kn_callee(lowerer), row_axis);
    return kn_object_of(kn_diagonal(lowerer, x, row_axis, column_axis, read_offset(lowerer, args[1])));
}

static kn_object lower_trace(kn_lowerer *lowerer, const kn_object *args) {
    kn_object diagonal = lower_diagonal(lowerer, args);
    kerna_dtype dtype = kn_as_dtype(lowerer, kn_argument(lowerer, args, "dtype"));
    if (!dtype) dtype = kn_total_dtype(diagonal.type);
    uint64_t last = kn_axis_bit(diagonal.tensor->rank - 1);
    return kn_finish_reduction(lowerer, args, kn_sum(lowerer, diagonal, last, dtype), last, dtype);
}

/* A square matrix of zeros with `vector` on a diagonal. Each row chooses between its own element and zero,
 * or each column does if the diagonal is below the main one. */
static const kn_tensor *diagonal_matrix(kn_lowerer *lowerer, const kn_tensor *vector, int64_t offset) {
    kn_builder *builder = &lowerer->builder;
    int64_t padding = imaxabs(offset);
    kn_builder_check_size(builder, &padding, 1);
    int64_t extent = vector->shape[0] + padding;
    kn_builder_check_size(builder, (int64_t[]){extent, extent}, 2);
    const kn_tensor *zero = kn_tensor_number(builder, vector->dtype, (kn_number){0});
    const kn_tensor *parts[] = {kn_mark_dense(&lowerer->analysis, vector),
                                kn_tensor_broadcast(builder, zero, &padding, 1)};
    const kn_tensor *padded = kn_concatenate_parts(lowerer, parts, KN_COUNT(parts), 0);

    /* The size check has kept the extent under 2**30, so these sums fit. */
    const kn_tensor *places = kn_tensor_cast(builder, kn_tensor_range(builder, extent), KERNA_INT32);
    const kn_tensor *shifted =
        kn_tensor_binary(builder, KN_OP_ADD, places, kn_tensor_integer(builder, KERNA_INT32, padding));
    int along = offset < 0 ? 1 : 0;
    const kn_tensor *own_place = kn_tensor_lay_along(builder, shifted, along, 2);
    const kn_tensor *is_on_diagonal =
        kn_tensor_binary(builder, KN_OP_EQUAL, own_place, kn_tensor_lay_along(builder, places, 1 - along, 2));
    return kn_tensor_where(builder, is_on_diagonal, kn_tensor_lay_along(builder, padded, along, 2), zero);
}

static kn_object lower_diag(kn_lowerer *lowerer, const kn_object *args) {
    const kn_tensor *x = kn_as_tensor(lowerer, args[0]);
    if (x->rank != 1 && x->rank != 2)
        kn_reject(lowerer, KERNA_ERROR_VALUE, "diag takes a vector or a matrix, not the shape %s",
                  kn_shape_text(lowerer, x));
    int64_t offset = read_offset(lowerer, args[1]);
    return kn_object_of(x->rank == 1 ? diagonal_matrix(lowerer, x, offset)
                                     : kn_diagonal(lowerer, x, 0, 1, offset));
}

const kn_builtin kn_diagonal_builtins[] = {
    {{"diagonal"}, {"x", "offset", "axis1", "axis2"}, 1, lower_diagonal, FIRST_TWO_AXES},
    {{"linalg.diagonal"}, {"x", "offset"}, 1, lower_diagonal, LAST_TWO_AXES},
    {{"trace"}, {"x", "offset", "axis1", "axis2", "dtype", "out"}, 1, lower_trace, FIRST_TWO_AXES},
    {{"linalg.trace"}, {"x", "offset", "dtype"}, 1, lower_trace, LAST_TWO_AXES},
    {{"diag"}, {"v", "k"}, 1, lower_diag},
    {{0}},
};
