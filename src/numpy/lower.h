/* What the files that lower a graph share. Everything here raises on a fault. */
#pragma once

#include "ir/tensor.h"
#include "numpy/promotion.h"
#include "syntax/builtin.h"

#include <inttypes.h>

/* What a weak number's value rests on, at most. */
typedef enum kn_origin { KN_FROM_TEXT, KN_FROM_SHAPES, KN_FROM_INPUTS } kn_origin;

typedef struct kn_weak {
    kn_number value; /* for the inputs at hand */
    kn_origin origin;
    size_t step; /* that computes it in later calls, if it is from the inputs */
    /* If it is the result of a maths function, which one and of what. Else `operands` is NULL. */
    kn_op function;
    const kn_object *operands;
} kn_weak;

typedef enum kn_object_kind {
    KN_OBJECT_NONE,
    KN_OBJECT_ELLIPSIS,
    KN_OBJECT_DTYPE,
    KN_OBJECT_STRING,
    KN_OBJECT_WEAK,
    KN_OBJECT_TENSOR,
    KN_OBJECT_TUPLE,
    KN_OBJECT_LIST,
    KN_OBJECT_SLICE
} kn_object_kind;

/* A node's value. */
struct kn_object {
    uint8_t kind;
    uint8_t type;   /* of a dtype, a weak number or a tensor */
    uint32_t count; /* of items */
    union {
        const char *text;
        const kn_weak *weak;
        const kn_tensor *tensor;
        const kn_object *items;
    };
};

struct kn_lowerer {
    const kn_lowering *request;
    kn_arena *arena;
    const kn_expr *node;       /* being lowered */
    const kn_builtin *builtin; /* of the call being lowered */
    int list_depth;            /* of the lists that are being made arrays */
    kn_map list_arrays;        /* from the items of such a list to what joins.c has made of them */
    KN_LIST(kn_tensor *) tensors;
    KN_LIST(const kn_tensor *) first_users; /* one for each tensor, or NULL */
    KN_LIST(struct kn_scalar_step) steps;
    KN_LIST(uint64_t) slots;
    KN_LIST(struct kn_sparsity) sparsities; /* one for each tensor that is analyzed */
    kn_map support_numbers;
    kn_map takes, copied_elements;                       /* see gather.c */
    kn_map tensor_numbers, step_numbers, scalar_numbers; /* from a key to an index or id, plus 1 */
};

/* Raises at the node being lowered. */
_Noreturn void kn_reject(const kn_lowerer *lowerer, kerna_status status, const char *format, ...)
    KN_PRINTF(3);

static inline const char *kn_callee(const kn_lowerer *lowerer) {
    return lowerer->builtin->names[0];
}

static inline bool kn_given(kn_object term) {
    return term.kind != KN_OBJECT_NONE;
}

static inline bool kn_is_sequence(kn_object term) {
    return term.kind == KN_OBJECT_TUPLE || term.kind == KN_OBJECT_LIST;
}

static inline kn_object kn_object_of(const kn_tensor *tensor) {
    return (kn_object){KN_OBJECT_TENSOR, tensor->dtype, .tensor = tensor};
}

static inline const char *kn_shape_text(const kn_lowerer *lowerer, const kn_tensor *tensor) {
    return kn_format_tuple(lowerer->arena, tensor->shape, tensor->rank);
}

static inline uint64_t kn_axis_bit(unsigned axis) {
    return (uint64_t)1 << axis;
}

/* lower.c. `terms` has the values of the earlier nodes. */

/* Of `lowerer->node`. */
kn_object kn_lower_node(kn_lowerer *lowerer, const kn_object *terms);
const kn_tensor *kn_lower_output(kn_lowerer *lowerer, size_t index, const kn_object *terms);

/* scalars.c: weak numbers, and the steps that compute them again for other inputs */

kn_object kn_weak_new(kn_lowerer *lowerer, kn_type type, kn_number value, kn_origin origin);
kn_object kn_weak_input(kn_lowerer *lowerer, size_t index);
kn_object kn_weak_apply(kn_lowerer *lowerer, kn_op op, const kn_object *operands);
/* For a number that is about to meet float32. The result of a maths function is computed again as an
 * element's would be, so that log(x) / log(10) is 1 where x is 10. */
kn_object kn_weak_for_float32(kn_lowerer *lowerer, kn_object weak);
/* As kn_number_cast. */
kn_object kn_weak_cast(kn_lowerer *lowerer, kn_object weak, kn_type to);
/* The value, which the lowering may then rest on: a call with another one is lowered afresh. */
kn_number kn_weak_pin(kn_lowerer *lowerer, kn_object weak);
/* Each takes a dtype of the number's kind, not a 16-bit float. */
uint64_t kn_weak_bits(kn_lowerer *lowerer, kn_object weak, kerna_dtype dtype);
const kn_tensor *kn_weak_slot(kn_lowerer *lowerer, kn_object weak, kerna_dtype dtype);
void kn_scalars_finish(kn_lowerer *lowerer, kn_lowered *lowered);

