/* Division and remainders, with NumPy's results. For integers, division rounds down, and division by zero
 * gives 0. */
#include "codegen/emit.h"

#include <math.h>

/* Floats */

/* Computes |a| - q * |b|, where q is the truncated quotient. That is exact if q fits in the significand
 * and the product is not rounded, which takes a fused multiply-add or a wider float. The other lanes call
 * libm. */
static kn_value emit_fmod(kn_ir *ir, kn_binary_emitter *divide, kn_value a, kn_value b) {
    if (!ir->machine->has_fma && kn_is_double(a)) return kn_emit_outside(ir, KN_FUNCTION_FMOD, a, b);
    kerna_dtype dtype = kn_is_double(a) ? KERNA_FLOAT64 : KERNA_FLOAT32;
    kerna_dtype exact = ir->machine->has_fma ? dtype : KERNA_FLOAT64;
    kn_value x = kn_to_precision(ir, kn_abs(ir, a), exact), y = kn_to_precision(ir, kn_abs(ir, b), exact);
    kn_value quotient = kn_trunc(ir, exact == dtype ? kn_abs(ir, divide(ir, a, b)) : kn_div(ir, x, y));
    kn_value rest = kn_mul_add(ir, kn_neg(ir, quotient), y, x);
    /* If the division rounded up to an integer, q is too large by 1. */
    rest = kn_select(ir, kn_real_is(ir, rest, LLVMRealOLT, 0), kn_add(ir, rest, y), rest);
    kn_value usual = kn_copysign(ir, kn_to_precision(ir, rest, dtype), a);
    kn_value is_huge = kn_real_is(ir, quotient, LLVMRealOGE, ldexp(1, kn_fraction_bits(a) + 1));
    kn_detour detour = kn_detour_begin(ir, kn_or(ir, is_huge, kn_real_is(ir, y, LLVMRealOEQ, INFINITY)));
    return kn_detour_end(ir, detour, kn_emit_outside(ir, KN_FUNCTION_FMOD, a, b), usual);
}

/* Whether fmod's result is nonzero and differs in sign from the divisor. NumPy's remainder has the
 * divisor's sign. */
static kn_value has_wrong_sign(kn_ir *ir, kn_value rest, kn_value b) {
    kn_value is_negative = kn_real_is(ir, rest, LLVMRealOLT, 0);
    kn_value signs_differ = kn_xor(ir, is_negative, kn_real_is(ir, b, LLVMRealOLT, 0));
    return kn_and(ir, signs_differ, kn_real_is(ir, rest, LLVMRealUNE, 0));
}

static kn_value emit_remainder(kn_ir *ir, kn_binary_emitter *divide, kn_value a, kn_value b) {
    kn_value rest = emit_fmod(ir, divide, a, b), moved = kn_add(ir, rest, b);
    return kn_copysign(ir, kn_select(ir, has_wrong_sign(ir, rest, b), moved, rest), b);
}

/* This follows NumPy step by step, so that it rounds in the same places. floor(a / b) would differ: 1 //
 * 0.1 is 9, although 1 / 0.1 rounds to 10. */
static kn_value emit_floor_divide(kn_ir *ir, kn_binary_emitter *divide, kn_value a, kn_value b) {
    kn_value rest = emit_fmod(ir, divide, a, b), ratio = divide(ir, a, b);
    kn_value near = divide(ir, kn_sub(ir, a, rest), b), lowered = kn_plus(ir, near, -1);
    near = kn_select(ir, has_wrong_sign(ir, rest, b), lowered, near);
    kn_value whole = kn_unary(ir, "floor", near), raised = kn_plus(ir, whole, 1);
    whole = kn_select(ir, kn_real_is(ir, kn_sub(ir, near, whole), LLVMRealOGT, 0.5), raised, whole);
    whole = kn_copysign(ir, whole, ratio);
    return kn_select(ir, kn_real_is(ir, b, LLVMRealOEQ, 0), ratio, whole);
}

static kn_value divide_reals(kn_ir *ir, kn_op op, kn_binary_emitter *divide, kn_value a, kn_value b) {
    switch (op) {
    case KN_OP_FLOOR_DIVIDE: return emit_floor_divide(ir, divide, a, b);
    case KN_OP_REMAINDER: return emit_remainder(ir, divide, a, b);
    case KN_OP_FMOD: return emit_fmod(ir, divide, a, b);
    default: return divide(ir, a, b);
    }
}

