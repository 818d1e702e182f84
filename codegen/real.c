/* The operations on float32 and float64 whose results are exactly specified, and so are the same on every
 * target. The approximate ones are in maths.c. */
#include "codegen/emit.h"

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

kn_value kn_emit_real_op(kn_ir *ir, kn_op op, kn_value a, kn_value b) {
    switch (op) {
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