static inline kn_object kn_weak_integer(kn_lowerer *lowerer, kn_integer value, kn_origin origin) {
    return kn_weak_new(lowerer, KN_WEAK_INT, (kn_number){value}, origin);
}

static inline kn_object kn_weak_real(kn_lowerer *lowerer, double value) {
    return kn_weak_new(lowerer, KN_WEAK_FLOAT, kn_real(value), KN_FROM_TEXT);
}

/* tensor.c: the primitives */

/* A view under construction. It starts as the one element at index (0, ..., 0) of its source. */
typedef struct kn_window {
    int rank;
    int64_t shape[KN_MAX_RANK];
    kn_view_axis axes[KN_MAX_RANK];
    int64_t start[KN_MAX_RANK];
    bool c_order; /* in place of the order that follows from the source's */
} kn_window;

void kn_window_add(const kn_lowerer *lowerer, kn_window *window, int64_t extent, int axis, int64_t step);

static inline void kn_window_keep(const kn_lowerer *lowerer, kn_window *window, const kn_tensor *source,
                                  int axis) {
    kn_window_add(lowerer, window, source->shape[axis], axis, 1);
}

/* Any kind but a view, in C order. */
const kn_tensor *kn_tensor_new(kn_lowerer *lowerer, kn_tensor draft);
const kn_tensor *kn_tensor_input(kn_lowerer *lowerer, size_t index, kerna_dtype dtype);
const kn_tensor *kn_tensor_scalar(kn_lowerer *lowerer, kerna_dtype dtype, size_t slot, bool is_literal);
const kn_tensor *kn_tensor_constant(kn_lowerer *lowerer, kerna_dtype dtype, uint64_t bits);
const kn_tensor *kn_tensor_range(kn_lowerer *lowerer, int64_t length);
const kn_tensor *kn_tensor_view(kn_lowerer *lowerer, const kn_tensor *source, const kn_window *window);
/* The shape holds as many elements as the source. */
const kn_tensor *kn_tensor_reshape(kn_lowerer *lowerer, const kn_tensor *source, const int64_t *shape,
                                   int rank);
/* The source must broadcast to the shape. */
const kn_tensor *kn_tensor_broadcast(kn_lowerer *lowerer, const kn_tensor *source, const int64_t *shape,
                                     int rank);
/* Drops axes of extent 1. */
const kn_tensor *kn_tensor_squeeze(kn_lowerer *lowerer, const kn_tensor *source, uint64_t axes);
/* Broadcasts the arguments. */
const kn_tensor *kn_tensor_map(kn_lowerer *lowerer, kn_op op, kerna_dtype dtype,
                               const kn_tensor *const *args);
const kn_tensor *kn_tensor_cast(kn_lowerer *lowerer, const kn_tensor *source, kerna_dtype dtype);
const kn_tensor *kn_tensor_reduce(kn_lowerer *lowerer, kn_reduction reduction, kerna_dtype dtype,
                                  const kn_tensor *source, uint64_t axes);

/* conversions.c: marks the place from which a sparse tensor's absent entries are plain zeros. */
const kn_tensor *kn_tensor_toarray(kn_lowerer *lowerer, const kn_tensor *x);

/* gather.c */

/* Integers as places in [0, extent), for a kernel to wrap and check. */
const kn_tensor *kn_check_index(kn_lowerer *lowerer, const kn_tensor *index, int64_t extent);
/* NumPy's take_along_axis, for an index that is in range and broadcasts with `x` along the other axes. */
const kn_tensor *kn_take_along(kn_lowerer *lowerer, const kn_tensor *x, int axis, const kn_tensor *index);
/* The same, for a result that only another take will read: all of a subscript's index arrays but the last. */
const kn_tensor *kn_take_partly(kn_lowerer *lowerer, const kn_tensor *x, int axis, const kn_tensor *index);

/* joins.c */

/* The parts have one dtype, and shapes that differ only along the axis, where none is empty. */
const kn_tensor *kn_tensor_join(kn_lowerer *lowerer, const kn_tensor *const *parts, size_t count, int axis);
/* kn_as_tensor, which also takes nested lists and tuples. */
const kn_tensor *kn_as_array(kn_lowerer *lowerer, kn_object term);

/* layout.c: shapes and axis orders */

/* The product of the extents along `axes`. */
int64_t kn_count_along(const kn_tensor *tensor, uint64_t axes);
bool kn_has_shape(const kn_tensor *tensor, const int64_t *shape, int rank);
bool kn_broadcasts_to(const kn_tensor *tensor, const int64_t *shape, int rank);
/* Fills in strides in elements for the axis order that operands of this shape share, or else for C order. */
void kn_common_order(const kn_tensor *const *operands, int count, const int64_t *shape, int rank,
                     int64_t *order);