/* Integers */

/* Dividing by 0, or the least integer by -1, traps. Lanes with those divisors divide by 1 instead, which
 * gives the right remainder, 0. Their quotient is put right at the end: 0 for a divisor of 0, and -a for -1.
 */
typedef struct divisor {
    kerna_dtype dtype;
    bool is_steady;
    kn_value traps, safe;
    kn_value magnitude; /* of `safe`, as an unsigned number */
} divisor;

static kn_value negated_where(kn_ir *ir, kn_value condition, kn_value a) {
    return kn_select(ir, condition, kn_neg(ir, a), a);
}

static divisor prepare_divisor(kn_ir *ir, kerna_dtype dtype, kn_value b, bool is_steady) {
    LLVMBasicBlockRef here = kn_enter_definition(ir, b);
    kn_value y = kn_shared_lane(b), one = kn_integer_like(y, 1);
    bool is_signed = kn_is_signed(dtype);
    kn_value traps = is_signed ? kn_is(ir, kn_add(ir, y, one), LLVMIntULE, 1) : kn_is(ir, y, LLVMIntEQ, 0);
    kn_value safe = kn_select(ir, traps, one, y);
    kn_value magnitude = is_signed ? negated_where(ir, kn_is(ir, safe, LLVMIntSLT, 0), safe) : safe;
    int lanes = kn_lanes(b);
    divisor made = {dtype, is_steady, kn_repeat(ir, traps, lanes), kn_repeat(ir, safe, lanes),
                    kn_repeat(ir, magnitude, lanes)};
    kn_enter(ir, here);
    return made;
}

static kn_division divide_steady_64_bits(kn_ir *ir, kn_value a, divisor d) {
    if (!kn_is_signed(d.dtype)) return kn_divide_by_steady_uint64(ir, a, d.safe);
    kn_value is_negative = kn_is(ir, a, LLVMIntSLT, 0),
             signs_differ = kn_is(ir, kn_xor(ir, a, d.safe), LLVMIntSLT, 0);
    kn_division sizes = kn_divide_by_steady_uint64(ir, negated_where(ir, is_negative, a), d.magnitude);
    return (kn_division){negated_where(ir, signs_differ, sizes.quotient),
                         negated_where(ir, is_negative, sizes.rest)};
}

/* Rounding down takes fewer steps than truncating and mending. For a negative a and a positive b, a // b is
 * ~(~a // b). For a negative b, the same serves with a - 1 and -b, once the outcome is inverted. */
static kn_division floor_steady_64_bits(kn_ir *ir, kn_value a, divisor d) {
    LLVMBasicBlockRef here = kn_enter_definition(ir, d.safe);
    kn_value b_sign = kn_shift_right(ir, d.safe, kn_lane_bits(a) - 1, true),
             least_unflipped = kn_neg(ir, b_sign);
    kn_enter(ir, here);
    kn_value flip = kn_resize(ir, kn_compare(ir, a, LLVMIntSLT, least_unflipped), kn_lane_bits(a), true);
    kn_division sizes = kn_divide_by_steady_uint64(ir, kn_xor(ir, kn_add(ir, a, b_sign), flip), d.magnitude);
    kn_value is_negative = kn_xor(ir, flip, b_sign), rest = kn_sub(ir, kn_xor(ir, sizes.rest, flip), b_sign);
    return (kn_division){kn_xor(ir, sizes.quotient, is_negative),
                         kn_add(ir, rest, kn_and(ir, d.safe, is_negative))};
}

/* Up to 32 bits, a float quotient is accurate enough that truncating it gives the exact result. */
static kn_value quotient_by_floats(kn_ir *ir, kn_value a, divisor d) {
    kerna_dtype real = kn_size(d.dtype) == 4 ? KERNA_FLOAT64 : KERNA_FLOAT32;
    kn_value dividend = kn_emit_cast(ir, a, d.dtype, real);
    kn_value ratio = d.is_steady ? kn_steady_ratio(ir, dividend, d.safe, d.dtype, real)
                                 : kn_div(ir, dividend, kn_emit_cast(ir, d.safe, d.dtype, real));
    LLVMOpcode opcode = d.dtype == KERNA_UINT32 ? LLVMFPToUI : LLVMFPToSI;
    kn_value quotient = LLVMBuildCast(ir->builder, opcode, ratio, kn_integer_type(ir, 32, a), "quotient");
    return kn_resize(ir, quotient, kn_lane_bits(a), false);
}

