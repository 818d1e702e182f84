/* The operations on float32 and float64 whose results are exactly specified, and so are the same on every
 * target. The approximate ones are in maths.c. */
#include "codegen/emit.h"

#include <math.h>

/* The minimum or maximum, which is NaN if either operand is.
 *
 * On x86, the comparison and select become one instruction, which gives `a` if either operand is NaN. So
 * only a NaN in `b` needs more work. In a reduction `a` is the accumulator, and testing `b` alone keeps
 * that work off the chain of dependent instructions. */
static kn_value emit_extreme(kn_ir *ir, bool is_maximum, kn_value a, kn_value b) {
    if (ir->machine->has_ieee_minimum) return kn_binary(ir, is_maximum ? "maximum" : "minimum", a, b);
    if (LLVMIsConstant(a) && !LLVMIsConstant(b)) return emit_extreme(ir, is_maximum, b, a);
    kn_value winner = kn_select(ir, kn_real_compare(ir, b, is_maximum ? LLVMRealOGT : LLVMRealOLT, a), b, a);
    if (ir->machine->has_avx512) return kn_select(ir, kn_real_compare(ir, b, LLVMRealORD, b), winner, b);
    /* A float with all its bits set is a NaN. */
    kn_value nan_mask = kn_resize(ir, kn_real_compare(ir, b, LLVMRealUNO, b), kn_lane_bits(b), true);
    return kn_from_bits(ir, kn_or(ir, kn_bits(ir, winner), nan_mask));
}

/* Computes |a| - q * |b|, where q is the truncated quotient. That is exact if q fits in the significand
 * and the product is not rounded, which takes a fused multiply-add or a wider float. The other lanes call
 * libm. */
static kn_value emit_fmod(kn_ir *ir, kn_value a, kn_value b) {
    if (!ir->machine->has_fma && kn_is_double(a)) return kn_emit_outside(ir, KN_FUNCTION_FMOD, a, b);
    kerna_dtype dtype = kn_is_double(a) ? KERNA_FLOAT64 : KERNA_FLOAT32;
    kerna_dtype exact = ir->machine->has_fma ? dtype : KERNA_FLOAT64;
    kn_value x = kn_to_precision(ir, kn_abs(ir, a), exact), y = kn_to_precision(ir, kn_abs(ir, b), exact);
    kn_value quotient = kn_trunc(ir, kn_div(ir, x, y));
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

static kn_value emit_remainder(kn_ir *ir, kn_value a, kn_value b) {
    kn_value rest = emit_fmod(ir, a, b), moved = kn_add(ir, rest, b);
    return kn_copysign(ir, kn_select(ir, has_wrong_sign(ir, rest, b), moved, rest), b);
}

/* This follows NumPy step by step, so that it rounds in the same places. floor(a / b) would differ: 1 //
 * 0.1 is 9, although 1 / 0.1 rounds to 10. */
static kn_value emit_floor_divide(kn_ir *ir, kn_value a, kn_value b) {
    kn_value rest = emit_fmod(ir, a, b), ratio = kn_div(ir, a, b);
    kn_value near = kn_div(ir, kn_sub(ir, a, rest), b), lowered = kn_plus(ir, near, -1);
    near = kn_select(ir, has_wrong_sign(ir, rest, b), lowered, near);
    kn_value whole = kn_unary(ir, "floor", near), raised = kn_plus(ir, whole, 1);
    whole = kn_select(ir, kn_real_is(ir, kn_sub(ir, near, whole), LLVMRealOGT, 0.5), raised, whole);
    whole = kn_copysign(ir, whole, ratio);
    return kn_select(ir, kn_real_is(ir, b, LLVMRealOEQ, 0), ratio, whole);
}

kn_value kn_emit_real_op(kn_ir *ir, kn_op op, kn_value a, kn_value b) {
    switch (op) {
    case KN_OP_DIVIDE: return kn_div(ir, a, b);
    case KN_OP_FLOOR_DIVIDE: return emit_floor_divide(ir, a, b);
    case KN_OP_REMAINDER: return emit_remainder(ir, a, b);
    case KN_OP_FMOD: return emit_fmod(ir, a, b);
    case KN_OP_ABS: return kn_abs(ir, a);
    case KN_OP_MINIMUM:
    case KN_OP_MAXIMUM: return emit_extreme(ir, op == KN_OP_MAXIMUM, a, b);
    case KN_OP_EQUAL: return kn_real_compare(ir, a, LLVMRealOEQ, b);
    case KN_OP_NOT_EQUAL: return kn_real_compare(ir, a, LLVMRealUNE, b);
    case KN_OP_LESS: return kn_real_compare(ir, a, LLVMRealOLT, b);
    case KN_OP_LESS_EQUAL: return kn_real_compare(ir, a, LLVMRealOLE, b);
    case KN_OP_SQRT: return kn_sqrt(ir, a);
    case KN_OP_FLOOR: return kn_unary(ir, "floor", a);
    case KN_OP_CEIL: return kn_unary(ir, "ceil", a);
    case KN_OP_TRUNC: return kn_trunc(ir, a);
    case KN_OP_RINT: return kn_unary(ir, "roundeven", a);
    case KN_OP_COPYSIGN: return kn_copysign(ir, a, b);
    case KN_OP_SIGNIFICAND: return kn_emit_significand(ir, a);
    case KN_OP_SCALED_PRODUCT: return kn_emit_scaled_product(ir, a, b);
    case KN_OP_PRODUCT_EXPONENT: return kn_emit_product_exponent(ir, a, b);
    case KN_OP_SCALE: return kn_emit_scale(ir, a, b);
    default: return kn_emit_maths(ir, op, a, b);
    }
}