static inline uint64_t kn_all_axes(const kn_tensor *tensor) {
    return kn_axis_bit(tensor->rank) - 1;
}

/* arithmetic.c: arithmetic on terms, which folds if all of them are weak */

/* As NumPy's astype, except that a weak integer must fit. */
kn_object kn_convert(kn_lowerer *lowerer, kn_object term, kn_type type);
/* The same, and then in float32 if the type is a 16-bit float. */
kn_object kn_widen(kn_lowerer *lowerer, kn_object term, kn_type type);
/* A number of the same type as `like`, compiled in. */
kn_object kn_constant(kn_lowerer *lowerer, kn_object like, double value);
/* The operands have types that the operation takes, and all or none of them are weak. */
kn_object kn_apply(kn_lowerer *lowerer, kn_op op, const kn_object *operands);
/* Whether `a < b`, for weak integers. The lowering may rest on the answer. */
bool kn_pin_less(kn_lowerer *lowerer, kn_object a, kn_object b);

static inline kn_object kn_apply1(kn_lowerer *lowerer, kn_op op, kn_object a) {
    return kn_apply(lowerer, op, (kn_object[3]){a});
}

static inline kn_object kn_apply2(kn_lowerer *lowerer, kn_op op, kn_object a, kn_object b) {
    return kn_apply(lowerer, op, (kn_object[3]){a, b});
}

static inline kn_object kn_choose(kn_lowerer *lowerer, kn_object condition, kn_object a, kn_object b) {
    return kn_apply(lowerer, KN_OP_WHERE, (kn_object[3]){condition, a, b});
}

/* argument.c: reading arguments. `role` names one in messages. */

/* Such as "a float32 array of shape (2, 3)". */
const char *kn_describe(const kn_lowerer *lowerer, kn_object term);
/* The argument for a parameter, or None if the function has no such parameter. */
kn_object kn_argument(const kn_lowerer *lowerer, const kn_object *args, const char *parameter);
/* Whether the call has an argument at this position, even None. */
bool kn_is_passed(const kn_lowerer *lowerer, size_t position);
/* Raises unless the term is a weak number or a tensor. */
kn_object kn_as_numeric(const kn_lowerer *lowerer, kn_object term);
const kn_tensor *kn_as_tensor(kn_lowerer *lowerer, kn_object term);
/* Raises unless the term is a weak number. */
kn_object kn_as_weak(const kn_lowerer *lowerer, kn_object term, const char *role);
/* Saturates at plus and minus INT64_MAX. */
int64_t kn_as_integer(kn_lowerer *lowerer, kn_object term, const char *role);
/* One integer or a sequence of them, KERNA_MAX_RANK at most. Returns how many. */
int kn_as_integers(kn_lowerer *lowerer, kn_object term, const char *role, int64_t *integers);
/* None is false. */
bool kn_as_flag(kn_lowerer *lowerer, kn_object term, const char *role);
/* None is KERNA_DTYPE_NONE. */
kerna_dtype kn_as_dtype(const kn_lowerer *lowerer, kn_object term);
/* One axis or a sequence of distinct ones, counted from the front. Returns how many. */
int kn_as_axes(kn_lowerer *lowerer, kn_object term, int rank, int *axes);
int kn_as_axis(kn_lowerer *lowerer, kn_object term, int rank);
/* A bit for each axis. None is all of them. */
uint64_t kn_as_axis_set(kn_lowerer *lowerer, kn_object term, int rank);

/* sequences.c */

/* `a + b` for tuples. */
kn_object kn_join_sequences(kn_lowerer *lowerer, kn_object a, kn_object b);
kn_object kn_index_sequence(kn_lowerer *lowerer, kn_object sequence, kn_object index);

/* indexing.c */

/* How many of `extent` elements a slice picks. */
int64_t kn_resolve_slice(kn_lowerer *lowerer, kn_object slice, int64_t extent, int64_t *start, int64_t *step);

/* reductions.c. These keep the reduced axes, and take any of them empty or none at all. */

/* The dtype is one that the primitive gives. */
kn_object kn_reduce(kn_lowerer *lowerer, kn_reduction reduction, kn_object x, uint64_t axes,
                    kerna_dtype dtype);
/* A sum in `dtype`, but in float32 for a 16-bit float. */
kn_object kn_sum(kn_lowerer *lowerer, kn_object x, uint64_t axes, kerna_dtype dtype);
/* Replaces each NaN of a float32 or float64 tensor. */
kn_object kn_replace_nan(kn_lowerer *lowerer, kn_object x, double value);
/* Casts a result, and drops its reduced axes unless the call's keepdims is set. */
kn_object kn_finish_reduction(kn_lowerer *lowerer, const kn_object *args, kn_object result, uint64_t axes,
                              kerna_dtype dtype);