/* No target has an instruction that divides integer vectors. LLVM turns a constant divisor into a
 * multiplication by itself, but for 64 bits it then takes the lanes one at a time. */
static kn_division divide_toward_zero(kn_ir *ir, kn_value a, divisor d) {
    bool is_wide = kn_lane_bits(a) == 64;
    if (is_wide && d.is_steady) return divide_steady_64_bits(ir, a, d);
    kn_value quotient =
        is_wide || kn_lanes(a) == 1 || LLVMIsConstant(d.safe)
            ? LLVMBuildBinOp(ir->builder, kn_is_signed(d.dtype) ? LLVMSDiv : LLVMUDiv, a, d.safe, "quotient")
            : quotient_by_floats(ir, a, d);
    return (kn_division){quotient, kn_sub(ir, a, kn_mul(ir, quotient, d.safe))};
}

/* Truncation has rounded up wherever the remainder is not zero and its sign is not the divisor's. There the
 * quotient must fall by 1 and the remainder must move by the divisor. `minus_one` is -1 in those lanes and 0
 * in the others, so it also serves as a mask. */
static kn_division divide_rounding_down(kn_ir *ir, kn_value a, divisor d) {
    if (d.dtype == KERNA_INT64 && d.is_steady) return floor_steady_64_bits(ir, a, d);
    kn_division truncated = divide_toward_zero(ir, a, d);
    if (!kn_is_signed(d.dtype)) return truncated;
    kn_value signs_differ = kn_is(ir, kn_xor(ir, truncated.rest, d.safe), LLVMIntSLT, 0);
    kn_value rounded_up = kn_and(ir, signs_differ, kn_is(ir, truncated.rest, LLVMIntNE, 0));
    kn_value minus_one = kn_resize(ir, rounded_up, kn_lane_bits(a), true);
    return (kn_division){kn_add(ir, truncated.quotient, minus_one),
                         kn_add(ir, truncated.rest, kn_and(ir, minus_one, d.safe))};
}

/* The base-2 logarithm of a constant that is a positive power of two, else -1. */
static int constant_log2(kn_value value, bool is_signed) {
    kn_value constant = kn_uniform_constant(value);
    if (!constant || (is_signed && LLVMConstIntGetSExtValue(constant) < 0)) return -1;
    uint64_t number = LLVMConstIntGetZExtValue(constant);
    return __builtin_popcountll(number) == 1 ? __builtin_ctzll(number) : -1;
}

static kn_value divide_integers(kn_ir *ir, kn_op op, kerna_dtype dtype, kn_value a, kn_value b,
                                bool is_steady) {
    bool is_signed = kn_is_signed(dtype);
    int shift = constant_log2(b, is_signed);
    if (shift >= 0 && op == KN_OP_FLOOR_DIVIDE) return kn_shift_right(ir, a, shift, is_signed);
    if (shift >= 0 && op == KN_OP_REMAINDER) return kn_mask(ir, a, ((uint64_t)1 << shift) - 1);

    divisor d = prepare_divisor(ir, dtype, b, is_steady);
    if (op == KN_OP_FMOD) return divide_toward_zero(ir, a, d).rest;
    kn_division floored = divide_rounding_down(ir, a, d);
    if (op == KN_OP_REMAINDER) return floored.rest;
    return kn_select(ir, d.traps, is_signed ? kn_and(ir, kn_neg(ir, a), b) : b, floored.quotient);
}

kn_value kn_emit_division(kn_ir *ir, kn_op op, kerna_dtype dtype, kn_value a, kn_value b, bool is_steady) {
    if (kn_is_float(dtype)) return divide_reals(ir, op, is_steady ? kn_divide_by_steady_real : kn_div, a, b);
    return divide_integers(ir, op, dtype, a, b, is_steady);
}
