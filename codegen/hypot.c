/* hypot(a, b) = sqrt(a * a + b * b). It is accurate enough to give the exact result whenever a float can
 * hold that, as in hypot(3, 4) = 5. */
#include "codegen/maths.h"

/* In float64, the squares of float32 are exact, and neither overflow nor underflow. */
static kn_value float32_hypot(kn_ir *ir, kn_value a, kn_value b) {
    a = kn_to_precision(ir, a, KERNA_FLOAT64);
    b = kn_to_precision(ir, b, KERNA_FLOAT64);
    return kn_to_precision(ir, kn_sqrt(ir, kn_mul_add(ir, a, a, kn_mul(ir, b, b))), KERNA_FLOAT32);
}

/* Takes the plain square root, and improves it by one Newton step, for which the residual large^2 +
 * small^2 - root^2 is computed in double-length arithmetic. The squares must be normal floats, unless
 * `small` is too small to affect the result. */
static kn_value refined_root(kn_ir *ir, kn_value large, kn_value small) {
    kn_pair major = kn_exact_product(ir, large, large), minor = kn_exact_product(ir, small, small);
    kn_value root = kn_sqrt(ir, kn_add(ir, major.rounded, minor.rounded));
    kn_pair whole = kn_exact_product(ir, root, root);
    /* Each step takes the difference of close numbers, and so is exact. */
    kn_value residual = kn_add(ir, kn_sub(ir, major.rounded, whole.rounded), minor.rounded);
    residual = kn_add(ir, residual, kn_sub(ir, kn_add(ir, major.lost, minor.lost), whole.lost));
    kn_value refined = kn_add(ir, root, kn_div(ir, residual, kn_add(ir, root, root)));
    return kn_select(ir, kn_real_is(ir, root, LLVMRealOEQ, 0), root, refined);
}

/* Huge and tiny operands are scaled by a power of two, so that their squares are in range. */
static kn_value float64_hypot(kn_ir *ir, kn_value a, kn_value b) {
    kn_value a_is_larger = kn_real_compare(ir, a, LLVMRealOGT, b);
    kn_value large = kn_select(ir, a_is_larger, a, b), small = kn_select(ir, a_is_larger, b, a);
    kn_value is_huge = kn_real_is(ir, large, LLVMRealOGT, 0x1p400);
    kn_value is_tiny = kn_real_is(ir, large, LLVMRealOLT, 0x1p-400);
    kn_value one = kn_real_like(a, 1), up = kn_real_like(a, 0x1p700), down = kn_real_like(a, 0x1p-700);
    kn_value scale = kn_select(ir, is_huge, down, kn_select(ir, is_tiny, up, one));
    kn_value root = refined_root(ir, kn_mul(ir, large, scale), kn_mul(ir, small, scale));
    return kn_mul(ir, root, kn_select(ir, is_huge, up, kn_select(ir, is_tiny, down, one)));
}

kn_value kn_emit_hypot(kn_ir *ir, kn_value a, kn_value b) {
    a = kn_abs(ir, a);
    b = kn_abs(ir, b);
    /* An infinity wins even over a NaN. */
    kn_value is_infinite =
        kn_or(ir, kn_real_is(ir, a, LLVMRealOEQ, INFINITY), kn_real_is(ir, b, LLVMRealOEQ, INFINITY));
    kn_value length = kn_is_double(a) ? float64_hypot(ir, a, b) : float32_hypot(ir, a, b);
    return kn_select(ir, is_infinite, kn_real_like(a, INFINITY), length);
}
