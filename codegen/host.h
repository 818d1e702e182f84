/* A second implementation of the part of ir.h and emit.h that the maths functions use. Where the original
 * emits an instruction, this one carries it out at once, on a single lane. The library compiles the maths
 * files against it, so that a function of plain numbers gives exactly the bits that a kernel would,
 * without LLVM. See ir.h for what each function means. */
#pragma once

#include "ir/op.h"
#include "runtime/functions.h"
#include "runtime/machine.h"
#include "support/arena.h"

#include <math.h>

typedef struct kn_value {
    int width; /* in bits */
    bool is_float;
    double real;   /* of a float */
    uint64_t bits; /* of an integer or a bool */
} kn_value;

typedef struct kn_ir {
    const kn_machine *machine;
    bool is_skipping; /* whether this is inside a detour whose condition is false */
} kn_ir;

/* A float32 result is computed in float64 and then rounded. For + - * / and sqrt, that gives the same bits
 * as computing in float32. */
static inline kn_value kn_real_like(kn_value like, double number) {
    return (kn_value){like.width, true, .real = like.width == 32 ? (float)number : number};
}

static inline kn_value kn_integer_like(kn_value like, uint64_t bits) {
    return (kn_value){like.width, .bits = bits & (UINT64_MAX >> (64 - like.width))};
}

static inline int kn_lane_bits(kn_value value) {
    return value.width;
}

static inline bool kn_is_double(kn_value value) {
    return value.width == 64;
}

static inline int kn_fraction_bits(kn_value value) {
    return kn_is_double(value) ? 52 : 23;
}

static inline int kn_exponent_bias(kn_value value) {
    return kn_is_double(value) ? 1023 : 127;
}

static inline kn_value kn_of_dtype(kerna_dtype dtype, double number) {
    return kn_real_like((kn_value){8 * kn_size(dtype)}, number);
}

/* Most of what follows needs no `ir`, and takes one only to match ir.h. */
#define KN_ANY_IR __attribute__((unused)) kn_ir *ir /* NOLINT: it is a parameter. */

/* Arithmetic on integers or floats */

static inline kn_value kn_add(KN_ANY_IR, kn_value a, kn_value b) {
    return a.is_float ? kn_real_like(a, a.real + b.real) : kn_integer_like(a, a.bits + b.bits);
}

static inline kn_value kn_sub(KN_ANY_IR, kn_value a, kn_value b) {
    return a.is_float ? kn_real_like(a, a.real - b.real) : kn_integer_like(a, a.bits - b.bits);
}

static inline kn_value kn_select(KN_ANY_IR, kn_value condition, kn_value a, kn_value b) {
    return condition.bits ? a : b;
}

/* Integers and bools */

static inline kn_value kn_and(KN_ANY_IR, kn_value a, kn_value b) {
    return kn_integer_like(a, a.bits & b.bits);
}

static inline kn_value kn_or(KN_ANY_IR, kn_value a, kn_value b) {
    return kn_integer_like(a, a.bits | b.bits);
}

static inline kn_value kn_xor(KN_ANY_IR, kn_value a, kn_value b) {
    return kn_integer_like(a, a.bits ^ b.bits);
}

static inline kn_value kn_not(KN_ANY_IR, kn_value a) {
    return kn_integer_like(a, ~a.bits);
}

static inline kn_value kn_mask(KN_ANY_IR, kn_value a, uint64_t bits) {
    return kn_integer_like(a, a.bits & bits);
}

static inline kn_value kn_has_bits(KN_ANY_IR, kn_value a, uint64_t bits) {
    return (kn_value){1, .bits = (a.bits & bits) != 0};
}

static inline kn_value kn_shift_left(KN_ANY_IR, kn_value a, int count) {
    return kn_integer_like(a, a.bits << count);
}

static inline kn_value kn_shift_right(KN_ANY_IR, kn_value a, int count, bool is_signed) {
    /* Flipping the sign bit adds an offset that makes the number unsigned. The shifted offset is then
     * removed. */
    uint64_t sign = is_signed ? (uint64_t)1 << (a.width - 1) : 0;
    return kn_integer_like(a, ((a.bits ^ sign) >> count) - (sign >> count));
}

/* Floats */

static inline kn_value kn_mul(KN_ANY_IR, kn_value a, kn_value b) {
    return kn_real_like(a, a.real * b.real);
}

static inline kn_value kn_div(KN_ANY_IR, kn_value a, kn_value b) {
    return kn_real_like(a, a.real / b.real);
}

static inline kn_value kn_neg(KN_ANY_IR, kn_value a) {
    return kn_real_like(a, -a.real);
}

static inline kn_value kn_abs(KN_ANY_IR, kn_value a) {
    return kn_real_like(a, fabs(a.real));
}

static inline kn_value kn_sqrt(KN_ANY_IR, kn_value a) {
    return kn_real_like(a, sqrt(a.real));
}

static inline kn_value kn_trunc(KN_ANY_IR, kn_value a) {
    return kn_real_like(a, trunc(a.real));
}

static inline kn_value kn_copysign(KN_ANY_IR, kn_value magnitude, kn_value sign) {
    return kn_real_like(magnitude, copysign(magnitude.real, sign.real));
}

static inline kn_value kn_plus(kn_ir *ir, kn_value a, double number) {
    return kn_add(ir, a, kn_real_like(a, number));
}

static inline kn_value kn_times(kn_ir *ir, kn_value a, double number) {
    return kn_mul(ir, a, kn_real_like(a, number));
}

