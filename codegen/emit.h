/* The emitters, which turn the nodes of code.h into LLVM IR at the builder's current position. Each family
 * of nodes has a file. On failure they raise an error (kn_raise), which module.c catches. */
#pragma once

#include "codegen/ir.h"
#include "runtime/functions.h"

/* kernel.c */
/* Adds the kernel to the module as a function. */
void kn_emit_kernel(kn_ir *ir, const kn_code *code);
/* Returns from the kernel with the fault that it has recorded so far. */
void kn_emit_return(kn_ir *ir);

/* poll.c */
void kn_emit_poll(kn_ir *ir, int64_t runs);

/* check.c: raises unless the code keeps the rules of code.h. The other emitters rely on that. */
void kn_check_code(kn_arena *arena, const kn_code *code);

/* memory.c */
kn_value kn_emit_load(kn_ir *ir, kerna_dtype dtype, int lanes, kn_value pointer);
kn_value kn_emit_gather(kn_ir *ir, kerna_dtype dtype, int lanes, kn_value pointer, kn_value stride);
kn_value kn_emit_indexed(kn_ir *ir, kerna_dtype dtype, kn_value pointer, kn_value indices, kn_value stride);
/* `args` are those of a KN_NODE_INDEXED that has all four. */
kn_value kn_emit_indexed_either_way(kn_ir *ir, kerna_dtype dtype, const kn_value *args,
                                    bool has_signed_indices);
void kn_emit_store(kn_ir *ir, kn_value pointer, kn_value value);
void kn_emit_scatter(kn_ir *ir, kn_value pointer, kn_value value, kn_value stride);
/* `bypasses` and `level` are scalars, and code for each of their values is emitted. */
void kn_emit_bypassing_store(kn_ir *ir, kn_value pointer, kn_value value, kn_value bypasses);
void kn_emit_prefetches(kn_ir *ir, const kn_value *pointers, size_t count, kn_value level);
kn_value kn_emit_misalignment(kn_ir *ir, kn_value pointer, int64_t alignment);

/* cast.c */
kn_value kn_emit_cast(kn_ir *ir, kn_value value, kerna_dtype from, kerna_dtype to);

/* integer.c (integers and bools) and real.c (floats). `b` is NULL for an op with one operand. */
kn_value kn_emit_integer_op(kn_ir *ir, kn_op op, bool is_signed, kn_value a, kn_value b);
kn_value kn_emit_real_op(kn_ir *ir, kn_op op, kn_value a, kn_value b);

/* part_products.c: JOIN_HALVES, PAIR_PRODUCT and QUAD_PRODUCT, and KN_NODE_VNNI. */
kn_value kn_emit_joined_halves(kn_ir *ir, kn_value low, kn_value high);
kn_value kn_emit_part_product(kn_ir *ir, kn_op op, kn_value a, kn_value b);
kn_value kn_emit_vnni(kn_ir *ir, kn_op op, kn_value a, kn_value b, kn_value sum);

/* division.c: DIVIDE, FLOOR_DIVIDE, REMAINDER and FMOD. reciprocal.c says what a steady divisor is. */
kn_value kn_emit_division(kn_ir *ir, kn_op op, kerna_dtype dtype, kn_value a, kn_value b, bool is_steady);

/* reciprocal.c. An integer divisor must not be 0. */
typedef struct kn_division {
    kn_value quotient, rest;
} kn_division;

kn_value kn_divide_by_steady_real(kn_ir *ir, kn_value a, kn_value b);
/* For a dividend that was cast from an integer. */
kn_value kn_divide_integer_by_steady_real(kn_ir *ir, kn_value a, kn_value b);
/* A float that truncates to the quotient of two integers of `dtype`. The dividend has become a `real`, which
 * has at least 8 more bits. */
kn_value kn_steady_ratio(kn_ir *ir, kn_value dividend, kn_value divisor, kerna_dtype dtype, kerna_dtype real);
kn_division kn_divide_by_steady_uint64(kn_ir *ir, kn_value a, kn_value b);

/* scaling.c */
kn_value kn_emit_significand(kn_ir *ir, kn_value x);
kn_value kn_emit_scaled_product(kn_ir *ir, kn_value a, kn_value b);
kn_value kn_emit_product_exponent(kn_ir *ir, kn_value a, kn_value b);
kn_value kn_emit_scale(kn_ir *ir, kn_value x, kn_value n);

/* maths.c: the ops whose results are approximations (KN_INEXACT). */
kn_value kn_emit_maths(kn_ir *ir, kn_op op, kn_value a, kn_value b);

/* outside.c: calls to the outside functions of runtime/functions.h. */
kn_value kn_emit_outside(kn_ir *ir, kn_function_id id, kn_value a, kn_value b);
kn_value kn_emit_call(kn_ir *ir, kn_function_id id, kn_value pointer, kn_value a, kn_value b);
void kn_emit_bad_indices(kn_ir *ir, bool is_signed, kn_value values, kn_value bounds);
kn_value kn_emit_should_stop(kn_ir *ir);
void kn_emit_stream(kn_ir *ir, kn_value stream, kn_value to, kn_value bytes);
