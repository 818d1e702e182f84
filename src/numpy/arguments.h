/* Reading a call's arguments. Each kn_as_ function raises if its object is not of the kind that it reads, and
 * `role` names the argument in that message. */
#pragma once

#include "numpy/arithmetic.h"

/* The argument for a parameter, or None if the function has no such parameter. */
kn_object kn_argument(const kn_lowerer *lowerer, const kn_object *args, const char *parameter);
/* Whether the call has an argument at this position, even None. */
bool kn_is_passed(const kn_lowerer *lowerer, size_t position);

/* A weak number or a tensor, as it is. */
kn_object kn_as_numeric(const kn_lowerer *lowerer, kn_object object);
/* A weak number becomes a tensor of rank 0. */
const kn_tensor *kn_as_tensor(kn_lowerer *lowerer, kn_object object);
/* The same, and nested lists and tuples are stacked. This is in joins.c. */
const kn_tensor *kn_as_array(kn_lowerer *lowerer, kn_object object);
kn_object kn_as_weak(const kn_lowerer *lowerer, kn_object object, const char *role);
/* None is KERNA_DTYPE_NONE. */
kerna_dtype kn_as_dtype(const kn_lowerer *lowerer, kn_object object);

/* The rest pin the numbers that they read, so a call with other ones is lowered afresh; see weak.h. */

/* Saturates at plus and minus INT64_MAX. */
int64_t kn_as_integer(kn_lowerer *lowerer, kn_object object, const char *role);
/* One integer or a sequence of them, KERNA_MAX_RANK at most. Returns how many. */
int kn_as_integers(kn_lowerer *lowerer, kn_object object, const char *role, int64_t *integers);
/* None is false. */
bool kn_as_flag(kn_lowerer *lowerer, kn_object object, const char *role);
/* One axis or a sequence of distinct ones, counted from the front. Returns how many. */
int kn_as_axes(kn_lowerer *lowerer, kn_object object, int rank, int *axes);
int kn_as_axis(kn_lowerer *lowerer, kn_object object, int rank);
/* A bit for each axis. None is all of them. */
uint64_t kn_as_axis_set(kn_lowerer *lowerer, kn_object object, int rank);

/* The elements start, start + step, ... of an axis or a sequence */
typedef struct kn_sliced {
    int64_t start, step, count;
} kn_sliced;

/* Which of `extent` elements a slice picks. */
kn_sliced kn_as_slice(kn_lowerer *lowerer, kn_object slice, int64_t extent);
