/* Helpers for functions that are spelled out in other functions of the language, as NumPy spells its own. */
#pragma once

#include "numpy/arguments.h"

/* Lowers a call of another function, with its promotion and its checks. `args` has KN_MAX_PARAMETERS objects.
 * Messages still name the function that the program calls. */
kn_object kn_compose(kn_lowerer *lowerer, const char *name, const kn_object *args);
/* The same for a reduction, whose reduced axes stay with extent 1. */
kn_object kn_compose_reduction(kn_lowerer *lowerer, const char *name, kn_object x, kn_object axis);

static inline kn_object kn_compose1(kn_lowerer *lowerer, const char *name, kn_object a) {
    return kn_compose(lowerer, name, (kn_object[KN_MAX_PARAMETERS]){a});
}

static inline kn_object kn_compose2(kn_lowerer *lowerer, const char *name, kn_object a, kn_object b) {
    return kn_compose(lowerer, name, (kn_object[KN_MAX_PARAMETERS]){a, b});
}

static inline kn_object kn_compose_where(kn_lowerer *lowerer, kn_object condition, kn_object a, kn_object b) {
    return kn_compose(lowerer, "where", (kn_object[KN_MAX_PARAMETERS]){condition, a, b});
}

/* Arguments */

/* As kn_as_array, and a sparse matrix's absent entries become plain zeros. */
const kn_tensor *kn_as_dense(kn_lowerer *lowerer, kn_object object);
/* An extent or a number of repeats. Raises if it is negative, or larger than any array. */
int64_t kn_as_count(kn_lowerer *lowerer, kn_object object, const char *role);
/* The position of a string among `words`, which end with NULL. None is the first of them. */
int kn_as_word(const kn_lowerer *lowerer, kn_object object, const char *role, const char *const *words);

/* Tensors */

/* One small integer throughout a shape. It takes no memory. */
const kn_tensor *kn_uniform(kn_lowerer *lowerer, kerna_dtype dtype, int value, const int64_t *shape,
                            int rank);
/* The shape of `x`, with another extent along one axis. */
const int64_t *kn_resized_shape(const kn_lowerer *lowerer, const kn_tensor *x, int axis, int64_t extent);
/* Some of the elements along one axis of a dense `x`. */
const kn_tensor *kn_slice_axis(kn_lowerer *lowerer, const kn_tensor *x, int axis, kn_sliced range);
/* The elements in C order, as a vector. */
const kn_tensor *kn_flatten(kn_lowerer *lowerer, const kn_tensor *x);

static inline kn_object kn_tuple_of(const kn_object *items, int64_t count) {
    return (kn_object){KN_OBJECT_TUPLE, .count = (uint32_t)count, .items = items};
}
