/* Numbers as the host holds them, and their conversions to and from the bits of a dtype.
 *
 * A *weak* number is one of Python's scalars. It has a kind but no dtype, and takes that of the array that it
 * meets. */
#pragma once

#include "ir/op.h"
#include "support/arena.h"

/* A dtype, or one of the weak types that follow them. */
typedef int kn_type;
enum { KN_WEAK_BOOL = KN_DTYPE_COUNT, KN_WEAK_INT, KN_WEAK_FLOAT };

typedef __int128 kn_integer;

/* A bool is the integer 0 or 1. */
typedef union kn_number {
    kn_integer integer;
    double real;
} kn_number;

/* The other bytes are zero, so equal numbers have equal bytes. */
static inline kn_number kn_real(double value) {
    union {
        double reals[2];
        kn_number number;
    } padded = {{value, 0}};
    return padded.number;
}

static inline bool kn_is_weak(kn_type type) {
    return type >= KN_WEAK_BOOL;
}

static inline bool kn_is_half(kn_type type) {
    return type == KERNA_FLOAT16 || type == KERNA_BFLOAT16;
}

/* The weak type of the same kind, and the dtype that a weak type takes when it meets no array. */
kn_type kn_weak_type(kn_type type);
kerna_dtype kn_strong_type(kn_type type);

/* A weak integer counts as signed. */
static inline kn_kind kn_type_kind(kn_type type) {
    return kn_dtypes[kn_strong_type(type)].kind;
}

static inline bool kn_type_is_float(kn_type type) {
    return kn_type_kind(type) == KN_KIND_FLOAT;
}

static inline bool kn_type_is_bool(kn_type type) {
    return kn_type_kind(type) == KN_KIND_BOOL;
}

static inline bool kn_type_is_integer(kn_type type) {
    return !kn_type_is_float(type) && !kn_type_is_bool(type);
}

/* The range of an integer dtype, and the value in it that has the same low bits as another. */
kn_integer kn_lowest(kerna_dtype dtype);
kn_integer kn_highest(kerna_dtype dtype);
kn_integer kn_wrap_integer(kn_integer value, kerna_dtype dtype);

/* To another weak type, or to the weak float that is nearest in a 16-bit dtype. Returns false for a float
 * that is too large for an integer. */
bool kn_number_cast(kn_number number, kn_type from, kn_type to, kn_number *result);
/* As a dtype of the number's kind, not a 16-bit float. Returns false if an integer is out of range. */
bool kn_number_encode(kn_number number, kerna_dtype dtype, uint64_t *bits);
/* From the bits of any dtype. */
kn_number kn_number_decode(uint64_t bits, kerna_dtype dtype);
/* Between a number and the bits of any float dtype. */
double kn_real_from_bits(uint64_t bits, kerna_dtype dtype);
uint64_t kn_real_to_bits(double real, kerna_dtype dtype);
/* Reads a bool, int64, uint64 or float64 at any alignment. */
kn_number kn_number_load(const void *data, kerna_dtype dtype, bool swapped);