static inline kn_value kn_mul_add(kn_ir *ir, kn_value a, kn_value b, kn_value c) {
    if (!ir->machine->has_fma) return kn_add(ir, kn_mul(ir, a, b), c);
    if (kn_is_double(a)) return kn_real_like(a, fma(a.real, b.real, c.real));
    return kn_real_like(a, fmaf((float)a.real, (float)b.real, (float)c.real));
}

/* LLVM's names for float comparisons. Two floats are equal, greater, less or unordered. Each of those
 * outcomes has a bit, and a predicate is the set of outcomes for which it is true. */
typedef enum kn_predicate {
    LLVMRealOEQ = 1,
    LLVMRealOGT = 2,
    LLVMRealOLT = 4,
    LLVMRealUNO = 8,
    LLVMRealOGE = LLVMRealOGT | LLVMRealOEQ,
    LLVMRealOLE = LLVMRealOLT | LLVMRealOEQ,
    LLVMRealORD = LLVMRealOLE | LLVMRealOGT
} kn_predicate;

static inline kn_value kn_real_compare(KN_ANY_IR, kn_value a, kn_predicate predicate, kn_value b) {
    kn_predicate outcome = LLVMRealUNO;
    if (a.real == b.real) outcome = LLVMRealOEQ;
    if (a.real > b.real) outcome = LLVMRealOGT;
    if (a.real < b.real) outcome = LLVMRealOLT;
    return (kn_value){1, .bits = (predicate & outcome) != 0};
}

static inline kn_value kn_real_is(kn_ir *ir, kn_value a, kn_predicate predicate, double number) {
    return kn_real_compare(ir, a, predicate, kn_real_like(a, number));
}

static inline kn_value kn_at_most(kn_ir *ir, kn_value a, double bound) {
    return kn_select(ir, kn_real_is(ir, a, LLVMRealOGT, bound), kn_real_like(a, bound), a);
}

static inline kn_value kn_at_least(kn_ir *ir, kn_value a, double bound) {
    return kn_select(ir, kn_real_is(ir, a, LLVMRealOLT, bound), kn_real_like(a, bound), a);
}

static inline kn_value kn_to_precision(KN_ANY_IR, kn_value a, kerna_dtype dtype) {
    return kn_of_dtype(dtype, a.real);
}

typedef union kn_float_bits {
    double wide;
    float narrow;
    uint64_t wide_bits;
    uint32_t narrow_bits;
} kn_float_bits;

static inline kn_value kn_bits(KN_ANY_IR, kn_value a) {
    if (kn_is_double(a)) return kn_integer_like(a, (kn_float_bits){.wide = a.real}.wide_bits);
    return kn_integer_like(a, (kn_float_bits){.narrow = (float)a.real}.narrow_bits);
}

static inline kn_value kn_from_bits(KN_ANY_IR, kn_value bits) {
    if (kn_is_double(bits)) return kn_real_like(bits, (kn_float_bits){.wide_bits = bits.bits}.wide);
    return kn_real_like(bits, (kn_float_bits){.narrow_bits = (uint32_t)bits.bits}.narrow);
}

static inline int kn_lanes(kn_value value) {
    (void)value;
    return 1;
}

static inline kn_value kn_shared_lane(kn_value value) {
    return value;
}

/* AVX-512 */

static inline kn_value kn_avx512_exponent(KN_ANY_IR, kn_value x) {
    return kn_real_like(x, logb(x.real));
}

static inline kn_value kn_avx512_significand_near_one(KN_ANY_IR, kn_value x) {
    if (isnan(x.real) || x.real < 0) return kn_real_like(x, NAN);
    double significand = x.real == 0 || isinf(x.real) ? 1 : ldexp(x.real, -ilogb(x.real));
    return kn_real_like(x, significand < 1.5 ? significand : significand / 2);
}

static inline kn_value kn_avx512_scale(KN_ANY_IR, kn_value x, kn_value n) {
    return kn_real_like(x, scalb(x.real, n.real));
}

/* Detours. The C code between a detour's two ends always runs, and its result is dropped if the condition is
 * false. Only calls to outside functions are really skipped. */

typedef struct kn_detour {
    kn_value condition;
    bool was_skipping;
} kn_detour;

static inline kn_detour kn_detour_begin(kn_ir *ir, kn_value condition) {
    kn_detour detour = {condition, ir->is_skipping};
    ir->is_skipping |= !condition.bits;
    return detour;
}

static inline kn_value kn_detour_end(kn_ir *ir, kn_detour detour, kn_value rare, kn_value usual) {
    ir->is_skipping = detour.was_skipping;
    return kn_select(ir, detour.condition, rare, usual);
}

typedef kn_value kn_binary_emitter(kn_ir *ir, kn_value a, kn_value b);

static inline kn_value kn_where_needed(kn_ir *ir, kn_value condition, kn_binary_emitter *emit, kn_value a,
                                       kn_value b, kn_value otherwise) {
    return condition.bits ? emit(ir, a, b) : otherwise;
}

typedef struct kn_case {
    double value;
    kn_binary_emitter *emit;
} kn_case;

static inline kn_value kn_switch_on_second(kn_ir *ir, const kn_case *cases, size_t count,
                                           kn_binary_emitter *otherwise, kn_value a, kn_value b) {
    for (size_t i = 0; i < count; i++) {
        if (b.real == cases[i].value) return cases[i].emit(ir, a, b);
    }
    return otherwise(ir, a, b);
}

static inline kn_value kn_emit_outside(kn_ir *ir, kn_function_id id, kn_value a, kn_value b) {
    if (ir->is_skipping) return a;
    return kn_real_like(a, kn_call_function(ir->machine->target, id, a.width / 8, a.real, b.real));
}

kn_value kn_emit_maths(kn_ir *ir, kn_op op, kn_value a, kn_value b);
