/* The outside functions that kernels call. An image has no undefined symbols, so a kernel is passed a table
 * of function pointers instead. Each function has two slots in it, for floats of 4 and of 8 bytes. */
#pragma once

#include "runtime/abi.h"

/* SLEEF's functions, which take and return whole registers of the target.
 * ROW(the op that it computes, SLEEF's name, SLEEF's accuracy, the extra arguments) */
#define KN_VECTOR_FUNCTIONS(ROW, ...)                                                                        \
    ROW(SIN, sin, u35, __VA_ARGS__)                                                                          \
    ROW(COS, cos, u35, __VA_ARGS__)                                                                          \
    ROW(TAN, tan, u35, __VA_ARGS__)                                                                          \
    ROW(CBRT, cbrt, u10, __VA_ARGS__)                                                                        \
    ROW(ERFC, erfc, u15, __VA_ARGS__)

#define KN_FUNCTION_ENUMERATOR(op, ...) KN_FUNCTION_##op,
typedef enum kn_function_id {
    KN_VECTOR_FUNCTIONS(KN_FUNCTION_ENUMERATOR, )
        KN_FUNCTION_STREAM,  /* a kn_stream_writer, in the slot for 8 bytes */
    KN_FUNCTION_FIND,        /* kn_find_entries, likewise */
    KN_FUNCTION_SORT,        /* kn_sort_keys, likewise */
    KN_FUNCTION_BAD_INDEX,   /* kn_note_bad_indices, likewise */
    KN_FUNCTION_SHOULD_STOP, /* kn_should_stop, likewise */
    /* The rest are void (T *a, const T *b, int64_t count), and leave their results in `a`. */
    KN_FUNCTION_FMOD,
    KN_FUNCTION_LOGADDEXP_NEAR_ZERO, /* float64 only, for b <= a < 0; it skips a NaN in `a` */
    KN_FUNCTION_COUNT
} kn_function_id;

/* A function's place in the table, for floats of 4 or 8 bytes. Images hold these numbers. */
#define KN_FUNCTION_SLOT(id, size) (2 * (id) + ((size) == 8))

/* The table to pass to a target's kernels, or NULL for a target of another architecture. */
const kn_function *kn_functions(kn_target target);

/* Calls a function on the host for one float of `size` bytes, and gives the bits that the target's kernels
 * would get. It must be a vector function, or one that is float64 only. */
double kn_call_function(kn_target target, kn_function_id id, int size, double a, double b);
